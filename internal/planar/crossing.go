package planar

import (
	"math"
	"math/big"
	"sync"
)

// Where pq crosses ab, it is divided as the distances of p and q from ab are. With
// g(v) = (b-a)×(v-a), the crossing is (|g(q)|·p + |g(p)|·q) / (|g(p)| + |g(q)|). Both
// functions here try floats, then pairs of floats, and then exact arithmetic.

// Crossing returns the floats nearest to the point where pq and ab cross, which must
// be inside both. So it does not depend on the order or direction of the segments.
func Crossing[P Point](p, q, a, b P) P { return P(crossing(xy(p), xy(q), xy(a), xy(b))) }

func crossing(p, q, a, b xy) xy {
	before, beforeError := Estimate(a, b, a, p)
	after, afterError := Estimate(a, b, a, q)
	before, after = math.Abs(before), math.Abs(after)
	if whole := before + after; whole <= math.MaxFloat64 {
		t, slack := before/whole, (beforeError+afterError)/whole+0x1p-50
		x, sureX := interpolate(p.X, q.X, t, slack)
		y, sureY := interpolate(p.Y, q.Y, t, slack)
		if sureX && sureY {
			return xy{x, y}
		}
	}
	at, sureX, sureY := preciseCrossing(p, q, a, b)
	switch {
	case a.X == b.X:
		at.X, sureX = a.X, true
	case a.Y == b.Y:
		at.Y, sureY = a.Y, true
	}
	if sureX && sureY {
		return at
	}
	return exactCrossing(p, q, a, b)
}

// interpolate returns from+t·(to-from), and whether every fraction within slack of t
// rounds to the same.
func interpolate(from, to, t, slack float64) (float64, bool) {
	step, bound := t*(to-from), slack*math.Abs(to-from)+absoluteError
	low := from + (step - bound)
	if from == to {
		return from, true
	}
	return low, low == from+(step+bound)
}

func preciseCrossing(p, q, a, b xy) (at xy, sureX, sureY bool) {
	before, beforeError := preciseCross(a, b, p)
	after, afterError := preciseCross(a, b, q)
	whole := before.abs().plus(after.abs())
	t, slack := before.abs().over(whole), (beforeError+afterError)/whole.high+0x1p-98
	along := func(from, to float64) (float64, bool) {
		if from == to {
			return from, true
		}
		step := t.times(twoSum(to, -from))
		sum := twoSum(from, step.high)
		tail := sum.low + step.low
		bound := slack*math.Abs(to-from) + 0x1p-50*math.Abs(tail) + absoluteError
		low := sum.high + (tail - bound)
		return low, low == sum.high+(tail+bound)
	}
	at.X, sureX = along(p.X, q.X)
	at.Y, sureY = along(p.Y, q.Y)
	return at, sureX, sureY
}

func exactCrossing(p, q, a, b xy) xy {
	if !finite(p, q, a, b) {
		return p
	}
	s := scratches.Get().(*Scratch)
	defer scratches.Put(s)
	n := s.numbers()
	before, after := n.cross(&n[0], a, b, p), n.cross(&n[1], a, b, q)
	whole := n[2].Sub(before, after)
	along := func(from, to float64) float64 {
		sum := n[3].Sub(n[4].Mul(before, n[6].SetFloat64(to)), n[5].Mul(after, n[7].SetFloat64(from)))
		// Cut short and made odd, the quotient rounds as the exact one does, even below the normal floats.
		quotient := new(big.Float).SetPrec(64).SetMode(big.ToZero).Quo(sum, whole)
		if quotient.Acc() != big.Exact {
			last := big.NewFloat(float64(quotient.Sign()))
			quotient = n[4].Add(quotient, last.SetMantExp(last, quotient.MantExp(nil)-65))
		}
		v, _ := quotient.Float64()
		return v + 0 // not -0
	}
	return xy{along(p.X, q.X), along(p.Y, q.Y)}
}

// SideOfCrossing is Orient(c, d, v) for the exact point v where pq and ab cross,
// which must be inside both.
func SideOfCrossing[P Point](s *Scratch, c, d, p, q, a, b P) int {
	return sideOfCrossing(s, xy(c), xy(d), xy(p), xy(q), xy(a), xy(b))
}

// sideOfCrossing uses that f(v) = (d-c)×(v-c) is affine, so that at the crossing it
// has the sign of |g(q)|·f(p) + |g(p)|·f(q).
func sideOfCrossing(s *Scratch, c, d, p, q, a, b xy) int {
	sideP, sideQ := turn(c, d, c, p), turn(c, d, c, q)
	if sideP*sideQ >= 0 {
		return max(-1, min(sideP+sideQ, 1))
	}
	if sideA, sideB := turn(c, d, c, a), turn(c, d, c, b); sideA*sideB >= 0 {
		return max(-1, min(sideA+sideB, 1))
	}
	product := func(near, far xy) (pair, float64) {
		f, fError := preciseCross(c, d, near)
		g, gError := preciseCross(a, b, far)
		f, g = f.abs(), g.abs()
		return f.times(g), 2*(f.high*gError+g.high*fError+fError*gError) + absoluteError
	}
	left, leftError := product(p, q)
	right, rightError := product(q, p)
	switch excess, bound := left.plus(right.negated()).high, leftError+rightError; {
	case excess > bound:
		return sideP
	case excess < -bound:
		return sideQ
	case !finite(c, d, p, q, a, b):
		return 0
	}
	n := s.numbers()
	exactLeft := n[2].Mul(n.cross(&n[0], c, d, p), n.cross(&n[1], a, b, q))
	exactRight := n[3].Mul(n.cross(&n[0], c, d, q), n.cross(&n[1], a, b, p))
	return exactLeft.Abs(exactLeft).Cmp(exactRight.Abs(exactRight)) * sideP
}

func finite(points ...xy) bool {
	zero := 0.0
	for _, p := range points {
		zero += p.X*0 + p.Y*0
	}
	return zero == 0
}

// numbers never round, and take only the words that they need.
type numbers [9]big.Float

// Scratch is memory for exact arithmetic, for one goroutine. The zero value is ready.
type Scratch struct{ n *numbers }

var scratches = sync.Pool{New: func() any { return new(Scratch) }}

func (s *Scratch) numbers() *numbers {
	if s.n == nil {
		s.n = new(numbers)
		for i := range s.n {
			s.n[i].SetPrec(big.MaxPrec)
		}
	}
	return s.n
}

// cross sets z to (b-a)×(v-a), and uses the numbers from the fifth on. No result is also
// an operand, as that would allocate.
func (n *numbers) cross(z *big.Float, a, b, v xy) *big.Float {
	x, y, first, second, product := &n[4], &n[5], &n[6], &n[7], &n[8]
	first.Sub(x.SetFloat64(b.X), y.SetFloat64(a.X))
	second.Sub(x.SetFloat64(v.Y), y.SetFloat64(a.Y))
	product.Mul(first, second)
	first.Sub(x.SetFloat64(b.Y), y.SetFloat64(a.Y))
	second.Sub(x.SetFloat64(v.X), y.SetFloat64(a.X))
	return z.Sub(product, x.Mul(first, second))
}
