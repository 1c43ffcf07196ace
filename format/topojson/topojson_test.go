package topojson

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cartouche/format"
	"cartouche/format/geopackage"
	"cartouche/format/internal/gistest"
	"cartouche/sdo"
)

const sample = `{"arcs":[[[100,0],[0,100]],[[100,100],[-100,0],[0,-100],[100,0]],[[100,0],[100,0],[0,100],[-100,0]],[[0,0,5],[23,1,6]]],
"objects":{"wards":{"geometries":[
{"type":"Polygon","arcs":[[0,1]],"id":"007","properties":{"name":"west","n":1}},
{"arcs":[[[2,-1]]],"properties":{"name":"east","n":2.5},"type":"MultiPolygon"},
{"type":null,"properties":{"name":"nowhere"}},
{"type":"GeometryCollection","geometries":[{"type":"MultiPoint","coordinates":[[1,2],[1,2]]},{"type":null},{"type":"LineString","arcs":[-1]}]},
{"type":"LineString","arcs":[4]}],"type":"GeometryCollection"},
"path":{"type":"LineString","arcs":[-4],"properties":{"name":"down"}}},
"transform":{"scale":[0.01,0.01],"translate":[10,50]},"type":"Topology"}`

func TestRead(t *testing.T) {
	path := gistest.File(t, "a.json", sample)
	names, open, err := Format.Index(path)
	gistest.Must(t, err)
	gistest.Equal(t, names, "wards", "path")
	l := gistest.Read(t, format.Format{Open: open}, path, "wards")
	gistest.Equal(t, append(l.Rows(), l.Heading(), l.CRS, l.Notices, fmt.Sprint(l.Rejects)),
		"007|west|1|POLYGON ((11 50, 11 51, 10 51, 10 50, 11 50))",
		"∅|east|2.5|MULTIPOLYGON (((11 50, 12 50, 12 51, 11 51, 11 50)))",
		"∅|nowhere|∅|∅",
		"∅|∅|∅|GEOMETRYCOLLECTION (MULTIPOINT ((10.01 50.02), (10.01 50.02)), LINESTRING (11 51, 11 50))",
		"∅|∅|∅|∅",
		"id text, name text, n real, geometry geometry", "EPSG:4326", "", "[7: it names arc 4, and the topology has 4 arcs]")
	gistest.Equal(t, gistest.Read(t, Format, path, "path").Rows(), "down|LINESTRING Z (10.23 50.01 6, 10 50 5)")
}

func TestCoordinateSystems(t *testing.T) {
	const point = `{"type":"Topology",%s"objects":{"a":{"type":"Point","coordinates":[%d,600]}},"arcs":[]}`
	l := gistest.Read(t, Format, gistest.File(t, "a.json", fmt.Sprintf(point, "", 900)), "")
	gistest.Equal(t, []string{l.CRS}, "")
	gistest.Says(t, l.Notices, "not longitude and latitude")
	for _, system := range []string{"EPSG:27700", "EPSG:4326", ""} {
		path, schema := filepath.Join(t.TempDir(), "a.topojson"), sdo.Schema{Fields: gistest.Fields(t, "geometry geometry"), CRS: system}
		_, err := gistest.Save(Format, path, schema, format.WriteOptions{}, gistest.Batch(t, schema.Fields, "POINT (1 2)"))
		gistest.Must(t, err)
		gistest.Equal(t, []string{gistest.Read(t, Format, path, "").CRS}, system)
	}
}

func TestBrokenFilesFail(t *testing.T) {
	broken := []string{sample + sample, strings.Replace(sample, "[23,1,6]", "[23]", 1), strings.Replace(sample, "[0.01,0.01]", "[0.01]", 1),
		strings.Replace(sample, "[0.01,0.01]", "[null,0.01]", 1)}
	for size := 0; size < len(sample); size += 3 {
		broken = append(broken, sample[:size])
	}
	for _, text := range broken {
		if _, err := gistest.Load(Format, gistest.File(t, "a.json", text), format.ReadOptions{Layer: "path"}); err == nil {
			t.Errorf("no error for %s", text)
		}
	}
}

func TestExportLoadsBack(t *testing.T) {
	const fields = "sdo_gid integer, s text, r real, at timestamptz, j json, geometry geometry"
	var rows []string
	for i, wkt := range []string{"POINT Z (1 2 3)", "POINT EMPTY", "POLYGON EMPTY", "LINESTRING EMPTY", gistest.Null, "MULTIPOINT ((1 2), (3 4))",
		"LINESTRING Z (0 0 1, 0 9 2)", "LINESTRING Z (0 9 3, 0 0 1)", "MULTIPOLYGON (((0 0, 0 9, 9 9, 0 0), (1 2, 1 3, 2 3, 1 2)))",
		"GEOMETRYCOLLECTION (LINESTRING (0 0, 1e-07 1), POINT (5 5), GEOMETRYCOLLECTION EMPTY)"} {
		rows = append(rows, fmt.Sprint(i, "|\"\x00|2|2024-01-31T01:02:03Z|[1]|", wkt))
	}
	path, _ := gistest.Write(t, Format, fields, rows...)
	l := gistest.Read(t, Format, path, "sample")
	gistest.Equal(t, append(l.Rows(), l.Heading()), append(rows, fields)...)
	_, notices := gistest.Write(t, Format, "geometry geometry", "POINT M (1 2 3)")
	gistest.Says(t, notices, "M values")
}

// Walks on a small grid meet, part, turn back and stand still in every way.
func TestWalksComeBackExactly(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	var rows []string
	for range 300 {
		var g sdo.Geometry
		at := sdo.Point{X: float64(r.IntN(30)), Y: float64(r.IntN(30))}
		for range 4 + r.IntN(9) {
			g.XY = append(g.XY, at)
			at.X, at.Y = at.X+float64(r.IntN(3)-1), at.Y+float64(r.IntN(3)-1)
		}
		g.EndPath(sdo.KindLineString+sdo.Kind(r.IntN(2)), 0)
		rows = append(rows, gistest.WKT(g))
	}
	schema, places := sdo.Schema{Fields: gistest.Fields(t, "geometry geometry"), CRS: "EPSG:4326"}, 0
	for _, precision := range []*int{nil, &places} {
		path, converted := filepath.Join(t.TempDir(), "a.topojson"), filepath.Join(t.TempDir(), "a.gpkg")
		batches := []*sdo.Batch{gistest.Batch(t, schema.Fields, rows[:100]...), gistest.Batch(t, schema.Fields), gistest.Batch(t, schema.Fields, rows[100:]...)}
		_, err := gistest.Save(Format, path, schema, format.WriteOptions{Precision: precision}, batches...)
		gistest.Must(t, err)
		gistest.Equal(t, gistest.Read(t, Format, path, "").Rows(), rows...)
		gistest.Run(t, "ogr2ogr", converted, path)
		gistest.Equal(t, gistest.Read(t, geopackage.Format, converted, "").Rows("geometry"), rows...)
	}
}

func TestNeighboursShareTheirBorder(t *testing.T) {
	path, _ := gistest.Write(t, Format, "geometry geometry", "POLYGON ((1 0, 1 1, 1 2, 0 1, 1 0))", "POLYGON ((1 0, 2 1, 1 2, 1 1, 1 0))")
	text, err := os.ReadFile(path)
	gistest.Must(t, err)
	var topology struct {
		Arcs    [][][]int
		Objects map[string]struct{ Geometries []struct{ Arcs [][]int } }
	}
	gistest.Must(t, json.Unmarshal(text, &topology))
	gistest.Equal(t, []string{fmt.Sprint(topology.Arcs), fmt.Sprint(topology.Objects["sample"].Geometries)},
		"[[[1 0] [1 1] [1 2]] [[1 2] [0 1] [1 0]] [[1 0] [2 1] [1 2]]]", "[{[[0 1]]} {[[2 -1]]}]")
}

func FuzzRead(f *testing.F) { gistest.Fuzz(f, Format, gistest.File(f, "a.json", sample), "wards") }
