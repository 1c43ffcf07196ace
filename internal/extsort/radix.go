package extsort

import (
	"math/bits"
	"sync"
)

// Item is a sort key and the row that it belongs to.
type Item struct {
	Key uint64
	Row uint32
}

// Radix sorts items by key, keeping equal ones in order.
func Radix(items []Item) {
	if len(items) <= few {
		insertInOrder(items, items)
		return
	}
	RadixWith(items, make([]Item, len(items)))
}

// few items are sorted quicker by insertion, many are worth a goroutine, and more than cached
// do not fit the processor's cache.
const few, many, cached = 20, 20_000, 1 << 17

// RadixWith is Radix, given room for as many items again.
//
// It deals the items into buckets that evenly divide the range of their keys, about one for
// each item. So one pass leaves little for insertion to do, and only clusters need another.
func RadixWith(items, spare []Item) {
	if len(items) <= few {
		insertInOrder(items, items)
		return
	}
	low, high, last, falls := items[0].Key, items[0].Key, items[0].Key, uint64(0)
	for _, item := range items {
		_, fall := bits.Sub64(item.Key, last, 0)
		low, high, last, falls = min(low, item.Key), max(high, item.Key), item.Key, falls|fall
	}
	switch n := len(items); {
	case falls == 0:
	case n <= 256 || high-low < 256 || n > cached:
		deal(items, spare[:n], low, high, make([]uint32, 256))
	default:
		dealWidely(items, spare[:n], low, high)
	}
}

// dealWidely keeps its large frame off the stack of the many small sorts.
//
//go:noinline
func dealWidely(items, spare []Item, low, high uint64) {
	deal(items, spare, low, high, make([]uint32, 8192))
}

// deal sorts items whose keys lie from low to high, given zeros to count in.
func deal(items, spare []Item, low, high uint64, next []uint32) {
	width := min(bits.Len(uint(len(items))), bits.Len(uint(len(next)-1)))
	shift := max(0, bits.Len64(high-low)-width) & 63
	next = next[:(high-low)>>shift+1]
	for _, item := range items {
		next[(item.Key-low)>>shift]++
	}
	var at, largest uint32
	for i, n := range next {
		next[i], at, largest = at, at+n, max(largest, n)
	}
	for _, item := range items {
		place := &next[(item.Key-low)>>shift]
		spare[*place] = item
		*place++
	}
	if shift == 0 {
		copy(items, spare)
		return
	}
	if largest > few {
		sortClusters(spare, items, next)
	}
	insertInOrder(items, spare)
}

// sortClusters sorts the buckets that have more than a few items, given where each ends.
func sortClusters(items, spare []Item, ends []uint32) {
	var others *sync.WaitGroup
	var from uint32
	for _, to := range ends {
		if to-from > many {
			others = aside(others, items[from:to], spare[from:to])
		} else if to-from > few {
			RadixWith(items[from:to], spare[from:to])
		}
		from = to
	}
	if others != nil {
		others.Wait()
	}
}

// aside sorts a piece on another goroutine.
func aside(group *sync.WaitGroup, items, spare []Item) *sync.WaitGroup {
	if group == nil {
		group = new(sync.WaitGroup)
	}
	group.Go(func() { RadixWith(items, spare) })
	return group
}

// insertInOrder is an insertion sort from src to dst, which may be the same.
func insertInOrder(dst, src []Item) {
	dst = dst[:len(src)]
	for i, item := range src {
		for ; i > 0 && dst[i-1].Key > item.Key; i-- {
			dst[i] = dst[i-1]
		}
		dst[i] = item
	}
}
