package conflict_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"cartouche/internal/storetest"
	"cartouche/lcr"
	"cartouche/sdo"
	"cartouche/stream/conflict"
)

var schema = &sdo.Schema{Fields: []sdo.Field{{Name: sdo.GIDField, Type: sdo.Integer}, {Name: "a", Type: sdo.Integer}, {Name: "b", Type: sdo.Integer}, {Name: "c", Type: sdo.Integer}}}

func rowOf(values ...int64) lcr.Row {
	rows := sdo.NewBatch(schema.Fields)
	for i, v := range append([]int64{1}, values...) {
		rows.Columns[i].AppendInt(v)
	}
	return lcr.Last(rows)
}

func resolver(rules ...conflict.Rule) *conflict.Resolver {
	return conflict.NewResolver(rules, "t", schema, []int64{0, 1, 2, 3}, func(int64) int { return 0 })
}

func Example() {
	r, before, ours := resolver(), rowOf(1, 1, 1), rowOf(2, 2, 1)
	var v conflict.Version
	r.Note(&v, conflict.Edit{Dot: conflict.Dot{Time: 10, Site: 1}, Old: before, New: ours})
	merged, losses := r.Merge(&v, ours, conflict.Edit{Dot: conflict.Dot{Time: 11, Site: 2}, Old: before, New: rowOf(1, 3, 3)})
	fmt.Println(storetest.Lines(merged.Batch)[merged.At], "and site", losses[0].Loser.Site, "lost column", losses[0].Columns)
	// Output: 1|2|3|3 and site 1 lost column [2]
}

// Four sites edit one feature with so few values that old ones often match by
// chance, delete it and insert it anew, and hear of each other in any causal order.
func TestLatestConverges(t *testing.T) {
	type site struct {
		row     lcr.Row
		version conflict.Version
		log     []conflict.Edit
		clock   int64
	}
	for seed := range uint64(3000) {
		random, r := rand.New(rand.NewPCG(seed, 1)), resolver()
		if seed%2 == 0 {
			r = resolver(conflict.Rule{Layer: "t", Columns: []string{"b", "c"}, Method: conflict.Latest})
		}
		sites := make([]site, 4)
		for i := range sites {
			if seed%3 > 0 {
				sites[i].row = rowOf(0, 0, 0)
			}
		}
		pull := func(to, from *site) {
			for _, e := range from.log {
				if !slices.ContainsFunc(to.log, func(o conflict.Edit) bool { return o.Dot == e.Dot }) {
					stored := conflict.Version{Tombstone: to.version.Tombstone}
					if rest, err := stored.Read(to.version.Append(nil)); err != nil || len(rest) > 0 {
						t.Fatalf("seed %d: %v", seed, err)
					}
					to.row, _ = r.Merge(&stored, to.row, e)
					to.version, to.log, to.clock = stored, append(to.log, e), max(to.clock, e.Time)
				}
			}
		}
		for range 20 {
			i := random.IntN(4)
			s := &sites[i]
			if random.IntN(2) == 0 {
				pull(s, &sites[random.IntN(4)])
				continue
			}
			s.clock = max(s.clock+1, random.Int64N(20))
			e := conflict.Edit{Dot: conflict.Dot{Time: s.clock, Site: int64(i)}, Old: s.row}
			if !s.row.Exists() || random.IntN(5) > 0 {
				e.New = rowOf(random.Int64N(2), random.Int64N(2), random.Int64N(2))
			}
			r.Note(&s.version, e)
			s.row, s.log = e.New, append(s.log, e)
		}
		for i := range 8 {
			pull(&sites[(i+1)%4], &sites[i%4])
		}
		for i := range sites {
			if !sites[i].row.Equal(sites[0].row) {
				t.Fatalf("seed %d: site %d differs from site 0", seed, i)
			}
		}
	}
}
