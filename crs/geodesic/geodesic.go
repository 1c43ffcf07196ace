// Package geodesic finds shortest paths on an ellipsoid of revolution by the
// method of Karney, "Algorithms for geodesics" (J. Geodesy 87, 2013).
//
// Angles are degrees, longitude first. Azimuths run clockwise from north.
package geodesic

import "math"

const degree = math.Pi / 180

// Ellipsoid is a sphere, or an oblate ellipsoid not much flatter than the
// Earth. It is safe for concurrent use.
type Ellipsoid struct {
	A, F       float64 // the semi-major axis and the flattening
	b, e2, ep2 float64 // the semi-minor axis; the first and second eccentricities, squared
	a3         [6]float64
	c3         [5][5]float64
}

// New returns the ellipsoid with a semi-major axis and a flattening.
func New(a, f float64) *Ellipsoid {
	e := &Ellipsoid{A: a, F: f, b: a * (1 - f), e2: f * (2 - f), ep2: f * (2 - f) / ((1 - f) * (1 - f))}
	e.expandLongitude(f / (2 - f))
	return e
}

// angle is a sine and a cosine.
type angle struct{ sin, cos float64 }

func direction(sin, cos float64) angle {
	r := math.Sqrt(sin*sin + cos*cos)
	if r == 0 {
		return angle{0, 1}
	}
	return angle{sin / r, cos / r}
}

func radians(x float64) angle {
	sin, cos := math.Sincos(x)
	return angle{sin, cos}
}

// degrees is exact at multiples of 90.
func degrees(x float64) angle {
	quarters := math.RoundToEven(x / 90)
	a := radians((x - 90*quarters) * degree)
	switch int(quarters) & 3 {
	case 1:
		return angle{a.cos, 0 - a.sin}
	case 2:
		return angle{0 - a.sin, -a.cos}
	case 3:
		return angle{-a.cos, a.sin}
	}
	return a
}

func (a angle) plus(b angle) angle {
	return angle{a.sin*b.cos + a.cos*b.sin, a.cos*b.cos - a.sin*b.sin}
}
func (a angle) minus(b angle) angle { return a.plus(angle{-b.sin, b.cos}) }
func (a angle) radians() float64    { return math.Atan2(a.sin, a.cos) }

// Wrap brings a longitude into [-180, 180].
func Wrap(lon float64) float64 {
	if math.Abs(lon) <= 180 {
		return lon
	}
	return lon - 360*math.Round(lon/360)
}

// tiny stands for the cosine at a pole, where it keeps the longitude's meaning.
const tiny = 1e-100

// reduced returns the latitude on the auxiliary sphere.
func (e *Ellipsoid) reduced(lat float64) angle {
	if math.Abs(lat) < 1e-13 { // ten nanometres; squares of less would vanish
		lat = 0
	}
	a := degrees(lat)
	a = direction((1-e.F)*a.sin, a.cos)
	a.cos = max(a.cos, tiny)
	return a
}

// line is a geodesic, seen from its first point.
type line struct {
	node         angle // the azimuth at the equator
	sigma, omega angle // the arc and the sphere's longitude since the equator
	k2, eps      float64
}

func (e *Ellipsoid) line(beta, azimuth angle) line {
	l := line{node: angle{azimuth.sin * beta.cos, math.Sqrt(azimuth.cos*azimuth.cos + azimuth.sin*azimuth.sin*beta.sin*beta.sin)}}
	l.sigma = direction(beta.sin, azimuth.cos*beta.cos)
	l.omega = angle{l.node.sin * l.sigma.sin, l.sigma.cos}
	l.k2 = e.ep2 * l.node.cos * l.node.cos
	l.eps = l.k2 / (2*(1+math.Sqrt(1+l.k2)) + l.k2)
	return l
}

// Direct returns the end of a geodesic and the azimuth there.
func (e *Ellipsoid) Direct(lon, lat, azimuth, distance float64) (lon2, lat2, azimuth2 float64) {
	l := e.line(e.reduced(lat), degrees(azimuth))
	scale, terms := distanceSeries(l.eps)
	lead := terms.at(l.sigma)
	tau := distance / (e.b * scale)
	back := arcSeries(l.eps)
	arc := tau + lead + back.at(l.sigma.plus(radians(lead+tau)))
	end := l.sigma.plus(radians(arc))
	omega := angle{l.node.sin * end.sin, end.cos}.minus(l.omega).radians()
	return Wrap(lon + (omega-e.lag(&l, arc, end))/degree),
		math.Atan2(l.node.cos*end.sin, (1-e.F)*math.Hypot(l.node.sin, l.node.cos*end.cos)) / degree,
		math.Atan2(l.node.sin, l.node.cos*end.cos) / degree
}

// Inverse returns the shortest distance between two points, and the azimuths
// of that path at both.
func (e *Ellipsoid) Inverse(lon1, lat1, lon2, lat2 float64) (distance, azimuth1, azimuth2 float64) {
	p := e.solve(lon1, lat1, lon2, lat2)
	return p.distance, p.start.radians() / degree, p.end.radians() / degree
}

// Distance returns the shortest distance between two points.
func (e *Ellipsoid) Distance(lon1, lat1, lon2, lat2 float64) float64 {
	return e.solve(lon1, lat1, lon2, lat2).distance
}

// path is a solution of the inverse problem.
type path struct {
	distance   float64
	start, end angle // azimuths
}

// solve mirrors the problem until it runs east from a southern point to one
// that is no farther from the equator.
func (e *Ellipsoid) solve(lon1, lat1, lon2, lat2 float64) path {
	lon := Wrap(lon2 - lon1)
	if math.IsNaN(lon) || !(math.Abs(lat1) <= 90 && math.Abs(lat2) <= 90) {
		return path{distance: math.NaN()}
	}
	swap := math.Abs(lat1) < math.Abs(lat2)
	if swap {
		lat1, lat2, lon = lat2, lat1, -lon
	}
	east, north := math.Copysign(1, lon), -math.Copysign(1, lat1)
	p := e.solveCanonical(e.reduced(north*lat1), e.reduced(north*lat2), east*lon)
	if swap {
		p.start, p.end, east, north = p.end, p.start, -east, -north
	}
	return path{p.distance, angle{east * p.start.sin, north * p.start.cos}, angle{east * p.end.sin, north * p.end.cos}}
}

// trial is a geodesic followed as far as the second point's latitude.
type trial struct {
	line
	end, azimuth angle // σ and α there
	arc          float64
}

// northward returns cos α · cos β at the second latitude, by Clairaut's relation.
func northward(beta1, beta2, azimuth angle) float64 {
	gain := (beta1.sin - beta2.sin) * (beta1.sin + beta2.sin)
	if beta1.cos < -beta1.sin {
		gain = (beta2.cos - beta1.cos) * (beta2.cos + beta1.cos)
	}
	return math.Sqrt(max(0, azimuth.cos*beta1.cos*azimuth.cos*beta1.cos+gain))
}

func (e *Ellipsoid) try(beta1, beta2, azimuth angle) trial {
	if beta1.sin == 0 && azimuth.cos == 0 {
		azimuth.cos = -tiny // leave the equator
	}
	t := trial{line: e.line(beta1, azimuth)}
	north := northward(beta1, beta2, azimuth)
	t.azimuth, t.end = direction(t.node.sin, north), direction(beta2.sin, north)
	arc := t.end.minus(t.sigma)
	t.arc = math.Atan2(max(0, arc.sin), arc.cos)
	return t
}

func (e *Ellipsoid) finish(t *trial, start angle) path {
	scale, terms := distanceSeries(t.eps)
	return path{max(0, e.b*scale*(t.arc+terms.at(t.end)-terms.at(t.sigma))), start, t.azimuth}
}

// solveCanonical finds the first azimuth. The longitude reached grows with it
// from 0 to 180°, so Newton's method is kept inside a bracket, which is halved
// where it fails: near the antipode.
func (e *Ellipsoid) solveCanonical(beta1, beta2 angle, lon float64) path {
	target := degrees(lon)
	if target.sin == 0 || beta1.cos == tiny { // along a meridian
		t := e.try(beta1, beta2, target)
		t.azimuth = angle{0, 1}
		return e.finish(&t, target)
	}
	if beta1.sin == 0 && lon <= 180*(1-e.F) {
		return path{e.A * lon * degree, angle{1, 0}, angle{1, 0}}
	}
	azimuth := e.guess(beta1, beta2, lon*degree)
	low, high := angle{tiny, 1}, angle{tiny, -1}
	for round := 0; ; round++ {
		t := e.try(beta1, beta2, azimuth)
		omega := angle{t.node.sin * t.end.sin, t.end.cos}.minus(t.omega)
		omega.sin = max(0, omega.sin)
		miss := omega.minus(target).radians() - e.lag(&t.line, t.arc, t.end)
		if math.Abs(miss) < 1e-15 || round == 100 {
			return e.finish(&t, azimuth)
		}
		if miss > 0 {
			high = azimuth
		} else {
			low = azimuth
		}
		step := -miss * t.azimuth.cos * beta2.cos / ((1 - e.F) * t.reducedLength())
		azimuth = azimuth.plus(direction(step, 1))
		if math.Abs(miss) < 1e-9 && math.Abs(step) < 1e-9 && t.azimuth.cos > 0.01 { // what is left is linear
			p := e.finish(&t, azimuth)
			return path{p.distance - miss*e.A*t.node.sin, azimuth, direction(azimuth.sin*beta1.cos, northward(beta1, beta2, azimuth))}
		}
		if round >= 20 || !(azimuth.minus(low).sin > 0 && high.minus(azimuth).sin > 0) {
			azimuth = direction(low.sin+high.sin, low.cos+high.cos)
			if math.Abs(miss) < 1e-14 {
				return e.finish(&t, direction(t.node.sin, t.sigma.cos*t.node.cos))
			}
		}
	}
}

// guess solves the problem on a sphere, with the longitude stretched as it is
// at the mean latitude.
func (e *Ellipsoid) guess(beta1, beta2 angle, lon float64) angle {
	cos := (beta1.cos + beta2.cos) / 2
	omega := radians(min(lon/math.Sqrt(1-e.e2*cos*cos), (lon+math.Pi)/2))
	versine := 1 - omega.cos
	if omega.cos > 0 {
		versine = omega.sin * omega.sin / (1 + omega.cos)
	}
	return direction(beta2.cos*omega.sin, beta2.minus(beta1).sin+beta2.cos*beta1.sin*versine)
}

// reducedLength returns m₁₂ over the semi-minor axis, to second order in ε,
// which is enough for a derivative.
func (t *trial) reducedLength() float64 {
	s1, s2, eps := t.sigma, t.end, t.eps
	terms := series{-eps - eps*eps, eps * eps / 4}
	j := (2*eps+eps*eps)*t.arc + terms.at(s2) - terms.at(s1)
	return math.Sqrt(1+t.k2*s2.sin*s2.sin)*s1.cos*s2.sin - math.Sqrt(1+t.k2*s1.sin*s1.sin)*s1.sin*s2.cos - s1.cos*s2.cos*j
}
