package sdo

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// MarshalBinary returns the geometry as WKB.
func (g Geometry) MarshalBinary() ([]byte, error) { return g.AppendWKB(nil), nil }

// AppendWKB appends little-endian ISO WKB. An empty point has NaN for every
// ordinate, and a null geometry adds nothing.
func (g *Geometry) AppendWKB(dst []byte) []byte {
	const quietNaN = 0x7ff8 << 48
	le, dims, vertex := binary.LittleEndian, g.Dims(), 0
	for i, e := range g.Elements {
		if e.Kind != KindHole {
			dst = le.AppendUint32(append(dst, 1), uint32(e.Kind)+1000*uint32(dims))
		}
		if e.Kind == KindPolygon {
			rings := 1 + g.Holes(i)
			if rings == 1 && e.N == 0 {
				dst = le.AppendUint32(dst, 0)
				continue
			}
			dst = le.AppendUint32(dst, uint32(rings))
		}
		if e.Kind != KindPoint {
			dst = le.AppendUint32(dst, e.N)
		} else if e.N == 0 {
			for range 2 + bits.OnesCount8(uint8(dims)) {
				dst = le.AppendUint64(dst, quietNaN)
			}
		}
		if e.Kind.IsGroup() {
			continue
		}
		end := vertex + int(e.N)
		if dims == XY {
			dst, vertex = AppendPairs(dst, g.XY[vertex:end]), end
		}
		for ; vertex < end; vertex++ {
			dst = AppendPairs(dst, g.XY[vertex:vertex+1])
			if dims.HasZ() {
				dst = le.AppendUint64(dst, math.Float64bits(g.Z[vertex]))
			}
			if dims.HasM() {
				dst = le.AppendUint64(dst, math.Float64bits(g.M[vertex]))
			}
		}
	}
	return dst
}

// Holes counts the inner rings that follow an element.
func (g *Geometry) Holes(element int) int {
	n := 0
	for element+1+n < len(g.Elements) && g.Elements[element+1+n].Kind == KindHole {
		n++
	}
	return n
}

// AppendPairs appends points as pairs of little-endian doubles.
func AppendPairs(dst []byte, points []Point) []byte {
	start := len(dst)
	dst = slices.Grow(dst, 16*len(points))[:start+16*len(points)]
	for i, p := range points {
		pair := dst[start+16*i:][:16]
		binary.LittleEndian.PutUint64(pair, math.Float64bits(p.X))
		binary.LittleEndian.PutUint64(pair[8:], math.Float64bits(p.Y))
	}
	return dst
}
