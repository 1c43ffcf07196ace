package mvt

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/paulmach/orb"
	peer "github.com/paulmach/orb/encoding/mvt"
	"github.com/paulmach/orb/geojson"
	"github.com/paulmach/orb/maptile"

	"cartouche/filter/valid"
	"cartouche/internal/planar"
	"cartouche/internal/testenv"
	"cartouche/internal/testgeom"
	"cartouche/sdo"
)

func decode(e *Encoder) []*geojson.Feature {
	if tile := e.AppendTo(nil); len(tile) > 0 {
		return testenv.Must(peer.Unmarshal(tile))[0].Features
	}
	return nil
}

// drawn returns what another reader finds of a geometry in a tile.
func drawn(tile Tile, g sdo.Geometry) (parts []sdo.Geometry) {
	var e Encoder
	e.Reset(tile, "layer", nil)
	e.Add(1, &g, nil)
	for _, f := range decode(&e) {
		parts = append(parts, sdo.FromOrb(f.Geometry))
	}
	return parts
}

func TestGeometries(t *testing.T) {
	for _, c := range []struct {
		name      string
		tile      Tile
		wkt, want string
	}{
		{"point", Tile{}, "POINT (90 0)", "[POINT (3072 2048)]"},
		{"point to 360", Tile{}, "POINT (270 0)", "[POINT (1024 2048)]"},
		{"point near 180 comes once", Tile{}, "POINT (179.999 0)", "[POINT (4095 2048)]"},
		{"point in the buffer over 180", Tile{1, 0, 0}, "POINT (179 0)", "[POINT (-23 4096)]"},
		{"point at a pole", Tile{}, "POINT (0 90)", "[]"},
		{"line in and out", Tile{2, 2, 1}, "LINESTRING (-45 0, 45 0, 45 -40, 22.5 -40, 22.5 0)", "[MULTILINESTRING ((-64 4096, 2048 4096, 2048 4160), (1024 4160, 1024 4096))]"},
		{"line past a corner", Tile{2, 2, 1}, "LINESTRING (-40 10, 10 -40)", "[]"},
		{"line over 180, west side", Tile{2, 3, 1}, "LINESTRING (135 0, 225 0)", "[LINESTRING (2048 4096, 4160 4096)]"},
		{"line over 180, east side", Tile{2, 0, 1}, "LINESTRING (135 0, 225 0)", "[LINESTRING (-64 4096, 2048 4096)]"},
		{"line to a pole", Tile{}, "LINESTRING (0 0, 0 90)", "[LINESTRING (2048 2048, 2048 0)]"},
		{"tiny line", Tile{}, "LINESTRING (0 0, 0.001 0)", "[LINESTRING (2048 2048, 2049 2048)]"},
		{"tiny polygon", Tile{}, "POLYGON ((0 0, 0.001 0, 0 0.001, 0 0))", "[POLYGON ((2048 2048, 2049 2048, 2049 2049, 2048 2049, 2048 2048))]"},
		{"open ring", Tile{}, "POLYGON ((0 0, 90 0, 90 -1, 0 -1))", "[POLYGON ((2048 2048, 3072 2048, 3072 2059, 2048 2059, 2048 2048))]"},
		{"tile in a hole", Tile{9, 256, 255}, "POLYGON ((-9 -9, 9 -9, 9 9, -9 9, -9 -9), (-5 -5, 5 -5, 5 5, -5 5, -5 -5))", "[]"},
		{"tile in a bay", Tile{9, 256, 255}, "POLYGON ((-9 -9, 9 -9, 9 9, 5 9, 5 -5, -5 -5, -5 9, -9 9, -9 -9))", "[]"},
		{"collection", Tile{}, "GEOMETRYCOLLECTION (LINESTRING (0 0, 90 0), POINT (0 0), POINT EMPTY, POINT (90 0))",
			"[MULTIPOINT ((2048 2048), (3072 2048)) LINESTRING (2048 2048, 3072 2048)]"},
	} {
		if got := fmt.Sprint(drawn(c.tile, testgeom.Parse(c.wkt))); got != strings.ReplaceAll(c.want, ", ", ",") {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestEveryKind(t *testing.T) {
	for _, wkt := range testgeom.WKT {
		g := testgeom.Parse(wkt)
		parts := drawn(Tile{}, g)
		if inside := (Tile{}).Box().Covers(g.Box()); g.IsEmpty() && len(parts) > 0 || !g.IsEmpty() && inside && len(parts) == 0 {
			t.Errorf("%s became %v", wkt, parts)
		}
	}
}

func exactly(tile Tile, p sdo.Point) sdo.Point {
	at := maptile.Fraction(orb.Point{p.X, p.Y}, maptile.Zoom(tile.Z))
	return sdo.Point{X: (at[0] - float64(tile.X)) * Extent, Y: (at[1] - float64(tile.Y)) * Extent}
}

func TestProjection(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 50_000 {
		z := rng.IntN(MaxZoom + 1)
		tile := Tile{z, rng.IntN(1 << z), rng.IntN(1 << z)}
		box, p := tile.Box(), tile.projection()
		at := sdo.Point{X: box.MinX + rng.Float64()*(box.MaxX-box.MinX), Y: box.MinY + rng.Float64()*(box.MaxY-box.MinY)}
		if got, want := p.place(at), exactly(tile, at); math.Hypot(got.X-want.X, got.Y-want.Y) > 0.02 && math.Abs(at.Y) < 85.051 {
			t.Fatalf("%v in %v: got %v, want %v", at, tile, got, want)
		}
	}
}

// An edge is straight in longitude and latitude, as it is for queries.
func TestLongEdgesCurve(t *testing.T) {
	tile := Tile{1, 1, 0}
	line, middle := drawn(tile, testgeom.Parse("LINESTRING (10 0, 170 80)"))[0].XY, exactly(tile, sdo.Point{X: 90, Y: 40})
	for i := 1; i < len(line); i++ {
		if a, b := line[i-1], line[i]; a.X <= middle.X && middle.X < b.X {
			if y := between(a, b, (middle.X-a.X)/(b.X-a.X)).Y; math.Abs(y-middle.Y) > 4 {
				t.Errorf("the line passes at %v, not %v", y, middle.Y)
			}
		}
	}
}

func TestLowZoomsAreSimplified(t *testing.T) {
	var g sdo.Geometry
	for i := range 1000 {
		g.XY = append(g.XY, sdo.Point{X: float64(i) * 1e-5, Y: 0.01})
	}
	g.EndPath(sdo.KindLineString, 0)
	if low, high := drawn(Tile{12, 2048, 2047}, g)[0], drawn(Tile{14, 8192, 8191}, g)[0]; len(low.XY) != 2 || len(high.XY) != 1000 {
		t.Errorf("%d and %d vertices", len(low.XY), len(high.XY))
	}
}

// Whatever a polygon is like, it comes out valid, wound, and around the same ground.
func TestPolygons(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	tile := Tile{10, 512, 511}
	box := tile.Box()
	for trial := range 3000 {
		var g sdo.Geometry
		size := math.Pow(10, -3.7+4*rng.Float64())
		centre := sdo.Point{X: rng.Float64()*0.45 - 0.05, Y: rng.Float64()*0.45 - 0.05}
		for _, kind := range []sdo.Kind{sdo.KindPolygon, sdo.KindHole}[:1+trial%2] {
			start := len(g.XY)
			for range 3 + rng.IntN(9) {
				g.XY = append(g.XY, sdo.Point{X: centre.X + size*(rng.Float64()-0.5), Y: centre.Y + size*(rng.Float64()-0.5)})
			}
			g.EndPath(kind, start)
		}
		var got sdo.Geometry
		if parts := drawn(tile, g); len(parts) > 0 {
			got = parts[0]
		}
		if problem, ok := valid.Check(&got); !ok {
			t.Fatalf("%v became %v: %v", g, got, problem)
		}
		for kind, ring := range got.Paths() {
			if planar.RingArea(ring) > 0 != (kind == sdo.KindPolygon) || !(sdo.Box{MinX: -Buffer, MinY: -Buffer, MaxX: Extent + Buffer, MaxY: Extent + Buffer}).Covers(sdo.BoxOf(ring)) {
				t.Fatalf("%v became %v", g, got)
			}
		}
		if shell := (sdo.Geometry{Elements: g.Elements[:1], XY: g.XY[:g.Elements[0].N]}); drawn(tile, shell) == nil {
			continue // a hole that strays from its shell is not drawn alone
		}
		wrong := 0
		for range 200 {
			p := sdo.Point{X: box.MinX + rng.Float64()*(box.MaxX-box.MinX), Y: box.MinY + rng.Float64()*(box.MaxY-box.MinY)}
			if holds(&g, p) != holds(&got, exactly(tile, p)) {
				wrong++
			}
		}
		if wrong > 4 {
			t.Fatalf("%v became %v, which differs at %d places in 200", g, got, wrong)
		}
	}
}

func FuzzShapes(f *testing.F) {
	for i, wkt := range append([]string{"LINESTRING (-1e308 -1e308, 1e308 1e308)", "POINT (1e300 1)",
		"POLYGON ((0 0, 9 0, 0 9, 0 0), (-1e308 -1e308, 1e308 1e308, 1 1e300, -1e308 -1e308))", "POLYGON ((-180 -90, 180 -90, 180 90, -180 90, -180 -90))"}, testgeom.WKT...) {
		f.Add(wkt, uint8(i/4))
	}
	f.Fuzz(func(t *testing.T, wkt string, zoom uint8) {
		g, err := sdo.ParseWKT(wkt)
		if err != nil || g.CheckFinite() != nil {
			return
		}
		z := int(zoom) % (MaxZoom + 1)
		for _, part := range drawn(Tile{z, 1 << z / 2, (1<<z - 1) / 2}, g) {
			box := part.Box()
			if problem, ok := valid.Check(&part); !ok || min(box.MinX, box.MinY) < -Buffer || max(box.MaxX, box.MaxY) > Extent+Buffer {
				t.Errorf("%v: %v", part, problem)
			}
		}
	})
}

func holds(g *sdo.Geometry, p sdo.Point) (inside bool) {
	for _, ring := range g.Paths() {
		inside = inside != (planar.Locate(p, ring) == planar.Interior)
	}
	return inside
}

func TestAttributes(t *testing.T) {
	var names []string
	var cells []Cell
	want := geojson.Properties{}
	for i, c := range []struct {
		sdo.Type
		text string
		want any
	}{
		{sdo.Text, "Zürich", "Zürich"}, {sdo.Text, "", ""}, {sdo.Text, "Zürich", "Zürich"}, {sdo.Integer, "-300", -300.0}, {sdo.Integer, "1099511627776", 0x1p40},
		{sdo.Real, "0.1", 0.1}, {sdo.Boolean, "true", true}, {sdo.Date, "1997-06-24", "1997-06-24"}, {sdo.JSON, "[1]", "[1]"}, {sdo.Real, "", nil},
	} {
		column, name := &sdo.Column{Type: c.Type}, fmt.Sprint("a", i)
		if c.want == nil {
			column.AppendNull()
		} else if want[name] = c.want; column.AppendParsed(c.text) != nil {
			t.Fatal(c.text)
		}
		names, cells = append(names, name), append(cells, Cell{column, 0})
	}
	var e Encoder
	e.Reset(Tile{}, "layer", names)
	g := sdo.NewPoint(1, 2)
	e.Add(1<<53-1, &g, cells)
	e.Add(-1, &g, cells)
	got := decode(&e)
	if !maps.Equal(got[0].Properties, want) || got[0].ID != float64(1<<53-1) || got[1].ID != nil || len(e.values.ends)-1 != 8 {
		t.Errorf("got %v with ids %v and %v, and %d values", got[0].Properties, got[0].ID, got[1].ID, len(e.values.ends)-1)
	}
}

func TestManyValuesAndNoAllocation(t *testing.T) {
	numbers := sdo.Column{Type: sdo.Integer}
	for i := range 5000 {
		numbers.AppendInt(int64(i % 3000))
	}
	shapes := []sdo.Geometry{testgeom.Parse("POINT (5 5)"), testgeom.Parse("LINESTRING (-20 5, 5 6, 7 7)"), testgeom.Parse("POLYGON ((1 1, 2 1, 2 2, 1 1))")}
	var e Encoder
	names, cells := []string{"n"}, make([]Cell, 1)
	encode := func() {
		e.Reset(Tile{4, 8, 7}, "layer", names)
		for i := range numbers.Len() {
			cells[0] = Cell{&numbers, i}
			e.Add(int64(i), &shapes[i%3], cells)
		}
	}
	encode()
	if n := testing.AllocsPerRun(3, encode); n > 4 {
		t.Errorf("%v allocations for 5,000 features", n)
	}
	for i, f := range decode(&e) {
		if f.Properties["n"] != float64(i%3000) || len(e.values.ends)-1 != 3000 {
			t.Fatalf("feature %d has %v, of %d values", i, f.Properties, len(e.values.ends)-1)
		}
	}
}
