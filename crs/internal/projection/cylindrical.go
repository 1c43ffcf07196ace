package projection

import "math"

// Krüger's series between the transverse Mercator planes of the conformal
// sphere and of the ellipsoid.
var (
	krugerForward = [6][6]float64{
		{1. / 2, -2. / 3, 5. / 16, 41. / 180, -127. / 288, 7891. / 37800},
		{13. / 48, -3. / 5, 557. / 1440, 281. / 630, -1983433. / 1935360},
		{61. / 240, -103. / 140, 15061. / 26880, 167603. / 181440},
		{49561. / 161280, -179. / 168, 6601661. / 7257600},
		{34729. / 80640, -3418889. / 1995840},
		{212378941. / 319334400}}
	krugerInverse = [6][6]float64{
		{1. / 2, -2. / 3, 37. / 96, -1. / 360, -81. / 512, 96199. / 604800},
		{1. / 48, 1. / 15, -437. / 1440, 46. / 105, -1118711. / 3870720},
		{17. / 480, -37. / 840, -209. / 4480, 5569. / 90720},
		{4397. / 161280, -11. / 504, -830251. / 7257600},
		{4583. / 161280, -108847. / 3991680},
		{20648693. / 638668800}}
)

// atComplex sums the series at ξ+iη, given the sine and cosine of 2ξ and exp 2η.
func (s *series) atComplex(sin, cos, exp float64) complex128 {
	sinh, cosh := (exp-1/exp)/2, (exp+1/exp)/2
	twice := complex(2*cos*cosh, -2*sin*sinh)
	b1, b2 := complex(s[5], 0), complex(0, 0)
	for k := 4; k >= 0; k-- {
		b1, b2 = twice*b1-b2+complex(s[k], 0), b1
	}
	return b1 * complex(sin*cosh, cos*sinh)
}

type transverse struct {
	*figure
	forward, inverse series
	radius, y0       float64
}

// transverseReach is the easting beyond which Krüger's series diverge.
const transverseReach = 2.623395162778

// TransverseMercator is the Gauss-Krüger projection.
func TransverseMercator(p Params) Projection {
	f := newFigure(p.Flattening)
	return &transverse{f, newSeries(f.n, &krugerForward), newSeries(f.n, &krugerInverse), p.Scale * f.rectifying, p.Scale * f.meridian(p.Lat0)}
}

func (t *transverse) Forward(lon, lat float64) (x, y float64) {
	sin, cos := t.conformal(lat)
	sinLon, cosLon := math.Sincos(lon)
	front, side := cos*cosLon, cos*sinLon
	d := 1 / (sin*sin + front*front)
	exp := (1 + side) * (1 + side) * d
	sum := t.forward.atComplex(2*sin*front*d, (front-sin)*(front+sin)*d, exp)
	eta := math.Log(exp)/2 + imag(sum)
	if !(math.Abs(eta) <= transverseReach) || exp > 200 || exp < 1./200 {
		return nan, nan
	}
	return t.radius * eta, t.radius*(math.Atan2(sin, front)+real(sum)) - t.y0
}

func (t *transverse) Inverse(x, y float64) (lon, lat float64) {
	xi, eta := (y+t.y0)/t.radius, x/t.radius
	if math.Abs(eta) > transverseReach || math.Abs(xi) > math.Pi+1e-9 {
		return nan, nan
	}
	sin, cos := math.Sincos(2 * xi)
	sum := t.inverse.atComplex(sin, cos, math.Exp(2*eta))
	sin, cos = math.Sincos(xi - real(sum))
	side, sech := gudermann(eta - imag(sum))
	front := cos * sech
	return math.Atan2(side, front), t.geodetic(sin*sech, norm(side, front))
}

type mercator struct {
	*figure
	scale float64
}

// Mercator has its scale on the parallel Lat1.
func Mercator(p Params) Projection {
	f := newFigure(p.Flattening)
	return &mercator{f, p.Scale * f.parallel(p.Lat1)}
}

func (m *mercator) Forward(lon, lat float64) (x, y float64) {
	const pole = 38.025003373828866 // where rounding puts it in PROJ, so that Antarctica can be drawn
	return m.scale * lon, m.scale * max(-pole, min(m.isometric(lat), pole))
}

func (m *mercator) Inverse(x, y float64) (lon, lat float64) {
	return x / m.scale, m.fromIsometric(y / m.scale)
}

type equalAreaCylinder mercator

// CylindricalEqualArea is Lambert's, true to scale on Lat1.
func CylindricalEqualArea(p Params) Projection { return (*equalAreaCylinder)(Mercator(p).(*mercator)) }

func (c *equalAreaCylinder) Forward(lon, lat float64) (x, y float64) {
	return c.scale * lon, c.q(math.Sin(lat)) / (2 * c.scale)
}

func (c *equalAreaCylinder) Inverse(x, y float64) (lon, lat float64) {
	return x / c.scale, c.fromQ(2 * y * c.scale)
}

type equidistantCylinder struct {
	*figure
	fromRectifying series
	scale, y0      float64
}

// EquidistantCylindrical keeps the length of the meridians and of Lat1.
func EquidistantCylindrical(p Params) Projection {
	f := newFigure(p.Flattening)
	return &equidistantCylinder{f, newSeries(f.n, &fromRectifying), f.parallel(p.Lat1), f.meridian(p.Lat0)}
}

func (c *equidistantCylinder) Forward(lon, lat float64) (x, y float64) {
	return c.scale * lon, c.meridian(lat) - c.y0
}

func (c *equidistantCylinder) Inverse(x, y float64) (lon, lat float64) {
	return x / c.scale, c.fromRectifying.apply((y + c.y0) / c.rectifying)
}

// cassiniSphere is the plate carrée of a sphere that is turned on its side.
type cassiniSphere struct{ lat0 float64 }

func (c cassiniSphere) Forward(lon, lat float64) (x, y float64) {
	sin, cos := math.Sincos(lat)
	v := onSphere(lon, sin, cos)
	return math.Asin(v.east), math.Atan2(v.north, v.front) - c.lat0
}

func (c cassiniSphere) Inverse(x, y float64) (lon, lat float64) {
	if math.Abs(x) > math.Pi/2 || math.Abs(y+c.lat0) > math.Pi+1e-9 {
		return nan, nan
	}
	sin, cos := math.Sincos(x)
	v := onSphere(y+c.lat0, sin, cos)
	lon, sin, cos = vector{v.front, v.north, v.east}.angles()
	return lon, math.Atan2(sin, cos)
}

// Cassini is the Cassini-Soldner projection. On the ellipsoid it is defined by
// series, which far from the central meridian give one point to several places.
func Cassini(p Params) Projection {
	if p.Flattening == 0 {
		return cassiniSphere{p.Lat0}
	}
	f := newFigure(p.Flattening)
	y0 := f.meridian(p.Lat0)
	return solved{lat0: p.Lat0, forward: func(lon, lat float64) (x, y float64) {
		if math.Abs(lon) > 1 {
			return nan, nan
		}
		sin, cos := math.Sincos(lat)
		normal, tan, a, c := f.normal(sin), sin/cos, lon*cos, f.e2*cos*cos/(1-f.e2)
		t, a2 := tan*tan, a*a
		return normal * a * (1 - a2*t*(1./6+(8-t+8*c)*a2/120)), f.meridian(lat) - y0 + normal*tan*a2*(0.5+(5-t+6*c)*a2/24)
	}}
}

// ColombiaUrban is a plane at the height of a city.
func ColombiaUrban(p Params) Projection {
	f := newFigure(p.Flattening)
	meridional := func(lat float64) float64 { return (1 - f.e2) * math.Pow(f.normal(math.Sin(lat)), 3) }
	normal0, rho0 := f.normal(math.Sin(p.Lat0)), meridional(p.Lat0)
	bend := math.Tan(p.Lat0) / (2 * rho0 * normal0)
	return solved{lat0: p.Lat0, forward: func(lon, lat float64) (x, y float64) {
		east := lon * f.parallel(lat)
		return (1 + p.Height/normal0) * east, (1 + p.Height/meridional((lat+p.Lat0)/2)) * rho0 * (lat - p.Lat0 + bend*east*east)
	}}
}
