package flatgeobuf

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"cartouche/format/internal/gistest"
)

func TestCurvesAndSurfacesFromGDAL(t *testing.T) {
	table := gistest.File(t, "in.csv", `n,WKT
1,"CIRCULARSTRING (0 0,1 1,2 0)"
2,"MULTISURFACE (CURVEPOLYGON (COMPOUNDCURVE (CIRCULARSTRING (0 0,1 1,2 0),(2 0,0 0))),((5 5,5 6,6 6,5 5)))"
3,"TIN (((0 0,0 1,1 1,0 0)),((0 0,1 1,1 0,0 0)))"
`)
	path := filepath.Join(t.TempDir(), "out.fgb")
	gistest.Run(t, "ogr2ogr", "-lco", "SPATIAL_INDEX=NO", path, table)
	l := gistest.Read(t, Format, path, "")
	rows := l.Rows("geometry")
	gistest.Says(t, rows[0], "LINESTRING (0 0, 0.0006", ", 1 1, ", ", 2 0)")
	gistest.Says(t, rows[1], "MULTIPOLYGON (((0 0, 0.0006", ", 2 0, 0 0)), ((5 5, 5 6, 6 6, 5 5)))")
	gistest.Equal(t, rows[2:], "MULTIPOLYGON (((0 0, 0 1, 1 1, 0 0)), ((0 0, 1 1, 1 0, 0 0)))")
	gistest.Says(t, l.Notices, "curves")
}

func TestADamagedFeatureIsRejectedAlone(t *testing.T) {
	path, _ := gistest.Write(t, Format, "name text, geometry geometry", "first|POINT (1 2)", "second|POINT (3 4)")
	data, err := os.ReadFile(path)
	gistest.Must(t, err)
	gistest.Must(t, os.WriteFile(path, bytes.Replace(data, []byte("\x00first"), []byte("\xfffirst"), 1), 0o600))
	l := gistest.Read(t, Format, path, "")
	gistest.Equal(t, l.Rows(), "∅|POINT (1 2)", "second|POINT (3 4)")
	gistest.Equal(t, l.Rejects, "1: "+errDamaged.Error())
}

func FuzzRead(f *testing.F) {
	path, _ := gistest.Write(f, Format, "t text, i integer, d date, j json, geometry geometry",
		"a|1|2020-01-01|[]|GEOMETRYCOLLECTION Z (MULTIPOINT Z ((1 2 3)), MULTIPOLYGON Z (((0 0 0, 0 9 0, 9 9 0, 0 0 0), (1 2 0, 2 3 0, 1 3 0, 1 2 0))))")
	gistest.Fuzz(f, Format, path, "")
}
