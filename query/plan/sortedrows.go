package plan

import (
	"cmp"
	"slices"
	"sync"

	"cartouche/internal/rowkey"
	"cartouche/sdo"
)

// rowLane takes rows through a sorter. Its columns are the keys, the positions, and then for
// each table its slots and its values.
type rowLane struct {
	sorter *sorter
	lane   int
	keys   []*Expr
	tables []*carriedTable
	types  []sdo.Type
	// limit, unless 0, is how many of the first rows matter.
	limit int
}

// carriedTable is the columns of one table in a rowLane. A row has its slot in store, or else a
// null for that and its values.
type carriedTable struct {
	*Table
	// columns are those that are read, and places where each is in the lane. It may be a key too.
	columns Columns
	places  []int
	slots   int
	// isLarge says that to read its stored values at random would miss the cache.
	isLarge bool

	choice sync.Once
	store  Store // or nil
}

// newRowLane returns a lane for some columns. The sorter's keys are the first of these keys, or those and the positions.
func (s *sorter) newRowLane(lane int, keys []*Expr, p positions, columns Columns, limit int) *rowLane {
	const cachedRows = 100_000
	l := &rowLane{sorter: s, lane: lane, keys: keys, limit: limit}
	var present Columns
	for _, key := range keys {
		l.types, present = append(l.types, key.Type().Type), append(present, key.Column())
	}
	l.types, present = append(l.types, sdo.Integer), append(present, p.gid)
	for _, c := range columns.With(s.run.gidsOf(columns)...) { // so that an error can name its feature
		i := slices.IndexFunc(l.tables, func(t *carriedTable) bool { return t.Table == c.Table })
		if i < 0 {
			isLarge := slices.ContainsFunc(s.run.scans, func(scan *Scan) bool { return scan.Table == c.Table && scan.Size() > cachedRows })
			i, l.tables = len(l.tables), append(l.tables, &carriedTable{Table: c.Table, slots: len(l.types), isLarge: isLarge && limit == 0})
			l.types = append(l.types, sdo.Integer)
		}
		place := slices.Index(present, c)
		if place < 0 {
			place, l.types = len(l.types), append(l.types, c.Type.Type)
		}
		l.tables[i].columns, l.tables[i].places = append(l.tables[i].columns, c), append(l.tables[i].places, place)
	}
	return l
}

// choose keeps a stored table's slots, unless it is large and its rows are short.
func (t *carriedTable) choose(part *Part) {
	const shortRow = 160
	sample := slices.IndexFunc(part.Slots, func(slot uint32) bool { return slot != sdo.NoRow })
	if !t.isLarge || sample < 0 {
		t.store = part.Store
		return
	}
	size := 0
	for _, c := range t.columns {
		chunk, _ := part.Store.Column(c.Place).At(part.Slots[sample])
		size += (&sdo.Batch{Columns: []sdo.Column{*chunk}}).Size() / max(chunk.Len(), 1)
	}
	if size > shortRow {
		t.store = part.Store
	}
}

// rowWriter gives rows to a lane, for one goroutine.
type rowWriter struct {
	*rowLane
	*runWriter
	evaluator *Evaluator
	cursors   [][]Cursor // by table and column
	passed    []uint32
	hopeful   Assembly
}

func (l *rowLane) newWriter() *rowWriter {
	w := &rowWriter{rowLane: l, runWriter: l.sorter.newWriter(l.lane, l.types), evaluator: l.sorter.run.NewEvaluator(l.keys...)}
	w.runWriter.limit = l.limit
	for _, t := range l.tables {
		cursors := make([]Cursor, len(t.columns))
		for i, c := range t.columns {
			cursors[i].Column = c
		}
		w.cursors = append(w.cursors, cursors)
	}
	return w
}

func (w *rowWriter) add(rows *Rows, positions []int64) error {
	return w.evaluator.Each(rows, func(piece *Rows, keys []sdo.Column) error {
		placed := sdo.Column{Type: sdo.Integer, Ints: cutFirst(&positions, piece.N)}
		copyRows := func(dst, src *sdo.Column) { dst.AppendRun(src, 0, piece.N) }
		if w.bound != nil {
			lead := w.rowLane.sorter.keys[0]
			lead.Column = &keys[0]
			w.passed = lead.NotAfter(w.passed[:0], piece.N, w.bound)
			piece, copyRows = w.hopeful.Pick(piece, w.passed), func(dst, src *sdo.Column) { dst.Pick(src, w.passed) }
		}
		for i := range keys {
			copyRows(w.column(i), &keys[i])
		}
		if placed.Ints != nil {
			copyRows(w.column(len(keys)), &placed)
		}
		for i, t := range w.tables {
			w.addPart(t, w.cursors[i], piece)
		}
		return cmp.Or(w.advance(piece.N), w.evaluator.run.Context.Err())
	})
}

func (w *rowWriter) addPart(t *carriedTable, cursors []Cursor, rows *Rows) {
	part := rows.Part(t.Table)
	if part == nil || rows.N == 0 {
		return
	}
	if part.Store != nil {
		t.choice.Do(func() { t.choose(part) })
	}
	if part.Store != nil && part.Store == t.store {
		slots := w.column(t.slots)
		slots.Grow(rows.N)
		for _, slot := range part.Slots {
			slots.AppendInt(int64(slot))
		}
		return
	}
	for i, place := range t.places {
		if place > t.slots && (part.Store != nil || part.Values[t.columns[i].Place].Len() > 0) {
			values, slots, _ := cursors[i].Locate(rows)
			w.column(place).Gather(values, slots)
		}
	}
}

// rowReader makes rows of a lane's stretches, for one goroutine.
type rowReader struct {
	*rowLane
	rows Rows
	// values and slots are those of each table.
	values   [][]sdo.Column
	slots    [][]uint32
	counting []uint32
	numbers  sdo.Column
	picked   Assembly
}

func (l *rowLane) newReader() *rowReader {
	x := &rowReader{rowLane: l, slots: make([][]uint32, len(l.tables))}
	for _, t := range l.tables {
		x.values = append(x.values, t.NewValues())
	}
	return x
}

// read returns the rows, stretch by stretch. They last until the next call.
func (x *rowReader) read(p stretches) *Rows {
	x.rows.N, x.rows.Parts = p.len(), x.rows.Parts[:0]
	if len(x.counting) < x.rows.N {
		x.counting = countTo(x.rows.N + x.rows.N/8)
	}
	for i := range x.tables {
		x.rows.Parts = append(x.rows.Parts, x.readPart(p, i))
	}
	return &x.rows
}

func (x *rowReader) readPart(p stretches, table int) Part {
	t, values, n := x.tables[table], x.values[table], x.rows.N
	hasSlots := p.has(t.slots)
	if hasSlots {
		p.read(&x.numbers, t.slots)
		x.slots[table] = slices.Grow(x.slots[table][:0], n)[:n]
		for row, slot := range x.numbers.Ints {
			x.slots[table][row] = uint32(slot)
		}
		if len(x.numbers.Nulls) == 0 {
			return Part{Table: t.Table, Slots: x.slots[table], Store: t.store}
		}
	}
	for i, c := range t.columns {
		p.read(&values[c.Place], t.places[i])
	}
	if !hasSlots {
		return Part{Table: t.Table, Slots: x.counting[:n], Values: values}
	}
	// The stored values go after the others.
	var stored []uint32
	for row, slot := range x.slots[table] {
		x.slots[table][row] = uint32(row)
		if !x.numbers.IsNull(row) {
			x.slots[table][row], stored = uint32(n+len(stored)), append(stored, slot)
		}
	}
	for _, c := range t.columns {
		values[c.Place].Gather(t.store.Column(c.Place), stored)
	}
	return Part{Table: t.Table, Slots: x.slots[table], Values: values}
}

// sortedPiece is the rows of a piece, in order.
type sortedPiece struct {
	*Rows
	order *pieceSorter
}

// rowSort is a sort of rows by some keys, and last by their positions.
type rowSort struct {
	keys       []*Expr
	directions []rowkey.Part
	positions  positions
	// columns are those that the sorted rows have.
	columns Columns
	// together, unless 0, is how many of the first keys keep rows in one piece if they share them.
	together int
	// limit, unless 0, is how many of the first rows matter.
	limit int
}

// run reads all the tasks' rows. It returns tasks that pass a piece to a step, of which each worker starts its own.
func (s rowSort) run(r *Run, tasks Tasks, h Hints, start func() func(sortedPiece, Yield) error) (Tasks, error) {
	directions := append(slices.Clip(s.directions), rowkey.Part{})
	sorter := r.newSorter(directions[:cmp.Or(s.together, len(directions))])
	lane := sorter.newRowLane(0, s.keys, s.positions, s.columns, s.limit)
	if _, err := visitPlaced(r, tasks, s.positions, lane.newWriter); err != nil {
		return nil, err
	}
	type state struct {
		*rowReader
		pieceSorter
		step func(sortedPiece, Yield) error
	}
	states := Local(func() *state { return &state{rowReader: lane.newReader(), step: start()} })
	size := min(pieceRows, cmp.Or(2*s.limit, pieceRows))
	if h.Costly {
		size = min(size, sorter.rows/64, costlyRows)
	}
	return sorter.tasks(size, func(worker int, p stretches, yield Yield) error {
		w := states(worker)
		w.sort(p, directions)
		return w.step(sortedPiece{w.picked.Pick(w.read(p), w.pieceSorter.Rows), &w.pieceSorter}, yield)
	}), nil
}
