package window_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"cartouche/crs"
	"cartouche/filter"
	"cartouche/filter/ground"
	"cartouche/filter/window"
	"cartouche/sdo"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var lonLat = must(crs.Parse("EPSG:4326"))

// randomShape lies on whole degrees within 8° of 0, 0.
func randomShape(r *rand.Rand) (g sdo.Geometry) {
	point := func() sdo.Point { return sdo.Point{X: float64(r.IntN(17) - 8), Y: float64(r.IntN(5))} }
	switch a, b, c := point(), point(), point(); r.IntN(4) {
	case 0:
		g.AddPath(sdo.KindPoint, a)
	case 1:
		g.AddPath(sdo.KindLineString, a, b, c)
	case 2:
		g.AddPath(sdo.KindPolygon, a, b, c, a)
	default:
		g = sdo.BoxOf([]sdo.Point{a, b}).Geometry()
	}
	return g
}

func shifted(g sdo.Geometry, degrees float64) sdo.Geometry {
	g = g.Clone()
	for i := range g.XY {
		g.XY[i].X += degrees
	}
	return g
}

func onMap(g sdo.Geometry) bool { return g.Box().MinX >= -180 && g.Box().MaxX <= 180 }

// matches also checks that the boxes find a feature that matches.
func matches(t *testing.T, p *window.Prepared, g sdo.Geometry) bool {
	t.Helper()
	holds := must(new(window.Tester).Holds(p, g))
	if boxes := p.Boxes(); holds && boxes != nil && !slices.ContainsFunc(boxes, g.Box().Intersects) {
		t.Errorf("%s matches, and meets none of %v", g, boxes)
	}
	return holds
}

func TestARelationIsTheSameInEveryTurn(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	names := strings.Fields("intersects disjoint within contains covers coveredby touches crosses overlaps equals")
	for range 3000 {
		feature, shape := randomShape(r), randomShape(r)
		relation := must(filter.ParsePredicate(names[r.IntN(len(names))]))
		want := relation.Holds(filter.Relate(&feature, &shape))
		middle := float64(r.IntN(2) * 180)
		feature, shape = shifted(feature, middle+float64(r.IntN(3)-1)*360), shifted(shape, middle+float64(r.IntN(3)-1)*360)
		w := window.Of(shape, lonLat)
		w.Relation = relation
		if onMap(feature) && onMap(shape) {
			want = relation.Holds(filter.Relate(&feature, &shape))
		}
		p := must(w.Prepare(t.Context(), window.Layer{CRS: lonLat}))
		if got := matches(t, p, feature); got != want {
			t.Fatalf("%s %s %s: got %v", feature, relation, shape, got)
		}
		if p.Plain(feature.Box()) != nil && want != relation.Holds(filter.Relate(&feature, &shape)) {
			t.Fatalf("%s and %s are not plain", feature, shape)
		}
	}
}

func TestAShapeCutAt180IsTheSameAsOneThatRunsOn(t *testing.T) {
	cut := must(crs.BoxShape(sdo.Box{MinX: 170, MaxX: -170, MaxY: 10}, lonLat))
	for _, c := range []struct {
		wkt, relation string
	}{
		{"POLYGON ((170 0,190 0,190 10,170 10,170 0))", "equals"},
		{"POLYGON ((-200 -5,-160 -5,-160 15,-200 15,-200 -5))", "contains"},
		{"LINESTRING (175 5,185 5)", "within"},
		{"LINESTRING (175 5,195 5)", "crosses"},
		{"POLYGON ((175 0,195 0,195 10,175 10,175 0))", "overlaps"},
		{"POINT (190 5)", "touches"},
		{"POINT (191 5)", "disjoint"},
	} {
		for _, name := range strings.Fields("equals contains within crosses overlaps touches disjoint") {
			w := window.Of(cut, nil)
			w.Relation = must(filter.ParsePredicate(name))
			want := name == c.relation || c.relation == "equals" && (name == "contains" || name == "within")
			if got := matches(t, must(w.Prepare(t.Context(), window.Layer{CRS: lonLat})), must(sdo.ParseWKT(c.wkt))); got != want {
				t.Errorf("%s %s the box: got %v", c.wkt, name, got)
			}
			w.Planar = true
			if name == "within" && matches(t, must(w.Prepare(t.Context(), window.Layer{CRS: lonLat})), must(sdo.ParseWKT(c.wkt))) {
				t.Errorf("%s is within the box in the plane", c.wkt)
			}
		}
	}
}

func TestBoxesAcross180(t *testing.T) {
	for _, c := range []struct {
		west, east float64
		in, out    []float64
	}{
		{170, -170, []float64{170, 180, -180, -170, 190, -190}, []float64{169, -169, 191, 0}},
		{350, 10, []float64{350, 360, 0, -10, 10}, []float64{349, 11, 180}},
		{190, 170, []float64{190, -170, 0, 170}, []float64{180, -175}},
		{170, -180, []float64{170, 180, -180}, []float64{-179}},
		{-170, -190, []float64{-170, 0, 170}, []float64{175, 180, -175}},
		{-180, 180, []float64{180.00005, -180.00005, 359}, nil},
	} {
		shape := must(crs.BoxShape(sdo.Box{MinX: c.west, MaxX: c.east, MaxY: 1}, lonLat))
		p := must(window.Of(shape, nil).Prepare(t.Context(), window.Layer{CRS: lonLat}))
		for _, x := range slices.Concat(c.in, c.out) {
			if got := matches(t, p, sdo.NewPoint(x, 1)); got != slices.Contains(c.in, x) {
				t.Errorf("%v to %v holds %v: got %v", c.west, c.east, x, got)
			}
		}
	}
}

func TestAWindowThatAGridCannotShow(t *testing.T) {
	grid := must(crs.Parse("EPSG:27700"))
	extent := func() (sdo.Box, error) { return sdo.Box{MinX: 1e5, MinY: 1e5, MaxX: 6e5, MaxY: 9e5}, nil }
	west, east := sdo.NewPoint(2e5, 4e5), sdo.NewPoint(6e5, 4e5) // 5° W and 1° E
	for _, layer := range []window.Layer{{CRS: grid}, {CRS: grid, Extent: extent}} {
		for _, c := range []struct {
			from, to float64
			want     [2]bool
		}{{-180, 180, [2]bool{true, true}}, {0, 360, [2]bool{true, true}}, {0, 180, [2]bool{false, true}},
			{180, 360, [2]bool{true, false}}, {90, -90, [2]bool{}}} {
			shape := must(crs.BoxShape(sdo.Box{MinX: c.from, MinY: -90, MaxX: c.to, MaxY: 90}, lonLat))
			p := must(window.Of(shape, lonLat).Prepare(t.Context(), layer))
			if got := [2]bool{matches(t, p, west), matches(t, p, east)}; got != c.want {
				t.Errorf("%v to %v: got %v", c.from, c.to, got)
			}
		}
	}
}

func TestTheDistanceToManyPartsIsTheLeast(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	place := func() sdo.Geometry { return shifted(randomShape(r), 180+r.Float64()*200-float64(r.IntN(2))*360) }
	w := window.Window{Within: new(50_000.0)}
	for range 30 {
		w.Shapes.Append(new(place()))
	}
	p := must(w.Prepare(t.Context(), window.Layer{CRS: lonLat}))
	measurer := must(ground.NewSpace(lonLat)).Measurer()
	for range 60 {
		feature, want := place(), math.Inf(1)
		for i := range w.Shapes.Len() {
			want = min(want, measurer.Distance(ground.Prepare(feature), ground.Prepare(w.Shapes.At(i))))
		}
		if got := must(new(window.Tester).Distance(p, feature)); got != want || matches(t, p, feature) != (want <= *w.Within) {
			t.Fatalf("%s: got %v, want %v", feature, got, want)
		}
	}
}

func TestClippingKeepsAFeatureInItsTurn(t *testing.T) {
	shape := must(crs.BoxShape(sdo.Box{MinX: 175, MaxX: -175, MaxY: 10}, lonLat))
	mask := must(must(window.Of(shape, nil).Prepare(t.Context(), window.Layer{CRS: lonLat})).Mask(t.Context()))
	for wkt, want := range map[string]string{
		"LINESTRING (170 5,190 5)":   "LINESTRING (175 5,185 5)",
		"LINESTRING (-184 5,-170 5)": "LINESTRING (-184 5,-175 5)",
		"LINESTRING (178 5,182 5)":   "LINESTRING (178 5,182 5)",
	} {
		got := must(new(window.Clipper).Clip(mask, must(sdo.ParseWKT(wkt))))
		if filter.Relate(&got, new(must(sdo.ParseWKT(want)))).Name() != "EQUAL" || got.Kind() != sdo.KindLineString {
			t.Errorf("%s: got %s, want %s", wkt, got, want)
		}
	}
}
