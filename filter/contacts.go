package filter

import (
	"cartouche/internal/planar"
	"cartouche/sdo"
	"math/bits"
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
	if len(a.nodes) > len(b.nodes) {
		a, b = b, a
	}
	// The small shape's box is the tighter test, so the large one is narrowed first.
	var large, small siblings
	for _, j := range b.meeting(0, len(b.nodes), &a.box, &large) {
		for _, i := range a.meeting(0, len(a.nodes), &b.nodes[j].box, &small) {
			if t.descend(a, int(i), b, int(j)) {
				return true
			}
		}
	}
	return false
}

// siblings has room for the children of a node, and one more to be written in vain.
type siblings [2 * fanOut]int32

// meeting lists the trees in nodes[from:to] that meet a box. Which do is a coin
// toss, so it counts them without branching.
func (s *Shape) meeting(from, to int, box *sdo.Box, found *siblings) []int32 {
	n := 0
	for i := from; i < to; {
		node := &s.nodes[i]
		found[n%len(found)] = int32(i)
		n += int(bit(node.box.MinX <= box.MaxX) & bit(box.MinX <= node.box.MaxX) & bit(node.box.MinY <= box.MaxY) & bit(box.MinY <= node.box.MaxY))
		i = int(node.next)
	}
	return found[:n]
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
	var children siblings
	for _, child := range a.meeting(i+1, int(m.next), &n.box, &children) {
		if t.descend(a, int(child), b, j) {
			return true
		}
	}
	return false
}

// probeRun tests the segments of a run of a against the tree at node j of b.
func (t *Tester) probeRun(a *Shape, m *node, b *Shape, j int) bool {
	run := a.run(m)
	for segments := segmentsNear(run, &b.nodes[j].box); segments != 0; segments &= segments - 1 {
		if k := bits.TrailingZeros32(segments); t.probe(&segment{run[k], run[min(k+1, len(run)-1)], a, m, k}, b, j) {
			return true
		}
	}
	return false
}

func (t *Tester) probe(e *segment, b *Shape, j int) bool {
	box := sdo.Box{MinX: min(e.p.X, e.q.X), MinY: min(e.p.Y, e.q.Y), MaxX: max(e.p.X, e.q.X), MaxY: max(e.p.Y, e.q.Y)}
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
		for segments := segmentsNear(run, &box); segments != 0; segments &= segments - 1 {
			if k := bits.TrailingZeros32(segments); t.meet(e, &segment{run[k], run[min(k+1, len(run)-1)], b, n, k}) {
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
