package filter

import (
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
	run   *node
	k     int
}

// final reports whether q is a vertex that no other segment of the path starts at.
func (e *segment) final() bool {
	return e.run.last && e.run.owner < 0 && e.k+2 >= int(e.run.vertices)
}

// holds reports whether v is on the segment. To report each vertex once, it
// leaves q to the segment that starts there.
func (e *segment) holds(v sdo.Point) bool {
	if v == e.q {
		return e.final()
	}
	return !beside(e.p, e.q, &sdo.Box{MinX: v.X, MinY: v.Y, MaxX: v.X, MaxY: v.Y}) && planar.Orient(e.p, e.q, v) == 0
}

// before returns the vertex that precedes p, or p at the start of a path.
func (e *segment) before() sdo.Point {
	if e.run.first && e.k == 0 {
		return e.p
	}
	return e.shape.xy[int(e.run.from)+e.k-1]
}

// findContacts descends the two trees together. Like the functions that it
// calls, it reports whether the search was stopped.
func (t *Tester) findContacts(a, b *Shape, kind search) bool {
	t.search = kind
	for i := 0; i < len(a.nodes); i = int(a.nodes[i].next) {
		if !a.nodes[i].box.Intersects(b.box) {
			continue
		}
		for j := 0; j < len(b.nodes); j = int(b.nodes[j].next) {
			if a.nodes[i].box.Intersects(b.nodes[j].box) && t.descend(a, i, b, j) {
				return true
			}
		}
	}
	return false
}

// descend splits the larger of two nodes whose boxes meet.
func (t *Tester) descend(a *Shape, i int, b *Shape, j int) bool {
	m, n := &a.nodes[i], &b.nodes[j]
	if m.box.MaxX-m.box.MinX+m.box.MaxY-m.box.MinY < n.box.MaxX-n.box.MinX+n.box.MaxY-n.box.MinY {
		a, i, m, b, j, n = b, j, n, a, i, m
	}
	if m.vertices > 0 {
		return t.probeRun(a, m, b, j)
	}
	for child := i + 1; child < int(m.next); child = int(a.nodes[child].next) {
		if a.nodes[child].box.Intersects(n.box) && t.descend(a, child, b, j) {
			return true
		}
	}
	return false
}

// probeRun tests the segments of a run of a against the tree at node j of b.
func (t *Tester) probeRun(a *Shape, m *node, b *Shape, j int) bool {
	run, box := a.run(m), &b.nodes[j].box
	p := run[0]
	for k, q := range run[min(1, len(run)-1):] {
		if !beside(p, q, box) && t.probe(&segment{p, q, a, m, k}, b, j) {
			return true
		}
		p = q
	}
	return false
}

func (t *Tester) probe(e *segment, b *Shape, j int) bool {
	box := sdo.Box{MinX: e.p.X, MinY: e.p.Y, MaxX: e.q.X, MaxY: e.q.Y}
	if box.MinX > box.MaxX {
		box.MinX, box.MaxX = box.MaxX, box.MinX
	}
	if box.MinY > box.MaxY {
		box.MinY, box.MaxY = box.MaxY, box.MinY
	}
	for end := int(b.nodes[j].next); j < end; {
		n := &b.nodes[j]
		// The box of a long diagonal holds many nodes that it passes by.
		if !box.Intersects(n.box) || (n.vertices == 0 || box.Covers(n.box)) && !lineMeets(e.p, e.q, &n.box) {
			j = int(n.next)
			continue
		}
		j++
		if n.vertices == 0 {
			continue
		}
		run := b.run(n)
		p := run[0]
		for k, q := range run[min(1, len(run)-1):] {
			if !beside(p, q, &box) && t.meet(e, &segment{p, q, b, n, k}) {
				return true
			}
			p = q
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
