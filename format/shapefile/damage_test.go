package shapefile

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"cartouche/format"
	"cartouche/format/internal/gistest"
	"cartouche/sdo"
)

func TestZeroedFilesAreRefused(t *testing.T) {
	var rows []string
	for n := range 40 {
		rows = append(rows, fmt.Sprintf("%d|LINESTRING (%[1]d 1, 2 2, 3 4)", n))
	}
	for _, c := range []struct {
		zeroed  string
		removed []string
	}{{".shp", nil}, {".shx", nil}, {".dbf", nil}, {".shp", []string{".dbf"}}, {".shp", []string{".dbf", ".shx"}}} {
		path, _ := gistest.Write(t, Format, "n integer, geometry geometry", rows...)
		edit(t, path, c.zeroed, func(data []byte) []byte {
			clear(data[len(data)/2:])
			return data
		})
		for _, extension := range c.removed {
			gistest.Must(t, os.Remove(stem(path)+extension))
		}
		_, err := gistest.Load(Format, path, format.ReadOptions{})
		gistest.Says(t, err, "the "+c.zeroed+" has zeros")
	}

	path, _ := gistest.Write(t, Format, "n integer, geometry geometry", rows...)
	edit(t, path, ".shp", func(data []byte) []byte {
		clear(data[len(data)-16:])
		return data
	})
	gistest.Says(t, gistest.Read(t, Format, path, "").Rejects, "40: the shape has zeros")
	gistest.Must(t, os.Remove(stem(path)+".dbf"))
	edit(t, path, ".shx", func(data []byte) []byte { return data[:len(data)-8] })
	_, err := gistest.Load(Format, path, format.ReadOptions{})
	gistest.Says(t, err, "sample.shx is cut short")
}

func TestAnOddValueCostsOnlyItself(t *testing.T) {
	path, _ := gistest.Write(t, Format, "v real, geometry geometry", "1234.5|POINT (1 1)", "7654.25|POINT (2 2)")
	edit(t, path, ".dbf", replace("7654.25", "1.#QNAN"))
	l := gistest.Read(t, Format, path, "")
	gistest.Equal(t, append(l.Rows(), l.Rejects...), "1234.5|POINT (1 1)", "∅|POINT (2 2)")
	gistest.Says(t, l.Notices, `"1.#QNAN" in record 2`, "--type v=text")
	l, err := gistest.Load(Table, stem(path)+".dbf", format.ReadOptions{Types: map[string]sdo.Type{"V": sdo.Text}})
	gistest.Must(t, err)
	gistest.Equal(t, l.Rows(), "1234.5", "1.#QNAN")
}

func TestDecimalsKeepTheirDigits(t *testing.T) {
	rows := []string{"12345678901234567.89|0.123456789012345|1.5", "-0.01|1234.000000000000001|∅"}
	path, _ := gistest.Write(t, Format, "a decimal, b decimal, c decimal", rows...)
	l := gistest.Read(t, Format, path, "")
	gistest.Equal(t, l.Rows("a", "b", "c"), rows...)
	gistest.Says(t, l.Heading(), "a decimal, b decimal, c real")
}

func TestAShapefileWhoseExtensionsAreInCapitalsIsSpared(t *testing.T) {
	path, _ := gistest.Write(t, Format, "name text, geometry geometry", "first|POINT (1 2)")
	for old, renamed := range map[string]string{".shp": ".SHP", ".shx": ".SHX", ".dbf": ".DBF"} {
		gistest.Must(t, os.Rename(stem(path)+old, stem(path)+renamed))
	}
	if _, err := os.Stat(path); err == nil {
		t.Skip("the file system ignores letter case")
	}
	schema := sdo.Schema{Fields: gistest.Fields(t, "geometry geometry")}
	_, err := gistest.Save(Format, path, schema, format.WriteOptions{})
	gistest.Says(t, err, "sample.SHP")

	// Nor does a shapefile with no .prj take that of its namesake.
	other := filepath.Join(filepath.Dir(path), "Sample.shp")
	_, err = gistest.Save(Format, other, schema, format.WriteOptions{})
	gistest.Must(t, err)
	gistest.Equal(t, append(gistest.Read(t, Format, stem(path)+".SHP", "").Rows(), gistest.Read(t, Format, other, "").CRS),
		"first|POINT (1 2)", "")
}
