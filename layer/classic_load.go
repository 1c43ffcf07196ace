package layer

import (
	"context"
	"errors"
	"math"

	"cartouche/layer/driver"
	"cartouche/lcr"
	"cartouche/sdo"
)

// PartLoad describes rows for one table.
type PartLoad struct {
	Part Part
	// Schema is as for Load if the rows are attributes. For geometry rows it has
	// columns of _sdogeom, from sdo_gid on, and the CRS that a new layer gets.
	Schema sdo.Schema
	// Replace deletes the table's rows first.
	Replace bool
	// Rows is about how many there are.
	Rows int
}

// fewRows is how many geometry rows are quicker to log than the layer is to tile.
const fewRows = 2000

// LoadPart stores rows in one table of a layer, as they are. It creates the
// layer, its geometry tables and columns as needed.
func (tx *Tx) LoadPart(ctx context.Context, name string, p PartLoad, produce Producer) error {
	l, err := tx.spatialLayer(ctx, name, p.Schema.CRS)
	if err != nil {
		return err
	}
	job := &load{Layer: l, tx: tx, fresh: p.Replace, span: gidRange{math.MaxInt64, math.MinInt64}}
	insert := func() error { return job.insertGeometry(ctx, p.Schema, produce) }
	if p.Part == AttributeRows {
		insert = func() error { return job.insertAttributes(ctx, p.Schema, produce) }
		if err := l.widen(ctx, p.Schema); err != nil {
			return err
		}
	}
	_, filled, err := l.Max(ctx, p.Part, sdo.GIDField)
	if err != nil {
		return err
	}
	// Rows of one table are not whole features, so readers hear of them from the triggers.
	logged, err := l.isFollowed(ctx)
	logged = logged || p.Part == GeometryRows && filled && !p.Replace && p.Rows <= fewRows
	if err == nil && !logged {
		err = l.preserve(ctx)
	}
	if table := l.watched()[p.Part]; err == nil && p.Replace && filled {
		empty := func() error { return l.conn.Exec(ctx, "delete from "+driver.Quote(table.Name)) }
		if logged {
			err = empty()
		} else {
			err = errors.Join(l.conn.Quietly(ctx, l.id, []driver.Table{table}, empty), l.announce(ctx, lcr.Bulk, "", ""))
		}
	}
	if err == nil && p.Part == GeometryRows {
		err = l.widenGeometry(ctx, p.Schema.Fields)
	}
	if err != nil {
		return err
	}
	l.definition.Exact = false
	if logged {
		l.pending = true
		return insert()
	}
	if err := l.conn.Quietly(ctx, l.id, l.watched(), insert); err != nil {
		return err
	}
	if err := l.recount(ctx); err != nil {
		return err
	}
	if p.Part == GeometryRows {
		if err := l.tileAnew(ctx); err != nil {
			return err
		}
	}
	return job.record(ctx)
}

func (job *load) insertAttributes(ctx context.Context, schema sdo.Schema, produce Producer) error {
	places, err := job.placesOf(schema)
	if err != nil {
		return err
	}
	for features, err := range job.numbered(produce, places, &job.span) {
		if err == nil {
			err = job.conn.Insert(ctx, job.watched()[AttributeRows], &sdo.Batch{Columns: features.Columns[:len(places)-1]})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (job *load) insertGeometry(ctx context.Context, schema sdo.Schema, produce Producer) error {
	table, own := driver.Table{Name: job.geometryTable().Name, Fields: schema.Fields, Geometry: true}, job.ownGIDs()
	return produce(func(rows *sdo.Batch) error {
		for _, gid := range rows.Columns[sdo.ClassicGID].Ints {
			job.span = gidRange{min(job.span[0], gid), max(job.span[1], gid)}
			if gid <= own[1] {
				job.nextGID = max(job.nextGID, gid+1)
			}
		}
		return job.conn.Insert(ctx, table, rows)
	})
}

// recount guesses the layer's size from its tables.
func (l *Layer) recount(ctx context.Context) error {
	attributes, err := l.CountRows(ctx, AttributeRows)
	if err != nil {
		return err
	}
	shapes, _, err := l.aggregate(ctx, GeometryRows, "count(distinct sdo_gid)")
	if err != nil {
		return err
	}
	rows, err := l.CountRows(ctx, GeometryRows)
	l.definition.Summary.Features, l.definition.Summary.Vertices = max(attributes, shapes), rows*int64(l.classic)/2
	return err
}

// tileAnew fills _sdoindex, at a level that suits the features if none is set.
func (l *Layer) tileAnew(ctx context.Context) error {
	level, err := driver.Value[*int64](ctx, l.conn, "select sdo_level from "+driver.Quote(l.table+layerSuffix))
	if err != nil {
		return err
	}
	conditions, err := l.everything(ctx)
	if err != nil {
		return err
	}
	if level == nil && len(conditions) > 0 {
		sample, err := l.read(ctx, l.geometryFields(), conditions[:1])
		if err != nil {
			return err
		}
		width := l.classic
		l.definition.Tiling = new(l.wanted)
		l.fit(sample)
		l.classic = width
		if l.wanted.Level > 0 {
			if err := l.set(ctx, "sdo_level", int64(l.wanted.Level)); err != nil {
				return err
			}
		}
	}
	return l.retileAll(ctx)
}
