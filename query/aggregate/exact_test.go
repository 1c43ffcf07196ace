package aggregate

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func TestRealSumsAreRoundedOnceInAnyOrder(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for round := range 3000 {
		// Terms within 60 bits of each other add up exactly. Those of any size must still give one sum.
		lowest, spread := rng.IntN(2000)-1090, 60
		if round%2 == 1 {
			lowest, spread = -1080, 2000
		}
		values, exact := make([]float64, 1+rng.IntN(12)), new(big.Float).SetPrec(3000)
		var whole realSum
		for i := range values {
			values[i] = math.Ldexp(math.Copysign(1+rng.Float64(), rng.NormFloat64()), lowest+rng.IntN(spread))
			if i > 0 && rng.IntN(3) == 0 {
				values[i] = -values[rng.IntN(i)]
			}
			whole.add(values[i])
			exact.Add(exact, big.NewFloat(values[i]))
		}
		var shares [3]realSum
		for _, i := range rng.Perm(len(values)) {
			shares[rng.IntN(len(shares))].add(values[i])
		}
		shares[1].merge(&shares[2])
		shares[0].merge(&shares[1])
		if shares[0] != whole {
			t.Fatalf("the sum of %v depends on its order", values)
		}
		if want, _ := exact.Float64(); round%2 == 0 && whole.float() != want {
			t.Fatalf("the sum of %v is %v, want %v", values, whole.float(), want)
		}
	}
}

func TestEndlessSums(t *testing.T) {
	inf, nan := math.Inf(1), math.NaN()
	for _, c := range [][4]float64{
		{1, inf, inf, inf}, {1, -inf, 2, -inf}, {inf, -inf, 0, nan}, {nan, 1, inf, nan},
		{math.MaxFloat64, math.MaxFloat64, 0, inf}, {math.MaxFloat64, math.MaxFloat64, -math.MaxFloat64, math.MaxFloat64},
	} {
		var s realSum
		for _, v := range c[:3] {
			s.add(v)
		}
		if got := s.float(); got != c[3] && !(math.IsNaN(got) && math.IsNaN(c[3])) {
			t.Errorf("the sum of %v is %v, want %v", c[:3], got, c[3])
		}
	}
}
