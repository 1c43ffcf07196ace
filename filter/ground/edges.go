package ground

import (
	"math"

	"cartouche/sdo"
)

// foot returns the squared distance from the origin to the edge from (x, y)
// along (dx, dy), and how far along it the nearest point is.
func foot(x, y, dx, dy float64) (square, part float64) {
	along, length2 := -(x*dx + y*dy), dx*dx+dy*dy
	switch {
	case along <= 0:
		return x*x + y*y, 0
	case along >= length2:
		return (x+dx)*(x+dx) + (y+dy)*(y+dy), 1
	}
	cross := x*dy - y*dx
	return cross * cross / length2, along / length2
}

// toPath returns the squared distance on the chart from a point to a path moved east by shift.
func (c *chart) toPath(p sdo.Point, path []sdo.Point, shift float64) float64 {
	p.X -= shift
	x, y := (path[0].X-p.X)*c.x, (path[0].Y-p.Y)*c.y
	least := x*x + y*y
	for _, q := range path[1:] {
		nextX, nextY := (q.X-p.X)*c.x, (q.Y-p.Y)*c.y
		if square, _ := foot(x, y, nextX-x, nextY-y); square < least {
			least = square
		}
		x, y = nextX, nextY
	}
	return least
}

// between returns the squared distance on the chart from e to f moved east by
// shift, and how far along each the nearest points are. The edges do not cross.
func (c *chart) between(e, f edge, shift float64) (square, s, t float64) {
	x, y := (f.from.X+shift-e.from.X)*c.x, (f.from.Y-e.from.Y)*c.y
	fx, fy := (f.to.X-f.from.X)*c.x, (f.to.Y-f.from.Y)*c.y
	square, t = foot(x, y, fx, fy)
	if e.from == e.to {
		return square, 0, t
	}
	ex, ey := (e.to.X-e.from.X)*c.x, (e.to.Y-e.from.Y)*c.y
	if d, part := foot(x-ex, y-ey, fx, fy); d < square {
		square, s, t = d, 1, part
	}
	if d, part := foot(-x, -y, ex, ey); d < square {
		square, s, t = d, part, 0
	}
	if d, part := foot(-x-fx, -y-fy, ex, ey); d < square {
		square, s, t = d, part, 1
	}
	return square, s, t
}

// solveEdges finds the distance between two edges on the ellipsoid. It halves
// them until each is a gentle arc, with one nearest point to any place.
func (m *Measurer) solveEdges(e, f edge) {
	if greater(e.size(), f.size()) <= arc*m.radian {
		m.solveArcs(e, f)
		return
	}
	if !m.onEarth(&e) || !m.onEarth(&f) {
		return
	}
	halves := [2][2]edge{{e, f}, {e, f}}
	longer := 1
	if e.size() > f.size() {
		longer = 0
	}
	middle := halves[0][longer].at(0.5)
	halves[0][longer].to, halves[1][longer].from = middle, middle
	var bounds [2]float64
	for i, pair := range halves {
		a, b := pair[0].box(), pair[1].box()
		m.focus(&a)
		bounds[i] = m.bound(&b, m.best)
	}
	first := 0
	if bounds[1] < bounds[0] {
		first = 1
	}
	for _, i := range [...]int{first, 1 - first} {
		if m.worth(bounds[i]) {
			m.solveEdges(halves[i][0], halves[i][1])
		}
	}
}

func (s *Space) onEarth(e *edge) bool {
	return s.plausible(e.box()) && !math.IsNaN(s.lonLat(e.from).Y+s.lonLat(e.to).Y)
}

// solveArcs measures from each end to the other edge. Only edges that run side
// by side, and bow towards each other, can be nearer between their ends.
func (m *Measurer) solveArcs(e, f edge) {
	if e.from == e.to {
		e, f = f, e
	}
	if f.from == f.to {
		d, _ := m.toArc(f.from, &e)
		m.found(d)
		return
	}
	var ends [4]struct{ d, s, t float64 }
	nearest := 0
	for i := range ends {
		if end := &ends[i]; i < 2 {
			end.s = float64(i)
			end.d, end.t = m.toArc(e.at(end.s), &f)
		} else {
			end.t = float64(i - 2)
			end.d, end.s = m.toArc(f.at(end.t), &e)
		}
		if ends[i].d < ends[nearest].d {
			nearest = i
		}
	}
	best := ends[nearest]
	m.found(best.d)
	turning := min(e.size(), f.size()) / m.radian
	bow := m.earth.A * turning * turning / 2
	for _, end := range ends {
		if m.worth(best.d-bow) && end.d < best.d+8*bow && end.s != best.s && end.t != best.t {
			m.solveAlongside(e, f, best.s, end.s, bow)
			return
		}
	}
}

// solveAlongside searches e between two parts by golden section.
func (m *Measurer) solveAlongside(e, f edge, low, high, bow float64) {
	at := func(part float64) float64 {
		d, _ := m.toArc(e.at(part), &f)
		m.found(d)
		return d
	}
	const golden = math.Phi - 1
	inner := low + golden*(high-low)
	least := at(inner)
	for ; bow > m.tolerance/16; bow *= golden * golden {
		other := high + golden*(low-high)
		if d := at(other); d < least {
			high, inner, least = inner, other, d
		} else {
			low, high = high, other
		}
	}
}

// toArc returns the distance from a point to a short edge, and how far along
// the nearest point is. It finds where the distance stops falling, by false
// position on the distance times its slope, which in a plane would be linear.
func (s *Space) toArc(p sdo.Point, e *edge) (least, nearest float64) {
	from, least := s.site(p), math.Inf(1)
	if e.from == e.to {
		to := s.site(e.from)
		return s.link(&from, &to).length, 0
	}
	step := min(0.5, straight/64*s.radian/e.size())
	pull := func(part float64) (product, slope float64) {
		step := math.Copysign(step, 0.5-part)
		at, ahead := s.site(e.at(part)), s.site(e.at(part+step))
		l, velocity := s.link(&from, &at), at.level(ahead.minus(at.vector))
		if l.length < least {
			least, nearest = l.length, part
		}
		slope = (l.end.X*velocity.X + l.end.Y*velocity.Y) / step
		return l.length * slope, slope
	}
	low, high := 0.0, 1.0
	atLow, _ := pull(low)
	atHigh, _ := pull(high)
	for round, side := 0, 0; atLow < 0 && atHigh > 0 && round < 40; round++ {
		part := low + (high-low)*atLow/(atLow-atHigh)
		product, slope := pull(part)
		// Twice what a further step would gain.
		if math.Abs(slope*product)*(high-low)/(atHigh-atLow) < 1e-6 {
			break
		}
		if product < 0 {
			if low, atLow = part, product; side < 0 {
				atHigh /= 2 // the Illinois rule, lest one end never move
			}
			side = -1
		} else {
			if high, atHigh = part, product; side > 0 {
				atLow /= 2
			}
			side = 1
		}
	}
	return least, nearest
}
