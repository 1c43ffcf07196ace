package vertices

import (
	"cmp"
	"context"
	"slices"

	"cartouche/filter/internal/edges"
	"cartouche/filter/internal/segments"
	"cartouche/filter/parts"
	"cartouche/sdo"
)

// Snapper holds the memory for Snap. The zero value is ready. Give each goroutine its own.
type Snapper struct {
	watch       edges.Watch
	budget      edges.Budget
	tolerance   float64
	targets     []sdo.Point
	near, found []segments.Segment
	moved       sdo.Geometry
	// The first two are trees of boxes. The last shares the vertices of moved.
	targetTree, vertexTree, tree segments.Tree
}

// Snap sets dst to g drawn through the vertices of another geometry that are nearer to it than a
// tolerance. In each path such a vertex takes the place of the nearest one or, if none is
// so near, divides the nearest edge.
func (s *Snapper) Snap(ctx context.Context, dst, g, to *sdo.Geometry, tolerance float64) (err error) {
	defer edges.Catch(&err)
	s.watch.Context, s.budget, s.tolerance, s.targets = ctx, 0, tolerance, s.targets[:0]
	seen := make(map[sdo.Point]bool, len(to.XY))
	for _, p := range to.XY {
		if !seen[p] {
			seen[p], s.targets = true, append(s.targets, p)
		}
	}
	edges.BuildBoxTree(&s.targetTree, len(s.targets), func(i int) sdo.Box { return edges.Around(s.targets[i], tolerance) })
	parts.Redraw(dst, g, func(_ sdo.Kind, path *sdo.Geometry) bool {
		if !path.IsEmpty() {
			s.snap(dst, path)
		}
		return true
	})
	return nil
}

func (s *Snapper) snap(dst, path *sdo.Geometry) {
	s.near = s.targetTree.Search(s.near, path.Box())
	slices.SortFunc(s.near, func(a, b segments.Segment) int { return cmp.Compare(a.Owner, b.Owner) })
	s.watch.Spend(len(path.XY) + len(s.near))
	moved := &s.moved
	moved.Set(path)
	s.moveVertices(moved.XY)
	edges.BuildTree(&s.tree, moved)
	var stops []edges.Foot
	for _, near := range s.near {
		s.watch.Spend(1)
		p := s.targets[near.Owner]
		foot := edges.FootOf(&s.tree, p, 0)
		if len(moved.XY) > 1 && foot.Square < s.tolerance*s.tolerance && p != moved.XY[foot.Vertex] && p != moved.XY[foot.Vertex+1] {
			foot.At = p
			stops = append(stops, foot)
		}
	}
	slices.SortStableFunc(stops, func(a, b edges.Foot) int { return cmp.Or(a.Vertex-b.Vertex, cmp.Compare(a.Along, b.Along)) })
	for i := range moved.XY {
		keep(dst, moved, i)
		for ; len(stops) > 0 && stops[0].Vertex == i; stops = stops[1:] {
			edges.AddVertex(dst, moved, stops[0].At, i, stops[0].Along)
		}
	}
}

// moveVertices takes the targets in turn, so a later one may move a vertex on.
func (s *Snapper) moveVertices(xy []sdo.Point) {
	last := len(xy) - 1
	closed := last > 0 && xy[0] == xy[last]
	if closed {
		xy = xy[:last]
	}
	edges.BuildBoxTree(&s.vertexTree, len(xy), func(i int) sdo.Box { return edges.Around(xy[i], s.tolerance) })
	for _, near := range s.near {
		p := s.targets[near.Owner]
		s.found = s.vertexTree.Search(s.found, edges.Around(p, s.tolerance))
		s.watch.Spend(1 + len(s.found))
		s.budget.Spend(8*len(s.found), "use a smaller tolerance")
		nearest, least := int32(-1), s.tolerance*s.tolerance
		for _, f := range s.found {
			if square := edges.Square(xy[f.Owner], p); square < least || square == least && f.Owner < nearest {
				nearest, least = f.Owner, square
			}
		}
		if nearest >= 0 {
			xy[nearest] = p
		}
	}
	if closed {
		xy[:last+1][last] = xy[0]
	}
}
