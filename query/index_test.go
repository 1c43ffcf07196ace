package query_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cartouche/filter"
	"cartouche/index"
	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/internal/testgeom"
	"cartouche/layer"
	"cartouche/query"
	"cartouche/query/plan"
	"cartouche/sdo"
)

// answerLines runs a query on the named layers.
func answerLines(s *storetest.Store, ask func(layers ...*layer.Layer) query.Query, names ...string) (lines []string, report plan.Report) {
	s.T.Helper()
	s.Read(func(layers ...*layer.Layer) {
		p, err := ask(layers...).Plan()
		s.Check(err)
		s.Check(p.Each(s.T.Context(), func(rows *sdo.Batch) error {
			lines = append(lines, storetest.Lines(rows)...)
			return nil
		}))
		report = p.Report
	}, names...)
	return lines, report
}

func gridShapes(rng *rand.Rand, n, span int, pointsOnly bool) []sdo.Geometry {
	shapes := make([]sdo.Geometry, n)
	for i := range shapes {
		switch g := testgeom.Random(rng, span); {
		case pointsOnly:
			shapes[i] = sdo.NewPoint(g.XY[0].X, g.XY[0].Y)
		case i%97 == 0:
			shapes[i] = storetest.Parse("", "POINT EMPTY")[rng.IntN(2)]
		default:
			shapes[i] = g
		}
	}
	return shapes
}

func someRelations() (relations []filter.Relation) {
	for name := range strings.FieldsSeq("intersects contains within covers coveredby touches crosses overlaps equals disjoint FF*F0****") {
		relations = append(relations, testenv.Must(filter.ParsePredicate(name)))
	}
	for name := range strings.FieldsSeq("INSIDE TOUCH+CONTAINS OVERLAPBDYDISJOINT") {
		relations = append(relations, testenv.Must(filter.ParseMask(name)))
	}
	return relations
}

// matricesOf relates every pair, with no index. A null geometry has no matrix.
func matricesOf(left, right []sdo.Geometry) map[[2]int]filter.Matrix {
	matrices := map[[2]int]filter.Matrix{}
	for i := range left {
		for j := range right {
			if !left[i].IsNull() && !right[j].IsNull() {
				matrices[[2]int{i, j}] = filter.Relate(&left[i], &right[j])
			}
		}
	}
	return matrices
}

func TestJoinsEqualBruteForce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		rng := rand.New(rand.NewPCG(3, 3))
		for _, pointsOnly := range []bool{false, true} {
			many, few := gridShapes(rng, 1300, 30, pointsOnly), gridShapes(rng, 40, 30, false)
			s.Load("many", "", many...)
			s.Load("few", "", few...)
			matrices := matricesOf(many, few)
			for _, relation := range someRelations() {
				var want []string
				for pair, matrix := range matrices {
					if relation.Holds(matrix) {
						want = append(want, fmt.Sprintf("%d|%d", pair[0], pair[1]))
					}
				}
				got, _ := answerLines(s, func(l ...*layer.Layer) query.Query {
					return query.Join{Left: l[0], Right: l[1], Relation: relation, Options: query.Options{Fields: "left.n,right.n"}}
				}, "many", "few")
				s.ForgetPacks()
				swapped, _ := answerLines(s, func(l ...*layer.Layer) query.Query {
					return query.Join{Left: l[1], Right: l[0], Relation: relation.Converse(), Options: query.Options{Fields: "right.n,left.n"}}
				}, "many", "few")
				if !slices.Equal(got, swapped) {
					t.Errorf("%s: other rows, or another order, when swapped and with no pack", relation)
				}
				if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
					t.Errorf("%s: %d pairs, want %d", relation, len(got), len(want))
				}
			}
		}
	})
}

func TestWindowsEqualBruteForceAtAnyLevel(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		rng, relations := rand.New(rand.NewPCG(4, 4)), someRelations()
		origins := map[index.Origin]int{}
		for _, system := range []string{"", "EPSG:4326", "EPSG:3857"} {
			shapes := gridShapes(rng, 400, 40, false)
			shapes[1] = testgeom.Parse("LINESTRING (-1e15 3,-200 95,1e-30 1e300)") // out of every bound
			s.Load("t", system, shapes...)
			for _, level := range []int{-1, 0, 3, 9, 20, 31} {
				if level >= 0 {
					s.SQL(fmt.Sprint("update t_sdolayer set sdo_level = ", level))
				}
				for try := range 10 {
					window, relation := testgeom.Random(rng, 40), relations[rng.IntN(len(relations))*(try%2)]
					var want []string
					for n := range shapes {
						if !shapes[n].IsNull() && relation.Holds(filter.Relate(&shapes[n], &window)) && n != 1 {
							want = append(want, fmt.Sprint(n))
						}
					}
					got, report := answerLines(s, func(l ...*layer.Layer) query.Query {
						return query.Window{Layer: l[0], Geometry: window, Relation: relation, Options: query.Options{Fields: "n", Where: "n <> 1"}}
					}, "t")
					if origins[report.Layers[0].From]++; !slices.Equal(got, want) {
						t.Fatalf("%q, level %d, from %s: %s %s gave %v, want %v", system, level, report.Layers[0].From, relation, window, got, want)
					}
					if level >= 0 {
						s.ForgetPacks()
					}
				}
				got, _ := answerLines(s, func(l ...*layer.Layer) query.Query {
					return query.Window{Layer: l[0], Geometry: sdo.NewPoint(-1e15, 3), Options: query.Options{Fields: "n"}}
				}, "t")
				if !slices.Equal(got, []string{"1"}) {
					t.Errorf("%q, level %d: a window out of bounds gave %v", system, level, got)
				}
			}
		}
		if origins[index.FromPack] == 0 || origins[index.FromTiles] == 0 {
			t.Errorf("the windows were answered from %v", origins)
		}
	})
}

func TestEditsKeepTheOrderOfAFreshPack(t *testing.T) {
	s := storetest.Open(t, filepath.Join(t.TempDir(), "t.db"))
	rng := rand.New(rand.NewPCG(5, 5))
	s.Load("t", "", gridShapes(rng, 3000, 25, false)...)
	s.SQL(`delete from t_sdogeom where sdo_gid % 61 = 0; update t_sdogeom set sdo_x1 = -sdo_x1 where sdo_gid % 59 = 0; update t set n = -n where sdo_gid % 67 = 0;
		insert into t_sdogeom (sdo_gid, sdo_eseq, sdo_etype, sdo_seq, sdo_x1, sdo_y1) values (5000, 0, 1, 0, 0, 0), (5001, 0, 1, 0, -999, -999)`)
	selfJoin := func(l ...*layer.Layer) query.Query {
		return query.Join{Left: l[0], Right: l[1], Options: query.Options{Fields: "left.sdo_gid,right.n"}}
	}
	got, report := answerLines(s, selfJoin, "t", "t")
	s.ForgetPacks()
	if want, _ := answerLines(s, selfJoin, "t", "t"); report.Layers[0].Edits == 0 || !slices.Equal(got, want) {
		t.Errorf("with %d edits over a pack: %d rows, which differ from a fresh pack's %d", report.Layers[0].Edits, len(got), len(want))
	}
}

func TestADamagedPackCostsTimeOnly(t *testing.T) {
	s := storetest.Open(t, filepath.Join(t.TempDir(), "t.db"))
	rng := rand.New(rand.NewPCG(6, 6))
	s.Load("t", "", gridShapes(rng, 20_000, 2000, true)...)
	selfJoin := func(l ...*layer.Layer) query.Query { return query.Join{Left: l[0], Right: l[1]} }
	want, _ := answerLines(s, selfJoin, "t", "t")
	path := testenv.Must(filepath.Glob(filepath.Join(s.Cache, "*.pack")))[0]
	whole, rebuilt := testenv.Must(os.ReadFile(path)), 0
	for try := range 12 {
		damaged := slices.Clone(whole)
		damaged[(try+1)*(len(whole)-1)/12] ^= 1 << rng.IntN(8)
		s.Check(os.WriteFile(path, damaged, 0o600))
		got, report := answerLines(s, selfJoin, "t", "t")
		if !slices.Equal(got, want) {
			t.Fatalf("try %d gave %d rows, want %d", try, len(got), len(want))
		}
		if report.Layers[0].From == index.FromTables {
			rebuilt++
		}
	}
	if rebuilt < 8 {
		t.Errorf("only %d of the damaged packs were noticed", rebuilt)
	}
}

func TestALargeWindowInSpatialOrder(t *testing.T) {
	s := storetest.Open(t, filepath.Join(t.TempDir(), "t.db"))
	s.Load("t", "", gridShapes(rand.New(rand.NewPCG(7, 7)), 30_000, 500, true)...)
	s.SQL("update t_sdogeom set sdo_x1 = -sdo_x1 where sdo_gid % 300 = 0")
	window := func(spatial bool) []string {
		lines, _ := answerLines(s, func(l ...*layer.Layer) query.Query {
			return query.Window{Layer: l[0], Box: &sdo.Box{MinX: -400, MinY: -400, MaxX: 400, MaxY: 400}, Options: query.Options{SpatialOrder: spatial}}
		}, "t")
		return lines
	}
	edited, byGID := window(true), window(false)
	s.ForgetPacks()
	if slices.Equal(edited, byGID) || !slices.Equal(edited, window(true)) {
		t.Error("the order is not spatial, or depends on the pack")
	}
	if !slices.Equal(slices.Sorted(slices.Values(edited)), slices.Sorted(slices.Values(byGID))) {
		t.Errorf("%d rows in spatial order differ from the %d in gid order", len(edited), len(byGID))
	}
}
