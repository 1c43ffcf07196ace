package index

import "math"

// Depth is the level of the smallest tile. A tile's code is the Z-order number
// of its first cell at this level.
const Depth = 31

const cells = 1 << Depth

// Axis is one row of a layer's _sdodim table.
type Axis struct {
	Low, High, Tolerance float64
}

// Unbounded is the axis of a layer with no coordinate system. Its cells grow
// with their distance from zero, as floats do, so any unit suits it.
func Unbounded(tolerance float64) Axis { return Axis{-math.MaxFloat64, math.MaxFloat64, tolerance} }

func (a Axis) isBounded() bool { return a.High > a.Low && a.High-a.Low <= math.MaxFloat64 }

// An unbounded axis numbers sizes by a float's bits: 6 of exponent, for sizes
// from 2^-20 to 2^44, and 24 of fraction.
const (
	droppedBits  = 52 - 24
	smallestSize = (1023 - 20) << 24
)

// cell returns the cell of a coordinate, or an end cell for one out of bounds.
// It never falls as v rises, which is all that the filter relies on.
func (a Axis) cell(v float64) uint32 {
	if a.isBounded() {
		return uint32(min(max((v-a.Low)/(a.High-a.Low)*cells, 0), cells-1))
	}
	size := uint32(min(max(int64(math.Float64bits(math.Abs(v))>>droppedBits)-smallestSize, 0), cells/2-1))
	if v < 0 {
		return cells/2 - 1 - size
	}
	return cells/2 + size
}

// span returns coordinates around all those whose cells are from first to last.
func (a Axis) span(first, last uint32) (low, high float64) {
	low, high = math.Inf(-1), math.Inf(1)
	if first > 1 { // a cell further out, for rounding, and checked
		if v := a.middle(first - 1); a.cell(v) < first {
			low = v
		}
	}
	if last < cells-2 {
		if v := a.middle(last + 2); a.cell(v) > last {
			high = v
		}
	}
	return low, high
}

// middle returns a coordinate in a cell.
func (a Axis) middle(cell uint32) float64 {
	if a.isBounded() {
		return a.Low + (float64(cell)+0.5)/cells*(a.High-a.Low)
	}
	if cell < cells/2 {
		return -a.middle(cells - 1 - cell)
	}
	return math.Float64frombits((uint64(cell-cells/2) + smallestSize) << droppedBits)
}

// deepest returns the last level whose tiles are as wide as the tolerance.
func (a Axis) deepest() int {
	level := Depth
	for a.isBounded() && level > 0 && math.Ldexp(a.High-a.Low, -level) < a.Tolerance {
		level--
	}
	return level
}
