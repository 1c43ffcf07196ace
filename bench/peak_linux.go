package main

import (
	"os"
	"runtime/debug"
	"syscall"
)

// forgetPeak shrinks this process and resets its own high-water mark, because
// Linux starts a child's mark at its parent's.
func forgetPeak() {
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
}

func peakOf(state *os.ProcessState) int64 {
	return int64(state.SysUsage().(*syscall.Rusage).Maxrss) << 10
}
