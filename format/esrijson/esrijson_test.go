package esrijson

import (
	"math"
	"path/filepath"
	"strings"
	"testing"

	"cartouche/format"
	"cartouche/format/geopackage"
	"cartouche/format/internal/gistest"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

const sample = `{"objectIdFieldName":"OID","geometryType":"esriGeometryPolygon","spatialReference":{"wkid":102100,"latestWkid":3857},
"fields":[{"name":"OID","type":"esriFieldTypeOID"},{"name":"code","type":"esriFieldTypeString","length":10},
{"name":"area","type":"esriFieldTypeDouble"},{"name":"seen","type":"esriFieldTypeDate"},{"name":"unused","type":"esriFieldTypeInteger"}],
"features":[
{"attributes":{"OID":1,"code":"2024-01-31","area":2,"seen":1706662923004},
 "geometry":{"rings":[[[1,1],[2,1],[2,2],[1,1]],[[0,0],[0,9],[9,9],[9,0],[0,0]],[[20,0],[20,1],[21,1],[20,0]]]}},
{"attributes":{"OID":2,"code":null,"area":null,"seen":-86400000},"geometry":null}]}`

func load(t *testing.T, text string) *gistest.Layer {
	t.Helper()
	return gistest.Read(t, Format, gistest.File(t, "a.json", text), "")
}

func withGeometry(members, geometry string) string {
	return `{"features":[{"attributes":{},"geometry":` + geometry + `}],` + members + `"geometryType":"esriGeometryPoint"}`
}

func TestFeatureSet(t *testing.T) {
	l := load(t, sample)
	gistest.Equal(t, append(l.Rows(), l.Heading(), l.CRS, l.Notices),
		"1|2024-01-31|2|2024-01-31T01:02:03.004Z|∅|MULTIPOLYGON (((0 0, 0 9, 9 9, 9 0, 0 0), (1 1, 2 1, 2 2, 1 1)), ((20 0, 20 1, 21 1, 20 0)))",
		"2|∅|∅|1969-12-31T00:00:00Z|∅|∅",
		"OID integer, code text, area real, seen timestamptz, unused integer, geometry geometry", "EPSG:3857", "")

	converted := filepath.Join(t.TempDir(), "a.gpkg")
	gistest.Run(t, "ogr2ogr", converted, gistest.File(t, "a.json", sample), "-nlt", "GEOMETRY")
	shared := []string{"OID", "code", "area", "geometry"}
	gistest.Equal(t, gistest.Read(t, geopackage.Format, converted, "").Rows(shared...), l.Rows(shared...)...)
}

func TestValuesOutrankTheirDeclaredType(t *testing.T) {
	l := load(t, `{"fields":[{"name":"n","type":"esriFieldTypeInteger"},{"name":"at","type":"esriFieldTypeDate"},],
		"features":[{"attributes":{"n":1.5,"at":"2024-01-31","more":true}}]}`)
	gistest.Equal(t, append(l.Rows(), l.Heading()), "1.5|2024-01-31|true", "n real, at date, more boolean")
	l = load(t, `{"fields":[{"name":"at","type":"esriFieldTypeDate"}],"features":[{"attributes":{"at":1000.0}},{"attributes":{"at":1706662923.004}}]}`)
	gistest.Says(t, append(l.Rows(), l.Rejects...), "1970-01-01T00:00:01Z", "not a count of milliseconds")
}

func TestGeometries(t *testing.T) {
	for _, c := range [][3]string{
		{``, `{"x":1,"y":2,"z":3,"m":4}`, "POINT ZM (1 2 3 4)"},
		{``, `{"x":1,"y":2,"m":null}`, "POINT (1 2)"},
		{``, `{"x":null}`, "POINT EMPTY"},
		{``, `{"x":"NaN","y":"NaN"}`, "POINT EMPTY"},
		{``, `{}`, gistest.Null},
		{``, `{"points":[[1,2,3],[4,5]]}`, "MULTIPOINT Z ((1 2 3), (4 5 NaN))"},
		{`"hasM":true,`, `{"paths":[[[1,2,3],[4,5,null]]]}`, "LINESTRING M (1 2 3, 4 5 NaN)"},
		{``, `{"paths":[[[1,2,3],[4,5,6]]],"hasM":true}`, "LINESTRING M (1 2 3, 4 5 6)"},
		{`"hasZ":true,"hasM":true,`, `{"paths":[[[1,2,3,4],[5,6,7,8]],[[0,0,0,0],[1,1,1,1]]]}`,
			"MULTILINESTRING ZM ((1 2 3 4, 5 6 7 8), (0 0 0 0, 1 1 1 1))"},
		{``, `{"rings":[]}`, "POLYGON EMPTY"},
		{``, `{"rings":[[[0,0],[1,0],[1,1]]]}`, "POLYGON ((0 0, 1 0, 1 1, 0 0))"},
		{``, `{"xmin":0,"ymin":1,"xmax":2,"ymax":3}`, "POLYGON ((0 1, 0 3, 2 3, 2 1, 0 1))"},
	} {
		l := load(t, withGeometry(c[0], c[1]))
		gistest.Equal(t, append(l.Rows(), l.Rejects...), c[2])
	}
}

func TestCurves(t *testing.T) {
	for ring, want := range map[string]float64{ // its area, which is negative if it runs clockwise
		`[0,0],{"c":[[2,0],[1,1]]}`:                                -math.Pi / 2,
		`[1,0],{"a":[[0,1],[0,0],1,0]},[0,0]`:                      math.Pi / 4,
		`[1,0],{"a":[[0,1],[0,0],0,1]},[0,0]`:                      -3 * math.Pi / 4,
		`[0,2],{"a":[[0,2],[0,0],0,1,1.5707963267948966,2,0.5]}`:   -2 * math.Pi,
		`[1,1],{"a":[[-1,-1],[0,0],1,0,0.785398163397,1.414,0.5]}`: math.Pi / 2,
		`[0,0],{"b":[[1,0],[0,1],[1,1]]}`:                          -0.6,
	} {
		l := load(t, withGeometry("", `{"curveRings":[[`+ring+`]]}`))
		if area := planar.RingArea(l.Columns[0].Shapes.Vertices(0)); !(math.Abs(area/want-1) < 1e-3) {
			t.Errorf("%s: the area is %v, want %v", ring, area, want)
		}
		gistest.Says(t, l.Notices, "curves")
	}
	l := load(t, withGeometry("", `{"curvePaths":[[[0,0,0,10],{"c":[[2,0,8,20],[1,1]]}]]}`))
	g := l.Columns[0].Shapes.At(0)
	if middle := len(g.XY) / 2; g.XY[middle] != (sdo.Point{X: 1, Y: 1}) || math.Abs(g.Z[middle]-4)+math.Abs(g.M[middle]-15) > 1e-9 {
		t.Errorf("half way along the arc is %v, %v, %v", g.XY[middle], g.Z[middle], g.M[middle])
	}
}

func TestCoordinateSystems(t *testing.T) {
	for member, want := range map[string]string{`{"wkid":4326}`: "EPSG:4326", `{"wkid":102718,"latestWkid":2263}`: "EPSG:2263",
		`{"wkid":"4326"}`: "EPSG:4326", `{"wkid":4326.0}`: "EPSG:4326",
		`{"wkid":999999}`: "ESRI:999999", `{"wkt":"GEOGCS[]"}`: "GEOGCS[]", `{"wkid":null}`: "", `null`: ""} {
		within := load(t, withGeometry("", `{"x":1,"y":2,"spatialReference":`+member+`}`))
		beside := load(t, withGeometry(`"spatialReference":`+member+",", `{"x":1,"y":2}`))
		gistest.Equal(t, []string{within.CRS, beside.CRS}, want, want)
	}
}

func TestAPageThatIsCutOffSaysSo(t *testing.T) {
	page := withGeometry(`"exceededTransferLimit":true,`, `{"x":1,"y":2}`)
	gistest.Says(t, load(t, page).Notices, "cut this page off", "resultOffset")
	whole := load(t, page+"\n"+withGeometry("", `{"x":3,"y":4}`))
	gistest.Equal(t, append(whole.Rows(), whole.Notices), "POINT (1 2)", "POINT (3 4)", "")
}

func TestRejectsLoadAgainAsTheyWere(t *testing.T) {
	for geometry, want := range map[string]string{`{"x":1}`: "no y", `{"paths":[[[1]]]}`: "second coordinate",
		`{"curvePaths":[[[0,0],{"s":[[1,1],[2,2]]}]]}`: `curve "s"`, `{"binaryPatches":"x"}`: "binaryPatches"} {
		path := gistest.File(t, "a.json", withGeometry(`"spatialReference":{"wkid":2263},`, geometry))
		source, err := Format.Open(t.Context(), path, format.ReadOptions{})
		gistest.Must(t, err)
		var bad strings.Builder
		gistest.Must(t, source.(format.Excerpter).Excerpt(t.Context(), &bad, []int64{0}))
		l := load(t, bad.String())
		gistest.Says(t, append(l.Rejects, l.CRS), want, "EPSG:2263")
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		`{"error":{"code":499,"message":"Token Required"}}`: "Token Required",
		`{"layers":[{"id":0,"features":[]}]}`:               "ask one layer",
		sample[:len(sample)-2]:                              "cut short",
		withGeometry(`"spatialReference":{"wkid":4326},`, `{"x":1,"y":2,"spatialReference":{"wkid":2263}}`): "mixes",
	} {
		_, err := gistest.Load(Format, gistest.File(t, "a.json", text), format.ReadOptions{})
		gistest.Says(t, err, want)
	}
}

func TestRecognize(t *testing.T) {
	for text, want := range map[string]bool{
		sample: true, `[{"attributes":{}}]`: true, `{"features":[{"geometry":{"hasZ":true,"rings":[`: true, `{"error":{}}`: true,
		`{"exceededTransferLimit":true,"features":[{"type":"Feature"}]}`: false, `{"attributes":{},"type":"Feature"}`: false,
		`{"features":[{"geometry":{"coordinates":[1,2],"type":"Point"}}]}`: false, `{"layers":1,"type":"FeatureCollection"}`: false,
		`{"geometryType":"Point","type":"FeatureCollection"}`: false,
	} {
		if Recognize([]byte(text)) != want {
			t.Errorf("%.80s: want %v", text, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(withGeometry(`"hasM":true,`, `{"curveRings":[[[0,0,1],{"c":[[2,0],[1,1]]},{"b":[[1,0],[0,1],[1,1]]},{"a":[[0,2],[0,0],0,1,1,2,0.5]}],[]]}`)))
	gistest.Fuzz(f, Format, gistest.File(f, "a.json", sample), "")
}

func TestDomainsAreNamed(t *testing.T) {
	const text = `{"fields":[{"name":"k","type":"esriFieldTypeInteger","domain":{"codedValues":[{"name":"Oak","code":1}]}}],
"features":[{"attributes":{"k":1}}]}`
	gistest.Says(t, gistest.Read(t, Format, gistest.File(t, "a.json", text), "").Notices, "descriptions of the codes")
}
