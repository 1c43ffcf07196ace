package plan

import (
	"cmp"
	"errors"
	"slices"

	"cartouche/internal/parallel"
	"cartouche/internal/rowkey"
	"cartouche/query/aggregate"
	"cartouche/sdo"
)

// groupers are one worker's part of several stages.
type groupers []*grouper

func (all groupers) add(rows *Rows, positions []int64) (err error) {
	for i := 0; i < len(all) && err == nil; i++ {
		err = all[i].add(rows, positions)
	}
	return err
}

func (all groupers) flush() (err error) {
	for i := 0; i < len(all) && err == nil; i++ {
		err = all[i].flush()
	}
	return err
}

// grouper is one worker's part of a stage. It folds rows into a hash table for as long as that
// leaves much fewer groups than rows. After that, or if a call needs its rows whole, the sorter
// is given the rows themselves.
type grouper struct {
	*stage
	selector *Selector
	picked   Assembly

	// One of these is set.
	hash   *groupTable
	writer *rowWriter

	// arguments computes those of stage.early.
	arguments *Evaluator
}

func (s *stage) newGrouper() *grouper {
	g := &grouper{stage: s}
	if s.filter != nil {
		g.selector = s.run.NewSelector(s.filter)
	}
	if s.calls.fold() {
		g.hash = s.newGroupTable(s.bySlot)
	} else {
		g.stopHashing()
	}
	return g
}

func (g *grouper) stopHashing() {
	g.hash, g.writer = nil, g.rows.newWriter()
	g.arguments = g.run.NewEvaluator(g.early.exprs...)
}

func (g *grouper) add(rows *Rows, positions []int64) error {
	if g.selector != nil { // of a stage that has no calls, and so needs no positions
		passed, err := g.selector.Select(rows)
		if err != nil {
			return err
		}
		rows = g.picked.Pick(rows, passed)
	}
	if len(g.calls) == 0 {
		positions = nil
	}
	for g.hash != nil {
		taken, err := g.hash.add(rows, &positions)
		if err == nil && taken < rows.N {
			err = g.makeRoom(rows)
		}
		if err != nil || taken == rows.N {
			return err
		}
		rows = rows.Slice(taken, rows.N)
	}
	return g.arguments.Each(rows, func(piece *Rows, values []sdo.Column) error {
		return g.writer.add(piece.With(&g.early.table, values), cutFirst(&positions, piece.N))
	})
}

// makeRoom hands over the groups so far, since the table takes no more of some rows.
func (g *grouper) makeRoom(rows *Rows) error {
	const leastRowsPerGroup = 3
	old := g.hash
	if old.isFull() && old.seen < leastRowsPerGroup*old.table.Len() {
		g.stopHashing()
	} else {
		g.hash = g.newGroupTable(old.lasting(rows))
	}
	return old.flush()
}

func (g *grouper) flush() error {
	if g.hash != nil {
		return g.hash.flush()
	}
	return g.writer.flush()
}

// groupTable is a hash table of groups, with the state of each call.
type groupTable struct {
	stage  *stage
	feeder *feeder
	// seen counts the rows.
	seen int

	// A row's entry in the table has its slots in some tables, and then the keys that those do not decide.
	bySlot    []Part
	evaluator *Evaluator
	table     rowkey.Table
	// values has the keys of each group that the evaluator computes, and bySlot its slots.
	values []sdo.Column

	lookups rowkey.Scratch
	slots   []sdo.Column
	entry   []*sdo.Column
}

func (s *stage) newGroupTable(bySlot []*Table) *groupTable {
	g := &groupTable{stage: s, feeder: s.run.newFeeder(s.calls)}
	for _, t := range bySlot {
		g.bySlot, g.slots = append(g.bySlot, Part{Table: t}), append(g.slots, sdo.Column{Type: sdo.Integer})
	}
	var computed []*Expr
	for _, key := range s.keys {
		if !g.isBySlot(key) {
			computed, g.values = append(computed, key.Expr), append(g.values, sdo.Column{Type: key.Type().Type})
		}
	}
	g.evaluator = s.run.NewEvaluator(computed...)
	return g
}

func (g *groupTable) isBySlot(key groupKey) bool {
	t := key.onlyTable()
	return slices.ContainsFunc(g.bySlot, func(part Part) bool { return part.Table == t })
}

// add returns how many of the rows it has taken, with their positions. It stops when it is full,
// and takes none whose slots it cannot keep.
func (g *groupTable) add(rows *Rows, positions *[]int64) (taken int, err error) {
	if len(g.lasting(rows)) < len(g.bySlot) {
		return 0, nil
	}
	err = g.evaluator.Each(rows, func(piece *Rows, keys []sdo.Column) error {
		if g.isFull() {
			return errEnough
		}
		g.number(piece, keys)
		g.seen, taken = g.seen+piece.N, taken+piece.N
		return g.feeder.add(piece, g.lookups.Numbers, cutFirst(positions, piece.N))
	})
	if errors.Is(err, errEnough) {
		return taken, nil
	}
	return taken, err
}

// lasting returns those tables of bySlot whose slots in some rows are in the same store as before.
func (g *groupTable) lasting(rows *Rows) (tables []*Table) {
	for _, own := range g.bySlot {
		if part := rows.Part(own.Table); part == nil || part.Store != nil && part.Store == cmp.Or(own.Store, part.Store) {
			tables = append(tables, own.Table)
		}
	}
	return tables
}

const cachedGroups = 100_000

// isFull reports whether the groups have outgrown the cache, or their share of the budget.
func (g *groupTable) isFull() bool {
	n := g.table.Len()
	size := g.table.Size() + g.feeder.accumulators.size() + (&sdo.Batch{Columns: g.values}).Size() + 4*len(g.bySlot)*n
	return n > cachedGroups || size > g.stage.run.SpillAbove()/(2*parallel.Workers())
}

// number finds the group of each row.
func (g *groupTable) number(rows *Rows, keys []sdo.Column) {
	for i := range g.bySlot {
		slots := slices.Grow(g.slots[i].Ints[:0], rows.N)[:rows.N]
		if part := rows.Part(g.bySlot[i].Table); part != nil {
			g.bySlot[i].Store = part.Store
			for row, slot := range part.Slots {
				slots[row] = int64(slot + 1) // which puts NoRow next to the others
			}
		} else {
			clear(slots)
		}
		g.slots[i].Ints = slots
	}
	g.entry = pointers(pointers(g.entry[:0], g.slots), keys)
	g.table.Insert(&g.lookups, g.entry, rows.N)
	if len(g.lookups.Fresh) == 0 {
		return
	}
	for i := range g.bySlot {
		for _, row := range g.lookups.Fresh {
			g.bySlot[i].Slots = append(g.bySlot[i].Slots, uint32(g.slots[i].Ints[row])-1)
		}
	}
	for i := range keys {
		g.values[i].Pick(&keys[i], g.lookups.Fresh)
	}
	for _, one := range g.feeder.accumulators {
		one.Grow(min(g.table.Likely(), max(cachedGroups, g.table.Len())))
	}
}

// flush gives the groups to the sorter.
func (g *groupTable) flush() error {
	keys, err := g.keyValues()
	if err != nil {
		return err
	}
	types := slices.Concat(g.stage.rows.types[:len(keys)], slices.Repeat([]sdo.Type{sdo.Binary}, len(g.stage.calls)))
	w := g.stage.sorter.newWriter(g.stage.statesLane, types)
	for some := range spans(g.table.Len(), BatchRows/2) {
		for i := range keys {
			w.column(i).AppendRun(&keys[i], some.from, some.to)
		}
		for i, one := range g.feeder.accumulators {
			one.(aggregate.Folder).Save(w.column(len(keys)+i), uint32(some.from), uint32(some.to))
		}
		if err := cmp.Or(w.advance(some.to-some.from), w.flush()); err != nil {
			return err
		}
	}
	return nil
}

// keyValues returns the keys of each group.
func (g *groupTable) keyValues() (columns []sdo.Column, err error) {
	computed := g.values
	stored := &Rows{N: g.table.Len(), Parts: slices.DeleteFunc(slices.Clone(g.bySlot), func(part Part) bool { return part.Store == nil })}
	for _, key := range g.stage.keys {
		var values []sdo.Column
		if !g.isBySlot(key) {
			values, computed = computed[:1], computed[1:]
		} else if values, err = g.stage.run.NewEvaluator(key.Expr).All(nil, stored); err != nil {
			return nil, err
		}
		columns = append(columns, values[0])
	}
	return columns, nil
}
