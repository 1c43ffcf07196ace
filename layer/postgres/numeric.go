package postgres

import (
	"encoding/binary"

	"cartouche/sdo"
)

// In binary format a numeric is 16-bit words: how many digits follow, the power of
// 10,000 that the first stands for, the sign, the number of decimals, and then the
// digits in base 10,000.

const (
	numericHeader = 8
	negativeSign  = 0x4000
)

// nonFinite has the signs that stand for the values with no digits.
var nonFinite = [...]struct {
	sign uint16
	text string
}{{0xc000, "NaN"}, {0xd000, "Infinity"}, {0xf000, "-Infinity"}}

// appendNumeric appends a value of a Decimal column in binary format.
func appendNumeric(dst, decimal []byte) []byte {
	var header [numericHeader / 2]uint16
	start := len(dst)
	dst = append(dst, make([]byte, numericHeader)...)
	if sdo.IsFiniteDecimal(decimal) {
		negative, whole, fraction := sdo.SplitDecimal(decimal)
		for end := (len(whole)-1)%4 + 1; end <= len(whole); end += 4 {
			dst = binary.BigEndian.AppendUint16(dst, group(whole, end-4))
		}
		for at := 0; at < len(fraction); at += 4 {
			dst = binary.BigEndian.AppendUint16(dst, group(fraction, at))
		}
		header = [...]uint16{uint16((len(dst) - start - numericHeader) / 2), uint16((len(whole) - 1) / 4), 0,
			uint16(len(fraction))}
		if negative {
			header[2] = negativeSign
		}
	}
	for _, special := range nonFinite {
		if string(decimal) == special.text {
			header[2] = special.sign
		}
	}
	for i, word := range header {
		binary.BigEndian.PutUint16(dst[start+2*i:], word)
	}
	return dst
}

// group reads four digits from a place on. Those beyond either end are zeros.
func group(digits []byte, from int) (v uint16) {
	for at := from; at < from+4; at++ {
		v *= 10
		if at >= 0 && at < len(digits) {
			v += uint16(digits[at] - '0')
		}
	}
	return v
}

// readNumeric adds a numeric in binary format to a Decimal column, or reports that it is none.
func readNumeric(c *sdo.Column, value []byte) bool {
	word := func(i int) int { return int(binary.BigEndian.Uint16(value[2*i:])) }
	if len(value) < numericHeader || len(value) != numericHeader+2*word(0) {
		return false
	}
	count, weight, sign, scale := word(0), int(int16(word(1))), word(2), word(3)
	for _, special := range nonFinite {
		if sign == int(special.sign) {
			c.AppendString(special.text)
			return true
		}
	}
	var room [64]byte
	text := append(room[:0], "+0"...)
	if sign == negativeSign {
		text[0] = '-'
	}
	for power := max(weight, -1); power >= -(scale+3)/4; power-- {
		digit := 0
		if at := weight - power; at >= 0 && at < count {
			digit = word(numericHeader/2 + at)
		}
		if power == -1 {
			text = append(text, '.')
		}
		text = append(text, byte('0'+digit/1000), byte('0'+digit/100%10), byte('0'+digit/10%10), byte('0'+digit%10))
	}
	return c.AppendDecimal(text[:len(text)-(-scale&3)])
}
