package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	vector "github.com/paulmach/orb/encoding/mvt"

	"cartouche/crs"
	"cartouche/format/mvt"
	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/query"
	"cartouche/sdo"
)

// The features and windows here are boxes of longitude and latitude, perhaps with no area, so that
// what must match follows from comparing intervals.

// placedLayer has the box of each feature in degrees. Its column n counts them from 0.
type placedLayer struct {
	name, system string
	boxes        []sdo.Box
}

// placedWindow is a box in degrees, and the same as it is given.
type placedWindow struct {
	degrees, given sdo.Box
	system         int
}

func (w placedWindow) crs() string { return fmt.Sprint("EPSG:", w.system) }

func (w placedWindow) bbox() string {
	return fmt.Sprintf("%f,%f,%f,%f", w.given.MinX, w.given.MinY, w.given.MaxX, w.given.MaxY)
}

// wkt writes a box across 180° with longitudes that run on.
func (w placedWindow) wkt() string {
	b := w.given
	if b.MinX > b.MaxX && b.MinX > 180 {
		b.MinX -= 360
	} else if b.MinX > b.MaxX {
		b.MaxX += 360
	}
	return b.Geometry().String()
}

func (l placedLayer) meeting(w sdo.Box) (numbers []int) {
	if w.MinX > w.MaxX {
		w.MaxX += 360
	}
	for n, b := range l.boxes {
		turns := []float64{-720, -360, 0, 360, 720}
		if min(b.MinX, w.MinX) >= -180 && max(b.MaxX, w.MaxX) <= 180 {
			turns = []float64{0}
		}
		meets := func(turn float64) bool { return b.MinX+turn <= w.MaxX && w.MinX <= b.MaxX+turn }
		if b.MinY <= w.MaxY && w.MinY <= b.MaxY && slices.ContainsFunc(turns, meets) {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

func randomLongitude(r *rand.Rand) float64 {
	return []float64{-180, 0, 180, 353}[r.IntN(4)] + float64(r.IntN(9)-4)
}

// placedLayers loads one layer on whole degrees, where edges touch, and others with points between those.
func (sh *shell) placedLayers(r *rand.Rand) []placedLayer {
	layers := []placedLayer{{name: "degrees", system: "EPSG:4326"}, {name: "mercator", system: "EPSG:3857"},
		{name: "grid", system: "EPSG:27700"}, {name: "ed50", system: "EPSG:4230"}}
	for i := range layers {
		l, lines := &layers[i], []string{"n;mark;wkt"}
		for n := range []int{150, 40, 20, 40}[i] {
			x, y := randomLongitude(r), float64(50+r.IntN(6))
			b := sdo.Box{MinX: x, MinY: y, MaxX: x + float64(r.IntN(2)*r.IntN(4)), MaxY: y + float64(r.IntN(2))}
			if l.name == "grid" {
				x = float64(r.IntN(6) - 5)
			}
			if i > 0 {
				b = sdo.Box{MinX: x + 0.5, MinY: y + 0.5, MaxX: x + 0.5, MaxY: y + 0.5}
			}
			l.boxes, lines = append(l.boxes, b), append(lines, fmt.Sprintf("%d;0;%s", n, b.Geometry()))
		}
		sh.write(l.name+".csv", lines...)
		sh.ok("export", l.name+".csv", "--source-crs", "4326", "--fields", "n,mark,geometry", "--crs", l.system, "--into", l.name)
	}
	return layers
}

func placedWindows(r *rand.Rand) (windows []placedWindow) {
	boxes := []sdo.Box{{MinX: -180, MinY: -90, MaxX: 180, MaxY: 90}, {MinX: -2, MinY: -90, MaxX: 179, MaxY: 90},
		{MinX: 178, MinY: 50, MaxX: -178, MaxY: 53}, {MinX: 358, MinY: 52, MaxX: 2, MaxY: 55},
		{MinX: 177, MinY: 50, MaxX: 180, MaxY: 56}, {MinX: -3, MinY: 50, MaxX: 0, MaxY: 56},
		{MinX: 182, MinY: 40, MaxX: 182, MaxY: 60}, {MinX: -179, MinY: 52, MaxX: -179, MaxY: 52}}
	for range 4 {
		x, y := randomLongitude(r), float64(50+r.IntN(4))
		boxes = append(boxes, sdo.Box{MinX: x, MinY: y, MaxX: x + float64(r.IntN(6)), MaxY: y + float64(r.IntN(4))})
	}
	for _, b := range boxes {
		windows = append(windows, placedWindow{b, b, 4326})
	}
	const radius = 6378137
	east := func(lon float64) float64 { return radius * lon * math.Pi / 180 }
	north := func(lat float64) float64 { return radius * math.Asinh(math.Tan(lat*math.Pi/180)) }
	for _, x := range []float64{-179.25, -3.25} {
		b := sdo.Box{MinX: x, MinY: 51.25, MaxX: x + 2, MaxY: 54.25}
		given := sdo.Box{MinX: east(b.MinX), MinY: north(b.MinY), MaxX: east(b.MaxX), MaxY: north(b.MaxY)}
		windows = append(windows, placedWindow{b, given, 3857})
	}
	return windows
}

// numbers runs a query, and returns the values of its one column in order.
func (sh *shell) numbers(column string, args ...string) (numbers []int) {
	sh.Helper()
	for _, word := range strings.Fields(sh.ok(append(args, "--fields", column, "--format", "csv")...))[1:] {
		numbers = append(numbers, testenv.Must(strconv.Atoi(word)))
	}
	slices.Sort(numbers)
	return numbers
}

// client asks a service with a token.
type client struct {
	*testing.T
	address, token string
}

func (c client) get(path string, pairs ...string) []byte {
	c.Helper()
	values := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		values.Set(pair[0], pair[1])
	}
	request := testenv.Must(http.NewRequest("GET", c.address+path+"?"+values.Encode(), nil))
	request.Header.Set("Authorization", "Bearer "+c.token)
	response := testenv.Must(http.DefaultClient.Do(request))
	defer response.Body.Close()
	body := testenv.Must(io.ReadAll(response.Body))
	if response.StatusCode >= 300 {
		c.Fatalf("%s: %s", request.URL, body)
	}
	return body
}

func (c client) numbers(path string, pairs ...string) (numbers []int) {
	c.Helper()
	var page struct {
		Features []struct{ Properties struct{ N int } }
	}
	if err := json.Unmarshal(c.get(path, pairs...), &page); err != nil {
		c.Fatal(err)
	}
	for _, feature := range page.Features {
		numbers = append(numbers, feature.Properties.N)
	}
	return numbers
}

func (sh *shell) numbersFromGo(name string, w placedWindow) (numbers []int) {
	store := testenv.Must(layer.Open(sh.db, layer.Options{}))
	defer store.Close()
	snapshot := testenv.Must(store.Snapshot(sh.Context(), name))
	defer snapshot.Close()
	options := query.Options{Fields: "n", CRS: testenv.Must(crs.Parse(w.crs()))}
	plan := testenv.Must(query.Window{Layer: snapshot.Layers[0], Box: &w.given, Options: options}.Plan())
	err := plan.Each(sh.Context(), func(rows *sdo.Batch) error {
		for _, n := range rows.Columns[0].Ints {
			numbers = append(numbers, int(n))
		}
		return nil
	})
	if err != nil {
		sh.Fatal(err)
	}
	return numbers
}

// fenced makes a fence of each window on a layer, changes every feature, and returns those in each fence.
func (sh *shell) fenced(name string, windows []placedWindow) map[string][]int {
	for i, w := range windows {
		sh.ok("fence", "add", fmt.Sprint(name, i), "--watch", name, "--bbox", w.bbox(), "--crs", w.crs(), "--queue", name)
	}
	sh.ok("update", name, "--where", "true", "--set", "mark=1")
	inside := map[string][]int{}
	for line := range strings.Lines(sh.ok("queue", "dequeue", name, "--all", "--transform", "fence, gid")) {
		var event struct {
			Fence string
			GID   int
		}
		if err := json.Unmarshal([]byte(line), &event); err != nil {
			sh.Fatal(err)
		}
		inside[event.Fence] = append(inside[event.Fence], event.GID-1)
	}
	return inside
}

func TestEveryPathFindsTheSameFeatures(t *testing.T) {
	sh, r := embedded(t), rand.New(rand.NewPCG(17, 180))
	layers, windows := sh.placedLayers(r), placedWindows(r)
	var names []string
	fences := map[string]map[string][]int{}
	for _, l := range layers {
		names, fences[l.name] = append(names, l.name), sh.fenced(l.name, windows)
	}
	address, token := sh.linkToService("hq", sh.db, "--read", "*")
	service, found := client{t, address, token}, 0
	for i, w := range windows {
		shape, copied := fmt.Sprint("window", i, ".csv"), fmt.Sprint("copy", i, ".db")
		sh.write(shape, "k;wkt", "1;"+w.wkt())
		sh.ok("load", shape, "--layer", "shape", "--crs", w.crs(), "--replace")
		sh.ok("checkout", "--layers", strings.Join(names, ","), "--bbox", w.bbox(), "--crs", w.crs(), "--read-only", copied)
		uri := "http://www.opengis.net/def/crs/OGC/1.3/CRS84"
		if w.system != 4326 {
			uri = fmt.Sprint("http://www.opengis.net/def/crs/EPSG/0/", w.system)
		}
		const mercator = "http://www.opengis.net/def/crs/EPSG/0/3857"
		ewkt, meets := fmt.Sprintf("SRID=%d;%s", w.system, w.wkt()), "s_intersects(geometry, bbox("+w.bbox()+"))"
		for _, l := range layers {
			items := "/collections/" + l.name + "/items"
			where := func(condition string) []int {
				return sh.numbers("n", "export", l.name, "--crs", w.crs(), "--where", condition)
			}
			want := l.meeting(w.degrees)
			found += len(want)
			for path, got := range map[string][]int{
				"--bbox":      sh.numbers("n", "window", l.name, "--bbox", w.bbox(), "--crs", w.crs()),
				"--wkt":       sh.numbers("n", "window", l.name, "--wkt", ewkt),
				"--in":        sh.numbers("n", "window", l.name, "--in", "shape"),
				"--clip":      sh.numbers("n", "window", l.name, "--in", "shape", "--clip", "--where", "not is_empty(geometry)"),
				"--where":     where(meets),
				"row by row":  where("not s_disjoint(" + w.wkt() + ", geometry)"),
				"EWKT":        sh.numbers("n", "export", l.name, "--where", "intersects(geometry, geomfromtext('"+ewkt+"'))"),
				"join":        sh.numbers("left.n", "join", l.name, "shape"),
				"link":        sh.numbers("n", "window", "hq:"+l.name, "--bbox", w.bbox(), "--crs", w.crs()),
				"checkout":    sh.numbers("n", "--db", copied, "export", l.name),
				"fence":       fences[l.name][fmt.Sprint(l.name, i)],
				"/window":     service.numbers("/window/"+l.name, "bbox", w.bbox(), "crs", w.crs(), "format", "geojson"),
				"items":       service.numbers(items, "bbox", w.bbox(), "bbox-crs", uri),
				"sorted":      service.numbers(items, "bbox", w.bbox(), "bbox-crs", uri, "sortby", "n", "crs", mercator),
				"filter":      service.numbers(items, "filter", meets, "filter-crs", uri, "crs", mercator),
				"box, filter": service.numbers(items, "bbox", w.bbox(), "bbox-crs", uri, "filter", "s_intersects(geometry, bbox(-180,0,180,80))"),
				"Go":          sh.numbersFromGo(l.name, w),
			} {
				if !slices.Equal(got, want) {
					t.Errorf("%s in %s of %s by %s:\n got %v\nwant %v", l.name, w.bbox(), w.crs(), path, got, want)
				}
			}
		}
	}
	if found < 500 {
		t.Errorf("the windows hold only %d features", found)
	}

	for _, l := range layers {
		for _, x := range []int{0, 63, 64, 127} {
			tile := mvt.Tile{Z: 7, X: x, Y: 41}
			var got []int
			for _, drawn := range testenv.Must(vector.Unmarshal(service.get(fmt.Sprintf("/tiles/%s/7/%d/41.mvt", l.name, x)))) {
				for _, feature := range drawn.Features {
					got = append(got, feature.Properties.MustInt("n"))
				}
			}
			slices.Sort(got)
			if want := l.meeting(tile.Box()); !slices.Equal(got, want) {
				t.Errorf("%s in tile %v:\n got %v\nwant %v", l.name, tile, got, want)
			}
		}
	}
}

func TestPostGISLinksFindTheSameFeatures(t *testing.T) {
	g, r := newGIS(t), rand.New(rand.NewPCG(17, 180))
	layers, windows := g.placedLayers(r), placedWindows(r)
	for _, l := range layers[:3] {
		g.ok("export", l.name, "--into", "gis:"+l.name)
		for _, w := range windows {
			got := g.numbers("n", "window", "gis:"+l.name, "--bbox", w.bbox(), "--crs", w.crs())
			if want := l.meeting(w.degrees); !slices.Equal(got, want) {
				t.Errorf("%s in %s of %s:\n got %v\nwant %v", l.name, w.bbox(), w.crs(), got, want)
			}
		}
	}
}

func TestDegreesOnAGridAreRefused(t *testing.T) {
	onEachStore(t, func(sh *shell) {
		sh.write("stops.csv", "name,x,y", "Dam,121400,487400")
		sh.ok("load", "stops.csv", "--crs", "EPSG:28992")
		const box, shape = "4,52,6,53", "POLYGON ((4 52,6 52,6 53,4 53,4 52))"
		for _, c := range []struct {
			blamed string
			args   []string
		}{
			{"--bbox", []string{"window", "stops", "--bbox", box}},
			{"--wkt", []string{"window", "stops", "--wkt", shape}},
			{"--point", []string{"nearest", "stops", "--point", "4.9,52.4"}},
			{"--wkt", []string{"fence", "add", "a", "--watch", "stops", "--wkt", shape}},
			{"--point", []string{"fence", "add", "b", "--watch", "stops", "--point", "4.9,52.4", "--within", "9km"}},
			{"the area", []string{"checkout", "--layers", "stops", "--bbox", box, "box.db"}},
			{"the area", []string{"checkout", "--layers", "stops", "--wkt", shape, "shape.db"}},
			{"the area", []string{"replicate", "add", "town", "stops", "--to", "town.db", "--bbox", box}},
		} {
			sh.exits(exitFailed, c.blamed+" looks like longitude and latitude", c.args...)
			sh.ok(append(c.args, "--crs", "EPSG:4326")...)
		}
		for _, file := range []string{"box.db", "shape.db", "town.db"} {
			sh.prints("1", "--db", file, "export", "stops", "--count")
		}
		sh.prints("1", "window", "stops", "--wkt", "SRID=4326;"+shape, "--count")
		sh.prints("0", "window", "stops", "--wkt", "SRID=28992;"+shape, "--count")
		sh.prints("0", "window", "stops", "--wkt", "POINT EMPTY", "--count")
	})
}
