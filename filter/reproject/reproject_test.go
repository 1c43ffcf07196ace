package reproject

import (
	"flag"
	"math"
	"math/rand/v2"
	"testing"

	"cartouche/crs"
	"cartouche/filter/valid"
	"cartouche/internal/planar"
	"cartouche/internal/testenv"
	"cartouche/sdo"
)

var rounds = flag.Int("rounds", 30, "how many random polygons to try in each setting")

func transformOf(from, to string) *crs.Transform {
	return testenv.Must(crs.NewTransform(testenv.Must(crs.Parse(from)), testenv.Must(crs.Parse(to))))
}

func holds(g *sdo.Geometry, p sdo.Point) (inside bool) {
	for _, ring := range g.Paths() {
		inside = inside != (planar.Locate(p, ring) == planar.Interior)
	}
	return inside
}

func TestValidPolygonsStayValid(t *testing.T) {
	const square = "(400000 5500000,420000 5500000,420000 5520000,400000 5520000,400000 5500000)"
	for _, c := range []struct {
		from, to, wkt string
		kind          sdo.Kind
		vertices      int // or 0 for any number
	}{
		{"25832", "4326", "POLYGON(" + square + ")", sdo.KindPolygon, 5},
		{"25832", "4326", "POLYGON(" + square + ",(410000 5500000.001,411000 5501000,409000 5501000,410000 5500000.001)," +
			"(410000 5520000,411000 5519000,409000 5519000,410000 5520000))", sdo.KindPolygon, 15},
		{"25832", "3857", "MULTIPOLYGON((" + square + "),((410000 5500000,411000 5499000,409000 5499000,410000 5500000))," +
			"((410000 5520000,411000 5521000,409000 5521000,410000 5520000)))", sdo.KindMultiPolygon, 15},
		{"25832", "4326", "POLYGON Z((4e5 55e5 0,42e4 55e5 1,42e4 5500000.1 2,41e4 5500000.1 3,4e5 5500000.1 4,4e5 55e5 0))", sdo.KindPolygon, 0},
		{"25832", "4326", "POLYGON((4e5 55e5,41e4 55e5,42e4 55e5,42e4 5500000.1,4e5 5500000.1,4e5 55e5))", sdo.KindPolygon, 0},
		{"4326", "3832", "MULTIPOLYGON(((179 0,180 0,180 1,179 1,179 0)),((-180 0,-179 0,-179 1,-180 1,-180 0)))", sdo.KindMultiPolygon, 7},
		{"4326", "3031", "POLYGON((-180 -90,180 -90,180 -80,-180 -80,-180 -90))", sdo.KindPolygon, 0},
		{"4326", "32760", "MULTIPOLYGON(((179 0,180 0,180 1,179 1,179 0)),((-180 0,-179 0,-179 1,-180 1,-180 0)))", sdo.KindMultiPolygon, 7},
		{"3031", "4326", "POLYGON((0 0,1e5 0,0 -1e5,-1e5 0,0 0))", sdo.KindMultiPolygon, 0},
	} {
		g, image := testenv.Must(sdo.ParseWKT(c.wkt)), sdo.Geometry{}
		if err := Geometry(transformOf(c.from, c.to))(&image, &g); err != nil {
			t.Fatal(err)
		}
		if problem, ok := valid.Check(&image); !ok || image.Kind() != c.kind || image.Dims() != g.Dims() || c.vertices != 0 && len(image.XY) != c.vertices {
			t.Errorf("%s in %s has %d vertices (%v): %.300s", c.wkt, c.to, len(image.XY), problem, image)
		}
	}
}

func TestInvalidPolygonsAreNotRepaired(t *testing.T) {
	g, image := testenv.Must(sdo.ParseWKT("POLYGON((0 0,1 1,1 0,0 1,0 0))")), sdo.Geometry{}
	if err := Geometry(transformOf("4326", "3857"))(&image, &g); err != nil || len(image.XY) != 5 {
		t.Errorf("%s, %v", image, err)
	}
}

// Vertices on a small lattice often lie on the seam, on the pole and on other rings.
func TestLatticePolygonsKeepValidityAndGround(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, c := range []struct {
		from, to   string
		x, y, cell float64
	}{
		{"3031", "4326", 0, 0, 1e5},
		{"3413", "8857", 0, 0, 1e4},
		{"32760", "4326", 82e4, 81e5, 1e3},
		{"4326", "3857", 180, 10, 0.1},
		{"4326", "3832", -30, 10, 1},
		{"4326", "3031", 180, -87, 1},
		{"25832", "3035", 4e5, 55e5, 1e3},
	} {
		transform := transformOf(c.from, c.to)
		move := Geometry(transform)
		if c.to == "3031" { // cells there are narrower than an edge may bend
			move = Densified(transform)
		}
		at := func(x, y float64) sdo.Point { return sdo.Point{X: c.x + (x-3)*c.cell, Y: c.y + (y-3)*c.cell} }
		for range *rounds {
			var g, image sdo.Geometry
			for _, kind := range []sdo.Kind{sdo.KindPolygon, sdo.KindHole}[:1+r.IntN(2)] {
				ring := make([]sdo.Point, 3+r.IntN(4))
				for i := range ring {
					ring[i] = at(float64(r.IntN(7)), float64(r.IntN(7)))
				}
				g.AddPath(kind, append(ring, ring[0])...)
			}
			if g = valid.Repair(&g); g.Kind() != sdo.KindPolygon && g.Kind() != sdo.KindMultiPolygon {
				continue
			}
			if err := move(&image, &g); err != nil || !isValid(&image) || image.Kind() == sdo.KindCollection {
				t.Fatalf("%s from %s to %s: %v: %.200s", g, c.from, c.to, err, image)
			}
			for range 20 {
				x, y := r.Float64()*6, r.Float64()*6
				want, clear := holds(&g, at(x, y)), true
				for angle := 0.0; angle < 6.2; angle += 0.2 { // an edge may bend by a hundredth
					for _, far := range [...]float64{0.02, 0.05, 0.1} {
						clear = clear && holds(&g, at(x+far*math.Cos(angle), y+far*math.Sin(angle))) == want
					}
				}
				if clear && holds(&image, transform.Point(at(x, y))) != want {
					t.Fatalf("from %s to %s, %v changed sides of %s", c.from, c.to, at(x, y), g)
				}
			}
		}
	}
}

func BenchmarkPolygon(b *testing.B) {
	transform := transformOf("25832", "4326")
	for name, wkt := range map[string]string{
		"convex":  "POLYGON((4e5 55e5,400010 55e5,400010 5500010,4e5 5500010,4e5 55e5))",
		"concave": "POLYGON((4e5 55e5,400010 55e5,400010 5500010,400008 5500010,400008 5500002,400002 5500002,400002 5500010,4e5 5500010,4e5 55e5))",
	} {
		g, image := testenv.Must(sdo.ParseWKT(wkt)), sdo.Geometry{}
		for how, move := range map[string]Move{"checked": Geometry(transform), "unchecked": transform.Geometry} {
			b.Run(name+"/"+how, func(b *testing.B) {
				for b.Loop() {
					_ = move(&image, &g)
				}
			})
		}
	}
}
