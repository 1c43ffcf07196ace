// Package segments is the tree of a geometry's segments, which the predicates,
// distances, validity and overlay all search.
package segments

import (
	"cmp"
	"math"
	"slices"

	"cartouche/sdo"
)

// The sizes of nodes.
const (
	RunLength = 8 // segments under a leaf
	FanOut    = 4
)

// Span is a point, a line or a closed ring: the vertices XY[From:To]. Owner is
// the caller's own label. Neighbouring spans with one owner that is not negative,
// such as the rings of a polygon, stay together in the tree.
type Span struct {
	From, To, Owner int32
	order           uint64 // see sortSpans
}

// Node is a box around a run of up to RunLength consecutive segments of one
// span, or around up to FanOut other nodes.
type Node struct {
	Box sdo.Box
	// Next is the node after this one's subtree.
	Next int32
	// From is the run's first vertex, and Owner its span's. A parent has those of
	// its first run.
	From, Owner int32
	Vertices    uint8 // 0 for a parent, 1 for a point
	First, Last bool  // the run begins or ends its span
	Ends        bool  // that is so for the node or one below it
}

// Tree finds segments by their boxes. Neighbours along a span are near each other,
// so it is built in one pass, without sorting them. Nodes are stored parents first,
// and there is no single root: a search goes on to the following node, or skips a
// subtree by going to Next. Many goroutines may search a tree at once.
type Tree struct {
	Box   sdo.Box
	XY    []sdo.Point
	Nodes []Node
	Spans []Span

	headings []uint8 // for Pairs, by node
	strips   []strip // by node, if Pairs came to need them
}

// Build makes the nodes of XY and Spans, in the memory that t already has. It may
// reorder the spans.
func (t *Tree) Build() {
	if len(t.Spans) > 32 {
		t.sortSpans()
	}
	runs := 0
	for _, s := range t.Spans {
		runs += max(1, int(s.To-s.From+RunLength-2)/RunLength)
	}
	t.Box, t.Nodes, t.strips = sdo.EmptyBox(), t.Nodes[:0], nil
	if runs > 0 {
		t.Nodes = slices.Grow(t.Nodes, runs+runs/2) // with the parents, so that no node moves
		t.Box, _ = t.addNodes(runs, &cursor{vertex: t.Spans[0].From})
	}
}

// Run returns the vertices of a node that is not a parent.
func (t *Tree) Run(n *Node) []sdo.Point { return t.XY[n.From : n.From+int32(n.Vertices)] }

// sortSpans puts the spans in Z-order, so that a scatter of islands or points
// makes a tight tree.
func (t *Tree) sortSpans() {
	box := sdo.EmptyBox()
	for _, s := range t.Spans {
		extend(&box, sdo.BoxOf(t.XY[s.From:s.From+1]))
	}
	scale := math.MaxUint16 / max(box.MaxX-box.MinX, box.MaxY-box.MinY)
	owner, first := int32(-1), uint64(0)
	for i := range t.Spans {
		s := &t.Spans[i]
		v := t.XY[s.From]
		code := spread(uint16((v.X-box.MinX)*scale)) | spread(uint16((v.Y-box.MinY)*scale))<<1
		if s.Owner < 0 || s.Owner != owner {
			owner, first = s.Owner, code
		}
		s.order = first<<32 | code
	}
	slices.SortFunc(t.Spans, func(a, b Span) int {
		if a.order>>32 == b.order>>32 && a.Owner != b.Owner {
			return cmp.Compare(a.Owner, b.Owner)
		}
		return cmp.Compare(a.order, b.order)
	})
}

// spread moves each bit to twice its place.
func spread(v uint16) uint64 {
	x := (uint64(v) | uint64(v)<<8) & 0x00ff00ff
	x = (x | x<<4) & 0x0f0f0f0f
	x = (x | x<<2) & 0x33333333
	return (x | x<<1) & 0x55555555
}

// cursor is the start of the next run.
type cursor struct{ span, vertex int32 }

// addNodes appends up to FanOut trees that hold the next runs. It returns their
// box, and whether a span begins or ends in them.
func (t *Tree) addNodes(runs int, c *cursor) (box sdo.Box, ends bool) {
	box, each := sdo.EmptyBox(), 1
	for each*FanOut < runs {
		each *= FanOut
	}
	for ; runs > 0; runs -= each {
		i := len(t.Nodes)
		t.Nodes = t.Nodes[:i+1]
		n := &t.Nodes[i]
		n.From, n.Owner = c.vertex, t.Spans[c.span].Owner
		if count := min(each, runs); count > 1 {
			n.Vertices, n.First, n.Last = 0, false, false
			n.Box, n.Ends = t.addNodes(count, c)
		} else {
			t.takeRun(n, c)
		}
		n.Next = int32(len(t.Nodes))
		extend(&box, n.Box)
		ends = ends || n.Ends
	}
	return box, ends
}

func (t *Tree) takeRun(n *Node, c *cursor) {
	s := &t.Spans[c.span]
	to := min(c.vertex+RunLength+1, s.To)
	n.Box, n.Vertices = sdo.BoxOf(t.XY[c.vertex:to]), uint8(to-c.vertex)
	n.First, n.Last = c.vertex == s.From, to == s.To
	n.Ends, c.vertex = n.First || n.Last, to-1
	if n.Last && int(c.span)+1 < len(t.Spans) {
		c.span++
		c.vertex = t.Spans[c.span].From
	}
}

// extend is Box.Union without the cost of ordering NaN and -0.
func extend(b *sdo.Box, o sdo.Box) {
	if o.MinX < b.MinX {
		b.MinX = o.MinX
	}
	if o.MinY < b.MinY {
		b.MinY = o.MinY
	}
	if o.MaxX > b.MaxX {
		b.MaxX = o.MaxX
	}
	if o.MaxY > b.MaxY {
		b.MaxY = o.MaxY
	}
}
