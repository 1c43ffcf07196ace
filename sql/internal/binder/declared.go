package binder

import (
	"cmp"

	"cartouche/expr"
	"cartouche/sdo"
	"cartouche/sql/internal/logical"
	"cartouche/sql/syntax"
)

// declaredColumns returns the columns of a source, which have no values yet, and their declarations.
// A geometry that SQL has named answers to that name alone.
func declaredColumns(info sdo.Info) (columns []column, declared []sdo.Declaration) {
	declared = append([]sdo.Declaration{{Field: sdo.GIDField}}, info.Declarations()...)
	for _, d := range declared {
		isGeom := d.Name == "" && info.Schema.Index(d.Field) == info.Schema.Geometry()
		columns = append(columns, column{name: cmp.Or(d.Name, d.Field), hidden: d.Field == sdo.GIDField, isGeom: isGeom})
	}
	return named("", syntax.Alias{}, columns).columns, declared
}

// sourceColumns returns the columns of a source that has a variable for each field.
func sourceColumns(info sdo.Info, variables []*logical.Variable) []column {
	columns, declared := declaredColumns(info)
	for i, d := range declared {
		columns[i].value = variables[info.Schema.Index(d.Field)].Node()
		if d.Type == "" {
			continue
		}
		if t := must(syntax.ParseType(d.Type)); t.Class != expr.ClassPlain {
			columns[i].value = expr.Cast(columns[i].value, t.Type)
		}
	}
	return columns
}

// FindColumn returns the column of a table that a statement means by a name.
func FindColumn(table sdo.Info, name syntax.Identifier) (sdo.Declaration, error) {
	columns, declared := declaredColumns(table)
	places := matches(columns, name.Name)
	if len(places) != 1 {
		return sdo.Declaration{}, name.Errorf("%s has %w", table.Name, expr.NoSuchColumn(name.Name, namesOf(columns)))
	}
	return declared[places[0]], nil
}

// HasColumn reports whether a column of a table answers to a name, or its field has it.
func HasColumn(table sdo.Info, name string) bool {
	columns, _ := declaredColumns(table)
	return matches(columns, name) != nil || table.Schema.Index(name) >= 0
}
