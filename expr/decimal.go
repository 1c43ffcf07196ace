package expr

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"cartouche/internal/numeric"
	"cartouche/sdo"
)

// A number that is written in an expression is a real, as 0.1 is, but it keeps its
// digits in term.exact. Beside a decimal it is those, so amount * 1.075 is exact.
// Arithmetic on such numbers and integers passes that on, as in amount + quantity * 1.10.

// writtenReal returns a real constant that remembers its digits.
func writtenReal(v float64, text string) *term {
	t, exact := constantReal(v), &sdo.Column{Type: sdo.Decimal}
	if exact.AppendDecimal([]byte(text)) {
		t.exact = constant(exact)
	}
	return t
}

// isRough reports whether a term is a real that has no exact digits.
func isRough(t *term) bool { return t.typ == sdo.Real && t.exact == nil }

func isDecimal(t *term) bool { return t.typ == sdo.Decimal }

// meetDecimals gives numbers of which one is a decimal the same type, and returns it.
// As in PostgreSQL, a real among them makes them all real.
func (c *compiler) meetDecimals(terms []*term) sdo.Type {
	common := sdo.Decimal
	if slices.ContainsFunc(terms, isRough) {
		common = sdo.Real
	}
	for k, t := range terms {
		terms[k] = c.cast(t, common)
	}
	return common
}

// A decimalFunc computes x from itself and y, which are the first two arguments.
type decimalFunc func(s *step, x, y *numeric.Number) error

func (c *compiler) onDecimals(compute decimalFunc, args ...*term) *term {
	return c.stateful(sdo.Decimal, func() rowFunc {
		var x, y numeric.Number
		return func(s *step) error {
			x.Set(s.text(0))
			if s.has(1) && s.in[1].Type == sdo.Decimal {
				y.Set(s.text(1))
			}
			if err := compute(s, &x, &y); err != nil {
				return err
			}
			return s.giveAppended(x.Append(s.out.Bytes))
		}
	}, args...)
}

// withDigits gives the real result of written numbers the exact one too.
func (c *compiler) withDigits(result *term, compute decimalFunc, args []*term) *term {
	if slices.ContainsFunc(args, isRough) {
		return result
	}
	c.guarded++
	c.meetDecimals(args)
	result.exact = c.onDecimals(compute, args...)
	c.guarded--
	return result
}

func always(operate func(x, y *numeric.Number)) decimalFunc {
	return func(_ *step, x, y *numeric.Number) error {
		operate(x, y)
		return nil
	}
}

func dividingExactly(divide func(x, y *numeric.Number)) decimalFunc {
	return func(_ *step, x, y *numeric.Number) error {
		if y.IsZero() {
			return errZeroDivide
		}
		divide(x, y)
		return nil
	}
}

func exactRemainder(x, y *numeric.Number) {
	if !y.IsZero() {
		x.Remainder(y)
	}
}

func exactAbs(s *step, x, _ *numeric.Number) error {
	x.Set(bytes.TrimPrefix(s.text(0), []byte("-")))
	return nil
}

// roundingExactly rounds to the places in the second argument, or else to none.
func roundingExactly(way numeric.Rounding) decimalFunc {
	return func(s *step, x, _ *numeric.Number) error {
		x.Round(int(min(max(s.intOr(1, 0), -1<<30), 1<<30)), way)
		return nil
	}
}

// toDecimal converts an integer, or a real by its shortest digits.
func (c *compiler) toDecimal(t *term) *term {
	if t.exact != nil {
		return t.exact
	}
	return c.rowwise(sdo.Decimal, func(s *step) error {
		start := len(s.out.Bytes)
		s.out.Bytes = s.in[0].AppendText(s.out.Bytes, s.row(0))
		if size := math.Abs(s.in[0].Float(s.row(0))); size >= 1e-6 && size < 1e21 { // plain digits already
			s.out.EndValue()
			return nil
		}
		text := slices.Clone(s.out.Bytes[start:])
		s.out.Bytes = s.out.Bytes[:start]
		s.out.AppendDecimal(text)
		return nil
	}, t)
}

func (c *compiler) decimalToInteger(t *term) *term {
	return c.rowwise(sdo.Integer, func(s *step) error {
		v, err := strconv.ParseInt(view(s.text(0)), 10, 64)
		if err != nil {
			return errOverflow
		}
		return s.giveInt(v)
	}, c.onDecimals(roundingExactly(numeric.Nearest), t))
}
