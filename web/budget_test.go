package web_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cartouche"
	"cartouche/internal/testenv"
	"cartouche/layer/auth"
	"cartouche/web"
)

// withDots adds a layer of points, whose names differ.
func (s *site) withDots(n int) *site {
	var text strings.Builder
	text.WriteString("name,lon,lat\n")
	for i := range n {
		fmt.Fprintf(&text, "n%d,%d,%d\n", i, i%100, i/100%80)
	}
	s.loadText("dots.csv", text.String(), "")
	return s
}

func TestAQueryPastItsBudgetSpillsOrIsRefused(t *testing.T) {
	s := embedded(t).withDots(600).start(web.Options{QueryMemory: 4 << 20})
	long := url.QueryEscape("lpad(name, 20000, 'x')") // 12 MB in all
	s.send(200, "GET /export/dots?format=csv&fields=name&sort="+long+"+desc", "").has("name\nn9\nn8\n")
	s.send(200, "GET /export/dots?count&summarize=count&group-by="+long+"+as+long", "").has("600")
	s.send(200, "GET /export/dots?format=csv&summarize=distinct:"+long+"+as+n", "").has("n\n600\n")

	huge := url.QueryEscape("length(name" + strings.Repeat("||lpad(name,30000)", 100) + ") > 0")
	s.send(400, "GET /export/dots?where="+huge, "").has("more memory than its budget")
	s.send(400, "GET /collections/dots/items?filter="+huge, "").has("more memory than its budget")

	s.send(200, "GET /export/dots?format=png&size=800x800", "")
	s.send(400, "GET /export/dots?format=png&size=8000x8000", "").has("choose a smaller size")
	circles := url.QueryEscape("buffer(geometry, 1000, 'quad_segs=100') as geometry")
	s.send(400, "GET /export/dots?format=topojson&fields="+circles, "").has("write GeoJSON")
}

func TestAGeoPackagePastTheBudgetLacksOnlyItsIndex(t *testing.T) {
	s := embedded(t).withDots(50_000).start(web.Options{QueryMemory: 1 << 20})
	answer := s.send(200, "GET /export/dots?format=gpkg", "")
	if !strings.Contains(answer.Header.Get("Cartouche-Notice"), "no spatial index") {
		t.Errorf("the notices are %q", answer.Header["Cartouche-Notice"])
	}
	path := filepath.Join(t.TempDir(), "dots.gpkg")
	s.Check(os.WriteFile(path, []byte(answer.body), 0o666))
	rows := testenv.Must(cartouche.Config{}.Wrap(s.Store.Store).Count(t.Context(), cartouche.Export{Layer: path}))
	if rows != 50_000 || strings.Contains(answer.body, "rtree_dots") {
		t.Errorf("the file has %d rows, or a part of an index", rows)
	}
}

func TestEveryKindOfQueryEndsAtTheTimeout(t *testing.T) {
	s := embedded(t).withDots(8000)
	token := s.bearer("editor", auth.Rights{Read: []string{"*"}, Write: []string{"copy"}})
	s.start(web.Options{Timeout: 500 * time.Millisecond})
	slow := url.QueryEscape("area(buffer(buffer(geometry, 900000, 'quad_segs=1000'), 900000)) < 0")
	s.send(504, "GET /export/dots?where="+slow, "", token)
	s.send(504, "GET /collections/dots/items?filter="+slow, "", token)
	s.send(504, "POST /export/dots?into=copy&where="+slow, "", token)
	s.send(404, "GET /collections/copy", "", token)
}
