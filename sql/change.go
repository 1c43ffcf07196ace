package sql

import (
	"cmp"
	"slices"
	"strconv"

	"cartouche/expr"
	"cartouche/query"
	"cartouche/sdo"
	"cartouche/sql/internal/binder"
	"cartouche/sql/syntax"
)

// Reads returns the query that is behind a statement, or nil if it reads no rows.
// That of an UPDATE or a DELETE gives any new values, and then the gid.
func Reads(statement syntax.Statement) *syntax.Query {
	switch s := statement.(type) {
	case *syntax.Query:
		return s
	case *syntax.Explain:
		return s.Query
	case *syntax.CreateTable:
		if s.Query == nil {
			return emptyRow(s.Definitions...)
		}
		return s.Query
	case *syntax.Insert:
		return s.Query
	case *syntax.Update:
		var values []*expr.Node
		for _, a := range s.Set {
			values = append(values, cmp.Or(a.Value, constant(nil)))
		}
		return chosen(s.Rows, values)
	case *syntax.Delete:
		return chosen(s.Rows, nil)
	}
	return nil
}

// chosen returns the query for some values, and the gid, of the rows that a statement is about.
func chosen(rows syntax.Rows, values []*expr.Node) *syntax.Query {
	target := rows.Target
	target.Name.Changed = true
	gid := expr.Name(sdo.GIDField)
	gid.Path = []string{cmp.Or(target.Alias.Name, target.Name.Name), sdo.GIDField}
	target.Alias.Name = gid.Path[0]
	s := &syntax.Select{Items: itemsOf(append(values, gid)), From: &target, Where: rows.Where}
	if rows.From != nil {
		s.From = &syntax.Join{Left: s.From, Right: rows.From, Position: target.Name.Position}
	}
	return &syntax.Query{With: rows.With, Body: s, Position: target.Name.Position}
}

func itemsOf(values []*expr.Node) []syntax.Item {
	items := make([]syntax.Item, len(values))
	for i, value := range values {
		items[i].Node = value
	}
	return items
}

// Change plans the rows of an INSERT, an UPDATE or a DELETE, whose Tree is that of [Reads].
type Change struct {
	Query
	Statement syntax.Statement
	// Target is the table that is changed.
	Target sdo.Info
}

// Plan gives a column for each that is assigned, with the name of its field and cast to its type.
// But for an INSERT, the gid follows.
func (c Change) Plan() (*query.Plan, error) {
	var columns []target
	var err error
	switch s := c.Statement.(type) {
	case *syntax.Insert:
		c.Tree, columns, err = c.insert(s)
	case *syntax.Update:
		c.Tree, columns, err = c.update(s)
	}
	if err != nil {
		return nil, err
	}
	c.OwnSystems = true
	p, err := c.Query.Plan()
	if err != nil {
		return nil, err
	}
	for i, column := range columns {
		p.Schema.Fields[i].Name = column.field
	}
	return p, nil
}

// target is a column that is assigned to.
type target struct {
	field string
	syntax.Type
	// initial is its default, or nil.
	initial *expr.Node
}

// assign casts a value, or the default for nil.
func (t target) assign(value *expr.Node) *expr.Node {
	return t.Assign(cmp.Or(value, t.initial, constant(nil)))
}

func (c Change) targetOf(d sdo.Declaration) (t target, err error) {
	t.field = d.Field
	t.Type.Type, err = expr.TypeOf(c.Target.Schema, c.Target.Schema.Index(d.Field))
	if d.Type != "" && err == nil {
		t.Type, err = syntax.ParseType(d.Type)
	}
	if d.Default != "" && err == nil {
		t.initial, err = expr.Parse(d.Default, expr.PostgreSQL)
	}
	return t, err
}

// targets finds the columns that a statement names.
func (c Change) targets(names []syntax.Identifier) (all []target, _ error) {
	for _, name := range names {
		d, err := binder.FindColumn(c.Target, name)
		switch {
		case err != nil:
			return nil, err
		case d.Field == sdo.GIDField:
			return nil, name.Errorf("%s is given by the store, and never changes", d.Field)
		case hasField(all, d.Field):
			return nil, name.Errorf("column %s is given two values", name.Name)
		}
		t, err := c.targetOf(d)
		if err != nil {
			return nil, err
		}
		all = append(all, t)
	}
	return all, nil
}

func hasField(targets []target, field string) bool {
	return slices.ContainsFunc(targets, func(t target) bool { return t.field == field })
}

func (c Change) update(s *syntax.Update) (*syntax.Query, []target, error) {
	var names []syntax.Identifier
	for _, a := range s.Set {
		names = append(names, a.Column)
	}
	columns, err := c.targets(names)
	if err == nil {
		err = c.keepsSystems(s, columns)
	}
	var values []*expr.Node
	for i, column := range columns {
		values = append(values, column.assign(s.Set[i].Value))
	}
	return chosen(s.Rows, values), columns, err
}

// keepsSystems refuses SET geom = ST_Transform(geom, …) or ST_SetSRID(geom, …) for another system than the
// column's. The values would be converted back, which is never what is meant.
func (c Change) keepsSystems(s *syntax.Update, columns []target) error {
	for i, a := range s.Set {
		n := a.Value
		if n == nil || columns[i].CRS == nil || !n.IsCall("st_transform", "st_setsrid") || len(n.Args) < 2 {
			continue
		}
		if own := n.Args[0]; own.Kind != expr.KindName || own.Name != a.Column.Name || s.From != nil {
			continue
		}
		bound, err := binder.Bind(chosen(s.Rows, []*expr.Node{n}), c.Catalog, c.scope())
		if err != nil {
			return err
		}
		if !bound.Variables[0].Type.CRS.Equal(columns[i].CRS) {
			return n.Errorf("column %s is in %s, which UPDATE cannot change: write CREATE OR REPLACE TABLE … AS SELECT",
				a.Column.Name, columns[i].CRS)
		}
	}
	return nil
}

func (c Change) insert(s *syntax.Insert) (*syntax.Query, []target, error) {
	width, err := c.width()
	if err != nil {
		return nil, nil, err
	}
	columns, err := c.targets(s.Columns)
	if err != nil {
		return nil, nil, err
	}
	for i, d := range c.Target.Declarations() {
		if s.Columns == nil && i < width || d.Default != "" && !hasField(columns, d.Field) {
			t, err := c.targetOf(d)
			if err != nil {
				return nil, nil, err
			}
			columns = append(columns, t)
		}
	}
	switch {
	case s.Columns != nil && len(s.Columns) != width:
		return nil, nil, s.Target.Errorf("INSERT names %d columns, but has %d values", len(s.Columns), width)
	case len(columns) < width:
		return nil, nil, s.Target.Errorf("%s has %d columns, but INSERT has %d values", s.Target.Name, len(columns), width)
	}
	given := &syntax.Derived{Query: withAssignedCells(s.Query, columns)}
	given.Alias.Name = "new"
	values := make([]*expr.Node, len(columns))
	for i, column := range columns {
		if i < width {
			name := "column" + strconv.Itoa(i+1)
			given.Alias.Columns = append(given.Alias.Columns, syntax.Identifier{Name: name})
			values[i] = s.Target.Column(name)
		}
		values[i] = column.assign(values[i])
	}
	return &syntax.Query{Body: &syntax.Select{Items: itemsOf(values), From: given}}, columns, nil
}

// width returns the number of the query's columns.
func (q Query) width() (int, error) {
	if values, ok := q.Tree.Body.(*syntax.Values); ok { // whose columns need not have a type in common yet
		return len(values.Rows[0]), nil
	}
	bound, err := binder.Bind(q.Tree, q.Catalog, q.scope())
	return len(bound.Names), err
}

// withAssignedCells has each value of a VALUES take its column's type, and not that of the values below and above it.
func withAssignedCells(q *syntax.Query, columns []target) *syntax.Query {
	values, ok := q.Body.(*syntax.Values)
	if !ok {
		return q
	}
	assigned := &syntax.Values{}
	for _, row := range values.Rows {
		row = slices.Clone(row)
		for i := range min(len(row), len(columns)) {
			row[i] = columns[i].assign(row[i])
		}
		assigned.Rows = append(assigned.Rows, row)
	}
	copied := *q
	copied.Body = assigned
	return &copied
}
