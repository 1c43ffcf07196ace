package overlay

import (
	"sort"

	"cartouche/filter"
	"cartouche/filter/internal/edges"
	"cartouche/filter/internal/segments"
	"cartouche/sdo"
)

// The lower half of a winding number counts the first operand, and the upper half the others.
const (
	firstOperand = 1
	otherOperand = 1 << 32
)

func inBoth(winding int64) bool      { return winding == firstOperand+otherOperand }
func inFirstOnly(winding int64) bool { return winding == firstOperand }

func (o *Overlay) intersectAreas(dst *sdo.Geometry, a, b *Shape) {
	first := len(dst.XY)
	switch {
	case o.covers(b, a):
		edges.AddAll(dst, &o.areaOf(a).Geometry)
		return
	case o.covers(a, b):
		inner := o.areaOf(b)
		edges.AddAll(dst, &sdo.Geometry{Elements: inner.Elements, XY: inner.XY})
	default:
		shared := sdo.Box{MinX: max(a.box.MinX, b.box.MinX), MinY: max(a.box.MinY, b.box.MinY),
			MaxX: min(a.box.MaxX, b.box.MaxX), MaxY: min(a.box.MaxY, b.box.MaxY)}
		o.arrangement.Reset(&o.watch)
		o.addArea(o.areaOf(a), firstOperand, shared)
		o.addArea(o.areaOf(b), otherOperand, shared)
		o.arrangement.Fill(dst, inBoth)
	}
	o.drapeOn(dst, first, o.areaOf(a))
	o.drapeOn(dst, first, o.areaOf(b))
}

func (o *Overlay) subtractAreas(dst *sdo.Geometry, a *Shape, others []*Shape) {
	from, meets := o.areaOf(a), false
	for _, b := range others {
		o.watch.Spend(1)
		if !b.has(2) {
			continue
		}
		if o.covers(b, a) {
			return
		}
		meets = meets || o.tester.Holds(filter.Intersects(), a.parts[2].exact(), b.parts[2].exact())
	}
	if !meets {
		edges.AddAll(dst, &from.Geometry)
		return
	}
	first := len(dst.XY)
	if !o.subtractAtOnce(dst, a, others) {
		var polygons []polygon
		for _, b := range others {
			polygons = appendPolygons(polygons, &b.parts[2].Geometry, false)
		}
		polygons = o.unite(polygons)
		o.arrangement.Reset(&o.watch)
		o.addArea(from, firstOperand, a.box)
		for i := range polygons {
			o.arrangement.AddAreas(&polygons[i].Geometry, otherOperand)
		}
		o.arrangement.Fill(dst, inFirstOnly)
	}
	o.drapeOn(dst, first, from)
}

// subtractAtOnce gives up if the others are many, or lie in heaps, so that it is
// quicker to unite them first.
func (o *Overlay) subtractAtOnce(dst *sdo.Geometry, a *Shape, others []*Shape) bool {
	if len(others) > worthSharing {
		return false
	}
	o.arrangement.Reset(&o.watch)
	o.addArea(o.areaOf(a), firstOperand, a.box)
	for _, b := range others {
		o.addArea(o.areaOf(b), otherOperand, a.box)
	}
	if len(others) == 1 {
		o.arrangement.Fill(dst, inFirstOnly)
		return true
	}
	return o.arrangement.FillWithin(dst, inFirstOnly, o.crossingLimit())
}

// crossingLimit is how many crossings among the arrangement's rings show that they lie in a heap.
func (o *Overlay) crossingLimit() int { return 64 + o.arrangement.Vertices()/2 }

// drapeOn gives the vertices of dst, from the one numbered first on, the Z and M of an
// area that holds them, unless they have some.
func (o *Overlay) drapeOn(dst *sdo.Geometry, first int, a *area) {
	if len(a.Z)+len(a.M) > 0 {
		o.drape.FromEdges(dst, first, &a.Geometry, a.exact().Tree())
		o.drape.FromAreas(dst, first, &a.Geometry, a.exact().Tree())
	}
}

// addArea adds rings that have the area's winding numbers within a box, and stay within
// the area's own. Whatever lies beyond one side of the box gives way to a straight edge,
// so that a small cut of a huge area costs little.
func (o *Overlay) addArea(a *area, weight int64, box sdo.Box) {
	if len(a.XY) < largePart {
		for _, r := range a.rings {
			o.points = append(o.points[:0], a.XY[r.from:r.to]...)
			o.addTrimmed(r.sense*weight, &box)
		}
		return
	}
	tree := a.exact().Tree()
	var current ring
	for i := 0; i < len(tree.Nodes); {
		n := &tree.Nodes[i]
		meets := n.Box.Intersects(box)
		if meets && n.Vertices == 0 {
			i++
			continue
		}
		// The end of one ring, and the start of another, may lie in a subtree that was skipped.
		if n.From < current.from || n.From >= current.to {
			o.closeRing(a, current, weight, &box)
			current = a.rings[sort.Search(len(a.rings), func(k int) bool { return a.rings[k].to > n.From })]
			o.points = append(o.points[:0], a.XY[current.from])
		}
		if meets {
			o.points = append(o.points, tree.Run(n)...)
		} else {
			o.points = append(o.points, a.XY[n.From])
		}
		i = int(n.Next)
	}
	o.closeRing(a, current, weight, &box)
}

func (o *Overlay) closeRing(a *area, r ring, weight int64, box *sdo.Box) {
	if r.to > r.from {
		o.points = append(o.points, a.XY[r.from])
		o.addTrimmed(r.sense*weight, box)
	}
}

// addTrimmed adds the closed ring in o.points, without each vertex that lies, with both
// its neighbours, beyond one side of the box.
func (o *Overlay) addTrimmed(weight int64, box *sdo.Box) {
	ring, kept := o.points, 1
	last, this := segments.Outcode(ring[0], box), segments.Outcode(ring[1], box)
	for i := 1; i < len(ring)-1; i++ {
		next := segments.Outcode(ring[i+1], box)
		if last&this&next == 0 {
			ring[kept], last = ring[i], this
			kept++
		}
		this = next
	}
	o.arrangement.AddRing(ring[:kept], weight)
}
