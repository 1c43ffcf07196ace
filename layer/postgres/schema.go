package postgres

import (
	"context"
	"fmt"
	"math/rand/v2"

	"cartouche/layer/driver"
	"cartouche/sdo"

	"github.com/jackc/pgx/v5/pgtype"
)

var typeNames = [...]string{sdo.Text: "text", sdo.Integer: "bigint", sdo.Real: "double precision", sdo.Boolean: "boolean",
	sdo.Date: "date", sdo.Timestamp: "timestamp", sdo.Instant: "timestamptz", sdo.JSON: "json", sdo.Binary: "bytea",
	sdo.Shape: "bytea", sdo.Decimal: "numeric", sdo.WKB: "bytea"}

func (t *tx) TypeName(of sdo.Type) string { return typeNames[of] }

func (t *tx) Column(_ driver.Table, f sdo.Field) string {
	return driver.Quote(f.Name) + " " + t.TypeName(f.Type)
}

func typeOf(oid int64) sdo.Type {
	switch oid {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		return sdo.Integer
	case pgtype.Float4OID, pgtype.Float8OID:
		return sdo.Real
	case pgtype.NumericOID:
		return sdo.Decimal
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
		} else { // or no publication would let it be updated
			index += fmt.Sprintf("alter table %s replica identity full;", staged)
		}
		names, swap = append(names, name), swap+fmt.Sprintf("alter table %s rename to %s;", staged, name)
	}
	old, err := driver.All[string](ctx, t, "select name from (select quote_ident(current_schema()) || '.' || "+
		"unnest($1::text[]) as name) names where to_regclass(name) is not null", textArray(names))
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
	found, err := driver.Value[struct{ Taken, Distributed bool }](ctx, t, `select
		exists (select from pg_class where pg_table_is_visible(oid) and relname in (`+list+`))
		or exists (select from pg_type where typnamespace = current_schema()::regnamespace and typname in (`+list+`))
		as taken,
		exists (select from pg_class where pg_table_is_visible(oid) and relname = 'cartouche_shards') as distributed`)
	if err == nil && found.Distributed && !t.distributed && t.access != driver.Read {
		t.distributed = true // another writer has made the store since this one began
		err = t.joinWorkers(ctx)
	}
	return err == nil && found.Taken, err
}
