package format_test

import (
	"archive/zip"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cartouche/crs"
	"cartouche/format"
	"cartouche/format/flatgeobuf"
	"cartouche/format/geopackage"
	"cartouche/format/geoparquet"
	"cartouche/format/gpx"
	"cartouche/format/internal/gistest"
	"cartouche/format/kml"
	"cartouche/format/shapefile"
	"cartouche/internal/testenv"
	"cartouche/sdo"
)

var (
	lossless   = []format.Format{geopackage.Format, flatgeobuf.Format, geoparquet.Format}
	gisFormats = append(slices.Clip(lossless), shapefile.Format, kml.Format, kml.KMZ, gpx.Format)
)

func eachFormat(t *testing.T, formats []format.Format, test func(*testing.T, format.Format)) {
	for _, f := range formats {
		t.Run(f.Name, func(t *testing.T) { test(t, f) })
	}
}

// corpusLayer is what GDAL found in a layer of the corpus.
type corpusLayer struct {
	Path, Layer, Note  string
	Features, Vertices int
	Blank              int `json:"null_or_empty_geometries"`
	BBox               []float64
	EPSG               int
	HasZ               bool `json:"has_z"`
	Fields             map[string]string
	First              map[string]any
}

func TestGISCorpus(t *testing.T) {
	file, err := os.Open(testenv.Corpus(t, "formats/expected.jsonl"))
	gistest.Must(t, err)
	defer file.Close()
	lines := json.NewDecoder(file)
	for lines.UseNumber(); lines.More(); {
		var want corpusLayer
		gistest.Must(t, lines.Decode(&want))
		extension := strings.Replace(strings.ToLower(filepath.Ext(want.Path)), ".zip", ".shp", 1)
		if i := slices.IndexFunc(gisFormats, func(f format.Format) bool { return f.Extensions[0] == extension }); i >= 0 {
			t.Run(want.Path+":"+want.Layer, func(t *testing.T) { checkCorpusLayer(t, gisFormats[i], want) })
		}
	}
}

func unzipShapefile(t *testing.T, path, layer string) (shp string) {
	archive, err := zip.OpenReader(path)
	gistest.Must(t, err)
	defer archive.Close()
	folder := t.TempDir()
	for _, member := range archive.File {
		if name := filepath.Base(member.Name); strings.HasPrefix(name, layer+".") && !member.FileInfo().IsDir() {
			in, err := member.Open()
			gistest.Must(t, err)
			data, err := io.ReadAll(in)
			gistest.Must(t, cmp.Or(err, os.WriteFile(filepath.Join(folder, name), data, 0o600)))
			if strings.EqualFold(filepath.Ext(name), ".shp") {
				shp = filepath.Join(folder, name)
			}
		}
	}
	return shp
}

func checkCorpusLayer(t *testing.T, f format.Format, want corpusLayer) {
	path, options := testenv.Corpus(t, "formats/"+want.Path), format.ReadOptions{Layer: want.Layer}
	if strings.HasSuffix(path, ".zip") {
		path = unzipShapefile(t, path, want.Layer)
	}
	if strings.Contains(want.Note, "Latin-1 text, no .cpg") {
		options.Encoding = "ISO-8859-1"
	}
	l, err := gistest.Load(f, path, options)
	gistest.Must(t, err)
	if len(l.Places) != want.Features || l.Rejects != nil {
		t.Fatalf("%d features, want %d; rejected %q", len(l.Places), want.Features, l.Rejects)
	}
	for name, value := range want.First {
		if kind := want.Fields[name]; value != nil && !f.LonLat && name != "json" && !strings.Contains(name, ".") && slices.Contains([]string{"String", "Integer", "Integer64", "Date"}, kind) {
			gistest.Equal(t, l.Rows(name)[:1], fmt.Sprint(value))
		}
	}
	if want.Vertices == 0 {
		return
	}
	if want.EPSG != 0 {
		if system, err := crs.Parse(l.CRS); err != nil || system.EPSG() != want.EPSG {
			t.Errorf("CRS %.80q (%v) is not EPSG:%d", l.CRS, err, want.EPSG)
		}
	}
	shapes, blank := &l.Columns[l.Geometry()].Shapes, 0
	for row := range shapes.Len() {
		if len(shapes.Vertices(row)) == 0 {
			blank++
		}
	}
	if blank != want.Blank || want.HasZ && !f.LonLat && len(shapes.Z) == 0 {
		t.Errorf("%d blank geometries, want %d; %d heights", blank, want.Blank, len(shapes.Z))
	}
	if extra := len(shapes.XY) - want.Vertices; max(extra, -extra) > want.Vertices/10_000 { // readers differ on a degenerate ring
		t.Errorf("%d vertices, want %d", len(shapes.XY), want.Vertices)
	}
	box := sdo.BoxOf(shapes.XY)
	if !slices.EqualFunc([]float64{box.MinX, box.MinY, box.MaxX, box.MaxY}, want.BBox, func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }) {
		t.Errorf("extent %v, want %v", box, want.BBox)
	}
}

var everyGeometry = []string{
	"POINT (1.5 -2.25)", "LINESTRING (0 0, 1 1, 2 0.1)", "POLYGON ((0 0, 0 9, 9 9, 9 0, 0 0), (1 1, 2 1, 2 2, 1 1))",
	"MULTIPOINT ((1 2), (3 4))", "MULTILINESTRING ((0 0, 1 1), (2 2, 3 3, 4 2))",
	"MULTIPOLYGON (((0 0, 0 9, 9 9, 9 0, 0 0), (1 1, 2 1, 2 2, 1 1)), ((20 20, 20 21, 21 21, 20 20)))",
	"GEOMETRYCOLLECTION (POINT (1 2), LINESTRING (0 0, 1 1), GEOMETRYCOLLECTION (POINT (5 6), POLYGON ((0 0, 0 1, 1 1, 0 0))))",
	"POINT EMPTY", "LINESTRING EMPTY", "POLYGON EMPTY", "GEOMETRYCOLLECTION EMPTY", gistest.Null,
}

// withOrdinates gives every vertex of every geometry its own Z and M.
func withOrdinates(t *testing.T, texts []string, dims sdo.Dims) (rows []string) {
	for _, text := range texts {
		g, err := sdo.ParseWKT(text)
		if text == gistest.Null {
			rows = append(rows, text)
			continue
		}
		gistest.Must(t, err)
		for _, p := range g.XY {
			g.Z, g.M = append(g.Z, p.X+0.5), append(g.M, p.Y-100)
		}
		if !g.IsEmpty() {
			g.SetDims(dims)
		}
		rows = append(rows, gistest.WKT(g))
	}
	return rows
}

func TestGeometriesComeBack(t *testing.T) {
	eachFormat(t, gisFormats, func(t *testing.T, f format.Format) {
		layers, allDims := [][]string{everyGeometry}, []sdo.Dims{sdo.XY, sdo.XYZ, sdo.XYM, sdo.XYZM}
		switch g := everyGeometry; f.Name {
		case "shapefile":
			layers = [][]string{{g[0], gistest.Null}, {g[1], g[4]}, {g[2], gistest.Null, g[5]}, {g[3]}}
		case "gpx":
			layers, allDims = [][]string{{g[0]}, {g[4]}}, allDims[:2]
		case "kml", "kmz":
			allDims = allDims[:2]
		default:
			layers = append(layers, []string{"MULTIPOINT EMPTY", "MULTILINESTRING EMPTY", "MULTIPOLYGON EMPTY", "MULTIPOLYGON (((0 0, 0 1, 1 1, 0 0)))"})
			for _, text := range g {
				layers = append(layers, []string{text})
			}
		}
		for _, layer := range layers {
			for _, dims := range allDims {
				rows := withOrdinates(t, layer, dims)
				path, _ := gistest.Write(t, f, "geometry geometry", rows...)
				gistest.Equal(t, gistest.Read(t, f, path, "").Rows("geometry"), rows...)
			}
		}
	})
}

const everyField = "t text, i integer, r real, b boolean, d date, ts timestamp, tz timestamptz, j json, geometry geometry"

var everyValue = []string{
	`Zoë <b>&amp;</b> "東京"|-9223372036854775808|0.1|true|1969-12-31|2020-02-29T12:34:56.789|2020-02-29T23:00:00.000001Z|{"a":[1,null]}|POINT (1 2)`,
	"∅|∅|∅|∅|∅|∅|∅|∅|POINT (3 4)",
	" 007\n\r\t]]>|9007199254740993|-1.7976931348623157e+308|false|0001-01-01|1901-01-01T00:00:00|2038-01-20T00:00:00Z|\"x\"|POINT (5 6)",
}

func TestValuesComeBack(t *testing.T) {
	eachFormat(t, gisFormats, func(t *testing.T, f format.Format) {
		path, notices := gistest.Write(t, f, everyField, everyValue...)
		l, want := gistest.Read(t, f, path, ""), everyField
		gistest.Equal(t, l.Rows("t", "i", "r", "b", "d", "ts", "tz", "j", "geometry"), everyValue...)
		if f.Name == "shapefile" {
			want = "t text, i integer, r real, b boolean, d date, ts text, tz text, j text, geometry geometry"
			gistest.Says(t, notices, `as text: "ts", "tz", "j"`)
		}
		gistest.Says(t, l.Heading(), want)
		if system, err := crs.Parse(l.CRS); err != nil || system.EPSG() != 4326 {
			t.Errorf("CRS is %q: %v", l.CRS, err)
		}
	})
}

func TestAwkwardColumnsComeBack(t *testing.T) {
	fields := `x"); DROP TABLE t; -- text, ` + strings.Repeat("long ", 30) + "binary, geometry text, <é> text, geometry_2 geometry"
	rows := []string{`|\x|a|b|POINT (1 2)`, `x |\x00ff|∅||∅`}
	eachFormat(t, lossless, func(t *testing.T, f format.Format) {
		path, notices := gistest.Write(t, f, fields, rows...)
		l := gistest.Read(t, f, path, "")
		gistest.Says(t, l.Heading(), fields)
		for i, row := range l.Rows() {
			gistest.Says(t, row, rows[i])
		}
		gistest.Equal(t, []string{notices}, "")
	})
}

func TestNoRows(t *testing.T) {
	eachFormat(t, gisFormats, func(t *testing.T, f format.Format) {
		path, _ := gistest.Write(t, f, everyField)
		gistest.Equal(t, gistest.Read(t, f, path, "").Rows())
	})
}

func TestCoordinateSystemsComeBack(t *testing.T) {
	const custom = `PROJCS["Site",GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],PRIMEM["Greenwich",0],` +
		`UNIT["degree",0.0174532925199433]],PROJECTION["Transverse_Mercator"],PARAMETER["latitude_of_origin",1],PARAMETER["central_meridian",7.25],` +
		`PARAMETER["scale_factor",1],PARAMETER["false_easting",5],PARAMETER["false_northing",0],UNIT["metre",1]]`
	eachFormat(t, gisFormats[:4], func(t *testing.T, f format.Format) {
		path := filepath.Join(t.TempDir(), "same"+f.Extensions[0])
		for _, text := range []string{"EPSG:27700", custom, "", "EPSG:3035"} {
			schema := sdo.Schema{Fields: gistest.Fields(t, "geometry geometry"), CRS: text}
			_, err := gistest.Save(f, path, schema, format.WriteOptions{}, gistest.Batch(t, schema.Fields, "POINT (1 2)"))
			gistest.Must(t, err)
			declared := gistest.Read(t, f, path, "").CRS
			got, _ := crs.Parse(declared)
			if want, _ := crs.Parse(text); !got.Equal(want) || (declared == "") != (text == "") {
				t.Errorf("wrote %.40q and read %q", text, declared)
			}
		}
	})
}

// manyRows returns batches of uneven sizes, of points or lines.
func manyRows(t testing.TB, rows, vertices int) (schema sdo.Schema, batches []*sdo.Batch) {
	schema = sdo.Schema{Fields: gistest.Fields(t, "n integer, label text, x real, geometry geometry"), CRS: "EPSG:4326"}
	var g sdo.Geometry
	for n := range rows {
		if n%9001 == 0 || n == 10 {
			batches = append(batches, sdo.NewBatch(schema.Fields))
		}
		c := batches[len(batches)-1].Columns
		c[0].AppendInt(int64(n))
		if n%7 == 1 {
			c[1].AppendNull()
		} else {
			c[1].AppendString(fmt.Sprint("row ", n))
		}
		c[2].AppendReal(float64(n) / 8)
		g.Reset()
		for i := range vertices {
			g.XY = append(g.XY, sdo.Point{X: float64(n*7919%1000+i) / 10, Y: float64(n*104729%800) / 10})
		}
		g.EndPath(sdo.Kind(min(vertices, 2)), 0)
		c[3].Shapes.Append(&g)
	}
	return schema, batches
}

func saveMany(t testing.TB, f format.Format, rows, vertices int) (path string, batches []*sdo.Batch) {
	schema, batches := manyRows(t, rows, vertices)
	path = filepath.Join(t.TempDir(), "many"+f.Extensions[0])
	_, err := gistest.Save(f, path, schema, format.WriteOptions{Layer: "many"}, batches...)
	gistest.Must(t, err)
	return path, batches
}

func drain(t testing.TB, source format.Source) {
	gistest.Must(t, source.Read(context.Background(), func(*format.Chunk) error { return nil }))
}

func TestManyRowsKeepOrderAndAllocateLittle(t *testing.T) {
	const rows = 20_000
	eachFormat(t, gisFormats, func(t *testing.T, f format.Format) {
		path, batches := saveMany(t, f, rows, 1)
		l := gistest.Read(t, f, path, "")
		schema, _ := manyRows(t, 0, 1)
		var want []string
		for _, batch := range batches {
			want = append(want, (&gistest.Layer{Schema: schema, Batch: batch}).Rows()...)
		}
		gistest.Equal(t, l.Rows("n", "label", "x", "geometry"), want...)
		if !slices.IsSorted(l.Places) || l.Places[0] < 1 {
			t.Error("places do not ascend from 1")
		}
		source, err := f.Open(context.Background(), path, format.ReadOptions{})
		gistest.Must(t, err)
		defer source.Close()
		reading := testing.AllocsPerRun(1, func() { drain(t, source) })
		writing := testing.AllocsPerRun(1, func() {
			_, err := gistest.Save(f, filepath.Join(t.TempDir(), "again"), schema, format.WriteOptions{}, batches...)
			gistest.Must(t, err)
		})
		if t.Logf("allocations: %v to read, %v to write", reading, writing); max(reading, writing) > rows/4 {
			t.Error("something is allocated for each row")
		}
	})
}

func TestTruncatedFilesAreRefused(t *testing.T) {
	eachFormat(t, gisFormats, func(t *testing.T, f format.Format) {
		path, _ := saveMany(t, f, 500, 3)
		info, err := os.Stat(path)
		gistest.Must(t, err)
		for _, size := range []int64{info.Size() * 9 / 10, info.Size() / 3, 5, 0} {
			gistest.Must(t, os.Truncate(path, size))
			if _, err := gistest.Load(f, path, format.ReadOptions{}); err == nil {
				t.Errorf("%d of %d bytes were read with no error", size, info.Size())
			}
		}
	})
}

func needsGDALDriver(t *testing.T, f format.Format) {
	if f.Name == "parquet" && !strings.Contains(gistest.Run(t, "ogrinfo", "--formats"), "Parquet") {
		t.Skip("this GDAL has no Parquet driver")
	}
}

func TestGDALReadsValues(t *testing.T) {
	eachFormat(t, gisFormats, func(t *testing.T, f format.Format) {
		needsGDALDriver(t, f)
		path, notices := gistest.Write(t, f, everyField, strings.Replace(everyValue[0], "-9223372036854775808", "9007199254740993", 1), everyValue[1])
		said := gistest.Run(t, "ogrinfo", "-al", path)
		gistest.Says(t, said, "4326]", `(String) = Zoë <b>&amp;</b> "東京"`, "r (Real) = 0.1", "POINT")
		if !strings.Contains(said, ") = 9007199254740993\n") {
			gistest.Says(t, notices, "GDAL does not read them")
		}
		if !f.LonLat {
			gistest.Says(t, said, "i (Integer64) =", "= 1969/12/31", "POINT (3 4)")
		}
	})
}

// GDAL copies what we write to a GeoPackage, and what that holds back to the format.
func TestGDALAgreesOnGeometries(t *testing.T) {
	eachFormat(t, gisFormats[:4], func(t *testing.T, f format.Format) {
		needsGDALDriver(t, f)
		shapes := everyGeometry[:7]
		if f.Name == "shapefile" {
			shapes = []string{shapes[2], shapes[5]}
		} else if f.Name == "parquet" { // GDAL's writer fails at a nested collection
			shapes = shapes[:6]
		}
		rows := withOrdinates(t, shapes, sdo.XYZ)
		ours, _ := gistest.Write(t, f, "geometry geometry", rows...)
		between, theirs := filepath.Join(t.TempDir(), "between.gpkg"), filepath.Join(t.TempDir(), "theirs"+f.Extensions[0])
		gistest.Run(t, "ogr2ogr", "-nlt", "GEOMETRYZ", between, ours)
		gistest.Equal(t, gistest.Read(t, geopackage.Format, between, "").Rows("geometry"), rows...)
		gistest.Run(t, "ogr2ogr", "--config", "SHAPE_REWIND_ON_WRITE", "NO", "-lco", "SPATIAL_INDEX=NO", "-lco", "POLYGON_ORIENTATION=UNMODIFIED", theirs, between)
		gistest.Equal(t, gistest.Read(t, f, theirs, "").Rows("geometry"), rows...)
	})
}

func TestGDALReadsBlankAndMixedGeometries(t *testing.T) {
	eachFormat(t, lossless, func(t *testing.T, f format.Format) {
		needsGDALDriver(t, f)
		rows := append([]string{"POINT Z (1 2 3)", "MULTIPOINT EMPTY", "MULTILINESTRING EMPTY", "MULTIPOLYGON EMPTY"}, everyGeometry...)
		path, _ := gistest.Write(t, f, "geometry geometry", rows...)
		if said := gistest.Run(t, "ogrinfo", "-al", path); strings.Count(said, "OGRFeature(") != len(rows) {
			t.Errorf("GDAL did not read %d features:\n%s", len(rows), said)
		}
		gistest.Equal(t, gistest.Read(t, f, path, "").Rows("geometry"), rows...)
	})
}

func TestGDALSearchesOurIndexes(t *testing.T) {
	eachFormat(t, lossless[:2], func(t *testing.T, f format.Format) {
		path, batches := saveMany(t, f, 5000, 2)
		want, window := 0, sdo.Box{MinX: 10.05, MinY: 20.05, MaxX: 30.05, MaxY: 33.05}
		for _, batch := range batches {
			for row := range batch.Len() {
				if sdo.BoxOf(batch.Columns[3].Shapes.Vertices(row)).Intersects(window) {
					want++
				}
			}
		}
		said := gistest.Run(t, "ogrinfo", "-al", "-spat", "10.05", "20.05", "30.05", "33.05", path)
		if got := strings.Count(said, "OGRFeature("); got != want || want == 0 {
			t.Errorf("GDAL found %d features, want %d", got, want)
		}
	})
}

func BenchmarkGISFormats(b *testing.B) {
	for _, f := range gisFormats {
		schema, batches := manyRows(b, 100_000, 10)
		path, _ := saveMany(b, f, 100_000, 10)
		b.Run("read/"+f.Name, func(b *testing.B) {
			for b.Loop() {
				source, err := f.Open(context.Background(), path, format.ReadOptions{})
				gistest.Must(b, err)
				drain(b, source)
				source.Close()
			}
		})
		b.Run("write/"+f.Name, func(b *testing.B) {
			for b.Loop() {
				gistest.Must(b, os.Remove(path))
				_, err := gistest.Save(f, path, schema, format.WriteOptions{}, batches...)
				gistest.Must(b, err)
			}
		})
	}
}
