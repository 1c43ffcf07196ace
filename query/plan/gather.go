package plan

import (
	"cartouche/sdo"
)

// What a batch may hold, unless it is one row. The first keeps a column of large geometries
// within the processor's cache, and the second bounds the memory of batches in flight.
const (
	batchVertices = 8000
	batchBytes    = 2 << 20
)

// Cursor finds the values of one column where they lie, for one goroutine.
type Cursor struct {
	Column *Column

	store     Store
	stored    *sdo.Chunked
	transient sdo.Chunked
	only      [1]*sdo.Column
	absent    []uint32
}

// Locate returns the column's values, and each row's slot among them, which may be sdo.NoRow.
// The slots stay good for the whole run if lasting is set.
func (c *Cursor) Locate(rows *Rows) (values *sdo.Chunked, slots []uint32, lasting bool) {
	part := rows.Part(c.Column.Table)
	switch {
	case part == nil:
		for len(c.absent) < rows.N {
			c.absent = append(c.absent, sdo.NoRow)
		}
		c.transient = sdo.Chunked{Shift: 31}
		return &c.transient, c.absent[:rows.N], false
	case part.Store == nil:
		c.only[0] = &part.Values[c.Column.Place]
		c.transient = sdo.Chunked{Shift: 31, Chunks: c.only[:]}
		return &c.transient, part.Slots, false
	case part.Store != c.store:
		c.store, c.stored = part.Store, part.Store.Column(c.Column.Place)
	}
	return c.stored, part.Slots, true
}

// Gatherer makes batches of some columns of rows, for one goroutine.
type Gatherer struct {
	cursors []Cursor
	// batch has the copies, or else the values themselves where they lie in the rows' order.
	batch  sdo.Batch
	copies []sdo.Column
	limit  int // of the bytes of a column
	size   pieceSize
	// dictionaries, unless nil, has one for each column. Those with Entries serve the last piece.
	dictionaries []dictionary
}

// pieceSize follows how many rows make a batch. The zero value is the most that ever do.
type pieceSize struct{ rows, fitted int }

// next returns how many to try, which is more again once several pieces have fitted.
func (s *pieceSize) next() int {
	s.fitted++
	if s.fitted%8 == 0 {
		s.rows *= 2
	}
	if s.rows == 0 || s.rows > 2*BatchRows {
		s.rows = 2 * BatchRows
	}
	return s.rows
}

func (s *pieceSize) cutTo(rows int) { *s = pieceSize{rows: rows} }

// NewGatherer returns a gatherer of the columns.
func NewGatherer(columns Columns) *Gatherer {
	g := &Gatherer{cursors: make([]Cursor, len(columns)), copies: columns.NewBatch().Columns}
	g.batch.Columns = make([]sdo.Column, len(columns))
	wide := 0
	for i, c := range columns {
		g.cursors[i].Column = c
		if c.Type.InBytes() {
			wide++
		}
	}
	g.limit = max(batchBytes/max(wide, 1), 32<<10)
	return g
}

// Each passes the rows to visit in pieces of a bounded size, with their values. Those must
// not be changed, and last until visit returns.
func (g *Gatherer) Each(rows *Rows, visit func(piece *Rows, values *sdo.Batch) error) error {
	for from := 0; from < rows.N; {
		piece := g.First(rows.Slice(from, min(rows.N, from+2*BatchRows)))
		if err := visit(piece, &g.batch); err != nil {
			return err
		}
		from += piece.N
	}
	return nil
}

// First gathers as many of the first rows as make a batch, and returns those. Batch has their values.
func (g *Gatherer) First(rows *Rows) *Rows {
	rows = rows.Slice(0, min(rows.N, g.size.next()))
	rows = g.cutByShapes(rows)
	for i := 0; i < len(g.cursors); i++ {
		if g.dictionaries != nil && g.dictionaries[i].Entries != nil {
			g.batch.Columns[i] = g.dictionaries[i].values
			continue
		}
		values, slots, _ := g.cursors[i].Locate(rows)
		if chunk := wholeChunk(values, slots); chunk != nil && (len(chunk.Bytes) <= g.limit || rows.N == 1) {
			g.batch.Columns[i] = *chunk
			continue
		}
		g.copies[i].Reset()
		n := g.copies[i].GatherUpTo(values, slots, g.limit)
		g.batch.Columns[i] = g.copies[i]
		if n < rows.N { // the columns before it have too many
			rows, i = rows.Slice(0, n), -1
			g.size.cutTo(n)
		}
	}
	return rows
}

// cutByShapes returns as many of the first rows as their geometries allow, and fills the dictionaries that suit.
func (g *Gatherer) cutByShapes(rows *Rows) *Rows {
	var shared []int
	for i := range g.cursors {
		if g.copies[i].Type != sdo.Shape {
			continue
		}
		values, slots, _ := g.cursors[i].Locate(rows)
		if g.dictionaries != nil && len(rows.Parts) > 1 && g.dictionaries[i].suits(values, slots) {
			shared = append(shared, i)
			continue
		}
		if g.dictionaries != nil {
			g.dictionaries[i].Entries = nil
		}
		rows = rows.Slice(0, shapesInBatch(values, slots))
	}
	for _, i := range shared {
		values, slots, lasting := g.cursors[i].Locate(rows)
		var store Store
		if lasting {
			store = g.cursors[i].store
		}
		g.dictionaries[i].gather(values, slots, store)
		rows = rows.Slice(0, len(g.dictionaries[i].Entries))
	}
	return rows
}

// Batch returns the values of the last piece.
func (g *Gatherer) Batch() *sdo.Batch { return &g.batch }

// wholeChunk returns the chunk whose rows are just these slots, in order, or nil.
func wholeChunk(values *sdo.Chunked, slots []uint32) *sdo.Column {
	if len(slots) == 0 || slots[0] == sdo.NoRow || slots[len(slots)-1] != slots[0]+uint32(len(slots)-1) {
		return nil
	}
	chunk, row := values.At(slots[0])
	if row != 0 || chunk.Len() != len(slots) {
		return nil
	}
	var differing uint32
	next := slots[0]
	for ; len(slots) >= 4; slots, next = slots[4:], next+4 {
		differing |= (slots[0] - next) | (slots[1] - next - 1) | (slots[2] - next - 2) | (slots[3] - next - 3)
	}
	for i, slot := range slots {
		differing |= slot - next - uint32(i)
	}
	if differing != 0 {
		return nil
	}
	return chunk
}

// shapesInBatch returns how many of the geometries make a batch.
func shapesInBatch(shapes *sdo.Chunked, slots []uint32) int {
	vertices, shift, ofPoints := 0, shapes.Shift&31, uint32(sdo.NoRow) // the last chunk that had only points
	for i, slot := range slots {
		if slot>>shift == ofPoints || slot == sdo.NoRow {
			continue
		}
		column, row := shapes.At(slot)
		if column.Shapes.OnlyPoints() {
			ofPoints = slot >> shift
			continue
		}
		vertices += len(column.Shapes.Vertices(row))
		if vertices > batchVertices {
			return i + 1
		}
	}
	return len(slots)
}
