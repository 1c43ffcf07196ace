package index

import "slices"

// span is the slots of a pack from first to last.
type span struct{ first, last uint32 }

// spanOf returns the slots below a node.
func (w *Walk) spanOf(node step) span {
	size, start := 1<<(4*node.level), int(node.block)*BlockRows
	end := start + BlockRows
	if node.block == inDirectory {
		size, start, end = size*BlockRows, 0, w.reader.view.pack.Count
	}
	start += int(node.node) * size
	return span{uint32(start), uint32(min(start+size, end, w.reader.view.pack.Count) - 1)}
}

// areDuplicates reports whether all features of a span have the same geometry. They are
// then equally far from anything, and in gid order.
func (w *Walk) areDuplicates(s span) bool {
	if !w.sameGeometry(s.first, s.last) {
		return false
	}
	same, known := w.duplicates[s]
	if known {
		return same
	}
	same = true
	for slot := s.first + 1; slot < s.last && same; slot++ {
		same = w.sameGeometry(s.first, slot)
	}
	if w.duplicates == nil {
		w.duplicates = map[span]bool{}
	}
	w.duplicates[s] = same
	return same
}

func (w *Walk) sameGeometry(a, b uint32) bool {
	g, h := w.reader.Geometry(a), w.reader.Geometry(b)
	return slices.Equal(g.XY, h.XY) && slices.Equal(g.Elements, h.Elements)
}

// visitDuplicates visits the features of a span until one is refused, as the rest would be.
func (w *Walk) visitDuplicates(s span) {
	for from := s.first; from <= s.last; from += Fanout {
		for _, slot := range w.admitted(from, 1<<min(Fanout, s.last+1-from)-1) {
			if !w.seeker.Visit(slot) {
				return
			}
		}
	}
}

// mayBeDuplicates rules out nearly every node by its rectangles alone.
func (w *Walk) mayBeDuplicates(tree Tree, node step) bool {
	rect, children, first := tree[node.level][node.node], tree[node.level-1], int(node.node)*Fanout
	if children == nil { // plain points
		const rounding = 1.0 / (1 << 21)
		return rect.MaxX-rect.MinX <= rounding*max(rect.MaxX, -rect.MinX)
	}
	return first+1 < len(children) && children[first] == rect && children[first+1] == rect
}
