// Package linework takes lines as a graph: it cuts them where they meet, joins them end to
// end, and makes polygons of what they enclose. A ring counts as a line.
//
// A function builds its result in the memory of dst, which must be null and none of its
// inputs. Shells run clockwise, as PostGIS gives them. Z and M are interpolated.
package linework

import (
	"context"
	"errors"

	"cartouche/filter/internal/arrangement"
	"cartouche/filter/internal/edges"
	"cartouche/filter/valid"
	"cartouche/sdo"
)

// Graph holds the memory that its methods need. The zero value is ready. Give each
// goroutine its own.
type Graph struct {
	// Context, unless nil, makes a method fail soon after it ends.
	Context context.Context

	watch       edges.Watch
	arrangement arrangement.Arrangement
	drape       edges.Drape
	checker     valid.Checker
	simplicity  simplicity
}

// begin starts a method, which has deferred edges.Catch.
func (w *Graph) begin() {
	w.watch.Context, w.checker.Context, w.drape.Watch = w.Context, w.Context, &w.watch
	w.arrangement.Reset(&w.watch)
}

var errTangled = errors.New("the lines cross more than ten million times")

// arrange nodes the lines and rings of g.
func (w *Graph) arrange(g *sdo.Geometry) {
	for _, xy := range g.Paths() {
		w.arrangement.AddLine(xy)
	}
	if !w.arrangement.Build(edges.MostMade) {
		edges.Stop(errTangled)
	}
}

// Edges adds to dst, as loose paths, the stretches of the lines of g between the places where
// any of them meet or end. One that several lines share comes once, segment by segment.
func (w *Graph) Edges(dst, g *sdo.Geometry) (err error) {
	defer edges.Catch(&err)
	w.begin()
	w.arrange(g)
	first := len(dst.XY)
	for e := range w.arrangement.Edges() {
		dst.AddPath(sdo.KindLineString, e.XY...)
	}
	w.drape.FromEdges(dst, first, g, nil)
	return nil
}

// Junctions returns the places where the lines of g meet or end, some of them more than once.
func (w *Graph) Junctions(g *sdo.Geometry) (places []sdo.Point, err error) {
	defer edges.Catch(&err)
	w.begin()
	w.arrange(g)
	for e := range w.arrangement.Edges() {
		places = append(places, e.XY[0], e.XY[len(e.XY)-1])
	}
	return places, nil
}

// Node sets dst to the lines of g, each stretch once, and cut only where one ends or more than
// two stretches meet.
func (w *Graph) Node(dst, g *sdo.Geometry) (err error) {
	defer edges.Catch(&err)
	if g.Dimension() != 1 && !g.IsEmpty() {
		return errors.New("only lines can be noded: take the boundary of a polygon first")
	}
	var pieces sdo.Geometry
	edges.Stop(w.Edges(&pieces, g))
	edges.Finish(&pieces, sdo.KindMultiLineString, false)
	n := w.network(&pieces)
	for _, xy := range g.Paths() {
		for _, end := range [2]sdo.Point{xy[0], xy[len(xy)-1]} {
			if node, found := n.numbers[end]; found {
				n.nodes[node].stop = true
			}
		}
	}
	n.merge(dst, false)
	edges.Finish(dst, sdo.KindCollection, false)
	return nil
}

// Merge sets dst to the lines of g, joined wherever just two of them end. A joined line runs as
// most of its pieces do. If directed, none is turned round.
func (w *Graph) Merge(dst, g *sdo.Geometry, directed bool) (err error) {
	defer edges.Catch(&err)
	w.begin()
	w.network(g).merge(dst, directed)
	edges.Finish(dst, sdo.KindCollection, false)
	return nil
}
