package planar

import "math"

// pair is a number of about 106 bits: the sum of two floats, of which the second is
// below the last place of the first. Each operation is off by under 2⁻¹⁰² of the size
// of its operands (Joldes, Muller and Popescu, 2017). An overflow gives NaN.
type pair struct{ high, low float64 }

// twoSum returns a+b exactly.
func twoSum(a, b float64) pair {
	sum := a + b
	part := sum - a
	return pair{sum, (a - (sum - part)) + (b - part)}
}

func (x pair) negated() pair { return pair{-x.high, -x.low} }

func (x pair) abs() pair {
	if x.high < 0 {
		return x.negated()
	}
	return x
}

func (x pair) plus(y pair) pair {
	sum := twoSum(x.high, y.high)
	return twoSum(sum.high, sum.low+(x.low+y.low))
}

func (x pair) times(y pair) pair {
	high := float64(x.high * y.high) // the conversion keeps it from being fused with a later sum
	return twoSum(high, math.FMA(x.high, y.high, -high)+(x.high*y.low+x.low*y.high))
}

func (x pair) over(y pair) pair {
	first := x.high / y.high
	rest := x.plus(y.times(pair{-first, 0}))
	return twoSum(first, rest.high/y.high)
}

// preciseCross returns (b-a)×(v-a), and a bound on its error.
func preciseCross(a, b, v xy) (cross pair, bound float64) {
	l := twoSum(b.X, -a.X).times(twoSum(v.Y, -a.Y))
	r := twoSum(b.Y, -a.Y).times(twoSum(v.X, -a.X))
	return l.plus(r.negated()), 0x1p-99*(math.Abs(l.high)+math.Abs(r.high)) + absoluteError
}
