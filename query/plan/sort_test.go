package plan

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"cartouche/expr"
)

func TestSortAgreesWithTheModel(t *testing.T) {
	records := randomRecords(rand.New(rand.NewPCG(7, 7)), 30_000, 500)
	input := &Project{Input: valuesOf("", records)}
	input.Add("label", sqlExpr(input.Input, "s || '!'"))
	for _, order := range []struct {
		items   []expr.Item
		compare func(a, b record) int
	}{
		{[]expr.Item{{Node: sqlTree("k")}}, byK},
		{[]expr.Item{{Node: sqlTree("x"), Descending: true, NullsFirst: true}, {Node: sqlTree("s")}},
			func(a, b record) int { return cmp.Or(nullsLast(b.x, a.x), nullsLast(a.s, b.s)) }},
		{[]expr.Item{{Node: sqlTree("s")}, {Node: sqlTree("v")}}, func(a, b record) int { return cmp.Or(nullsLast(a.s, b.s), nullsLast(a.v, b.v)) }},
	} {
		var want []string
		for _, r := range slices.SortedStableFunc(slices.Values(records), order.compare) {
			want = append(want, lineOf(r.id, r.s))
		}
		sorted := &Sort{Input: input, By: sure(sqlScope(input).Order(order.items)), Stable: true}
		wantLines(t, sorted, want, "id", "rtrim(label, '!')")
		for _, count := range []int64{1, 3500} {
			wantLines(t, &Limit{Input: sorted, Offset: 7, Count: &count}, want[7:7+count], "id", "s")
		}
	}
}
