package projection

import "math"

// pseudoCylinder is a world map whose parallels are straight, evenly divided, and
// mirrored at the equator. Its functions are for the north. A width is that of a
// radian of longitude.
type pseudoCylinder struct {
	parallel func(lat float64) (width, y float64)
	latitude func(y float64) (width, lat float64)
	top      float64
}

// fringe is how far off the map a point may lie and count as on its edge, some
// 600 m. Files round their numbers, and programs differ over Robinson's outline.
const fringe = 1e-4

// newPseudoCylinder takes the inverse of parallel's y, which need not hold at the pole.
func newPseudoCylinder(parallel func(lat float64) (width, y float64), latitude func(y float64) float64) Projection {
	_, top := parallel(math.Pi / 2)
	return &pseudoCylinder{parallel: parallel, top: top, latitude: func(y float64) (width, lat float64) {
		lat = math.Pi / 2
		if y < top {
			lat = min(lat, latitude(y))
		}
		width, _ = parallel(lat)
		return width, lat
	}}
}

func (c *pseudoCylinder) Forward(lon, lat float64) (x, y float64) {
	width, y := c.parallel(math.Abs(lat))
	return lon * width, math.Copysign(y, lat)
}

func (c *pseudoCylinder) Inverse(x, y float64) (lon, lat float64) {
	width, lat := c.latitude(min(math.Abs(y), c.top))
	switch {
	case !(math.Abs(y) <= c.top+fringe && math.Abs(x) <= math.Pi*width+fringe):
		return nan, nan
	case math.Abs(x) >= math.Pi*width:
		return math.Copysign(math.Pi, x), math.Copysign(lat, y)
	}
	return x / width, math.Copysign(lat, y)
}

// newton finds where a smooth, rising function has a value, from a guess that is near.
func newton(want, x float64, f func(x float64) (value, slope float64)) float64 {
	for range 30 {
		value, slope := f(x)
		step := (value - want) / slope
		if !(math.Abs(step) > 1e-15) || slope == 0 {
			break
		}
		x -= step
	}
	return x
}

// equalArea returns a map of the sphere by an angle that is 0 at the pole and a
// right angle at the equator, which keeps the digits near the pole. Cap gives the
// area that lies poleward of an angle, and its slope; it grows as the angle's power.
func equalArea(cap func(angle float64) (area, slope float64), power float64,
	parallel func(angle float64) (width, y float64), angleAt func(y float64) float64) Projection {
	hemisphere, _ := cap(math.Pi / 2)
	_, top := parallel(0)
	return &pseudoCylinder{top: top,
		parallel: func(lat float64) (width, y float64) {
			sin := math.Sin((math.Pi/2 - lat) / 2)
			share := 2 * sin * sin
			return parallel(newton(share*hemisphere, math.Pi/2*math.Pow(share, 1/power), cap))
		},
		latitude: func(y float64) (width, lat float64) {
			angle := angleAt(y / top)
			area, _ := cap(angle)
			width, _ = parallel(angle)
			return width, math.Pi/2 - 2*math.Asin(math.Sqrt(area/hemisphere/2))
		}}
}

// Mollweide draws the sphere in an ellipse, with equal areas.
func Mollweide(Params) Projection {
	return equalArea(func(angle float64) (area, slope float64) {
		sin, cos := math.Sincos(angle)
		return angle - sin*cos, 2 * sin * sin
	}, 3, func(angle float64) (width, y float64) {
		sin, cos := math.Sincos(angle)
		return 2 * math.Sqrt2 / math.Pi * sin, math.Sqrt2 * cos
	}, math.Acos)
}

// Eckert's maps of the sphere have poles half as long as the equator. The meridians
// are straight in I and II, ellipses in III and IV, and sine curves in V and VI.
// The odd numbers space the parallels evenly, and the even ones keep areas.

// EckertI has straight meridians and even parallels.
func EckertI(Params) Projection {
	k := 2 * math.Sqrt(2/(3*math.Pi))
	return newPseudoCylinder(func(lat float64) (width, y float64) { return k * (1 - lat/math.Pi), k * lat },
		func(y float64) float64 { return y / k })
}

// EckertII has straight meridians and equal areas.
func EckertII(Params) Projection {
	k := math.Sqrt(2 * math.Pi / 3)
	return newPseudoCylinder(func(lat float64) (width, y float64) {
		root := math.Sqrt(4 - 3*math.Sin(lat))
		return k / math.Pi * root, k * (2 - root)
	}, func(y float64) float64 { return math.Asin(min(1, (4-(2-y/k)*(2-y/k))/3)) })
}

// EckertIII has elliptical meridians and even parallels.
func EckertIII(Params) Projection {
	k := 2 / math.Sqrt(math.Pi*(4+math.Pi))
	return newPseudoCylinder(func(lat float64) (width, y float64) {
		up := 2 * lat / math.Pi
		return k * (1 + math.Sqrt(max(0, 1-up*up))), 2 * k * lat
	}, func(y float64) float64 { return y / (2 * k) })
}

// EckertIV has elliptical meridians and equal areas.
func EckertIV(Params) Projection {
	k := 2 / math.Sqrt(math.Pi*(4+math.Pi))
	return equalArea(func(angle float64) (area, slope float64) {
		sin, cos := math.Sincos(angle)
		return angle - sin*cos + 2*sin*sin/(1+cos), 2 * sin * (1 + sin)
	}, 2, func(angle float64) (width, y float64) {
		sin, cos := math.Sincos(angle)
		return k * (1 + sin), k * math.Pi * cos
	}, math.Acos)
}

// EckertV has sinusoidal meridians and even parallels.
func EckertV(Params) Projection {
	k := 1 / math.Sqrt(2+math.Pi)
	return newPseudoCylinder(func(lat float64) (width, y float64) { return k * (1 + math.Cos(lat)), 2 * k * lat },
		func(y float64) float64 { return y / (2 * k) })
}

// EckertVI has sinusoidal meridians and equal areas.
func EckertVI(Params) Projection {
	k := 1 / math.Sqrt(2+math.Pi)
	return equalArea(func(angle float64) (area, slope float64) {
		sin, cos := math.Sincos(angle)
		return angle + sin*sin/(1+cos), 1 + sin
	}, 1, func(angle float64) (width, y float64) {
		return k * (1 + math.Sin(angle)), k * (math.Pi - 2*angle)
	}, func(up float64) float64 { return math.Pi / 2 * (1 - up) })
}

// Miller is Mercator's map of the sphere with the latitudes shrunk by a fifth, so that it shows the poles.
func Miller(Params) Projection {
	return newPseudoCylinder(func(lat float64) (width, y float64) { return 1, math.Asinh(math.Tan(0.8*lat)) / 0.8 },
		func(y float64) float64 { return math.Atan(math.Sinh(0.8*y)) / 0.8 })
}

// Gall is the stereographic cylinder that cuts the sphere at 45°.
func Gall(Params) Projection {
	const cos = math.Sqrt2 / 2
	return newPseudoCylinder(func(lat float64) (width, y float64) { return cos, (1 + cos) * math.Tan(lat/2) },
		func(y float64) float64 { return 2 * math.Atan(y/(1+cos)) })
}

// polynomial returns the value and slope of the sum of c[i]·x^i.
func polynomial(c []float64, x float64) (value, slope float64) {
	for i := len(c) - 1; i >= 0; i-- {
		value, slope = value*x+c[i], slope*x+value
	}
	return value, slope
}

// rootOf returns where a polynomial that rises from 0 has a value.
func rootOf(c []float64, value float64) float64 {
	return newton(value, (value-c[0])/c[1], func(x float64) (value, slope float64) { return polynomial(c, x) })
}

// NaturalEarth is Patterson's map of the sphere, by the polynomials of Šavrič and others.
func NaturalEarth(Params) Projection {
	widths := []float64{0: 0.8707, 2: -0.131979, 4: -0.013791, 10: 0.003971, 12: -0.001529}
	heights := []float64{1: 1.007226, 3: 0.015085, 7: -0.044475, 9: 0.028874, 11: -0.005916}
	return newPseudoCylinder(func(lat float64) (width, y float64) {
		width, _ = polynomial(widths, lat)
		y, _ = polynomial(heights, lat)
		return width, y
	}, func(y float64) float64 { return rootOf(heights, y) })
}

// EqualEarth is the world map of Šavrič, Patterson and Jenny.
func EqualEarth(p Params) Projection {
	heights := []float64{1: 1.340264, 3: -0.081106, 7: 0.000893, 9: 0.003796}
	f := newFigure(p.Flattening)
	radius, m := math.Sqrt(f.polarQ/2), math.Sqrt(3)/2
	return newPseudoCylinder(func(lat float64) (width, y float64) {
		sin, _ := f.authalic(lat)
		angle := math.Asin(m * sin)
		y, slope := polynomial(heights, angle)
		return radius * math.Cos(angle) / (m * slope), radius * y
	}, func(y float64) float64 { return f.fromQ(f.polarQ * math.Sin(rootOf(heights, y/radius)) / m) })
}

// Sinusoidal keeps the length of every parallel.
func Sinusoidal(p Params) Projection {
	f := newFigure(p.Flattening)
	inverse := newSeries(f.n, &fromRectifying)
	return newPseudoCylinder(func(lat float64) (width, y float64) { return f.parallel(lat), f.meridian(lat) },
		func(y float64) float64 { return inverse.apply(y / f.rectifying) })
}

// WinkelTripel is the mean of Aitoff's map of the sphere and the equidistant cylinder through Lat1.
func WinkelTripel(p Params) Projection {
	cos1 := math.Cos(p.Lat1)
	return solved{forward: func(lon, lat float64) (x, y float64) {
		sin, cos := math.Sincos(lat)
		v := onSphere(lon/2, sin, cos)
		stretch := 1.0
		if across := norm(v.east, v.north); across > 0 {
			stretch = math.Atan2(across, v.front) / across
		}
		return stretch*v.east + lon*cos1/2, (stretch*v.north + lat) / 2
	}}
}
