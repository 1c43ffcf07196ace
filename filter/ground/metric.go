package ground

import (
	"math"

	"cartouche/sdo"
)

// Metric says how a layer's coordinates lie on the ground around any place, and costs no
// trigonometry: it interpolates in square cells, each surveyed once. Its answers do not
// depend on what it was asked before. Give each goroutine its own.
type Metric struct {
	space *Space
	side  float64
	cells map[[2]float64]*cell
	last  *cell
}

// cellAngle is the side of a cell in radians of the Earth, 64 km. Interpolation across it
// is off by about an eighth of its square.
const cellAngle = 0.01

// Scales is a linear map from steps in the layer to metres. It keeps the way of turning,
// and the direction of X: a step (x, y) goes to (xx·x + xy·y, yy·y).
type Scales struct{ xx, xy, yy float64 }

// Plane is the scales of a plain plane.
var Plane = Scales{xx: 1, yy: 1}

func (s Scales) plus(factor float64, t Scales) Scales {
	return Scales{s.xx + factor*t.xx, s.xy + factor*t.xy, s.yy + factor*t.yy}
}

// Metres returns a short step of the layer's coordinates on the ground.
func (s Scales) Metres(v sdo.Point) sdo.Point {
	return sdo.Point{X: s.xx*v.X + s.xy*v.Y, Y: s.yy * v.Y}
}

func (s Scales) undo(v sdo.Point) sdo.Point {
	y := v.Y / s.yy
	return sdo.Point{X: (v.X - s.xy*y) / s.xx, Y: y}
}

// cell has the scales at (x, y) from its corner as base + x·east + y·(north + x·twist).
type cell struct {
	corner                   sdo.Point
	base, east, north, twist Scales
	// A geodesic that sets out along the step (x, y) ends x²·curve[0] + xy·curve[1] + y²·curve[2] further on.
	curve [3]sdo.Point
	rate  float64 // the most that the scales change in a metre, relative to themselves
	// reach is how far from a point of the cell its frame holds, in metres. It is 0
	// near a pole or an edge of the map.
	reach float64
}

// Frame is the ground around one point, as a plane in metres.
type Frame struct {
	Scales
	inverse Scales
	cell    *cell
}

// Metric returns a new metric of the space, or nil if that is planar.
func (s *Space) Metric() *Metric {
	if s.Planar() {
		return nil
	}
	side := math.Exp2(math.Round(math.Log2(cellAngle * s.radian))) // so that finding a cell is exact
	return &Metric{space: s, side: side, last: &cell{corner: sdo.Point{X: math.NaN()}}}
}

// Clone returns the same metric for another goroutine. That of nil is nil.
func (m *Metric) Clone() *Metric {
	if m == nil {
		return nil
	}
	return m.space.Metric()
}

// LongestEdge is how far apart, along either axis, frames may be for the ground between
// them to be taken as straight.
func (m *Metric) LongestEdge() float64 { return m.side / 4 }

// Reach returns how many metres from p its frame is true to 0.03%.
func (m *Metric) Reach(p sdo.Point) float64 { return m.cellOf(p).reach }

// At returns the frame at a point. Its numbers are NaN if that is not on the Earth.
func (m *Metric) At(p sdo.Point) Frame {
	c := m.cellOf(p)
	x, y := p.X-c.corner.X, p.Y-c.corner.Y
	s := c.base.plus(x, c.east).plus(y, c.north.plus(x, c.twist))
	if c.reach == 0 {
		s = m.space.scalesAt(p)
	}
	unit := 1 / (s.xx * s.yy)
	return Frame{s, Scales{s.yy * unit, -s.xy * unit, s.xx * unit}, c}
}

// Step returns the step in the layer's coordinates to the end of a geodesic, given as
// metres in the frame.
func (f *Frame) Step(metres sdo.Point) sdo.Point {
	v, c := f.inverse.Metres(metres), &f.cell.curve
	return sdo.Point{
		X: v.X + v.X*(v.X*c[0].X+v.Y*c[1].X) + v.Y*v.Y*c[2].X,
		Y: v.Y + v.X*(v.X*c[0].Y+v.Y*c[1].Y) + v.Y*v.Y*c[2].Y,
	}
}

// Scale returns about the most metres in a unit of the layer.
func (f *Frame) Scale() float64 { return f.xx + math.Abs(f.xy) + f.yy }

// Bend returns about the most that a straight edge of the layer turns in a metre, in radians.
func (f *Frame) Bend() float64 { return 2 * f.cell.rate }

func (m *Metric) cellOf(p sdo.Point) *cell {
	rows := m.space.toLonLat == nil // in degrees, all cells of a row are alike
	c := m.last
	if x, y := p.X-c.corner.X, p.Y-c.corner.Y; y >= 0 && y < m.side && (x >= 0 && x < m.side || rows && x == p.X) {
		return c
	}
	key := [2]float64{math.Floor(p.X/m.side) * m.side, math.Floor(p.Y/m.side) * m.side}
	if rows {
		key[0] = 0
	}
	c = m.cells[key]
	if c == nil {
		const mostCells = 1 << 16
		if m.cells == nil || len(m.cells) > mostCells {
			m.cells = map[[2]float64]*cell{}
		}
		c = m.survey(sdo.Point{X: key[0], Y: key[1]})
		m.cells[key] = c
	}
	m.last = c
	return c
}

// scalesAt measures a projection by central differences, which may reach past its edge.
func (s *Space) scalesAt(p sdo.Point) Scales {
	if s.toLonLat == nil {
		at := s.site(p)
		east, north := s.degrees(at.normal, at.cosLat)
		return Scales{xx: east, yy: north}
	}
	step := straight * s.radian
	across := func(dx, dy float64) vector {
		return s.site(sdo.Point{X: p.X + dx, Y: p.Y + dy}).minus(s.site(sdo.Point{X: p.X - dx, Y: p.Y - dy}).vector)
	}
	x, y := across(step/2, 0), across(0, step/2)
	xx := x.length()
	xy := x.dot(y) / xx
	return Scales{xx / step, xy / step, math.Sqrt(y.dot(y)-xy*xy) / step}
}

func (m *Metric) survey(corner sdo.Point) *cell {
	s, c := m.space, &cell{corner: corner}
	place := func(x, y float64) sdo.Point { return sdo.Point{X: corner.X + x*m.side, Y: corner.Y + y*m.side} }
	if s.toLonLat != nil {
		for _, p := range [...]sdo.Point{place(-1, -1), place(2, -1), place(-1, 2), place(2, 2)} {
			if again := s.back.Point(s.lonLat(p)); !(norm(again.X-p.X, again.Y-p.Y) < straight*s.radian) {
				return c // beyond an edge of the map
			}
		}
	}
	slope := func(from, to Scales) Scales { return Scales{}.plus(1/m.side, to.plus(-1, from)) }
	east, north := s.scalesAt(place(1, 0)), s.scalesAt(place(0, 1))
	c.base = s.scalesAt(corner)
	c.east, c.north = slope(c.base, east), slope(c.base, north)
	c.twist = slope(c.east, slope(north, s.scalesAt(place(1, 1))))

	half := m.side / 2
	middle := s.scalesAt(place(0.5, 0.5))
	alongX, alongY := c.east.plus(half, c.twist), c.north.plus(half, c.twist)
	change := func(step sdo.Point) Scales { return Scales{}.plus(step.X, alongX).plus(step.Y, alongY) }
	relative := func(t Scales) float64 { // the most that t maps a metre to
		x, y := t.Metres(middle.undo(sdo.Point{X: 1})), t.Metres(middle.undo(sdo.Point{Y: 1}))
		return greater(norm(x.X, x.Y), norm(y.X, y.Y))
	}
	c.rate = norm(relative(change(middle.undo(sdo.Point{X: 1}))), relative(change(middle.undo(sdo.Point{Y: 1}))))
	c.rate = max(c.rate, 1/s.earth.A)

	// With G the metric tensor, a geodesic accelerates by G⁻¹(∇(vᵀGv)/2 - (∂ᵥG)v).
	curve := func(v sdo.Point) sdo.Point {
		w, t := middle.Metres(v), change(v)
		dot := func(u sdo.Point) float64 { return u.X*w.X + u.Y*w.Y }
		tv := t.Metres(v)
		force := sdo.Point{
			X: dot(alongX.Metres(v)) - t.xx*w.X - middle.xx*tv.X,
			Y: dot(alongY.Metres(v)) - t.xy*w.X - t.yy*w.Y - middle.xy*tv.X - middle.yy*tv.Y,
		}
		x := force.X / middle.xx
		return middle.undo(sdo.Point{X: x / 2, Y: (force.Y - middle.xy*x) / middle.yy / 2})
	}
	c.curve = [3]sdo.Point{curve(sdo.Point{X: 1}), curve(sdo.Point{X: 1, Y: 1}), curve(sdo.Point{Y: 1})}
	c.curve[1].X -= c.curve[0].X + c.curve[2].X
	c.curve[1].Y -= c.curve[0].Y + c.curve[2].Y

	miss := relative(c.base.plus(half, c.east).plus(half, alongY).plus(-1, middle))
	if miss < 5e-5 && relative(alongX)*m.side < 0.05 && relative(alongY)*m.side < 0.05 {
		least := min(middle.xx, middle.yy) * middle.yy / norm(middle.xy, middle.yy)
		c.reach = min(cellAngle/c.rate, m.side*least)
	}
	return c
}

// Period returns the width of the world if X is proportional to longitude, and else 0.
func (s *Space) Period() float64 { return s.period }

// Radian returns about how many units make a radian of the Earth.
func (s *Space) Radian() float64 { return s.radian }
