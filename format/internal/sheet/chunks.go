package sheet

import (
	"slices"

	"cartouche/format"
	"cartouche/sdo"
)

// maxCells bounds a chunk, since short records can stand for many nulls.
const maxCells = 1 << 20

// Chunks gathers rows into chunks. Each starts with the room that the one
// before it needed, so that its columns seldom grow.
type Chunks struct {
	*format.Chunk // being filled
	fields        []sdo.Field
	unit          string
	rows          int
	sizes         []columnSize
}

type columnSize struct{ ints, reals, bytes, ends, shapes, elements, vertices int }

// NewChunks returns a gatherer for one goroutine.
func NewChunks(fields []sdo.Field, unit string) *Chunks {
	return &Chunks{fields: fields, unit: unit, sizes: make([]columnSize, len(fields))}
}

func room[T any](last int) []T {
	if last == 0 {
		return nil
	}
	return slices.Grow([]T(nil), last+last/16)
}

// StartRow begins a row, to which the caller adds a value in every column.
func (c *Chunks) StartRow(place int64) {
	if c.Chunk == nil {
		c.Chunk = &format.Chunk{Batch: sdo.NewBatch(c.fields), Unit: c.unit, Places: room[int64](c.rows)}
		for i, n := range c.sizes {
			column := &c.Columns[i]
			column.Ints, column.Reals, column.Bytes, column.Ends = room[int64](n.ints), room[float64](n.reals), room[byte](n.bytes), room[uint32](n.ends)
			column.Shapes = sdo.Shapes{Ends: room[sdo.ShapeEnd](n.shapes), Elements: room[sdo.Element](n.elements), XY: room[sdo.Point](n.vertices)}
		}
	}
	c.Places = append(c.Places, place)
}

// Reject marks the row as one that cannot be loaded. The first reason stays.
func (c *Chunks) Reject(err error) {
	row := len(c.Places) - 1
	if n := len(c.Rejects); n == 0 || c.Rejects[n-1].Row != row {
		c.Rejects = append(c.Rejects, format.Reject{Row: row, Err: err})
	}
}

// EndRow passes on the chunk if it is full.
func (c *Chunks) EndRow(yield func(*format.Chunk) error) error {
	if len(c.Places)*len(c.fields) < maxCells {
		return nil
	}
	return c.Flush(yield)
}

// Flush passes on the rows so far, if there are any.
func (c *Chunks) Flush(yield func(*format.Chunk) error) error {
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
