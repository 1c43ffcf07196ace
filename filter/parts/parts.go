// Package parts takes geometries apart and puts them together, by the rules of PostGIS.
// It moves no vertex, and keeps Z and M.
//
// A function that has a dst builds its result in that memory, which must be null and
// none of its inputs. What an iterator yields shares the memory of its geometry.
package parts

import (
	"iter"
	"slices"

	"cartouche/sdo"
)

// slice returns some elements of g, and their vertices.
func slice(g *sdo.Geometry, elements []sdo.Element, from, to int) sdo.Geometry {
	if elements[0].Dims != g.Dims() {
		elements = slices.Clone(elements)
		elements[0].Dims = g.Dims()
	}
	part := sdo.Geometry{Elements: slices.Clip(elements)}
	Share(&part, g, from, to)
	return part
}

// Share makes the vertices from:to of g those of dst, with no copy.
func Share(dst, g *sdo.Geometry, from, to int) {
	dst.XY, dst.Z, dst.M = g.XY[from:to:to], g.Z[min(from, len(g.Z)):min(to, len(g.Z))], g.M[min(from, len(g.M)):min(to, len(g.M))]
}

// skip returns the element and the vertex that follow the geometry that starts at these.
func skip(g *sdo.Geometry, element, vertex int) (int, int) {
	for open := 1; open > 0 || element < len(g.Elements) && g.Elements[element].Kind == sdo.KindHole; element++ {
		e := g.Elements[element]
		if e.Kind != sdo.KindHole {
			open--
		}
		if e.Kind.IsGroup() {
			open += int(e.N)
		} else {
			vertex += int(e.N)
		}
	}
	return element, vertex
}

// Members yields the members of a multi-geometry or a collection, the empty ones too,
// or else g itself.
func Members(g *sdo.Geometry) iter.Seq[sdo.Geometry] {
	return func(yield func(sdo.Geometry) bool) {
		if !g.Kind().IsGroup() {
			yield(*g)
			return
		}
		for first, from := 1, 0; first < len(g.Elements); {
			next, to := skip(g, first, from)
			if !yield(slice(g, g.Elements[first:next], from, to)) {
				return
			}
			first, from = next, to
		}
	}
}

// Leaves yields the points, lines and polygons of g, the empty ones too. With each comes
// its number, from 1, in each group around it, in a slice that is used again.
func Leaves(g *sdo.Geometry) iter.Seq2[[]int64, sdo.Geometry] {
	return func(yield func([]int64, sdo.Geometry) bool) { leaves(g, make([]int64, 0, 4), yield) }
}

func leaves(g *sdo.Geometry, path []int64, yield func([]int64, sdo.Geometry) bool) bool {
	if !g.Kind().IsGroup() {
		return yield(path, *g)
	}
	path = append(path, 0)
	for member := range Members(g) {
		path[len(path)-1]++
		if !leaves(&member, path, yield) {
			return false
		}
	}
	return true
}

// Paths yields each point, line and ring of g, the empty ones too, with its kind. A ring
// comes as a line string.
func Paths(g *sdo.Geometry) iter.Seq2[sdo.Kind, sdo.Geometry] {
	return func(yield func(sdo.Kind, sdo.Geometry) bool) {
		from := 0
		for i, e := range g.Elements {
			if e.Kind.IsGroup() {
				continue
			}
			head := g.Elements[i : i+1]
			if e.Kind.IsRing() {
				head = []sdo.Element{{Kind: sdo.KindLineString, Dims: g.Dims(), N: e.N}}
			}
			if !yield(e.Kind, slice(g, head, from, from+int(e.N))) {
				return
			}
			from += int(e.N)
		}
	}
}

// Stretch returns the vertices from:to of g as a point or a line string.
func Stretch(g *sdo.Geometry, kind sdo.Kind, from, to int) sdo.Geometry {
	return slice(g, []sdo.Element{{Kind: kind, Dims: g.Dims(), N: uint32(to - from)}}, from, to)
}

// Append adds a geometry to the end of dst, which becomes that geometry if it is null. It
// does not count it as a member of any group.
func Append(dst, g *sdo.Geometry) {
	first := len(dst.Elements)
	dims := dst.Dims() | g.Dims()
	dst.SetDims(dims)
	dst.Elements = append(dst.Elements, g.Elements...)
	dst.XY, dst.Z, dst.M = append(dst.XY, g.XY...), append(dst.Z, g.Z...), append(dst.M, g.M...)
	dst.Elements[first].Dims = sdo.XY
	dst.SetDims(dims)
}

// Add adds a member to dst, which is a group.
func Add(dst, member *sdo.Geometry) {
	dst.Elements[0].N++
	Append(dst, member)
}

// Fewest returns how many vertices a path of a kind needs.
func Fewest(kind sdo.Kind) int {
	if kind.IsRing() {
		return 4
	}
	return int(kind)
}

// Empty sets dst to an empty geometry of a kind.
func Empty(dst *sdo.Geometry, kind sdo.Kind, dims sdo.Dims) {
	dst.Reset()
	dst.Elements = append(dst.Elements, sdo.Element{Kind: kind, Dims: dims})
}

// Redraw sets dst to g with each path drawn anew. Draw is to extend the last element of
// dst, which is empty and has the path's kind, and reports whether that stays. A shell
// takes its holes with it, and the last member of a group the group. An empty group
// counts as an empty line. If nothing stays, dst is empty.
func Redraw(dst, g *sdo.Geometry, draw func(kind sdo.Kind, path *sdo.Geometry) bool) {
	if !redraw(dst, g, draw) {
		Empty(dst, g.Kind(), g.Dims())
	}
	dst.SetDims(g.Dims())
}

func redraw(dst, g *sdo.Geometry, draw func(sdo.Kind, *sdo.Geometry) bool) bool {
	head := len(dst.Elements)
	if g.Kind().IsGroup() && g.Elements[0].N == 0 {
		stays := redraw(dst, new(Stretch(g, sdo.KindLineString, 0, 0)), draw)
		if stays {
			dst.Elements[head].Kind = g.Kind()
		}
		return stays
	}
	if g.Kind().IsGroup() {
		dst.AddGroup(g.Kind(), 0)
		for member := range Members(g) {
			if redraw(dst, &member, draw) {
				dst.Elements[head].N++
			}
		}
		if dst.Elements[head].N == 0 {
			dst.Elements = dst.Elements[:head]
		}
		return len(dst.Elements) > head
	}
	for kind, path := range Paths(g) {
		elements, vertices := len(dst.Elements), len(dst.XY)
		dst.AddPath(kind)
		if draw(kind, &path) {
			continue
		}
		dst.Elements, dst.XY = dst.Elements[:elements], dst.XY[:vertices]
		dst.Z, dst.M = dst.Z[:min(vertices, len(dst.Z))], dst.M[:min(vertices, len(dst.M))]
		if kind != sdo.KindHole {
			return false
		}
	}
	return true
}
