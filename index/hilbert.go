package index

import (
	"math"

	"cartouche/sdo"
)

// hilbertKey places the centre of a box on a curve through the whole plane, so
// that a feature's place in a pack depends on nothing but the feature.
//
// The key is a floating-point Hilbert number: the quadrant, then the smallest
// square of side 4^k at the origin that holds the centre, then 56 bits of the
// curve through that square. Each square's curve starts with the next smaller
// one's, so the order is unbroken. Empty boxes come last.
func hilbertKey(b sdo.Box) int64 {
	if b.IsEmpty() {
		return math.MaxInt64
	}
	x, y := b.MinX/2+b.MaxX/2, b.MinY/2+b.MaxY/2
	quadrant := uint64(bit(x < 0)<<1 | bit(y < 0))
	x, y = math.Abs(x), math.Abs(y)
	const side, smallest, largest = 28, -40, 84
	exponent := int(max(math.Float64bits(x), math.Float64bits(y))>>52) - 1022
	exponent = min(max((exponent+1)&^1, smallest), largest)
	scale := math.Float64frombits(uint64(1023+side-exponent) << 52)
	column, row := uint32(min(x*scale, 1<<side-1)), uint32(min(y*scale, 1<<side-1))
	key, state := quadrant<<6|uint64(exponent-smallest)/2, uint32(0)
	for shift := side - 4; shift >= 0; shift -= 4 {
		step := uint32(hilbertSteps[state&0x300|column>>shift&15<<4|row>>shift&15])
		key, state = key<<8|uint64(step&0xff), step
	}
	return int64(key ^ 1<<63)
}

// hilbertSteps maps a state and four bits of each axis to the next state and
// eight bits of the curve. A state says whether the axes are swapped (1) and
// whether they are mirrored (2).
var hilbertSteps = func() (steps [1024]uint16) {
	for i := range steps {
		state, digits := i>>8, 0
		for shift := 3; shift >= 0; shift-- {
			x, y := i>>4>>shift&1^state>>1, i>>shift&1^state>>1
			if state&1 != 0 {
				x, y = y, x
			}
			if digits = digits<<2 | 3*x ^ y; y == 0 {
				state ^= 1 | x<<1
			}
		}
		steps[i] = uint16(state<<8 | digits)
	}
	return steps
}()
