package index

import (
	"cartouche/internal/extsort"
	"cartouche/sdo"
)

// BlockMaker makes blocks of geometries that are in no pack, for one goroutine. Its zero value is ready.
type BlockMaker struct {
	items  []extsort.Item
	slots  []uint32
	sorted sdo.Column
	block  Block
}

// Block returns the geometries of a column in Hilbert order, with their rows as slots. It is valid until the next call.
func (m *BlockMaker) Block(column *sdo.Column) *Block {
	m.items, m.slots = m.items[:0], m.slots[:0]
	for row := range column.Shapes.Len() {
		key := hilbertKey(sdo.BoxOf(column.Shapes.Vertices(row)))
		const coarse = 16 // bits that say nothing of which leaf suits a geometry
		m.items = append(m.items, extsort.Item{Key: (uint64(key) ^ 1<<63) >> coarse, Row: uint32(row)})
	}
	extsort.Radix(m.items)
	for _, item := range m.items {
		m.slots = append(m.slots, item.Row)
	}
	m.sorted.Type = sdo.Shape
	m.sorted.Reset()
	m.sorted.Gather(&sdo.Chunked{Shift: 31, Chunks: []*sdo.Column{column}}, m.slots)
	m.block = Block{Tree: treeOf(&m.sorted.Shapes), Len: len(m.slots), slots: m.slots, shapes: &m.sorted.Shapes}
	return &m.block
}
