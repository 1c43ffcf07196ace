package query_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cartouche/filter/overlay"
	"cartouche/format"
	"cartouche/format/files"
	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/internal/testgeom"
	"cartouche/layer"
	"cartouche/query"
	"cartouche/sdo"
)

func storeToExport(t *testing.T, shapes []sdo.Geometry) *storetest.Store {
	s := storetest.Open(t, filepath.Join(t.TempDir(), "t.db"))
	s.Load("t", "", shapes...)
	return s
}

func exportedLines(s *storetest.Store, q query.Export) []string {
	s.T.Helper()
	lines, _ := answerLines(s, func(l ...*layer.Layer) query.Query {
		q.Layer = l[0]
		return q
	}, "t")
	return lines
}

func TestGroupsEqualBruteForce(t *testing.T) {
	shapes := append(gridShapes(rand.New(rand.NewPCG(1, 2)), 9000, 400, false), storetest.Parse(testgeom.WKT...)...)
	s := storeToExport(t, shapes)
	const groups = 37
	var want []string
	for key := range groups {
		var members []sdo.Geometry
		sum, last := 0, 0
		for n := key; n < len(shapes); n += groups {
			if n%5 > 0 {
				members, sum, last = append(members, shapes[n]), sum+n, n
			}
		}
		var union sdo.Geometry
		new(overlay.Overlay).Union(&union, members)
		want = append(want, fmt.Sprint(key, "|", len(members), "|", sum, "|", last, "|", union))
	}
	q := query.Export{Options: query.Options{GroupBy: "n % 37", Summarize: "count,sum:n,max:n", Dissolve: true, Where: "n % 5 > 0"}}
	expectLines(t, "groups", exportedLines(s, q), want)
	if got := exportedLines(s, query.Export{Options: query.Options{GroupBy: "n"}}); len(got) != len(shapes) || got[5000] != "5000|1" {
		t.Errorf("a group for each feature: %d rows", len(got))
	}
}

func TestSumsAreExact(t *testing.T) {
	s := storeToExport(t, make([]sdo.Geometry, 4))
	for summary, want := range map[string]string{
		"sum:9007199254740993 + n": "36028797018963978",
		"sum:case when n < 2 then 9223372036854775807 else -9223372036854775806 end": "2",
		"mean:9223372036854775807 - n":                                        "true",
		"sum:decode(n, 0, 1e20, 3, -1e20, 1.25)":                              "2.5",
		"sum:n > 0,count:nullif(n, 2),min:'x' || n,max:date '2020-01-01' + n": "3|3|x0|2020-01-04",
	} {
		q := query.Export{Options: query.Options{Summarize: summary}}
		if want == "true" {
			q.Summarize, q.Fields = summary+" as m", fmt.Sprint("m = ", float64(math.MaxInt64))
		}
		expectLines(t, summary, exportedLines(s, q), []string{want})
	}
	s.Read(func(l ...*layer.Layer) {
		q := query.Export{Layer: l[0], Options: query.Options{Summarize: "sum:9223372036854775807"}}
		err := testenv.Must(q.Plan()).Each(t.Context(), func(*sdo.Batch) error { return nil })
		if err == nil || !strings.Contains(err.Error(), "too large") {
			t.Errorf("a sum that overflows: %v", err)
		}
	}, "t")
}

func TestLimitsCutTheWholeResult(t *testing.T) {
	s := storeToExport(t, gridShapes(rand.New(rand.NewPCG(3, 4)), 30_000, 50, true))
	for _, sort := range []string{"", "x(geometry)", "-n", "y(geometry) desc, n % 3", "k"} {
		q := query.Export{Options: query.Options{Fields: "n, n * 7919 % 1009 as k", Sort: sort}}
		all := exportedLines(s, q)
		if sort == "k" && !slices.IsSortedFunc(all, func(a, b string) int { return int(numberIn(a, 1) - numberIn(b, 1)) }) {
			t.Error("the rows are not in the order of a named field")
		}
		for _, limit := range []int64{0, 1, 7, 4096, 5000, 30_000, 40_000} {
			q.Limit = &limit
			var text bytes.Buffer
			s.Read(func(l ...*layer.Layer) {
				q.Layer = l[0]
				plan := testenv.Must(q.Plan())
				w := testenv.Must(files.Create(testenv.Must(files.Lookup("", "csv")), "", &text, plan.Schema, format.WriteOptions{}))
				s.Check(plan.Write(t.Context(), w))
				s.Check(w.Close())
			}, "t")
			expectLines(t, fmt.Sprint(sort, limit), strings.Fields(strings.ReplaceAll(text.String(), ",", "|"))[1:], all[:min(int(limit), len(all))])
		}
	}
}

func TestAfterPages(t *testing.T) {
	s := storeToExport(t, gridShapes(rand.New(rand.NewPCG(3, 4)), 10, 5, true))
	o := query.Options{Fields: "sdo_gid", After: new(int64(7)), Limit: new(int64(2))}
	expectLines(t, "export", exportedLines(s, query.Export{Options: o}), []string{"8", "9"})
	got, _ := answerLines(s, func(l ...*layer.Layer) query.Query {
		return query.Window{Layer: l[0], Box: &sdo.Box{MinX: -99, MinY: -99, MaxX: 99, MaxY: 99}, Options: o}
	}, "t")
	expectLines(t, "window", got, []string{"8", "9"})
	o.After = new(int64(math.MaxInt64))
	expectLines(t, "past the end", exportedLines(s, query.Export{Options: o}), nil)
}
