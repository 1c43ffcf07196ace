package index

import (
	"math"
	"slices"

	"cartouche/sdo"
)

// Entry is a feature that a search found.
type Entry struct {
	Rect Rect
	Slot uint32
}

// Search appends the features whose rectangles meet window, in no set order.
func (r *Reader) Search(window Rect, found []Entry) []Entry {
	return r.SearchUpTo(window, found, math.MaxInt)
}

// SearchUpTo is Search, but may leave out the rest once found is longer than most.
func (r *Reader) SearchUpTo(window Rect, found []Entry, most int) []Entry {
	v := r.view
	if window.IsEmpty() {
		return found
	}
	directory := v.pack.directory()
	directory.leaves(len(directory)-1, 0, &window, func(leaf int) {
		for block := leaf * Fanout; block < min(leaf*Fanout+Fanout, len(directory[0])) && len(found) <= most; block++ {
			if rect := &directory[0][block]; rect.Meets(&window) != 0 && !rect.IsEmpty() {
				found = r.searchBlock(block, &window, found)
			}
		}
	})
	if v.editCount > 0 {
		v.editTree.Search([2]float32{window.MinX, window.MinY}, [2]float32{window.MaxX, window.MaxY}, func(low, high [2]float32, slot uint32) bool {
			if !v.hidden.Has(slot) {
				found = append(found, Entry{Rect{low[0], low[1], high[0], high[1]}, slot})
			}
			return true
		})
	}
	return found
}

func (r *Reader) searchBlock(block int, window *Rect, found []Entry) []Entry {
	pack, start := r.view.pack, len(found)
	tree, rows := *pack.trees.at(block), pack.rows(block)
	tree.leaves(len(tree)-1, 0, window, func(leaf int) {
		n := len(found)
		found = slices.Grow(found, Fanout)[:n+Fanout]
		from, to := leaf*Fanout, min(leaf*Fanout+Fanout, rows)
		if tree[0] == nil {
			points, _ := r.Column(r.view.geometry).At(uint32(block * BlockRows))
			for row := from; row < to; row++ {
				found[n] = Entry{PointRect(points.Shapes.XY[row]), uint32(block*BlockRows + row)}
				n += found[n].Rect.Meets(window)
			}
		} else {
			for row := from; row < to; row++ {
				found[n] = Entry{tree[0][row], uint32(block*BlockRows + row)}
				n += found[n].Rect.Meets(window)
			}
		}
		found = found[:n]
	})
	if hidden := r.view.hidden; hidden != nil {
		found = found[:start+len(slices.DeleteFunc(found[start:], func(e Entry) bool { return hidden.Has(e.Slot) }))]
	}
	return found
}

// Extent returns a rectangle around all features.
func (v *View) Extent() Rect {
	extent := v.pack.directory().Root()
	if v.editTree.Len() > 0 {
		low, high := v.editTree.Bounds()
		extent = extent.Union(Rect{low[0], low[1], high[0], high[1]})
	}
	return extent
}

// PointRect returns the smallest Rect around a point.
func PointRect(p sdo.Point) Rect { return RectOf(sdo.Box{MinX: p.X, MinY: p.Y, MaxX: p.X, MaxY: p.Y}) }
