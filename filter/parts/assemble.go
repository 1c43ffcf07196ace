package parts

import (
	"errors"
	"fmt"
	"slices"

	"cartouche/filter/internal/edges"
	"cartouche/sdo"
)

// Collect sets dst to a multi-geometry of single geometries of one kind, and to a
// collection of any others. It passes over nulls, and leaves dst null if all are.
func Collect(dst *sdo.Geometry, all []sdo.Geometry) error {
	for i := range all {
		g := &all[i]
		kind := sdo.KindCollection
		switch {
		case g.IsNull():
			continue
		case !g.Kind().IsGroup():
			kind = g.Kind().Multi()
		case depth(g) >= sdo.MaxNesting:
			return fmt.Errorf("collections may be nested %d deep at most", sdo.MaxNesting)
		}
		if dst.IsNull() {
			dst.AddGroup(kind, 0)
		} else if dst.Kind() != kind {
			dst.Elements[0].Kind = sdo.KindCollection
		}
		Add(dst, g)
	}
	return nil
}

// depth counts the groups around the innermost part of g.
func depth(g *sdo.Geometry) (most int) {
	if g.Kind() != sdo.KindCollection {
		return 1
	}
	for member := range Members(g) {
		most = max(most, depth(&member))
	}
	return most + 1
}

// MakeLine sets dst to the line through some points, multi-points and lines, and passes
// over all else. A line that starts where the last one ended does not repeat that vertex.
// With none of them, dst stays null.
func MakeLine(dst *sdo.Geometry, all []sdo.Geometry) {
	dims := sdo.XY
	for i := range all {
		g := &all[i]
		kind := g.Kind()
		if kind != sdo.KindPoint && kind != sdo.KindLineString && kind != sdo.KindMultiPoint && kind != sdo.KindMultiLineString {
			continue
		}
		if dst.IsNull() {
			dst.AddPath(sdo.KindLineString)
		}
		dims |= g.Dims()
		from := 0
		for kind, xy := range g.Paths() {
			for k, p := range xy {
				if k > 0 || kind == sdo.KindPoint || dst.IsEmpty() || dst.XY[len(dst.XY)-1] != p {
					edges.AddVertex(dst, g, p, from+k, 0)
				}
			}
			from += len(xy)
		}
	}
	Force(dst, dims, 0, 0)
}

// Force gives g these ordinates, in place. A vertex that has no Z or M gets z or m.
func Force(g *sdo.Geometry, dims sdo.Dims, z, m float64) {
	g.SetDims(dims)
	fill := func(values []float64, absent float64) {
		for i, v := range values {
			if v != v {
				values[i] = absent
			}
		}
	}
	fill(g.Z, z)
	fill(g.M, m)
}

// MakePolygon sets dst to the polygon of some closed lines, of which the first is its shell.
func MakePolygon(dst *sdo.Geometry, rings []sdo.Geometry) error {
	kind := sdo.KindPolygon
	for i := range rings {
		ring := &rings[i]
		switch {
		case ring.Kind() != sdo.KindLineString:
			return fmt.Errorf("a ring is made of a LineString, not of a %s", ring.Kind())
		case len(ring.XY) < 4:
			return errors.New("a ring needs at least four vertices")
		case ring.XY[0] != ring.XY[len(ring.XY)-1]:
			return errors.New("a ring must end where it starts")
		}
		Append(dst, ring)
		dst.Elements[i].Kind, kind = kind, sdo.KindHole
	}
	return nil
}

// Multi sets dst to g as a multi-geometry, unless it is a group already.
func Multi(dst, g *sdo.Geometry) {
	if g.Kind().IsGroup() {
		dst.Set(g)
		return
	}
	Empty(dst, g.Kind().Multi(), g.Dims())
	if !g.IsEmpty() {
		Add(dst, g)
	}
}

// Extract sets dst to the points, the lines or the polygons of g: a multi-geometry if g is a
// group. KindNull asks for those of the highest dimension.
func Extract(dst, g *sdo.Geometry, kind sdo.Kind) {
	if !g.Kind().IsGroup() {
		if kind == sdo.KindNull || kind == g.Kind() {
			dst.Set(g)
		} else {
			Empty(dst, kind, g.Dims())
		}
		return
	}
	if kind == sdo.KindNull {
		for _, leaf := range Leaves(g) {
			kind = max(kind, leaf.Kind())
		}
	}
	if kind == sdo.KindNull {
		Empty(dst, sdo.KindCollection, g.Dims())
		return
	}
	Empty(dst, kind.Multi(), g.Dims())
	for part := range g.Parts() {
		if part.Kind() == kind {
			Add(dst, &part)
		}
	}
}

// Homogenize sets dst to the simplest form of g: a single geometry, a multi-geometry, or a
// collection with one of those for each dimension.
func Homogenize(dst, g *sdo.Geometry) {
	var found []sdo.Geometry
	for kind := sdo.KindPoint; kind <= sdo.KindPolygon; kind++ {
		var some sdo.Geometry
		Extract(&some, g, kind)
		if !some.IsEmpty() {
			Unwrap(&some)
			found = append(found, some)
		}
	}
	if len(found) == 1 {
		dst.Set(&found[0])
		return
	}
	Empty(dst, g.Kind(), g.Dims())
	for i := range found {
		Add(dst, &found[i])
	}
}

// Unwrap makes a group of one member that member, in place.
func Unwrap(g *sdo.Geometry) {
	if g.Kind().IsGroup() && g.Elements[0].N == 1 {
		g.Elements[1].Dims = g.Dims()
		g.Elements = slices.Delete(g.Elements, 0, 1)
	}
}

// Points sets dst to the multi-point of all the vertices of g.
func Points(dst, g *sdo.Geometry) {
	dst.Set(g)
	dst.Elements = slices.Grow(dst.Elements[:0], 1+len(g.XY))[:1+len(g.XY)]
	for i := range dst.Elements {
		dst.Elements[i] = sdo.Element{Kind: sdo.KindPoint, N: 1}
	}
	dst.Elements[0] = sdo.Element{Kind: sdo.KindMultiPoint, Dims: g.Dims(), N: uint32(len(g.XY))}
}

// Rectangle sets dst to the polygon of a box, clockwise from its south-west corner. It
// has five vertices even if the box has no area.
func Rectangle(dst *sdo.Geometry, b sdo.Box) {
	corner := sdo.Point{X: b.MinX, Y: b.MinY}
	dst.AddPath(sdo.KindPolygon, corner, sdo.Point{X: b.MinX, Y: b.MaxY}, sdo.Point{X: b.MaxX, Y: b.MaxY},
		sdo.Point{X: b.MaxX, Y: b.MinY}, corner)
}

// Envelope is Rectangle, but gives a line or a point for a box with no area.
func Envelope(dst *sdo.Geometry, b sdo.Box) {
	low, high := sdo.Point{X: b.MinX, Y: b.MinY}, sdo.Point{X: b.MaxX, Y: b.MaxY}
	switch {
	case low == high:
		dst.AddPath(sdo.KindPoint, low)
	case low.X == high.X || low.Y == high.Y:
		dst.AddPath(sdo.KindLineString, low, high)
	default:
		Rectangle(dst, b)
	}
}

// Boundary sets dst to the rings of polygons, and to the ends of lines at which an odd
// number of them stop.
func Boundary(dst, g *sdo.Geometry) {
	switch g.Kind() {
	case sdo.KindPoint, sdo.KindMultiPoint:
		Empty(dst, g.Kind(), g.Dims())
	case sdo.KindLineString, sdo.KindMultiLineString:
		looseEnds(dst, g)
	case sdo.KindPolygon, sdo.KindMultiPolygon:
		Empty(dst, sdo.KindMultiLineString, g.Dims())
		for _, ring := range Paths(g) {
			if !ring.IsEmpty() {
				Add(dst, &ring)
			}
		}
		Unwrap(dst)
	default:
		var all, one sdo.Geometry
		Empty(&all, sdo.KindCollection, g.Dims())
		for member := range Members(g) {
			one.Reset()
			Boundary(&one, &member)
			Add(&all, &one)
		}
		Homogenize(dst, &all)
	}
}

// looseEnds keeps PostGIS's order, in which the last end so far takes the place of one that is met again.
func looseEnds(dst, lines *sdo.Geometry) {
	var ends []int
	places, from := map[sdo.Point]int{}, 0
	for _, xy := range lines.Paths() {
		for _, end := range [2]int{from, from + len(xy) - 1} {
			at, met := places[lines.XY[end]]
			if !met {
				places[lines.XY[end]], ends = len(ends), append(ends, end)
				continue
			}
			last := ends[len(ends)-1]
			ends[at], places[lines.XY[last]] = last, at
			ends = ends[:len(ends)-1]
			delete(places, lines.XY[end])
		}
		from += len(xy)
	}
	Empty(dst, sdo.KindMultiPoint, lines.Dims())
	for _, end := range ends {
		Add(dst, new(Stretch(lines, sdo.KindPoint, end, end+1)))
	}
}
