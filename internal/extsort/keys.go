package extsort

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"

	"cartouche/internal/parallel"
	"cartouche/sdo"
)

// heldKeys is the key column of each batch that is in memory.
type heldKeys []*sdo.Column

// of returns the whole of an item's Binary key.
func (k heldKeys) of(item Item) []byte {
	return k[item.Row>>rowBits].BytesAt(int(item.Row & (1<<rowBits - 1)))
}

// prefix returns a number that orders as the start of the row's key does.
func prefix(key *sdo.Column, row int) uint64 {
	if key.Type == sdo.Integer {
		return uint64(key.Ints[row]) ^ 1<<63
	}
	return wordAt(key.BytesAt(row), 0)
}

// wordAt returns eight bytes of a key, which is taken to go on with zeros.
func wordAt(key []byte, at int) uint64 {
	if at+8 <= len(key) {
		return binary.BigEndian.Uint64(key[at:])
	}
	var word [8]byte
	copy(word[:], key[min(at, len(key)):])
	return binary.BigEndian.Uint64(word[:])
}

// sorted returns an item for each row, in order.
func (k heldKeys) sorted(ctx context.Context) ([]Item, error) {
	starts := make([]int, len(k)+1)
	for batch, key := range k {
		starts[batch+1] = starts[batch] + key.Len()
	}
	items := make([]Item, starts[len(k)])
	shares := 1 + min(len(items)/many, 4*parallel.Workers())
	err := parallel.Each(ctx, shares, func(_, share int) error {
		for batch := share * len(k) / shares; batch < (share+1)*len(k)/shares; batch++ {
			some := items[starts[batch]:starts[batch+1]]
			for row := range some {
				some[row] = Item{prefix(k[batch], row), uint32(batch<<rowBits | row)}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	spare := make([]Item, len(items))
	RadixWith(items, spare)
	if k[0].Type == sdo.Integer {
		return items, nil
	}
	return items, k.sortTies(ctx, items, spare, 8)
}

// sortTies finishes the sort of items that are in the order of the first bytes of
// their keys, of which each has the last eight in its Key.
func (k heldKeys) sortTies(ctx context.Context, items, spare []Item, sorted int) error {
	if len(items) <= many {
		return k.sortEachTie(ctx, items, spare, sorted)
	}
	cuts := []int{0}
	for at := 0; at < len(items); {
		at = endOfTie(items, min(at+many, len(items))-1)
		cuts = append(cuts, at)
	}
	return parallel.Each(ctx, len(cuts)-1, func(_, i int) error {
		return k.sortEachTie(ctx, items[cuts[i]:cuts[i+1]], spare[cuts[i]:cuts[i+1]], sorted)
	})
}

func endOfTie(items []Item, at int) int {
	end := at + 1
	for end < len(items) && items[end].Key == items[at].Key {
		end++
	}
	return end
}

func (k heldKeys) sortEachTie(ctx context.Context, items, spare []Item, sorted int) error {
	for from, to := 0, 0; from < len(items); from = to {
		to = endOfTie(items, from)
		if to-from > 1 {
			if err := k.sortTie(ctx, items[from:to], spare[from:to], sorted); err != nil {
				return err
			}
		}
	}
	return nil
}

// sortTie sorts items whose keys share their first bytes by the next eight that are not all alike.
func (k heldKeys) sortTie(ctx context.Context, items, spare []Item, shared int) error {
	const compared, deepest = 4, 4096 // which bounds the recursion
	if len(items) <= compared || shared > deepest {
		slices.SortStableFunc(items, func(a, b Item) int { return bytes.Compare(k.of(a), k.of(b)) })
		return nil
	}
	for {
		var differing uint64
		longest := 0
		for i := range items {
			key := k.of(items[i])
			items[i].Key, longest = wordAt(key, shared), max(longest, len(key))
			differing |= items[i].Key ^ items[0].Key
			spare[i].Key = uint64(len(key))
		}
		shared += 8
		switch {
		case differing != 0:
			RadixWith(items, spare)
			return k.sortTies(ctx, items, spare, shared)
		case longest <= shared: // the keys differ at most in how many zeros end them
			for i := range items {
				items[i].Key = spare[i].Key
			}
			RadixWith(items, spare)
			return nil
		}
	}
}
