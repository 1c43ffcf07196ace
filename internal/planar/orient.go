// Package planar holds the exact tests that all of Cartouche's geometry rests
// on: which way three points turn, and whether a point lies in a ring.
//
// Answers are exact for every finite float64. For NaN and infinities they mean
// nothing, but no function panics.
package planar

import "math"

// Point is any type with the fields of a position.
type Point interface{ ~struct{ X, Y float64 } }

type xy struct{ X, Y float64 }

// A determinant l-r of rounded differences is off by less than
// (3u+16u²)(|l|+|r|), with u = 2⁻⁵³ (Shewchuk, 1997). The absolute term covers
// products that underflow. After an overflow the bound is infinite or NaN, and
// no comparison with it succeeds.
const (
	relativeError = 0x1p-51
	absoluteError = 0x1p-1000
)

// Estimate returns the cross product (b-a)×(d-c) in floating point, and a bound
// on its error.
func Estimate[P Point](a, b, c, d P) (cross, bound float64) {
	// The conversions round each product, so that it is not fused with the subtraction.
	l := float64((xy(b).X - xy(a).X) * (xy(d).Y - xy(c).Y))
	r := float64((xy(b).Y - xy(a).Y) * (xy(d).X - xy(c).X))
	return l - r, relativeError*(math.Abs(l)+math.Abs(r)) + absoluteError
}

// Orient returns 1 if c lies left of the line from a to b, -1 if it lies right
// of it, and 0 if the three points are collinear.
func Orient[P Point](a, b, c P) int { return turn(xy(a), xy(b), xy(a), xy(c)) }

// Turn returns the sign of (b-a)×(d-c): 1 if the direction from c to d points
// left of the direction from a to b, -1 if right, and 0 if they are parallel.
func Turn[P Point](a, b, c, d P) int { return turn(xy(a), xy(b), xy(c), xy(d)) }

func turn(a, b, c, d xy) int {
	cross, bound := Estimate(a, b, c, d)
	if math.Abs(cross) > bound {
		return int(int64(math.Float64bits(cross))>>63) | 1 // the sign, with no branch to mispredict
	}
	return exactTurn(a, b, c, d)
}
