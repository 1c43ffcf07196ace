package extsort

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"cartouche/sdo"
)

func TestSortsStablyAtAnyBudget(t *testing.T) {
	for _, keyType := range []sdo.Type{sdo.Integer, sdo.Binary} {
		for _, budget := range []int{20_000, 1 << 30} {
			t.Setenv("TMPDIR", t.TempDir())
			rng := rand.New(rand.NewPCG(1, uint64(budget)))
			s := Sorter{Budget: budget}
			var keys []int64
			for range 30 {
				b := sdo.NewBatch([]sdo.Field{{Type: sdo.Integer}, {Type: keyType}})
				for range rng.IntN(400) {
					key := rng.Int64N(300) << rng.IntN(40)
					if keyType == sdo.Integer {
						key -= 1000
						b.Columns[1].AppendInt(key)
					} else {
						b.Columns[1].AppendString(fmt.Sprintf("%020d", key))
					}
					b.Columns[0].AppendInt(int64(len(keys)))
					keys = append(keys, key)
				}
				if err := s.Add(t.Context(), b); err != nil {
					t.Fatal(err)
				}
			}
			var got []int64
			err := Drain(t.Context(), &s, 100, func(_ int, b *sdo.Batch, yield func([]int64) error) error {
				return yield(slices.Clone(b.Columns[0].Ints))
			}, func(rows []int64) error { got = append(got, rows...); return nil })
			s.Close()
			want := make([]int64, len(keys))
			for i := range want {
				want[i] = int64(i)
			}
			slices.SortStableFunc(want, func(a, b int64) int { return cmp.Compare(keys[a], keys[b]) })
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("%s keys, budget %d: wrong order, error %v", keyType, budget, err)
			}
			if left, _ := os.ReadDir(os.TempDir()); len(left) > 0 {
				t.Errorf("left %v behind", left)
			}
		}
	}
}
