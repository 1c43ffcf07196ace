package ground

import (
	"bufio"
	"encoding/json"
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"cartouche/crs"
	"cartouche/filter"
	"cartouche/internal/testenv"
	"cartouche/sdo"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// spaceOf takes "" for the plain plane.
func spaceOf(system string) *Space {
	if system == "" {
		return must(NewSpace(nil))
	}
	return must(NewSpace(must(crs.Parse(system))))
}

func shapeOf(wkt string) *Shape { return Prepare(must(sdo.ParseWKT(wkt))) }

// scene makes random shapes in one part of one system.
type scene struct {
	name, system string
	area         sdo.Box
}

var scenes = []scene{
	{"world", "4326", sdo.Box{MinX: -180, MinY: -90, MaxX: 360, MaxY: 90}},
	{"antimeridian", "4326", sdo.Box{MinX: 179.9, MinY: 60, MaxX: 180.1, MaxY: 60.1}},
	{"pole", "4326", sdo.Box{MinX: -180, MinY: 89.9, MaxX: 180, MaxY: 90}},
	{"grads", "4807", sdo.Box{MinX: -200, MinY: -100, MaxX: 200, MaxY: 100}},
	{"web", "3857", sdo.Box{MinX: -20037508, MinY: -2e7, MaxX: 20037508, MaxY: 2e7}},
	{"utm", "32633", sdo.Box{MinX: -5e5, MinY: 0, MaxX: 15e5, MaxY: 9e6}},
	{"feet", "2263", sdo.Box{MinX: 0, MinY: 0, MaxX: 2e6, MaxY: 2e6}},
	{"antarctic", "3031", sdo.Box{MinX: -3e5, MinY: -3e5, MaxX: 3e5, MaxY: 3e5}},
	{"equal area", "3035", sdo.Box{MinX: 1e6, MinY: 1e6, MaxX: 7e6, MaxY: 7e6}},
}

func (c *scene) near(r *rand.Rand, p sdo.Point, spread float64) sdo.Point {
	return sdo.Point{X: max(c.area.MinX, min(p.X+spread*r.NormFloat64(), c.area.MaxX)), Y: max(c.area.MinY, min(p.Y+spread*r.NormFloat64(), c.area.MaxY))}
}

// pair returns two shapes of any size at any distance, sometimes in different
// turns of the world or at each other's antipodes.
func (c *scene) pair(r *rand.Rand, s *Space, vertices int) (shapes [2]*Shape) {
	scale := func() float64 { return size(c.area) / 4 * math.Pow(10, -7*r.Float64()) }
	p := sdo.Point{X: c.area.MinX + r.Float64()*(c.area.MaxX-c.area.MinX), Y: c.area.MinY + r.Float64()*(c.area.MaxY-c.area.MinY)}
	for i := range shapes {
		path, spread := make([]sdo.Point, 1+r.IntN(vertices)), scale()
		for j := range path {
			p = c.near(r, p, spread)
			path[j] = p
		}
		var g sdo.Geometry
		switch {
		case len(path) == 1:
			g.AddPath(sdo.KindPoint, path...)
		case len(path) == 3:
			g.AddPath(sdo.KindPolygon, append(path, path[0])...)
		default:
			g.AddPath(sdo.KindLineString, path...)
		}
		if c.name == "antimeridian" && i == 1 {
			for j := range g.XY {
				g.XY[j].X -= 360
			}
		}
		shapes[i] = Prepare(g)
		if c.area.MinY == -c.area.MaxY && s.period > 0 && r.IntN(4) == 0 {
			p = sdo.Point{X: p.X - math.Copysign(s.period/2, p.X), Y: -p.Y}
		}
		p = c.near(r, p, scale())
	}
	return shapes
}

// lowest minimises over [0, 1]: it samples, then narrows in around the best sample.
func lowest(samples int, f func(float64) float64) float64 {
	best, at := f(0), 0.0
	try := func(t float64) {
		if t >= 0 && t <= 1 {
			if d := f(t); d < best {
				best, at = d, t
			}
		}
	}
	for i := 1; i <= samples; i++ {
		try(float64(i) / float64(samples))
	}
	for step := 0.5 / float64(samples); step > 1e-11 && samples > 0; step /= 2 {
		middle := at
		try(middle - step)
		try(middle + step)
	}
	return best
}

// bruteForce uses nothing but the full geodesic.
func bruteForce(s *Space, a, b *Shape) float64 {
	for _, shift := range []float64{0, s.period, -s.period} {
		g := a.geometry.Clone()
		for i := range g.XY {
			g.XY[i].X += shift
		}
		if filter.Intersects().Holds(filter.Relate(&g, &b.geometry)) {
			return 0
		}
	}
	samples := func(e edge) int {
		if e.from == e.to {
			return 0
		}
		return 2 + int(e.size()/s.radian*8)
	}
	best := math.Inf(1)
	for i := range edgeCount(a.geometry.XY) {
		for j := range edgeCount(b.geometry.XY) {
			e, f := edgeOf(a.geometry.XY, i), edgeOf(b.geometry.XY, j)
			best = min(best, lowest(samples(e), func(u float64) float64 {
				p := s.lonLat(e.at(u))
				return lowest(samples(f), func(v float64) float64 {
					q := s.lonLat(f.at(v))
					return s.earth.Distance(p.X, p.Y, q.X, q.Y)
				})
			}))
		}
	}
	return best
}

var rounds = flag.Int("rounds", 1, "how many times as many random cases to try")

func TestDistanceAgainstBruteForce(t *testing.T) {
	for _, c := range scenes {
		s, r := spaceOf(c.system), rand.New(rand.NewPCG(1, 2))
		m := s.Measurer()
		for range 12 * *rounds {
			pair := c.pair(r, s, 3)
			if got, want := m.Distance(pair[0], pair[1]), bruteForce(s, pair[0], pair[1]); !(math.Abs(got-want) < 0.001) {
				t.Errorf("%s: %v to %v is %.4f, want %.4f", c.name, pair[0].geometry, pair[1].geometry, got, want)
			}
		}
	}
}

// The searches, bounds and boxes must agree with solving every pair of edges.
func TestPruningLosesNothing(t *testing.T) {
	for _, c := range scenes {
		s, r := spaceOf(c.system), rand.New(rand.NewPCG(3, 4))
		m, plain := s.Measurer(), s.Measurer()
		for round := range 400 * *rounds {
			pair := c.pair(r, s, []int{1, 2, 4, 4, 4, 4, 4, 30}[round%8])
			a, b := pair[0], pair[1]
			d := m.Distance(a, b)
			fail := func(what string, value any) {
				t.Fatalf("%s: %v to %v is %.5f, but %s %v", c.name, a.geometry, b.geometry, d, what, value)
			}
			plain.best, plain.enough = math.Inf(1), 0
			for i := range edgeCount(a.geometry.XY) {
				for j := range edgeCount(b.geometry.XY) {
					plain.solveEdges(edgeOf(a.geometry.XY, i), edgeOf(b.geometry.XY, j))
				}
			}
			if d != 0 && !(math.Abs(d-plain.best) < 0.0007) {
				fail("every pair gives", plain.best)
			}
			if back := m.Distance(b, a); math.Abs(back-d) > 0.0005 {
				fail("the way back is", back)
			}
			if !m.Within(a, b, d+0.001) || d > 0.001 && m.Within(b, a, d-0.001) || !m.Within(a, b, 2*d+0.001) || d > 0.01 && m.Within(a, b, d/2) {
				fail("Within disagrees", "")
			}
			if bound := m.Bound(a.Box(), b.Box(), math.Inf(1)); !(bound <= d) {
				fail("the bound is", bound)
			}
			if boxes := m.Expand(nil, a.Box(), d, b.Box()); !slices.ContainsFunc(boxes, b.Box().Intersects) {
				fail("Expand gives", boxes)
			}
		}
	}
}

func TestChordFormula(t *testing.T) {
	s, r := spaceOf("4326"), rand.New(rand.NewPCG(5, 6))
	for range 5000 {
		a, length := s.site(sdo.Point{Y: r.Float64()*180 - 90}), chordReach*s.earth.A*(1-r.Float64()/4)
		azimuth := r.Float64() * 360
		lon, lat, _ := s.earth.Direct(0, a.lonLat.Y, azimuth, length)
		b := s.site(sdo.Point{X: lon, Y: lat})
		l := s.link(&a, &b)
		if sin, cos := math.Sincos(azimuth * degree); math.Abs(l.length-length) > 1e-4 || norm(l.start.X-sin, l.start.Y-cos)*111_700 > 0.2 {
			t.Fatalf("from latitude %g at %g°: %+v, want %f", a.lonLat.Y, azimuth, l, length)
		}
	}
}

func TestBoundIsTightFarAway(t *testing.T) {
	r, m := rand.New(rand.NewPCG(7, 8)), spaceOf("4326").Measurer()
	for range 300 {
		city := Prepare(sdo.NewPoint(r.Float64()*360-180, r.Float64()*120-80))
		nearest := math.Inf(1)
		for range 10 {
			x, y := 5+r.Float64()/10, 52+r.Float64()/10
			building := Prepare(sdo.Box{MinX: x, MinY: y, MaxX: x + 2e-4, MaxY: y + 1e-4}.Geometry())
			bound, d := m.Bound(city.Box(), building.Box(), math.Inf(1)), m.Distance(city, building)
			if nearest = min(nearest, d); bound > d || d-bound > 50+(d-nearest) {
				t.Fatalf("%v to %v: bound %f for %f", city.geometry, building.geometry, bound, d)
			}
		}
	}
}

func TestPlanarCorpus(t *testing.T) {
	file := must(os.Open(testenv.Corpus(t, "relate/distance.jsonl")))
	defer file.Close()
	m := spaceOf("").Measurer()
	for lines := bufio.NewScanner(file); lines.Scan(); {
		var c struct {
			ID, A, B string
			Distance float64
		}
		if err := json.Unmarshal(lines.Bytes(), &c); err != nil {
			t.Fatal(err)
		}
		a, b := shapeOf(c.A), shapeOf(c.B)
		if d := m.Distance(a, b); math.Abs(d-c.Distance) > 1e-12*c.Distance || !m.Within(b, a, d) || d > 0 && m.Within(a, b, d*0.999) {
			t.Errorf("%s: %v, want %v", c.ID, d, c.Distance)
		}
	}
}

func TestKnownDistances(t *testing.T) {
	inf := math.Inf(1)
	for _, c := range []struct {
		system, a, b string
		want         float64
	}{
		{"4326", "POINT(0 0)", "POINT(1 0)", 6378137 * degree},
		{"4326", "POINT(179.5 0)", "POINT(-179.5 0)", 6378137 * degree},
		{"3857", "POINT(20037000 0)", "POINT(-20037000 0)", 2 * (6378137*math.Pi - 20037000)},
		{"4326", "POINT(0 0)", "POINT(180 0)", 20003931.4586},
		{"4326", "POINT(20 90)", "LINESTRING(-180 0,180 0)", 10001965.7293},
		{"4326", "POINT(10 90)", "POINT(-70 90)", 0},
		{"4326", "POINT(350 5)", "POLYGON((-20 0,0 0,0 10,-20 10,-20 0))", 0},
		{"4326", "POINT(-180 5)", "POLYGON((170 0,180 0,180 10,170 10,170 0))", 0},
		{"4326", "POINT(0.5 1.5)", "LINESTRING(0 0,1 3)", 0},
		{"4326", "POINT(0 0)", "POLYGON((-9 -9,9 -9,9 9,-9 9,-9 -9),(-1 -2,1 -2,1 2,-1 2,-1 -2))", 6378137 * degree},
		{"4326", "GEOMETRYCOLLECTION(POINT(50 50),MULTIPOINT((9 9),(1 0)))", "MULTILINESTRING((0 -1,0 1),EMPTY)", 6378137 * degree},
		{"4326", "POINT(0 0)", "POINT EMPTY", inf},
		{"4326", "POINT(0 0)", "LINESTRING(500000 4000000,600000 5000000)", inf},
		{"32633", "POINT(0 0)", "LINESTRING(1e300 0,-1e300 1e300)", inf},
		{"", "POINT(0 0)", "POINT(3 4)", 5},
		{"", "LINESTRING(0 0,2 2)", "LINESTRING(0 2,2 0)", 0},
	} {
		m, a, b := spaceOf(c.system).Measurer(), shapeOf(c.a), shapeOf(c.b)
		if got := m.Distance(a, b); got != c.want && (c.want == 0 || !(math.Abs(got-c.want) < 0.001)) || m.Within(a, b, inf) != (c.want < inf) {
			t.Errorf("%s to %s: %v, want %v", c.a, c.b, got, c.want)
		}
	}
}

// The parallels of Equal Earth are straight, but no one width of it is a turn of the world.
func TestAnOvalMapHasNoPeriod(t *testing.T) {
	s := spaceOf("8857")
	west, east := sdo.Point{X: -14.5e6}, sdo.Point{X: 15e6}
	from, to := s.lonLat(west), s.lonLat(east)
	got := s.Measurer().Distance(shapeOf("LINESTRING(-14500000 0,-14400000 0)"), shapeOf("LINESTRING(13000000 0,15000000 0)"))
	if want := s.earth.Distance(from.X, from.Y, to.X, to.Y); s.Period() != 0 || math.Abs(got-want) > 0.001 {
		t.Errorf("the period is %v, and the distance %v for %v", s.Period(), got, want)
	}
}

func circle(x, y, radius float64, vertices int) (g sdo.Geometry) {
	ring := make([]sdo.Point, vertices+1)
	for i := range ring {
		sin, cos := math.Sincos(2 * math.Pi * float64(i%vertices) / float64(vertices))
		ring[i] = sdo.Point{X: x + radius*cos, Y: y + radius*sin}
	}
	g.AddPath(sdo.KindPolygon, ring...)
	return g
}

func TestLargeShapes(t *testing.T) {
	s, r := spaceOf("4326"), rand.New(rand.NewPCG(13, 14))
	m, plain, large := s.Measurer(), s.Measurer(), Prepare(circle(178, 60, 9, 2000))
	for i := range 40 {
		spread := []float64{0.1, 1}[i%2]
		p := sdo.Point{X: -182 + spread*(r.Float64()*340-170), Y: 60 - spread*r.Float64()*150}
		plain.best = math.Inf(1)
		for j := range edgeCount(large.geometry.XY) {
			plain.solveEdges(edge{p, p}, edgeOf(large.geometry.XY, j))
		}
		if norm(p.X+182, p.Y-60) < 9 {
			plain.best = 0
		}
		if d := m.Distance(large, Prepare(sdo.NewPoint(p.X, p.Y))); !(math.Abs(d-plain.best) < 0.001) {
			t.Errorf("%v: %f, want %f", p, d, plain.best)
		}
	}
}

func TestNoAllocation(t *testing.T) {
	for _, c := range scenes {
		s, r := spaceOf(c.system), rand.New(rand.NewPCG(9, 10))
		m, boxes := s.Measurer(), make([]sdo.Box, 0, 3)
		var pairs [50][2]*Shape
		for i := range pairs {
			pairs[i] = c.pair(r, s, 4)
		}
		var a Shape
		if n := testing.AllocsPerRun(2, func() {
			for _, pair := range pairs {
				a.Reset(pair[0].geometry)
				m.Distance(&a, pair[1])
				m.Expand(boxes, a.Box(), 500, c.area)
				s.Area(&a.geometry)
				s.Length(&a.geometry)
			}
		}); n > 0 {
			t.Errorf("%s: %v allocations", c.name, n)
		}
	}
}

func BenchmarkMeasurer(b *testing.B) {
	m := spaceOf("4326").Measurer()
	near, far := shapeOf("POINT(5.004 52.003)"), shapeOf("POINT(116.4 39.9)")
	road, building := shapeOf("LINESTRING(5 52,5.001 52.001,5.002 52.001,5.003 52.002,5.005 52.002,5.007 52.004)"), Prepare(circle(5, 52, 1e-4, 6))
	country := Prepare(circle(20, 50, 8, 20_000))
	for _, c := range []struct {
		name string
		run  func()
	}{
		{"within", func() { m.Within(near, road, 500) }},
		{"distance near", func() { m.Distance(near, building) }},
		{"distance far", func() { m.Distance(far, building) }},
		{"distance large", func() { m.Distance(near, country) }},
		{"bound far", func() { m.Bound(far.Box(), building.Box(), math.Inf(1)) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				c.run()
			}
		})
	}
}
