package overlay

import (
	"cmp"
	"context"
	"slices"

	"cartouche/filter/internal/arrangement"
	"cartouche/filter/internal/edges"
	"cartouche/filter/internal/segments"
	"cartouche/internal/parallel"
	"cartouche/sdo"
)

// Union sets dst to all the geometries in one, with no place in it twice: borders
// between areas go, and so do lines and points that something else covers. Lines
// are not cut where they cross. Nulls are passed over, unless all are null.
func (o *Overlay) Union(dst *sdo.Geometry, all []sdo.Geometry) (err error) {
	defer edges.Catch(&err)
	o.begin(dst)
	if !slices.ContainsFunc(all, func(g sdo.Geometry) bool { return !g.IsNull() }) {
		return nil
	}
	var points, lines, draped sdo.Geometry
	polygons := make([]polygon, 0, len(all))
	for i := range all {
		o.watch.Spend(len(all[i].XY))
		surfaces := &all[i]
		if surfaces.Dimension() < 2 || !isTidy(surfaces) {
			o.scratch.Reset(all[i])
			edges.AddAll(&points, &o.scratch.parts[0].Geometry)
			edges.AddAll(&lines, &o.scratch.parts[1].Geometry)
			surfaces = new(o.scratch.parts[2].Clone())
		}
		polygons = appendPolygons(polygons, surfaces, false)
		if len(surfaces.Z)+len(surfaces.M) > 0 {
			edges.AddAll(&draped, surfaces)
		}
	}
	edges.Finish(&points, sdo.KindPoint, false) // which gives every vertex a Z and M, if any has them
	edges.Finish(&lines, sdo.KindLineString, false)
	edges.Finish(&draped, sdo.KindPolygon, false)
	o.addPolygons(dst, o.unite(polygons))
	o.drape.FromEdges(dst, 0, &draped, nil)
	if !lines.IsEmpty() {
		var united part
		united.reset(*dst)
		o.clip(dst, o.distinctLines(&lines), cutter{united.exact().Tree(), areas}, false)
	}
	if !points.IsEmpty() {
		others := dst.Clone()
		edges.Finish(&others, sdo.KindCollection, false)
		o.addPoints(dst, o.distinctPoints(&points), Prepare(others), false)
	}
	edges.Finish(dst, sdo.KindCollection, false)
	return nil
}

// polygon is a shell with its holes.
type polygon struct {
	sdo.Geometry
	box   sdo.Box
	valid bool // it is known to be
}

func appendPolygons(list []polygon, g *sdo.Geometry, valid bool) []polygon {
	edges.Polygons(g, func(p sdo.Geometry) { list = append(list, polygon{p, p.Box(), valid}) })
	return list
}

func (o *Overlay) addPolygons(dst *sdo.Geometry, polygons []polygon) {
	vertices := 0
	for i := range polygons {
		vertices += len(polygons[i].XY)
	}
	dst.XY = slices.Grow(dst.XY, vertices)
	for i := range polygons {
		o.watch.Spend(len(polygons[i].XY))
		edges.AddAll(dst, &polygons[i].Geometry)
	}
}

func extent(polygons []polygon) sdo.Box {
	box := sdo.EmptyBox()
	for i := range polygons {
		box = box.Union(polygons[i].box)
	}
	return box
}

// worthSharing is how many polygons are worth another core.
const worthSharing = 512

// unite returns valid polygons that share no more than points. It works on neighbours
// first, so that the edges of a heap are mostly gone before they could all be crossed
// with one another. The result does not depend on the number of cores.
func (o *Overlay) unite(polygons []polygon) []polygon {
	order := make([]ranked, len(polygons))
	for i := range order {
		order[i].polygon = &polygons[i]
	}
	return o.uniteRanked(order, tasksPerCore*parallel.Workers())
}

// tasksPerCore lets one core take over from another that has the harder half.
const tasksPerCore = 4

type ranked struct {
	key float64
	*polygon
}

func (o *Overlay) uniteRanked(order []ranked, tasks int) []polygon {
	const atOnce = 64
	box, vertices := sdo.EmptyBox(), 0
	for _, p := range order {
		box, vertices = box.Union(p.box), vertices+len(p.XY)
	}
	o.watch.Spend(len(order))
	if len(order) <= atOnce {
		if united, done := o.uniteAtOnce(order); done {
			return united
		}
	}
	for i, p := range order {
		order[i].key = p.box.MinY/2 + p.box.MaxY/2
		if box.MaxX-box.MinX > box.MaxY-box.MinY {
			order[i].key = p.box.MinX/2 + p.box.MaxX/2
		}
	}
	halves := [2][]ranked{order[:len(order)/2], order[len(order)/2:]}
	o.partition(order, len(halves[0]))
	if vertices < 16*worthSharing {
		tasks = 1
	}
	return o.merge(o.both(tasks, func(o *Overlay, half, tasks int) []polygon { return o.uniteRanked(halves[half], tasks) }))
}

// partition puts the n least keys first.
func (o *Overlay) partition(order []ranked, n int) {
	for len(order) > 1 {
		o.watch.Spend(len(order))
		pivot, i, j := order[len(order)/2].key, 0, len(order)-1
		for i <= j {
			for order[i].key < pivot {
				i++
			}
			for order[j].key > pivot {
				j--
			}
			if i <= j {
				order[i], order[j] = order[j], order[i]
				i, j = i+1, j-1
			}
		}
		switch {
		case n <= j:
			order = order[:j+1]
		case n >= i:
			order, n = order[i:], n-i
		default:
			return
		}
	}
}

// both does two halves of some work, side by side if it may use more than one task.
func (o *Overlay) both(tasks int, work func(o *Overlay, half, tasks int) []polygon) (halves [2][]polygon) {
	if tasks < 2 {
		return [2][]polygon{work(o, 0, 1), work(o, 1, 1)}
	}
	other := &Overlay{Context: o.Context}
	other.begin(&sdo.Geometry{})
	other.curves.offsets = o.curves.offsets.clone()
	edges.Stop(parallel.Each(cmp.Or(o.Context, context.Background()), 2, func(_, half int) (err error) {
		defer edges.Catch(&err)
		halves[half] = work([2]*Overlay{o, other}[half], half, tasks/2)
		return nil
	}))
	return halves
}

// uniteAtOnce gives up on more than two polygons if they lie in a heap.
func (o *Overlay) uniteAtOnce(order []ranked) (united []polygon, done bool) {
	o.arrangement.Reset(&o.watch)
	for _, p := range order {
		g := &p.Geometry
		if !p.valid {
			g = o.repair(g)
			p.valid = g == &p.Geometry
		}
		if len(order) == 1 && p.valid {
			return []polygon{*p.polygon}, true
		}
		edges.Polygons(g, func(valid sdo.Geometry) { o.arrangement.AddAreas(&valid, 1) })
	}
	if len(order) <= 2 {
		return o.filled(nil, arrangement.Positive, arrangement.Unlimited)
	}
	return o.filled(nil, arrangement.Positive, o.crossingLimit())
}

// filled appends the polygons that the arrangement's FillWithin gives.
func (o *Overlay) filled(list []polygon, inside func(int64) bool, limit int) ([]polygon, bool) {
	var g sdo.Geometry
	if !o.arrangement.FillWithin(&g, inside, limit) {
		return list, false
	}
	return appendPolygons(list, &g, true), true
}

// merge unites two results of unite. Polygons away from the other's extent stay as they are.
func (o *Overlay) merge(halves [2][]polygon) []polygon {
	merged := make([]polygon, 0, len(halves[0])+len(halves[1]))
	extents := [2]sdo.Box{extent(halves[0]), extent(halves[1])}
	o.arrangement.Reset(&o.watch)
	for i, half := range halves {
		o.watch.Spend(len(half))
		for k := range half {
			if p := &half[k]; p.box.Intersects(extents[1-i]) {
				o.arrangement.AddAreas(&p.Geometry, 1)
			} else {
				merged = append(merged, *p)
			}
		}
	}
	merged, _ = o.filled(merged, arrangement.Positive, arrangement.Unlimited)
	return merged
}

// distinctLines returns the lines without the stretches that earlier segments have.
func (o *Overlay) distinctLines(lines *sdo.Geometry) *sdo.Geometry {
	var tree segments.Tree
	var distinct sdo.Geometry
	edges.BuildTree(&tree, lines)
	o.clip(&distinct, lines, cutter{&tree, earlierLines}, false)
	return &distinct
}

func (o *Overlay) distinctPoints(points *sdo.Geometry) *sdo.Geometry {
	var distinct sdo.Geometry
	seen := make(map[sdo.Point]bool, len(points.XY))
	for i, p := range points.XY {
		o.watch.Spend(1)
		if !seen[p] {
			seen[p] = true
			edges.AddRange(&distinct, points, sdo.KindPoint, i, i+1)
		}
	}
	return &distinct
}
