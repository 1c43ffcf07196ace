// Package proximity finds, in the plane, where two geometries are nearest and farthest, and how
// much they differ. Neither may be empty.
package proximity

import (
	"context"
	"errors"
	"math"

	"cartouche/filter"
	"cartouche/filter/internal/edges"
	"cartouche/filter/internal/segments"
	"cartouche/sdo"
)

// Finder holds the memory that its methods need. The zero value is ready. Give each
// goroutine its own.
type Finder struct {
	// Context, unless nil, makes a method fail soon after it ends.
	Context context.Context

	watch  edges.Watch
	budget edges.Budget
	a, b   *segments.Tree
	// The best pair so far: its points, the square of their distance, and the vertices of their segments.
	ends     [2]sdo.Point
	square   float64
	vertices [2]int
	farthest bool // the squares are negated, so that the least is still the best
}

// Nearest returns a point of a and one of b that are as near as any. Of several such pairs it is
// the one that comes first along a, and then along b.
func (f *Finder) Nearest(a, b *filter.Shape) (ends [2]sdo.Point, err error) {
	defer edges.Catch(&err)
	for _, pair := range [2][2]*filter.Shape{{b, a}, {a, b}} {
		if p, found := startIn(pair[0], pair[1]); found {
			return [2]sdo.Point{p, p}, nil
		}
	}
	switch first, second := a.Tree(), b.Tree(); {
	case len(second.XY) == 1:
		return [2]sdo.Point{edges.FootOf(first, second.XY[0], 0).At, second.XY[0]}, nil
	case len(first.XY) == 1:
		return [2]sdo.Point{first.XY[0], edges.FootOf(second, first.XY[0], 0).At}, nil
	}
	return f.best(a, b, false), nil
}

// startIn returns the first start of a path of s that lies in an area.
func startIn(s, area *filter.Shape) (at sdo.Point, found bool) {
	if area.Dimension() < 2 {
		return at, false
	}
	tree, first := s.Tree(), int32(math.MaxInt32)
	for _, n := range tree.Nodes {
		if n.First && n.From < first && area.Locate(tree.XY[n.From]) != filter.Exterior {
			at, first, found = tree.XY[n.From], n.From, true
		}
	}
	return at, found
}

// Farthest returns a vertex of a and one of b that are as far apart as any.
func (f *Finder) Farthest(a, b *filter.Shape) (ends [2]sdo.Point, err error) {
	defer edges.Catch(&err)
	return f.best(a, b, true), nil
}

func (f *Finder) best(a, b *filter.Shape, farthest bool) [2]sdo.Point {
	f.watch.Context, f.a, f.b, f.farthest = f.Context, a.Tree(), b.Tree(), farthest
	f.budget, f.square, f.vertices = 0, math.Inf(1), [2]int{math.MaxInt}
	for i := 0; i < len(f.a.Nodes); i = int(f.a.Nodes[i].Next) {
		f.descend(f.b, 0, len(f.b.Nodes), &f.a.Nodes[i].Box, func(j int) { f.search(i, j) })
	}
	return f.ends
}

// descend visits the trees in Nodes[from:to] that may improve on the best pair, the likeliest first.
func (f *Finder) descend(t *segments.Tree, from, to int, other *sdo.Box, visit func(node int)) {
	var room [segments.FanOut]edges.Ranked
	for _, child := range edges.Rank(t, from, to, &room, func(b *sdo.Box) float64 { return f.bound(b, other) }) {
		if child.Key <= f.square {
			visit(child.Node)
		}
	}
}

func (f *Finder) bound(a, b *sdo.Box) float64 {
	if !f.farthest {
		return edges.Gap(a, b)
	}
	return -edges.Span(a, b)
}

// search divides the larger of two nodes.
func (f *Finder) search(i, j int) {
	size := func(n *segments.Node) float64 { return n.Box.MaxX - n.Box.MinX + n.Box.MaxY - n.Box.MinY }
	switch a, b := &f.a.Nodes[i], &f.b.Nodes[j]; {
	case a.Vertices > 0 && b.Vertices > 0:
		f.compare(a, b)
	case a.Vertices == 0 && (b.Vertices > 0 || size(a) > size(b)):
		from, to := edges.Children(f.a, i)
		f.descend(f.a, from, to, &b.Box, func(i int) { f.search(i, j) })
	default:
		from, to := edges.Children(f.b, j)
		f.descend(f.b, from, to, &a.Box, func(j int) { f.search(i, j) })
	}
}

func (f *Finder) compare(m, n *segments.Node) {
	runA, runB := f.a.Run(m), f.b.Run(n)
	f.watch.Spend(len(runA) * len(runB) / 8)
	f.budget.Spend(len(runA)*len(runB), "simplify the geometries first")
	for i, p := range runA {
		for j, a := range runB {
			vertices := [2]int{int(m.From) + i, int(n.From) + j}
			if f.farthest {
				f.offer(p, a, -edges.Square(p, a), vertices)
			} else if i < max(1, len(runA)-1) && j < max(1, len(runB)-1) {
				f.compareSegments(p, runA[min(i+1, len(runA)-1)], a, runB[min(j+1, len(runB)-1)], vertices)
			}
		}
	}
}

func (f *Finder) compareSegments(p, q, a, b sdo.Point, vertices [2]int) {
	own, other := segments.Box(p, q), segments.Box(a, b)
	gap := edges.Gap(&own, &other)
	if gap > f.square*(1+1e-15) {
		return
	}
	if gap == 0 {
		if how, at, _ := edges.Meet(p, q, a, b); how != edges.Apart {
			f.offer(at, at, 0, vertices)
			return
		}
	}
	for _, end := range [2]sdo.Point{p, q} {
		at, _ := edges.Nearest(a, b, end)
		f.offer(end, at, edges.Square(end, at), vertices)
	}
	for _, end := range [2]sdo.Point{a, b} {
		at, _ := edges.Nearest(p, q, end)
		f.offer(at, end, edges.Square(end, at), vertices)
	}
}

func (f *Finder) offer(a, b sdo.Point, square float64, vertices [2]int) {
	earlier := vertices[0] < f.vertices[0] || vertices[0] == f.vertices[0] && vertices[1] < f.vertices[1]
	if square < f.square || square == f.square && earlier {
		f.ends, f.square, f.vertices = [2]sdo.Point{a, b}, square, vertices
	}
}

// Hausdorff returns how far a vertex of either shape can be from the other's points, lines and rings.
// Each edge counts as equal pieces, of about a fraction of it.
func (f *Finder) Hausdorff(a, b *filter.Shape, fraction float64) (distance float64, err error) {
	defer edges.Catch(&err)
	f.watch.Context = f.Context
	most, pieces := 0.0, piecesOf(fraction, len(a.Tree().XY)+len(b.Tree().XY))
	for _, pair := range [2][2]*segments.Tree{{a.Tree(), b.Tree()}, {b.Tree(), a.Tree()}} {
		for i := range pair[0].Nodes {
			for _, p := range divided(pair[0].Run(&pair[0].Nodes[i]), pieces) {
				f.watch.Spend(1)
				most = max(most, edges.FootOf(pair[1], p, most).Square)
			}
		}
	}
	return math.Sqrt(most), nil
}

// piecesOf returns how many pieces of about a fraction each edge has.
func piecesOf(fraction float64, vertices int) int {
	if !(fraction > 0 && fraction <= 1) {
		edges.Stop(errors.New("the fraction of an edge is above 0 and up to 1"))
	}
	pieces := math.RoundToEven(1 / fraction)
	edges.Stop(edges.CheckMade(float64(vertices) * (pieces - 1)))
	return int(pieces)
}

func divided(path []sdo.Point, pieces int) []sdo.Point {
	if pieces <= 1 || len(path) == 0 {
		return path
	}
	all := make([]sdo.Point, 0, (len(path)-1)*pieces+1)
	for i, b := range path[1:] {
		for piece := range pieces {
			all = append(all, edges.Between(path[i], b, float64(piece)/float64(pieces)))
		}
	}
	return append(all, path[len(path)-1])
}
