package sdo

import (
	"bytes"
	"cmp"
	"slices"
)

// Same reports whether a row holds what a row of another column of the same type
// does. Two nulls are the same, and so are two NaNs, and 0 and -0. The decimals
// 1.5 and 1.50 are equal, but not the same.
func (c *Column) Same(row int, o *Column, otherRow int) bool {
	switch {
	case c.IsNull(row) || o.IsNull(otherRow):
		return c.IsNull(row) == o.IsNull(otherRow)
	case c.Type.InInts():
		return c.Ints[row] == o.Ints[otherRow]
	case c.Type.InBytes():
		return bytes.Equal(c.BytesAt(row), o.BytesAt(otherRow))
	case c.Type == Real:
		return cmp.Compare(c.Reals[row], o.Reals[otherRow]) == 0
	}
	g, h := c.Shapes.At(row), o.Shapes.At(otherRow)
	return slices.Equal(g.Elements, h.Elements) && slices.Equal(g.XY, h.XY) && slices.Compare(g.Z, h.Z) == 0 && slices.Compare(g.M, h.M) == 0
}
