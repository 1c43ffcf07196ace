package plan

import (
	"slices"

	"cartouche/internal/rowkey"
	"cartouche/sdo"
)

// Recursive is the rows of a first branch, and then those of a step, which is run again and
// again on the rows of the last round until it gives none. A round is run only when its rows
// are wanted, so a Limit can end an endless one.
type Recursive struct {
	// Previous is the rows of the last round, for the step to read once.
	Previous Operator
	Step     Branch

	start Branch
	// distinct drops each row that has come before.
	distinct bool
	table    *Table
}

// NewRecursive returns a Recursive whose Step is still to be set.
func NewRecursive(names []string, start Branch, distinct bool) *Recursive {
	c := &Recursive{start: start, distinct: distinct, table: start.newTable(names)}
	c.Previous = &previous{start.newTable(names), start.Input.Size()}
	return c
}

func (c *Recursive) Columns() Columns   { return c.table.Columns }
func (c *Recursive) Inputs() []Operator { return []Operator{c.start.Input, c.Step.Input} }
func (c *Recursive) String() string     { return "recursive union" }

func (c *Recursive) Reads(Columns) Columns {
	return InputsOf(slices.Concat(c.start.Values, c.Step.Values)...)
}

// Size guesses at a hundred rounds like the first.
func (c *Recursive) Size() float64 { return 100 * c.start.Input.Size() }

func (c *Recursive) Open(r *Run, h Hints) (Tasks, error) {
	var seen *seenRows
	if c.distinct {
		var err error
		if seen, err = r.newSeenRows(c.table.Columns); err != nil {
			return nil, err
		}
	}
	return func(yield func(Task, error) bool) {
		for branch := c.start; ; branch = c.Step {
			round, size, err := c.round(r, branch, seen)
			if err != nil {
				yield(nil, err)
			}
			if len(round) == 0 {
				return
			}
			for task := range batchTasks(c.table, round) {
				if !yield(task, nil) {
					return
				}
			}
			r.kept.Store(c.Previous, round)
			r.forget(c.Step.Input, c.Previous)
			r.Release(size)
		}
	}, nil
}

// round runs a branch, and returns its new rows and the memory that it has reserved for them.
func (c *Recursive) round(r *Run, b Branch, seen *seenRows) (batches []*sdo.Batch, size int, err error) {
	tasks, err := b.open(r, c.table, c.table.Columns, Hints{})
	if err != nil {
		return nil, 0, err
	}
	detach := func(_ int, rows *Rows, yield func(*Rows) error) error { return yield(rows.Detach(c.table.Columns)) }
	err = Consume(r, tasks, detach, func(rows *Rows) (err error) {
		if seen != nil {
			if rows, err = seen.fresh(rows); err != nil || rows.N == 0 {
				return err
			}
		}
		batch := &sdo.Batch{Columns: rows.Parts[0].Values}
		batches, size = append(batches, batch), size+batch.Size()
		return r.Reserve(batch.Size())
	})
	if err != nil {
		return nil, 0, err
	}
	return batches, size, nil
}

func batchTasks(table *Table, batches []*sdo.Batch) Tasks {
	return TasksOf(slices.Values(batches), func(_ int, b *sdo.Batch, yield Yield) error { return yield(RowsOf(table, b.Columns, b.Len())) })
}

// forget lets go of what the run holds of the operators under a root that read a source.
func (r *Run) forget(root, source Operator) {
	walk(root, func(op Operator) {
		if !reaches(op, func(input Operator) bool { return input == source }) || op == source {
			return
		}
		r.kept.Delete(op)
		if hold, ok := op.(*Hold); ok {
			r.mu.Lock()
			defer r.mu.Unlock()
			delete(r.holds, hold)
		}
	})
}

// reaches reports whether an operator, or any under it, passes a test.
func reaches(root Operator, test func(Operator) bool) (found bool) {
	walk(root, func(op Operator) { found = found || test(op) })
	return found
}

// recurs reports whether an operator's rows depend on the round of a Recursive above it.
func recurs(op Operator) bool {
	open := 0
	walk(op, func(op Operator) {
		switch op.(type) {
		case *previous:
			open++
		case *Recursive:
			open--
		}
	})
	return open > 0
}

// seenRows tells which rows are unlike all before them.
type seenRows struct {
	run       *Run
	columns   Columns
	evaluator *Evaluator
	table     rowkey.Table
	lookups   rowkey.Scratch
	values    []sdo.Column
}

func (r *Run) newSeenRows(columns Columns) (_ *seenRows, err error) {
	identities := make([]*Expr, len(columns))
	for i := 0; i < len(columns) && err == nil; i++ {
		identities[i], _, err = byReference.identity(reference(columns[i]))
	}
	if err != nil {
		return nil, err
	}
	return &seenRows{run: r, columns: columns, evaluator: r.NewEvaluator(identities...)}, nil
}

// fresh returns a lasting copy of the rows that have not come before.
func (s *seenRows) fresh(rows *Rows) (_ *Rows, err error) {
	if s.values, err = s.evaluator.All(s.values, rows); err != nil {
		return nil, err
	}
	before := s.table.Size()
	s.table.Insert(&s.lookups, pointers(nil, s.values), rows.N)
	return new(Assembly).Pick(rows, s.lookups.Fresh).Detach(s.columns), s.run.Reserve(s.table.Size() - before)
}

// previous is the rows that a Recursive made in its last round.
type previous struct {
	table *Table
	size  float64
}

func (p *previous) Columns() Columns      { return p.table.Columns }
func (p *previous) Inputs() []Operator    { return nil }
func (p *previous) Reads(Columns) Columns { return nil }
func (p *previous) Size() float64         { return p.size }
func (p *previous) String() string        { return "rows of the last round" }

func (p *previous) Open(r *Run, _ Hints) (Tasks, error) {
	round, _ := r.kept.Load(p)
	return batchTasks(p.table, round.([]*sdo.Batch)), nil
}
