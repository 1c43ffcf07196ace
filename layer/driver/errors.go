package driver

import (
	"errors"
	"fmt"
	"slices"
)

// Errors that package layer acts on.
var (
	ErrNoTable  = errors.New("no such table")
	ErrBusy     = errors.New("another process is writing")
	ErrReadOnly = errors.New("the store is read-only")
	ErrNoFeed   = errors.New("the store has no change feed")
	// ErrStandby comes with ErrReadOnly from a server that follows another.
	ErrStandby = errors.New("the database is a standby, which can only be read")
	// ErrMoved means that a table was replaced after the transaction began, or that
	// its snapshot is otherwise of no more use. A new one will do.
	ErrMoved = errors.New("the layer was replaced while it was being opened")
)

// ErrInDoubt means that a commit got no answer, and the database could not be asked.
var ErrInDoubt = errors.New("it is not known whether the change was made")

// ValueError means that a column cannot hold a value as it is.
type ValueError struct{ error }

// ValueErrorf returns a ValueError.
func ValueErrorf(format string, args ...any) error { return ValueError{fmt.Errorf(format, args...)} }

// Unsuited is the error for something of a replaced table that the new one cannot be given.
func Unsuited(table, what string, reason error) error {
	return fmt.Errorf(
		"table %s has %s, which does not suit what would replace it: mend the data, or drop that with SQL (%w)",
		table, what, reason)
}

// GeneralState is the SQLSTATE of an error with no class of its own.
const GeneralState = "HY000"

// State returns the SQLSTATE of an error that the database itself gave, or "". The
// SQLite driver gives its errors the states that PostgreSQL would.
func State(err error) string {
	var failure interface{ SQLState() string }
	if errors.As(err, &failure) {
		return failure.SQLState()
	}
	return ""
}

func inClass(err error, classes ...string) bool {
	state := State(err)
	return len(state) >= 2 && slices.Contains(classes, state[:2])
}

// IsConstraint reports whether a column's type, a constraint or a trigger refused a row.
func IsConstraint(err error) bool { return inClass(err, "22", "23", "P0") }

// IsDuplicate reports whether a unique key refused a row.
func IsDuplicate(err error) bool { return State(err) == "23505" }

// IsDeadlock reports whether the database ended the transaction to let another go on.
func IsDeadlock(err error) bool { return State(err) == "40P01" }

// IsDenied reports whether the database refused the user, even at logging in.
func IsDenied(err error) bool {
	return errors.Is(err, ErrReadOnly) || inClass(err, "28") || State(err) == "42501"
}

// IsTransient reports whether a statement failed for its circumstances: a lock, a lost
// connection, a deadlock, a lack of room or rights, and the like.
func IsTransient(err error) bool {
	return errors.Is(err, ErrBusy) || State(err) == "42501" ||
		inClass(err, "08", "25", "28", "40", "53", "55", "57", "58", "XX")
}

// IsRejected reports whether the database refused a statement for what it says, so that
// trying again will not help.
func IsRejected(err error) bool {
	return State(err) != "" && State(err) != GeneralState && !IsTransient(err)
}
