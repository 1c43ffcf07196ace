package rowkey

import (
	"bytes"
	"hash/maphash"
	"math"
	"math/bits"
	"math/rand/v2"
	"runtime"
	"slices"

	"cartouche/internal/flat"
	"cartouche/internal/memory"
	"cartouche/sdo"
)

// Absent is the number of a key that a table does not have.
const Absent = sdo.NoRow

// Table numbers the distinct keys of rows from 0, in the order in which it meets them.
// The zero value is empty. Every call gives it columns of the same types. Once no
// more is inserted, any number of goroutines may call Find, each with its own Scratch.
type Table struct {
	// Expected is about how many keys there will be, if that is known.
	Expected int

	layout layout
	count  int

	// A direct table has 1 + the number of key k at direct[k-low], and that of null in null.
	low    int64
	direct []uint32
	null   uint32
	// span is the widest range of the keys of one Insert, while the table is direct.
	span int

	// The others are open-addressed, in cells of stride words. A cell's last word has
	// 1 + the key's number in its low half. A table of words has a bit for each null
	// in the high half, after a word for each column. A table of bytes has part of
	// the hash there, and the keys in encoded. The null of a lone column has no cell.
	cells   []uint64
	stride  int
	shift   uint
	seed    uint64
	encoded sdo.Column
}

type layout uint8

const (
	undecided layout = iota
	direct           // one column of integers that lie close together
	ofWords          // integers and reals
	ofBytes
)

const (
	// A direct table may always span freeSpan keys, and else sparseness times as many as it has.
	freeSpan, sparseness = 1 << 18, 8
	firstCells           = 64
	maxWords             = 32
)

// Scratch is the memory in which the keys of some rows are looked up.
type Scratch struct {
	// Numbers has the number of each row's key.
	Numbers []uint32
	// Fresh lists the rows whose keys the last Insert added, in the order of their numbers.
	Fresh []uint32

	words, hashes []uint64
	parts         []Part
	encoded       sdo.Column
}

// Len returns the number of keys.
func (t *Table) Len() int { return t.count }

// Likely returns how many keys there may well come to be, which is at least Len.
func (t *Table) Likely() int { return max(t.count, min(t.span, 32*t.count)) }

// Size returns about how many bytes the table takes.
func (t *Table) Size() int {
	return 4*cap(t.direct) + 8*cap(t.cells) + cap(t.encoded.Bytes) + 4*cap(t.encoded.Ends)
}

// Insert finds the numbers of the first n rows, and adds the keys that are new.
// With no columns, all rows have one key.
func (t *Table) Insert(s *Scratch, keys []*sdo.Column, n int) {
	s.Numbers, s.Fresh = resize(s.Numbers, n), s.Fresh[:0]
	if n == 0 {
		return
	}
	if t.layout == undecided {
		t.decide(keys)
	}
	switch {
	case len(keys) == 0:
		clear(s.Numbers)
		if t.count == 0 {
			t.add(s, 0)
		}
	case t.layout == direct && t.cover(keys[0], n):
		t.insertDirect(s, keys[0])
	case t.layout == ofBytes:
		t.reserve(n)
		t.probeBytes(s, keys, true)
	default:
		t.reserve(n)
		t.probeWords(s, keys, true)
	}
}

// Find finds the numbers of the first n rows, which are Absent for unknown keys.
func (t *Table) Find(s *Scratch, keys []*sdo.Column, n int) {
	s.Numbers = resize(s.Numbers, n)
	switch {
	case t.count == 0 || len(keys) == 0:
		for i := range s.Numbers {
			s.Numbers[i] = uint32(t.count) - 1
		}
	case t.layout == direct:
		t.findDirect(s, keys[0])
	case t.layout == ofBytes:
		t.probeBytes(s, keys, false)
	default:
		t.probeWords(s, keys, false)
	}
}

func resize[T any](values []T, n int) []T { return slices.Grow(values[:0], n)[:n] }

func (t *Table) decide(keys []*sdo.Column) {
	t.seed, t.stride = rand.Uint64(), len(keys)+1
	varies := func(c *sdo.Column) bool { return c.Type != sdo.Real && !c.Type.InInts() }
	switch {
	case len(keys) == 1 && keys[0].Type.InInts():
		t.layout = direct
	case len(keys) > maxWords || slices.ContainsFunc(keys, varies):
		t.layout, t.stride = ofBytes, 1
	default:
		t.layout = ofWords
	}
}

// add returns 1 + the number of a new key.
func (t *Table) add(s *Scratch, row int) uint32 {
	s.Fresh = append(s.Fresh, uint32(row))
	t.count++
	return uint32(t.count)
}

// cover widens a direct table for some keys. If they lie too far apart, it makes it
// a table of words and reports false.
func (t *Table) cover(key *sdo.Column, n int) bool {
	low, high := int64(math.MaxInt64), int64(math.MinInt64)
	for row, v := range key.Ints[:n] {
		if row >= len(key.Nulls) || !key.Nulls[row] {
			low, high = min(low, v), max(high, v)
		}
	}
	if low <= high && uint64(high-low) < freeSpan {
		t.span = max(t.span, int(high-low+1))
	}
	if len(t.direct) > 0 {
		low, high = min(low, t.low), max(high, t.low+int64(len(t.direct)-1))
	}
	span := uint64(high - low)
	if low > high || span < uint64(len(t.direct)) {
		return true
	}
	const farthest = math.MaxInt64 / 2 // so that no margin overflows
	if span >= uint64(max(freeSpan, sparseness*max(t.count+n, t.Expected))) || low < -farthest || high > farthest {
		t.leaveDirect()
		return false
	}
	if margin := int64(len(t.direct) / 2); low < t.low {
		low -= margin
	} else {
		high += margin
	}
	wider := flat.Slice[uint32](memory.Allocate(4 * int(high-low+2)))[:high-low+1]
	if len(t.direct) > 0 {
		copy(wider[t.low-low:], t.direct)
	}
	t.low, t.direct = low, wider
	return true
}

func (t *Table) leaveDirect() {
	t.layout = ofWords
	t.reserve(0)
	for i, number := range t.direct {
		if number != 0 {
			t.place([]uint64{uint64(t.low + int64(i)), uint64(number)})
		}
	}
	if t.null != 0 {
		t.place([]uint64{0, 1<<32 | uint64(t.null)})
	}
	t.direct = nil
}

func (t *Table) insertDirect(s *Scratch, key *sdo.Column) {
	numbers, nulls, low, table := s.Numbers, key.Nulls, t.low, t.direct
	for row, v := range key.Ints[:len(numbers)] {
		cell := &t.null
		if row >= len(nulls) || !nulls[row] {
			cell = &table[v-low]
		}
		if *cell == 0 {
			*cell = t.add(s, row)
		}
		numbers[row] = *cell - 1
	}
}

func (t *Table) findDirect(s *Scratch, key *sdo.Column) {
	numbers, low, table := s.Numbers, t.low, t.direct
	for row, v := range key.Ints[:len(numbers)] {
		numbers[row] = Absent
		if at := uint64(v - low); at < uint64(len(table)) {
			numbers[row] = table[at] - 1
		}
	}
	for row, isNull := range key.Nulls[:min(len(key.Nulls), len(numbers))] {
		if isNull {
			numbers[row] = t.null - 1
		}
	}
}

// reserve makes room for n more keys, with a third of the cells to spare.
func (t *Table) reserve(n int) {
	needed := max(firstCells, max(t.count+n, t.Expected)*3/2)
	if needed*t.stride <= len(t.cells) {
		return
	}
	old, power := t.cells, bits.Len(uint(needed-1))
	t.cells, t.shift = flat.Slice[uint64](memory.Allocate(8*t.stride<<power)), uint(64-power)
	for ; len(old) > 0; old = old[t.stride:] {
		if uint32(old[t.stride-1]) != 0 {
			t.place(old[:t.stride])
		}
	}
}

// place stores the cell of a key that the table lacks.
func (t *Table) place(cell []uint64) {
	hash := cell[0]
	if t.layout == ofWords {
		hash = t.hashWords(cell[:t.stride-1])
	}
	at := int(hash>>t.shift) * t.stride
	for uint32(t.cells[at+t.stride-1]) != 0 {
		at += t.stride
		if at == len(t.cells) {
			at = 0
		}
	}
	copy(t.cells[at:], cell)
}

func (t *Table) hashWords(words []uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15
	hash := t.seed
	for _, word := range words {
		high, low := bits.Mul64(hash^word, odd)
		hash = high ^ low
	}
	return hash * odd
}

// touch reads the first cell of each hash, so that the cache misses overlap.
func (t *Table) touch(hashes []uint64) {
	const cached = 32 << 10
	if len(t.cells) <= cached {
		return
	}
	var sum uint64
	for _, hash := range hashes {
		sum += t.cells[int(hash>>(t.shift&63))*t.stride]
	}
	runtime.KeepAlive(sum)
}

// layWords sets out the keys as cells with no numbers, and hashes them.
func (t *Table) layWords(s *Scratch, keys []*sdo.Column) {
	n, stride := len(s.Numbers), t.stride
	s.words, s.hashes = resize(s.words, n*stride), resize(s.hashes, n)
	words := s.words
	clear(words)
	for i, key := range keys {
		if key.Type == sdo.Real {
			for row, v := range key.Reals[:n] {
				words[row*stride+i] = OfReal(v)
			}
		} else {
			for row, v := range key.Ints[:n] {
				words[row*stride+i] = uint64(v)
			}
		}
		for row, isNull := range key.Nulls[:min(len(key.Nulls), n)] {
			if isNull {
				words[row*stride+i] = 0
				words[row*stride+stride-1] |= 1 << (32 + i)
			}
		}
	}
	for row := range s.hashes {
		s.hashes[row] = t.hashWords(words[row*stride:][:stride-1])
	}
}

func (t *Table) probeWords(s *Scratch, keys []*sdo.Column, inserts bool) {
	t.layWords(s, keys)
	t.touch(s.hashes)
	cells, stride := t.cells, t.stride
	for row, hash := range s.hashes {
		key, at := s.words[row*stride:][:stride], int(hash>>(t.shift&63))*stride
		for {
			cell := cells[at:][:stride]
			last := cell[stride-1]
			differing := (last ^ key[stride-1]) >> 32
			for i, word := range key[:stride-1] {
				differing |= word ^ cell[i]
			}
			if last == 0 && inserts {
				copy(cell, key)
				cell[stride-1] |= uint64(t.add(s, row))
			}
			if last == 0 || differing == 0 {
				s.Numbers[row] = uint32(cell[stride-1]) - 1
				break
			}
			at += stride
			if at == len(cells) {
				at = 0
			}
		}
	}
}

var bytesSeed = maphash.MakeSeed()

func (t *Table) probeBytes(s *Scratch, keys []*sdo.Column, inserts bool) {
	values := keys[0]
	if len(keys) > 1 || !values.Type.InBytes() || values.Type == sdo.Decimal { // else the bytes are a key as they are
		s.parts, values = Ascending(s.parts[:0], keys), &s.encoded
		values.Reset()
		Encode(values, s.parts, len(s.Numbers))
	}
	s.hashes = resize(s.hashes, len(s.Numbers))
	for row := range s.hashes {
		s.hashes[row] = maphash.Bytes(bytesSeed, values.BytesAt(row)) &^ math.MaxUint32
	}
	t.touch(s.hashes)
	for row, hash := range s.hashes {
		if row < len(values.Nulls) && values.Nulls[row] {
			if t.null == 0 && inserts {
				t.null = t.add(s, row)
				t.encoded.EndValue()
			}
			s.Numbers[row] = t.null - 1
			continue
		}
		key := values.BytesAt(row)
		for at := int(hash >> t.shift); ; at = (at + 1) & (len(t.cells) - 1) {
			cell := t.cells[at]
			if cell == 0 && inserts {
				t.cells[at] = hash | uint64(t.add(s, row))
				t.encoded.AppendBytes(key)
			}
			if cell == 0 || (cell^hash)>>32 == 0 && bytes.Equal(t.encoded.BytesAt(int(uint32(cell)-1)), key) {
				s.Numbers[row] = uint32(t.cells[at]) - 1
				break
			}
		}
	}
}
