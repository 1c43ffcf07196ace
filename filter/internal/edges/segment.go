package edges

import (
	"math"

	"cartouche/internal/planar"
	"cartouche/sdo"
)

// Compare orders points by X and then Y, and so orders the points of a line.
func Compare(a, b sdo.Point) int {
	switch {
	case a == b:
		return 0
	case a.X < b.X || a.X == b.X && a.Y < b.Y:
		return -1
	}
	return 1
}

// Least returns the place of the first vertex that Compare puts before all others.
func Least(xy []sdo.Point) (at int) {
	least := xy[0]
	for i, p := range xy {
		if p.X <= least.X && (p.X < least.X || p.Y < least.Y) {
			at, least = i, p
		}
	}
	return at
}

// CounterClockwise is exact for a valid ring, which is convex at its least vertex.
func CounterClockwise(ring []sdo.Point) bool {
	at := Least(ring)
	neighbour := func(step int) sdo.Point {
		i := at
		for ring[i] == ring[at] {
			i = (i + step) % len(ring)
		}
		return ring[i]
	}
	return planar.Orient(neighbour(len(ring)-1), ring[at], neighbour(1)) > 0
}

// Sense is 1 if a valid shell or hole has its polygon on its left, and else -1.
func Sense(kind sdo.Kind, ring []sdo.Point) int64 {
	if CounterClockwise(ring) == (kind == sdo.KindPolygon) {
		return 1
	}
	return -1
}

// Probe is a point infinitely near From: a step along the way to Towards, and
// then a far smaller one to the left or right. So it lies on no segment.
type Probe struct {
	From, Towards sdo.Point
	Right         bool
}

// below reports whether the probe is lower than v.
func (p Probe) below(v sdo.Point) bool {
	switch {
	case v.Y != p.From.Y:
		return p.From.Y < v.Y
	case p.Towards.Y != p.From.Y:
		return p.Towards.Y < p.From.Y
	}
	return p.Towards.X < p.From.X != p.Right
}

func (p Probe) crosses(a, b sdo.Point) bool {
	up := p.below(b)
	if up == p.below(a) {
		return false
	}
	side := planar.Orient(a, b, p.From)
	if side == 0 {
		side = planar.Orient(a, b, p.Towards)
	}
	if side == 0 {
		return (Compare(a, b) == Compare(p.From, p.Towards)) != p.Right == up
	}
	return side > 0 == up
}

// Contact says how two segments meet.
type Contact uint8

// The ways to meet.
const (
	Apart   Contact = iota
	Touch           // at an end of one or both
	Cross           // inside both
	Overlap         // along a stretch
)

// Meet returns how the segments pq and ab meet, which is exact, and where: from
// and to differ only for an overlap, and then run as pq does.
func Meet(p, q, a, b sdo.Point) (how Contact, from, to sdo.Point) {
	sideA, sideB := planar.Orient(p, q, a), planar.Orient(p, q, b)
	if sideA*sideB > 0 {
		return Apart, from, to
	}
	sideP, sideQ := planar.Orient(a, b, p), planar.Orient(a, b, q)
	switch {
	case sideP*sideQ > 0:
		return Apart, from, to
	case sideA == 0 && sideB == 0:
		return overlap(p, q, a, b)
	case sideA == 0:
		return Touch, a, a
	case sideB == 0:
		return Touch, b, b
	case sideP == 0:
		return Touch, p, p
	case sideQ == 0:
		return Touch, q, q
	}
	at := planar.Crossing(p, q, a, b)
	return Cross, at, at
}

func overlap(p, q, a, b sdo.Point) (Contact, sdo.Point, sdo.Point) {
	forwards := Compare(p, q) | 1 // a segment of no length may run either way
	if Compare(a, b) == -forwards {
		a, b = b, a
	}
	if Compare(p, a) == forwards {
		p = a
	}
	if Compare(b, q) == forwards {
		q = b
	}
	switch Compare(p, q) {
	case forwards:
		return Overlap, p, q
	case 0:
		return Touch, p, p
	}
	return Apart, p, q
}

// Along returns the fraction of the way from a to b at which p is nearest.
func Along(a, b, p sdo.Point) float64 {
	dx, dy := b.X-a.X, b.Y-a.Y
	t := ((p.X-a.X)*dx + (p.Y-a.Y)*dy) / (dx*dx + dy*dy)
	if !(t > 0) {
		return 0
	}
	return min(t, 1)
}

// Between returns the point a fraction of the way from a to b.
func Between(a, b sdo.Point, t float64) sdo.Point {
	return sdo.Point{X: a.X + t*(b.X-a.X), Y: a.Y + t*(b.Y-a.Y)}
}

// Distance returns the distance from p to the segment ab.
func Distance(a, b, p sdo.Point) float64 {
	nearest := Between(a, b, Along(a, b, p))
	return math.Hypot(p.X-nearest.X, p.Y-nearest.Y)
}

// Square returns the square of the distance between two points.
func Square(a, b sdo.Point) float64 { return (a.X-b.X)*(a.X-b.X) + (a.Y-b.Y)*(a.Y-b.Y) }

// Length returns the distance between two points, whose differences can be squared.
func Length(a, b sdo.Point) float64 { return math.Sqrt(Square(a, b)) }

// Nearest returns the point of the segment ab that is nearest to p, and how far along it is.
func Nearest(a, b, p sdo.Point) (at sdo.Point, along float64) {
	along = Along(a, b, p)
	if along == 1 {
		return b, 1
	}
	return Between(a, b, along), along
}

// Circumcentre returns the centre of the circle through three points that are not in line.
func Circumcentre(a, b, c sdo.Point) sdo.Point {
	bx, by, cx, cy := b.X-a.X, b.Y-a.Y, c.X-a.X, c.Y-a.Y
	bb, cc, twice := bx*bx+by*by, cx*cx+cy*cy, 2*(bx*cy-by*cx)
	return sdo.Point{X: a.X + (cy*bb-by*cc)/twice, Y: a.Y + (bx*cc-cx*bb)/twice}
}
