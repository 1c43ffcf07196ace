package postgis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cartouche/crs"
	"cartouche/format"
	"cartouche/internal/option"
	"cartouche/layer"
	"cartouche/layer/driver"
	"cartouche/layer/postgres"
	"cartouche/sdo"
)

// Table is a table or a view, seen as a layer.
type Table struct {
	// Name is without the schema.
	Name string
	// Schema has the gid, the attributes and any geometry.
	Schema sdo.Schema
	// Rows is the planner's estimate, but exact for a small table.
	Rows int64

	db       *Database
	relation relation
	// columns has one for each field. That of the gid has a name only if OwnGIDs.
	columns []column
	// placed says that a row's place in the table's file can be its gid, and
	// secured that row security may change the order of a scan.
	placed, secured bool
	srid            int
	declared        bool
	// srids has that of each further geometry, by its column.
	srids map[string]int
	// strays says that a window fetches the polygons that their bounds do not hold.
	strays bool
}

// Options say what a table does not say itself.
type Options struct {
	// CRS, or "none", is for a table whose SRID is 0 or means nothing here.
	CRS string
	// Types has the types that a user chose. Those that are to be text are read in
	// PostgreSQL's own spelling.
	Types map[string]sdo.Type
}

// OwnGIDs reports whether the gids are the table's primary key, sdo_gid, as in one
// that Write made. Otherwise they only tell its rows apart, as they are now.
func (t *Table) OwnGIDs() bool { return t.columns[0].name != "" }

// Table opens [schema.]table, or [schema.]table(column) for one geometry column of
// several. The others are further geometries.
func (d *Database) Table(ctx context.Context, name string, o Options) (*Table, error) {
	t := &Table{db: d}
	err := d.reading(ctx, func(conn postgres.Copier) (err error) {
		if t.relation, err = find(ctx, conn, name); err != nil {
			return err
		}
		columns, err := columnsOf(ctx, conn, t.relation)
		if err == nil {
			err = t.arrange(columns, o.Types)
		}
		if err == nil && t.Schema.Geometry() >= 0 {
			err = t.settleCRS(ctx, conn, o.CRS)
		}
		if err == nil {
			err = t.settleFurther(ctx, conn)
		}
		if err != nil {
			return err
		}
		return t.survey(ctx, conn)
	})
	return t, err
}

// arrange makes fields of columns.
func (t *Table) arrange(columns []column, chosen map[string]sdo.Type) error {
	geometry, all, err := geometryOf(t.relation, columns)
	if err != nil {
		return err
	}
	if len(columns) > format.MaxFields {
		return fmt.Errorf("%s has more than %d columns: read a view of fewer", t.relation, format.MaxFields)
	}
	if len(all) > 1 && t.relation.geometry == "" {
		t.db.notify(fmt.Sprintf("the geometry of %s is %s; for another, write %[1]s(%[3]s)", t.relation, all[0], all[1]))
	}
	t.Name, t.Schema.Fields, t.columns = t.relation.name, []sdo.Field{{Name: sdo.GIDField, Type: sdo.Integer}}, []column{{}}
	for i, c := range columns {
		field := sdo.Field{Name: c.name, Type: c.holder()}
		for name, wanted := range chosen {
			if wanted == sdo.Text && placeOf(columns, name) == i {
				field.Type = sdo.Text
			}
		}
		switch {
		case i == geometry:
			continue
		case c.name == sdo.GIDField && c.key && field.Type == sdo.Integer:
			t.columns[0] = c
			continue
		case c.name == sdo.GIDField:
			field.Name = sdo.UniqueName(c.name, func(name string) bool { return placeOf(columns, name) >= 0 })
		}
		t.Schema.Fields, t.columns = append(t.Schema.Fields, field), append(t.columns, c)
	}
	if geometry >= 0 {
		name := sdo.UniqueName(sdo.GeometryField, func(name string) bool { return t.Schema.Index(name) >= 0 })
		t.Schema.Fields = append(t.Schema.Fields, sdo.Field{Name: name, Type: sdo.Shape})
		t.columns = append(t.columns, columns[geometry])
	}
	return nil
}

// holder returns the type that holds a column's values.
func (c column) holder() sdo.Type {
	switch c.base {
	case "int2", "int4", "int8", "oid":
		return sdo.Integer
	case "float4", "float8":
		return sdo.Real
	case "numeric":
		precision, scale := (c.typmod-4)>>16, (c.typmod-4)&0x7ff
		if c.typmod >= 0 && scale == 0 && precision <= 18 {
			return sdo.Integer
		}
		return sdo.Decimal
	case "geometry", "geography":
		return sdo.WKB
	case "bool":
		return sdo.Boolean
	case "date":
		return sdo.Date
	case "timestamp":
		return sdo.Timestamp
	case "timestamptz":
		return sdo.Instant
	case "json", "jsonb":
		return sdo.JSON
	case "bytea":
		return sdo.Binary
	}
	if c.nested {
		return sdo.JSON
	}
	return sdo.Text
}

func (t *Table) geometry() column { return t.columns[len(t.columns)-1] }

func (t *Table) settleCRS(ctx context.Context, conn driver.Tx, given string) (err error) {
	if t.srid, t.declared, err = sridOf(ctx, conn, t.relation, t.geometry()); err != nil {
		return err
	}
	system, err := systemOf(ctx, conn, t.srid)
	if _, unknown := errors.AsType[*unknownSRID](err); err != nil && !unknown {
		return err
	} else if unknown && given == "" {
		return option.Errorf("%w; say what the coordinates are with --source-crs in a query, or --crs in a load", err)
	}
	if system == nil && given != "" && !strings.EqualFold(given, "none") {
		if system, err = crs.Parse(given); err != nil {
			return err
		}
	}
	if system != nil {
		t.Schema.CRS = system.String()
	}
	return nil
}

// survey finds how the table is stored, and about how large it is.
func (t *Table) survey(ctx context.Context, conn driver.Tx) error {
	// Rows share places in a table with children, and in one that Citus spreads.
	type storage struct{ Placed, Secured, StrayIndex bool }
	facts, err := driver.Value[storage](ctx, conn, `select relkind in ('r', 'm') and not relhassubclass and to_regclass('pg_dist_partition') is null
			and relam = (select oid from pg_am where amname = 'heap') and current_setting('block_size')::int <= 16384 and has_table_privilege(oid, 'select') as placed,
		relrowsecurity as secured, `+hasStrayIndex("$1::oid")+` as stray_index from pg_class where oid = $1::oid`, t.relation.oid)
	if err != nil {
		return err
	}
	t.placed, t.secured = facts.Placed, facts.Secured
	plan, err := driver.Value[string](ctx, conn, "explain select from "+t.relation.sql())
	if _, estimate, found := strings.Cut(plan[max(0, strings.LastIndex(plan, "(cost=")):], " rows="); found {
		estimate, _, _ = strings.Cut(estimate, " ")
		t.Rows, _ = strconv.ParseInt(estimate, 10, 64)
	}
	if err == nil && t.placed && t.Rows <= fewRows { // without statistics, ten rows pass for a thousand
		t.Rows, err = t.count(ctx, conn)
	}
	if err == nil && t.Schema.Geometry() >= 0 && (t.Rows <= fewRows || facts.StrayIndex) {
		var kind string
		kind, err = driver.Value[string](ctx, conn, "select postgis_typmod_type($1::int)", int64(t.geometry().typmod))
		t.strays = mayHaveHoles(kind)
	}
	return err
}

// fewRows take about a millisecond to count.
const fewRows = 20_000

func (t *Table) count(ctx context.Context, conn driver.Tx) (int64, error) {
	return driver.Value[int64](ctx, conn, "select count(*) from "+t.relation.sql())
}

// Outline describes the table by its count and its declared type, without reading
// its geometries.
func (t *Table) Outline(ctx context.Context) (layer.Description, error) {
	var summary sdo.Summary
	err := t.db.reading(ctx, func(conn postgres.Copier) (err error) {
		if summary.Features, err = t.count(ctx, conn); err != nil || t.Schema.Geometry() < 0 {
			return err
		}
		declared, err := driver.Value[string](ctx, conn, "select postgis_typmod_type($1::int)", int64(t.geometry().typmod))
		kind := strings.TrimRight(declared, "ZM")
		summary.Types = []string{strings.TrimSpace(cmp.Or(kind, "Geometry") + " " + declared[len(kind):])}
		return err
	})
	return layer.Describe(t.Name, t.Schema, summary), err
}

func (t *Table) columnOf(f sdo.Field) column { return t.columns[slices.Index(t.Schema.Fields, f)] }
