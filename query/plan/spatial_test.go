package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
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
