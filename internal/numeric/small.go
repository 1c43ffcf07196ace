package numeric

import (
	"math/bits"

	"cartouche/internal/decimal"
)

// Most decimals are amounts of a few digits. Their units stay in Number.small for as
// long as they fit, which is several times quicker.

// wordDigits is how many digits always fit in an int64, and smallLimit is above
// every small magnitude, so that no sum of two overflows.
const (
	wordDigits = 18
	smallLimit = 1 << 62
)

var tens = [wordDigits + 1]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
	1e16, 1e17, 1e18}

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

// roundSmall is Round, unless the number or the result is large.
func (x *Number) roundSmall(places int, way Rounding) bool {
	if x.isLarge || places < 0 || max(places, x.scale) > wordDigits {
		return false
	}
	if places >= x.scale {
		units, fits := smallProduct(x.small, tens[places-x.scale])
		if fits {
			x.small, x.scale = units, places
		}
		return fits
	}
	unit := tens[x.scale-places]
	units, rest := x.small/unit, x.small%unit
	if way == Nearest && 2*max(rest, -rest) >= unit || way == Down && rest < 0 || way == Up && rest > 0 {
		units += rest>>63 | 1
	}
	x.small, x.scale = units, places
	return true
}

// divideSmall is Divide to a scale, unless a number or the result is large.
func (x *Number) divideSmall(y *Number, scale int) bool {
	shift := scale - x.scale + y.scale
	if x.isLarge || y.isLarge || shift > 2*wordDigits {
		return false
	}
	dividend, fits := smallProduct(x.small, tens[max(shift-wordDigits, 0)])
	divisor := uint64(max(y.small, -y.small))
	high, low := bits.Mul64(uint64(max(dividend, -dividend)), uint64(tens[min(shift, wordDigits)]))
	if !fits || high >= divisor {
		return false
	}
	units, rest := bits.Div64(high, low, divisor)
	if units >= smallLimit-1 {
		return false
	}
	if 2*rest >= divisor {
		units++
	}
	x.small, x.scale = int64(units)*((x.small^y.small)>>63|1), scale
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
