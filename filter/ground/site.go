package ground

import (
	"math"

	"cartouche/sdo"
)

type vector struct{ x, y, z float64 }

func (v vector) minus(w vector) vector { return vector{v.x - w.x, v.y - w.y, v.z - w.z} }
func (v vector) dot(w vector) float64  { return v.x*w.x + v.y*w.y + v.z*w.z }
func (v vector) length() float64       { return math.Sqrt(v.dot(v)) }

// site is a point of the ellipsoid.
type site struct {
	lonLat                         sdo.Point
	sinLon, cosLon, sinLat, cosLat float64
	normal                         float64 // the radius of curvature across the meridian
	vector                                 // from the Earth's centre
}

// site places a point that is in the layer's coordinates.
func (s *Space) site(p sdo.Point) site { return s.siteAt(s.lonLat(p)) }

func (s *Space) siteAt(lonLat sdo.Point) (at site) {
	at.lonLat = lonLat
	at.sinLon, at.cosLon = math.Sincos(lonLat.X * degree)
	at.sinLat, at.cosLat = math.Sincos(lonLat.Y * degree)
	at.normal = s.earth.A / math.Sqrt(1-s.e2*at.sinLat*at.sinLat)
	at.vector = vector{at.normal * at.cosLat * at.cosLon, at.normal * at.cosLat * at.sinLon, at.normal * (1 - s.e2) * at.sinLat}
	return at
}

// degrees returns the length of a degree of longitude and of latitude.
func (s *Space) degrees(normal, cosLat float64) (east, north float64) {
	ratio := normal / s.earth.A
	return normal * cosLat * degree, s.leastRadius * ratio * ratio * ratio * degree
}

// level returns the parts of a vector that point east and north.
func (at *site) level(v vector) sdo.Point {
	return sdo.Point{X: v.y*at.cosLon - v.x*at.sinLon, Y: v.z*at.cosLat - (v.x*at.cosLon+v.y*at.sinLon)*at.sinLat}
}

// link is the geodesic between two sites, with its unit direction at each.
type link struct {
	length     float64
	start, end sdo.Point // east and north
}

// chordReach, in Earth radii (190 km), is how far a geodesic is taken for an
// arc with the ellipsoid's curvature along its chord. The error grows as the
// flattening times the fifth power of the length, and is there under 0.1 mm.
const chordReach = 0.03

func (s *Space) link(a, b *site) (l link) {
	chord := b.minus(a.vector)
	length := chord.length()
	if length > chordReach*s.earth.A {
		var start, end float64
		l.length, start, end = s.earth.Inverse(a.lonLat.X, a.lonLat.Y, b.lonLat.X, b.lonLat.Y)
		l.start.X, l.start.Y = math.Sincos(start * degree)
		l.end.X, l.end.Y = math.Sincos(end * degree)
		return l
	}
	if length < 1e-8 { // the rounding of one place, written as two longitudes
		return l
	}
	// The chord makes half the arc's angle with the ground, at either end.
	up := vector{b.cosLat*b.cosLon - a.cosLat*a.cosLon, b.cosLat*b.sinLon - a.cosLat*a.sinLon, b.sinLat - a.sinLat}
	sin := up.dot(chord) / (2 * length)
	sin2 := sin * sin
	unit := (1 + sin2/2) / length
	l.length, l.start, l.end = length*(1+sin2*(1./6+sin2*3/40)), a.level(chord), b.level(chord)
	l.start.X, l.start.Y, l.end.X, l.end.Y = l.start.X*unit, l.start.Y*unit, l.end.X*unit, l.end.Y*unit
	return l
}
