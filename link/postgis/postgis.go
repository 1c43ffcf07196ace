// Package postgis reads and writes the ordinary tables and views of a PostgreSQL
// database, with PostGIS's geometry and geography columns.
package postgis

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cartouche/internal/suggest"
	"cartouche/layer/driver"
	"cartouche/layer/postgres"
)

// Database reads all its tables at one moment, until Release. It is for one
// goroutine at a time.
type Database struct {
	db     driver.Database
	notify func(string)
	conn   postgres.Copier
}

// New uses the database of a store on PostgreSQL, which need hold no layer.
func New(db driver.Database, notify func(message string)) *Database {
	return &Database{db: db, notify: notify}
}

// settings undo the store's own, which suit only lookups by key, and put PostGIS
// in the search path.
const settings = `set local enable_seqscan to default; set local enable_bitmapscan to default; set local search_path to default;
	set local extra_float_digits = 1; set local datestyle = iso; set local intervalstyle = iso_8601; set local synchronize_seqscans = off;
	select set_config('search_path', concat_ws(',', nullif(current_setting('search_path'), ''), extnamespace::regnamespace), true)
	from pg_extension where extname = 'postgis'`

func (d *Database) begin(ctx context.Context, access driver.Access) (postgres.Copier, error) {
	conn, err := d.db.Begin(ctx, access)
	if err != nil {
		return nil, err
	}
	copier, ok := conn.(postgres.Copier)
	if !ok {
		err = errors.New("only a PostgreSQL database has tables")
	} else {
		err = conn.Exec(ctx, settings)
	}
	if err != nil {
		conn.Rollback()
	}
	return copier, err
}

// reading runs look in the one transaction. A failure spoils that, so the next
// call starts another.
func (d *Database) reading(ctx context.Context, look func(postgres.Copier) error) error {
	if d.conn == nil {
		conn, err := d.begin(ctx, driver.Read)
		if err != nil {
			return err
		}
		d.conn = conn
	}
	err := look(d.conn)
	if err != nil {
		d.Release()
	}
	return err
}

// Release ends the reading, and so frees the tables for being replaced.
func (d *Database) Release() {
	if d.conn != nil {
		d.conn.Rollback()
		d.conn = nil
	}
}

const versionSQL = "select extversion from pg_extension where extname = 'postgis'"

// Version returns PostGIS's version, or nothing if the database lacks it.
func (d *Database) Version(ctx context.Context) (version string, err error) {
	err = d.reading(ctx, func(conn postgres.Copier) (err error) {
		version, err = driver.Value[string](ctx, conn, versionSQL)
		return err
	})
	return version, err
}

const relations = `pg_class c join pg_namespace n on n.oid = relnamespace where relkind in ('r', 'p', 'v', 'm', 'f') and relpersistence <> 't'`

// Names lists the tables and views that have a geometry and that the user may
// read, as Table takes them: once for each geometry column.
func (d *Database) Names(ctx context.Context) (names []string, err error) {
	err = d.reading(ctx, func(conn postgres.Copier) (err error) {
		names, err = spatialNames(ctx, conn)
		return err
	})
	return names, err
}

func spatialNames(ctx context.Context, conn driver.Tx) (names []string, err error) {
	return driver.All[string](ctx, conn, `select nspname || '.' || relname || case when count(*) over (partition by c.oid) > 1 then '(' || attname || ')' else '' end
		from pg_attribute, `+relations+` and attrelid = c.oid and attnum > 0 and not attisdropped and not relispartition
		and atttypid in (select oid from pg_type where array[oid, typbasetype] && array[to_regtype('geometry'), to_regtype('geography')]::oid[])
		and has_schema_privilege(n.oid, 'usage') and has_column_privilege(c.oid, attnum, 'select')
		and not exists (select from pg_depend where objid = c.oid and classid = 'pg_class'::regclass and deptype = 'e')
		order by nspname, relname, attnum`)

}

// NotFoundError means that the database has no such table or view.
type NotFoundError struct{ error }

// relation is a table or a view.
type relation struct {
	oid, schema, name, kind string
	// geometry is the column that was asked for, if any.
	geometry string
}

func (r relation) sql() string { return driver.Quote(r.schema) + "." + driver.Quote(r.name) }

func (r relation) String() string { return r.schema + "." + r.name }

// splitColumn reads "table(column)".
func splitColumn(name string) (table, column string) {
	if i := strings.LastIndexByte(name, '('); i > 0 && strings.HasSuffix(name, ")") {
		return name[:i], strings.Trim(name[i+1:len(name)-1], `"`)
	}
	return name, ""
}

// find reads [schema.]table[(column)]. A name may be in SQL's quotes, and in
// another letter case if that leaves no doubt.
func find(ctx context.Context, conn driver.Tx, name string) (relation, error) {
	type candidate struct {
		OID, NspName, RelName, RelKind string
		Exact                          bool
	}
	table, column := splitColumn(name)
	for _, try := range slices.Compact([][2]string{{name, ""}, {table, column}}) {
		rows, err := driver.All[candidate](ctx, conn, `select oid::text, nspname, relname, relkind::text,
			bool_or(form = $1) as exact from (
				select c.oid, nspname, relname, relkind, unnest(array[s || '.' || t, case when pg_table_is_visible(c.oid) then t end]) as form
				from pg_class c join pg_namespace n on n.oid = relnamespace,
					unnest(array[nspname::text, '"' || replace(nspname, '"', '""') || '"']) s, unnest(array[relname::text, '"' || replace(relname, '"', '""') || '"']) t
				where relkind in ('r', 'p', 'v', 'm', 'f') and relpersistence <> 't'
					and strpos(lower(replace($1::text, '"', '') collate "default"), lower(replace(relname::text, '"', '') collate "default")) > 0) forms
			where lower(form collate "default") = lower($1::text collate "default") group by 1, 2, 3, 4 order by 5 desc, 2, 3`, try[0])
		if err != nil {
			return relation{}, err
		}
		if len(rows) > 1 && rows[0].Exact == rows[1].Exact {
			return relation{}, fmt.Errorf("%s could be %s.%s or %s.%s: spell it exactly, with its schema", name,
				driver.Quote(rows[0].NspName), driver.Quote(rows[0].RelName), driver.Quote(rows[1].NspName),
				driver.Quote(rows[1].RelName))
		} else if len(rows) > 0 {
			return relation{rows[0].OID, rows[0].NspName, rows[0].RelName, rows[0].RelKind, try[1]}, nil
		}
	}
	names, err := spatialNames(ctx, conn)
	if err != nil {
		return relation{}, err
	}
	for _, full := range names {
		if _, bare, _ := strings.Cut(full, "."); suggest.Nearest(table, []string{full, bare}) != "" ||
			strings.EqualFold(table, bare) {
			return relation{}, &NotFoundError{fmt.Errorf("there is no table or view %s; did you mean %s?", table, full)}
		}
	}
	return relation{}, &NotFoundError{fmt.Errorf("there is no table or view %s", table)}
}

// column is a column of a relation.
type column struct {
	name string
	// base is the type's name behind any domains, and typmod is its modifier.
	base   string
	typmod int
	// nested marks arrays and rows, key the whole primary key, and automatic a
	// column that has a default.
	nested, key, automatic bool
	// cast names the type in SQL, with no limit on its length.
	cast string
}

func (c column) isSpatial() bool { return c.base == "geometry" || c.base == "geography" }

func columnsOf(ctx context.Context, conn driver.Tx, r relation) ([]column, error) {
	type attribute struct {
		AttName, TypName, FullType string
		Modifier                   int
		Nested, IsKey, Automatic   bool
	}
	rows, err := driver.All[attribute](ctx, conn, `with recursive typed as (
			select attnum, attname, atttypid as type, atttypmod as modifier, atthasdef or attidentity <> '' as automatic
			from pg_attribute where attrelid = $1::oid and attnum > 0 and not attisdropped and has_column_privilege(attrelid, attnum, 'select, insert')
			union all select attnum, attname, typbasetype, greatest(modifier, typtypmod), automatic from typed join pg_type on oid = type where typtype = 'd')
		select attname, typname, modifier::bigint, typcategory in ('A', 'C') or typname = 'hstore' as nested,
			exists (select from pg_constraint where conrelid = $1::oid and contype = 'p' and conkey = array[attnum]) as is_key,
			automatic, format_type(type, -1) as full_type
		from typed join pg_type on oid = type where typtype <> 'd' order by attnum`, r.oid)
	if err != nil {
		return nil, err
	}
	columns := make([]column, len(rows))
	for i, a := range rows {
		columns[i] = column{name: a.AttName, base: a.TypName, typmod: a.Modifier,
			nested: a.Nested, key: a.IsKey, automatic: a.Automatic, cast: a.FullType}
	}
	if len(columns) == 0 {
		return nil, fmt.Errorf("%s has no column that this user has a right to", r)
	}
	return columns, nil
}

// placeOf finds a column by its name, or else in another letter case.
func placeOf(columns []column, name string) int {
	if i := slices.IndexFunc(columns, func(c column) bool { return c.name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(columns, func(c column) bool { return strings.EqualFold(c.name, name) })
}

// geometryOf returns the place of the geometry column that was asked for, or else
// of the first, or -1; and the names of all.
func geometryOf(r relation, columns []column) (place int, all []string, err error) {
	for _, c := range columns {
		if c.isSpatial() {
			all = append(all, c.name)
		}
	}
	if r.geometry == "" {
		return slices.IndexFunc(columns, column.isSpatial), all, nil
	}
	if place = placeOf(columns, r.geometry); place < 0 || !columns[place].isSpatial() {
		return -1, all, fmt.Errorf("%s has no geometry column %s, but [%s]", r, r.geometry, strings.Join(all, ", "))
	}
	return place, all, nil
}

// Has reports whether there is a table or view that Table would open.
func (d *Database) Has(ctx context.Context, name string) (bool, error) {
	err := d.reading(ctx, func(conn postgres.Copier) error {
		_, err := find(ctx, conn, name)
		return err
	})
	if _, missing := errors.AsType[*NotFoundError](err); missing {
		return false, nil
	}
	return err == nil, err
}
