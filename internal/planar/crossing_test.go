package planar

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func rational(x float64) *big.Rat { return new(big.Rat).SetFloat64(x) }

func rationalCross(a, b xy, x, y *big.Rat) *big.Rat {
	minus := func(u *big.Rat, v float64) *big.Rat { return new(big.Rat).Sub(u, rational(v)) }
	l := new(big.Rat).Mul(minus(rational(b.X), a.X), minus(y, a.Y))
	return l.Sub(l, new(big.Rat).Mul(minus(rational(b.Y), a.Y), minus(x, a.X)))
}

func TestCrossingsAgainstRationals(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	extremes := []float64{0, 1, -3, 5e-324, 3e-323, -1e-300, 1e-160, 1e160, math.MaxFloat64, -1e300}
	places := []func() xy{
		func() xy { return xy{r.NormFloat64(), r.NormFloat64()} },
		func() xy { return xy{5e5 + 900*r.Float64(), 5e6 + 900*r.Float64()} },
		func() xy { return xy{float64(r.IntN(7) - 3), float64(r.IntN(7) - 3)} },
		func() xy { return xy{1 + float64(r.IntN(9)-4)*0x1p-52, 1 + float64(r.IntN(9)-4)*0x1p-52} },
		func() xy { s := r.Float64(); return xy{0.1 + 0.7*s, 0.3 - 0.9*s} },
		func() xy { s := r.Float64(); return xy{495651.9 + 5436.5*s, 5498933.1 + 4875.2*s} },
		func() xy { return xy{extremes[r.IntN(len(extremes))], extremes[r.IntN(len(extremes))]} },
	}
	for _, place := range places {
		for done := 0; done < 150; {
			p, q, a, b, c, d := place(), place(), place(), place(), place(), place()
			if Orient(p, q, a)*Orient(p, q, b) >= 0 || Orient(a, b, p)*Orient(a, b, q) >= 0 {
				continue
			}
			done++
			before := rationalCross(a, b, rational(p.X), rational(p.Y))
			part := new(big.Rat).Sub(before, rationalCross(a, b, rational(q.X), rational(q.Y)))
			part.Quo(before, part)
			along := func(from, to float64) *big.Rat {
				v := new(big.Rat).Sub(rational(to), rational(from))
				return v.Add(v.Mul(v, part), rational(from))
			}
			x, y := along(p.X, q.X), along(p.Y, q.Y)
			var want xy
			want.X, _ = x.Float64()
			want.Y, _ = y.Float64()
			if got := Crossing(p, q, a, b); got != want || Crossing(b, a, q, p) != want {
				t.Fatalf("%v %v crosses %v %v at %v, not %v", p, q, a, b, want, got)
			}
			for _, end := range []xy{d, want} {
				if got := SideOfCrossing(new(Scratch), c, end, p, q, a, b); got != rationalCross(c, end, x, y).Sign() {
					t.Fatalf("the crossing of %v %v and %v %v is not on side %d of %v %v", p, q, a, b, got, c, end)
				}
			}
		}
	}
}
