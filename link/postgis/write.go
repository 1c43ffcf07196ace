package postgis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"cartouche/crs"
	"cartouche/internal/option"
	"cartouche/internal/scratch"
	"cartouche/layer"
	"cartouche/layer/driver"
	"cartouche/layer/postgres"
	"cartouche/link/wire"
	"cartouche/sdo"

	"github.com/jackc/pgx/v5/pgconn"
)

// Write stores features as [schema.]table[(geometry column)], in one transaction.
// A new table has sdo_gid as its primary key, a typed
// geometry column and a GiST index. The schema and the producer are as for
// layer.Tx.Load; a table that exists is touched only after the producer has run, so
// that may read it.
func (d *Database) Write(
	ctx context.Context, name string, mode layer.Mode, schema sdo.Schema, produce layer.Producer,
) error {
	conn, err := d.begin(ctx, driver.Write)
	if err != nil {
		return err
	}
	defer conn.Rollback()
	w := &writing{Database: d, conn: conn, schema: schema}
	if schema.CRS != "" && schema.Geometry() >= 0 {
		if w.system, err = crs.Parse(schema.CRS); err != nil {
			return err
		}
	}
	if version, err := driver.Value[string](ctx, conn, versionSQL); err != nil ||
		version == "" && slices.ContainsFunc(schema.Fields, isGeometry) {
		return cmp.Or(err,
			errors.New("the database has no PostGIS: run `create extension postgis` there, or store a layer"))
	}
	finish, err := w.prepare(ctx, name, mode)
	if err != nil {
		return err
	}
	if w.spool, err = scratch.File(""); err != nil {
		return err
	}
	defer scratch.Remove(w.spool.Name())
	defer w.spool.Close()
	if err := w.fillSpool(ctx, produce); err != nil {
		return err
	}
	if err := finish(ctx); err != nil {
		if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Where != "" {
			err = fmt.Errorf("%w (%s)", err, failure.Where)
		}
		return fmt.Errorf("writing %s: %w", w.relation, err)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return conn.Commit(context.WithoutCancel(ctx))
}

func isGeometry(f sdo.Field) bool { return f.Type.IsGeometry() }

// writing is one call of Write.
type writing struct {
	*Database
	conn     postgres.Copier
	schema   sdo.Schema
	system   *crs.CRS
	relation relation
	srid     int
	// numbered says that the rows get gids, ahead of their fields.
	numbered bool
	// The rows wait in spool, since a column's type depends on all of them.
	spool   *os.File
	summary sdo.Summary
	further []*further
	// names are those of a new table's columns.
	names []string
	// early, unless nil, fills a table that replaces none while the rows are made.
	early *earlyCopy
}

// prepare refuses what it can before any row is made, and returns what stores them.
func (w *writing) prepare(
	ctx context.Context, name string, mode layer.Mode,
) (finish func(context.Context) error, err error) {
	w.relation, err = find(ctx, w.conn, name)
	_, missing := errors.AsType[*NotFoundError](err)
	if missing {
		w.relation, err = w.newRelation(ctx, name)
	} else if err == nil {
		err = w.mayChange(ctx, mode)
	}
	if err != nil {
		return nil, err
	}
	if !missing && mode == layer.Append {
		return w.prepareAppend(ctx)
	}
	if !missing && w.relation.geometry == "" { // clients know the geometry by its name
		columns, err := columnsOf(ctx, w.conn, w.relation)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(columns, column.isSpatial); i >= 0 {
			w.relation.geometry = columns[i].name
		}
	}
	w.numbered = w.schema.Index(sdo.GIDField) < 0
	w.names = w.columnNames(w.fields())
	if missing {
		w.early = &earlyCopy{writing: w}
	}
	w.srid, err = w.sridFor(ctx, w.conn, w.system)
	for i, field := range w.schema.Fields {
		if field.Type == sdo.WKB && err == nil {
			err = w.addFurther(ctx, i, -1)
		}
	}
	return func(ctx context.Context) error { return w.create(ctx, !missing) }, err
}

// maxName is PostgreSQL's limit on a name, in bytes.
const maxName = 63

func (w *writing) newRelation(ctx context.Context, name string) (r relation, err error) {
	name, r.geometry = splitColumn(name)
	parts := strings.SplitN(name, ".", 2)
	if strings.Contains(name, `"`) {
		var err error
		if parts, err = driver.All[string](ctx, w.conn, "select unnest(parse_ident($1))", name); err != nil {
			return r, err
		}
	}
	r.name = parts[len(parts)-1]
	if len(parts) > 2 || r.name == "" || len(r.name) > maxName || len(r.geometry) > maxName {
		return r, fmt.Errorf("%.80q cannot name a table: write TABLE or SCHEMA.TABLE, each of 1 to %d bytes", name, maxName)
	}
	if len(parts) == 1 {
		r.schema, err = driver.Value[string](ctx, w.conn, "select current_schema()")
	} else {
		r.schema, err = driver.Value[string](ctx, w.conn,
			"select nspname from pg_namespace where lower(nspname) = lower($1) order by nspname <> $1 limit 1", parts[0])
	}
	if err == nil && r.schema == "" {
		err = fmt.Errorf("the database has no schema for %s: create it first", name)
	}
	return r, err
}

func (w *writing) mayChange(ctx context.Context, mode layer.Mode) error {
	r := w.relation
	ours, err := driver.Value[string](ctx, w.conn, `select 'x' from pg_trigger join pg_proc on pg_proc.oid = tgfoid join pg_class on pg_class.oid = tgrelid
		where proname like 'cartouche\_%' and relnamespace::regnamespace::text = quote_ident($1) and relname = regexp_replace($2, '_sdo(layer|dim|geom|index)$', '')`, r.schema, r.name)
	switch {
	case err != nil:
		return err
	case ours != "" || strings.HasPrefix(r.name, "cartouche_"):
		return fmt.Errorf("%s belongs to a Cartouche store: choose another name", r)
	case mode == layer.Create:
		return option.Errorf("%s already exists: add --append or --replace, or choose another name", r)
	case mode == layer.Replace && r.kind != "r":
		return fmt.Errorf("%s is no plain table, so it is not replaced", r)
	}
	return nil
}

func (w *writing) fillSpool(ctx context.Context, produce layer.Producer) error {
	if w.early != nil {
		defer w.early.end()
	}
	var data []byte
	geometry := w.schema.Geometry()
	return produce(func(rows *sdo.Batch) (err error) {
		first := w.summary.Features + 1
		if geometry >= 0 {
			w.summary.Add(sdo.Summarize(&rows.Columns[geometry].Shapes))
		} else {
			w.summary.Features += int64(rows.Len())
		}
		rows = &sdo.Batch{Columns: slices.Clone(rows.Columns)}
		for _, f := range w.further {
			if rows.Columns[f.place], err = f.encode(&rows.Columns[f.place]); err != nil {
				return fmt.Errorf("column %s: %w", w.schema.Fields[f.place].Name, err)
			}
		}
		if w.numbered {
			gids := sdo.Column{Type: sdo.Integer, Ints: make([]int64, rows.Len())}
			for row := range gids.Ints {
				gids.Ints[row] = first + int64(row)
			}
			rows = &sdo.Batch{Columns: append([]sdo.Column{gids}, rows.Columns...)}
		}
		data = wire.AppendRows(data[:0], rows, uint32(w.srid))
		if _, err = w.spool.Write(data); err == nil && w.early != nil {
			w.early.send(ctx, data)
		}
		return err
	})
}

func (w *writing) spooled() io.Reader { return io.NewSectionReader(w.spool, 0, math.MaxInt64) }

func (w *writing) copyRows(ctx context.Context, rows io.Reader, table, options string) error {
	return w.conn.CopyFrom(ctx, io.MultiReader(strings.NewReader(postgres.CopyHeader), rows),
		"copy "+table+" from stdin (format binary"+options+")")
}
