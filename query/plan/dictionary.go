package plan

import (
	"slices"

	"cartouche/expr"
	"cartouche/sdo"
)

// dictionary gathers a column of geometries that many rows share, each only once. It keeps them
// from batch to batch, so that an evaluator can keep what it has prepared of them.
type dictionary struct {
	expr.Dictionary
	values sdo.Column
	places map[uint32]int32 // by slot
	store  Store            // whose slots those are, or nil
}

// A dictionary is emptied when it has more vertices than this, and more than a few values.
const dictionaryVertices = 1 << 17

// suits reports whether the first slots repeat geometries that are worth sharing.
func (d *dictionary) suits(shapes *sdo.Chunked, slots []uint32) bool {
	const sampled, leastSpared = 32, 128
	slots = slots[:min(len(slots), sampled)]
	spared := 0
	for i, slot := range slots {
		if slot == sdo.NoRow {
			continue
		}
		column, row := shapes.At(slot)
		if column.Shapes.OnlyPoints() {
			return false
		}
		if _, known := d.places[slot]; known && d.store != nil || slices.Contains(slots[:i], slot) {
			spared += len(column.Shapes.Vertices(row))
		}
	}
	return spared >= leastSpared
}

// gather sets Entries for as many of the slots as make a batch. The store is nil if they do not last.
func (d *dictionary) gather(shapes *sdo.Chunked, slots []uint32, store Store) {
	if store == nil || store != d.store || len(d.values.Shapes.XY) > dictionaryVertices && len(d.places) > 4 {
		d.values.Type, d.store, d.places = sdo.Shape, store, map[uint32]int32{}
		d.values.Reset()
		d.Version++
	}
	d.Entries = d.Entries[:0]
	full := len(d.values.Shapes.XY) + dictionaryVertices/4
	for i, slot := range slots {
		if i > 0 && slot == slots[i-1] {
			d.Entries = append(d.Entries, d.Entries[i-1])
			continue
		}
		place, known := d.places[slot]
		if !known {
			if len(d.values.Shapes.XY) > full {
				return
			}
			place = int32(len(d.places))
			d.places[slot] = place
			d.values.Gather(shapes, slots[i:i+1])
		}
		d.Entries = append(d.Entries, place)
	}
}
