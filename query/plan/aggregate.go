package plan

import (
	"bytes"
	"math"
	"slices"
	"sync"

	"cartouche/expr"
	"cartouche/internal/extsort"
	"cartouche/internal/parallel"
	"cartouche/internal/rowkey"
	"cartouche/sdo"
)

// Aggregate has a row for each group of its input's rows that have equal keys, or just one
// if it has no keys. With no calls it is DISTINCT. Groups come in the order of their keys,
// with nulls last and text by its bytes.
//
// Each worker groups its rows in a hash table of its own. When that is full, or the input
// ends, its groups go to a sorter, which brings together the parts of each group.
type Aggregate struct {
	Input Operator

	table Table
	keys  []groupKey
	calls calls
}

// groupKey is what tells groups apart.
type groupKey struct {
	*Expr
	// column has its values. It is nil if a call gives them, since equal ones may be spelt differently.
	column   *Column
	volatile bool
}

// Key adds a key, and returns the column of its values.
func (a *Aggregate) Key(name string, s Scope, n *expr.Node) (*Column, error) {
	identity, spelt, err := s.identity(n)
	if err != nil {
		return nil, err
	}
	key := groupKey{Expr: identity, volatile: n.IsVolatile()}
	if !spelt {
		key.column = a.table.Add(name, identity.Type().Settled())
		a.keys = append(a.keys, key)
		return key.column, nil
	}
	first, err := s.Aggregate(expr.Call("first", n))
	if err != nil {
		return nil, err
	}
	a.keys = append(a.keys, key)
	return a.Add(name, first), nil
}

// identity compiles values that are equal, for package rowkey, where a tree's are. Unless
// spelt is set, they are the tree's own, and equal ones look the same.
func (s Scope) identity(n *expr.Node) (e *Expr, spelt bool, err error) {
	if e, err = s.Compile(n); err != nil {
		return nil, false, err
	}
	t := e.Type()
	e, err = e.Derive(e.Identity())
	return e, t.Type == sdo.Decimal || t.Type == sdo.Binary && t.Class != expr.ClassPlain, err
}

// Add adds a call, and returns the column of its results. It is computed only if that is read.
func (a *Aggregate) Add(name string, c *Call) *Column {
	column := a.table.Add(name, c.Type)
	a.calls = append(a.calls, boundCall{c, column})
	return column
}

func (a *Aggregate) Columns() Columns   { return a.table.Columns }
func (a *Aggregate) Inputs() []Operator { return []Operator{a.Input} }

func (a *Aggregate) Reads(needed Columns) Columns {
	read := a.calls.among(needed).inputs()
	for _, key := range a.keys {
		read = read.With(key.Inputs...)
	}
	return read
}

// Size guesses that a group has ten rows.
func (a *Aggregate) Size() float64 {
	if len(a.keys) == 0 {
		return 1
	}
	return math.Ceil(a.Input.Size() / 10)
}

func (a *Aggregate) String() string {
	switch {
	case len(a.keys) == 0:
		return "aggregate " + listed(a.calls)
	case len(a.calls) == 0:
		return "distinct " + listed(a.keys)
	}
	return "aggregate " + listed(a.calls) + " by " + listed(a.keys)
}

func (a *Aggregate) Open(r *Run, h Hints) (Tasks, error) {
	g := &grouping{Aggregate: a, aggregation: r.newAggregation(a.calls.among(r.needed[a])), sorter: r.newSorter()}
	below := g.aggregation.calls.hints()
	below.Costly = below.Costly || slices.ContainsFunc(a.keys, func(key groupKey) bool { return isCostly(key.Expr) })
	tasks, err := r.Open(a.Input, below)
	if err == nil {
		err = g.read(tasks)
	}
	return g.tasks(h), err
}

// grouping is an Aggregate in one run.
type grouping struct {
	*Aggregate
	aggregation *aggregation

	mu sync.Mutex
	// sorter has rows of the keys, the state of each call, and the keys as bytes.
	sorter *sorter
}

func (g *grouping) read(tasks Tasks) error {
	r, bySlot := g.aggregation.run, g.tablesBySlot()
	groupers := make([]*grouper, parallel.Workers())
	err := visitPlaced(r, tasks, func(worker int, position uint64) {
		if groupers[worker] == nil {
			groupers[worker] = g.newGrouper(bySlot)
		}
		groupers[worker].position = position
	}, func(worker int, rows *Rows) error { return groupers[worker].add(rows) })
	if err != nil {
		return err
	}
	groupers = slices.DeleteFunc(groupers, func(one *grouper) bool { return one == nil })
	if len(g.keys) == 0 && len(groupers) == 0 {
		groupers = append(groupers, g.newGrouper(nil))
	}
	return parallel.Each(r.Context, len(groupers), func(_, i int) error { return groupers[i].flush() })
}

// tablesBySlot returns the tables that some keys depend on alone, and whose rows are likely
// to come many times each, as above a join.
func (a *Aggregate) tablesBySlot() (tables []*Table) {
	const repeats = 8
	largest, sizes := 0.0, map[*Table]float64{}
	walk(a.Input, func(op Operator) { // a table is seen last where it is made
		size := op.Size()
		largest = max(largest, size)
		for _, c := range op.Columns() {
			sizes[c.Table] = size
		}
	})
	for _, key := range a.keys {
		if t := key.onlyTable(); t != nil && repeats*sizes[t] <= largest && !slices.Contains(tables, t) {
			tables = append(tables, t)
		}
	}
	return tables
}

// onlyTable returns the table whose slot decides the key, or nil.
func (k groupKey) onlyTable() *Table {
	if k.volatile || len(k.Inputs) == 0 || slices.ContainsFunc(k.Inputs, func(c *Column) bool { return c.Table != k.Inputs[0].Table }) {
		return nil
	}
	return k.Inputs[0].Table
}

// tasks merge the parts of each group, and finish it.
func (g *grouping) tasks(h Hints) Tasks {
	type state struct {
		accumulators   accumulators
		values         []sdo.Column
		keys, states   sdo.Column
		groups, firsts []uint32
	}
	a := g.aggregation
	states := Local(func() *state {
		return &state{accumulators: a.newAccumulators(), values: g.table.NewValues(), keys: sdo.Column{Type: sdo.Binary}, states: sdo.Column{Type: sdo.Binary}}
	})
	cut := extsort.Cut{Rows: g.rowsPerTask(h), Group: func(key []byte) []byte { return key }}
	return g.sorter.tasks(cut, func(worker int, piece extsort.Piece, yield Yield) error {
		s := states(worker)
		s.keys.Reset()
		piece.Gather(&s.keys, len(g.keys)+len(a.calls))
		s.groups, s.firsts = s.groups[:0], s.firsts[:0]
		for row := range piece.Len() {
			if row == 0 || !bytes.Equal(s.keys.BytesAt(row), s.keys.BytesAt(row-1)) {
				s.firsts = append(s.firsts, uint32(row))
			}
			s.groups = append(s.groups, uint32(len(s.firsts)-1))
		}
		firsts := piece.Pick(s.firsts)
		for i, key := range g.keys {
			if key.column != nil {
				s.values[key.column.Place].Reset()
				firsts.Gather(&s.values[key.column.Place], i)
			}
		}
		s.accumulators.restart(firsts.Len())
		size := 0
		for i, one := range s.accumulators {
			s.states.Reset()
			piece.Gather(&s.states, len(g.keys)+i)
			one.Load(s.groups, &s.states)
			size += len(s.states.Bytes)
		}
		err := a.run.holding(size, func() error { return a.finish(s.values, s.accumulators, firsts.Len()) })
		if err != nil {
			return err
		}
		return yield(RowsOf(&g.table, s.values, firsts.Len()))
	})
}

// rowsPerTask is few where a group may be much work.
func (g *grouping) rowsPerTask(h Hints) int {
	const taskBytes, leastTasks = 256 << 10, 256
	n := g.sorter.Len()
	rows := min(n/(1+g.sorter.bytes/min(taskBytes, 1+g.aggregation.run.SpillAbove()/64)), BatchRows)
	if h.Costly || slices.ContainsFunc(g.aggregation.calls, func(c boundCall) bool { return !c.Folds() }) {
		rows = min(rows, n/leastTasks)
	}
	return max(rows, 1)
}

// grouper is one worker's part of a grouping.
type grouper struct {
	*feeder
	grouping *grouping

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

func (g *grouping) newGrouper(bySlot []*Table) *grouper {
	one := &grouper{feeder: g.aggregation.newFeeder(), grouping: g}
	one.start(bySlot)
	return one
}

func (g *grouper) start(bySlot []*Table) {
	g.bySlot, g.slots, g.values, g.table = nil, nil, nil, rowkey.Table{}
	for _, t := range bySlot {
		g.bySlot, g.slots = append(g.bySlot, Part{Table: t}), append(g.slots, sdo.Column{Type: sdo.Integer})
	}
	var computed []*Expr
	for _, key := range g.grouping.keys {
		if !g.isBySlot(key) {
			computed, g.values = append(computed, key.Expr), append(g.values, sdo.Column{Type: key.Type().Type})
		}
	}
	g.evaluator = g.run.NewEvaluator(computed...)
	g.accumulators.restart(0)
	if len(g.grouping.keys) == 0 {
		g.table.Insert(&g.lookups, nil, 1)
		g.accumulators.restart(1)
	}
}

func (g *grouper) isBySlot(key groupKey) bool {
	t := key.onlyTable()
	return slices.ContainsFunc(g.bySlot, func(part Part) bool { return part.Table == t })
}

// restart hands over the groups so far, and goes on with the tables whose slots last in some rows.
func (g *grouper) restart(rows *Rows) error {
	var bySlot []*Table
	for _, own := range g.bySlot {
		if part := rows.Part(own.Table); part == nil || part.Store != nil {
			bySlot = append(bySlot, own.Table)
		}
	}
	err := g.flush()
	g.accumulators = g.newAccumulators()
	g.start(bySlot)
	return err
}

func (g *grouper) add(rows *Rows) error {
	fleeting := func(own Part) bool {
		part := rows.Part(own.Table)
		return part != nil && part.Store == nil
	}
	if slices.ContainsFunc(g.bySlot, fleeting) {
		if err := g.restart(rows); err != nil {
			return err
		}
	}
	return g.evaluator.Each(rows, func(piece *Rows, keys []sdo.Column) error {
		// Keys may be so large that one batch of them would not fit.
		if g.size() > g.run.SpillAbove()/(2*parallel.Workers()) {
			if err := g.restart(rows); err != nil {
				return err
			}
		}
		g.number(piece, keys)
		return g.feeder.add(piece, g.lookups.Numbers)
	})
}

func (g *grouper) size() int {
	return g.table.Size() + g.accumulators.size() + (&sdo.Batch{Columns: g.values}).Size() + 4*len(g.bySlot)*g.table.Len()
}

// number finds the group of each row.
func (g *grouper) number(rows *Rows, keys []sdo.Column) {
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
		g.values[i].Gather(whole(&keys[i]), g.lookups.Fresh)
	}
	for _, one := range g.accumulators {
		one.Grow(g.table.Len())
	}
}

// flush gives the groups to the sorter.
func (g *grouper) flush() error {
	n := g.table.Len()
	if n == 0 {
		return nil
	}
	columns, err := g.keyValues()
	if err != nil {
		return err
	}
	key := sdo.Column{Type: sdo.Binary}
	rowkey.Encode(&key, rowkey.Ascending(nil, pointers(nil, columns)), n)
	for _, one := range g.accumulators {
		columns = append(columns, sdo.Column{Type: sdo.Binary})
		one.Save(&columns[len(columns)-1])
	}
	g.grouping.mu.Lock()
	defer g.grouping.mu.Unlock()
	return g.grouping.sorter.add(&sdo.Batch{Columns: append(columns, key)})
}

// keyValues returns the keys of each group.
func (g *grouper) keyValues() (columns []sdo.Column, err error) {
	computed := g.values
	stored := &Rows{N: g.table.Len(), Parts: slices.DeleteFunc(slices.Clone(g.bySlot), func(part Part) bool { return part.Store == nil })}
	for _, key := range g.grouping.keys {
		var values []sdo.Column
		if !g.isBySlot(key) {
			values, computed = computed[:1], computed[1:]
		} else if values, err = g.run.NewEvaluator(key.Expr).All(nil, stored); err != nil {
			return nil, err
		}
		for row := range values[0].Reals {
			values[0].Reals[row] += 0 // so that the key does not depend on who saw -0 first
		}
		columns = append(columns, values[0])
	}
	return columns, nil
}

// All returns the values of each expression for all the rows, in the memory of dst if that is not nil.
func (v *Evaluator) All(dst []sdo.Column, rows *Rows) ([]sdo.Column, error) {
	dst = slices.Grow(dst[:0], len(v.exprs))[:len(v.exprs)]
	for i, e := range v.exprs {
		dst[i].Reset()
		dst[i].Type = e.Type().Type
	}
	return dst, v.Each(rows, func(piece *Rows, values []sdo.Column) error {
		for i := range values {
			dst[i].Gather(whole(&values[i]), Sequence(piece.N))
		}
		return v.run.Context.Err()
	})
}
