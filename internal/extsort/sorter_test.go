package extsort

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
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

func TestPiecesHoldWholeGroupsInOrder(t *testing.T) {
	for _, budget := range []int{200_000, 1 << 30} {
		rng := rand.New(rand.NewPCG(2, 3))
		s := Sorter{Budget: budget}
		defer s.Close()
		var want []string
		for range 50 {
			b := sdo.NewBatch([]sdo.Field{{Type: sdo.Binary}})
			for range 1000 { // long shared starts, and keys that differ only in how many zeros end them
				key := fmt.Sprint("a long start ", rng.IntN(30), "/", strings.Repeat("x", 9*rng.IntN(3)), rng.IntN(4), strings.Repeat("\x00", rng.IntN(12)))
				b.Columns[0].AppendString(key)
				want = append(want, key)
			}
			if err := s.Add(t.Context(), b); err != nil {
				t.Fatal(err)
			}
		}
		group := func(key []byte) []byte { return key[:bytes.IndexByte(key, '/')+1] }
		var got []string
		for piece, err := range s.Pieces(t.Context(), Cut{Rows: 2000, Group: group}) {
			if err != nil {
				t.Fatal(err)
			}
			keys := sdo.Column{Type: sdo.Binary}
			piece.Gather(&keys, 0)
			if len(got) > 0 && strings.HasPrefix(got[len(got)-1], string(group(keys.BytesAt(0)))) {
				t.Errorf("budget %d: a group is cut at row %d", budget, len(got))
			}
			for row := range keys.Len() {
				got = append(got, string(keys.BytesAt(row)))
			}
		}
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Errorf("budget %d: wrong order", budget)
		}
	}
}
