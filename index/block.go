package index

import (
	"cmp"
	"slices"
	"sort"

	"cartouche/sdo"
)

// Block is some neighbouring features of a view, with their R-tree. A view's
// blocks, taken in turn, list its features in Hilbert order and then by gid.
type Block struct {
	Tree  Tree
	Len   int
	first uint32
	slots []uint32 // nil if they run from first
	// shapes is loaded on first use, since the tree alone often answers.
	shapes *sdo.Shapes
	reader *Reader
}

// Slot returns the slot of a row.
func (b *Block) Slot(row int) uint32 {
	if b.slots != nil {
		return b.slots[row]
	}
	return b.first + uint32(row)
}

// Shapes returns the geometries of the rows.
func (b *Block) Shapes() *sdo.Shapes {
	if b.shapes == nil {
		column, _ := b.reader.Column(b.reader.view.geometry).At(b.first)
		b.shapes = &column.Shapes
	}
	return b.shapes
}

// Blocks returns the number of blocks.
func (v *View) Blocks() int { return max(v.pack.blocks(), min(v.editCount, 1)) }

// BlockRect returns a rectangle around a block, without reading the block.
func (v *View) BlockRect(block int) Rect {
	if p := v.patches()[block]; p != nil {
		return p.rect
	}
	return v.pack.directory()[0][block]
}

// Block returns a block, which is valid until the next call.
func (r *Reader) Block(block int) *Block {
	v := r.view
	if p := v.patches()[block]; p != nil {
		return r.patchedBlock(block, p)
	}
	r.block = Block{Tree: *v.pack.trees.at(block), Len: v.pack.rows(block), first: uint32(block * BlockRows), reader: r}
	return &r.block
}

// patch is what a block of the pack lacks: the edited features that a fresh
// pack would have there. A block with hidden features has one too.
type patch struct {
	rect    Rect
	inserts []insert
}

type insert struct {
	key    int64
	slot   uint32
	before int // the pack's slot that it precedes
}

func (v *View) planPatches() map[int]*patch {
	patches := map[int]*patch{}
	patchOf := func(block int) *patch {
		if patches[block] == nil {
			patches[block] = &patch{rect: emptyRect()}
			if block < v.pack.blocks() {
				patches[block].rect = v.pack.directory()[0][block]
			}
		}
		return patches[block]
	}
	for word, hidden := range v.hidden {
		if block := word * 64 / BlockRows; hidden != 0 && block < v.pack.blocks() {
			patchOf(block)
		}
	}
	r := v.NewReader()
	boxOf := func(slot uint32) sdo.Box { return sdo.BoxOf(r.Geometry(slot).XY) }
	for i := range v.editCount {
		slot := v.editSlot(i)
		box, gid := boxOf(slot), r.GID(slot)
		key := hilbertKey(box)
		before := sort.Search(v.pack.Count, func(other int) bool {
			otherKey := hilbertKey(boxOf(uint32(other)))
			return otherKey > key || otherKey == key && r.GID(uint32(other)) > gid
		})
		p := patchOf(min(before/BlockRows, v.Blocks()-1))
		p.rect, p.inserts = p.rect.Union(RectOf(box)), append(p.inserts, insert{key, slot, before})
	}
	for _, p := range patches { // they came in gid order
		slices.SortStableFunc(p.inserts, func(a, b insert) int { return cmp.Compare(a.key, b.key) })
	}
	return patches
}

// BlockSlots appends the slots of a block, without reading it.
func (v *View) BlockSlots(slots []uint32, block int) []uint32 {
	start := len(slots)
	next, end := block*BlockRows, min((block+1)*BlockRows, v.pack.Count)
	takeUpTo := func(before int) {
		n, first := len(slots), uint32(next)
		slots = slices.Grow(slots, max(before-next, 0))[:n+max(before-next, 0)]
		added := slots[n:]
		for i := range added {
			added[i] = first + uint32(i)
		}
		next += len(added)
	}
	p := v.patches()[block]
	if p == nil {
		takeUpTo(end)
		return slots
	}
	for _, in := range p.inserts {
		takeUpTo(in.before)
		slots = append(slots, in.slot)
	}
	takeUpTo(end)
	return slots[:start+len(slices.DeleteFunc(slots[start:], v.hidden.Has))]
}

func (r *Reader) patchedBlock(block int, p *patch) *Block {
	slots := r.view.BlockSlots(make([]uint32, 0, BlockRows+len(p.inserts)), block)
	r.patched.Reset()
	r.patched.Gather(r.Column(r.view.geometry), slots)
	r.block = Block{Tree: treeOf(&r.patched.Shapes), Len: len(slots), slots: slots, shapes: &r.patched.Shapes}
	return &r.block
}
