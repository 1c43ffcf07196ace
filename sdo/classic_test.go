package sdo_test

import (
	"slices"
	"strings"
	"testing"

	"cartouche/internal/testgeom"
	"cartouche/sdo"
)

func decodeRows(classic sdo.Classic, rows *sdo.Batch) (wkt []string) {
	var shapes sdo.Shapes
	reader := sdo.ClassicReader{Classic: classic, Rows: rows}
	for row := 0; row < rows.Len(); {
		row = reader.Decode(&shapes, row)
	}
	for i := range shapes.Len() {
		wkt = append(wkt, shapes.At(i).String())
	}
	return wkt
}

func throughRows(classic sdo.Classic, geometries ...sdo.Geometry) []string {
	var shapes sdo.Shapes
	var gids []int64
	for i, g := range geometries {
		shapes.Append(&g)
		gids = append(gids, int64(i))
	}
	return decodeRows(classic, classic.Encode(gids, &shapes))
}

func TestClassicRowsKeepEveryGeometry(t *testing.T) {
	var all []sdo.Geometry
	for _, text := range testgeom.WKT {
		all = append(all, testgeom.Parse(text))
	}
	for _, classic := range []sdo.Classic{4, 6, 48} {
		if got := throughRows(classic, all...); !slices.Equal(got, testgeom.WKT) {
			t.Errorf("%d ordinates a row gave\n%s", classic, strings.Join(got, "\n"))
		}
	}
}

func TestRowsWrittenByHand(t *testing.T) {
	for want, lines := range map[string][]string{
		"POLYGON ((0 0,4 0,4 4,0 4,0 0))": {"0 3 0 0 0 4 0 4 4", "0 3 1 4 4 0 4 0 0"},
		"MULTIPOINT ((1 1),(2 2))":        {"0 1 0 1 1 2 2"},
		"LINESTRING (5 5,6 7)":            {"0 0 0 9 9", "1 2 0 5 5 6 7", "2 10 0 1 1"},
		"":                                {"0 0 0 9 9"},
		"GEOMETRYCOLLECTION (POINT (7 7),POLYGON ((0 0,9 0,0 9,0 0),(1 1,2 1,1 2,1 1)))": {
			"0 3 0 1 1 2 1 1 2", "0 3 1 1 2 1 1", "1 1 0 7 7", "2 3 0 0 0 9 0 0 9", "2 3 1 0 9 0 0"},
	} {
		rows := sdo.NewBatch(sdo.Classic(6).Fields())
		for _, line := range lines {
			values := strings.Fields("1 " + line)
			for i := range rows.Columns {
				if i >= len(values) {
					rows.Columns[i].AppendNull()
				} else if err := rows.Columns[i].AppendParsed(values[i]); err != nil {
					t.Fatal(err)
				}
			}
		}
		if got := decodeRows(6, rows)[0]; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
