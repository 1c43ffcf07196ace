package expr

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"cartouche/internal/suggest"
	"cartouche/nls"
)

// Error is a fault in the text of an expression or statement.
type Error struct {
	// Position counts characters from 1. It is 0 for a node that a program made.
	Position int
	Err      error

	at position
}

func (e *Error) Error() string {
	const shown = 80
	source := e.at.source
	before := source[:e.at.offset]
	switch {
	case e.Position == 0:
		return e.Err.Error()
	case strings.Contains(strings.TrimSpace(source), "\n"):
		start := strings.LastIndexByte(before, '\n') + 1
		rest, _, _ := strings.Cut(source[len(before):], "\n")
		return fmt.Sprintf("%v (at line %d, character %d: %.40q)", e.Err, strings.Count(before, "\n")+1,
			utf8.RuneCountInString(before[start:])+1, strings.TrimSpace(rest))
	case e.Position > shown:
		return fmt.Sprintf("%v (at character %d: %.40q)", e.Err, e.Position, source[len(before):])
	}
	return fmt.Sprintf("%v (at character %d of %.*q)", e.Err, e.Position, shown, source)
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

// position is a byte of some source text. One tree may join nodes of several texts.
type position struct {
	source string
	offset int
}

func (at position) wrap(err error) *Error {
	e := &Error{Err: err, at: at}
	if at.source != "" {
		e.Position = utf8.RuneCountInString(at.source[:at.offset]) + 1
	}
	return e
}

// fail abandons a compilation because of what stands at a position.
func fail(at position, format string, args ...any) { check(at, fmt.Errorf(format, args...)) }

func check(at position, err error) {
	if err != nil {
		panic(at.wrap(err))
	}
}

// attempt runs work that may fail, and returns what it failed with.
func attempt(work func()) (err error) {
	defer func() {
		switch e := recover().(type) {
		case nil:
		case *Error:
			err = e
		default:
			panic(e)
		}
	}()
	work()
	return nil
}
