package layer

import (
	"errors"

	"cartouche/internal/suggest"
	"cartouche/layer/driver"
	"cartouche/nls"
)

// Errors to be tested with errors.Is.
var (
	// ErrDenied means that the database refuses the store's user.
	ErrDenied = driver.ErrReadOnly
	// ErrStandby is the ErrDenied of a write to a PostgreSQL standby.
	ErrStandby = driver.ErrStandby
	// ErrBusy means that another transaction has what one needs that does not wait.
	ErrBusy = driver.ErrBusy
	// ErrInDoubt means that a commit got no answer, so the change may have been made.
	ErrInDoubt = driver.ErrInDoubt
	// ErrMoved means that a layer was replaced while it was being read. A new snapshot will do.
	ErrMoved = driver.ErrMoved
	// ErrNoTable means that a table of the store is missing.
	ErrNoTable = driver.ErrNoTable
)

// ValueError means that a column cannot hold a value as it is.
type ValueError = driver.ValueError

// IsConstraint reports whether a column's type, a constraint or a trigger refused a row.
func IsConstraint(err error) bool { return driver.IsConstraint(err) }

// IsDenied reports whether the database refused the user, even at logging in.
func IsDenied(err error) bool { return driver.IsDenied(err) }

// IsDatabaseError reports whether err is the database's own, whose text may tell of any table.
func IsDatabaseError(err error) bool { return driver.State(err) != "" }

// NoStoreError means that the store's file does not exist.
type NoStoreError struct{ error }

func (e *NoStoreError) Unwrap() error { return e.error }

// IsNoStore reports whether err is or wraps a *NoStoreError.
func IsNoStore(err error) bool {
	_, missing := errors.AsType[*NoStoreError](err)
	return missing
}

// NotFoundError means that the store has no such layer.
type NotFoundError struct{ error }

func (e *NotFoundError) Unwrap() error { return e.error }

// IsNotFound reports whether err is or wraps a *NotFoundError.
func IsNotFound(err error) bool {
	_, missing := errors.AsType[*NotFoundError](err)
	return missing
}

// NoSuchLayer returns a *NotFoundError that suggests no other name, which a client may have no right to know.
func NoSuchLayer(name string) error { return notFound(name, nil) }

func notFound(name string, layers []string) error {
	err := nls.Errorf(nls.NoSuchLayer, name)
	if near := suggest.Nearest(name, layers); near != "" {
		err = nls.Errorf(nls.DidYouMean, err, near)
	}
	return &NotFoundError{err}
}
