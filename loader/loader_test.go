package loader_test

import (
	"os"
	"strings"
	"testing"

	"cartouche/internal/storetest"
	"cartouche/layer"
	"cartouche/loader"
)

func TestALoadAccountsForEveryRecordOrKeepsNone(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		t.Chdir(t.TempDir())
		load := func(o loader.Options, records string) (loader.Result, error) {
			s.Check(os.WriteFile("wells.csv", []byte("code,depth,lon,lat\n"+records), 0o666))
			return loader.Load(t.Context(), s.Store, []string{"wells.csv"}, o)
		}
		holds := func(want string) {
			t.Helper()
			lines, _ := s.Features("wells")
			if got := strings.Join(lines, "; "); got != want {
				t.Errorf("the layer has %s\nwant %s", got, want)
			}
		}
		_, err := load(loader.Options{}, "a,1,1,1\nb,2,2,2\n")
		s.Check(err)

		const damaged = "c,3,3,3\nd,deep,4,4\n"
		if _, err := load(loader.Options{Mode: layer.Append, MaxErrors: new(int64)}, damaged); err == nil {
			t.Error("a load went past its limit of errors")
		}
		holds("1|a|1|POINT (1 1); 2|b|2|POINT (2 2)")

		result, err := load(loader.Options{Upsert: "code", Bad: "bad.csv"}, "b,20,5,5\n"+damaged)
		s.Check(err)
		if result.Read != 3 || result.Rejected != 1 || result.Updated != 1 || result.Appended != 1 {
			t.Errorf("the counts are %+v and %+v", result.Counts, result.Upserted)
		}
		holds("1|a|1|POINT (1 1); 2|b|20|POINT (5 5); 3|c|3|POINT (3 3)")
		if bad, _ := os.ReadFile("bad.csv"); string(bad) != "code,depth,lon,lat\nd,deep,4,4\n" {
			t.Errorf("the bad file has %q", bad)
		}
	})
}
