package crs

import (
	"fmt"
	"math"

	"cartouche/crs/internal/projection"
	"cartouche/sdo"
)

const degree = math.Pi / 180

// frame converts between a system's coordinates and radians from Greenwich.
type frame struct {
	projection projection.Projection // nil for a geographic system
	meridian   float64               // the central or prime meridian
	size       float64               // the coordinates' units in a semi-major axis, or in a radian
	origin     sdo.Point
	// The signs and the order that make X and Y of east and north.
	east, north float64
	swapped     bool
}

func (c *CRS) frame() (frame, error) {
	f := frame{meridian: c.datum.meridian * degree, size: 1 / (c.angular.size * degree), east: 1, north: 1}
	switch {
	case c.kind == other:
		return f, fmt.Errorf("%s is neither longitude and latitude nor a map projection of them", c.title())
	case c.refusal != "":
		return f, fmt.Errorf("%s %s", c.title(), c.refusal)
	case c.datum.flattening() > 0.01:
		return f, fmt.Errorf("the ellipsoid of %s is too flat", c.title())
	}
	for _, a := range c.axes {
		switch {
		case a.meridian != "":
		case a.direction == "west":
			f.east = -1
		case a.direction == "south":
			f.north = -1
		}
	}
	f.swapped = !c.northFirst && c.axes[0].meridian == "" && (c.axes[0].direction == "north" || c.axes[0].direction == "south")
	if c.kind == geographic {
		return f, nil
	}
	m := methodOf(c.method.code)
	if m == nil {
		return f, fmt.Errorf("%s uses the projection %.60q, which is not supported", c.title(), c.method.name)
	}
	k := c.constants()
	p := projection.Params{Flattening: c.datum.flattening(), Lat0: k[originLat] * degree, Lat1: k[parallel1] * degree,
		Lat2: k[parallel2] * degree, Scale: k[scale], Azimuth: k[azimuth] * degree, Skew: k[skew] * degree, Height: k[height] / c.datum.a}
	f.size = c.datum.a / c.linear.size
	f.meridian += k[originLon] * degree
	f.origin = sdo.Point{X: k[falseEasting] / c.linear.size, Y: k[falseNorthing] / c.linear.size}
	switch m.code {
	case transverseSouth, krovak: // their false origin counts west and south too
		f.origin = sdo.Point{X: -f.origin.X, Y: -f.origin.Y}
	case lambertBelgium: // the cone is turned by 29.2985″
		f.meridian += 29.2985 / 3600 * degree / 0.7716421928
	case 1027, 9834, miller: // on the sphere of equal area
		f.size *= c.Ellipsoid().AuthalicRadius() / c.datum.a
		p.Flattening = 0
	}
	f.projection = m.build(p)
	if x, y := f.projection.Forward(0.01, (p.Lat0+p.Lat1+0.01)/2); !finite(x+y) || !(p.Scale > 0) ||
		max(math.Abs(k[originLat]), math.Abs(k[parallel1]), math.Abs(k[parallel2])) > 90+angleTolerance {
		return f, fmt.Errorf("the projection of %s has impossible parameters", c.title())
	}
	return f, nil
}

func finite(x float64) bool { return x-x == 0 }

// slack keeps a longitude of ±180° on its own side through rounding, also that
// of a world's edge given to the centimetre.
const slack = 2e-9

func wrap(lon float64) float64 {
	if math.Abs(lon) <= math.Pi+slack {
		return lon
	}
	return lon - 2*math.Pi*math.Round(lon/(2*math.Pi))
}

// toGlobe returns a point's longitude, which is not wrapped, and latitude.
func (f *frame) toGlobe(p sdo.Point) (lon, lat float64) {
	if f.swapped {
		p.X, p.Y = p.Y, p.X
	}
	lon, lat = (f.east*p.X-f.origin.X)/f.size, (f.north*p.Y-f.origin.Y)/f.size
	if f.projection != nil {
		lon, lat = f.projection.Inverse(lon, lat)
	}
	if math.Abs(lat) > math.Pi/2 {
		if math.Abs(lat) > math.Pi/2+slack {
			return math.NaN(), math.NaN()
		}
		lat = math.Copysign(math.Pi/2, lat)
	}
	return lon + f.meridian, lat
}

// fromGlobe is the inverse of toGlobe. It gives NaN for a point with no image.
func (f *frame) fromGlobe(lon, lat float64) sdo.Point { return f.draw(wrap(lon-f.meridian), lat) }

// draw is fromGlobe for a longitude that counts from the frame's meridian.
func (f *frame) draw(x, y float64) sdo.Point {
	if f.projection != nil {
		x, y = f.projection.Forward(x, y)
	} else {
		x = max(-math.Pi, min(x, math.Pi))
	}
	if !finite(x + y) {
		return sdo.Point{X: math.NaN(), Y: math.NaN()}
	}
	x, y = f.east*(x*f.size+f.origin.X), f.north*(y*f.size+f.origin.Y)
	if f.swapped {
		x, y = y, x
	}
	return sdo.Point{X: x, Y: y}
}

// hasSeam reports whether the meridian opposite the frame's own is drawn twice.
func (f *frame) hasSeam() bool {
	west, east := f.draw(-math.Pi, 0.5), f.draw(math.Pi, 0.5)
	return math.Hypot(west.X-east.X, west.Y-east.Y) > 1e-6*f.size
}

// areaScale returns the map's area for a square radian of the ground at a place, as draw takes it.
func (f *frame) areaScale(lon, lat float64) float64 {
	const step = 1e-6
	p, east, north := f.draw(lon, lat), f.draw(lon-math.Copysign(step, lon), lat), f.draw(lon, lat-math.Copysign(step, lat))
	area := math.Abs((east.X-p.X)*(north.Y-p.Y) - (east.Y-p.Y)*(north.X-p.X))
	return area / (step * step * math.Cos(lat))
}
