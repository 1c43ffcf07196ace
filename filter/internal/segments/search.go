package segments

import (
	"math"
	"math/bits"

	"cartouche/internal/planar"
	"cartouche/sdo"
)

// Segment runs from vertex At to the next, in a span of some owner.
type Segment struct{ At, Owner int32 }

// Ends returns the two vertices of a segment.
func (t *Tree) Ends(s Segment) (a, b sdo.Point) { return t.XY[s.At], t.XY[s.At+1] }

// Search returns, in the memory of found, the segments whose boxes meet box. Those
// of one span come together.
func (t *Tree) Search(found []Segment, box sdo.Box) []Segment { return t.search(found, box, false) }

// Passing is Search for a point, but may leave out segments that are Away from it.
func (t *Tree) Passing(found []Segment, p sdo.Point) []Segment {
	return t.search(found, Box(p, p), t.strips != nil)
}

func (t *Tree) search(found []Segment, box sdo.Box, byStrips bool) []Segment {
	corner := sdo.Point{X: box.MinX, Y: box.MinY}
	found = found[:0]
	for i := 0; i < len(t.Nodes); {
		n := &t.Nodes[i]
		if !n.Box.Intersects(box) || byStrips && t.Away(i, corner, corner) {
			i = int(n.Next)
			continue
		}
		i++
		if n.Vertices < 2 {
			continue
		}
		for near := Near(t.Run(n), &box); near != 0; near &= near - 1 {
			found = append(found, Segment{n.From + int32(bits.TrailingZeros32(near)), n.Owner})
		}
	}
	return found
}

// Meets reports whether the box of any run meets box.
func (t *Tree) Meets(box sdo.Box) bool {
	for i := 0; i < len(t.Nodes); {
		switch n := &t.Nodes[i]; {
		case !n.Box.Intersects(box):
			i = int(n.Next)
		case n.Vertices > 0:
			return true
		default:
			i++
		}
	}
	return false
}

// East returns the first segment that a ray towards +X meets, from just above p.
// Segments through p do not count. No two segments may cross.
func (t *Tree) East(p sdo.Point) (first Segment, found bool) {
	r := eastward{tree: t, box: sdo.Box{MinX: p.X, MinY: p.Y, MaxX: math.Inf(1), MaxY: p.Y}}
	r.search(0, len(t.Nodes))
	return r.first, r.found
}

type eastward struct {
	tree      *Tree
	box       sdo.Box // the ray, which need not pass the first segment's box
	first     Segment
	low, high sdo.Point // its ends
	found     bool
}

// search takes the westernmost tree first, so that it rules the others out.
func (r *eastward) search(from, to int) {
	var room Siblings
	nodes := r.tree.Nodes
	for rest := r.tree.Meeting(from, to, &r.box, &room); len(rest) > 0; rest = rest[1:] {
		for k := range rest {
			if nodes[rest[k]].Box.MinX < nodes[rest[0]].Box.MinX {
				rest[0], rest[k] = rest[k], rest[0]
			}
		}
		switch n := &nodes[rest[0]]; {
		case n.Box.MinX > r.box.MaxX:
			return
		case n.Vertices == 0:
			r.search(int(rest[0])+1, int(n.Next))
		default:
			r.pass(n)
		}
	}
}

func (r *eastward) pass(n *Node) {
	p, run := sdo.Point{X: r.box.MinX, Y: r.box.MinY}, r.tree.Run(n)
	for k, high := range run[1:] {
		low := run[k]
		if low.Y > p.Y == (high.Y > p.Y) {
			continue
		}
		if low.Y > high.Y {
			low, high = high, low
		}
		if planar.Orient(low, high, p) > 0 && (!r.found || westOf(low, high, r.low, r.high)) {
			r.first, r.low, r.high, r.found = Segment{n.From + int32(k), n.Owner}, low, high, true
			r.box.MaxX = max(low.X, high.X)
		}
	}
}

// westOf compares two upward segments that do not cross, over the heights of both.
func westOf(a, b, c, d sdo.Point) bool {
	sign := 1
	if a.Y < c.Y {
		a, b, c, d, sign = c, d, a, b, -1
	}
	side := planar.Orient(c, d, a)
	if side == 0 {
		side = planar.Orient(c, d, b)
	}
	return side == sign
}
