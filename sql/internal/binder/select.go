package binder

import (
	"cmp"
	"slices"

	"cartouche/expr"
	"cartouche/sdo"
	"cartouche/sql/internal/logical"
	"cartouche/sql/syntax"
)

// selection is a SELECT on its way through the steps that SQL lays down. Each step adds to
// relation, and rewrites the expressions that remain to read what it has added.
type selection struct {
	*binder
	scope    *scope
	relation logical.Relation

	columns    []column
	having     *expr.Node
	order      []expr.Item
	distinct   bool
	distinctOn []*expr.Node
}

// selection binds a SELECT with the ORDER BY and LIMIT of its query.
func (b *binder) selection(tree *syntax.Select, q *syntax.Query, outer *scope) rows {
	relation, from := b.from(tree.From, outer, names{})
	s := &selection{binder: b, distinct: tree.Distinct}
	s.scope = &scope{parent: outer, names: from, windows: tree.Windows, items: tree.Items}
	s.relation = logical.Filtered(relation, b.condition(tree.Where, s.scope, "WHERE"))
	s.scope.aggregates, s.scope.subqueries = &projection{binder: b}, map[string]*expr.Node{}
	for _, item := range tree.Items {
		s.columns = append(s.columns, s.item(item)...)
	}
	s.having = b.resolve(tree.Having, s.scope)
	s.orderBy(q.OrderBy)
	for _, key := range tree.DistinctOn {
		s.distinctOn = append(s.distinctOn, s.sortKey(key, "DISTINCT ON"))
	}
	s.group(tree.GroupBy)
	s.windows()
	s.checkDistinct(q)
	if s.distinctOn != nil && s.order != nil && s.remaining().has(isSet) && !s.keys().has(isSet) {
		s.relation = s.keepFirst(s.computeKeys(s.newProjection())) // as PostgreSQL does, before the sets
	}
	s.relation = b.expand(s.relation, s.remaining())
	return s.finish(q)
}

// expressions are where some are kept.
type expressions []**expr.Node

// remaining returns those that are still to be computed.
func (s *selection) remaining() (all expressions) {
	for i := range s.columns {
		all = append(all, &s.columns[i].value)
	}
	return append(append(all, s.keys()...), &s.having)
}

// keys returns those of ORDER BY and DISTINCT ON.
func (s *selection) keys() (all expressions) {
	for i := range s.order {
		all = append(all, &s.order[i].Node)
	}
	for i := range s.distinctOn {
		all = append(all, &s.distinctOn[i])
	}
	return all
}

// rewrite is Node.Rewrite for each. A node that stands in two places, as it does for
// ORDER BY 1, is still one node afterwards.
func (e expressions) rewrite(replace func(*expr.Node) *expr.Node) {
	done := map[*expr.Node]*expr.Node{}
	for _, n := range e {
		if done[*n] == nil {
			done[*n] = (*n).Rewrite(replace)
		}
		*n = done[*n]
	}
}

func (e expressions) has(test func(*expr.Node) bool) bool {
	return slices.ContainsFunc(e, func(n **expr.Node) bool { return logical.Find(*n, test) != nil })
}

// item returns the columns that one item of the select list stands for.
func (s *selection) item(item syntax.Item) []column {
	switch n := item.Node; {
	case n.Kind != expr.KindStar:
		value := s.resolve(n, s.scope)
		c := column{name: cmp.Or(item.Alias, columnName(n)), value: value}
		if t := s.typeOf(value); !t.Equal(t.Settled()) {
			c.literal = &t
		}
		return []column{c}
	case len(n.Args) > 0:
		return s.members(s.resolve(n.Args[0], s.scope))
	case len(n.Path) > 0:
		return shown(s.scope.mustTable(n.Path[len(n.Path)-1], n).columns)
	case s.scope.tables == nil:
		fail(n.Errorf("SELECT * needs a FROM"))
	}
	return shown(s.scope.columns)
}

// columnName is Node.ColumnName, but also for a subquery, which is named by its own column.
func columnName(n *expr.Node) string {
	if q, ok := n.Query.(*syntax.Query); ok && n.Name == "scalar" {
		if s, ok := q.Body.(*syntax.Select); ok && len(s.Items) == 1 {
			return cmp.Or(s.Items[0].Alias, columnName(s.Items[0].Node))
		}
	}
	return n.ColumnName()
}

func (s *selection) orderBy(order []expr.Item) {
	for _, item := range order {
		item.Node = s.sortKey(item.Node, "ORDER BY")
		s.order = append(s.order, item)
	}
}

// sortKey resolves a key for which the select list comes before the tables.
func (s *selection) sortKey(n *expr.Node, clause string) *expr.Node {
	if selected := s.selected(n, clause); selected != nil {
		return selected
	}
	return s.resolve(n, s.scope)
}

// selected returns the item of the select list that a key gives by its name or number, or nil.
func (s *selection) selected(key *expr.Node, clause string) (value *expr.Node) {
	if number := key.Literal(); number != nil && number.Type != sdo.Boolean {
		if number.Type != sdo.Integer || number.Ints[0] < 1 || number.Ints[0] > int64(len(s.columns)) {
			fail(key.Errorf("a constant in %s must be the number of a column, from 1 to %d", clause, len(s.columns)))
		}
		return s.columns[number.Ints[0]-1].value
	}
	if key.Kind != expr.KindName || len(key.Path) > 1 {
		return nil
	}
	for _, i := range matches(s.columns, key.Name) {
		if value != nil && !value.Equal(s.columns[i].value) {
			fail(key.Errorf("%s %s could be either of two columns of the select list", clause, key.Name))
		}
		value = s.columns[i].value
	}
	return value
}

// windows computes the window functions.
func (s *selection) windows() {
	calls := &projection{binder: s.binder}
	s.remaining().rewrite(func(n *expr.Node) *expr.Node {
		if n.Over == nil {
			return nil
		}
		for _, operand := range operands(n) {
			forbid(operand, "a window function")
		}
		return calls.variable(n.Name, n).Node()
	})
	if calls.bindings != nil {
		s.relation = &logical.Window{Input: s.relation, Calls: calls.lowered()}
	}
}

// finish computes the select list, and sees to DISTINCT, ORDER BY and LIMIT. What no key needs is
// computed only for the rows that pass a limit.
func (s *selection) finish(q *syntax.Query) rows {
	limit := &logical.Limit{Count: s.bound(q.Limit, "LIMIT"), Offset: s.bound(q.Offset, "OFFSET"), WithTies: q.WithTies}
	limited := limit.Count != nil || limit.Offset != nil
	early, late := s.newProjection(), s.newProjection()
	keys := append(logical.OrderNodes(s.order), s.distinctOn...)
	for i, c := range s.columns {
		p := early
		if limited && !s.distinct && !slices.ContainsFunc(keys, c.value.Equal) {
			p = late
		}
		s.columns[i].value = p.variable(c.name, c.value).Node()
	}
	relation := s.computeKeys(early)
	switch {
	case s.distinct:
		relation = &logical.Aggregate{Input: relation, Keys: logical.Reads(valuesOf(s.columns)...)}
	case s.distinctOn != nil:
		relation = s.keepFirst(relation)
	}
	if limited {
		limit.Input, limit.Order = relation, s.order
		relation = late.above(limit)
	}
	joinsLate := slices.ContainsFunc(late.bindings, func(b logical.Binding) bool { return logical.HasSubquery(b.Value) })
	if s.order != nil && (!limited || joinsLate) {
		relation = &logical.Sort{Input: relation, Order: s.order}
	}
	return rows{relation, s.columns}
}

func (s *selection) newProjection() *projection {
	// An outer join would not make null the variables of an enclosing query.
	return &projection{binder: s.binder, own: logical.Defined(s.relation)}
}

// computeKeys returns the relation with a projection, to which it adds the keys.
func (s *selection) computeKeys(p *projection) logical.Relation {
	for _, key := range s.keys() {
		*key = p.variable("", *key).Node()
	}
	return p.above(s.relation)
}

// keepFirst applies DISTINCT ON, whose keys have been computed.
func (s *selection) keepFirst(input logical.Relation) logical.Relation {
	first := &logical.Limit{Input: input, Partition: s.distinctOn, Count: logical.Constant(1)}
	first.Order = slices.DeleteFunc(slices.Clone(s.order), func(item expr.Item) bool {
		return slices.ContainsFunc(s.distinctOn, item.Node.Equal)
	})
	s.distinctOn = nil
	return first
}

// checkDistinct refuses an order that would depend on which of some equal rows was kept.
func (s *selection) checkDistinct(q *syntax.Query) {
	awaited := slices.Clone(s.distinctOn)
	for i, item := range s.order {
		at := q.OrderBy[i].Node
		switch {
		case s.distinct && !slices.ContainsFunc(valuesOf(s.columns), item.Node.Equal):
			fail(at.Errorf("with DISTINCT, ORDER BY can have only what the select list has"))
		case len(awaited) > 0 && !slices.ContainsFunc(s.distinctOn, item.Node.Equal):
			fail(at.Errorf("ORDER BY must start with the expressions of DISTINCT ON"))
		}
		awaited = slices.DeleteFunc(awaited, item.Node.Equal)
	}
}

// bound resolves a LIMIT or an OFFSET, which cannot read the query's own columns.
func (s *selection) bound(n *expr.Node, clause string) *expr.Node {
	if n == nil {
		return nil
	}
	n = s.resolve(n, s.scope.parent)
	forbid(n, clause)
	n = s.lower(s.cast(n, expr.Type{Type: sdo.Integer}))
	if value, ok := s.compile(n).Constant(); ok && value.Ints[0] < 0 {
		fail(n.Errorf("%s cannot be below 0", clause))
	}
	return n
}
