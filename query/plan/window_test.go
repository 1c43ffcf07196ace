package plan

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"cartouche/expr"
)

// windowOf returns the window of some calls, which end in the same OVER, and the names of their columns.
func windowOf(input Operator, over string, calls ...string) (w *Window, names []string) {
	for i, call := range calls {
		n := sqlTree(call + " over (" + over + ")")
		if w == nil {
			w = &Window{Input: input, By: sure(sqlScope(input).Partitions(n.Over.PartitionBy, n.Over.OrderBy))}
		}
		names = append(names, sure(w.Add(fmt.Sprint("call", i), sqlScope(input), n)).Name)
	}
	return w, names
}

func byV(a, b record) int { return nullsLast(a.v, b.v) }

func TestRanksAndShiftsAgreeWithTheModel(t *testing.T) {
	rng := rand.New(rand.NewPCG(8, 8))
	for _, keys := range []int{1, 3, 3000} {
		records := randomRecords(rng, 9000, keys)
		var want []string
		for _, partition := range runsOf(records, func(a, b record) int { return nullsLast(a.s, b.s) }) {
			runs := runsOf(partition, byV)
			sorted, row := slices.Concat(runs...), 0
			for dense, peers := range runs {
				rank := row
				for _, r := range peers {
					lag, lead := (*int64)(nil), new("none")
					if row >= 1 {
						lag = sorted[row-1].k
					}
					if row+2 < len(sorted) {
						lead = sorted[row+2].s
					}
					tile, large := row/(len(sorted)/4+1), len(sorted)%4
					if tile >= large {
						tile = (row - large) / (len(sorted) / 4)
					}
					want = append(want, lineOf(r.id, row+1, rank+1, dense+1, rank+len(peers), tile+1, lag, lead))
					row++
				}
			}
		}
		w, names := windowOf(valuesOf("", records), "partition by s order by v",
			"row_number()", "rank()", "dense_rank()", "count(*)", "ntile(4)", "lag(k)", "lead(s, 2, 'none')")
		wantLines(t, w, want, append([]string{"id"}, names...)...)
	}
}

func TestLongKeysDividePartitions(t *testing.T) {
	records := randomRecords(rand.New(rand.NewPCG(9, 9)), 300, 20)
	var want []string
	for _, partition := range runsOf(records, func(a, b record) int { return nullsLast(a.s, b.s) }) {
		for _, r := range partition {
			want = append(want, lineOf(r.id, len(partition)))
		}
	}
	w, names := windowOf(valuesOf("", records), "partition by repeat('x', 245) || s", "count(*)")
	wantLines(t, w, want, "id", names[0])
}

// modelFrame is a frame whose bounds are so far after the current row, or endless.
type modelFrame struct {
	mode, exclude string
	start, end    float64
	descending    bool
}

func (f modelFrame) String() string {
	bound := func(offset float64) string {
		text := strings.Replace(fmt.Sprint(math.Abs(offset)), "+Inf", "unbounded", 1)
		return map[int]string{-1: text + " preceding", 0: "current row", 1: text + " following"}[cmp.Compare(offset, 0)]
	}
	order := map[bool]string{false: "v", true: "v desc"}[f.descending]
	return fmt.Sprintf("partition by k order by %s %s between %s and %s exclude %s", order, f.mode, bound(f.start), bound(f.end), f.exclude)
}

// of returns the frame of a row of a sorted partition.
func (f modelFrame) of(sorted []record, groups []int, row int) (frame []record) {
	for other, r := range sorted {
		distance := float64(other - row)
		switch {
		case f.mode == "groups":
			distance = float64(groups[other] - groups[row])
		case f.mode == "range" && r.v != nil && sorted[row].v != nil:
			distance = math.Copysign(float64(*r.v-*sorted[row].v), distance)
		case f.mode == "range":
			distance = 1e9 * float64(groups[other]-groups[row])
		}
		isPeer := groups[other] == groups[row]
		if f.mode == "range" && isPeer && r.v == nil { // a null is at no distance from another, whatever the offset
			distance = min(max(0, f.start), f.end)
		}
		excluded := map[string]bool{"current row": other == row, "group": isPeer, "ties": isPeer && other != row}[f.exclude]
		if distance >= f.start && distance <= f.end && !excluded {
			frame = append(frame, r)
		}
	}
	return frame
}

func TestFramesAgreeWithTheModel(t *testing.T) {
	rng := rand.New(rand.NewPCG(10, 10))
	for range 120 {
		offsets := []float64{math.Inf(-1), -5, -2, -1, 0, 0, 1, 3, math.Inf(1)}
		start := rng.IntN(len(offsets) - 1)
		f := modelFrame{
			mode: []string{"rows", "range", "groups"}[rng.IntN(3)], exclude: []string{"no others", "no others", "current row", "group", "ties"}[rng.IntN(5)],
			start: offsets[start], end: offsets[max(1, start+rng.IntN(len(offsets)-start))], descending: rng.IntN(2) == 0,
		}
		records := randomRecords(rng, 90, 2)
		var want []string
		for _, partition := range runsOf(records, byK) {
			runs := runsOf(partition, byV)
			if f.descending {
				slices.Reverse(runs)
			}
			var groups []int
			for group, peers := range runs {
				groups = append(groups, slices.Repeat([]int{group}, len(peers))...)
			}
			sorted := slices.Concat(runs...)
			for row, r := range sorted {
				frame := f.of(sorted, groups, row)
				ids := present(frame, func(r record) *int64 { return &r.id })
				last := unlessEmpty(ids, func(ids []int64) int64 { return ids[len(ids)-1] })
				second := unlessEmpty(ids[min(1, len(ids)):], func(ids []int64) int64 { return ids[0] })
				want = append(want, lineOf(append([]any{r.id, last, second}, modelResults(frame)[:8]...)...))
			}
		}
		w, names := windowOf(valuesOf("", records), f.String(), append([]string{"last_value(id)", "nth_value(id, 2)"}, modelCalls[:8]...)...)
		if got, err := resultLines(t, w, 0, append([]string{"id"}, names...)...); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%s: error %v, got\n%q, want\n%q", f, err, got, want)
		}
	}
}

func TestTopTakesARunOfEachPartition(t *testing.T) {
	records := randomRecords(rand.New(rand.NewPCG(11, 11)), 20_000, 5000)
	var want []string
	for _, partition := range runsOf(records, byK) {
		sorted := slices.Concat(runsOf(partition, byV)...)
		for _, r := range sorted[1:min(3, len(sorted))] {
			want = append(want, lineOf(r.id))
		}
	}
	input := valuesOf("", records)
	by := sure(sqlScope(input).Partitions([]*expr.Node{sqlTree("k")}, []expr.Item{{Node: sqlTree("v")}}))
	wantLines(t, &Top{Input: input, By: by, Offset: 1, Count: 2}, want, "id")
}
