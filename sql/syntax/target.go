package syntax

import (
	"errors"

	"cartouche/expr"
)

// Target returns the table that a statement makes, changes or removes, if there is one.
func Target(statement Statement) (name TableName, found bool) {
	switch s := statement.(type) {
	case *CreateTable:
		return s.Name, true
	case *Insert:
		return s.Target, true
	case *Update:
		return s.Target.Name, true
	case *Delete:
		return s.Target.Name, true
	case *AddColumn:
		return s.Target, true
	case *DropTable:
		return s.Name, true
	}
	return name, false
}

// Blame points an error at a statement, unless it has a position already.
func Blame(statement Statement, err error) error {
	if e, ok := errors.AsType[*expr.Error](err); ok && e.Position > 0 {
		return err
	}
	switch s := statement.(type) {
	case *Query:
		return s.Errorf("%w", err)
	case *Explain:
		return s.Query.Errorf("%w", err)
	}
	name, _ := Target(statement)
	return name.Errorf("%w", err)
}
