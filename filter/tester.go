package filter

import (
	"context"
	"sync"

	"cartouche/filter/internal/segments"
	"cartouche/sdo"
)

// Tester compares shapes, and holds all the memory needed for that. The zero
// value is ready. Give each goroutine its own.
//
// The segments of two shapes cut the plane into points, edges and faces, each
// of which lies in one cell of the matrix. A Tester finds them all by looking
// around a few sites: first where the shapes touch, then at one vertex of each
// path, for the paths that touch nothing. It keeps a lower and an upper bound
// on the matrix, and stops as soon as they agree about the relation.
type Tester struct {
	// Context, unless nil, cuts a long comparison short soon after it ends. The answer then
	// means nothing, so whoever sets it must look at its error before using one.
	Context context.Context

	steps     uint8
	shapes    [2]*Shape
	patterns  patterns   // nil if the whole matrix is wanted
	have, may facts      // the bounds
	open      facts      // what the answer still depends on
	holds     bool       // the answer, once nothing is open
	touched   bool       // the shapes have a contact
	ringIn    [2][3]bool // see starShape
	apart     [2]apart
	search    search
	site      site
	star      star
}

// testers serves the functions that have no Tester at hand.
var testers = sync.Pool{New: func() any { return new(Tester) }}

// Relate returns the matrix of two geometries. A null geometry is empty.
func Relate(a, b *sdo.Geometry) Matrix { return relate(Prepare(*a), Prepare(*b)) }

func relate(a, b *Shape) Matrix {
	t := testers.Get().(*Tester)
	defer testers.Put(t)
	m := t.Relate(a, b)
	t.shapes = [2]*Shape{}
	return m
}

// Relate returns the matrix of two shapes.
func (t *Tester) Relate(a, b *Shape) Matrix {
	t.compare(nil, a, b)
	return Matrix{t.have}
}

// Holds reports whether "a r b" is true. Either order of the shapes is as
// quick, and a Tester that has been in use for a while does not allocate.
func (t *Tester) Holds(r Relation, a, b *Shape) bool {
	rule := r.rule()
	if rule.byContact {
		return t.intersect(a, b) == (rule.patterns[0].forbid == 0)
	}
	t.compare(rule.patterns, a, b)
	return t.holds
}

func (t *Tester) intersect(a, b *Shape) bool {
	switch {
	case !a.tree.Box.Intersects(b.tree.Box):
		return false
	case a.isPoint():
		return b.filling(a.tree.XY[0]) != fillNone
	case b.isPoint():
		return a.filling(b.tree.XY[0]) != fillNone
	case a.rectangle:
		return b.MeetsBox(a.tree.Box)
	case b.rectangle:
		return a.MeetsBox(b.tree.Box)
	}
	return a.dimension == 2 && a.holdsStartOf(b) || b.dimension == 2 && b.holdsStartOf(a) || t.findContacts(a, b, anyContact)
}

// holdsStartOf looks for a path of o that starts in s, among those that could
// lie wholly in it.
func (s *Shape) holdsStartOf(o *Shape) bool {
	if len(o.tree.Spans) == 1 {
		return s.tree.Box.Covers(o.tree.Box) && s.filling(o.tree.XY[0]) != fillNone
	}
	for i := 0; i < len(o.tree.Nodes); {
		n := &o.tree.Nodes[i]
		if !n.Ends || !n.Box.Intersects(s.tree.Box) {
			i = int(n.Next)
			continue
		}
		i++
		if n.First && s.tree.Box.Covers(n.Box) && s.filling(o.tree.XY[n.From]) != fillNone {
			return true
		}
	}
	return false
}

// compare works until no fact is open.
func (t *Tester) compare(list patterns, a, b *Shape) {
	t.shapes, t.patterns, t.touched, t.ringIn = [2]*Shape{a, b}, list, false, [2][3]bool{}
	t.have = ee*dim2 | overhang(a, b) | overhang(b, a).transpose()
	t.may = ee*dim2 | a.outside() | b.outside().transpose()
	near := a.tree.Box.Intersects(b.tree.Box)
	if near {
		ia, ib, ba, bb := a.dimension, b.dimension, a.boundaryDimension(), b.boundaryDimension()
		t.may |= fact(Interior, Interior, min(ia, ib)) | fact(Interior, Boundary, min(ia, bb)) |
			fact(Boundary, Interior, min(ba, ib)) | fact(Boundary, Boundary, min(ba, bb))
	}
	if t.judge() || near && t.findContacts(a, b, everyContact) {
		return
	}
	// The simpler shape first: once it is done, the other seldom matters.
	first := 0
	if b.dimension < a.dimension || b.dimension == a.dimension && len(b.tree.XY) < len(a.tree.XY) {
		first = 1
	}
	t.apart = [2]apart{apartFrom(a, b), apartFrom(b, a)}
	t.apart[1] = apart{t.apart[1].inside.transpose(), t.apart[1].outside.transpose()}
	early, late := t.apart[first].inside|t.apart[first].outside, t.apart[1-first].inside|t.apart[1-first].outside
	_ = t.expect(early|late) || t.placePaths(first) || t.expect(late) || t.placePaths(1-first) || t.expect(0)
}

// overhang returns what is certain if a reaches out of the box of b.
func overhang(a, b *Shape) facts {
	switch {
	case a.dimension < 0 || b.dimension >= 0 && b.tree.Box.Covers(a.tree.Box):
		return 0
	case a.hasPoints:
		return ie
	}
	return ie * dim1 // a polygon may have collapsed to a line
}

// judge, learn and expect report whether the answer is known.
func (t *Tester) judge() bool {
	if t.patterns == nil {
		t.open = t.may &^ t.have
	} else {
		t.holds, t.open = t.patterns.judge(t.have, t.may)
	}
	return t.open == 0
}

func (t *Tester) learn(f facts) bool {
	t.have |= f
	return f&t.open != 0 && t.judge()
}

// expect notes that only these facts can still turn up.
func (t *Tester) expect(f facts) bool {
	t.may &= t.have | f
	return t.open&^t.may != 0 && t.judge()
}

// examine learns all there is at the current site.
func (t *Tester) examine() bool {
	t.touched = t.touched || t.search == everyContact
	t.star.reset()
	t.star.gather(0, t.shapes[0], &t.site)
	t.star.gather(1, t.shapes[1], &t.site)
	return t.sweep()
}

func (t *Tester) sweep() bool {
	found, _ := t.star.sweep()
	for k := range t.ringIn {
		for at, seen := range t.star.shapes[k].ringIn {
			t.ringIn[k][at] = t.ringIn[k][at] || seen
		}
	}
	return t.learn(found)
}

// oriented turns facts that have shape k first into facts about the pair.
func oriented(k int, f facts) facts {
	if k == 1 {
		return f.transpose()
	}
	return f
}

// apart is the facts that can be learnt where a shape lies in the interior, or
// in the exterior, of the other, clear of that one's segments and points.
type apart struct{ inside, outside facts }

func apartFrom(s, other *Shape) apart {
	f := apart{(ii | bi) * dim2, (ie | be) * dim2}
	if s.dimension == 2 {
		f.inside |= ei * dim2
	}
	if other.dimension < 2 {
		f.inside = 0
	}
	return f
}

// placePaths learns what shape k adds away from the contacts. Between contacts
// a path stays in one part of the other shape, so it is enough to place the
// start of each path, and the ends of lines.
func (t *Tester) placePaths(k int) bool {
	s, other := t.shapes[k], t.shapes[1-k]
	inside, outside := t.apart[k].inside, t.apart[k].outside
	wanted, ends := inside|outside, oriented(k, bi|be)
	if t.touched && len(s.tree.Spans) == 1 { // the contacts have shown every stretch
		wanted &= ends
		if !s.hasEnds {
			wanted = 0
		}
	}
	for i := 0; i < len(s.tree.Nodes) && t.open&wanted != 0; {
		n := &s.tree.Nodes[i]
		if !n.Ends || t.open&outside == 0 && !n.Box.Intersects(other.tree.Box) {
			i = int(n.Next)
			continue
		}
		i++
		if n.First && t.place(k, n, s.tree.XY[n.From]) ||
			n.Last && n.Owner == ownerLine && t.open&ends != 0 && t.place(k, n, s.tree.Run(n)[n.Vertices-1]) {
			return true
		}
	}
	return t.untangle(k)
}

// place learns what shape k has at v, an end of the run n.
func (t *Tester) place(k int, n *segments.Node, v sdo.Point) bool {
	s, at := t.shapes[k], Interior
	switch t.shapes[1-k].filling(v) {
	case fillContact:
		return false
	case fillNone:
		at = Exterior
	}
	// Whatever the path is, some of its shape's interior lies at or beside v.
	sure, unsure := fact(Interior, at, 1), fact(Boundary, at, 0)
	switch {
	case n.Owner == ownerPoint:
		sure, unsure = fact(Interior, at, 0), 0
	case n.Owner >= 0:
		unsure = fact(Interior, at, 2) | fact(Boundary, at, 1) | fact(Exterior, at, 2)
	case s.hasEnds && len(s.tree.Spans) == 1:
		sure |= unsure
	}
	if t.learn(oriented(k, sure)) || t.open&oriented(k, unsure) == 0 {
		return t.open == 0
	}
	t.site.setVertex(v)
	t.star.reset()
	t.star.gather(k, s, &t.site)
	if at == Interior {
		t.star.shapes[1-k].toggle(0)
	}
	return t.sweep()
}

// untangle is for polygons that overlap each other or themselves. Any piece of
// a valid ring shows the interior, boundary and exterior of its shape at once.
// If a piece has not, the rest may differ from it, and we examine every vertex
// and every crossing of the shape with itself.
func (t *Tester) untangle(k int) bool {
	s, other := t.shapes[k], t.shapes[1-k]
	t.search = selfCrossings
	for i := 0; i < len(s.tree.Nodes); {
		anywhere := t.ringIn[k][Exterior] && t.open&t.apart[k].outside != 0
		if !anywhere && !(t.ringIn[k][Interior] && t.open&t.apart[k].inside != 0) {
			break
		}
		n := &s.tree.Nodes[i]
		if !anywhere && !n.Box.Intersects(other.tree.Box) {
			i = int(n.Next)
			continue
		}
		i++
		if n.Vertices == 0 {
			continue
		}
		for _, v := range s.tree.Run(n) {
			if t.site.setVertex(v); t.examine() {
				return true
			}
		}
		for j := 0; j < len(s.tree.Nodes); j = int(s.tree.Nodes[j].Next) {
			if t.probeRun(s, n, s, j) {
				return true
			}
		}
	}
	return false
}
