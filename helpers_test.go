package cartouche_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"cartouche"
	"cartouche/fixtures"
	"cartouche/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// town is a store with the sample shops and districts, in a working folder that has all the sample files.
type town struct {
	*testing.T
	*cartouche.Store
	location string

	mu      sync.Mutex
	notices strings.Builder
}

func newTown(t *testing.T, location string) *town {
	t.Chdir(t.TempDir())
	w := &town{T: t, location: location}
	w.check(os.CopyFS(".", fixtures.Files))
	w.Store = testenv.Must(cartouche.Config{Cache: t.TempDir(), Notify: w.notify}.Open(location))
	t.Cleanup(w.Close)
	testenv.Must(w.Load(t.Context(), "shops.csv", "districts.geojson"))
	return w
}

func onEachStore(t *testing.T, test func(w *town)) {
	testenv.EachStore(t, func(t *testing.T, location string) { test(newTown(t, location)) })
}

func (w *town) notify(notice error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	fmt.Fprintln(&w.notices, notice)
}

func (w *town) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *town) file(path string, lines ...string) {
	w.check(os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o666))
}

// gives checks a query's rows as CSV, with " | " between them and no header.
func (w *town) gives(want string, q cartouche.Query) {
	w.Helper()
	var out strings.Builder
	if _, err := w.Write(w.Context(), q, cartouche.Output{Writer: &out}); err != nil {
		w.Errorf("%+v: %v", q, err)
		return
	}
	rows := strings.Split(strings.TrimSpace(strings.ReplaceAll(out.String(), "\r", "")), "\n")[1:]
	if got := strings.Join(rows, " | "); got != want {
		w.Errorf("%+v\ngives %s\nwant  %s", q, got, want)
	}
}

// fails returns a check that a call's error holds some text.
func (w *town) fails(text string) func(any, error) {
	return func(_ any, err error) {
		w.Helper()
		if err == nil || !strings.Contains(err.Error(), text) {
			w.Errorf("got the error %v, want one with %q", err, text)
		}
	}
}

func export(layer, fields, where string) cartouche.Export {
	return cartouche.Export{Layer: layer, Options: cartouche.Options{Fields: fields, Where: where}}
}
