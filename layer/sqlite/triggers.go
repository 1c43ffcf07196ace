package sqlite

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cartouche/layer/driver"
	"cartouche/sdo"
)

// The triggers use nothing new, since any client may run them. Every client also parses
// them on opening the file, so the long expression for a row stands once, in a view.

var triggerEvents = []string{"insert", "updating", "update", "delete", "replace"}

func ownName(table driver.Table, event string) string { return "cartouche_" + table.Name + "_" + event }

func triggerName(table driver.Table, event string) string { return driver.Quote(ownName(table, event)) }

// object is a view or a trigger, in pieces that make its text as SQLite stores it.
type object struct {
	name string
	// One that has the head and the tail logs every row that a statement names,
	// whatever lies between them.
	head, middle, tail string
	// guards are those statements of the middle that log what a write may displace.
	guards []string
}

func (o object) sql() string { return o.head + o.middle + o.tail }

func (o object) isView() bool { return strings.HasPrefix(o.head, "CREATE VIEW") }

func (o object) drop() string {
	if o.isView() {
		return "drop view if exists " + driver.Quote(o.name) + ";"
	}
	return "drop trigger if exists " + driver.Quote(o.name) + ";"
}

// watchers returns the view and the triggers of a table with some unique indexes.
func watchers(layer int64, table driver.Table, indexes []uniqueIndex, renumbers bool) []object {
	name, view, key := driver.Quote(table.Name), triggerName(table, "rows"), table.Columns(table.Key)
	keyOf := func(row string) string { return "(" + row + "." + strings.ReplaceAll(key, ",", ","+row+".") + ")" }
	at := func(row string) string { return fmt.Sprintf("from %s where (%s) = %s", view, key, keyOf(row)) }
	log := func(operation, side, rows string) string {
		return fmt.Sprintf("insert into cartouche_changes (layer_id,part,operation,%[1]s_gid,%[1]s_row) select "+
			"%d,'%s','%s',sdo_gid,image %s",
			side, layer, table.Part(), operation, rows)
	}
	trigger := func(event, when, body string) object {
		return object{name: ownName(table, event), tail: body + "; end",
			head: fmt.Sprintf("CREATE TRIGGER %s %s on %s begin ", triggerName(table, event), when, name)}
	}
	// OR REPLACE deletes the rows in its way with no trigger, so they are logged beforehand.
	inserting := trigger("replace", "before insert", log("replace", "old", at("new")))
	updating := trigger("updating", "before update", log("update", "old", at("old")))
	others := fmt.Sprintf(" and (%s) <> %s;", key, keyOf("old"))
	updating.middle = log("replace", "old", at("new")) + others
	for _, index := range indexes {
		guard := log("replace", "old",
			fmt.Sprintf("from %s where (%s) in (select %[2]s from %s where %s)", view, key, name, index.clash(table)))
		inserting.middle += guard + ";"
		updating.middle += guard + others
		inserting.guards = append(inserting.guards, guard)
	}
	inserted := trigger("insert", "after insert", log("insert", "new", at("new")))
	if renumbers {
		before, after := renumbering(layer, table)
		inserting.middle += before
		inserted.middle = after
	}
	return []object{
		{name: ownName(table, "rows"), head: fmt.Sprintf("CREATE VIEW %s as select %s, ", view, key),
			middle: rowJSON(table), tail: " image from " + name},
		inserted,
		updating,
		trigger("update", "after update", "update cartouche_changes set new_gid = new.sdo_gid, new_row = (select image "+
			at("new")+") where id = (select id from cartouche_changes"+
			fmt.Sprintf(" where layer_id = %d and scn is null and old_gid = old.sdo_gid and new_gid is null and "+
				"operation = 'update' order by id desc)", layer)),
		trigger("delete", "before delete", log("delete", "old", at("old"))),
		inserting,
	}
}

// uniqueIndex is one that plain SQL has made, as the SQL of its terms and its condition.
type uniqueIndex struct {
	terms []string
	where string
	// words has the names that the terms use.
	words []string
}

func parseUniqueIndex(sql string) (index uniqueIndex) {
	terms, rest := listOf(sql)
	for _, term := range terms {
		term = slices.DeleteFunc(term, func(t token) bool { return t.is("asc", "desc") })
		index.terms = append(index.terms, spell(term))
		for _, t := range term {
			index.words = append(index.words, t.name())
		}
	}
	if where := slices.IndexFunc(rest, func(t token) bool { return t.is("where") }); where >= 0 {
		index.where = spell(rest[where+1:])
	}
	return index
}

// clash returns a condition, for a trigger, on the rows that have the new row's place in the index.
func (index uniqueIndex) clash(table driver.Table) string {
	values := []string{"1"}
	for _, f := range table.Fields {
		if slices.ContainsFunc(index.words, func(word string) bool { return strings.EqualFold(word, f.Name) }) {
			values = append(values, fmt.Sprintf("new.%s as %[1]s", driver.Quote(f.Name)))
		}
	}
	var conditions []string
	for _, term := range index.terms {
		conditions = append(conditions,
			fmt.Sprintf("(%s) = (select %[1]s from (select %s))", term, strings.Join(values, ",")))
	}
	if index.where != "" {
		conditions = append(conditions, "("+index.where+")")
	}
	return strings.Join(conditions, " and ")
}

// rowJSON returns SQL for a row as JSON. json_object would round reals to 15
// digits in older clients, and takes too few arguments.
func rowJSON(table driver.Table) string {
	var pieces []string
	opening := "{"
	for fields := range slices.Chunk(table.Fields, 100) {
		layout := driver.List(fields, func(f sdo.Field) string {
			return strings.ReplaceAll(strconv.Quote(f.Name), "%", "%%") + ":%s"
		})
		pieces = append(pieces, "printf("+driver.Literal(opening+layout)+","+driver.List(fields, func(f sdo.Field) string {
			switch value := driver.Quote(f.Name); {
			case f.Type == sdo.Real && table.Geometry:
				return "quote(" + value + ")"
			case f.Type == sdo.Real:
				return "lower(quote(" + value + "))"
			case f.Type == sdo.Decimal:
				return "case typeof(" + value + ") when 'real' then lower(quote(" + value + ")) else json_quote(cast(" +
					value + " as text)) end"
			case f.Type == sdo.Binary || f.Type == sdo.WKB:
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

// Watch leaves alone what is right already, since each statement reads all of sqlite_schema.
func (t *tx) Watch(ctx context.Context, layer int64, table driver.Table) error {
	found, err := t.readSchema(ctx, table)
	if err != nil {
		return err
	}
	renumbers, err := t.needsRenumbering(ctx, table)
	if err == nil && renumbers {
		err = t.prepareRenumbering(ctx, layer)
	}
	retagged := false
	if err == nil && !table.Geometry {
		retagged, err = t.tagColumns(ctx, table.Name, found.definitions[table.Name])
	}
	for _, o := range watchers(layer, table, found.indexes[table.Name], renumbers) {
		if err == nil && (found.definitions[o.name] != o.sql() || retagged && o.isView()) {
			err = t.Exec(ctx, o.drop()+o.sql())
		}
	}
	return err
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
