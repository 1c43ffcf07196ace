package web_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/sdo"
	"cartouche/web"
)

type discarding http.Header

func (d discarding) Header() http.Header       { return http.Header(d) }
func (discarding) Write(p []byte) (int, error) { return len(p), nil }
func (discarding) WriteHeader(status int) {
	if status != http.StatusOK {
		panic(status)
	}
}

// BenchmarkBox asks for some 30 of 500,000 points, with no network.
func BenchmarkBox(b *testing.B) {
	store := testenv.Must(layer.Open(filepath.Join(b.TempDir(), "test.db"), layer.Options{Cache: b.TempDir()}))
	defer store.Close()
	random, points := rand.New(rand.NewPCG(1, 2)), make([]sdo.Geometry, 500_000)
	for i := range points {
		points[i] = sdo.NewPoint(float64(random.IntN(13e6))/1e6, float64(random.IntN(13e6))/1e6)
	}
	schema, rows := storetest.Numbered("EPSG:4326", points...)
	tx := testenv.Must(store.Begin(b.Context()))
	testenv.Must(tx.Load(b.Context(), "points", schema, layer.Create, func(add func(*sdo.Batch) error) error { return add(rows) }))
	if err := tx.Commit(b.Context()); err != nil {
		b.Fatal(err)
	}
	service := testenv.Must(web.New(b.Context(), store, web.Options{Public: true}))
	defer service.Close()
	for name, path := range map[string]string{"items": "/collections/points/items?", "planned": "/collections/points/items?after=0&", "window": "/window/points?"} {
		requests := make([]*http.Request, 1000)
		for i := range requests {
			p := points[i].XY[0]
			requests[i] = httptest.NewRequest("GET", fmt.Sprintf("%slimit=10000&bbox=%f,%f,%f,%f", path, p.X-0.05, p.Y-0.05, p.X+0.05, p.Y+0.05), nil)
			requests[i].Host = "localhost"
		}
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			w := discarding{}
			for i := 0; b.Loop(); i++ {
				service.ServeHTTP(w, requests[i%len(requests)])
			}
		})
	}
}
