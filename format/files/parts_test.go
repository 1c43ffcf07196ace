package files

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"cartouche/format/filegdb"
)

func TestPartsOfAGeodatabase(t *testing.T) {
	folder := t.TempDir()
	table := filepath.Join(folder, filegdb.Catalogue)
	if err := os.WriteFile(table, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if got := Parts(folder); !slices.Equal(got, []string{table}) {
		t.Errorf("the parts are %q", got)
	}
}
