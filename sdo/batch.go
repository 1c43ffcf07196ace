package sdo

import "slices"

// Batch is a run of rows, held by column, in the order of a Schema's fields.
// Features travel in batches from a reader to the store and from a query to a
// writer, so that nothing is allocated for a row.
type Batch struct {
	Columns []Column
}

// NewBatch returns an empty batch with a column for each field.
func NewBatch(fields []Field) *Batch {
	b := &Batch{Columns: make([]Column, len(fields))}
	for i, f := range fields {
		b.Columns[i].Type = f.Type
	}
	return b
}

// Len returns the number of rows.
func (b *Batch) Len() int {
	if len(b.Columns) == 0 {
		return 0
	}
	return b.Columns[0].Len()
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() {
	for i := range b.Columns {
		b.Columns[i].Reset()
	}
}

// AppendRow copies one row of a batch with the same column types.
func (b *Batch) AppendRow(src *Batch, row int) {
	for i := range b.Columns {
		b.Columns[i].AppendFrom(&src.Columns[i], row)
	}
}

// Select returns a new batch of the rows that keep accepts.
func (b *Batch) Select(keep func(row int) bool) *Batch {
	kept := &Batch{Columns: make([]Column, len(b.Columns))}
	for i := range b.Columns {
		kept.Columns[i].Type = b.Columns[i].Type
	}
	for row := range b.Len() {
		if keep(row) {
			kept.AppendRow(b, row)
		}
	}
	return kept
}

// Clone returns a copy that shares no memory with b.
func (b *Batch) Clone() *Batch {
	clone := &Batch{Columns: make([]Column, len(b.Columns))}
	for i := range b.Columns {
		c, s := &b.Columns[i], &b.Columns[i].Shapes
		clone.Columns[i] = Column{c.Type, slices.Clone(c.Nulls), slices.Clone(c.Ints), slices.Clone(c.Reals), slices.Clone(c.Bytes), slices.Clone(c.Ends),
			Shapes{slices.Clone(s.Ends), slices.Clone(s.Elements), slices.Clone(s.XY), slices.Clone(s.Z), slices.Clone(s.M)}}
	}
	return clone
}

// Size returns about how many bytes the values take.
func (b *Batch) Size() int {
	size := 0
	for i := range b.Columns {
		c, s := &b.Columns[i], &b.Columns[i].Shapes
		size += len(c.Nulls) + len(c.Bytes) + 4*len(c.Ends) + 16*len(s.XY) +
			8*(len(c.Ints)+len(c.Reals)+len(s.Elements)+len(s.Ends)+len(s.Z)+len(s.M))
	}
	return size
}
