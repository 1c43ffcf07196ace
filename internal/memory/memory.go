// Package memory fits the process's use of memory to commands, most of which
// are over in milliseconds and some of which stream gigabytes.
package memory

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// firstHeap is how far the heap grows before any collection. More would cost
	// more in first touches of pages than it saves.
	firstHeap = 32 << 20
	// growth is the percentage that a large heap grows by between collections.
	growth = 70
)

// Tune spares a short command any garbage collection, and holds a long one's heap
// near what is live. It leaves alone a process whose environment tunes it.
func Tune() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		pace(0)
	}
}

// pace sets when the next collection comes, and does so again after each one.
func pace(live uint64) {
	const smallestHeap = 4 << 20 // what the runtime takes any smaller heap for
	debug.SetGCPercent(max(growth, int(100*firstHeap/max(live, smallestHeap))))
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		pace(sample[0].Value.Uint64())
	}, struct{}{})
}
