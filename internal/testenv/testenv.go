// Package testenv finds what tests need from outside the repository: public
// test data, other programs and a PostgreSQL server.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Root returns the folder that holds go.mod.
func Root() string { return root }

// root is found before any test changes the working directory.
var root = func() string {
	dir, _ := os.Getwd()
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}()

// Corpus returns a path below $CARTOUCHE_CORPUS, which may be relative to the
// module's root. It skips the test if the variable is not set.
func Corpus(t testing.TB, path string) string {
	t.Helper()
	corpus := os.Getenv("CARTOUCHE_CORPUS")
	if corpus == "" {
		t.Skip("CARTOUCHE_CORPUS is not set")
	}
	if !filepath.IsAbs(corpus) {
		corpus = filepath.Join(Root(), corpus)
	}
	return filepath.Join(corpus, path)
}

// Tool returns the path of a program that the test needs.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		missing(t, name+" is not installed")
	}
	return path
}

// missing skips the test, but fails it in CI, where nothing may go untested.
func missing(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(why)
	}
	t.Skip(why)
}
