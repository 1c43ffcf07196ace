package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"cartouche/crs"
	"cartouche/filter"
	"cartouche/filter/overlay"
	"cartouche/index"
	"cartouche/sdo"
)

// outline is what a layer is searched with: the union of some shapes, in a system.
type outline struct {
	parts  sdo.Shapes
	system *crs.CRS
	// unbroken is a box that crosses 180°, running on past it, or else null.
	unbroken sdo.Geometry
}

// givenSystem returns the system of the coordinates in a query of a layer.
func (o Options) givenSystem(l sdo.Source) (*crs.CRS, error) {
	own, err := crs.Of(l)
	switch {
	case err != nil || o.CRS == nil:
		return own, err
	case own == nil:
		return nil, noCRS(l)
	}
	if _, err := crs.NewTransform(o.CRS, own); err != nil {
		return nil, fmt.Errorf("%w; leave out --crs or, if %s is in another system than it says, mend that with `cartouche alter --set-crs` or --source-crs", err, l.Info().Name)
	}
	return o.CRS, nil
}

func outlineOf(shape sdo.Geometry, system *crs.CRS) *outline {
	o := &outline{system: system}
	o.parts.Append(&shape)
	return o
}

// outline checks the window, and returns what draws it afresh for each run.
func (q Window) outline() (func(context.Context) (*outline, error), error) {
	if q.In != nil {
		return q.outlineIn()
	}
	given, err := q.givenSystem(q.Layer)
	if err != nil {
		return nil, err
	}
	shape, unbroken := q.Geometry, sdo.Geometry{}
	if q.Box != nil {
		if shape, unbroken, err = boxShape(*q.Box, given); err != nil {
			return nil, err
		}
	}
	return func(context.Context) (*outline, error) {
		o := outlineOf(shape, given)
		o.unbroken = unbroken
		return o, nil
	}, shape.CheckFinite()
}

func (q Window) outlineIn() (func(context.Context) (*outline, error), error) {
	if err := q.In.Info().NeedGeometry(); err != nil {
		return nil, err
	}
	own, errOwn := crs.Of(q.Layer)
	system, errIn := crs.Of(q.In)
	if err := errors.Join(errOwn, errIn); err != nil {
		return nil, err
	}
	if _, err := conversion(q.In, q.Layer, own); err != nil {
		return nil, err
	}
	plan, err := Export{Layer: q.In, Options: Options{Fields: sdo.GeometryField, Where: q.InWhere, NLS: q.NLS}}.Plan()
	if err != nil {
		if text, ok := strings.CutPrefix(err.Error(), "--where"); ok {
			err = errors.New("--in-where" + text)
		}
		return nil, err
	}
	return func(ctx context.Context) (*outline, error) {
		o := &outline{system: system}
		return o, plan.Each(ctx, func(features *sdo.Batch) error {
			for shapes, row := &features.Columns[0].Shapes, 0; row < shapes.Len(); row++ {
				if len(shapes.Vertices(row)) > 0 {
					o.parts.AppendFrom(shapes, row)
				}
			}
			return nil
		})
	}, nil
}

// boxShape returns a box as a shape. One that crosses 180° has two parts, and is
// also returned unbroken, running on past 180°.
func boxShape(b sdo.Box, system *crs.CRS) (shape, unbroken sdo.Geometry, err error) {
	switch {
	case b.MinY > b.MaxY:
		return shape, unbroken, errors.New("the box's south is above its north: the order is west, south, east, north")
	case b.MinX <= b.MaxX:
		return b.Geometry(), unbroken, nil
	case system == nil || !system.Geographic():
		return shape, unbroken, errors.New("the box's west is past its east: the order is west, south, east, north")
	}
	west, east := b, b
	west.MaxX, east.MinX = max(180, b.MinX), min(-180, b.MaxX)
	if b.MaxX += 360; b.MinX > 180 { // as in 350,...,10
		west.MaxX, east.MinX = max(360, b.MinX), min(0, east.MaxX)
	}
	shape.AddGroup(sdo.KindCollection, 2)
	for _, part := range []sdo.Geometry{west.Geometry(), east.Geometry()} {
		shape.AddPath(part.Kind(), part.XY...)
	}
	if b.MinX <= 180 {
		unbroken = b.Geometry()
	}
	return shape, unbroken, nil
}

// unite makes the parts one.
func (o *outline) unite(ctx context.Context) error {
	if o.parts.Len() == 1 {
		return nil
	}
	union, err := unionOf(ctx, &o.parts)
	o.replace(union)
	return err
}

func emptyShape() (g sdo.Geometry) {
	g.AddGroup(sdo.KindCollection, 0)
	return g
}

func unionOf(ctx context.Context, shapes *sdo.Shapes) (union sdo.Geometry, err error) {
	all := make([]sdo.Geometry, shapes.Len())
	for i := range all {
		all[i] = shapes.At(i)
	}
	switch len(all) {
	case 0:
		union = emptyShape()
	case 1:
		union = all[0]
	default:
		err = (&overlay.Overlay{Context: ctx}).Union(&union, all)
	}
	return union, err
}

func (o *outline) replace(shape sdo.Geometry) { *o = *outlineOf(shape, o.system) }

func (o *outline) convert(system *crs.CRS) (*crs.Transform, error) {
	transform, err := crs.NewTransform(o.system, system)
	if o.system = system; err != nil || transform.Identity() {
		return transform, err
	}
	o.unbroken = sdo.Geometry{}
	_, err = forComparing(transform).Replace(&o.parts)
	return transform, err
}

// meet brings the outline into the system of a run's layer. If that cannot show
// it, as UTM cannot show the world, it goes into longitude and latitude, and the
// layer must follow. Contact says that only features that meet the outline matter.
func (o *outline) meet(ctx context.Context, r *run, contact bool) (layerMoves bool, err error) {
	own, err := crs.Of(r.layers[0])
	if err != nil || own.Equal(o.system) {
		return false, err
	}
	target := own
	if !shows(own, o.system, sdo.BoxOf(o.parts.XY)) {
		if settled, err := o.settle(ctx, r.layers[0], own, contact); settled || err != nil {
			return false, err
		}
		target = o.system.LonLat()
	}
	transform, err := o.convert(target)
	if err == nil {
		r.noteShift(transform)
	}
	return !target.Equal(own), err
}

// settle spares the layer its move if the outline holds all of it, or has no
// contact with it. A plain shape in the layer's system then gives the same answers.
func (o *outline) settle(ctx context.Context, l sdo.Source, own *crs.CRS, contact bool) (bool, error) {
	extent, image, err := o.surroundings(ctx, l)
	if err != nil || extent.IsEmpty() || !shows(o.system, own, extent) {
		return false, err
	}
	around := filter.Prepare(image.Geometry())
	var tester filter.Tester
	var part filter.Shape
	for i := range o.parts.Len() {
		part.Reset(o.parts.At(i))
		matrix := tester.Relate(around, &part)
		if matrix.Name() == "INSIDE" && part.Dimension() == 2 {
			*o = *outlineOf(extent.Geometry(), own)
			return true, nil
		}
		if filter.Intersects().Holds(matrix) || o.system.Geographic() && max(part.Box().MaxX, image.MaxX) > 180 {
			contact = false
		}
	}
	if contact {
		*o = *outlineOf(emptyShape(), own)
	}
	return contact, nil
}

// surroundings returns a box with a layer well inside it, and one around that in
// the outline's system.
func (o *outline) surroundings(ctx context.Context, l sdo.Source) (extent, image sdo.Box, err error) {
	summary, errSummary := l.Summary(ctx)
	own, errSystem := crs.Of(l)
	transform, errTransform := crs.NewTransform(own, o.system)
	if extent, err = extentOf(summary), cmp.Or(errSummary, errSystem, errTransform); err != nil || extent.IsEmpty() {
		return extent, extent, err
	}
	margin := (extent.MaxX-extent.MinX+extent.MaxY-extent.MinY)/256 + 1/own.Unit()
	extent = sdo.Box{MinX: extent.MinX - margin, MinY: extent.MinY - margin, MaxX: extent.MaxX + margin, MaxY: extent.MaxY + margin}
	return extent, transform.Box(extent), nil
}

// trimTo leaves the part of a united outline that is around a layer.
func (o *outline) trimTo(ctx context.Context, l sdo.Source) error {
	_, image, err := o.surroundings(ctx, l)
	trimmed := emptyShape()
	if err == nil && !image.IsEmpty() {
		err = (&overlay.Overlay{Context: ctx}).Intersection(&trimmed, overlay.Prepare(o.parts.At(0)), overlay.Prepare(image.Geometry()))
	}
	o.replace(trimmed)
	return err
}

// boxes returns a box for each path of the outline.
func (o *outline) boxes() (boxes []sdo.Box) {
	for i := range o.parts.Len() {
		g := o.parts.At(i)
		for kind, path := range g.Paths() {
			if box := sdo.BoxOf(path); kind != sdo.KindHole || len(boxes) == 0 || !boxes[len(boxes)-1].Covers(box) {
				boxes = append(boxes, box)
			}
		}
	}
	return boxes
}

// frame is an outline ready for a search: its parts and, in longitude and
// latitude, the same ground a turn to the west or east.
type frame struct {
	shapes sdo.Shapes
	// view has the shapes, with their rows as gids.
	view *index.View
	// eastern is the first of the shapes that count only for features past 180°.
	eastern int
}

// frame takes over the parts. It adds their other turns if wraps is set, those
// to the east only if some feature lies past 180°.
func (o *outline) frame(ctx context.Context, wraps, past bool) (f *frame, err error) {
	f = &frame{shapes: o.parts}
	var spare sdo.Geometry
	addTurned := func(degrees float64, wanted func(sdo.Box) bool) {
		for i := 0; i < o.parts.Len() && wraps; i++ {
			if g := o.parts.At(i); wanted(g.Box()) {
				spare.Set(&g)
				crs.Turn(&spare, degrees)
				f.shapes.Append(&spare)
			}
		}
	}
	addTurned(-360, func(b sdo.Box) bool { return b.MaxX > 180 })
	if f.eastern = f.shapes.Len(); wraps && past && !o.unbroken.IsNull() {
		f.shapes.Append(&o.unbroken)
	} else if past {
		addTurned(360, func(b sdo.Box) bool { return b.MinX <= 0 })
	}
	f.view, err = viewOf(ctx, &f.shapes)
	return f, err
}

// viewOf is index.ViewOf for any number of shapes.
func viewOf(ctx context.Context, shapes *sdo.Shapes) (*index.View, error) {
	if shapes.Len() <= index.BlockRows {
		return index.ViewOf(shapes), nil
	}
	builder := index.NewBuilder([]sdo.Field{{Name: sdo.GIDField, Type: sdo.Integer}, {Name: sdo.GeometryField, Type: sdo.Shape}})
	defer builder.Close()
	gids := make([]int64, shapes.Len())
	for row := range gids {
		gids[row] = int64(row)
	}
	if err := builder.Add(ctx, builder.Key(&sdo.Batch{Columns: []sdo.Column{{Type: sdo.Integer, Ints: gids}, {Type: sdo.Shape, Shapes: *shapes}}})); err != nil {
		return nil, err
	}
	return finishView(ctx, builder)
}
