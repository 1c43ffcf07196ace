package match

import "sync/atomic"

// recentTests remembers the latest tests of a self-join whose relation is its own
// converse, for all goroutines. Neighbours are probed at about the same time, so a
// small table that overwrites itself spares nearly every second test.
//
// An entry is a pair's two slots: the lower first if the relation holds, and else
// the higher. A nil table remembers nothing.
type recentTests []atomic.Uint64

func newRecentTests(features int) recentTests { return make(recentTests, min(4*features+1, 1<<14)) }

func (v recentTests) entry(a, b uint32) (entry *atomic.Uint64, holds, fails uint64) {
	low, high := uint64(min(a, b)), uint64(max(a, b))
	holds, fails = low<<32|high, high<<32|low
	return &v[(holds*0x9e3779b97f4a7c15>>32)*uint64(len(v))>>32], holds, fails
}

func (v recentTests) recall(a, b uint32) (holds, known bool) {
	if v == nil || a == b {
		return false, false
	}
	entry, yes, no := v.entry(a, b)
	found := entry.Load()
	return found == yes, found == yes || found == no
}

func (v recentTests) keep(a, b uint32, holds bool) {
	if v == nil || a == b {
		return
	}
	if entry, yes, no := v.entry(a, b); holds {
		entry.Store(yes)
	} else {
		entry.Store(no)
	}
}
