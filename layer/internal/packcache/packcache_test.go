package packcache

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

// A folder with a file in it stands for a mapped pack on Windows: it can be
// renamed, but neither deleted nor replaced.
func TestAPackThatCannotBeDeletedMakesWay(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	c := New(t.TempDir())
	entry := c.Entry("store.db", "t")
	file := entry.Create()
	must(os.MkdirAll(filepath.Join(entry.Path, "reader"), 0o700))
	_, err := file.WriteString("new")
	must(err)
	must(file.Commit())
	if got, err := os.ReadFile(entry.Path); string(got) != "new" {
		t.Fatalf("the pack holds %q, %v", got, err)
	}

	readers, _ := filepath.Glob(filepath.Join(string(c), evicted+"*", "reader"))
	if len(readers) != 1 {
		t.Fatalf("the old pack is in %q", readers)
	}
	must(os.Remove(readers[0]))
	must(os.Chtimes(filepath.Dir(readers[0]), time.Time{}, time.Now().Add(-time.Second)))
	c.sweep()
	if left, _ := os.ReadDir(string(c)); len(left) != 1 {
		t.Errorf("a sweep left %v", left)
	}
}
