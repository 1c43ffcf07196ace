package binder

import (
	"strings"

	"cartouche/expr"
	"cartouche/sql/internal/logical"
	"cartouche/sql/syntax"
)

// subqueryOnce is subquery, but gives the same node for the same text, so that GROUP BY and
// DISTINCT can match it, and it is computed once.
func (b *binder) subqueryOnce(n *expr.Node, s *scope) *expr.Node {
	if _, unbound := n.Query.(*syntax.Query); !unbound || n.Args != nil || s.aggregates == nil {
		return b.subquery(n, s)
	}
	bound := s.subqueries[n.Text()]
	if bound == nil {
		bound = b.subquery(n, s)
	}
	if subquery := logical.SubqueryOf(bound); subquery != nil && !logical.IsVolatile(subquery.Relation) {
		s.subqueries[n.Text()] = bound
	}
	return bound
}

// subquery binds one within an expression. An IN, ANY or ALL keeps its form until it is lowered,
// since the value that it compares may hold aggregates that are yet to be found.
func (b *binder) subquery(n *expr.Node, s *scope) *expr.Node {
	q, unbound := n.Query.(*syntax.Query)
	if !unbound {
		return nil
	}
	b.countTable(n)
	b.depth++
	rows, bound := b.query(q, s), *n
	b.depth--
	variables, wanted := rows.variables(), 1
	if n.Args != nil {
		bound.Args = []*expr.Node{b.resolve(n.Args[0], s)}
		wanted = len(rowValues(bound.Args[0]))
	}
	if n.Name != "exists" && len(variables) != wanted {
		fail(n.Errorf("the subquery has %d columns, and must have %d", len(variables), wanted))
	}
	switch n.Name {
	case "exists":
		bound.Query = logical.Exists(rows.relation).Query
	case "scalar":
		bound.Query = logical.Scalar(rows.relation, variables[0]).Query
	case "array":
		items := b.aggregateOf(rows.relation, expr.Call("array_agg", variables[0].Node()))
		return expr.Call("coalesce", items, expr.Cast(expr.Call("array"), b.typeOf(items)))
	default:
		subquery := &logical.Subquery{Relation: rows.relation, Free: logical.Share("", rows.output()).Free}
		bound.Query, b.compared[subquery] = subquery, variables
	}
	return &bound
}

// isRowComparison reports whether a node is such as (a, b) < (SELECT …).
func isRowComparison(n *expr.Node) bool {
	if !n.IsCall("=", "<>", "<", "<=", ">", ">=") || !n.Args[0].IsCall("row") {
		return false
	}
	_, unbound := n.Args[1].Query.(*syntax.Query)
	return unbound && n.Args[1].Name == "scalar"
}

// rowValues returns those of a row such as (a, b), or else the value itself.
func rowValues(n *expr.Node) []*expr.Node {
	if n.IsCall("row") {
		return n.Args
	}
	return []*expr.Node{n}
}

// aggregateOf returns the subquery that computes one aggregate of all of a relation.
func (b *binder) aggregateOf(r logical.Relation, call *expr.Node) *expr.Node {
	v := &logical.Variable{Name: call.Name, Type: b.typeOf(call)}
	return logical.Scalar(&logical.Aggregate{Input: r, Calls: []logical.Binding{{Variable: v, Value: call}}}, v)
}

// lower rewrites each IN, ANY and ALL of a subquery in terms of the two kinds that the planner knows.
func (b *binder) lower(n *expr.Node) *expr.Node {
	return n.Rewrite(func(n *expr.Node) *expr.Node {
		switch {
		case b.compared[logical.SubqueryOf(n)] == nil:
			return nil
		case n.Name == "row":
			return b.comparison(n).ofOnlyRow()
		}
		return b.comparison(n).value()
	})
}

// lowerCondition is lower where null does as well as false, so that ANY is just EXISTS.
func (b *binder) lowerCondition(n *expr.Node) *expr.Node {
	switch {
	case n.IsCall("and", "or"):
		lowered := *n
		lowered.Args = nil
		for _, arg := range n.Args {
			lowered.Args = append(lowered.Args, b.lowerCondition(arg))
		}
		return &lowered
	case n.Name == "any" && b.compared[logical.SubqueryOf(n)] != nil:
		return b.comparison(n).someTrue()
	}
	return b.lower(n)
}

// comparison is "values operator ANY (rows)". ALL is the negation of one whose test is negated.
type comparison struct {
	*binder
	values   []*expr.Node
	operator string
	// negatesTest is for NOT LIKE, and for an operator of ALL that has no opposite.
	negated, negatesTest bool
	rows                 *logical.Shared
	at                   *expr.Node
}

func (b *binder) comparison(n *expr.Node) comparison {
	subquery := logical.SubqueryOf(n)
	c := comparison{binder: b, values: rowValues(b.lower(n.Args[0])), operator: n.Operator, negated: n.Name == "all", at: n}
	c.rows = logical.Share("subquery", logical.Output{Relation: subquery.Relation, Variables: b.compared[subquery]})
	c.operator, c.negatesTest = strings.CutPrefix(c.operator, "not ")
	opposite, known := map[string]string{"=": "<>", "<>": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}[c.operator]
	if c.negated && known {
		c.operator = opposite
	}
	c.negatesTest = c.negatesTest != (c.negated && !known)
	return c
}

// read returns the subquery's rows, and its columns.
func (c comparison) read() (logical.Relation, []*expr.Node) {
	variables := make([]*logical.Variable, len(c.rows.Variables))
	for i, v := range c.rows.Variables {
		variables[i] = new(*v)
	}
	return c.rows.Reference(variables), logical.Nodes(variables)
}

// test compares the values with others.
func (c comparison) test(others ...*expr.Node) *expr.Node {
	compare := func(operator string, i int) *expr.Node {
		call := *c.at // for its position
		call.Kind, call.Name, call.Args, call.Query, call.Operator = expr.KindCall, operator, []*expr.Node{c.values[i], others[i]}, nil, ""
		must(c.typed().Condition(&call))
		return &call
	}
	whole := compare(c.operator, len(others)-1)
	for i := len(others) - 2; i >= 0; i-- {
		switch c.operator {
		case "=":
			whole = expr.And(compare("=", i), whole)
		case "<>":
			whole = expr.Call("or", compare("<>", i), whole)
		case "<", "<=", ">", ">=":
			whole = expr.Call("or", compare(c.operator[:1], i), expr.And(compare("=", i), whole))
		default:
			fail(c.at.Errorf("%s cannot compare rows", c.operator))
		}
	}
	if c.negatesTest {
		return expr.Call("not", whole)
	}
	return whole
}

// someTrue returns whether the test is true for a row, or null for false.
func (c comparison) someTrue() *expr.Node {
	extreme := func(name string) *expr.Node {
		rows, columns := c.read()
		return c.test(c.aggregateOf(rows, expr.Call(name, columns[0])))
	}
	t := c.rows.Variables[0].Type
	if len(c.values) == 1 && (t.IsNumber() || t.IsTime()) {
		switch c.operator {
		case ">", ">=":
			return extreme("min")
		case "<", "<=":
			return extreme("max")
		case "<>":
			return expr.Call("or", extreme("min"), extreme("max"))
		}
	}
	rows, columns := c.read()
	return logical.Exists(logical.Filtered(rows, c.test(columns...)))
}

// someNull returns whether the test is null for a row.
func (c comparison) someNull() *expr.Node {
	rows, columns := c.read()
	if len(columns) > 1 {
		anyNull := func(values []*expr.Node) *expr.Node {
			tests := expr.Call("or")
			for _, value := range values {
				tests.Args = append(tests.Args, expr.Call("is null", value))
			}
			return tests
		}
		// Each half pairs only rows that have a null, which are few, with all of the other side.
		half := func(rows logical.Relation, columns, nullable []*expr.Node) *expr.Node {
			return logical.Exists(logical.Filtered(rows, expr.And(anyNull(nullable), expr.Call("is null", c.test(columns...)))))
		}
		again, itsColumns := c.read()
		return expr.Call("or", half(rows, columns, columns), half(again, itsColumns, c.values))
	}
	// That is null if there are no rows, and otherwise says whether one is null.
	nulls := c.aggregateOf(rows, expr.Call("bool_or", expr.Call("is null", columns[0])))
	return expr.And(isNotNull(nulls), expr.Call("or", nulls, expr.Call("is null", c.values[0])))
}

// value returns the comparison in three-valued logic.
func (c comparison) value() *expr.Node {
	return expr.Call("case", c.someTrue(), logical.Constant(!c.negated), c.someNull(), logical.Constant(nil), logical.Constant(c.negated))
}

// ofOnlyRow returns the test of the subquery's one row, or null if it has none.
func (c comparison) ofOnlyRow() *expr.Node {
	rows, columns := c.read()
	p := &projection{binder: c.binder}
	result := p.variable("", c.test(columns...))
	return logical.Scalar(p.above(rows), result)
}
