package planner

import (
	"slices"

	"cartouche/expr"
	"cartouche/query/plan"
	"cartouche/sql/internal/logical"
)

// maxKnown bounds the values that a stream keeps for reuse.
const maxKnown = 32

// knownValue is an expression whose values are a column already.
type knownValue struct {
	node   *expr.Node
	column *plan.Column
}

// knows returns the column that has an expression's values, or nil.
func (s stream) knows(n *expr.Node) *plan.Column {
	for _, known := range s.known {
		if n.Name == known.node.Name && n.Equal(known.node) {
			return known.column
		}
	}
	return nil
}

// remember computes an expression, so that what is compiled on the stream afterwards reads it instead.
func (p *Planner) remember(s stream, n *expr.Node) stream {
	if s.knows(n) != nil || len(s.known) >= maxKnown {
		return s
	}
	project := &plan.Project{Input: s.op}
	column := project.Add(n.Name, p.compile(s, n))
	s.op, s.indexed, s.known = project.Operator(), nil, append(slices.Clip(s.known), knownValue{n, column})
	return s
}

// geometryCalls returns the calls on geometry that an expression computes for every row, the inner ones first.
func geometryCalls(n *expr.Node) (calls []*expr.Node) {
	if n.Kind != expr.KindCall || n.IsVolatile() || !slices.ContainsFunc(logical.Reads(n), isGeometry) {
		return nil
	}
	args := n.Args
	if n.IsCall("and", "or") || isConditional(n) {
		args = args[:1]
	}
	for _, arg := range args {
		calls = append(calls, geometryCalls(arg)...)
	}
	if n.IsCall("cast", "is null", "not") {
		return calls
	}
	return append(calls, n)
}

// rememberRepeated computes once each call on geometry that several expressions have.
func (p *Planner) rememberRepeated(s stream, nodes []*expr.Node) stream {
	seen := map[string][]*expr.Node{}
	for _, n := range nodes {
		for _, call := range geometryCalls(n) {
			text := call.String()
			if slices.ContainsFunc(seen[text], call.Equal) {
				s = p.remember(s, call)
			} else {
				seen[text] = append(seen[text], call)
			}
		}
	}
	return s
}

// overlaysOf returns those of two rows' geometries that a condition computes. A query that tests one mostly selects it too.
func overlaysOf(condition *expr.Node) []*expr.Node {
	return slices.DeleteFunc(geometryCalls(condition), func(n *expr.Node) bool {
		isOverlay := n.IsCall("st_intersection", "st_difference", "st_symdifference", "st_union", "st_split")
		return !isOverlay || len(n.Args) < 2 || logical.Reads(n.Args[0]) == nil || logical.Reads(n.Args[1]) == nil
	})
}
