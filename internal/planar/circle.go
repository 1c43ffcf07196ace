package planar

import (
	"math"
	"math/big"
)

// InCircle returns 1 if d lies inside the circle that goes counter-clockwise through a, b and c,
// -1 if it lies outside, and 0 if it is on it.
func InCircle[P Point](s *Scratch, a, b, c, d P) int {
	corners, at := [3]xy{xy(a), xy(b), xy(c)}, xy(d)
	var sum, size float64
	for i, p := range corners {
		q, r := corners[(i+1)%3], corners[(i+2)%3]
		lift := float64((p.X-at.X)*(p.X-at.X)) + float64((p.Y-at.Y)*(p.Y-at.Y))
		left, right := float64((q.X-at.X)*(r.Y-at.Y)), float64((q.Y-at.Y)*(r.X-at.X))
		sum += float64(lift * (left - right))
		size += lift * (math.Abs(left) + math.Abs(right))
	}
	// The error is below (10u+96u²)·size (Shewchuk, 1997), unless something underflows.
	if math.Abs(sum) > 0x1p-49*size && size > 0x1p-400 {
		return int(math.Copysign(1, sum))
	}
	if isRectangle(corners, at) || !finite(corners[0], corners[1], corners[2], at) {
		return 0
	}
	return exactInCircle(s, corners, at)
}

// isRectangle reports whether four points are corners of one box, as those of a lattice often are.
func isRectangle(corners [3]xy, at xy) bool {
	opposite := at
	for _, p := range corners {
		if p.X != at.X && p.Y != at.Y {
			opposite = p
		}
	}
	for _, p := range corners {
		if p.X != at.X && p.X != opposite.X || p.Y != at.Y && p.Y != opposite.Y {
			return false
		}
	}
	return true
}

func exactInCircle(s *Scratch, corners [3]xy, at xy) int {
	n := s.numbers()
	sum := n[0].SetInt64(0)
	square := func(dst *big.Float, from, to float64) *big.Float {
		step := n[5].Sub(n[6].SetFloat64(to), n[7].SetFloat64(from))
		return dst.Mul(step, step)
	}
	for i, p := range corners {
		cross := n.cross(&n[1], at, corners[(i+1)%3], corners[(i+2)%3])
		lift := n[2].Add(square(&n[3], at.X, p.X), square(&n[4], at.Y, p.Y))
		sum.Add(sum, n[3].Mul(lift, cross))
	}
	return sum.Sign()
}
