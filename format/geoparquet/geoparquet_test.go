package geoparquet

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cartouche/format"
	"cartouche/format/internal/gistest"
	"cartouche/sdo"
)

func TestTypes(t *testing.T) {
	l := gistest.Read(t, Format, "testdata/types.parquet", "")
	gistest.Equal(t, append(l.Rows(), l.Heading()),
		`4294967295|18446744073709551615|4611686018427387904|-1.5|-0.05|-12345678901234567890.5|01:02:03.5|1969-12-31T23:59:59.999999Z|`+
			`00000000-0000-0000-0000-0000000000ff|[[1,null],[],null]|{"a":"x\"","b":[{"c":"2020-01-02"}]}|{"1":0.5,"2":null}`,
		`∅|1|∅|∅|12.3|∅|∅|1970-01-01T00:00:00.000001Z|∅|∅|{"a":null,"b":[]}|{}`,
		"u32 integer, u64 text, cell integer, half real, money real, vast text, clock text, nano timestamptz, id text, lists json, record json, map json")
	gistest.Says(t, l.Notices, `["u64" "vast"]`, "nanoseconds")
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
		"centre text, geometry geometry", "")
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

func FuzzRead(f *testing.F) {
	for _, name := range []string{"types", "delta", "dictionary", "arrow"} {
		data, err := os.ReadFile("testdata/" + name + ".parquet")
		gistest.Must(f, err)
		f.Add(data)
	}
	path, _ := gistest.Write(f, Format, "t text, b boolean, geometry geometry", "a|true|POINT (1 2)")
	gistest.Fuzz(f, Format, path, "")
}
