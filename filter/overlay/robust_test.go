package overlay

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"cartouche/crs"
	"cartouche/filter"
	"cartouche/filter/internal/edges"
	"cartouche/filter/valid"
	"cartouche/sdo"
)

// nearCopies are polygons that differ by rounding, or draw the same borders in other pieces.
func nearCopies(r *rand.Rand, n int) (all []sdo.Geometry) {
	origin := []sdo.Point{{}, {X: 36.8, Y: -1.3}, {X: 495651.9, Y: 5498933.1}}[r.IntN(3)]
	corners := make([]sdo.Point, 5)
	for i := range corners {
		corners[i] = sum(1, origin, 1, sdo.Point{X: r.Float64(), Y: r.Float64()})
	}
	for len(all) < n {
		var g sdo.Geometry
		g.AddPath(sdo.KindPolygon)
		noise, order := math.Pow(10, -9-8*r.Float64()), r.Perm(5)[:3+r.IntN(2)]
		for k, i := range order {
			for piece, pieces := 0.0, float64(1+r.IntN(9)); piece < pieces; piece++ {
				p := edges.Between(corners[i], corners[order[(k+1)%len(order)]], piece/pieces)
				edges.AddVertex(&g, &nothing, sum(1, p, noise, sdo.Point{X: r.NormFloat64(), Y: r.NormFloat64()}), 0, 0)
			}
		}
		edges.AddVertex(&g, &nothing, g.XY[0], 0, 0)
		if _, ok := valid.Check(&g); ok {
			all = append(all, g)
		}
	}
	return all
}

func TestAreaIdentitiesOnNearlyCoincidentShapes(t *testing.T) {
	var o Overlay
	var and, not, or, rest sdo.Geometry
	for seed := range uint64(300) {
		all := nearCopies(rand.New(rand.NewPCG(10, seed)), 2+int(seed%3*seed%11))
		a, others := Prepare(all[0]), make([]*Shape, len(all)-1)
		for i := range others {
			others[i] = Prepare(all[i+1])
		}
		o.Union(&rest, all[1:])
		o.Intersection(&and, a, Prepare(rest))
		o.Difference(&not, a, others...)
		o.Union(&or, all)
		for _, g := range []*sdo.Geometry{&and, &not, &or} {
			mustBeValid(t, g, all)
		}
		area, slack := plane.Area, 64*edges.Resolution(or.Box())
		if math.Abs(area(&and)+area(&not)-area(&all[0])) > slack || math.Abs(area(&not)+area(&rest)-area(&or)) > slack {
			t.Fatalf("seed %d: the areas do not add up", seed)
		}
		var given sdo.Geometry
		for i := range all {
			edges.AddAll(&given, &all[i])
		}
		want, got := given.Box(), or.Box()
		if !want.Covers(got) || max(got.MinX-want.MinX, got.MinY-want.MinY, want.MaxX-got.MaxX, want.MaxY-got.MaxY) > slack {
			t.Fatalf("seed %d: the outermost vertices have moved", seed)
		}
	}
}

// ragged is a polygon of many vertices, with islands.
func ragged(r *rand.Rand, vertices int) *sdo.Geometry {
	var g sdo.Geometry
	star := func(kind sdo.Kind, centre sdo.Point, radius, depth float64, n int) {
		ring := make([]sdo.Point, n)
		for i := range ring {
			sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(n))
			ring[i] = sum(1, centre, radius*(1-depth*r.Float64()), sdo.Point{X: cos, Y: sin})
		}
		g.AddPath(kind, append(ring, ring[0])...)
	}
	star(sdo.KindPolygon, sdo.Point{}, 10, min(0.2, 30/float64(vertices)), vertices)
	side := int(math.Sqrt(float64(vertices) / 40))
	for i := range side * side {
		step := 10 / float64(side)
		star(sdo.KindHole, sdo.Point{X: step*float64(i%side) - 5, Y: step*float64(i/side) - 5}, step/3, 0.5, 3+r.IntN(20))
	}
	return &g
}

func TestSmallCutsOfALargeShape(t *testing.T) {
	r := rand.New(rand.NewPCG(11, 11))
	g := ragged(r, 3000)
	large, shore := Prepare(*g), Prepare(*ringsOf(g))
	var o Overlay
	var and, not, want sdo.Geometry
	for range 200 {
		var small sdo.Geometry
		xy, at, size := tangle(r, 5), sdo.Point{X: 24*r.Float64() - 12, Y: 24*r.Float64() - 12}, 2*r.Float64()
		for i := range xy {
			xy[i] = sum(1, at, size, xy[i])
		}
		small.AddPath(sdo.KindPolygon, append(xy, xy[0])...)
		s := Prepare(small)
		o.Intersection(&and, large, s)
		o.Difference(&not, s, large)
		o.arrangement.Reset(&o.watch)
		o.arrangement.AddAreas(g, firstOperand)
		o.arrangement.AddAreas(&o.areaOf(s).Geometry, otherOperand)
		want.Reset()
		o.arrangement.Fill(&want, inBoth)
		if !near(plane.Area(&and), plane.Area(&want)) || !near(plane.Area(&and)+plane.Area(&not), plane.Area(&o.areaOf(s).Geometry)) {
			t.Fatalf("%v is cut wrongly", small)
		}
		o.Intersection(&and, shore, s)
		o.Difference(&not, shore, s)
		if math.Abs(plane.Length(&and)+plane.Length(&not)-plane.Length(g)) > 1e-7 {
			t.Fatalf("%v cuts the shore wrongly", small)
		}
	}
}

func TestSimplifyKeepsEveryRingOnItsSide(t *testing.T) {
	var o Overlay
	var got sdo.Geometry
	for seed := range uint64(400) {
		r := rand.New(rand.NewPCG(12, seed))
		var scribble sdo.Geometry
		xy := tangle(r, 5+r.IntN(40))
		scribble.AddPath(sdo.KindPolygon, append(xy, xy[0])...)
		g := []*sdo.Geometry{new(valid.Repair(&scribble)), new(valid.Repair(ragged(r, 200)))}[seed%2]
		o.Simplify(&got, g, 20*r.Float64()*r.Float64())
		mustBeValid(t, &got, g)
		if !slices.EqualFunc(got.Elements, g.Elements, func(a, b sdo.Element) bool { return a.Kind == b.Kind }) {
			t.Fatalf("%v became %v", g, got)
		}
	}
	o.Simplify(&got, parse("POLYGON((0 0,200 0,200 100,100 118,0 100,0 0),(70 102,130 102,100 115,70 102))"), 20)
	if filter.Prepare(got).Locate(sdo.Point{X: 100, Y: 106}) != filter.Exterior {
		t.Errorf("the hole became land in %v", got)
	}
}

func TestShapesCutAtTheEdgeOfTheMap(t *testing.T) {
	var got sdo.Geometry
	degrees := must(NewGround(must(crs.Parse("EPSG:4326"))))
	for wkt, want := range map[string]string{
		"MULTIPOLYGON(((179 0,180 0,180 1,179 1,179 0)),((-180 0,-179.5 0,-179.5 1,-180 1,-180 0)))": "POINT (179.75 0.5)",
		"MULTILINESTRING((179 0,180 0),(-180 0,-177 0))":                                             "POINT (-179 0)",
		"POLYGON((-180 -90,180 -90,180 -70,-180 -70,-180 -90))":                                      "POINT (0 -80)",
		"MULTIPOINT(-170 0,170 0)":                                                                   "POINT (0 0)",
	} {
		if degrees.Centroid(&got, parse(wkt)); got.String() != want {
			t.Errorf("the centroid of %s is %v", wkt, got)
		}
	}
	const polar = "POLYGON ((0 -75,-180 -70,-180 -90,180 -90,180 -70,0 -75))"
	if degrees.Simplify(&got, parse(polar), 1e7); got.String() != polar {
		t.Errorf("the corners of the map are gone from %v", got)
	}
}

func TestCentroidOfSliversIsInTheirBox(t *testing.T) {
	var o Overlay
	var sliver, got sdo.Geometry
	for seed := range uint64(300) {
		all := nearCopies(rand.New(rand.NewPCG(13, seed)), 2)
		o.Difference(&sliver, Prepare(all[0]), Prepare(all[1]))
		if o.Centroid(&got, &sliver); !sliver.IsEmpty() && !sliver.Box().Holds(got.XY[0]) {
			t.Fatalf("the centroid of %v is %v", sliver, got)
		}
	}
}

func TestNewCornersLieInThePlaneOfTheirPolygon(t *testing.T) {
	var o Overlay
	var and, not sdo.Geometry
	slope := parse("POLYGON ZM((0 0 0 7,8 0 8 7,8 8 24 7,0 8 16 7,0 0 0 7),(1 5 11 7,2 5 12 7,1 6 13 7,1 5 11 7))")
	for _, window := range []string{"POLYGON((3 3,9 4,5 5.5,3 3))", "POLYGON((3 3,5 3,5 5.5,3 3))", "POLYGON Z((3 3 0,9 4 0,5 5.5 0,3 3 0))"} {
		o.Intersection(&and, Prepare(*slope), Prepare(*parse(window)))
		o.Difference(&not, Prepare(*slope), Prepare(*parse(window)))
		for _, g := range []*sdo.Geometry{&and, &not} {
			for i, p := range g.XY {
				if !near(g.Z[i], p.X+2*p.Y) || g.M[i] != 7 {
					t.Errorf("%s gave %v", window, g)
				}
			}
		}
	}
}

// countdown is a context that ends after it has been asked some times.
type countdown struct {
	context.Context
	left chan struct{}
}

func (c countdown) Err() error {
	select {
	case <-c.left:
		return nil
	default:
		return context.Canceled
	}
}

func TestLongWorkEndsWithItsContext(t *testing.T) {
	r := rand.New(rand.NewPCG(15, 15))
	g, dst := ragged(r, 8000), &sdo.Geometry{}
	shape, other := Prepare(*g), Prepare(*ragged(r, 8000))
	on := must(NewGround(must(crs.Parse("EPSG:4326"))))
	o := &on.overlay
	for name, work := range map[string]func() error{
		"intersection": func() error { return o.Intersection(dst, shape, other) },
		"difference":   func() error { return o.Difference(dst, shape, other) },
		"union":        func() error { return o.Union(dst, []sdo.Geometry{*g, other.whole}) },
		"buffer":       func() error { return o.Buffer(dst, g, 0.01, Style{}) },
		"wide buffer":  func() error { return on.Buffer(dst, parse("LINESTRING(0 0,170 80)"), 5e6, Style{}) },
		"simplify":     func() error { return on.Simplify(dst, g, 100) },
		"hull":         func() error { return o.ConvexHull(dst, g) },
	} {
		for _, asked := range []int{0, 2} {
			ctx := countdown{context.Background(), make(chan struct{}, asked)}
			for range asked {
				ctx.left <- struct{}{}
			}
			on.Context, o.Context = ctx, ctx
			if err := work(); !errors.Is(err, context.Canceled) {
				t.Errorf("%s, after %d looks: %v", name, asked, err)
			}
		}
		on.Context, o.Context = nil, nil
		if err := work(); err != nil || dst.IsEmpty() {
			t.Errorf("%s does not work again: %v", name, err)
		}
		mustBeValid(t, dst, name)
	}
}

func FuzzShapes(f *testing.F) {
	f.Add("POLYGON((0 0,4 0,4 4,0 4,0 0),(1 1,2 1,1 2,1 1))", "LINESTRING(0 0,3 1,0 0,1e-9 5)", 0.5, uint8(0))
	f.Add("GEOMETRYCOLLECTION(POINT Z(1 1 1),POLYGON((0 0,2 2,2 0,0 2,0 0)))", "MULTIPOLYGON(((0 0,1 1e-17,1 1,0 0)))", -0.1, uint8(14))
	f.Fuzz(func(t *testing.T, first, second string, distance float64, style uint8) {
		a, errA := sdo.ParseWKT(first)
		b, errB := sdo.ParseWKT(second)
		if errors.Join(errA, errB, a.CheckFinite(), b.CheckFinite()) != nil || len(a.XY)+len(b.XY) > 40 {
			return
		}
		var o Overlay
		var results [5]sdo.Geometry
		o.Intersection(&results[0], Prepare(a), Prepare(b))
		o.Difference(&results[1], Prepare(a), Prepare(b))
		o.Union(&results[2], []sdo.Geometry{a, b})
		o.Simplify(&results[3], &a, distance)
		o.Buffer(&results[4], &b, distance, Style{End: End(style % 3), Join: Join(style / 3 % 3), Side: Side(style / 9 % 3)})
		for i := range results {
			mustBeValid(t, &results[i], i, a, b)
		}
	})
}
