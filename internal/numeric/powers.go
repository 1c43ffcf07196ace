package numeric

import (
	"errors"
	"math"
	"math/big"

	"cartouche/sdo"
)

// Roots, powers and logarithms have about 16 significant digits, and no fewer decimals than their
// arguments, up to 1,000.
const (
	significantDigits = 16
	mostDecimals      = 1000
	// mostPowerDigits bounds the whole digits of a power, and so the time that it takes.
	mostPowerDigits = 2600
)

// ErrDomain is for the root or logarithm of a number that has none, and the like.
var ErrDomain = errors.New("the function is not defined for this number")

func (x *Number) rat() *big.Rat { return new(big.Rat).SetFrac(&x.units, power(x.scale)) }

// setRat makes x a fraction, rounded to some decimals.
func (x *Number) setRat(r *big.Rat, decimals int) {
	text, _ := sdo.AppendDecimal(nil, []byte(r.FloatString(decimals)))
	x.Set(text)
}

// decimalsFor returns how many decimals a result has whose first digit stands for a power of ten.
func decimalsFor(exponent int, args ...*Number) int {
	decimals := significantDigits - exponent
	for _, arg := range args {
		decimals = max(decimals, arg.scale)
	}
	return min(max(decimals, 0), mostDecimals)
}

// bitsFor returns a precision that gets so many digits right.
func bitsFor(digits int) uint { return uint(4*max(digits, 0) + 96) }

func (x *Number) float(bits uint) *big.Float { return new(big.Float).SetPrec(bits).SetRat(x.rat()) }

func (x *Number) setFloat(f *big.Float, decimals int) {
	r, _ := f.Rat(nil)
	x.setRat(r, decimals)
}

// log10 returns about the common logarithm of the size of a float other than 0.
func log10(f *big.Float) float64 {
	var mantissa big.Float
	exponent := f.MantExp(&mantissa)
	m, _ := mantissa.Float64()
	return math.Log10(math.Abs(m)) + float64(exponent)*(math.Ln2/math.Ln10)
}

func positive(numbers ...*Number) error {
	enlarge(numbers...)
	for _, x := range numbers {
		if x.endless != 0 || x.units.Sign() <= 0 {
			return ErrDomain
		}
	}
	return nil
}

// Sqrt makes x its square root.
func (x *Number) Sqrt() error {
	enlarge(x)
	if !x.IsZero() && positive(x) != nil {
		return ErrDomain
	}
	weight, _ := x.leadingGroup()
	decimals := decimalsFor(2*weight+1, x)
	f := x.float(bitsFor(decimals + 2*weight + 2))
	x.setFloat(f.Sqrt(f), decimals)
	return nil
}

// Exp makes x the power of e by it.
func (x *Number) Exp() error {
	enlarge(x)
	if x.endless != 0 {
		return ErrDomain
	}
	return x.setExp(x.float, x)
}

// setExp makes x the power of e by a number that can be had to any precision.
func (x *Number) setExp(exponent func(bits uint) *big.Float, args ...*Number) error {
	rough, _ := exponent(64).Float64()
	digits := rough / math.Ln10
	switch {
	case digits > mostPowerDigits:
		return ErrTooLarge
	case digits < -mostPowerDigits:
		x.setRat(new(big.Rat), mostDecimals)
	default:
		decimals := decimalsFor(int(digits), args...)
		x.setFloat(exp(exponent(bitsFor(decimals+int(digits)))), decimals)
	}
	return nil
}

// exp sums the series of a small part of f, and squares that.
func exp(f *big.Float) *big.Float {
	halvings := max(f.MantExp(nil), 0) + 16
	bits := f.Prec() + uint(halvings)
	small := new(big.Float).SetMantExp(f, -halvings)
	sum, term := big.NewFloat(1).SetPrec(bits), big.NewFloat(1).SetPrec(bits)
	for n := 1.0; term.Sign() != 0 && term.MantExp(nil) > -int(bits); n++ {
		sum.Add(sum, term.Quo(term.Mul(term, small), big.NewFloat(n)))
	}
	for range halvings {
		sum.Mul(sum, sum)
	}
	return sum
}

// ln returns the natural logarithm of a positive number, by Halley's method.
func (x *Number) ln(bits uint) *big.Float {
	bits += bitsFor(min(x.scale, mostDecimals)) // beside 1, digits cancel
	f := x.float(bits)
	y := big.NewFloat(log10(f) * math.Ln10).SetPrec(bits)
	if f.Cmp(big.NewFloat(1)) == 0 {
		return y.SetInt64(0)
	}
	for good := uint(32); good < bits; good *= 3 {
		e := exp(y)
		step := new(big.Float).Sub(f, e)
		step.Quo(step, e.Add(e, f))
		y.Add(y, step.Add(step, step))
	}
	return y
}

// lnExponent returns PostgreSQL's estimate of the power of ten of the logarithm.
func (x *Number) lnExponent() int {
	offset := x.rat()
	offset.Sub(offset, big.NewRat(1, 1))
	switch {
	case offset.Sign() == 0:
		return 0
	case offset.Abs(offset).Cmp(big.NewRat(1, 10)) <= 0:
		return int(math.Floor(log10(new(big.Float).SetRat(offset)) + 1e-12))
	}
	return int(math.Log10(math.Abs(log10(x.float(64)) * math.Ln10)))
}

// Ln makes x its natural logarithm.
func (x *Number) Ln() error {
	if err := positive(x); err != nil {
		return err
	}
	decimals := decimalsFor(x.lnExponent(), x)
	x.setFloat(x.ln(bitsFor(decimals)), decimals)
	return nil
}

// Log makes x the logarithm of y to the base x.
func (x *Number) Log(y *Number) error {
	if err := positive(x, y); err != nil {
		return err
	}
	exponent := y.lnExponent() - x.lnExponent()
	decimals := decimalsFor(exponent, x, y)
	bits := bitsFor(decimals + min(exponent, mostPowerDigits))
	base := x.ln(bits)
	if base.Sign() == 0 {
		return ErrDomain
	}
	x.setFloat(base.Quo(y.ln(bits), base), decimals)
	return nil
}

// Power raises x to the power of y.
func (x *Number) Power(y *Number) error {
	enlarge(x, y)
	by := y.rat()
	switch sign := x.units.Sign(); {
	case !x.isFiniteWith(y) || sign == 0 && by.Sign() < 0 || sign < 0 && !by.IsInt():
		return ErrDomain
	case sign == 0:
		x.setRat(big.NewRat(1-int64(by.Sign()), 1), decimalsFor(0, x, y))
		return nil
	}
	n := new(big.Int).Abs(by.Num())
	if by.IsInt() && n.BitLen() < 20 && n.Int64()*int64(x.units.BitLen()+4*x.scale) < 1<<16 { // exactly
		base := x.rat()
		result := new(big.Rat).SetFrac(new(big.Int).Exp(base.Num(), n, nil), new(big.Int).Exp(base.Denom(), n, nil))
		if by.Sign() < 0 {
			result.Inv(result)
		}
		x.setRat(result, decimalsFor(int(float64(by.Num().Int64())*log10(x.float(64))*(1+1e-14)), x, y))
		return nil
	}
	negative := x.units.Sign() < 0 && n.Bit(0) == 1
	x.units.Abs(&x.units)
	err := x.setExp(func(bits uint) *big.Float {
		product := x.ln(bits)
		return product.Mul(product, y.float(bits))
	}, x, y)
	if negative {
		x.negate()
	}
	return err
}
