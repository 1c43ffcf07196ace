package driver

import (
	"context"

	"cartouche/sdo"
)

// Match is a row that has one of some values.
type Match struct {
	// Place is the value's.
	Place int64
	GID   int64
}

// Rows is the part of a Tx that changes some rows while other writers change others.
type Rows interface {
	// Update gives the rows with the same keys the values of the table's other fields, and
	// returns how many it found. A column with no rows at all counts as null throughout.
	Update(ctx context.Context, table Table, rows *sdo.Batch) (found int, err error)
	// Hold is Scan, and keeps other writers from the rows until the transaction ends.
	Hold(ctx context.Context, table Table, condition string) (*sdo.Batch, error)
	// Match holds the rows in which the table's second field has one of the values.
	Match(ctx context.Context, table Table, values *sdo.Column) ([]Match, error)

	// Share waits as a writer of rows does, and then keeps the tables from being frozen,
	// altered or replaced. From then on a lock that does not come at once gives ErrBusy,
	// until Await. It returns errors.ErrUnsupported where writers must exclude each other.
	Share(ctx context.Context, tables ...Table) error
	Await(ctx context.Context) error
	// Revision returns SQL for a text that changes with the tables' columns and triggers.
	Revision(tables ...Table) string
	// Inspected returns a function that tells another transaction what Inspect has told
	// this one. It is good for as long as the tables' Revision stays.
	Inspected() func(Tx)
}
