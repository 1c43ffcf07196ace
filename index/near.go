package index

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"cartouche/sdo"
)

// fewBlocks is the most blocks in which Near searches the trees. It reads more one by one.
const fewBlocks = 64

// BlocksNear returns about how many blocks have features near some boxes, without reading any.
func (v *View) BlocksNear(boxes []sdo.Box) (blocks int) {
	directory := v.pack.directory()
	for _, box := range boxes {
		rect := RectOf(box)
		directory.leaves(len(directory)-1, 0, &rect, func(leaf int) {
			for block := leaf * Fanout; block < min(leaf*Fanout+Fanout, len(directory[0])); block++ {
				blocks += directory[0][block].Meets(&rect)
			}
		})
	}
	return blocks + v.editCount/BlockRows
}

// Near yields the features whose rectangles meet one of a few boxes, each once, in Hilbert
// order but perhaps for edited ones. A list lasts until the next, and is of a bounded size.
func (r *Reader) Near(boxes []sdo.Box) iter.Seq[[]Entry] {
	return func(yield func([]Entry) bool) {
		if r.view.BlocksNear(boxes) > fewBlocks {
			r.walk(boxes, yield)
			return
		}
		r.entries = r.entries[:0]
		for _, box := range boxes {
			r.entries = r.Search(RectOf(box), r.entries)
		}
		if len(boxes) > 1 || r.view.editCount > 0 { // a pack gives those of one box in order
			slices.SortFunc(r.entries, func(a, b Entry) int { return cmp.Compare(a.Slot, b.Slot) })
			r.entries = slices.CompactFunc(r.entries, func(a, b Entry) bool { return a.Slot == b.Slot })
		}
		yield(r.entries)
	}
}

// walk is Near by a pass over the blocks.
func (r *Reader) walk(boxes []sdo.Box, yield func([]Entry) bool) {
	rects := make([]Rect, len(boxes))
	for i, box := range boxes {
		rects[i] = RectOf(box)
	}
	meets := func(rect *Rect) bool {
		return !rect.IsEmpty() && slices.ContainsFunc(rects, func(window Rect) bool { return window.Meets(rect) != 0 })
	}
	for number := range r.view.Blocks() {
		if !meets(new(r.view.BlockRect(number))) {
			continue
		}
		block := r.Block(number)
		covered := slices.ContainsFunc(boxes, func(box sdo.Box) bool { return box.Covers(block.Tree.Root().Box()) })
		r.entries = r.entries[:0]
		for row := range block.Len {
			entry := Entry{Slot: block.Slot(row)}
			if block.Tree[0] != nil {
				entry.Rect = block.Tree[0][row]
			} else {
				entry.Rect = PointRect(block.Shapes().XY[row])
			}
			if covered && !entry.Rect.IsEmpty() || meets(&entry.Rect) {
				r.entries = append(r.entries, entry)
			}
		}
		if !yield(r.entries) {
			return
		}
	}
}

// NearSet returns the features whose rectangles meet one of any number of boxes. It returns
// nil, which stands for all, if that is what the boxes are or the view has no geometry.
func (r *Reader) NearSet(ctx context.Context, boxes []sdo.Box) Set {
	if boxes == nil || r.view.geometry < 0 {
		return nil
	}
	near := r.view.NewSet()
	for i := 0; i < len(boxes) && ctx.Err() == nil; i++ {
		for entries := range r.Near(boxes[i : i+1]) {
			for _, entry := range entries {
				near.Add(entry.Slot)
			}
		}
	}
	return near
}
