package aggregate

import (
	"math"
	"math/big"
	"math/bits"
)

// int128 is a two's complement integer.
type int128 struct{ low, high uint64 }

func (x *int128) add(y int128) {
	var carry uint64
	x.low, carry = bits.Add64(x.low, y.low, 0)
	x.high += y.high + carry
}

func (x *int128) addInt(v int64) { x.add(int128{uint64(v), uint64(v >> 63)}) }

// addSigned adds a magnitude, or takes it away if all bits of minus are set.
func (x *int128) addSigned(magnitude, minus uint64) {
	var carry uint64
	x.low, carry = bits.Add64(x.low, magnitude^minus, minus&1)
	x.high += minus + carry
}

func (x int128) sign() uint64 { return uint64(int64(x.high) >> 63) }

// fits reports whether x is int64(x.low).
func (x int128) fits() bool { return int64(x.high) == int64(x.low)>>63 }

func (x int128) big() *big.Int {
	v := big.NewInt(int64(x.high))
	return v.Lsh(v, 64).Add(v, new(big.Int).SetUint64(x.low))
}

func (x int128) float() float64 {
	if x.fits() {
		return float64(int64(x.low))
	}
	v, _ := x.big().Float64()
	return v
}

// realSum adds up reals with a result that does not depend on their order.
//
// The binary places of a float64 are divided, once and for all, into bins of 64. A
// value has bits in two neighbouring bins, and they are added to an integer for each.
// Only the three highest bins that any value has reached are kept. So the sum is
// exact to at least 116 bits below its largest term, and is rounded once, at the end.
type realSum struct {
	// bins[i] is the sum of bin top-i, in units of 2^(64*(top-i) - 1075).
	bins [3]int128
	n    int64
	top  int32
	// endless has a bit for each of the infinities that was added. A NaN sets both.
	endless uint8
}

const (
	plusInfinity = 1 << iota
	minusInfinity
)

const fractionBits, maxExponent = 52, 0x7ff

func (s *realSum) add(v float64) {
	word := math.Float64bits(v)
	exponent, minus := word>>fractionBits&maxExponent, uint64(int64(word)>>63)
	mantissa := word & (1<<fractionBits - 1)
	s.n++
	switch exponent {
	case maxExponent:
		s.endless |= plusInfinity << (minus & 1)
		if mantissa != 0 {
			s.endless = plusInfinity | minusInfinity
		}
		return
	case 0:
		exponent = 1
	default:
		mantissa |= 1 << fractionBits
	}
	upper := int32(exponent>>6) + 1
	if upper > s.top {
		s.raise(upper)
	}
	below := uint32(s.top - upper)
	if below < 3 {
		s.bins[below].addSigned(mantissa>>1>>(63-exponent&63), minus)
	}
	if below < 2 {
		s.bins[below+1].addSigned(mantissa<<(exponent&63), minus)
	}
}

// addEach adds each value to the sum of its group.
func addEach(sums []realSum, groups []uint32, values []float64) {
	for i, v := range values {
		s, word := &sums[groups[i]], math.Float64bits(v)
		exponent := word >> fractionBits & maxExponent
		if int32(exponent>>6)+1 != s.top || exponent-1 >= maxExponent-1 {
			s.add(v)
			continue
		}
		// This is add for the usual value, which is normal and reaches the highest bin.
		mantissa, minus := word&(1<<fractionBits-1)|1<<fractionBits, uint64(int64(word)>>63)
		s.bins[0].addSigned(mantissa>>1>>(63-exponent&63), minus)
		s.bins[1].addSigned(mantissa<<(exponent&63), minus)
		s.n++
	}
}

func (s *realSum) raise(top int32) {
	var bins [3]int128
	copy(bins[min(top-s.top, 3):], s.bins[:])
	s.bins, s.top = bins, top
}

func (s *realSum) merge(other *realSum) {
	if other.top > s.top {
		s.raise(other.top)
	}
	for i, below := 0, int(s.top-other.top); i+below < len(s.bins); i++ {
		s.bins[i+below].add(other.bins[i])
	}
	s.n += other.n
	s.endless |= other.endless
}

// addProduct adds a product with its rounding error, and counts as two values.
func (s *realSum) addProduct(a, b float64) {
	product := float64(a * b)
	s.add(product)
	if !math.IsInf(product, 0) {
		s.add(math.FMA(a, b, -product))
	}
}

// unit is the exponent of the lowest bin's unit.
func (s *realSum) unit() int { return 64*(int(s.top)-2) - 1075 }

// float returns the nearest float64.
func (s *realSum) float() float64 {
	if s.endless != 0 {
		return [...]float64{0, math.Inf(1), math.Inf(-1), math.NaN()}[s.endless]
	}
	middle, upper := s.bins[1], s.bins[0]
	middle.addInt(int64(s.bins[2].high))
	upper.addInt(int64(middle.high))
	words, minus := [...]uint64{s.bins[2].low, middle.low, upper.low, upper.high}, upper.sign()
	carry, highest := minus&1, 0
	for i := range words {
		words[i], carry = bits.Add64(words[i]^minus, 0, carry)
		if words[i] != 0 {
			highest = i
		}
	}
	leading, shift := words[highest], 0
	if highest > 0 {
		shift = bits.LeadingZeros64(leading)
		leading = leading<<shift | words[highest-1]>>(64-shift)
		rest := words[highest-1] << shift
		for _, word := range words[:highest-1] {
			rest |= word
		}
		leading |= min(rest, 1) // so that what is above a half is not rounded as a half
	}
	return math.Ldexp(float64(leading), s.unit()+64*highest-shift) * float64(int64(minus)|1)
}

// precision is more bits than a product of two sums has.
const precision = 640

// exact returns a sum that is not endless.
func (s *realSum) exact() *big.Float {
	units := new(big.Int)
	for _, bin := range s.bins {
		units.Lsh(units, 64).Add(units, bin.big())
	}
	v := new(big.Float).SetPrec(precision).SetInt(units)
	return v.SetMantExp(v, s.unit())
}
