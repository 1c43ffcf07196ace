package sql

import (
	"slices"

	"cartouche/expr"
	"cartouche/sql/syntax"
)

// maxMerged is the most rows that inserts are merged into, which bounds the memory of their plan.
const maxMerged = 20_000

// MergeInserts makes one statement of each run of INSERT … VALUES into the same columns, as a dump has them.
// It changes the first of each run.
func MergeInserts(statements []syntax.Statement) (merged []syntax.Statement) {
	var first *syntax.Insert
	for _, statement := range statements {
		insert, _ := statement.(*syntax.Insert)
		switch {
		case insert == nil || !isPlainValues(insert.Query):
			first = nil
		case first != nil && canMerge(first, insert):
			values := first.Query.Body.(*syntax.Values)
			values.Rows = append(values.Rows, rowsOf(insert)...)
			continue
		default:
			first = insert
		}
		merged = append(merged, statement)
	}
	return merged
}

// isPlainValues reports whether a query is a VALUES alone that reads no table.
func isPlainValues(q *syntax.Query) bool {
	_, isValues := q.Body.(*syntax.Values)
	return isValues && q.With == nil && q.OrderBy == nil && q.Limit == nil && q.Offset == nil && q.Tables() == nil
}

func rowsOf(insert *syntax.Insert) [][]*expr.Node { return insert.Query.Body.(*syntax.Values).Rows }

func canMerge(a, b *syntax.Insert) bool {
	sameName := func(a, b syntax.Identifier) bool { return a.Name == b.Name }
	return a.Target.String() == b.Target.String() && a.Target.File == b.Target.File &&
		slices.EqualFunc(a.Columns, b.Columns, sameName) &&
		len(rowsOf(a)[0]) == len(rowsOf(b)[0]) && len(rowsOf(a)) < maxMerged
}
