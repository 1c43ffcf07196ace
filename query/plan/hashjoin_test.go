package plan

import (
	"math/rand/v2"
	"testing"
)

func TestHashJoinAgreesWithTheModel(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 5))
	for _, size := range [][3]int{{0, 9, 3}, {9, 0, 3}, {5000, 40, 4000}, {150, 200, 3}, {9000, 9000, 9000}} {
		lefts, rights := randomRecords(rng, size[0], size[2]), randomRecords(rng, size[1], size[2])
		left, right := valuesOf("", lefts), valuesOf("right_", rights)
		for _, on := range []struct {
			left, right string
			of          func(record) any
			nullsEqual  bool
		}{
			{"k", "right_k", func(r record) any { return r.k }, false},
			{"k::numeric", "right_k::float8", func(r record) any { return r.k }, size[1] < 1000},
			{"s", "right_s", func(r record) any { return r.s }, false},
		} {
			matches := map[string][]int64{}
			for _, r := range rights {
				if key := lineOf(on.of(r)); key != "null" || on.nullsEqual {
					matches[key] = append(matches[key], r.id)
				}
			}
			var want []string
			for _, l := range lefts {
				for _, id := range matches[lineOf(on.of(l))] {
					want = append(want, lineOf(l.id, id))
				}
			}
			join := joinedOn(left, right, on.left, on.right)
			join.Keys[0].NullsEqual = on.nullsEqual
			wantLines(t, join, want, "id", "right_id")
		}
	}
}

func TestJoinWithNoKeysGivesAllPairs(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 6))
	for _, size := range [][2]int{{3, 5000}, {5000, 1}, {4, 0}} {
		var want []string
		for pair := range size[0] * size[1] {
			want = append(want, lineOf(pair/size[1], pair%size[1]))
		}
		join := &HashJoin{Left: valuesOf("", randomRecords(rng, size[0], 3)), Right: valuesOf("right_", randomRecords(rng, size[1], 3))}
		wantLines(t, join, want, "id", "right_id")
	}
}
