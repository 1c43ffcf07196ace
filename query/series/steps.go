package series

import (
	"bytes"
	"context"
	"errors"
	"strconv"

	"cartouche/expr"
	"cartouche/internal/rowkey"
	"cartouche/sdo"
)

var errNoStep = errors.New("the step of a series cannot be zero")

// settleSeries settles generate_series, whose arguments are a start, a stop and a step.
func settleSeries(c *call) error {
	isTimed := len(c.of) == 3 && (c.of[0].IsTime() || c.of[1].IsTime() || c.of[2].Class == expr.ClassInterval)
	if isTimed {
		return settleTimes(c)
	}
	if len(c.Args) == 2 {
		one, _ := expr.Value(1)
		c.Args, c.of = append(c.Args, expr.Cast(one, int4Type)), append(c.of, int4Type)
	}
	t, err := expr.Common(c.of...)
	if err != nil || t.Type != sdo.Integer && t.Type != sdo.Decimal || t.Class == expr.ClassTime {
		return c.node.Errorf("generate_series needs integers or numerics, or two times and an interval")
	}
	for arg := range c.Args {
		c.cast(arg, t)
	}
	c.guessSize()
	if t.Type == sdo.Integer {
		return c.gives(t, countIntegers)
	}
	return c.steps(t)
}

var int4Type = expr.Type{Type: sdo.Integer, Class: expr.ClassInt4}

// guessSize counts a series of constant numbers.
func (c *call) guessSize() {
	var values [3]float64
	for arg := range values {
		e, err := c.compile(c.Args[arg])
		if err != nil {
			return
		}
		value, isConstant := e.Constant()
		if !isConstant || value.IsNull(0) {
			return
		}
		values[arg] = value.Float(0)
	}
	if steps := (values[1] - values[0]) / values[2]; steps >= 0 && steps < 1e18 {
		c.Size = steps + 1
	}
}

func countIntegers(_ context.Context, out *Output, args []*sdo.Column, row int) error {
	v, stop, step := args[0].Ints[row], args[1].Ints[row], args[2].Ints[row]
	if step == 0 {
		return errNoStep
	}
	for step > 0 && v <= stop || step < 0 && v >= stop {
		out.Columns[0].AppendInt(v)
		if err := out.EndRow(); err != nil {
			return err
		}
		if overflows := v+step > v != (step > 0); overflows {
			break
		}
		v += step
	}
	return nil
}

// settleTimes gives timestamps only of timestamps: dates give timestamptz, as in PostgreSQL.
func settleTimes(c *call) error {
	t := expr.Type{Type: sdo.Instant}
	if (c.of[0].Type == sdo.Timestamp || c.of[1].Type == sdo.Timestamp) && c.of[0].Type != sdo.Instant && c.of[1].Type != sdo.Instant {
		t.Type = sdo.Timestamp
	}
	c.cast(0, t)
	c.cast(1, t)
	c.cast(2, expr.IntervalType)
	const usualSize = 100
	c.Size = usualSize
	return c.steps(t)
}

// steps settles a series in which each value is the last plus the step, as an expression has it.
func (c *call) steps(t expr.Type) error {
	scope := expr.Scope{Dialect: expr.PostgreSQL, Resolve: func(name string) (int, expr.Type, error) {
		place, err := strconv.Atoi(name)
		return place, [...]expr.Type{t, c.of[2]}[place], err
	}}
	sum, err := scope.Compile(expr.Call("+", expr.Name("0"), expr.Name("1")))
	c.Fields = []expr.Member{{Name: c.node.Name, Type: t}}
	c.New = func() Generate {
		s := &stepper{adder: sum.NewEvaluator(), operands: sdo.Batch{Columns: []sdo.Column{{Type: t.Type}, {Type: c.of[2].Type}}}}
		return s.generate
	}
	return err
}

// stepper makes a series of decimals or times.
type stepper struct {
	adder *expr.Evaluator
	// operands has one row: the present value and the step.
	operands    sdo.Batch
	left, right []byte
}

var errEndless = errors.New("a series must start, stop and step by finite values")

func (s *stepper) generate(_ context.Context, out *Output, args []*sdo.Column, row int) error {
	for _, arg := range args {
		if arg.Type == sdo.Decimal && !sdo.IsFiniteDecimal(arg.BytesAt(row)) || arg.Type.IsTime() && sdo.IsEndless(arg.Ints[row]) {
			return errEndless
		}
	}
	s.operands.Reset()
	value := &s.operands.Columns[0]
	value.AppendFrom(args[0], row)
	s.operands.Columns[1].AppendFrom(args[2], row)
	for direction := 0; ; {
		next, err := s.adder.EvalRows(&s.operands, 1)
		if err != nil {
			return err
		}
		if direction == 0 {
			direction = s.compare(next, value, 0)
		}
		if direction == 0 || s.compare(next, value, 0) != direction {
			return errNoStep
		}
		if s.compare(value, args[1], row) == direction {
			return nil
		}
		out.Columns[0].AppendFrom(value, 0)
		if err := out.EndRow(); err != nil {
			return err
		}
		value.Reset()
		value.AppendFrom(next, 0)
	}
}

// compare orders the first row of one column and a row of another.
func (s *stepper) compare(a, b *sdo.Column, row int) int {
	s.left = rowkey.Append(s.left[:0], []rowkey.Part{{Column: a}}, 0)
	s.right = rowkey.Append(s.right[:0], []rowkey.Part{{Column: b}}, row)
	return bytes.Compare(s.left, s.right)
}
