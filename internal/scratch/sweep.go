package scratch

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// sweptAtOnce is how many of a folder's names a command waits for. A sweep of
// a larger folder goes on beside the work.
const sweptAtOnce = 2000

var swept sync.Map

// sweepOnce removes what killed processes have left in a folder.
func sweepOnce(folder string) {
	if _, done := swept.LoadOrStore(folder, true); done {
		return
	}
	dir, err := os.Open(folder)
	if err != nil {
		return
	}
	sweep := func(n int) (more bool) {
		names, _ := dir.Readdirnames(n)
		for _, name := range names {
			if endingOf(name) != "" {
				removeAbandoned(filepath.Join(folder, name))
			}
		}
		return len(names) == n
	}
	if !sweep(sweptAtOnce) {
		_ = dir.Close()
		return
	}
	go func() {
		defer dir.Close()
		for sweep(sweptAtOnce) {
		}
	}()
}

// endingOf returns the ending of a name that this package made, or else "".
func endingOf(name string) string {
	rest, ok := strings.CutPrefix(name, prefix)
	if ending := strings.TrimLeft(rest, "0123456789abcdef"); ok && len(rest) == 16+len(ending) &&
		(ending == temporary || ending == replacement) {
		return ending
	}
	return ""
}
