package sdo

import "slices"

// NoRow is a row number that Gather turns into null.
const NoRow = ^uint32(0)

// Chunked is one column stored in pieces: row r is row r mod 2^Shift of piece
// r >> Shift.
type Chunked struct {
	Shift  uint8
	Chunks []*Column
	// Load supplies a piece that is nil in Chunks, which then keeps it.
	Load func(chunk int) *Column
}

// At returns the piece that holds a row, and the row's place in it.
func (s *Chunked) At(row uint32) (*Column, int) {
	chunk := s.Chunks[row>>s.Shift]
	if chunk == nil {
		chunk = s.Load(int(row >> s.Shift))
		s.Chunks[row>>s.Shift] = chunk
	}
	return chunk, int(row & (1<<s.Shift - 1))
}

// Gather appends the given rows of src, which has the same type. Copying a
// column at a time lets the processor overlap the cache misses.
func (c *Column) Gather(src *Chunked, rows []uint32) {
	for len(rows) > 0 {
		rows = rows[c.gatherPlain(src, rows):]
		if len(rows) == 0 {
			break
		}
		if rows[0] == NoRow {
			c.AppendNull()
		} else {
			c.AppendFrom(src.At(rows[0]))
		}
		rows = rows[1:]
	}
}

// gatherPlain copies rows until it meets one that is null, not loaded or a
// geometry other than a point. It returns how many it copied.
func (c *Column) gatherPlain(src *Chunked, rows []uint32) int {
	shift, mask, chunks := src.Shift&31, uint32(1)<<src.Shift-1, src.Chunks
	plain := func(row uint32) *Column {
		if i := int(row >> shift); i < len(chunks) {
			if chunk := chunks[i]; chunk != nil && !(int(row&mask) < len(chunk.Nulls) && chunk.Nulls[row&mask]) {
				return chunk
			}
		}
		return nil
	}
	n := 0
	switch {
	case c.Type.InInts():
		out := spare(&c.Ints, len(rows))
		for ; n < len(out); n++ {
			chunk := plain(rows[n])
			if chunk == nil {
				break
			}
			out[n] = chunk.Ints[rows[n]&mask]
		}
		c.Ints = c.Ints[:len(c.Ints)+n]
	case c.Type == Real:
		out := spare(&c.Reals, len(rows))
		for ; n < len(out); n++ {
			chunk := plain(rows[n])
			if chunk == nil {
				break
			}
			out[n] = chunk.Reals[rows[n]&mask]
		}
		c.Reals = c.Reals[:len(c.Reals)+n]
	case c.Type.InBytes():
		var values [64][]byte // found first and copied after, so that the searches overlap
		spare(&c.Ends, len(rows))
		for found := len(values); found == len(values); n += found {
			for found = 0; found < min(len(values), len(rows)-n); found++ {
				chunk := plain(rows[n+found])
				if chunk == nil {
					break
				}
				values[found] = chunk.BytesAt(int(rows[n+found] & mask))
			}
			for _, value := range values[:found] {
				c.AppendBytes(value)
			}
		}
	case c.Shapes.OnlyPoints():
		out := spare(&c.Shapes.XY, len(rows))
		for ; n < len(out); n++ {
			chunk := plain(rows[n])
			if chunk == nil || !chunk.Shapes.OnlyPoints() {
				break
			}
			out[n] = chunk.Shapes.XY[rows[n]&mask]
		}
		c.Shapes.XY = c.Shapes.XY[:len(c.Shapes.XY)+n]
	}
	return n
}

// spare returns room for n more values past the end of *values.
func spare[T any](values *[]T, n int) []T {
	*values = slices.Grow(*values, n)
	return (*values)[len(*values) : len(*values)+n]
}
