package index

import (
	"math/bits"

	"cartouche/sdo"
)

// Seeker is what a best-first search asks of its caller.
type Seeker interface {
	// Bound returns a distance that nothing in a box is nearer than.
	Bound(box sdo.Box) float64
	// Near returns a bit for each of up to Fanout rectangles, the first one's lowest. It is clear only
	// if nothing there is within the limit. It spares most calls of Bound.
	Near(rects []Rect) uint32
	// Limit returns the distance beyond which nothing matters. It must never rise.
	Limit() float64
	// Admit returns those of some neighbouring features that may be visited, in
	// the same order. It may use their memory.
	Admit(slots []uint32) []uint32
	// Visit takes a feature whose bound is within the limit. It reports false if one
	// with the same geometry and a higher gid could not matter.
	Visit(slot uint32) bool
}

// Walk searches a view nearest first, for one goroutine.
type Walk struct {
	reader *Reader
	seeker Seeker
	queue  []step // a heap, by bound
	slots  [Fanout]uint32
	rects  [Fanout]Rect // of a leaf's plain points
	// duplicates remembers what areDuplicates found.
	duplicates map[span]bool
}

// step is a node of a block's tree, or of the directory. At level 0 of a block it is a feature.
type step struct {
	bound float64
	block int32
	level int16
	node  int32
}

const inDirectory = -1

// NewWalk returns a walk that reads with r.
func (r *Reader) NewWalk() *Walk { return &Walk{reader: r} }

// Nearest visits every feature whose bound is within the seeker's limit: the
// pack's, lowest bound first, and then the edited ones likewise.
func (w *Walk) Nearest(s Seeker) {
	v := w.reader.view
	w.seeker, w.queue = s, w.queue[:0]
	directory := v.pack.directory()
	if v.pack.Count > 0 {
		w.expand(directory, step{block: inDirectory, level: int16(len(directory) - 1)})
	}
	for len(w.queue) > 0 && w.queue[0].bound <= s.Limit() {
		switch next := w.pop(); {
		case next.block == inDirectory && next.level > 0:
			w.expand(directory, next)
		case next.block == inDirectory:
			tree := *v.pack.trees.at(int(next.node))
			w.expand(tree, step{block: next.node, level: int16(len(tree) - 1)})
		case next.level > 0:
			w.expand(*v.pack.trees.at(int(next.block)), next)
		default:
			s.Visit(uint32(next.block)*BlockRows + uint32(next.node))
		}
	}
	if v.editCount > 0 {
		w.amongEdits()
	}
}

func (w *Walk) amongEdits() {
	v, s := w.reader.view, w.seeker
	v.editTree.Nearby(func(low, high [2]float32, _ uint32, _ bool) float64 {
		return s.Bound(Rect{low[0], low[1], high[0], high[1]}.Box())
	}, func(_, _ [2]float32, slot uint32, bound float64) bool {
		if bound > s.Limit() {
			return false
		}
		if !v.hidden.Has(slot) && len(s.Admit(append(w.slots[:0], slot))) > 0 {
			s.Visit(slot)
		}
		return true
	})
}

// expand queues the children of a node.
func (w *Walk) expand(tree Tree, parent step) {
	if w.mayBeDuplicates(tree, parent) && w.areDuplicates(w.spanOf(parent)) {
		w.visitDuplicates(w.spanOf(parent))
		return
	}
	from := int(parent.node) * Fanout
	if parent.level == 1 && parent.block != inDirectory {
		w.expandLeaf(tree, parent.block, from)
		return
	}
	children := tree[parent.level-1]
	for near := w.seeker.Near(children[from:min(from+Fanout, len(children))]); near != 0; near &= near - 1 {
		child := from + bits.TrailingZeros32(near)
		w.offer(children[child].Box(), step{block: parent.block, level: parent.level - 1, node: int32(child)})
	}
}

func (w *Walk) expandLeaf(tree Tree, block int32, from int) {
	v, first := w.reader.view, uint32(int(block)*BlockRows+from)
	n := min(Fanout, v.pack.rows(int(block))-from)
	var points []sdo.Point
	rects := w.rects[:n]
	if tree[0] != nil {
		rects = tree[0][from:][:n]
	} else {
		column, row := w.reader.Column(v.geometry).At(first)
		points = column.Shapes.XY[row:][:n]
		for i, p := range points {
			rects[i] = PointRect(p)
		}
	}
	for _, slot := range w.admitted(first, w.seeker.Near(rects)) {
		i := int(slot - first)
		box := rects[i].Box()
		if points != nil {
			box = sdo.BoxOf(points[i : i+1])
		}
		w.offer(box, step{block: block, node: int32(from + i)})
	}
}

// admitted returns those of some slots that the seeker may visit. They are the set bits, counted from first.
func (w *Walk) admitted(first, some uint32) []uint32 {
	slots := w.slots[:0]
	for ; some != 0; some &= some - 1 {
		if slot := first + uint32(bits.TrailingZeros32(some)); !w.reader.view.hidden.Has(slot) {
			slots = append(slots, slot)
		}
	}
	return w.seeker.Admit(slots)
}

func (w *Walk) offer(box sdo.Box, s step) {
	if box.IsEmpty() {
		return
	}
	s.bound = w.seeker.Bound(box)
	if s.bound > w.seeker.Limit() {
		return
	}
	w.queue = append(w.queue, s)
	at := len(w.queue) - 1
	for ; at > 0 && w.queue[(at-1)/2].bound > s.bound; at = (at - 1) / 2 {
		w.queue[at] = w.queue[(at-1)/2]
	}
	w.queue[at] = s
}

func (w *Walk) pop() step {
	top, last := w.queue[0], w.queue[len(w.queue)-1]
	q := w.queue[:len(w.queue)-1]
	at := 0
	for child := 1; child < len(q); at, child = child, 2*child+1 {
		if child+1 < len(q) && q[child+1].bound < q[child].bound {
			child++
		}
		if q[child].bound >= last.bound {
			break
		}
		q[at] = q[child]
	}
	w.queue[at], w.queue = last, q
	return top
}
