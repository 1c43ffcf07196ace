package sdo

import (
	"math"
	"runtime"
	"unsafe"
)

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
func (c *Column) Gather(src *Chunked, rows []uint32) { c.GatherUpTo(src, rows, math.MaxInt) }

// GatherUpTo is Gather, but stops once Bytes is longer than limit. It returns how many rows it took.
func (c *Column) GatherUpTo(src *Chunked, rows []uint32, limit int) (n int) {
	for n < len(rows) && len(c.Bytes) <= limit {
		if rows[n] != NoRow {
			n += c.gatherPlain(src, rows[n:], limit)
		}
		if n == len(rows) {
			break
		}
		if rows[n] == NoRow {
			c.AppendNull()
		} else {
			c.AppendFrom(src.At(rows[n]))
		}
		n++
	}
	return n
}

// gatherPlain copies rows until it meets one that is null, not loaded, or a
// geometry held in another way than the last, or is near the limit of Bytes. It returns how many it copied.
func (c *Column) gatherPlain(src *Chunked, rows []uint32, limit int) int {
	shift, mask, chunks := src.Shift&31, uint32(1)<<src.Shift-1, src.Chunks
	plain := func(row uint32) *Column {
		if i := int(row >> shift); i < len(chunks) {
			if chunk := chunks[i]; chunk != nil && !(int(row&mask) < len(chunk.Nulls) && chunk.Nulls[row&mask]) {
				return chunk
			}
		}
		return nil
	}
	if chunk := plain(rows[0]); chunk != nil && len(chunk.Nulls) == 0 && rows[0]>>shift == rows[len(rows)-1]>>shift {
		if n := c.gatherWithin(chunk, rows, rows[0]&^mask); n > 0 {
			return n
		}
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
		var values [lookahead][]byte
		spare(&c.Ends, len(rows))
		for found := lookahead; found == lookahead; n += found {
			for found = 0; found < min(lookahead, len(rows)-n); found++ {
				chunk := plain(rows[n+found])
				if chunk == nil {
					break
				}
				values[found] = chunk.BytesAt(int(rows[n+found] & mask))
			}
			size := touch(values[:found])
			if len(c.Bytes)+size > limit {
				return n
			}
			spare(&c.Bytes, size)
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
	case plain(rows[0]) != nil && plain(rows[0]).Shapes.OnlyPoints():
		for ; n < len(rows); n++ {
			chunk := plain(rows[n])
			if chunk == nil || !chunk.Shapes.OnlyPoints() {
				break
			}
			c.Shapes.AppendPoint(chunk.Shapes.XY[rows[n]&mask])
		}
	default:
		var elements [lookahead][]Element
		var vertices [lookahead][]Point
		s := &c.Shapes
		spare(&s.Ends, len(rows))
		for found := lookahead; found == lookahead; n += found {
			for found = 0; found < min(lookahead, len(rows)-n); found++ {
				chunk := plain(rows[n+found])
				if chunk == nil || chunk.Shapes.OnlyPoints() || len(chunk.Shapes.Z)+len(chunk.Shapes.M) > 0 {
					break
				}
				from, to := chunk.Shapes.span(int(rows[n+found] & mask))
				elements[found], vertices[found] = chunk.Shapes.Elements[from.Element:to.Element], chunk.Shapes.XY[from.Vertex:to.Vertex]
			}
			spare(&s.Elements, touch(elements[:found]))
			spare(&s.XY, touch(vertices[:found]))
			for i := range found {
				s.Elements, s.XY = append(s.Elements, elements[i]...), append(s.XY, vertices[i]...)
				s.end()
			}
		}
	}
	return n
}

// gatherWithin copies values of a fixed size until it meets a row that is not in one piece, which
// starts at row first and has no nulls. It returns how many it copied.
func (c *Column) gatherWithin(chunk *Column, rows []uint32, first uint32) int {
	switch {
	case c.Type.InInts():
		return appendWithin(&c.Ints, chunk.Ints, rows, first)
	case c.Type == Real:
		return appendWithin(&c.Reals, chunk.Reals, rows, first)
	case c.Type == Shape && c.Shapes.OnlyPoints() && chunk.Shapes.OnlyPoints():
		return appendWithin(&c.Shapes.XY, chunk.Shapes.XY, rows, first)
	}
	return 0
}

func appendWithin[T any](dst *[]T, values []T, rows []uint32, first uint32) int {
	out := spare(dst, len(rows))[:len(rows)]
	for i, row := range rows {
		at := uint(row - first)
		if at >= uint(len(values)) {
			out = out[:i]
			break
		}
		out[i] = values[at]
	}
	*dst = (*dst)[:len(*dst)+len(out)]
	return len(out)
}

// Pick appends some rows of a column of the same type, with nulls for NoRow.
func (c *Column) Pick(src *Column, rows []uint32) {
	c.Gather(&Chunked{Shift: 31, Chunks: []*Column{src}}, rows)
}

// AppendRun appends the rows of a column of the same type from one up to another.
func (c *Column) AppendRun(src *Column, from, to int) {
	if from == to {
		return
	}
	if from < len(src.Nulls) {
		c.Nulls = append(c.Nulls, make([]bool, c.Len()-len(c.Nulls))...)
		c.Nulls = append(c.Nulls, src.Nulls[from:min(to, len(src.Nulls))]...)
	}
	switch {
	case c.Type.InInts():
		appendAll(&c.Ints, src.Ints[from:to])
	case c.Type == Real:
		appendAll(&c.Reals, src.Reals[from:to])
	case c.Type.InBytes():
		start := src.Ends[from] - uint32(len(src.BytesAt(from)))
		moved, ends := uint32(len(c.Bytes))-start, appendAll(&c.Ends, src.Ends[from:to])
		for i := range ends {
			ends[i] += moved
		}
		appendAll(&c.Bytes, src.Bytes[start:src.Ends[to-1]])
	case c.Shapes.OnlyPoints() && src.Shapes.OnlyPoints():
		appendAll(&c.Shapes.XY, src.Shapes.XY[from:to])
	default:
		for row := from; row < to; row++ {
			c.Shapes.AppendFrom(&src.Shapes, row)
		}
	}
}

// appendAll appends values, and returns their copies.
func appendAll[T any](dst *[]T, values []T) []T {
	copies := spare(dst, len(values))
	*dst = (*dst)[:len(*dst)+copy(copies, values)]
	return copies
}

// lookahead is how many values of varying size are found, then fetched, and only
// then copied, so that each step waits for memory once for them all.
const lookahead = 128

// touch reads the first few cache lines of each list, and returns the sum of
// their lengths.
func touch[T any](lists [][]T) (total int) {
	var sum byte
	for _, list := range lists {
		total += len(list)
		start := unsafe.Pointer(unsafe.SliceData(list))
		for at := range (min(len(list)*int(unsafe.Sizeof(list[0])), 512) + 63) / 64 {
			sum += *(*byte)(unsafe.Add(start, 64*at))
		}
	}
	runtime.KeepAlive(sum)
	return total
}

// spare returns room for n more values past the end of *values.
func spare[T any](values *[]T, n int) []T {
	if cap(*values)-len(*values) < n {
		*values = append(make([]T, 0, len(*values)+max(n, len(*values))), *values...) // doubling, where append adds a quarter
	}
	return (*values)[len(*values) : len(*values)+n]
}
