package sqlite

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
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
	case sdo.Binary:
		return "blob"
	}
	return "text"
}

// typeOf follows SQLite's rules of affinity, for columns that plain SQL added.
func typeOf(declared string) sdo.Type {
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(strings.ToLower(declared), part) })
	}
	switch {
	case has("int"):
		return sdo.Integer
	case has("blob"):
		return sdo.Binary
	case has("real", "floa", "doub", "num", "dec"):
		return sdo.Real
	}
	return sdo.Text
}

// Column makes a number column refuse other values, as a strict table would.
// Clients before SQLite 3.37 cannot open a file that has one of those.
func (t *tx) Column(table driver.Table, f sdo.Field) string {
	name, typeName := driver.Quote(f.Name), t.TypeName(f.Type)
	switch {
	case table.Geometry && f.Type == sdo.Real:
		return f.Name // with no type, since a real column would turn -0 into 0
	case slices.Contains(table.Key, slices.Index(table.Fields, f)):
		return f.Name + " integer not null"
	case typeName != "integer" && typeName != "real" || table.Geometry:
		return name + " " + typeName
	}
	return fmt.Sprintf("%s %s check (typeof(%[1]s) in ('%[2]s','null'))", name, typeName)
}

func (t *tx) Create(ctx context.Context, table driver.Table) error {
	columns := driver.List(table.Fields, func(f sdo.Field) string { return t.Column(table, f) })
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

var oneText = []sdo.Field{{Type: sdo.Text}}

func (t *tx) Exists(ctx context.Context, names ...string) (bool, error) {
	rows, err := t.Query(ctx, oneText, "select name from sqlite_schema where name collate nocase in ("+driver.List(names, driver.Literal)+")")
	return err == nil && rows.Len() > 0, err
}

var triggerEvents = []string{"insert", "updating", "update", "delete", "replace"}

func triggerName(table driver.Table, event string) string {
	return driver.Quote("cartouche_" + table.Name + "_" + event)
}

// triggers returns the statements that watch a table, as SQLite stores them. They
// use nothing new, since any client may run them. Every client also parses them
// on opening the file, so the long expression for a row stands once, in a view.
func triggers(layer int64, table driver.Table) []string {
	name, view, key := driver.Quote(table.Name), triggerName(table, "rows"), table.Columns(table.Key)
	at := func(row string) string {
		return fmt.Sprintf("from %s where (%s) = (%s.%s)", view, key, row, strings.ReplaceAll(key, ",", ","+row+"."))
	}
	log := func(operation, side, row string) string {
		return fmt.Sprintf("insert into cartouche_changes (layer_id,part,operation,%[1]s_gid,%[1]s_row) select %d,'%s','%s',sdo_gid,image %s",
			side, layer, table.Part(), operation, at(row))
	}
	bodies := [][2]string{
		{"after insert", log("insert", "new", "new")},
		{"before update", log("update", "old", "old")},
		{"after update", "update cartouche_changes set new_gid = new.sdo_gid, new_row = (select image " + at("new") + ") where id = (select id from cartouche_changes" +
			fmt.Sprintf(" where layer_id = %d and scn is null and old_gid = old.sdo_gid and new_gid is null and operation = 'update' order by id desc)", layer)},
		{"before delete", log("delete", "old", "old")},
		{"before insert", log("replace", "old", "new")}, // INSERT OR REPLACE deletes without a trigger
	}
	statements := []string{fmt.Sprintf("CREATE VIEW %s as select %s, %s image from %s", view, key, rowJSON(table), name)}
	for i, event := range triggerEvents {
		statements = append(statements, fmt.Sprintf("CREATE TRIGGER %s %s on %s begin %s; end", triggerName(table, event), bodies[i][0], name, bodies[i][1]))
	}
	return statements
}

// rowJSON returns SQL for a row as JSON. json_object would round reals to 15
// digits in older clients, and takes too few arguments.
func rowJSON(table driver.Table) string {
	var pieces []string
	opening := "{"
	for fields := range slices.Chunk(table.Fields, 100) {
		layout := driver.List(fields, func(f sdo.Field) string { return strings.ReplaceAll(strconv.Quote(f.Name), "%", "%%") + ":%s" })
		pieces = append(pieces, "printf("+driver.Literal(opening+layout)+","+driver.List(fields, func(f sdo.Field) string {
			switch value := driver.Quote(f.Name); {
			case f.Type == sdo.Real && table.Geometry:
				return "quote(" + value + ")"
			case f.Type == sdo.Real:
				return "lower(quote(" + value + "))"
			case f.Type == sdo.Binary:
				return "case when " + value + ` is null then 'null' else '"\\x'||hex(` + value + `)||'"' end`
			default:
				return "json_quote(" + value + ")"
			}
		})+")")
		opening = ","
	}
	if table.Geometry {
		return "replace(" + strings.Join(pieces, "||") + "||'}','NULL','null')"
	}
	return strings.Join(pieces, "||") + "||'}'"
}

func (t *tx) Watch(ctx context.Context, layer int64, table driver.Table) error {
	if err := t.Unwatch(ctx, table); err != nil {
		return err
	}
	return t.Exec(ctx, strings.Join(triggers(layer, table), ";"))
}

func (t *tx) Unwatch(ctx context.Context, table driver.Table) error {
	sql := "drop view if exists " + triggerName(table, "rows") + ";"
	for _, event := range triggerEvents {
		sql += "drop trigger if exists " + triggerName(table, event) + ";"
	}
	return t.Exec(ctx, sql)
}

func (t *tx) Quietly(ctx context.Context, layer int64, tables []driver.Table, work func() error) (err error) {
	for _, table := range tables {
		err = errors.Join(err, t.Unwatch(ctx, table))
	}
	if err == nil {
		err = work()
	}
	for i := 0; i < len(tables) && err == nil; i++ {
		err = t.Watch(ctx, layer, tables[i])
	}
	return err
}

func (t *tx) Inspect(ctx context.Context, layer int64, tables ...driver.Table) (in driver.Inspection, err error) {
	columns, _, err := t.conn.Prepare("select * from " + driver.Quote(tables[0].Name))
	if err != nil {
		return in, translate(err)
	}
	defer columns.Close()
	for i := range columns.ColumnCount() {
		in.Columns = append(in.Columns, sdo.Field{Name: columns.ColumnName(i), Type: typeOf(columns.ColumnDeclType(i))})
	}
	rows, err := t.Query(ctx, oneText, "select sql from sqlite_schema where type <> 'index' and tbl_name in ("+
		driver.List(tables, func(t driver.Table) string {
			return driver.Literal(t.Name) + "," + driver.Literal("cartouche_"+t.Name+"_rows")
		})+") order by name")
	if err != nil {
		return in, err
	}
	definitions := rows.Columns[0].Bytes
	layout := fnv.New64a()
	_, _ = layout.Write(definitions)
	in.Layout, in.Watched = strconv.FormatUint(layout.Sum64(), 36), true
	for _, table := range tables {
		if !table.Geometry {
			table.Fields = in.Columns
		}
		for _, trigger := range triggers(layer, table) {
			in.Watched = in.Watched && bytes.Contains(definitions, []byte(trigger))
		}
	}
	for i := 1; i < len(tables) && !in.Watched && err == nil; i++ { // the triggers may have gone with their table
		err = t.Exec(ctx, "select 1 from "+driver.Quote(tables[i].Name)+" limit 0")
	}
	return in, err
}
