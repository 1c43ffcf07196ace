package image

import (
	"encoding/binary"
	"math"
	"math/bits"

	"cartouche/sdo"
)

// record is memory for encoding rows: a header of serial types, and the values.
type record struct{ types, values, whole []byte }

// intTypes gives the serial type and the size of an integer by the bytes it needs.
var intTypes = [9]struct{ serial, size byte }{1: {1, 1}, {2, 2}, {3, 3}, {4, 4}, {5, 6}, {5, 6}, {6, 8}, {6, 8}}

// encode returns a row's record, which is valid until the next call.
func (r *record) encode(columns []*sdo.Column, row int) []byte {
	types, values := r.types[:0], r.values[:0]
	for _, c := range columns {
		switch {
		case row < len(c.Nulls) && c.Nulls[row]:
			types = append(types, 0)
		case row < len(c.Reals):
			types, values = append(types, 7), binary.BigEndian.AppendUint64(values, math.Float64bits(c.Reals[row]))
		case row < len(c.Ints) && (c.Type == sdo.Integer || c.Type == sdo.Boolean):
			if v := c.Ints[row]; v == 0 || v == 1 {
				types = append(types, byte(8+v))
			} else {
				t := intTypes[bits.Len64(uint64(v^v>>63))/8+1]
				types, values = append(types, t.serial), binary.BigEndian.AppendUint64(values, uint64(v)<<(64-8*t.size))[:len(values)+int(t.size)]
			}
		case row >= len(c.Ints)+len(c.Ends):
			types = append(types, 0)
		case c.Type == sdo.Binary:
			types, values = appendVarint(types, uint64(12+2*len(c.BytesAt(row)))), append(values, c.BytesAt(row)...)
		default:
			start := len(values)
			values = c.AppendText(values, row)
			types = appendVarint(types, uint64(13+2*(len(values)-start)))
		}
	}
	size := len(types) + 1 // the header counts its own size too
	for len(types)+varintSize(uint64(size)) != size {
		size++
	}
	r.types, r.values = types, values
	r.whole = append(append(appendVarint(r.whole[:0], uint64(size)), types...), values...)
	return r.whole
}

func varintSize(v uint64) int { return (bits.Len64(v|1) + 6) / 7 }

// appendVarint appends a number below 2^56, seven bits at a time from the top.
func appendVarint(dst []byte, v uint64) []byte {
	for shift := 7 * (varintSize(v) - 1); shift > 0; shift -= 7 {
		dst = append(dst, byte(v>>shift)|0x80)
	}
	return append(dst, byte(v)&0x7f)
}
