package plan

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"cartouche/expr"
	"cartouche/filter"
	"cartouche/filter/ground"
	"cartouche/internal/testgeom"
	"cartouche/sdo"
)

// shapeValues returns rows with the columns id and g, after a prefix.
func shapeValues(prefix string, shapes []sdo.Geometry) Side {
	table := new(Table)
	table.Add(prefix+"id", expr.Type{Type: sdo.Integer})
	g := table.Add(prefix+"g", expr.Type{Type: sdo.WKB})
	data := table.NewValues()
	for i := range shapes {
		data[0].AppendInt(int64(i))
		data[1].AppendGeometry(&shapes[i])
	}
	return Side{&Values{Table: table, Data: data, N: len(shapes)}, Ref(g)}
}

func scattered(rng *rand.Rand, n, span int, points bool) []sdo.Geometry {
	shapes := make([]sdo.Geometry, n)
	for i := range shapes {
		if g := testgeom.Random(rng, span); points {
			shapes[i] = sdo.NewPoint(g.XY[0].X, g.XY[0].Y)
		} else if i%50 > 0 {
			shapes[i] = g
		}
	}
	return shapes
}

func TestRowsWithNoIndexJoinInTheirOrder(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 9))
	measurer := sure(ground.NewSpace(nil)).Measurer()
	for _, c := range []struct {
		probes, targets int
		points          bool
	}{{700, 30, false}, {40, 1500, false}, {300, 900, true}} {
		probes, targets := scattered(rng, c.probes, 150, c.points), scattered(rng, c.targets, 150, false)
		for _, name := range []string{"intersects", "within", "disjoint", "near"} {
			j := &SpatialJoin{Left: shapeValues("l", probes), Right: shapeValues("r", targets), Planar: true}
			holds := func(a, b sdo.Geometry) bool { return j.Relation.Holds(filter.Relate(&a, &b)) }
			if name == "near" {
				j.Within = new(2.5)
				holds = func(a, b sdo.Geometry) bool { return measurer.Within(ground.Prepare(a), ground.Prepare(b), 2.5) }
			} else {
				j.Relation = sure(filter.ParsePredicate(name))
			}
			var want []string
			for l, a := range probes {
				for r, b := range targets {
					if !a.IsNull() && !b.IsNull() && holds(a, b) {
						want = append(want, fmt.Sprint(l, " ", r))
					}
				}
			}
			if got := sure(resultLines(t, j, 0, "lid", "rid")); !slices.Equal(got, want) {
				t.Errorf("%s of %+v: %d pairs, want %d", name, c, len(got), len(want))
			}
			for side, id := range []string{"lid", "rid"} {
				var matched []int
				for _, pair := range want {
					matched = append(matched, sure(strconv.Atoi(strings.Fields(pair)[side])))
				}
				slices.Sort(matched)
				once := *j
				held := []*Side{&once.Left, &once.Right}[side]
				hold := NewHold(held.Input)
				held.Input = hold
				got := sure(resultLines(t, &Semi{Matches: Matches{Of: hold, Pairs: &once}}, 0, id))
				if fmt.Sprint(got) != fmt.Sprint(slices.Compact(matched)) {
					t.Errorf("%s of %+v: the %s with a match are %v, want %v", name, c, id, got, matched)
				}
			}
		}
	}
}

// The rings are so many and so large that the dictionary is emptied on the way.
func TestSharedGeometriesGiveEachPairItsOwnValue(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	var rings, points []sdo.Geometry
	for i := range 60 {
		var ring sdo.Geometry
		var path []sdo.Point
		for k := range 5000 {
			sin, cos := math.Sincos(float64(k) / 5000 * 2 * math.Pi)
			radius := 7 + rng.Float64()
			path = append(path, sdo.Point{X: float64(10*i) + radius*cos, Y: radius * sin})
		}
		ring.AddPath(sdo.KindPolygon, append(path, path[0])...)
		rings = append(rings, ring)
	}
	for i := range 3000 {
		points = append(points, sdo.NewPoint(float64(i)/5, 20*rng.Float64()-10))
	}
	left, right := shapeValues("l", points), shapeValues("r", nil)
	stored := right.Input.(*Values)
	right.Shape = Ref(stored.Table.Add("ring", expr.Type{Type: sdo.Shape}))
	stored.Data, stored.N = stored.Table.NewValues(), len(rings)
	for i := range rings {
		stored.Data[0].AppendInt(int64(i))
		stored.Data[1].AppendNull()
		stored.Data[2].AppendGeometry(&rings[i])
	}
	project := &Project{Input: &SpatialJoin{Left: left, Right: right, Planar: true, Within: new(1.0)}}
	project.Add("apart", sqlExpr(project.Input, "case when lid % 3 > 0 then st_distance(lg, ring) + st_ymax(ring) end"))
	project.Add("edge", sqlExpr(project.Input, "st_xmin(st_envelope(ring))"))
	measurer := sure(ground.NewSpace(nil)).Measurer()
	lines := sure(resultLines(t, project, 0, "lid", "rid", "edge", "apart"))
	if len(lines) < 3000 {
		t.Fatalf("only %d pairs", len(lines))
	}
	prepared := make([]*ground.Shape, len(rings))
	for i := range rings {
		prepared[i] = ground.Prepare(rings[i])
	}
	for _, line := range lines {
		var l, r int
		var edge, apart float64
		_, _ = fmt.Sscan(line, &l, &r, &edge, &apart) // which leaves 0 for a null
		box, want := prepared[r].Box(), 0.0
		if l%3 > 0 {
			want = measurer.Distance(ground.Prepare(points[l]), prepared[r]) + box.MaxY
		}
		if edge != box.MinX || apart != want {
			t.Fatalf("got %s, want %v and %v", line, box.MinX, want)
		}
	}
}

func TestABufferSpillsAndGivesItsRowsBack(t *testing.T) {
	records := randomRecords(rand.New(rand.NewPCG(4, 4)), 30_000, 100)
	project := &Project{Input: valuesOf("", records)}
	project.Add("twice", sqlExpr(project.Input, "s || s"))
	hold := NewHold(Filtered(project, sure(sqlScope(project).Condition(sqlTree("id % 400 < 390")))))
	var want []string
	for _, r := range records {
		if r.id%400 < 390 && r.s != nil && r.id%3 == 0 {
			want = append(want, lineOf(r.id, *r.s+*r.s))
		}
	}
	pairs := Filtered(hold, sure(sqlScope(hold).Condition(sqlTree("twice is null or id % 3 > 0"))))
	wantLines(t, &Semi{Matches: Matches{Of: hold, Pairs: pairs}, Anti: true}, want, "id", "twice")
}
