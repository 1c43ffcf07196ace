package nls

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestEveryTranslationShowsEveryArgument(t *testing.T) {
	verb := regexp.MustCompile(`%\[(\d)\]`)
	for m := range messageCount {
		for _, base := range messageLanguages {
			for _, first := range []int{1, 7} {
				args := []any{first, "bb", "cc", "dd", "ee"}
				got := under(t, "LANGUAGE="+base).Sprintf(m, args...)
				for _, used := range verb.FindAllStringSubmatch(translations[m][0], -1) {
					if !strings.Contains(got, fmt.Sprint(args[used[1][0]-'1'])) || strings.ContainsAny(got, "%|") {
						t.Errorf("message %d in %s: %s", m, base, got)
					}
				}
			}
		}
	}
}

func TestPlurals(t *testing.T) {
	for tag, want := range map[string]string{
		"en": "0 rows/1 row/1,001 rows/", "de": "0 Zeilen/1 Zeile/1.001 Zeilen/", "fr-CA": "0 ligne/1 ligne/1 001 lignes/",
		"es-MX": "0 filas/1 fila/1,001 filas/", "ja": "0 行/1 行/1,001 行/", "it": "0 rows/1 row/1.001 rows/",
	} {
		got := ""
		for _, n := range []int64{0, 1, 1001} {
			got += under(t, "LANG="+tag).Sprintf(RowCount, n) + "/"
		}
		if got != want {
			t.Errorf("%s gives %s, want %s", tag, got, want)
		}
	}
}

func TestWrappedErrors(t *testing.T) {
	path := filepath.Join(t.TempDir(), "100%.csv")
	_, missing := os.Open(path)
	err := fmt.Errorf("load: %w", errors.Join(missing, Errorf(Choices, Errorf(NoSuchColumn, "x"), "a, b"), errors.New("other")))
	want := "load: archivo no encontrado: " + path + "\nno hay ninguna columna llamada \"x\"; elija entre: a, b\nother"
	if got := under(t, "LANG=es").ErrorText(err); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if !HasMessage(err, NoSuchColumn) || HasMessage(err, NoSuchLayer) || !errors.Is(Errorf(FileNotFound, path), fs.ErrNotExist) {
		t.Error("an error's kind is lost")
	}
}
