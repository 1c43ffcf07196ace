package planner

import (
	"slices"

	"cartouche/expr"
	"cartouche/query/plan"
	"cartouche/sql/internal/logical"
)

// filter returns the rows of a stream that meet conditions. It tests those with subqueries last.
func (p *Planner) filter(s stream, conditions []*expr.Node) stream {
	var plain, correlated []*expr.Node
	for _, condition := range conditions {
		if condition = p.fold(condition); logical.HasSubquery(condition) {
			correlated = append(correlated, condition)
		} else {
			plain = append(plain, condition)
		}
	}
	s = p.test(s, plain)
	for _, condition := range correlated {
		if subquery, negated := existence(condition); subquery != nil {
			s = p.semiJoin(s, subquery, negated)
		} else {
			s = p.test(p.prepare(s, condition))
		}
	}
	return s
}

// test is filter for conditions with no subqueries.
func (p *Planner) test(s stream, conditions []*expr.Node) stream {
	if len(conditions) == 0 {
		return s
	}
	var waiting []*expr.Node
	apply := func() {
		s.op, waiting = plan.Filtered(s.op, must(p.scope(s).Condition(expr.And(waiting...)))), nil
	}
	for _, condition := range p.cheapFirst(conditions) {
		for _, overlay := range overlaysOf(condition) {
			apply()
			s = p.remember(s, overlay)
		}
		if window := p.windowOf(s, condition); window != nil {
			waiting = append(waiting, window)
		}
		waiting, s = append(waiting, condition), s.thinned(selectivity(condition))
	}
	apply()
	return s
}

// cheapFirst puts the conditions on geometry last, as PostgreSQL does, so that the others spare and guard
// them. One that they may themselves guard stays behind them.
func (p *Planner) cheapFirst(conditions []*expr.Node) []*expr.Node {
	var cheap, rest []*expr.Node
	for _, n := range conditions {
		if slices.ContainsFunc(logical.Reads(n), isGeometry) && !isNullTest(n) || rest != nil && p.mayFail(n) {
			rest = append(rest, n)
		} else {
			cheap = append(cheap, n)
		}
	}
	return append(cheap, rest...)
}

// windowOf returns a search of a stream's index that a condition implies, or nil.
func (p *Planner) windowOf(s stream, condition *expr.Node) *expr.Node {
	if s.indexed == nil || len(logical.Reads(condition)) != 1 || condition.IsVolatile() {
		return nil
	}
	implied := p.implied(condition)
	if implied == nil || !slices.ContainsFunc(implied.Args, s.isIndexedBy) || logical.Reads(implied.Args[2:]...) != nil {
		return nil
	}
	// A distance that is null or below 0 is an error as an argument, but not in a comparison.
	if t, ok := p.spatialTest(implied); !ok {
		return nil
	} else if _, constant := p.constantDistance(t); t.within != nil && !constant {
		return nil
	}
	return implied
}

func isGeometry(v *logical.Variable) bool { return v.Type.IsGeometry() }

func isNullTest(n *expr.Node) bool {
	return n.IsCall("is null") || n.IsCall("not") && n.Args[0].IsCall("is null")
}

// mayFail reports whether a condition is one that those written before it often guard.
func (p *Planner) mayFail(n *expr.Node) bool {
	return logical.Find(n, func(n *expr.Node) bool {
		return logical.Reads(n) != nil && (n.IsCall("/", "%") || n.IsCall("cast") && !p.typeOf(n.Args[0]).IsNumber())
	}) != nil
}

// rejectsNulls reports whether a condition cannot be true where all of some variables are null.
func rejectsNulls(n *expr.Node, null map[*logical.Variable]bool) bool {
	rejects := func(arg *expr.Node) bool { return rejectsNulls(arg, null) }
	switch {
	case n.IsCall("and"):
		return slices.ContainsFunc(n.Args, rejects)
	case n.IsCall("or"):
		return every(n.Args, rejects)
	case n.IsCall("not") && n.Args[0].IsCall("is null"):
		return isNull(n.Args[0].Args[0], null)
	}
	return isNull(n, null)
}

// isNull reports whether an expression is surely null where all of some variables are.
func isNull(n *expr.Node, null map[*logical.Variable]bool) bool {
	_, isPredicate := predicateOf(n)
	switch {
	case n.IsCall("in", "between", "cast", "not"):
		return isNull(n.Args[0], null)
	case isPredicate, n.IsCall("=", "<>", "<", "<=", ">", ">=", "+", "-", "*", "/", "%", "like", "ilike", "&&", "<->"),
		n.IsCall("st_distance", "distance", "st_dwithin", "dwithin", "st_area", "st_length", "st_intersection"):
		return slices.ContainsFunc(n.Args, func(arg *expr.Node) bool { return isNull(arg, null) })
	}
	return null[logical.VariableOf(n)]
}

func every[T any](items []T, test func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !test(item) })
}

// disjuncts returns the parts that OR joins at the top of a condition.
func disjuncts(n *expr.Node) (parts []*expr.Node) {
	if !n.IsCall("or") {
		return []*expr.Node{n}
	}
	for _, arg := range n.Args {
		parts = append(parts, disjuncts(arg)...)
	}
	return parts
}

// conjuncts returns those of a condition in their simplest form, with what all parts of an OR share taken out of it.
func conjuncts(condition *expr.Node) (all []*expr.Node) {
	for _, n := range condition.Conjuncts() {
		switch {
		case n.IsCall("=", "is") && isTrue(n.Args[1]) && n.Args[0].Kind != expr.KindLiteral:
			all = append(all, conjuncts(n.Args[0])...)
		case n.IsCall("=", "is") && n.Args[1].Equal(logical.Constant(false)) && n.Args[0].Kind != expr.KindLiteral:
			all = append(all, conjuncts(expr.Call("not", n.Args[0]))...)
		case n.IsCall("not") && n.Args[0].IsCall("not"):
			all = append(all, conjuncts(n.Args[0].Args[0])...)
		case n.IsCall("or") && !n.IsVolatile():
			all = append(all, factored(n)...)
		case !isTrue(n):
			all = append(all, n)
		}
	}
	return all
}

func isTrue(n *expr.Node) bool { return n.Kind == expr.KindLiteral && n.Equal(logical.Constant(true)) }

// factored turns (a AND b) OR (a AND c) into a, and b OR c.
func factored(or *expr.Node) (shared []*expr.Node) {
	parts := disjuncts(or)
	for _, n := range parts[0].Conjuncts() {
		if every(parts, func(part *expr.Node) bool { return slices.ContainsFunc(part.Conjuncts(), n.Equal) }) {
			shared = append(shared, n)
		}
	}
	if shared == nil {
		return []*expr.Node{or}
	}
	for i, part := range parts {
		_, own := partition(part.Conjuncts(), func(n *expr.Node) bool { return slices.ContainsFunc(shared, n.Equal) })
		if own == nil {
			return shared
		}
		parts[i] = expr.And(own...)
	}
	return append(shared, expr.Call("or", parts...))
}

// carried returns b = 1 for each a = 1 and a = b among some conditions.
func carried(conditions []*expr.Node) (more []*expr.Node) {
	constants := map[*logical.Variable]*expr.Node{}
	for _, n := range conditions {
		if n.IsCall("=") && logical.VariableOf(n.Args[0]) != nil && n.Args[1].Kind == expr.KindLiteral {
			constants[logical.VariableOf(n.Args[0])] = n.Args[1]
		}
	}
	for _, n := range conditions {
		for i := 0; i < 2 && n.IsCall("="); i++ {
			from, to := logical.VariableOf(n.Args[i]), logical.VariableOf(n.Args[1-i])
			if constants[from] != nil && to != nil && constants[to] == nil && to.Type.Equal(from.Type) {
				more = append(more, expr.Call("=", to.Node(), constants[from]))
			}
		}
	}
	return more
}
