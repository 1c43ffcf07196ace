package aggregate

import (
	"context"
	"runtime"
	"slices"
	"unsafe"

	"cartouche/internal/flat"
	"cartouche/internal/rowkey"
	"cartouche/sdo"
)

// Input is some neighbouring rows of an aggregate's arguments.
type Input struct {
	// Args has the values of Function.Args, and Keys those that put the rows in Function.Order.
	Args []*sdo.Column
	Keys []rowkey.Part
	// Stored, unless nil, stands in for the one argument of a Function that TakesSlots, and Slots
	// says where each row is in it. It is the same, or nil, in every Input until a Reset.
	Stored *sdo.Chunked
	Slots  []uint32
	// First is the first of the rows.
	First int
	// Positions has each row's place in the order of the whole input. Rows with the same place,
	// or all rows if it is nil, must come in their order.
	Positions []int64
}

func (in Input) position(row int) int64 {
	if in.Positions == nil {
		return int64(row)
	}
	return in.Positions[row]
}

// Accumulator has the state of one aggregate for each of some groups, which are
// numbered from 0. It serves one goroutine. Results do not depend, even in their
// last bit, on how rows were shared among accumulators or on the order of merging.
type Accumulator interface {
	// Grow makes sure of so many groups. New ones have no rows.
	Grow(groups int)
	// Add takes as many rows as it is given groups, one for each.
	Add(groups []uint32, in Input)
	// Finish appends the results of the groups from first up to end.
	Finish(ctx context.Context, dst *sdo.Column, first, end uint32) error
	// Size returns about how many bytes the states take.
	Size() int
	// Reset forgets all groups.
	Reset()
}

// Folder is an Accumulator whose states are small, so that they are cheap to merge.
type Folder interface {
	Accumulator
	// Save appends the states of the groups from first up to end to a Binary column.
	Save(dst *sdo.Column, first, end uint32)
	// Load merges each row of saved states, from the first on, into a group.
	Load(groups []uint32, states *sdo.Column, first int)
	// Merge adds the rows of one group to another.
	Merge(to, from uint32)
	// Absorb adds to each group i the rows of group from[i] of another accumulator of the same
	// function. Goroutines may absorb different groups of that one at once.
	Absorb(other Folder, from []uint32)
}

// fold is a Folder with a state of type S, whose zero value stands for no rows.
type fold[S any] struct {
	add    func(states []S, groups []uint32, in Input)
	merge  func(to, from *S)
	finish func(dst *sdo.Column, state *S) error
	// save and load are needed if S has pointers.
	save func(dst []byte, state *S) []byte
	load func(state *S, saved []byte)

	states []S
	// beside is about how many bytes a state points to.
	beside int
}

func (f *fold[S]) Grow(groups int) {
	if groups > cap(f.states) {
		f.states = append(make([]S, 0, max(groups+groups/16, 2*len(f.states))), f.states...)
		clear(f.states[len(f.states):cap(f.states)]) // a fresh page that is read before it is written faults twice
	}
	f.states = f.states[:max(groups, len(f.states))]
}

func (f *fold[S]) Add(groups []uint32, in Input) {
	f.touch(groups)
	f.add(f.states, groups, in)
	if f.save == nil {
		return
	}
	size := 0
	for _, arg := range in.Args {
		size += (len(arg.Bytes) + 16*len(arg.Shapes.XY)) / max(arg.Len(), 1)
	}
	f.beside = max(f.beside, 16+2*size)
}

// touch reads the states of some groups if they are too many for the cache, so that the misses overlap.
func (f *fold[S]) touch(groups []uint32) {
	const cached, line = 2 << 20, 64
	var state S
	size, all := int(unsafe.Sizeof(state)), flat.Bytes(f.states)
	if size < line/2 || len(all) <= cached {
		return
	}
	var sum byte
	for _, group := range groups {
		sum += all[int(group)*size]
	}
	runtime.KeepAlive(sum)
}

func (f *fold[S]) Save(dst *sdo.Column, first, end uint32) {
	dst.Grow(int(end - first))
	dst.Bytes = slices.Grow(dst.Bytes, len(flat.Bytes(f.states[first:end])))
	for i := first; i < end; i++ {
		if f.save == nil {
			dst.Bytes = append(dst.Bytes, flat.Bytes(f.states[i:i+1])...)
		} else {
			dst.Bytes = f.save(dst.Bytes, &f.states[i])
		}
		dst.EndValue()
	}
}

func (f *fold[S]) Load(groups []uint32, states *sdo.Column, first int) {
	loaded := make([]S, 1)
	for row, group := range groups {
		if f.load == nil {
			copy(flat.Bytes(loaded), states.BytesAt(first+row))
		} else {
			f.load(&loaded[0], states.BytesAt(first+row))
		}
		f.merge(&f.states[group], &loaded[0])
	}
}

func (f *fold[S]) Finish(_ context.Context, dst *sdo.Column, first, end uint32) error {
	for group := first; group < end; group++ {
		if err := f.finish(dst, &f.states[group]); err != nil {
			return err
		}
	}
	return nil
}

func (f *fold[S]) Size() int {
	var state S
	return cap(f.states)*int(unsafe.Sizeof(state)) + len(f.states)*f.beside
}

func (f *fold[S]) Reset() {
	clear(f.states)
	f.states = f.states[:0]
}

func (f *fold[S]) Merge(to, from uint32) { f.merge(&f.states[to], &f.states[from]) }

func (f *fold[S]) Absorb(other Folder, from []uint32) {
	states := other.(*fold[S]).states
	for to, group := range from {
		f.merge(&f.states[to], &states[group])
	}
}

// nullsOf returns the marks of an argument's nulls from the first row on. Rows past them are not null.
func (in Input) nullsOf(arg int) []bool {
	nulls := in.Args[arg].Nulls
	return nulls[min(in.First, len(nulls)):]
}

func isNull(nulls []bool, i int) bool { return i < len(nulls) && nulls[i] }
