package query

import (
	"cmp"
	"context"

	"cartouche/crs"
	"cartouche/filter"
	"cartouche/filter/window"
	"cartouche/internal/option"
	"cartouche/query/plan"
	"cartouche/sdo"
)

// Window is the features of a layer that have a relation to a shape, in gid order.
type Window struct {
	Layer sdo.Source
	// The window is Box, unless that is nil, or else Geometry. A box includes its
	// edges, and in longitude and latitude crosses 180° if MinX is above MaxX.
	Box      *sdo.Box
	Geometry sdo.Geometry
	// WindowCRS, unless nil, is the system of those two in place of Options.CRS.
	WindowCRS *crs.CRS
	// In, unless nil, makes the window the union of its features instead: all, or
	// those that meet the CQL2 condition InWhere.
	In      sdo.Source
	InWhere string
	// Relation reads "feature Relation window".
	Relation filter.Relation
	// Within, unless empty, is a distance such as "500m" that takes the place of
	// Relation. The result then has the column "distance".
	Within string
	// PrimaryOnly gives the primary filter's candidates, untested.
	PrimaryOnly bool
	// Clip cuts the features' geometries to the window.
	Clip bool
	Options
}

// Plan checks the query.
func (q Window) Plan() (*Plan, error) {
	switch err := q.Layer.Info().NeedGeometry(); {
	case err != nil:
		return nil, err
	case q.InWhere != "" && q.In == nil:
		return nil, option.Errorf("--in-where chooses among the features of --in, which is missing")
	case q.Clip && q.Within != "":
		return nil, option.Errorf("--clip and --within cannot go together: cut with a buffer of the window instead")
	}
	b, _, err := newBuilder(q.Options, q.Layer)
	if err != nil {
		return nil, err
	}
	search, err := q.search(b.first)
	if err != nil {
		return nil, err
	}
	b.root = search
	if q.Within != "" {
		b.names = b.names.with(search.Distance())
	}
	if q.Clip {
		clip := plan.NewClip(search)
		b.root = clip
		if err := b.cutGeometry(clip.Geometry); err != nil {
			return nil, err
		}
	}
	b.filterRest()
	return b.finish()
}

func (q Window) search(scan *plan.Scan) (s *plan.Search, err error) {
	s = &plan.Search{Input: scan, Shape: plan.Ref(scan.Geometry), PrimaryOnly: q.PrimaryOnly}
	s.SpatialOrder = q.SpatialOrder && q.After == nil && q.Limit == nil
	if q.In == nil {
		s.Window, err = q.written(scan)
	} else {
		s.From, err = q.features(scan)
		s.WhenEmpty = option.Errorf("the window is empty, since --in gives no feature of %s", q.In.Info().Name)
	}
	s.Window.Relation = q.Relation
	if err == nil && q.Within != "" {
		s.Window.Within = new(float64)
		*s.Window.Within, err = parseDistance(scan.Geometry.Type.CRS, "within", q.Within)
	}
	return s, err
}

// written returns the window of Box or Geometry.
func (q Window) written(scan *plan.Scan) (w window.Window, err error) {
	q.CRS = cmp.Or(q.WindowCRS, q.CRS)
	system, err := q.givenSystem(q.Layer)
	if err != nil {
		return w, err
	}
	shape := q.Geometry
	if q.Box == nil {
		err = q.refuseDegrees("wkt", shape.Box(), scan)
	} else {
		shape, err = crs.BoxShape(*q.Box, system)
		err = cmp.Or(q.refuseDegrees("bbox", *q.Box, scan), err)
	}
	if err != nil {
		return w, err
	}
	return window.Of(shape, system), shape.CheckFinite()
}

// features returns the shapes of In that make the window on a layer.
func (q Window) features(layer *plan.Scan) (*plan.Side, error) {
	if err := q.In.Info().NeedGeometry(); err != nil {
		return nil, err
	}
	b, _, err := newBuilder(Options{Where: q.InWhere, Params: q.Params, NLS: q.NLS, Context: q.Context, Memory: q.Memory}, q.In)
	if err == nil {
		b.filterRest()
		err = b.placeConditions()
	}
	if err != nil {
		return nil, option.Rename(err, map[option.Name]option.Name{"where": "in-where"})
	}
	return &plan.Side{Input: b.root, Shape: plan.Ref(b.first.Geometry)}, comparable(layer, b.first)
}

// Shape returns the window in a system. For nil it is in the system it was given in.
// Of a window that the system cannot show, it returns the part around the layer.
func (q *Window) Shape(ctx context.Context, system *crs.CRS) (shape sdo.Geometry, err error) {
	scan, err := plan.NewScan(q.Layer)
	if err == nil {
		err = q.Layer.Info().NeedGeometry()
	}
	if err != nil {
		return shape, err
	}
	search, err := q.search(scan)
	if err == nil && search.From != nil {
		err = collect(ctx, search.From, &search.Window)
	}
	if err != nil {
		return shape, err
	}
	return search.Window.Shape(ctx, system, plan.WindowLayer(ctx, scan))
}

// collect gives a window some shapes, and their system.
func collect(ctx context.Context, from *plan.Side, w *window.Window) error {
	p, err := plan.New(from.Input, plan.Result{Outputs: []plan.Output{{Name: sdo.GeometryField, Expr: from.Shape}}})
	if err != nil {
		return err
	}
	w.CRS = from.Shape.Type().CRS
	return p.Each(ctx, func(rows *sdo.Batch) error {
		for shapes, row := &rows.Columns[0].Shapes, 0; row < shapes.Len(); row++ {
			if len(shapes.Vertices(row)) > 0 {
				w.Shapes.AppendFrom(shapes, row)
			}
		}
		return nil
	})
}
