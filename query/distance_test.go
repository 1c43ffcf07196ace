package query_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"cartouche/crs"
	"cartouche/filter/ground"
	"cartouche/index"
	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/internal/testgeom"
	"cartouche/layer"
	"cartouche/query"
	"cartouche/sdo"
)

// place is where random shapes are put: a unit of their grid is so much in a system.
type place struct {
	name, system string
	centre, unit sdo.Point
	reach        float64 // that pairs a fair share of them
}

func places() []place {
	return []place{
		{"plane", "", sdo.Point{}, sdo.Point{X: 1, Y: 1}, 3},
		{"town", "EPSG:4326", sdo.Point{X: 25, Y: 65}, sdo.Point{X: 0.002, Y: 0.001}, 500},
		{"180", "EPSG:4326", sdo.Point{X: 180, Y: -17}, sdo.Point{X: 0.01, Y: 0.01}, 4000},
		{"pole", "EPSG:4326", sdo.Point{Y: 89.8}, sdo.Point{X: 4, Y: 0.002}, 3000},
		{"world", "EPSG:4326", sdo.Point{}, sdo.Point{X: 4, Y: 1}, 900_000},
		{"mercator", "EPSG:3857", sdo.Point{X: 1e6, Y: 1e7}, sdo.Point{X: 300, Y: 300}, 400},
		{"utm", "EPSG:32632", sdo.Point{X: 4e5, Y: 5.5e6}, sdo.Point{X: 100, Y: 100}, 350},
	}
}

// shapes returns random shapes. Of those past 180°, every other is written from -180°.
func (p place) shapes(rng *rand.Rand, n int, pointsOnly bool) []sdo.Geometry {
	shapes := gridShapes(rng, n, 40, pointsOnly)
	for i := range shapes {
		xy := shapes[i].XY
		for j, v := range xy {
			xy[j] = sdo.Point{X: p.centre.X + v.X*p.unit.X, Y: p.centre.Y + max(-85, min(v.Y, 85))*p.unit.Y}
		}
		for j, turn := 0, p.system == "EPSG:4326" && i%2 == 0 && sdo.BoxOf(xy).MinX > 180; turn && j < len(xy); j++ {
			xy[j].X -= 360
		}
	}
	return shapes
}

func (p place) distance(d float64) string {
	if p.system == "" {
		return fmt.Sprint(d)
	}
	return fmt.Sprint(d, "m")
}

// distances measures every pair, with no index.
func (p place) distances(left, right []sdo.Geometry) [][]float64 {
	var system *crs.CRS
	if p.system != "" {
		system = testenv.Must(crs.Parse(p.system))
	}
	measurer, all := testenv.Must(ground.NewSpace(system)).Measurer(), make([][]float64, len(left))
	var shapes []*ground.Shape
	for _, g := range right {
		shapes = append(shapes, ground.Prepare(g))
	}
	for i := range left {
		a := ground.Prepare(left[i])
		for _, b := range shapes {
			d := measurer.Distance(a, b)
			if system != nil {
				d = math.Round(d*1e6) / 1e6
			}
			all[i] = append(all[i], d)
		}
	}
	return all
}

func newStore(t *testing.T) *storetest.Store {
	return storetest.Open(t, filepath.Join(t.TempDir(), "t.db"))
}

func sameSet(t *testing.T, what string, got, want []string) {
	t.Helper()
	if got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)); len(want) == 0 {
		t.Errorf("%s: nothing is expected, so nothing is shown", what)
	}
	for i := range max(len(got), len(want)) {
		if i >= len(got) || i >= len(want) || got[i] != want[i] {
			t.Errorf("%s: %d rows, want %d; they part at %q and %q", what, len(got), len(want), got[min(i, len(got)):min(i+1, len(got))], want[min(i, len(want)):min(i+1, len(want))])
			return
		}
	}
}

func spelled(d float64) string {
	return string((&sdo.Column{Type: sdo.Real, Reals: []float64{d}}).AppendText(nil, 0))
}

func TestWithinEqualsBruteForce(t *testing.T) {
	s := newStore(t)
	for i, p := range places() {
		for _, pointsOnly := range []bool{false, true} {
			rng := rand.New(rand.NewPCG(7, uint64(i)))
			many, few := p.shapes(rng, 1100, pointsOnly), p.shapes(rng, 12, false)
			if many[5] = sdo.NewPoint(p.centre.X, 1e12); i%2 == 0 { // not on the Earth
				few[5] = sdo.NewPoint(1e13, -1e12)
			}
			s.Load("many", p.system, many...)
			s.Load("few", p.system, few...)
			var pairs, near []string
			for i, distances := range p.distances(many, few) {
				for j, d := range distances {
					if d <= p.reach {
						pairs = append(pairs, fmt.Sprintf("%d|%d", i, j))
					}
				}
				if d := slices.Min(distances); d <= p.reach {
					near = append(near, fmt.Sprintf("%d|%s", i, spelled(d)))
				}
			}
			s.ForgetPacks()
			got, _ := answerLines(s, func(l ...*layer.Layer) query.Query {
				return query.Join{Left: l[0], Right: l[1], Within: p.distance(p.reach), Options: query.Options{Fields: "left.n,right.n"}}
			}, "many", "few")
			sameSet(t, p.name+" join", got, pairs)
			got, _ = answerLines(s, func(l ...*layer.Layer) query.Query {
				return query.Window{Layer: l[0], In: l[1], Within: p.distance(p.reach), Options: query.Options{Fields: "n,distance"}}
			}, "many", "few")
			sameSet(t, p.name+" window", got, near)
		}
	}
}

func TestAWindowWithinADistanceFindsTheSameThroughTiles(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		for i, p := range places() {
			rng := rand.New(rand.NewPCG(8, uint64(i)))
			shapes, centre := p.shapes(rng, 1500, true), sdo.NewPoint(p.centre.X, p.centre.Y)
			s.Load("t", p.system, shapes...)
			s.ForgetPacks()
			var want []string
			for n, d := range p.distances([]sdo.Geometry{centre}, shapes)[0] {
				if d <= p.reach {
					want = append(want, strconv.Itoa(n))
				}
			}
			got, report := answerLines(s, func(l ...*layer.Layer) query.Query {
				return query.Window{Layer: l[0], Geometry: centre, Within: p.distance(p.reach), Options: query.Options{Fields: "n"}}
			}, "t")
			if sameSet(t, p.name, got, want); p.name == "town" && report.Layers[0].From != index.FromTiles {
				t.Errorf("the layer was read from %s", report.Layers[0].From)
			}
		}
	})
}

// nearestLines ranks the targets that count for each probe.
func nearestLines(distances [][]float64, k int, counts func(i, j int, d float64) bool) (lines []string) {
	for i, row := range distances {
		var order []int
		for j, d := range row {
			if !math.IsInf(d, 1) && counts(i, j, d) {
				order = append(order, j)
			}
		}
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(row[a], row[b]) })
		for rank, j := range order[:min(k, len(order))] {
			lines = append(lines, fmt.Sprintf("%d|%d|%s|%d", i, j, spelled(row[j]), rank+1))
		}
	}
	return lines
}

func TestNearestEqualsBruteForce(t *testing.T) {
	s := newStore(t)
	for i, p := range places() {
		rng := rand.New(rand.NewPCG(9, uint64(i)))
		probes, targets := p.shapes(rng, 25, i%3 == 0), p.shapes(rng, 1100, i%2 == 0)
		if p.system != "" {
			probes[5], targets[5] = sdo.NewPoint(p.centre.X, 1e12), sdo.NewPoint(p.centre.X, -1e12) // not on the Earth
		}
		s.Load("probes", p.system, probes...)
		s.Load("targets", p.system, targets...)
		distances := p.distances(probes, targets)
		for _, c := range []struct {
			k          int
			where, max string
			counts     func(i, j int, d float64) bool
		}{
			{1, "", "", func(int, int, float64) bool { return true }},
			{70, "", "", func(int, int, float64) bool { return true }},
			{5000, "", p.distance(p.reach), func(_, _ int, d float64) bool { return d <= p.reach }},
			{3, "right.n > 1090 and left.n between 3 and 20", "", func(i, j int, _ float64) bool { return j > 1090 && i >= 3 && i <= 20 }},
			{3, "mod(right.n, 25) = left.n or left.n = 2", "", func(i, j int, _ float64) bool { return j%25 == i || i == 2 }},
			{4, fmt.Sprint("distance > 0 and right.n <> left.n and distance <= ", 2*p.reach), "", func(i, j int, d float64) bool { return d > 0 && i != j && d <= 2*p.reach }},
		} {
			got, _ := answerLines(s, func(l ...*layer.Layer) query.Query {
				return query.Nearest{From: l[0], Layer: l[1], K: c.k, Max: c.max, Options: query.Options{Where: c.where, Fields: "left.n,right.n,distance,rank"}}
			}, "probes", "targets")
			sameSet(t, fmt.Sprint(p.name, " k=", c.k, " ", c.where), got, nearestLines(distances, c.k, c.counts))
		}
		point := probes[1].XY[0]
		got, _ := answerLines(s, func(l ...*layer.Layer) query.Query {
			return query.Nearest{Layer: l[0], Point: point, K: 9, Options: query.Options{Where: "mod(n, 7) = 1", Fields: "0,n,distance,rank"}}
		}, "targets")
		want := nearestLines(p.distances([]sdo.Geometry{sdo.NewPoint(point.X, point.Y)}, targets), 9, func(_, j int, _ float64) bool { return j%7 == 1 })
		if !slices.Equal(got, want) {
			t.Errorf("%s from a point: got %q, want %q", p.name, got, want)
		}
	}
}

func TestNearestIsTheSameAfterEdits(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		rng, p := rand.New(rand.NewPCG(10, 10)), places()[4]
		s.Load("t", p.system, p.shapes(rng, 1500, false)...)
		self := func(l ...*layer.Layer) query.Query {
			return query.Nearest{From: l[0], Layer: l[0], K: 3, Options: query.Options{Fields: "left.sdo_gid,right.sdo_gid,distance,rank"}}
		}
		fromPoint := func(l ...*layer.Layer) query.Query {
			return query.Nearest{Layer: l[0], K: 400, Options: query.Options{Where: "mod(n, 2) = 0"}}
		}
		answerLines(s, fromPoint, "t")
		s.SQL("delete from t_sdogeom where sdo_gid < 30; delete from t where sdo_gid < 30")
		s.Check(s.Write(func(tx *layer.Tx) error {
			schema, rows := storetest.Numbered(p.system, p.shapes(rng, 60, false)...)
			_, err := tx.Insert(t.Context(), "t", schema, rows)
			return err
		}))
		got, report := answerLines(s, self, "t")
		gotPoint, _ := answerLines(s, fromPoint, "t")
		s.ForgetPacks()
		want, _ := answerLines(s, self, "t")
		wantPoint, _ := answerLines(s, fromPoint, "t")
		if report.Layers[0].Edits == 0 || len(want) < 4000 || !slices.Equal(got, want) || !slices.Equal(gotPoint, wantPoint) {
			t.Errorf("with %d edits: %d and %d rows, which differ from a fresh pack's %d and %d", report.Layers[0].Edits, len(got), len(gotPoint), len(want), len(wantPoint))
		}
		for _, line := range got {
			if gids := strings.Split(line, "|"); gids[0] == gids[1] {
				t.Fatalf("a feature is its own neighbour: %s", line)
			}
		}
	})
}

func TestNearestTakesEveryKindOfGeometry(t *testing.T) {
	s, p := newStore(t), places()[1]
	shapes := storetest.Parse(append(slices.Clone(testgeom.WKT), "")...)
	s.Load("t", p.system, shapes...)
	got, _ := answerLines(s, func(l ...*layer.Layer) query.Query {
		return query.Nearest{From: l[0], Layer: l[0], K: 99, Options: query.Options{Fields: "left.n,right.n,distance,rank"}}
	}, "t")
	sameSet(t, "all", got, nearestLines(p.distances(shapes, shapes), 99, func(i, j int, _ float64) bool { return i != j }))
}

func BenchmarkDistances(b *testing.B) {
	rng, town := rand.New(rand.NewPCG(17, 17)), place{system: "EPSG:4326", centre: sdo.Point{X: 5, Y: 52}, unit: sdo.Point{X: 0.005, Y: 0.005}}
	open := func(shapes []sdo.Geometry) sdo.Source {
		schema, rows := storetest.Numbered(town.system, shapes...)
		l := testenv.Must(index.NewPacked(b.Context(), "t", schema, func(add func(*sdo.Batch) error) error { return add(rows) }))
		b.Cleanup(l.Close)
		return l
	}
	points, shapes := open(scattered(rng, 20_000, sdo.Box{MinX: 4.8, MinY: 51.8, MaxX: 5.2, MaxY: 52.2})), open(town.shapes(rng, 500, false))
	for name, q := range map[string]query.Query{
		"within":  query.Join{Left: points, Right: shapes, Within: "500m"},
		"nearest": query.Nearest{From: points, Layer: shapes, K: 5},
	} {
		b.Run(name, func(b *testing.B) {
			for plan := testenv.Must(q.Plan()); b.Loop(); {
				testenv.Must(plan.Count(b.Context()))
			}
		})
	}
}
