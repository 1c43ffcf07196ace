package linework

import (
	"errors"
	"slices"

	"cartouche/filter/internal/edges"
	"cartouche/filter/parts"
	"cartouche/sdo"
)

var errUnnoded = errors.New("the lines cross or touch where they do not end: cut them there first, with ST_Node or ST_Union")

// enclose arranges the lines of g that lead round from end to end.
func (w *Graph) enclose(g *sdo.Geometry) {
	n := w.network(g)
	n.dropRepeats()
	n.dropDangles()
	lines, faces := n.cycles()
	w.arrange(&lines)
	if len(w.arrangement.Faces)-1 != faces {
		edges.Stop(errUnnoded)
	}
}

// faces returns the polygon of each face, by its number. The first is null.
func (w *Graph) faces() []sdo.Geometry {
	polygons, labels := make([]sdo.Geometry, len(w.arrangement.Faces)), make([]int32, len(w.arrangement.Faces))
	for face := range labels {
		labels[face] = int32(face)
	}
	labels[0] = -1
	w.arrangement.Trace(labels, func(face int32) *sdo.Geometry { return &polygons[face] })
	return polygons
}

// fill adds the union of some faces to dst, as loose paths.
func (w *Graph) fill(dst *sdo.Geometry, inside func(face int) bool) {
	labels := make([]int32, len(w.arrangement.Faces))
	for face := range labels {
		if face == 0 || !inside(face) {
			labels[face] = -1
		}
	}
	w.arrangement.Trace(labels, func(int32) *sdo.Geometry { return dst })
	parts.Reverse(dst)
}

// Polygonize sets dst to a collection with a polygon for each face that the lines of some
// geometries enclose. Lines are linked only by their ends, and those that lead nowhere are passed over.
// It fails if the others cross.
func (w *Graph) Polygonize(dst *sdo.Geometry, all []sdo.Geometry) (err error) {
	defer edges.Catch(&err)
	g := new(sdo.Geometry)
	for i := range all {
		edges.AddAll(g, &all[i])
	}
	edges.Finish(g, sdo.KindCollection, false)
	w.begin()
	w.enclose(g)
	for _, polygon := range w.faces() {
		edges.AddAll(dst, &polygon)
	}
	parts.Reverse(dst)
	w.drape.FromEdges(dst, 0, g, nil)
	edges.Finish(dst, sdo.KindCollection, true)
	dst.Elements[0].Kind = sdo.KindCollection
	return nil
}

// BuildArea sets dst to the union of the faces of Polygonize, less each that fills a hole of
// one that stays. With no face, dst stays null.
func (w *Graph) BuildArea(dst, g *sdo.Geometry) (err error) {
	defer edges.Catch(&err)
	w.begin()
	w.enclose(g)
	polygons := w.faces()
	if len(polygons) == 1 {
		return nil
	}
	// Rings start at their least vertex, and a hole runs against the shell that fills it. The
	// face around a hole comes before those in it.
	type hole struct {
		ring   []sdo.Point
		filled bool
	}
	holes, dropped := map[[2]sdo.Point]hole{}, make([]bool, len(polygons))
	for face := range polygons {
		for kind, ring := range polygons[face].Paths() {
			w.watch.Spend(len(ring))
			if kind == sdo.KindHole {
				slices.Reverse(ring)
				holes[[2]sdo.Point(ring)] = hole{ring, dropped[face]}
			} else if around := holes[[2]sdo.Point(ring)]; slices.Equal(around.ring, ring) {
				dropped[face] = !around.filled
			}
		}
	}
	w.fill(dst, func(face int) bool { return !dropped[face] })
	w.drape.FromEdges(dst, 0, g, nil)
	edges.Finish(dst, sdo.KindPolygon, false)
	return nil
}

// MakeValid sets dst to g if that is valid, and else to a valid geometry that has all its
// vertices and edges. A face is inside if the way to it from outside crosses an odd number
// of edges at least. Edges that part no inside from an outside stay as lines, and paths of no
// length as points.
func (w *Graph) MakeValid(dst, g *sdo.Geometry) (err error) {
	defer edges.Catch(&err)
	w.begin()
	problem, err := w.checker.Check(g)
	switch {
	case err != nil:
		return err
	case problem.Reason == "":
		dst.Set(g)
	case g.Kind() == sdo.KindCollection:
		parts.Empty(dst, sdo.KindCollection, g.Dims())
		for member := range parts.Members(g) {
			var mended sdo.Geometry
			edges.Stop(w.MakeValid(&mended, &member))
			parts.Add(dst, &mended)
		}
	default:
		var loose sdo.Geometry
		w.mend(&loose, g)
		edges.Finish(&loose, g.Kind(), false)
		gather(dst, &loose, g.Kind().IsGroup())
	}
	return nil
}

// mend adds the pieces of an invalid geometry to dst.
func (w *Graph) mend(dst, g *sdo.Geometry) {
	w.begin()
	var rings, rest sdo.Geometry
	for kind, path := range parts.Paths(g) {
		switch box := path.Box(); {
		case path.IsEmpty():
		case box.MinX == box.MaxX && box.MinY == box.MaxY:
			edges.AddRange(&rest, &path, sdo.KindPoint, 0, 1)
		case kind.IsRing():
			edges.AddAll(&rings, &path)
			edges.AddVertex(&rings, &path, path.XY[0], 0, 0)
		default:
			edges.AddAll(&rest, &path)
		}
	}
	w.arrange(&rings)
	depths := w.depths()
	w.fill(dst, func(face int) bool { return depths[face]&1 == 1 })
	for e := range w.arrangement.Edges() {
		if depths[e.Left] == depths[e.Right] {
			dst.AddPath(sdo.KindLineString, e.XY...)
		}
	}
	w.drape.FromEdges(dst, 0, &rings, nil)
	edges.AddAll(dst, &rest)
}

// depths returns, for each face, the fewest edges that lie between it and the outside.
func (w *Graph) depths() []int {
	beside := make([][]int32, len(w.arrangement.Faces))
	for e := range w.arrangement.Edges() {
		beside[e.Left], beside[e.Right] = append(beside[e.Left], e.Right), append(beside[e.Right], e.Left)
	}
	depths := make([]int, len(beside))
	for queue := []int32{0}; len(queue) > 0; queue = queue[1:] {
		for _, face := range beside[queue[0]] {
			if face != 0 && depths[face] == 0 {
				depths[face], queue = depths[queue[0]]+1, append(queue, face)
			}
		}
	}
	return depths
}

// gather sets dst to the parts of g with one member for each dimension, the highest first.
func gather(dst, g *sdo.Geometry, multi bool) {
	var simple sdo.Geometry
	parts.Homogenize(&simple, g)
	switch {
	case simple.Kind() == sdo.KindCollection:
		parts.Empty(dst, sdo.KindCollection, g.Dims())
		for _, member := range slices.Backward(slices.Collect(parts.Members(&simple))) {
			parts.Add(dst, &member)
		}
	case multi:
		parts.Multi(dst, &simple)
	default:
		dst.Set(&simple)
	}
}
