package ground

import (
	"context"
	"math"

	"cartouche/filter"
	"cartouche/filter/internal/segments"
	"cartouche/sdo"
)

// Measurer finds distances in a space, and holds all the memory needed for
// that. Give each goroutine its own.
//
// It searches the two shapes' trees of runs, nearest first, and solves only the
// pairs of edges that its bounds cannot rule out.
type Measurer struct {
	*Space
	// Context is as for filter.Tester.
	Context context.Context

	steps     uint8
	tolerance float64 // an edge that could improve a distance by less is passed over

	probe  sdo.Box
	chart  chart
	far    farProbe
	anchor anchor
	memo   *memo

	a, b   *Shape
	best   float64 // the least distance found
	enough float64 // the search stops at this

	tester  filter.Tester
	scratch [2]filter.Shape
	shifted []sdo.Point
	squares [segments.RunLength * segments.RunLength]float64 // on the chart, for each pair of two leaves' edges
}

// memo remembers what was dear to work out in a projection.
type memo struct {
	patches [1024]patch
	boxes   []knownBox // more of them as misses mount up
	misses  int
}

type knownBox struct {
	set         bool
	box, lonLat sdo.Box
}

// Measurer returns a new measurer in the space.
func (s *Space) Measurer() *Measurer {
	m := &Measurer{Space: s, probe: sdo.EmptyBox()}
	if !s.Planar() {
		m.tolerance = 0.0002
	}
	if s.toLonLat != nil {
		m.memo = new(memo)
	}
	return m
}

// Distance returns the shortest distance between two shapes. It is +Inf if one
// is empty or not on the Earth. To the last bit, it does not depend on what was
// measured before.
func (m *Measurer) Distance(a, b *Shape) float64 {
	m.anchor, m.far.nearest = anchor{}, math.Inf(1)
	return m.nearest(a, b, 0, math.Inf(1))
}

// DistanceUpTo is Distance, but returns +Inf, and sooner, if that exceeds limit.
func (m *Measurer) DistanceUpTo(a, b *Shape, limit float64) float64 { return m.nearest(a, b, 0, limit) }

// Within reports whether two shapes are no farther apart than a distance.
func (m *Measurer) Within(a, b *Shape, distance float64) bool {
	if distance > math.MaxFloat64 {
		distance = math.MaxFloat64
	}
	if distance < 0 || len(a.tree.Nodes) == 0 || len(b.tree.Nodes) == 0 {
		return false
	}
	if size(b.tree.Box) < size(a.tree.Box) {
		a, b = b, a
	}
	if within, sure := m.smallWithin(a, b, distance); sure {
		return within
	}
	return m.nearest(a, b, distance, distance) <= distance
}

// nearest returns the distance, or any upper bound on it that is at most
// enough, or +Inf if it exceeds limit.
func (m *Measurer) nearest(a, b *Shape, enough, limit float64) float64 {
	if len(a.tree.Nodes) == 0 || len(b.tree.Nodes) == 0 {
		return math.Inf(1)
	}
	if precedes(&b.tree.Box, &a.tree.Box) { // the same work in either order, and charts around the smaller
		a, b = b, a
	}
	if len(a.geometry.XY)+len(b.geometry.XY) == 2 && !m.Planar() && limit > math.MaxFloat64 {
		from, to := m.site(a.geometry.XY[0]), m.site(b.geometry.XY[0])
		if length := m.link(&from, &to).length; length > 1 { // nearer points may count as one
			return length
		}
	}
	m.a, m.b, m.enough, m.best = a, b, enough, limit*(1+1e-15)+2*m.tolerance+1e-300
	x, y := gaps(&a.tree.Box, &b.tree.Box, m.period)
	overlap, areas := x+y == 0, a.dimension == 2 || b.dimension == 2
	if overlap && (areas || a.dimension+b.dimension == 2) && m.intersect(a, b) {
		return 0
	}
	if len(a.tree.Nodes)+len(b.tree.Nodes) == 2 {
		m.compare(&a.tree.Nodes[0], &b.tree.Nodes[0])
	} else if m.worth(m.boundOf(&a.tree.Box, &b.tree.Box)) {
		m.search(a.whole(), b.whole())
	}
	switch {
	// A point on a line, but for rounding.
	case overlap && !areas && m.best > enough && m.best <= greater(1e-6, 1e-14*size(b.tree.Box)) && m.intersect(a, b):
		return 0
	case m.best > limit:
		return math.Inf(1)
	}
	return m.best
}

// precedes orders boxes by size, then by place.
func precedes(a, b *sdo.Box) bool {
	if sizeA, sizeB := size(*a), size(*b); sizeA != sizeB {
		return sizeA < sizeB
	}
	return a.MinX < b.MinX || a.MinX == b.MinX && a.MinY < b.MinY
}

// intersect reports whether the shapes share a point, in any turn of the world.
func (m *Measurer) intersect(a, b *Shape) bool {
	boxA, boxB := a.Box(), b.Box()
	m.tester.Context = m.Context
	other := b.exact(&m.scratch[1])
	if boxA.Intersects(boxB) {
		if len(a.geometry.XY) == 1 {
			if other.Locate(a.geometry.XY[0]) != filter.Exterior {
				return true
			}
		} else if m.tester.Holds(filter.Intersects(), a.exact(&m.scratch[0]), other) {
			return true
		}
	}
	for _, shift := range [...]float64{-m.period, m.period} {
		if shift == 0 || boxA.MinX+shift > boxB.MaxX || boxA.MaxX+shift < boxB.MinX {
			continue
		}
		m.shifted = m.shifted[:0]
		for _, p := range a.geometry.XY {
			m.shifted = append(m.shifted, sdo.Point{X: p.X + shift, Y: p.Y})
		}
		m.scratch[0].Reset(sdo.Geometry{Elements: a.geometry.Elements, XY: m.shifted})
		if m.tester.Holds(filter.Intersects(), &m.scratch[0], other) {
			return true
		}
	}
	return false
}

// worth reports whether something with this lower bound must be looked at.
func (m *Measurer) worth(bound float64) bool {
	return m.best > m.enough && !(bound >= m.best-m.tolerance)
}

func (m *Measurer) boundOf(a, b *sdo.Box) float64 {
	m.focus(a)
	return m.bound(b, m.best)
}

// subtree is a leaf of a shape's tree, or the trees in Nodes[from:to].
type subtree struct {
	box      *sdo.Box
	leaf     *segments.Node
	from, to int32
}

func (s *Shape) whole() subtree {
	if len(s.tree.Nodes) == 1 {
		return s.subtree(0)
	}
	return subtree{box: &s.tree.Box, to: int32(len(s.tree.Nodes))}
}

func (s *Shape) subtree(node int32) subtree {
	n := &s.tree.Nodes[node]
	if n.Vertices > 0 {
		return subtree{box: &n.Box, leaf: n}
	}
	return subtree{box: &n.Box, from: node + 1, to: n.Next}
}

// search descends into the larger of two subtrees, and takes its nearest child first.
func (m *Measurer) search(a, b subtree) {
	if a.leaf != nil && b.leaf != nil {
		m.compare(a.leaf, b.leaf)
		return
	}
	m.steps++
	if m.steps == 0 && m.Context != nil && m.Context.Err() != nil {
		m.enough = math.Inf(1) // so nothing more is worth a look
	}
	shape, split := m.b, &b
	if b.leaf != nil || a.leaf == nil && size(*a.box) > size(*b.box) {
		shape, split = m.a, &a
	}
	type child struct {
		bound float64
		node  int32
	}
	var children [segments.FanOut]child
	count := 0
	for node, end := split.from, split.to; node < end; node = shape.tree.Nodes[node].Next {
		split.box = &shape.tree.Nodes[node].Box
		children[count] = child{m.boundOf(a.box, b.box), node}
		for k := count; k > 0 && children[k].bound < children[k-1].bound; k-- {
			children[k], children[k-1] = children[k-1], children[k]
		}
		count++
	}
	for _, c := range children[:count] {
		if m.worth(c.bound) {
			*split = shape.subtree(c.node)
			m.search(a, b)
		}
	}
}
