// Package decimal reads and writes numbers exactly as strconv does, with short
// cuts for the few-digit decimals that coordinates usually are. Formatting them
// is most of the cost of a text result.
package decimal

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"
)

const asciiZeros = 0x3030303030303030

// digits spreads v < 1e8 over eight bytes, the first digit lowest.
func digits(v uint64) uint64 {
	fours := uint64(uint32(v)/10000) | uint64(uint32(v)%10000)<<32
	high := fours * 10486 >> 20 & 0x7f0000007f // each half over 100
	twos := high | (fours-100*high)<<16
	tens := twos * 103 >> 10 & 0x000f000f000f000f // each quarter over 10
	return tens | (twos-10*tens)<<8
}

// appendDigits appends the n lowest bytes of d.
func appendDigits(dst []byte, d uint64, n int) []byte {
	at := len(dst)
	if cap(dst)-at < 8 {
		dst = slices.Grow(dst, 8)
	}
	binary.LittleEndian.PutUint64(dst[at:at+8], d|asciiZeros)
	return dst[:at+n]
}

// AppendInt appends v in base ten. It may write past the new length, within
// the capacity of dst.
func AppendInt(dst []byte, v int64) []byte {
	if uint64(v) >= 1e8 {
		return strconv.AppendInt(dst, v, 10)
	}
	d := digits(uint64(v))
	zeros := bits.TrailingZeros64(d|1<<56) / 8
	return appendDigits(dst, d>>(8*zeros&63), 8-zeros)
}

// smallWholes has the digits of each number, and their count in the top byte.
var smallWholes = func() (table [1000]uint32) {
	for i := range table {
		var text [8]byte
		n := len(AppendInt(text[:0], int64(i)))
		table[i] = binary.LittleEndian.Uint32(text[:])&0xffffff | uint32(n)<<24
	}
	return table
}()

// Append appends the fewest digits that read back as v, with an exponent only
// where JSON encoders use one. It may write past the new length, as AppendInt.
func Append(dst []byte, v float64) []byte {
	size := math.Abs(v)
	// Decimals of at most 15 digits are all different floats, so one that reads
	// back as v is the shortest. The division is exact up to its one rounding.
	if scaled := int64(size*1e8 + 0.5); size < 1e7 && size >= 1e-6 && float64(scaled)/1e8 == size {
		if cap(dst)-len(dst) < 32 {
			dst = slices.Grow(dst, 32)
		}
		// Sign, point and digits are all written, and then counted or not, with no branch.
		text, whole := (*[32]byte)(dst[len(dst):len(dst)+32]), uint64(int64(size))
		text[0] = '-'
		n := math.Float64bits(v) >> 63
		if whole < uint64(len(smallWholes)) {
			binary.LittleEndian.PutUint32(text[n:], smallWholes[whole])
			n += uint64(smallWholes[whole] >> 24)
		} else {
			n += uint64(len(AppendInt(text[n:n], int64(whole))))
		}
		fraction := digits(uint64(scaled) - whole*1e8)
		n &= 15
		text[n] = '.'
		binary.LittleEndian.PutUint64(text[n+1:], fraction|asciiZeros)
		places := uint64(bits.Len64(fraction)+7) / 8
		return dst[:len(dst)+int(n+places+(places+7)/8)]
	}
	if size != 0 && (size < 1e-6 || size >= 1e21) {
		return strconv.AppendFloat(dst, v, 'e', -1, 64)
	}
	return strconv.AppendFloat(dst, v, 'f', -1, 64)
}

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// Parse reads a decimal number, or NaN or Inf, to the nearest float.
func Parse(text []byte) (float64, bool) {
	rest, sign := text, 1.0
	if len(rest) > 0 && rest[0] == '-' {
		rest, sign = rest[1:], -1
	}
	var whole int64
	point := -1
	for i, c := range rest {
		switch {
		case c-'0' <= 9:
			whole = whole*10 + int64(c-'0')
		case c == '.' && point < 0:
			point = i
		default:
			return parseSlowly(text)
		}
	}
	switch {
	case point < 0 && len(rest) >= 1 && len(rest) <= 15:
		return sign * float64(whole), true
	case point >= 0 && len(rest) >= 2 && len(rest) <= 16: // both operands are exact
		return sign * float64(whole) / powersOfTen[len(rest)-1-point], true
	}
	return parseSlowly(text)
}

func parseSlowly(text []byte) (float64, bool) {
	if slices.ContainsFunc(text, func(c byte) bool { return c == '_' || c|0x20 == 'x' }) {
		return 0, false // Go's own spellings
	}
	v, err := strconv.ParseFloat(string(text), 64)
	return v, err == nil
}
