// Package flat stores slices and columns as the bytes they have in memory, so
// that a mapped file can be used with no decoding. The bytes mean something
// only on a machine of the same byte order.
package flat

import (
	"errors"
	"unsafe"

	"cartouche/sdo"
)

// ErrShort means that the bytes end before what they describe.
var ErrShort = errors.New("stored column is cut short")

// Bytes returns the memory of values, whose type holds no pointer.
func Bytes[T any](values []T) []byte {
	var one T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(one)))
}

// Slice is the inverse of Bytes. data must be aligned to 8 bytes.
func Slice[T any](data []byte) []T {
	var one T
	if len(data) == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(one)))
}

// Pad extends dst to a multiple of 8 bytes.
func Pad(dst []byte) []byte { return append(dst, make([]byte, -len(dst)&7)...) }

const parts = 10

// AppendColumn appends the size of each of the column's slices, then the slices.
func AppendColumn(dst []byte, c *sdo.Column) []byte {
	s := &c.Shapes
	data := [parts][]byte{Bytes(c.Nulls), Bytes(c.Ints), Bytes(c.Reals), c.Bytes, Bytes(c.Ends),
		Bytes(s.Ends), Bytes(s.Elements), Bytes(s.XY), Bytes(s.Z), Bytes(s.M)}
	var sizes [parts]uint64
	for i, part := range data {
		sizes[i] = uint64(len(part))
	}
	dst = append(dst, Bytes(sizes[:])...)
	for _, part := range data {
		dst = Pad(append(dst, part...))
	}
	return dst
}

// Column returns the column at the start of data, whose memory it shares, and
// the bytes after it.
func Column(data []byte, t sdo.Type) (c sdo.Column, rest []byte, err error) {
	if len(data) < 8*parts {
		return c, nil, ErrShort
	}
	var part [parts][]byte
	rest = data[8*parts:]
	for i, size := range Slice[uint64](data[:8*parts]) {
		if size > uint64(len(rest)&^7) {
			return c, nil, ErrShort
		}
		part[i], rest = rest[:size:size], rest[(size+7)&^7:]
	}
	return sdo.Column{
		Type: t, Nulls: Slice[bool](part[0]), Ints: Slice[int64](part[1]), Reals: Slice[float64](part[2]),
		Bytes: part[3], Ends: Slice[uint32](part[4]),
		Shapes: sdo.Shapes{Ends: Slice[sdo.ShapeEnd](part[5]), Elements: Slice[sdo.Element](part[6]),
			XY: Slice[sdo.Point](part[7]), Z: Slice[float64](part[8]), M: Slice[float64](part[9])},
	}, rest, nil
}
