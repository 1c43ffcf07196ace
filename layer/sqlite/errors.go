package sqlite

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"cartouche/internal/scratch"
	"cartouche/layer/driver"

	"github.com/ncruces/go-sqlite3"
)

func isFull(err error) bool {
	return errors.Is(err, sqlite3.FULL) || errors.Is(err, sqlite3.IOERR_SHMSIZE) || scratch.IsFull(err)
}

// translate marks the errors that callers act on.
func translate(err error) error {
	if err == nil {
		return nil
	}
	if code := sqlite3.ErrorCode(0); errors.As(err, &code) {
		err = stateError{err}
	}
	switch {
	case errors.Is(err, sqlite3.INTERRUPT):
		return context.Canceled
	case errors.Is(err, sqlite3.BUSY):
		return fmt.Errorf("%w (%w)", driver.ErrBusy, err)
	case errors.Is(err, sqlite3.READONLY):
		return fmt.Errorf("%w (%w)", driver.ErrReadOnly, err)
	case isFull(err):
		return fmt.Errorf("the disk has no room for the store, or for temporary files: free some space and try again (%w)",
			err)
	case errors.Is(err, sqlite3.IOERR_WRITE): // SQLite does not always pass the reason on
		return fmt.Errorf("the disk refused a write: if it or your quota is full, free some space and try again (%w)", err)
	case strings.Contains(err.Error(), "no such table"):
		return fmt.Errorf("%w (%w)", driver.ErrNoTable, err)
	}
	return err
}

// stateError gives an error of SQLite's the SQLSTATE that driver.State reads.
type stateError struct{ error }

func (e stateError) Unwrap() error { return e.error }

func (e stateError) SQLState() string {
	switch {
	case errors.Is(e.error, sqlite3.CONSTRAINT_UNIQUE), errors.Is(e.error, sqlite3.CONSTRAINT_PRIMARYKEY):
		return "23505"
	case errors.Is(e.error, sqlite3.CONSTRAINT):
		return "23000"
	}
	return driver.GeneralState
}
