package sdo

import "cartouche/internal/decimal"

// Column holds the values of one field. Its Type says which slice is in use.
// A null row has the zero value there. Text is never coerced: the empty string
// is not null.
type Column struct {
	Type Type
	// Nulls marks null rows. It may be shorter than the column: later rows are
	// not null. A geometry column leaves it empty, and has null geometries.
	Nulls []bool
	Ints  []int64
	Reals []float64
	// Row i is Bytes[Ends[i-1]:Ends[i]].
	Bytes  []byte
	Ends   []uint32
	Shapes Shapes
}

// Len returns the number of rows.
func (c *Column) Len() int { return len(c.Ints) + len(c.Reals) + len(c.Ends) + c.Shapes.Len() }

// IsNull reports whether the row has no value.
func (c *Column) IsNull(row int) bool {
	if c.Type == Shape {
		return c.Shapes.IsNull(row)
	}
	return row < len(c.Nulls) && c.Nulls[row]
}

// BytesAt returns a value that is kept in Bytes. It shares the column's memory.
func (c *Column) BytesAt(row int) []byte {
	if row == 0 {
		return c.Bytes[:c.Ends[0]]
	}
	return c.Bytes[c.Ends[row-1]:c.Ends[row]]
}

// Float returns a number of any type as the nearest float.
func (c *Column) Float(row int) float64 {
	switch c.Type {
	case Real:
		return c.Reals[row]
	case Decimal:
		v, _ := decimal.Parse(c.BytesAt(row)) // which gives an infinity for what is out of range
		return v
	}
	return float64(c.Ints[row])
}

// GeometryAt returns a row of a Shape or WKB column. The result shares the memory
// of the column or of scratch. Only plain SQL can store WKB that is an error.
func (c *Column) GeometryAt(row int, scratch *Geometry) (Geometry, error) {
	switch {
	case c.Type == Shape:
		return c.Shapes.At(row), nil
	case c.IsNull(row):
		return Geometry{}, nil
	}
	err := scratch.RestoreWKB(c.BytesAt(row))
	return *scratch, err
}

// AppendGeometry adds a copy of a geometry, which may be null, to a Shape or WKB column.
func (c *Column) AppendGeometry(g *Geometry) {
	switch {
	case c.Type == Shape:
		c.Shapes.Append(g)
	case len(g.Elements) == 0:
		c.AppendNull()
	default:
		c.Bytes = g.AppendWKB(c.Bytes)
		c.EndValue()
	}
}

// AppendInt adds an integer, boolean, date or time.
func (c *Column) AppendInt(v int64) { c.Ints = append(c.Ints, v) }

// AppendReal adds a real number.
func (c *Column) AppendReal(v float64) { c.Reals = append(c.Reals, v) }

// AppendBytes adds a copy of a value that is kept in Bytes, and checks nothing.
func (c *Column) AppendBytes(v []byte) {
	c.Bytes = append(c.Bytes, v...)
	c.EndValue()
}

// AppendString is AppendBytes for a string.
func (c *Column) AppendString(v string) {
	c.Bytes = append(c.Bytes, v...)
	c.EndValue()
}

// EndValue makes a row of what was appended to Bytes since the last row.
func (c *Column) EndValue() { c.Ends = append(c.Ends, uint32(len(c.Bytes))) }

// AppendNull adds a row with no value.
func (c *Column) AppendNull() {
	if c.Type == Shape {
		c.Shapes.Append(&Geometry{})
		return
	}
	c.Nulls = append(c.Nulls, make([]bool, c.Len()-len(c.Nulls))...)
	c.Nulls = append(c.Nulls, true)
	switch {
	case c.Type == Real:
		c.AppendReal(0)
	case c.Type.InBytes():
		c.EndValue()
	default:
		c.AppendInt(0)
	}
}

// PadTo adds nulls until the column has n rows.
func (c *Column) PadTo(n int) {
	for range n - c.Len() {
		c.AppendNull()
	}
}

// Grow makes room for n more values of a fixed size.
func (c *Column) Grow(n int) {
	switch {
	case c.Type == Real:
		spare(&c.Reals, n)
	case c.Type.InInts():
		spare(&c.Ints, n)
	case c.Type.InBytes():
		spare(&c.Ends, n)
	}
}

// AppendFrom copies one row of a column of the same type.
func (c *Column) AppendFrom(src *Column, row int) {
	switch {
	case c.Type == Shape:
		c.Shapes.AppendFrom(&src.Shapes, row)
	case row < len(src.Nulls) && src.Nulls[row]:
		c.AppendNull()
	case c.Type == Real:
		c.AppendReal(src.Reals[row])
	case c.Type.InBytes():
		c.AppendBytes(src.BytesAt(row))
	default:
		c.AppendInt(src.Ints[row])
	}
}

// Reset empties the column and keeps its memory.
func (c *Column) Reset() {
	c.Nulls, c.Ints, c.Reals, c.Bytes, c.Ends = c.Nulls[:0], c.Ints[:0], c.Reals[:0], c.Bytes[:0], c.Ends[:0]
	c.Shapes.Reset()
}
