package geojson_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"cartouche/format"
	"cartouche/format/geojson"
	"cartouche/format/internal/gistest"
	"cartouche/format/internal/stream"
	"cartouche/sdo"
)

const feature = `{"type":"Feature","properties":{"n":"a]}\"{"},"geometry":{"coordinates":[1,2],"type":"Point"}}`

func collection(features ...string) string {
	return `{"type":"FeatureCollection","features":[` + "\n" + strings.Join(features, ",\n") + "\n]}"
}

func load(t *testing.T, text string) *gistest.Layer {
	t.Helper()
	return gistest.Read(t, geojson.Format, gistest.File(t, "t.geojson", text), "")
}

func TestFramings(t *testing.T) {
	defer func(usual int) { stream.BlockSize = usual }(stream.BlockSize)
	indented := strings.ReplaceAll(feature, `,"`, ",\n \"")
	for _, stream.BlockSize = range []int{7, 100, 1000} {
		for _, text := range []string{collection(feature, feature), stream.BOM + feature + "\r\n\r\n" + feature, "[" + feature + "," + feature + "]",
			"\x1e" + indented + "\n\x1e" + feature + "\n", indented + indented, collection(feature) + collection(indented),
			`{"name":"features","features":[` + feature + "," + feature + `],"bbox":[1,2,1,2],"type":"FeatureCollection"}`} {
			l := load(t, text)
			gistest.Equal(t, append(l.Rows(), l.CRS), `a]}"{|POINT (1 2)`, `a]}"{|POINT (1 2)`, "EPSG:4326")
		}
	}
}

func TestBareGeometries(t *testing.T) {
	for text, want := range map[string]string{
		`"Point","coordinates":[1,2,3,4]`: "POINT ZM (1 2 3 4)", `"LineString","coordinates":[[1,2],["3","4",5]]`: "LINESTRING Z (1 2 NaN, 3 4 5)",
		`"Polygon","coordinates":[[[0,0,7],[1,0,8],[1,1,9]]]`: "POLYGON Z ((0 0 7, 1 0 8, 1 1 9, 0 0 7))",
	} {
		gistest.Equal(t, load(t, `{"type":`+text+`}`).Rows(), want)
	}
}

func TestProperties(t *testing.T) {
	l := load(t, collection(
		`{"id":7,"properties":{"id":"x","mixed":1,"real":1,"big":9007199254740993,"huge":18446744073709551616,"a":1,"a":2,"A":"\u00e9","day":"2024-01-31"}}`,
		`{"properties":{"nested":{"k": [1, 2]},"real":2.5,"mixed":"two","day":null,"A":""}}`))
	gistest.Equal(t, append(l.Rows(), l.Heading()),
		"7|x|1|1|9007199254740993|18446744073709551616|1|2|é|2024-01-31|∅|∅", `∅|∅|two|2.5|∅|∅|∅|∅||∅|{"k":[1,2]}|∅`,
		"id_2 integer, id text, mixed text, real real, big integer, huge text, a integer, a_2 integer, A text, day date, nested json, geometry geometry")
	gistest.Says(t, l.Notices, `"mixed"`, `"id_2"`, `"a_2"`)
}

func TestLegacyCRS(t *testing.T) {
	for member, want := range map[string]string{`null`: "", `{"type":"EPSG","properties":{"code":2154}}`: "EPSG:2154",
		`{"properties":{"name":"urn:ogc:def:crs:EPSG:6.6:27700"}}`: "EPSG:27700", `{"properties":{"name":"urn:ogc:def:crs:OGC:1.3:CRS84"}}`: "EPSG:4326"} {
		after := load(t, `{"features":[`+feature+`],"crs":`+member+`}`)
		within := load(t, `{"geometry":{"type":"Point","coordinates":[1,2],"crs":`+member+`}}`)
		gistest.Equal(t, []string{after.CRS, within.CRS}, want, want)
	}
}

func TestRejectsAndExcerpt(t *testing.T) {
	bad := []string{`{"properties":{"n":oops}}`, `{"geometry":{"type":"Point","coordinates":[1]}}`, `{"type":"Topology"}`, `null`,
		strings.Repeat(`{"type":"GeometryCollection","geometries":[`, 40) + strings.Repeat("]}", 40)}
	for _, join := range []func(...string) string{collection, func(s ...string) string { return "\n" + strings.Join(s, "\n") }} {
		path := gistest.File(t, "t.json", join(append([]string{feature}, bad...)...))
		gistest.Says(t, strings.Join(gistest.Read(t, geojson.Format, path, "").Rejects, "\n"),
			`3: property "n"`, "4: expected a second coordinate", "5: expected a Feature", "6: expected {", "7: its collections are nested")
		source, err := geojson.Format.Open(t.Context(), path, format.ReadOptions{})
		gistest.Must(t, err)
		var out strings.Builder
		gistest.Must(t, source.(format.Excerpter).Excerpt(t.Context(), &out, []int64{1, 2, 3, 4, 5}))
		gistest.Equal(t, []string{strings.TrimSpace(out.String())}, strings.TrimSpace(join(bad...)))
	}
}

func TestBrokenStructureFails(t *testing.T) {
	whole := collection(feature, feature)
	for size := range len(whole) {
		if _, err := gistest.Load(geojson.Format, gistest.File(t, "t.json", whole[:size]), format.ReadOptions{}); err == nil {
			t.Errorf("no error for %q", whole[:size])
		}
	}
}

func TestExportLoadsBack(t *testing.T) {
	const fields = "sdo_gid integer, s text, r real, b boolean, at timestamptz, j json, geometry geometry"
	var rows []string
	for i, wkt := range []string{"POINT Z (1 2 3)", "POINT EMPTY", "POLYGON EMPTY", gistest.Null, "MULTIPOINT ((1 2), (3 4))",
		"MULTIPOLYGON (((0 0, 0 9, 9 9, 0 0), (1 2, 1 3, 2 3, 1 2)))", "GEOMETRYCOLLECTION (LINESTRING (0 0, 1e-07 1), GEOMETRYCOLLECTION EMPTY)"} {
		rows = append(rows, fmt.Sprint(i, "|\"\n12|2|true|2024-01-31T01:02:03Z|[1]|", wkt))
	}
	for _, f := range []format.Format{geojson.Format, geojson.Lines} {
		path, _ := gistest.Write(t, f, fields, rows...)
		l := gistest.Read(t, f, path, "")
		gistest.Equal(t, append(l.Rows(), l.Heading()), append(rows, fields)...)
		gistest.Says(t, gistest.Run(t, "ogrinfo", "-al", path), "Feature Count: 7", "r (Real) = 2", "POINT Z (1 2 3)", "(1 2,1 3,2 3,1 2)")
	}
	path, notices := gistest.Write(t, geojson.Format, "geometry geometry", "POINT M (1 2 3)")
	gistest.Says(t, notices, "M values")
	_, err := gistest.Save(geojson.Format, path, sdo.Schema{Fields: gistest.Fields(t, "geometry geometry"), CRS: "EPSG:27700"}, format.WriteOptions{})
	gistest.Must(t, err)
	gistest.Says(t, gistest.Run(t, "ogrinfo", "-al", path), "British National Grid", "Feature Count: 0")
}

func manyPolygons(t testing.TB, n int) func() {
	const polygon = `{"type":"Feature","properties":{"key":1,"name":"building 1","amount":288.79},"geometry":{"type":"Polygon","coordinates":` +
		`[[[8.376861,46.819391],[8.376961,46.819391],[8.376961,46.819491],[8.376861,46.819391]]]}}`
	path := gistest.File(t, "t.geojson", collection(strings.Repeat(polygon+",\n", n-1)+polygon))
	return func() {
		source, err := geojson.Format.Open(context.Background(), path, format.ReadOptions{})
		gistest.Must(t, err)
		gistest.Must(t, source.Read(context.Background(), func(*format.Chunk) error { return nil }))
	}
}

func TestNoAllocationForARow(t *testing.T) {
	if n := testing.AllocsPerRun(1, manyPolygons(t, 50_000)); n > 5000 {
		t.Errorf("%v allocations for 50,000 features", n)
	}
}

func BenchmarkRead(b *testing.B) {
	for read := manyPolygons(b, 500_000); b.Loop(); {
		read()
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(feature + "\n" + `{"id":1,"crs":null,"properties":{"a":[{}],"a":1e3}}`))
	gistest.Fuzz(f, geojson.Format, gistest.File(f, "t.json", collection(feature,
		`{"type":"GeometryCollection","geometries":[{"type":"MultiPolygon","coordinates":[[[[0,0,1],[1,1],[0,1,2,3]],[]],[]]}]}`)), "")
}

func Example() {
	fields := []sdo.Field{{Name: "depth", Type: sdo.Real}, {Name: "geometry", Type: sdo.Shape}}
	rows := sdo.NewBatch(fields)
	rows.Columns[0].AppendReal(2)
	rows.Columns[1].Shapes.AppendPoint(sdo.Point{X: 8.5, Y: 47.25})

	w, _ := geojson.Lines.NewWriter(os.Stdout, sdo.Schema{Fields: fields, CRS: "EPSG:4326"}, format.WriteOptions{})
	fmt.Println(w.Write(rows), w.Close())
	// Output:
	// {"type":"Feature","properties":{"depth":2.0},"geometry":{"type":"Point","coordinates":[8.5,47.25]}}
	// <nil> <nil>
}
