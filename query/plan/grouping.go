package plan

import (
	"slices"

	"cartouche/internal/rowkey"
	"cartouche/query/aggregate"
	"cartouche/sdo"
)

// grouping is the work of an Aggregate in one run.
//
// Its stages give a sorter either the states of groups or rows that are not grouped yet, and each
// piece of that is then finished by itself. The first stage reads the input. A call with DISTINCT
// has a stage of its own, which reads another grouping: that of the input by the keys and its arguments.
type grouping struct {
	run   *Run
	table *Table
	keys  []groupKey
	// calls are those of all the stages.
	calls  calls
	stages []*stage
	sorter *sorter
}

func (r *Run) newGrouping(table *Table, keys []groupKey) *grouping {
	return &grouping{run: r, table: table, keys: keys, sorter: r.newSorter(make([]rowkey.Part, len(keys)))}
}

// stage is some calls of a grouping, on one input.
type stage struct {
	*grouping
	keys  []groupKey
	calls calls
	// first is the place of its first call among the grouping's.
	first int
	// filter, unless nil, picks its rows, and bySlot has the tables whose slots may stand for keys.
	filter *Expr
	bySlot []*Table

	// statesLane has the keys and then a state for each call.
	statesLane int
	// rows has the arguments that were computed early, and what else the calls in late read.
	rows  *rowLane
	early Project
	late  calls
}

func (g *grouping) addStage(keys []groupKey, cs calls, p positions) *stage {
	s := &stage{grouping: g, keys: keys, calls: cs, first: len(g.calls), statesLane: 2 * len(g.stages)}
	for _, c := range cs {
		s.late = append(s.late, boundCall{c.after(&s.early), c.column})
	}
	s.rows = g.sorter.newRowLane(s.statesLane+1, keyExprs(keys), p, s.late.inputs(), 0)
	g.calls, g.stages = append(g.calls, cs...), append(g.stages, s)
	return s
}

func keyExprs(keys []groupKey) (exprs []*Expr) {
	for _, key := range keys {
		exprs = append(exprs, key.Expr)
	}
	return exprs
}

// read groups the rows of some tasks for some calls.
func (g *grouping) read(tasks Tasks, cs calls, p positions, bySlot []*Table) error {
	isDirect := func(c boundCall) bool { return c.distinct == nil }
	distinct := slices.DeleteFunc(slices.Clone(cs), isDirect)
	stages := []*stage{g.addStage(g.keys, slices.DeleteFunc(slices.Clone(cs), func(c boundCall) bool { return !isDirect(c) }), p)}
	for _, c := range distinct {
		inner := g.byArguments(c.distinct)
		stages = append(stages, inner.addStage(inner.keys, nil, positions{}))
		stages[len(stages)-1].filter = c.filter
	}
	for _, s := range stages {
		s.bySlot = bySlot
	}
	err := readStages(tasks, p, stages...)
	for i := 0; i < len(distinct) && err == nil; i++ {
		err = g.readDistinct(distinct[i], stages[1+i].grouping)
	}
	return err
}

// byArguments returns a grouping by the keys and the arguments of a call, which has a column for each.
func (g *grouping) byArguments(d *distinctCall) *grouping {
	table, keys := new(Table), slices.Concat(g.keys, d.args)
	for i := range keys {
		keys[i].column = table.Add("key", keys[i].Type().Settled())
	}
	return g.run.newGrouping(table, keys)
}

// readDistinct gives a call the groups that byArguments has found.
func (g *grouping) readDistinct(c boundCall, inner *grouping) error {
	var keys []groupKey
	for _, key := range inner.keys[:len(g.keys)] {
		keys = append(keys, groupKey{Expr: Ref(key.column)})
	}
	tasks := MapByWorker(inner.tasks(Hints{}), func(_ int, rows *Rows, yield Yield) error {
		args := Part{Table: &c.distinct.table, Slots: rows.Parts[0].Slots, Values: rows.Parts[0].Values[len(keys):]}
		return yield(&Rows{N: rows.N, Parts: []Part{rows.Parts[0], args}})
	})
	return readStages(tasks, positions{}, g.addStage(keys, calls{{c.distinct.call, c.column}}, positions{}))
}

// readStages gives the same rows to several stages.
func readStages(tasks Tasks, p positions, stages ...*stage) error {
	_, err := visitPlaced(stages[0].run, tasks, p, func() (all groupers) {
		for _, s := range stages {
			all = append(all, s.newGrouper())
		}
		return all
	})
	return err
}

// tasks give the groups, in the order of their keys.
func (g *grouping) tasks(h Hints) Tasks {
	finishers := Local(g.newFinisher)
	if len(g.keys) == 0 && g.sorter.rows == 0 {
		return oneTask(func(worker int, yield Yield) error { return finishers(worker).finish(nil, yield) })
	}
	const leastTasks = 256
	rows := pieceRows
	if h.Costly || !g.calls.fold() { // so a group may be much work
		rows = min(rows, g.sorter.rows/leastTasks)
	}
	return g.sorter.tasks(rows, func(worker int, p stretches, yield Yield) error { return finishers(worker).finish(p, yield) })
}

// finisher makes the groups of pieces, for one goroutine.
type finisher struct {
	*grouping
	accumulators accumulators
	// readers and feeders have one for each stage.
	readers []*rowReader
	feeders []*feeder

	order pieceSorter
	// groups has the group of each row, and firsts a row of each group.
	groups, firsts []uint32
	positions      sdo.Column
	values         []sdo.Column
}

func (g *grouping) newFinisher() *finisher {
	f := &finisher{grouping: g, values: g.table.NewValues()}
	for _, s := range g.stages {
		f.readers, f.feeders = append(f.readers, s.rows.newReader()), append(f.feeders, g.run.newFeeder(s.late))
		f.accumulators = append(f.accumulators, f.feeders[len(f.feeders)-1].accumulators...)
	}
	return f
}

func (f *finisher) finish(p stretches, yield Yield) error {
	f.number(p)
	n := max(len(f.firsts), 1)
	f.accumulators.restart(n)
	for i, s := range f.stages {
		f.addStates(s, p)
		if err := f.addRows(i, p); err != nil {
			return err
		}
	}
	for i, key := range f.keys {
		if key.column == nil {
			continue
		}
		values := &f.values[key.column.Place]
		values.Reset()
		if found := &f.order.keys[i]; found.Type == values.Type {
			values.Pick(found, f.firsts)
		} else {
			pickAsDecimals(values, found, f.firsts)
		}
		for row := range values.Reals {
			values.Reals[row] += 0 // so that the key does not depend on who saw -0 first
		}
	}
	if err := f.calls.finish(f.run, f.values, f.accumulators, n); err != nil {
		return err
	}
	return inBatches(RowsOf(f.table, f.values, n), yield)
}

func pickAsDecimals(dst, integers *sdo.Column, rows []uint32) {
	for _, row := range rows {
		if integers.IsNull(int(row)) {
			dst.AppendNull()
			continue
		}
		dst.Bytes = integers.AppendText(dst.Bytes, int(row))
		dst.EndValue()
	}
}

// number finds the group of each row.
func (f *finisher) number(p stretches) {
	n := p.len()
	f.groups, f.firsts = slices.Grow(f.groups[:0], n)[:n], f.firsts[:0]
	if len(f.keys) == 0 {
		clear(f.groups)
		return
	}
	f.order.sort(p, f.sorter.keys)
	for place, row := range f.order.Rows {
		if int(f.order.Shared[place]) < len(f.keys) {
			f.firsts = append(f.firsts, row)
		}
		f.groups[row] = uint32(len(f.firsts) - 1)
	}
}

func (f *finisher) addStates(s *stage, p stretches) {
	saved, before := p.of(s.statesLane)
	for _, some := range saved {
		groups := f.groups[before:][:some.to-some.from]
		for i := range s.calls {
			f.accumulators[s.first+i].(aggregate.Folder).Load(groups, &some.columns[len(f.keys)+i], some.from)
		}
		before += len(groups)
	}
}

func (f *finisher) addRows(stage int, p stretches) error {
	reader := f.readers[stage]
	some, before := p.of(reader.lane)
	if len(some) == 0 {
		return nil
	}
	var positions []int64
	if some.has(len(f.keys)) {
		some.read(&f.positions, len(f.keys))
		positions = f.positions.Ints
	}
	return f.feeders[stage].add(reader.read(some), f.groups[before:][:some.len()], positions)
}
