package shapefile

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/format/internal/gistest"
	"cartouche/sdo"
)

// edit changes one of a shapefile's files.
func edit(t testing.TB, path, extension string, change func([]byte) []byte) {
	data, err := os.ReadFile(stem(path) + extension)
	gistest.Must(t, err)
	gistest.Must(t, os.WriteFile(stem(path)+extension, change(data), 0o600))
}

func replace(old, with string) func([]byte) []byte {
	return func(data []byte) []byte { return bytes.Replace(data, []byte(old), []byte(with), 1) }
}

func TestEncodings(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.shp")
	schema := sdo.Schema{Fields: gistest.Fields(t, "имя text")}
	save := func(text string) error {
		_, err := gistest.Save(Format, path, schema, format.WriteOptions{Encoding: "CL8MSWIN1251"}, gistest.Batch(t, schema.Fields, text))
		return err
	}
	gistest.Must(t, save("Киев"))
	gistest.Says(t, save("東京"), "row 1", "use UTF-8")
	gistest.Equal(t, gistest.Read(t, Format, path, "").Rows("имя"), "Киев")

	gistest.Must(t, os.Remove(stem(path)+".cpg"))
	_, err := gistest.Load(Format, path, format.ReadOptions{})
	gistest.Says(t, err, "--encoding")
	edit(t, path, ".dbf", replace("\xe8\xec\xff", "abc"))
	_, err = gistest.Load(Format, path, format.ReadOptions{})
	gistest.Says(t, err, "record 1", "--encoding")

	edit(t, path, ".dbf", func(data []byte) []byte { data[29] = 0xc9; return data })
	gistest.Equal(t, gistest.Read(t, Format, path, "").Rows("abc"), "Киев")
	l, err := gistest.Load(Format, path, format.ReadOptions{Encoding: "latin1"})
	gistest.Must(t, err)
	gistest.Equal(t, l.Rows("abc"), "Êèåâ")
}

func TestUTF8UnderALanguageByteIsNoticed(t *testing.T) {
	path, _ := gistest.Write(t, Format, "name text", "Zoë")
	gistest.Must(t, os.Remove(stem(path)+".cpg"))
	edit(t, path, ".dbf", func(data []byte) []byte { data[29] = 0x57; return data })
	gistest.Says(t, gistest.Read(t, Format, path, "").Notices, "--encoding UTF-8")
}

func TestTypesComeFromTheValues(t *testing.T) {
	path, _ := gistest.Write(t, Format, "a integer, b integer, c integer, d date",
		"1|-1000000000000000001|1|2020-01-01", "222|-2000000000000000002|333|2020-02-02", "4|4|555|2020-03-03")
	for old, with := range map[string]string{"222": "2,5", "-2000": "92000", "333": "***", "555": "n/a", "20200202": "20200231"} {
		edit(t, path, ".dbf", replace(old, with))
	}
	l := gistest.Read(t, Format, path, "")
	gistest.Says(t, l.Heading(), "a real, b decimal, c integer, d date")
	gistest.Equal(t, l.Rows("a", "b", "c"), "1|-1000000000000000001|1", "2.5|92000000000000000002|∅", "4|4|∅")
	gistest.Says(t, l.Notices, `"20200231" in record 2`, `"n/a" in record 3`)
}

func TestDeletedMovedAndUnindexedRecords(t *testing.T) {
	path, _ := gistest.Write(t, Format, "name text, geometry geometry", "a|POINT (1 1)", "b|POINT (2 2)", "c|POINT (3 3)")
	edit(t, path, ".dbf", replace(" b", "*b"))
	edit(t, path, ".shx", func(data []byte) []byte {
		return append(append(data[:100:100], data[116:]...), append(data[108:116:116], data[100:108]...)...)
	})
	l := gistest.Read(t, Format, path, "")
	gistest.Equal(t, append(l.Rows(), fmt.Sprint(l.Places)), "a|POINT (3 3)", "c|POINT (1 1)", "[1 3]")

	edit(t, path, ".shx", func(data []byte) []byte { return data[:116] })
	_, err := gistest.Load(Format, path, format.ReadOptions{})
	gistest.Says(t, err, "2 shapes", "3 records")
	gistest.Must(t, os.Remove(stem(path)+".shx"))
	gistest.Equal(t, gistest.Read(t, Format, path, "").Rows(), "a|POINT (1 1)", "c|POINT (3 3)")
}

// record returns a shape with these parts, as they are given.
func record(code uint32, types []uint32, parts ...[]sdo.Point) []byte {
	var starts, xy []byte
	for _, part := range parts {
		starts, xy = le.AppendUint32(starts, uint32(len(xy)/16)), sdo.AppendPairs(xy, part)
	}
	for _, partType := range types {
		starts = le.AppendUint32(starts, partType)
	}
	data := chunks.AppendDouble(le.AppendUint32(nil, code), 0, 0, 0, 0)
	data = append(append(le.AppendUint32(le.AppendUint32(data, uint32(len(parts))), uint32(len(xy)/16)), starts...), xy...)
	return append(data, make([]byte, 16+len(xy)/2)...)
}

func TestRingsFindTheirShells(t *testing.T) {
	const triangleFan, firstRing, furtherRing = 1, 4, 5
	square := func(low, high float64, clockwise bool) []sdo.Point {
		ring := []sdo.Point{{X: low, Y: low}, {X: low, Y: high}, {X: high, Y: high}, {X: high, Y: low}, {X: low, Y: low}}
		if !clockwise {
			ring[1], ring[3] = ring[3], ring[1]
		}
		return ring
	}
	shell, hole, far := square(0, 9, true), square(1, 8, false), square(20, 30, true)
	for i, c := range []struct {
		record []byte
		want   string
	}{
		{record(shapePolygon, nil, shell, hole, far), "MultiPolygon Polygon@0 Hole@1 Polygon@20"},
		{record(shapePolygon, nil, shell, far, hole), "MultiPolygon Polygon@0 Hole@1 Polygon@20"},
		{record(shapePolygon, nil, hole, shell), "Polygon@0 Hole@1"},
		{record(shapePolygon, nil, square(0, 9, false), square(1, 8, true)), "Polygon@0 Hole@1"},
		{record(shapePolygon, nil, shell, square(1, 8, true)), "Polygon@0 Hole@1"},
		{record(shapePolygon, nil, shell, square(20, 30, false)), "MultiPolygon Polygon@0 Polygon@20"},
		{record(shapePolygon, nil, shell, hole, square(2, 3, true)), "MultiPolygon Polygon@0 Hole@1 Polygon@2"},
		{record(shapeMultiPatch, []uint32{triangleFan, firstRing, furtherRing}, far[:4], shell, hole), "MultiPolygon Polygon@20 Polygon@20 Polygon@0 Hole@1"},
	} {
		var r shapeReader
		gistest.Must(t, r.read(c.record))
		got := ""
		if r.Kind().IsGroup() {
			got = r.Kind().String()
		}
		for kind, ring := range r.Paths() {
			got += fmt.Sprintf(" %s@%v", kind, ring[0].X)
		}
		if strings.TrimSpace(got) != c.want {
			t.Errorf("case %d: got %s, want %s", i, got, c.want)
		}
	}
}

func TestWhatCannotBeHeldIsNamed(t *testing.T) {
	path, notices := gistest.Write(t, Format, "population_1990 text, population_2000 text, POPULATION text, geometry geometry",
		strings.Repeat("é", 127)+"|a |b|POLYGON Z ((0 0 1, 1 0 2, 1 1 3, 0 0 1))", "a|b|c|POLYGON EMPTY", "a|b|c|POLYGON ((0 0, 1 1, 1 0, 0 0))")
	gistest.Says(t, notices, `"population_1990" as "populati_2", "population_2000" as "populati_3"`,
		`null in: "population_2000"`, "1 are written as null", "height of 0")
	gistest.Equal(t, gistest.Read(t, Format, path, "").Rows("populati_2", "POPULATION", "geometry"),
		strings.Repeat("é", 127)+"|b|POLYGON Z ((0 0 1, 1 1 3, 1 0 2, 0 0 1))", "a|c|∅", "a|c|POLYGON Z ((0 0 0, 1 1 0, 1 0 0, 0 0 0))")

	schema := sdo.Schema{Fields: gistest.Fields(t, "geometry geometry")}
	_, err := gistest.Save(Format, path, schema, format.WriteOptions{}, gistest.Batch(t, schema.Fields, "POINT (1 2)", "LINESTRING (0 0, 1 1)"))
	gistest.Says(t, err, "row 2", ".gpkg")
	schema.Fields = gistest.Fields(t, "note text, geometry geometry")
	_, err = gistest.Save(Format, path, schema, format.WriteOptions{}, gistest.Batch(t, schema.Fields, "x"+strings.Repeat("é", 127)+"|POINT (1 2)"))
	gistest.Says(t, err, `row 1, column "note"`, "254 bytes", ".gpkg", "--fields")
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 5 || gistest.Read(t, Format, path, "").Len() != 3 {
		t.Errorf("the failed write left %v", entries)
	}
}

func TestANameInAnotherCaseIsAnotherShapefile(t *testing.T) {
	path, _ := gistest.Write(t, Format, "name text, geometry geometry", "first|POINT (1 2)")
	other := filepath.Join(filepath.Dir(path), "SAMPLE.shp")
	if _, err := os.Stat(other); err == nil {
		t.Skip("the file system ignores letter case")
	}
	_, err := gistest.Save(Format, other, sdo.Schema{Fields: gistest.Fields(t, "n integer")}, format.WriteOptions{})
	gistest.Must(t, err)
	l := gistest.Read(t, Format, path, "")
	gistest.Equal(t, l.Rows(), "first|POINT (1 2)")
	gistest.Says(t, l.CRS, "WGS")
}

func TestZip(t *testing.T) {
	path := filepath.Join(t.TempDir(), "roads.shp.zip")
	schema := sdo.Schema{Fields: gistest.Fields(t, "name text, geometry geometry"), CRS: "EPSG:27700"}
	_, err := gistest.Save(Format, path, schema, format.WriteOptions{}, gistest.Batch(t, schema.Fields, "A1|POINT (1 2)"))
	gistest.Must(t, err)
	archive, err := zip.OpenReader(path)
	gistest.Must(t, err)
	defer archive.Close()
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 || len(archive.File) != 5 || archive.File[0].Name != "roads.shp" {
		t.Errorf("the folder has %v, and the archive %d members", entries, len(archive.File))
	}
	gistest.Says(t, gistest.Run(t, "ogrinfo", "-al", "/vsizip/"+path), "name (String) = A1", "POINT (1 2)", "27700")
}

func fuzzFile(f *testing.F, extension string) {
	path, _ := gistest.Write(f, Format, "t text, i integer, r real, b boolean, d date, geometry geometry",
		"é|1|1.5|true|2020-01-01|MULTIPOLYGON ZM (((0 0 1 2, 0 9 1 2, 9 9 1 2, 0 0 1 2), (1 2 0 0, 2 3 0 0, 1 3 0 0, 1 2 0 0)))", "∅|∅|∅|∅|∅|∅")
	main := Format
	main.Open = func(ctx context.Context, _ string, options format.ReadOptions) (format.Source, error) {
		return open(ctx, path, options)
	}
	gistest.Fuzz(f, main, stem(path)+extension, "")
}

func FuzzSHP(f *testing.F) { fuzzFile(f, ".shp") }
func FuzzSHX(f *testing.F) { fuzzFile(f, ".shx") }
func FuzzDBF(f *testing.F) { fuzzFile(f, ".dbf") }
