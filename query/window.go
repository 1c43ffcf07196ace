package query

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"cartouche/crs"
	"cartouche/filter"
	"cartouche/index"
	"cartouche/internal/decimal"
	"cartouche/internal/parallel"
	"cartouche/layer"
	"cartouche/sdo"
)

// Window is the features of a layer that have a relation to a shape, in gid order.
type Window struct {
	Layer *layer.Layer
	// The window is Box, unless that is nil, or else Geometry. A box includes its
	// edges, and in longitude and latitude crosses 180° if MinX is above MaxX.
	Box      *sdo.Box
	Geometry sdo.Geometry
	// Relation reads "feature Relation window".
	Relation filter.Relation
	// PrimaryOnly gives the primary filter's candidates, untested.
	PrimaryOnly bool
	Options
}

// Plan checks the query.
func (q Window) Plan() (*Plan, error) {
	if err := needGeometry(q.Layer); err != nil {
		return nil, err
	}
	frame, err := q.frame()
	if err != nil {
		return nil, err
	}
	return newPlan(q.Options, []*layer.Layer{q.Layer}, func(ctx context.Context, r *run) (iter.Seq2[task, error], error) {
		var boxes []sdo.Box
		if q.PrimaryOnly || !q.Relation.AllowsDisjoint() {
			boxes = frame.boxes()
		}
		if err := r.open(ctx, 0, boxes); err != nil {
			return nil, err
		}
		found, err := q.search(ctx, r, frame)
		return inTurn(found), err
	})
}

// frame is a window in the layer's coordinates: the shape itself and, in
// longitude and latitude, the same ground a turn to the west or east.
type frame struct {
	shapes sdo.Shapes
	// eastern is the first of the shapes that count only for features past 180°.
	eastern int
}

func (q Window) frame() (*frame, error) {
	own, err := systemOf(q.Layer)
	if err != nil {
		return nil, err
	}
	given := own
	if q.CRS != nil {
		if given = q.CRS; own == nil {
			return nil, noCRS(q.Layer)
		}
	}
	shape, unbroken := q.Geometry, sdo.Geometry{}
	if q.Box != nil {
		if shape, unbroken, err = boxShape(*q.Box, given); err != nil {
			return nil, err
		}
	}
	if err := shape.CheckFinite(); err != nil {
		return nil, err
	}
	if !given.Equal(own) {
		transform, err := crs.NewTransform(given, own)
		if err != nil {
			return nil, err
		}
		source := shape
		shape, unbroken = sdo.Geometry{}, sdo.Geometry{}
		if err := transform.Densified(&shape, &source); err != nil {
			return nil, err
		}
	}
	f := &frame{}
	f.shapes.Append(&shape)
	geographic := own != nil && own.Geographic()
	if geographic && shape.Box().MaxX > 180 {
		f.shapes.Append(turned(shape, -360))
	}
	if f.eastern = f.shapes.Len(); !unbroken.IsNull() {
		f.shapes.Append(&unbroken)
	} else if geographic && shape.Box().MinX <= 0 {
		f.shapes.Append(turned(shape, 360))
	}
	return f, nil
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

func turned(g sdo.Geometry, degrees float64) *sdo.Geometry {
	g = g.Clone()
	for i := range g.XY {
		// Rounded, so that -176.1 becomes the 183.9 that a file would hold.
		g.XY[i].X = math.Round((g.XY[i].X+degrees)*1e12) / 1e12
	}
	return &g
}

// boxes returns a box for each part of the frame.
func (f *frame) boxes() []sdo.Box {
	boxes := []sdo.Box{}
	for i := range f.shapes.Len() {
		g := f.shapes.At(i)
		for kind, path := range g.Paths() {
			if box := sdo.BoxOf(path); kind != sdo.KindHole || !boxes[len(boxes)-1].Covers(box) {
				boxes = append(boxes, box)
			}
		}
	}
	return boxes
}

// search returns the slots of the features that match, in gid order.
func (q Window) search(ctx context.Context, r *run, f *frame) (iter.Seq[[]uint32], error) {
	view := r.views[0]
	m := r.newMatcher(view, index.ViewOf(&f.shapes), q.Relation, q.PrimaryOnly)
	var few []uint32
	var many index.Set
	err := parallel.Ordered(ctx, m.tasks(ctx), func(worker int, t task, yield func([]uint32) error) error {
		var slots []uint32
		err := t(worker, func(pairs *rows) error {
			slots = f.appendMatches(slots, pairs, m.prober(worker).probes, m.everyPair)
			return nil
		})
		if err != nil || len(slots) == 0 {
			return err
		}
		return yield(slots)
	}, func(slots []uint32) error {
		if many == nil {
			if few = append(few, slots...); len(few) <= view.Len()/32 {
				return nil
			}
			many, slots = view.NewSet(), few
		}
		for _, slot := range slots {
			many.Add(slot)
		}
		return nil
	})
	if many != nil { // a walk through the layer's own order beats a sort
		return view.ByGID(math.MinInt64, many, batchRows), err
	}
	m.prober(0).probes.SortByGID(few)
	return slices.Chunk(few, min(max(len(few)/8, 128), batchRows)), err
}

// appendMatches appends the features that match any of the shapes that count for
// them or, for a relation like disjoint, all of those shapes.
func (f *frame) appendMatches(slots []uint32, pairs *rows, features *index.Reader, all bool) []uint32 {
	probes, shapes := pairs.slots[0], pairs.slots[1]
	if f.shapes.Len() == 1 {
		return append(slots, probes...)
	}
	for from, to := 0, 0; from < len(probes); from = to {
		western := 0
		for ; to < len(probes) && probes[to] == probes[from]; to++ {
			if int(shapes[to]) < f.eastern {
				western++
			}
		}
		matches := western > 0
		if all || !matches {
			past := sdo.BoxOf(features.Geometry(probes[from]).XY).MaxX > 180
			matches = !all && past || all && western == f.eastern && (!past || to-from == f.shapes.Len())
		}
		if matches {
			slots = append(slots, probes[from])
		}
	}
	return slots
}

// ParseBox reads "W,S,E,N".
func ParseBox(text string) (*sdo.Box, error) {
	var v []float64
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ' ' }) {
		n, ok := decimal.Parse([]byte(word))
		if !ok || math.IsNaN(n) || math.IsInf(n, 0) {
			return nil, fmt.Errorf("the box %.80q has %.20q, which is not a number", text, word)
		}
		v = append(v, n)
	}
	if len(v) != 4 {
		return nil, fmt.Errorf("the box %.80q needs four numbers, W,S,E,N, with a point as their decimal mark", text)
	}
	return &sdo.Box{MinX: v[0], MinY: v[1], MaxX: v[2], MaxY: v[3]}, nil
}
