package query_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"cartouche/filter"
	"cartouche/filter/ground"
	"cartouche/filter/overlay"
	"cartouche/index"
	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/internal/testgeom"
	"cartouche/layer"
	"cartouche/query"
	"cartouche/sdo"
)

// plainJoin answers questions about two planar layers with no index, one pair at a time.
type plainJoin struct {
	*storetest.Store
	left, right []sdo.Geometry
	plane       *ground.Space
}

func newPlainJoin(t *testing.T, left, right []sdo.Geometry) plainJoin {
	s := storetest.Open(t, filepath.Join(t.TempDir(), "t.db"))
	s.Load("a", "", left...)
	s.Load("b", "", right...)
	return plainJoin{s, left, right, testenv.Must(ground.NewSpace(nil))}
}

// eachPlainJoin runs a test with either side the larger, and on every kind of geometry.
func eachPlainJoin(t *testing.T, test func(plainJoin)) {
	rng := rand.New(rand.NewPCG(7, 7))
	few, many, all := gridShapes(rng, 60, 20, false), gridShapes(rng, 400, 20, false), storetest.Parse(append([]string{""}, testgeom.WKT...)...)
	for i, sides := range [][2][]sdo.Geometry{{few, many}, {many, few}, {few, gridShapes(rng, 5000, 20, true)}, {all, all}} {
		t.Run(fmt.Sprint(i), func(t *testing.T) { test(newPlainJoin(t, sides[0], sides[1])) })
	}
}

func (p plainJoin) ask(q query.Join) []string {
	p.T.Helper()
	lines, _ := answerLines(p.Store, func(l ...*layer.Layer) query.Query {
		q.Left, q.Right = l[0], l[1]
		return q
	}, "a", "b")
	return lines
}

func (p plainJoin) expect(q query.Join, want []string) {
	p.T.Helper()
	expectLines(p.T, fmt.Sprintf("%+v", q), p.ask(q), want)
}

func expectLines(t *testing.T, what string, got, want []string) {
	t.Helper()
	for i := range max(len(got), len(want)) {
		if i >= len(got) || i >= len(want) || got[i] != want[i] {
			t.Errorf("%s: %d rows, want %d; from row %d: %q, want %q", what, len(got), len(want), i, got[i:min(i+2, len(got))], want[i:min(i+2, len(want))])
			return
		}
	}
}

// matches lists the right features that meet each left one and pass a test.
func (p plainJoin) matches(on func(i, j int) bool) [][]int {
	matches := make([][]int, len(p.left))
	var tester filter.Tester
	for i, g := range p.left {
		a := filter.Prepare(g)
		for j := range p.right {
			if on(i, j) && a.Box().Intersects(p.right[j].Box()) && tester.Holds(filter.Intersects(), a, filter.Prepare(p.right[j])) {
				matches[i] = append(matches[i], j)
			}
		}
	}
	return matches
}

func anyPair(int, int) bool { return true }

func (p plainJoin) shared(i, j int) (g sdo.Geometry) {
	new(overlay.Overlay).Intersection(&g, overlay.Prepare(p.left[i]), overlay.Prepare(p.right[j]))
	return g
}

func (p plainJoin) overlap(i, j int) float32 {
	if p.left[i].Dimension() < 2 || p.right[j].Dimension() < 2 {
		return 0
	}
	return float32(p.plane.Area(new(p.shared(i, j))))
}

// firstBest returns the first of the candidates with the highest score.
func firstBest(candidates []int, score func(int) float32) int {
	best := candidates[0]
	for _, c := range candidates {
		if score(c) > score(best) {
			best = c
		}
	}
	return best
}

func TestASelfJoinEqualsAJoinWithACopy(t *testing.T) {
	shapes := gridShapes(rand.New(rand.NewPCG(9, 9)), 300, 20, false)
	p := newPlainJoin(t, shapes, shapes)
	for _, name := range []string{"intersects", "touches", "crosses", "equals", "contains", "T*T******"} {
		q := query.Join{Relation: testenv.Must(filter.ParsePredicate(name)), Options: query.Options{Fields: "left.sdo_gid,right.sdo_gid"}}
		itself, _ := answerLines(p.Store, func(l ...*layer.Layer) query.Query {
			q.Left, q.Right = l[0], l[0]
			return q
		}, "a")
		expectLines(t, name, itself, p.ask(q))
	}
}

func TestOuterJoinsEqualBruteForce(t *testing.T) {
	eachPlainJoin(t, func(p plainJoin) {
		for _, c := range []struct {
			where string
			left  func(i int) bool
			on    func(i, j int) bool
		}{
			{"", func(int) bool { return true }, anyPair},
			{"right.n % 3 = 0", func(int) bool { return true }, func(_, j int) bool { return j%3 == 0 }},
			{"left.n % 2 = 0 or right.n < 9", func(int) bool { return true }, func(i, j int) bool { return i%2 == 0 || j < 9 }},
			{"left.n % 2 = 0 and right.n > left.n", func(i int) bool { return i%2 == 0 }, func(i, j int) bool { return i%2 == 0 && j > i }},
		} {
			var pairs, alone, unmatched, one, oneOrNone, summaries, once []string
			matches := p.matches(c.on)
			rivals := make([][]int, len(p.right))
			for i := range matches {
				for _, j := range matches[i] {
					rivals[j] = append(rivals[j], i)
				}
			}
			for i, found := range matches {
				if !c.left(i) {
					continue
				}
				sum, own, ownSum := 0, 0, 0
				for _, j := range found {
					pairs, sum = append(pairs, fmt.Sprint(i, "|", j)), sum+j
					if firstBest(rivals[j], func(i int) float32 { return p.overlap(i, j) }) == i {
						own, ownSum = own+1, ownSum+j
					}
				}
				once = append(once, fmt.Sprint(i, "|", own, "|", ownSum))
				if len(found) == 0 {
					alone, unmatched = append(alone, fmt.Sprint(i, "|∅")), append(unmatched, fmt.Sprint(i))
					oneOrNone, summaries = append(oneOrNone, fmt.Sprint(i, "|∅")), append(summaries, fmt.Sprint(i, "|0|0|∅|∅"))
					continue
				}
				best := fmt.Sprint(i, "|", firstBest(found, func(j int) float32 { return p.overlap(i, j) }))
				one, oneOrNone = append(one, best), append(oneOrNone, best)
				summaries = append(summaries, fmt.Sprint(i, "|", len(found), "|", sum, "|", found[0], "|", found[len(found)-1]))
			}
			with := func(fields string) query.Options { return query.Options{Where: c.where, Fields: fields} }
			p.expect(query.Join{Unmatched: true, Options: with("n")}, unmatched)
			p.expect(query.Join{One: true, Options: with("left.n,right.n")}, one)
			p.expect(query.Join{One: true, KeepUnmatched: true, Options: with("left.n,right.n")}, oneOrNone)
			p.expect(query.Join{Options: summarizing("count,sum:n,min:n,max:right.n", with("n,count,sum_n,min_n,max_n"))}, summaries)
			p.expect(query.Join{Once: true, Options: summarizing("count,sum:n", with("n,count,sum_n"))}, once)
			inner := p.ask(query.Join{Options: with("left.n,right.n")})
			expectLines(p.T, "pairs", slices.Sorted(slices.Values(inner)), slices.Sorted(slices.Values(pairs)))
			p.expect(query.Join{KeepUnmatched: true, Options: with("left.n,right.n")}, append(inner, alone...))
		}
	})
}

func TestOneWithinADistanceIsTheNearest(t *testing.T) {
	eachPlainJoin(t, func(p plainJoin) {
		var want []string
		m := p.plane.Measurer()
		for i, g := range p.left {
			a, best, least := ground.Prepare(g), -1, float32(2.5)
			for j := range p.right {
				if d := float32(m.Distance(a, ground.Prepare(p.right[j]))); d < least || d == least && best < 0 {
					best, least = j, d
				}
			}
			if best >= 0 {
				want = append(want, fmt.Sprint(i, "|", best, "|", math.Round(float64(least)*10)))
			}
		}
		p.expect(query.Join{Within: "2.5", One: true, Options: query.Options{Fields: "left.n,right.n,cast(round(distance * 10) as integer)"}}, want)
	})
}

func numberIn(line string, field int) float64 {
	return testenv.Must(strconv.ParseFloat(strings.Split(line, "|")[field], 64))
}

func TestIntersectionsEqualOverlayingEachPair(t *testing.T) {
	eachPlainJoin(t, func(p plainJoin) {
		var want, large []string
		areas := make([]float64, len(p.left))
		for i, found := range p.matches(anyPair) {
			for _, j := range found {
				shared := p.shared(i, j)
				want = append(want, fmt.Sprint(i, "|", j, "|", shared))
				if areas[i] += p.plane.Area(&shared); p.plane.Area(&shared) > 1.01 {
					large = append(large, want[len(want)-1])
				}
			}
		}
		o := query.Options{Fields: "left.n,right.n,geometry", Sort: "left.n,right.n"}
		p.expect(query.Join{Intersection: true, Options: o}, want)
		o.Where = "area > 1.01"
		p.expect(query.Join{Intersection: true, Options: o}, large)
		p.expect(query.Join{Intersection: true, Options: query.Options{Where: "not (left_share between 0 and 1 and right_share between 0 and 1)"}}, nil)
		sums := p.ask(query.Join{Intersection: true, Options: query.Options{Summarize: "sum:area", Fields: "sum_area"}})
		for i, area := range areas {
			if math.Abs(numberIn(sums[i], 0)-area) > 1e-9 {
				p.T.Errorf("feature %d overlaps %s in all, want %v", i, sums[i], area)
			}
		}
	})
}

func TestErasingLeavesWhatNoMatchCovers(t *testing.T) {
	eachPlainJoin(t, func(p plainJoin) {
		got := map[int]sdo.Geometry{}
		for _, line := range p.ask(query.Join{Erase: true, Options: query.Options{Fields: "n,geometry"}}) {
			got[int(numberIn(line, 0))] = storetest.Parse(strings.TrimSuffix(strings.Split(line, "|")[1], "∅"))[0]
		}
		for i, found := range p.matches(anyPair) {
			rest, given := got[i]
			if len(found) == 0 && (!given || rest.String() != p.left[i].String()) {
				p.T.Errorf("%s meets nothing, but became %s", p.left[i], rest)
			}
			if len(found) == 0 || p.left[i].Dimension() == 1 { // where a cut line is rounded, it leaves those that it lay along
				continue
			}
			want := p.left[i]
			for _, j := range found {
				var next sdo.Geometry
				new(overlay.Overlay).Difference(&next, overlay.Prepare(want), overlay.Prepare(p.right[j]))
				want = next
			}
			if math.Abs(p.plane.Area(&rest)-p.plane.Area(&want)) > 1e-9 || given && rest.IsEmpty() || p.left[i].Dimension() == 0 && len(rest.XY) != len(want.XY) {
				p.T.Errorf("%s became %s, want %s", p.left[i], rest, want)
			}
		}
	})
}

func TestErasingALineThatIsCutAndRunsAlongAnother(t *testing.T) {
	p := newPlainJoin(t, storetest.Parse("LINESTRING (0 0,9 3)"),
		storetest.Parse("POLYGON ((-1 -1,1 -1,1 2,-1 2,-1 -1))", "LINESTRING (0 0,6 2)"))
	p.expect(query.Join{Erase: true, Options: query.Options{Fields: "geometry"}}, []string{"LINESTRING (6 2,9 3)"})
}

func TestSummariesSurviveADamagedPackAndEdits(t *testing.T) {
	rng := rand.New(rand.NewPCG(8, 8))
	p := newPlainJoin(t, gridShapes(rng, 200, 60, false), gridShapes(rng, 20_000, 60, true))
	p.SQL("delete from b_sdogeom where sdo_gid % 601 = 0; update b_sdogeom set sdo_x1 = -sdo_x1 where sdo_gid % 599 = 0")
	for _, q := range []query.Join{
		{Options: query.Options{Summarize: "count,sum:n / 7,mean:1 / (n + 1)"}},
		{Options: query.Options{Summarize: "sum:n / 7"}, Once: true},
		{KeepUnmatched: true},
	} {
		want := p.ask(q)
		for _, path := range testenv.Must(filepath.Glob(filepath.Join(p.Cache, "*.pack"))) {
			pack := testenv.Must(os.ReadFile(path))
			pack[len(pack)/2] ^= 1
			p.Check(os.WriteFile(path, pack, 0o600))
		}
		p.expect(q, want)
		p.ForgetPacks()
		p.expect(q, want)
	}
}

func TestALimitStopsAnOuterJoinAnywhere(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 9))
	p := newPlainJoin(t, gridShapes(rng, 20_000, 60, true), gridShapes(rng, 100, 60, false))
	q := query.Join{KeepUnmatched: true, Options: query.Options{Fields: "left.n,right.n"}}
	all := p.ask(q)
	for _, limit := range []int{0, 1, len(all) / 2, len(all) - 1} {
		q.Limit = new(int64(limit))
		p.expect(q, all[:limit])
	}
}

// joinedLayers returns a grid of round areas, and roads or points strewn over it.
func joinedLayers(tb testing.TB, n, vertices int) (areas, strewn sdo.Source) {
	rng := rand.New(rand.NewPCG(1, 1))
	shapes := [2][]sdo.Geometry{make([]sdo.Geometry, 400), make([]sdo.Geometry, n)}
	for i := range shapes[0] {
		x, y := float64(i%20), float64(i/20)
		shapes[0][i].AddPath(sdo.KindPolygon, sdo.AppendCircle(nil, sdo.Point{X: x, Y: y + .5}, sdo.Point{X: x + .5, Y: y}, sdo.Point{X: x + 1, Y: y + .5})...)
	}
	for i := range shapes[1] {
		path := []sdo.Point{{X: 20 * rng.Float64(), Y: 20 * rng.Float64()}}
		for last := path[0]; len(path) < vertices; path = append(path, last) {
			last.X, last.Y = last.X+rng.Float64()/200, last.Y+rng.NormFloat64()/400
		}
		shapes[1][i].AddPath(sdo.Kind(min(vertices, 2)), path...)
	}
	var layers [2]*index.Packed
	for i := range layers {
		schema, rows := storetest.Numbered("EPSG:4326", shapes[i]...)
		layers[i] = testenv.Must(index.NewPacked(tb.Context(), "t", schema, func(add func(*sdo.Batch) error) error { return add(rows) }))
		tb.Cleanup(layers[i].Close)
	}
	return layers[0], layers[1]
}

func largeJoins(tb testing.TB, n int) map[string]query.Join {
	areas, points := joinedLayers(tb, n, 1)
	_, roads := joinedLayers(tb, n, 20)
	return map[string]query.Join{
		"count":        {Left: areas, Right: points, Options: query.Options{Summarize: "count"}},
		"sum":          {Left: areas, Right: points, Options: query.Options{Summarize: "sum:n"}},
		"once":         {Left: areas, Right: points, Options: query.Options{Summarize: "count"}, Once: true},
		"one":          {Left: points, Right: areas, One: true, KeepUnmatched: true, Options: query.Options{Fields: "left.n,right.n"}},
		"intersection": {Left: roads, Right: areas, Intersection: true},
	}
}

func summarizing(list string, o query.Options) query.Options {
	o.Summarize = list
	return o
}

func runPlan(tb testing.TB, plan *query.Plan) {
	if err := plan.Each(tb.Context(), func(*sdo.Batch) error { return nil }); err != nil {
		tb.Fatal(err)
	}
}

func TestJoinsAllocateNothingForAPair(t *testing.T) {
	const n = 40_000
	for name, q := range largeJoins(t, n) {
		plan := testenv.Must(q.Plan())
		if allocations := testing.AllocsPerRun(1, func() { runPlan(t, plan) }); allocations > n/2 {
			t.Errorf("%s: %v allocations for %d features", name, allocations, n)
		}
	}
}

func BenchmarkLargeJoins(b *testing.B) {
	for name, q := range largeJoins(b, 300_000) {
		b.Run(name, func(b *testing.B) {
			for plan := testenv.Must(q.Plan()); b.Loop(); {
				runPlan(b, plan)
			}
		})
	}
}
