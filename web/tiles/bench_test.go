package tiles

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/layer/live"
	"cartouche/sdo"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/maptile"
)

// sink is a client that only counts bytes.
type sink struct {
	header http.Header
	bytes  int
}

func (s *sink) Header() http.Header { return s.header }
func (s *sink) WriteHeader(int)     {}
func (s *sink) Write(p []byte) (int, error) {
	s.bytes += len(p)
	return len(p), nil
}

// BenchmarkTiles cuts tiles from each layer of the store in $CARTOUCHE_BENCH_DB,
// which must be in longitude and latitude.
func BenchmarkTiles(b *testing.B) {
	location, ctx := os.Getenv("CARTOUCHE_BENCH_DB"), context.Background()
	if location == "" {
		b.Skip("CARTOUCHE_BENCH_DB is not set")
	}
	store := testenv.Must(layer.Open(location, layer.Options{}))
	defer store.Close()
	live := testenv.Must(live.Open(ctx, store))
	defer live.Close()
	h := New(live, 0)
	for _, name := range testenv.Must(live.Names()) {
		for _, zooms := range [][2]int{{0, 0}, {3, 5}, {8, 12}} {
			b.Run(fmt.Sprintf("%s/%d-%d", name, zooms[0], zooms[1]), func(b *testing.B) {
				requests, w := occupied(live, name, zooms), &sink{header: http.Header{}}
				b.ReportAllocs()
				for i := 0; b.Loop(); i++ {
					clear(w.header)
					h.ServeHTTP(w, requests[i%len(requests)])
				}
				b.ReportMetric(float64(w.bytes)/float64(b.N), "bytes/tile")
			})
		}
	}
}

// occupied returns requests for distinct tiles that have features.
func occupied(live *live.Store, name string, zooms [2]int) (requests []*http.Request) {
	l := testenv.Must(live.Acquire(context.Background(), name))
	defer l.Release()
	view, _, _ := l.View(context.Background(), sdo.Need{})
	reader, rng, seen := view.NewReader(), rand.New(rand.NewPCG(1, 1)), maptile.Set{}
	for range 200_000 {
		if xy := reader.Geometry(uint32(rng.IntN(view.Len() - view.Edits()))).XY; len(xy) > 0 {
			tile := maptile.At(orb.Point{xy[0].X, xy[0].Y}, maptile.Zoom(zooms[0]+rng.IntN(zooms[1]-zooms[0]+1)))
			if !seen[tile] {
				seen[tile], requests = true, append(requests, httptest.NewRequest("GET", fmt.Sprintf("/tiles/%s/%d/%d/%d.mvt", name, tile.Z, tile.X, tile.Y), nil))
			}
		}
	}
	rng.Shuffle(len(requests), func(i, j int) { requests[i], requests[j] = requests[j], requests[i] })
	return requests
}
