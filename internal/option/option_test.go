package option

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"
)

func TestEachReaderGetsItsSpelling(t *testing.T) {
	cell := []byte("--crs")
	inner := Errorf("--where: %q cannot go with %s: %w (see `cartouche alter --set-crs`)", cell, Name("source-crs"), fs.ErrInvalid)
	copy(cell, "other")
	renamed := Rename(inner, map[Name]Name{"where": "in-where"})
	err := errors.Join(fmt.Errorf("layer --x: %w", Spell(renamed, Field)), Errorf("give --k, --keep-unmatched"))
	const rest = ": invalid argument (see `cartouche alter --set-crs`)\ngive "
	for want, spelling := range map[string]Spelling{
		`layer --x: --in-where: "--crs" cannot go with --source-crs` + rest + "--k, --keep-unmatched": Flag,
		`layer --x: in-where: "--crs" cannot go with source-crs` + rest + "k, keep-unmatched":         Parameter,
		`layer --x: InWhere: "--crs" cannot go with SourceCRS` + rest + "K, KeepUnmatched":            Field,
	} {
		if got := (Printer{Spelling: spelling}).Text(err); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	if !errors.Is(err, fs.ErrInvalid) || Rename(nil, nil) != nil || Spell(nil, Field) != nil {
		t.Error("the cause is lost, or nil became an error")
	}
}
