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
	calls := s.calls.among(r.needed[s])
	h = Hints{AnyOrder: h.AnyOrder, Costly: h.Costly}
	if len(calls) == 0 {
		return held.Tasks(h), nil
	}
	pairs, err := r.Open(s.Pairs, calls.hints())
	if err != nil {
		return nil, err
	}
	if calls.fitByKey(r, held) {
		return s.byKey(r, calls, held, pairs, h)
	}
	return s.grouped(r, calls, held, pairs, h)
}

// fitByKey reserves room for every worker to have a state for every key, if all states have a fixed size.
func (cs calls) fitByKey(r *Run, held *Held) bool {
	for _, c := range cs {
		if !c.Folds() || c.Type.InBytes() && len(c.args) > 0 && c.args[0].Type().InBytes() || c.Type.IsGeometry() {
			return false
		}
	}
	one := cs.newAccumulators()
	one.restart(1)
	return r.TryReserve(one.size() * held.Keys() * parallel.Workers())
}

// keyFeeder is a feeder that takes the keys of held rows for the numbers of the groups.
type keyFeeder struct {
	*feeder
	keys    *KeyReader
	matched Assembly
}

func (f *keyFeeder) add(rows *Rows, positions []int64) error {
	keys := f.keys.Keys(rows)
	if slices.Contains(keys, sdo.NoRow) {
		places := slices.DeleteFunc(countTo(rows.N), func(row uint32) bool { return keys[row] == sdo.NoRow })
		rows, keys = f.matched.Pick(rows, places), pick(nil, keys, places)
		if positions != nil {
			positions = pick(nil, positions, places)
		}
	}
	return f.feeder.add(rows, keys, positions)
}

func (f *keyFeeder) flush() error { return nil }

// byKey has a state for every key on every core, and merges them.
func (s *Summarize) byKey(r *Run, cs calls, held *Held, pairs Tasks, h Hints) (Tasks, error) {
	feeders, err := visitPlaced(r, pairs, positions{wanted: !cs.hints().AnyOrder}, func() *keyFeeder {
		f := &keyFeeder{feeder: r.newFeeder(cs), keys: s.Of.NewKeyReader()}
		f.accumulators.restart(held.Keys())
		return f
	})
	return held.Map(h, func() HeldStep {
		merged, values := cs.newAccumulators(), s.table.NewValues()
		return func(keys []uint32, rows *Rows, yield Yield) error {
			merged.restart(len(keys))
			for i, one := range merged {
				for _, f := range feeders {
					one.(aggregate.Folder).Absorb(f.accumulators[i].(aggregate.Folder), keys)
				}
			}
			if err := cs.finish(r, values, merged, len(keys)); err != nil {
				return err
			}
			return yield(rows.With(&s.table, values))
		}
	}), err
}

// grouped groups the pairs as an Aggregate does, and keeps the results.
func (s *Summarize) grouped(r *Run, cs calls, held *Held, pairs Tasks, h Hints) (Tasks, error) {
	table := &Table{Columns: slices.Clip(s.table.Columns)}
	key := table.Add("key", expr.Type{Type: sdo.Integer})
	g := r.newGrouping(table, []groupKey{{Expr: Ref(s.Of.Key), column: key}})
	if err := g.read(pairs, cs, positions{wanted: !cs.hints().AnyOrder}, nil); err != nil {
		return nil, err
	}
	needed := s.table.Columns.Among(r.needed[s])
	results, rowOf := r.NewBuffer(needed), make([]uint32, held.Keys())
	none, empty := s.table.NewValues(), cs.newAccumulators()
	empty.restart(1)
	if err := cmp.Or(r.Reserve(4*len(rowOf)), cs.finish(r, none, empty, 1), results.Add(RowsOf(&s.table, none, 1))); err != nil {
		return nil, err
	}
	type groups struct {
		rows *Rows
		keys sdo.Column
	}
	err := Consume(r, g.tasks(Hints{}), func(_ int, rows *Rows, yield func(groups) error) error {
		part, keys := rows.Parts[0], sdo.Column{Type: sdo.Integer}
		keys.Pick(&part.Values[key.Place], part.Slots)
		part.Table = &s.table
		return yield(groups{(&Rows{N: rows.N, Parts: []Part{part}}).Detach(needed), keys})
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
