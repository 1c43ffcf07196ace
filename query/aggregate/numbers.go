package aggregate

import (
	"cartouche/expr"
	"cartouche/sdo"
)

var (
	integerType = expr.Type{Type: sdo.Integer}
	realType    = expr.Type{Type: sdo.Real}
	decimalType = expr.Type{Type: sdo.Decimal}
)

func settleCount(c *call) error { return c.folds(integerType, newCount) }

// isNumber reports whether an argument is one. Outside SQL, true counts as 1.
func (c *call) isNumber(arg int) bool {
	t := c.of[arg]
	return t.IsNumber() && t.Class != expr.ClassTime || t.Type == sdo.Boolean && !c.sql
}

// needNumber checks an argument, and makes a real of a literal that has no type.
func (c *call) needNumber(arg int) error {
	switch t := c.of[arg]; {
	case c.isNumber(arg):
		return nil
	case c.sql && t != t.Settled():
		c.cast(arg, realType)
		return nil
	case t.IsGeometry():
		return c.noMeasure()
	case c.sql:
		return c.refuse(arg, "numbers")
	}
	return c.node.Errorf("a %s needs numbers, not %s: convert it with to_number or cast", c.node.Name, c.of[arg])
}

func (c *call) noMeasure() error {
	return c.node.Errorf("a geometry has no %s: use its length or area", c.node.Name)
}

func settleSum(c *call) error {
	t := mean
	if c.node.Name == "sum" {
		t = sumOrNull
		if !c.sql {
			t = sumOrZero
		}
	}
	if class := c.of[0].Class; class == expr.ClassInterval || class == expr.ClassTime {
		c.cast(0, expr.IntervalType)
		return c.folds(expr.IntervalType, func() Accumulator { return newIntervalSum(t) })
	}
	if err := c.needNumber(0); err != nil {
		return err
	}
	of, result := c.of[0], decimalType
	switch {
	case of.Type == sdo.Real || of.InInts() && t == mean && !c.sql:
		result = expr.Type{Type: sdo.Real, Unit: of.Unit}
	case of.InInts() && t != mean && (!c.sql || of.Class == expr.ClassInt4):
		result = integerType
	}
	return c.folds(result, func() Accumulator { return newSum(of.Type, t) })
}

func settleExtreme(c *call) error {
	of, greatest := c.of[0].Settled(), c.node.Name == "max"
	switch {
	case of.IsGeometry():
		return c.noMeasure()
	case of.InInts() || of.Type == sdo.Real:
		return c.folds(of, func() Accumulator { return newExtreme(greatest) })
	}
	c.node = new(*c.node)
	c.node.Distinct = false
	c.Type, c.Order, c.Ordered = of, nil, of.HasSpellings() // of which the first stays
	order := ordering{byArgs: 1, descending: greatest}
	if of.Class != expr.ClassPlain {
		order, c.Order = ordering{}, []expr.Item{{Node: c.Args[0], Descending: greatest}}
	}
	c.fold = func() Accumulator { return newFirst(order) }
	return nil
}

func settleTruth(c *call) error {
	boolean := expr.Type{Type: sdo.Boolean}
	if t := c.of[0]; t.Type != sdo.Boolean && t == t.Settled() {
		return c.refuse(0, "true or false")
	}
	c.cast(0, boolean)
	return c.folds(boolean, func() Accumulator { return newExtreme(c.node.Name == "bool_or") })
}

func settleBits(c *call) error {
	if c.of[0].Type != sdo.Integer {
		return c.refuse(0, "integers")
	}
	combine := map[string]func(a, b uint64) uint64{
		"bit_and": func(a, b uint64) uint64 { return a & b },
		"bit_or":  func(a, b uint64) uint64 { return a | b },
		"bit_xor": func(a, b uint64) uint64 { return a ^ b },
	}[c.node.Name]
	return c.folds(c.of[0], func() Accumulator { return newBits(combine) })
}

type bitState struct {
	bits uint64
	seen bool
}

func newBits(combine func(a, b uint64) uint64) Accumulator {
	merge := func(to, from *bitState) {
		if !to.seen {
			*to = *from
		} else if from.seen {
			to.bits = combine(to.bits, from.bits)
		}
	}
	var one bitState
	return &fold[bitState]{
		add: func(states []bitState, groups []uint32, in Input) {
			for i, group := range groups {
				one = bitState{uint64(in.Args[0].Ints[in.First+i]), !in.Args[0].IsNull(in.First + i)}
				merge(&states[group], &one)
			}
		},
		merge: merge,
		finish: func(dst *sdo.Column, s *bitState) error {
			if s.seen {
				dst.AppendInt(int64(s.bits))
			} else {
				dst.AppendNull()
			}
			return nil
		},
	}
}

func settleFirst(c *call) error {
	c.Type, c.Ordered = c.of[0].Settled(), true
	c.fold = func() Accumulator { return newFirst(ordering{}) }
	return nil
}

func settleOnly(c *call) error { return c.folds(c.of[0].Settled(), newOnly) }

var spreads = map[string]spread{
	"stddev": {sample: true, root: true}, "stddev_samp": {sample: true, root: true}, "stddev_pop": {root: true},
	"variance": {sample: true}, "var_samp": {sample: true}, "var_pop": {},
}

func settleSpread(c *call) error {
	if err := c.needNumber(0); err != nil {
		return err
	}
	s := spreads[c.node.Name]
	if c.of[0].Type == sdo.Real {
		return c.folds(realType, func() Accumulator { return newRealSpread(s) })
	}
	return c.folds(decimalType, func() Accumulator { return newDecimalSpread(s) })
}

func settleRegression(c *call) error {
	for arg := range c.Args {
		if err := c.needNumber(arg); err != nil {
			return err
		}
		c.cast(arg, realType)
	}
	return c.folds(realType, func() Accumulator { return newRegression(regressions[c.node.Name]) })
}
