package query_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"cartouche/crs"
	"cartouche/filter"
	"cartouche/filter/overlay"
	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/internal/testgeom"
	"cartouche/layer"
	"cartouche/query"
	"cartouche/sdo"
)

func systemNamed(name string) *crs.CRS { return testenv.Must(crs.Parse(name)) }

func predicate(name string) filter.Relation { return testenv.Must(filter.ParsePredicate(name)) }

// drawnIn converts shapes from longitude and latitude.
func drawnIn(system string, shapes []sdo.Geometry) []sdo.Geometry {
	transform, drawn := testenv.Must(crs.NewTransform(systemNamed("EPSG:4326"), systemNamed(system))), make([]sdo.Geometry, len(shapes))
	for i := range shapes {
		if err := transform.Geometry(&drawn[i], &shapes[i]); err != nil {
			panic(err)
		}
	}
	return drawn
}

// scattered returns points in a box.
func scattered(rng *rand.Rand, n int, b sdo.Box) (points []sdo.Geometry) {
	for range n {
		points = append(points, sdo.NewPoint(b.MinX+rng.Float64()*(b.MaxX-b.MinX), b.MinY+rng.Float64()*(b.MaxY-b.MinY)))
	}
	return points
}

func pairsWith(relation filter.Relation, left, right []sdo.Geometry) (pairs []string) {
	for pair, matrix := range matricesOf(left, right) {
		if relation.Holds(matrix) {
			pairs = append(pairs, fmt.Sprintf("%d|%d", pair[0], pair[1]))
		}
	}
	return pairs
}

// bothWays joins the layers a and b, and checks that swapping them changes nothing.
func bothWays(s *storetest.Store, relation filter.Relation, within string) []string {
	s.T.Helper()
	got, _ := answerLines(s, func(l ...*layer.Layer) query.Query {
		return query.Join{Left: l[0], Right: l[1], Relation: relation, Within: within, Options: query.Options{Fields: "left.n,right.n"}}
	}, "a", "b")
	swapped, _ := answerLines(s, func(l ...*layer.Layer) query.Query {
		return query.Join{Left: l[1], Right: l[0], Relation: relation.Converse(), Within: within, Options: query.Options{Fields: "right.n,left.n"}}
	}, "a", "b")
	sameSet(s.T, fmt.Sprint("swapped ", relation, within), swapped, got)
	return got
}

func TestSwappingLayersOfTwoSystemsChangesNothing(t *testing.T) {
	s, rng := newStore(t), rand.New(rand.NewPCG(11, 11))
	p := place{centre: sdo.Point{X: 1, Y: 52}, unit: sdo.Point{X: 0.002, Y: 0.002}}
	for _, systems := range [][2]string{{"EPSG:4326", "EPSG:27700"}, {"EPSG:3857", "EPSG:32631"}, {"EPSG:4277", "EPSG:4326"}} {
		// Both have the same ground, so that rounding decides much, and as many vertices.
		shapes := p.shapes(rng, 150, false)
		s.Load("a", systems[0], drawnIn(systems[0], shapes)...)
		s.Load("b", systems[1], drawnIn(systems[1], shapes)...)
		for _, name := range []string{"intersects", "within", "disjoint"} {
			bothWays(s, predicate(name), "")
		}
		bothWays(s, filter.Intersects(), "300m")
	}
}

func TestWorldPolygonsJoinProjectedPoints(t *testing.T) {
	s, rng := newStore(t), rand.New(rand.NewPCG(12, 12))
	world := storetest.Parse("POLYGON ((-180 -90,180 -90,180 90,-180 90,-180 -90))", "POLYGON ((-170 40,170 40,170 50,-170 50,-170 40))",
		"POLYGON ((9 -80,120 -80,120 80,9 80,9 -80))", "POLYGON ((-175 -5,-165 -5,-165 5,-175 5,-175 -5))", "POLYGON ((6 46,12 46,12 54,6 46))")
	points := scattered(rng, 2000, sdo.Box{MinX: 6, MinY: 45, MaxX: 12, MaxY: 55})
	for _, system := range []string{"EPSG:32632", "EPSG:3857", "EPSG:3035", "EPSG:31467"} {
		for _, polygons := range [][]sdo.Geometry{world, world[1:2], world[3:], world[4:]} {
			s.Load("a", system, drawnIn(system, points)...)
			s.Load("b", "EPSG:4326", polygons...)
			sameSet(t, system, bothWays(s, predicate("within"), ""), pairsWith(predicate("within"), points, polygons))
		}
		for i := range world {
			for _, relation := range []filter.Relation{predicate("within"), predicate("disjoint")} {
				got, _ := answerLines(s, func(l ...*layer.Layer) query.Query {
					return query.Window{Layer: l[0], Geometry: world[i], Relation: relation, Options: query.Options{Fields: "n,0", CRS: systemNamed("EPSG:4326")}}
				}, "a")
				if want := pairsWith(relation, points, world[i:i+1]); len(got)+len(want) > 0 {
					sameSet(t, fmt.Sprint(system, " ", relation, " window ", i), got, want)
				}
			}
		}
	}
}

func TestNearestAcrossFarSystems(t *testing.T) {
	s, rng := newStore(t), rand.New(rand.NewPCG(13, 13))
	here, there := scattered(rng, 200, sdo.Box{MinX: 7, MinY: 45, MaxX: 11, MaxY: 55}), scattered(rng, 20, sdo.Box{MinX: 97, MinY: -3, MaxX: 101, MaxY: 3})
	s.Load("a", "EPSG:32647", drawnIn("EPSG:32647", there)...)
	s.Load("b", "EPSG:32632", drawnIn("EPSG:32632", here)...)
	want := nearestLines(places()[1].distances(there, here), 2, func(_, j int, _ float64) bool { return j > 50 })
	got, _ := answerLines(s, func(l ...*layer.Layer) query.Query {
		return query.Nearest{From: l[0], Layer: l[1], K: 2, Options: query.Options{Where: "right.n > 50", Fields: "left.n,right.n,distance,rank", Sort: "left.n,rank"}}
	}, "a", "b")
	fromPoint, _ := answerLines(s, func(l ...*layer.Layer) query.Query {
		return query.Nearest{Layer: l[0], Point: there[0].XY[0], K: 2, Options: query.Options{Where: "n > 50", Fields: "0,n,distance,rank", CRS: systemNamed("EPSG:4326")}}
	}, "b")
	if !slices.EqualFunc(append(got, fromPoint...), append(want, want[:2]...), func(got, want string) bool {
		a, b := strings.Split(got, "|"), strings.Split(want, "|")
		return a[1] == b[1] && math.Abs(testenv.Must(strconv.ParseFloat(a[2], 64))-testenv.Must(strconv.ParseFloat(b[2], 64))) < 0.01
	}) {
		t.Errorf("got %q and %q, want %q", got, fromPoint, want)
	}
}

func TestLongitudesTo360JoinThoseTo180(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		areas := storetest.Parse("POLYGON ((-10 0,10 0,10 9,-10 9,-10 0))", "POLYGON ((-176.1 0,-100 0,-100 9,-176.1 9,-176.1 0))", "POLYGON ((100 0,179 0,179 9,100 0))")
		to360 := storetest.Parse("POINT (355 1)", "POINT (5 1)", "POINT (183.9 1)", "LINESTRING (178 1,200 1)", "POINT (270 1)")
		for _, extra := range []int{0, 9} { // either layer is the larger
			s.Load("a", "EPSG:4326", to360...)
			s.Load("b", "EPSG:4326", append(slices.Repeat([]sdo.Geometry{{}}, extra), areas...)...)
			s.ForgetPacks()
			var want []string
			for _, pair := range [][2]int{{0, 0}, {1, 0}, {2, 1}, {3, 1}, {3, 2}} {
				want = append(want, fmt.Sprintf("%d|%d", pair[0], pair[1]+extra))
			}
			sameSet(t, "intersects", bothWays(s, filter.Intersects(), ""), want)
			sameSet(t, "within", bothWays(s, predicate("within"), ""), want[:2])
		}
	})
}

func TestAWindowOfFeaturesIsTheirUnion(t *testing.T) {
	s, rng := newStore(t), rand.New(rand.NewPCG(14, 14))
	var cells []sdo.Geometry // more than a block of them, that make up a square
	for i := range 40 * 40 {
		x, y := float64(i%40-20), float64(i/40-20)
		cells = append(cells, sdo.Box{MinX: x, MinY: y, MaxX: x + 1, MaxY: y + 1}.Geometry())
	}
	shapes := gridShapes(rng, 600, 30, false)
	s.Load("t", "EPSG:4326", shapes...)
	s.Load("cells", "EPSG:4326", cells...)
	for where, north := range map[string]float64{"": 20, "n < 400": -10} {
		window := sdo.Box{MinX: -20, MinY: -20, MaxX: 20, MaxY: north}.Geometry()
		for _, name := range []string{"intersects", "within", "touches", "disjoint"} {
			got, _ := answerLines(s, func(l ...*layer.Layer) query.Query {
				return query.Window{Layer: l[0], In: l[1], InWhere: where, Relation: predicate(name), Options: query.Options{Fields: "n,0"}}
			}, "t", "cells")
			sameSet(t, name+" "+where, got, pairsWith(predicate(name), shapes, []sdo.Geometry{window}))
		}
	}
}

func TestClipCutsToTheWindow(t *testing.T) {
	s, rng := newStore(t), rand.New(rand.NewPCG(15, 15))
	shapes, window := gridShapes(rng, 500, 20, false), testgeom.Parse("POLYGON ((-9 -9,14 -7,3 15,-9 -9),(0 0,3 0,0 3,0 0))")
	s.Load("t", "", shapes...)
	var want []string
	for n := range shapes {
		cut := shapes[n]
		if matrix := filter.Relate(&shapes[n], &window); !filter.Intersects().Holds(matrix) {
			continue
		} else if !predicate("coveredby").Holds(matrix) {
			cut = sdo.Geometry{}
			new(overlay.Overlay).Intersection(&cut, overlay.Prepare(shapes[n]), overlay.Prepare(window))
		}
		want = append(want, fmt.Sprintf("%d|%s", n, cut))
	}
	got, _ := answerLines(s, func(l ...*layer.Layer) query.Query {
		return query.Window{Layer: l[0], Geometry: window, Clip: true}
	}, "t")
	for i := range got {
		_, got[i], _ = strings.Cut(got[i], "|") // the gid
	}
	sameSet(t, "clipped", got, want)

	// Half the world, which UTM cannot show, cuts a line on the central meridian.
	s.Load("t", "EPSG:32632", testgeom.Parse("LINESTRING (499000 0,503000 0)"))
	got, _ = answerLines(s, func(l ...*layer.Layer) query.Query {
		return query.Window{Layer: l[0], Box: &sdo.Box{MinX: 9, MinY: -90, MaxX: 180, MaxY: 90}, Clip: true,
			Options: query.Options{Fields: "round(length * 0.9996) = 3000", CRS: systemNamed("EPSG:4326")}}
	}, "t")
	sameSet(t, "half the world", got, []string{"true"})
}

func TestAWindowPagesByGID(t *testing.T) {
	s := newStore(t)
	s.Load("t", "", gridShapes(rand.New(rand.NewPCG(16, 16)), 3000, 100, true)...)
	for _, side := range []float64{10, 90} { // few features, and many
		ask := func(after *int64) []string {
			lines, _ := answerLines(s, func(l ...*layer.Layer) query.Query {
				return query.Window{Layer: l[0], Box: &sdo.Box{MinX: -side, MinY: -side, MaxX: side, MaxY: side}, Options: query.Options{Fields: "sdo_gid", After: after}}
			}, "t")
			return lines
		}
		all := ask(nil)
		if got := ask(new(testenv.Must(strconv.ParseInt(all[9], 10, 64)))); !slices.Equal(got, all[10:]) {
			t.Errorf("%d rows after the tenth of %d", len(got), len(all))
		}
	}
}

func TestAWindowGivesItsShapeInAnySystem(t *testing.T) {
	s := newStore(t)
	s.Load("t", "EPSG:4326", storetest.Parse("POLYGON ((0 0,1 0,1 1,0 1,0 0))", "POLYGON ((1 0,2 0,2 1,1 1,1 0))")...)
	s.Read(func(l ...*layer.Layer) {
		shape, err := (&query.Window{Layer: l[0], In: l[0]}).Shape(t.Context(), systemNamed("EPSG:3857"))
		if s.Check(err); shape.Kind() != sdo.KindPolygon || math.Round(shape.Box().MaxX) != 222639 {
			t.Errorf("got %.200s", shape)
		}
	}, "t")
	s.Load("t", "EPSG:32632", sdo.NewPoint(5e5, 5e6), sdo.NewPoint(6e5, 6e6))
	s.Read(func(l ...*layer.Layer) {
		world := query.Window{Layer: l[0], Box: &sdo.Box{MinX: -180, MinY: -90, MaxX: 180, MaxY: 90}, Options: query.Options{CRS: systemNamed("EPSG:4326")}}
		shape, err := world.Shape(t.Context(), systemNamed("EPSG:32632"))
		if s.Check(err); !shape.Box().Covers(sdo.Box{MinX: 5e5, MinY: 5e6, MaxX: 6e5, MaxY: 6e6}) {
			t.Errorf("the world in UTM is %v", shape.Box())
		}
	}, "t")
}
