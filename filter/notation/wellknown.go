package notation

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"

	"cartouche/filter/parts"
	"cartouche/sdo"
)

// WKT appends ISO's well-known text.
func (w *Writer) WKT(g *sdo.Geometry) { w.tagged(g, false) }

// EWKT appends PostGIS's own text, which starts with an SRID other than 0.
func (w *Writer) EWKT(g *sdo.Geometry, srid int) {
	if srid != 0 {
		w.put("SRID=", strconv.Itoa(srid), ";")
	}
	w.tagged(g, true)
}

func (w *Writer) tagged(g *sdo.Geometry, extended bool) {
	w.put(strings.ToUpper(g.Kind().String()))
	dims := [...]string{sdo.XYZ: " Z ", sdo.XYM: " M ", sdo.XYZM: " ZM "}[g.Dims()]
	if extended {
		dims = [...]string{sdo.XYM: "M", sdo.XYZM: ""}[g.Dims()]
	}
	w.put(dims)
	if g.Elements[0].N == 0 && !strings.HasSuffix(dims, " ") {
		w.put(" ")
	}
	w.body(g, extended)
}

func (w *Writer) body(g *sdo.Geometry, extended bool) {
	if g.Elements[0].N == 0 {
		w.put("EMPTY")
		return
	}
	spaced := layout{within: " ", between: ",", measures: true}
	w.put("(")
	if g.Kind() < sdo.KindPolygon {
		w.vertices(g, spaced)
	} else {
		w.each(g, ",", func(part *sdo.Geometry) {
			switch {
			case g.Kind() == sdo.KindCollection:
				w.tagged(part, extended)
			case g.Kind() == sdo.KindMultiPoint && extended && !part.IsEmpty():
				w.vertices(part, spaced)
			default:
				w.body(part, extended)
			}
		})
	}
	w.put(")")
}

// Binary is a form of well-known binary.
type Binary struct {
	BigEndian bool
	// Extended asks for PostGIS's own form, which has the SRID unless that is 0.
	Extended bool
	SRID     int
}

// Append appends a geometry.
func (b Binary) Append(dst []byte, g *sdo.Geometry) []byte {
	if !b.Extended && !b.BigEndian && g.Dims() == sdo.XY && !g.IsEmpty() {
		return g.AppendWKB(dst)
	}
	var order binary.AppendByteOrder = binary.LittleEndian
	mark := byte(1)
	if b.BigEndian {
		order, mark = binary.BigEndian, 0
	}
	code := uint32(g.Kind()) + 1000*uint32(g.Dims())
	if b.Extended {
		const hasZ, hasM, hasSRID = 1 << 31, 1 << 30, 1 << 29
		code = uint32(g.Kind()) | [...]uint32{0, hasZ, hasM, hasZ | hasM}[g.Dims()] | hasSRID*uint32(min(b.SRID, 1))
	}
	dst = order.AppendUint32(append(dst, mark), code)
	if b.Extended && b.SRID != 0 {
		dst = order.AppendUint32(dst, uint32(b.SRID))
	}
	switch kind := g.Kind(); {
	case kind.IsGroup():
		b.SRID = 0
		dst = order.AppendUint32(dst, g.Elements[0].N)
		for member := range parts.Members(g) {
			dst = b.Append(dst, &member)
		}
		return dst
	case kind == sdo.KindPolygon && g.IsEmpty():
		return order.AppendUint32(dst, 0)
	case kind == sdo.KindPolygon:
		dst = order.AppendUint32(dst, uint32(len(g.Elements)))
	case kind == sdo.KindPoint && g.IsEmpty():
		const nan = 0x7ff8 << 48
		for range 2 + (g.Dims()+1)/2 {
			dst = order.AppendUint64(dst, nan)
		}
	}
	for kind, path := range parts.Paths(g) {
		if kind != sdo.KindPoint {
			dst = order.AppendUint32(dst, uint32(len(path.XY)))
		}
		if !b.BigEndian && g.Dims() == sdo.XY {
			dst = sdo.AppendPairs(dst, path.XY)
			continue
		}
		for i, p := range path.XY {
			dst = order.AppendUint64(order.AppendUint64(dst, math.Float64bits(p.X)), math.Float64bits(p.Y))
			for _, values := range [2][]float64{path.Z, path.M} {
				if len(values) > 0 {
					dst = order.AppendUint64(dst, math.Float64bits(values[i]))
				}
			}
		}
	}
	return dst
}
