package numeric

import (
	"math/bits"

	"cartouche/internal/decimal"
)

// Most decimals are amounts of a few digits. Their units stay in Number.small for as
// long as they are only added and multiplied, which is several times quicker.

// wordDigits is how many digits always fit in an int64, and smallLimit is above
// every small magnitude, so that no sum of two overflows.
const (
	wordDigits = 18
	smallLimit = 1 << 62
)

var tens = [wordDigits + 1]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// setSmall is Set, unless the decimal is too long or is not finite.
func (x *Number) setSmall(decimal []byte) bool {
	if len(decimal) > wordDigits {
		return false
	}
	units, sign, scale := int64(0), int64(1), 0
	for i, c := range decimal {
		switch {
		case c-'0' <= 9:
			units = 10*units + int64(c-'0')
		case c == '.':
			scale = len(decimal) - i - 1
		case c == '-':
			sign = -1
		default:
			return false
		}
	}
	x.small, x.scale, x.endless, x.isLarge = sign*units, scale, 0, false
	return true
}

// enlarge moves the units of some numbers to where every operation can use them.
func enlarge(numbers ...*Number) {
	for _, x := range numbers {
		if !x.isLarge {
			x.units.SetInt64(x.small)
			x.isLarge = true
		}
	}
}

func smallProduct(a, b int64) (product int64, fits bool) {
	high, low := bits.Mul64(uint64(max(a, -a)), uint64(max(b, -b)))
	return a * b, high == 0 && low < smallLimit
}

func (x *Number) addSmall(y *Number) bool {
	scale := max(x.scale, y.scale)
	if x.isLarge || y.isLarge || scale-min(x.scale, y.scale) > wordDigits {
		return false
	}
	a, fitsA := smallProduct(x.small, tens[scale-x.scale])
	b, fitsB := smallProduct(y.small, tens[scale-y.scale])
	if !fitsA || !fitsB || max(a+b, -a-b) >= smallLimit {
		return false
	}
	x.small, x.scale = a+b, scale
	return true
}

func (x *Number) multiplySmall(y *Number) bool {
	product, fits := smallProduct(x.small, y.small)
	if x.isLarge || y.isLarge || !fits {
		return false
	}
	x.small, x.scale = product, x.scale+y.scale
	return true
}

// appendSmall is Append for a small number with at most wordDigits decimals.
func (x *Number) appendSmall(dst []byte) []byte {
	if x.small < 0 {
		dst = append(dst, '-')
	}
	size, unit := max(x.small, -x.small), tens[x.scale]
	dst = decimal.AppendInt(dst, size/unit)
	if x.scale == 0 {
		return dst
	}
	point := len(dst)
	dst = decimal.AppendInt(dst, unit+size%unit) // whose leading 1 keeps the zeros, and becomes the point
	dst[point] = '.'
	return dst
}
