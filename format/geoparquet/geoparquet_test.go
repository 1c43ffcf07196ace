package geoparquet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	parquet "github.com/parquet-go/parquet-go/format"

	"cartouche/format"
	"cartouche/format/internal/gistest"
	"cartouche/sdo"
)

func TestTypes(t *testing.T) {
	l := gistest.Read(t, Format, "testdata/types.parquet", "")
	gistest.Equal(t, append(l.Rows(), l.Heading()),
		`4294967295|18446744073709551615|4611686018427387904|-1.5|-0.05|-12345678901234567890.5|01:02:03.5|1969-12-31T23:59:59.999999Z|`+
			`00000000-0000-0000-0000-0000000000ff|[[1,null],[],null]|{"a":"x\"","b":[{"c":"2020-01-02"}]}|{"1":0.5,"2":null}`,
		`∅|1|∅|∅|12.30|∅|∅|1970-01-01T00:00:00.000001Z|∅|∅|{"a":null,"b":[]}|{}`,
		"u32 integer, u64 decimal, cell integer, half real, money decimal, vast decimal, clock text, nano timestamptz, id text, lists json, record json, map json")
	gistest.Says(t, l.Notices, "nanoseconds")
}

func TestEncodingsCodecsAndUnevenPages(t *testing.T) {
	var want []string
	for n := range int64(300) {
		big, small, even := fmt.Sprint((n-150)*(n-150)*(n-150)*1e12), [2]int64{n - 1<<31, 1<<31 - 1}[n%2], fmt.Sprint(n%2 == 0)
		if n%7 == 0 {
			big = gistest.Null
		}
		if n%11 == 0 {
			even = gistest.Null
		}
		want = append(want, fmt.Sprintf("%s|%d|row %d|%s|%v|%s|%s", big, small, n/3, strings.Repeat("x", int(n%5)), float64(n)/8, even, []string{"[]", "[0]", "[0,1]"}[n%3]))
	}
	for _, name := range []string{"dictionary", "delta"} {
		gistest.Equal(t, gistest.Read(t, Format, "testdata/"+name+".parquet", "").Rows(), want...)
	}
}

func TestGeoArrow(t *testing.T) {
	l := gistest.Read(t, Format, "testdata/arrow.parquet", "")
	gistest.Equal(t, append(l.Rows(), l.Heading(), l.CRS),
		"POINT (1 2)|POLYGON Z ((0 0 1, 0 9 2, 9 9 3, 0 0 1), (1 2 0, 2 3 0, 1 3 0, 1 2 0))", "POINT EMPTY|POLYGON EMPTY", "∅|∅",
		"centre wkb, geometry geometry", "")
}

func TestAbsentCRSIsLongitudeAndLatitude(t *testing.T) {
	for text, want := range map[string]string{"": "EPSG:4326", "null": "", `"EPSG:3857"`: "EPSG:3857", `{"id":{"authority":"OGC","code":"CRS84"}}`: "EPSG:4326"} {
		var column geoColumn
		if text != "" {
			column.CRS = []byte(text)
		}
		gistest.Equal(t, []string{column.crs()}, want)
	}
}

func TestSeveralRowGroups(t *testing.T) {
	schema := sdo.Schema{Fields: gistest.Fields(t, "n integer, geometry geometry")}
	batch := sdo.NewBatch(schema.Fields)
	for n := range groupRows/2 + 1 {
		batch.Columns[0].AppendInt(int64(n))
		batch.Columns[1].Shapes.AppendPoint(sdo.Point{X: float64(n)})
	}
	path := filepath.Join(t.TempDir(), "a.parquet")
	_, err := gistest.Save(Format, path, schema, format.WriteOptions{}, batch, batch, batch)
	gistest.Must(t, err)
	l := gistest.Read(t, Format, path, "")
	for row := range 3 * batch.Len() {
		if n := row % batch.Len(); l.Columns[0].Ints[row] != int64(n) || l.Columns[1].Shapes.XY[row].X != float64(n) {
			t.Fatalf("row %d is out of place", row)
		}
	}
}

func TestShortFloatsAreReadByTheirDigits(t *testing.T) {
	for half, want := range map[uint16]float64{0x2e66: 0.1, 0xc248: -3.14, 0x7bff: 65500, 0x0001: 6e-8, 0x3c00: 1, 0: 0} {
		if got := shortestHalf(half); got != want {
			t.Errorf("%#x is %v, want %v", half, got, want)
		}
	}
	var out sdo.Column
	for _, v := range []float32{0.1, -52.52, 1e20, 16777216} {
		gistest.Must(t, decodePlain(&out, parquet.Float, le.AppendUint32(nil, math.Float32bits(v)), 4, 1))
	}
	gistest.Equal(t, []string{fmt.Sprint(out.Reals)}, "[0.1 -52.52 1e+20 1.6777216e+07]")
}

func TestAPageThatFailsItsChecksumIsRefused(t *testing.T) {
	path, _ := gistest.Write(t, Format, "name text", "Lighthouse")
	data, err := os.ReadFile(path)
	gistest.Must(t, err)
	gistest.Must(t, os.WriteFile(path, bytes.Replace(data, []byte("Light"), []byte("Night"), 1), 0o600))
	_, err = gistest.Load(Format, path, format.ReadOptions{})
	gistest.Says(t, err, `"name"`, "checksum")
}

func TestClaimsOfRunsAreNotTrusted(t *testing.T) {
	if _, err := indexes(nil, append(binary.AppendUvarint(nil, 1<<26), 1), 1, 10); err == nil {
		t.Error("a run of 33 million is taken for 10 values")
	}
	got, err := levels(nil, []byte{4<<1 | 1, 0b101}, 1, 3) // four groups are declared, and one is there
	gistest.Must(t, err)
	gistest.Equal(t, []string{fmt.Sprint(got)}, "[1 0 1]")
}

func TestDecimalsFurtherGeometriesAndEndlessDates(t *testing.T) {
	const vast = "123456789012345678901234567890.123456789"
	schema := sdo.Schema{Fields: gistest.Fields(t, "cost decimal, vast decimal, until date, gate wkb, geometry geometry"), CRS: "EPSG:4326"}
	schema.Fields[3].CRS = "EPSG:3857"
	path := filepath.Join(t.TempDir(), "a.parquet")
	notices, err := gistest.Save(Format, path, schema, format.WriteOptions{},
		gistest.Batch(t, schema.Fields, "12345678901234567.5|"+vast+"|infinity|POINT (9 8)|POINT (1 2)", "∅|∅|∅|∅|∅"),
		gistest.Batch(t, schema.Fields, "-0.125|1|-infinity|∅|POINT (3 4)"))
	gistest.Must(t, err)
	gistest.Says(t, notices, `as text: "vast"`)
	l := gistest.Read(t, Format, path, "")
	gistest.Equal(t, append(l.Rows(), l.Heading()), "12345678901234567.500|"+vast+"|infinity|POINT (9 8)|POINT (1 2)",
		"∅|∅|∅|∅|∅", "-0.125|1|-infinity|∅|POINT (3 4)", "cost decimal, vast text, until date, gate wkb, geometry geometry")
	gistest.Says(t, l.Fields[3].CRS, "3857")
}

func TestSphericalEdgesFollowGreatCircles(t *testing.T) {
	path, _ := gistest.Write(t, Format, "geometry geometry", "LINESTRING (-60 50, 60 50)")
	data, err := os.ReadFile(path)
	gistest.Must(t, err)
	const old, edges = `"bbox":[-60,50,60,50]`, `"edges":  "spherical"`
	gistest.Must(t, os.WriteFile(path, bytes.Replace(data, []byte(old), []byte(edges), 1), 0o600))
	l := gistest.Read(t, Format, path, "")
	want := math.Atan(math.Tan(50*math.Pi/180)/math.Cos(60*math.Pi/180)) * 180 / math.Pi
	if top := sdo.BoxOf(l.Columns[0].Shapes.XY).MaxY; math.Abs(top-want) > 1e-4 {
		t.Errorf("the line reaches latitude %v, want %v", top, want)
	}
}

func FuzzRead(f *testing.F) {
	for _, name := range []string{"types", "delta", "dictionary", "arrow"} {
		data, err := os.ReadFile("testdata/" + name + ".parquet")
		gistest.Must(f, err)
		f.Add(data)
	}
	path, _ := gistest.Write(f, Format, "t text, b boolean, geometry geometry", "a|true|POINT (1 2)")
	gistest.Fuzz(f, Format, path, "")
}
