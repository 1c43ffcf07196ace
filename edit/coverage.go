package edit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"cartouche/crs"
	"cartouche/filter/coverage"
	"cartouche/filter/ground"
	"cartouche/index"
	"cartouche/internal/option"
	"cartouche/layer"
	"cartouche/layer/driver"
	"cartouche/query"
	"cartouche/sdo"
)

// Coverage checks and repairs how a layer's polygons fit together.
type Coverage struct {
	// Gap is a distance such as "2m". A gap that is wider is taken to be meant. If it is
	// empty, a check lists every gap, and a repair fills none.
	Gap string
}

// Misfit is a gap, an overlap or a duplicate.
type Misfit struct {
	Problem string `json:"problem"`
	// Features are the ids of those that cover the place, or border on a gap.
	Features []int64 `json:"features"`
	Area     float64 `json:"area"`
	X        float64 `json:"x"`
	Y        float64 `json:"y"`

	place sdo.Geometry
}

// CoverageTally counts the features that were checked, and the misfits by kind.
type CoverageTally struct {
	Features   int64 `json:"features"`
	Gaps       int64 `json:"gaps"`
	Overlaps   int64 `json:"overlaps"`
	Duplicates int64 `json:"duplicates"`
}

// CoverageRepair counts the features that a repair changed, and those of them that it left with nothing.
type CoverageRepair struct {
	Repaired int64 `json:"repaired"`
	Emptied  int64 `json:"emptied"`
}

// widestGap returns -1 if there is no limit.
func (c Coverage) widestGap(system *crs.CRS) (float64, error) {
	if c.Gap == "" {
		return -1, nil
	}
	space, err := ground.NewSpace(system)
	if err != nil {
		return 0, err
	}
	widest, err := space.ParseDistance(c.Gap)
	if err != nil {
		return 0, option.Errorf("--gap: %w", err)
	}
	return widest, nil
}

// features is all of a layer's geometries, in gid order.
type features struct {
	schema sdo.Schema // the gid and the geometry
	system *crs.CRS
	gids   []int64
	shapes []sdo.Geometry
}

func readFeatures(ctx context.Context, l sdo.Source) (f features, err error) {
	if err := l.Info().NeedGeometry(); err != nil {
		return f, err
	}
	if f.system, err = crs.Of(l); err != nil {
		return f, err
	}
	f.schema = sdo.Schema{Fields: []sdo.Field{l.Info().Schema.Fields[0], l.Info().Schema.Fields[l.Info().Schema.Geometry()]}}
	fields := driver.List(f.schema.Fields, func(f sdo.Field) string { return driver.Quote(f.Name) })
	plan, err := query.Export{Layer: l, Options: query.Options{Fields: fields}}.Plan()
	if err != nil {
		return f, err
	}
	err = plan.Each(ctx, func(rows *sdo.Batch) error {
		f.gids = append(f.gids, rows.Columns[0].Ints...)
		for row := range rows.Len() {
			f.shapes = append(f.shapes, rows.Columns[1].Shapes.At(row))
		}
		return nil
	})
	return f, err
}

// Check returns the misfits, in the order of their features.
func (c Coverage) Check(ctx context.Context, l sdo.Source) (misfits []Misfit, t CoverageTally, err error) {
	f, err := readFeatures(ctx, l)
	if err != nil {
		return nil, t, err
	}
	widest, err := c.widestGap(f.system)
	if err != nil {
		return nil, t, err
	}
	faults, err := coverage.Check(ctx, f.system, f.shapes, widest)
	if err != nil {
		return nil, t, fmt.Errorf("%s: %w", l.Info().Name, err)
	}
	misfits, t.Features = make([]Misfit, len(faults)), int64(len(f.gids))
	counts := map[coverage.Kind]*int64{coverage.Gap: &t.Gaps, coverage.Overlap: &t.Overlaps, coverage.Duplicate: &t.Duplicates}
	for i, fault := range faults {
		*counts[fault.Kind]++
		misfits[i] = Misfit{Problem: string(fault.Kind), Area: fault.Area, X: fault.At.X, Y: fault.At.Y, place: fault.Place}
		for _, feature := range fault.Features {
			misfits[i].Features = append(misfits[i].Features, f.gids[feature])
		}
	}
	return misfits, t, nil
}

// MisfitFields are the columns of Misfits, but for the number of each row.
const MisfitFields = "problem, features, area, x, y, geometry"

// Misfits returns what Check finds as a layer of polygons, to query or write like any
// other. Close it when done.
func (c Coverage) Misfits(ctx context.Context, l sdo.Source) (*index.Packed, CoverageTally, error) {
	misfits, t, err := c.Check(ctx, l)
	if err != nil {
		return nil, t, err
	}
	schema := sdo.Schema{CRS: l.Info().Schema.CRS, Fields: []sdo.Field{
		{Name: "problem"}, {Name: "features"}, {Name: "area", Type: sdo.Real},
		{Name: "x", Type: sdo.Real}, {Name: "y", Type: sdo.Real}, {Name: sdo.GeometryField, Type: sdo.Shape},
	}}
	places, err := index.NewPacked(ctx, l.Info().Name, schema, func(add func(*sdo.Batch) error) error {
		for some := range slices.Chunk(misfits, batchRows) {
			rows := sdo.NewBatch(schema.Fields)
			for _, m := range some {
				rows.Columns[0].AppendString(m.Problem)
				rows.Columns[1].AppendString(strings.Trim(fmt.Sprint(m.Features), "[]"))
				rows.Columns[2].AppendReal(m.Area)
				rows.Columns[3].AppendReal(m.X)
				rows.Columns[4].AppendReal(m.Y)
				rows.Columns[5].Shapes.Append(&m.place)
			}
			if err := add(rows); err != nil {
				return err
			}
		}
		return nil
	})
	return places, t, err
}

const batchRows = 4096

func (c Coverage) repair(ctx context.Context, system *crs.CRS, all []sdo.Geometry) (changed []int, r CoverageRepair, err error) {
	widest, err := c.widestGap(system)
	if err != nil {
		return nil, r, err
	}
	changed, err = coverage.Repair(ctx, system, all, widest)
	for _, feature := range changed {
		r.Repaired++
		if all[feature].IsEmpty() {
			r.Emptied++
		}
	}
	return changed, r, err
}

// Repaired returns an export of the repaired features, which sets the counts when it is
// run. The layer stays as it is.
func (c Coverage) Repaired(l sdo.Source, o query.Options, counts *CoverageRepair) query.Export {
	return query.Export{Layer: l, Options: o, Reshape: func(ctx context.Context, system *crs.CRS, all []sdo.Geometry) (err error) {
		_, *counts, err = c.repair(ctx, system, all)
		return err
	}}
}

// Repair repairs a stored layer in place.
func (c Coverage) Repair(ctx context.Context, tx *layer.Tx, name string) (r CoverageRepair, err error) {
	l, err := tx.Layer(ctx, name)
	if err != nil {
		return r, err
	}
	f, err := readFeatures(ctx, l)
	if err != nil {
		return r, err
	}
	changed, r, err := c.repair(ctx, f.system, f.shapes)
	if err != nil {
		return r, fmt.Errorf("%s: %w", l.Info().Name, err)
	}
	for some := range slices.Chunk(changed, batchRows) {
		rows := sdo.NewBatch(f.schema.Fields)
		for _, feature := range some {
			rows.Columns[0].AppendInt(f.gids[feature])
			rows.Columns[1].Shapes.Append(&f.shapes[feature])
		}
		if err := tx.Update(ctx, name, f.schema, rows); err != nil {
			return r, err
		}
	}
	return r, nil
}
