package federation

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"cartouche/format"
	"cartouche/layer"
	"cartouche/layer/driver"
	"cartouche/link/postgis"
	"cartouche/link/wire"
	"cartouche/loader"
	"cartouche/query"
	"cartouche/sdo"
)

// distant is a layer whose features come in a stream.
type distant struct {
	name, label string
	// schema has the gid first, and any geometry last.
	schema sdo.Schema
	size   int64
	// ownGIDs says that the gids are worth keeping.
	ownGIDs bool
	// summary is nil unless it comes at no cost.
	summary *sdo.Summary
	read    func(ctx context.Context, fields []sdo.Field, need sdo.Need, emit func(*format.Chunk) error) error
}

func (d *distant) fetch(ctx context.Context, need sdo.Need, add func(*sdo.Batch) error) error {
	schema := need.Of(d.schema)
	err := d.read(ctx, schema.Fields, need, wire.Vetted(schema, add))
	if bad, ok := errors.AsType[*wire.RowError](err); ok {
		if position, ok := errors.AsType[*loader.NotDegreesError](bad.Err); ok {
			position.Advice = errors.New("give the column its right SRID")
		}
		return fmt.Errorf("%s, %w; mend it, or use `cartouche load`, which sets bad records aside", d.label, err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", d.label, err)
	}
	return nil
}

func (s *Site) table(ctx context.Context, name string, r loader.Reading) (*distant, error) {
	r.Used.Add("type")
	options := postgis.Options{Types: r.Types}
	var t *postgis.Table
	var err error
	if r.KeepOwnCRS && r.CRS != "" {
		t, err = s.tables.Table(ctx, name, options)
	}
	if t == nil || err != nil || t.Schema.CRS == "" && t.Schema.Geometry() >= 0 {
		r.Used.Add("crs")
		options.CRS = r.CRS
		t, err = s.tables.Table(ctx, name, options)
	}
	if err != nil {
		return nil, err
	}
	return &distant{name: t.Name, label: s.Name + ":" + name, schema: t.Schema, size: t.Rows, ownGIDs: t.OwnGIDs(),
		read: func(ctx context.Context, fields []sdo.Field, need sdo.Need, emit func(*format.Chunk) error) error {
			return t.Read(ctx, fields, need.Boxes, slices.Contains(need.Fields, sdo.GIDField), emit)
		}}, nil
}

// fromStore streams all of a stored layer, for a load.
func fromStore(l *layer.Layer) *distant {
	return &distant{name: l.Name, schema: l.Schema, size: l.Info().Size, ownGIDs: true,
		read: func(ctx context.Context, fields []sdo.Field, _ sdo.Need, emit func(*format.Chunk) error) error {
			list := driver.List(fields, func(f sdo.Field) string { return driver.Quote(f.Name) })
			plan, err := query.Export{Layer: l, Options: query.Options{Fields: list}}.Plan()
			if err != nil {
				return err
			}
			var seen int64
			return plan.Each(ctx, func(rows *sdo.Batch) error {
				chunk := &format.Chunk{Batch: rows, Unit: "row", Places: make([]int64, rows.Len())}
				for row := range chunk.Places {
					seen++
					chunk.Places[row] = seen
				}
				return emit(chunk)
			})
		}}
}

// source is a distant layer as a load reads it.
type source struct{ *distant }

func (s source) Schema() sdo.Schema {
	if !s.ownGIDs {
		return sdo.Schema{Fields: s.schema.Fields[1:], CRS: s.schema.CRS}
	}
	return s.schema
}

func (s source) Read(ctx context.Context, emit func(*format.Chunk) error) error {
	seen := 0
	return s.read(ctx, s.Schema().Fields, sdo.Need{}, func(chunk *format.Chunk) error {
		seen += len(chunk.Places)
		chunk.Done = min(1, float64(seen)/float64(max(s.size, 1)))
		return emit(chunk)
	})
}

// ReadColumn spares a load a second pass over everything, to look at the gids.
func (s source) ReadColumn(ctx context.Context, place int, emit func(*sdo.Column) error) error {
	return s.read(ctx, s.Schema().Fields[place:place+1], sdo.Need{}, func(chunk *format.Chunk) error {
		return emit(&chunk.Columns[0])
	})
}

func (source) Close() error { return nil }
