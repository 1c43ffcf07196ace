package filter

import (
	"math"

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
	if !s.box.Holds(p) {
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
	if !s.box.Holds(p) {
		return fillNone
	}
	stop, beyond := math.Inf(1), int32(fillNone)
	g := s.tiling.current.Load()
	if g != nil {
		if edge, inside := g.tile(p); edge == 0 {
			return fillNone - int32(inside) // or fillSome
		}
		if len(s.nodes) > 2*fanOut {
			stop, beyond = g.nextKnown(p)
		}
	} else if s.rectangle && strictlyCovers(s.box, sdo.Box{MinX: p.X, MinY: p.Y, MaxX: p.X, MaxY: p.Y}) {
		return fillSome
	}
	s.noteMiss(g)
	if s.dimension < 2 {
		stop = p.X
	}
	return s.cast(p, stop, beyond)
}

// cast finds the filling at p by counting, for each polygon, the edges that lie
// between p and the point at X = stop to its right, whose filling is beyond:
// fillNone or a polygon's number.
func (s *Shape) cast(p sdo.Point, stop float64, beyond int32) int32 {
	filling, polygon, odd := int32(fillNone), int32(fillNone), false
	for i := 0; i < len(s.nodes); {
		n := &s.nodes[i]
		if n.box.MinY > p.Y || n.box.MaxY < p.Y || n.box.MaxX < p.X || n.box.MinX > stop {
			i = int(n.next)
			continue
		}
		i++
		if n.vertices == 0 {
			continue
		}
		run := s.run(n)
		crossed, on := run[0].Y > p.Y != (run[len(run)-1].Y > p.Y), false
		if n.box.MinX <= p.X {
			if crossed, on = planar.Ray(p, run); on || n.owner == ownerPoint {
				return fillContact
			}
		}
		if n.owner < 0 {
			continue
		}
		if n.box.MaxX >= stop {
			further, _ := planar.Ray(sdo.Point{X: stop, Y: p.Y}, run)
			crossed = crossed != further
		}
		if n.owner != polygon { // the runs of a polygon are consecutive
			filling = addFilling(filling, polygon, odd)
			if polygon, odd = n.owner, n.owner == beyond; odd {
				beyond = fillNone
			}
		}
		odd = odd != crossed
	}
	return addFilling(addFilling(filling, polygon, odd), beyond, beyond != fillNone)
}

func addFilling(filling, polygon int32, covers bool) int32 {
	switch {
	case !covers:
		return filling
	case filling == fillNone:
		return polygon
	}
	return fillSome
}

// MeetsBox reports whether the shape shares a point with a box, which may have no area.
func (s *Shape) MeetsBox(box sdo.Box) bool {
	if !s.box.Intersects(box) {
		return false
	}
	if s.rectangle {
		return true
	}
	box = s.clip(box) // it may have been infinite
	for i := 0; i < len(s.nodes); {
		n := &s.nodes[i]
		if !n.box.Intersects(box) {
			i = int(n.next)
			continue
		}
		if box.Covers(n.box) {
			return true
		}
		i++
		for k, run := 1, s.xy[n.from:]; k < int(n.vertices); k++ {
			if p, q := run[k-1], run[k]; !beside(p, q, &box) && lineMeets(p, q, &box) {
				return true
			}
		}
	}
	return s.dimension == 2 && s.filling(sdo.Point{X: box.MinX, Y: box.MinY}) != fillNone
}

// clip returns the part of a box that lies in the shape's.
func (s *Shape) clip(b sdo.Box) sdo.Box {
	if s.box.Covers(b) {
		return b
	}
	return intersection(b, s.box)
}

func intersection(a, b sdo.Box) sdo.Box {
	return sdo.Box{MinX: max(a.MinX, b.MinX), MinY: max(a.MinY, b.MinY), MaxX: min(a.MaxX, b.MaxX), MaxY: min(a.MaxY, b.MaxY)}
}

func strictlyCovers(b, o sdo.Box) bool {
	return b.MinX < o.MinX && o.MaxX < b.MaxX && b.MinY < o.MinY && o.MaxY < b.MaxY
}

// beside reports whether the box around p and q misses b.
func beside(p, q sdo.Point, b *sdo.Box) bool {
	return p.X < b.MinX && q.X < b.MinX || p.X > b.MaxX && q.X > b.MaxX ||
		p.Y < b.MinY && q.Y < b.MinY || p.Y > b.MaxY && q.Y > b.MaxY
}

// lineMeets reports whether the whole line through p and q meets b.
func lineMeets(p, q sdo.Point, b *sdo.Box) bool { return sideOfBox(p, q, b) == 0 }

// sideOfBox returns 1 if all of b lies left of the line from p to q, -1 if
// right, and else 0. It tries the two corners that are furthest to either side.
func sideOfBox(p, q sdo.Point, b *sdo.Box) int {
	left, right := sdo.Point{X: b.MinX, Y: b.MaxY}, sdo.Point{X: b.MaxX, Y: b.MinY}
	if q.Y < p.Y {
		left.X, right.X = right.X, left.X
	}
	if q.X < p.X {
		left.Y, right.Y = right.Y, left.Y
	}
	switch {
	case planar.Orient(p, q, right) > 0:
		return 1
	case planar.Orient(p, q, left) < 0:
		return -1
	}
	return 0
}
