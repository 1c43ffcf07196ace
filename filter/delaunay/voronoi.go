package delaunay

import (
	"context"
	"math"
	"slices"

	"cartouche/filter/internal/edges"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

// frameOf returns the box that a Voronoi diagram fills: that of the sites with its longer
// side for a margin, and another.
func (m *mesh) frameOf(other sdo.Box) sdo.Box {
	box := sdo.BoxOf(m.sites)
	return edges.Grown(box, max(box.MaxX-box.MinX, box.MaxY-box.MinY)).Union(other)
}

// corner returns the Voronoi vertex on the left of a half, the same for each half of its
// triangle. There is none outside the hull, or if it is too far to compute.
func (m *mesh) corner(h int32) (at sdo.Point, ok bool) {
	if !m.inner(h) {
		return at, false
	}
	h = min(h, m.onward(h), m.onward(m.onward(h)))
	at = edges.Circumcentre(m.from(h), m.to(h), m.to(m.onward(h)))
	return at, math.Abs(at.X)+math.Abs(at.Y) <= math.MaxFloat64
}

// border returns the ends of the Voronoi edge across an edge, if any of it is in a frame.
func (m *mesh) border(h int32, frame sdo.Box) (ends [2]sdo.Point, ok bool) {
	m.watch.Spend(4)
	a, b := m.from(h), m.to(h)
	middle, left := edges.Between(a, b, 0.5), sdo.Point{X: a.Y - b.Y, Y: b.X - a.X}
	for k, way := range [2]sdo.Point{left, {X: -left.X, Y: -left.Y}} {
		at, found := m.corner(h ^ int32(k))
		switch {
		case found && frame.Holds(at):
			ends[k] = at
		case found && (at.X-middle.X)*way.X+(at.Y-middle.Y)*way.Y < 0: // it is beyond the other end
			return ends, false
		default:
			ends[k] = exit(middle, way, frame)
		}
	}
	return ends, ends[0] != ends[1]
}

// exit returns where a ray from inside a frame leaves it.
func exit(from, way sdo.Point, frame sdo.Box) sdo.Point {
	side := sdo.Point{X: frame.MaxX, Y: frame.MaxY}
	if way.X < 0 {
		side.X = frame.MinX
	}
	if way.Y < 0 {
		side.Y = frame.MinY
	}
	x, y := math.Abs((side.X-from.X)/way.X), math.Abs((side.Y-from.Y)/way.Y)
	if x < y {
		side.Y = from.Y + x*way.Y
	} else if y < x {
		side.X = from.X + y*way.X
	}
	return side
}

// VoronoiLines sets dst to the multi-line of the borders between the cells of VoronoiPolygons.
func VoronoiLines(ctx context.Context, dst, g *sdo.Geometry, tolerance float64, extent sdo.Box) (err error) {
	defer edges.Catch(&err)
	m := triangulate(ctx, g, tolerance)
	m.eachBorder(m.frameOf(extent), func(_ int32, ends [2]sdo.Point) { dst.AddPath(sdo.KindLineString, ends[:]...) })
	edges.Finish(dst, sdo.KindMultiLineString, true)
	return nil
}

func (m *mesh) eachBorder(frame sdo.Box, visit func(h int32, ends [2]sdo.Point)) {
	for h := int32(0); int(h) < len(m.halves); h += 2 {
		if m.halves[h].site == gone {
			continue
		}
		if ends, ok := m.border(h, frame); ok {
			visit(h, ends)
		}
	}
}

// VoronoiPolygons sets dst to the collection of the places that are nearest to each vertex of g,
// by the order of their X. Vertices within a tolerance of another count as one. The cells
// reach at least as far beyond them as they are apart, and cover an extent.
func VoronoiPolygons(ctx context.Context, dst, g *sdo.Geometry, tolerance float64, extent sdo.Box) (err error) {
	defer edges.Catch(&err)
	m := triangulate(ctx, g, tolerance)
	dst.AddGroup(sdo.KindCollection, 0)
	if len(m.sites) < 2 {
		return nil
	}
	frame, cells := m.frameOf(extent), make([][]sdo.Point, len(m.sites))
	m.eachBorder(frame, func(h int32, ends [2]sdo.Point) {
		for _, site := range [2]int32{m.halves[h].site, m.halves[h^1].site} {
			cells[site] = append(cells[site], ends[:]...)
		}
	})
	for _, corner := range frame.Geometry().XY[1:] {
		nearest := 0
		for site, p := range m.sites {
			if edges.Square(p, corner) < edges.Square(m.sites[nearest], corner) {
				nearest = site
			}
		}
		cells[nearest] = append(cells[nearest], corner)
	}
	for site, cell := range cells {
		m.watch.Spend(len(cell))
		first := len(dst.XY)
		dst.XY = append(dst.XY, clockwise(cell, m.sites[site])...)
		dst.EndPath(sdo.KindPolygon, first)
	}
	dst.Elements[0].N = uint32(len(cells))
	return nil
}

// clockwise orders points about a centre, in place, and keeps one in each direction. So
// they make a valid ring, even where rounding has dented it.
func clockwise(ring []sdo.Point, centre sdo.Point) []sdo.Point {
	compare := func(p, q sdo.Point) int {
		if sideP, sideQ := edges.Compare(p, centre), edges.Compare(q, centre); sideP != sideQ {
			return sideP
		}
		return planar.Orient(centre, p, q)
	}
	slices.SortFunc(ring, compare)
	return slices.CompactFunc(ring, func(p, q sdo.Point) bool { return compare(p, q) == 0 })
}
