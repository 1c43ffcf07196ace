package reproject

import (
	"cartouche/internal/planar"
	"cartouche/sdo"
)

// isStar reports whether g is one ring that goes once around the mean of its
// vertices, and never turns back as seen from there. Such a ring is valid. Most small
// polygons are so, and this is several times as quick as a full check.
func isStar(g *sdo.Geometry) bool {
	ring := g.XY
	if len(ring) < 4 || int(g.Elements[len(g.Elements)-1].N) != len(ring) || ring[0] != ring[len(ring)-1] {
		return false
	}
	var middle sdo.Point
	for _, p := range ring[1:] {
		middle.X += p.X
		middle.Y += p.Y
	}
	middle.X /= float64(len(ring) - 1)
	middle.Y /= float64(len(ring) - 1)
	side, crossings := planar.Orient(middle, ring[0], ring[1]), 0
	for i := 1; i < len(ring); i++ {
		a, b := ring[i-1], ring[i]
		if planar.Orient(middle, a, b) != side {
			return false
		}
		if (a.Y > middle.Y) != (b.Y > middle.Y) {
			crossings++
		}
	}
	return side != 0 && crossings == 2
}
