package sdo

import "math"

// ArcStep is the widest angle, in radians, that one segment of an arc spans.
// A segment then strays from its arc by at most 0.016 % of the radius.
const ArcStep = 2 * math.Pi / 180

// ArcSteps returns how many segments stand for an arc of this angle.
func ArcSteps(sweep float64) int {
	steps := math.Ceil(math.Abs(sweep)/ArcStep - 1e-9)
	if !(steps > 1) {
		return 1
	}
	return int(min(steps, 2*math.Pi/ArcStep))
}

// AppendSweep appends the vertices that lie strictly within an arc which leaves
// from and turns about centre by sweep radians, anticlockwise if positive.
func AppendSweep(dst []Point, centre, from Point, sweep float64) []Point {
	dx, dy := from.X-centre.X, from.Y-centre.Y
	steps := ArcSteps(sweep)
	for i := 1; i < steps; i++ {
		sin, cos := math.Sincos(sweep * float64(i) / float64(steps))
		dst = append(dst, Point{centre.X + dx*cos - dy*sin, centre.Y + dx*sin + dy*cos})
	}
	return dst
}

// AppendArc appends the vertices that follow from on the circular arc through
// via to to. Both of those are among them, exactly. Three points in a line give
// straight segments. If from is to, the arc is the circle with via opposite.
func AppendArc(dst []Point, from, via, to Point) []Point {
	centre, first, second := arcThrough(from, via, to)
	dst = append(AppendSweep(dst, centre, from, first), via)
	return append(AppendSweep(dst, centre, via, second), to)
}

// AppendCircle appends the closed ring through three points of a circle.
func AppendCircle(dst []Point, a, b, c Point) []Point {
	centre, first, second := arcThrough(a, b, c)
	dst = AppendArc(append(dst, a), a, b, c)
	if first != 0 {
		dst = AppendSweep(dst, centre, c, math.Copysign(2*math.Pi, first)-first-second)
	}
	return append(dst, a)
}

// arcThrough returns the centre of an arc and the angles from a to b and from b
// to c, which are zero if the points are in a line.
func arcThrough(a, b, c Point) (centre Point, first, second float64) {
	if a == c && a != b {
		return Point{(a.X + b.X) / 2, (a.Y + b.Y) / 2}, math.Pi, math.Pi
	}
	ax, ay, cx, cy := a.X-b.X, a.Y-b.Y, c.X-b.X, c.Y-b.Y
	aa, cc, cross := ax*ax+ay*ay, cx*cx+cy*cy, ax*cy-ay*cx
	if !(math.Abs(cross) > 1e-12*math.Sqrt(aa*cc)) { // the sine of the angle at b
		return b, 0, 0
	}
	ox, oy := (aa*cy-cc*ay)/(2*cross), (cc*ax-aa*cx)/(2*cross)
	turn := func(x0, y0, x1, y1 float64) float64 {
		angle := math.Atan2(x0*y1-y0*x1, x0*x1+y0*y1)
		if angle*cross > 0 { // cross is negative for an anticlockwise arc
			angle -= math.Copysign(2*math.Pi, cross)
		}
		return angle
	}
	return Point{b.X + ox, b.Y + oy}, turn(ax-ox, ay-oy, -ox, -oy), turn(-ox, -oy, cx-ox, cy-oy)
}
