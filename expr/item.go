package expr

import (
	"encoding/binary"
	"iter"
	"math"

	"cartouche/sdo"
)

// An array or a record is its items end to end, so two arrays are joined by joining their bytes.
// An item is a uvarint, 0 for null or else 1 more than its length, and then its bytes: eight for a
// value that a Column keeps in Ints or Reals, and WKB for a geometry.

// AppendItem appends a row of a column to the bytes of an array or record.
func AppendItem(dst []byte, c *sdo.Column, row int) []byte {
	var value []byte
	switch {
	case c.IsNull(row):
		return append(dst, 0)
	case c.Type.InInts():
		return binary.LittleEndian.AppendUint64(append(dst, 9), uint64(c.Ints[row]))
	case c.Type == sdo.Real:
		return binary.LittleEndian.AppendUint64(append(dst, 9), math.Float64bits(c.Reals[row]))
	case c.Type == sdo.Shape:
		g := c.Shapes.At(row)
		value = g.AppendWKB(nil)
	default:
		value = c.BytesAt(row)
	}
	return appendBytesItem(dst, notNil(value))
}

// cutItem returns the value of the first item, which is nil for null, and the other items.
func cutItem(items []byte) (value, rest []byte) {
	size, start := binary.Uvarint(items)
	if size == 0 {
		return nil, items[start:]
	}
	end := start + int(size) - 1
	return items[start:end], items[end:]
}

func countItems(items []byte) (n int) {
	for ; len(items) > 0; n++ {
		_, items = cutItem(items)
	}
	return n
}

// ReadItem appends the first item of an array or record to a column of its type, and returns the others.
func ReadItem(dst *sdo.Column, items []byte) (rest []byte) {
	value, rest := cutItem(items)
	switch {
	case value == nil:
		dst.AppendNull()
	case dst.Type.InInts():
		dst.AppendInt(int64(binary.LittleEndian.Uint64(value)))
	case dst.Type == sdo.Real:
		dst.AppendReal(math.Float64frombits(binary.LittleEndian.Uint64(value)))
	case dst.Type == sdo.Shape:
		if p, ok := pointOfWKB(value); ok {
			dst.Shapes.AppendPoint(p)
			break
		}
		var g sdo.Geometry
		_ = g.RestoreWKB(value) // which leaves null for what is not WKB
		dst.Shapes.Append(&g)
	default:
		dst.AppendBytes(value)
	}
	return rest
}

// ReadItems appends all the items of an array to a column of their type, and counts them.
func ReadItems(dst *sdo.Column, items []byte) (n int) {
	for ; len(items) > 0; n++ {
		items = ReadItem(dst, items)
	}
	return n
}

// itemsOf yields the value of each item, which is nil for null.
func itemsOf(items []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := items; len(rest) > 0; {
			var value []byte
			value, rest = cutItem(rest)
			if !yield(value) {
				return
			}
		}
	}
}

// appendBytesItem appends an item that is kept in Bytes. Nil is null.
func appendBytesItem(dst, value []byte) []byte {
	if value == nil {
		return append(dst, 0)
	}
	return append(binary.AppendUvarint(dst, uint64(len(value))+1), value...)
}

// notNil is a value for appendBytesItem that is not null, even if it is empty.
func notNil(value []byte) []byte {
	if value == nil {
		return []byte{}
	}
	return value
}

func skipItems(items []byte, n int64) []byte {
	for ; n > 0 && len(items) > 0; n-- {
		_, items = cutItem(items)
	}
	return items
}
