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
	// firstHeap is how far a small heap grows between collections. More would cost
	// more in first touches of pages than it saves.
	firstHeap = 32 << 20
	// growth is the percentage that a large heap grows by between collections.
	growth = 70
	// smallestHeap is what the runtime takes any smaller heap for.
	smallestHeap = 4 << 20
)

// Tune spares a short command most garbage collections and page faults, and holds a long one's
// heap near what is live. It leaves alone a process whose environment tunes it.
func Tune() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		startHeap()
	}
}

// pace sets when the next collection comes, and does so again after each one.
func pace(live uint64) {
	debug.SetGCPercent(max(growth, int(100*firstHeap/max(live, smallestHeap))))
	paceAfterCollection()
}

func paceAfterCollection() {
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		pace(sample[0].Value.Uint64())
	}, struct{}{})
}
