//go:build linux

package faults

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/internal/testgeom"
	"cartouche/sdo"
)

// bed is layer g: the geometries of testgeom in one coordinate system, with n counting from 0.
type bed struct {
	*site
	system string
	shapes []sdo.Geometry
}

// plant gives a site the layer, with a null geometry last.
func plant(s *site, system string, more []string) bed {
	b := bed{s, system, storetest.Parse(slices.Concat(testgeom.WKT, more, []string{""})...)}
	store := storetest.Open(s.T, s.db)
	defer store.Close()
	store.Load("g", system, b.shapes...)
	return b
}

func onEachBed(t *testing.T, test func(b bed)) {
	t.Parallel()
	for _, system := range []string{"", "EPSG:4326", "EPSG:32631"}[:min(3, rounds(2))] {
		t.Run(system, func(t *testing.T) {
			t.Parallel()
			more := testgeom.Extreme
			if system == "EPSG:4326" {
				more = testgeom.Worldwide
			}
			test(plant(embedded(t), system, more))
		})
	}
}

// survives runs a command that must answer or plainly refuse. One feature's refusal
// hides the others, so the long form then tries each alone, by the column key.
func (b bed) survives(key string, args ...string) (o outcome) {
	b.Helper()
	if o = b.run(args...); o.status != 0 && o.status != 1 && o.status != 2 || o.says("internal error") || o.says("goroutine ") || o.status == 1 && !o.says("cartouche: ") {
		b.Error(o)
	} else if o.status == 1 && key != "" {
		b.Log("refused: ", o)
		for n := 0; n < len(b.shapes) && isLong(); n++ {
			alone := b.survives("", append(slices.Clip(args), "--where", fmt.Sprintf("%s = %d", key, n))...)
			if alone.status == 1 && n == 0 {
				break // it is the question that is refused
			}
		}
	}
	return o
}

// rows returns a query's result without its header.
func (b bed) rows(args ...string) [][]string {
	b.Helper()
	return testenv.Must(csv.NewReader(strings.NewReader(b.ok(args...))).ReadAll())[1:]
}

// distance spells a distance as the layer needs it.
func (b bed) distance(number string) string {
	if b.system == "" {
		return number
	}
	return number + "km"
}

func TestEveryFunctionTakesEveryGeometry(t *testing.T) {
	onEachBed(t, func(b bed) {
		for _, fields := range []string{
			"length(@), perimeter(@), area(@)", "xmin(@), ymin(@), xmax(@), ymax(@), geometry_type(@), num_points(@), is_empty(@), geomfromtext(astext(@))",
			"x(@), y(@), z(@)", "centroid(@), envelope(@)", "point_on_surface(@)", "convex_hull(@)", "is_valid(@), invalid_reason(@)", "make_valid(@)",
			"buffer(@, 1)", "buffer(@, -1)", "buffer(@, 0)", "buffer(@, 1e-300)", "buffer(@, 9e6)", "buffer(@, 1e300)", "simplify(@, 1)", "simplify(@, 1e300)",
		} {
			if b.system != "" && strings.HasPrefix(fields, "buffer") && !isLong() {
				fields = strings.ReplaceAll(fields, "@", fmt.Sprintf("case when n < %d then @ end", len(testgeom.WKT))) // not around the world, which takes seconds
			}
			if o := b.survives("n", "export", "g", "--fields", "n, "+strings.ReplaceAll(fields, "@", "geometry")); !strings.Contains(fields, "text") {
				for line := range strings.Lines(o.stdout) {
					if strings.Contains(line, "NaN") && !strings.Contains(line, "ZM") || strings.Contains(line, "Inf") && strings.Contains(line, "(") {
						b.Errorf("%s gives %.200s", fields, line)
					}
				}
			}
		}
		for _, function := range []string{"intersection(@)", "difference(@)", "union(@)", "distance(@)", "dwithin(@, 2)", "relate(@, 'T********')"} {
			if function == "distance(@)" && b.system != "" && !isLong() {
				continue // from a pole to the equator takes a second, since every point ties
			}
			b.survives("left.n", "join", "g", "g", "--predicate", "*********", "--fields", strings.Replace(function, "@", "left.geometry, right.geometry", 1))
		}
	})
}

func TestEveryQueryTakesEveryGeometry(t *testing.T) {
	onEachBed(t, func(b bed) {
		for _, flags := range []string{"--intersection", "--intersection --summarize sum:area,sum:length", "--erase", "--one --keep-unmatched", "--unmatched",
			"--summarize count --once", "--one --within " + b.distance("200")} {
			b.survives("left.n", append([]string{"join", "g", "g"}, strings.Fields(flags)...)...)
		}
		b.survives("left.n", "nearest", "g", "--from", "g", "-k", "3")
		b.survives("n", "export", "g", "--dissolve")
		b.survives("n", "export", "g", "--dissolve", "--group-by", "n % 7")
		b.survives("n", "window", "g", "--in", "g", "--clip")
		b.survives("n", "window", "g", "--bbox", "1,1,3,3", "--clip")
		for n := 0; n < len(b.shapes) && isLong(); n++ {
			b.survives("", "window", "g", "--in", "g", "--in-where", fmt.Sprint("n = ", n), "--clip")
			b.survives("", "window", "g", "--wkt", b.shapes[n].String(), "--within", b.distance("2"))
		}
		for _, system := range []string{"EPSG:4326", "EPSG:3857", "EPSG:3031", "EPSG:27700", "EPSG:3035"}[:min(5, rounds(3))] {
			if b.system != "" {
				b.survives("n", "export", "g", "--crs", system)
				b.survives("n", "window", "g", "--crs", system, "--bbox", "-9,-9,9,9", "--clip")
			}
		}
		b.survives("", "index", "g", "--auto")
		b.expect(b.run("check", "g"), 2)
		b.ok("check", "g", "--repair", "--replace")
		if o := b.run("check", "g"); o.status != 0 {
			b.Error("after a repair: ", o, o.stdout)
		}
		b.ok("verify")
	})
}

func TestEveryFormatTakesEveryGeometry(t *testing.T) {
	onEachBed(t, func(b bed) {
		const boxes = "n, xmin(geometry), ymin(geometry), xmax(geometry), ymax(geometry)"
		want := b.rows("export", "g", "--fields", boxes)
		for _, extension := range strings.Fields("csv gpkg parquet fgb geojson geojsonl xlsx shp kml gpx png svg") {
			name := "out." + extension
			if o := b.survives("n", "export", "g", "-o", name); o.status != 0 || extension == "png" || extension == "svg" {
				continue
			}
			if !slices.Contains(strings.Fields("csv gpkg parquet fgb"), extension) {
				b.survives("", "export", name)
			} else if got := b.rows("export", name, "--fields", boxes, "--sort", "n"); fmt.Sprint(got) != fmt.Sprint(want) {
				b.Errorf("%s gives back\n%v, not\n%v", name, got, want)
			}
		}
		b.survives("n", "export", "g", "--format", "table")
		b.survives("n", "export", "g", "--format", "png", "--tiles")
		for n := 0; n < len(b.shapes) && isLong(); n++ { // each sets the map's scale
			b.survives("", "export", "g", "--format", "png", "--size", "200x200", "--tiles", "--where", fmt.Sprint("n = ", n))
		}
		v := b.serve()
		defer v.stop()
		for _, path := range []string{"/tiles/g.json", "/tiles/g/0/0/0.mvt", "/tiles/g/1/1/1.mvt", "/tiles/g/6/32/31.mvt", "/tiles/g/20/524288/524287.mvt",
			"/collections/g", "/collections/g/items", "/collections/g/items?f=html", "/collections/g/items?bbox=0,0,3,3"} {
			if status, body := v.get(path); status == 0 || status >= http.StatusInternalServerError {
				b.Errorf("%s gives %d: %s", path, status, body)
			}
		}
	})
}
