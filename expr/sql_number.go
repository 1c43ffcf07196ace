package expr

import (
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"

	"cartouche/internal/numeric"
	"cartouche/sdo"
)

func init() { inSQL.register(sqlOperatorsOnNumbers, sqlMathematics, sizedNumbers) }

func sqlOperatorsOnNumbers() []function {
	sum := func(sign byte) builder {
		return func(c *compiler, args []*term) *term {
			if args[0].typ == sdo.JSON && sign == '-' {
				return c.withoutMembers(args[0], args[1])
			}
			if slices.ContainsFunc(args, isTemporal) {
				return c.temporalSum(args[0], 1-2*truth(sign == '-'), args[1])
			}
			return c.sqlArithmetic(sign, args)
		}
	}
	product := func(sign byte) builder {
		return func(c *compiler, args []*term) *term {
			switch {
			case args[0].class == ClassInterval || args[0].class == ClassTime:
				return c.scaledInterval(args[0], sign, args[1])
			case args[1].class == ClassInterval && sign == '*':
				return c.scaledInterval(args[1], sign, args[0])
			}
			return c.sqlArithmetic(sign, args)
		}
	}
	bitwise := func(operate func(a, b int64) int64) builder {
		return func(c *compiler, args []*term) *term {
			return c.typedRowwise(c.wholeNumbers(args), func(s *step) error { return s.giveInt(operate(s.int(0), s.intOr(1, 0))) }, args...)
		}
	}
	return []function{
		{"+", "aa", sum('+')},
		{"-", "aa", sum('-')},
		{"*", "aa", product('*')},
		{"/", "aa", product('/')},
		{"%,mod", "aa", func(c *compiler, args []*term) *term { return c.sqlArithmetic('%', args) }},
		{"unary -", "a", func(c *compiler, args []*term) *term {
			if args[0].class == ClassInterval {
				return c.negatedInterval(args[0])
			}
			t := c.argument(args[0], 'n')
			return c.sqlArithmetic('*', []*term{t, c.convert(constantInt(sdo.Integer, -1), t.fullType())})
		}},
		{"&", "nn", bitwise(func(a, b int64) int64 { return a & b })},
		{"|", "nn", bitwise(func(a, b int64) int64 { return a | b })},
		{"#", "nn", bitwise(func(a, b int64) int64 { return a ^ b })},
		{"unary ~", "n", bitwise(func(a, _ int64) int64 { return ^a })},
		{"<<", "ni", shift(true)},
		{">>", "ni", shift(false)},
		{"gcd", "nn", func(c *compiler, args []*term) *term {
			return c.call("abs", bitwise(func(a, b int64) int64 {
				for b != 0 {
					a, b = b, a%b
				}
				return a
			})(c, args))
		}},
		{"lcm", "nn", func(c *compiler, args []*term) *term {
			one := c.convert(constantInt(sdo.Integer, 1), int4Type)
			return c.call("abs", c.call("*", c.call("/", args[0], c.call("greatest", c.call("gcd", args...), one)), args[1]))
		}},
	}
}

// wholeNumbers returns the common type of terms that must be integers.
func (c *compiler) wholeNumbers(args []*term) Type {
	common := c.unifyInSQL(args)
	if common.Type != sdo.Integer {
		fail(c.at, "%s takes integers, not %s", c.callee, common)
	}
	return common
}

func shift(left bool) builder {
	return func(c *compiler, args []*term) *term {
		return c.typedRowwise(c.wholeNumbers(args[:1]), func(s *step) error {
			unused := 32 * truth(s.class == ClassInt4) // of the 64 bits
			v, by := s.int(0), s.int(1)&(63-unused)
			if left {
				return s.giveInt(v << by << unused >> unused)
			}
			return s.giveInt(v >> by)
		}, args...)
	}
}

// operandType converts numbers to the type in which an operator works on them.
func (c *compiler) operandType(args []*term) Type {
	both := !slices.ContainsFunc(args, func(t *term) bool { return !c.adapts(t) })
	narrow := !slices.ContainsFunc(args, func(t *term) bool { return t.class != ClassFloat4 && !c.adapts(t) })
	for k, t := range args {
		if both || !c.adapts(t) {
			args[k] = c.argument(t, 'n')
		}
		if t.class == ClassFloat4 && !narrow {
			args[k] = t.as(Type{Type: sdo.Real})
		}
	}
	return c.unifyInSQL(args)
}

// sqlArithmetic is + - * / or % of numbers. Integers stay integers.
func (c *compiler) sqlArithmetic(sign byte, args []*term) *term {
	switch common := c.operandType(args); {
	case common.Type == sdo.Integer:
		return c.typedRowwise(common, func(s *step) error {
			return s.giveOperated(operateOnIntegers(s.int(0), sign, s.int(1)))
		}, args...).withColumns(integerColumns(sign))
	case common.Type == sdo.Decimal:
		return c.onDecimals(map[byte]decimalFunc{
			'+': always((*numeric.Number).Add), '-': always((*numeric.Number).Subtract), '*': always((*numeric.Number).Multiply),
			'/': dividingExactly((*numeric.Number).Divide), '%': dividingExactly((*numeric.Number).Remainder),
		}[sign], args...)
	default:
		t := c.rowwise(sdo.Real, func(s *step) error {
			if s.real(1) == 0 && (sign == '/' || sign == '%') && !math.IsNaN(s.real(0)) {
				return errZeroDivide
			}
			return s.giveFloat(operateOnReals(s.real(0), sign, s.real(1)))
		}, args...)
		if sign != '%' {
			t = t.withColumns(realColumns(sign))
		}
		return c.convert(t, common)
	}
}

// giveFloat takes an infinity or NaN only where an argument is one.
func (s *step) giveFloat(v float64) error {
	for k, in := range s.in {
		if in.Type == sdo.Real && !finite(s.real(k)) {
			s.out.AppendReal(v)
			return nil
		}
	}
	return s.giveReal(v)
}

func (c *compiler) onFloats(compute func(a, b float64) float64, args []*term) *term {
	for k, t := range args {
		args[k] = c.convert(t, Type{Type: sdo.Real})
	}
	return c.rowwise(sdo.Real, func(s *step) error { return s.giveFloat(compute(s.real(0), s.real(len(args)-1))) }, args...).
		withColumns(func(s *step, n int) bool {
			a, b, out := s.reals(0)[:n], s.reals(len(args) - 1)[:n], s.outReals(n)
			for i := range out {
				out[i] = compute(a[i], b[i])
			}
			return s.allFinite(out)
		})
}

func ofFloat(compute func(float64) float64) builder {
	return func(c *compiler, args []*term) *term {
		return c.onFloats(func(a, _ float64) float64 { return compute(a) }, args)
	}
}

// floatOrNumeric is a function that works on decimals if it is given one and no real, and else on reals.
func floatOrNumeric(onFloats func(a, b float64) float64, onDecimals decimalFunc) builder {
	return func(c *compiler, args []*term) *term {
		if c.operandType(args).Type == sdo.Decimal {
			return c.onDecimals(onDecimals, args...)
		}
		return c.onFloats(onFloats, args)
	}
}

func sqlMathematics() []function {
	either := func(onFloat func(float64) float64, onDecimal func(*numeric.Number) error) builder {
		return floatOrNumeric(func(a, _ float64) float64 { return onFloat(a) },
			func(_ *step, x, _ *numeric.Number) error { return onDecimal(x) })
	}
	rounded := func(onFloat func(float64) float64, way numeric.Rounding) builder {
		return func(c *compiler, args []*term) *term {
			if len(args) == 2 {
				return c.onDecimals(roundingExactly(way), c.cast(args[0], sdo.Decimal), args[1])
			}
			return floatOrNumeric(func(a, _ float64) float64 { return onFloat(a) }, roundingExactly(way))(c, args)
		}
	}
	logarithm := func(c *compiler, args []*term) *term {
		if len(args) == 1 && !isDecimal(args[0]) {
			return ofFloat(log10)(c, args)
		}
		args = append([]*term{constantInt(sdo.Integer, 10)}, args...)[len(args)-1:]
		return c.onDecimals(func(_ *step, x, y *numeric.Number) error { return x.Log(y) }, c.cast(args[0], sdo.Decimal), c.cast(args[1], sdo.Decimal))
	}
	functions := []function{
		{"round", "n|i", rounded(math.RoundToEven, numeric.Nearest)},
		{"trunc", "n|i", rounded(math.Trunc, numeric.TowardZero)},
		{"floor", "n", rounded(math.Floor, numeric.Down)},
		{"ceil,ceiling", "n", rounded(math.Ceil, numeric.Up)},
		{"sqrt", "n", either(math.Sqrt, (*numeric.Number).Sqrt)},
		{"exp", "n", either(math.Exp, (*numeric.Number).Exp)},
		{"ln", "n", either(math.Log, (*numeric.Number).Ln)},
		{"log", "n|n", logarithm},
		{"log10", "n", logarithm},
		{"^,power,pow", "aa", floatOrNumeric(math.Pow, func(_ *step, x, y *numeric.Number) error { return x.Power(y) })},
		{"div", "nn", func(c *compiler, args []*term) *term {
			return c.onDecimals(dividingExactly((*numeric.Number).Quotient), c.cast(args[0], sdo.Decimal), c.cast(args[1], sdo.Decimal))
		}},
		{"abs,unary @", "n", func(c *compiler, args []*term) *term {
			switch t := args[0]; t.typ {
			case sdo.Integer:
				return c.typedRowwise(t.fullType(), func(s *step) error {
					return s.giveOperated(operateOnIntegers(s.int(0), '*', 1-2*truth(s.int(0) < 0)))
				}, t)
			case sdo.Decimal:
				return c.onDecimals(exactAbs, t)
			default:
				return ofFloat(math.Abs)(c, args).as(t.fullType())
			}
		}},
		{"sign", "n", floatOrNumeric(func(a, _ float64) float64 { return float64(truth(a > 0) - truth(a < 0)) },
			func(s *step, x, _ *numeric.Number) error {
				if s.text(0)[0] != 'N' {
					x.SetInt(int64(sdo.CompareDecimals(s.text(0), []byte("0"))))
				}
				return nil
			})},
		{"trim_scale", "n", func(c *compiler, args []*term) *term {
			return c.rowwise(sdo.Decimal, func(s *step) error { return s.giveText(sdo.TrimDecimal(s.text(0))) }, c.cast(args[0], sdo.Decimal))
		}},
		{"scale", "n", func(c *compiler, args []*term) *term {
			return c.rowwise(sdo.Integer, func(s *step) error {
				if !sdo.IsFiniteDecimal(s.text(0)) {
					return s.giveNull()
				}
				_, _, fraction := sdo.SplitDecimal(s.text(0))
				return s.giveInt(int64(len(fraction)))
			}, c.cast(args[0], sdo.Decimal))
		}},
		{"min_scale", "n", func(c *compiler, args []*term) *term { return c.call("scale", c.call("trim_scale", args...)) }},
		{"factorial", "i", plain(sdo.Decimal, func(s *step) error {
			const largest = 10_000
			if s.int(0) < 0 || s.int(0) > largest {
				return errors.New("FACTORIAL takes a number from 0 to 10,000")
			}
			return s.giveAppended(new(big.Int).MulRange(1, s.int(0)).Append(s.out.Bytes, 10), nil)
		})},
		{"pi", "", func(*compiler, []*term) *term { return constantReal(math.Pi) }},
		{"atan2", "nn", func(c *compiler, args []*term) *term { return c.onFloats(math.Atan2, args) }},
		{"atan2d", "nn", func(c *compiler, args []*term) *term { return c.call("degrees", c.call("atan2", args...)) }},
		{"random", "", func(c *compiler, _ []*term) *term {
			return c.volatile(sdo.Real, func(s *step) error { return s.giveReal(rand.Float64()) })
		}},
		{"width_bucket", "aa|ni", widthBucket},
	}
	const degree = math.Pi / 180
	for names, compute := range map[string]func(float64) float64{
		"unary |/": math.Sqrt, "cbrt,unary ||/": math.Cbrt,
		"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos,
		"atan": math.Atan, "sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh, "asinh": math.Asinh, "acosh": math.Acosh,
		"atanh":   math.Atanh,
		"cot":     func(a float64) float64 { return 1 / math.Tan(a) },
		"degrees": func(a float64) float64 { return a / degree },
		"radians": func(a float64) float64 { return a * degree },
		"sind":    sineOfDegrees,
		"cosd":    func(a float64) float64 { return sineOfDegrees(90 - math.Mod(a, 360)) },
		"tand":    func(a float64) float64 { return sineOfDegrees(a) / sineOfDegrees(90-math.Mod(a, 360)) },
		"cotd":    func(a float64) float64 { return sineOfDegrees(90-math.Mod(a, 360)) / sineOfDegrees(a) },
		"asind":   func(a float64) float64 { return math.Asin(a) / degree },
		"acosd":   func(a float64) float64 { return math.Acos(a) / degree },
		"atand":   func(a float64) float64 { return math.Atan(a) / degree },
	} {
		functions = append(functions, function{names, "n", ofFloat(compute)})
	}
	return functions
}

// log10 is exact for the powers of ten, so that floor(log(1000)) is 3.
func log10(v float64) float64 {
	result := math.Log10(v)
	if whole := math.Round(result); math.Abs(whole) < 309 && math.Pow10(int(whole)) == v {
		return whole
	}
	return result
}

// sineOfDegrees is exact where the sine is 0, a half or 1.
func sineOfDegrees(angle float64) float64 {
	angle = math.Remainder(angle, 360)
	size := min(math.Abs(angle), 180-math.Abs(angle))
	if size == 30 {
		return math.Copysign(0.5, angle)
	}
	return math.Copysign(math.Sin(size*(math.Pi/180)), angle) + 0
}

// widthBucket numbers the equal parts of a range from 1. What lies outside is in 0 or the one after the last.
// Given an array of bounds in order, it counts those that the value has reached.
func widthBucket(c *compiler, args []*term) *term {
	if len(args) == 2 {
		reached := c.mapItemsWith(c.array(args[1]), args[0], func(bound, value *term) *term { return c.call(">=", value, bound) })
		return c.unlessNull(args[0], c.call("cardinality", c.call("array_positions", reached, constantInt(sdo.Boolean, 1))))
	}
	if len(args) == 3 {
		fail(c.at, "WIDTH_BUCKET takes a value and an array of bounds, or a value, two ends and a count")
	}
	if c.operandType(args[:3]).Type != sdo.Decimal {
		for k := range 3 {
			args[k] = c.cast(args[k], sdo.Real)
		}
	}
	value, low, high, count := args[0], args[1], args[2], args[3]
	offset, width := c.call("-", value, low), c.call("-", high, low)
	var place *term
	if isDecimal(value) {
		place = c.call("floor", c.call("/", c.call("*", offset, count), width))
	} else {
		place = c.call("floor", c.call("*", c.call("/", offset, width), count))
	}
	return c.rowwise(sdo.Integer, func(s *step) error {
		if s.int(1) < 1 || math.IsNaN(s.real(0)) {
			return errors.New("WIDTH_BUCKET needs numbers, and at least one bucket")
		}
		return s.giveInt(int64(max(0, min(s.real(0), float64(s.int(1)))+1)))
	}, c.cast(place, sdo.Real), count)
}
