package expr

import (
	"bytes"
	"errors"
	"math"
	"math/bits"
	"strconv"

	"cartouche/sdo"
)

var (
	errOverflow   = errors.New("the result does not fit in a 64-bit integer")
	errZeroDivide = errors.New("division by zero: NULLIF(divisor, 0) gives null instead")
)

func numberFunctions() []function {
	return []function{
		{"+", "ff", additive(1)},
		{"-", "ff", additive(-1)},
		{"*", "nn", numeric(multiply, func(s *step) error { return s.giveReal(s.real(0) * s.real(1)) })},
		{"/", "rr", plain(sdo.Real, dividing(func(a, b float64) float64 { return a / b }))},
		{"div", "nn", numeric(quotient, dividing(func(a, b float64) float64 { return math.Trunc(a / b) }))},
		{"%,mod", "nn", numeric(remainder, func(s *step) error {
			if s.real(1) == 0 {
				return s.giveReal(s.real(0))
			}
			return s.giveReal(math.Mod(s.real(0), s.real(1)))
		})},
		{"unary +", "n", func(_ *compiler, args []*term) *term { return args[0] }},
		{"unary -", "n", func(c *compiler, args []*term) *term { return c.call("-", constantInt(sdo.Integer, 0), args[0]) }},
		{"abs", "n", numeric(func(s *step) error {
			if s.int(0) == math.MinInt64 {
				return errOverflow
			}
			return s.giveInt(max(s.int(0), -s.int(0)))
		}, ofReal(math.Abs))},
		{"sign", "r", plain(sdo.Integer, func(s *step) error { return s.giveInt(int64(orderReals(s.real(0), 0))) })},
		{"floor", "n", numeric(unchanged, ofReal(math.Floor))},
		{"ceil,ceiling", "n", numeric(unchanged, ofReal(math.Ceil))},
		{"round", "n|i", rounding(true)},
		{"trunc", "a|a", func(c *compiler, args []*term) *term {
			if isTime(args[0].typ) {
				return truncateTime(c, args)
			}
			return c.apply(function{params: "n|i", build: rounding(false)}, "trunc", args)
		}},
		{"power,pow", "rr", plain(sdo.Real, func(s *step) error { return s.giveReal(math.Pow(s.real(0), s.real(1))) })},
		{"sqrt", "r", plain(sdo.Real, ofReal(math.Sqrt))},
		{"exp", "r", plain(sdo.Real, ofReal(math.Exp))},
		{"ln", "r", plain(sdo.Real, ofReal(math.Log))},
		{"log10", "r", plain(sdo.Real, ofReal(math.Log10))},
	}
}

// numeric is an operation that gives an integer if all its arguments are.
func numeric(onIntegers, onReals rowFunc) builder {
	return func(c *compiler, args []*term) *term {
		if c.unify(args) == sdo.Integer {
			return c.rowwise(sdo.Integer, onIntegers, args...)
		}
		return c.rowwise(sdo.Real, onReals, args...)
	}
}

func unchanged(s *step) error { return s.giveInt(s.int(0)) }

// ofReal adds zero, which turns -0 into 0.
func ofReal(f func(float64) float64) rowFunc {
	return func(s *step) error { return s.giveReal(f(s.real(0)) + 0) }
}

func additive(sign int64) builder {
	onNumbers := numeric(func(s *step) error {
		a, b := s.int(0), s.int(1)
		sum := a + sign*b
		if b != 0 && (sum > a) != (b > 0 == (sign > 0)) {
			return errOverflow
		}
		return s.giveInt(sum)
	}, func(s *step) error { return s.giveReal(s.real(0) + float64(sign)*s.real(1)) })
	return func(c *compiler, args []*term) *term {
		a, b := args[0], args[1]
		if sign > 0 && (isTime(b.typ) || a.form == "period") {
			a, b = b, a
		}
		if isTime(a.typ) || isTime(b.typ) || b.form == "period" {
			return c.timeArithmetic(c.argument(a, 'd'), sign, b)
		}
		return onNumbers(c, []*term{c.argument(a, 'n'), c.argument(b, 'n')})
	}
}

func multiply(s *step) error {
	a, b := s.int(0), s.int(1)
	high, low := bits.Mul64(uint64(a), uint64(b))
	if int64(high)-(a>>63&b)-(b>>63&a) != int64(low)>>63 {
		return errOverflow
	}
	return s.giveInt(int64(low))
}

func dividing(f func(a, b float64) float64) rowFunc {
	return func(s *step) error {
		if s.real(1) == 0 {
			return errZeroDivide
		}
		return s.giveReal(f(s.real(0), s.real(1)) + 0)
	}
}

func quotient(s *step) error {
	switch a, b := s.int(0), s.int(1); {
	case b == 0:
		return errZeroDivide
	case b == -1 && a == math.MinInt64:
		return errOverflow
	default:
		return s.giveInt(a / b)
	}
}

// remainder by zero is the number itself, as in Oracle.
func remainder(s *step) error {
	if s.int(1) == 0 {
		return unchanged(s)
	}
	return s.giveInt(s.int(0) % s.int(1))
}

// rounding is ROUND, with halves away from zero, or else TRUNC.
func rounding(nearest bool) builder {
	return func(c *compiler, args []*term) *term {
		if args[0].typ == sdo.Real {
			return c.rowwise(sdo.Real, func(s *step) error {
				return s.giveReal(roundDecimal(s.real(0), int(max(-400, min(s.intOr(1, 0), 400))), nearest) + 0)
			}, args...)
		}
		return c.rowwise(sdo.Integer, func(s *step) error {
			v, places := s.int(0), s.intOr(1, 0)
			if places < -18 {
				if places == -19 && nearest && v/5e18 != 0 {
					return errOverflow
				}
				return s.giveInt(0)
			}
			unit := int64(math.Pow10(int(-min(places, 0))))
			rest := v % unit
			rounded := v - rest
			if nearest {
				rounded += 2 * rest / unit * unit
			}
			if rounded != 0 && rounded < 0 != (v < 0) {
				return errOverflow
			}
			return s.giveInt(rounded)
		}, args...)
	}
}

// roundDecimal rounds the number as it is printed, so 2.675 gives 2.68 and
// TRUNC keeps 0.29, though both floats lie just below those decimals.
func roundDecimal(v float64, places int, nearest bool) float64 {
	if !finite(v) {
		return v
	}
	var buffer [40]byte
	text := strconv.AppendFloat(buffer[:0], math.Abs(v), 'e', -1, 64)
	mark := bytes.IndexByte(text, 'e')
	exponent, _ := strconv.Atoi(view(text[mark+1:]))
	digits := append(text[:1], text[min(2, mark):mark]...)
	keep := exponent + 1 + places
	if keep >= len(digits) {
		return v
	}
	var whole int64
	for _, digit := range digits[:max(keep, 0)] {
		whole = 10*whole + int64(digit-'0')
	}
	if nearest && keep >= 0 && digits[keep] >= '5' {
		whole++
	}
	text = strconv.AppendInt(append(strconv.AppendInt(buffer[:0], whole, 10), 'e'), int64(-places), 10)
	rounded, _ := strconv.ParseFloat(view(text), 64) // out of range is infinite, which the caller refuses
	return math.Copysign(rounded, v)
}
