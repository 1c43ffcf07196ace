package expr

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strconv"

	"cartouche/internal/numeric"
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
		{"*", "nn", arithmetic('*', always((*numeric.Number).Multiply))},
		{"/", "nn", division},
		{"div", "nn", onNumbers(onIntegers('/'), dividing(func(a, b float64) float64 { return math.Trunc(a / b) }), dividingExactly((*numeric.Number).Quotient))},
		{"%,mod", "nn", arithmetic('%', always(exactRemainder))},
		{"unary +", "n", func(_ *compiler, args []*term) *term { return args[0] }},
		{"unary -", "n", func(c *compiler, args []*term) *term { return c.call("-", constantInt(sdo.Integer, 0), args[0]) }},
		{"abs", "n", onNumbers(func(s *step) error {
			if s.int(0) == math.MinInt64 {
				return errOverflow
			}
			return s.giveInt(max(s.int(0), -s.int(0)))
		}, ofReal(math.Abs), exactAbs)},
		{"sign", "r", plain(sdo.Integer, func(s *step) error { return s.giveInt(int64(orderReals(s.real(0), 0))) })},
		{"floor", "n", onNumbers(unchanged, ofReal(math.Floor), roundingExactly(numeric.Down))},
		{"ceil,ceiling", "n", onNumbers(unchanged, ofReal(math.Ceil), roundingExactly(numeric.Up))},
		{"round", "n|i", rounding(true)},
		{"trunc", "a|a", func(c *compiler, args []*term) *term {
			if args[0].typ.IsTime() {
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

// arithmetic is + - * or %.
func arithmetic(sign byte, onDecimals decimalFunc) builder {
	build := onNumbers(onIntegers(sign), func(s *step) error {
		if sign == '%' && s.real(1) == 0 {
			return s.giveReal(s.real(0))
		}
		return s.giveReal(operateOnReals(s.real(0), sign, s.real(1)))
	}, onDecimals)
	return func(c *compiler, args []*term) *term { return withArithmeticColumns(build(c, args), sign) }
}

func withArithmeticColumns(t *term, sign byte) *term {
	switch {
	case t.typ == sdo.Integer:
		return t.withColumns(integerColumns(sign))
	case t.typ == sdo.Real && sign != '%':
		return t.withColumns(realColumns(sign))
	}
	return t
}

// onIntegers gives, for a remainder by zero, the number itself, as Oracle does.
func onIntegers(sign byte) rowFunc {
	return func(s *step) error {
		if sign == '%' && s.int(1) == 0 {
			return unchanged(s)
		}
		return s.giveOperated(operateOnIntegers(s.int(0), sign, s.int(1)))
	}
}

func (s *step) giveOperated(v int64, err error) error {
	if err != nil {
		return err
	}
	return s.giveInteger(v)
}

// operateOnIntegers is + - * / or %, where / drops the fraction.
func operateOnIntegers(a int64, sign byte, b int64) (v int64, err error) {
	fits := true
	switch {
	case sign == '+':
		v, fits = a+b, (a+b > a) == (b > 0)
	case sign == '-':
		v, fits = a-b, (a-b < a) == (b > 0)
	case sign == '*':
		v, fits = multiplied(a, b)
	case b == 0:
		return 0, errZeroDivide
	case sign == '/':
		v, fits = a/b, b != -1 || a != math.MinInt64
	default:
		v = a % b
	}
	if !fits {
		return 0, errOverflow
	}
	return v, nil
}

func operateOnReals(a float64, sign byte, b float64) float64 {
	switch sign {
	case '+':
		return a + b
	case '-':
		return a - b
	case '*':
		return a * b
	case '/':
		return a/b + 0
	}
	return math.Mod(a, b)
}

// onNumbers is an operation whose result has the type that holds its arguments.
// With no onIntegers, integers give a real.
func onNumbers(onIntegers, onReals rowFunc, onDecimals decimalFunc) builder {
	return func(c *compiler, args []*term) *term {
		written := slices.Clone(args)
		switch common := c.unify(args).Type; {
		case common == sdo.Integer && onIntegers != nil:
			return c.rowwise(sdo.Integer, onIntegers, args...)
		case common == sdo.Decimal, common == sdo.Integer && c.Exact:
			c.meetDecimals(args)
			return c.onDecimals(onDecimals, args...)
		}
		for k, t := range args {
			args[k] = c.cast(t, sdo.Real)
		}
		return c.withDigits(c.rowwise(sdo.Real, onReals, args...), onDecimals, written)
	}
}

func division(c *compiler, args []*term) *term {
	divide := (*numeric.Number).Divide
	if c.oracle() {
		divide = (*numeric.Number).DivideFinely
	}
	build := onNumbers(nil, dividing(func(a, b float64) float64 { return a / b }), dividingExactly(divide))
	return withArithmeticColumns(build(c, args), '/')
}

func unchanged(s *step) error { return s.giveInt(s.int(0)) }

// ofReal adds zero, which turns -0 into 0.
func ofReal(f func(float64) float64) rowFunc {
	return func(s *step) error { return s.giveReal(f(s.real(0)) + 0) }
}

func additive(sign int64) builder {
	ofNumbers := arithmetic('+', always((*numeric.Number).Add))
	if sign < 0 {
		ofNumbers = arithmetic('-', always((*numeric.Number).Subtract))
	}
	return func(c *compiler, args []*term) *term {
		a, b := args[0], args[1]
		if sign > 0 && (b.typ.IsTime() || a.form == "period") {
			a, b = b, a
		}
		if a.typ.IsTime() || b.typ.IsTime() || b.form == "period" {
			return c.timeArithmetic(c.argument(a, 'd'), sign, b)
		}
		return ofNumbers(c, []*term{c.argument(a, 'n'), c.argument(b, 'n')})
	}
}

func dividing(f func(a, b float64) float64) rowFunc {
	return func(s *step) error {
		if s.real(1) == 0 {
			return errZeroDivide
		}
		return s.giveReal(f(s.real(0), s.real(1)) + 0)
	}
}

// rounding is ROUND, with halves away from zero, or else TRUNC.
func rounding(nearest bool) builder {
	return func(c *compiler, args []*term) *term {
		if isDecimal(args[0]) && nearest {
			return c.onDecimals(roundingExactly(numeric.Nearest), args...)
		}
		if isDecimal(args[0]) {
			return c.onDecimals(roundingExactly(numeric.TowardZero), args...)
		}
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
