package sdo

import (
	"math"
	"testing"
)

func TestAVertexIsFiniteOnlyIfBothOrdinatesAre(t *testing.T) {
	finite := []float64{0, -1, math.MaxFloat64, -math.MaxFloat64, math.SmallestNonzeroFloat64}
	all := append(finite, math.Inf(1), math.Inf(-1), math.NaN())
	for i, x := range all {
		for j, y := range all {
			err := (&Geometry{XY: []Point{{X: x, Y: y}}}).CheckFinite()
			if want := i < len(finite) && j < len(finite); (err == nil) != want {
				t.Errorf("(%v %v) gives %v", x, y, err)
			}
		}
	}
}
