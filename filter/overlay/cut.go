package overlay

import (
	"cmp"
	"math"
	"slices"

	"cartouche/filter/internal/edges"
	"cartouche/filter/internal/segments"
	"cartouche/sdo"
)

// A map ends where the ground does not, so a shape may be cut at its rim, or closed along a pole.

// period returns the width of the world, or 0 if the map has none.
func (g *Ground) period() float64 {
	if g.space == nil {
		return 0
	}
	return g.space.Period()
}

// nearEdge is how far from the edge of the world a cut may lie, as a part of its width: 40 m.
const nearEdge = 1e-6

// atEdge reports whether x is half a turn or a whole one from the middle meridian.
func (g *Ground) atEdge(x float64) bool {
	period := g.period()
	turns := math.Abs(x) / period
	return period > 0 && (math.Abs(turns-0.5) < nearEdge || math.Abs(turns-1) < nearEdge)
}

func (g *Ground) atPole(p sdo.Point) bool { return math.Abs(g.toLonLat.Point(p).Y) > 90-360*nearEdge }

// spansWorld reports whether a box reaches from one edge of the map to the other.
func (g *Ground) spansWorld(box sdo.Box) bool {
	return g.period() > 0 && math.Abs((box.MaxX-box.MinX)/g.period()-1) < 2*nearEdge
}

// The sides of the map on which a vertex may lie.
const (
	westRim = iota
	eastRim
	noRim
)

// rimsOf returns what tells on which side of the map a vertex of a shape is cut.
func (g *Ground) rimsOf(box sdo.Box) func(sdo.Point) int {
	if g.period() == 0 {
		return g.curvedRim
	}
	cut, slack := g.spansWorld(box), 2*nearEdge*g.period()
	return func(p sdo.Point) int {
		switch {
		case cut && p.X < box.MinX+slack:
			return westRim
		case cut && p.X > box.MaxX-slack:
			return eastRim
		}
		return noRim
	}
}

// curvedRim is for a map with no period, such as an oval one. At its rim the places
// just west and east of a point are drawn far apart.
func (g *Ground) curvedRim(p sdo.Point) int {
	const step = 360 * nearEdge
	at := g.toLonLat.Point(p)
	west, east := g.back.Point(sdo.Point{X: at.X - step, Y: at.Y}), g.back.Point(sdo.Point{X: at.X + step, Y: at.Y})
	switch {
	case !(west.X-east.X > g.space.Radian()/100):
		return noRim
	case p.X < west.X/2+east.X/2:
		return westRim
	}
	return eastRim
}

// shores returns the borders of an area, with that on their left. An edge along a pole
// is none, and nor is a cut where the area goes on at the other edge of the map.
// Either may stop a little short, and a growing area must fill that slit: then they are
// returned too, but each by itself, so that they make no corner with a true shore.
func (g *Ground) shores(a *area, growing bool) (shores [][]sdo.Point) {
	rimOf := g.rimsOf(a.Box())
	var seams [2][][2]sdo.Point // the edges along the west and the east of the map
	var slits [][]sdo.Point
	for _, r := range a.rings {
		ring := slices.Clone(a.XY[r.from:r.to])
		if r.sense < 0 {
			slices.Reverse(ring)
		}
		first, from := len(shores), 0
		for i, p := range ring[:len(ring)-1] {
			g.overlay.watch.Spend(1)
			switch q, rim := ring[i+1], rimOf(p); {
			case p == q:
				continue
			case rim != noRim && rimOf(q) == rim:
				seams[rim] = append(seams[rim], [2]sdo.Point{p, q})
			case !g.atPole(p) || !g.atPole(q):
				continue
			}
			if growing && !g.onPole(p, ring[i+1]) {
				slits = append(slits, ring[i:i+2])
			}
			if i > from {
				shores = append(shores, ring[from:i+1])
			}
			from = i + 1
		}
		if last := ring[from:]; from > 0 && len(shores) > first && shores[first][0] == ring[0] {
			shores[first] = slices.Concat(last, shores[first][1:])
		} else if len(last) > 1 {
			shores = append(shores, last)
		}
	}
	if growing {
		return append(shores, slits...)
	}
	return slices.Concat(shores, unmatched(seams[westRim], seams[eastRim]), unmatched(seams[eastRim], seams[westRim]))
}

// onPole reports whether an edge is all at a pole, and so has no length.
func (g *Ground) onPole(p, q sdo.Point) bool {
	from, to := g.toLonLat.Point(p).Y, g.toLonLat.Point(q).Y
	return from == to && math.Abs(from) >= 90
}

// unmatched returns the pieces of edges along one side of the map that face no edge on the other.
func unmatched(seam, other [][2]sdo.Point) (pieces [][]sdo.Point) {
	var covered []sdo.Box
	for _, e := range other {
		covered = append(covered, segments.Box(e[0], e[1]))
	}
	slices.SortFunc(covered, func(a, b sdo.Box) int { return cmp.Compare(a.MinY, b.MinY) })
	for _, e := range seam {
		at := func(y float64) sdo.Point {
			return sdo.Point{X: edges.Between(e[0], e[1], (y-e[0].Y)/(e[1].Y-e[0].Y)).X, Y: y}
		}
		add := func(low, high float64) {
			if e[0].Y > e[1].Y {
				low, high = high, low
			}
			pieces = append(pieces, []sdo.Point{at(low), at(high)})
		}
		low, high := min(e[0].Y, e[1].Y), max(e[0].Y, e[1].Y)
		next, _ := slices.BinarySearchFunc(covered, low, func(b sdo.Box, y float64) int { return cmp.Compare(b.MaxY, y) })
		for ; next < len(covered) && covered[next].MinY < high; next++ {
			if covered[next].MinY > low {
				add(low, covered[next].MinY)
			}
			low = max(low, covered[next].MaxY)
		}
		if low < high {
			add(low, high)
		}
	}
	return pieces
}

// Centroid is Overlay.Centroid, but first joins the parts of a shape that is cut at the
// edge of the map.
func (g *Ground) Centroid(dst, src *sdo.Geometry) error {
	g.overlay.Context = g.Context
	box := src.Box()
	if g.space != nil && g.period() == 0 && box.MaxX-box.MinX > g.space.Radian() {
		return g.centroidAcrossRim(dst, src)
	}
	if !g.spansWorld(box) {
		return g.overlay.Centroid(dst, src)
	}
	g.local.Set(src)
	gap := widestGap(src)
	for i, p := range g.local.XY {
		if p.X < gap {
			g.local.XY[i].X += g.period()
		}
	}
	err := g.overlay.Centroid(dst, &g.local)
	if err == nil && dst.XY[0].X > box.MaxX {
		dst.XY[0].X = max(dst.XY[0].X-g.period(), box.MinX)
	}
	return err
}

// centroidAcrossRim joins the parts in degrees, since on a map with no period they do not fit.
func (g *Ground) centroidAcrossRim(dst, src *sdo.Geometry) (err error) {
	defer edges.Catch(&err)
	o, gap := g.begin(dst), widestGap(src)
	find := func(rim int) int {
		return slices.IndexFunc(src.XY, func(p sdo.Point) bool {
			o.watch.Spend(1)
			return g.curvedRim(p) == rim
		})
	}
	if math.IsInf(gap, 0) || find(eastRim) < 0 {
		return o.Centroid(dst, src)
	}
	onRim := find(westRim)
	if onRim < 0 {
		return o.Centroid(dst, src)
	}
	meridian := g.toLonLat.Point(src.XY[onRim]).X
	g.local.Set(src)
	for i, p := range src.XY {
		o.watch.Spend(1)
		middle := meridian - 179 // of the turn in which this side of the gap lies
		if p.X < gap {
			middle = meridian + 179
		}
		at := g.toLonLat.Point(p)
		if math.IsNaN(at.X) {
			return o.Centroid(dst, src)
		}
		g.local.XY[i] = sdo.Point{X: middle + math.Remainder(at.X-middle, 360), Y: at.Y}
	}
	if err = o.Centroid(dst, &g.local); err == nil {
		dst.XY[0] = g.back.Point(sdo.Point{X: math.Remainder(dst.XY[0].X, 360), Y: dst.XY[0].Y})
	}
	return err
}
