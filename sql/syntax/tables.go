package syntax

import (
	"slices"

	"cartouche/expr"
)

// Tables returns the tables that a query reads, once for each mention. Those of a WITH are not among them.
func (q *Query) Tables() []TableName {
	var found []TableName
	tableFinder{found: &found}.body(q)
	return found
}

// tableFinder visits the parts of a query at which the same common tables are in scope.
type tableFinder struct {
	found  *[]TableName
	common []string
}

func (f tableFinder) body(body Body) {
	switch b := body.(type) {
	case *Query:
		f.query(b)
	case *SetOperation:
		f.body(b.Left)
		f.body(b.Right)
	case *Values:
		f.nodes(slices.Concat(b.Rows...)...)
	case *Select:
		f.table(b.From)
		for _, item := range b.Items {
			f.nodes(item.Node)
		}
		for _, w := range b.Windows {
			f.nodes(&expr.Node{Kind: expr.KindCall, Over: w.Window})
		}
		f.nodes(slices.Concat(b.DistinctOn, slices.Concat(b.GroupBy...))...)
		f.nodes(b.Where, b.Having)
	}
}

func (f tableFinder) query(q *Query) {
	for _, table := range q.With {
		before := f
		f.common = append(slices.Clip(f.common), table.Name)
		if table.Recursive {
			f.body(table.Query)
		} else {
			before.body(table.Query)
		}
	}
	f.body(q.Body)
	for _, item := range q.OrderBy {
		f.nodes(item.Node)
	}
	f.nodes(q.Limit, q.Offset)
}

func (f tableFinder) table(table Table) {
	switch t := table.(type) {
	case *Named:
		if !t.Name.MayBeCommon() || !slices.Contains(f.common, t.Name.Name) {
			*f.found = append(*f.found, t.Name)
		}
	case *Derived:
		f.body(t.Query)
	case *Function:
		f.nodes(t.Call)
	case *Join:
		f.table(t.Left)
		f.table(t.Right)
		f.nodes(t.On)
	}
}

func (f tableFinder) nodes(nodes ...*expr.Node) {
	for _, n := range nodes {
		n.Walk(func(n *expr.Node) bool {
			if q, ok := n.Query.(*Query); ok {
				f.body(q)
			}
			return true
		})
	}
}
