package filter

import (
	"slices"

	"cartouche/filter/internal/segments"
	"cartouche/sdo"
)

// Shape is a geometry made ready for testing. It shares the geometry's
// vertices, which must not change while it is in use.
//
// Any number of goroutines may use a Shape at once, except that Reset needs it
// alone. Make one with Prepare, or Reset a zero Shape before its first use. Do
// not copy it.
type Shape struct {
	tree      segments.Tree
	dimension int
	rectangle bool // the shape is its box, and has area
	hasPoints bool
	hasEnds   bool // a line is not closed
	tiling    tiling
	closed    []sdo.Point // backs the tree's vertices if a ring had to be closed
}

// An owner is the number of the polygon to which a ring belongs, or one of these.
const (
	ownerLine  = -1
	ownerPoint = -2
)

// Prepare returns the shape of g, in one pass over its vertices. The shape
// builds further indexes by itself, when its use comes to justify them.
func Prepare(g sdo.Geometry) *Shape {
	s := new(Shape)
	s.Reset(g)
	return s
}

// Reset makes s the shape of g, in the memory that s already has.
func (s *Shape) Reset(g sdo.Geometry) {
	s.tiling.reset()
	s.tree.XY = g.XY
	s.findPaths(g.Elements)
	s.tree.Build()
	s.rectangle = s.dimension == 2 && len(s.tree.Spans) == 1 && isRectangle(s.tree.XY)
}

// Box returns the smallest box around the shape.
func (s *Shape) Box() sdo.Box { return s.tree.Box }

// Tree returns the shape's segments, for the packages below this one.
func (s *Shape) Tree() *segments.Tree { return &s.tree }

// Dimension is 2 if the shape has a polygon, or else 1 for lines, 0 for points
// and -1 for nothing. A line or ring of no length counts as a point.
func (s *Shape) Dimension() int { return s.dimension }

func (s *Shape) isPoint() bool {
	return s.tree.Box.MinX == s.tree.Box.MaxX && s.tree.Box.MinY == s.tree.Box.MaxY
}

// boundaryDimension is an upper limit: lines may cancel each other's ends.
func (s *Shape) boundaryDimension() int {
	if s.dimension == 1 && !s.hasEnds {
		return -1
	}
	return max(s.dimension-1, -1)
}

// outside returns all that s, as the first of a pair, can have in the exterior
// of the second.
func (s *Shape) outside() facts {
	return fact(Interior, Exterior, s.dimension) | fact(Boundary, Exterior, s.boundaryDimension())
}

func (s *Shape) findPaths(elements []sdo.Element) {
	s.tree.Spans, s.dimension, s.hasPoints, s.hasEnds = s.tree.Spans[:0], -1, false, false
	var from, polygon int32
	unclosed := false
	for _, e := range elements {
		if e.Kind == sdo.KindPolygon {
			polygon++
		}
		if e.Kind.IsGroup() || e.N == 0 {
			continue
		}
		p := segments.Span{From: from, To: from + int32(e.N)}
		vertices := s.tree.XY[p.From:p.To]
		from = p.To
		open := vertices[0] != vertices[e.N-1]
		switch {
		case !open && !slices.ContainsFunc(vertices[1:], func(v sdo.Point) bool { return v != vertices[0] }):
			p.Owner, p.To = ownerPoint, p.From+1
			s.dimension, s.hasPoints = max(s.dimension, 0), true
		case e.Kind.IsRing():
			p.Owner = polygon
			s.dimension, unclosed = 2, unclosed || open
		default:
			p.Owner = ownerLine
			s.dimension, s.hasEnds = max(s.dimension, 1), s.hasEnds || open
		}
		s.tree.Spans = append(s.tree.Spans, p)
	}
	if unclosed {
		s.closeRings()
	}
}

func (s *Shape) closeRings() {
	s.closed = s.closed[:0]
	for i := range s.tree.Spans {
		p := &s.tree.Spans[i]
		vertices := s.tree.XY[p.From:p.To]
		p.From = int32(len(s.closed))
		s.closed = append(s.closed, vertices...)
		if p.Owner >= 0 && vertices[0] != vertices[len(vertices)-1] {
			s.closed = append(s.closed, vertices[0])
		}
		p.To = int32(len(s.closed))
	}
	s.tree.XY = s.closed
}

// isRectangle reports whether a closed ring has four sides, along the axes, and area.
func isRectangle(v []sdo.Point) bool {
	if len(v) != 5 || v[0].X == v[2].X || v[0].Y == v[2].Y {
		return false
	}
	p, q := sdo.Point{X: v[0].X, Y: v[2].Y}, sdo.Point{X: v[2].X, Y: v[0].Y}
	return v[1] == p && v[3] == q || v[1] == q && v[3] == p
}
