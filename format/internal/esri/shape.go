// Package esri has what Esri's formats share: shapes as lists of parts, their
// curves, and the numbers of coordinate systems.
package esri

import (
	"fmt"
	"math"
	"slices"

	"cartouche/sdo"
)

// Shape is a geometry as Esri lists it: all vertices, and then how they join.
type Shape struct {
	// Geometry has the vertices, and no elements. Z and M are empty, or as long as XY.
	sdo.Geometry
	// Ends says where each part ends among the vertices. It ascends.
	Ends []int
	// Curves are in the order of their first vertices.
	Curves []Curve
}

// Reset empties the shape and keeps its memory.
func (s *Shape) Reset() {
	s.Geometry.Reset()
	s.Ends, s.Curves = s.Ends[:0], s.Curves[:0]
}

// start empties g, and drops ordinates for which no vertex has a value.
func (s *Shape) start(g *sdo.Geometry) (dims sdo.Dims) {
	g.Reset()
	isNumber := func(v float64) bool { return !math.IsNaN(v) }
	if slices.ContainsFunc(s.Z, isNumber) {
		dims |= sdo.XYZ
	} else {
		s.Z = s.Z[:0]
	}
	if slices.ContainsFunc(s.M, isNumber) {
		dims |= sdo.XYM
	} else {
		s.M = s.M[:0]
	}
	return dims
}

// Build makes g a point, a multi-point, lines or polygons. The last two are
// multi-geometries only if they have several members. Rings are sorted into
// shells and holes by containment, since files often wind them wrongly.
func (s *Shape) Build(g *sdo.Geometry, kind sdo.Kind) error {
	dims := s.start(g)
	switch kind {
	case sdo.KindPoint:
		s.copy(g, 0, len(s.XY))
		g.EndPath(kind, 0)
	case sdo.KindMultiPoint:
		g.AddGroup(kind, len(s.XY))
		for i := range s.XY {
			s.copy(g, i, i+1)
			g.EndPath(sdo.KindPoint, i)
		}
	default:
		if err := s.paths(g, kind); err != nil {
			return err
		}
	}
	g.SetDims(dims)
	if err := g.CheckFinite(); err != nil {
		return err
	}
	if kind == sdo.KindPolygon && len(g.Elements) > 1 {
		g.NestRings()
	}
	return nil
}

func (s *Shape) paths(g *sdo.Geometry, kind sdo.Kind) error {
	if kind == sdo.KindLineString && len(s.Ends) > 1 {
		g.AddGroup(sdo.KindMultiLineString, len(s.Ends))
	}
	from, curves := 0, s.Curves
	for _, end := range s.Ends {
		start := len(g.XY)
		for ; len(curves) > 0 && curves[0].From < end; curves = curves[1:] {
			c := &curves[0]
			if c.From < from || c.From+1 == end {
				return fmt.Errorf("the curve from vertex %d is out of order, or has no end", c.From+1)
			}
			s.copy(g, from, c.From+1)
			from = c.From + 1
			s.bend(g, c)
			if len(g.XY) > sdo.MaxVertices {
				return fmt.Errorf("the curves need more than %d vertices, which is the limit", sdo.MaxVertices)
			}
		}
		s.copy(g, from, end)
		from = end
		if len(g.XY) > start || kind == sdo.KindLineString {
			g.EndPath(kind, start)
		}
	}
	if len(curves) > 0 {
		return fmt.Errorf("a curve leaves vertex %d of %d", curves[0].From+1, len(s.XY))
	}
	if g.IsNull() {
		g.AddPath(kind)
	}
	return nil
}

func (s *Shape) copy(g *sdo.Geometry, from, to int) {
	g.XY = append(g.XY, s.XY[from:to]...)
	if len(s.Z) > 0 {
		g.Z = append(g.Z, s.Z[from:to]...)
	}
	if len(s.M) > 0 {
		g.M = append(g.M, s.M[from:to]...)
	}
}

// bend adds the vertices between a curve's ends. Z and M change evenly along it.
func (s *Shape) bend(g *sdo.Geometry, c *Curve) {
	start, end := len(g.XY), s.XY[c.From+1]
	g.XY = c.appendBetween(g.XY, s.XY[c.From], end)
	if len(s.Z) == 0 && len(s.M) == 0 {
		return
	}
	whole := distance(g.XY[len(g.XY)-1], end)
	for i := start; i < len(g.XY); i++ {
		whole += distance(g.XY[i-1], g.XY[i])
	}
	gone := 0.0
	for i := start; i < len(g.XY); i++ {
		gone += distance(g.XY[i-1], g.XY[i])
		if len(s.Z) > 0 {
			g.Z = append(g.Z, s.Z[c.From]+(s.Z[c.From+1]-s.Z[c.From])*gone/whole)
		}
		if len(s.M) > 0 {
			g.M = append(g.M, s.M[c.From]+(s.M[c.From+1]-s.M[c.From])*gone/whole)
		}
	}
}

// Patch is the type of a multipatch's part.
type Patch uint32

const (
	triangleStrip Patch = iota
	triangleFan
	outerRing
	innerRing
	firstRing
	furtherRing
	triangles
)

// BuildPatches makes g a multi-polygon of a multipatch, whose parts have these types.
func (s *Shape) BuildPatches(g *sdo.Geometry, patches []Patch) error {
	dims := s.start(g)
	g.AddGroup(sdo.KindMultiPolygon, 0)
	from, takesHoles := 0, false
	for part, end := range s.Ends {
		switch patch := patches[part]; patch {
		case triangleStrip, triangleFan, triangles:
			s.triangles(g, patch, from, end)
			takesHoles = false
		case outerRing, innerRing, firstRing, furtherRing:
			kind, start := sdo.KindHole, len(g.XY)
			if !(patch == innerRing && len(g.Elements) > 1 || patch == furtherRing && takesHoles) {
				kind, takesHoles = sdo.KindPolygon, patch == firstRing
				g.Elements[0].N++
			}
			s.copy(g, from, end)
			g.EndPath(kind, start)
		default:
			return fmt.Errorf("part %d of the multipatch has the unknown type %d", part+1, patch)
		}
		from = end
	}
	g.SetDims(dims)
	return g.CheckFinite()
}

func (s *Shape) triangles(g *sdo.Geometry, patch Patch, from, end int) {
	step := 1
	if patch == triangles {
		step = 3
	}
	for last := from + 2; last < end; last += step {
		start, corner := len(g.XY), last-2
		if patch == triangleFan {
			corner = from
		}
		s.copy(g, corner, corner+1)
		s.copy(g, last-1, last+1)
		s.copy(g, corner, corner+1)
		g.EndPath(sdo.KindPolygon, start)
		g.Elements[0].N++
	}
}
