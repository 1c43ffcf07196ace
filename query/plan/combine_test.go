package plan

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func branchOf(input Operator, texts ...string) Branch {
	b := Branch{Input: input}
	for _, text := range texts {
		b.Values = append(b.Values, sqlExpr(input, text))
	}
	return b
}

func TestSetOperationsAgreeWithTheModel(t *testing.T) {
	rng := rand.New(rand.NewPCG(12, 12))
	lefts, rights := randomRecords(rng, 6000, 200), randomRecords(rng, 5000, 200)
	for i := range rights {
		rights[i].id = -1
	}
	for name, copies := range map[string]func(left, right int) int{
		"union":         func(left, right int) int { return 1 },
		"intersect":     func(left, right int) int { return min(left, right, 1) },
		"intersect all": func(left, right int) int { return min(left, right) },
		"except":        func(left, right int) int { return 1 - min(right, 1) },
		"except all":    func(left, right int) int { return max(left-right, 0) },
	} {
		var want []string
		for _, equal := range runsOf(slices.Concat(lefts, rights), func(a, b record) int { return cmp.Or(nullsLast(a.s, b.s), byV(a, b)) }) {
			left := len(slices.DeleteFunc(slices.Clone(equal), func(r record) bool { return r.id < 0 }))
			want = append(want, slices.Repeat([]string{lineOf(equal[0].s, equal[0].v)}, copies(left, len(equal)-left))...)
		}
		operation, all := strings.CutSuffix(name, " all")
		op, _, err := Combine(operation, all, []string{"a", "b"}, branchOf(valuesOf("", lefts), "s", "v"), branchOf(valuesOf("", rights), "s", "v"))
		if err != nil {
			t.Fatal(err)
		}
		wantLines(t, op, want, "a", "b")
	}
}

func TestAliasesOfOneHoldCanBeJoined(t *testing.T) {
	records := randomRecords(rand.New(rand.NewPCG(13, 13)), 5000, 50)
	input := &Project{Input: valuesOf("", records)}
	next := input.Add("next", sqlExpr(input.Input, "id + 1"))
	hold := NewHold(input)
	a, b := NewAlias(hold, hold.Input.Columns()), NewAlias(hold, hold.Input.Columns())
	a.Of(next).Name, b.Columns()[2].Name = "a_next", "b_v"
	var want []string
	for i, r := range records[1:] {
		want = append(want, lineOf(records[i].v, r.v))
	}
	wantLines(t, joinedOn(a, b, "a_next", "id"), want, "v", "b_v")
}

func oneRow() *Values { return &Values{Table: new(Table), N: 1} }

func TestRecursionEndsAtAFixedPointOrALimit(t *testing.T) {
	records := randomRecords(rand.New(rand.NewPCG(14, 14)), 300, 40)
	next := func(id int64) int64 { return (id*id + 1) % 300 }
	var want []string
	for id := int64(2); !slices.Contains(want, lineOf(id)); id = next(id) {
		want = append(want, lineOf(id))
	}
	for _, distinct := range []bool{true, false} {
		r := NewRecursive([]string{"n"}, branchOf(oneRow(), "2::bigint"), distinct)
		r.Step = branchOf(joinedOn(valuesOf("", records), NewHold(r.Previous), "id", "n"), "(id * id + 1) % 300")
		var op Operator = r
		if !distinct {
			op = &Limit{Input: r, Count: new(int64(len(want)))}
		}
		wantLines(t, op, want, "n")
	}
}

func TestSetReturningFunctions(t *testing.T) {
	for calls, want := range map[string]string{
		"generate_series(3, 1, -1)":                                                   "3|2|1",
		"generate_series(1, null)":                                                    "",
		"generate_series(9223372036854775806, 9223372036854775807, 5)":                "9223372036854775806",
		"generate_series(1, 2, 0.5)":                                                  "1|1.5|2.0",
		"generate_series('2024-01-31'::timestamp, '2024-04-01', '1 month')":           "2024-01-31T00:00:00|2024-02-29T00:00:00|2024-03-29T00:00:00",
		"unnest(array['a', null]);generate_series(1, 3);string_to_table('x,y', ',')":  "a 1 x|null 2 y|null 3 null",
		"generate_subscripts(array[7, 8], 1)":                                         "1|2",
		`json_each_text('{"a": "x\ty", "b": null, "c": [1]}')`:                        "a x\ty|b null|c [1]",
		`json_array_elements('[1, "a"]');json_object_keys('{"k": {"deeper": true}}')`: `1 k|"a" null`,
	} {
		e := &Expand{Input: oneRow()}
		var names []string
		for call := range strings.SplitSeq(calls, ";") {
			for _, c := range sure(e.Add(sqlScope(e.Input), sqlTree(call))) {
				names = append(names, c.Name)
			}
		}
		if got, err := resultLines(t, e, 0, names...); err != nil || strings.Join(got, "|") != want {
			t.Errorf("%s: got %q and %v, want %q", calls, got, err, want)
		}
	}
}

func TestExpandKeepsOrderAndCounts(t *testing.T) {
	for _, n := range []int{30, 5000} {
		records := randomRecords(rand.New(rand.NewPCG(15, 15)), n, 9000/n)
		e := &Expand{Input: valuesOf("", records), KeepEmpty: true}
		sure(e.Add(sqlScope(e.Input), sqlTree("generate_series(-10, k)")))
		e.Ordinality("place")
		var want []string
		for _, r := range records {
			if r.k == nil || *r.k < -10 {
				want = append(want, lineOf(r.id, "null null"))
			}
			for v := int64(-10); r.k != nil && v <= *r.k; v++ {
				want = append(want, lineOf(r.id, v, v+11))
			}
		}
		wantLines(t, e, want, "id", "generate_series", "place")
	}
}
