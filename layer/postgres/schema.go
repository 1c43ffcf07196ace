package postgres

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"

	"cartouche/layer/driver"
	"cartouche/sdo"

	"github.com/jackc/pgx/v5/pgtype"
)

var typeNames = [...]string{sdo.Text: "text", sdo.Integer: "bigint", sdo.Real: "double precision", sdo.Boolean: "boolean",
	sdo.Date: "date", sdo.Timestamp: "timestamp", sdo.Instant: "timestamptz", sdo.JSON: "json", sdo.Binary: "bytea"}

func (t *tx) TypeName(of sdo.Type) string { return typeNames[of] }

func (t *tx) Column(_ driver.Table, f sdo.Field) string {
	return driver.Quote(f.Name) + " " + t.TypeName(f.Type)
}

func typeOf(oid int64) sdo.Type {
	switch oid {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		return sdo.Integer
	case pgtype.Float4OID, pgtype.Float8OID, pgtype.NumericOID:
		return sdo.Real
	case pgtype.BoolOID:
		return sdo.Boolean
	case pgtype.DateOID:
		return sdo.Date
	case pgtype.TimestampOID:
		return sdo.Timestamp
	case pgtype.TimestamptzOID:
		return sdo.Instant
	case pgtype.JSONOID, pgtype.JSONBOID:
		return sdo.JSON
	case pgtype.ByteaOID:
		return sdo.Binary
	}
	return sdo.Text
}

// Create gives the table a passing name, so that readers of the table it
// replaces are held up only at the very end.
func (t *tx) Create(ctx context.Context, table driver.Table) error {
	columns := driver.List(table.Fields, func(f sdo.Field) string { return t.Column(table, f) })
	t.setForeign(table.Name, nil)
	if t.staged == nil {
		t.staged = map[string]string{}
	}
	t.staged[table.Name] = fmt.Sprintf("cartouche_new_%x", rand.Uint64())
	if err := t.Exec(ctx, fmt.Sprintf("create table %s (%s)", t.staged[table.Name], columns)); err != nil {
		return err
	}
	return t.distribute(ctx, table)
}

// Publish indexes the tables in bulk, and then swaps them in. They inherit the
// Additions of the ones they replace.
func (t *tx) Publish(ctx context.Context, tables ...driver.Table) error {
	var index, drop, swap string
	var names []string
	for _, table := range tables {
		staged, name := t.staged[table.Name], driver.Quote(table.Name)
		delete(t.staged, table.Name)
		if len(table.Key) > 0 {
			index += fmt.Sprintf("alter table %s add primary key (%s);", staged, table.Columns(table.Key))
		}
		names, swap = append(names, name), swap+fmt.Sprintf("alter table %s rename to %s;", staged, name)
	}
	old, err := driver.Texts(t.Query(ctx, driver.Fields("t"), "select name from (select quote_ident(current_schema()) || '.' || unnest($1::text[]) as name) names where to_regclass(name) is not null", textArray(names)))
	if err != nil {
		return err
	}
	var additions Additions
	if len(old) > 0 {
		if additions, err = AdditionsTo(ctx, t, old...); err != nil {
			return err
		}
		for _, name := range old { // in the order that readers lock them, or the two could deadlock
			drop += "drop table " + name + ";"
		}
	}
	if err := t.Exec(ctx, index+drop+swap); err != nil {
		return err
	}
	return additions.Restore(ctx, t)
}

func (t *tx) Exists(ctx context.Context, names ...string) (bool, error) {
	list := driver.List(names, driver.Literal)
	found, err := t.Query(ctx, driver.Fields("ff"), `select exists (select from pg_class where pg_table_is_visible(oid) and relname in (`+list+`))
		or exists (select from pg_type where typnamespace = current_schema()::regnamespace and typname in (`+list+`)),
		exists (select from pg_class where pg_table_is_visible(oid) and relname = 'cartouche_shards')`)
	if err == nil && found.Columns[1].Ints[0] != 0 && !t.distributed && t.access != driver.Read {
		t.distributed = true // another writer has made the store since this one began
		err = t.joinWorkers(ctx)
	}
	return err == nil && found.Columns[0].Ints[0] != 0, err
}

var inspection = []sdo.Field{{Type: sdo.Text}, {Type: sdo.Integer}, {Type: sdo.Text}, {Type: sdo.Boolean}, {Type: sdo.Boolean},
	{Type: sdo.Text}, {Type: sdo.Text}, {Type: sdo.Boolean}}

func (t *tx) Inspect(ctx context.Context, _ int64, tables ...driver.Table) (in driver.Inspection, err error) {
	if err := t.involveWorkers(ctx); err != nil {
		return in, err
	}
	if err := t.Exec(ctx, lock(tables, "access share")); err != nil {
		return in, err
	}
	in.Watched = true
	asWatchLeft := "every(tgenabled = 'A' and (select " + atHome + " from pg_proc where oid = tgfoid))"
	if t.distributed {
		asWatchLeft = asWatchLeftOnCitus
	}
	for i, table := range tables {
		// The name finds the newest table, but pg_class shows only what the snapshot
		// sees. A rewrite changes relfilenode, and a spell of being disabled changes
		// a trigger's xmin.
		rows, err := t.Query(ctx, inspection, `with triggers as materialized (
				select string_agg(xmin::text, ' ') versions, count(*) = 2 and `+asWatchLeft+` watched from pg_trigger
				where tgrelid = $1::regclass and tgname in ('cartouche_rows', 'cartouche_truncate'))
			select attname::text, atttypid::bigint, concat_ws(' ', relfilenode, versions), watched,
				relrowsecurity or not has_table_privilege(c.oid, 'select'),
				case when `+isForeign+` then format_type(atttypid, atttypmod) end, format_type(atttypid, -1), attgenerated <> ''
			from pg_class c join pg_attribute on attrelid = c.oid and attnum > 0 and not attisdropped and (attnum = 1 or $2), triggers
			where c.oid = $1::regclass order by attnum`, driver.Quote(table.Name), strconv.FormatBool(i == 0))
		if err != nil {
			return in, err
		}
		if rows.Len() == 0 {
			return in, driver.ErrMoved
		}
		c := rows.Columns
		in.Layout += string(c[2].BytesAt(0)) + ";"
		in.Watched, in.Restricted = in.Watched && c[3].Ints[0] != 0, in.Restricted || c[4].Ints[0] != 0
		if i > 0 {
			continue
		}
		foreigners := map[string]foreign{}
		for row := range rows.Len() {
			name := string(c[0].BytesAt(row))
			if in.Columns = append(in.Columns, sdo.Field{Name: name, Type: typeOf(c[1].Ints[row])}); !c[5].IsNull(row) {
				foreigners[name] = foreign{string(c[5].BytesAt(row)), string(c[6].BytesAt(row)), c[7].Ints[row] != 0}
			}
		}
		t.setForeign(table.Name, foreigners)
	}
	return in, nil
}
