package expr

import (
	"bytes"
	"cmp"
	"slices"
	"sync"

	"cartouche/internal/rowkey"
	"cartouche/sdo"
)

func comparisons() []function {
	return []function{
		{"=,==", "aa", comparison(0, 1, 0)},
		{"<>,!=,^=", "aa", comparison(1, 0, 1)},
		{"<", "aa", comparison(1, 0, 0)},
		{"<=", "aa", comparison(1, 1, 0)},
		{">", "aa", comparison(0, 0, 1)},
		{">=", "aa", comparison(0, 1, 1)},
		{"is", "aa", same},
		{"in", "aa*", membership},
		{"between", "aaa", func(c *compiler, args []*term) *term {
			return c.call("and", c.call(">=", args[0], args[1]), c.call("<=", args[0], args[2]))
		}},
		{"greatest", "a*", extreme(1)},
		{"least", "a*", extreme(-1)},
	}
}

// comparable makes the terms fit for order.
func (c *compiler) comparable(terms []*term) {
	if c.postgres() {
		c.comparableInSQL(terms)
		return
	}
	for k, t := range terms { // many formats have only 0 and 1 for truth
		if t.typ == sdo.Boolean && slices.ContainsFunc(terms, func(t *term) bool { return t.typ == sdo.Integer }) {
			terms[k] = c.cast(t, sdo.Integer)
		}
	}
	if c.reconcile(terms...).IsGeometry() {
		fail(c.at, "geometries have no order: compare them with S_EQUALS or S_INTERSECTS")
	}
}

// order compares two values that are not null. Text goes by code point.
func order(a *sdo.Column, i int, b *sdo.Column, j int) int {
	switch {
	case a.Type == sdo.Decimal:
		return sdo.CompareDecimals(a.BytesAt(i), b.BytesAt(j))
	case a.Type.InBytes():
		return bytes.Compare(a.BytesAt(i), b.BytesAt(j))
	case a.Type == sdo.Real && b.Type == sdo.Real:
		return orderReals(a.Reals[i], b.Reals[j])
	case b.Type == sdo.Real:
		return orderMixed(a.Ints[i], b.Reals[j])
	case a.Type == sdo.Real:
		return -orderMixed(b.Ints[j], a.Reals[i])
	}
	return cmp.Compare(a.Ints[i], b.Ints[j])
}

// orderReals puts NaN above every number, as PostgreSQL and Oracle do.
func orderReals(a, b float64) int { return cmp.Compare(-b, -a) }

// orderMixed is exact, though most large integers are not floats.
func orderMixed(a int64, b float64) int {
	if sign := orderReals(float64(a), b); sign != 0 {
		return sign
	}
	if b == 1<<63 {
		return -1
	}
	return cmp.Compare(a, int64(b))
}

func (s *step) order(a, b int) int { return order(s.in[a].Column, s.row(a), s.in[b].Column, s.row(b)) }

// comparison is given its results for less, equal and greater.
func comparison(less, equal, greater int64) builder {
	results := [3]int64{less, equal, greater}
	return func(c *compiler, args []*term) *term {
		if args[0].json != nil && args[1].json != nil {
			args[0], args[1] = c.memberKey(args[0]), c.memberKey(args[1])
		}
		if less != greater && slices.ContainsFunc(args, isGeometry) {
			fail(c.at, "geometries have no order: compare them with S_EQUALS or S_INTERSECTS")
		}
		c.comparable(args)
		return c.rowwise(sdo.Boolean, func(s *step) error { return s.giveInt(results[1+s.order(0, 1)]) }, args...).
			withColumns(compareColumns(results))
	}
}

// same is equality under which null equals null.
func same(c *compiler, args []*term) *term {
	c.comparable(args)
	return c.lenient(sdo.Boolean, func(s *step) error {
		if s.anyNull(s.i) {
			return s.giveBool(s.in[0].null(s.i) == s.in[1].null(s.i))
		}
		return s.giveBool(s.order(0, 1) == 0)
	}, args...)
}

// membership is IN. It finds a value among the constants by binary search.
func membership(c *compiler, args []*term) *term {
	c.comparable(args)
	var set []*sdo.Column
	var tests []*term
	for _, t := range args[1:] {
		if t.known() {
			set = append(set, t.value)
		} else {
			tests = append(tests, c.call("=", args[0], t))
		}
	}
	slices.SortFunc(set, func(a, b *sdo.Column) int { return order(a, 0, b, 0) })
	search := c.rowwise(sdo.Boolean, func(s *step) error {
		_, found := slices.BinarySearchFunc(set, s, func(member *sdo.Column, s *step) int {
			return order(member, 0, s.in[0].Column, s.row(0))
		})
		return s.giveBool(found)
	}, args[0])
	if !slices.ContainsFunc(set, func(c *sdo.Column) bool { return c.Type != args[0].typ }) {
		search = search.withColumns(lookingUp(set))
	}
	if len(tests) == 0 {
		return search
	}
	return c.call("or", append([]*term{search}, tests...)...)
}

// lookingUp finds values among constants of their own type, by a hash table that is made on first use.
func lookingUp(set []*sdo.Column) columnsFunc {
	table := sync.OnceValue(func() *rowkey.Table {
		var members sdo.Column
		for _, member := range set {
			members.Type = member.Type
			members.AppendFrom(member, 0)
		}
		table := new(rowkey.Table)
		table.Insert(new(rowkey.Scratch), []*sdo.Column{&members}, len(set))
		return table
	})
	return func(s *step, n int) bool {
		if s.lookups == nil {
			s.lookups = new(rowkey.Scratch)
		}
		table().Find(s.lookups, []*sdo.Column{s.inOrder(0)}, n)
		out := s.outInts(n)
		for i, number := range s.lookups.Numbers {
			out[i] = truth(number != rowkey.Absent)
		}
		return true
	}
}

// extreme is GREATEST or LEAST. It passes over nulls, except by Oracle's rules.
func extreme(sign int) builder {
	return func(c *compiler, args []*term) *term {
		common, n := c.unify(args), len(args)
		for _, t := range args {
			check(t.at, t.ordered())
		}
		if common.IsGeometry() {
			fail(c.at, "geometries have no order: compare them with S_EQUALS or S_INTERSECTS")
		}
		for _, t := range args[:n] {
			if key := c.orderKey(t); key != t {
				args = append(args, key)
			}
		}
		keys := len(args) - n // where they start
		pick := func(s *step) error {
			best := 0
			for k := range n {
				if s.in[best].null(s.i) || !s.in[k].null(s.i) && s.order(keys+k, keys+best) == sign {
					best = k
				}
			}
			s.in[best].appendTo(&s.out, s.i)
			return nil
		}
		strict := c.oracle()
		return c.typedOperation(common, func() kernel { return eachRow(strict, pick) }, args...)
	}
}

// allDiffer reports whether each number surely differs from its counterpart, which NaN does not.
func allDiffer[T int64 | float64](a, b []T) bool {
	for i, v := range a {
		if v == b[i] || v != v {
			return false
		}
	}
	return true
}

// nullIf evaluates its first argument once, where that can be compared as it is.
func nullIf(c *compiler, args []*term) *term {
	if c.postgres() && (args[0].typ != args[1].typ || c.adapts(args[0])) && args[0].class != ClassFloat4 && !args[0].typ.IsTime() {
		c.unifyInSQL(args)
	}
	value, compared := args[0], slices.Clone(args)
	direct := !isGeometry(value) && value.typ != sdo.Binary && value.json == nil
	if direct {
		c.comparable(compared)
	}
	if !direct || compared[0].typ != value.typ {
		return c.call("case", c.call("=", args...), untypedNull(), value)
	}
	if !isFixedSize(value.typ) {
		return c.lenient(value.typ, func(s *step) error {
			if !s.anyNull(s.i) && s.order(0, 1) == 0 {
				return s.giveNull()
			}
			s.in[0].appendTo(&s.out, s.i)
			return nil
		}, compared...).keepingClass(compared[0])
	}
	return c.typedOperation(Type{Type: value.typ, Class: value.class}, func() kernel {
		return func(s *step, rows []int32) {
			s.evalOperands(rows)
			a, b := s.in[0], s.in[1]
			var differ bool
			if s.typ == sdo.Real {
				copy(s.outReals(len(rows)), s.reals(0))
				differ = b.Type == s.typ && allDiffer(s.out.Reals, s.reals(1))
			} else {
				copy(s.outInts(len(rows)), s.ints(0))
				differ = b.Type == s.typ && allDiffer(s.out.Ints, s.ints(1))
			}
			if differ && !a.mayBeNull() {
				return
			}
			for i := range rows {
				if a.null(i) || order(a.Column, int(a.at[i]), b.Column, int(b.at[i])) == 0 && !b.null(i) {
					s.outNulls(len(rows))
					s.setNull(i)
				}
			}
		}
	}, compared...)
}
