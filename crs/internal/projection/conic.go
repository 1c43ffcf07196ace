package projection

import "math"

// cone is the plane of a conic projection. Its constant n and its radii are
// negative if the apex is in the south.
type cone struct{ n, r0 float64 }

func (c cone) place(lon, r float64) (x, y float64) {
	sin, cos := math.Sincos(c.n * lon)
	return r * sin, c.r0 - r*cos
}

// find is the inverse of place. In the gap of the unrolled cone, lon passes π.
func (c cone) find(x, y float64) (lon, r float64) {
	sign := math.Copysign(1, c.n)
	return math.Atan2(sign*x, sign*(c.r0-y)) / c.n, sign * norm(x, c.r0-y)
}

type lambert struct {
	*figure
	cone
	equator float64 // the radius at which the equator is drawn
}

// LambertConformal has its scale on Lat1 and Lat2, which may be one parallel.
func LambertConformal(p Params) Projection {
	f := newFigure(p.Flattening)
	n := math.Sin(p.Lat1)
	if math.Abs(p.Lat1-p.Lat2) > 1e-10 {
		n = math.Log(f.parallel(p.Lat1)/f.parallel(p.Lat2)) / (f.isometric(p.Lat2) - f.isometric(p.Lat1))
	}
	equator := p.Scale * f.parallel(p.Lat1) * math.Exp(n*f.isometric(p.Lat1)) / n
	return &lambert{f, cone{n, equator * math.Exp(-n*f.isometric(p.Lat0))}, equator}
}

func (l *lambert) Forward(lon, lat float64) (x, y float64) {
	return l.place(lon, l.equator*math.Exp(-l.cone.n*l.isometric(lat)))
}

func (l *lambert) Inverse(x, y float64) (lon, lat float64) {
	lon, r := l.find(x, y)
	return lon, l.fromIsometric(-math.Log(r/l.equator) / l.cone.n)
}

// PolarStereographic is the Lambert cone made flat. It has its scale on Lat1,
// whose sign names the pole.
func PolarStereographic(p Params) Projection {
	f := newFigure(p.Flattening)
	equator := 2 * math.Exp(-f.e2*f.atanhE(1)) * f.normal(1)
	if lat := math.Abs(p.Lat1); lat < math.Pi/2-1e-10 {
		equator = f.parallel(lat) * math.Exp(f.isometric(lat))
	}
	n := math.Copysign(1, p.Lat1)
	return &lambert{f, cone{n: n}, n * p.Scale * equator}
}

type albers struct {
	*figure
	cone
	c float64
}

// Albers is the equal-area cone, true to scale on Lat1 and Lat2.
func Albers(p Params) Projection {
	f := newFigure(p.Flattening)
	m1, m2, q1 := f.parallel(p.Lat1), f.parallel(p.Lat2), f.q(math.Sin(p.Lat1))
	n := math.Sin(p.Lat1)
	if math.Abs(p.Lat1-p.Lat2) > 1e-10 {
		n = (m1*m1 - m2*m2) / (f.q(math.Sin(p.Lat2)) - q1)
	}
	a := &albers{f, cone{n: n}, m1*m1 + n*q1}
	a.r0 = a.radius(p.Lat0)
	return a
}

func (a *albers) radius(lat float64) float64 {
	return math.Sqrt(max(0, a.c-a.cone.n*a.q(math.Sin(lat)))) / a.cone.n
}

func (a *albers) Forward(lon, lat float64) (x, y float64) { return a.place(lon, a.radius(lat)) }

func (a *albers) Inverse(x, y float64) (lon, lat float64) {
	lon, r := a.find(x, y)
	return lon, a.fromQ(a.c/a.cone.n - r*r*a.cone.n)
}

type equidistantCone struct {
	*figure
	cone
	fromRectifying series
	equator        float64
}

// EquidistantConic keeps the length of the meridians, and of Lat1 and Lat2.
func EquidistantConic(p Params) Projection {
	f := newFigure(p.Flattening)
	n := math.Sin(p.Lat1)
	if math.Abs(p.Lat1-p.Lat2) > 1e-10 {
		n = (f.parallel(p.Lat1) - f.parallel(p.Lat2)) / (f.meridian(p.Lat2) - f.meridian(p.Lat1))
	}
	equator := f.parallel(p.Lat1)/n + f.meridian(p.Lat1)
	return &equidistantCone{f, cone{n, equator - f.meridian(p.Lat0)}, newSeries(f.n, &fromRectifying), equator}
}

func (e *equidistantCone) Forward(lon, lat float64) (x, y float64) {
	return e.place(lon, e.equator-e.meridian(lat))
}

func (e *equidistantCone) Inverse(x, y float64) (lon, lat float64) {
	lon, r := e.find(x, y)
	return lon, e.fromRectifying.apply((e.equator - r) / e.rectifying)
}

// Polyconic is the American polyconic projection.
func Polyconic(p Params) Projection {
	f := newFigure(p.Flattening)
	y0 := f.meridian(p.Lat0)
	return solved{lat0: p.Lat0, forward: func(lon, lat float64) (x, y float64) {
		if lat == 0 {
			return lon, -y0
		}
		sin, cos := math.Sincos(lat)
		r := f.normal(sin) * cos / sin
		sinHalf, cosHalf := math.Sincos(lon * sin / 2)
		return 2 * r * sinHalf * cosHalf, f.meridian(lat) - y0 + 2*r*sinHalf*sinHalf
	}}
}
