package linework

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"cartouche/filter/internal/edges"
	"cartouche/filter/internal/segments"
	"cartouche/sdo"
)

// Split sets dst to the collection of the pieces into which a blade cuts g. Lines are cut by
// points, lines and the borders of polygons, and polygons by lines.
func (w *Graph) Split(dst, g, blade *sdo.Geometry) (err error) {
	defer edges.Catch(&err)
	var tree segments.Tree
	edges.BuildTree(&tree, blade)
	for part := range g.Parts() {
		switch {
		case part.Kind() == sdo.KindPoint, part.Kind() == sdo.KindPolygon && blade.Dimension() != 1 && !blade.IsEmpty():
			return fmt.Errorf("a %s cannot be split by a %s", part.Kind(), blade.Kind())
		case part.Kind() == sdo.KindPolygon:
			w.splitPolygon(dst, &part, blade, &tree)
		case blade.Dimension() == 0:
			w.begin()
			addCut(dst, &part, w.stopsNear(&part, blade.XY))
		default:
			w.splitLine(dst, &part, &tree)
		}
	}
	edges.Finish(dst, sdo.KindCollection, true)
	dst.Elements[0].Kind = sdo.KindCollection
	return nil
}

func (w *Graph) splitPolygon(dst, polygon, blade *sdo.Geometry, tree *segments.Tree) {
	w.begin()
	area, err := w.checker.Repair(new(sdo.Geometry), polygon)
	edges.Stop(err)
	w.arrangement.AddAreas(new(edges.Areas(area, false)), 1)
	for _, s := range tree.Search(nil, polygon.Box()) {
		w.arrangement.AddLine(blade.XY[s.At : s.At+2])
	}
	w.arrange(&sdo.Geometry{})
	first := len(dst.XY)
	for face, piece := range w.faces() {
		if w.arrangement.Faces[face].Winding > 0 {
			for kind, ring := range piece.Paths() {
				slices.Reverse(ring)
				dst.AddPath(kind, ring...)
			}
		}
	}
	w.drape.FromEdges(dst, first, polygon, nil)
	if len(polygon.Z)+len(polygon.M) > 0 {
		var own segments.Tree
		edges.BuildTree(&own, area)
		w.drape.FromAreas(dst, first, area, &own)
	}
}

var errAlong = errors.New("the blade runs along the line, so there is no one place to cut it")

// splitLine cuts a line where it meets itself, too.
func (w *Graph) splitLine(dst, line *sdo.Geometry, blade *segments.Tree) {
	w.begin()
	stops, along := w.stopsAt(line, blade, true)
	if along {
		edges.Stop(errAlong)
	}
	var pieces sdo.Geometry
	addCut(&pieces, line, stops)
	edges.Stop(w.Edges(dst, &pieces))
}

// Cut sets dst to some lines in pieces that end wherever they touch the paths of a tree, unless that
// is nil, or pass through one of some points.
func (w *Graph) Cut(dst, lines *sdo.Geometry, tree *segments.Tree, points []sdo.Point) (err error) {
	defer edges.Catch(&err)
	w.begin()
	stops := w.stopsNear(lines, points)
	if tree != nil {
		touches, _ := w.stopsAt(lines, tree, false)
		stops = append(stops, touches...)
	}
	addCut(dst, lines, stops)
	edges.Finish(dst, sdo.KindLineString, false)
	return nil
}

// stopsAt returns the places where lines meet a tree's segments, and whether they run along any.
func (w *Graph) stopsAt(lines *sdo.Geometry, tree *segments.Tree, crossings bool) (stops []edges.Foot, along bool) {
	var found []segments.Segment
	first := 0
	for _, xy := range lines.Paths() {
		for i, q := range xy[1:] {
			p := xy[i]
			found = tree.Search(found, segments.Box(p, q))
			w.watch.Spend(1 + len(found))
			for _, s := range found {
				a, b := tree.Ends(s)
				how, from, to := edges.Meet(p, q, a, b)
				if how == edges.Apart || how == edges.Cross && !crossings {
					continue
				}
				along = along || how == edges.Overlap
				for _, at := range [2]sdo.Point{from, to} {
					stops = append(stops, edges.Foot{At: at, Vertex: first + i, Along: edges.Along(p, q, at)})
				}
			}
		}
		first += len(xy)
	}
	return stops, along
}

// stopsNear returns the places where lines pass through points. They must do so as nearly
// as floating point can tell, as they do through a point that was computed from them.
func (w *Graph) stopsNear(lines *sdo.Geometry, points []sdo.Point) (stops []edges.Foot) {
	if len(points) == 0 {
		return nil
	}
	var tree segments.Tree
	var found []segments.Segment
	edges.BuildTree(&tree, lines)
	reach := 4 * edges.Resolution(tree.Box)
	for _, p := range points {
		found = tree.Search(found, edges.Around(p, reach))
		w.watch.Spend(1 + len(found))
		for _, s := range found {
			if a, b := tree.Ends(s); edges.Distance(a, b, p) <= reach {
				stops = append(stops, edges.Foot{At: p, Vertex: int(s.At), Along: edges.Along(a, b, p)})
			}
		}
	}
	return stops
}

// addCut adds the pieces of lines between some stops.
func addCut(dst, lines *sdo.Geometry, stops []edges.Foot) {
	slices.SortFunc(stops, func(a, b edges.Foot) int { return cmp.Or(a.Vertex-b.Vertex, cmp.Compare(a.Along, b.Along)) })
	var last edges.Foot
	drawing := false
	reach := func(next edges.Foot) {
		if next.At == last.At {
			return
		}
		if !drawing {
			dst.AddPath(sdo.KindLineString)
			edges.AddVertex(dst, lines, last.At, last.Vertex, last.Along)
		}
		edges.AddVertex(dst, lines, next.At, next.Vertex, next.Along)
		last, drawing = next, true
	}
	vertex := 0
	for _, xy := range lines.Paths() {
		last, drawing = edges.Foot{At: xy[0], Vertex: vertex}, false
		for _, p := range xy {
			reach(edges.Foot{At: p, Vertex: vertex})
			for ; len(stops) > 0 && stops[0].Vertex == vertex; stops = stops[1:] {
				reach(stops[0])
				drawing = false
			}
			vertex++
		}
	}
}
