package memory

import (
	"runtime/debug"
	"unsafe"

	"golang.org/x/sys/unix"
)

// AdviseHugePages asks for 2 MB pages where the system has them. They take
// far fewer faults to map, and far fewer misses to read at random.
func AdviseHugePages(mapped []byte) { _ = unix.Madvise(mapped, unix.MADV_HUGEPAGE) }

// startHeap has the heap grow into huge pages, which the runtime never asks for. It drops a block
// that has them, untouched, for the first collection to free. Until then, and a tiny command ends
// sooner, the heap uses what the runtime has mapped beyond the block.
func startHeap() {
	const block, chunk, page = 128 << 20, 4 << 20, 8 << 10 // the runtime maps whole chunks
	debug.SetGCPercent(100 * ((block + 3*chunk) / smallestHeap))
	next := addressOfNew(8*page) + 8*page
	start := addressOfNew(int(block + chunk - next%chunk + page))
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, block+2*chunk-start%chunk, unix.MADV_HUGEPAGE)
	paceAfterCollection()
}

func addressOfNew(size int) uintptr {
	return uintptr(unsafe.Pointer(unsafe.SliceData(make([]byte, size))))
}
