package driver

import (
	"cmp"
	"context"
	"reflect"
	"strings"

	"cartouche/sdo"
)

// Insertion gathers new rows for a table, by column. T has an *sdo.Column for each of the
// table's columns, in order, which is named and typed as for Columns.
type Insertion[T any] struct {
	// To has the columns to append to.
	To    T
	table Table
	rows  *sdo.Batch
}

// NewInsertion returns one with no rows. key has the places of the columns of the primary key.
func NewInsertion[T any](table string, key ...int) *Insertion[T] {
	n := &Insertion[T]{table: Table{Name: table, Key: key}}
	for field := range reflect.TypeFor[T]().Fields() {
		name, option, _ := strings.Cut(field.Tag.Get("db"), ",")
		column := sdo.Field{Name: cmp.Or(name, strings.ToLower(field.Name))}
		if err := column.Type.UnmarshalText([]byte(cmp.Or(option, "text"))); err != nil {
			panic(err) // a slip in a tag
		}
		n.table.Fields = append(n.table.Fields, column)
	}
	n.rows = sdo.NewBatch(n.table.Fields)
	to := reflect.ValueOf(&n.To).Elem()
	for i := range n.rows.Columns {
		to.Field(i).Set(reflect.ValueOf(&n.rows.Columns[i]))
	}
	return n
}

// Len returns the number of rows, which is that of the first column.
func (n *Insertion[T]) Len() int { return n.rows.Len() }

// Insert adds the rows to the table, and keeps them until Reset. A column that is short
// ends in nulls, and one with no rows at all is not sent.
func (n *Insertion[T]) Insert(ctx context.Context, conn Tx) error {
	if n.Len() == 0 {
		return nil
	}
	for i := range n.rows.Columns {
		if c := &n.rows.Columns[i]; c.Len() > 0 {
			c.PadTo(n.Len())
		}
	}
	return conn.Insert(ctx, n.table, n.rows)
}

// Reset removes the rows, and keeps their memory.
func (n *Insertion[T]) Reset() { n.rows.Reset() }
