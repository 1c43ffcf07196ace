package sqlite

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cartouche/layer/driver"
	"cartouche/sdo"
)

// TypeName stores dates and times as ISO 8601 text.
func (t *tx) TypeName(of sdo.Type) string {
	switch of {
	case sdo.Integer, sdo.Boolean:
		return "integer"
	case sdo.Real:
		return "real"
	case sdo.Binary, sdo.WKB:
		return "blob"
	case sdo.Decimal:
		return "decimal text" // whose affinity is text, so that it keeps its digits
	}
	return "text"
}

// typeOf follows SQLite's rules of affinity, for columns that plain SQL added.
func typeOf(declared string) sdo.Type {
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool {
			return strings.Contains(strings.ToLower(declared), part)
		})
	}
	switch {
	case has("int"):
		return sdo.Integer
	case has("blob"):
		return sdo.Binary
	case has("num", "dec") && has("text"), isWideNumeric(declared):
		return sdo.Decimal
	case has("real", "floa", "doub", "num", "dec"):
		return sdo.Real
	}
	return sdo.Text
}

// Column makes a number column refuse other values, as a strict table would.
// Clients before SQLite 3.37 cannot open a file that has one of those.
func (t *tx) Column(table driver.Table, f sdo.Field) string {
	return t.column(table, f, "")
}

// column puts a comment after the name of an attribute.
func (t *tx) column(table driver.Table, f sdo.Field, comment string) string {
	name, typeName := driver.Quote(f.Name), t.TypeName(f.Type)
	switch {
	case table.Geometry && f.Type == sdo.Real:
		return f.Name // with no type, since a real column would turn -0 into 0
	case slices.Contains(table.Key, slices.Index(table.Fields, f)):
		return f.Name + " integer not null"
	case typeName != "integer" && typeName != "real" || table.Geometry:
		return name + comment + " " + typeName
	}
	return fmt.Sprintf("%s%s %s check (typeof(%[1]s) in ('%[3]s','null'))", name, comment, typeName)
}

func (t *tx) Create(ctx context.Context, table driver.Table) error {
	for _, f := range table.Fields {
		t.noteNumeric(table.Name, f.Name, false)
	}
	columns := driver.List(table.Fields, func(f sdo.Field) string {
		if table.HasAttributes() {
			return t.column(table, f, " "+tag(slices.Index(table.Fields, f)))
		}
		return t.Column(table, f)
	})
	name, options := driver.Quote(table.Name), ""
	if len(table.Key) > 0 {
		columns += ", primary key (" + table.Columns(table.Key) + ")"
	}
	if len(table.Key) > 1 {
		options = "without rowid"
	}
	definition := fmt.Sprintf("create table %s (%s) %s", name, columns, options)
	if err := t.setAside(ctx, table); err != nil {
		return err
	}
	if t.bulk.empty == nil {
		t.bulk.empty = map[string]string{}
	}
	t.bulk.empty[table.Name] = definition
	return t.Exec(ctx, "drop table if exists main."+name+";"+definition)
}

func (t *tx) Exists(ctx context.Context, names ...string) (bool, error) {
	if len(names) == 1 && layerOf(names[0]) == "" { // sqlite_schema has no index
		_, err := t.Query(ctx, nil, "select 1 from "+driver.Quote(names[0])+" limit 0")
		if errors.Is(err, driver.ErrNoTable) {
			return false, nil
		}
		return err == nil, err
	}
	return driver.Any(ctx, t,
		"select name from sqlite_schema where name collate nocase in ("+driver.List(names, driver.Literal)+")")
}
