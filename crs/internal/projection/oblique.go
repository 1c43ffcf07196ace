package projection

import (
	"math"

	"cartouche/crs/geodesic"
)

// vector is a point of the unit sphere: towards the central meridian on the
// equator, towards 90° east of that, and towards the north pole.
type vector struct{ front, east, north float64 }

func onSphere(lon, sinLat, cosLat float64) vector {
	sin, cos := math.Sincos(lon)
	return vector{cosLat * cos, cosLat * sin, sinLat}
}

// tilt turns the sphere so that the latitude with this sine and cosine comes to the equator.
func (v vector) tilt(sin, cos float64) vector {
	return vector{cos*v.front + sin*v.north, v.east, cos*v.north - sin*v.front}
}

// angles is the inverse of onSphere.
func (v vector) angles() (lon, sinLat, cosLat float64) {
	return math.Atan2(v.east, v.front), v.north, norm(v.front, v.east)
}

// gauss maps the ellipsoid conformally onto a sphere.
type gauss struct {
	*figure
	power, offset float64 // the sphere's isometric latitude is power·ψ + offset
	radius        float64 // times the projection's scale
	sin0, cos0    float64 // of the centre, on the sphere
}

// newGauss returns the sphere that fits best around Lat0.
func newGauss(p Params) gauss {
	f := newFigure(p.Flattening)
	sin, cos := math.Sincos(p.Lat0)
	power := math.Sqrt(1 + f.e2*cos*cos*cos*cos/(1-f.e2))
	sin0 := sin / power
	return gauss{f, power, math.Atanh(sin0) - power*f.isometric(p.Lat0),
		p.Scale * math.Sqrt(1-f.e2) / (1 - f.e2*sin*sin), sin0, math.Sqrt(1 - sin0*sin0)}
}

// centred returns a point of the sphere, turned so that the centre is in front.
func (g *gauss) centred(lon, lat float64) vector {
	sin, cos := gudermann(g.power*g.isometric(lat) + g.offset)
	return onSphere(g.power*lon, sin, cos).tilt(g.sin0, g.cos0)
}

// restore is the inverse of centred.
func (g *gauss) restore(v vector) (lon, lat float64) {
	lon, sin, cos := v.tilt(-g.sin0, g.cos0).angles()
	return lon / g.power, g.fromIsometric((sphereIsometric(sin, cos) - g.offset) / g.power)
}

func sphereIsometric(sin, cos float64) float64 {
	return math.Copysign(math.Log((1+math.Abs(sin))/cos), sin)
}

type stereographic struct{ gauss }

// ObliqueStereographic is the double projection, by way of Gauss's sphere.
func ObliqueStereographic(p Params) Projection {
	if math.Abs(p.Lat0) > math.Pi/2-1e-10 {
		p.Lat1 = p.Lat0
		return PolarStereographic(p)
	}
	return &stereographic{newGauss(p)}
}

// Stereographic is Snyder's, by way of the conformal latitude.
func Stereographic(p Params) Projection {
	if math.Abs(p.Lat0) > math.Pi/2-1e-10 {
		return ObliqueStereographic(p)
	}
	f := newFigure(p.Flattening)
	sin, cos := f.conformal(p.Lat0)
	return &stereographic{gauss{f, 1, 0, p.Scale * f.parallel(p.Lat0) / cos, sin, cos}}
}

func (s *stereographic) Forward(lon, lat float64) (x, y float64) {
	v := s.centred(lon, lat)
	k := 2 * s.radius / (1 + v.front)
	return k * v.east, k * v.north
}

func (s *stereographic) Inverse(x, y float64) (lon, lat float64) {
	x, y = x/(2*s.radius), y/(2*s.radius)
	k := 2 / (1 + x*x + y*y)
	return s.restore(vector{k - 1, k * x, k * y})
}

type hotine struct {
	gauss
	sinAzimuth, cosAzimuth, sinSkew, cosSkew float64
	u0                                       float64 // from the origin to the centre, along the central line
}

// HotineCentre is the oblique Mercator with its origin at the centre (variant
// B). With an azimuth and a skew of 90° it is the Swiss projection.
func HotineCentre(p Params) Projection {
	h := &hotine{gauss: newGauss(p)}
	h.sinAzimuth, h.cosAzimuth = math.Sincos(p.Azimuth)
	h.cosAzimuth = math.Abs(h.cosAzimuth) // Hotine's formulas know the azimuth by its sine alone
	h.sinSkew, h.cosSkew = math.Sincos(p.Skew)
	return h
}

// HotineNatural has its origin where the central line meets the equator (variant A).
func HotineNatural(p Params) Projection {
	h := HotineCentre(p).(*hotine)
	h.u0 = math.Atan2(h.sin0, h.cos0*h.cosAzimuth)
	return h
}

func (h *hotine) Forward(lon, lat float64) (x, y float64) {
	s := h.centred(lon, lat)
	u := math.Atan2(s.north*h.cosAzimuth+s.east*h.sinAzimuth, s.front) + h.u0
	v := math.Atanh(s.east*h.cosAzimuth - s.north*h.sinAzimuth)
	return h.radius * (v*h.cosSkew + u*h.sinSkew), h.radius * (u*h.cosSkew - v*h.sinSkew)
}

func (h *hotine) Inverse(x, y float64) (lon, lat float64) {
	across, cos := gudermann((x*h.cosSkew - y*h.sinSkew) / h.radius)
	s := onSphere((y*h.cosSkew+x*h.sinSkew)/h.radius-h.u0, across, cos)
	return h.restore(vector{s.front, s.east*h.sinAzimuth + across*h.cosAzimuth, s.east*h.cosAzimuth - across*h.sinAzimuth})
}

type krovak struct {
	gauss
	cone
	equator float64
}

// Krovak is an oblique Lambert cone on Gauss's sphere, touching it along Lat1.
// Azimuth is the co-latitude of the cone's axis.
func Krovak(p Params) Projection {
	k := &krovak{gauss: newGauss(p)}
	k.sin0, k.cos0 = math.Sincos(-p.Azimuth) // the tilt that makes the axis the pole
	sin, cos := math.Sincos(p.Lat1)
	k.cone.n, k.equator = sin, k.radius*cos/sin*math.Exp(sin*sphereIsometric(sin, cos))
	return k
}

func (k *krovak) Forward(lon, lat float64) (x, y float64) {
	lon, sin, cos := k.centred(lon, lat).angles()
	return k.place(lon, k.equator*math.Exp(-k.cone.n*sphereIsometric(sin, cos)))
}

func (k *krovak) Inverse(x, y float64) (lon, lat float64) {
	lon, r := k.find(x, y)
	sin, cos := gudermann(-math.Log(r/k.equator) / k.cone.n)
	return k.restore(onSphere(lon, sin, cos))
}

type azimuthal struct {
	*figure
	sin0, cos0, xScale, yScale float64
}

// LambertAzimuthal is the azimuthal equal-area projection.
func LambertAzimuthal(p Params) Projection {
	f := newFigure(p.Flattening)
	sin, cos := f.authalic(p.Lat0)
	radius := math.Sqrt(f.polarQ / 2)
	stretch := f.parallel(p.Lat0) / (radius * cos)
	return &azimuthal{f, sin, cos, radius * stretch, radius / stretch}
}

func (a *azimuthal) Forward(lon, lat float64) (x, y float64) {
	sin, cos := a.authalic(lat)
	v := onSphere(lon, sin, cos).tilt(a.sin0, a.cos0)
	if v.front < -1+1e-15 {
		return nan, nan
	}
	k := math.Sqrt(2 / (1 + v.front))
	return a.xScale * k * v.east, a.yScale * k * v.north
}

func (a *azimuthal) Inverse(x, y float64) (lon, lat float64) {
	x, y = x/a.xScale, y/a.yScale
	r2 := x*x + y*y
	k := math.Sqrt(1 - r2/4)
	lon, sin, cos := vector{1 - r2/2, k * x, k * y}.tilt(-a.sin0, a.cos0).angles()
	return lon, math.Atan2(sin, cos) + a.fromAuthalic.at(sin, cos)
}

type equidistant struct {
	*geodesic.Ellipsoid
	lat0 float64 // in degrees
}

const degree = math.Pi / 180

// AzimuthalEquidistant keeps the distance and direction from its centre.
func AzimuthalEquidistant(p Params) Projection {
	return equidistant{geodesic.New(1, p.Flattening), p.Lat0 / degree}
}

func (e equidistant) Forward(lon, lat float64) (x, y float64) {
	distance, azimuth, _ := e.Ellipsoid.Inverse(0, e.lat0, lon/degree, lat/degree)
	sin, cos := math.Sincos(azimuth * degree)
	return distance * sin, distance * cos
}

func (e equidistant) Inverse(x, y float64) (lon, lat float64) {
	if norm(x, y) > math.Pi {
		return nan, nan
	}
	lon, lat, _ = e.Direct(0, e.lat0, math.Atan2(x, y)/degree, norm(x, y))
	return lon * degree, lat * degree
}
