package memory

import "golang.org/x/sys/unix"

// AdviseHugePages asks for 2 MB pages where the system has them. They take
// far fewer faults to map, and far fewer misses to read at random.
func AdviseHugePages(mapped []byte) { _ = unix.Madvise(mapped, unix.MADV_HUGEPAGE) }
