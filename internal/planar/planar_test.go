package planar

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func rationalTurn(a, b, c, d xy) int {
	diff := func(x, y float64) *big.Rat {
		r := new(big.Rat).SetFloat64(x)
		return r.Sub(r, new(big.Rat).SetFloat64(y))
	}
	l, r := diff(b.X, a.X), diff(b.Y, a.Y)
	return l.Mul(l, diff(d.Y, c.Y)).Cmp(r.Mul(r, diff(d.X, c.X)))
}

func TestTurnIsExact(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	extremes := []float64{0, 5e-324, 1e-323, 0x1p-1022, 1e-162, 1, 1 - 0x1p-53, 1e154, math.MaxFloat64}
	numbers := []func() float64{
		func() float64 { return float64(rng.IntN(5)) },
		func() float64 { return rng.Float64()*360 - 180 },
		func() float64 { return float64(rng.IntN(9)-4) * 5e-324 },
		func() float64 { return (rng.Float64() - 0.5) * 1e-160 },
		func() float64 { return (rng.Float64() - 0.5) * math.MaxFloat64 },
		func() float64 { return math.Ldexp(rng.Float64()-0.5, rng.IntN(2090)-1070) },
		func() float64 { return extremes[rng.IntN(len(extremes))] * float64(1-2*rng.IntN(2)) },
	}
	for i := range 14000 {
		number := numbers[i%len(numbers)]
		point := func() xy { return xy{number(), number()} }
		a, b, c, d := point(), point(), point(), point()
		if got, want := Turn(a, b, c, d), rationalTurn(a, b, c, d); got != want {
			t.Fatalf("Turn(%v, %v, %v, %v) = %d, want %d", a, b, c, d, got, want)
		}
		f := float64(rng.IntN(9)) / 9
		c = xy{a.X*(1-f) + b.X*f, a.Y*(1-f) + b.Y*f}
		if math.IsInf(c.X, 0) || math.IsInf(c.Y, 0) {
			continue
		}
		if got, want := Orient(a, b, c), rationalTurn(a, b, a, c); got != want {
			t.Fatalf("Orient(%v, %v, %v) = %d, want %d", a, b, c, got, want)
		}
	}
}

func TestExactPathAllocatesNothing(t *testing.T) {
	ring := []xy{{0.1, 0.1}, {1e300, 1e300}, {0, 1e300}}
	if n := testing.AllocsPerRun(10, func() {
		if Locate(xy{0.3, 0.3}, ring) != Boundary {
			t.Error("the point is on the diagonal")
		}
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestRing(t *testing.T) {
	open := []xy{{0, 0}, {4, 0}, {4, 4}, {2, 2}, {0, 4}}
	for _, ring := range [][]xy{open, append(open, open[0])} {
		for p, want := range map[xy]Location{
			{1, 2}: Interior, {3, 2}: Interior, {2, 2}: Boundary, {0, 1}: Boundary, {2, 0}: Boundary, {4, 4}: Boundary,
			{2, 3}: Exterior, {-1, 0}: Exterior, {-1, 2}: Exterior, {2, 4}: Exterior, {5, 0}: Exterior,
		} {
			if got := Locate(p, ring); got != want {
				t.Errorf("%v is %v, want %v", p, got, want)
			}
		}
		if area := RingArea(ring); area != 12 {
			t.Errorf("area %v, want 12", area)
		}
	}
	if area := RingArea([]xy{{1e9, 1e9}, {1e9, 1e9 + 1}, {1e9 + 1, 1e9}}); area != -0.5 {
		t.Errorf("area %v, want -0.5", area)
	}
}
