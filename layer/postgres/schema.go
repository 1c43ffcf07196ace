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
	if table.Temporary {
		return t.Exec(ctx, fmt.Sprintf("drop table if exists pg_temp.%[1]s; create temporary table %[1]s (%s) on commit drop", driver.Quote(table.Name), columns))
	}
	if t.staged == nil {
		t.staged = map[string]string{}
	}
	t.staged[table.Name] = fmt.Sprintf("cartouche_new_%x", rand.Uint64())
	return t.Exec(ctx, fmt.Sprintf("create table %s (%s)", t.staged[table.Name], columns))
}

// Publish indexes the tables in bulk, and then swaps them in. They inherit the
// owner and the grants of the ones they replace.
func (t *tx) Publish(ctx context.Context, tables ...driver.Table) error {
	var index, swap string
	for _, table := range tables {
		staged, name := t.staged[table.Name], driver.Quote(table.Name)
		delete(t.staged, table.Name)
		if len(table.Key) > 0 {
			index += fmt.Sprintf("alter table %s add primary key (%s);", staged, table.Columns(table.Key))
		}
		rights, err := t.Query(ctx, []sdo.Field{{Type: sdo.Text}, {Type: sdo.Boolean}}, `select format('alter table %I owner to %s;', $2::text, relowner::regrole) || coalesce((
				select string_agg(format('grant %s on %I to %s;', privilege_type, $2::text, case grantee when 0 then 'public' else grantee::regrole::text end), '')
				from aclexplode(relacl)), ''), relrowsecurity
			from pg_class where oid = to_regclass(quote_ident(current_schema()) || '.' || $1)`, name, staged)
		if err != nil {
			return err
		}
		if rights.Len() > 0 {
			if rights.Columns[1].Ints[0] != 0 {
				return fmt.Errorf("table %s has row security, which replacing it would drop: delete its features and append", table.Name)
			}
			swap += fmt.Sprintf("%s drop table %s;", rights.Columns[0].Bytes, name)
		}
		swap += fmt.Sprintf("alter table %s rename to %s;", staged, name)
	}
	return t.Exec(ctx, index+swap)
}

func (t *tx) Exists(ctx context.Context, names ...string) (bool, error) {
	list := driver.List(names, driver.Literal)
	found, err := t.Query(ctx, []sdo.Field{{Type: sdo.Boolean}}, `select exists (select from pg_class where pg_table_is_visible(oid) and relname in (`+list+`))
		or exists (select from pg_type where typnamespace = current_schema()::regnamespace and typname in (`+list+`))`)
	return err == nil && found.Columns[0].Ints[0] != 0, err
}

// CreateLog lets the trigger run as the store's owner, so that whoever may edit
// a layer needs no right on the log.
func (t *tx) CreateLog(ctx context.Context) error {
	schema, err := t.Query(ctx, []sdo.Field{{Type: sdo.Text}}, "select quote_ident(current_schema())")
	if err != nil {
		return err
	}
	return t.Exec(ctx, `create table cartouche_changes (
		id bigint generated always as identity primary key, layer_id bigint not null, scn bigint,
		part text, operation text not null, old_gid bigint, new_gid bigint, old_row text, new_row text,
		transaction_id bigint default txid_current(), origin text default nullif(current_setting('cartouche.origin', true), ''),
		changed_at timestamptz default clock_timestamp());
	create function cartouche_record_change() returns trigger language plpgsql security definer
	set search_path = `+string(schema.Columns[0].Bytes)+`, pg_temp set extra_float_digits = 3 set timezone = 'UTC' as $$
	begin
		if tg_op = 'TRUNCATE' then
			execute format('insert into cartouche_changes (layer_id, part, operation, old_gid, old_row)
				select $1, $2, ''delete'', t.sdo_gid, row_to_json(t.*) from %s t', tg_relid::regclass) using tg_argv[0]::bigint, tg_argv[1];
		else
			insert into cartouche_changes (layer_id, part, operation, old_gid, new_gid, old_row, new_row)
			values (tg_argv[0]::bigint, tg_argv[1], lower(tg_op), old.sdo_gid, new.sdo_gid,
				case when tg_op <> 'INSERT' then row_to_json(old) end, case when tg_op <> 'DELETE' then row_to_json(new) end);
		end if;
		return null;
	end $$;
	revoke execute on function cartouche_record_change from public`)
}

// Watch enables the triggers "always", or logical replication would bypass them.
func (t *tx) Watch(ctx context.Context, layer int64, table driver.Table) error {
	if err := t.Unwatch(ctx, table); err != nil {
		return err
	}
	return t.Exec(ctx, fmt.Sprintf(`create trigger cartouche_rows after insert or update or delete on %[1]s for each row
			when (current_setting('cartouche.unwatched', true) is distinct from 'on') execute function cartouche_record_change(%[2]d, '%[3]s');
		create trigger cartouche_truncate before truncate on %[1]s execute function cartouche_record_change(%[2]d, '%[3]s');
		alter table %[1]s enable always trigger cartouche_rows, enable always trigger cartouche_truncate`,
		driver.Quote(table.Name), layer, table.Part()))
}

func (t *tx) Quietly(ctx context.Context, _ int64, _ []driver.Table, work func() error) error {
	if err := t.Exec(ctx, "set local cartouche.unwatched = 'on'"); err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	return t.Exec(ctx, "set local cartouche.unwatched = 'off'")
}

var inspection = []sdo.Field{{Type: sdo.Text}, {Type: sdo.Integer}, {Type: sdo.Text}, {Type: sdo.Boolean}, {Type: sdo.Boolean}}

func (t *tx) Inspect(ctx context.Context, _ int64, tables ...driver.Table) (in driver.Inspection, err error) {
	if err := t.Exec(ctx, lock(tables, "access share")); err != nil {
		return in, err
	}
	in.Watched = true
	for i, table := range tables {
		// The name finds the newest table, but pg_class shows only what the snapshot
		// sees. A rewrite changes relfilenode, and a spell of being disabled changes
		// a trigger's xmin.
		rows, err := t.Query(ctx, inspection, `with triggers as materialized (
				select string_agg(xmin::text, ' ') versions, count(*) = 2 watched from pg_trigger
				where tgrelid = $1::regclass and tgname in ('cartouche_rows', 'cartouche_truncate') and tgenabled = 'A')
			select attname::text, atttypid::bigint, concat_ws(' ', relfilenode, versions), watched,
				relrowsecurity or not has_table_privilege(c.oid, 'select')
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
		for row := 0; i == 0 && row < rows.Len(); row++ {
			in.Columns = append(in.Columns, sdo.Field{Name: string(c[0].BytesAt(row)), Type: typeOf(c[1].Ints[row])})
		}
	}
	return in, nil
}

func (t *tx) Unwatch(ctx context.Context, table driver.Table) error {
	return t.Exec(ctx, fmt.Sprintf("drop trigger if exists cartouche_rows on %[1]s; drop trigger if exists cartouche_truncate on %[1]s", driver.Quote(table.Name)))
}
