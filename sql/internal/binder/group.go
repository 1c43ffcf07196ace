package binder

import (
	"slices"
	"strings"

	"cartouche/expr"
	"cartouche/sdo"
	"cartouche/sql/internal/logical"
)

// grouping is the GROUP BY of a selection, and its aggregates.
type grouping struct {
	*selection
	keys, calls *projection
	// sets has the keys of each grouping set, and all those of any.
	sets [][]*logical.Variable
	all  []*logical.Variable
	// indicators are the calls of GROUPING.
	indicators []logical.Binding
	dependents []logical.Dependents
	// own are the variables of the rows that are grouped.
	own map[*logical.Variable]bool
}

// group computes the aggregates, and applies HAVING.
func (s *selection) group(sets [][]*expr.Node) {
	if sets == nil && s.having == nil && s.scope.aggregates.bindings == nil && !s.remaining().has(isAggregate) {
		return
	}
	if sets == nil {
		sets = [][]*expr.Node{nil}
	}
	g := &grouping{selection: s, keys: &projection{binder: s.binder}, calls: s.scope.aggregates}
	g.own = logical.Defined(s.relation)
	resolved := map[*expr.Node]*logical.Variable{}
	for _, set := range sets {
		var keys []*expr.Node
		for _, key := range set {
			if resolved[key] == nil {
				resolved[key] = g.key(key)
			}
			keys = append(keys, resolved[key].Node())
		}
		g.sets = append(g.sets, logical.Reads(keys...))
	}
	g.all = logical.Reads(logical.Nodes(slices.Concat(g.sets...))...)
	s.remaining().rewrite(g.replace)
	var keys expressions
	for i := range g.keys.bindings {
		keys = append(keys, &g.keys.bindings[i].Value)
	}
	s.relation = g.aggregate(g.keys.above(s.expand(s.relation, keys)))
	if s.having != nil {
		s.relation, s.having = logical.Filtered(s.relation, s.checkedCondition(s.having, "HAVING")), nil
	}
}

// key resolves one of GROUP BY, for which the tables come before the select list.
func (g *grouping) key(written *expr.Node) *logical.Variable {
	var n *expr.Node
	if written.Kind != expr.KindName || matches(g.scope.columns, written.Name) == nil {
		n = g.selected(written, "GROUP BY")
	}
	if n == nil {
		n = g.resolve(written, g.scope)
	}
	forbidSummaries(n, "GROUP BY")
	g.forbidLifted(n, written, "GROUP BY")
	return g.keys.variable("", n)
}

// forbidLifted refuses an expression with a subquery that holds one of the query's own aggregates.
func (g *grouping) forbidLifted(n *expr.Node, at place, clause string) {
	read := logical.Reads(n)
	if slices.ContainsFunc(g.calls.bindings, func(b logical.Binding) bool { return slices.Contains(read, b.Variable) }) {
		fail(at.Errorf("an aggregate cannot stand in %s", clause))
	}
}

// replace puts variables in the place of keys and aggregates, and checks that nothing else reads a row.
func (g *grouping) replace(n *expr.Node) *expr.Node {
	if i := slices.IndexFunc(g.keys.bindings, func(b logical.Binding) bool { return b.Value.Equal(n) }); i >= 0 {
		return g.keys.bindings[i].Variable.Node()
	}
	switch {
	case n.IsCall("grouping"):
		return g.indicator(n)
	case isAggregate(n):
		for _, operand := range operands(n) {
			forbid(operand, "an aggregate")
		}
		g.forbidLifted(n, n, "an aggregate")
		return g.calls.variable(n.Name, n).Node()
	case logical.VariableOf(n) != nil:
		g.checkGrouped(logical.VariableOf(n), n)
	case logical.SubqueryOf(n) != nil:
		for _, v := range logical.SubqueryOf(n).Free {
			g.checkGrouped(v, n)
		}
	}
	return nil
}

// checkGrouped lets a variable be read after grouping if it is a key, or if keys of its own table may
// settle it. PostgreSQL wants those to be the primary key. A layer declares none, so the planner
// will see whether they are unique.
func (g *grouping) checkGrouped(v *logical.Variable, at place) {
	if !g.own[v] || slices.Contains(g.all, v) {
		return
	}
	err := at.Errorf("%s must be in GROUP BY, or within an aggregate such as min()", v.Name)
	for _, t := range g.scope.tables {
		if t.scan == nil || !slices.Contains(t.scan.Variables, v) || len(g.sets) > 1 {
			continue
		}
		keys := slices.DeleteFunc(slices.Clone(t.scan.Variables), func(v *logical.Variable) bool { return !slices.Contains(g.all, v) })
		if len(keys) == 0 {
			break
		}
		i := slices.IndexFunc(g.dependents, func(d logical.Dependents) bool { return d.Table == t.scan })
		if i < 0 {
			i, g.dependents = len(g.dependents), append(g.dependents, logical.Dependents{Table: t.scan, Keys: keys, Err: err})
		}
		if d := &g.dependents[i]; !slices.Contains(d.Variables, v) {
			d.Variables = append(d.Variables, v)
		}
		return
	}
	fail(err)
}

// indicator returns the variable for a call of GROUPING.
func (g *grouping) indicator(n *expr.Node) *expr.Node {
	keys := expr.Call("grouping")
	for _, arg := range n.Args {
		key := arg.Rewrite(g.replace)
		if !slices.Contains(g.all, logical.VariableOf(key)) {
			fail(arg.Errorf("GROUPING takes only expressions of GROUP BY"))
		}
		keys.Args = append(keys.Args, key)
	}
	if i := slices.IndexFunc(g.indicators, func(b logical.Binding) bool { return b.Value.Equal(keys) }); i >= 0 {
		return g.indicators[i].Variable.Node()
	}
	v := &logical.Variable{Name: "grouping", Type: groupingType}
	g.indicators = append(g.indicators, logical.Binding{Variable: v, Value: keys})
	return v.Node()
}

var groupingType = expr.Type{Type: sdo.Integer, Class: expr.ClassInt4}

// aggregate returns the groups of each set, one set after another.
func (g *grouping) aggregate(input logical.Relation) logical.Relation {
	calls := g.calls.lowered()
	if len(g.sets) == 1 {
		groups := &logical.Aggregate{Input: input, Keys: g.all, Calls: calls, Dependents: g.dependents}
		return logical.Projected(groups, g.constantsOf(g.all))
	}
	union, read := logical.UnionAll(slices.Clone(g.all)), logical.Nodes(g.all)
	for _, b := range slices.Concat(calls, g.indicators) {
		union.Variables = append(union.Variables, b.Variable)
	}
	for _, call := range calls {
		read = append(read, call.Value)
	}
	defined := logical.Defined(input)
	variables := slices.DeleteFunc(logical.Reads(read...), func(v *logical.Variable) bool { return !defined[v] })
	shared := logical.Share("grouped rows", logical.Output{Relation: input, Variables: variables})
	for _, set := range g.sets {
		groups := &logical.Aggregate{Input: shared.Reference(variables), Keys: set, Calls: calls}
		union.Inputs = append(union.Inputs, logical.Output{Relation: logical.Projected(groups, g.constantsOf(set)), Variables: union.Variables})
	}
	return union
}

// constantsOf returns the values that all groups of a set have: null for other sets' keys, and the indicators.
func (g *grouping) constantsOf(set []*logical.Variable) []logical.Binding {
	bindings := nulls(slices.DeleteFunc(slices.Clone(g.all), func(v *logical.Variable) bool { return slices.Contains(set, v) }))
	for _, indicator := range g.indicators {
		bits := 0
		for _, key := range indicator.Value.Args {
			bits <<= 1
			if !slices.Contains(set, logical.VariableOf(key)) {
				bits++
			}
		}
		bindings = append(bindings, logical.Binding{Variable: indicator.Variable, Value: g.cast(logical.Constant(bits), groupingType)})
	}
	return bindings
}

// aggregateCall resolves a call of an aggregate. One that reads only an enclosing query's
// columns is that query's own, and just a value here.
func (b *binder) aggregateCall(n *expr.Node, s *scope) *expr.Node {
	call := *n.Rewrite(func(operand *expr.Node) *expr.Node {
		if operand == n {
			return nil
		}
		return b.resolve(operand, s)
	})
	if strings.HasPrefix(n.Name, "st_") && len(operands(n)) == 1 {
		call.Quoted = b.typeOf(call.Args[0]).Class == expr.ClassArray
	}
	if call.Quoted && call.IsCall("st_collect", "st_union", "st_makeline") && call.Args[0].IsCall("array_agg") && call.Args[0].Over == nil {
		direct := *call.Args[0] // which spares the array
		direct.Name, direct.At = call.Name, call.At
		return &direct
	}
	owner := s.levelOf(logical.Reads(&call))
	switch {
	case owner == nil || owner == s || !isAggregate(&call):
		return &call
	case owner.aggregates == nil || call.IsCall("grouping"):
		fail(n.Errorf("this aggregate reads only an enclosing query's columns, so it must be within that query's select list or HAVING"))
	}
	return owner.aggregates.variable(n.Name, &call).Node()
}
