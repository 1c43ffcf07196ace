// Package rowkey makes keys of the values of rows: bytes that put the rows in
// order, and numbers that tell them apart. In both, two nulls are equal, and so
// are two NaNs, 0 and -0, and the decimals 1.5 and 1.50.
package rowkey

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"cartouche/sdo"
)

// Part is one column of a key, with its direction.
type Part struct {
	*sdo.Column
	Descending, NullsFirst bool
}

// Ascending appends a part for each column, with its nulls last.
func Ascending(parts []Part, columns []*sdo.Column) []Part {
	for _, column := range columns {
		parts = append(parts, Part{Column: column})
	}
	return parts
}

// Encode appends the keys of the first n rows to a Binary column.
func Encode(dst *sdo.Column, parts []Part, n int) {
	size := 0
	for _, p := range parts {
		size += 9*n + len(p.Bytes)
	}
	dst.Grow(n)
	data := slices.Grow(dst.Bytes, size+8)
	for row := range n {
		data = Append(data, parts, row)
		dst.Ends = append(dst.Ends, uint32(len(data)))
	}
	dst.Bytes = data
}

// Append appends the key of one row. bytes.Compare orders keys as their values: text
// by its bytes, geometries by their WKB, and NaN after all numbers. No key starts
// with another, so keys can be joined. They are short, since a sort is quickest
// where their first eight bytes decide.
func Append(dst []byte, parts []Part, row int) []byte {
	for i := range parts {
		p := &parts[i]
		switch flip := p.flip(); {
		case p.IsNull(row):
			dst = p.appendNull(dst)
		case p.Type == sdo.Real:
			dst = binary.BigEndian.AppendUint64(dst, OfReal(p.Reals[row])^flip)
		case p.Type.InInts():
			dst = appendInt(dst, p.Ints[row]^int64(flip))
		default:
			dst = p.appendVarying(dst, row)
		}
	}
	return dst
}

// appendNull adds what is below or above every value. A real has no leading tag.
func (p *Part) appendNull(dst []byte) []byte {
	extreme := uint64(math.MaxUint64)
	if p.NullsFirst {
		extreme = 0
	}
	if p.Type == sdo.Real {
		return binary.BigEndian.AppendUint64(dst, extreme)
	}
	return append(dst, byte(extreme))
}

// OfReal returns a number that is in the order of the reals. Neither it nor its complement is 0.
func OfReal(v float64) uint64 {
	const ofNaN = 0xfff8 << 48
	if v != v {
		return ofNaN
	}
	word := math.Float64bits(v + 0) // which makes 0 of -0
	return word ^ (uint64(int64(word)>>63) | 1<<63)
}

// appendInt adds a tag with the sign and length, and then the bytes that are not all sign.
func appendInt(dst []byte, v int64) []byte {
	sign := v >> 63
	length := (bits.Len64(uint64(v^sign)) + 7) / 8
	dst = append(dst, byte(0x80+length)^byte(sign))
	return binary.BigEndian.AppendUint64(dst, uint64(v)<<(64-8*length))[:len(dst)+length]
}

func (p *Part) appendVarying(dst []byte, row int) []byte {
	start := len(dst)
	switch p.Type {
	case sdo.Decimal:
		dst = appendDecimal(dst, p.BytesAt(row))
	case sdo.Shape:
		var room [64]byte
		g := p.Shapes.At(row)
		dst = appendEscaped(dst, g.AppendWKB(room[:0]))
	default:
		dst = appendEscaped(dst, p.BytesAt(row))
	}
	if p.Descending {
		invert(dst[start:])
	}
	return dst
}

// appendEscaped adds a tag, the value with 255 after each zero, and two zeros.
func appendEscaped(dst, value []byte) []byte {
	dst = append(dst, 1)
	for zero := bytes.IndexByte(value, 0); zero >= 0; zero = bytes.IndexByte(value, 0) {
		dst = append(append(dst, value[:zero]...), 0, 0xff)
		value = value[zero+1:]
	}
	return append(append(dst, value...), 0, 0)
}

// The tags of decimals, in their order.
const (
	tagMinusInfinity = 1 + iota
	tagNegative
	tagPositive
	tagInfinity
	tagNaN
)

func appendDecimal(dst, d []byte) []byte {
	if !sdo.IsFiniteDecimal(d) {
		switch d[0] {
		case '-':
			return append(dst, tagMinusInfinity)
		case 'I':
			return append(dst, tagInfinity)
		}
		return append(dst, tagNaN)
	}
	negative, whole, fraction := sdo.SplitDecimal(sdo.TrimDecimal(d))
	tag := len(dst)
	dst = appendInt(append(dst, tagPositive), int64(len(whole)))
	dst = append(append(append(dst, whole...), fraction...), 0)
	if negative {
		dst[tag] = tagNegative
		invert(dst[tag+1:])
	}
	return dst
}

func invert(data []byte) {
	for i := range data {
		data[i] = ^data[i]
	}
}
