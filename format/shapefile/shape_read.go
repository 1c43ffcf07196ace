package shapefile

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"cartouche/format/internal/chunks"
	"cartouche/format/internal/esri"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

var errShort = errors.New("the shape is shorter than its counts of parts and points need")

// shapeReader decodes records into one reused geometry.
type shapeReader struct {
	sdo.Geometry
	xy, z, m []byte // the record's ordinates; z and m may be empty
	boxes    []sdo.Box
}

func (r *shapeReader) read(record []byte) error {
	r.Reset()
	if len(record) < 4 || le.Uint32(record) == shapeNull {
		return nil
	}
	code, body := le.Uint32(record), record[4:]
	base, hasZ := code%10, code/10 == 1 || code == shapeMultiPatch
	switch {
	case code == shapeMultiPatch:
		base = code
	case code > 30 || base != shapePoint && base != shapeLine && base != shapePolygon && base != shapeMultiPoint:
		return fmt.Errorf("unknown shape type %d", code)
	}
	parts, points, rangeSize := int64(0), int64(1), int64(0)
	var starts, partTypes []byte
	take := func(size int64) (taken []byte) {
		if size <= int64(len(body)) {
			taken, body = body[:size], body[size:]
		}
		return taken
	}
	if base != shapePoint {
		counts := int64(8)
		if base == shapeMultiPoint {
			counts = 4
		}
		head := take(32 + counts)
		if head == nil {
			return errShort
		}
		points, rangeSize = int64(le.Uint32(head[len(head)-4:])), 16
		if base != shapeMultiPoint {
			parts = int64(le.Uint32(head[32:]))
		}
		starts = take(4 * parts)
		if base == shapeMultiPatch {
			partTypes = take(4 * parts)
		}
		if starts == nil || base == shapeMultiPatch && partTypes == nil {
			return errShort
		}
	}
	if points > sdo.MaxVertices {
		return fmt.Errorf("the shape has %d vertices; the limit is %d", points, sdo.MaxVertices)
	}
	r.xy, r.z, r.m = take(16*points), nil, nil
	if r.xy == nil {
		return errShort
	}
	dims := sdo.XY
	if hasZ {
		z := take(rangeSize + 8*points)
		if z == nil {
			return errShort
		}
		r.z, dims = z[rangeSize:], sdo.XYZ
	}
	if code > withZ {
		if m := take(rangeSize + 8*points); m != nil && anyMeasure(m[rangeSize:]) {
			r.m, dims = m[rangeSize:], dims|sdo.XYM
		}
	}
	err := r.build(base, starts, partTypes)
	r.SetDims(dims)
	if err == nil && base != shapePoint && r.hasZeroedVertex(record[4:]) {
		return errors.New("the shape has zeros in place of vertices, outside its own box: the .shp is damaged")
	}
	if err == nil && base == shapePolygon && len(r.Elements) > 1 {
		r.arrangeRings()
	}
	return err
}

// hasZeroedVertex reports whether a vertex is at the origin, though the shape's box is not.
func (r *shapeReader) hasZeroedVertex(box []byte) bool {
	away := chunks.Double(box) > 0 || chunks.Double(box[8:]) > 0 || chunks.Double(box[16:]) < 0 ||
		chunks.Double(box[24:]) < 0
	return away && slices.Contains(r.XY, sdo.Point{})
}

func anyMeasure(measures []byte) bool {
	for ; len(measures) > 0; measures = measures[8:] {
		if chunks.Double(measures) >= noMeasure {
			return true
		}
	}
	return false
}

// vertices appends a range of the record's vertices.
func (r *shapeReader) vertices(from, to int) {
	r.AppendXY(r.xy[16*from : 16*to])
	if len(r.z) > 0 {
		r.Z = chunks.AppendDoubles(r.Z, r.z[8*from:8*to])
	}
	for i := from; i < to && len(r.m) > 0; i++ {
		m := chunks.Double(r.m[8*i:])
		if m < noMeasure {
			m = math.NaN()
		}
		r.M = append(r.M, m)
	}
}

func (r *shapeReader) path(kind sdo.Kind, from, to int) {
	start := len(r.XY)
	r.vertices(from, to)
	r.EndPath(kind, start)
}

func (r *shapeReader) build(base uint32, starts, partTypes []byte) error {
	points, parts, kind := len(r.xy)/16, len(starts)/4, sdo.KindPolygon
	switch base {
	case shapePoint:
		if x := chunks.Double(r.xy); math.IsNaN(x) || x == -math.MaxFloat64 { // ArcGIS's empty point
			points = 0
		}
		r.path(sdo.KindPoint, 0, points)
		return nil
	case shapeMultiPoint:
		r.AddGroup(sdo.KindMultiPoint, points)
		for i := range points {
			r.path(sdo.KindPoint, i, i+1)
		}
		return nil
	case shapeLine:
		kind = sdo.KindLineString
		if parts > 1 {
			r.AddGroup(sdo.KindMultiLineString, parts)
		}
	}
	var patches []esri.Patch
	var ends []int
	for part, from := 0, 0; part < parts; part++ {
		to := points
		if part+1 < parts {
			to = int(le.Uint32(starts[4*part+4:]))
		}
		if to < from || to > points || part == 0 && le.Uint32(starts) != 0 {
			return fmt.Errorf("part %d of the shape does not lie among its %d points", part+1, points)
		}
		if base == shapeMultiPatch {
			patches, ends = append(patches, esri.Patch(le.Uint32(partTypes[4*part:]))), append(ends, to)
		} else if to > from || base == shapeLine {
			r.path(kind, from, to)
		}
		from = to
	}
	if base == shapeMultiPatch {
		r.vertices(0, points)
		return (&esri.Shape{Geometry: r.Clone(), Ends: ends}).BuildPatches(&r.Geometry, patches)
	}
	if r.IsNull() {
		r.path(kind, 0, points)
	}
	return nil
}

// arrangeRings sorts several bare rings into shells and holes. A shell should
// run clockwise and a hole the other way, but files often break the rule, and
// it does not say whose a hole is. So it is trusted only where the boxes agree:
// a hole lies in the shell before it, and no ring lies in any other.
func (r *shapeReader) arrangeRings() {
	const mostShells = 32 // the comparison is quadratic
	r.boxes = r.boxes[:0]
	shells, rest := 0, r.XY
	for i, e := range r.Elements {
		r.boxes = append(r.boxes, sdo.BoxOf(rest[:e.N]))
		if planar.RingArea(rest[:e.N]) < 0 {
			shells++
		} else {
			r.Elements[i].Kind = sdo.KindHole
		}
		rest = rest[e.N:]
	}
	plain := r.Kind() == sdo.KindPolygon && shells <= mostShells
	for shell := 0; shell < len(r.boxes) && plain; {
		next := shell + 1 + r.Holes(shell)
		for i, box := range r.boxes {
			plain = plain && r.boxes[shell].Covers(box) == (shell <= i && i < next)
		}
		shell = next
	}
	if !plain {
		r.NestRings()
	} else if shells > 1 {
		dims := r.Dims()
		r.Elements[0].Dims = sdo.XY
		r.Elements = slices.Insert(r.Elements, 0, sdo.Element{Kind: sdo.KindMultiPolygon, Dims: dims, N: uint32(shells)})
	}
}
