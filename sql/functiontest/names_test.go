package functiontest

import (
	"os"
	"slices"
	"strings"
	"testing"

	"cartouche/expr"
	"cartouche/internal/testenv"
	"cartouche/query/aggregate"
	"cartouche/query/analytic"
	"cartouche/query/series"
	"cartouche/sdo"
)

func isSpatial(name string) bool {
	return strings.HasPrefix(name, "st_") && name != "st_" || strings.HasPrefix(name, "sdo_geom.") || name == "geometrytype"
}

func TestEveryFunctionHasACaseAndIsInTheManual(t *testing.T) {
	names := slices.Concat(expr.PostGISFunctions(), aggregate.Names(), analytic.Names(), series.Names())
	for _, row := range testenv.SQL(t, testenv.PostGIS(t), "select distinct proname from pg_proc where proname ~ '^st_'") {
		if expr.PostgreSQL.HasFunction(row[0]) { // as those of all dialects are
			names = append(names, row[0])
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !isSpatial(name) })
	var called []string
	for _, c := range postGISCases(t) {
		called = append(called, words(c.call)...)
	}
	manual := words(string(testenv.Must(os.ReadFile("../../docs/functions.md"))))
	for _, name := range names {
		if !slices.Contains(called, name) {
			t.Errorf("%s has no case in testdata/postgis.txt", name)
		}
		if !slices.Contains(manual, name) {
			t.Errorf("docs/functions.md does not name %s", name)
		}
	}
	for _, word := range manual {
		if isSpatial(word) && !slices.Contains(names, word) {
			t.Errorf("docs/functions.md names %s, which does not exist", word)
		}
	}
}

func TestFunctionsWorkInFields(t *testing.T) {
	for _, name := range expr.PostGISFunctions() {
		if !expr.CQL2.HasFunction(name) {
			t.Errorf("%s is unknown outside SQL", name)
		}
	}
	schema := sdo.Schema{Fields: []sdo.Field{{Name: sdo.GeometryField, Type: sdo.Shape}}, CRS: "EPSG:4326"}
	batch := sdo.NewBatch(schema.Fields)
	batch.Columns[0].Shapes.Append(new(testenv.Must(sdo.ParseWKT("LINESTRING(0 0,0 1,1 1)"))))
	for text, want := range map[string]string{
		"ST_AsText(ST_LineInterpolatePoint(geometry, 0.25))":                  "POINT(0 0.5)",
		"ST_NumGeometries(ST_Split(geometry, ST_PointN(geometry, 2)))":        "2",
		"ST_Relate(geometry, ST_StartPoint(geometry))":                        "FF10F0FF2",
		"ST_DFullyWithin(ST_StartPoint(geometry), geometry, 1.2)":             "false",
		"ST_GeoHash(ST_EndPoint(geometry), 4)":                                "s00t",
		"round(ST_Length(ST_LineSubstring(geometry, 0, 0.5)))":                "110574", // metres, as length is
		"round(ST_DistanceSphere(ST_EndPoint(geometry), ST_MakePoint(1, 0)))": "111195",
		"round(SDO_GEOM.SDO_LENGTH(ST_RemovePoint(geometry, 2), 0.005))":      "110574",
	} {
		e, err := expr.Compile(text, expr.SchemaScope(schema))
		if err != nil {
			t.Errorf("%s: %v", text, err)
			continue
		}
		got, err := e.NewEvaluator().Eval(batch)
		if spelt := strings.Replace(string(got.AppendText(nil, 0)), " (", "(", 1); err != nil || spelt != want {
			t.Errorf("%s is %s, want %s: %v", text, spelt, want, err)
		}
	}
}
