package geography

import (
	"math"

	"cartouche/sdo"
)

// vector is a direction from the centre of a sphere.
type vector [3]float64

const degree = math.Pi / 180

func vectorOf(p sdo.Point) vector {
	sinX, cosX := math.Sincos(p.X * degree)
	sinY, cosY := math.Sincos(p.Y * degree)
	return vector{cosY * cosX, cosY * sinX, sinY}
}

func (v vector) point() sdo.Point {
	return sdo.Point{X: math.Atan2(v[1], v[0]) / degree, Y: math.Atan2(v[2], math.Hypot(v[0], v[1])) / degree}
}

// plus adds a multiple of w.
func (v vector) plus(w vector, times float64) vector {
	return vector{v[0] + w[0]*times, v[1] + w[1]*times, v[2] + w[2]*times}
}

func (v vector) dot(w vector) float64 { return v[0]*w[0] + v[1]*w[1] + v[2]*w[2] }

func (v vector) cross(w vector) vector {
	return vector{v[1]*w[2] - v[2]*w[1], v[2]*w[0] - v[0]*w[2], v[0]*w[1] - v[1]*w[0]}
}

func (v vector) unit() vector { return vector{}.plus(v, 1/math.Sqrt(v.dot(v))) }
