package ground

import (
	"math"

	"cartouche/sdo"
)

// chart is a flat picture of the ground around a box: the layer's own
// coordinates, scaled to metres. A way from the box that is d long on the
// chart is within d·slack(d) of that on the ground, for d up to reach.
type chart struct {
	x, y         float64 // metres in a unit
	base, growth float64
	reach        float64 // 0 where no chart will do
}

const greatestSlack = 0.25

func (c *chart) slack(d float64) float64 { return c.base + c.growth*d }

// least returns a lower bound on the ground for a distance on the chart. If the
// true way were shorter it would stay where the slack holds, and so could not be.
func (c *chart) least(d float64) float64 {
	if d > c.reach {
		d = c.reach
	}
	return d * (1 - c.slack(d))
}

// chartOf returns the chart around a box.
func (m *Measurer) chartOf(b *sdo.Box) chart {
	switch {
	case m.Planar():
		return chart{x: 1, y: 1, reach: math.MaxFloat64}
	case m.toLonLat != nil:
		return m.patchOf(b)
	}
	// Over h radians of latitude the parallels change by h·tan + h²/2, and the
	// radii of curvature by under 0.03·h. Here h is at most 0.1.
	sin, cos := math.Sincos((b.MinY + b.MaxY) / 2 * degree)
	half, rate := (b.MaxY-b.MinY)/2*degree, math.Abs(sin/cos)+0.08
	c := chart{base: half*rate + 1e-12, growth: rate / m.leastRadius}
	if !(half < 0.05 && c.base < greatestSlack && cos > 0) {
		return chart{}
	}
	c.x, c.y = m.degrees(m.earth.A/math.Sqrt(1-m.e2*sin*sin), cos)
	c.reach = min(0.05*m.leastRadius, (greatestSlack-c.base)/c.growth)
	return c
}

// patch is the chart for the boxes that start in one cell of a square grid
// over a projection, and are no larger than the cell.
type patch struct {
	corner sdo.Point
	side   float64
	chart
}

func (m *Measurer) patchOf(b *sdo.Box) chart {
	side := 0.005 * m.radian
	if m.period > 0 { // the scale changes faster, but one cell serves its whole row
		side /= 4
	}
	if !m.plausible(*b) {
		return chart{}
	}
	for side < size(*b) {
		side *= 2
	}
	column, row := math.Floor(b.MinX/side), math.Floor(b.MinY/side)
	if m.period > 0 {
		column = 0
	}
	p, corner := &m.memo.patches[hash(column, row, side)%uint64(len(m.memo.patches))], sdo.Point{X: column * side, Y: row * side}
	if p.corner != corner || p.side != side {
		*p = patch{corner, side, m.survey(corner, side)}
	}
	return p.chart
}

func hash(a, b, c float64) uint64 {
	const golden = 0x9e3779b97f4a7c15
	h := math.Float64bits(a) * golden
	h = (h ^ h>>32 ^ math.Float64bits(b)) * golden
	h = (h ^ h>>32 ^ math.Float64bits(c)) * golden
	return h >> 40
}

// survey measures a projection's scale at nine points, from one cell before a
// patch's boxes to one cell after them. A projection is smooth, so half as much
// again as their spread covers the points between.
func (s *Space) survey(corner sdo.Point, side float64) (c chart) {
	step := straight * s.radian
	for _, offset := range [...][2]float64{{1, 1}, {-1, -1}, {1, -1}, {3, -1}, {-1, 1}, {3, 1}, {-1, 3}, {1, 3}, {3, 3}} {
		p := sdo.Point{X: corner.X + offset[0]*side, Y: corner.Y + offset[1]*side}
		at := s.site(p)
		if again := s.back.Point(at.lonLat); s.period == 0 && !(norm(again.X-p.X, again.Y-p.Y) < step) {
			return chart{} // beyond an edge of the map, across which the ground goes on elsewhere
		}
		x, y := s.site(sdo.Point{X: p.X + step, Y: p.Y}).minus(at.vector), s.site(sdo.Point{X: p.X, Y: p.Y + step}).minus(at.vector)
		if c.x == 0 {
			c.x, c.y = x.length()/step, y.length()/step
		}
		xx, yy, xy := x.dot(x)/(c.x*c.x), y.dot(y)/(c.y*c.y), x.dot(y)/(c.x*c.y)
		mean, spread := (xx+yy)/2, norm((xx-yy)/2, xy) // the axes of Tissot's ellipse, squared, are mean ± spread
		c.base = max(c.base, math.Sqrt(mean+spread)/step-1, 1-math.Sqrt(mean-spread)/step)
	}
	if c.base = 1.5*c.base + 1e-7; !(c.base < greatestSlack) {
		return chart{}
	}
	c.reach = side * min(c.x, c.y)
	return c
}

// Expand appends to dst the boxes that hold every point of extent within a
// distance of box. There are several if the neighbourhood wraps round the
// world, or the extent has two longitudes for a place. They do not overlap, but
// a wide shape may meet more than one.
func (m *Measurer) Expand(dst []sdo.Box, box sdo.Box, distance float64, extent sdo.Box) []sdo.Box {
	if box.IsEmpty() || extent.IsEmpty() {
		return dst
	}
	if x, y, near := m.Margins(box, distance); near {
		box = grow(box, x, y)
	} else {
		box = m.expandFar(box, distance+m.tolerance)
	}
	if box.MaxY < extent.MinY || box.MinY > extent.MaxY {
		return dst
	}
	if m.period == 0 {
		return append(dst, box)
	}
	first, last := math.Ceil((extent.MinX-box.MaxX)/m.period), math.Floor((extent.MaxX-box.MinX)/m.period)
	if !(box.MaxX-box.MinX < m.period && last-first < 3) {
		return append(dst, sdo.Box{MinX: extent.MinX, MinY: box.MinY, MaxX: extent.MaxX, MaxY: box.MaxY})
	}
	for i := range int(last - first + 1) {
		shift := (first + float64(i)) * m.period
		dst = append(dst, sdo.Box{MinX: box.MinX + shift, MinY: box.MinY, MaxX: box.MaxX + shift, MaxY: box.MaxY})
	}
	return dst
}

// Margins returns how far along each axis a distance reaches from any point of a box, in that
// point's own turn of the world. If it is too long for such an answer, near is false.
func (m *Measurer) Margins(box sdo.Box, distance float64) (x, y float64, near bool) {
	m.focus(&box)
	distance += m.tolerance
	c, d := &m.chart, distance/(1-greatestSlack)
	if !(d <= c.reach) {
		return 0, 0, false
	}
	d = distance / (1 - c.slack(d)) * (1 + 1e-15)
	return d / c.x, d / c.y, true
}

func grow(b sdo.Box, x, y float64) sdo.Box {
	return sdo.Box{MinX: b.MinX - x, MinY: b.MinY - y, MaxX: b.MaxX + x, MaxY: b.MaxY + y}
}

// expandFar works on the sphere of the least radius, where the same longitudes
// and latitudes are never farther apart than on the ellipsoid.
func (m *Measurer) expandFar(box sdo.Box, distance float64) sdo.Box {
	everywhere := grow(sdo.Box{}, math.MaxFloat64, math.MaxFloat64)
	if m.Planar() {
		return everywhere
	}
	b, angle := m.lonLatBox(&box), distance/m.leastRadius
	across := 360.0
	if lat := max(-b.MinY, b.MaxY) * degree; lat+angle < math.Pi/2 {
		across = math.Asin(math.Sin(angle)/math.Cos(lat)) / degree
	}
	b = grow(b, across, angle/degree)
	switch {
	case m.toLonLat == nil:
		return b
	case m.period > 0:
		box = grow(box, across/360*m.period, 0)
		if box.MinY = everywhere.MinY; b.MinY > -90 {
			box.MinY = m.back.Point(sdo.Point{Y: b.MinY}).Y
		}
		if box.MaxY = everywhere.MaxY; b.MaxY < 90 {
			box.MaxY = m.back.Point(sdo.Point{Y: b.MaxY}).Y
		}
		return box
	case b.MaxX-b.MinX > 360:
		b.MinX, b.MaxX = -180, 180
	}
	return m.back.Box(b).Union(box)
}

// lonLatBox returns a box of degrees around a box. Its longitudes may pass 180.
func (m *Measurer) lonLatBox(b *sdo.Box) sdo.Box {
	if m.toLonLat == nil {
		return sdo.Box{MinX: b.MinX, MinY: greater(b.MinY, -90), MaxX: b.MaxX, MaxY: -greater(-b.MaxY, -90)}
	}
	// The boxes of a tree come again for every probe.
	if n := len(m.memo.boxes); m.memo.misses >= 2*n && n < 1<<16 {
		m.memo.boxes = make([]knownBox, max(256, 4*n))
	}
	known := &m.memo.boxes[hash(b.MinX, b.MaxY, b.MaxX+b.MinY)%uint64(len(m.memo.boxes))]
	if known.box == *b && known.set {
		return known.lonLat
	}
	known.box, known.set = *b, true
	m.memo.misses++
	if m.period > 0 || size(*b) == 0 {
		low, high := m.lonLat(sdo.Point{X: b.MinX, Y: b.MinY}), m.lonLat(sdo.Point{X: b.MinX, Y: b.MaxY})
		known.lonLat = sdo.Box{MinX: low.X, MinY: low.Y, MaxX: low.X + (b.MaxX-b.MinX)/m.radian/degree, MaxY: high.Y}
		if !math.IsNaN(low.Y + high.Y) {
			return known.lonLat
		}
	}
	known.lonLat = m.toLonLat.Box(*b)
	return known.lonLat
}

// Surround is Expand for targets that may be anywhere up to a turn of longitude away.
func (m *Measurer) Surround(dst []sdo.Box, box sdo.Box, distance float64) []sdo.Box {
	return m.Expand(dst, box, distance, grow(box, 1.25*m.period, math.MaxFloat64))
}
