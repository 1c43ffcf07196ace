package sdo

import (
	"fmt"
)

// CheckFinite returns an error for the first X or Y that is NaN or infinite.
// No other fault keeps a geometry out of a layer.
func (g *Geometry) CheckFinite() error {
	for i, p := range g.XY {
		if !p.isFinite() {
			return fmt.Errorf("vertex %d is (%v %v), which is no place", i+1, p.X, p.Y)
		}
	}
	return nil
}

func (p Point) isFinite() bool {
	return p.X*0 == p.Y*0 // an infinity or a NaN gives NaN, which equals nothing
}
