package flatgeobuf

import (
	"errors"
	"fmt"
	"math"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"

	"cartouche/format/internal/chunks"
	"cartouche/sdo"
)

// geometryReader decodes features into one reused geometry. The types have WKB's codes.
type geometryReader struct {
	sdo.Geometry
	curved bool
	budget int // parts may share their bytes, so a small feature could unfold without end
}

func (r *geometryReader) read(data []byte, code byte) (err error) {
	defer guard(&err)
	r.Reset()
	r.budget = len(data)
	feature := rootTable(data)
	geometry, present := feature.child(featureGeometry)
	if !present {
		return nil
	}
	if err := r.geometry(&geometry, code, 0); err != nil {
		return err
	}
	var dims sdo.Dims
	isNumber := func(v float64) bool { return !math.IsNaN(v) }
	if slices.ContainsFunc(r.Z, isNumber) {
		dims |= sdo.XYZ
	}
	if slices.ContainsFunc(r.M, isNumber) {
		dims |= sdo.XYM
	}
	r.SetDims(dims)
	return nil
}

func (r *geometryReader) geometry(t *table, code byte, depth int) error {
	if code == 0 {
		code = t.GetByteSlot(slot(geometryType), 0)
	}
	r.budget -= 4
	if r.budget < 0 || depth > sdo.MaxNesting {
		return fmt.Errorf("the geometry's parts repeat, or nest more than %d deep", sdo.MaxNesting)
	}
	kind, start, points := sdo.WKBKind(uint32(code)), len(r.XY), len(t.vector(geometryXY, 8))/16
	switch {
	case kind == sdo.KindNull:
		return fmt.Errorf("unknown geometry type %d", code)
	case kind == sdo.KindPoint:
		if points > 1 {
			return fmt.Errorf("a point has %d vertices", points)
		} else if points == 1 && math.IsNaN(chunks.Double(t.vector(geometryXY, 8))) {
			points = 0
		}
		return r.path(t, kind, 0, points)
	case kind == sdo.KindLineString:
		err := r.curve(t, code)
		r.EndPath(kind, start)
		return err
	case kind == sdo.KindMultiPoint:
		r.AddGroup(kind, points)
		for i := range points {
			if err := r.path(t, sdo.KindPoint, i, i+1); err != nil {
				return err
			}
		}
		return nil
	case code == sdo.WKBCurvePolygon && t.count(geometryParts) > 0:
		for i := range t.count(geometryParts) {
			ring, start := t.member(geometryParts, i), len(r.XY)
			if err := r.curve(&ring, ring.GetByteSlot(slot(geometryType), 0)); err != nil {
				return err
			}
			r.EndPath(kind, start)
			kind = sdo.KindHole
		}
		return nil
	case kind == sdo.KindPolygon:
		return r.paths(t, kind, sdo.KindHole, points)
	case t.count(geometryParts) == 0 && points+t.count(geometryEnds) > 0 && kind != sdo.KindCollection:
		// lines or triangles, end to end
		r.AddGroup(kind, max(t.count(geometryEnds), 1))
		return r.paths(t, kind.Member(), kind.Member(), points)
	}
	r.AddGroup(kind, t.count(geometryParts))
	for i := range t.count(geometryParts) {
		part, first, member := t.member(geometryParts, i), len(r.Elements), byte(0)
		if code == byte(sdo.KindMultiPolygon) {
			member = byte(sdo.KindPolygon)
		}
		if err := r.geometry(&part, member, depth+1); err != nil {
			return err
		}
		if found := r.Elements[first].Kind; kind != sdo.KindCollection && found != kind.Member() {
			return fmt.Errorf("a %s holds a %s", kind, found)
		}
	}
	return nil
}

// paths reads the paths that a table's ends mark off.
func (r *geometryReader) paths(t *table, kind, later sdo.Kind, points int) error {
	ends, from := t.vector(geometryEnds, 4), 0
	if len(ends) == 0 {
		return r.path(t, kind, 0, points)
	}
	for ; len(ends) > 0; ends, kind = ends[4:], later {
		to := int(le.Uint32(ends))
		if err := r.path(t, kind, from, to); err != nil {
			return err
		}
		from = to
	}
	if from != points {
		return fmt.Errorf("the geometry's parts have %d of its %d vertices", from, points)
	}
	return nil
}

func (r *geometryReader) path(t *table, kind sdo.Kind, from, to int) error {
	start := len(r.XY)
	err := r.vertices(t, from, to)
	r.EndPath(kind, start)
	return err
}

func (r *geometryReader) curve(t *table, code byte) error {
	start := len(r.XY)
	if code != sdo.WKBCompoundCurve {
		err := r.vertices(t, 0, len(t.vector(geometryXY, 8))/16)
		if err == nil && code == sdo.WKBCircularString {
			r.curved, err = true, r.Stroke(start)
		}
		return err
	}
	for i := range t.count(geometryParts) {
		part, joint := t.member(geometryParts, i), len(r.XY)
		code := part.GetByteSlot(slot(geometryType), 0)
		if code == sdo.WKBCompoundCurve {
			return errors.New("a compound curve holds another")
		}
		if err := r.curve(&part, code); err != nil {
			return err
		}
		r.Splice(start, joint)
	}
	return nil
}

func (r *geometryReader) vertices(t *table, from, to int) error {
	r.budget -= 1 + 16*(to-from)
	if r.budget < 0 || len(r.XY)+to-from > sdo.MaxVertices {
		return fmt.Errorf("the geometry's parts repeat, or have more than %d vertices", sdo.MaxVertices)
	}
	ordinates := func(values []float64, n int) []float64 {
		data := slices.Clip(t.vector(n, 8))
		if len(data) == 0 {
			return values
		}
		for len(values) < len(r.XY) {
			values = append(values, math.NaN())
		}
		return chunks.AppendDoubles(values, data[8*from:8*to])
	}
	r.Z, r.M = ordinates(r.Z, geometryZ), ordinates(r.M, geometryM)
	r.AppendXY(slices.Clip(t.vector(geometryXY, 8))[16*from : 16*to])
	return nil
}

// featureBuilder encodes features, in memory that it reuses.
type featureBuilder struct {
	*flatbuffers.Builder
	parts           []flatbuffers.UOffsetT // a stack
	element, vertex int                    // the next of the geometry in hand
}

// feature returns a feature after its length. It is valid until the next call.
func (b *featureBuilder) feature(g *sdo.Geometry, properties []byte) []byte {
	b.Reset()
	var geometry, values flatbuffers.UOffsetT
	b.element, b.vertex = 0, 0
	if !g.IsNull() {
		geometry = b.geometry(g)
	}
	if len(properties) > 0 {
		values = b.CreateByteVector(properties)
	}
	b.StartObject(featureProperties + 1)
	b.PrependUOffsetTSlot(featureGeometry, geometry, 0)
	b.PrependUOffsetTSlot(featureProperties, values, 0)
	b.FinishSizePrefixed(b.EndObject())
	return b.FinishedBytes()
}

func (b *featureBuilder) geometry(g *sdo.Geometry) flatbuffers.UOffsetT {
	var slots [geometryParts + 1]flatbuffers.UOffsetT
	head := g.Elements[b.element]
	if head.Kind == sdo.KindMultiPolygon || head.Kind == sdo.KindCollection {
		b.element++
		base := len(b.parts)
		for range head.N {
			part := b.geometry(g)
			b.parts = append(b.parts, part)
		}
		slots[geometryParts], b.parts = b.tables(b.parts[base:]), b.parts[:base]
	} else {
		b.coordinates(g, &slots)
	}
	b.StartObject(len(slots))
	for n, offset := range slots {
		b.PrependUOffsetTSlot(n, offset, 0)
	}
	b.PrependByteSlot(geometryType, byte(head.Kind), 0)
	return b.EndObject()
}

// coordinates writes the vectors of a geometry that has no parts of its own.
func (b *featureBuilder) coordinates(g *sdo.Geometry, slots *[geometryParts + 1]flatbuffers.UOffsetT) {
	head, count := g.Elements[b.element], 1+g.Holes(b.element)
	if head.Kind.IsGroup() {
		b.element, count = b.element+1, int(head.N)
	}
	paths, from := g.Elements[b.element:][:count], b.vertex
	b.element += count
	// older GDAL needs ends for any multi-line
	if head.Kind == sdo.KindMultiLineString || head.Kind == sdo.KindPolygon && count > 1 {
		var ends []byte
		ends, slots[geometryEnds] = b.vector(count, 4)
		end := uint32(0)
		for _, path := range paths {
			end += path.N
			ends = le.AppendUint32(ends, end)
		}
	}
	for _, path := range paths {
		b.vertex += int(path.N)
	}
	points, heights, measures := g.XY[from:b.vertex], g.Z[min(from, len(g.Z)):min(b.vertex, len(g.Z))],
		g.M[min(from, len(g.M)):min(b.vertex, len(g.M))]
	if head.Kind == sdo.KindPoint && head.N == 0 {
		none := math.NaN()
		points, heights, measures = []sdo.Point{{X: none, Y: none}}, []float64{none}, []float64{none}
	}
	var room []byte
	room, slots[geometryXY] = b.vector(2*len(points), 8)
	sdo.AppendPairs(room, points)
	if g.Dims().HasZ() {
		slots[geometryZ] = b.doubles(heights...)
	}
	if g.Dims().HasM() {
		slots[geometryM] = b.doubles(measures...)
	}
}

// vector adds a vector, and returns an empty slice to append its items to at once.
func (b *featureBuilder) vector(items, size int) ([]byte, flatbuffers.UOffsetT) {
	b.StartVector(size, items, size)
	b.Pad(items * size)
	offset := b.EndVector(items)
	return b.Bytes[b.Head()+4:][:0], offset
}

func (b *featureBuilder) doubles(values ...float64) flatbuffers.UOffsetT {
	room, offset := b.vector(len(values), 8)
	chunks.AppendDouble(room, values...)
	return offset
}

func (b *featureBuilder) tables(members []flatbuffers.UOffsetT) flatbuffers.UOffsetT {
	b.StartVector(4, len(members), 4)
	for _, member := range slices.Backward(members) {
		b.PrependUOffsetT(member)
	}
	return b.EndVector(len(members))
}
