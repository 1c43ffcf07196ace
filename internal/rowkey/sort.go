package rowkey

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"cartouche/internal/extsort"
	"cartouche/sdo"
)

// Sorter puts rows in the order that their keys would have, and keeps equal ones in theirs. It
// reads a column only for the rows that tie in those before it, and is quickest on as many
// rows as fit the processor's cache. The zero value is ready, and serves one goroutine.
type Sorter struct {
	// Rows are those of the last sort, in order.
	Rows []uint32
	// Shared says, for each place in Rows, in how many of the first parts its row equals the one before.
	Shared []uint16

	parts        []Part
	encoded      []sdo.Column
	items, spare []extsort.Item
}

// Sort sorts the first n rows.
func (s *Sorter) Sort(parts []Part, n int) {
	s.Rows, s.Shared = resize(s.Rows, n), resize(s.Shared, n)
	s.items, s.spare = resize(s.items, n), resize(s.spare, n)
	if n == 0 {
		return
	}
	s.bind(parts, n)
	for row := range s.items {
		s.items[row].Row, s.Shared[row] = uint32(row), uint16(len(parts))
	}
	s.Shared[0] = 0
	s.sort(0, n, 0, 0)
	for i, item := range s.items {
		s.Rows[i] = item.Row
	}
}

// bind takes the keys of the values whose own bytes are not in their order.
func (s *Sorter) bind(parts []Part, n int) {
	s.parts, s.encoded = append(s.parts[:0], parts...), resize(s.encoded, len(parts))
	for i, p := range parts {
		if p.Type == sdo.Decimal || p.Type == sdo.Shape {
			s.encoded[i].Reset()
			s.encoded[i].Type = sdo.Binary
			Encode(&s.encoded[i], parts[i:i+1], n)
			s.parts[i] = Part{Column: &s.encoded[i]}
		}
	}
}

// wordBytes is how many bytes of a value a word has, above the count of them.
const wordBytes = 7

// sort orders the items from one up to another, which tie before a part, and in so many of its bytes.
func (s *Sorter) sort(from, to, part, offset int) {
	for to-from > 1 && part < len(s.parts) {
		p := &s.parts[part]
		if offset == 0 && len(p.Nulls) > 0 {
			if from, to = s.setNullsApart(from, to, part); to-from < 2 {
				return
			}
		}
		items := s.items[from:to]
		if offset == 0 && p.Type.InBytes() && p.allEqual(items) { // as a name is beside its id
			part++
			continue
		}
		p.loadWords(items, offset)
		extsort.RadixWith(items, s.spare[from:to])
		if items[0].Key == items[len(items)-1].Key {
			part, offset = p.after(items[0].Key, part, offset)
			continue
		}
		shared := s.Shared[from:to]
		for start, end := 0, 1; start < len(items); start, end = end, end+1 {
			word := items[start].Key
			for end < len(items) && items[end].Key == word {
				end++
			}
			if end < len(items) {
				shared[end] = uint16(part)
			}
			if end-start > 1 {
				nextPart, nextOffset := p.after(word, part, offset)
				s.sort(from+start, from+end, nextPart, nextOffset)
			}
		}
		return
	}
}

// setNullsApart puts the nulls of a part at their end and sorts them. It returns where the other items are.
func (s *Sorter) setNullsApart(from, to, part int) (int, int) {
	p, items := &s.parts[part], s.items[from:to]
	early, late := items[:0], s.spare[from:from]
	for _, item := range items {
		if p.IsNull(int(item.Row)) == p.NullsFirst {
			early = append(early, item)
		} else {
			late = append(late, item)
		}
	}
	middle := from + len(early)
	copy(s.items[middle:], late)
	if from < middle && middle < to {
		s.Shared[middle] = uint16(part)
	}
	if p.NullsFirst {
		s.sort(from, middle, part+1, 0)
		return middle, to
	}
	s.sort(middle, to, part+1, 0)
	return from, middle
}

// flip is what turns a word that is in ascending order into one in the part's.
func (p *Part) flip() uint64 {
	if p.Descending {
		return math.MaxUint64
	}
	return 0
}

func (p *Part) allEqual(items []extsort.Item) bool {
	first := p.BytesAt(int(items[0].Row))
	return !slices.ContainsFunc(items[1:], func(item extsort.Item) bool { return !bytes.Equal(p.BytesAt(int(item.Row)), first) })
}

// loadWords gives the items keys that are in the order of their values, from an offset on.
func (p *Part) loadWords(items []extsort.Item, offset int) {
	switch flip := p.flip(); {
	case p.Type == sdo.Real:
		values := p.Reals
		for i := range items {
			items[i].Key = OfReal(values[items[i].Row]) ^ flip
		}
	case p.Type.InInts():
		values := p.Ints
		for i := range items {
			items[i].Key = uint64(values[items[i].Row]) ^ 1<<63 ^ flip
		}
	default:
		for i := range items {
			items[i].Key = wordOf(p.BytesAt(int(items[i].Row))[offset:]) ^ flip
		}
	}
}

// wordOf returns the first bytes of a value, and then their count, which is one more if it goes on.
func wordOf(value []byte) uint64 {
	n := min(len(value), wordBytes+1)
	if cap(value) < 8 {
		value = append(make([]byte, 0, 8), value...)
	}
	return binary.BigEndian.Uint64(value[:8])&^(math.MaxUint64>>(8*min(n, wordBytes))) | uint64(n)
}

// after returns what decides between the rows that have a word.
func (p *Part) after(word uint64, part, offset int) (nextPart, nextOffset int) {
	if p.Type.InBytes() && byte(word^p.flip()) > wordBytes {
		return part, offset + wordBytes
	}
	return part + 1, 0
}

// NotAfter appends at least those of the first n rows that do not come after a value, which is the
// one row of a column.
func (p Part) NotAfter(passed []uint32, n int, bound *sdo.Column) []uint32 {
	passed = slices.Grow(passed, n)
	flip, from := p.flip(), 0
	for ; from < n && (from < len(p.Nulls) || bound.IsNull(0) || p.Type != sdo.Real && !p.Type.InInts()); from++ {
		if !p.isAfter(from, bound) {
			passed = append(passed, uint32(from))
		}
	}
	switch {
	case from == n:
	case p.Type == sdo.Real:
		sign := float64(int64(flip) | 1)
		last := sign * bound.Reals[0]
		for row, v := range p.Reals[from:n] {
			if !(sign*v > last) {
				passed = append(passed, uint32(from+row))
			}
		}
	default:
		last := bound.Ints[0] ^ int64(flip)
		for row, v := range p.Ints[from:n] {
			if v^int64(flip) <= last {
				passed = append(passed, uint32(from+row))
			}
		}
	}
	return passed
}

// isAfter is false for any two geometries.
func (p *Part) isAfter(row int, bound *sdo.Column) bool {
	var sign int
	switch null, boundNull := p.IsNull(row), bound.IsNull(0); {
	case null || boundNull:
		return null != boundNull && boundNull == p.NullsFirst
	case p.Type == sdo.Real:
		sign = cmp.Compare(OfReal(p.Reals[row]), OfReal(bound.Reals[0]))
	case p.Type.InInts():
		sign = cmp.Compare(p.Ints[row], bound.Ints[0])
	case p.Type == sdo.Decimal:
		sign = sdo.CompareDecimals(p.BytesAt(row), bound.BytesAt(0))
	case p.Type.InBytes():
		sign = bytes.Compare(p.BytesAt(row), bound.BytesAt(0))
	}
	return sign != 0 && sign < 0 == p.Descending
}
