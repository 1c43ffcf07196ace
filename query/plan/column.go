package plan

import (
	"slices"

	"cartouche/expr"
	"cartouche/sdo"
)

// Table is columns whose values share a slot: those of a source, or those that one operator makes.
type Table struct {
	// Name is that of a source, and else empty.
	Name    string
	Columns Columns
}

// Add returns a new column of the table.
func (t *Table) Add(name string, of expr.Type) *Column {
	c := &Column{Name: name, Type: of, Table: t, Place: len(t.Columns)}
	t.Columns = append(t.Columns, c)
	return c
}

// NewValues returns an empty sdo.Column for each of the table's columns.
func (t *Table) NewValues() []sdo.Column { return t.Columns.NewBatch().Columns }

// Column is the same column in every operator that it passes through. Its name is only for people.
type Column struct {
	Name  string
	Type  expr.Type
	Table *Table
	// Place is its place in Table.Columns.
	Place int
}

// Columns is a list of columns, or a set.
type Columns []*Column

// Has reports whether the list has a column.
func (cs Columns) Has(c *Column) bool { return slices.Contains(cs, c) }

// HasAll reports whether the list has every one of some columns.
func (cs Columns) HasAll(some Columns) bool {
	return !slices.ContainsFunc(some, func(c *Column) bool { return !cs.Has(c) })
}

// HasAny reports whether the list has one of some columns.
func (cs Columns) HasAny(some Columns) bool { return slices.ContainsFunc(some, cs.Has) }

// With returns the list followed by those of more that it lacks.
func (cs Columns) With(more ...*Column) Columns {
	all := slices.Clip(cs)
	for _, c := range more {
		if !all.Has(c) {
			all = append(all, c)
		}
	}
	return all
}

// Among returns the columns of the list that are also in a set.
func (cs Columns) Among(set Columns) Columns {
	return slices.DeleteFunc(slices.Clone(cs), func(c *Column) bool { return !set.Has(c) })
}

// NewBatch returns an empty batch with these columns.
func (cs Columns) NewBatch() *sdo.Batch {
	batch := &sdo.Batch{Columns: make([]sdo.Column, len(cs))}
	for i, c := range cs {
		batch.Columns[i].Type = c.Type.Type
	}
	return batch
}
