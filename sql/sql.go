// Package sql makes plans of SQL queries, which mean what they do in PostgreSQL with PostGIS.
//
// Package syntax reads the text. The binder then settles names and types, and gives relational
// algebra, of which the planner makes operators. None of them knows a store: tables come from a [Catalog].
package sql

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"cartouche/expr"
	"cartouche/query"
	"cartouche/query/plan"
	"cartouche/sdo"
	"cartouche/sql/internal/binder"
	"cartouche/sql/internal/planner"
	"cartouche/sql/syntax"
)

// Catalog is the tables that a query may name. Its Table is asked only for those of [Tables], and its
// Layers only for geometry_columns.
type Catalog = binder.Catalog

// Tables returns the layers, files and links' layers that a query reads, once for each mention.
func Tables(q *syntax.Query) []syntax.TableName {
	return slices.DeleteFunc(q.Tables(), binder.IsBuiltIn)
}

// IsBuiltIn reports whether a name is that of a table which needs no catalog, as geometry_columns is.
func IsBuiltIn(name syntax.TableName) bool { return binder.IsBuiltIn(name) }

// Query is a SELECT on the tables of a catalog.
type Query struct {
	Tree    *syntax.Query
	Catalog Catalog
	// Of the Options it uses Params, Limit, NLS, Context, Memory, Explain, Notify and those about the
	// result's coordinate system.
	query.Options
	// Now, unless zero, is the time of now(). The statements of a script share one.
	Now time.Time
}

// Plan checks the query, and picks its operators. It runs those subqueries whose values are the
// same for every row, so the plan should be run while the tables are as they are now.
func (q Query) Plan() (*query.Plan, error) {
	p, _, err := q.plan()
	return p, err
}

// plan also returns the plans that it has run.
func (q Query) plan() (p *plan.Plan, early []*plan.Plan, err error) {
	scope := q.scope()
	bound, err := binder.Bind(q.Tree, q.Catalog, scope)
	if err != nil {
		return nil, nil, err
	}
	if len(bound.Names) == 0 {
		return nil, nil, q.Tree.Errorf("the query selects no column")
	}
	planning := &planner.Planner{Context: scope.Context, Memory: q.Memory, Scope: scope, Analyze: q.Explain}
	root, values, err := planning.Plan(bound.Output)
	if err != nil {
		return nil, nil, err
	}
	if q.Limit != nil {
		root = &plan.Limit{Input: root, Count: new(max(*q.Limit, 0))}
	}
	result := plan.Result{CRS: cmp.Or(q.ResultCRS, q.CRS), LonLat: q.LonLat, OwnSystems: q.OwnSystems, Notify: q.Notify}
	if result.Outputs, err = outputs(bound.Names, values); err != nil {
		return nil, nil, err
	}
	if p, err = plan.New(root, result); err != nil {
		return nil, nil, err
	}
	p.Memory, p.Analyze = q.Memory, q.Explain
	return p, planning.Early, nil
}

func (q Query) scope() expr.Scope {
	var told sync.Map // since an expression is compiled several times
	return expr.Scope{
		Dialect: expr.PostgreSQL, Params: q.Params, NLS: q.NLS, Now: cmp.Or(q.Now, time.Now()),
		Context: cmp.Or(q.Context, context.Background()), MaxBytes: int(q.Memory / 2),
		Notify: func(notice string) {
			if _, again := told.LoadOrStore(notice, true); !again {
				q.Notify.Notify(notice)
			}
		},
	}
}

// outputs gives the columns types that a file can hold. The first geometry is the result's own,
// and each further one keeps its coordinate system.
func outputs(names []string, values []*plan.Expr) (all []plan.Output, err error) {
	var main *plan.Expr
	for i, value := range values {
		if value, err = value.Derive(value.Spelled()); err != nil {
			return nil, err
		}
		switch t := value.Type(); {
		case !t.IsGeometry():
		case main == nil:
			value, err = value.Derive(value.As(expr.Type{Type: sdo.Shape, CRS: t.CRS}))
			main = value
		default:
			value, err = value.Derive(value.As(expr.Type{Type: sdo.WKB, CRS: t.CRS}))
		}
		if err != nil {
			return nil, err
		}
		all = append(all, plan.Output{Name: names[i], Expr: value})
	}
	return all, nil
}

// Explain is the operators of a query, as rows of text.
type Explain struct {
	Query Query
	// Analyze runs the query, and adds the rows that each operator gave and its time.
	Analyze bool
}

// Plan plans the query, and runs it if asked to.
func (e Explain) Plan() (*query.Plan, error) {
	q := e.Query
	q.Explain = e.Analyze
	p, early, err := q.plan()
	if err == nil && e.Analyze {
		err = p.Each(q.scope().Context, func(*sdo.Batch) error { return nil })
	}
	if err != nil {
		return nil, err
	}
	lines := p.Explain()
	for _, subquery := range early {
		lines = append(lines, "run first:", "  "+strings.Join(subquery.Explain(), "\n  "))
	}
	text := &plan.Values{Table: new(plan.Table), Data: make([]sdo.Column, 1)}
	for line := range strings.SplitSeq(strings.Join(lines, "\n"), "\n") {
		text.Data[0].AppendString(line)
		text.N++
	}
	const name = "QUERY PLAN"
	return plan.New(text, plan.Result{Outputs: []plan.Output{{Name: name, Expr: plan.Ref(text.Table.Add(name, expr.Type{}))}}})
}
