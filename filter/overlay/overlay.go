// Package overlay makes new geometries out of old: intersection, difference,
// union, buffer, simplification, hulls and centres.
//
// Any geometry with finite coordinates will do, valid or not. As in package
// filter, it is the union of its parts, and each polygon is filled by the
// even-odd rule. Results are valid. Vertices keep every bit, a point where edges
// cross is the nearest floats, and one overlay moves no edge by more than half
// the spacing of the floats along either axis.
package overlay

import (
	"context"
	"sync"

	"cartouche/filter"
	"cartouche/filter/internal/arrangement"
	"cartouche/filter/internal/edges"
	"cartouche/filter/internal/segments"
	"cartouche/filter/valid"
	"cartouche/sdo"
)

// Overlay holds the memory that its methods need. The zero value is ready. Give
// each goroutine its own.
//
// A method builds its result in the memory of dst, which must not be one of its
// inputs. A null input gives a null result. Z and M are kept, and interpolated
// along edges; where both shapes have them, those of a line or point prevail, and
// then those of the first.
type Overlay struct {
	// Context, unless nil, makes a method fail soon after it ends. Without one, only
	// Buffer can fail.
	Context context.Context
	// GuardLines makes Simplify keep lines, too, from crossing anew.
	GuardLines bool

	watch       edges.Watch
	tester      filter.Tester
	checker     valid.Checker
	arrangement arrangement.Arrangement
	drape       edges.Drape
	found, near []segments.Segment
	beside      []segments.Segment
	events      []event
	sides       [2][]int32
	points      []sdo.Point
	reals       []float64
	repaired    sdo.Geometry
	scratch     Shape
	curves      offsetter
	simplifier  simplifier
}

// begin starts a method, which has deferred edges.Catch.
func (o *Overlay) begin(dst *sdo.Geometry) {
	o.watch.Context, o.checker.Context, o.drape.Watch = o.Context, o.Context, &o.watch
	dst.Reset()
}

// Intersection sets dst to what a and b share, in the highest dimension in which
// they meet: two areas that overlap give no line where they also touch. If they
// do not meet, dst is empty. A part of a collection counts by itself.
func (o *Overlay) Intersection(dst *sdo.Geometry, a, b *Shape) (err error) {
	defer edges.Catch(&err)
	o.begin(dst)
	if a.whole.IsNull() || b.whole.IsNull() {
		return nil
	}
	results := 0
	for i := 2; i >= 0 && a.box.Intersects(b.box); i-- {
		for j := 2; j >= 0 && a.has(i); j-- {
			before := len(dst.XY)
			if b.has(j) && i <= j {
				o.intersect(dst, a, i, b, j)
			} else if b.has(j) {
				o.intersect(dst, b, j, a, i)
			}
			if len(dst.XY) > before {
				results++
			}
		}
	}
	edges.Finish(dst, kindOf(min(a.whole.Dimension(), b.whole.Dimension())), false)
	if results > 1 { // parts of a collection may have given the same place twice
		return o.Union(dst, []sdo.Geometry{dst.Clone()})
	}
	return nil
}

// intersect adds what one part of a shares with a part of b that has no lower dimension.
func (o *Overlay) intersect(dst *sdo.Geometry, a *Shape, i int, b *Shape, j int) {
	before := len(dst.XY)
	switch i {
	case 0:
		o.addPoints(dst, &a.parts[0].Geometry, b, true)
		return
	case 2:
		o.intersectAreas(dst, a, b)
	}
	if len(dst.XY) == before {
		o.clipWithin(dst, &a.parts[i], b.cutter(j))
	}
	if len(dst.XY) == before && i == 2 && o.areaOf(b).part != &b.parts[2] { // b may have rings with no area
		o.clipWithin(dst, &b.parts[2], a.cutter(areas))
	}
	if len(dst.XY) == before {
		o.addContacts(dst, &a.parts[i], b.cutter(j).Tree)
	}
}

// Difference sets dst to what is left of a without the others. A shape loses nothing
// to one of lower dimension.
func (o *Overlay) Difference(dst *sdo.Geometry, a *Shape, others ...*Shape) (err error) {
	defer edges.Catch(&err)
	o.begin(dst)
	for _, b := range others {
		if b.whole.IsNull() {
			return nil
		}
	}
	if a.whole.IsNull() {
		return nil
	}
	if a.has(2) {
		o.subtractAreas(dst, a, others)
	}
	if a.has(1) {
		o.subtractFromLines(dst, &a.parts[1].Geometry, others)
	}
	if a.has(0) {
		o.subtractFromPoints(dst, &a.parts[0].Geometry, others)
	}
	edges.Finish(dst, kindOf(a.whole.Dimension()), false)
	return nil
}

// subtractFromLines subtracts areas last, since where they cut a line it is rounded,
// and may no longer lie along another.
func (o *Overlay) subtractFromLines(dst, rest *sdo.Geometry, others []*Shape) {
	for _, dimension := range [...]int{lines, areas} {
		for _, b := range gathered(others, dimension) {
			shorter := &sdo.Geometry{}
			o.clip(shorter, rest, b.cutter(dimension), false)
			edges.Finish(shorter, sdo.KindLineString, false)
			rest = shorter
		}
	}
	edges.AddAll(dst, rest)
}

// gathered returns a few shapes that have the parts of one dimension of many, unrounded.
// Large ones stay as they are, since their trees may be built already.
func gathered(shapes []*Shape, dimension int) (few []*Shape) {
	const mostKept = 8
	var rest sdo.Geometry
	for _, s := range shapes {
		switch p := &s.parts[dimension]; {
		case p.IsEmpty():
		case len(shapes) == 1 || len(p.XY) >= largePart && len(few) < mostKept:
			few = append(few, s)
		default:
			edges.AddAll(&rest, &sdo.Geometry{Elements: p.Elements, XY: p.XY})
		}
	}
	if rest.IsEmpty() {
		return few
	}
	edges.Finish(&rest, kindOf(dimension), true)
	return append(few, Prepare(rest))
}

func (o *Overlay) subtractFromPoints(dst, points *sdo.Geometry, others []*Shape) {
	if len(points.XY) > 1 && len(others) > 1 {
		others = append(append(gathered(others, 0), gathered(others, 1)...), gathered(others, 2)...)
	}
next:
	for i, p := range points.XY {
		o.watch.Spend(len(others))
		for _, b := range others {
			if b.holds(p) {
				continue next
			}
		}
		edges.AddRange(dst, points, sdo.KindPoint, i, i+1)
	}
}

// addPoints adds the points that are, or are not, in a shape.
func (o *Overlay) addPoints(dst, points *sdo.Geometry, s *Shape, within bool) {
	for i, p := range points.XY {
		o.watch.Spend(1)
		if s.holds(p) == within {
			edges.AddRange(dst, points, sdo.KindPoint, i, i+1)
		}
	}
}

var covers = sync.OnceValue(func() filter.Relation {
	relation, _ := filter.ParsePredicate("covers")
	return relation
})

// covers reports whether the areas of a cover those of b.
func (o *Overlay) covers(a, b *Shape) bool {
	if !a.box.Covers(b.box) {
		return false
	}
	o.tester.Context = o.Context
	holds := o.tester.Holds(covers(), a.parts[2].exact(), b.parts[2].exact())
	o.watch.Look()
	return holds
}
