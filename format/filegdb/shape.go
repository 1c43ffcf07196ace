package filegdb

import (
	"errors"
	"fmt"
	"math"

	"cartouche/format/internal/chunks"
	"cartouche/format/internal/esri"
	"cartouche/sdo"
)

// multiPatch stands among the kinds for the one that sdo lacks.
const multiPatch = sdo.KindCollection

type shapeType struct {
	kind sdo.Kind
	dims sdo.Dims
}

// shapeTypes has the types by their numbers. From 50 on, flags give the ordinates.
var shapeTypes = [...]shapeType{
	1: {sdo.KindPoint, sdo.XY}, 9: {sdo.KindPoint, sdo.XYZ}, 21: {sdo.KindPoint, sdo.XYM}, 11: {sdo.KindPoint, sdo.XYZM},
	8: {sdo.KindMultiPoint, sdo.XY}, 20: {sdo.KindMultiPoint, sdo.XYZ},
	28: {sdo.KindMultiPoint, sdo.XYM}, 18: {sdo.KindMultiPoint, sdo.XYZM},
	3: {sdo.KindLineString, sdo.XY}, 10: {sdo.KindLineString, sdo.XYZ},
	23: {sdo.KindLineString, sdo.XYM}, 13: {sdo.KindLineString, sdo.XYZM},
	5: {sdo.KindPolygon, sdo.XY}, 19: {sdo.KindPolygon, sdo.XYZ},
	25: {sdo.KindPolygon, sdo.XYM}, 15: {sdo.KindPolygon, sdo.XYZM},
	32: {multiPatch, sdo.XYZ}, 31: {multiPatch, sdo.XYZM},
	50: {kind: sdo.KindLineString}, 51: {kind: sdo.KindPolygon}, 52: {kind: sdo.KindPoint},
	53: {kind: sdo.KindMultiPoint}, 54: {kind: multiPatch},
}

// Flags of a shape's type.
const (
	shapeHasCurves = 1 << 29
	shapeHasM      = 1 << 30
	shapeHasZ      = 1 << 31
)

var errShortShape = errors.New("the shape is shorter than its counts of parts and points need")

// shapeReader decodes shapes into one reused geometry.
type shapeReader struct {
	sdo.Geometry
	cursor
	grid
	parts   esri.Shape
	patches []esri.Patch
}

func (r *shapeReader) read(data []byte) error {
	r.Reset()
	r.parts.Reset()
	r.cursor = cursor{data: data}
	code := r.uvarint()
	number := code & 0xff
	if number == 0 {
		return nil
	} else if number >= uint64(len(shapeTypes)) || shapeTypes[number].kind == sdo.KindNull {
		return fmt.Errorf("unknown shape type %d", number)
	}
	t := shapeTypes[number]
	if code&shapeHasZ != 0 {
		t.dims |= sdo.XYZ
	}
	if code&shapeHasM != 0 {
		t.dims |= sdo.XYM
	}
	if t.kind == sdo.KindPoint {
		r.point(t.dims)
	} else if err := r.vertices(t, code&shapeHasCurves != 0); err != nil {
		return err
	}
	switch {
	case r.short:
		return errShortShape
	case t.kind == multiPatch:
		return r.parts.BuildPatches(&r.Geometry, r.patches)
	}
	return r.parts.Build(&r.Geometry, t.kind)
}

// point reads ordinates that are one too high, since 0 stands for none.
func (r *shapeReader) point(dims sdo.Dims) {
	x, y := int64(r.uvarint()), int64(r.uvarint())
	if x == 0 {
		return
	}
	p := &r.parts
	p.XY = append(p.XY, sdo.Point{X: r.x.at(x - 1), Y: r.y.at(y - 1)})
	if dims.HasZ() {
		p.Z = append(p.Z, r.z.orNone(int64(r.uvarint())-1))
	}
	if dims.HasM() && len(r.data) > 0 {
		p.M = append(p.M, r.m.orNone(int64(r.uvarint())-1))
	}
}

// orNone is NaN below the origin, where no height or measure can be.
func (a axis) orNone(steps int64) float64 {
	if steps < 0 {
		return math.NaN()
	}
	return a.at(steps)
}

func (r *shapeReader) vertices(t shapeType, hasCurves bool) error {
	count, parts, curves := r.uvarint(), uint64(1), uint64(0)
	if count == 0 {
		return nil
	}
	if t.kind == multiPatch {
		r.uvarint() // its size as a Shapefile's record
	}
	if t.kind != sdo.KindMultiPoint {
		parts = r.uvarint()
	}
	if hasCurves && (t.kind == sdo.KindLineString || t.kind == sdo.KindPolygon) {
		curves = r.uvarint()
	}
	if left := uint64(len(r.data)); count > left/2 || parts == 0 || parts > left || curves > left {
		return errShortShape
	} else if count > sdo.MaxVertices {
		return fmt.Errorf("the shape has %d vertices; the limit is %d", count, sdo.MaxVertices)
	}
	for range 4 { // the box
		r.uvarint()
	}
	p, end := &r.parts, uint64(0)
	for range parts - 1 {
		size := r.uvarint()
		if size > count-end {
			return fmt.Errorf("the parts of the shape have more than its %d points", count)
		}
		end += size
		p.Ends = append(p.Ends, int(end))
	}
	p.Ends, r.patches = append(p.Ends, int(count)), r.patches[:0]
	for i := uint64(0); i < parts && t.kind == multiPatch; i++ {
		r.patches = append(r.patches, esri.Patch(r.uvarint()&0xf)) // the other bits are for drawing
	}
	r.points(int(count))
	if t.dims.HasZ() {
		p.Z = r.ordinates(p.Z, r.z)
	}
	if t.dims.HasM() && len(r.data) > 0 {
		p.M = r.ordinates(p.M, r.m)
	}
	for ; curves > 0 && !r.short; curves-- {
		if err := r.curve(); err != nil {
			return err
		}
	}
	return nil
}

// points reads the vertices, each of which is a step from the last.
func (r *shapeReader) points(count int) {
	points, data := chunks.Resize(r.parts.XY, count), r.data
	var x, y int64
	for i := range points {
		dx, n := uvarint(data)
		dy, m := uvarint(data[max(n, 0):])
		if n <= 0 || m <= 0 {
			r.short = true
			return
		}
		x, y, data = x+signed(dx), y+signed(dy), data[n+m:]
		points[i] = sdo.Point{X: r.x.at(x), Y: r.y.at(y)}
	}
	r.parts.XY, r.data = points, data
}

// ordinates reads a height or a measure for each vertex, unless one byte says that there are none.
func (r *shapeReader) ordinates(dst []float64, a axis) []float64 {
	const none = 0x42
	if len(r.data) > 0 && r.data[0] == none {
		r.uint8()
		return dst
	}
	var steps int64
	for range r.parts.XY {
		steps += signed(r.uvarint())
		dst = append(dst, a.orNone(steps))
	}
	return dst
}

// curve reads one, as Esri's "Extended Shape Buffer Format" has it.
func (r *shapeReader) curve() error {
	const circular, bezier, elliptic = 1, 4, 5
	c := esri.Curve{From: int(min(r.uvarint(), sdo.MaxVertices)), Kind: esri.Around, Ratio: 1}
	kind := r.uvarint()
	c.A = sdo.Point{X: r.float64(), Y: r.float64()}
	switch kind {
	case circular:
		const empty, anticlockwise, minor, line, point, interior = 0x1, 0x8, 0x10, 0x20, 0x40, 0x80
		flags := r.uint32()
		c.Clockwise, c.Minor = flags&anticlockwise == 0, flags&minor != 0
		if flags&(interior|line) == interior {
			c.Kind = esri.Through
		} else if flags&(empty|line|point) != 0 {
			return nil
		}
	case bezier:
		c.Kind, c.B = esri.Bezier, sdo.Point{X: r.float64(), Y: r.float64()}
	case elliptic:
		const straight = 0x1 | 0x40 | 0x80 | 0x200 | 0x400 // empty, a line, a point, or centred on an end
		const anticlockwise, minor, whole = 0x800, 0x1000, 0x2000
		c.Rotation, _, c.Ratio = r.float64(), r.float64(), r.float64()
		flags := r.uint32()
		c.Clockwise, c.Minor = flags&anticlockwise == 0, flags&(minor|whole) == minor
		if flags&straight != 0 {
			return nil
		}
	default:
		return fmt.Errorf("the shape has a curve of type %d; circular, elliptic and Bézier curves are read", kind)
	}
	r.parts.Curves = append(r.parts.Curves, c)
	return nil
}
