package plan

import (
	"slices"
	"sync"

	"cartouche/expr"
	"cartouche/sdo"
)

// Matches relates held rows to the rows of another operator, which carry their keys.
type Matches struct {
	Of *Hold
	// Pairs has the column Of.Key.
	Pairs Operator
}

func (m *Matches) Inputs() []Operator    { return []Operator{m.Pairs, m.Of} }
func (m *Matches) Reads(Columns) Columns { return Columns{m.Of.Key} }

// count reads enough of the pairs to tell which held rows have one.
func (m *Matches) count(r *Run) (*Held, counters, error) {
	tally, h := m.tally(), Hints{AnyOrder: true}
	if _, byPlace := effective(tally.Pairs).(*SpatialJoin); byPlace && tally.Report == nil {
		h.Once = m.Of.Key
	}
	pairs, held, matches, err := tally.open(r, h)
	if err != nil {
		return nil, nil, err
	}
	return held, matches, Visit(r, pairs, func(int, *Rows) error { return r.Context.Err() })
}

// tally returns what counts the pairs, which they may be already.
func (m *Matches) tally() *Tally {
	if t, ok := m.Pairs.(*Tally); ok && t.Of == m.Of {
		return t
	}
	return &Tally{Matches: *m}
}

// whose returns the held rows whose keys pass a test.
func (h *Held) whose(hints Hints, test func(key uint32) bool) Tasks {
	return h.Map(hints, func() HeldStep {
		var kept Assembly
		var picked []uint32
		return func(keys []uint32, rows *Rows, yield Yield) error {
			picked = picked[:0]
			for row, key := range keys {
				if test(key) {
					picked = append(picked, uint32(row))
				}
			}
			return yield(kept.Pick(rows, picked))
		}
	})
}

// Semi is the held rows that have a match or, if Anti is set, those that have none.
type Semi struct {
	Matches
	Anti bool
}

func (s *Semi) Columns() Columns   { return s.Of.Columns() }
func (s *Semi) Size() float64      { return s.Of.Size() / 2 }
func (s *Semi) subsetOf() Operator { return s.Of }

func (s *Semi) String() string {
	if s.Anti {
		return "held rows with no match"
	}
	return "held rows with a match"
}

func (s *Semi) Open(r *Run, h Hints) (Tasks, error) {
	held, matches, err := s.count(r)
	if err != nil {
		return nil, err
	}
	h.Limit = nil
	return held.whose(h, func(key uint32) bool { return matches.unmatched(key) == s.Anti }), nil
}

// Mark is the held rows, with a column that says whether each has a match.
type Mark struct {
	Matches
	Matched *Column
}

// NewMark returns a Mark with its column.
func NewMark(m Matches) *Mark {
	return &Mark{m, new(Table).Add("matched", expr.Type{Type: sdo.Boolean})}
}

func (m *Mark) Columns() Columns { return m.Of.Columns().With(m.Matched) }
func (m *Mark) Size() float64    { return m.Of.Size() }
func (m *Mark) String() string   { return "mark held rows with a match" }

func (m *Mark) Open(r *Run, h Hints) (Tasks, error) {
	held, matches, err := m.count(r)
	if err != nil {
		return nil, err
	}
	return held.Map(h, func() HeldStep {
		values := m.Matched.Table.NewValues()
		return func(keys []uint32, rows *Rows, yield Yield) error {
			values[0].Reset()
			for _, key := range keys {
				values[0].AppendInt(int64(min(matches[key].Load(), 1)))
			}
			return yield(rows.With(m.Matched.Table, values))
		}
	}), nil
}

// Outer is the pairs, and then the held rows that are in none, with nulls for the pairs' other
// columns. One above another makes a full join.
type Outer struct {
	Matches
	// InOrder gives the rows in the order of the held ones instead, for which it keeps the pairs.
	InOrder bool
}

func (o *Outer) Columns() Columns { return o.Pairs.Columns().With(o.Of.Columns()...) }
func (o *Outer) Size() float64    { return max(o.Pairs.Size(), o.Of.Size()) }
func (o *Outer) String() string   { return "add held rows with no match" }

func (o *Outer) Open(r *Run, h Hints) (Tasks, error) {
	h = Hints{AnyOrder: h.AnyOrder, Costly: h.Costly}
	if o.InOrder && !h.AnyOrder {
		return o.inOrder(r, h)
	}
	pairs, held, matches, err := o.tally().open(r, h)
	if err != nil {
		return nil, err
	}
	return Then(pairs, held.whose(h, matches.unmatched)), nil
}

// Then returns some tasks and then others, which start only when all of the first have ended.
func Then(first, second Tasks) Tasks {
	// Tasks start in order, so one that waits here waits only for ones under way.
	var running sync.WaitGroup
	return func(yield func(Task, error) bool) {
		for task, err := range first {
			if err != nil {
				yield(nil, err)
				return
			}
			running.Add(1)
			if !yield(func(worker int, emit Yield) error {
				defer running.Done()
				return task(worker, emit)
			}, nil) {
				return
			}
		}
		for task, err := range second {
			if !yield(func(worker int, emit Yield) error {
				running.Wait()
				return task(worker, emit)
			}, err) {
				return
			}
		}
	}
}

func (o *Outer) inOrder(r *Run, h Hints) (Tasks, error) {
	held, err := r.Hold(o.Of, Hints{})
	if err != nil {
		return nil, err
	}
	pairs, err := o.byKey(r, held)
	if err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(slices.Clone(pairs.Parts), func(part Part) bool { return o.Of.Columns().HasAny(part.Table.Columns) })
	return held.Map(h, func() HeldStep {
		var joined Assembly
		var repeated, matched []uint32
		return func(keys []uint32, _ *Rows, yield Yield) error {
			for len(keys) > 0 {
				repeated, matched = repeated[:0], matched[:0]
				for ; len(keys) > 0 && len(matched) < BatchRows; keys = keys[1:] {
					matched = append(matched, pairs.of(keys[0])...)
					if len(matched) == len(repeated) {
						matched = append(matched, sdo.NoRow)
					}
					for len(repeated) < len(matched) {
						repeated = append(repeated, keys[0])
					}
				}
				joined.Start(len(matched))
				held.Attach(&joined, repeated)
				joined.AddPicked(others, matched)
				if err := yield(&joined.Rows); err != nil {
					return err
				}
			}
			return nil
		}
	}), nil
}

// pairsByKey is pairs that can be looked up by their keys.
type pairsByKey struct {
	*Buffer
	// The rows of a key are rows[ends[key]:ends[key+1]], in the order in which they came.
	ends, rows []uint32
}

func (p *pairsByKey) of(key uint32) []uint32 { return p.rows[p.ends[key]:p.ends[key+1]] }

// byKey reads all the pairs, and keeps them.
func (m *Matches) byKey(r *Run, held *Held) (*pairsByKey, error) {
	buffer, err := r.Collect(m.Pairs, Hints{})
	if err == nil {
		err = r.Reserve(4 * (held.Keys() + buffer.N))
	}
	if err != nil {
		return nil, err
	}
	keys := m.Of.NewKeyReader().Keys(&buffer.Rows)
	p := &pairsByKey{Buffer: buffer, ends: make([]uint32, held.Keys()+2), rows: make([]uint32, buffer.N)}
	for _, key := range keys {
		if key != sdo.NoRow {
			p.ends[key+2]++
		}
	}
	for i := 2; i < len(p.ends); i++ {
		p.ends[i] += p.ends[i-1]
	}
	for row, key := range keys {
		if key != sdo.NoRow {
			p.rows[p.ends[key+1]] = uint32(row)
			p.ends[key+1]++
		}
	}
	return p, nil
}

// Lookup is the rows of its input, with the columns of the held row whose key each has in a
// column. It brings back what an operator such as Aggregate has dropped.
type Lookup struct {
	Input Operator
	Key   *Column
	Of    *Hold
}

func (l *Lookup) Columns() Columns      { return l.Input.Columns().With(l.Of.Columns()...) }
func (l *Lookup) Inputs() []Operator    { return []Operator{l.Input, l.Of} }
func (l *Lookup) Reads(Columns) Columns { return Columns{l.Key} }
func (l *Lookup) Size() float64         { return l.Input.Size() }
func (l *Lookup) String() string        { return "look up held rows" }

func (l *Lookup) Open(r *Run, h Hints) (Tasks, error) {
	held, err := r.Hold(l.Of, Hints{})
	if err != nil {
		return nil, err
	}
	tasks, err := r.Open(l.Input, Hints{AnyOrder: h.AnyOrder, Costly: h.Costly})
	return Map(tasks, func() Step {
		reader := KeyReader{cursor: Cursor{Column: l.Key}}
		var joined Assembly
		return func(rows *Rows, yield Yield) error {
			joined.Start(rows.N)
			held.Attach(&joined, reader.Keys(rows))
			joined.Add(rows)
			return yield(&joined.Rows)
		}
	}), err
}
