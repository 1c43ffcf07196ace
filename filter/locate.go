package filter

import (
	"math"

	"cartouche/filter/internal/segments"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

// A filling says what lies at a point: the number of the one polygon that
// covers it, or one of these.
const (
	fillNone    = -1
	fillSome    = -2 // several polygons, or one whose number is not known
	fillContact = -3 // the point is on a segment or is a point of the shape
)

// Locate says in which part of the shape p lies.
func (s *Shape) Locate(p sdo.Point) Location {
	if !s.tree.Box.Holds(p) {
		return Exterior
	}
	if g := s.tiling.current.Load(); g != nil { // as in filling, to spare a join's inner loop the call
		if edge, inside := g.tile(p); edge == 0 {
			return Location(inside) * Interior
		}
	}
	switch s.filling(p) {
	case fillNone:
		return Exterior
	case fillContact:
		return s.locateContact(p)
	}
	return Interior
}

// locateContact looks all around p, for an edge that two polygons share is in
// the interior of their union.
func (s *Shape) locateContact(p sdo.Point) Location {
	t := testers.Get().(*Tester)
	defer testers.Put(t)
	t.site.setVertex(p)
	t.star.reset()
	t.star.gather(0, s, &t.site)
	_, at := t.star.sweep()
	return at[0]
}

// filling answers from the tiles where it can, and else by a ray.
func (s *Shape) filling(p sdo.Point) int32 {
	if !s.tree.Box.Holds(p) {
		return fillNone
	}
	g := s.tiling.current.Load()
	if g != nil {
		if edge, inside := g.tile(p); edge == 0 {
			return fillNone - int32(inside) // or fillSome
		}
	} else if s.rectangle && strictlyCovers(s.tree.Box, sdo.Box{MinX: p.X, MinY: p.Y, MaxX: p.X, MaxY: p.Y}) {
		return fillSome
	}
	s.noteMisses(g, 1)
	return s.cast(p, g)
}

// ray finds the filling at p. For each polygon it counts the edges between p
// and the point at X = stop to its right, whose filling is known.
type ray struct {
	p       sdo.Point
	stop    float64
	beyond  int32 // the polygon that covers the far end and is still to come, or fillNone
	filling int32 // from the polygons that are done
	polygon int32 // the one being counted
	odd     bool
}

// cast sends a ray from p, which is in the shape's box. If the tiles g have
// stripes, it goes only as far as the next tile of known filling. They may be nil.
func (s *Shape) cast(p sdo.Point, g *tiles) int32 {
	r := ray{p: p, stop: math.Inf(1), beyond: fillNone, filling: fillNone, polygon: fillNone}
	if s.dimension < 2 {
		r.stop = p.X
	}
	if g == nil || len(g.stripes) == 0 {
		for i := 0; i < len(s.tree.Nodes); {
			n := &s.tree.Nodes[i]
			if r.misses(&n.Box) {
				i = int(n.Next)
				continue
			}
			if i++; n.Vertices > 0 && r.pass(s, n) {
				return fillContact
			}
		}
		return r.end()
	}
	from, row := int16(g.u(p.X)), int(g.v(p.Y))
	to := int16(math.MaxInt16)
	if known := g.nextKnown(from, row); known != nil {
		to, r.stop, r.beyond = known.from, g.middleX(int(known.from)), known.filling
	}
	for _, e := range g.stripes[g.stripeStarts[row]:g.stripeStarts[row+1]] {
		if e.to >= from && e.from <= to {
			if n := &s.tree.Nodes[e.node]; !r.misses(&n.Box) && r.pass(s, n) {
				return fillContact
			}
		}
	}
	return r.end()
}

func (r *ray) misses(b *sdo.Box) bool {
	return b.MinY > r.p.Y || b.MaxY < r.p.Y || b.MaxX < r.p.X || b.MinX > r.stop
}

// pass counts the edges of a run, and reports whether p is on it. The runs of
// a polygon must come one after another.
func (r *ray) pass(s *Shape, n *segments.Node) (on bool) {
	run := s.tree.Run(n)
	crossed := run[0].Y > r.p.Y != (run[len(run)-1].Y > r.p.Y)
	if n.Box.MinX <= r.p.X {
		if crossed, on = planar.Ray(r.p, run); on || n.Owner == ownerPoint {
			return true
		}
	}
	if n.Owner < 0 {
		return false
	}
	if n.Box.MaxX >= r.stop {
		further, _ := planar.Ray(sdo.Point{X: r.stop, Y: r.p.Y}, run)
		crossed = crossed != further
	}
	if n.Owner != r.polygon {
		r.add(r.polygon, r.odd)
		if r.polygon, r.odd = n.Owner, n.Owner == r.beyond; r.odd {
			r.beyond = fillNone
		}
	}
	r.odd = r.odd != crossed
	return false
}

func (r *ray) add(polygon int32, covers bool) {
	switch {
	case !covers:
	case r.filling == fillNone:
		r.filling = polygon
	default:
		r.filling = fillSome
	}
}

func (r *ray) end() int32 {
	r.add(r.polygon, r.odd)
	r.add(r.beyond, r.beyond != fillNone)
	return r.filling
}

// MeetsBox reports whether the shape shares a point with a box, which may have no area.
func (s *Shape) MeetsBox(box sdo.Box) bool {
	if !s.tree.Box.Intersects(box) {
		return false
	}
	if s.rectangle {
		return true
	}
	box = s.clip(box) // it may have been infinite
	for i := 0; i < len(s.tree.Nodes); {
		n := &s.tree.Nodes[i]
		if !n.Box.Intersects(box) {
			i = int(n.Next)
			continue
		}
		if box.Covers(n.Box) {
			return true
		}
		i++
		for k, run := 1, s.tree.XY[n.From:]; k < int(n.Vertices); k++ {
			if p, q := run[k-1], run[k]; !segments.Beside(p, q, &box) && lineMeets(p, q, &box) {
				return true
			}
		}
	}
	return s.dimension == 2 && s.filling(sdo.Point{X: box.MinX, Y: box.MinY}) != fillNone
}

// clip returns the part of a box that lies in the shape's.
func (s *Shape) clip(b sdo.Box) sdo.Box {
	if s.tree.Box.Covers(b) {
		return b
	}
	return intersection(b, s.tree.Box)
}

func intersection(a, b sdo.Box) sdo.Box {
	return sdo.Box{MinX: max(a.MinX, b.MinX), MinY: max(a.MinY, b.MinY), MaxX: min(a.MaxX, b.MaxX), MaxY: min(a.MaxY, b.MaxY)}
}

func strictlyCovers(b, o sdo.Box) bool {
	return b.MinX < o.MinX && o.MaxX < b.MaxX && b.MinY < o.MinY && o.MaxY < b.MaxY
}

// lineMeets reports whether the whole line through p and q meets b.
func lineMeets(p, q sdo.Point, b *sdo.Box) bool { return segments.SideOfBox(p, q, b) == 0 }
