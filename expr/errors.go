package expr

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"cartouche/internal/suggest"
	"cartouche/nls"
)

// Error is a fault in the text of an expression.
type Error struct {
	// Position counts characters from 1.
	Position int
	Err      error

	source string
	offset int
}

func (e *Error) Error() string {
	return fmt.Sprintf("%v (at character %d of %.80q)", e.Err, e.Position, e.source)
}

func (e *Error) Unwrap() error { return e.Err }

// RowError says why an expression has no value for one row of a batch.
type RowError struct {
	Row int
	Err error
}

func (e *RowError) Error() string { return e.Err.Error() }
func (e *RowError) Unwrap() error { return e.Err }

// NoSuchColumn returns the error for a name that is not among names, with the
// nearest one that is.
func NoSuchColumn(name string, names []string) error {
	err := nls.Errorf(nls.NoSuchColumn, name)
	if nearest := suggest.Nearest(name, names); nearest != "" {
		return nls.Errorf(nls.DidYouMean, err, nearest)
	}
	if len(names) == 0 {
		return err
	}
	const shown = 20
	if len(names) > shown {
		names = append(names[:shown:shown], "…")
	}
	return nls.Errorf(nls.Choices, err, strings.Join(names, ", "))
}

// fail abandons a compilation because of what stands at a byte offset.
func fail(at int, format string, args ...any) { check(at, fmt.Errorf(format, args...)) }

func check(at int, err error) {
	if err != nil {
		panic(&Error{Err: err, offset: at})
	}
}

// attempt runs one compilation of source, and returns what it failed with.
func attempt(source string, compile func()) (err error) {
	defer func() {
		switch e := recover().(type) {
		case nil:
		case *Error:
			e.source, e.Position = source, utf8.RuneCountInString(source[:e.offset])+1
			err = e
		default:
			panic(e)
		}
	}()
	compile()
	return nil
}
