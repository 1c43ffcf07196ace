package overlay

import (
	"cmp"
	"math"
	"slices"

	"cartouche/filter/internal/edges"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

// setPoint makes dst a point, which is empty or null if g is.
func (o *Overlay) setPoint(dst, g *sdo.Geometry, find func(*Shape) sdo.Point) (err error) {
	defer edges.Catch(&err)
	o.begin(dst)
	if g.IsEmpty() {
		if !g.IsNull() {
			dst.AddPath(sdo.KindPoint)
		}
		return nil
	}
	n := g.Box().Excess()
	if n != 0 {
		g = new(g.Clone())
		for i, p := range g.XY {
			g.XY[i] = p.Scaled(-n)
		}
	}
	o.scratch.Reset(*g)
	dst.AddPath(sdo.KindPoint, find(&o.scratch).Scaled(n))
	return nil
}

// Centroid sets dst to the centre of mass, in the plane, of the parts of g that
// have the highest dimension. It lies in the box of g.
func (o *Overlay) Centroid(dst, g *sdo.Geometry) error { return o.setPoint(dst, g, o.centroid) }

// moment sums weighted places. Sums near zero lose fewer digits, so they are taken from an origin.
type moment struct {
	origin     sdo.Point
	x, y, mass float64
}

// add adds the segment ab or, with three corners, its triangle with the origin.
func (m *moment) add(a, b sdo.Point, corners, weight float64) {
	m.x += weight * ((a.X - m.origin.X) + (b.X - m.origin.X))
	m.y += weight * ((a.Y - m.origin.Y) + (b.Y - m.origin.Y))
	m.mass += corners * weight
}

// centre keeps to a box, which it could leave where the mass is mostly rounding.
func (m *moment) centre(box sdo.Box) sdo.Point {
	return sdo.Point{
		X: max(box.MinX, min(m.origin.X+m.x/m.mass, box.MaxX)),
		Y: max(box.MinY, min(m.origin.Y+m.y/m.mass, box.MaxY)),
	}
}

func (o *Overlay) centroid(s *Shape) sdo.Point {
	all, a := moment{origin: s.whole.XY[0]}, o.areaOf(s)
	for _, r := range a.rings {
		xy := a.XY[r.from:r.to]
		ring := moment{origin: xy[0]} // a far origin would drown a sliver
		for i, b := range xy[1:] {
			area, _ := planar.Estimate(xy[0], xy[i], xy[0], b)
			ring.add(xy[i], b, 3, area*float64(r.sense))
		}
		all.x += ring.x + ring.mass*(xy[0].X-all.origin.X)
		all.y += ring.y + ring.mass*(xy[0].Y-all.origin.Y)
		all.mass += ring.mass
	}
	if !(all.mass > 0) {
		all = moment{origin: all.origin}
		for _, xy := range s.whole.Paths() {
			for i, b := range xy[1:] {
				all.add(xy[i], b, 2, math.Hypot(b.X-xy[i].X, b.Y-xy[i].Y))
			}
		}
	}
	if all.mass == 0 {
		for _, p := range s.whole.XY {
			all.add(p, p, 2, 1)
		}
	}
	return all.centre(s.box)
}

// widestGap returns the X at which the paths of g go on after their widest gap, or -Inf
// if they have none.
func widestGap(g *sdo.Geometry) float64 {
	var boxes []sdo.Box
	for _, xy := range g.Paths() {
		boxes = append(boxes, sdo.BoxOf(xy))
	}
	slices.SortFunc(boxes, func(a, b sdo.Box) int { return cmp.Compare(a.MinX, b.MinX) })
	at, widest, reached := math.Inf(-1), 0.0, boxes[0].MaxX
	for _, b := range boxes {
		if b.MinX-reached > widest {
			at, widest = b.MinX, b.MinX-reached
		}
		reached = max(reached, b.MaxX)
	}
	return at
}

// PointOnSurface sets dst to a point of g. For areas it is the middle of the
// widest stretch of a line across the middle of a polygon; otherwise it is the
// vertex nearest the centroid, and the end of a line only if there is no other.
func (o *Overlay) PointOnSurface(dst, g *sdo.Geometry) error {
	return o.setPoint(dst, g, func(s *Shape) (best sdo.Point) {
		widest := 0.0
		edges.Polygons(&o.areaOf(s).Geometry, func(p sdo.Geometry) {
			y := o.scan(&p)
			for i := 1; i < len(o.reals); i += 2 {
				if width := o.reals[i] - o.reals[i-1]; width > widest {
					widest, best = width, sdo.Point{X: o.reals[i-1] + width/2, Y: y}
				}
			}
		})
		if widest > 0 {
			return best
		}
		centre, bestRank, least := o.centroid(s), -1, 0.0
		for _, xy := range s.whole.Paths() {
			for i, p := range xy {
				rank := min(len(xy)-1, 1) + min(i, len(xy)-1-i, 1) // a point, an end, or between
				if d := math.Hypot(p.X-centre.X, p.Y-centre.Y); rank > bestRank || rank == bestRank && d < least {
					best, bestRank, least = p, rank, d
				}
			}
		}
		return best
	})
}

// scan picks a level that lies between the vertices nearest a polygon's middle,
// and leaves in o.reals where the rings cross it, in order.
func (o *Overlay) scan(p *sdo.Geometry) (y float64) {
	box := p.Box()
	low, middle, high := box.MinY, box.MinY/2+box.MaxY/2, box.MaxY
	for _, v := range p.XY {
		if v.Y <= middle {
			low = max(low, v.Y)
		} else {
			high = min(high, v.Y)
		}
	}
	y, o.reals = low/2+high/2, o.reals[:0]
	for _, ring := range p.Paths() {
		for i, b := range ring[1:] {
			if a := ring[i]; a.Y > y != (b.Y > y) {
				o.reals = append(o.reals, edges.Between(a, b, (y-a.Y)/(b.Y-a.Y)).X)
			}
		}
	}
	slices.Sort(o.reals)
	return y
}
