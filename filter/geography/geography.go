// Package geography works on longitudes and latitudes whose edges take the shortest way over the
// Earth, as those of PostGIS's geography do. Lengths are in metres.
package geography

import (
	"context"
	"errors"
	"fmt"
	"math"

	"cartouche/crs"
	"cartouche/crs/geodesic"
	"cartouche/filter/overlay"
	"cartouche/filter/parts"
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
func Segmentize(sphere *geodesic.Ellipsoid, dst, g *sdo.Geometry, longest float64) error {
	if !(longest > 0) {
		return errors.New("the length of a segment must be above 0")
	}
	pieces := func(a, b sdo.Point) float64 {
		return math.Exp2(math.Ceil(math.Log2(Length(sphere, []sdo.Point{a, b}) / longest)))
	}
	return vertices.Divide(dst, g, pieces, func(a, b sdo.Point, part float64) (p sdo.Point) {
		distance, azimuth, _ := sphere.Inverse(a.X, latitude(a), b.X, latitude(b))
		p.X, p.Y, _ = sphere.Direct(a.X, latitude(a), azimuth, distance*part)
		return sdo.Point{X: geodesic.Wrap(p.X), Y: p.Y}
	})
}

// Buffers draws buffers, for one goroutine.
type Buffers struct {
	// Context, unless nil, makes Buffer fail soon after it ends.
	Context context.Context
	// Ground is that of the geographies' system.
	Ground *overlay.Ground

	plane overlay.Overlay
	zones map[int][2]*crs.Transform // by EPSG code: there and back
	local sdo.Geometry
}

// Buffer sets dst to the area within a distance of g, with clockwise shells. As PostGIS does, it draws a
// small one on the map of its UTM zone. Any other is true on the ground, where PostGIS's is not.
func (b *Buffers) Buffer(dst, g *sdo.Geometry, distance float64, style overlay.Style) error {
	const widest, farthest, highest = 6, 100_000, 70
	b.plane.Context, b.Ground.Context = b.Context, b.Context
	if err := Check(g); err != nil {
		return err
	}
	defer parts.Wind(dst, true)
	box := g.Box()
	middle := sdo.Point{X: (box.MinX + box.MaxX) / 2, Y: (box.MinY + box.MaxY) / 2}
	small := max(box.MaxX-box.MinX, box.MaxY-box.MinY) < widest && math.Abs(distance) <= farthest
	if !(small && math.Abs(middle.Y) <= highest && math.Abs(middle.X) < 180-widest) {
		if err := new(crs.GreatCircles).Straighten(&b.local, g); err != nil {
			return err
		}
		return b.Ground.Buffer(dst, &b.local, distance, style)
	}
	zone, err := b.zoneAt(middle)
	if err != nil {
		return err
	}
	b.local.Set(g)
	zone[0].Points(b.local.XY)
	err = b.plane.Buffer(dst, &b.local, distance, style)
	zone[1].Points(dst.XY)
	return err
}

func (b *Buffers) zoneAt(p sdo.Point) (zone [2]*crs.Transform, err error) {
	code := 32601 + int((p.X+180)/6)
	if p.Y < 0 {
		code += 100
	}
	if zone, found := b.zones[code]; found {
		return zone, nil
	}
	utm, err := crs.Parse(fmt.Sprint("EPSG:", code))
	if err != nil {
		return zone, err
	}
	there, errThere := crs.NewTransform(utm.LonLat(), utm)
	back, errBack := crs.NewTransform(utm, utm.LonLat())
	if err := errors.Join(errThere, errBack); err != nil {
		return zone, err
	}
	if b.zones == nil {
		b.zones = map[int][2]*crs.Transform{}
	}
	b.zones[code] = [2]*crs.Transform{there, back}
	return b.zones[code], nil
}
