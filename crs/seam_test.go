package crs

import (
	"math"
	"math/rand/v2"
	"testing"

	"cartouche/crs/geodesic"
	"cartouche/sdo"
)

func TestFold(t *testing.T) {
	for _, c := range []struct {
		west      float64
		wkt, want string
	}{
		{-180, "POINT(183.9 1)", "POINT(-176.1 1)"},
		{-180, "LINESTRING(170 0,180.00001 1)", "LINESTRING(170 0,180.00001 1)"},
		{-180, "LINESTRING Z(170 0 0,190 10 8)", "MULTILINESTRING Z((170 0 0,180 5 4),(-180 5 4,-170 10 8))"},
		{0, "LINESTRING(-180 0.1,180 0.1)", "MULTILINESTRING((180 0.1,360 0.1),(0 0.1,180 0.1))"},
		{0, "POLYGON((-10 0,10 0,10 7.7,-10 7.7,-10 0))", "MULTIPOLYGON(((360 7.7,350 7.7,350 0,360 0,360 7.7)),((0 0,10 0,10 7.7,0 7.7,0 0)))"},
		{-180, "POLYGON((170 0,190 10,190 0,170 4,170 0))", "MULTIPOLYGON(((180 2,170 4,170 0,180 5,180 2)),((-180 5,-170 10,-170 0,-180 2,-180 5)))"},
	} {
		g := must(sdo.ParseWKT(c.wkt))
		if err := Fold(&g, &g, c.west); err != nil || g.String() != must(sdo.ParseWKT(c.want)).String() {
			t.Errorf("%s from %v: %s, %v", c.wkt, c.west, g, err)
		}
	}
}

func TestOutputGainsVerticesOnlyWhereItMust(t *testing.T) {
	for _, c := range []struct {
		from, to, wkt string
		least, most   int
	}{
		{"4326", "3035", "LINESTRING(10 50,12 51,10 52)", 3, 3},
		{"4326", "3857", "POLYGON((-180 -80,180 -80,180 80,-180 80,-180 -80))", 5, 5},
		{"4326", "3832", "LINESTRING(-180 10,180 10)", 4, 4},
		{"32760", "4326", "POLYGON((8e5 81e5,85e4 81e5,85e4 815e4,8e5 815e4,8e5 81e5))", 10, 10},
		{"4326", "8857", "POLYGON((-180 -90,180 -90,180 90,-180 90,-180 -90))", 200, 2000},
		{"4269", "ESRI:102003", "LINESTRING(-170 -89.999,70 -89.999,70 -90,-170 -90)", 1000, 20_000}, // the pole is an arc
		{"4326", "3031", "LINESTRING(-180 -80,180 -80)", 100, 1000},
	} {
		g, image := must(sdo.ParseWKT(c.wkt)), sdo.Geometry{}
		if err := transformOf(c.from, c.to).Geometry(&image, &g); err != nil || len(image.XY) < c.least || len(image.XY) > c.most {
			t.Errorf("%s in %s has %d vertices, %v", c.wkt, c.to, len(image.XY), err)
		}
	}
}

func TestGreatCirclesKeepTheirInside(t *testing.T) {
	for _, c := range []struct {
		oriented     bool
		wkt, in, out string
	}{
		{false, "POLYGON((170 -10,-170 -10,-170 10,170 10,170 -10))", "179 0,-179 10.1", "0 0,179 10.2"},
		{false, "POLYGON((0 60,90 60,180 60,-90 60,0 60))", "10 89,-179 61", "45 67,0 0"},
		{false, "POLYGON((0 60,-90 60,180 60,90 60,0 60),(0 80,120 80,-120 80,0 80))", "10 70", "10 89,0 0"},
		{false, "POLYGON((-180 -70,-60 -70,60 -70,180 -70,180 -90,-180 -90,-180 -70))", "0 -85,179 -89", "0 -75"},
		{false, "POLYGON((0 90,10 80,100 80,-170 80,-80 80,0 90))", "50 89,-179 89,-90 89", "0 89,-70 89"},
		{false, "POLYGON((0 80,180 80,90 70,0 80))", "90 89", "-90 89"},
		{false, "POLYGON((10 -80,10 0,10 80,100 85,170 80,170 0,170 -80,100 -85,10 -80))", "90 0", "-90 0,0 89"},
		{true, "POLYGON((0 0,10 0,10 10,0 0))", "8 2", "2 8"},
		{true, "POLYGON((0 0,10 10,10 0,0 0))", "2 8,179 89,-179 -89", "8 2"},
		{true, "POLYGON((0 60,-90 60,180 60,90 60,0 60))", "0 0,0 -89", "0 89"},
	} {
		g := must(sdo.ParseWKT(c.wkt))
		if err := (&GreatCircles{Oriented: c.oriented}).Straighten(&g, &g); err != nil || !world().Covers(g.Box()) {
			t.Fatalf("%s: %v, in %v", c.wkt, err, g.Box())
		}
		for points, want := range map[string]bool{c.in: true, c.out: false} {
			for _, p := range must(sdo.ParseWKT("MULTIPOINT(" + points + ")")).XY {
				if holds(&g, p) != want {
					t.Errorf("%s holds %v: want %v", c.wkt, p, want)
				}
			}
		}
	}
	g := must(sdo.ParseWKT("LINESTRING(0 10,180 -10)"))
	if err := new(GreatCircles).Straighten(&g, &g); err == nil {
		t.Error("opposite points were joined")
	}
}

func TestGreatCirclesAreWithinTheirTolerance(t *testing.T) {
	r, sphere := rand.New(rand.NewPCG(7, 8)), geodesic.New(1/metre, 0)
	for round := range 60 {
		arcs, figure := GreatCircles{}, sphere
		if round%3 == 0 {
			figure = lookup(wgs84).Ellipsoid()
			arcs.Ellipsoid = figure
		}
		a, azimuth, length := sdo.Point{X: r.Float64()*360 - 180, Y: r.Float64()*180 - 90}, r.Float64()*360, math.Pow(10, 2+5.2*r.Float64())
		lon, lat, _ := figure.Direct(a.X, a.Y, azimuth, length)
		var g sdo.Geometry
		g.AddPath(sdo.KindLineString, a, sdo.Point{X: geodesic.Wrap(lon), Y: lat})
		if err := arcs.Straighten(&g, &g); err != nil {
			t.Fatal(err)
		}
		for _, path := range g.Paths() {
			for i := 1; i < len(path); i += 1 + len(path)/40 {
				p := between(path[i-1], path[i], 0.5)
				far, _, _ := figure.Inverse(a.X, a.Y, p.X, p.Y)
				lon, lat, _ := figure.Direct(a.X, a.Y, azimuth, far)
				if off := figure.Distance(lon, lat, p.X, p.Y); off > 1.02*max(0.01, length*1e-6) {
					t.Fatalf("%g m from %v towards %g: %g m off", length, a, azimuth, off)
				}
			}
		}
	}
}
