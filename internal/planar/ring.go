package planar

import "math/bits"

// Location says where a point lies with respect to a shape.
type Location uint8

// The three parts into which a shape divides the plane.
const (
	Exterior Location = iota
	Boundary
	Interior
)

func (l Location) String() string { return [...]string{"exterior", "boundary", "interior"}[l] }

// Locate says where p lies in a ring, by the even-odd rule. The ring may wind
// either way, and need not repeat its first vertex.
func Locate[P Point](p P, ring []P) Location {
	if len(ring) == 0 {
		return Exterior
	}
	odd, on := Ray(p, ring)
	lastOdd, lastOn := Ray(p, []P{ring[len(ring)-1], ring[0]})
	switch {
	case on || lastOn:
		return Boundary
	case odd != lastOdd:
		return Interior
	}
	return Exterior
}

// Ray reports whether a path crosses the ray from p towards +X an odd number
// of times, or else that p is on one of its segments. A vertex level with p
// counts as below it, so the answers for the pieces of a ring add up.
func Ray[P Point](p P, path []P) (odd, on bool) {
	q, crossings := xy(p), uint64(0)
	for ; len(path) > 1; path = path[min(len(path)-1, 63):] {
		// A bit for each vertex finds the segments that reach p's height, with no branch to mispredict.
		some := path[:min(len(path), 64)]
		var above, below uint64
		for i := len(some) - 1; i >= 0; i-- {
			y := xy(some[i]).Y
			above, below = above<<1|bit(y > q.Y), below<<1|bit(y < q.Y)
		}
		level := (1<<(len(some)-1) - 1) &^ (above&(above>>1) | below&(below>>1))
		for ; level != 0; level &= level - 1 {
			i := bits.TrailingZeros64(level)
			a, b := xy(some[i]), xy(some[i+1])
			side := turn(a, b, a, q)
			if side == 0 && (a.X <= q.X || b.X <= q.X) && (a.X >= q.X || b.X >= q.X) {
				return false, true
			}
			rises, falls := above>>(i+1)&^(above>>i), above>>i&^(above>>(i+1))
			crossings ^= rises&bit(side > 0) | falls&bit(side < 0)
		}
	}
	return crossings != 0, false
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

// RingArea returns the area of a ring in floating point: positive if it winds
// counter-clockwise. The ring need not repeat its first vertex.
func RingArea[P Point](ring []P) float64 {
	twice := 0.0
	for i := 2; i < len(ring); i++ { // a fan from the first vertex loses no digits far from the origin
		cross, _ := Estimate(ring[0], ring[i-1], ring[0], ring[i])
		twice += cross
	}
	return twice / 2
}
