package valid

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/peterstace/simplefeatures/geom"

	"cartouche/filter"
	"cartouche/internal/testenv"
	"cartouche/sdo"
)

func parse(t testing.TB, wkt string) *sdo.Geometry {
	t.Helper()
	g, err := sdo.ParseWKT(wkt)
	if err != nil {
		t.Fatal(wkt, err)
	}
	return &g
}

func repaired(t *testing.T, g *sdo.Geometry) sdo.Geometry {
	t.Helper()
	r := Repair(g)
	if problem, ok := Check(&r); !ok {
		t.Fatalf("%v\nbecame %v\nwith %v", g, r, problem)
	}
	if _, ok := Check(g); ok && r.String() != g.String() {
		t.Fatalf("%v is valid, but became %v", g, r)
	}
	return r
}

func TestCorpus(t *testing.T) {
	data, err := os.ReadFile(testenv.Corpus(t, "relate/valid.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	count := 0
	for line := range strings.Lines(string(data)) {
		var c struct {
			ID, WKT string
			Valid   bool
		}
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		g := parse(t, c.WKT)
		if problem, ok := Check(g); ok != c.Valid {
			t.Errorf("%s: valid is %v, %v", c.ID, ok, problem)
		}
		repaired(t, g)
		count++
	}
	if count != 915 {
		t.Errorf("read %d cases", count)
	}
}

func TestReasons(t *testing.T) {
	const shell = "(0 0,9 0,9 9,0 9,0 0)"
	for wkt, want := range map[string]string{
		"LINESTRING(1 1,1 1)":                                               "too few points at 1 1",
		"POLYGON((0 0,1 0,1 1,0 1))":                                        "ring is not closed at 0 0",
		"POLYGON((0 0,4 0,4 4,2 0,0 4,0 0))":                                "ring self-intersection at 2 0",
		"POLYGON(" + shell + ",(10 1,11 1,11 2,10 1))":                      "hole lies outside shell at 10 1",
		"POLYGON(" + shell + ",(1 1,8 1,8 8,1 1),(5 2,6 2,6 3,5 2))":        "holes are nested at 5 2",
		"POLYGON(" + shell + ",(0 4,4 3,9 4,4 5,0 4))":                      "interior is disconnected at 0 4",
		"MULTIPOLYGON((" + shell + "),((0 0,2 1,1 2,0 0)))":                 "nested shells at 0 0",
		"GEOMETRYCOLLECTION(POLYGON(" + shell + "),POLYGON(" + shell + "))": " at 0 0",
	} {
		if problem, _ := Check(parse(t, wkt)); problem.String() != want {
			t.Errorf("%s: got %v, want %s", wkt, problem, want)
		}
	}
}

func TestRepairKeeps(t *testing.T) {
	for wkt, want := range map[string]string{
		"POLYGON Z((0 0 0,2 2 4,2 0 4,0 2 0,0 0 0))": "MULTIPOLYGON Z(((0 0 0,1 1 2,0 2 0,0 0 0)),((1 1 2,2 0 4,2 2 4,1 1 2)))",
		"POLYGON((0 0,1 1,0 0))":                     "LINESTRING(0 0,1 1,0 0)",
		"MULTILINESTRING((0 0,0 0),(1 1,2 2))":       "GEOMETRYCOLLECTION(POINT(0 0),LINESTRING(1 1,2 2))",
	} {
		if got := repaired(t, parse(t, wkt)); got.String() != parse(t, want).String() {
			t.Errorf("%s: got %v", wkt, got)
		}
	}
}

// scribble returns random rings on a small grid, which place then moves.
func scribble(random *rand.Rand, vertices int, place func(x, y float64) sdo.Point) *sdo.Geometry {
	g, polygons := &sdo.Geometry{}, 1+random.IntN(2)
	g.AddGroup(sdo.KindMultiPolygon, polygons)
	for range polygons {
		for _, kind := range []sdo.Kind{sdo.KindPolygon, sdo.KindHole}[:1+random.IntN(2)] {
			var ring []sdo.Point
			for range 3 + random.IntN(vertices) {
				ring = append(ring, place(float64(random.IntN(7)), float64(random.IntN(7))))
			}
			g.AddPath(kind, append(ring, ring[0])...)
		}
	}
	return g
}

func TestCheckAgainstSimpleFeatures(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20000 {
		g := scribble(random, 2, func(x, y float64) sdo.Point { return sdo.Point{X: x, Y: y} })
		_, err := geom.UnmarshalWKT(g.String())
		if problem, ok := Check(g); ok != (err == nil) {
			t.Fatalf("%v: got %v, want %v", g, problem, err)
		}
	}
}

func TestStarsAreValid(t *testing.T) {
	r, stars := rand.New(rand.NewPCG(5, 6)), 0
	for range 20_000 {
		ring := make([]sdo.Point, 3+r.IntN(5))
		for i := range ring {
			ring[i] = sdo.Point{X: float64(r.IntN(5)), Y: float64(r.IntN(5))}
		}
		var g sdo.Geometry
		g.AddPath(sdo.KindPolygon, append(ring, ring[0])...)
		if !isStar(g.XY) {
			continue
		}
		stars++
		if _, err := geom.UnmarshalWKT(g.String()); err != nil {
			t.Fatal(g, err)
		}
	}
	if stars < 1000 {
		t.Errorf("only %d stars", stars)
	}
}

func TestRepairIsValidAndHoldsTheSamePoints(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for _, place := range []func(x, y float64) sdo.Point{
		func(x, y float64) sdo.Point { return sdo.Point{X: x, Y: y} },
		func(x, y float64) sdo.Point { return sdo.Point{X: 0.1*x + 0.7*y, Y: 0.3*y - 0.7*x} },
		func(x, y float64) sdo.Point { return sdo.Point{X: 5e6 + x/3 + random.Float64()*4e-9, Y: 47 + y/7} },
	} {
		for range 700 {
			g := scribble(random, 10, place)
			before, after := filter.Prepare(*g), filter.Prepare(repaired(t, g))
			for range 20 {
				if p := place(6*random.Float64(), 6*random.Float64()); before.Locate(p) != after.Locate(p) {
					t.Fatalf("%v: %v changed sides", g, p)
				}
			}
		}
	}
}

func TestRepairAtTheLimitsOfFloats(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	values := []float64{0, 1, math.SmallestNonzeroFloat64, -1e-300, math.MaxFloat64, -1e300, math.NaN()}
	for range 100 {
		repaired(t, scribble(random, 4, func(x, y float64) sdo.Point { return sdo.Point{X: values[int(x)], Y: values[int(y)]} }))
		repaired(t, scribble(random, 10, func(x, y float64) sdo.Point { return sdo.Point{X: 1 + x*0x1p-52, Y: 1 + y*0x1p-52} }))
	}
}

func BenchmarkCheck(b *testing.B) {
	ring := make([]sdo.Point, 100_000)
	for i := range ring {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(len(ring)))
		ring[i] = sdo.Point{X: cos, Y: sin}
	}
	var g sdo.Geometry
	g.AddPath(sdo.KindPolygon, append(ring, ring[0])...)
	for b.Loop() {
		if _, ok := Check(&g); !ok {
			b.Fatal("a circle is valid")
		}
	}
}
