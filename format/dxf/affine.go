package dxf

import "math"

type vector struct{ x, y, z float64 }

func (a vector) plus(b vector) vector   { return vector{a.x + b.x, a.y + b.y, a.z + b.z} }
func (a vector) minus(b vector) vector  { return vector{a.x - b.x, a.y - b.y, a.z - b.z} }
func (a vector) times(k float64) vector { return vector{a.x * k, a.y * k, a.z * k} }
func (a vector) length() float64        { return math.Sqrt(a.x*a.x + a.y*a.y + a.z*a.z) }
func (a vector) unit() vector           { return a.times(1 / a.length()) }

func (a vector) cross(b vector) vector {
	return vector{a.y*b.z - a.z*b.y, a.z*b.x - a.x*b.z, a.x*b.y - a.y*b.x}
}

// affine is a coordinate system: where its axes point, and where its origin is.
type affine struct{ x, y, z, origin vector }

var identity = affine{x: vector{x: 1}, y: vector{y: 1}, z: vector{z: 1}}

func (t affine) turn(v vector) vector {
	return t.x.times(v.x).plus(t.y.times(v.y)).plus(t.z.times(v.z))
}
func (t affine) apply(v vector) vector { return t.turn(v).plus(t.origin) }

// after returns the transformation that does first and then t.
func (t affine) after(first affine) affine {
	return affine{t.turn(first.x), t.turn(first.y), t.turn(first.z), t.apply(first.origin)}
}

// sincos is exact at right angles, which drawings are full of.
func sincos(degrees float64) (sin, cos float64) {
	sin, cos = math.Sincos(degrees * math.Pi / 180)
	if math.Mod(degrees, 90) == 0 {
		return math.Round(sin), math.Round(cos)
	}
	return sin, cos
}

// plane returns a flat entity's own coordinate system, by the format's
// "arbitrary axis algorithm". A mirrored entity has its normal pointing down.
func (e entity) plane() affine {
	normal := vector{e.number(210, 0), e.number(220, 0), e.number(230, 1)}
	if normal == identity.z || normal == (vector{}) {
		return identity
	}
	normal = normal.unit()
	reference := identity.z
	if math.Abs(normal.x) < 1.0/64 && math.Abs(normal.y) < 1.0/64 {
		reference = identity.y
	}
	x := reference.cross(normal).unit()
	return affine{x: x, y: normal.cross(x), z: normal}
}

// placement returns where an insert puts one copy of a block that has this base point.
func (e entity) placement(base vector, column, row float64) affine {
	sin, cos := sincos(e.number(50, 0))
	turned := affine{vector{cos, sin, 0}, vector{-sin, cos, 0}, identity.z, e.point(10)}
	scaled := affine{x: vector{x: e.number(41, 1)}, y: vector{y: e.number(42, 1)}, z: vector{z: e.number(43, 1)}}
	scaled.origin = vector{column * e.number(44, 0), row * e.number(45, 0), 0}.minus(scaled.turn(base))
	return e.plane().after(turned).after(scaled)
}
