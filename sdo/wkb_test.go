package sdo

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"
	"strings"
	"testing"
)

// wkbOf builds WKB: a uint32 begins a geometry, an int is a count and a float64 an ordinate.
func wkbOf(order binary.AppendByteOrder, parts ...any) (data []byte) {
	for _, part := range parts {
		switch v := part.(type) {
		case uint32:
			data = order.AppendUint32(append(data, order.AppendUint16(nil, 1)[0]), v)
		case int:
			data = order.AppendUint32(data, uint32(v))
		case float64:
			data = order.AppendUint64(data, math.Float64bits(v))
		}
	}
	return data
}

var wkbSamples = []string{
	"POINT (1 2)", "POINT EMPTY", "POINT ZM (1 2 3 4)", "LINESTRING M (1 2 3, 4 5 6)", "LINESTRING EMPTY", "POLYGON EMPTY",
	"POLYGON Z ((0 0 1, 0 9 2, 9 9 3, 0 0 1), (1 2 0, 1 3 0, 2 3 0, 1 2 0))", "MULTIPOINT (EMPTY, (1 2))", "MULTIPOLYGON EMPTY",
	"MULTIPOLYGON (((0 0, 0 9, 9 9, 0 0), (1 2, 1 3, 2 3, 1 2)), EMPTY, ((0 0, 1 0, 1 -1, 0 0)))",
	"GEOMETRYCOLLECTION Z (POINT Z (1 2 3), GEOMETRYCOLLECTION Z (MULTILINESTRING Z ((0 0 0, 1 1 1))))",
}

func TestWKBComesBackWithoutAllocating(t *testing.T) {
	var got Geometry
	for _, text := range wkbSamples {
		want, err := ParseWKT(text)
		if err != nil {
			t.Fatal(err)
		}
		data := want.AppendWKB(nil)
		if err := got.UnmarshalBinary(data); err != nil || got.String() != want.String() {
			t.Errorf("%s came back as %s: %v", text, got, err)
		}
		if n := testing.AllocsPerRun(5, func() { _ = got.UnmarshalBinary(data); data = got.AppendWKB(data[:0]) }); n > 0 {
			t.Errorf("%s: %v allocations", text, n)
		}
		for size := range data {
			if got.UnmarshalBinary(data[:size]) == nil || !got.IsNull() {
				t.Errorf("%d of the %d bytes of %s were read", size, len(data), text)
			}
		}
	}
	point := NewPoint(1, 2)
	if got := hex.EncodeToString(point.AppendWKB(nil)); got != "0101000000000000000000f03f0000000000000040" {
		t.Errorf("POINT (1 2) is %s", got)
	}
}

func TestWKBDialectsAndFaults(t *testing.T) {
	for want, parts := range map[string][]any{
		"LINESTRING Z (1 2 3, 4 5 6)":           {uint32(2 | ewkbZ | ewkbSRID), 4326, 2, 1., 2., 3., 4., 5., 6.},
		"POINT M (1 2 3)":                       {uint32(1 | ewkbM), 1., 2., 3.},
		"POLYGON ((0 0, 1 0, 1 1, 0 0))":        {uint32(3), 1, 3, 0., 0., 1., 0., 1., 1.},
		"MULTIPOLYGON (((0 0, 1 0, 1 1, 0 0)))": {uint32(wkbTIN), 1, uint32(wkbTriangle), 1, 4, 0., 0., 1., 0., 1., 1., 0., 0.},
		"LINESTRING (0 0, 1 0, 1 1)":            {uint32(WKBCompoundCurve), 2, uint32(2), 2, 0., 0., 1., 0., uint32(2), 2, 1., 0., 1., 1.},
		"cut short":                             {uint32(2), 1 << 30},
		"unknown geometry type 99":              {uint32(99)},
		"a MultiPoint holds a LineString":       {uint32(4), 1, uint32(2), 0},
		"4 bytes follow":                        {uint32(2), 0, 0},
		"an odd number":                         {uint32(WKBCircularString), 2, 0., 0., 1., 1.},
		"nest more than":                        slices.Repeat([]any{uint32(7), 1}, 99),
	} {
		for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
			var g Geometry
			if curved, err := g.ReadWKB(wkbOf(order, parts...)); curved || g.String() != strings.ReplaceAll(want, ", ", ",") && (err == nil || !strings.Contains(err.Error(), want)) {
				t.Errorf("%v: got %q and %v, want %q", order, g, err, want)
			}
		}
	}
}

func TestWKBArcs(t *testing.T) {
	var g Geometry
	curved, err := g.ReadWKB(wkbOf(binary.LittleEndian, uint32(1000+WKBCurvePolygon), 1, uint32(1000+WKBCompoundCurve), 2,
		uint32(1000+WKBCircularString), 3, 1., 0., 0., 0., 1., 45., -1., 0., 90., uint32(1002), 2, -1., 0., 90., 1., 0., 0.))
	if err != nil || !curved || g.Kind() != KindPolygon || len(g.XY) != 92 {
		t.Fatalf("%v, %v: %s", curved, err, g)
	}
	for i, p := range g.XY[:91] {
		if sin, cos := math.Sincos(float64(i) * ArcStep); math.Hypot(p.X-cos, p.Y-sin) > 1e-14 || math.Abs(g.Z[i]-float64(i)) > 1e-13 {
			t.Errorf("vertex %d is %v at height %v", i, p, g.Z[i])
		}
	}
}

func TestArcsFollowTheirCircle(t *testing.T) {
	centre := Point{500_000, 4_000_000}
	on := func(degrees float64) Point {
		sin, cos := math.Sincos(degrees * math.Pi / 180)
		return Point{centre.X + 10*cos, centre.Y + 10*sin}
	}
	check := func(points []Point, degrees float64) {
		t.Helper()
		length := 0.0
		for i, p := range points[1:] {
			length += math.Hypot(p.X-points[i].X, p.Y-points[i].Y)
			if radius := math.Hypot(p.X-centre.X, p.Y-centre.Y); math.Abs(radius-10) > 1e-6 {
				t.Fatalf("%v is %v from the centre", p, radius)
			}
		}
		if want := degrees * math.Pi / 18; math.Abs(length/want-1) > 1e-4 {
			t.Errorf("an arc of %v degrees is %v long, want %v", degrees, length, want)
		}
	}
	for _, angles := range [][3]float64{{0, 30, 90}, {90, 30, 0}, {10, 300, 350}, {350, 340, 10}, {0, 180, 360}} {
		a, b, c := on(angles[0]), on(angles[1]), on(math.Mod(angles[2], 360))
		arc := AppendArc([]Point{a}, a, b, c)
		if check(arc, math.Abs(angles[2]-angles[0])); !slices.Contains(arc, b) || arc[len(arc)-1] != c {
			t.Errorf("%v: the given points are not kept", angles)
		}
		check(AppendCircle(nil, a, b, c), 360)
	}
	if got := AppendArc(nil, Point{0, 0}, Point{1, 1}, Point{3, 3}); len(got) != 2 {
		t.Errorf("a straight arc is %v", got)
	}
}

func FuzzWKB(f *testing.F) {
	for _, text := range wkbSamples {
		g, _ := ParseWKT(text)
		f.Add(g.AppendWKB(nil))
	}
	f.Add(wkbOf(binary.BigEndian, uint32(WKBCompoundCurve), 2, uint32(1008), 3, 1., 0., 0., 0., 1., 4., -1., 0., 9., uint32(2002), 1, -1., 0., 9.))
	f.Fuzz(func(t *testing.T, data []byte) {
		var g, again Geometry
		if g.UnmarshalBinary(data) != nil {
			return
		}
		if err := again.UnmarshalBinary(g.AppendWKB(nil)); err != nil || len(again.Elements) != len(g.Elements) || again.Dims() != g.Dims() {
			t.Fatalf("%s came back as %s: %v", g, again, err)
		}
	})
}
