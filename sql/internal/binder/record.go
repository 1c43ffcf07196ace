package binder

import (
	"cartouche/expr"
	"cartouche/sql/internal/logical"
)

// wholeRow returns the table that t or t.* means, or nil for any other node.
func wholeRow(n *expr.Node, s *scope) *table {
	switch {
	case n.Kind == expr.KindStar && len(n.Path) > 0:
		return s.mustTable(n.Path[len(n.Path)-1], n)
	case n.Kind == expr.KindName && n.Ref == nil && len(n.Path) == 1 && s.column(n) == nil:
		return s.table(n.Name)
	}
	return nil
}

// record returns a table's whole row as one value.
func (b *binder) record(t *table) *expr.Node {
	columns := shown(t.columns)
	if t.scalar {
		return columns[0].value
	}
	members := make([]expr.Member, len(columns))
	for i, c := range columns {
		members[i] = expr.Member{Name: namesOf(columns[i : i+1])[0], Type: b.typeOf(c.value)}
	}
	record := expr.Cast(expr.Call("row", valuesOf(columns)...), expr.RecordOf(members...))
	if t.present == nil {
		return record
	}
	return expr.Call("case", isNotNull(t.present.Node()), record)
}

func isNull(n *expr.Node) *expr.Node    { return expr.Call("is null", n) }
func isNotNull(n *expr.Node) *expr.Node { return expr.Call("not", isNull(n)) }

// eachColumn returns whether all of a table's columns pass a test.
func eachColumn(t *table, test func(*expr.Node) *expr.Node) *expr.Node {
	tests := []*expr.Node{logical.Constant(true)}
	for _, c := range shown(t.columns) {
		tests = append(tests, test(c.value))
	}
	return expr.And(tests...)
}

// countRows turns count(t.*) into a count that reads none of the table's columns.
func countRows(call *expr.Node, t *table) *expr.Node {
	counted := *call
	counted.Args = nil
	if t.scalar {
		counted.Args = valuesOf(t.columns)
	} else if t.present != nil {
		counted.Args = []*expr.Node{t.present.Node()}
	}
	return &counted
}

// members returns a column for each member of a record.
func (b *binder) members(record *expr.Node) (columns []column) {
	t := b.typeOf(record)
	if t.Class != expr.ClassRecord {
		fail(record.Errorf(".* needs a record, not %s", t))
	}
	for _, member := range t.Members() {
		columns = append(columns, column{name: member.Name, value: expr.Call("field", record, logical.Constant(member.Name))})
	}
	return columns
}
