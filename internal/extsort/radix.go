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
		insertionSort(items)
		return
	}
	radix(items, make([]Item, len(items)), false)
}

// few items are sorted quicker by insertion, and many are worth a goroutine.
const few, many = 40, 20_000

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
	var others *sync.WaitGroup
	for _, to := range &next {
		switch piece, room := spare[from:to], items[from:to]; {
		case len(piece) == 1 && !toSpare:
			room[0] = piece[0]
		case len(piece) > many:
			others = aside(others, piece, room, !toSpare)
		case len(piece) > 0:
			radix(piece, room, !toSpare)
		}
		from = to
	}
	if others != nil {
		others.Wait()
	}
}

// aside sorts a piece on another goroutine.
func aside(group *sync.WaitGroup, items, spare []Item, toSpare bool) *sync.WaitGroup {
	if group == nil {
		group = new(sync.WaitGroup)
	}
	group.Go(func() { radix(items, spare, toSpare) })
	return group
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
