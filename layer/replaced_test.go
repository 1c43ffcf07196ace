package layer_test

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/sdo"
)

// inUse returns a store with the points 1 and 2, of which the second is only in the write-ahead log.
func inUse(t *testing.T) *storetest.Store {
	if runtime.GOOS == "windows" {
		t.Skip("a file that is open cannot be replaced")
	}
	s := storetest.Open(t, filepath.Join(t.TempDir(), "store.db"))
	s.Load("t", "", sdo.NewPoint(1, 1))
	s.Check(s.Update(t.Context(), inserting(t, 2)))
	s.Features("t")
	return s
}

func inserting(t *testing.T, x float64) func(*layer.Tx) error {
	return func(tx *layer.Tx) error {
		schema, rows := storetest.Numbered("", sdo.NewPoint(x, x))
		_, err := tx.Insert(t.Context(), "t", schema, rows)
		return err
	}
}

// replace puts a store with the point 7 at a path, after removing the files with the endings.
func replace(t *testing.T, path string, endings ...string) {
	other := storetest.Open(t, filepath.Join(t.TempDir(), "other.db"))
	other.Load("t", "", sdo.NewPoint(7, 7))
	other.Close()
	for _, ending := range endings {
		other.Check(os.Remove(path + ending))
	}
	other.Check(os.Rename(other.Location, path))
}

// fileHolds looks at a file as another process would.
func fileHolds(t *testing.T, path string, want ...string) {
	t.Helper()
	s := storetest.Open(t, path)
	defer s.Close()
	if got, _ := s.Features("t"); !slices.Equal(got, want) {
		t.Errorf("%s holds %q, want %q", filepath.Base(path), got, want)
	}
	if got := s.SQL("pragma integrity_check")[0][0]; got != "ok" {
		t.Errorf("%s: %s", filepath.Base(path), got)
	}
}

func TestAnEditGoesToTheFileThatIsThereNow(t *testing.T) {
	for name, removed := range map[string][]string{"all three": {"", "-wal", "-shm"}, "the log stays": nil} {
		t.Run(name, func(t *testing.T) {
			s := inUse(t)
			replace(t, s.Location, removed...)
			s.Check(s.Update(t.Context(), inserting(t, 8)))
			fileHolds(t, s.Location, "1|0|POINT (7 7)", "2|0|POINT (8 8)")
		})
	}
}

func TestAnEditToAFileThatIsGoneIsRefused(t *testing.T) {
	s := inUse(t)
	moved := s.Location + ".old"
	s.Check(os.Rename(s.Location, moved))
	if err := s.Update(t.Context(), inserting(t, 3)); !layer.IsNoStore(err) {
		t.Errorf("got %v", err)
	}
	fileHolds(t, moved, "1|0|POINT (1 1)", "2|0|POINT (2 2)")
}

func TestAnEditOutlastsTheRemovalOfTheLog(t *testing.T) {
	s := inUse(t)
	s.Check(os.Remove(s.Location + "-wal"))
	s.Check(os.Remove(s.Location + "-shm"))
	s.Check(s.Update(t.Context(), inserting(t, 3)))
	fileHolds(t, s.Location, "1|0|POINT (1 1)", "2|0|POINT (2 2)", "3|0|POINT (3 3)")
}

func TestACommitFailsIfItsFileWasReplacedMeanwhile(t *testing.T) {
	s := inUse(t)
	tx := testenv.Must(s.Begin(t.Context()))
	defer tx.Close()
	s.Check(inserting(t, 3)(tx))
	replace(t, s.Location)
	_, err := s.Names(t.Context())
	refuses(t, err, "replaced")
	refuses(t, tx.Commit(t.Context()), "replaced")
	s.Check(s.Update(t.Context(), inserting(t, 8)))
	fileHolds(t, s.Location, "1|0|POINT (7 7)", "2|0|POINT (8 8)")
}
