package projection

import "math"

// Robinson gave only a table: the length of every fifth parallel, and its distance
// from the equator. Programs fill the bands between in their own ways. These cubics,
// in degrees from the start of a band, are PROJ's, in its single precision, so that
// files agree with those of GDAL and QGIS.
var robinsonBands = [19][2][4]float32{
	{{1.0, 0, -7.15515e-05, 3.1103e-06}, {0, 0.0124, 0, -8.45284e-11}},
	{{0.9986, -0.000482243, -2.4897e-05, -1.3309e-06}, {0.062, 0.0124, -1.26793e-09, 4.22642e-10}},
	{{0.9954, -0.00083103, -4.48605e-05, -9.86701e-07}, {0.124, 0.0124, 5.07171e-09, -1.60604e-09}},
	{{0.99, -0.00135364, -5.9661e-05, 3.6777e-06}, {0.186, 0.0123999, -1.90189e-08, 6.00152e-09}},
	{{0.9822, -0.00167442, -4.49547e-06, -5.72411e-06}, {0.248, 0.0124002, 7.10039e-08, -2.24e-08}},
	{{0.973, -0.00214868, -9.03571e-05, 1.8736e-08}, {0.31, 0.0123992, -2.64997e-07, 8.35986e-08}},
	{{0.96, -0.00305085, -9.00761e-05, 1.64917e-06}, {0.372, 0.0124029, 9.88983e-07, -3.11994e-07}},
	{{0.9427, -0.00382792, -6.53386e-05, -2.6154e-06}, {0.434, 0.0123893, -3.69093e-06, -4.35621e-07}},
	{{0.9216, -0.00467746, -0.00010457, 4.81243e-06}, {0.4958, 0.0123198, -1.02252e-05, -3.45523e-07}},
	{{0.8962, -0.00536223, -3.23831e-05, -5.43432e-06}, {0.5571, 0.0121916, -1.54081e-05, -5.82288e-07}},
	{{0.8679, -0.00609363, -0.000113898, 3.32484e-06}, {0.6176, 0.0119938, -2.41424e-05, -5.25327e-07}},
	{{0.835, -0.00698325, -6.40253e-05, 9.34959e-07}, {0.6769, 0.011713, -3.20223e-05, -5.16405e-07}},
	{{0.7986, -0.00755338, -5.00009e-05, 9.35324e-07}, {0.7346, 0.0113541, -3.97684e-05, -6.09052e-07}},
	{{0.7597, -0.00798324, -3.5971e-05, -2.27626e-06}, {0.7903, 0.0109107, -4.89042e-05, -1.04739e-06}},
	{{0.7186, -0.00851367, -7.01149e-05, -8.6303e-06}, {0.8435, 0.0103431, -6.4615e-05, -1.40374e-09}},
	{{0.6732, -0.00986209, -0.000199569, 1.91974e-05}, {0.8936, 0.00969686, -6.4636e-05, -8.547e-06}},
	{{0.6213, -0.010418, 8.83923e-05, 6.24051e-06}, {0.9394, 0.00840947, -0.000192841, -4.2106e-06}},
	{{0.5722, -0.00906601, 0.000182, 6.24051e-06}, {0.9761, 0.00616527, -0.000256, -4.2106e-06}},
	{{0.5322}, {1}},
}

func robinsonCubic(band, which int) [4]float64 {
	c := &robinsonBands[band][which]
	return [4]float64{float64(c[0]), float64(c[1]), float64(c[2]), float64(c[3])}
}

// Robinson is the map of the sphere that he drew by eye.
func Robinson(Params) Projection {
	const wide, high, last = 0.8487, 1.3523, len(robinsonBands) - 1
	at := func(band int, degrees float64) (width, y float64) {
		widths, heights := robinsonCubic(band, 0), robinsonCubic(band, 1)
		width, _ = polynomial(widths[:], degrees)
		y, _ = polynomial(heights[:], degrees)
		return wide * width, high * y
	}
	return &pseudoCylinder{top: high,
		parallel: func(lat float64) (width, y float64) {
			if math.IsNaN(lat) {
				return nan, nan
			}
			band := min(int(lat/(5*degree)+1e-14), last)
			return at(band, lat/degree-5*float64(band))
		},
		latitude: func(y float64) (width, lat float64) {
			band, degrees := last, 0.0
			for band > 0 && float64(robinsonBands[band][1][0]) > y/high+1e-14 {
				band--
			}
			if heights := robinsonCubic(band, 1); band < last {
				degrees = rootOf(heights[:], y/high)
			}
			width, _ = at(band, degrees)
			return width, min((5*float64(band)+degrees)*degree, math.Pi/2)
		}}
}
