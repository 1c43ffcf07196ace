package web_test

import (
	"encoding/json"
	"log/slog"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/sdo"
	"cartouche/web"
)

// FuzzItems holds that any query gets JSON, and never a fault of the service.
func FuzzItems(f *testing.F) {
	store := testenv.Must(layer.Open(filepath.Join(f.TempDir(), "test.db"), layer.Options{Cache: f.TempDir()}))
	defer store.Close()
	schema, rows := storetest.Numbered("EPSG:28992", storetest.Parse("POINT (155000 463000)", "", "LINESTRING (1e5 4e5, 2e5 5e5)")...)
	schema.Fields, rows.Columns = append(schema.Fields, sdo.Field{Name: "day", Type: sdo.Date}), append(rows.Columns, sdo.Column{Type: sdo.Date, Ints: []int64{0, 1, 2}})
	tx := testenv.Must(store.Begin(f.Context()))
	testenv.Must(tx.Load(f.Context(), "t", schema, layer.Create, func(add func(*sdo.Batch) error) error { return add(rows) }))
	if err := tx.Commit(f.Context()); err != nil {
		f.Fatal(err)
	}
	service := testenv.Must(web.New(f.Context(), store, web.Options{Public: true, Log: slog.New(slog.DiscardHandler)}))
	defer service.Close()
	for _, seed := range []string{"bbox=-180,-90,180,90&limit=1", "bbox=-1e308,-1e308,1e308,1e308&bbox-crs=" + epsg + "28992", "bbox=0,50,9,55&sortby=-n&offset=1&crs=" + epsg + "3857",
		"datetime=0000-01-01/9999-12-31T23:59:59-12:00&after=9223372036854775807", "properties=n,day&n=1&geometry-type=line&\xff\"=1",
		"filter-crs=" + epsg + "4326&filter=S_INTERSECTS(geometry,BBOX(50,0,55,9))&bbox=170,0,9,60"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, query string) {
		r, answer := httptest.NewRequest("GET", "http://localhost/collections/t/items", nil), httptest.NewRecorder()
		r.URL.RawQuery = query
		service.ServeHTTP(answer, r)
		if answer.Code >= 500 || !json.Valid(answer.Body.Bytes()) && !strings.Contains(answer.Header().Get("Content-Type"), "html") {
			t.Errorf("status %d: %s", answer.Code, answer.Body)
		}
	})
}
