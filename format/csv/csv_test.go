package csv_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"cartouche/format"
	"cartouche/format/csv"
	"cartouche/format/internal/gistest"
	"cartouche/format/internal/stream"
	"cartouche/sdo"
)

type options = format.ReadOptions

var plain = options{NoGeometry: true}

func load(t *testing.T, text string, o options) *gistest.Layer {
	t.Helper()
	l, err := gistest.Load(csv.Format, gistest.File(t, "t.csv", text), o)
	gistest.Must(t, err)
	return l
}

func smallBlocks(t *testing.T) {
	usual := stream.BlockSize
	stream.BlockSize = 64
	t.Cleanup(func() { stream.BlockSize = usual })
}

func TestSavedForms(t *testing.T) {
	const clean = "name,size,day,lon,lat\ncafé,1234.5,2024-01-31,8.5,47.25\nb,,2024-02-01,-3,40\n"
	utf16 := "\xff\xfe"
	for _, r := range clean {
		utf16 += string([]byte{byte(r), 0})
	}
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, text := range map[string]string{
		"clean": clean, "BOM": stream.BOM + clean, "UTF-16": utf16, "CRLF": swap("\n", "\r\n"), "CR": swap("\n", "\r"),
		"tabs": swap(",", "\t"), "bars": swap(",", "|"), "decimal commas": swap(",", ";", ".", ","),
		"hint": "sep=:\r\n" + swap(",", ":"), "title": "Report, 2024\n,,,,\n" + clean, "comments": "# a\n# b, c\n" + clean,
		"blank rows": swap("\n", "\n\n , ,,,\n"), "padding": swap(",", " , "), "empty column": swap("\n", ",\n"),
		"thousands": swap("1234.5", `"1,234.5"`), "names": swap("lon,lat", "Longitude (deg),LAT"),
		"day first": swap("2024-01-31", "31/01/2024", "2024-02-01", "01/02/2024"), "missing": swap("b,,", "b,NA,"),
		"month first": swap("2024-01-31", "1/31/2024", "2024-02-01", "2/1/2024"),
		"month names": swap("2024-01-31", "31-JAN-2024", "2024-02-01", `"February 1, 2024"`),
		"all quoted":  strings.TrimSuffix(`"`+swap(",", `","`, "\n", "\"\n\""), `"`),
	} {
		t.Run(name, func(t *testing.T) {
			l := load(t, text, options{})
			gistest.Equal(t, append(l.Rows(), l.Heading(), l.CRS), "café|1234.5|2024-01-31|POINT (8.5 47.25)", "b|∅|2024-02-01|POINT (-3 40)",
				"name text, size real, day date, geometry geometry", "EPSG:4326")
		})
	}
}

func TestColumnTypes(t *testing.T) {
	for cells, want := range map[string]string{
		"1 007": "text 1 007", "1 2.5": "real 1 2.5", "1 12B": "text 1 12B", `"1" "2"`: "text 1 2", "+4420 1": "text +4420 1",
		"9223372036854775807 -1": "integer 9223372036854775807 -1", "9223372036854775808 1": "text 9223372036854775808 1",
		"9007199254740993 0.5": "text 9007199254740993 0.5", "TRUE false": "boolean true false", "NA NA": "text NA NA",
		`"" a`: "text  a", "1e3 inf": "real 1000 +Inf", "1e999 1": "text 1e999 1", "[1] {}": "json [1] {}", "1.2.10 1.3.11": "text 1.2.10 1.3.11",
		"01.02.2024 03.04.2024": "date 2024-02-01 2024-04-03", "2023-02-29 2023-03-01": "text 2023-02-29 2023-03-01",
		"2024-01-01 2024-01-01T1:02PM":                 "timestamp 2024-01-01T00:00:00 2024-01-01T13:02:00",
		"2024-01-01T00:00+0530 2024-01-01T00:00:00.5Z": "timestamptz 2023-12-31T18:30:00Z 2024-01-01T00:00:00.5Z",
		"2024-01-01T00:00 2024-01-01T00:00Z":           "text 2024-01-01T00:00 2024-01-01T00:00Z",
	} {
		l := load(t, "n,v\n1,"+strings.ReplaceAll(cells, " ", "\n2,"), plain)
		gistest.Equal(t, []string{l.Fields[1].Type.String() + " " + strings.Join(l.Rows("v"), " ")}, want)
	}
}

func TestDoubtsNameTheirFlag(t *testing.T) {
	for _, c := range []struct {
		text, flag string
		answer     options
		want       string
	}{
		{"d,x,y\n01/02/2024,1,2", "--date-order", options{DateOrder: "mdy"}, "2024-01-02|POINT (1 2)"},
		{"n;x;y\n1,234;1;2", "--decimal", options{Decimal: ","}, "1.234|POINT (1 2)"},
		{"n;x;y\n1.234;1;2", "--decimal", options{Decimal: ","}, "1234|POINT (1 2)"},
		{"a;b,c\nd;e,f", "--separator", options{Separator: ";", NoGeometry: true}, "d|e,f"},
		{"n,x,y\ncaf\xe9,1,2", "--encoding", options{Encoding: "windows-1252"}, "café|POINT (1 2)"},
		{"a,b\n1,2", "--x", options{X: "B", Y: "a"}, "POINT (2 1)"},
		{"a,b\n1,2", "--no-geometry", options{NoGeometry: true, Types: map[string]sdo.Type{"a": sdo.Boolean}}, "true|2"},
		{"a,b\nPOINT(1 2),POINT(3 4)", "--wkt", options{WKT: "b"}, "POINT(1 2)|POINT (3 4)"},
		{"from_lon,from_lat,to_lon,to_lat\n1,2,3,4", "--x", options{X: "to_lon", Y: "to_lat"}, "1|2|POINT (3 4)"},
	} {
		_, err := gistest.Load(csv.Format, gistest.File(t, "t.csv", c.text), options{})
		gistest.Says(t, err, c.flag)
		gistest.Equal(t, load(t, c.text, c.answer).Rows(), c.want)
	}
}

func TestGeometryColumns(t *testing.T) {
	for text, want := range map[string]string{
		"x,y\n1,2": "POINT (1 2) ", "stop_lat,stop_lon\n1,2": "POINT (2 1) EPSG:4326", "lon;lat\n8,375;47,125": "POINT (8.375 47.125) EPSG:4326",
		"lon,lat,geometry\n1,2,POINT(3 4)": "1|2|POINT (3 4) ", "geometry,lon,lat\nround,1,2": "round|POINT (1 2) EPSG:4326",
		"wkt\n\"SRID=27700;LINESTRING(1 2,3 4)\"": "LINESTRING (1 2, 3 4) EPSG:27700", "n,lon,lat\na,,": "a|∅ EPSG:4326",
		"geom\n0101000020E6100000000000000000F03F0000000000000040": "POINT (1 2) EPSG:4326",
	} {
		l := load(t, text, options{})
		gistest.Equal(t, []string{l.Rows()[0] + " " + l.CRS}, want)
	}
	gistest.Equal(t, []string{load(t, "a,A,a,,a_2\n1,2,3,4,5", plain).Heading()}, "a integer, A integer, a_3 integer, field_4 integer, a_2 integer")
}

func TestQuotes(t *testing.T) {
	gistest.Equal(t, load(t, "a,b\n1,6\" main\n2,\"Big\" Joe\n3,\"x,\"\"y\"\"\nz\"\n", plain).Rows("b"), `6" main`, `"Big" Joe`, "x,\"y\"\nz")
	for _, rest := range []string{"3,c\n", "3,\"c\"\n"} {
		_, err := gistest.Load(csv.Format, gistest.File(t, "t.csv", "a,b\n1,a\n2,\"b\n"+rest), plain)
		gistest.Says(t, err, "quote", "line 3")
	}
}

func TestNamedEncodingIsStillChecked(t *testing.T) {
	_, err := gistest.Load(csv.Format, gistest.File(t, "t.csv", "n,x,y\ncaf\xe9,1,2"), options{Encoding: "utf-8"})
	gistest.Says(t, err, "line 2 is not UTF-8")
}

func TestTotalsAndEmptyColumns(t *testing.T) {
	l := load(t, "n,x,y"+strings.Repeat(",", 16000)+"\nTotal,1,2\nb,1,2\nTOTAL,2,4\n", options{})
	gistest.Equal(t, l.Rows("n"), "Total", "b", "TOTAL")
	gistest.Says(t, l.Notices, "line 4 looks like a row of totals")
}

func TestRejectsAndExcerpt(t *testing.T) {
	smallBlocks(t)
	const head, good, bad = "Title\nn,x,y\n", "\"a\r\nb\",1,2\r\n\r\n", "b,east,2\nc,1\nd,1,2,3\ne,1,\n"
	path := gistest.File(t, "t.csv", head+strings.Repeat(good, 200)+bad)
	l := gistest.Read(t, csv.Format, path, "")
	gistest.Equal(t, l.Rejects, `603: column "x": "east" is not a coordinate`, "604: it has 2 fields, and the header has 3",
		"605: it has 4 fields, and the header has 3", `606: column "y": "" is not a coordinate`)
	source, err := csv.Format.Open(t.Context(), path, options{})
	gistest.Must(t, err)
	var out strings.Builder
	gistest.Must(t, source.(format.Excerpter).Excerpt(t.Context(), &out, []int64{200, 201, 202, 203}))
	gistest.Equal(t, []string{out.String()}, head+bad)
}

func TestExportLoadsBack(t *testing.T) {
	smallBlocks(t)
	texts := []string{"", "∅", "007", "12", "1.5", "true", "2024-01-31", "NA", "=1+1", "'=a", "'", "-5", " a ", "a\r\nb", `"`, "a;b", "x\ty", "é"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		f := []format.Format{csv.Format, csv.TSV}[random.IntN(2)]
		columns, pool := 1+random.IntN(3), random.Perm(len(texts))[:1+random.IntN(4)]
		fields := strings.Join([]string{"a text", "=b text", "c text"}[:columns], ", ")
		rows := make([]string, 1+random.IntN(150))
		for i := range rows {
			for range columns {
				rows[i] += "|" + texts[pool[random.IntN(len(pool))]]
			}
			rows[i] = rows[i][1:]
		}
		path, _ := gistest.Write(t, f, fields, rows...)
		l, err := gistest.Load(f, path, plain)
		gistest.Must(t, err)
		if gistest.Equal(t, append(l.Rows(), l.Heading()), append(rows, fields)...); t.Failed() {
			text, _ := os.ReadFile(path)
			t.Fatalf("%.200q", text)
		}
	}
}

func TestWriter(t *testing.T) {
	path, _ := gistest.Write(t, csv.Format, "n integer, s text, geometry geometry", "-1|-1+2|LINESTRING (0 0, 1 1)", "2|é|∅")
	text, err := os.ReadFile(path)
	gistest.Must(t, err)
	gistest.Equal(t, []string{string(text)}, "n,s,geometry\n-1,\"'-1+2\",\"LINESTRING (0 0,1 1)\"\n2,é,\n")
	gistest.Says(t, gistest.Run(t, "ogrinfo", "-al", "-oo", "GEOM_POSSIBLE_NAMES=geometry", path), "Feature Count: 2", "s (String) = é", "(0.000000, 0.000000) - (1.000000, 1.000000)")

	fields := gistest.Fields(t, "s text")
	_, err = gistest.Save(csv.Format, path, sdo.Schema{Fields: fields}, format.WriteOptions{Encoding: "windows-1252"}, gistest.Batch(t, fields, "é東"))
	gistest.Says(t, err, "windows-1252", "東")
}

func manyPoints(t testing.TB, n int) string {
	return gistest.File(t, "t.csv", "key,name,amount,lon,lat\n"+strings.Repeat("123456,site 12,766.39,8.376861,46.819391\n", n))
}

func readAll(t testing.TB, path string) {
	source, err := csv.Format.Open(context.Background(), path, options{})
	gistest.Must(t, err)
	gistest.Must(t, source.Read(context.Background(), func(*format.Chunk) error { return nil }))
}

func TestNoAllocationForARow(t *testing.T) {
	path := manyPoints(t, 100_000)
	if n := testing.AllocsPerRun(1, func() { readAll(t, path) }); n > 10_000 {
		t.Errorf("%v allocations for 100,000 rows", n)
	}
}

func BenchmarkRead(b *testing.B) {
	for path := manyPoints(b, 1_000_000); b.Loop(); {
		readAll(b, path)
	}
}

func BenchmarkWritePairs(b *testing.B) {
	fields := gistest.Fields(b, "a integer, b integer")
	rows := sdo.NewBatch(fields)
	for i := range int64(2_000_000) {
		rows.Columns[0].AppendInt(i / 600)
		rows.Columns[1].AppendInt(i)
	}
	w, err := csv.Format.NewWriter(io.Discard, sdo.Schema{Fields: fields}, format.WriteOptions{})
	for gistest.Must(b, err); b.Loop(); {
		gistest.Must(b, w.Write(rows))
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte("sep=;\nt\nn;d;lon;lat\n\"1.234,5\";31 Jan 2024 1:02 PM +01:00;8,5;47\n"))
	gistest.Fuzz(f, csv.Format, gistest.File(f, "t.csv", "a,b,wkt\n'=1,2024-01-31T00:00:00.5Z,\"SRID=1;POINT(1 2)\"\n\"\"\"\",1e3,\n"), "")
}

func Example() {
	fields := []sdo.Field{{Name: "code", Type: sdo.Text}, {Name: "geometry", Type: sdo.Shape}}
	rows := sdo.NewBatch(fields)
	rows.Columns[0].AppendString("120")
	rows.Columns[1].Shapes.AppendPoint(sdo.Point{X: 8.5, Y: 47.25})

	var out bytes.Buffer
	w, _ := csv.Format.NewWriter(&out, sdo.Schema{Fields: fields}, format.WriteOptions{})
	fmt.Println(w.Write(rows), w.Close())
	fmt.Print(&out)
	// Output:
	// <nil> <nil>
	// code,geometry
	// "120",POINT (8.5 47.25)
}
