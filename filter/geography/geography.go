// Package geography works on longitudes and latitudes whose edges take the shortest way over the
// Earth, as those of PostGIS's geography do. Lengths are in metres.
package geography

import (
	"errors"
	"math"

	"cartouche/crs"
	"cartouche/crs/geodesic"
	"cartouche/filter/vertices"
	"cartouche/sdo"
)

// Sphere returns the sphere of an ellipsoid's mean radius.
func Sphere(e *geodesic.Ellipsoid) *geodesic.Ellipsoid { return geodesic.New(e.A*(1-e.F/3), 0) }

// Check fails for a geometry that is not on the Earth.
func Check(g *sdo.Geometry) error {
	if b := g.Box(); max(-b.MinY, b.MaxY) > 90+crs.Overshoot {
		return errors.New("a geography has latitudes from -90 to 90: are its longitude and latitude swapped, or is it projected?")
	}
	return nil
}

func latitude(p sdo.Point) float64 { return max(-90, min(p.Y, 90)) }

// Length returns the length of a path.
func Length(e *geodesic.Ellipsoid, path []sdo.Point) (total float64) {
	for i, b := range path[1:] {
		total += e.Distance(path[i].X, latitude(path[i]), b.X, latitude(b))
	}
	return total
}

// Area returns the area of the polygons of g, less their holes.
func Area(e *geodesic.Ellipsoid, g *sdo.Geometry) (total float64) {
	for kind, ring := range g.Paths() {
		switch kind {
		case sdo.KindPolygon:
			total += math.Abs(e.Area(ring))
		case sdo.KindHole:
			total -= math.Abs(e.Area(ring))
		}
	}
	return total
}

// Segmentize sets dst, which is null, to g with each great circle halved until none is longer than a length.
func Segmentize(sphere *geodesic.Ellipsoid, dst, g *sdo.Geometry, longest float64, room vertices.Room) error {
	if !(longest > 0) {
		return errors.New("the length of a segment must be above 0")
	}
	pieces := func(a, b sdo.Point) float64 {
		return math.Exp2(math.Ceil(math.Log2(Length(sphere, []sdo.Point{a, b}) / longest)))
	}
	return vertices.Divide(dst, g, room, pieces, func(a, b sdo.Point, part float64) sdo.Point {
		return Towards(sphere, a, b, part*Length(sphere, []sdo.Point{a, b}))
	})
}
