package overlay

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/peterstace/simplefeatures/geom"

	"cartouche/crs"
	"cartouche/filter"
	"cartouche/filter/ground"
	"cartouche/filter/internal/edges"
	"cartouche/filter/valid"
	"cartouche/internal/testgeom"
	"cartouche/sdo"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func parse(wkt string) *sdo.Geometry { return new(must(sdo.ParseWKT(wkt))) }

func theirs(g *sdo.Geometry) geom.Geometry {
	return must(geom.UnmarshalWKT(g.String(), geom.NoValidate{}))
}

func mustBeValid(t *testing.T, result *sdo.Geometry, inputs ...any) {
	t.Helper()
	if problem, ok := valid.Check(result); !ok {
		t.Fatalf("%v gave %v, with %v", inputs, result, problem)
	}
}

func TestCases(t *testing.T) {
	const square = "POLYGON((0 0,4 0,4 4,0 4,0 0))"
	var o Overlay
	for line := range strings.Lines(strings.ReplaceAll(strings.TrimSpace(`
		LINESTRING(-1 0,5 0) | and | □ | LINESTRING(0 0,4 0)
		LINESTRING(-1 0,5 0) | not | □ | MULTILINESTRING((-1 0,0 0),(4 0,5 0))
		□ | and | LINESTRING M(-1 1 0,1 -1 8) | POINT M(0 0 4)
		□ | and | POLYGON((4 1,6 1,4 3,4 1)) | LINESTRING(4 1,4 3)
		□ | and | POINT(9 9) | POINT EMPTY
		□ | not | LINESTRING(0 0,9 9) | □
		□ | not | □ | POLYGON EMPTY
		MULTIPOINT Z(0 0 1,5 5 2) | not | □ | POINT Z(5 5 2)
		LINESTRING(0 0,2 2,4 0) | and | LINESTRING(0 1,4 1) | MULTIPOINT(1 1,3 1)
		LINESTRING(0 0,4 4) | not | LINESTRING(2 2,1 1) | MULTILINESTRING((0 0,1 1),(2 2,4 4))
		LINESTRING(1 1,1 1) | and | □ | POINT(1 1)
		POLYGON Z((2 2 0,6 2 4,6 6 4,2 6 0,2 2 0)) | and | □ | POLYGON Z((2 2 0,4 2 2,4 4 2,2 4 0,2 2 0))
		LINESTRING(-1 1,9 1) | and | MULTIPOLYGON(((0 0,4 0,4 4,0 4,0 0)),((2 0,6 0,6 4,2 4,2 0))) | LINESTRING(0 1,2 1,4 1,6 1)
		GEOMETRYCOLLECTION(POINT(1 1),POINT(9 9),LINESTRING(1 1,6 1),POINT(9 9)) | or | □ | GEOMETRYCOLLECTION(□,LINESTRING(4 1,6 1),POINT(9 9))
		LINESTRING(0 0,2 0) | or | LINESTRING(3 0,1 0) | MULTILINESTRING((0 0,2 0),(3 0,2 0))
		POLYGON((0 0,2 2,2 0,0 2,0 0)) | centroid | POINT EMPTY | POINT(1 1)
		LINESTRING(0 0,1 0,9 0) | surface | POINT EMPTY | POINT(1 0)
		MULTIPOINT(0 0,2 2,1 1) | hull | POINT EMPTY | LINESTRING(0 0,2 2)
		LINESTRING Z(0 0 1,5 0.5 2,9 0 3,9 9 4) | simplify | POINT EMPTY | LINESTRING Z(0 0 1,9 0 3,9 9 4)
		POLYGON((0 0,0.2 0,0.2 0.2,0 0.2,0 0)) | simplify | POINT EMPTY | POLYGON((0 0,0.2 0,0.2 0.2,0 0))`), "□", square)) {
		c := strings.Split(strings.TrimSpace(line), " | ")
		a, b, got := parse(c[0]), parse(c[2]), &sdo.Geometry{}
		switch c[1] {
		case "and":
			o.Intersection(got, Prepare(*a), Prepare(*b))
		case "not":
			o.Difference(got, Prepare(*a), Prepare(*b))
		case "or":
			o.Union(got, []sdo.Geometry{*a, {}, *b})
		case "centroid":
			o.Centroid(got, a)
		case "surface":
			o.PointOnSurface(got, a)
		case "hull":
			o.ConvexHull(got, a)
		case "simplify":
			o.Simplify(got, a, 1)
		}
		if got.String() != parse(c[3]).String() {
			t.Errorf("%v: got %v", c, got)
		}
	}
}

// shapes makes random geometries, on a small grid so that they often touch, or off it.
type shapes struct {
	*rand.Rand
	grid bool
}

func (r shapes) point() sdo.Point {
	if r.grid {
		return sdo.Point{X: float64(r.IntN(7)), Y: float64(r.IntN(7))}
	}
	return sdo.Point{X: 6 * r.Float64(), Y: 6 * r.Float64()}
}

// any need not be valid. Dimension 3 is a collection.
func (r shapes) any(dimension int) *sdo.Geometry {
	g, members := &sdo.Geometry{}, 1+r.IntN(2)
	g.AddGroup(kindOf(dimension).Multi(), members)
	for range members {
		d := dimension
		if d == 3 {
			d = r.IntN(3)
		}
		xy := []sdo.Point{r.point()}
		for range d + d*r.IntN(4) {
			xy = append(xy, r.point())
		}
		if d == 2 {
			xy = append(xy, xy[0])
		}
		g.AddPath(kindOf(d), xy...)
	}
	return g
}

// sound is valid, on the grid if r is, and has no stretch of line twice.
func (r shapes) sound(dimension int) *sdo.Geometry {
	for {
		g := r.any(dimension)
		if !r.grid {
			return new(valid.Repair(g))
		}
		if _, ok := valid.Check(g); ok && (dimension != 1 || near(theirs(g).Length(), must(geom.UnaryUnion(theirs(g))).Length())) {
			return g
		}
	}
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-9 }

// alike compares a result with simplefeatures's, in its highest dimension.
func alike(got *sdo.Geometry, want geom.Geometry) bool {
	dimension := parse(want.AsText()).Dimension()
	if dimension != got.Dimension() || dimension < 0 {
		return dimension == got.Dimension()
	}
	ours := theirs(&Prepare(*got).parts[dimension].Geometry)
	want = theirs(&Prepare(*parse(want.AsText())).parts[dimension].Geometry)
	switch {
	case dimension == 2:
		return near(must(geom.SymmetricDifference(ours, want)).Area(), 0) && near(ours.Area(), want.Area())
	case dimension == 1 && !near(ours.Length(), want.Length()):
		return false
	}
	a, _ := must(geom.UnaryUnion(ours)).Centroid().XY()
	b, _ := want.Centroid().XY()
	return near(a.X, b.X) && near(a.Y, b.Y)
}

func TestAgainstSimpleFeatures(t *testing.T) {
	var o Overlay
	got := &sdo.Geometry{}
	for i := range 4000 {
		r := shapes{rand.New(rand.NewPCG(1, uint64(i))), i%4 > 0}
		a, b := r.sound(min(r.IntN(4), 2)), r.sound(1+r.IntN(2))
		expect := func(name string, want geom.Geometry) {
			if mustBeValid(t, got, name, a, b); !alike(got, want) {
				t.Fatalf("%s of %v and %v\n got %v\nwant %v", name, a, b, got, want.AsText())
			}
		}
		o.Intersection(got, Prepare(*a), Prepare(*b))
		expect("intersection", must(geom.Intersection(theirs(a), theirs(b))))
		o.Difference(got, Prepare(*a), Prepare(*b))
		expect("difference", must(geom.Difference(theirs(a), theirs(b))))
		o.Union(got, []sdo.Geometry{*a, *b})
		expect("union", must(geom.Union(theirs(a), theirs(b))))
		o.Centroid(got, a)
		expect("centroid", theirs(a).Centroid().AsGeometry())
		o.ConvexHull(got, a)
		expect("hull", theirs(a).ConvexHull())
	}
}

func TestAnyInput(t *testing.T) {
	var o Overlay
	var and, not, or, other sdo.Geometry
	for i := range 2000 {
		r := shapes{rand.New(rand.NewPCG(2, uint64(i))), i%2 > 0}
		a, b := r.any(r.IntN(4)), r.any(2+r.IntN(2))
		o.Intersection(&and, Prepare(*a), Prepare(*b))
		o.Difference(&not, Prepare(*a), Prepare(*b))
		o.Union(&or, []sdo.Geometry{*a, *b})
		o.Simplify(&other, a, 1)
		for _, g := range []*sdo.Geometry{&and, &not, &or, &other} {
			mustBeValid(t, g, a, b)
		}
		for range 10 {
			p := shapes{Rand: r.Rand}.point()
			in := func(g *sdo.Geometry) bool { return filter.Prepare(*g).Locate(p) == filter.Interior }
			if in(&and) != (in(a) && in(b)) || in(&not) != (in(a) && !in(b)) || in(&or) != (in(a) || in(b)) {
				t.Fatalf("%v and %v: wrong at %v", a, b, p)
			}
		}
		if o.PointOnSurface(&other, a); filter.Prepare(*a).Locate(other.XY[0]) == filter.Exterior {
			t.Fatalf("%v is not on %v", other, a)
		}
		if i%10 == 0 {
			if err := o.Buffer(&other, a, 0.5, Style{}); err != nil || filter.Prepare(other).Locate(a.XY[0]) != filter.Interior && a.Dimension() < 2 {
				t.Fatalf("the buffer of %v is %v, %v", a, other, err)
			}
		}
	}
}

func TestUnionOfMany(t *testing.T) {
	var o Overlay
	r := shapes{Rand: rand.New(rand.NewPCG(3, 3))}
	circles, list := make([]sdo.Geometry, 300), []geom.Geometry{}
	for i := range circles {
		if err := o.Buffer(&circles[i], new(sdo.NewPoint(r.point().X, r.point().Y)), 0.25, Style{}); err != nil {
			t.Fatal(err)
		}
		list = append(list, theirs(&circles[i]))
	}
	var got sdo.Geometry
	o.Union(&got, circles)
	if mustBeValid(t, &got); !alike(&got, must(geom.UnionMany(list))) {
		t.Error("the unions differ")
	}
}

func TestUnionIsTheSameOnAnyNumberOfCores(t *testing.T) {
	var frames sdo.Geometry // some lie in the holes of others
	r := rand.New(rand.NewPCG(4, 4))
	for range 1100 {
		x, y, side := 900*r.Float64(), 900*r.Float64(), 8*r.ExpFloat64()+1
		for i, kind := range []sdo.Kind{sdo.KindPolygon, sdo.KindHole} {
			d := side - float64(i)/2
			frames.AddPath(kind, []sdo.Point{{X: x - d, Y: y}, {X: x, Y: y - d}, {X: x + d, Y: y}, {X: x, Y: y + d}, {X: x - d, Y: y}}...)
		}
	}
	var unions [2]sdo.Geometry
	for i, cores := range []int{1, 4} {
		var order []ranked
		for _, p := range appendPolygons(nil, &frames, false) {
			order = append(order, ranked{polygon: &p})
		}
		new(Overlay).addPolygons(&unions[i], new(Overlay).uniteRanked(order, cores))
		edges.Finish(&unions[i], sdo.KindPolygon, false)
	}
	if mustBeValid(t, &unions[1]); unions[0].String() != unions[1].String() {
		t.Error("the unions differ")
	}
}

func TestGroundBuffer(t *testing.T) {
	for _, c := range []struct {
		crs, wkt string
		distance float64
		parts    sdo.Kind
	}{
		{"EPSG:4326", "POINT(8 47)", 500, sdo.KindPolygon},
		{"EPSG:4326", "POINT(179.999 -17)", 5000, sdo.KindMultiPolygon},
		{"EPSG:4326", "POINT(359 0)", 5000, sdo.KindPolygon},
		{"EPSG:4326", "POINT(30 89.99)", 50_000, sdo.KindPolygon},
		{"EPSG:4326", "POINT(0 -90)", 1e6, sdo.KindPolygon},
		{"EPSG:4326", "LINESTRING(0 60,3 60)", 100, sdo.KindPolygon},
		{"EPSG:4326", "MULTIPOINT(0 0,170 50)", 1000, sdo.KindMultiPolygon},
		{"EPSG:3857", "LINESTRING(0 9000000,5000 9001000)", 200, sdo.KindPolygon},
		{"EPSG:2263", "POLYGON((1000000 200000,1003000 200000,1000000 204000,1000000 200000))", 30, sdo.KindPolygon},
	} {
		system, g, got := must(crs.Parse(c.crs)), parse(c.wkt), &sdo.Geometry{}
		if err := must(NewGround(system)).Buffer(got, g, c.distance, Style{}); err != nil {
			t.Fatal(c, err)
		}
		mustBeValid(t, got, c)
		space := must(ground.NewSpace(system))
		around := space.Length(g)
		if g.Dimension() == 1 {
			around *= 2
		}
		want := space.Area(g) + around*c.distance + math.Pi*c.distance*c.distance
		if g.Dimension() == 0 {
			want *= float64(len(g.XY))
		}
		if area := space.Area(got); got.Kind() != c.parts || math.Abs(area/want-1) > 0.005 {
			t.Errorf("%v: got a %s of %v m², want %v", c, got.Kind(), area, want)
		}
	}
	if err := must(NewGround(must(crs.Parse("EPSG:4326")))).Buffer(&sdo.Geometry{}, parse("POINT(500000 4000000)"), 1, Style{}); err == nil {
		t.Error("metres passed for degrees")
	}
}

// roadsInCounty returns a function that clips 100 roads by a wavy ring.
func roadsInCounty() func() {
	r, ring := shapes{Rand: rand.New(rand.NewPCG(4, 4))}, make([]sdo.Point, 5000)
	for i := range ring {
		angle := 2 * math.Pi * float64(i) / float64(len(ring))
		radius := 2.5 + math.Sin(40*angle)/5
		ring[i] = sdo.Point{X: 3 + radius*math.Cos(angle), Y: 3 + radius*math.Sin(angle)}
	}
	var area, result sdo.Geometry
	area.AddPath(sdo.KindPolygon, append(ring, ring[0])...)
	roads := make([]sdo.Geometry, 100)
	for i := range roads {
		xy := []sdo.Point{r.point()}
		for k := range 30 {
			xy = append(xy, sdo.Point{X: xy[k].X + r.Float64()/30, Y: xy[k].Y + r.Float64()/30})
		}
		roads[i].AddPath(sdo.KindLineString, xy...)
	}
	o, county, road := &Overlay{}, Prepare(area), &Shape{}
	return func() {
		for _, g := range roads {
			road.Reset(g)
			o.Intersection(&result, road, county)
		}
	}
}

func TestClipDoesNotAllocate(t *testing.T) {
	if n := testing.AllocsPerRun(3, roadsInCounty()); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkRoadsInCounty(b *testing.B) {
	for clip := roadsInCounty(); b.Loop(); {
		clip()
	}
}

func TestUnionOfShapesWithAndWithoutHeights(t *testing.T) {
	var o Overlay
	var union sdo.Geometry
	for _, a := range testgeom.WKT {
		for _, b := range testgeom.WKT {
			o.Union(&union, []sdo.Geometry{testgeom.Parse(a), testgeom.Parse(b)})
			if dims := union.Dims(); dims.HasZ() && len(union.Z) != len(union.XY) || dims.HasM() && len(union.M) != len(union.XY) {
				t.Errorf("the union of %s and %s lacks ordinates", a, b)
			}
		}
	}
	o.Union(&union, []sdo.Geometry{*parse("POINT Z (1 2 3)"), *parse("POINT (4 5)")})
	if got, want := union.String(), "MULTIPOINT Z ((1 2 3),(4 5 NaN))"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
