package filegdb

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cartouche/format"
	"cartouche/format/geopackage"
	"cartouche/format/internal/gistest"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

// Steps that floats hold exactly, so that coordinates come back as they were.
var exactGrid = strings.Fields("-lco XORIGIN=-1024 -lco YORIGIN=-1024 -lco XYSCALE=1048576 " +
	"-lco ZORIGIN=-1024 -lco ZSCALE=1024 -lco MORIGIN=-1024 -lco MSCALE=1024")

// add has GDAL make a layer of CSV, whose columns have these types.
func add(t testing.TB, folder, name, types, csv string, options ...string) {
	t.Helper()
	source := gistest.File(t, name+".csv", csv)
	gistest.Must(t, os.WriteFile(source+"t", []byte(types), 0o600))
	if IsFolder(folder) {
		options = append(options, "-update")
	}
	gistest.Run(t, "ogr2ogr", slices.Concat([]string{"-f", "OpenFileGDB", folder, source, "-oo", "KEEP_GEOM_COLUMNS=NO"}, exactGrid, options)...)
}

func newFolder(t testing.TB) string { return filepath.Join(t.TempDir(), "a.gdb") }

func TestValues(t *testing.T) {
	folder := newFolder(t)
	add(t, folder, "kinds", "Integer(Int16),Integer,Real(Float32),Real,String,DateTime",
		"short,long,single,double,text,at\n-3,2147483647,0.1,1e-300,Zoë 𝄞,2024-01-31 01:02:03\n,,,,,\n0,0,0,0,x,1850-06-01 18:00:00\n",
		"-oo", "EMPTY_STRING_AS_NULL=YES")
	add(t, folder, "wide", "String", "text,n\nZoë 学,1\n", "-lco", "CONFIGURATION_KEYWORD=TEXT_UTF16")
	names, err := layers(folder)
	gistest.Must(t, err)
	gistest.Equal(t, names, "kinds", "wide")
	l := gistest.Read(t, Format, folder, "KINDS")
	gistest.Equal(t, append(l.Rows(), l.Heading()),
		"1|-3|2147483647|0.1|1e-300|Zoë 𝄞|2024-01-31T01:02:03Z", "2|∅|∅|∅|∅|∅|∅", "3|0|0|0|0|x|1850-06-01T18:00:00Z",
		"OBJECTID integer, short integer, long integer, single real, double real, text text, at timestamptz")
	gistest.Equal(t, gistest.Read(t, Format, folder, "wide").Rows("text"), "Zoë 学")
	gistest.Equal(t, []string{string(appendUTF16(nil, []byte("\x34\xd8\x1e\xdd\x34\xd8")))}, "𝄞\ufffd")
}

// The GDAL of the tests does not write these types.
func TestNewerValues(t *testing.T) {
	days := func(v float64) []byte { return le.AppendUint64(nil, math.Float64bits(v)) }
	for _, c := range []struct {
		kind fieldType
		data []byte
		want string
	}{
		{typeInt64, le.AppendUint64(nil, 1<<53+1), "9007199254740993"},
		{typeDate, days(45322), "2024-01-31"},
		{typeTime, days(0.75 + 0.25/86400), "18:00:00.25"},
		{typeDateTimeOffset, le.AppendUint16(days(45322.5), 1<<16-300), "2024-01-31T17:00:00Z"},
		{typeGlobalID, []byte("\x04\x03\x02\x01\x06\x05\x08\x07\x09\x0a\x0b\x0c\x0d\x0e\x0f\x10"), "{01020304-0506-0708-090A-0B0C0D0E0F10}"},
		{typeBinary, []byte{2, 0, 255}, `\x00ff`},
	} {
		column, in := sdo.Column{Type: columnTypes[c.kind]}, cursor{data: c.data}
		gistest.Must(t, new(table).appendValue(&column, c.kind, &in))
		gistest.Equal(t, []string{string(column.AppendText(nil, 0)) + string(in.data)}, c.want)
	}
}

func TestVarints(t *testing.T) {
	for shift := range 64 {
		for _, want := range []uint64{1 << shift, 1<<shift - 1, 0x9e3779b97f4a7c15 >> shift} {
			c := cursor{data: append(binary.AppendUvarint(nil, want), "\xff\x00 and so on"...)}
			if got := c.uvarint(); got != want || len(c.data) != 12 {
				t.Errorf("%d came back as %d, before %q", want, got, c.data)
			}
		}
	}
}

func TestShapes(t *testing.T) {
	folder := newFolder(t)
	for i, c := range []struct {
		kind   string
		shapes []string
	}{
		{"POINT", []string{"POINT (1.5 -2)", gistest.Null}},
		{"POINTZM", []string{"POINT ZM (1 2 3 4)"}},
		{"MULTIPOINTM", []string{"MULTIPOINT M ((1 2 3), (-4 5 -6))"}},
		{"MULTILINESTRINGZM", []string{"LINESTRING ZM (0 0 1 2, 1 1 3 4)", "MULTILINESTRING ZM ((0 0 1 2, 1 1 3 4), (5 5 0 0, 6 6 0 1))"}},
		{"MULTIPOLYGONZ", []string{"MULTIPOLYGON Z (((0 0 1, 0 9 2, 9 9 3, 0 0 1), (1 2 0, 2 3 0, 1 3 0, 1 2 0)), ((20 0 0, 20 1 0, 21 1 0, 20 0 0)))"}},
	} {
		name, csv := fmt.Sprint("shapes", i), "WKT,n\n"
		for _, shape := range c.shapes {
			csv += `"` + strings.TrimPrefix(shape, gistest.Null) + "\",1\n"
		}
		add(t, folder, name, "WKT,Integer", csv, "-nlt", c.kind, "-a_srs", "EPSG:27700", "-lco", "FEATURE_DATASET=town")
		l := gistest.Read(t, Format, folder, name)
		gistest.Equal(t, append(l.Rows("geometry"), l.CRS, l.Notices), append(c.shapes, "EPSG:27700", "")...)
	}
}

const curved = `WKT,n
"CURVEPOLYGON (COMPOUNDCURVE (CIRCULARSTRING (0 0, 1 1, 2 0), (2 0, 0 0)))",1
"CURVEPOLYGON ((-9 -9, -9 9, 9 9, 9 -9, -9 -9), CIRCULARSTRING (0 0, 2 0, 0 0))",2
`

func TestCurves(t *testing.T) {
	folder := newFolder(t)
	add(t, folder, "curves", "WKT,Integer", curved, "-nlt", "MULTISURFACE")
	l := gistest.Read(t, Format, folder, "curves")
	gistest.Says(t, l.Notices, "curves were turned")
	for row, want := range []float64{math.Pi / 2, math.Pi} {
		g, area := l.Columns[l.Geometry()].Shapes.At(row), 0.0
		for _, ring := range g.Paths() {
			area = math.Abs(planar.RingArea(ring))
		}
		if g.Kind() != sdo.KindPolygon || len(g.Elements) != row+1 || math.Abs(area/want-1) > 1e-3 {
			t.Errorf("the last ring of %v has the area %v, want %v", g.Elements, area, want)
		}
	}
}

func TestMultipatch(t *testing.T) {
	const strip, outerRing, innerRing = 0, 2, 3
	unit := axis{scale: 1}
	r := shapeReader{grid: grid{unit, unit, unit, unit}}
	gistest.Must(t, r.read(slices.Concat([]byte{32, 10, 0, 3, 0, 0, 0, 0, 4, 3, strip, outerRing, innerRing},
		[]byte{0, 0, 0, 1, 1, 0x41, 0, 1}, []byte{0x41, 0x41, 0, 9, 9, 0}, []byte{0x48, 0x47, 1, 1, 0x41, 0}, []byte{5, 9: 0})))
	gistest.Equal(t, []string{gistest.WKT(r.Geometry)}, "MULTIPOLYGON Z (((0 0 5, 0 1 5, 1 0 5, 0 0 5)), ((0 1 5, 1 0 5, 1 1 5, 0 1 5)), "+
		"((0 0 5, 0 9 5, 9 9 5, 0 0 5), (1 2 5, 2 3 5, 1 3 5, 1 2 5)))")
}

func TestEditedTablesAgreeWithGDAL(t *testing.T) {
	folder, converted := newFolder(t), filepath.Join(t.TempDir(), "a.gpkg")
	var csv strings.Builder
	csv.WriteString("WKT,id,name\n")
	for i := 1; i <= 5000; i++ {
		fmt.Fprintf(&csv, "POINT (%d %d),%d,n%d\n", i%100, i/100, i+i/4990*1_000_000, i)
	}
	add(t, folder, "points", "WKT,Integer,String", csv.String(), "-nlt", "POINT", "-lco", "FID=id")
	for _, sql := range []string{"DELETE FROM points WHERE rowid % 7 = 0 AND rowid < 300",
		"UPDATE points SET name = 'so long that the row must move' WHERE rowid IN (5, 4500)"} {
		gistest.Run(t, "ogrinfo", folder, "-dialect", "SQLite", "-sql", sql)
	}
	gistest.Run(t, "ogr2ogr", converted, folder, "-preserve_fid")
	columns := []string{"id", "name", "geometry"}
	ours := gistest.Read(t, Format, folder, "").Rows(columns...)
	gistest.Equal(t, ours, gistest.Read(t, geopackage.Format, converted, "").Rows(columns...)...)
	gistest.Equal(t, []string{ours[4], ours[6], ours[len(ours)-1]},
		"5|so long that the row must move|POINT (5 0)", "8|n8|POINT (8 0)", "1005000|n5000|POINT (0 50)")
}

func TestCodes(t *testing.T) {
	folder, source := newFolder(t), filepath.Join(t.TempDir(), "a.gpkg")
	gistest.Run(t, "ogr2ogr", source, gistest.File(t, "trees.csv", "kind,n\nq,1\n"))
	for _, sql := range []string{
		"CREATE TABLE gpkg_data_columns (table_name, column_name, name, title, description, mime_type, constraint_name)",
		"CREATE TABLE gpkg_data_column_constraints (constraint_name, constraint_type, value, min, min_is_inclusive, max, max_is_inclusive, description)",
		"INSERT INTO gpkg_data_columns (table_name, column_name, constraint_name) VALUES ('trees', 'kind', 'kinds')",
		"INSERT INTO gpkg_data_column_constraints (constraint_name, constraint_type, value, description) VALUES ('kinds', 'enum', 'q', 'Oak & cork')",
	} {
		gistest.Run(t, "ogrinfo", source, "-sql", sql)
	}
	gistest.Run(t, "ogr2ogr", "-f", "OpenFileGDB", folder, source)
	gistest.Says(t, gistest.Read(t, Format, folder, "").Notices, `["kind"] hold codes`, "trees__CODES")
	gistest.Equal(t, gistest.Read(t, Format, folder, "trees__codes").Rows(), "kind|∅|q|Oak & cork")

	// GDAL writes no subtypes.
	d, err := openDatabase(t.Context(), folder)
	gistest.Must(t, err)
	d.definitions["trees"] = `<DETableInfo><SubtypeFieldName>n</SubtypeFieldName><Subtypes><Subtype><SubtypeName>Old</SubtypeName>
<SubtypeCode>1</SubtypeCode><FieldInfos><SubtypeFieldInfo><FieldName>kind</FieldName><DomainName>kinds</DomainName>
</SubtypeFieldInfo></FieldInfos></Subtype></Subtypes></DETableInfo>`
	gistest.Equal(t, []string{fmt.Sprint(d.codes(d.definition("trees").coding))}, "[[n  1 Old] [kind 1 q Oak & cork]]")
}

func TestRefusals(t *testing.T) {
	whole := newFolder(t)
	add(t, whole, "curves", "WKT,Integer", curved, "-nlt", "MULTISURFACE")
	add(t, whole, "other", "Integer,Integer", "a,b\n1,2\n")
	for _, c := range []struct {
		extension, want string
		change          func([]byte) []byte // nil deletes the file
	}{
		{".gdbtable", "cut short", func(data []byte) []byte { return data[:len(data)-3] }},
		{".gdbtable", "no row lies", func(data []byte) []byte { clear(data[len(data)-200:]); return data }},
		{".gdbtable", "unknown version 9", func(data []byte) []byte { data[0] = 9; return data }},
		{".gdbtable", "GEOMETRY_OUTOFLINE", func(data []byte) []byte { data[le.Uint64(data[32:])+9] |= 4; return data }},
		{".gdbtablx", "claims 2 rows", func(data []byte) []byte { clear(data[indexHeader:][:5]); return data }},
		{".gdbtablx", "a00000009.gdbtablx is missing", nil},
		{".gdbtable", "lost its file", nil},
		{".gdbtable.cdf", "Uncompress", func([]byte) []byte { return nil }},
	} {
		folder := newFolder(t)
		gistest.Must(t, os.CopyFS(folder, os.DirFS(whole)))
		path := filepath.Join(folder, "a00000009"+c.extension)
		if data, _ := os.ReadFile(path); c.change == nil {
			gistest.Must(t, os.Remove(path))
		} else {
			gistest.Must(t, os.WriteFile(path, c.change(data), 0o600))
		}
		_, err := gistest.Load(Format, folder, format.ReadOptions{Layer: "curves"})
		gistest.Says(t, err, c.want)
		if names, _ := layers(folder); len(names) == 1 {
			gistest.Says(t, gistest.Read(t, Format, folder, "").Notices, `not read: "curves"`, c.want)
		}
	}
}

func fuzzFile(f *testing.F, name string) {
	folder := newFolder(f)
	add(f, folder, "curves", "WKT,String", curved, "-nlt", "MULTISURFACEZM")
	inFolder := format.Format{Open: func(ctx context.Context, _ string, options format.ReadOptions) (format.Source, error) {
		return open(ctx, folder, options)
	}}
	gistest.Fuzz(f, inFolder, filepath.Join(folder, name), "curves")
}

func FuzzTable(f *testing.F) { fuzzFile(f, "a00000009.gdbtable") }
func FuzzIndex(f *testing.F) { fuzzFile(f, "a00000009.gdbtablx") }

func FuzzShape(f *testing.F) {
	f.Add([]byte{32, 3, 0, 1, 0, 0, 0, 0, 6, 1, 1, 2, 2, 3, 0x43, 1, 1, 1})
	f.Add(slices.Concat([]byte{0xb3, 0x80, 0x80, 0x80, 0x06, 2, 1, 1, 0, 0, 0, 0, 1, 1, 2, 2, 0x42, 0, 5}, slices.Repeat([]byte{0x3f}, 40), []byte{0, 8, 0, 0}))
	f.Fuzz(func(t *testing.T, data []byte) {
		unit := axis{scale: 1}
		r, again := shapeReader{grid: grid{unit, unit, unit, unit}}, sdo.Geometry{}
		if r.read(data) == nil && !r.IsNull() {
			if err := again.UnmarshalBinary(r.AppendWKB(nil)); err != nil || len(again.Elements) != len(r.Elements) {
				t.Fatalf("%v is not well formed: %v", r.Elements, err)
			}
		}
	})
}
