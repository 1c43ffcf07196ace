package query

import (
	"cmp"
	"context"
	"iter"

	"cartouche/crs"
	"cartouche/filter/reproject"
	"cartouche/index"
	"cartouche/sdo"
)

// find streams the larger layer past the smaller one's R-tree.
func (q Join) find(ctx context.Context, r *run) (iter.Seq2[task, error], error) {
	probe, build, relation := 0, 1, q.Relation
	if q.Right.Info().Size > q.Left.Info().Size {
		probe, build, relation = 1, 0, relation.Converse()
	}
	system, mixed, err := commonSystem(ctx, q.Left, q.Right)
	if err != nil {
		return nil, err
	}
	within, err := withinIn(system, q.Within)
	if err != nil {
		return nil, err
	}
	if err := r.open(ctx, build, nil); err != nil {
		return nil, err
	}
	var boxes []sdo.Box
	if small := r.views[build]; !mixed && small.Len() <= fewFeatures && !relation.AllowsDisjoint() {
		boxes = searchBoxes(boxesOf(small), system, within)
	}
	if err := r.open(ctx, probe, boxes); err != nil {
		return nil, err
	}
	sides, err := r.operands(ctx, system)
	if err == nil && within == nil && inDegrees(system) { // a distance goes round the world by itself
		err = r.alignLongitudes(ctx, &sides)
	}
	if err != nil {
		return nil, err
	}
	m := r.newMatcher(sides[probe].View, sides[build].View, relation, within, q.PrimaryOnly)
	m.probeSide = probe
	return amended(m.tasks(ctx), func(_ int, pairs *rows) error {
		sides[0].restore(pairs.slots[0])
		sides[1].restore(pairs.slots[1])
		return nil
	}), nil
}

// amended returns tasks whose rows are changed in place on their way out.
func amended(tasks iter.Seq2[task, error], amend func(worker int, found *rows) error) iter.Seq2[task, error] {
	return mapTasks(tasks, func(worker int, found *rows, yield func(*rows) error) error {
		if err := amend(worker, found); err != nil {
			return err
		}
		return yield(found)
	})
}

// fewFeatures is the size up to which a layer serves as windows on the other
// one, so that a client with no pack need not read all of that.
const fewFeatures = 500

func boxesOf(v *index.View) (boxes []sdo.Box) {
	for _, entry := range v.NewReader().Search(v.Extent(), nil) {
		boxes = append(boxes, entry.Rect.Box())
	}
	return boxes
}

// commonSystem returns the system in which two layers are compared, and whether
// they have different ones. It is that of the layer with more vertices if that
// can show the other, or else the other's if that can show the first, or else
// longitude and latitude. Their order plays no part.
func commonSystem(ctx context.Context, a, b sdo.Source) (common *crs.CRS, mixed bool, err error) {
	var systems [2]*crs.CRS
	var summaries [2]sdo.Summary
	for i, l := range [...]sdo.Source{a, b} {
		if systems[i], err = crs.Of(l); err != nil {
			return nil, false, err
		}
	}
	if systems[0].Equal(systems[1]) {
		return systems[0], false, nil
	}
	for i, l := range [...]sdo.Source{a, b} {
		if summaries[i], err = l.Summary(ctx); err != nil {
			return nil, true, err
		}
	}
	larger := 0
	if cmp.Or(cmp.Compare(summaries[0].Vertices, summaries[1].Vertices), cmp.Compare(systems[0].String(), systems[1].String())) < 0 {
		larger = 1
	}
	for _, stays := range [...]int{larger, 1 - larger} {
		if shows(systems[stays], systems[1-stays], extentOf(summaries[1-stays])) {
			return systems[stays], true, nil
		}
	}
	return systems[larger].LonLat(), true, nil
}

func extentOf(s sdo.Summary) sdo.Box {
	if s.Extent == nil {
		return sdo.EmptyBox()
	}
	return sdo.Box{MinX: s.Extent[0], MinY: s.Extent[1], MaxX: s.Extent[2], MaxY: s.Extent[3]}
}

// operand returns an open side in a system.
func (r *run) operand(ctx context.Context, side int, system *crs.CRS) (operand, error) {
	o := operand{View: r.views[side]}
	own, err := crs.Of(r.layers[side])
	if err != nil || own.Equal(system) {
		return o, err
	}
	return o.converted(ctx, r, r.layers[side].Info().Name, own, system)
}

func (r *run) operands(ctx context.Context, system *crs.CRS) (sides [2]operand, err error) {
	for side := 0; side < len(sides) && err == nil; side++ {
		sides[side], err = r.operand(ctx, side, system)
	}
	return sides, err
}

// alignLongitudes brings both sides into one turn of the world, if together they
// span more: that from -180° or from 0°, whichever moves less.
func (r *run) alignLongitudes(ctx context.Context, sides *[2]operand) (err error) {
	extents := [2]sdo.Box{sides[0].Extent().Box(), sides[1].Extent().Box()}
	if both := extents[0].Union(extents[1]); !(both.MaxX-both.MinX > 360+2*crs.Overshoot) {
		return nil
	}
	outside := func(side int, west float64) bool {
		return extents[side].MinX < west-crs.Overshoot || extents[side].MaxX > west+360+crs.Overshoot
	}
	cost := func(west float64) (features int64) {
		for side, l := range r.layers {
			if outside(side, west) {
				features += l.Info().Size
			}
		}
		return features
	}
	west := -180.0
	if cost(0) < cost(west) {
		west = 0
	}
	for side := 0; side < len(sides) && err == nil; side++ {
		if outside(side, west) {
			sides[side], err = sides[side].moved(ctx, r.layers[side].Info().Name, nil, reproject.Fold(west))
		}
	}
	return err
}
