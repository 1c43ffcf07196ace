package filter

import (
	"math"

	"cartouche/filter/internal/segments"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

// site is a point at which the shapes are examined: a vertex, or the place
// where two segments cross. A crossing is never computed. We keep a small box
// around it, and put the questions that the box cannot settle to the segments'
// ends in exact arithmetic.
type site struct {
	box      sdo.Box
	crossing bool
	p, q     [2]sdo.Point // the segments that cross
	exact    planar.Scratch
}

func (s *site) setVertex(v sdo.Point) {
	s.box, s.crossing = sdo.Box{MinX: v.X, MinY: v.Y, MaxX: v.X, MaxY: v.Y}, false
}

// setCrossing takes segments that cross at a point inside both.
func (s *site) setCrossing(p0, p1, q0, q1 sdo.Point) {
	s.crossing, s.p, s.q = true, [2]sdo.Point{p0, p1}, [2]sdo.Point{q0, q1}
	s.box = intersection(sdo.BoxOf(s.p[:]), sdo.BoxOf(s.q[:]))
	// The crossing divides p as the distances of its ends from q do.
	d0, e0 := planar.Estimate(q0, q1, q0, p0)
	d1, e1 := planar.Estimate(q0, q1, q0, p1)
	d0, d1 = math.Abs(d0), math.Abs(d1)
	if !(d0+d1+e0+e1 < 1e300) {
		return
	}
	least0, least1 := max(d0-e0, 0), max(d1-e1, 0)
	near, far := least0/(least0+d1+e1), (d0+e0)/(d0+e0+least1)
	narrow(&s.box.MinX, &s.box.MaxX, p0.X, p1.X, near, far)
	narrow(&s.box.MinY, &s.box.MaxY, p0.Y, p1.Y, near, far)
}

// narrow limits a range to the fractions near..far of the way from a to b.
func narrow(low, high *float64, a, b, near, far float64) {
	slack := (math.Abs(a)+math.Abs(b))*0x1p-49 + 0x1p-1000 // 16 roundings; there are 9
	from, to := a+near*(b-a), a+far*(b-a)
	if from > to {
		from, to = to, from
	}
	if from-slack > *low { // false for the NaN of an overflow
		*low = from - slack
	}
	if to+slack < *high {
		*high = to + slack
	}
}

// compareX returns the sign of x minus the site's X, and compareY likewise.
func (s *site) compareX(x float64) int {
	return s.compare(x, s.box.MinX, s.box.MaxX, sdo.Point{X: x}, sdo.Point{X: x, Y: 1})
}

func (s *site) compareY(y float64) int {
	return s.compare(y, s.box.MinY, s.box.MaxY, sdo.Point{X: 1, Y: y}, sdo.Point{Y: y})
}

// compare falls back on the line from a to b, which has lower ordinates than v on its left.
func (s *site) compare(v, low, high float64, a, b sdo.Point) int {
	switch {
	case v < low:
		return -1
	case v > high:
		return 1
	case low == high:
		return 0
	}
	return s.exactSide(a, b)
}

func (s *site) is(v sdo.Point) bool {
	return s.box.Holds(v) && s.compareY(v.Y) == 0 && s.compareX(v.X) == 0
}

// side is planar.Orient(a, b, site).
func (s *site) side(a, b sdo.Point) int {
	if !s.crossing {
		return planar.Orient(a, b, sdo.Point{X: s.box.MinX, Y: s.box.MinY})
	}
	for _, e := range [...]*[2]sdo.Point{&s.p, &s.q} {
		if a == e[0] && b == e[1] || a == e[1] && b == e[0] {
			return 0
		}
	}
	if side := segments.SideOfBox(a, b, &s.box); side != 0 {
		return side
	}
	return s.exactSide(a, b)
}

func (s *site) exactSide(a, b sdo.Point) int {
	return planar.SideOfCrossing(&s.exact, a, b, s.p[0], s.p[1], s.q[0], s.q[1])
}
