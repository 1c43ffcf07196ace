package plan

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var modelCalls = []string{
	"count(*)", "count(v)", "sum(x)", "sum(v) filter (where x > 0)", "max(s)", "first(v)",
	"count(distinct v)", "string_agg(s, ',')", "string_agg(s, ',' order by v desc nulls last)", "percentile_disc(0.5) within group (order by x)",
}

// foldingCalls is how many of modelCalls have states of a fixed size.
const foldingCalls = 4

func present[T any](records []record, of func(record) *T) (values []T) {
	for _, r := range records {
		if v := of(r); v != nil {
			values = append(values, *v)
		}
	}
	return values
}

func unlessEmpty[T, R any](values []T, f func([]T) R) *R {
	if len(values) == 0 {
		return nil
	}
	return new(f(values))
}

func sumOf[T int64 | float64](values []T) (sum T) {
	for _, v := range values {
		sum += v
	}
	return sum
}

func modelResults(group []record) []any {
	vOf, sOf := func(r record) *int64 { return r.v }, func(r record) *string { return r.s }
	vs, xs, names := present(group, vOf), present(group, func(r record) *float64 { return r.x }), present(group, sOf)
	positive := slices.DeleteFunc(slices.Clone(group), func(r record) bool { return r.x == nil || *r.x <= 0 })
	byV := slices.SortedStableFunc(slices.Values(group), func(a, b record) int {
		if a.v == nil || b.v == nil {
			return nullsLast(a.v, b.v)
		}
		return cmp.Compare(*b.v, *a.v)
	})
	join := func(texts []string) string { return strings.Join(texts, ",") }
	return []any{
		len(group), len(vs), unlessEmpty(xs, sumOf), unlessEmpty(present(positive, vOf), sumOf), unlessEmpty(names, slices.Max),
		unlessEmpty(vs, func(vs []int64) int64 { return vs[0] }), len(slices.Compact(slices.Sorted(slices.Values(vs)))),
		unlessEmpty(names, join), unlessEmpty(present(byV, sOf), join),
		unlessEmpty(xs, func(xs []float64) float64 { return slices.Sorted(slices.Values(xs))[(len(xs)-1)/2] }),
	}
}

// addCalls adds calls on an input, and returns the names of their columns.
func addCalls(add func(string, *Call) *Column, input Operator, texts []string) (names []string) {
	for i, text := range texts {
		names = append(names, add(fmt.Sprint("call", i), sure(sqlScope(input).Aggregate(sqlTree(text)))).Name)
	}
	return names
}

func groupedBy(input Operator, keys ...string) *Aggregate {
	a := &Aggregate{Input: input}
	for i, key := range keys {
		sure(a.Key(fmt.Sprint("key", i), sqlScope(input), sqlTree(key)))
	}
	return a
}

func TestAggregateAgreesWithTheModel(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, size := range [][2]int{{0, 1}, {1, 1}, {14_000, 30}, {14_000, 9000}} {
		records := randomRecords(rng, size[0], size[1])
		input := valuesOf("", records)
		var want []string
		for _, group := range runsOf(records, byK) {
			want = append(want, lineOf(append([]any{group[0].k}, modelResults(group)...)...))
		}
		a := groupedBy(input, "k")
		wantLines(t, a, want, append([]string{"key0"}, addCalls(a.Add, input, modelCalls)...)...)

		want = nil
		for _, group := range runsOf(records, func(a, b record) int { return cmp.Or(nullsLast(a.s, b.s), nullsLast(a.v, b.v)) }) {
			want = append(want, lineOf(group[0].s, group[0].v))
		}
		wantLines(t, groupedBy(input, "s", "v::numeric"), want, "key0", "key1")

		a = groupedBy(input)
		wantLines(t, a, []string{lineOf(modelResults(records)[:7]...)}, addCalls(a.Add, input, modelCalls[:7])...)

		a = groupedBy(input)
		wantLines(t, a, []string{lineOf(modelResults(records)[6])}, addCalls(a.Add, input, modelCalls[6:7])...)
	}
}

func joinedOn(left, right Operator, leftKey, rightKey string) *HashJoin {
	return &HashJoin{Left: left, Right: right, Keys: []JoinKey{sure(NewJoinKey(sqlExpr(left, leftKey), sqlExpr(right, rightKey)))}}
}

func TestGroupsBySlotAreMergedByTheirKeys(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	records, owners := randomRecords(rng, 12_000, 60), randomRecords(rng, 300, 5)
	join := joinedOn(valuesOf("", records), valuesOf("owner_", owners), "k", "owner_id")
	a := groupedBy(join, "owner_s", "v")
	if len(a.tablesBySlot()) != 1 {
		t.Fatal("the owners are not grouped by slot")
	}
	owned := slices.DeleteFunc(slices.Clone(records), func(r record) bool { return r.k == nil || *r.k < 0 || *r.k >= 300 })
	var want []string
	for _, group := range runsOf(owned, func(a, b record) int { return cmp.Or(nullsLast(owners[*a.k].s, owners[*b.k].s), nullsLast(a.v, b.v)) }) {
		want = append(want, lineOf(append([]any{owners[*group[0].k].s, group[0].v}, modelResults(group)...)...))
	}
	wantLines(t, a, want, append([]string{"key0", "key1"}, addCalls(a.Add, join, modelCalls)...)...)
}

func TestSummarizeGivesEveryHeldRowInOrder(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	records, owners := randomRecords(rng, 10_000, 800), randomRecords(rng, 5000, 5)
	groups := map[int64][]record{}
	for _, r := range records {
		if r.k != nil {
			groups[*r.k] = append(groups[*r.k], r)
		}
	}
	for _, n := range []int{foldingCalls, len(modelCalls)} {
		hold := NewHold(valuesOf("owner_", owners))
		s := &Summarize{Matches: Matches{Of: hold, Pairs: joinedOn(valuesOf("", records), hold, "k", "owner_id")}}
		var want []string
		for _, owner := range owners {
			want = append(want, lineOf(append([]any{owner.id}, modelResults(groups[owner.id])[:n]...)...))
		}
		wantLines(t, s, want, append([]string{"owner_id"}, addCalls(s.Add, s.Pairs, modelCalls[:n])...)...)
	}
}

func TestOneGroupPastTheBudgetIsRefused(t *testing.T) {
	input := valuesOf("", randomRecords(rand.New(rand.NewPCG(4, 4)), 40_000, 5))
	a := groupedBy(input)
	if _, err := resultLines(t, a, tightBudget, addCalls(a.Add, input, []string{"string_agg(s, s)"})...); !errors.Is(err, ErrMemory) {
		t.Errorf("got %v", err)
	}
}
