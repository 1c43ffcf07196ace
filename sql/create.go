package sql

import (
	"cmp"
	"slices"

	"cartouche/expr"
	"cartouche/query"
	"cartouche/sdo"
	"cartouche/sql/internal/binder"
	"cartouche/sql/syntax"
)

// Create plans the rows of a new table, whose Tree is that of [Reads].
type Create struct {
	Query
	Statement *syntax.CreateTable
	// Declared has the table's columns, once Plan has returned.
	Declared []sdo.Declaration
}

// Plan names the result's columns as a layer has them. The first geometry becomes the layer's own.
func (c *Create) Plan() (*query.Plan, error) {
	bound, err := binder.Bind(c.Tree, c.Catalog, c.scope())
	if err != nil {
		return nil, err
	}
	s, names := c.Statement, bound.Names
	if len(s.Columns) > len(names) {
		return nil, s.Name.Errorf("the query has %d columns, but %d are named", len(names), len(s.Columns))
	}
	for i, column := range s.Columns {
		names[i] = column.Name
	}
	for i, name := range names {
		if name == sdo.GIDField {
			return nil, s.Name.Errorf("%s is the id that the store gives each row: name that column otherwise, with AS", name)
		}
		if slices.Contains(names[:i], name) {
			return nil, s.Name.Errorf("the table would have two columns named %.80q: rename one with AS", name)
		}
	}
	p, err := c.Query.Plan()
	if err != nil {
		return nil, err
	}
	c.Declared = nil
	for i, name := range names {
		d := sdo.Declaration{Type: typeToDeclare(bound.Variables[i].Type)}
		if s.Definitions != nil {
			d = declare(s.Definitions[i])
		}
		field := &p.Schema.Fields[i]
		switch {
		case field.Type == sdo.Shape:
			field.Name = sdo.GeometryField
		case name == sdo.GeometryField:
			field.Name = sdo.UniqueName(name, func(other string) bool { return slices.Contains(names, other) })
		default:
			field.Name = name
		}
		c.Declared = append(c.Declared, placed(d, name, field.Name))
	}
	return p, nil
}

// typeToDeclare returns SQL's name for a type, unless the field that holds its values says as much.
func typeToDeclare(t expr.Type) string {
	switch t.Class {
	case expr.ClassPlain, expr.ClassNull, expr.ClassUnknown, expr.ClassRecord:
		return ""
	case expr.ClassArray:
		if item := t.Item(); item.Class == expr.ClassRecord || item.IsGeometry() { // whose text says too little
			return ""
		}
	}
	return t.SQLName()
}

// declare returns what a definition says, but for its name.
func declare(definition syntax.Definition) (d sdo.Declaration) {
	d.Type = typeToDeclare(definition.Type.Type)
	if definition.Type.Rounds() {
		d.Type = definition.Type.Text
	}
	if definition.Default != nil {
		d.Default = definition.Default.Text()
	}
	return d
}

// placed gives a declaration its name, and the field that holds it.
func placed(d sdo.Declaration, name, field string) sdo.Declaration {
	d.Field = field
	if name != field {
		d.Name = name
	}
	return d
}

// emptyRow returns a query with the defined columns, and no row.
func emptyRow(definitions ...syntax.Definition) *syntax.Query {
	var items []syntax.Item
	for _, d := range definitions {
		items = append(items, syntax.Item{Node: d.Type.Assign(cmp.Or(d.Default, constant(nil))), Alias: d.Name})
	}
	return &syntax.Query{Body: &syntax.Select{Items: items}, Limit: constant(0)}
}

// NewColumn returns the field and the declaration of a column that a table is to get.
// A geometry becomes the table's own if that has none.
func NewColumn(table sdo.Info, definition syntax.Definition, o query.Options) (sdo.Field, sdo.Declaration, error) {
	p, err := Query{Tree: emptyRow(definition), Options: o}.Plan()
	if err != nil {
		return sdo.Field{}, sdo.Declaration{}, err
	}
	field := p.Schema.Fields[0]
	if field.Type == sdo.Shape {
		field.Type, field.CRS = sdo.WKB, p.Schema.CRS
		if !table.HasGeometry() && table.Schema.Index(sdo.GeometryField) < 0 {
			field.Name, field.Type = sdo.GeometryField, sdo.Shape
		}
	}
	return field, placed(declare(definition), definition.Name, field.Name), nil
}

// HasColumn reports whether a table has a column of a name.
func HasColumn(table sdo.Info, name string) bool { return binder.HasColumn(table, name) }

func constant(value any) *expr.Node {
	n, _ := expr.Value(value) // it is nil or a number
	return n
}
