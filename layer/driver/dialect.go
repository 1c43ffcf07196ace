package driver

// Dialect is the SQL that differs between the databases, for packages that keep tables of
// their own in a store. A time is in microseconds since 1970, and a format has one %s.
type Dialect struct {
	// Now returns an expression for the present time.
	Now func() string

	// RowID is the column that finds a row fastest, while it is locked.
	RowID string
	// These end a query that locks its rows: it waits for them, passes over those
	// that are taken, or only keeps them from being deleted.
	ForUpdate, SkipLocked, ForKeyShare string

	// InUUIDs, after a column, says that it is in the list $1, which UUIDs makes.
	InUUIDs string
	UUIDs   func(n int, id func(int) []byte) any
	// InRows is a condition that a row is in the list $1, which Rows makes of values of RowID.
	// NumberedRows is a table of that list: each value as r, and its place from 0 as n.
	InRows, NumberedRows string
	Rows                 func(n int, rowID func(int) []byte) any
	// InQuery is the format of what, after a column, says that it is among a small query's values.
	InQuery string

	// The types of text that sorts by its bytes, and of 16 bytes.
	BytewiseText, UUID string
	// The formats that show a UUID as 32 digits, text as JSON, and a time as people read it.
	UUIDText, AsJSON, TimeText string
}
