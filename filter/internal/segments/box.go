package segments

import (
	"cartouche/internal/planar"
	"cartouche/sdo"
)

// Box returns the box of a segment.
func Box(a, b sdo.Point) sdo.Box {
	if a.X > b.X {
		a.X, b.X = b.X, a.X
	}
	if a.Y > b.Y {
		a.Y, b.Y = b.Y, a.Y
	}
	return sdo.Box{MinX: a.X, MinY: a.Y, MaxX: b.X, MaxY: b.Y}
}

// Bit is 1 for true, and takes no branch.
func Bit(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}

// Outcode has a bit for each side of b that p lies beyond.
func Outcode(p sdo.Point, b *sdo.Box) uint8 {
	return Bit(p.X < b.MinX) | Bit(p.X > b.MaxX)<<1 | Bit(p.Y < b.MinY)<<2 | Bit(p.Y > b.MaxY)<<3
}

// Beside reports whether the box around p and q misses b.
func Beside(p, q sdo.Point, b *sdo.Box) bool { return Outcode(p, b)&Outcode(q, b) != 0 }

// Near has bit k set if the box of segment k of a run meets b. A lone vertex is a
// segment of no length.
func Near(run []sdo.Point, b *sdo.Box) (segments uint32) {
	before := Outcode(run[0], b)
	for k, q := range run[min(1, len(run)-1):] {
		code := Outcode(q, b)
		segments, before = segments|uint32(Bit(before&code == 0))<<(k&31), code
	}
	return segments
}

// Corners returns the corners of b that are furthest to the left and to the right
// of the line from p to q.
func Corners(p, q sdo.Point, b *sdo.Box) (left, right sdo.Point) {
	left, right = sdo.Point{X: b.MinX, Y: b.MaxY}, sdo.Point{X: b.MaxX, Y: b.MinY}
	if q.Y < p.Y {
		left.X, right.X = right.X, left.X
	}
	if q.X < p.X {
		left.Y, right.Y = right.Y, left.Y
	}
	return left, right
}

// SideOfBox returns 1 if all of b lies left of the line from p to q, -1 if right,
// and else 0.
func SideOfBox(p, q sdo.Point, b *sdo.Box) int {
	left, right := Corners(p, q, b)
	switch {
	case planar.Orient(p, q, right) > 0:
		return 1
	case planar.Orient(p, q, left) < 0:
		return -1
	}
	return 0
}

// Siblings has room for the children of a node, and one more to be written in vain.
type Siblings [2 * FanOut]int32

// Meeting lists the trees in Nodes[from:to] that meet a box. Which do is a coin
// toss, so it counts them without branching.
func (t *Tree) Meeting(from, to int, box *sdo.Box, found *Siblings) []int32 {
	n := 0
	for i := from; i < to; {
		b := &t.Nodes[i].Box
		found[n%len(found)] = int32(i)
		n += int(Bit(b.MinX <= box.MaxX) & Bit(box.MinX <= b.MaxX) & Bit(b.MinY <= box.MaxY) & Bit(box.MinY <= b.MaxY))
		i = int(t.Nodes[i].Next)
	}
	return found[:n]
}
