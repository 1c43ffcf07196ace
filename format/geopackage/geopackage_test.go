package geopackage

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3/ext/rtree"

	"cartouche/format"
	"cartouche/format/internal/gistest"
	"cartouche/sdo"
)

func save(t *testing.T, path, layer, fields string, rows ...string) (notices string, err error) {
	schema := sdo.Schema{Fields: gistest.Fields(t, fields), CRS: "EPSG:3857"}
	return gistest.Save(Format, path, schema, format.WriteOptions{Layer: layer}, gistest.Batch(t, schema.Fields, rows...))
}

// sql runs statements on a file, and returns the answer to a query.
func sql(t *testing.T, path, statements, query string) string {
	t.Helper()
	db, err := connect(path, "mode=rw")
	gistest.Must(t, err)
	defer db.Close()
	db.check(rtree.Register(db.Conn))
	db.exec(statements)
	answer := db.text(query)
	gistest.Must(t, db.err)
	return answer
}

func TestOnlyTheNamedLayerIsReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "odd ?name#%.gpkg")
	const awkward = `a"; DROP TABLE gpkg_contents; --'`
	for _, layer := range [][]string{
		{"roads", "j json, geometry geometry", "[1]|POINT (1 2)"}, {awkward, "code text, geometry geometry", "007|POINT (0 0)"},
		{"plain", "n integer", "5"}, {"ROADS", "j text, geometry geometry", "new|LINESTRING (0 0, 1 1)"},
	} {
		_, err := save(t, path, layer[0], layer[1], layer[2])
		gistest.Must(t, err)
	}
	names, err := layers(path)
	gistest.Must(t, err)
	gistest.Equal(t, names, awkward, "plain", "ROADS")
	gistest.Equal(t, gistest.Read(t, Format, path, "roads").Rows(), "1|new|LINESTRING (0 0, 1 1)")
	gistest.Equal(t, gistest.Read(t, Format, path, awkward).Rows(), "1|007|POINT (0 0)")
	gistest.Equal(t, gistest.Read(t, Format, path, "plain").Rows(), "1|5")
	_, err = gistest.Load(Format, path, format.ReadOptions{})
	gistest.Says(t, err, "--source-layer")

	sql(t, path, "CREATE TABLE mine (x)", "SELECT 1")
	before, _ := os.ReadFile(path)
	_, err = save(t, path, "mine", "n integer", "1")
	gistest.Says(t, err, "not a layer")
	w, err := create(path, sdo.Schema{Fields: gistest.Fields(t, "n integer")}, format.WriteOptions{Layer: "roads"})
	gistest.Must(t, err)
	w.Abort()
	after, _ := os.ReadFile(path)
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 || !bytes.Equal(before, after) {
		t.Errorf("the file changed, or the folder has %v", entries)
	}
	gistest.Says(t, gistest.Run(t, "ogrinfo", "-al", path), "Geometry: Line String", "3857", "n (Integer64) = 5")
}

func TestAReplacedLayerLeavesNothingBehind(t *testing.T) {
	var rows []string
	for n := range 500 {
		rows = append(rows, fmt.Sprintf("SECRET-%d|POINT (1 2)", n))
	}
	for _, journal := range []string{"DELETE", "WAL"} {
		path := filepath.Join(t.TempDir(), "a.gpkg")
		for _, layer := range []string{"people", "kept"} {
			_, err := save(t, path, layer, "ssn text, geometry geometry", rows...)
			gistest.Must(t, err)
		}
		sql(t, path, "PRAGMA journal_mode = "+journal+"; PRAGMA secure_delete = OFF; DELETE FROM kept", "SELECT 1")
		notices, err := save(t, path, "people", "geometry geometry", "POINT (1 2)")
		gistest.Must(t, err)
		gistest.Equal(t, []string{notices}, `a.gpkg now has the layer "people", and still has its others: "kept"`+"\n")
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte("SECRET")) {
			t.Errorf("with the journal mode %s, removed values are still in the file", journal)
		}
		gistest.Equal(t, []string{sql(t, path, "", "PRAGMA integrity_check")}, "ok")
	}
}

func TestDecimalsAndShortFloats(t *testing.T) {
	path, notices := gistest.Write(t, Format, "short decimal, long decimal, gate wkb",
		"12.50|0.1|POINT (1 2)", "∅|12345678901234567.89|∅")
	gistest.Says(t, notices, `as text: "long"`, `as WKT: "gate"`)
	sql(t, path, "ALTER TABLE sample ADD single FLOAT; UPDATE sample SET single = 0.100000001490116119384765625", "SELECT 1")
	l := gistest.Read(t, Format, path, "")
	gistest.Equal(t, append(l.Rows(), l.Heading()), "1|12.5|0.1|POINT (1 2)|0.1", "2|∅|12345678901234567.89|∅|0.1",
		"fid integer, short real, long text, gate text, single real")
}

func TestFeatureIDs(t *testing.T) {
	for want, ids := range map[string][]string{
		"fid integer, v text":                {"0|a", "7|b", "9007199254740993|c"},
		"fid_2 integer, v text, fid integer": {"5|a", "5|b", "∅|c", "2|d"},
	} {
		path, _ := gistest.Write(t, Format, "fid integer, v text", ids...)
		l := gistest.Read(t, Format, path, "")
		gistest.Equal(t, append(l.Rows("fid", "v"), l.Heading()), append(ids, want)...)
		gistest.Equal(t, []string{sql(t, path, "", "PRAGMA integrity_check")}, "ok")
	}
	path, notices := gistest.Write(t, Format, "sdo_gid integer, v text, V text", "10|a|b", "20|c|d", "10|e|f")
	gistest.Equal(t, gistest.Read(t, Format, path, "").Rows("fid", "sdo_gid", "V_2"), "10|10|b", "20|20|d", "21|10|f")
	gistest.Says(t, notices, `"V" as "V_2"`)
}

func TestFeatureIDsMayStopRisingAnywhere(t *testing.T) {
	for _, repeated := range []int{1, 127, 128, 129, 299} {
		var rows []string
		for n := range 300 {
			rows = append(rows, fmt.Sprintf("%d|row %d", 2*(n%repeated), n))
		}
		path, _ := gistest.Write(t, Format, "fid integer, v text", rows...)
		gistest.Equal(t, gistest.Read(t, Format, path, "").Rows("fid", "v"), rows...)
	}
}

func TestIndexIsSoundAndGDALKeepsItSo(t *testing.T) {
	var rows []string
	for n := range 3000 {
		rows = append(rows, fmt.Sprintf("POINT (%v %v)", float64(n*37%100)/7-5, float64(n%91)/3-9))
	}
	const check = "SELECT rtreecheck('rtree_sample_geom') || count(*) FROM rtree_sample_geom"
	for _, n := range []int{0, 1, 51, 52, 51 * 51, 51*51 + 1, 3000} {
		path, _ := gistest.Write(t, Format, "geometry geometry", append(rows[:n:n], "POINT EMPTY", "∅")...)
		gistest.Equal(t, []string{sql(t, path, "", check)}, fmt.Sprint("ok", n))
		gistest.Equal(t, []string{sql(t, path, "", "PRAGMA integrity_check")}, "ok")
		if n == 52 {
			gistest.Run(t, "ogr2ogr", "-append", "-nln", "sample", path, gistest.File(t, "a.geojson", `{"type":"Point","coordinates":[1,2]}`))
			gistest.Equal(t, []string{sql(t, path, "", check)}, "ok53")
		}
	}
}

func TestALayerIsCopiedIntoPagesOfAnySize(t *testing.T) {
	var rows []string
	for n := range 200 {
		rows = append(rows, fmt.Sprintf("%d|%s|POINT (%d %d)", n%150, strings.Repeat("x", 1+n*n/4), n, n%7))
	}
	for _, size := range []string{"512", "65536"} {
		path, _ := gistest.Write(t, Format, "geometry geometry", "POINT (1 1)")
		sql(t, path, "PRAGMA page_size = "+size+"; VACUUM", "SELECT 1")
		_, err := save(t, path, "long", "fid integer, v text, geometry geometry", rows...)
		gistest.Must(t, err)
		gistest.Equal(t, gistest.Read(t, Format, path, "long").Rows("fid", "v", "geometry"), rows...)
		gistest.Run(t, "ogrinfo", path, "-sql", "DELETE FROM long WHERE fid_2 >= 20")
		gistest.Equal(t, []string{sql(t, path, "", `SELECT concat_ws(' ', page_size, integrity_check, rtreecheck('rtree_long_geom'),
			(SELECT count(*) FROM rtree_long_geom WHERE minx > 9.5)) FROM pragma_page_size, pragma_integrity_check`)}, size+" ok ok 10")
	}
}

// A limit makes a query drop batches that it has encoded.
func TestOnlyWhatIsWrittenCounts(t *testing.T) {
	path, fields := filepath.Join(t.TempDir(), "a.gpkg"), gistest.Fields(t, "geometry geometry")
	w, err := create(path, sdo.Schema{Fields: fields}, format.WriteOptions{})
	gistest.Must(t, err)
	_, err = w.(format.Encoder).Encode(nil, gistest.Batch(t, fields, "LINESTRING (0 0, 9 9)"))
	gistest.Must(t, errors.Join(err, w.Write(gistest.Batch(t, fields, "POINT (1 2)")), w.Close()))
	gistest.Equal(t, []string{sql(t, path, "", "SELECT geometry_type_name || max_x FROM gpkg_contents, gpkg_geometry_columns")}, "POINT1.0")
	if content, _ := os.ReadFile(path); len(content) > 100<<10 {
		t.Errorf("one point takes %d bytes", len(content))
	}
}

func TestTooManyColumnsAreRefusedAtOnce(t *testing.T) {
	fields := make([]sdo.Field, maxColumns)
	for i := range fields {
		fields[i].Name = fmt.Sprint("c", i)
	}
	path := filepath.Join(t.TempDir(), "a.gpkg")
	_, err := create(path, sdo.Schema{Fields: fields}, format.WriteOptions{})
	gistest.Says(t, err, "2001 columns")
	_, err = gistest.Save(Format, path, sdo.Schema{Fields: fields[1:]}, format.WriteOptions{}, sdo.NewBatch(fields[1:]))
	gistest.Must(t, err)
}

func TestLooseTypesAndViews(t *testing.T) {
	path, _ := gistest.Write(t, Format, "n integer, at timestamptz", "1|2020-01-01T00:00:00Z")
	sql(t, path, `INSERT INTO sample VALUES (9223372036854775807, 'many', 'noon'); CREATE VIEW v AS SELECT fid / 2.0 AS half FROM sample LIMIT 1;
		INSERT INTO gpkg_contents (table_name, data_type) VALUES ('v', 'attributes'); PRAGMA journal_mode = WAL`, "SELECT 1")
	l := gistest.Read(t, Format, path, "sample")
	gistest.Equal(t, l.Rows("n", "at"), "1|2020-01-01T00:00:00.000Z", "∅|noon")
	gistest.Says(t, l.Rejects, `2: column "n": "many"`, "--type")
	l, err := gistest.Load(Format, path, format.ReadOptions{Layer: "sample", Types: map[string]sdo.Type{"n": sdo.Text}})
	gistest.Must(t, err)
	gistest.Equal(t, l.Rows("n"), "1", "many")
	gistest.Equal(t, gistest.Read(t, Format, path, "v").Rows(), "0.5")
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 {
		t.Errorf("reading left %v", entries)
	}
}

func TestADefinitionStandsInForAnUnknownCode(t *testing.T) {
	path, _ := gistest.Write(t, Format, "geometry geometry")
	sql(t, path, "UPDATE gpkg_spatial_ref_sys SET organization_coordsys_id = 987654 WHERE srs_id = 4326", "SELECT 1")
	gistest.Says(t, gistest.Read(t, Format, path, "").CRS, "GEOGCS[")
}

func FuzzGeometry(f *testing.F) {
	line, _ := sdo.ParseWKT("LINESTRING Z (1 2 3, 4 5 6)")
	f.Add(appendGeometry(nil, &line, line.Box(), 0))
	f.Fuzz(func(t *testing.T, blob []byte) {
		var g sdo.Geometry
		if _, err := readGeometry(&g, blob); err == nil && g.IsNull() {
			t.Error("no geometry and no error")
		}
	})
}
