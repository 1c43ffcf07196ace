// Package lcr is the logical change record: one change to one feature, or to
// what a layer is. Package layer makes records of its change log, and queues and
// replication carry them.
package lcr

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"cartouche/sdo"

	"github.com/go-json-experiment/json/jsontext"
)

// Operation is what a record does. The numbers are stored.
type Operation uint8

// The operations. The first three are on a feature, and the rest on a layer.
const (
	Insert Operation = iota
	Update
	Delete
	// Create makes an empty layer.
	Create
	// Replace empties a layer, and gives it the record's schema.
	Replace
	Drop
	// Rename gives the layer From its present name.
	Rename
	// AddColumn adds Column, which is null in every feature. It may be the geometry.
	AddColumn
	DropColumn
	// RenameColumn gives the column From the name Column.
	RenameColumn
	// SetCRS gives the system in Schema to the layer or, if there is a Column, to that further geometry.
	SetCRS
	// Bulk says that features have changed with no records of their own: in a load
	// or a very large edit of a layer that no reader follows, or with the triggers off.
	Bulk
)

var operationNames = [...]string{"insert", "update", "delete", "create", "replace", "drop", "rename",
	"add_column", "drop_column", "rename_column", "set_crs", "bulk"}

// OnFeature reports whether the operation is an insert, an update or a delete.
func (o Operation) OnFeature() bool { return o <= Delete }

func (o Operation) String() string { return operationNames[o] }

// MarshalText returns the operation's name.
func (o Operation) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText reads an operation's name.
func (o *Operation) UnmarshalText(name []byte) error {
	i := slices.Index(operationNames[:], string(name))
	if i < 0 {
		return fmt.Errorf("%.40q is not an operation of a change record", name)
	}
	*o = Operation(i)
	return nil
}

// Record is one change.
type Record struct {
	// SCN, the system change number, is the same for all records of a transaction,
	// and rises in the order of commits.
	SCN int64
	// Transaction is the database's own number for it, or 0 if it has none.
	Transaction int64
	// Time is when it was committed, where it was first made.
	Time time.Time
	// Origin is empty for a change made here, unless its transaction set one.
	Origin string
	// Tag is for whoever applies records to say more about them to their readers.
	Tag []byte

	Layer     string
	Operation Operation
	// Schema is the layer's, after the change: the gid, the attributes and, unless
	// it is a plain table, the geometry. Records share it.
	Schema *sdo.Schema

	// GID names a feature. Old and New are the whole of it, by Schema. An insert
	// has no Old, and a delete no New.
	GID      int64
	Old, New Row

	Column, From string
}

// IsTrace reports whether the record is a delete with no row. It changes nothing,
// and is there for its Tag. Only a reader that asks for traces gets them.
func (r *Record) IsTrace() bool { return r.Operation == Delete && !r.Old.Exists() }

// IsRewrite reports whether the record is the DropColumn or the AddColumn of a pair that
// empties a column and may change its type. It stays the same column, and updates refill it.
func (r *Record) IsRewrite() bool {
	return (r.Operation == DropColumn || r.Operation == AddColumn) && r.From != ""
}

// Row is one row of a batch, or with no batch the lack of one.
type Row struct {
	Batch *sdo.Batch
	At    int
}

// Last returns the last row of a batch.
func Last(b *sdo.Batch) Row { return Row{b, b.Len() - 1} }

// Exists reports whether there is a row.
func (r Row) Exists() bool { return r.Batch != nil }

// AppendTo adds the row's value in a column to dst. It adds null if the row does not
// exist, or if the column has no rows because it is null throughout.
func (r Row) AppendTo(dst *sdo.Column, column int) {
	if r.Exists() && r.At < r.Batch.Columns[column].Len() {
		dst.AppendFrom(&r.Batch.Columns[column], r.At)
	} else {
		dst.AppendNull()
	}
}

// Geometry returns the row's last column, or the null geometry if that is not a
// geometry or there is no row.
func (r Row) Geometry() sdo.Geometry {
	if r.Exists() {
		if c := &r.Batch.Columns[len(r.Batch.Columns)-1]; c.Type == sdo.Shape {
			return c.Shapes.At(r.At)
		}
	}
	return sdo.Geometry{}
}

// Same reports whether two rows of one schema have the same value in a column.
func (r Row) Same(o Row, column int) bool {
	return r.Batch.Columns[column].Same(r.At, &o.Batch.Columns[column], o.At)
}

// Agrees is Same, but passes over the spelling that a column's own type may impose:
// the zeros that end a decimal, and the spaces and the order of members in JSON.
func (r Row) Agrees(o Row, column int) bool {
	a, b := &r.Batch.Columns[column], &o.Batch.Columns[column]
	switch same := r.Same(o, column); {
	case same || a.IsNull(r.At) || b.IsNull(o.At):
		return same
	case a.Type == sdo.Decimal:
		return sdo.CompareDecimals(a.BytesAt(r.At), b.BytesAt(o.At)) == 0
	case a.Type == sdo.JSON:
		return bytes.Equal(plainJSON(a.BytesAt(r.At)), plainJSON(b.BytesAt(o.At)))
	}
	return false
}

func plainJSON(text []byte) []byte {
	plain, err := jsontext.AppendFormat(nil, text, jsontext.ReorderRawObjects(true), jsontext.PreserveRawStrings(false))
	if err != nil {
		return text
	}
	return plain
}

// Equal reports whether two rows of one schema are the same, or both are lacking.
func (r Row) Equal(o Row) bool {
	if !r.Exists() || !o.Exists() {
		return r.Exists() == o.Exists()
	}
	for column := range r.Batch.Columns {
		if !r.Same(o, column) {
			return false
		}
	}
	return true
}

// Between returns the operation that leads from one state of a feature to another.
func Between(before, after Row) Operation {
	switch {
	case !before.Exists():
		return Insert
	case !after.Exists():
		return Delete
	}
	return Update
}
