package sdo_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"cartouche/internal/testgeom"
	"cartouche/sdo"

	"github.com/paulmach/orb"
)

func TestWKTComesBackAsWritten(t *testing.T) {
	for _, text := range testgeom.WKT {
		if got := testgeom.Parse(text).String(); got != text {
			t.Errorf("%s came back as %s", text, got)
		}
	}
}

func TestWKTSpellings(t *testing.T) {
	for text, want := range map[string]string{
		"point(1 2)":                         "POINT (1 2)",
		" SRID=4326;POINTZ ( 1  2\t3 ) ":     "POINT Z (1 2 3)",
		"POINTM(1 2 3)":                      "POINT M (1 2 3)",
		"LINESTRING(1 2 3 4, 5 6 7 8)":       "LINESTRING ZM (1 2 3 4,5 6 7 8)",
		"MULTIPOINT(1 2, (3 4), EMPTY)":      "MULTIPOINT ((1 2),(3 4),EMPTY)",
		"LINESTRING(1e3 -2.50, +.5 6 7)":     "LINESTRING Z (1000 -2.5 NaN,0.5 6 7)",
		"GeometryCollection(Point Z(1 2 3))": "GEOMETRYCOLLECTION Z (POINT Z (1 2 3))",
	} {
		if g, err := sdo.ParseWKT(text); err != nil || g.String() != want {
			t.Errorf("%s gave %s, %v; want %s", text, g, err, want)
		}
	}
}

func TestBadWKTSaysWhere(t *testing.T) {
	for text, want := range map[string]string{
		"":                 "character 1: expected POINT",
		"POINT (1)":        "character 9: expected a number",
		"POINT (1 2, 3 4)": "one position",
		"POINT (1 2) x":    "character 13: expected the end",
		"POLYGON ((0 0":    `expected ")"`,
		strings.Repeat("GEOMETRYCOLLECTION(", 99): "nested",
	} {
		if _, err := sdo.ParseWKT(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30s gave %v, want %s", text, err, want)
		}
	}
}

func FuzzWKT(f *testing.F) {
	for _, text := range testgeom.WKT {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		g, err := sdo.ParseWKT(text)
		if err != nil || g.CheckFinite() != nil {
			return
		}
		if again := testgeom.Parse(g.String()); again.String() != g.String() {
			t.Fatalf("%s came back as %s", g, again)
		}
		if got := throughRows(4, g)[0]; got != g.String() {
			t.Fatalf("%s came back from rows as %s", g, got)
		}
	})
}

func TestOrbRoundTrip(t *testing.T) {
	ring := orb.Ring{{0, 0}, {4, 0}, {4, 4}, {0, 0}}
	all := orb.Collection{orb.Point{1, 2}, orb.MultiPoint{{1, 2}}, orb.LineString(ring), orb.MultiLineString{{{0, 0}, {1, 1}}},
		orb.Polygon{ring, ring}, orb.Polygon{}, orb.MultiPolygon{{ring}, {ring, ring}}, orb.Collection{}}
	for _, o := range append([]orb.Geometry{all, nil}, all...) {
		if got := sdo.FromOrb(o).Orb(); !reflect.DeepEqual(got, o) {
			t.Errorf("%v came back as %v", o, got)
		}
	}
}

func ExampleParseWKT() {
	g, _ := sdo.ParseWKT("multipolygon(((0 0, 4 0, 4 3, 0 0)))")
	fmt.Println(g.Kind(), g.Box(), g)
	// Output: MultiPolygon {0 0 4 3} MULTIPOLYGON (((0 0,4 0,4 3,0 0)))
}
