//go:build !linux

package memory

const hasHugePages = false

// AdviseHugePages does nothing on this system.
func AdviseHugePages([]byte) {}
