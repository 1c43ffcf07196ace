package esri

import (
	"math"
	"slices"

	"cartouche/sdo"
)

// CurveKind says what the points of a Curve are.
type CurveKind uint8

// The kinds of curve.
const (
	Through CurveKind = iota // a circular arc through A
	Around                   // a circular or elliptic arc about A
	Bezier                   // a cubic with the control points A and B
)

// Curve bends the segment between a vertex and the next.
type Curve struct {
	From      int
	Kind      CurveKind
	A, B      sdo.Point
	Clockwise bool
	// The rest is for Around. Minor says that the arc is at most half of the whole.
	Minor bool
	// Rotation is that of the major axis, in radians anticlockwise. Ratio is the
	// minor axis over the major.
	Rotation, Ratio float64
}

func distance(a, b sdo.Point) float64 { return math.Hypot(a.X-b.X, a.Y-b.Y) }

// appendBetween appends the vertices that lie strictly between the curve's ends.
func (c *Curve) appendBetween(dst []sdo.Point, from, to sdo.Point) []sdo.Point {
	start := len(dst)
	switch c.Kind {
	case Through:
		dst = sdo.AppendArc(dst, from, c.A, to)
	case Bezier:
		dst = appendBezier(dst, [4]sdo.Point{from, c.A, c.B, to}, 0)
	default:
		return c.appendAround(dst, from, to)
	}
	dst = dst[:len(dst)-1]
	if c.Kind == Through && from == to && c.Clockwise { // two points leave a circle's direction open
		slices.Reverse(dst[start:])
	}
	return dst
}

// appendAround works in the frame where the ellipse is a circle. The ends were
// rounded, so the radius passes evenly from the one's to the other's.
func (c *Curve) appendAround(dst []sdo.Point, from, to sdo.Point) []sdo.Point {
	sin, cos := math.Sincos(c.Rotation)
	polar := func(p sdo.Point) (radius, angle float64) {
		dx, dy := p.X-c.A.X, p.Y-c.A.Y
		along, across := dx*cos+dy*sin, (dy*cos-dx*sin)/c.Ratio
		return math.Hypot(along, across), math.Atan2(across, along)
	}
	firstRadius, firstAngle := polar(from)
	lastRadius, lastAngle := polar(to)
	direction := 1.0
	if c.Clockwise {
		direction = -1
	}
	sweep := math.Mod(direction*(lastAngle-firstAngle)+2*math.Pi, 2*math.Pi)
	switch { // where the ends nearly meet, only Minor tells nothing from the whole
	case c.Minor && sweep > 2*math.Pi-sdo.ArcStep:
		sweep = 0
	case !c.Minor && sweep < 1e-9:
		sweep = 2 * math.Pi
	}
	steps := sdo.ArcSteps(sweep)
	if flatness := max(c.Ratio, 1/c.Ratio); flatness > 1 { // at its tips an ellipse turns that much faster
		steps = int(math.Ceil(float64(steps) * min(flatness, 16)))
	}
	for i := 1; i < steps; i++ {
		share := float64(i) / float64(steps)
		radius := firstRadius + (lastRadius-firstRadius)*share
		across, along := math.Sincos(firstAngle + direction*sweep*share)
		along, across = along*radius, across*radius*c.Ratio
		dst = append(dst, sdo.Point{X: c.A.X + along*cos - across*sin, Y: c.A.Y + along*sin + across*cos})
	}
	return dst
}

// appendBezier appends the vertices after the first. It halves the curve until
// each piece turns no more than a segment of an arc does, or is at a cusp.
func appendBezier(dst []sdo.Point, p [4]sdo.Point, depth int) []sdo.Point {
	const maxDepth = 10
	if depth == maxDepth || !(turning(p) > sdo.ArcStep) {
		return append(dst, p[3])
	}
	middle := func(a, b sdo.Point) sdo.Point { return sdo.Point{X: (a.X + b.X) / 2, Y: (a.Y + b.Y) / 2} }
	a, b, c := middle(p[0], p[1]), middle(p[1], p[2]), middle(p[2], p[3])
	left, right := middle(a, b), middle(b, c)
	half := middle(left, right)
	dst = appendBezier(dst, [4]sdo.Point{p[0], a, left, half}, depth+1)
	return appendBezier(dst, [4]sdo.Point{half, right, c, p[3]}, depth+1)
}

// turning sums the angles at the corners of a control polygon. Its curve turns no more.
func turning(p [4]sdo.Point) (sum float64) {
	var last sdo.Point
	for i := range 3 {
		leg := sdo.Point{X: p[i+1].X - p[i].X, Y: p[i+1].Y - p[i].Y}
		if leg == (sdo.Point{}) {
			continue
		}
		if last != (sdo.Point{}) {
			sum += math.Abs(math.Atan2(last.X*leg.Y-last.Y*leg.X, last.X*leg.X+last.Y*leg.Y))
		}
		last = leg
	}
	return sum
}
