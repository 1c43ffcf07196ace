package web_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/sdo"
	"cartouche/web"
)

func TestDocuments(t *testing.T) {
	s := embedded(t)
	s.loadText("plain.csv", "a,b\n1,x\n", "")
	s.Load("odd name/é", "", sdo.NewPoint(1e6, 2e6))
	s.start(web.Options{})
	s.get("/").has(`"service-desc"`, `"data"`, s.base+"/map/")
	s.get("/conformance").has("conf/cql2-text", "ogcapi-features-5/1.0/conf/schemas").lacks("features-4")
	s.get("/collections/towns").has(`"itemCount":4`, `"storageCrs":"`+crs84, `"bbox":[[-171.8,-17,179.5,47.4]]`)
	s.get("/collections/towns/schema").has(`"format":"geometry-point","x-ogc-role":"primary-geometry"`, `"format":"date","x-ogc-role":"primary-instant"`)
	s.get("/collections/areas/schema").has("geometry-any")
	s.get("/collections/areas/schema?geometry-type=line").has("geometry-linestring-or-multilinestring")
	s.get("/collections/towns/feature").has(`"height":{"type":"number"`).lacks("people")
	s.get("/collections/towns/items/1").has(`"height":408.0`, `"rel":"collection"`)
	s.get("/collections/towns/items?properties=name").has(`"properties":{"sdo_gid":1,"name":"Zürich"}`)
	s.get("/api").has(`"/collections/towns/items"`, `"name":"capital"`, `"$ref":"#/components/parameters/limit"`).lacks(`"put"`)
	s.send(200, "OPTIONS /collections/towns/items", "").with("Allow", "GET, HEAD, OPTIONS")

	paths := []string{"/", "/api", "/conformance", "/collections", "/collections/"}
	for _, name := range []string{"towns", "plain", "odd name/é"} {
		for _, tail := range []string{"", "/schema", "/queryables", "/items", "/items?bbox=0,0,9e6,9e6", "/items/1"} {
			paths = append(paths, "/collections/"+url.PathEscape(name)+tail)
		}
	}
	for _, path := range paths {
		if r := s.get(path, "Accept: */*"); !json.Valid([]byte(r.body)) {
			t.Errorf("%s is not JSON: %s", path, r.body)
		}
		s.get(path, "Accept: text/html,*/*;q=0.8").has("<!doctype html>").lacks("<script").lacks("ZgotmplZ")
	}
	s.get("/collections/towns/items?f=html", "Accept-Language: de-DE").has("430.000", "540,5", "&lt;script&gt;")
}

func TestSelections(t *testing.T) {
	onEachStore(t, func(s *site) {
		s.start(web.Options{})
		for query, want := range map[string]string{
			"":                                     "[1 2 3 4]",
			"bbox=7,46,9,48":                       "[1 2]",
			"bbox=7,46,0,9,48,100":                 "[1 2]",
			"bbox=8.5,47.4,8.5,47.400000000000006": "[1]",
			"bbox=170,-20,-170,0":                  "[3 4]",
			"bbox=170,-20,190,0":                   "[3 4]",
			"bbox=46,7,47,9&bbox-crs=" + epsg + "4326":       "[2]",
			"bbox=8e5,5e6,9e5,7e6&bbox-crs=" + epsg + "3857": "[2]",
			"bbox=7,46,9,48&capital=true":                    "[2]",
			"name=Bern":                                      "[2]",
			"name=x' OR 'a'='a":                              "[]",
			"people=5000000000":                              "[3]",
			"founded=1191-05-01":                             "[2]",
			"datetime=1191-05-01T12:00:00Z":                  "[2]",
			"datetime=1200-01-01/..":                         "[1 4]",
			"datetime=../1218-01-01T00:00:00+01:00":          "[2]",
			"filter=people > 100000 AND name LIKE 'Z%25'":    "[1]",
			"filter=S_INTERSECTS(geometry, BBOX(8,47,9,48))": "[1]",
			"sortby=-people":                                 "[3 1 2 4]",
			"sortby=+capital,-name&filter=people < 1000000":  "[1 2 4]",
			"geometry-type=polygon":                          "[]",
			"filter-crs=" + epsg + "4326&filter=S_INTERSECTS(geometry, BBOX(47,8,48,9)) OR S_EQUALS(geometry, POINT(46.9 7.4))": "[1 2]",
			"filter-crs=" + epsg + "3857&bbox=8,40,9,50&filter=S_WITHIN(geometry, POLYGON((0 0, 2e6 0, 2e6 9e6, 0 9e6, 0 0)))":  "[1]",
		} {
			for _, limit := range []string{"&limit=1", "&limit=99999999999999999999"} {
				if got := fmt.Sprint(s.ids("/collections/towns/items?" + query + limit)); got != want {
					s.T.Errorf("%s%s gives %s, want %s", query, limit, got, want)
				}
			}
		}
		for _, query := range []string{"limit=0", "limit=x", "bbox=1,2,3", "bbox=0,9,1,1", "bbox=NaN,0,1,1", "nmae=x", "people=many", "crs=EPSG:1", "f=xml",
			"filter=name >", "filter=TRUE) OR (TRUE", "filter=1 / (people - 37000) > 0", "filter-lang=cql2-json", "datetime=soon", "datetime=../..", "sortby=x", "x=%zz"} {
			s.send(400, "GET /collections/towns/items?"+query, "")
		}
		for _, path := range []string{"/collections/Towns/items", "/collections/x", "/collections/towns/items/9", "/collections/towns/items/x", "/x"} {
			s.send(404, "GET "+path, "")
		}
		s.send(405, "DELETE /collections", "").with("Allow", "GET, HEAD")
	})
}

func TestCoordinateSystems(t *testing.T) {
	s := embedded(t)
	s.Load("dutch", "EPSG:28992", sdo.NewPoint(155000.125, 463000.5))
	s.start(web.Options{})
	s.get("/collections/dutch").has(`"storageCrs":"` + epsg + `28992"`)
	s.get("/collections/dutch/items").with("Content-Crs", "<"+crs84+">").has("[5.387")
	s.get("/collections/dutch/items?bbox=5,52,6,53&crs="+epsg+"28992").with("Content-Crs", "<"+epsg+"28992>").has("[155000.125,463000.5]")
	s.get("/collections/dutch/items?bbox=1e5,4e5,2e5,5e5&bbox-crs=" + epsg + "28992&crs=" + epsg + "4326").has("[52.155")
	for range 2 { // swapping axes leaves the layer as it was
		s.get("/collections/towns/items/2?crs=" + epsg + "4326").has("[46.9,7.4]")
		s.get("/collections/towns/items?crs=" + epsg + "4326").has("[46.9,7.4]")
	}
}

// Small boxes take a short way, which must agree with /window.
func TestBoxesAgreeWithWindow(t *testing.T) {
	s, random := embedded(t), rand.New(rand.NewPCG(1, 2))
	for name, west := range map[string]int{"usual": -180, "far": 170} {
		var shapes []string
		for range 3000 {
			x, y, size := west+random.IntN(30), random.IntN(30), 1+random.IntN(3)
			shapes = append(shapes, [...]string{"", "POINT EMPTY", fmt.Sprintf("POINT (%d %d)", x, y),
				fmt.Sprintf("LINESTRING (%d %d, %d %d)", x, y, x+size, y+2),
				fmt.Sprintf("POLYGON ((%d %d, %d %[2]d, %[1]d %[4]d, %[1]d %[2]d))", x, y, x+size, y+size)}[random.IntN(5)])
		}
		s.Load(name, "EPSG:4326", storetest.Parse(shapes...)...)
	}
	s.SQL("update usual_sdogeom set sdo_y1 = sdo_y1 + 1 where sdo_gid < 60 and sdo_etype = 1; delete from usual_sdogeom where sdo_gid between 60 and 90")
	s.start(web.Options{})
	found := 0
	for i := range 150 {
		x, y := float64(-182+random.IntN(30)+i%2*355), float64(random.IntN(60))/2
		box := fmt.Sprintf("?bbox=%v,%v,%v,%v", x, y, x+float64(random.IntN(5))/2, y+float64(random.IntN(5))/2)
		for _, name := range []string{"usual", "far"} {
			got, want := s.ids("/collections/"+name+"/items"+box+"&limit=20"), s.ids("/window/"+name+box)
			found += len(want)
			if !slices.Equal(got, want) {
				t.Fatalf("%s%s gives %v, want %v", name, box, got, want)
			}
		}
	}
	if found < 1000 {
		t.Errorf("the boxes found only %d features", found)
	}
}

func TestGDALGetsEveryFeatureAndType(t *testing.T) {
	ogr2ogr, ogrinfo := testenv.Tool(t, "ogr2ogr"), testenv.Tool(t, "ogrinfo")
	s := embedded(t)
	text := "id,late,big,amount,day,moment,flag,x,y\n"
	for i := range 60 {
		text += fmt.Sprintf("%d,,%[1]d,2,,,,%d,463000\n", i, 155000+i)
	}
	s.loadText("late.csv", text+"60,text,5000000000,2.75,2024-02-29,2024-02-29T10:00:00Z,true,156000,464000\n", "EPSG:28992")
	s.start(web.Options{})
	gdal := func(tool string, args ...string) reply {
		out, err := exec.Command(tool, append(args, "-oo", "PAGE_SIZE=25", "OAPIF:"+s.base, "late")...).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v: %s", tool, err, out)
		}
		r := s.get("/")
		r.body = string(out)
		return r
	}
	gdal(ogrinfo, "-so").has("Feature Count: 61", "Geometry: Point", "late: String", "big: Integer64", "amount: Real", "day: Date", "moment: DateTime", "flag: Integer(Boolean)")
	gdal(ogrinfo, "-q", "-oo", "USERPWD=any:thing").has("big (Real) = 5000000000", "id (Integer) = 60")
	all := gdal(ogr2ogr, "-f", "CSV", "/vsistdout/").has("5000000000", "2.75", "2024/02/29 10:00:00+00")
	if lines := strings.Count(all.body, "\n"); lines != 62 {
		t.Errorf("GDAL wrote %d lines: %s", lines, all.body)
	}
	gdal(ogrinfo, "-q", "-where", "late = 'text'").has("OGRFeature(late):61").lacks("OGRFeature(late):1\n")
	gdal(ogrinfo, "-q", "-where", "day >= '2024-02-29'").has("OGRFeature(late):61").lacks("OGRFeature(late):1\n")
}
