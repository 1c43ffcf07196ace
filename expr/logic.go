package expr

import (
	"slices"

	"cartouche/sdo"
)

// The operations here evaluate an operand only for the rows that need it, so
// that a branch not taken costs nothing and raises no error.
func logicFunctions() []function {
	return []function{
		{"and", "b*", func(c *compiler, args []*term) *term { return c.connective(0, args) }},
		{"or", "b*", func(c *compiler, args []*term) *term { return c.connective(1, args) }},
		{"not", "b", func(c *compiler, args []*term) *term {
			return c.rowwise(sdo.Boolean, func(s *step) error { return s.giveBool(s.int(0) == 0) }, args...).withColumns(negatedTruths)
		}},
		{"is null", "a", func(c *compiler, args []*term) *term {
			return c.operation(sdo.Boolean, func() kernel { return testNulls }, args...)
		}},
		{"case", "aa*", (*compiler).choose},
		{"case of", "aaa*", func(c *compiler, args []*term) *term { return c.match("=", args) }},
		{"decode", "aaa*", func(c *compiler, args []*term) *term { return c.match("is", args) }},
		{"coalesce,nvl,ifnull", "a*", coalesce},
		{"nvl2", "aaa", func(c *compiler, args []*term) *term {
			return c.call("case", c.call("not", c.call("is null", args[0])), args[1], args[2])
		}},
		{"nullif", "aa", nullIf},
		{"cast", "aa", castNamed},
	}
}

func testNulls(s *step, rows []int32) {
	s.evalOperands(rows)
	out := s.outInts(len(rows))
	for i := range out {
		out[i] = truth(s.in[0].null(i))
	}
}

// pending is the rows that no operand has settled yet.
type pending struct {
	rows   []int32 // in the batch
	places []int32 // in the result
}

func (p *pending) reset(s *step, rows []int32) {
	p.rows, p.places = append(p.rows[:0], rows...), append(p.places[:0], s.every[:len(rows)]...)
}

// move keeps the i-th row, as the next of those that stay. The rows may be read through a
// vector meanwhile, since it writes only behind the place that is read.
func (p *pending) move(i, to int) { p.rows[to], p.places[to] = p.rows[i], p.places[i] }

func (p *pending) truncate(n int) { p.rows, p.places = p.rows[:n], p.places[:n] }

// connective is AND if 0 decides the result, and OR if 1 does.
func (c *compiler) connective(decisive int64, args []*term) *term {
	return c.operation(sdo.Boolean, func() kernel {
		var open pending
		var unknown []int32
		return func(s *step, rows []int32) {
			out := s.outInts(len(rows))
			open.reset(s, rows)
			unknown = unknown[:0]
			for k, operand := range s.operands {
				if k > 0 { // the first has the rows as they came, which may be read with no copy
					rows = open.rows
				}
				v, kept := operand.eval(rows), 0
				for i, place := range open.places {
					value := v.Ints[v.at[i]]
					if len(v.Nulls) > 0 && v.null(i) {
						value, unknown = 1-decisive, append(unknown, place)
					}
					out[place] = value
					open.move(i, kept)
					kept += int(truth(value != decisive))
				}
				open.truncate(kept)
			}
			for _, place := range unknown {
				if out[place] != decisive {
					s.outNulls(len(out))[place] = true
				}
			}
			for i := 0; decisive == 0 && i < len(s.out.Nulls); i++ {
				out[i] *= truth(!s.out.Nulls[i])
			}
		}
	}, args...)
}

// choice is where a row's result stands: in which operand's column, and where.
type choice struct{ operand, row int32 }

// choosing makes a kernel of a function that fills s.in and a choice for each row.
func choosing(pick func(s *step, open *pending, choices []choice)) kernel {
	var open pending
	var choices []choice
	return func(s *step, rows []int32) {
		open.reset(s, rows)
		choices = slices.Grow(choices[:0], len(rows))[:len(rows)]
		pick(s, &open, choices)
		if isFixedSize(s.typ) {
			s.copyChoices(choices)
			return
		}
		for _, chosen := range choices {
			if s.halted() {
				return
			}
			s.out.AppendFrom(s.in[chosen.operand].Column, int(chosen.row))
		}
	}
}

// copyChoices fills a result of a fixed size.
func (s *step) copyChoices(choices []choice) {
	if s.typ == sdo.Real {
		out := s.outReals(len(choices))
		for i, chosen := range choices {
			out[i] = s.in[chosen.operand].Reals[chosen.row]
		}
	} else {
		out := s.outInts(len(choices))
		for i, chosen := range choices {
			out[i] = s.in[chosen.operand].Ints[chosen.row]
		}
	}
	for i, chosen := range choices {
		if nulls := s.in[chosen.operand].Nulls; int(chosen.row) < len(nulls) && nulls[chosen.row] {
			s.outNulls(len(choices))[i] = true
		}
	}
}

// choiceOf is an operation that gives one of some results, which have a common type.
func (c *compiler) choiceOf(common Type, results []*term, start func() kernel, args ...*term) *term {
	t := c.typedOperation(common, start, args...)
	t.systemless = !slices.ContainsFunc(results, func(t *term) bool { return !t.systemless })
	return t
}

// take makes operand k the result of some rows.
func (s *step) take(k int, rows *pending, choices []choice) {
	s.in[k] = s.operands[k].eval(rows.rows)
	for i, place := range rows.places {
		choices[place] = choice{int32(k), s.in[k].at[i]}
	}
}

// choose is CASE: conditions and results by turns, and perhaps a last result.
func (c *compiler) choose(args []*term) *term {
	if len(args)%2 == 0 {
		args = append(args, untypedNull())
	}
	last := len(args) - 1
	var results []*term
	for k := 1; k < last; k += 2 {
		results = append(results, args[k])
	}
	results = append(results, args[last])
	c.guarded++
	common := c.unify(results)
	c.guarded--
	for k := 1; k < last; k += 2 {
		args[k-1], args[k] = c.condition(args[k-1]), results[k/2]
	}
	args[last] = results[len(results)-1]
	return c.choiceOf(common, results, func() kernel {
		var taken pending
		return choosing(func(s *step, open *pending, choices []choice) {
			for k := 1; k < last; k += 2 {
				when := s.operands[k-1].eval(open.rows)
				taken.reset(s, nil)
				kept := 0
				for i, place := range open.places {
					if when.holds(i) {
						taken.rows, taken.places = append(taken.rows, open.rows[i]), append(taken.places, place)
					} else {
						open.move(i, kept)
						kept++
					}
				}
				open.truncate(kept)
				s.take(k, &taken, choices)
			}
			s.take(last, open, choices)
		})
	}, args...)
}

// match is a CASE whose conditions compare the first argument with values.
func (c *compiler) match(comparison string, args []*term) *term {
	subject, rest := args[0], args[1:]
	for k := 0; k+1 < len(rest); k += 2 {
		rest[k] = c.call(comparison, subject, rest[k])
	}
	return c.choose(rest)
}

func coalesce(c *compiler, args []*term) *term {
	return c.choiceOf(c.unify(args), args, func() kernel {
		return choosing(func(s *step, open *pending, choices []choice) {
			for k := range s.operands {
				s.take(k, open, choices)
				kept := 0
				for i := range open.rows {
					null := s.in[k].null(i)
					open.move(i, kept)
					kept += int(truth(null))
				}
				open.truncate(kept)
			}
		})
	}, args...)
}
