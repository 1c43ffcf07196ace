package ground

import (
	"slices"

	"cartouche/filter"
	"cartouche/filter/internal/segments"
	"cartouche/sdo"
)

// Shape is a geometry made ready for measuring, in any space. It shares the
// geometry's vertices. Any number of goroutines may use a Shape at once, except
// that Reset needs it alone. The zero value is empty. Do not copy it.
type Shape struct {
	geometry  sdo.Geometry
	dimension int
	tree      segments.Tree // shares the nodes of large, if that is prepared
	own       []segments.Node
	large     *filter.Shape // prepared only if there are over largeShape vertices
}

const largeShape = 64

// Prepare returns the shape of g.
func Prepare(g sdo.Geometry) *Shape {
	s := new(Shape)
	s.Reset(g)
	return s
}

// Reset makes s the shape of g, in the memory that s already has.
func (s *Shape) Reset(g sdo.Geometry) {
	if s.dimension = g.Dimension(); s.dimension == 2 {
		g = *closed(&g)
	}
	s.geometry = g
	t := &s.tree
	if len(g.XY) > largeShape {
		if s.large == nil {
			s.large = new(filter.Shape)
		}
		s.large.Reset(g)
		t.Box, t.XY, t.Nodes = s.large.Box(), s.large.Tree().XY, s.large.Tree().Nodes
		return
	}
	t.XY, t.Nodes, t.Spans = g.XY, s.own, t.Spans[:0]
	from := int32(0)
	for _, path := range g.Paths() {
		t.Spans = append(t.Spans, segments.Span{From: from, To: from + int32(len(path))})
		from += int32(len(path))
	}
	t.Build()
	s.own = t.Nodes
}

// closed returns g or, if it has a ring that is not closed, a copy in 2-D in which
// a straight edge closes it, as it does for the predicates.
func closed(g *sdo.Geometry) *sdo.Geometry {
	isOpen := func(kind sdo.Kind, path []sdo.Point) bool {
		return (kind == sdo.KindPolygon || kind == sdo.KindHole) && len(path) > 0 && path[0] != path[len(path)-1]
	}
	for kind, path := range g.Paths() {
		if !isOpen(kind, path) {
			continue
		}
		whole, rest := &sdo.Geometry{Elements: slices.Clone(g.Elements)}, g.XY
		for i, e := range g.Elements {
			if !e.Kind.IsGroup() {
				if whole.XY = append(whole.XY, rest[:e.N]...); isOpen(e.Kind, rest[:e.N]) {
					whole.XY, whole.Elements[i].N = append(whole.XY, rest[0]), e.N+1
				}
				rest = rest[e.N:]
			}
		}
		whole.SetDims(sdo.XY)
		return whole
	}
	return g
}

// Box returns the smallest box around the shape.
func (s *Shape) Box() sdo.Box {
	if len(s.tree.Nodes) == 0 {
		return sdo.EmptyBox()
	}
	return s.tree.Box
}

// IsOneRun reports whether the shape is so small that a limit would spare none of the work of a distance in a plane.
func (s *Shape) IsOneRun() bool { return len(s.tree.Nodes) == 1 }

// exact returns the shape for the predicates, in scratch if it is small.
func (s *Shape) exact(scratch *filter.Shape) *filter.Shape {
	if len(s.geometry.XY) > largeShape {
		return s.large
	}
	scratch.Reset(s.geometry)
	return scratch
}
