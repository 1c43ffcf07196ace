package sdo

import (
	"math"
	"math/rand/v2"
	"testing"
)

// A lake of many vertices has a grid of islands, and every other island a pond.
func TestManyRingsAreNested(t *testing.T) {
	const side = 60
	var lake []Point
	for i := range 2001 {
		sin, cos := math.Sincos(2 * math.Pi * float64(i%2000) / 2000)
		lake = append(lake, Point{X: 25 * cos, Y: 25 * sin})
	}
	rings, shells, holes := [][]Point{lake}, 1, 0
	for i := range side * side {
		x, y := float64(i%side-side/2), float64(i/side-side/2)
		square := func(r float64) []Point {
			return []Point{{X: x - r, Y: y - r}, {X: x + r, Y: y - r}, {X: x + r, Y: y + r}, {X: x - r, Y: y + r}, {X: x - r, Y: y - r}}
		}
		switch distance := math.Hypot(x, y); {
		case distance < 24 && i%2 == 0:
			rings, shells, holes = append(rings, square(0.4), square(0.2)), shells+1, holes+1
		case distance < 24:
			rings, holes = append(rings, square(0.4)), holes+1
		case distance > 26:
			rings, shells = append(rings, square(0.4)), shells+1
		}
	}
	var g Geometry
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(len(rings)) {
		g.AddPath(KindPolygon, rings[i]...)
	}
	g.NestRings()
	for i, e := range g.Elements {
		if e.Kind == KindPolygon && int(e.N) == len(lake) && g.Holes(i) != holes {
			t.Errorf("the lake has %d holes, want %d", g.Holes(i), holes)
		}
	}
	if int(g.Elements[0].N) != shells {
		t.Errorf("got %d shells, want %d", g.Elements[0].N, shells)
	}
}
