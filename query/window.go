package query

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"sort"
	"strings"

	"cartouche/crs"
	"cartouche/filter"
	"cartouche/index"
	"cartouche/internal/decimal"
	"cartouche/internal/parallel"
	"cartouche/sdo"
)

// Window is the features of a layer that have a relation to a shape, in gid order.
type Window struct {
	Layer sdo.Source
	// The window is Box, unless that is nil, or else Geometry. A box includes its
	// edges, and in longitude and latitude crosses 180° if MinX is above MaxX.
	Box      *sdo.Box
	Geometry sdo.Geometry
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
	if err := q.Layer.Info().NeedGeometry(); err != nil {
		return nil, err
	}
	var computed []sdo.Field
	switch {
	case q.InWhere != "" && q.In == nil:
		return nil, errors.New("--in-where chooses among the features of --in, which is missing")
	case q.Clip && q.Within != "":
		return nil, errors.New("--clip and --within cannot go together: cut with a buffer of the window instead")
	case q.Clip:
		computed = []sdo.Field{{Name: sdo.GeometryField, Type: sdo.Shape}}
	case q.Within != "":
		if err := checkDistance(q.Layer, "--within", q.Within); err != nil {
			return nil, err
		}
		computed = rankedFields()[:1]
	}
	draw, err := q.outline()
	if err != nil {
		return nil, err
	}
	return newPlan(q.Options, []sdo.Source{q.Layer}, func(ctx context.Context, r *run) (iter.Seq2[task, error], error) {
		o, err := draw(ctx)
		if err != nil {
			return nil, err
		}
		return q.find(ctx, r, o)
	}, computed...)
}

// Shape returns the window in a system. For nil it is in the system it was given in.
// Of a window that the system cannot show, it returns the part around the layer.
func (q *Window) Shape(ctx context.Context, system *crs.CRS) (sdo.Geometry, error) {
	draw, err := q.outline()
	if err != nil {
		return sdo.Geometry{}, err
	}
	o, err := draw(ctx)
	if err == nil {
		err = o.unite(ctx)
	}
	if err != nil {
		return sdo.Geometry{}, err
	}
	if system != nil && !system.Equal(o.system) {
		if !shows(system, o.system, sdo.BoxOf(o.parts.XY)) {
			err = o.trimTo(ctx, q.Layer)
		}
		if err == nil {
			_, err = o.convert(system)
		}
		if err != nil {
			return sdo.Geometry{}, err
		}
	}
	shape := o.parts.At(0)
	return shape.Clone(), nil
}

func (q Window) find(ctx context.Context, r *run, o *outline) (iter.Seq2[task, error], error) {
	if q.In != nil && o.parts.Len() == 0 {
		q.notify("the window is empty, since --in gives no feature of %s", q.In.Info().Name)
	}
	// A feature meets the union, or is near it, just when it is so with a part.
	if q.Clip || q.Relation.String() != filter.Intersects().String() {
		if err := o.unite(ctx); err != nil {
			return nil, err
		}
	}
	apart := !q.PrimaryOnly && q.Relation.AllowsDisjoint()
	layerMoves, err := o.meet(ctx, r, !apart && q.Within == "")
	if err != nil {
		return nil, err
	}
	within, err := withinIn(o.system, q.Within)
	if err != nil {
		return nil, err
	}
	var boxes []sdo.Box
	if !apart && !layerMoves && o.parts.Len() <= fewFeatures {
		boxes = searchBoxes(o.boxes(), o.system, within)
	}
	if err := r.open(ctx, 0, boxes); err != nil {
		return nil, err
	}
	features, err := r.operand(ctx, 0, o.system)
	if err != nil {
		return nil, err
	}
	f, err := o.frame(ctx, within == nil && inDegrees(o.system), features.Extent().MaxX > 180)
	if err != nil {
		return nil, err
	}
	found, err := f.search(ctx, r.newMatcher(features.View, f.view, q.Relation, within, q.PrimaryOnly), q.firstGID(), q.SpatialOrder && q.After == nil && q.Limit == nil)
	if err != nil {
		return nil, err
	}
	tasks := inTurn(found)
	switch {
	case r.uses(distanceField):
		tasks = amended(tasks, distancesTo(f.view, features.View, within))
	case r.uses(sdo.GeometryField):
		clip, err := f.clipper(r, features, o.system)
		if err != nil {
			return nil, err
		}
		tasks = amended(tasks, clip)
	}
	return amended(tasks, func(_ int, found *rows) error {
		features.restore(found.slots[0])
		return nil
	}), nil
}

// Past manyFeatures a window may come in spatial order, and past maxSorted it is
// put in gid order by a set in place of a sort.
const manyFeatures, maxSorted = 10_000, 250_000

// search returns the slots of the features that match, in gid order from a gid on
// or, if they are many and may be, in spatial order.
func (f *frame) search(ctx context.Context, m *matcher, from int64, spatial bool) (iter.Seq[[]uint32], error) {
	view := m.probe
	var few []uint32
	var many index.Set
	err := parallel.Ordered(ctx, m.tasks(ctx), func(worker int, t task, yield func([]uint32) error) error {
		var slots []uint32
		err := t(worker, func(pairs *rows) error {
			slots = f.appendMatches(slots, pairs, m.prober(worker))
			return nil
		})
		if err != nil || len(slots) == 0 {
			return err
		}
		return yield(slots)
	}, func(slots []uint32) error {
		if many == nil {
			if few = append(few, slots...); spatial || len(few) <= min(view.Len()/4, maxSorted) {
				return nil
			}
			many, slots = view.NewSet(), few
		}
		for _, slot := range slots {
			many.Add(slot)
		}
		return nil
	})
	if spatial && len(few) > manyFeatures {
		return slices.Chunk(few, min(max(len(few)/128, 1024), batchRows)), err
	}
	if many != nil { // a walk through the layer's own order beats a sort
		return view.ByGID(from, many, batchRows), err
	}
	features := m.prober(0).probes
	features.SortByGID(few)
	few = few[sort.Search(len(few), func(i int) bool { return features.GID(few[i]) >= from }):]
	return slices.Chunk(few, min(max(len(few)/128, 256), batchRows)), err
}

// appendMatches appends the features that match any of the shapes that count for
// them or, for a relation like disjoint, all of those shapes.
func (f *frame) appendMatches(slots []uint32, pairs *rows, p *prober) []uint32 {
	probes, shapes, all := pairs.slots[0], pairs.slots[1], p.everyPair
	if f.shapes.Len() == 1 {
		return append(slots, probes...)
	}
	for from, to := 0, 0; from < len(probes); from = to {
		western := 0
		for ; to < len(probes) && probes[to] == probes[from]; to++ {
			if f.eastern == f.shapes.Len() || p.reader.GID(shapes[to]) < int64(f.eastern) {
				western++
			}
		}
		matches := western > 0
		if all || !matches {
			past := sdo.BoxOf(p.probes.Geometry(probes[from]).XY).MaxX > 180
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
	v, err := parseNumbers("box", text, 4, "four numbers, W,S,E,N")
	if err != nil {
		return nil, err
	}
	return &sdo.Box{MinX: v[0], MinY: v[1], MaxX: v[2], MaxY: v[3]}, nil
}

func parseNumbers(what, text string, n int, form string) (v []float64, err error) {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ' ' }) {
		n, ok := decimal.Parse([]byte(word))
		if !ok || math.IsNaN(n) || math.IsInf(n, 0) {
			return nil, fmt.Errorf("the %s %.80q has %.20q, which is not a number", what, text, word)
		}
		v = append(v, n)
	}
	if len(v) != n {
		return nil, fmt.Errorf("the %s %.80q needs %s, with a point as their decimal mark", what, text, form)
	}
	return v, nil
}
