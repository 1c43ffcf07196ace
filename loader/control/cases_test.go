package control

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/sdo"
)

// TestCases runs the whole jobs in testdata.
func TestCases(t *testing.T) {
	for _, path := range testenv.Must(filepath.Glob("testdata/*/load.ctl")) {
		folder := testenv.Must(filepath.Abs(filepath.Dir(path)))
		t.Run(filepath.Base(folder), func(t *testing.T) { onEachStore(t, func(s *site) { s.runCase(folder) }) })
	}
}

func (s *site) runCase(folder string) {
	var want struct {
		Exit, Loaded, Rejected, Discarded int64
		Features                          []struct {
			WKT        string
			Properties map[string]any
		}
	}
	s.Check(os.CopyFS(".", os.DirFS(folder)))
	s.Check(json.Unmarshal([]byte(s.read("expected.json")), &want))
	result, err := s.try(s.read("load.ctl"), Job{})
	if same(s.T, err != nil, want.Exit == 1); err != nil {
		return
	}
	same(s.T, counts(result), [3]int64{want.Loaded, want.Rejected, want.Discarded})
	s.Read(func(layers ...*layer.Layer) {
		lines, _ := s.FeaturesOf(layers[0])
		same(s.T, len(lines), len(want.Features))
		for i, feature := range want.Features {
			for name, value := range feature.Properties {
				place := layers[0].Schema.Index(name)
				// Text may hold the | that parts a line's values.
				if spelled := strings.Replace(fmt.Sprint(value), "<nil>", "∅", 1); place < 0 || !strings.Contains("|"+lines[i], "|"+spelled+"|") {
					s.T.Errorf("%s is not %v in %s", name, value, lines[i])
				}
			}
			if g := testenv.Must(sdo.ParseWKT(feature.WKT)); !slices.Contains(strings.Split(lines[i], "|"), g.String()) {
				s.T.Errorf("%s is not in %s", g, lines[i])
			}
		}
	}, result.Tables[0].Layer)
}

func BenchmarkLoad(b *testing.B) {
	b.Chdir(b.TempDir())
	data := []byte("LOAD DATA INFILE * REPLACE INTO TABLE places " + quoted +
		"(id INTEGER EXTERNAL, name, value DECIMAL EXTERNAL, lon DECIMAL EXTERNAL, lat DECIMAL EXTERNAL)\nBEGINDATA\n")
	for i := range 200_000 {
		data = fmt.Appendf(data, "%d,\"place %d\",%d.25,%.6f,%.6f\n", i, i, i%997, float64(i*7919%360_000)/1000-180, float64(i*104729%180_000)/1000-90)
	}
	if err := os.WriteFile("places.ctl", data, 0o666); err != nil {
		b.Fatal(err)
	}
	store := testenv.Must(layer.Open("places.db", layer.Options{}))
	defer store.Close()
	b.SetBytes(int64(len(data)))
	b.ReportAllocs()
	for b.Loop() {
		if result, err := Load(b.Context(), store, Job{Parameters: Parameters{Control: "places.ctl"}}); err != nil || result.Loaded != 200_000 {
			b.Fatal(result, err)
		}
	}
}
