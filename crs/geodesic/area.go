package geodesic

import "math"

// Zone returns the area between the equator and the parallel with the given
// sine, for each radian of longitude.
func (e *Ellipsoid) Zone(sin float64) float64 {
	t := e.e2 * sin * sin // the series is atanh(√t)/√t
	return e.b * e.b / 2 * sin * (1/(1-t) + 1 + t*(1./3+t*(1./5+t*(1./7+t*(1./9+t*(1./11+t/13))))))
}

// AuthalicRadius returns the radius of the sphere with the same area.
func (e *Ellipsoid) AuthalicRadius() float64 { return math.Sqrt(e.Zone(1)) }
