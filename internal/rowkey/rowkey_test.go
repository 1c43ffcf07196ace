package rowkey

import (
	"bytes"
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"cartouche/sdo"
)

// randomColumn has n values, among them nulls, equal ones and the extremes of the type.
func randomColumn(rng *rand.Rand, t sdo.Type, n int, spread int64) *sdo.Column {
	c := &sdo.Column{Type: t}
	for range n {
		switch v := rng.Int64N(spread) - spread/2; {
		case rng.IntN(12) == 0:
			c.AppendNull()
		case t == sdo.Integer && spread > 1e9:
			c.AppendInt([]int64{math.MinInt64, math.MaxInt64, -1, 0, 255, 256, -256, -257, v, v >> 20}[rng.IntN(10)])
		case t == sdo.Integer:
			c.AppendInt(v)
		case t == sdo.Real:
			c.AppendReal([]float64{math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), float64(v) / 4}[rng.IntN(7)])
		case t == sdo.Decimal:
			c.AppendString([]string{"NaN", "Infinity", "-Infinity", "0", "0.00", "1.5", "1.50", "-1.5", "-1.55", "-10", "10", "9.99"}[rng.IntN(12)])
		default:
			c.AppendString([]string{"", "a", "a\x00", "a\x00b", "ab", "\xff", "a\xff", "\x00"}[rng.IntN(8)] + "0123456789abcdef"[:rng.IntN(3)*rng.IntN(9)])
		}
	}
	return c
}

func compare(p Part, a, b int) (order int) {
	last := func(is bool) int { return map[bool]int{true: 1}[is] }
	switch {
	case p.IsNull(a) || p.IsNull(b):
		return last(p.IsNull(a) != p.NullsFirst) - last(p.IsNull(b) != p.NullsFirst)
	case p.Type == sdo.Integer:
		order = cmp.Compare(p.Ints[a], p.Ints[b])
	case p.Type == sdo.Real:
		order = cmp.Or(last(math.IsNaN(p.Reals[a]))-last(math.IsNaN(p.Reals[b])), cmp.Compare(p.Reals[a], p.Reals[b]))
	case p.Type == sdo.Decimal:
		order = sdo.CompareDecimals(p.BytesAt(a), p.BytesAt(b))
	default:
		order = bytes.Compare(p.BytesAt(a), p.BytesAt(b))
	}
	return order * (1 - 2*last(p.Descending))
}

var keyTypes = []sdo.Type{sdo.Integer, sdo.Integer, sdo.Real, sdo.Decimal, sdo.Text}

func TestKeysOrderAsTheirValues(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		const n = 40
		var parts []Part
		for range 1 + rng.IntN(3) {
			column := randomColumn(rng, keyTypes[rng.IntN(len(keyTypes))], n, 4<<rng.IntN(60))
			parts = append(parts, Part{Column: column, Descending: rng.IntN(2) == 0, NullsFirst: rng.IntN(2) == 0})
		}
		keys := sdo.Column{Type: sdo.Binary}
		Encode(&keys, parts, n)
		for pair := range n * n {
			a, b, want := pair/n, pair%n, 0
			for _, p := range parts {
				want = cmp.Or(want, compare(p, a, b))
			}
			if got := bytes.Compare(keys.BytesAt(a), keys.BytesAt(b)); got != want {
				t.Fatalf("%x against %x is %d, want %d", keys.BytesAt(a), keys.BytesAt(b), got, want)
			}
		}
	}
}

func TestSorterAgreesWithComparisons(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	var s Sorter
	for range 300 {
		n := rng.IntN(2 << rng.IntN(12))
		var parts []Part
		for range 1 + rng.IntN(3) {
			column := randomColumn(rng, keyTypes[rng.IntN(len(keyTypes))], n, 4<<rng.IntN(60))
			column.Nulls = column.Nulls[:len(column.Nulls)*min(1, int(column.Type^sdo.Integer)+rng.IntN(2))]
			parts = append(parts, Part{Column: column, Descending: rng.IntN(2) == 0, NullsFirst: rng.IntN(2) == 0})
		}
		s.Sort(parts, n)
		for place := 1; place < n; place++ {
			a, b := int(s.Rows[place-1]), int(s.Rows[place])
			shared := slices.IndexFunc(parts, func(p Part) bool { return compare(p, a, b) != 0 })
			inOrder := shared < 0 && a < b || shared >= 0 && compare(parts[shared], a, b) < 0
			if !inOrder || int(s.Shared[place]) != (shared+len(parts)+1)%(len(parts)+1) {
				t.Fatalf("rows %d and %d differ in part %d, and are said to share %d", a, b, shared, s.Shared[place])
			}
		}
		if n == 0 {
			continue
		}
		last, bound := rng.IntN(n), &sdo.Column{Type: parts[0].Type}
		bound.AppendFrom(parts[0].Column, last)
		passed := parts[0].NotAfter(nil, n, bound)
		for row := range n {
			_, found := slices.BinarySearch(passed, uint32(row))
			if wanted := compare(parts[0], row, last) <= 0; found != wanted && (wanted || bound.Type != sdo.Real) {
				t.Fatalf("row %d of %s passes row %d: %t", row, bound.Type, last, found)
			}
		}
	}
}

func TestTableNumbersKeysAsAMapDoes(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		types := make([]sdo.Type, []int{0, 1, 1, 1, 2, 3}[rng.IntN(6)])
		for i := range types {
			types[i] = keyTypes[rng.IntN(len(keyTypes))]
		}
		var table Table
		var scratch Scratch
		known := map[string]uint32{}
		for round := range 12 { // the keys spread, so that a direct table grows and is left
			n, inserts := rng.IntN(200), rng.IntN(3) > 0
			var keys []*sdo.Column
			for _, typ := range types {
				keys = append(keys, randomColumn(rng, typ, n, 8<<(round*rng.IntN(4))))
			}
			var want, fresh []uint32
			for row := range n {
				key := string(Append(nil, Ascending(nil, keys), row))
				if known[key] == 0 && inserts {
					known[key] = uint32(len(known) + 1)
					fresh = append(fresh, uint32(row))
				}
				want = append(want, known[key]-1)
			}
			if inserts {
				table.Insert(&scratch, keys, n)
			} else {
				table.Find(&scratch, keys, n)
			}
			if !slices.Equal(scratch.Numbers, want) || inserts && !slices.Equal(scratch.Fresh, fresh) || table.Len() != len(known) {
				t.Fatalf("keys of %v, round %d: got %v, want %v", types, round, scratch.Numbers, want)
			}
		}
	}
}
