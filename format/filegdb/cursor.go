package filegdb

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"

	"cartouche/format/internal/chunks"
)

var le = binary.LittleEndian

// cursor reads values from the front of data. Past the end it gives zeros.
type cursor struct {
	data  []byte
	short bool // it has run past the end
}

var zeros [16]byte

// bytes returns nil past the end.
func (c *cursor) bytes(n uint64) []byte {
	if n > uint64(len(c.data)) {
		c.data, c.short = nil, true
		return nil
	}
	taken := c.data[:n]
	c.data = c.data[n:]
	return taken
}

// fixed returns n bytes, at most 16, even past the end.
func (c *cursor) fixed(n uint64) []byte {
	if taken := c.bytes(n); taken != nil {
		return taken
	}
	return zeros[:n]
}

func (c *cursor) uint8() uint8     { return c.fixed(1)[0] }
func (c *cursor) uint16() uint16   { return le.Uint16(c.fixed(2)) }
func (c *cursor) uint32() uint32   { return le.Uint32(c.fixed(4)) }
func (c *cursor) uint64() uint64   { return le.Uint64(c.fixed(8)) }
func (c *cursor) float32() float32 { return math.Float32frombits(c.uint32()) }
func (c *cursor) float64() float64 { return chunks.Double(c.fixed(8)) }

func (c *cursor) uvarint() uint64 {
	v, n := uvarint(c.data)
	if n <= 0 {
		c.data, c.short = nil, true
		return 0
	}
	c.data = c.data[n:]
	return v
}

// uvarint is binary.Uvarint with no branch on the length, which among coordinates is random.
func uvarint(data []byte) (v uint64, n int) {
	if len(data) < 8 {
		return binary.Uvarint(data)
	}
	v = le.Uint64(data)
	last := ^v & 0x8080808080808080
	if last == 0 {
		return binary.Uvarint(data)
	}
	v &= (last ^ (last - 1)) & 0x7f7f7f7f7f7f7f7f
	v = v&0x007f007f007f007f | v&0x7f007f007f007f00>>1
	v = v&0x00003fff00003fff | v&0x3fff00003fff0000>>2
	return v&0x0fffffff | v>>32<<28, bits.TrailingZeros64(last)>>3 + 1
}

// signed takes the seventh bit of a varint for its sign.
func signed(v uint64) int64 {
	size, minus := int64(v&0x3f|v>>7<<6), -int64(v>>6&1)
	return size ^ minus - minus
}

// sized reads bytes that follow their count.
func (c *cursor) sized() []byte { return c.bytes(c.uvarint()) }

// name reads UTF-16 that follows a byte with the count of its units.
func (c *cursor) name() string { return string(appendUTF16(nil, c.bytes(2*uint64(c.uint8())))) }

// wkt reads UTF-16 that follows the count of its bytes.
func (c *cursor) wkt() string { return string(appendUTF16(nil, c.bytes(uint64(c.uint16())))) }

// appendUTF16 appends little-endian UTF-16 as UTF-8.
func appendUTF16(dst, text []byte) []byte {
	for ; len(text) >= 2; text = text[2:] {
		r := rune(le.Uint16(text))
		if utf16.IsSurrogate(r) && len(text) >= 4 {
			if pair := utf16.DecodeRune(r, rune(le.Uint16(text[2:]))); pair != utf8.RuneError {
				r, text = pair, text[2:]
			}
		}
		dst = utf8.AppendRune(dst, r)
	}
	return dst
}
