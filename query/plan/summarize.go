package plan

import (
	"cmp"
	"slices"

	"cartouche/expr"
	"cartouche/internal/parallel"
	"cartouche/query/aggregate"
	"cartouche/sdo"
)

// Summarize is the held rows, each with aggregates of the pairs that have its key. For a
// row with no pair, they are those of no rows.
type Summarize struct {
	Matches

	table Table
	calls calls
}

// Add adds a call on the pairs' columns, and returns the column of its results.
func (s *Summarize) Add(name string, c *Call) *Column {
	column := s.table.Add(name, c.Type)
	s.calls = append(s.calls, boundCall{c, column})
	return column
}

func (s *Summarize) Columns() Columns { return slices.Concat(s.Of.Columns(), s.table.Columns) }
func (s *Summarize) Size() float64    { return s.Of.Size() }
func (s *Summarize) String() string   { return "summarize " + listed(s.calls) }

func (s *Summarize) Reads(needed Columns) Columns {
	return s.calls.among(needed).inputs().With(s.Of.Key)
}

func (s *Summarize) Open(r *Run, h Hints) (Tasks, error) {
	held, err := r.Hold(s.Of, Hints{})
	if err != nil {
		return nil, err
	}
	a := r.newAggregation(s.calls.among(r.needed[s]))
	h = Hints{AnyOrder: h.AnyOrder, Costly: h.Costly}
	if len(a.calls) == 0 {
		return held.Tasks(h), nil
	}
	pairs, err := r.Open(s.Pairs, a.calls.hints())
	if err != nil {
		return nil, err
	}
	if a.fitsByKey(held) {
		return s.byKey(a, held, pairs, h)
	}
	return s.grouped(a, held, pairs, h)
}

// fitsByKey reserves room for every worker to have a state for every key, if all states have a fixed size.
func (a *aggregation) fitsByKey(held *Held) bool {
	for _, c := range a.calls {
		if !c.Folds() || c.Type.InBytes() && len(c.args) > 0 && c.args[0].Type().InBytes() || c.Type.IsGeometry() {
			return false
		}
	}
	one := a.newAccumulators()
	one.restart(1)
	return a.run.TryReserve(one.size() * held.Keys() * parallel.Workers())
}

// byKey takes the keys for the numbers of the groups.
func (s *Summarize) byKey(a *aggregation, held *Held, pairs Tasks, h Hints) (Tasks, error) {
	type state struct {
		*feeder
		keys    *KeyReader
		matched Assembly
	}
	states := make([]*state, parallel.Workers())
	err := visitPlaced(a.run, pairs, func(worker int, position uint64) {
		if states[worker] == nil {
			states[worker] = &state{feeder: a.newFeeder(), keys: s.Of.NewKeyReader()}
			states[worker].accumulators.restart(held.Keys())
		}
		states[worker].position = position
	}, func(worker int, rows *Rows) error {
		w := states[worker]
		keys := w.keys.Keys(rows)
		if slices.Contains(keys, sdo.NoRow) {
			places := slices.DeleteFunc(countTo(rows.N), func(row uint32) bool { return keys[row] == sdo.NoRow })
			rows, keys = w.matched.Pick(rows, places), pick(nil, keys, places)
		}
		return w.add(rows, keys)
	})
	states = slices.DeleteFunc(states, func(w *state) bool { return w == nil })
	return held.Map(h, func() HeldStep {
		merged, values := a.newAccumulators(), s.table.NewValues()
		return func(keys []uint32, rows *Rows, yield Yield) error {
			merged.restart(len(keys))
			for i, one := range merged {
				for _, w := range states {
					one.(aggregate.Folder).Absorb(w.accumulators[i].(aggregate.Folder), keys)
				}
			}
			if err := a.finish(values, merged, len(keys)); err != nil {
				return err
			}
			return yield(rows.With(&s.table, values))
		}
	}), err
}

// grouped groups the pairs as an Aggregate does, and keeps the results.
func (s *Summarize) grouped(a *aggregation, held *Held, pairs Tasks, h Hints) (Tasks, error) {
	r := a.run
	by := &Aggregate{Input: s.Pairs, table: Table{Columns: slices.Clip(s.table.Columns)}}
	key := by.table.Add("key", expr.Type{Type: sdo.Integer})
	by.keys = []groupKey{{Expr: Ref(s.Of.Key), column: key, volatile: true}}
	g := &grouping{Aggregate: by, aggregation: a, sorter: r.newSorter()}
	if err := g.read(pairs); err != nil {
		return nil, err
	}
	needed := s.table.Columns.Among(r.needed[s])
	results, rowOf := r.NewBuffer(needed), make([]uint32, held.Keys())
	none, empty := s.table.NewValues(), a.newAccumulators()
	empty.restart(1)
	if err := cmp.Or(r.Reserve(4*len(rowOf)), a.finish(none, empty, 1), results.Add(RowsOf(&s.table, none, 1))); err != nil {
		return nil, err
	}
	type groups struct {
		rows *Rows
		keys sdo.Column
	}
	err := Consume(r, g.tasks(Hints{}), func(_ int, rows *Rows, yield func(groups) error) error {
		values := rows.Parts[0].Values
		keys := sdo.Column{Nulls: slices.Clone(values[key.Place].Nulls), Ints: slices.Clone(values[key.Place].Ints)}
		return yield(groups{RowsOf(&s.table, values, rows.N).Detach(needed), keys})
	}, func(some groups) error {
		for row, key := range some.keys.Ints {
			if !some.keys.IsNull(row) {
				rowOf[key] = uint32(results.N + row)
			}
		}
		return results.Add(some.rows)
	})
	if err == nil {
		err = results.Finish()
	}
	return held.Map(h, func() HeldStep {
		var joined Assembly
		var found []uint32
		return func(keys []uint32, rows *Rows, yield Yield) error {
			found = pick(found[:0], rowOf, keys)
			joined.Start(rows.N)
			joined.Add(rows)
			joined.AddPicked(results.Parts, found)
			return yield(&joined.Rows)
		}
	}), err
}
