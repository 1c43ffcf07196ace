package overlay

import (
	"slices"

	"cartouche/filter/internal/edges"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

// ConvexHull sets dst to the smallest convex polygon around g or, if that has no
// area, to a line or a point.
func (o *Overlay) ConvexHull(dst, g *sdo.Geometry) (err error) {
	defer edges.Catch(&err)
	o.begin(dst)
	if g.IsEmpty() {
		if !g.IsNull() {
			dst.AddPath(sdo.KindPolygon)
		}
		return nil
	}
	least, greatest := g.XY[0], g.XY[0]
	for _, p := range g.XY {
		if p.X <= least.X && edges.Compare(p, least) < 0 {
			least = p
		} else if p.X >= greatest.X && edges.Compare(p, greatest) > 0 {
			greatest = p
		}
	}
	dst.XY = append(dst.XY, least)
	if least != greatest {
		dst.XY = o.appendSide(dst.XY, g.XY, greatest)
		dst.XY = o.appendSide(dst.XY, g.XY, least)
	}
	kind := sdo.KindPolygon
	switch len(dst.XY) {
	case 1:
		kind = sdo.KindPoint
	case 3:
		kind, dst.XY = sdo.KindLineString, dst.XY[:2]
	}
	dst.Elements = append(dst.Elements, sdo.Element{Kind: kind, N: uint32(len(dst.XY))})
	return nil
}

// appendSide continues a hull counter-clockwise to one of its two extreme points.
func (o *Overlay) appendSide(hull, all []sdo.Point, end sdo.Point) []sdo.Point {
	start, fixed := hull[len(hull)-1], len(hull)
	outside := o.points[:0]
	for _, p := range all {
		if cross, bound := planar.Estimate(start, end, start, p); !(cross > bound) && p != start && p != end {
			outside = append(outside, p)
		}
	}
	o.sortPoints(outside)
	if edges.Compare(start, end) > 0 {
		slices.Reverse(outside)
	}
	o.points = append(outside, end)
	for _, p := range o.points {
		for len(hull) > fixed && planar.Orient(hull[len(hull)-2], hull[len(hull)-1], p) <= 0 {
			hull = hull[:len(hull)-1]
		}
		hull = append(hull, p)
	}
	return hull
}

// sortPoints sorts by edges.Compare. The vertices of a short path are mostly in order, one way or the other.
func (o *Overlay) sortPoints(xy []sdo.Point) {
	const short = 32
	if len(xy) > short {
		slices.SortFunc(xy, func(a, b sdo.Point) int {
			o.watch.Spend(1)
			return edges.Compare(a, b)
		})
		return
	}
	if len(xy) > 1 && xy[0].X > xy[len(xy)-1].X {
		slices.Reverse(xy)
	}
	for i, p := range xy {
		for ; i > 0 && (p.X < xy[i-1].X || p.X == xy[i-1].X && p.Y < xy[i-1].Y); i-- {
			xy[i] = xy[i-1]
		}
		xy[i] = p
	}
}
