package planar

import (
	"cmp"
	"math"
	"math/bits"
)

// exactTurn is Turn where floating point cannot tell.
func exactTurn(a, b, c, d xy) int {
	if a == c && b == d || a == d && b == c {
		return 0
	}
	l := cmp.Compare(b.X, a.X) * cmp.Compare(d.Y, c.Y)
	r := cmp.Compare(b.Y, a.Y) * cmp.Compare(d.X, c.X)
	if l != r || l == 0 {
		return cmp.Compare(l, r)
	}
	var s sum
	s.add(b.X, d.Y)
	s.add(-b.X, c.Y)
	s.add(-a.X, d.Y)
	s.add(a.X, c.Y)
	s.add(-b.Y, d.X)
	s.add(b.Y, c.X)
	s.add(a.Y, d.X)
	s.add(-a.Y, c.X)
	return s.sign()
}

// sum adds products of floats without rounding. It keeps the positive and the
// negative terms apart, as two fixed-point numbers wide enough for any product:
// 2·2046 places for the exponents, 106 for the digits, and room for carries.
type sum struct {
	words [2][67]uint64
	top   int // no word above this one is in use
}

// split returns m and e such that |x| = m·2^(e-1074).
func split(x float64) (m uint64, e int) {
	b := math.Float64bits(x)
	m, e = b&(1<<52-1), int(b>>52&0x7ff)
	if e == 0 {
		return m, 0
	}
	return m | 1<<52, e - 1
}

func (s *sum) add(x, y float64) {
	mx, ex := split(x)
	my, ey := split(y)
	hi, lo := bits.Mul64(mx, my)
	words := &s.words[(math.Float64bits(x)^math.Float64bits(y))>>63]
	i, shift := (ex+ey)/64, uint(ex+ey)%64
	var carry uint64
	words[i], carry = bits.Add64(words[i], lo<<shift, 0)
	words[i+1], carry = bits.Add64(words[i+1], hi<<shift|lo>>(64-shift), carry)
	// The third word takes at most 42 bits, but an earlier, larger term may have filled it.
	words[i+2], carry = bits.Add64(words[i+2], hi>>(64-shift), carry)
	for i += 2; carry != 0; {
		i++
		words[i], carry = bits.Add64(words[i], 0, carry)
	}
	s.top = max(s.top, i)
}

func (s *sum) sign() int {
	for i := s.top; i >= 0; i-- {
		if plus, minus := s.words[0][i], s.words[1][i]; plus != minus {
			return cmp.Compare(plus, minus)
		}
	}
	return 0
}
