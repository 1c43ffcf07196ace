package query_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"cartouche/filter"
	"cartouche/internal/storetest"
	"cartouche/layer"
	"cartouche/query"
	"cartouche/query/plan"
	"cartouche/sdo"
)

func shiftedEast(g sdo.Geometry, degrees float64) sdo.Geometry {
	g = g.Clone()
	for i := range g.XY {
		g.XY[i].X += degrees
	}
	return g
}

// Shapes around 0° are moved to 180°, each in a turn of its own, and must keep their relations.
func TestRelationsAreTheSameAround180(t *testing.T) {
	s, rng := storetest.Open(t, filepath.Join(t.TempDir(), "store.db")), rand.New(rand.NewPCG(1, 80))
	point := func() sdo.Point { return sdo.Point{X: float64(rng.IntN(17) - 8), Y: float64(rng.IntN(7))} }
	windows := storetest.Parse("POLYGON ((-4 1,4 1,4 5,0 3,-4 5,-4 1))", "LINESTRING (-3 2,3 2)", "POINT (2 2)")
	for _, size := range []int{200, 6000} { // a small search, and one that is shared out
		home, moved := make([]sdo.Geometry, size), make([]sdo.Geometry, size)
		for i := range home {
			home[i] = sdo.BoxOf([]sdo.Point{point(), point()}[rng.IntN(2):]).Geometry()
			moved[i] = shiftedEast(home[i], float64(180-360*rng.IntN(2)))
		}
		s.Load("home", "EPSG:4326", home...)
		s.Load("moved", "EPSG:4326", moved...)
		for _, shape := range windows {
			there := shiftedEast(shape, 180)
			s.Load("shape", "EPSG:4326", there)
			check := func(name, condition string, want []string, relation filter.Relation, within string) {
				for path, ask := range map[string]func(l ...*layer.Layer) query.Query{
					"window": func(l ...*layer.Layer) query.Query {
						return query.Window{Layer: l[0], Geometry: there, Relation: relation, Within: within, Options: query.Options{Fields: "n"}}
					},
					"condition": func(l ...*layer.Layer) query.Query {
						return query.Export{Layer: l[0], Options: query.Options{Fields: "n", Where: "n >= 0 and " + condition}}
					},
					"join": func(l ...*layer.Layer) query.Query {
						options := query.Options{Fields: "left.n", Sort: "left.n"}
						return query.Join{Left: l[0], Right: l[1], Relation: relation, Within: within, Options: options}
					},
				} {
					if got, _ := answerLines(s, ask, "moved", "shape"); !slices.Equal(got, want) {
						t.Errorf("%s %s by %s: %d features, not %d", name, there, path, len(got), len(want))
					}
				}
			}
			for name := range strings.FieldsSeq("intersects disjoint within contains coveredby touches crosses overlaps") {
				var want []string
				for i := range home {
					if predicate(name).Holds(filter.Relate(&home[i], &shape)) {
						want = append(want, strconv.Itoa(i))
					}
				}
				check(name, fmt.Sprintf("%s(geometry, %s)", name, there), want, predicate(name), "")
			}
			near, _ := answerLines(s, func(l ...*layer.Layer) query.Query {
				return query.Window{Layer: l[0], Geometry: shape, Within: "150km", Options: query.Options{Fields: "n"}}
			}, "home")
			check("near", fmt.Sprintf("distance(%s, geometry) <= 150000", there), near, filter.Intersects(), "150km")
		}
	}
}

func TestAConditionOnAPlaceUsesTheIndex(t *testing.T) {
	s := storetest.Open(t, filepath.Join(t.TempDir(), "store.db"))
	s.Load("a", "EPSG:4326", scattered(rand.New(rand.NewPCG(1, 2)), 3000, sdo.Box{MaxX: 50, MaxY: 50})...)
	for _, condition := range []string{"s_intersects(geometry, bbox(1,1,4,4))", "n > 5 and contains(bbox(1,1,4,4), geometry)",
		"dwithin(geometry, point(2, 2), '200km')", "distance(geometry, point(2, 2)) < 200000"} {
		ask := func(condition string) ([]string, plan.Report) {
			return answerLines(s, func(l ...*layer.Layer) query.Query {
				return query.Export{Layer: l[0], Options: query.Options{Where: condition}}
			}, "a")
		}
		got, report := ask(condition)
		want, _ := ask("(" + condition + ") or n < 0")
		if len(got) == 0 || !slices.Equal(got, want) || report.Counts == nil || report.Counts.Candidates > 100 {
			t.Errorf("%s gives %d features, not %d, after\n%s", condition, len(got), len(want), report)
		}
	}
}
