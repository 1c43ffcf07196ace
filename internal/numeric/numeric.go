// Package numeric is arithmetic on the values of sdo.Decimal. Each result has the
// digits that PostgreSQL's numeric would give, trailing zeros included.
package numeric

import (
	"bytes"
	"errors"
	"math"
	"math/big"
	"slices"
	"strconv"
	"sync"

	"cartouche/internal/decimal"
	"cartouche/sdo"
)

// ErrTooLarge is for a result that no decimal holds.
var ErrTooLarge = errors.New("the result has too many digits for a decimal")

// Number is a decimal to compute with. The zero value is 0. An operation changes
// its receiver, may rescale its argument, and uses their memory again.
type Number struct {
	// The value is units / 10^scale, unless endless is NaN or an infinity. Until the
	// number isLarge, the units are in small.
	small   int64
	isLarge bool
	units   big.Int
	scale   int
	endless float64
	spare   big.Int
}

// smallPowers spares the usual powers of ten an allocation.
var smallPowers = sync.OnceValue(func() (powers []*big.Int) {
	for n := range 40 {
		powers = append(powers, computePower(n))
	}
	return powers
})

func computePower(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

func power(n int) *big.Int {
	if powers := smallPowers(); n < len(powers) {
		return powers[n]
	}
	return computePower(n)
}

// Set reads a value of a Decimal column, and returns x. No bytes, as in a null, are 0.
func (x *Number) Set(decimal []byte) *Number {
	if x.setSmall(decimal) {
		return x
	}
	x.endless, x.scale, x.isLarge = 0, 0, true
	if !sdo.IsFiniteDecimal(decimal) {
		x.endless, _ = strconv.ParseFloat(string(decimal), 64)
		return x
	}
	negative, whole, fraction := sdo.SplitDecimal(decimal)
	x.scale = len(fraction)
	x.units.SetUint64(0)
	var word uint64
	digits := 0
	for _, part := range [...][]byte{whole, fraction} {
		for _, digit := range part {
			if digits == wordDigits {
				x.push(word, digits)
				word, digits = 0, 0
			}
			word, digits = 10*word+uint64(digit-'0'), digits+1
		}
	}
	x.push(word, digits)
	if negative {
		x.units.Neg(&x.units)
	}
	return x
}

// push adds some digits at the right.
func (x *Number) push(word uint64, digits int) {
	if x.units.Sign() == 0 {
		x.units.SetUint64(word)
		return
	}
	x.spare.Mul(&x.units, power(digits))
	x.units.Add(&x.spare, x.units.SetUint64(word))
}

// SetInt makes x an integer, and returns it.
func (x *Number) SetInt(v int64) *Number {
	x.endless, x.scale, x.isLarge = 0, 0, true
	x.units.SetInt64(v)
	return x
}

// Append appends x as a Decimal column holds it.
func (x *Number) Append(dst []byte) ([]byte, error) {
	if !x.isLarge && x.scale <= wordDigits {
		return x.appendSmall(dst), nil
	}
	enlarge(x)
	if x.endless != 0 {
		dst, _ = sdo.AppendDecimal(dst, strconv.AppendFloat(nil, x.endless, 'g', -1, 64))
		return dst, nil
	}
	if x.scale > sdo.MaxScale {
		x.Round(sdo.MaxScale, Nearest)
	}
	start := len(dst)
	if x.units.IsInt64() {
		dst = strconv.AppendInt(dst, x.units.Int64(), 10)
	} else {
		dst = x.units.Append(dst, 10)
	}
	first := start
	if x.units.Sign() < 0 {
		first++
	}
	if len(dst)-first-x.scale > sdo.MaxWholeDigits {
		return dst[:start], ErrTooLarge
	}
	if lacking := x.scale + 1 - (len(dst) - first); lacking > 0 {
		dst = slices.Insert(dst, first, slices.Repeat([]byte("0"), lacking)...)
	}
	if x.scale > 0 {
		dst = slices.Insert(dst, len(dst)-x.scale, '.')
	}
	return dst, nil
}

// IsZero reports whether x is 0.
func (x *Number) IsZero() bool {
	if !x.isLarge {
		return x.small == 0
	}
	return x.endless == 0 && x.units.Sign() == 0
}

// rough is a float that behaves as x does beside NaN or an infinity.
func (x *Number) rough() float64 {
	if x.endless != 0 {
		return x.endless
	}
	return float64(x.units.Sign())
}

// widen gives x at least a scale.
func (x *Number) widen(scale int) {
	if scale > x.scale {
		x.units.Set(x.spare.Mul(&x.units, power(scale-x.scale)))
		x.scale = scale
	}
}

func (x *Number) align(y *Number) {
	x.widen(y.scale)
	y.widen(x.scale)
}

func (x *Number) isFiniteWith(y *Number) bool { return x.endless == 0 && y.endless == 0 }

// Add adds y to x.
func (x *Number) Add(y *Number) {
	if x.addSmall(y) {
		return
	}
	enlarge(x, y)
	if !x.isFiniteWith(y) {
		x.endless = x.rough() + y.rough()
		return
	}
	x.align(y)
	x.units.Add(&x.units, &y.units)
}

// Subtract takes y from x.
func (x *Number) Subtract(y *Number) {
	x.negate()
	x.Add(y)
	x.negate()
}

func (x *Number) negate() {
	x.units.Neg(&x.units)
	x.small, x.endless = -x.small, -x.endless
}

// Multiply multiplies x by y.
func (x *Number) Multiply(y *Number) {
	if x.multiplySmall(y) {
		return
	}
	enlarge(x, y)
	if !x.isFiniteWith(y) {
		x.endless = x.rough() * y.rough()
		return
	}
	x.units.Set(x.spare.Mul(&x.units, &y.units))
	x.scale += y.scale
}

// Divide divides x by y, which is not zero. The result has at least 16 significant
// digits, and no fewer decimals than either, up to 1,000.
func (x *Number) Divide(y *Number) {
	if x.divideEndless(y) {
		return
	}
	weight, first := x.leadingGroup()
	otherWeight, otherFirst := y.leadingGroup()
	weight -= otherWeight
	if first <= otherFirst {
		weight--
	}
	scale := min(max(16-4*weight, x.scale, y.scale), 1000)
	if x.divideSmall(y, scale) {
		return
	}
	enlarge(x, y)
	x.widen(scale + 1 + y.scale) // one digit more than is kept decides the rounding
	x.units.Quo(&x.units, &y.units)
	x.scale -= y.scale
	x.Round(scale, Nearest)
}

// DivideFinely is Divide as Oracle has it: to 38 significant decimals, less the zeros that end them.
func (x *Number) DivideFinely(y *Number) {
	enlarge(x, y)
	const digits = 38
	x.widen(x.scale + digits + y.units.BitLen()/3)
	x.Divide(y)
	if text, err := x.Append(nil); err == nil && sdo.IsFiniteDecimal(text) {
		_, whole, fraction := sdo.SplitDecimal(text)
		leadingZeros := len(fraction) - len(bytes.TrimLeft(fraction, "0"))
		if whole[0] != '0' {
			leadingZeros = 0
		}
		x.Round(min(x.scale, digits+leadingZeros), Nearest)
		text, _ = x.Append(text[:0])
		x.Set(sdo.TrimDecimal(text))
	}
}

func (x *Number) divideEndless(y *Number) bool {
	if x.isFiniteWith(y) {
		return false
	}
	enlarge(x, y)
	quotient := x.rough() / y.rough()
	x.SetInt(0).endless = quotient
	return true
}

// leadingGroup returns the first digit of x in base 10,000, and the power that it stands for.
func (x *Number) leadingGroup() (weight, first int) {
	if x.IsZero() {
		return 0, 0
	}
	var room [48]byte
	digits := decimal.AppendInt(room[:0], max(x.small, -x.small))
	if x.isLarge {
		digits = x.spare.Abs(&x.units).Append(room[:0], 10)
	}
	exponent := len(digits) - 1 - x.scale
	for _, digit := range append(digits, "000"...)[:exponent&3+1] {
		first = 10*first + int(digit-'0')
	}
	return exponent >> 2, first
}

// Quotient is Divide that drops the fraction.
func (x *Number) Quotient(y *Number) {
	enlarge(x, y)
	if x.divideEndless(y) {
		return
	}
	x.align(y)
	x.units.Quo(&x.units, &y.units)
	x.scale = 0
}

// Remainder leaves what Quotient drops, which has the sign of x.
func (x *Number) Remainder(y *Number) {
	enlarge(x, y)
	switch {
	case x.endless != 0 || math.IsNaN(y.endless):
		x.endless = math.NaN()
	case y.endless == 0:
		x.align(y)
		x.units.Rem(&x.units, &y.units)
	}
}

// Rounding says which way a number goes that has too many decimals.
type Rounding int

// The roundings. Under Nearest, halves go away from zero.
const (
	Nearest Rounding = iota
	TowardZero
	Down
	Up
)

// Round gives x so many decimals. Fewer than none round to tens, hundreds and so on.
func (x *Number) Round(places int, way Rounding) {
	if x.roundSmall(places, way) {
		return
	}
	enlarge(x)
	places = min(max(places, -sdo.MaxWholeDigits-1), sdo.MaxScale)
	x.widen(places)
	if x.endless != 0 || x.scale == places {
		return
	}
	unit, rest := power(x.scale-places), &x.spare
	x.units.QuoRem(&x.units, unit, rest)
	sign := rest.Sign()
	if way == Nearest && rest.Lsh(rest, 1).CmpAbs(unit) >= 0 || way == Down && sign < 0 || way == Up && sign > 0 {
		x.units.Add(&x.units, rest.SetInt64(int64(sign)))
	}
	x.scale = places
	x.widen(0)
}

// IsFloat reports whether a finite decimal has the shortest digits of v, the float
// that is nearest to it. It then loses nothing as that float but its trailing zeros.
func IsFloat(decimal []byte, v float64) bool {
	var room [40]byte
	return bytes.Equal(strconv.AppendFloat(room[:0], v, 'f', -1, 64), sdo.TrimDecimal(decimal))
}

// TypeOf returns the narrowest type that keeps the digits of a number in a document
// with no schema. One with an exponent is real.
func TypeOf(text []byte) sdo.Type {
	const floatDigits = 15
	if bytes.ContainsAny(text, "eE") {
		return sdo.Real
	}
	if bytes.IndexByte(text, '.') < 0 {
		if _, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			return sdo.Integer
		}
	}
	if len(text) <= floatDigits {
		return sdo.Real
	}
	nearest, _ := strconv.ParseFloat(string(text), 64)
	if exact, ok := sdo.AppendDecimal(nil, text); ok && !IsFloat(exact, nearest) {
		return sdo.Decimal
	}
	return sdo.Real
}
