package index

import (
	"slices"

	"cartouche/sdo"
)

// Fanout is the number of children of a full node.
const Fanout = 16

// Tree is a packed R-tree over items that are already in a good order. Level 0
// has the items' rectangles, node i of a higher level bounds the Fanout nodes
// from i*Fanout of the level below, and the last level is the root alone.
//
// A tree of plain points has no level 0: the points serve.
type Tree [][]Rect

func nodesOver(n int) int { return (n + Fanout - 1) / Fanout }

// treeOver builds the levels above the given ones.
func treeOver(levels ...[]Rect) Tree {
	for top := levels[len(levels)-1]; len(top) > 1 || len(levels) == 1; top = levels[len(levels)-1] {
		parents := make([]Rect, 0, nodesOver(len(top)))
		for children := range slices.Chunk(top, Fanout) {
			parents = append(parents, UnionOf(children))
		}
		if len(top) == 0 {
			parents = append(parents, emptyRect())
		}
		levels = append(levels, parents)
	}
	return levels
}

func treeOf(shapes *sdo.Shapes) Tree {
	if shapes.OnlyPoints() && shapes.Len() > 0 {
		leaves := make([]Rect, 0, nodesOver(shapes.Len()))
		for points := range slices.Chunk(shapes.XY, Fanout) {
			leaves = append(leaves, RectOf(sdo.BoxOf(points)))
		}
		return treeOver(nil, leaves)
	}
	items := make([]Rect, shapes.Len())
	for row := range items {
		items[row] = RectOf(sdo.BoxOf(shapes.Vertices(row)))
	}
	return treeOver(items)
}

// flatten lists the levels from the root down.
func (t Tree) flatten() (rects []Rect) {
	for _, level := range slices.Backward(t) {
		rects = append(rects, level...)
	}
	return rects
}

// unflatten is the inverse of flatten for a tree of n items.
func unflatten(rects []Rect, n int) Tree {
	sizes := append(make([]int, 0, 8), n, nodesOver(n))
	for n = sizes[1]; n > 1; {
		n = nodesOver(n)
		sizes = append(sizes, n)
	}
	t := make(Tree, len(sizes))
	for level := len(t) - 1; len(rects) > 0; level-- {
		t[level], rects = rects[:sizes[level]], rects[sizes[level]:]
	}
	return t
}

// Root returns the rectangle around all items.
func (t Tree) Root() Rect { return t[len(t)-1][0] }

// leaves calls visit for each node of level 1 under the given one that meets r.
func (t Tree) leaves(level, node int, r *Rect, visit func(leaf int)) {
	if level == 1 {
		visit(node)
		return
	}
	children := t[level-1]
	for child := node * Fanout; child < min(node*Fanout+Fanout, len(children)); child++ {
		if children[child].Meets(r) != 0 {
			t.leaves(level-1, child, r, visit)
		}
	}
}
