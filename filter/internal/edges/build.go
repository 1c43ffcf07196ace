package edges

import (
	"math"
	"slices"

	"cartouche/sdo"
)

// A result is built as loose paths, with no groups, and then given its head by Finish.

// AddVertex extends the last path of dst by a point that is a fraction t of the
// way from vertex i of src to the next, and takes its Z and M from there.
func AddVertex(dst, src *sdo.Geometry, p sdo.Point, i int, t float64) {
	if len(src.Z)+len(src.M) > 0 {
		dst.Z, dst.M = addOrdinate(dst.Z, len(dst.XY), src.Z, i, t), addOrdinate(dst.M, len(dst.XY), src.M, i, t)
	}
	dst.XY = append(dst.XY, p)
	dst.Elements[len(dst.Elements)-1].N++
}

func addOrdinate(dst []float64, at int, src []float64, i int, t float64) []float64 {
	if len(src) == 0 {
		return dst
	}
	return append(pad(dst, at), ordinate(src, i, t))
}

// ordinate returns the value that is a fraction t of the way from value i to the next.
func ordinate(values []float64, i int, t float64) float64 {
	switch {
	case t == 1:
		return values[i+1]
	case t > 0:
		return values[i] + t*(values[i+1]-values[i])
	}
	return values[i]
}

func pad(values []float64, n int) []float64 {
	for len(values) < n {
		values = append(values, math.NaN())
	}
	return values
}

// AddRange adds the vertices from:to of src to dst as a loose path.
func AddRange(dst, src *sdo.Geometry, kind sdo.Kind, from, to int) {
	if len(src.Z) > 0 {
		dst.Z = append(pad(dst.Z, len(dst.XY)), src.Z[from:to]...)
	}
	if len(src.M) > 0 {
		dst.M = append(pad(dst.M, len(dst.XY)), src.M[from:to]...)
	}
	dst.AddPath(kind, src.XY[from:to]...)
}

// AddAll adds the paths of src to dst.
func AddAll(dst, src *sdo.Geometry) {
	from := 0
	for kind, xy := range src.Paths() {
		AddRange(dst, src, kind, from, from+len(xy))
		from += len(xy)
	}
}

// Finish makes a geometry of loose paths: a single, a multi-geometry or a
// collection, or else an empty one of the kind given. Multi asks for a
// multi-geometry even of one member.
func Finish(g *sdo.Geometry, empty sdo.Kind, multi bool) {
	head := sdo.Element{Kind: empty}
	for i := range g.Elements {
		e := &g.Elements[i]
		if e.Dims = sdo.XY; e.Kind == sdo.KindHole {
			continue
		}
		if head.N++; head.N == 1 {
			head.Kind = e.Kind.Multi()
		} else if head.Kind != e.Kind.Multi() {
			head.Kind = sdo.KindCollection
		}
	}
	if head.N != 1 || multi {
		g.Elements = slices.Insert(g.Elements, 0, head)
	}
	dims := sdo.XY
	if len(g.Z) > 0 {
		dims |= sdo.XYZ
	}
	if len(g.M) > 0 {
		dims |= sdo.XYM
	}
	g.SetDims(dims)
}

// Areas returns a copy of the polygons of g. Multi is as for Finish.
func Areas(g *sdo.Geometry, multi bool) (areas sdo.Geometry) {
	Polygons(g, func(polygon sdo.Geometry) { AddAll(&areas, &polygon) })
	Finish(&areas, sdo.KindPolygon, multi)
	return areas
}

// Polygons calls visit with each polygon of g, which shares its memory.
func Polygons(g *sdo.Geometry, visit func(polygon sdo.Geometry)) {
	for part := range g.Parts() {
		if part.Kind() == sdo.KindPolygon {
			visit(part)
		}
	}
}
