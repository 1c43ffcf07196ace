package crs

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync"

	"cartouche/crs/geodesic"
	"cartouche/sdo"
)

// GreatCircles describes shapes in degrees whose edges take the shortest way over
// the Earth. The zero value is PostGIS's geography.
type GreatCircles struct {
	// Ellipsoid, unless nil, makes the edges its geodesics.
	Ellipsoid *geodesic.Ellipsoid
	// Oriented says that a polygon is on the left of its rings. Otherwise each
	// ring holds the smaller of its two sides.
	Oriented bool
}

// arcBend is how far a long arc may lie from its segments, as a part of its length.
const arcBend = 1e-6

var cutAt180 = sync.OnceValue(func() *Transform { return cutAt(-180) })

// Straighten sets dst to src with edges that are straight in degrees. Each gains
// vertices until it is within 1 cm of its arc, or a millionth of the arc's length
// if that is more. A shape that crosses 180° is cut there, and one around a pole
// is closed along the pole. Src and dst may be one geometry.
func (c *GreatCircles) Straighten(dst, src *sdo.Geometry) error {
	// What is not in degrees is left for the reader's caller to refuse, with advice.
	offEarth := func(p sdo.Point) bool { return !(math.Abs(p.X) <= 720 && math.Abs(p.Y) <= 90+Overshoot) }
	if src.Dimension() < 1 || slices.ContainsFunc(src.XY, offEarth) {
		if dst != src {
			dst.Set(src)
		}
		return nil
	}
	return cutAt180().redraw(dst, src, tracing{extend: (*densifier).reachByArc, arcs: c})
}

func atPole(p sdo.Point) bool { return math.Abs(p.Y) >= 90 }

// firstMeridian returns the longitude at which a path starts or, from a pole, sets out.
func firstMeridian(path []sdo.Point) float64 {
	return path[max(0, slices.IndexFunc(path, func(p sdo.Point) bool { return !atPole(p) }))].X
}

// reachByArc extends the traced path to b. A pole is reached and left along
// meridians, whatever longitude its vertex has.
func (d *densifier) reachByArc(b vertex) {
	a := d.traced[len(d.traced)-1]
	length := math.Abs(b.lon-a.lon) + math.Abs(b.lat-a.lat)
	if length*arcBend > bendLimit { // otherwise this bound will do
		length = groundLength(&a, &b)
	}
	switch {
	case length > math.Pi-1e-7:
		d.err = cmp.Or(d.err, fmt.Errorf("(%.12g %.12g) and (%.12g %.12g) are on opposite sides of the Earth, "+
			"so no one great circle joins them: put a vertex between them", a.source.X, a.source.Y, b.source.X, b.source.Y))
	case atPole(b.source):
		b.source.X = a.source.X
		d.place(&b, a.lon)
	case atPole(a.source):
		if a.source.X != b.source.X {
			a.source.X = b.source.X
			d.place(&a, b.lon)
			d.traced = append(d.traced, a)
		}
	default:
		d.limit = max(bendLimit, arcBend*length)
		d.reach(b)
		return
	}
	d.traced = append(d.traced, b)
}

// closeAtPole takes a ring that started at a pole back to its first vertex.
func (d *densifier) closeAtPole(first vertex) {
	if last := d.traced[len(d.traced)-1]; atPole(first.source) && last.source.Y == first.source.Y && last.source != first.source {
		d.place(&first, last.lon)
		d.traced = append(d.traced, first)
	}
}

// between returns the point that lies a part of the way along an arc: about that
// far, and the same from either end.
func (c *GreatCircles) between(a, b sdo.Point, part float64) sdo.Point {
	if b.X < a.X || b.X == a.X && b.Y < a.Y {
		a, b, part = b, a, 1-part
	}
	if c.Ellipsoid != nil {
		distance, azimuth, _ := c.Ellipsoid.Inverse(a.X, a.Y, b.X, b.Y)
		lon, lat, _ := c.Ellipsoid.Direct(a.X, a.Y, azimuth, distance*part)
		return sdo.Point{X: lon, Y: lat}
	}
	sinA, cosA := math.Sincos(a.Y * degree)
	sinB, cosB := math.Sincos(b.Y * degree)
	sin, cos := math.Sincos(geodesic.Wrap(b.X-a.X) * degree)
	x, y, z := (1-part)*cosA+part*cosB*cos, part*cosB*sin, (1-part)*sinA+part*sinB
	return sdo.Point{X: a.X + math.Atan2(y, x)/degree, Y: math.Atan2(z, math.Hypot(x, y)) / degree}
}

// polesIn tells the inside of a ring by the area of its sides. A ring that has a
// vertex at a pole is changed to pass along the pole on its inside.
func (c *GreatCircles) polesIn(ring []vertex, hole bool) poles {
	// The area of the side without the north pole, which is positive if that is on the right.
	area := 0.0
	for i := 1; i < len(ring); i++ {
		a, b := &ring[i-1], &ring[i]
		area += (b.lon - a.lon) * (1 + math.Sin((a.lat+b.lat)/2))
	}
	north := math.Abs(area) > 2*math.Pi
	const noise = 1e-15
	if c.Oriented && math.Abs(area) > noise {
		north = (area > 0) != hole
	}
	turn := winding(ring)
	if turn == 0 {
		return poles{north, north}
	}
	for i := 1; i < len(ring); i++ {
		if atPole(ring[i-1].source) && atPole(ring[i].source) && (ring[i].lat > 0) == north {
			for j := range ring[i:] {
				ring[i+j].lon -= turn
			}
			return poles{}
		}
	}
	return poles{!north, north}
}
