// Package delaunay triangulates the vertices of a geometry, with exact tests, and makes Voronoi
// diagrams and concave hulls of that.
//
// A function builds its result in the memory of dst, which must be null and none of its inputs.
package delaunay

import (
	"context"

	"cartouche/filter/internal/edges"
	"cartouche/filter/vertices"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

// mesh is a triangulation, which Guibas and Stolfi's division builds in n log n steps. An edge
// is two halves, whose numbers differ in the last bit.
type mesh struct {
	watch   edges.Watch
	exact   planar.Scratch
	sites   []sdo.Point // in order, and distinct
	sources []int       // the vertex that each site is
	halves  []half
	spare   []int32
}

type half struct {
	site       int32 // where it starts, or gone
	next, last int32 // counter-clockwise and clockwise about that
}

const gone = -1

// triangulate takes vertices that are within a tolerance of an earlier one for that one.
func triangulate(ctx context.Context, g *sdo.Geometry, tolerance float64) *mesh {
	m := &mesh{watch: edges.Watch{Context: ctx}, sources: vertices.Sparse(g.XY, tolerance)}
	m.sites, m.halves = make([]sdo.Point, len(m.sources)), make([]half, 0, 6*len(m.sources))
	for i, source := range m.sources {
		m.sites[i] = g.XY[source]
	}
	if len(m.sites) > 1 {
		m.divide(0, int32(len(m.sites)))
	}
	return m
}

func (m *mesh) from(h int32) sdo.Point { return m.sites[m.halves[h].site] }
func (m *mesh) to(h int32) sdo.Point   { return m.from(h ^ 1) }

// onward returns the next half round the face on the left.
func (m *mesh) onward(h int32) int32 { return m.halves[h^1].last }

func (m *mesh) side(h int32, p sdo.Point) int { return planar.Orient(m.from(h), m.to(h), p) }

// inner reports whether a half has a triangle on its left.
func (m *mesh) inner(h int32) bool {
	return m.halves[h].site != gone && m.side(h, m.to(m.onward(h))) > 0
}

// triangle returns the halves round the face on the left of one, if that is the least of them.
func (m *mesh) triangle(h int32) (sides [3]int32, first bool) {
	m.watch.Spend(1)
	if m.halves[h].site == gone {
		return sides, false
	}
	sides = [3]int32{h, m.onward(h), m.onward(m.onward(h))}
	return sides, h < sides[1] && h < sides[2] && m.inner(h)
}

func (m *mesh) addEdge(from, to int32) int32 {
	h := int32(len(m.halves))
	if n := len(m.spare); n > 0 {
		h, m.spare = m.spare[n-1], m.spare[:n-1]
	} else {
		m.halves = append(m.halves, half{}, half{})
	}
	m.halves[h], m.halves[h+1] = half{from, h, h}, half{to, h + 1, h + 1}
	return h
}

// splice joins the rings of two halves about their site, or parts them if they are one.
func (m *mesh) splice(a, b int32) {
	afterA, afterB := m.halves[a].next, m.halves[b].next
	m.halves[a].next, m.halves[b].next = afterB, afterA
	m.halves[afterB].last, m.halves[afterA].last = a, b
}

// connect adds an edge from the end of a to the start of b, across the face on their left.
func (m *mesh) connect(a, b int32) int32 {
	h := m.addEdge(m.halves[a^1].site, m.halves[b].site)
	m.splice(h, m.onward(a))
	m.splice(h^1, b)
	return h
}

func (m *mesh) remove(h int32) {
	for _, h := range [2]int32{h, h ^ 1} {
		m.splice(h, m.halves[h].last)
		m.halves[h].site = gone
	}
	m.spare = append(m.spare, h&^1)
}

// divide triangulates sites[from:to]. It returns the half of the hull that leaves the first
// counter-clockwise, and the one that leaves the last clockwise.
func (m *mesh) divide(from, to int32) (first, last int32) {
	if to-from > 3 {
		middle := (from + to) / 2
		first, left := m.divide(from, middle)
		right, last := m.divide(middle, to)
		base := m.bridge(left, right)
		if m.halves[base^1].site == from {
			first = base ^ 1
		}
		if m.halves[base].site == to-1 {
			last = base
		}
		m.zip(base)
		return first, last
	}
	a := m.addEdge(from, from+1)
	if to-from == 2 {
		return a, a ^ 1
	}
	b := m.addEdge(from+1, from+2)
	m.splice(a^1, b)
	switch m.side(a, m.to(b)) {
	case 1:
		m.connect(b, a)
	case -1:
		c := m.connect(b, a)
		return c ^ 1, c
	}
	return a, b ^ 1
}

// bridge adds the lower tangent of two hulls, from right to left.
func (m *mesh) bridge(left, right int32) int32 {
	for {
		switch {
		case m.side(left, m.from(right)) > 0:
			left = m.onward(left)
		case m.side(right, m.from(left)) < 0:
			right = m.halves[right^1].next
		default:
			return m.connect(right^1, left)
		}
	}
}

// zip adds the edges between two triangulations, upwards from a base, and removes those in their way.
func (m *mesh) zip(base int32) {
	above := func(h int32) bool { return m.side(base, m.to(h)) < 0 }
	spoils := func(h, other int32) bool {
		return other|1 != base|1 && planar.InCircle(&m.exact, m.to(base), m.from(base), m.to(h), m.to(other)) > 0
	}
	for {
		m.watch.Spend(1)
		left, right := m.halves[base^1].next, m.halves[base].last
		for above(left) && spoils(left, m.halves[left].next) {
			m.remove(left)
			left = m.halves[base^1].next
		}
		for above(right) && spoils(right, m.halves[right].last) {
			m.remove(right)
			right = m.halves[base].last
		}
		switch hasLeft, hasRight := above(left), above(right); {
		case hasRight && (!hasLeft || spoils(left, right)):
			base = m.connect(right, base^1)
		case hasLeft:
			base = m.connect(base^1, left^1)
		default:
			return
		}
	}
}

// addPath adds a loose path through the starts of some halves.
func (m *mesh) addPath(dst, g *sdo.Geometry, kind sdo.Kind, halves ...int32) {
	dst.AddPath(kind)
	for _, h := range halves {
		edges.AddVertex(dst, g, m.from(h), m.sources[m.halves[h].site], 0)
	}
}

// Triangles sets dst to the collection of the Delaunay triangles of the vertices of g. Those
// within a tolerance of another count as one.
func Triangles(ctx context.Context, dst, g *sdo.Geometry, tolerance float64) (err error) {
	defer edges.Catch(&err)
	m := triangulate(ctx, g, tolerance)
	for h := range int32(len(m.halves)) {
		if sides, first := m.triangle(h); first {
			m.addPath(dst, g, sdo.KindPolygon, sides[0], sides[1], sides[2], sides[0])
		}
	}
	edges.Finish(dst, sdo.KindCollection, true)
	dst.Elements[0].Kind = sdo.KindCollection
	return nil
}

// Edges is Triangles, but gives the multi-line of their edges.
func Edges(ctx context.Context, dst, g *sdo.Geometry, tolerance float64) (err error) {
	defer edges.Catch(&err)
	m := triangulate(ctx, g, tolerance)
	for h := range int32(len(m.halves)) {
		if m.halves[h].site < m.halves[h^1].site {
			m.addPath(dst, g, sdo.KindLineString, h, h^1)
		}
	}
	edges.Finish(dst, sdo.KindMultiLineString, true)
	return nil
}
