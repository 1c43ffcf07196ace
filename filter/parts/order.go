package parts

import (
	"cmp"
	"slices"

	"cartouche/filter/internal/edges"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

// reverse turns the vertices from:to of g round.
func reverse(g *sdo.Geometry, from, to int) {
	slices.Reverse(g.XY[from:to])
	slices.Reverse(g.Z[min(from, len(g.Z)):min(to, len(g.Z))])
	slices.Reverse(g.M[min(from, len(g.M)):min(to, len(g.M))])
}

func reverseWhere(g *sdo.Geometry, wrong func(sdo.Kind, []sdo.Point) bool) {
	from := 0
	for kind, xy := range g.Paths() {
		if wrong(kind, xy) {
			reverse(g, from, from+len(xy))
		}
		from += len(xy)
	}
}

// Reverse turns each line and ring of g round, in place.
func Reverse(g *sdo.Geometry) { reverseWhere(g, func(sdo.Kind, []sdo.Point) bool { return true }) }

// misturned reports whether a path is a shell that does not wind as asked, or a hole that does.
// A ring with no area counts as clockwise.
func misturned(kind sdo.Kind, xy []sdo.Point, clockwise bool) bool {
	return kind.IsRing() && planar.RingArea(xy) > 0 == (clockwise == (kind == sdo.KindPolygon))
}

// Wind makes the shells of g run clockwise or the other way, and its holes against them, in place.
func Wind(g *sdo.Geometry, clockwise bool) {
	reverseWhere(g, func(kind sdo.Kind, xy []sdo.Point) bool { return misturned(kind, xy, clockwise) })
}

// IsWound reports whether Wind would change nothing.
func IsWound(g *sdo.Geometry, clockwise bool) bool {
	for kind, xy := range g.Paths() {
		if misturned(kind, xy, clockwise) {
			return false
		}
	}
	return true
}

// IsClosed reports whether no part of g is empty, and each of its paths ends at the place and the
// height at which it starts.
func IsClosed(g *sdo.Geometry) bool {
	for _, path := range Paths(g) {
		last := len(path.XY) - 1
		if last < 0 || path.XY[0] != path.XY[last] || len(path.Z) > 0 && path.Z[0] != path.Z[last] {
			return false
		}
	}
	return !slices.ContainsFunc(g.Elements, func(e sdo.Element) bool { return e.N == 0 })
}

// StartAt makes a closed path, the vertices from:to of g, start at one of them, in place.
func StartAt(g *sdo.Geometry, from, to, start int) {
	if start == from {
		return
	}
	reverse(g, from, start)
	reverse(g, start, to-1)
	reverse(g, from, to-1)
	g.XY[to-1] = g.XY[from]
	for _, values := range [][]float64{g.Z, g.M} {
		if len(values) > 0 {
			values[to-1] = values[from]
		}
	}
}

// Normalize sets dst to the form that g shares with all that differ from it only in the
// order of members, holes and vertices. Rings start at their least vertex, shells run
// clockwise, lines leave their lesser end, and members and holes descend.
func Normalize(dst, g *sdo.Geometry) {
	var pieces []sdo.Geometry
	if g.Kind().IsGroup() {
		for member := range Members(g) {
			pieces = append(pieces, sdo.Geometry{})
			Normalize(&pieces[len(pieces)-1], &member)
		}
		slices.SortStableFunc(pieces, descending)
		dst.Elements = append(dst.Elements, g.Elements[0])
	} else {
		for kind, path := range Paths(g) {
			pieces = append(pieces, normalPath(kind, &path))
		}
		slices.SortStableFunc(pieces[1:], descending)
	}
	for i := range pieces {
		Append(dst, &pieces[i])
	}
}

func normalPath(kind sdo.Kind, path *sdo.Geometry) sdo.Geometry {
	g, n := path.Clone(), len(path.XY)
	g.Elements[0].Kind = kind
	if n > 1 && g.XY[0] == g.XY[n-1] {
		StartAt(&g, 0, n, edges.Least(g.XY))
		if n > 3 && planar.RingArea(g.XY) > 0 != (kind == sdo.KindHole) {
			Reverse(&g)
		}
		return g
	}
	Reverse(&g)
	if slices.CompareFunc(g.XY, path.XY, edges.Compare) >= 0 {
		Reverse(&g)
	}
	return g
}

// descending orders by kind, and then by vertices, of which a path with more is the greater.
func descending(a, b sdo.Geometry) int {
	rank := [...]int{sdo.KindMultiPoint: 1, sdo.KindLineString: 2, sdo.KindMultiLineString: 3,
		sdo.KindPolygon: 4, sdo.KindMultiPolygon: 5, sdo.KindCollection: 6, sdo.KindHole: 7}
	if a.Kind() != b.Kind() {
		return rank[b.Kind()] - rank[a.Kind()]
	}
	if a.Kind().IsGroup() {
		return slices.CompareFunc(slices.Collect(Members(&a)), slices.Collect(Members(&b)), descending)
	}
	return cmp.Or(cmp.Compare(b.Elements[0].N, a.Elements[0].N), slices.CompareFunc(b.XY, a.XY, edges.Compare))
}
