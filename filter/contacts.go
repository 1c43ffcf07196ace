package filter

import (
	"math/bits"

	"cartouche/filter/internal/segments"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

// search says what to do about segments that meet.
type search uint8

const (
	anyContact    search = iota // stop at the first
	everyContact                // examine each site that the two shapes share
	selfCrossings               // examine each crossing of a shape with itself
)

// segment is the piece of a path that starts at vertex k of a run. A point is
// a segment of no length.
type segment struct {
	p, q  sdo.Point
	shape *Shape
	run   *segments.Node
	k     int
}

// final reports whether q is a vertex that no other segment of the path starts at.
func (e *segment) final() bool {
	return e.run.Last && e.run.Owner < 0 && e.k+2 >= int(e.run.Vertices)
}

// holds reports whether v is on the segment. To report each vertex once, it
// leaves q to the segment that starts there.
func (e *segment) holds(v sdo.Point) bool {
	if v == e.q {
		return e.final()
	}
	return !segments.Beside(e.p, e.q, &sdo.Box{MinX: v.X, MinY: v.Y, MaxX: v.X, MaxY: v.Y}) && planar.Orient(e.p, e.q, v) == 0
}

// before returns the vertex that precedes p, or p at the start of a path.
func (e *segment) before() sdo.Point {
	if e.run.First && e.k == 0 {
		return e.p
	}
	return e.shape.tree.XY[int(e.run.From)+e.k-1]
}

// findContacts descends the two trees together. Like the functions that it
// calls, it reports whether the search was stopped.
func (t *Tester) findContacts(a, b *Shape, kind search) bool {
	t.search = kind
	if len(a.tree.Nodes) > len(b.tree.Nodes) {
		a, b = b, a
	}
	// The small shape's box is the tighter test, so the large one is narrowed first.
	var large, small segments.Siblings
	for _, j := range b.tree.Meeting(0, len(b.tree.Nodes), &a.tree.Box, &large) {
		for _, i := range a.tree.Meeting(0, len(a.tree.Nodes), &b.tree.Nodes[j].Box, &small) {
			if t.descend(a, int(i), b, int(j)) {
				return true
			}
		}
	}
	return false
}

// descend splits the larger of two nodes whose boxes meet.
func (t *Tester) descend(a *Shape, i int, b *Shape, j int) bool {
	m, n := &a.tree.Nodes[i], &b.tree.Nodes[j]
	if m.Box.MaxX-m.Box.MinX+m.Box.MaxY-m.Box.MinY < n.Box.MaxX-n.Box.MinX+n.Box.MaxY-n.Box.MinY {
		a, i, m, b, j, n = b, j, n, a, i, m
	}
	if m.Vertices > 0 {
		return t.probeRun(a, m, b, j)
	}
	t.steps++
	if t.steps == 0 && t.Context != nil && t.Context.Err() != nil {
		t.steps-- // so that any further search stops at once
		return true
	}
	var children segments.Siblings
	for _, child := range a.tree.Meeting(i+1, int(m.Next), &n.Box, &children) {
		if t.descend(a, int(child), b, j) {
			return true
		}
	}
	return false
}

// probeRun tests the segments of a run of a against the tree at node j of b.
func (t *Tester) probeRun(a *Shape, m *segments.Node, b *Shape, j int) bool {
	run := a.tree.Run(m)
	for near := segments.Near(run, &b.tree.Nodes[j].Box); near != 0; near &= near - 1 {
		if k := bits.TrailingZeros32(near); t.probe(&segment{run[k], run[min(k+1, len(run)-1)], a, m, k}, b, j) {
			return true
		}
	}
	return false
}

func (t *Tester) probe(e *segment, b *Shape, j int) bool {
	box := sdo.Box{MinX: min(e.p.X, e.q.X), MinY: min(e.p.Y, e.q.Y), MaxX: max(e.p.X, e.q.X), MaxY: max(e.p.Y, e.q.Y)}
	for end := int(b.tree.Nodes[j].Next); j < end; {
		n := &b.tree.Nodes[j]
		// The box of a long diagonal holds many nodes that it passes by.
		if !box.Intersects(n.Box) || (n.Vertices == 0 || box.Covers(n.Box)) && !lineMeets(e.p, e.q, &n.Box) {
			j = int(n.Next)
			continue
		}
		j++
		if n.Vertices == 0 {
			continue
		}
		run := b.tree.Run(n)
		for near := segments.Near(run, &box); near != 0; near &= near - 1 {
			if k := bits.TrailingZeros32(near); t.meet(e, &segment{run[k], run[min(k+1, len(run)-1)], b, n, k}) {
				return true
			}
		}
	}
	return false
}

// meet deals with two segments whose boxes meet.
func (t *Tester) meet(e, f *segment) bool {
	if e.p != f.p && e.p != f.q && e.q != f.p && e.q != f.q {
		across := planar.Orient(e.p, e.q, f.p) * planar.Orient(e.p, e.q, f.q)
		if across > 0 {
			return false
		}
		back := planar.Orient(f.p, f.q, e.p) * planar.Orient(f.p, f.q, e.q)
		if back > 0 {
			return false
		}
		if across*back != 0 && t.search != anyContact {
			t.site.setCrossing(e.p, e.q, f.p, f.q)
			return t.examine()
		}
	}
	switch {
	case t.search != everyContact:
		return t.search == anyContact
	case e.p == f.p:
		if !runTogether(e, f) && t.examineContact(e.p) {
			return true
		}
	case f.holds(e.p) && t.examineContact(e.p), e.holds(f.p) && t.examineContact(f.p):
		return true
	}
	return e.final() && f.holds(e.q) && t.examineContact(e.q) || f.final() && e.holds(f.q) && t.examineContact(f.q)
}

// runTogether reports whether two paths that share the vertex p also share the
// segments on both sides of it, as along a common border. Nothing changes at
// such a vertex, unless a third path is there, and that is a contact of its own.
func runTogether(e, f *segment) bool {
	if e.p == e.q {
		return false
	}
	before := e.before()
	return before != e.p && (e.q == f.q && before == f.before() || before == f.q && e.q == f.before())
}

func (t *Tester) examineContact(v sdo.Point) bool {
	if t.touched && !t.site.crossing && t.site.is(v) {
		return false
	}
	t.site.setVertex(v)
	return t.examine()
}
