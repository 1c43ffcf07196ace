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
		{"not", "b", plain(sdo.Boolean, func(s *step) error { return s.giveBool(s.int(0) == 0) })},
		{"is null", "a", func(c *compiler, args []*term) *term {
			return c.lenient(sdo.Boolean, func(s *step) error { return s.giveBool(s.anyNull(s.i)) }, args...)
		}},
		{"case", "aa*", (*compiler).choose},
		{"case of", "aaa*", func(c *compiler, args []*term) *term { return c.match("=", args) }},
		{"decode", "aaa*", func(c *compiler, args []*term) *term { return c.match("is", args) }},
		{"coalesce,nvl,ifnull", "aa*", coalesce},
		{"nvl2", "aaa", func(c *compiler, args []*term) *term {
			return c.call("case", c.call("not", c.call("is null", args[0])), args[1], args[2])
		}},
		{"nullif", "aa", func(c *compiler, args []*term) *term {
			return c.call("case", c.call("=", args...), untypedNull(), args[0])
		}},
		{"cast", "aa", castNamed},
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

// settle drops the rows that settled accepts. It may be given a vector that
// reads through p.rows, since it writes only behind the place that it reads.
func (p *pending) settle(settled func(i int, place int32) bool) {
	kept := 0
	for i, place := range p.places {
		if !settled(i, place) {
			p.rows[kept], p.places[kept] = p.rows[i], place
			kept++
		}
	}
	p.rows, p.places = p.rows[:kept], p.places[:kept]
}

// connective is AND if 0 decides the result, and OR if 1 does.
func (c *compiler) connective(decisive int64, args []*term) *term {
	return c.operation(sdo.Boolean, func() kernel {
		var open pending
		return func(s *step, rows []int32) {
			out := &s.out
			for range rows {
				out.Ints, out.Nulls = append(out.Ints, 1-decisive), append(out.Nulls, false)
			}
			open.reset(s, rows)
			for _, operand := range s.operands {
				v := operand.eval(open.rows)
				open.settle(func(i int, place int32) bool {
					if v.null(i) {
						out.Ints[place], out.Nulls[place] = 0, true
						return false
					}
					if v.Ints[v.at[i]] != decisive {
						return false
					}
					out.Ints[place], out.Nulls[place] = decisive, false
					return true
				})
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
		dear := !isFixedSize(s.typ)
		for _, chosen := range choices {
			if dear && s.halted() {
				return
			}
			s.out.AppendFrom(s.in[chosen.operand].Column, int(chosen.row))
		}
	}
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
	return c.operation(common, func() kernel {
		var taken pending
		return choosing(func(s *step, open *pending, choices []choice) {
			for k := 1; k < last; k += 2 {
				when := s.operands[k-1].eval(open.rows)
				taken.reset(s, nil)
				open.settle(func(i int, place int32) bool {
					holds := when.holds(i)
					if holds {
						taken.rows, taken.places = append(taken.rows, open.rows[i]), append(taken.places, place)
					}
					return holds
				})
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
	return c.operation(c.unify(args), func() kernel {
		return choosing(func(s *step, open *pending, choices []choice) {
			for k := range s.operands {
				s.take(k, open, choices)
				open.settle(func(i int, _ int32) bool { return !s.in[k].null(i) })
			}
		})
	}, args...)
}
