// Package driver is what package layer needs of a database. The SQL that both
// databases understand is written there, once; a driver holds only what differs.
package driver

import (
	"context"
	"strings"
	"time"

	"cartouche/sdo"
)

// Patience is how long a transaction waits for another before the user is told.
const Patience = time.Second

// Access is what a transaction is for.
type Access int

const (
	// Read sees one snapshot throughout, and never holds up an edit or a load.
	Read Access = iota
	// Write waits its turn.
	Write
	// WriteIfFree fails with ErrBusy where Write would wait.
	WriteIfFree
	// Capture writes, sees one snapshot throughout, and waits for any other Capture.
	Capture
)

// Database is a store's database. It is safe for concurrent use.
type Database interface {
	Begin(ctx context.Context, access Access) (Tx, error)
	// Location names the database, without any password.
	Location() string
	Dialect() *Dialect
	// Listen calls heard with "" once it is listening, and then when there may be news on a channel:
	// with a notice's payload or with "". It runs until ctx ends, Close, or a failure.
	Listen(ctx context.Context, channel string, heard func(payload string)) error
	// OnWait has notify hear what keeps a transaction waiting. Call it before Begin.
	OnWait(notify func(message string))
	Close()
}

// Tx is a transaction, for one goroutine at a time. Statements name their
// arguments $1, $2 and so on; an argument is nil, an int64, a float64, a string
// or a []byte.
type Tx interface {
	Rows
	Querier
	Exec(ctx context.Context, sql string, args ...any) error
	// Query is Select by position, for columns that are known only at run time.
	Query(ctx context.Context, types []sdo.Field, sql string, args ...any) (*sdo.Batch, error)
	// Scan returns the rows of a table that pass a condition, in key order, with
	// the table's fields. In a geometry table, a column that is null throughout
	// may have no rows.
	Scan(ctx context.Context, table Table, condition string) (*sdo.Batch, error)
	// Insert adds rows that have the table's fields. A column with no rows at
	// all counts as null throughout.
	Insert(ctx context.Context, table Table, batches ...*sdo.Batch) error
	// Delete removes the rows with the given keys, whose columns are integers.
	Delete(ctx context.Context, table Table, keys *sdo.Batch) error

	// Create makes a table for Insert to fill in key order, and Publish makes it
	// ready for all other use. It takes the place of a table of the same name, and
	// keeps that one's rights, indexes, constraints and triggers, or else fails.
	Create(ctx context.Context, table Table) error
	Publish(ctx context.Context, tables ...Table) error
	// Retype empties a column of a table that is not watched, and gives it a field's type.
	Retype(ctx context.Context, table Table, f sdo.Field) error
	// Exists reports whether anything has one of the names.
	Exists(ctx context.Context, names ...string) (bool, error)

	// CreateLog makes what triggers need, for a new store.
	CreateLog(ctx context.Context) error
	// UpgradeLog gives a store of an earlier format what CreateLog makes now.
	UpgradeLog(ctx context.Context) error
	// Watch makes triggers record a table's changes, and Unwatch stops them.
	Watch(ctx context.Context, layer int64, table Table) error
	Unwatch(ctx context.Context, table Table) error
	// TakeGIDs keeps an attribute table's default, which Watch gives it, from the gids below next.
	// It takes n from that default, unless the database cannot, and returns the first that is still free.
	TakeGIDs(ctx context.Context, table Table, next int64, n int) (gids []int64, after int64, err error)
	// Quietly runs work, whose changes to the tables are not recorded.
	Quietly(ctx context.Context, layer int64, tables []Table, work func() error) error
	// IsCustomised reports whether plain SQL has given one of the tables what could
	// make a write do more or other than it says: a trigger, a default, a foreign key.
	IsCustomised(ctx context.Context, tables ...Table) (bool, error)
	// CheckFeed returns ErrNoFeed, with the reason, if the store's log is good for
	// tiles and packs alone. No entry is then ever uncaptured.
	CheckFeed() error
	// SetOrigin marks the log entries that the transaction makes from now on.
	SetOrigin(ctx context.Context, origin string) error
	// Images returns what, after "from", has each row of a watched table as sdo_gid
	// and image, which is the row as the log holds it.
	Images(table Table) string
	// Uncaptured returns a condition on the log that all entries meet which no
	// capture has taken, the transaction's own too. A few others may as well.
	Uncaptured() string
	// TakeCommits marks as captured all the entries that meet that condition, given
	// in order with their transaction_id. It returns their transactions in the order
	// of commits, and for each entry the place of its own, or -1 if it was taken before.
	TakeCommits(ctx context.Context, entries []int64, transactions *sdo.Column) ([]Commit, []int32, error)
	// Inspect looks at a layer's watched tables, the attribute table first, and
	// keeps them from being replaced until the transaction ends.
	Inspect(ctx context.Context, layer int64, tables ...Table) (Inspection, error)

	// Lock keeps other Cartouche writers from a name until the transaction ends.
	Lock(ctx context.Context, name string) error
	// Freeze keeps every other writer, plain SQL too, from the tables.
	Freeze(ctx context.Context, tables ...Table) error
	// Fork returns a function that starts another Read transaction on the same
	// snapshot and tables, from any goroutine. Either gives nil if there can be none.
	// The function waits for a connection until ctx ends.
	Fork(ctx context.Context, tables ...Table) func() Tx

	// TypeName returns the column type that holds t.
	TypeName(t sdo.Type) string
	// Column returns the definition of a column that a table has or is to get.
	Column(table Table, f sdo.Field) string
	// OneOf returns what, after an expression, says that it is one of the values.
	OneOf(values []int64) string

	Commit(ctx context.Context) error
	// Rollback does nothing after Commit.
	Rollback()
}

// Commit is a committed transaction. What the database does not know is zero.
type Commit struct {
	Transaction int64
	Time        time.Time
}

// Table describes a table.
type Table struct {
	Name   string
	Fields []sdo.Field
	// Key is the places of the primary key's columns.
	Key []int
	// Geometry marks a _sdogeom table, whose reals must come back bit for bit.
	Geometry bool
	// Verbatim has a value refused unless its column gives it back as it is. Otherwise
	// a column may spell it in its own way, as a uuid is in lower case.
	Verbatim bool
	// GIDs, in a watched table, are the first and the last that this site may give out.
	GIDs [2]int64
	// Marks are what Inspect gave when the table had these Fields, if that is known.
	Marks string
}

// Inspection is how a layer's tables are now, whoever changed them.
type Inspection struct {
	// Columns are the attribute table's.
	Columns []sdo.Field
	// Descents has one for each of the Columns.
	Descents []Descent
	// Marks has those of each table, for a later Inspect to compare with.
	// Remarked says that those it was given are out of date.
	Marks    []string
	Remarked bool
	// Watched says that the log has every change of which features there are, and where.
	Watched bool
	// Outdated says that the triggers work, but that Watch would now make others.
	Outdated bool
	// Unguarded says that a write may have deleted other rows with no trigger fired.
	Unguarded bool
	// Layout changes when the tables do in a way that triggers miss.
	Layout string
	// Restricted says that this user may not read all of the tables.
	Restricted bool
}

// Integers describes columns that hold integers.
func Integers(names ...string) []sdo.Field {
	fields := make([]sdo.Field, len(names))
	for i, name := range names {
		fields[i] = sdo.Field{Name: name, Type: sdo.Integer}
	}
	return fields
}

// Quote makes an SQL name of any text.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Literal makes an SQL string of any text.
func Literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// List joins the text of each item with commas.
func List[T any](items []T, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, ",")
}

// Columns lists the quoted names of the fields at the given places.
func (t Table) Columns(places []int) string {
	return List(places, func(i int) string { return Quote(t.Fields[i].Name) })
}

// Filled returns the places of the columns that have rows in any of the batches.
func Filled(batches ...*sdo.Batch) (places []int) {
	for i := range batches[0].Columns {
		for _, b := range batches {
			if b.Columns[i].Len() > 0 {
				places = append(places, i)
				break
			}
		}
	}
	return places
}

// HasAttributes reports whether it is a layer's attribute table.
func (t Table) HasAttributes() bool {
	return len(t.Key) == 1 && t.Fields[t.Key[0]].Name == sdo.GIDField
}

// Part is what the change log calls the table.
func (t Table) Part() string {
	if t.Geometry {
		return "geometry"
	}
	return "attributes"
}
