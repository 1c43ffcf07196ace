package sdo

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"
)

// The type codes of WKB beyond the seven that are a Kind.
const (
	WKBCircularString    = 8
	WKBCompoundCurve     = 9
	WKBCurvePolygon      = 10
	wkbMultiCurve        = 11
	wkbMultiSurface      = 12
	wkbPolyhedralSurface = 15
	wkbTIN               = 16
	wkbTriangle          = 17
)

// The flags of PostGIS's extended WKB.
const (
	ewkbZ    = 1 << 31
	ewkbM    = 1 << 30
	ewkbSRID = 1 << 29
)

// UnmarshalBinary is ReadWKB for a caller that does not mind curves.
func (g *Geometry) UnmarshalBinary(data []byte) error {
	_, err := g.ReadWKB(data)
	return err
}

// ReadWKB reads well-known binary, ISO's or PostGIS's, into g's own memory. It
// reports whether it turned arcs into segments. Triangles and polyhedral
// surfaces become polygons, an open ring is closed, and an SRID is skipped.
// After an error g is null.
func (g *Geometry) ReadWKB(data []byte) (curved bool, err error) {
	return g.readWKB(wkbReader{g: g, data: data})
}

// RestoreWKB is ReadWKB for what AppendWKB wrote. It leaves an open ring open,
// as plain SQL may have stored it.
func (g *Geometry) RestoreWKB(data []byte) error {
	_, err := g.readWKB(wkbReader{g: g, data: data, asWritten: true})
	return err
}

func (g *Geometry) readWKB(r wkbReader) (curved bool, err error) {
	g.Reset()
	r.geometry(KindNull, 0)
	if r.at < len(r.data) {
		r.fail("%d bytes follow the geometry", len(r.data)-r.at)
	}
	if r.err != nil {
		g.Reset()
		return false, r.err
	}
	g.SetDims(r.all)
	return r.curved, nil
}

// wkbReader keeps its first error and then reads nothing more.
type wkbReader struct {
	g         *Geometry
	data      []byte
	at        int
	bigEndian bool
	dims      Dims // of the member being read
	all       Dims
	curved    bool
	asWritten bool
	err       error
}

func (r *wkbReader) fail(message string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("WKB at byte %d: %s", r.at+1, fmt.Sprintf(message, args...))
	}
	r.at = len(r.data)
}

// has reports whether n more items of a size are there.
func (r *wkbReader) has(n uint32, size int) bool {
	if int64(n)*int64(size) > int64(len(r.data)-r.at) {
		r.fail("the geometry is cut short")
	}
	return r.err == nil
}

func (r *wkbReader) uint32() uint32 {
	if !r.has(1, 4) {
		return 0
	}
	v := binary.LittleEndian.Uint32(r.data[r.at:])
	r.at += 4
	if r.bigEndian {
		return bits.ReverseBytes32(v)
	}
	return v
}

func (r *wkbReader) float() float64 {
	v := binary.LittleEndian.Uint64(r.data[r.at:])
	r.at += 8
	if r.bigEndian {
		v = bits.ReverseBytes64(v)
	}
	return math.Float64frombits(v)
}

// header reads a byte order and a type, and returns the type's 2-D code.
func (r *wkbReader) header() uint32 {
	if !r.has(1, 5) {
		return 0
	}
	order := r.data[r.at]
	if order > 1 {
		r.fail("the byte order is %d, not 0 or 1", order)
		return 0
	}
	r.bigEndian = order == 0
	r.at++
	flagged := r.uint32()
	code := flagged &^ (ewkbZ | ewkbM | ewkbSRID)
	if code >= 4000 {
		return code
	}
	r.dims = Dims(code / 1000)
	if flagged&ewkbZ != 0 {
		r.dims |= XYZ
	}
	if flagged&ewkbM != 0 {
		r.dims |= XYM
	}
	if flagged&ewkbSRID != 0 {
		r.uint32()
	}
	r.all |= r.dims
	return code % 1000
}

// WKBKind returns the kind that a 2-D type code of WKB is read as, or KindNull.
func WKBKind(code uint32) Kind {
	switch code {
	case WKBCircularString, WKBCompoundCurve:
		return KindLineString
	case WKBCurvePolygon, wkbTriangle:
		return KindPolygon
	case wkbMultiCurve:
		return KindMultiLineString
	case wkbMultiSurface, wkbPolyhedralSurface, wkbTIN:
		return KindMultiPolygon
	}
	if code > uint32(KindCollection) {
		return KindNull
	}
	return Kind(code)
}

// geometry reads one geometry, which must be of the kind wanted unless that is null.
func (r *wkbReader) geometry(want Kind, depth int) {
	code := r.header()
	kind, start := WKBKind(code), len(r.g.XY)
	switch {
	case kind == KindNull:
		r.fail("unknown geometry type %d", code)
	case want != KindNull && kind != want:
		r.fail("a %s holds a %s", want.Multi(), kind)
	case depth > MaxNesting:
		r.fail("collections nest more than %d deep", MaxNesting)
	case kind == KindPoint:
		r.vertices(1)
		if r.err == nil && math.IsNaN(r.g.XY[start].X) && math.IsNaN(r.g.XY[start].Y) {
			r.g.truncate(start)
		}
		r.g.EndPath(kind, start)
	case kind == KindLineString:
		r.curve(code)
		r.g.EndPath(kind, start)
	case kind == KindPolygon:
		r.polygon(code)
	default:
		member := kind.Member()
		if kind == KindCollection {
			member = KindNull
		}
		n := r.uint32()
		r.g.AddGroup(kind, int(n))
		for ; n > 0 && r.err == nil; n-- {
			r.geometry(member, depth+1)
		}
	}
}

func (r *wkbReader) polygon(code uint32) {
	n, kind := r.uint32(), KindPolygon
	if n == 0 {
		r.g.AddPath(KindPolygon)
	}
	for ; n > 0 && r.err == nil; n-- {
		ring, start := uint32(KindLineString), len(r.g.XY)
		if code == WKBCurvePolygon {
			ring = r.header()
		}
		r.curve(ring)
		if r.asWritten {
			r.g.Elements = append(r.g.Elements, Element{Kind: kind, N: uint32(len(r.g.XY) - start)})
		} else {
			r.g.EndPath(kind, start)
		}
		kind = KindHole
	}
}

// curve reads the vertices of a line string, circular string or compound curve.
func (r *wkbReader) curve(code uint32) {
	g, start := r.g, len(r.g.XY)
	switch code {
	case uint32(KindLineString):
		r.vertices(r.uint32())
	case WKBCircularString:
		r.vertices(r.uint32())
		if r.err == nil {
			r.curved = true
			if err := g.Stroke(start); err != nil {
				r.fail("%v", err)
			}
		}
	case WKBCompoundCurve:
		for n := r.uint32(); n > 0 && r.err == nil; n-- {
			joint, part := len(g.XY), r.header()
			if part == WKBCompoundCurve {
				r.fail("a compound curve holds another")
				return
			}
			r.curve(part)
			g.Splice(start, joint)
		}
	default:
		r.fail("geometry type %d is not a curve", code)
	}
}

func (r *wkbReader) vertices(n uint32) {
	g, start := r.g, len(r.g.XY)
	if !r.has(n, 8*(2+bits.OnesCount8(uint8(r.dims)))) {
		return
	}
	if start+int(n) > MaxVertices {
		r.fail("the geometry has more than %d vertices", MaxVertices)
		return
	}
	if r.dims == XY && !r.bigEndian {
		g.AppendXY(r.data[r.at:][:16*n])
		r.at += 16 * int(n)
		return
	}
	if r.dims.HasZ() {
		g.Z = fitOrdinates(g.Z, start, true)
	}
	if r.dims.HasM() {
		g.M = fitOrdinates(g.M, start, true)
	}
	for range n {
		g.XY = append(g.XY, Point{r.float(), r.float()})
		if r.dims.HasZ() {
			g.Z = append(g.Z, r.float())
		}
		if r.dims.HasM() {
			g.M = append(g.M, r.float())
		}
	}
}

// AppendXY adds vertices from pairs of little-endian doubles, as most binary
// formats hold them. EndPath then makes an element of them.
func (g *Geometry) AppendXY(pairs []byte) {
	start, n := len(g.XY), len(pairs)/16
	g.XY = slices.Grow(g.XY, n)[:start+n]
	points := g.XY[start:]
	for i := range points {
		pair := pairs[16*i:][:16]
		points[i] = Point{math.Float64frombits(binary.LittleEndian.Uint64(pair)), math.Float64frombits(binary.LittleEndian.Uint64(pair[8:]))}
	}
}
