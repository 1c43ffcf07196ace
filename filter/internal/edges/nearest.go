package edges

import (
	"math"

	"cartouche/filter/internal/segments"
	"cartouche/sdo"
)

// Gap returns the square of the distance between two boxes.
func Gap(a, b *sdo.Box) float64 {
	x, y := gap(a.MinX-b.MaxX, b.MinX-a.MaxX), gap(a.MinY-b.MaxY, b.MinY-a.MaxY)
	return x*x + y*y
}

// gap is the one of two differences that is positive, or 0. It spares max's care for NaN.
func gap(a, b float64) float64 {
	if a > 0 {
		return a
	}
	if b > 0 {
		return b
	}
	return 0
}

// Span returns the square of the greatest distance between points of two boxes.
func Span(a, b *sdo.Box) float64 {
	x, y := max(a.MaxX-b.MinX, b.MaxX-a.MinX), max(a.MaxY-b.MinY, b.MaxY-a.MinY)
	return x*x + y*y
}

// Children returns where a parent's children are in Nodes. If all its vertices are at one place,
// the first child stands for them all.
func Children(t *segments.Tree, parent int) (from, to int) {
	n := &t.Nodes[parent]
	if n.Box.MinX == n.Box.MaxX && n.Box.MinY == n.Box.MaxY {
		n = &t.Nodes[parent+1]
	}
	return parent + 1, int(n.Next)
}

// Foot is a place on a tree's paths.
type Foot struct {
	At sdo.Point
	// Vertex starts the segment, and Along is the fraction of that up to At.
	Vertex int
	Along  float64
	Square float64 // of its distance from what was looked for
}

// FootOf returns the place on a tree's paths that is nearest to p, and the earliest of those.
// It settles for any whose Square is below enough. The tree must not be empty.
func FootOf(t *segments.Tree, p sdo.Point, enough float64) Foot {
	f := footing{tree: t, p: p, box: segments.Box(p, p), enough: enough, best: Foot{Square: math.Inf(1)}}
	if len(t.Nodes) == 1 {
		f.measure(&t.Nodes[0])
	} else {
		f.search(0, len(t.Nodes))
	}
	return f.best
}

type footing struct {
	tree   *segments.Tree
	p      sdo.Point
	box    sdo.Box
	enough float64
	best   Foot
}

func (f *footing) search(from, to int) {
	var room [segments.FanOut]Ranked
	for _, child := range Rank(f.tree, from, to, &room, func(b *sdo.Box) float64 { return Gap(b, &f.box) }) {
		switch n := &f.tree.Nodes[child.Node]; {
		case child.Key > f.best.Square || f.best.Square < f.enough:
			return
		case n.Vertices == 0:
			f.search(Children(f.tree, child.Node))
		default:
			f.measure(n)
		}
	}
}

func (f *footing) measure(n *segments.Node) {
	run := f.tree.Run(n)
	for k := range max(1, len(run)-1) {
		at, along := Nearest(run[k], run[min(k+1, len(run)-1)], f.p)
		square, vertex := Square(at, f.p), int(n.From)+k
		if square < f.best.Square || square == f.best.Square && vertex < f.best.Vertex {
			f.best = Foot{at, vertex, along, square}
		}
	}
}

// Ranked is a node of a tree, with the key that a search takes it by.
type Ranked struct {
	Node int
	Key  float64
}

// Rank returns the trees in Nodes[from:to], by rising keys of their boxes.
func Rank(t *segments.Tree, from, to int, room *[segments.FanOut]Ranked, key func(*sdo.Box) float64) []Ranked {
	n := 0
	for node := from; node < to; node = int(t.Nodes[node].Next) {
		room[n] = Ranked{node, key(&t.Nodes[node].Box)}
		for k := n; k > 0 && room[k].Key < room[k-1].Key; k-- {
			room[k], room[k-1] = room[k-1], room[k]
		}
		n++
	}
	return room[:n]
}

// BuildBoxTree makes t a tree of boxes, each as its diagonal. Its number is the owner, and
// empty ones are left out. It writes over t.XY, so t must not be one that BuildTree has made.
func BuildBoxTree(t *segments.Tree, n int, boxOf func(i int) sdo.Box) {
	t.XY, t.Spans = t.XY[:0], t.Spans[:0]
	for i := range n {
		if b := boxOf(i); !b.IsEmpty() {
			t.Spans = append(t.Spans, segments.Span{From: int32(len(t.XY)), To: int32(len(t.XY) + 2), Owner: int32(i)})
			t.XY = append(t.XY, sdo.Point{X: b.MinX, Y: b.MinY}, sdo.Point{X: b.MaxX, Y: b.MaxY})
		}
	}
	t.Build()
}

// Grown returns a box with a margin.
func Grown(b sdo.Box, margin float64) sdo.Box {
	return sdo.Box{MinX: b.MinX - margin, MinY: b.MinY - margin, MaxX: b.MaxX + margin, MaxY: b.MaxY + margin}
}
