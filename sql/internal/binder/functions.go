package binder

import (
	"slices"

	"cartouche/expr"
	"cartouche/query/aggregate"
	"cartouche/query/analytic"
	"cartouche/query/plan"
	"cartouche/query/series"
	"cartouche/sdo"
	"cartouche/sql/internal/logical"
)

// rowsFunctions returns the names of the functions that read or make many rows.
func rowsFunctions() []string {
	return slices.Concat(aggregate.Names(), analytic.Names(), series.Names())
}

// isAggregate reports whether a node is a call of one, with no OVER. Resolving marks as Quoted
// a call such as ST_Union of an array, which is a plain function.
func isAggregate(n *expr.Node) bool { return aggregate.IsCall(n) && !n.Quoted || n.IsCall("grouping") }

func isSet(n *expr.Node) bool { return n.Kind == expr.KindCall && series.Is(n.Name) }

// planScope compiles calls for operators that are never run, to learn what those would give.
func (b *binder) planScope() plan.Scope {
	typed := b.typed()
	return plan.Scope{Scope: b.base, Bound: func(n *expr.Node) *plan.Column {
		if _, t, bound := typed.Bind(n); bound {
			return new(plan.Table).Add(n.Name, t)
		}
		return nil
	}}
}

// typeOfRowsFunction returns the type of a call of an aggregate, a window function or a set-returning one.
func (b *binder) typeOfRowsFunction(n *expr.Node) (t expr.Type, ok bool) {
	if n.Kind != expr.KindCall {
		return t, false
	}
	if t, ok = b.types[n]; ok {
		return t, true
	}
	switch {
	case n.Over != nil:
		window := &plan.Window{By: must(b.planScope().Partitions(n.Over.PartitionBy, n.Over.OrderBy))}
		t = must(window.Add(n.Name, b.planScope(), n)).Type
	case n.IsCall(logical.AmongNearest):
		b.compile(expr.Call("distance", n.Args[:2]...))
		t = expr.Type{Type: sdo.Boolean}
	case n.IsCall("grouping"):
		t = groupingType
	case isAggregate(n):
		t = must(b.planScope().Aggregate(n)).Type
	case isSet(n):
		t = b.typeOf(valueOfSet(b.columnsOfSet(n)))
	case analytic.Is(n.Name) && n.WithinGroup:
		fail(n.Errorf("%s WITHIN GROUP is not supported", n.Name))
	case analytic.Is(n.Name):
		fail(n.Errorf("%s is a window function, and needs OVER (…)", n.Name))
	case b.base.Dialect.HasFunction(n.Name) && (n.Distinct || n.Filter != nil || n.OrderBy != nil):
		fail(n.Errorf("%s is not an aggregate, so it takes no DISTINCT, ORDER BY or FILTER", n.Name))
	default:
		return t, false
	}
	b.types[n] = t
	return t, true
}

// columnsOfSet returns a new variable for each column of a set-returning function.
func (b *binder) columnsOfSet(call *expr.Node) (variables []*logical.Variable) {
	for _, c := range must(new(plan.Expand).Add(b.planScope(), call)) {
		variables = append(variables, &logical.Variable{Name: c.Name, Type: c.Type})
	}
	return variables
}

func (b *binder) set(call *expr.Node) logical.Set {
	return logical.Set{Call: b.lower(call), Variables: b.columnsOfSet(call)}
}
