package tiles

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cartouche/crs"
	"cartouche/format/mvt"
	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/layer/auth"
	"cartouche/layer/live"
	"cartouche/sdo"
	"cartouche/web/internal/httpx"

	"github.com/paulmach/orb"
	peer "github.com/paulmach/orb/encoding/mvt"
	"github.com/paulmach/orb/geojson"
	"github.com/paulmach/orb/maptile"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func embedded(t *testing.T) *storetest.Store {
	return storetest.Open(t, filepath.Join(t.TempDir(), "store.db"))
}

func follow(s *storetest.Store) *live.Store {
	live := testenv.Must(live.Open(context.Background(), s.Store))
	s.T.Cleanup(live.Close)
	return live
}

func get(h http.Handler, path string, header ...string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest("GET", path, nil)
	for pair := range slices.Chunk(header, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	h.ServeHTTP(w, r)
	return w
}

func featuresOf(t *testing.T, w *httptest.ResponseRecorder) []*geojson.Feature {
	t.Helper()
	if w.Code == http.StatusNoContent {
		return nil
	} else if w.Code != http.StatusOK {
		t.Fatal(w.Code, w.Body)
	}
	return testenv.Must(peer.Unmarshal(w.Body.Bytes()))[0].Features
}

func numbersOf(features []*geojson.Feature) (numbers []int) {
	for _, f := range features {
		numbers = append(numbers, f.Properties.MustInt("n"))
	}
	slices.Sort(numbers)
	return numbers
}

// The index must find all that a pass over every feature would, in any system.
func TestAgainstEveryFeature(t *testing.T) {
	s := embedded(t)
	lonLat := testenv.Must(crs.Parse("EPSG:4326"))
	for i, c := range []struct {
		crs        string
		x, y, span float64
	}{
		{"EPSG:4326", 0, 0, 170}, {"EPSG:4326", 180, 50, 8}, {"EPSG:4326", 300, 0, 110}, {"EPSG:4269", 180, 52, 8}, {"EPSG:4277", -2, 54, 6},
		{"EPSG:4807", 0, 52, 6}, {"EPSG:3857", 0, 0, 3e7}, {"EPSG:27700", 4e5, 5e5, 6e5}, {"EPSG:32660", 8e5, 2e6, 6e5},
		{"EPSG:3832", 3.3e6, 0, 3e6}, {"EPSG:3413", 0, 0, 4e6}, {"EPSG:3035", 4e6, 3e6, 3e6}, {"EPSG:2263", 1e6, 2e5, 1e5},
		{"+proj=robin +lon_0=150", 3e6, 0, 8e6},
	} {
		rng := rand.New(rand.NewPCG(uint64(i), 3))
		toLonLat := testenv.Must(crs.NewTransform(testenv.Must(crs.Parse(c.crs)), lonLat))
		own, converted := make([]sdo.Geometry, 1200), make([]sdo.Geometry, 1200)
		for n := range own {
			p := sdo.Point{X: c.x + c.span*(rng.Float64()-0.5), Y: c.y + c.span*(rng.Float64()-0.5)}
			if own[n] = sdo.NewPoint(p.X, p.Y); n%40 == 0 && i%2 == 1 {
				own[n] = sdo.Box{MinX: p.X, MinY: p.Y, MaxX: p.X + c.span/50, MaxY: p.Y + c.span/90}.Geometry()
			}
			s.Check(toLonLat.Densified(&converted[n], &own[n]))
		}
		name := fmt.Sprint("layer", i)
		s.Load(name, c.crs, own...)
		h := New(follow(s), 0)
		for trial := range 60 {
			p, z := converted[rng.IntN(len(own))].XY[0], trial%15
			at := maptile.At(orb.Point{math.Remainder(p.X, 360), p.Y}, maptile.Zoom(z))
			tile := mvt.Tile{Z: z, X: min(int(at.X), 1<<z-1), Y: int(at.Y)} // a shape that was cut may start at 180°
			if trial >= 45 {
				tile.X = trial % 2 * (1<<z - 1)
			}
			var e mvt.Encoder
			e.Reset(tile, name, nil)
			var want []int
			for n := range converted {
				if e.Add(0, &converted[n], nil) {
					want = append(want, n)
				}
			}
			got := numbersOf(featuresOf(t, get(h, fmt.Sprintf("/tiles/%s/%d/%d/%d.mvt", name, z, tile.X, tile.Y))))
			if !slices.Equal(got, want) {
				t.Errorf("%s about %v: tile %v has %d features, not %d", c.crs, c.x, tile, len(got), len(want))
			}
		}
	}
}

func TestThinning(t *testing.T) {
	s, rng := embedded(t), rand.New(rand.NewPCG(4, 4))
	shapes := storetest.Parse("POLYGON ((20 20, 40 20, 40 40, 20 20))")
	for range 20_000 {
		shapes = append(shapes, sdo.NewPoint(rng.Float64()*160-80, rng.Float64()*20-10))
	}
	s.Load("dots", "EPSG:4326", shapes...)
	live := follow(s)
	whole := get(New(live, 0), "/tiles/dots/0/0/0.mvt")
	if n := len(featuresOf(t, whole)); n != len(shapes) || whole.Header().Get("Cartouche-Thinned") != "" {
		t.Fatalf("%d features within the budget", n)
	}
	if n := len(featuresOf(t, get(New(live, whole.Body.Len()), "/tiles/dots/0/0/0.mvt"))); n != len(shapes) {
		t.Errorf("%d features in a tile that just fits", n)
	}
	for _, budget := range []int{50_000, 180_000, whole.Body.Len() * 9 / 10} {
		w := get(New(live, budget), "/tiles/dots/0/0/0.mvt")
		features := featuresOf(t, w)
		if w.Body.Len() > budget+100 || w.Body.Len() < budget || w.Header().Get("Cartouche-Thinned") != fmt.Sprint(len(features), "/20001") {
			t.Errorf("budget %d: %d bytes, with %v", budget, w.Body.Len(), w.Header())
		}
		numbers := numbersOf(features)
		if numbers[0] != 0 {
			t.Errorf("budget %d: the large feature is gone", budget)
		}
		var strips [8]int
		for _, n := range numbers[1:] {
			strips[int(shapes[n].XY[0].X+80)/20]++
		}
		if slices.Max(strips[:]) > slices.Min(strips[:])*115/100 {
			t.Errorf("budget %d: uneven strips %v", budget, strips)
		}
	}
}

func TestEditsShow(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		s.Load("spots", "EPSG:4326", storetest.Parse("POINT (1 1)", "POINT (1.01 1)", "", "POINT (-100 40)")...)
		live := follow(s)
		h := New(live, 0)
		tag := get(h, "/tiles/spots/1/1/0.mvt").Header().Get("Etag")
		if w := get(h, "/tiles/spots/1/1/0.mvt", "If-None-Match", tag); w.Code != http.StatusNotModified {
			t.Errorf("an unchanged tile: %d", w.Code)
		}
		s.SQL("update spots_sdogeom set sdo_x1 = 1.02, sdo_y1 = 1 where sdo_gid = 4; delete from spots_sdogeom where sdo_gid = 1")
		live.Changed("spots")
		for _, tile := range []string{"1/1/0", "8/128/127"} {
			features := featuresOf(t, get(h, "/tiles/spots/"+tile+".mvt", "If-None-Match", tag))
			if got := numbersOf(features); !slices.Equal(got, []int{1, 3}) || features[0].ID != features[0].Properties["n"].(float64)+1 {
				t.Errorf("%s has %v, the first with id %v", tile, got, features[0].ID)
			}
		}
	})
}

func TestAnswers(t *testing.T) {
	s := embedded(t)
	s.Load("two words", "EPSG:4326", storetest.Parse("LINESTRING (190 10, 200 20)")...)
	s.Load("plan", "", storetest.Parse("POINT (1 1)")...)
	s.Load("empty", "EPSG:27700", storetest.Parse("")...)
	s.Load("many", "EPSG:4326", slices.Repeat(storetest.Parse("POINT (1 1)"), 500)...)
	h := New(follow(s), 0)
	for path, want := range map[string]int{
		"two%20words/0/0/0.mvt": 200, "two%20words/0/0/0.pbf": 200, "two%20words/1/1/1.mvt": 204, "empty/0/0/0.mvt": 204, "empty/9/0/0.mvt": 204, "empty.json": 200,
		"many/0/0/1.mvt": 404, "many/25/0/0.mvt": 404, "many/-1/0/0.mvt": 404, "many/0/0/0.png": 404, "many/a/0/0.mvt": 404, "many": 404, "": 404,
		"none/0/0/0.mvt": 404, "plan/0/0/0.mvt": 404, "plan.json": 404, "many/0/0/0.mvt?fields=colour": 400,
	} {
		if w := get(h, "/tiles/"+path); w.Code != want || want >= 400 && w.Header().Get("Content-Type") != "application/problem+json" {
			t.Errorf("%s: %d %s", path, w.Code, w.Body)
		}
	}
	if f := featuresOf(t, get(h, "/tiles/many/0/0/0.mvt?fields="))[0]; len(f.Properties) != 0 {
		t.Errorf("fields= gave %v", f.Properties)
	}
	if layers, err := peer.UnmarshalGzipped(get(h, "/tiles/many/0/0/0.mvt", "Accept-Encoding", "br, gzip").Body.Bytes()); err != nil || len(layers[0].Features) != 500 {
		t.Errorf("gzipped: %v", err)
	}
	if w := get(h, "/tiles/many/0/0/0.mvt", "Accept-Encoding", "gzip;q=0"); len(featuresOf(t, w)) != 500 {
		t.Error("gzip was refused")
	}

	limited := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		x := httpx.From(r)
		x.Token, x.Rights, x.Base = "guest", auth.Rights{Read: []string{"two words"}}, "https://maps.example/gis"
		h.ServeHTTP(w, httpx.With(r, x))
	})
	for _, path := range []string{"/tiles/many.json", "/tiles/many/0/0/0.mvt"} {
		if w := get(limited, path); w.Code != http.StatusForbidden {
			t.Errorf("%s without the right: %d", path, w.Code)
		}
	}
	var got tileJSON
	s.Check(json.Unmarshal(get(limited, "/tiles/two%20words.json?fields=n&access_token=x").Body.Bytes(), &got))
	if text := fmt.Sprint(got.Tiles, *got.Bounds, *got.Center, got.Layers); text !=
		"[https://maps.example/gis/tiles/two%20words/{z}/{x}/{y}.mvt?fields=n&access_token=x] [-170 10 -160 20] [-165 15 5] [{two words map[n:Number]}]" {
		t.Error(text)
	}
}

func TestGDALReads(t *testing.T) {
	ogr2ogr, s := testenv.Tool(t, "ogr2ogr"), embedded(t)
	s.Load("shapes", "EPSG:3857", storetest.Parse("POINT (5009377 10018754)",
		"POLYGON ((1000000 1000000, 1000000 4000000, 4000000 4000000, 4000000 1000000, 1000000 1000000), (2000000 2000000, 2000000 3000000, 3000000 3000000, 3000000 2000000, 2000000 2000000))")...)
	path := filepath.Join(t.TempDir(), "1-1-0.mvt")
	s.Check(os.WriteFile(path, get(New(follow(s), 0), "/tiles/shapes/1/1/0.mvt").Body.Bytes(), 0o600))
	out, err := exec.Command(ogr2ogr, "-f", "CSV", "/vsistdout/", path, "-dialect", "sqlite", "-lco", "STRING_QUOTING=IF_NEEDED", "-sql",
		"select mvt_id, n, cast(round(st_minx(geometry) / 1e4) as int) x, cast(round(st_maxy(geometry) / 1e4) as int) y, "+
			"cast(round(st_area(geometry) / 1e11) as int) area, st_isvalid(geometry) valid from shapes order by n").CombinedOutput()
	if want := "mvt_id,n,x,y,area,valid 1,0,501,1002,0,1 2,1,100,400,80,1"; err != nil || strings.Join(strings.Fields(string(out)), " ") != want {
		t.Errorf("%v: %s", err, out)
	}
}
