package plan

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"cartouche/expr"
	"cartouche/index"
	"cartouche/sdo"
)

// storedScan returns the records as a layer of scattered points, which claims a size.
func storedScan(t *testing.T, records []record, size int64) *Scan {
	values, random := valuesOf("", records), rand.New(rand.NewPCG(1, 1))
	schema, points := sdo.Schema{}, sdo.Column{Type: sdo.Shape}
	for _, c := range values.Columns() {
		schema.Fields = append(schema.Fields, c.Type.Field(c.Name))
	}
	schema.Fields = append(schema.Fields, sdo.Field{Name: sdo.GeometryField, Type: sdo.Shape})
	for range records {
		points.Shapes.AppendPoint(sdo.Point{X: random.Float64(), Y: random.Float64()})
	}
	packed := sure(index.NewPacked(t.Context(), "records", schema, func(add func(*sdo.Batch) error) error {
		return add(&sdo.Batch{Columns: append(values.Data, points)})
	}))
	t.Cleanup(packed.Close)
	scan := sure(NewScan(packed))
	scan.info.Size = size
	return scan
}

func sortedBy(input Operator, key string) *Sort {
	return &Sort{Input: input, By: sure(sqlScope(input).Order([]expr.Item{{Node: sqlTree(key)}})), Stable: true}
}

func TestStoredRowsKeepTheirOrderThoughReadByBlocks(t *testing.T) {
	records := randomRecords(rand.New(rand.NewPCG(12, 12)), 6000, 40)
	var sorted, grouped []string
	for _, group := range runsOf(records, byK) {
		grouped = append(grouped, lineOf(modelResults(group)...))
		for _, r := range group {
			sorted = append(sorted, lineOf(r.id, r.k, r.s))
		}
	}
	for _, size := range []int64{6000, 1e6} { // whose slots are kept, and whose values are copied
		scan := storedScan(t, records, size)
		wantLines(t, sortedBy(scan, "k"), sorted, "id", "k", "s")
		a := groupedBy(scan, "k")
		wantLines(t, a, grouped, addCalls(a.Add, scan, modelCalls)...)
	}
}

func TestATableMayBeStoredInSomeRowsAndCopiedInOthers(t *testing.T) {
	records := randomRecords(rand.New(rand.NewPCG(13, 13)), 5000, 40)
	isPaired := func(r record) bool { return r.id%3 == 0 }
	rows := slices.Concat(slices.Concat(runsOf(slices.DeleteFunc(slices.Clone(records), func(r record) bool { return !isPaired(r) }), byV)...),
		slices.DeleteFunc(slices.Clone(records), isPaired))
	lines := func(rows []record) (lines []string) {
		for _, r := range rows {
			lines = append(lines, lineOf(r.id, r.s))
		}
		return lines
	}
	scan := storedScan(t, records, 1e6)
	hold := NewHold(scan)
	pairs := sortedBy(Filtered(hold, sure(sqlScope(hold).Condition(sqlTree("id % 3 = 0")))), "v")
	mixed := &Outer{Matches: Matches{Of: hold, Pairs: pairs}}
	wantLines(t, NewHold(mixed), lines(rows), "id", "s")

	byID := func(a, b record) int { return cmp.Or(byK(a, b), cmp.Compare(a.id, b.id)) }
	sorted := &Sort{Input: mixed, By: sure(sqlScope(mixed).Order([]expr.Item{{Node: sqlTree("k")}, {Node: sqlTree("id")}}))}
	want := lines(slices.SortedFunc(slices.Values(rows), byID))
	wantLines(t, sorted, want, "id", "s")
	wantLines(t, &Limit{Input: sorted, Count: new(int64(4000))}, want[:4000], "id", "s")
}

func TestOnePartitionIsSortedInPieces(t *testing.T) {
	records := randomRecords(rand.New(rand.NewPCG(14, 14)), 9000, 300)
	var want []string
	for _, peers := range runsOf(records, byK) {
		before := len(want)
		for _, r := range peers {
			want = append(want, lineOf(r.id, before+1, before+len(peers)))
		}
	}
	w, names := windowOf(valuesOf("", records), "order by k", "rank()", "count(*)")
	wantLines(t, w, want, "id", names[0], names[1])
}
