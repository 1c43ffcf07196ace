// Package testgeom holds geometries for tests to sweep: one of every kind, and
// seeded random ones.
package testgeom

import (
	"math/rand/v2"

	"cartouche/sdo"
)

// WKT has every type, with Z and M, empty, nested, degenerate and invalid ones,
// each spelled as Cartouche writes it.
var WKT = []string{
	"POINT (1 2)",
	"POINT (-0 0.1)",
	"POINT (5e-324 1.2345678901234567)",
	"POINT Z (1 2 -0)",
	"POINT M (1 2 3)",
	"POINT ZM (1 2 3 NaN)",
	"POINT EMPTY",
	"POINT Z EMPTY",
	"LINESTRING (0 0,1 1)",
	"LINESTRING (0 0,1 1,1 1,1 1,2 0,3 1,4 0)",
	"LINESTRING (3 3,3 3)",
	"LINESTRING (3 3)",
	"LINESTRING ZM (0 0 1 2,1 1 3 4,2 0 5 6,3 3 7 8)",
	"LINESTRING EMPTY",
	"POLYGON ((0 0,4 0,4 4,0 4,0 0))",
	"POLYGON ((0 0,9 0,9 9,0 9,0 0),(1 1,1 2,2 2,1 1),(5 5,6 5,6 6,5 5))",
	"POLYGON Z ((0 0 1,4 0 2,4 4 3,0 0 1))",
	"POLYGON ((0 0,4 4,4 0,0 4,0 0))",
	"POLYGON ((0 0,4 0,4 4))",
	"POLYGON ((0 0,1 0,1 1,0 0),(5 5,6 5,6 6,5 5))",
	"POLYGON ((0 0,1 1,2 2,0 0))",
	"POLYGON EMPTY",
	"MULTIPOINT ((1 2))",
	"MULTIPOINT ((1 2),(1 2),EMPTY,(3 4))",
	"MULTIPOINT EMPTY",
	"MULTILINESTRING ((0 0,1 1))",
	"MULTILINESTRING M ((0 0 1,1 1 2),EMPTY,(1 1 3,2 2 4,3 1 5))",
	"MULTILINESTRING EMPTY",
	"MULTIPOLYGON (((0 0,1 0,1 1,0 0)))",
	"MULTIPOLYGON (((0 0,9 0,9 9,0 9,0 0),(2 2,2 7,7 7,7 2,2 2)),((3 3,4 3,4 4,3 3)),EMPTY)",
	"MULTIPOLYGON ZM EMPTY",
	"GEOMETRYCOLLECTION (POINT (1 2))",
	"GEOMETRYCOLLECTION (POINT (1 2),POINT (3 4))",
	"GEOMETRYCOLLECTION (MULTIPOINT ((1 2),(3 4)),POINT (5 6),POLYGON ((0 0,9 0,0 9,0 0),(1 1,2 1,1 2,1 1)),LINESTRING (0 0,8 8))",
	"GEOMETRYCOLLECTION Z (GEOMETRYCOLLECTION Z (GEOMETRYCOLLECTION Z EMPTY,POINT Z (1 2 3)),MULTIPOLYGON Z EMPTY)",
	"GEOMETRYCOLLECTION (GEOMETRYCOLLECTION EMPTY)",
	"GEOMETRYCOLLECTION EMPTY",
}

// Extreme has coordinates at which squares overflow or vanish, and slivers.
var Extreme = []string{
	"POINT (1.7976931348623157e308 -1.7976931348623157e308)",
	"POINT (1e200 1e200)",
	"POINT (1e-200 3e-200)",
	"LINESTRING (-1.7e308 -1.7e308,1.7e308 1.7e308)",
	"LINESTRING (0 3e200,3e200 0)",
	"LINESTRING (0 0,5e-324 5e-324)",
	"LINESTRING (0 1e-200,4e-200 1e-200)",
	"LINESTRING (1e15 1e15,1000000000000000.1 1000000000000000.2)",
	"POLYGON ((-1.7e308 -1.7e308,1.7e308 -1.7e308,1.7e308 1.7e308,-1.7e308 1.7e308,-1.7e308 -1.7e308))",
	"POLYGON ((-1e200 -1e200,2e200 0,0 2e200,-1e200 -1e200),(1 1,1 2,2 2,1 1))",
	"POLYGON ((-1e100 -1e100,2e100 0,0 2e100,-1e100 -1e100))",
	"POLYGON ((0 0,1e-323 0,1e-323 1e-323,0 0))",
	"POLYGON ((0 0,4e-200 4e-200,4e-200 0,0 4e-200,0 0))",
	"POLYGON ((0 0,8 8,8 8.000000000000002,0 0))",
	"GEOMETRYCOLLECTION (POINT (1e-300 1e300),LINESTRING (1 1,1e300 2))",
}

// Worldwide has longitudes and latitudes at the poles, along 180° and at antipodes.
var Worldwide = []string{
	"POINT (0 90)",
	"POINT (-180 -90)",
	"POINT (180 0)",
	"POINT (-179 -2)",
	"LINESTRING (-180 0,180 0)",
	"LINESTRING (0 -90,0 90)",
	"LINESTRING (-180 90,180 90)",
	"LINESTRING (0 0,5e-324 5e-324)",
	"POLYGON ((-180 -90,180 -90,180 90,-180 90,-180 -90))",
	"POLYGON ((-180 -90,180 -90,180 -80,-180 -80,-180 -90))",
	"POLYGON ((170 -5,190 -5,190 5,170 5,170 -5))",
	"POLYGON ((0 0,1e-200 0,1e-200 1e-200,0 0))",
	"MULTIPOLYGON (((179 0,180 0,180 1,179 0)),((-180 0,-179 0,-180 1,-180 0)))",
}

// Parse reads WKT that is known to be right.
func Parse(text string) sdo.Geometry {
	g, err := sdo.ParseWKT(text)
	if err != nil {
		panic(err)
	}
	return g
}

// Random returns a point, line or polygon with whole coordinates, near the
// square from -span to span. Shared vertices and edges are common, and one
// shape in twenty is large.
func Random(rng *rand.Rand, span int) sdo.Geometry {
	x, y, size := float64(rng.IntN(2*span)-span), float64(rng.IntN(2*span)-span), 4
	if rng.IntN(20) == 0 {
		size = span
	}
	near := func() sdo.Point { return sdo.Point{X: x + float64(rng.IntN(size)), Y: y + float64(rng.IntN(size))} }
	var g sdo.Geometry
	switch a, b := near(), near(); rng.IntN(5) {
	case 0:
		g.AddPath(sdo.KindPoint, a)
	case 1:
		g.AddPath(sdo.KindLineString, a, b, near())
	case 2:
		g.AddPath(sdo.KindPolygon, a, b, near(), a)
	case 3:
		g = sdo.BoxOf([]sdo.Point{a, b}).Geometry()
	default:
		g.AddGroup(sdo.KindMultiPoint, 2)
		g.AddPath(sdo.KindPoint, a)
		g.AddPath(sdo.KindPoint, b)
	}
	return g
}
