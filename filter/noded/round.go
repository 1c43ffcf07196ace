package noded

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"cartouche/filter/internal/edges"
	"cartouche/filter/internal/segments"
	"cartouche/filter/overlay"
	"cartouche/filter/parts"
	"cartouche/filter/valid"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

// ReducePrecision sets dst to g with its vertices on a grid of a size, and without what collapses there.
// Polygons stay valid, since their edges are snap rounded. M is dropped.
func (o *Overlay) ReducePrecision(dst, g *sdo.Geometry, size float64) (err error) {
	defer edges.Catch(&err)
	dst.Reset()
	switch {
	case !(size > 0) || g.IsEmpty():
		dst.Set(g)
	case g.Kind() == sdo.KindCollection:
		parts.Empty(dst, sdo.KindCollection, sdo.XY)
		var reduced sdo.Geometry
		for member := range parts.Members(g) {
			edges.Stop(o.ReducePrecision(&reduced, &member, size))
			if !reduced.IsEmpty() {
				parts.Unwrap(&reduced)
				parts.Add(dst, &reduced)
			}
		}
	default:
		r, scaled := o.newRounder(size, g)
		if g.Dimension() == 2 {
			r.findPixels(scaled)
		}
		r.round(dst, &scaled[0])
		r.unscale(dst)
	}
	dst.SetDims(dst.Dims() &^ sdo.XYM)
	return nil
}

// OnGrid sets dst to the result of an operation on two geometries, which are first snap rounded together.
// So all its vertices lie on a grid of a size.
func (o *Overlay) OnGrid(dst, a, b *sdo.Geometry, size float64, operation Operation) (err error) {
	defer edges.Catch(&err)
	r, scaled := o.newRounder(size, a, b)
	r.findPixels(scaled)
	var first, second sdo.Geometry
	r.round(&first, &scaled[0])
	r.round(&second, &scaled[1])
	edges.Stop(operation(o, dst, overlay.Prepare(first), overlay.Prepare(second)))
	r.unscale(dst)
	return nil
}

// Operation is a method of Overlay on two shapes.
type Operation func(o *Overlay, dst *sdo.Geometry, a, b *overlay.Shape) error

// rounder does Hobby's snap rounding, in units of the grid: each cell that has a vertex or a crossing is a
// hot pixel, and each edge is bent through the centres of those that it meets.
type rounder struct {
	edges.Watch
	// A unit is size/scale. One of them is 1, so that a grid of 0.1 gives 0.3, and not 3 times 0.1.
	size, scale  float64
	paths, boxes segments.Tree
	hot, met     []sdo.Point
	found        []segments.Segment
}

// newRounder also returns copies of some geometries in its units.
func (o *Overlay) newRounder(size float64, all ...*sdo.Geometry) (r *rounder, scaled []sdo.Geometry) {
	r = &rounder{Watch: edges.Watch{Context: o.Context}, size: max(size, 1), scale: max(1/size, 1)}
	if whole := math.Round(r.scale); math.Abs(whole-r.scale) < 1e-5 {
		r.scale = whole
	}
	for _, g := range all {
		own := g.Clone()
		for i, p := range own.XY {
			own.XY[i] = sdo.Point{X: p.X * r.scale / r.size, Y: p.Y * r.scale / r.size}
		}
		if own.CheckFinite() != nil {
			edges.Stop(errors.New("the grid is too fine for these coordinates"))
		}
		scaled = append(scaled, own)
	}
	return r, scaled
}

func (r *rounder) unscale(g *sdo.Geometry) {
	for i, p := range g.XY {
		g.XY[i] = sdo.Point{X: p.X * r.size / r.scale, Y: p.Y * r.size / r.scale}
	}
}

func pixelOf(p sdo.Point) sdo.Point {
	nearest := func(v float64) float64 {
		whole := math.Floor(v)
		return whole + float64(segments.Bit(v-whole >= 0.5))
	}
	return sdo.Point{X: nearest(p.X), Y: nearest(p.Y)}
}

func (r *rounder) findPixels(all []sdo.Geometry) {
	t := &r.paths
	for i := range all {
		for _, xy := range all[i].Paths() {
			from := len(t.XY)
			t.XY = append(t.XY, xy...)
			t.XY = t.XY[:from+len(slices.Compact(t.XY[from:]))]
			if len(t.XY) > from+1 {
				t.Spans = append(t.Spans, segments.Span{From: int32(from), To: int32(len(t.XY)), Owner: int32(len(t.Spans))})
			}
		}
	}
	for _, p := range t.XY {
		r.hot = append(r.hot, pixelOf(p))
	}
	t.Build()
	t.Pairs(r)
	slices.SortFunc(r.hot, edges.Compare)
	r.hot = slices.Compact(r.hot)
	edges.BuildBoxTree(&r.boxes, len(r.hot), func(i int) sdo.Box { return edges.Around(r.hot[i], 0.5) })
}

// Pair makes a hot pixel of a crossing.
func (r *rounder) Pair(s, t segments.Segment) bool {
	p, q := r.paths.Ends(s)
	a, b := r.paths.Ends(t)
	if how, at, _ := edges.Meet(p, q, a, b); how == edges.Cross {
		r.hot = append(r.hot, pixelOf(at))
		edges.Stop(edges.CheckMade(float64(len(r.hot) - len(r.paths.XY))))
	}
	return true
}

// round sets dst to g on the grid. Of its polygons it keeps only what has an area.
func (r *rounder) round(dst, g *sdo.Geometry) {
	parts.Redraw(dst, g, func(kind sdo.Kind, path *sdo.Geometry) bool {
		first := len(dst.XY)
		for i, q := range path.XY {
			if i == 0 {
				edges.AddVertex(dst, path, pixelOf(q), 0, 0)
				continue
			}
			p, end := path.XY[i-1], pixelOf(q)
			for _, centre := range r.between(p, q) {
				edges.AddVertex(dst, path, centre, i-1, edges.Along(p, q, centre))
			}
			if end != dst.XY[len(dst.XY)-1] {
				edges.AddVertex(dst, path, end, i, 0)
			}
		}
		return len(dst.XY)-first >= parts.Fewest(kind)
	})
	if dst.Dimension() < 2 {
		return
	}
	repaired, err := (&valid.Checker{Context: r.Context}).Repair(new(sdo.Geometry), dst)
	edges.Stop(err)
	if g.Kind() == sdo.KindCollection {
		*dst = *repaired
	} else {
		*dst = edges.Areas(repaired, g.Kind().IsGroup())
	}
	if dst.IsEmpty() {
		parts.Empty(dst, g.Kind(), g.Dims())
	}
	parts.Wind(dst, true)
}

// between returns, in order, the hot pixels that the segment pq meets, but for those of its ends.
func (r *rounder) between(p, q sdo.Point) []sdo.Point {
	box, first, last := segments.Box(p, q), pixelOf(p), pixelOf(q)
	r.found, r.met = r.boxes.Search(r.found, box), r.met[:0]
	r.Spend(1 + len(r.found))
	for _, s := range r.found {
		if centre := r.hot[s.Owner]; centre != first && centre != last && meetsPixel(p, q, box, centre) {
			r.met = append(r.met, centre)
		}
	}
	slices.SortFunc(r.met, func(a, b sdo.Point) int {
		return cmp.Or(cmp.Compare(a.X, b.X)*cmp.Compare(q.X, p.X), cmp.Compare(a.Y, b.Y)*cmp.Compare(q.Y, p.Y))
	})
	return r.met
}

// meetsPixel is for a segment whose box meets the pixel's. A pixel lacks its top and its right side.
func meetsPixel(p, q sdo.Point, box sdo.Box, centre sdo.Point) bool {
	b := edges.Around(centre, 0.5)
	if box.MinX >= b.MaxX || box.MinY >= b.MaxY {
		return false
	}
	side := func(x, y float64) int { return planar.Orient(p, q, sdo.Point{X: x, Y: y}) }
	own := side(b.MinX, b.MinY)
	return own == 0 || side(b.MaxX, b.MinY) == -own || side(b.MinX, b.MaxY) == -own || side(b.MaxX, b.MaxY) == -own
}
