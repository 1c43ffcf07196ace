package valid

import (
	"slices"

	"cartouche/filter/internal/edges"
	"cartouche/sdo"
)

// Repair returns g itself if it is valid. Otherwise it returns a valid geometry
// for the points that package filter takes g to hold: each polygon is filled by
// the even-odd rule, so a bow tie keeps both lobes, and overlapping polygons
// are united. Spikes go. A polygon with no area at all becomes a line, and a
// line with no length a point. Z and M are kept, and interpolated at new vertices.
func Repair(g *sdo.Geometry) sdo.Geometry {
	if _, ok := Check(g); ok {
		return *g
	}
	clean := closedAndFinite(g)
	var arrangement edges.Arrangement
	var areas, result sdo.Geometry
	edges.Polygons(&clean, func(polygon sdo.Geometry) {
		for _, ring := range polygon.Paths() {
			arrangement.AddRing(ring, 1)
		}
		before := len(areas.XY)
		if arrangement.Fill(&areas, edges.Odd); len(areas.XY) == before {
			addLine(&result, &polygon, 0, int(polygon.Elements[0].N))
		}
	})
	from := 0
	for kind, xy := range clean.Paths() {
		if !kind.IsRing() {
			addLine(&result, &clean, from, from+len(xy))
		}
		from += len(xy)
	}
	for _, ring := range areas.Paths() {
		arrangement.AddRing(ring, 1)
	}
	first := len(result.XY)
	arrangement.Fill(&result, edges.Positive)
	edges.Drape(&result, first, &clean)
	edges.Finish(&result, g.Kind(), g.Kind().IsGroup())
	return result
}

// closedAndFinite returns the paths of g, without vertices that are no place
// and with every ring closed. A hole that has no shell becomes one.
func closedAndFinite(g *sdo.Geometry) (clean sdo.Geometry) {
	from, hasShell := 0, false
	for _, e := range g.Elements {
		if hasShell = hasShell && e.Kind == sdo.KindHole; e.Kind.IsGroup() {
			continue
		}
		to := from + int(e.N)
		if first := from + slices.IndexFunc(g.XY[from:to], finite); first >= from {
			if e.Kind == sdo.KindHole && !hasShell {
				e.Kind = sdo.KindPolygon
			}
			hasShell = true
			clean.AddPath(e.Kind)
			for i := first; i < to; i++ {
				if finite(g.XY[i]) {
					edges.AddVertex(&clean, g, g.XY[i], i, 0)
				}
			}
			if e.Kind.IsRing() && clean.XY[len(clean.XY)-1] != g.XY[first] {
				edges.AddVertex(&clean, g, g.XY[first], first, 0)
			}
		}
		from = to
	}
	return clean
}

// addLine adds a line or, if it has no length, a point.
func addLine(dst, src *sdo.Geometry, from, to int) {
	if box := sdo.BoxOf(src.XY[from:to]); box.MinX == box.MaxX && box.MinY == box.MaxY {
		edges.AddRange(dst, src, sdo.KindPoint, from, from+1)
	} else {
		edges.AddRange(dst, src, sdo.KindLineString, from, to)
	}
}
