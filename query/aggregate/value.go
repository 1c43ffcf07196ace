package aggregate

import (
	"encoding/binary"
	"math"
	"slices"

	"cartouche/internal/flat"
	"cartouche/sdo"
)

// A value that a state keeps starts with one of these tags.
const (
	tagNull = iota
	tagValue
	tagPoint
)

// appendValue appends a row of a column, so that readValue gives the same bits back.
func appendValue(dst []byte, c *sdo.Column, row int) []byte {
	le := binary.LittleEndian
	switch {
	case c.IsNull(row):
		return append(dst, tagNull)
	case c.Type == sdo.Real:
		return le.AppendUint64(append(dst, tagValue), math.Float64bits(c.Reals[row]))
	case c.Type.InInts():
		return le.AppendUint64(append(dst, tagValue), uint64(c.Ints[row]))
	case c.Type.InBytes():
		return appendSized(append(dst, tagValue), c.BytesAt(row))
	case c.Shapes.OnlyPoints():
		p := c.Shapes.XY[row]
		return le.AppendUint64(le.AppendUint64(append(dst, tagPoint), math.Float64bits(p.X)), math.Float64bits(p.Y))
	}
	g := c.Shapes.At(row)
	dst = append(dst, tagValue)
	for _, part := range [...][]byte{flat.Bytes(g.Elements), flat.Bytes(g.XY), flat.Bytes(g.Z), flat.Bytes(g.M)} {
		dst = appendSized(dst, part)
	}
	return dst
}

// readValue adds the value at the start of data to a column, and returns what follows it.
func readValue(dst *sdo.Column, data []byte, scratch *sdo.Geometry) (rest []byte) {
	le := binary.LittleEndian
	switch tag, data := data[0], data[1:]; {
	case tag == tagNull:
		dst.AppendNull()
		return data
	case tag == tagPoint:
		dst.Shapes.AppendPoint(sdo.Point{X: math.Float64frombits(le.Uint64(data)), Y: math.Float64frombits(le.Uint64(data[8:]))})
		return data[16:]
	case dst.Type == sdo.Real:
		dst.AppendReal(math.Float64frombits(le.Uint64(data)))
		return data[8:]
	case dst.Type.InInts():
		dst.AppendInt(int64(le.Uint64(data)))
		return data[8:]
	case dst.Type.InBytes():
		value, rest := cutSized(data)
		dst.AppendBytes(value)
		return rest
	default:
		rest = readSlice(&scratch.Elements, data, 8)
		rest = readSlice(&scratch.XY, rest, 16)
		rest = readSlice(&scratch.Z, rest, 8)
		rest = readSlice(&scratch.M, rest, 8)
		dst.Shapes.Append(scratch)
		return rest
	}
}

func readSlice[T any](dst *[]T, data []byte, size int) (rest []byte) {
	raw, rest := cutSized(data)
	*dst = slices.Grow((*dst)[:0], len(raw)/size)[:len(raw)/size]
	copy(flat.Bytes(*dst), raw)
	return rest
}

// appendSized appends bytes after their length.
func appendSized(dst, data []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(data))), data...)
}

// cutSized is the inverse of appendSized.
func cutSized(data []byte) (sized, rest []byte) {
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end], data[end:]
}
