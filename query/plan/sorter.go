package plan

import (
	"errors"
	"math"

	"cartouche/internal/extsort"
	"cartouche/internal/parallel"
	"cartouche/sdo"
)

// sorter sorts batches by their last column, within the memory of a run.
type sorter struct {
	extsort.Sorter
	run *Run
	// reserved is how much of what it holds the run has granted, and bytes the size of all that was added.
	reserved, bytes int
}

func (r *Run) newSorter() *sorter {
	s := &sorter{Sorter: extsort.Sorter{Budget: math.MaxInt}, run: r}
	r.Defer(s.Close)
	return s
}

// add takes over a batch. However much other operators hold, it spills no run of less than a set share.
func (s *sorter) add(batch *sdo.Batch) error {
	const leastShare = 8
	s.bytes += batch.Size()
	if err := s.Add(s.run.Context, batch); err != nil {
		return err
	}
	if s.run.TryReserve(s.Held() - s.reserved) {
		s.reserved = s.Held()
		return nil
	}
	if s.Held() < s.run.SpillAbove()/leastShare {
		return nil
	}
	s.release()
	return s.Spill(s.run.Context)
}

func (s *sorter) release() {
	s.run.Release(s.reserved)
	s.reserved = 0
}

// done lets go of the sorter's memory and file before the run ends. Its pieces stay good.
func (s *sorter) done() {
	s.release()
	s.Close()
}

// tasks returns one for each piece of the sorted rows.
func (s *sorter) tasks(cut extsort.Cut, do func(worker int, piece extsort.Piece, yield Yield) error) Tasks {
	const largest = 2 << 30 // well within what a column can hold
	cut.MaxBytes = largest
	if budget := s.run.plan.Memory; budget > 0 {
		cut.MaxBytes = int(min(budget, largest))
	}
	return func(yield func(Task, error) bool) {
		defer s.done()
		if s.Spilled() {
			s.release()
		}
		for piece, err := range s.Pieces(s.run.Context, cut) {
			if errors.Is(err, extsort.ErrGroupTooLarge) && s.run.plan.Memory > 0 {
				err = s.run.outOfMemory()
			}
			if !yield(func(worker int, emit Yield) error { return do(worker, piece, emit) }, err) || err != nil {
				return
			}
		}
	}
}

// holding does some work for which it needs so many bytes.
func (r *Run) holding(bytes int, work func() error) error {
	defer r.Release(bytes)
	if err := r.Reserve(bytes); err != nil {
		return err
	}
	return work()
}

// keyer passes on those of some rows that are to be sorted, with their keys, which it gives away.
type keyer func(rows *Rows, yield func(*Rows, sdo.Column) error) error

// sortedRows is rows in a buffer, and a sorter of their numbers there and their keys.
type sortedRows struct {
	*sorter
	buffer *Buffer
}

// The columns of the sorter of sortedRows.
const (
	sortedNumber = iota
	sortedKey
)

// keyed is rows that last, with their keys.
type keyed struct {
	rows *Rows
	keys sdo.Column
}

// sortRows reads all of some tasks' rows, with some of their columns. It shows their keys to front, unless that is nil.
func (r *Run) sortRows(tasks Tasks, columns Columns, start func() keyer, front *leaders) (*sortedRows, error) {
	columns = columns.With(r.gidsOf(columns)...) // so that an error can name its feature
	s := &sortedRows{r.newSorter(), r.NewBuffer(columns)}
	keyers := Local(func() *keyer { return new(start()) })
	err := parallel.Ordered(r.Context, tasks, func(worker int, task Task, yield func([]keyed) error) error {
		var made []keyed // which go together, since a worker can be only a few results ahead
		size := 0
		err := task(worker, func(rows *Rows) error {
			return (*keyers(worker))(rows, func(some *Rows, keys sdo.Column) error {
				if some.N > 0 {
					made = append(made, keyed{some.Detach(columns), keys})
					size += made[len(made)-1].size()
				}
				if size < batchBytes {
					return r.Context.Err()
				}
				full := made
				made, size = nil, 0
				return yield(full)
			})
		})
		if err != nil {
			return err
		}
		return yield(made)
	}, func(all []keyed) (err error) {
		for i := 0; i < len(all) && err == nil; i++ {
			if front != nil {
				front.add(&all[i].keys)
			}
			err = s.addRows(all[i])
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return s, s.buffer.Finish()
}

func (k keyed) size() int {
	size := len(k.keys.Bytes) + 4*k.rows.N
	for _, part := range k.rows.Parts {
		size += (&sdo.Batch{Columns: part.Values}).Size()
	}
	return size
}

func (s *sortedRows) addRows(some keyed) error {
	numbers := make([]int64, some.rows.N)
	for row := range numbers {
		numbers[row] = int64(s.buffer.N + row)
	}
	if err := s.buffer.Add(some.rows); err != nil {
		return err
	}
	return s.add(&sdo.Batch{Columns: []sdo.Column{{Type: sdo.Integer, Ints: numbers}, some.keys}})
}

// picker finds the rows of sorted pieces, for one goroutine.
type picker struct {
	buffer  *Buffer
	numbers sdo.Column
	places  []uint32
	picked  Assembly
}

func (s *sortedRows) newPicker() *picker {
	return &picker{buffer: s.buffer, numbers: sdo.Column{Type: sdo.Integer}}
}

// rowsOf returns rows that last until the next call.
func (p *picker) rowsOf(piece extsort.Piece) *Rows {
	p.numbers.Reset()
	piece.Gather(&p.numbers, sortedNumber)
	p.places = p.places[:0]
	for _, number := range p.numbers.Ints {
		p.places = append(p.places, uint32(number))
	}
	return p.picked.Pick(&p.buffer.Rows, p.places)
}
