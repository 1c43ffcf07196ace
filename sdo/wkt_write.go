package sdo

import "cartouche/internal/decimal"

var (
	wktNames = [...]string{KindPoint: "POINT", KindLineString: "LINESTRING", KindPolygon: "POLYGON",
		KindMultiPoint: "MULTIPOINT", KindMultiLineString: "MULTILINESTRING", KindMultiPolygon: "MULTIPOLYGON",
		KindCollection: "GEOMETRYCOLLECTION"}
	wktDims = [...]string{XY: " ", XYZ: " Z ", XYM: " M ", XYZM: " ZM "}
)

// String returns the geometry as WKT; a null geometry is the empty string.
func (g Geometry) String() string { return string(g.AppendWKT(nil)) }

// AppendWKT appends ISO WKT, with the fewest digits that read back exactly.
func (g *Geometry) AppendWKT(dst []byte) []byte {
	if g.IsNull() {
		return dst
	}
	w := wktWriter{g: g}
	return w.tagged(dst)
}

type wktWriter struct {
	g               *Geometry
	element, vertex int
}

func (w *wktWriter) tagged(dst []byte) []byte {
	dst = append(dst, wktNames[w.g.Elements[w.element].Kind]...)
	return w.body(append(dst, wktDims[w.g.Dims()]...))
}

func (w *wktWriter) body(dst []byte) []byte {
	e := w.g.Elements[w.element]
	switch {
	case e.Kind == KindPolygon && (e.N > 0 || w.isHole(w.element+1)):
		dst = w.path(append(dst, '('))
		for w.isHole(w.element) {
			dst = w.path(append(dst, ','))
		}
		return append(dst, ')')
	case !e.Kind.IsGroup() || e.N == 0:
		return w.path(dst)
	}
	w.element++
	separator := byte('(')
	for range e.N {
		dst, separator = append(dst, separator), ','
		if e.Kind == KindCollection {
			dst = w.tagged(dst)
		} else {
			dst = w.body(dst)
		}
	}
	return append(dst, ')')
}

func (w *wktWriter) isHole(element int) bool {
	return element < len(w.g.Elements) && w.g.Elements[element].Kind == KindHole
}

func (w *wktWriter) path(dst []byte) []byte {
	g, from := w.g, w.vertex
	w.vertex += int(g.Elements[w.element].N)
	w.element++
	if from == w.vertex {
		return append(dst, "EMPTY"...)
	}
	separator := byte('(')
	for i := from; i < w.vertex; i++ {
		dst = decimal.Append(append(dst, separator), g.XY[i].X)
		dst = decimal.Append(append(dst, ' '), g.XY[i].Y)
		if len(g.Z) > 0 {
			dst = decimal.Append(append(dst, ' '), g.Z[i])
		}
		if len(g.M) > 0 {
			dst = decimal.Append(append(dst, ' '), g.M[i])
		}
		separator = ','
	}
	return append(dst, ')')
}
