package cartouche_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"cartouche/fixtures"
	"cartouche/internal/testenv"
)

// The manual's first three blocks are a go.mod, a program and its output.
func TestTheFirstProgramRunsOutsideTheCheckout(t *testing.T) {
	read := func(name string) string {
		return string(testenv.Must(os.ReadFile(filepath.Join(testenv.Root(), name))))
	}
	parts := strings.Split(read("docs/go.md"), "```")
	module, program, want := parts[1], strings.TrimPrefix(parts[3], "go\n"), parts[5]
	if lines := strings.Count(program, "\n"); lines >= 20 || strings.Count(program, `"cartouche`) != 1 {
		t.Errorf("the program has %d lines, or more than one import of ours", lines)
	}
	folder := t.TempDir()
	if err := os.CopyFS(folder, fixtures.Files); err != nil {
		t.Fatal(err)
	}
	module = strings.Replace(module, "../cartouche", strconv.Quote(testenv.Root()), 1)
	for name, text := range map[string]string{"go.mod": module, "go.sum": read("go.sum"), "main.go": program} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	run := exec.CommandContext(t.Context(), "go", "run", "-mod=mod", ".")
	run.Dir, run.Env = folder, append(os.Environ(), "CARTOUCHE_CACHE="+t.TempDir())
	var messages strings.Builder
	run.Stderr = &messages
	got, err := run.Output()
	if err != nil || strings.TrimSpace(string(got)) != strings.TrimSpace(want) {
		t.Errorf("the program printed\n%s%sand ended with %v; the page has%s", got, &messages, err, want)
	}
}
