package binder

import (
	"slices"
	"strings"

	"cartouche/expr"
	"cartouche/sql/internal/logical"
	"cartouche/sql/syntax"
)

// resolve returns an expression whose names refer to variables, and whose subqueries are bound.
func (b *binder) resolve(n *expr.Node, s *scope) *expr.Node {
	return n.Rewrite(func(n *expr.Node) *expr.Node {
		switch {
		case n.Kind == expr.KindName && n.Ref == nil, n.Kind == expr.KindStar:
			return b.name(n, s)
		case n.Kind == expr.KindSubquery:
			return b.subqueryOnce(n, s)
		case n.IsCall("count") && len(n.Args) == 1 && !n.Distinct && s.owns(wholeRow(n.Args[0], s)):
			return b.resolve(countRows(n, wholeRow(n.Args[0], s)), s)
		case n.IsCall("is null") && wholeRow(n.Args[0], s) != nil:
			return eachColumn(wholeRow(n.Args[0], s), isNull)
		case n.IsCall("not") && n.Args[0].IsCall("is null") && n.At == n.Args[0].At && wholeRow(n.Args[0].Args[0], s) != nil:
			return eachColumn(wholeRow(n.Args[0].Args[0], s), isNotNull) // IS NOT NULL, which is no negation for a row
		case isOracleTest(n):
			return b.oracleTest(n, s)
		case isAggregate(n):
			return b.aggregateCall(n, s)
		case isRowComparison(n):
			compared := *n.Args[1]
			compared.Name, compared.Operator, compared.Args = "row", n.Name, n.Args[:1]
			return b.subquery(&compared, s)
		case n.IsCall("find_srid"):
			return b.findSRID(n, s)
		case n.IsCall("sdo_nn_distance"):
			return s.nearestDistance(n)
		case n.Over != nil && n.Over.Name != "":
			call := *n
			call.Over = s.window(n.Over, n, len(s.windows))
			return b.resolve(&call, s)
		}
		return nil
	})
}

// name resolves a column, or a table, which stands for a record of its columns.
func (b *binder) name(n *expr.Node, s *scope) *expr.Node {
	if t := wholeRow(n, s); t != nil {
		return b.record(t)
	}
	if n.Kind == expr.KindStar {
		fail(n.Errorf("* cannot stand here"))
	}
	value := s.column(n)
	switch {
	case value == nil && !n.Quoted && strings.HasPrefix(n.Name, "sys") && n.ReadsClock():
		return expr.Call(n.Name)
	case value == nil:
		fail(s.noSuchColumn(n))
	case value.Ref == nil:
		return value
	}
	placed := *n // so that errors point here
	placed.Ref = value.Ref
	return &placed
}

// window returns one that starts from a named window, among the first of the scope's, in full.
func (s *scope) window(w *expr.Window, at place, first int) *expr.Window {
	if w.Name == "" {
		return w
	}
	i := slices.IndexFunc(s.windows[:first], func(named syntax.NamedWindow) bool { return named.Name == w.Name })
	if i < 0 {
		fail(at.Errorf("no window named %.80q is in a WINDOW clause", w.Name))
	}
	whole := *s.window(s.windows[i].Window, s.windows[i], i)
	if w.PartitionBy != nil || w.OrderBy != nil && whole.OrderBy != nil || whole.Frame != nil && (w.OrderBy != nil || w.Frame != nil) {
		fail(at.Errorf("a window that starts from %s can add only an ORDER BY or a frame that it lacks", w.Name))
	}
	if w.OrderBy != nil {
		whole.OrderBy = w.OrderBy
	}
	if w.Frame != nil {
		whole.Frame = w.Frame
	}
	return &whole
}

// operands returns the expressions that a call reads: its arguments, filter, order and window.
func operands(call *expr.Node) (all []*expr.Node) {
	call.Walk(func(n *expr.Node) bool {
		if n != call {
			all = append(all, n)
		}
		return n == call
	})
	return all
}

// forbid refuses the functions that work on many rows, in a clause that has one row at a time.
func forbid(n *expr.Node, clause string) {
	forbidSummaries(n, clause)
	if set := logical.Find(n, isSet); set != nil {
		fail(set.Errorf("a set-returning function cannot stand in %s: move it to FROM", clause))
	}
}

// forbidSummaries refuses aggregates and window functions.
func forbidSummaries(n *expr.Node, clause string) {
	n.Walk(func(n *expr.Node) bool {
		switch {
		case n.Over != nil:
			fail(n.Errorf("a window function cannot stand in %s: compute it in a subquery", clause))
		case isAggregate(n) && clause == "WHERE":
			fail(n.Errorf("an aggregate cannot stand in WHERE: test it in HAVING"))
		case isAggregate(n):
			fail(n.Errorf("an aggregate cannot stand in %s", clause))
		}
		return true
	})
}

// condition binds that of a clause. It returns nil for nil.
func (b *binder) condition(n *expr.Node, s *scope, clause string) *expr.Node {
	if n == nil {
		return nil
	}
	s.required = n.Conjuncts()
	return b.checkedCondition(b.resolve(n, s), clause)
}

func (b *binder) checkedCondition(n *expr.Node, clause string) *expr.Node {
	forbid(n, clause)
	n = b.lowerCondition(n)
	must(b.typed().Condition(n))
	return n
}

// typed returns a scope that knows the type of every part of a resolved expression.
func (b *binder) typed() expr.Scope {
	s := logical.Typed(b.base)
	ofVariables := s.Bind
	s.Bind = func(n *expr.Node) (int, expr.Type, bool) {
		if t, ok := b.typeOfRowsFunction(n); ok {
			return 0, t, true
		}
		return ofVariables(n)
	}
	return s
}

func (b *binder) compile(n *expr.Node) *expr.Expr { return must(b.typed().Compile(n)) }

func (b *binder) typeOf(n *expr.Node) expr.Type { return b.compile(n).Type() }

// cast returns an expression as one of a type.
func (b *binder) cast(n *expr.Node, to expr.Type) *expr.Node {
	if b.typeOf(n).Equal(to) {
		return n
	}
	return expr.Cast(n, to)
}

// common returns the type that a construct gives to values of several.
func (b *binder) common(at place, construct string, types ...expr.Type) expr.Type {
	t, err := expr.Common(types...)
	if err != nil {
		fail(at.Errorf("%s: %w", construct, err))
	}
	for _, own := range types { // PostGIS would keep each row's, so converting would change its measures
		if own.IsGeometry() && own.CRS != nil && !own.CRS.Equal(t.CRS) {
			fail(at.Errorf("%s: a column cannot have both %s and %s: convert one with ST_Transform", construct, t.CRS, own.CRS))
		}
	}
	return t.Settled()
}
