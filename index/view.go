package index

import (
	"iter"
	"math"
	"slices"
	"sort"
	"sync"

	"cartouche/internal/extsort"
	"cartouche/sdo"
	"github.com/tidwall/rtree"
)

// View is a layer as it is now: a pack, less the features that have changed
// since, plus their present versions. Those follow the pack's slots, in gid
// order, under an R-tree of their own.
//
// A View does not change, and is safe for concurrent use. It answers the same,
// in the same order, as a pack built afresh.
type View struct {
	pack     *Pack
	geometry int // the field, or -1
	count    int
	hidden   Set

	edits     []*sdo.Batch // of BlockRows features each, but for the last
	editCount int
	editTree  *rtree.RTreeGN[float32, uint32]
	patches   func() map[int]*patch
}

// NewView returns the view of a pack without the features in the changed ranges
// of gids, and with the current ones, which are in gid order and have the pack's
// fields.
func NewView(pack *Pack, changed [][2]int64, current []*sdo.Batch) *View {
	v := &View{pack: pack, geometry: sdo.Schema{Fields: pack.Fields}.Geometry(), count: pack.Count,
		editTree: new(rtree.RTreeGN[float32, uint32])}
	v.patches = sync.OnceValue(v.planPatches)
	for _, rows := range current {
		for row := range rows.Len() {
			v.addEdit(rows, row)
		}
	}
	if len(changed) > 0 {
		v.hidden = v.NewSet()
		r := v.NewReader()
		for _, gids := range changed {
			for i := r.rankOf(gids[0]); i < pack.Count && r.GID(pack.ranked(i)) <= gids[1]; i++ {
				v.count -= 1 - bit(v.hidden.Has(pack.ranked(i)))
				v.hidden.Add(pack.ranked(i))
			}
		}
	}
	return v
}

func (v *View) addEdit(rows *sdo.Batch, row int) {
	if v.editCount%BlockRows == 0 {
		v.edits = append(v.edits, sdo.NewBatch(v.pack.Fields))
	}
	v.edits[len(v.edits)-1].AppendRow(rows, row)
	if v.geometry >= 0 {
		if r := RectOf(sdo.BoxOf(rows.Columns[v.geometry].Shapes.Vertices(row))); !r.IsEmpty() {
			v.editTree.Insert([2]float32{r.MinX, r.MinY}, [2]float32{r.MaxX, r.MaxY}, v.editSlot(v.editCount))
		}
	}
	v.editCount++
	v.count++
}

func (v *View) editSlot(i int) uint32 { return uint32(v.pack.blocks()*BlockRows + i) }

// ViewOf returns a view of a few geometries, whose gids are their rows.
func ViewOf(shapes *sdo.Shapes) *View {
	gids := make([]int64, shapes.Len())
	for row := range gids {
		gids[row] = int64(row)
	}
	fields := []sdo.Field{{Name: sdo.GIDField, Type: sdo.Integer}, {Name: sdo.GeometryField, Type: sdo.Shape}}
	empty := &Pack{footer: footer{Fields: fields}, directory: sync.OnceValue(func() Tree { return treeOver(nil) })}
	return NewView(empty, nil, []*sdo.Batch{{Columns: []sdo.Column{{Type: sdo.Integer, Ints: gids}, {Type: sdo.Shape, Shapes: *shapes}}}})
}

// Fields returns the columns that the view has. The first is the gid.
func (v *View) Fields() []sdo.Field { return v.pack.Fields }

// Len returns the number of features.
func (v *View) Len() int { return v.count }

// Edits returns how many features are not in the pack.
func (v *View) Edits() int { return v.editCount }

// Slots returns a bound on the slots.
func (v *View) Slots() int { return int(v.editSlot(v.editCount)) }

// NewSet returns an empty set with room for every slot.
func (v *View) NewSet() Set { return make(Set, v.Slots()/64+1) }

// Only returns a view of the given features, which keep their slots.
func (v *View) Only(keep Set) *View {
	only := *v
	only.hidden, only.count = v.NewSet(), keep.Len()
	for i := range only.hidden {
		only.hidden[i] = ^keep[i]
	}
	only.patches = sync.OnceValue(only.planPatches)
	return &only
}

// ByGID yields the slots of the features whose gid is at least from, in gid
// order and at most size at a time. If keep is not nil, only its features come.
func (v *View) ByGID(from int64, keep Set, size int) iter.Seq[[]uint32] {
	return func(yield func([]uint32) bool) {
		r, pack, all := v.NewReader(), v.pack, uint64(bit(keep == nil))
		slots := make([]uint32, 0, min(size, v.Slots()))
		offer := func(some ...uint32) bool { // no more than there is room for
			n, room := len(slots), slots[:cap(slots)]
			for _, slot := range some {
				room[n] = slot
				n += int(^v.hidden.bit(slot) & (keep.bit(slot) | all) & 1)
			}
			if slots = room[:n]; n < size {
				return true
			}
			slots = make([]uint32, 0, size)
			return yield(room[:n])
		}
		edit := sort.Search(v.editCount, func(i int) bool { return r.GID(v.editSlot(i)) >= from })
		for rank := r.rankOf(from); ; edit++ {
			until := pack.Count
			if edit < v.editCount {
				until = r.rankOf(r.GID(v.editSlot(edit)))
			}
			for rank < until {
				order := (*pack.order.at(rank / orderRows))[rank%orderRows:]
				order = order[:min(len(order), until-rank, size-len(slots))]
				if rank += len(order); !offer(order...) {
					return
				}
			}
			if edit == v.editCount {
				break
			}
			if !offer(v.editSlot(edit)) {
				return
			}
		}
		if len(slots) > 0 {
			yield(slots)
		}
	}
}

// Reader reads a view for one goroutine.
type Reader struct {
	view    *View
	columns []sdo.Chunked
	block   Block
	patched sdo.Column
	items   []extsort.Item
	entries []Entry
}

// NewReader returns a reader.
func (v *View) NewReader() *Reader {
	return &Reader{view: v, columns: make([]sdo.Chunked, len(v.pack.Fields)), patched: sdo.Column{Type: sdo.Shape}}
}

// Column returns a field's values by slot.
func (r *Reader) Column(field int) *sdo.Chunked {
	c := &r.columns[field]
	if c.Load == nil {
		v := r.view
		*c = sdo.Chunked{Shift: blockShift, Chunks: make([]*sdo.Column, v.pack.blocks()+len(v.edits)), Load: func(block int) *sdo.Column {
			if block < v.pack.blocks() {
				return v.pack.columns[field].at(block)
			}
			return &v.edits[block-v.pack.blocks()].Columns[field]
		}}
	}
	return c
}

// GID returns a feature's id.
func (r *Reader) GID(slot uint32) int64 {
	gids, row := r.Column(0).At(slot)
	return gids.Ints[row]
}

// Geometry returns a feature's geometry, which is valid while the pack is open.
func (r *Reader) Geometry(slot uint32) sdo.Geometry {
	column, row := r.Column(r.view.geometry).At(slot)
	return column.Shapes.At(row)
}

// Vertices counts a feature's vertices, without reading them.
func (r *Reader) Vertices(slot uint32) int {
	column, row := r.Column(r.view.geometry).At(slot)
	return len(column.Shapes.Vertices(row))
}

// Find returns the slot of the feature with a gid.
func (r *Reader) Find(gid int64) (slot uint32, found bool) {
	for slots := range r.view.ByGID(gid, nil, 1) {
		return slots[0], r.GID(slots[0]) == gid
	}
	return 0, false
}

// SortByGID puts slots in gid order.
func (r *Reader) SortByGID(slots []uint32) {
	n := len(slots)
	r.items = slices.Grow(r.items[:0], 2*n)
	items, spare := r.items[:n], r.items[n:2*n]
	for i, slot := range slots {
		items[i] = extsort.Item{Key: uint64(r.GID(slot)) ^ 1<<63, Row: slot}
	}
	extsort.RadixWith(items, spare)
	for i, item := range items {
		slots[i] = item.Row
	}
}

// rankOf counts the pack's features below a gid.
func (r *Reader) rankOf(gid int64) int {
	if gid == math.MinInt64 {
		return 0
	}
	pack := r.view.pack
	return sort.Search(pack.Count, func(i int) bool { return r.GID(pack.ranked(i)) >= gid })
}
