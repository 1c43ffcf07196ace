package extsort

import "math/bits"

// Item is a sort key and the row that it belongs to.
type Item struct {
	Key uint64
	Row uint32
}

// Radix sorts items by key, keeping equal ones in order.
func Radix(items []Item) {
	if len(items) <= few {
		insertionSort(items)
		return
	}
	radix(items, make([]Item, len(items)), false)
}

// few items are sorted quicker by insertion.
const few = 40

// radix splits on the highest byte's worth of bits in which the keys differ,
// so that clustered keys cost no more than even ones and the pieces soon fit
// the cache. The result lands in spare if toSpare, and else in items.
func radix(items, spare []Item, toSpare bool) {
	if len(items) <= few {
		if toSpare {
			items = spare[:copy(spare, items)]
		}
		insertionSort(items)
		return
	}
	var differing uint64
	for _, item := range items {
		differing |= item.Key ^ items[0].Key
	}
	if differing == 0 {
		if toSpare {
			copy(spare, items)
		}
		return
	}
	shift := max(0, bits.Len64(differing)-8) & 63
	var next [256]uint32
	for _, item := range items {
		next[byte(item.Key>>shift)]++
	}
	var at uint32
	for i, n := range &next {
		next[i], at = at, at+n
	}
	for _, item := range items {
		place := &next[byte(item.Key>>shift)]
		spare[*place] = item
		*place++
	}
	var from uint32
	for _, to := range &next {
		if to == from+1 && !toSpare {
			items[from] = spare[from]
		} else if to > from {
			radix(spare[from:to], items[from:to], !toSpare)
		}
		from = to
	}
}

func insertionSort(items []Item) {
	for i := 1; i < len(items); i++ {
		item, j := items[i], i
		for ; j > 0 && items[j-1].Key > item.Key; j-- {
			items[j] = items[j-1]
		}
		items[j] = item
	}
}
