package geodesic

import (
	"math"

	"cartouche/sdo"
)

// Zone returns the area between the equator and the parallel with the given
// sine, for each radian of longitude.
func (e *Ellipsoid) Zone(sin float64) float64 {
	t := e.e2 * sin * sin // the series is atanh(√t)/√t
	return e.b * e.b / 2 * sin * (1/(1-t) + 1 + t*(1./3+t*(1./5+t*(1./7+t*(1./9+t*(1./11+t/13))))))
}

// AuthalicRadius returns the radius of the sphere with the same area.
func (e *Ellipsoid) AuthalicRadius() float64 { return math.Sqrt(e.Zone(1)) }

// Area returns the area inside a closed ring of longitudes and latitudes whose
// edges are geodesics. Inside is the smaller part of the ellipsoid, which may
// hold a pole. The area is negative if the ring runs clockwise.
func (e *Ellipsoid) Area(ring []sdo.Point) float64 {
	var area, turns float64
	for i := 1; i < len(ring); i++ {
		a, b := ring[i-1], ring[i]
		area -= e.under(a, b)
		turns += Wrap(b.X-a.X) / 360
	}
	whole := 4 * math.Pi * e.Zone(1)
	return math.Remainder(area+math.Round(turns)*whole/2, whole)
}

// under returns the area between a geodesic and the equator: equations 58 to 61.
func (e *Ellipsoid) under(a, b sdo.Point) float64 {
	p := e.solve(a.X, a.Y, b.X, b.Y)
	turn := p.end.minus(p.start).radians()
	if lon := Wrap(b.X - a.X); math.Abs(lon) == 180 { // over a pole, on the side that Area counts
		turn = math.Copysign(turn, lon*math.Copysign(1, a.Y+b.Y))
	}
	first, last := e.line(e.reduced(a.Y), p.start), e.line(e.reduced(b.Y), p.end)
	return e.Zone(1)*turn + e.e2*e.A*e.A*first.node.cos*first.node.sin*(e.areaIntegral(first.k2, last.sigma)-e.areaIntegral(first.k2, first.sigma))
}

// areaIntegral is I₄. Its integrand is a polynomial in k² sin²σ, times sin σ.
func (e *Ellipsoid) areaIntegral(k2 float64, sigma angle) (sum float64) {
	t := [...]float64{4. / 3, -2. / 15, 8. / 105, -16. / 315, 128. / 3465, -256. / 9009} // of (t(x) - 1)/x
	integral, sines, power := 0.0, 1.0, 1.0
	for j := range t {
		integral = (float64(2*j)*integral - sines*sigma.cos) / float64(2*j+1) // of sin^(2j+1)
		sum -= polynomial(t[j:], e.ep2) * power * integral / 2
		sines *= sigma.sin * sigma.sin
		power *= k2
	}
	return sum
}
