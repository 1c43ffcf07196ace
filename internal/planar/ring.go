package planar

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
	q := xy(p)
	for i := 1; i < len(path); i++ {
		a, b := xy(path[i-1]), xy(path[i])
		if a.Y > q.Y && b.Y > q.Y || a.Y < q.Y && b.Y < q.Y || a.X < q.X && b.X < q.X {
			continue
		}
		crosses := a.Y > q.Y != (b.Y > q.Y)
		if a.X <= q.X || b.X <= q.X {
			side := turn(a, b, a, q)
			if side == 0 {
				return false, true
			}
			crosses = crosses && side > 0 == (b.Y > q.Y)
		}
		odd = odd != crosses
	}
	return odd, false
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
