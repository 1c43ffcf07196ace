package filter

import (
	"testing"

	"cartouche/sdo"
)

func TestTreeHoldsEverySegment(t *testing.T) {
	var s Shape
	for n := 1; n < 1200; n += 7 {
		var g sdo.Geometry
		g.AddPath(sdo.KindLineString, walk(newMaker(1), pt(0, 0), n, 1)...)
		s.tree.Nodes = nil
		s.Reset(g)
		segments := 0
		for i, parent := range s.tree.Nodes {
			segments += max(0, int(parent.Vertices)-1)
			for _, below := range s.tree.Nodes[i:parent.Next] {
				if !parent.Box.Covers(below.Box) {
					t.Fatalf("%d vertices: node %d is too small", n, i)
				}
			}
		}
		if segments != n-1 || s.Box() != g.Box() {
			t.Fatalf("%d vertices give %d segments in %v", n, segments, s.Box())
		}
	}
}

func TestDimension(t *testing.T) {
	for text, want := range map[string]int{
		"POLYGON EMPTY": -1, "POINT(1 1)": 0, "LINESTRING(1 1,1 1)": 0, "LINESTRING(1 1,2 1)": 1,
		"GEOMETRYCOLLECTION(POLYGON EMPTY,POINT(1 1))": 0, "GEOMETRYCOLLECTION(POLYGON((0 0,1 0,0 1,0 0)),POINT(1 1))": 2,
	} {
		if got := Prepare(parse(t, text)).Dimension(); got != want {
			t.Errorf("%s has dimension %d, want %d", text, got, want)
		}
	}
}

// A comb has too many tall runs for stripes; a speck is too few floats wide for tiles.
func TestShapesThatResistTiling(t *testing.T) {
	var teeth []sdo.Point
	for x := range 2000 {
		teeth = append(teeth, pt(float64(x)/8, float64(1+x%2*250)))
	}
	var comb sdo.Geometry
	comb.AddPath(sdo.KindPolygon, append(teeth, pt(250, 0), pt(0, 0))...)
	m := newMaker(30)
	m.size = 250
	for _, place := range []func(sdo.Point) sdo.Point{
		func(p sdo.Point) sdo.Point { return p },
		func(p sdo.Point) sdo.Point { return pt(p.X+0x1p48, p.Y) },
	} {
		s := tiled(mapped(&comb, place), 3)
		if g := s.tiling.current.Load(); g != nil && len(g.stripes) > 0 {
			t.Errorf("%d runs in stripes", len(g.stripes))
		}
		for range 2000 {
			if p := place(m.probe()); s.Locate(p) != starLocation(s, p) {
				t.Fatalf("wrong at %v", p)
			}
		}
	}
}
