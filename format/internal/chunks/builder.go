package chunks

import (
	"slices"

	"cartouche/format"
	"cartouche/sdo"
)

// maxCells bounds a chunk, since short records can stand for many nulls.
const maxCells = 1 << 20

// Builder gathers rows into chunks. Each starts with the room that the one
// before it needed, so that its columns seldom grow.
type Builder struct {
	*format.Chunk // being filled
	fields        []sdo.Field
	unit          string
	rows          int
	sizes         []columnSize
}

type columnSize struct{ ints, reals, bytes, ends, shapes, elements, vertices int }

// NewBuilder returns a builder for one goroutine.
func NewBuilder(fields []sdo.Field, unit string) *Builder {
	return &Builder{fields: fields, unit: unit, sizes: make([]columnSize, len(fields))}
}

func room[T any](last int) []T {
	if last == 0 {
		return nil
	}
	return slices.Grow([]T(nil), last+last/16)
}

// sized returns an empty chunk with a little more room than is asked for.
func sized(fields []sdo.Field, unit string, rows int, sizeOf func(column int) columnSize) *format.Chunk {
	c := &format.Chunk{Batch: sdo.NewBatch(fields), Unit: unit, Places: room[int64](rows)}
	for i := range c.Columns {
		column, n := &c.Columns[i], sizeOf(i)
		column.Ints, column.Reals, column.Bytes, column.Ends = room[int64](n.ints), room[float64](n.reals),
			room[byte](n.bytes), room[uint32](n.ends)
		column.Shapes = sdo.Shapes{Ends: room[sdo.ShapeEnd](n.shapes), Elements: room[sdo.Element](n.elements),
			XY: room[sdo.Point](n.vertices)}
	}
	return c
}

// New returns an empty chunk with room for about this many rows, for a reader
// that fills it a column at a time.
func New(fields []sdo.Field, unit string, rows int) *format.Chunk {
	return sized(fields, unit, rows, func(i int) (n columnSize) {
		switch t := fields[i].Type; {
		case t.InInts():
			n.ints = rows
		case t == sdo.Real:
			n.reals = rows
		case t.InBytes():
			n.ends, n.bytes = rows, 8*rows
		}
		return n
	})
}

// StartRow begins a row, to which the caller adds a value in every column.
func (c *Builder) StartRow(place int64) {
	if c.Chunk == nil {
		c.Chunk = sized(c.fields, c.unit, c.rows, func(i int) columnSize { return c.sizes[i] })
	}
	c.Places = append(c.Places, place)
}

// Reject marks the row as one that cannot be loaded. The first reason stays.
func (c *Builder) Reject(err error) { Reject(c.Chunk, len(c.Places)-1, err) }

// EndRow passes on the chunk if it is full.
func (c *Builder) EndRow(yield func(*format.Chunk) error) error {
	if len(c.Places)*len(c.fields) < maxCells {
		return nil
	}
	return c.Flush(yield)
}

// Flush passes on the rows so far, if there are any.
func (c *Builder) Flush(yield func(*format.Chunk) error) error {
	chunk := c.Chunk
	if chunk == nil {
		return nil
	}
	c.Chunk, c.rows = nil, len(chunk.Places)
	for i := range chunk.Columns {
		column := &chunk.Columns[i]
		c.sizes[i] = columnSize{len(column.Ints), len(column.Reals), min(len(column.Bytes), 1<<20), len(column.Ends),
			len(column.Shapes.Ends), len(column.Shapes.Elements), min(len(column.Shapes.XY), 1<<17)}
	}
	return yield(chunk)
}
