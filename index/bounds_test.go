package index

import (
	"testing"

	"cartouche/sdo"
)

func TestBoundsHoldTheirPoint(t *testing.T) {
	for _, axis := range []Axis{{Low: -180, High: 180}, Unbounded(0)} {
		for level := range 24 {
			tiler, point := Tiler{Tiling: Tiling{axis, axis, level}}, sdo.NewPoint(-1.4851, 54.2093)
			b := tiler.Bounds(tiler.Cover(nil, &point)[0])
			if width := (b.MaxX - b.MinX) * float64(int(1)<<level); !b.Holds(point.XY[0]) || axis.isBounded() && (width < 358 || width > 360) {
				t.Errorf("level %d of %v: %v", level, axis, b)
			}
		}
	}
}
