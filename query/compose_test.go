package query_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"cartouche/index"
	"cartouche/internal/intake"
	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/query"
	"cartouche/query/plan"
	"cartouche/sdo"
)

// rowsOf returns a schema such as "name text, n integer", and rows whose values | divides.
func rowsOf(t *testing.T, fields string, lines ...string) (schema sdo.Schema, produce sdo.Producer) {
	for field := range strings.SplitSeq(fields, ", ") {
		name, kind, _ := strings.Cut(field, " ")
		f := sdo.Field{Name: name, Type: sdo.Shape}
		if kind != "" && f.Type.UnmarshalText([]byte(kind)) != nil {
			t.Fatal(kind)
		}
		schema.Fields = append(schema.Fields, f)
	}
	rows := sdo.NewBatch(schema.Fields)
	for _, line := range lines {
		for i, value := range strings.Split(line, "|") {
			if value == "∅" {
				rows.Columns[i].AppendNull()
			} else if err := rows.Columns[i].AppendParsed(value); err != nil {
				t.Fatal(err)
			}
		}
	}
	return schema, func(add func(*sdo.Batch) error) error { return add(rows.Clone()) }
}

func packed(t *testing.T, name, fields string, lines ...string) sdo.Source {
	schema, produce := rowsOf(t, fields, lines...)
	source := testenv.Must(index.NewPacked(t.Context(), name, schema, produce))
	t.Cleanup(source.Close)
	return source
}

// streamed is a source that can only be scanned, as a link is.
func streamed(t *testing.T, name, fields string, lines ...string) sdo.Source {
	schema, produce := rowsOf(t, fields, lines...)
	return testenv.Must(intake.Produced(name, schema, produce))
}

// table returns a result's header and rows, or its error.
func table(t *testing.T, q query.Query) string {
	t.Helper()
	p, err := q.Plan()
	if err != nil {
		return err.Error()
	}
	var names []string
	for _, field := range p.Schema.Fields {
		names = append(names, field.Name)
	}
	lines := []string{strings.Join(names, "|")}
	err = p.Each(t.Context(), func(rows *sdo.Batch) error {
		lines = append(lines, storetest.Lines(rows)...)
		return nil
	})
	if err != nil {
		return err.Error()
	}
	p.Notify = nil
	if n := testenv.Must(p.Count(t.Context())); int(n) != len(lines)-1 {
		t.Errorf("the count is %d, of %q", n, lines)
	}
	return strings.Join(lines, "; ")
}

func expectTable(t *testing.T, q query.Query, want string) {
	t.Helper()
	if got := table(t, q); got != want && (strings.Contains(want, ";") || !strings.Contains(got, want)) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestJoinOn(t *testing.T) {
	for _, source := range []func(*testing.T, string, string, ...string) sdo.Source{packed, streamed} {
		shops := source(t, "shops", "name text, code text, geometry",
			"a|N|POINT (1 1)", "b|S |POINT (2 2)", "c|∅|POINT (3 3)", "d|E|POINT (4 4)", "e|N|POINT (9 9)")
		zones := source(t, "zones", "code text, people integer, geometry", "E|7|∅", "N|5|POINT (1 1)", "E|8|∅", "∅|9|∅")
		totals := source(t, "totals", "zone text, sales real", "n|1.5")
		var notice string
		on := func(q query.Join) query.Join {
			q.Left, q.Right, q.On = shops, zones, "code"
			q.Notify = func(err error) { notice += err.Error() + "\n" }
			return q
		}
		both := query.Options{Fields: "name, people"}
		expectTable(t, on(query.Join{Options: both}), "name|people; a|5; d|7; d|8; e|5")
		if want := `shops: 3 matched (1 of them more than once), 2 unmatched, with keys such as "S ", null`; !strings.HasPrefix(notice, want) {
			t.Errorf("the notice is %q", notice)
		}
		expectTable(t, on(query.Join{Options: query.Options{Limit: new(int64(1))}}),
			"left.sdo_gid|name|code|right.sdo_gid|people|geometry; 1|a|N|2|5|POINT (1 1)")
		expectTable(t, on(query.Join{KeepUnmatched: true, Options: both}), "name|people; a|5; b|∅; c|∅; d|7; d|8; e|5")
		expectTable(t, on(query.Join{One: true, Options: both}), "name|people; a|5; d|7; e|5")
		expectTable(t, on(query.Join{Unmatched: true, Options: query.Options{Fields: "name"}}), "name; b; c")
		notice = ""
		expectTable(t, on(query.Join{ByPlace: true, Options: both}), "name|people; a|5")
		if want := `shops: 1 matched (0 of them more than once), 4 unmatched, with keys such as "S ", null`; !strings.HasPrefix(notice, want) {
			t.Errorf("with a relation, the notice is %q", notice)
		}
		expectTable(t, on(query.Join{KeepUnmatched: true, Options: query.Options{Fields: "name, people", Where: "people > 7 and name > 'b'"}}),
			"name|people; c|∅; d|8; e|∅")
		expectTable(t, on(query.Join{Options: query.Options{Fields: "name, count, sum_people", Summarize: "count, sum:people", Where: "count <> 1"}}),
			"name|count|sum_people; b|0|0; c|0|0; d|2|15")
		expectTable(t, on(query.Join{KeepUnmatched: true, Options: query.Options{GroupBy: "code", Summarize: "count, distinct:name, median:people"}}),
			"code|count|distinct_name|median_people; E|2|1|7.5; N|2|2|5; S |0|1|∅; ∅|0|1|∅")

		expectTable(t, query.Join{Left: totals, Right: zones, On: "code = upper(zone)", Options: query.Options{Fields: "sales, geometry"}},
			"sales|geometry; 1.5|POINT (1 1)")
		expectTable(t, query.Join{Left: shops, Right: zones, On: "code=people"}, "convert one, as in cast(code as integer)=people")
		expectTable(t, query.Join{Left: shops, Right: totals, On: "code"}, "in totals")
		expectTable(t, query.Join{Left: shops, Right: totals}, "join it by attributes, with --on")
	}
}

func TestJoinOnEqualsBruteForce(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	var lefts, rights, want []string
	matches := map[string][]int{}
	for i := range 3000 {
		key := fmt.Sprint(rng.IntN(900), "|", rng.IntN(3))
		rights, matches[key] = append(rights, key), append(matches[key], i+1)
	}
	for i := range 20_000 {
		key := fmt.Sprint(rng.IntN(1000), "|", rng.IntN(3))
		lefts = append(lefts, key)
		for _, gid := range matches[key] {
			want = append(want, fmt.Sprint(i+1, "|", gid))
		}
		if matches[key] == nil {
			want = append(want, fmt.Sprint(i+1, "|∅"))
		}
	}
	q := query.Join{Left: packed(t, "l", "a integer, b text", lefts...), Right: packed(t, "r", "x real, b text", rights...),
		On: "a=x, b", KeepUnmatched: true, Options: query.Options{Fields: "left.sdo_gid, right.sdo_gid"}}
	expectLines(t, "pairs", strings.Split(table(t, q), "; ")[1:], want)
}

func TestOptionsGoWithEveryQuery(t *testing.T) {
	const square = "((0 0,2 0,2 2,0 2,0 0))"
	plots := packed(t, "plots", "kind text, area real, geometry",
		"a|5|MULTIPOLYGON ("+square+",((5 0,6 0,6 1,5 1,5 0)))", "b|4|POLYGON ((2 0,4 0,4 2,2 2,2 0))", "b|1|POLYGON ((9 9,10 9,10 10,9 10,9 9))")
	wells := packed(t, "wells", "depth integer, geometry", "10|POINT (1 1)", "30|POINT (3 1)", "20|POINT (3 1.5)", "40|∅")
	box := &sdo.Box{MinX: 1, MinY: 0, MaxX: 7, MaxY: 3}
	for _, c := range []struct {
		query.Query
		want string
	}{
		{query.Window{Layer: plots, Box: box, Options: query.Options{GroupBy: "kind"}}, "kind|count; a|1; b|1"},
		{query.Window{Layer: plots, Box: box, Clip: true, Options: query.Options{Fields: "area, layer.area"}}, "area|layer.area; 3|5; 4|4"},
		{query.Window{Layer: plots, Box: box, Clip: true, Options: query.Options{Summarize: "sum:area, first:kind"}}, "sum_area|first_kind; 7|a"},
		{query.Window{Layer: plots, Box: box, Clip: true, Options: query.Options{Explode: true, Fields: "kind, area", Where: "area < 4"}},
			"kind|area; a|2; a|1"},
		{query.Window{Layer: plots, Box: box, Options: query.Options{Dissolve: true, Explode: true, Fields: "area", Sort: "area"}}, "area; 1; 8"},
		{query.Join{Left: plots, Right: wells, Options: query.Options{GroupBy: "kind", Summarize: "mean:depth", Where: "depth > 10 and mean_depth > 0"}},
			"kind|mean_depth; b|25"},
		{query.Join{Left: plots, Right: wells, Options: query.Options{Summarize: "count", Explode: true, Fields: "count, area"}},
			"count|area; 1|4; 1|1; 2|4; 0|1"},
		{query.Join{Left: plots, Right: plots, Erase: true, Options: query.Options{Fields: "area, left.area", Where: "right.kind = 'a' and area > 1"}},
			"area|left.area; 4|4"},
		{query.Nearest{Layer: wells, Point: sdo.Point{X: 3, Y: 0}, K: 2, Options: query.Options{Summarize: "max:distance"}}, "max_distance; 1.5"},
		{query.Nearest{Layer: wells, From: wells, K: 1, Max: "1", KeepUnmatched: true, Options: query.Options{Fields: "left.depth, right.depth, rank", Sort: "left.depth"}},
			"left.depth|right.depth|rank; 10|∅|∅; 20|30|1; 30|20|1; 40|∅|∅"},
		{query.Export{Layer: wells, Options: query.Options{Fields: "depth, *", Where: "depth = 20"}}, "depth|sdo_gid|geometry; 20|3|POINT (3 1.5)"},
		{query.Export{Layer: wells, Options: query.Options{Fields: "* except (sdo_gid), envelope(point(depth, 0)) as geometry", Where: "depth = $1", Params: map[string]any{"1": 20}}},
			"depth|geometry; 20|POINT (20 0)"},
	} {
		expectTable(t, c.Query, c.want)
	}
}

func TestAConditionsFaultIsToldWhereItBelongs(t *testing.T) {
	plots := packed(t, "plots", "n integer, geometry", "1|POINT (1 1)")
	wells := packed(t, "wells", "n integer, depth integer, geometry", "2|10|POINT (1 1)")
	for _, q := range []query.Join{{Unmatched: true}, {Erase: true}, {Options: query.Options{Summarize: "sum:n"}}} {
		q.Left, q.Right, q.Where = plots, wells, "n > 1"
		expectTable(t, q, `both layers have "n"`)
		q.Where = "right.dept > 1"
		expectTable(t, q, "right.depth")
	}
	summarized := query.Options{Summarize: "sum:depth", Where: "sum_depth > nothing"}
	expectTable(t, query.Join{Left: plots, Right: wells, Options: summarized}, `no column named "nothing"`)
	expectTable(t, query.Export{Layer: wells, Options: summarized}, `no column named "nothing"`)
}

func TestAResultThatIsCutShortCountsNoMatches(t *testing.T) {
	wells := packed(t, "wells", "n integer, geometry", "1|POINT (1 1)")
	o := query.Options{Fields: "left.n", Limit: new(int64), Notify: func(notice error) { t.Error(notice) }}
	expectTable(t, query.Join{Left: wells, Right: wells, KeepUnmatched: true, Options: o}, "left.n")
}

func TestNearestInAPileMeasuresFewOfIt(t *testing.T) {
	for _, shape := range []string{"POINT (10 50)", "LINESTRING (10 50,10 51)"} {
		lines := []string{"POINT (0 0)"}
		for range 5000 {
			lines = append(lines, shape)
		}
		pile := packed(t, "pile", "geometry", lines...)
		q := query.Nearest{Layer: pile, From: pile, K: 2, Options: query.Options{GroupBy: "right.sdo_gid"}}
		expectTable(t, q, "right.sdo_gid|count; 2|5000; 3|5000; 4|2")
		p := testenv.Must(q.Plan())
		testenv.Must(p.Count(t.Context()))
		if measured := p.Report.Counts.Candidates; measured > 100*5000 {
			t.Errorf("%s: %d distances were taken", shape, measured)
		}
	}
}

func TestBatchesAreBoundedInBytes(t *testing.T) {
	var lines []string
	for i := range 300 {
		lines = append(lines, strings.Repeat("x", i%3*50_000))
	}
	wide := packed(t, "wide", "t text", lines...)
	for _, o := range []query.Options{{}, {Fields: "lpad('', 30000, 'y') || sdo_gid, t || t"}, {Sort: "-sdo_gid"}, {Limit: new(int64(300))}} {
		rows := 0
		err := testenv.Must(query.Export{Layer: wide, Options: o}.Plan()).Each(t.Context(), func(batch *sdo.Batch) error {
			rows += batch.Len()
			if batch.Size() > 5<<20 {
				return fmt.Errorf("a batch has %d bytes", batch.Size())
			}
			return nil
		})
		if err != nil || rows != len(lines) {
			t.Errorf("%+v: %d rows, %v", o, rows, err)
		}
	}
	o := query.Options{Fields: "t || t || t || t", Memory: 500_000}
	err := testenv.Must(query.Export{Layer: wide, Options: o}.Plan()).Each(t.Context(), func(*sdo.Batch) error { return nil })
	if !errors.Is(err, plan.ErrMemory) {
		t.Errorf("a value past the budget: %v", err)
	}
}
