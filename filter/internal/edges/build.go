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
	dst.Z, dst.M = addOrdinate(dst.Z, len(dst.XY), src.Z, i, t), addOrdinate(dst.M, len(dst.XY), src.M, i, t)
	dst.XY = append(dst.XY, p)
	dst.Elements[len(dst.Elements)-1].N++
}

func addOrdinate(dst []float64, at int, src []float64, i int, t float64) []float64 {
	if len(src) == 0 {
		return dst
	}
	v := src[i]
	if t == 1 {
		v = src[i+1]
	} else if t > 0 {
		v += t * (src[i+1] - v)
	}
	return append(pad(dst, at), v)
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

// Polygons calls visit with each polygon of g, which shares its memory.
func Polygons(g *sdo.Geometry, visit func(polygon sdo.Geometry)) {
	from := 0
	for i := 0; i < len(g.Elements); {
		first, to := i, from
		if e := g.Elements[i]; !e.Kind.IsGroup() {
			to += int(e.N)
		}
		for i++; i < len(g.Elements) && g.Elements[i].Kind == sdo.KindHole; i++ {
			to += int(g.Elements[i].N)
		}
		if g.Elements[first].Kind == sdo.KindPolygon && to > from {
			visit(sdo.Geometry{Elements: g.Elements[first:i], XY: g.XY[from:to],
				Z: g.Z[min(from, len(g.Z)):min(to, len(g.Z))], M: g.M[min(from, len(g.M)):min(to, len(g.M))]})
		}
		from = to
	}
}

// Drape gives the vertices of dst, from the one numbered first on, the Z and M
// of the edges of src that they lie on. It keeps values that dst already has,
// and leaves NaN where there is no such edge.
func Drape(dst *sdo.Geometry, first int, src *sdo.Geometry) {
	if len(src.Z)+len(src.M) == 0 {
		return
	}
	var tree Tree
	var found []Segment
	var one []float64
	tree.Reset(src)
	reach := 1024 * resolution(src.Box()) // for the rounding of crossings
	for v := first; v < len(dst.XY); v++ {
		p, nearest, least := dst.XY[v], -1, reach
		found = tree.Search(found, sdo.Box{MinX: p.X - reach, MinY: p.Y - reach, MaxX: p.X + reach, MaxY: p.Y + reach})
		for _, s := range found {
			if d := Distance(src.XY[s.At], src.XY[s.At+1], p); d < least {
				nearest, least = int(s.At), d
			}
		}
		fill := func(values, from []float64) []float64 {
			if len(from) == 0 {
				return values
			}
			if values = pad(values, len(dst.XY)); nearest >= 0 && math.IsNaN(values[v]) {
				one = addOrdinate(one[:0], 0, from, nearest, Along(src.XY[nearest], src.XY[nearest+1], p))
				values[v] = one[0]
			}
			return values
		}
		dst.Z, dst.M = fill(dst.Z, src.Z), fill(dst.M, src.M)
	}
}

// resolution returns the widest gap between floats in a box, a power of two.
func resolution(b sdo.Box) float64 {
	_, exponent := math.Frexp(max(-b.MinX, -b.MinY, b.MaxX, b.MaxY))
	return max(math.Ldexp(1, exponent-53), math.SmallestNonzeroFloat64)
}
