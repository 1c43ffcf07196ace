// Package projection holds the mathematics of the map projections, after IOGP
// Guidance Note 7-2 and Snyder's "Map Projections: A Working Manual".
//
// Angles are radians, longitudes count from the central meridian, and the
// plane is in semi-major axes, before any false easting or northing.
package projection

import "math"

// Projection maps the ellipsoid to the plane and back. A point that has no
// image gives NaN or an infinity.
type Projection interface {
	Forward(lon, lat float64) (x, y float64)
	Inverse(x, y float64) (lon, lat float64)
}

// Params are the constants of a projection. Each reads the ones that it has.
type Params struct {
	Flattening    float64
	Lat0          float64 // of the origin or centre
	Lat1, Lat2    float64 // the standard parallels
	Scale         float64
	Azimuth, Skew float64
	Height        float64 // in semi-major axes
}

var nan = math.NaN()

// series holds the coefficients of sin 2x, sin 4x and so on.
type series [6]float64

// newSeries evaluates polynomials in n, of which row k starts at n^(k+1).
func newSeries(n float64, rows *[6][6]float64) (s series) {
	power := 1.0
	for k := range s {
		power *= n
		for j := 5 - k; j >= 0; j-- {
			s[k] = s[k]*n + rows[k][j]
		}
		s[k] *= power
	}
	return s
}

// at sums the series by Clenshaw's recurrence, given sin x and cos x.
func (s *series) at(sin, cos float64) float64 {
	twice := 2 * (cos - sin) * (cos + sin)
	b5 := s[4] + twice*s[5]
	b4 := s[3] + twice*b5 - s[5]
	b3 := s[2] + twice*b4 - b5
	b2 := s[1] + twice*b3 - b4
	return 2 * sin * cos * (s[0] + twice*b2 - b3)
}

// apply returns x plus the series at x.
func (s *series) apply(x float64) float64 { return x + s.at(math.Sincos(x)) }

// Conversions between latitudes, in powers of the third flattening (Karney,
// "On auxiliary latitudes").
var (
	toConformal = [6][6]float64{
		{-2, 2. / 3, 4. / 3, -82. / 45, 32. / 45, 4642. / 4725},
		{5. / 3, -16. / 15, -13. / 9, 904. / 315, -1522. / 945},
		{-26. / 15, 34. / 21, 8. / 5, -12686. / 2835},
		{1237. / 630, -12. / 5, -24832. / 14175},
		{-734. / 315, 109598. / 31185},
		{444337. / 155925}}
	fromConformal = [6][6]float64{
		{2, -2. / 3, -2, 116. / 45, 26. / 45, -2854. / 675},
		{7. / 3, -8. / 5, -227. / 45, 2704. / 315, 2323. / 945},
		{56. / 15, -136. / 35, -1262. / 105, 73814. / 2835},
		{4279. / 630, -332. / 35, -399572. / 14175},
		{4174. / 315, -144838. / 6237},
		{601676. / 22275}}
	fromAuthalic = [6][6]float64{
		{4. / 3, 4. / 45, -16. / 35, -2582. / 14175},
		{46. / 45, 152. / 945, -11966. / 14175},
		{3044. / 2835, 3802. / 14175},
		{6059. / 4725}}
	toRectifying = [6][6]float64{
		{-3. / 2, 0, 9. / 16, 0, -3. / 32}, {15. / 16, 0, -15. / 32}, {-35. / 48, 0, 105. / 256}, {315. / 512}, {-693. / 1280}}
	fromRectifying = [6][6]float64{
		{3. / 2, 0, -27. / 32, 0, 269. / 512}, {21. / 16, 0, -55. / 32}, {151. / 96, 0, -417. / 128}, {1097. / 512}, {8011. / 2560}}
)

// figure is an ellipsoid with a semi-major axis of 1.
type figure struct {
	e2, n      float64 // eccentricity squared, third flattening
	rectifying float64 // the radius of a sphere with meridians as long
	polarQ     float64

	toConformal, fromConformal, fromAuthalic, toRectifying series
}

func newFigure(flattening float64) *figure {
	n := flattening / (2 - flattening)
	f := &figure{e2: flattening * (2 - flattening), n: n, rectifying: (1 + n*n*(1./4+n*n/64)) / (1 + n),
		toConformal: newSeries(n, &toConformal), fromConformal: newSeries(n, &fromConformal),
		fromAuthalic: newSeries(n, &fromAuthalic), toRectifying: newSeries(n, &toRectifying)}
	f.polarQ = f.q(1)
	return f
}

// atanhE is atanh(e·x)/e. The series is exact to rounding for the Earth and Mars.
func (f *figure) atanhE(x float64) float64 {
	t := f.e2 * x * x
	return x * (1 + t*(1./3+t*(1./5+t*(1./7+t*(1./9+t*(1./11+t/13))))))
}

// normal returns the radius of curvature across the meridian.
func (f *figure) normal(sin float64) float64 { return 1 / math.Sqrt(1-f.e2*sin*sin) }

// parallel returns the radius of a parallel.
func (f *figure) parallel(lat float64) float64 {
	sin, cos := math.Sincos(lat)
	return cos * f.normal(sin)
}

// meridian returns the distance from the equator.
func (f *figure) meridian(lat float64) float64 { return f.rectifying * f.toRectifying.apply(lat) }

// isometric returns the isometric latitude, which is infinite at the poles.
func (f *figure) isometric(lat float64) float64 {
	if math.Abs(lat) >= math.Pi/2 {
		return lat * math.Inf(1)
	}
	sin, cos := math.Sincos(lat)
	return math.Copysign(math.Log((1+math.Abs(sin))/cos), lat) - f.e2*f.atanhE(sin)
}

// fromIsometric is the inverse of isometric.
func (f *figure) fromIsometric(psi float64) float64 { return f.geodetic(gudermann(psi)) }

// conformal returns the sine and cosine of the conformal latitude.
func (f *figure) conformal(lat float64) (sin, cos float64) {
	sin, cos = math.Sincos(lat)
	d := f.toConformal.at(sin, cos) // under 0.004, so a few terms turn by it exactly
	sinD, cosD := d*(1-d*d*(1./6-d*d/120)), 1-d*d*(1./2-d*d/24)
	return sin*cosD + cos*sinD, cos*cosD - sin*sinD
}

// geodetic is the inverse of conformal.
func (f *figure) geodetic(sin, cos float64) float64 {
	return math.Atan2(sin, cos) + f.fromConformal.at(sin, cos)
}

// q is Snyder's q, the area between the equator and a parallel over π.
func (f *figure) q(sin float64) float64 { return (1 - f.e2) * (sin/(1-f.e2*sin*sin) + f.atanhE(sin)) }

// authalic returns the sine and cosine of the authalic latitude.
func (f *figure) authalic(lat float64) (sin, cos float64) {
	sin, cos = math.Sincos(lat)
	if cos < 1e-4 { // the sine is too near 1 to give the cosine
		cos *= math.Sqrt(2/f.polarQ) / math.Sqrt(1-f.e2)
		return math.Copysign(math.Sqrt(1-cos*cos), sin), cos
	}
	sin = f.q(sin) / f.polarQ
	return sin, math.Sqrt((1 - sin) * (1 + sin))
}

// fromQ returns the latitude that has the given q.
func (f *figure) fromQ(q float64) float64 {
	sin := q / f.polarQ
	if math.Abs(sin) > 1 && math.Abs(sin) < 1+1e-9 {
		sin = math.Copysign(1, sin)
	}
	return math.Asin(sin) + f.fromAuthalic.at(sin, math.Sqrt((1-sin)*(1+sin)))
}

// gudermann returns the sine and cosine of a sphere's latitude from its isometric latitude.
func gudermann(psi float64) (sin, cos float64) {
	t := math.Exp(-math.Abs(psi))
	d := 1 / (1 + t*t)
	return math.Copysign((1-t*t)*d, psi), 2 * t * d
}

// norm is math.Hypot for values that cannot overflow.
func norm(x, y float64) float64 { return math.Sqrt(x*x + y*y) }

// solved gives an inverse to a projection that has only a forward formula.
type solved struct {
	forward func(lon, lat float64) (x, y float64)
	lat0    float64
}

func (s solved) Forward(lon, lat float64) (x, y float64) { return s.forward(lon, lat) }

// Inverse uses Newton's method, from the origin.
func (s solved) Inverse(x, y float64) (lon, lat float64) {
	const h, longestStep = 1e-7, 0.5
	lat = s.lat0
	// A point that rounding has put a few metres off the map is on its edge.
	const rounds, rounding = 40, 1e-6
	for round := range rounds {
		x0, y0 := s.forward(lon, lat)
		dx, dy := x-x0, y-y0
		if off := norm(dx, dy); off < 1e-13 || round == rounds-1 && off < rounding && math.Abs(lat) == math.Pi/2 {
			if math.Abs(lon) > math.Pi+rounding {
				break
			}
			return max(-math.Pi, min(lon, math.Pi)), lat
		}
		step := math.Copysign(h, -lat)
		x1, y1 := s.forward(lon+h, lat)
		x2, y2 := s.forward(lon, lat+step)
		a, b, c, d := (x1-x0)/h, (x2-x0)/step, (y1-y0)/h, (y2-y0)/step
		dLon, dLat := (d*dx-b*dy)/(a*d-b*c), (a*dy-c*dx)/(a*d-b*c)
		lon += max(-longestStep, min(dLon, longestStep))
		lat = max(-math.Pi/2, min(lat+max(-longestStep, min(dLat, longestStep)), math.Pi/2))
	}
	return nan, nan
}
