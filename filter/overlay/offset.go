package overlay

import (
	"math"
	"slices"

	"cartouche/filter/ground"
	"cartouche/sdo"
)

// A buffer is the union of simple pieces: a rectangle beside each segment, a wedge outside
// each corner, and a cap on each end. Adding up their outlines leaves the raw offset
// curves, whose winding number counts the pieces over a point. Inside a corner a curve
// runs in to the vertex and out again, along two spokes. It may cut that short where the
// two rectangles both cover all that it leaves out, since one count of that is enough.

// offsets is what all the curves of a buffer share.
type offsets struct {
	Style
	distance float64        // positive
	metric   *ground.Metric // nil in the plane
	arcStep  float64        // the most that one edge of an arc turns
	cosStep  float64
	circle   []sdo.Point // of radius 1
}

// clone returns the same for another goroutine.
func (f offsets) clone() offsets {
	f.metric = f.metric.Clone()
	return f
}

func (f *offsets) set(style Style, distance float64, metric *ground.Metric) {
	f.Style, f.distance, f.metric = style, distance, metric
	if len(f.circle) == 4*f.QuadrantSegments {
		return
	}
	f.arcStep = math.Pi / 2 / float64(f.QuadrantSegments)
	f.cosStep, f.circle = math.Cos(f.arcStep), make([]sdo.Point, 4*f.QuadrantSegments)
	for i := range f.circle {
		if i >= f.QuadrantSegments {
			f.circle[i] = leftOf(f.circle[i-f.QuadrantSegments])
			continue
		}
		f.circle[i].Y, f.circle[i].X = math.Sincos(float64(i) * f.arcStep)
	}
}

// outline says which curves a path is to have.
type outline struct {
	joins  [2]Join // on its left and right
	drawn  [2]bool
	ends   [2]End
	closed bool // it has a join where it closes, and no ends
	open   bool // it is a piece of a longer one, and has ends even if they meet
	heaped bool // it, or the longer one, comes back on itself again and again
}

// offsetter draws raw offset curves, for one goroutine.
type offsetter struct {
	offsets
	// curves are those on the left and the right, each in the direction of the path.
	curves [2][]sdo.Point
	spokes [2]int
	// tangle is about how often the spokes cross: each as often as it is longer than its segments.
	tangle float64
	at     sdo.Point    // the vertex being drawn around
	frame  ground.Frame // there
}

// direction is a segment as the frame of one of its ends shows it.
type direction struct {
	unit   sdo.Point
	length float64
}

func leftOf(v sdo.Point) sdo.Point { return sdo.Point{X: -v.Y, Y: v.X} }

func times(v sdo.Point, factor float64) sdo.Point { return sdo.Point{X: v.X * factor, Y: v.Y * factor} }

// sum returns a·u + b·v.
func sum(a float64, u sdo.Point, b float64, v sdo.Point) sdo.Point {
	return sdo.Point{X: a*u.X + b*v.X, Y: a*u.Y + b*v.Y}
}

func (c *offsetter) moveTo(p sdo.Point) {
	c.at = p
	if c.metric != nil {
		c.frame = c.metric.At(p)
	}
}

func (c *offsetter) direction(from, to sdo.Point) direction {
	v := sdo.Point{X: to.X - from.X, Y: to.Y - from.Y}
	if c.metric != nil {
		v = c.frame.Metres(v)
	}
	length := math.Sqrt(v.X*v.X + v.Y*v.Y)
	if length < 1e-140 {
		length = math.Hypot(v.X, v.Y)
	}
	return direction{sdo.Point{X: v.X / length, Y: v.Y / length}, length}
}

// add extends a curve to the point that lies v distances from the vertex.
func (c *offsetter) add(side int, v sdo.Point) {
	v = times(v, c.distance)
	if c.metric != nil {
		v = c.frame.Step(v)
	}
	c.curves[side] = append(c.curves[side], sdo.Point{X: c.at.X + v.X, Y: c.at.Y + v.Y})
}

// addArc adds the points strictly between a normal and that normal turned by an angle.
func (c *offsetter) addArc(side int, from sdo.Point, angle float64) {
	pieces := math.Ceil(math.Abs(angle)/c.arcStep - 1e-3)
	if c.Coarse {
		pieces = math.Round(math.Abs(angle) / c.arcStep)
	}
	sin, cos := math.Sincos(angle / pieces)
	for range int(pieces) - 1 {
		from = sum(cos, from, sin, leftOf(from))
		c.add(side, from)
	}
}

// point draws the ring around a point, as the right curve.
func (c *offsetter) point(p sdo.Point) []sdo.Point {
	c.curves[right] = c.curves[right][:0]
	c.moveTo(p)
	switch c.End {
	case RoundEnd:
		for _, v := range c.circle {
			c.add(right, v)
		}
	case SquareEnd:
		for _, v := range [...]sdo.Point{{X: 1, Y: 1}, {X: -1, Y: 1}, {X: -1, Y: -1}, {X: 1, Y: -1}} {
			c.add(right, v)
		}
	}
	return c.curves[right]
}

// draw draws the curves of a path, which has no vertex twice in a row. An open path gets
// one counter-clockwise ring, as the right curve. It gives up, and reports false, if the
// spokes would cross so often that it is quicker to divide the path.
func (c *offsetter) draw(path []sdo.Point, form outline) bool {
	c.curves, c.spokes = [2][]sdo.Point{c.curves[left][:0], c.curves[right][:0]}, [2]int{}
	const fewSpokes, crossingsPerVertex, whenHeaped = 10, 8, 0.1
	const mostAtOnce = 40_000 // more take much memory, and leave the other cores idle
	limit := min(crossingsPerVertex*float64(len(path)), mostAtOnce+float64(len(path)))
	if form.heaped {
		limit = whenHeaped * float64(len(path))
	}
	c.tangle = 0
	last := len(path) - 1
	if !form.closed {
		c.moveTo(path[0])
		c.cap(times(c.direction(path[0], path[1]).unit, -1), form.ends[0], form.drawn[left], form.drawn[right])
	}
	for i := 1; i < last; i++ {
		c.corner(path[i-1], path[i], path[i+1], &form, false)
		if c.tangle > limit && c.spokes[left]+c.spokes[right] > fewSpokes {
			return false
		}
	}
	if form.closed {
		c.corner(path[last-1], path[0], path[1], &form, true)
		return true
	}
	c.moveTo(path[last])
	c.cap(c.direction(path[last-1], path[last]).unit, form.ends[1], form.drawn[right], form.drawn[left])
	slices.Reverse(c.curves[left])
	c.curves[right] = append(c.curves[right], c.curves[left]...)
	return true
}

// cap goes counter-clockwise round the end of a path, which points ahead.
func (c *offsetter) cap(ahead sdo.Point, end End, before, after bool) {
	normal := leftOf(ahead)
	if before {
		c.add(right, times(normal, -1))
	}
	switch {
	case end == RoundEnd:
		c.addArc(right, times(normal, -1), math.Pi)
	case end == SquareEnd:
		c.add(right, sum(1, ahead, -1, normal))
		c.add(right, sum(1, ahead, 1, normal))
	case !before || !after:
		c.curves[right] = append(c.curves[right], c.at)
	}
	if after {
		c.add(right, normal)
	}
}

// corner draws both sides of a vertex.
func (c *offsetter) corner(before, at, after sdo.Point, form *outline, closing bool) {
	c.moveTo(at)
	in, out := c.direction(before, at), c.direction(at, after)
	sin, cos := in.unit.X*out.unit.Y-in.unit.Y*out.unit.X, in.unit.X*out.unit.X+in.unit.Y*out.unit.Y
	outside := right
	if sin < 0 {
		outside = left
	}
	sin = math.Abs(sin)
	for side, sign := range [2]float64{left: 1, right: -1} {
		first, second := times(leftOf(in.unit), sign), times(leftOf(out.unit), sign)
		switch {
		case !form.drawn[side]:
			c.curves[side] = append(c.curves[side], at)
		case side == outside:
			c.join(side, form.joins[side], [2]sdo.Point{first, second}, [2]sdo.Point{in.unit, out.unit}, sin, cos)
		// Were every corner of a ring cut short, a point could lose all its counts.
		case c.mayCutShort(form, min(in.length, out.length), sin, cos) && !(closing && c.spokes[side] == 0 && sin > 1e-3):
			c.add(side, sum(1/(1+cos), first, 1/(1+cos), second))
		default:
			c.add(side, first)
			c.curves[side] = append(c.curves[side], at)
			c.add(side, second)
			c.spokes[side]++
			c.tangle += 1 + 2*c.distance/(in.length+out.length)
		}
	}
}

// mayCutShort reports whether the shorter segment of a corner is long enough for its
// rectangle to cover the kite between the spokes. Past a right angle the kite reaches
// behind the segments, where the other side's rectangles must lie, or else an area.
func (c *offsetter) mayCutShort(form *outline, length, sin, cos float64) bool {
	sharpest := 0.0
	if form.drawn[left] && form.drawn[right] {
		sharpest = -0.999
	} else if c.Side == BothSides {
		sharpest = -0.5
	}
	back := c.distance * max(sin, sin/(1+cos))
	return cos >= sharpest && 1.02*back < length && (c.metric == nil || c.frame.Bend()*back*back < 2e-4*c.distance)
}

// join draws the outside of a corner, from one normal to the next.
func (c *offsetter) join(side int, join Join, normals, units [2]sdo.Point, sin, cos float64) {
	const slight = 0.012 // a mitre over this angle is within 0.002% of the arc
	cosHalf := math.Sqrt(max(0, 1+cos) / 2)
	if cos > 0 && sin < slight || join == MitredJoin && c.MitreLimit*cosHalf >= 1 {
		c.add(side, sum(1/(1+cos), normals[0], 1/(1+cos), normals[1]))
		return
	}
	beyond := 0.0
	if join == MitredJoin && sin > 1e-12 { // a path that turns right back has no mitre
		beyond = max(0, c.MitreLimit-cosHalf) / math.Sqrt((1-cos)/2)
	}
	c.add(side, sum(1, normals[0], beyond, units[0]))
	if join == RoundJoin && cos < c.cosStep {
		c.addArc(side, normals[0], math.Atan2(sin, cos)*float64(2*side-1))
	}
	c.add(side, sum(1, normals[1], -beyond, units[1]))
}
