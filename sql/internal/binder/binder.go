// Package binder settles the names and types of a query by PostgreSQL's rules, and gives its
// meaning in the terms of package logical. It reads no rows.
package binder

import (
	"fmt"
	"slices"

	"cartouche/expr"
	"cartouche/sdo"
	"cartouche/sql/internal/logical"
	"cartouche/sql/syntax"
)

// Catalog is the tables that a query may name.
type Catalog interface {
	// Table returns a layer, a file or a link's layer.
	Table(name syntax.TableName) (sdo.Source, error)
	// Layers returns those that geometry_columns lists.
	Layers() ([]sdo.Source, error)
}

// Result is the rows of a query, with a name for each column.
type Result struct {
	logical.Output
	Names []string
}

// Bind checks a query. The scope has what its expressions need beside columns.
func Bind(q *syntax.Query, catalog Catalog, base expr.Scope) (result Result, err error) {
	defer func() {
		switch e := recover().(type) {
		case nil:
		case failure:
			err = e.error
		default:
			panic(e)
		}
	}()
	b := &binder{catalog: catalog, base: base, compared: map[*logical.Subquery][]*logical.Variable{}}
	b.made = map[string]*sdo.Batch{}
	b.types, b.base.OtherFunctions = map[*expr.Node]expr.Type{}, rowsFunctions()
	rows := b.query(q, &scope{})
	result.Output = rows.output()
	for _, c := range rows.columns {
		result.Names = append(result.Names, c.name)
	}
	return result, nil
}

// binder has a method for each part of a query. One that meets a fault does not return.
type binder struct {
	catalog Catalog
	base    expr.Scope
	// compared has the columns of each subquery of an IN, ANY or ALL that awaits lowering.
	compared map[*logical.Subquery][]*logical.Variable
	// types has those of the calls that work on many rows.
	types map[*expr.Node]expr.Type
	// made has the rows of the built-in tables.
	made map[string]*sdo.Batch
	// tables counts those of every FROM.
	tables int
	// depth counts the subqueries of expressions around what is being bound.
	depth int
}

// failure is the panic that ends a binding.
type failure struct{ error }

func fail(err error) { panic(failure{err}) }

func check(err error) {
	if err != nil {
		fail(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// place is a node or a name, either of which can point an error at itself.
type place interface {
	Errorf(format string, args ...any) error
}

// rows are what a query gives. The value of each column is a variable.
type rows struct {
	relation logical.Relation
	columns  []column
}

func (r rows) variables() []*logical.Variable {
	variables := make([]*logical.Variable, len(r.columns))
	for i, c := range r.columns {
		variables[i] = logical.VariableOf(c.value)
	}
	return variables
}

func (r rows) output() logical.Output {
	return logical.Output{Relation: r.relation, Variables: r.variables()}
}

// renewed returns columns of the same names and types, with variables of their own.
func renewed(columns []column) []column {
	columns = slices.Clone(columns)
	for i, c := range columns {
		columns[i].value = new(*logical.VariableOf(c.value)).Node()
	}
	return columns
}

// projection gives expressions a variable each.
type projection struct {
	*binder
	bindings []logical.Binding
	// own, unless nil, has the only variables that may stand for themselves.
	own map[*logical.Variable]bool
}

// variable returns one for an expression: the same for equal ones, and itself for one that is a variable.
// With no name it goes by the expression.
func (p *projection) variable(name string, n *expr.Node) *logical.Variable {
	if v := logical.VariableOf(n); v != nil && (p.own == nil || p.own[v]) {
		return v
	}
	i := slices.IndexFunc(p.bindings, func(b logical.Binding) bool { return b.Value.Equal(n) })
	if i >= 0 && (p.bindings[i].Value == n || !n.IsVolatile()) {
		return p.bindings[i].Variable
	}
	if name == "" || name == "?column?" {
		name = fmt.Sprintf("%.60s", n)
	}
	v := &logical.Variable{Name: name, Type: p.typeOf(n).Settled()}
	p.bindings = append(p.bindings, logical.Binding{Variable: v, Value: n})
	return v
}

// lowered returns the bindings, ready for the planner.
func (p *projection) lowered() []logical.Binding {
	bindings := slices.Clone(p.bindings)
	for i, b := range bindings {
		bindings[i].Value = p.lower(b.Value)
	}
	return bindings
}

// above returns a relation with the variables added.
func (p *projection) above(input logical.Relation) logical.Relation {
	return logical.Projected(input, p.lowered())
}
