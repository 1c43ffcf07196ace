// Package plan is the one form that every query takes, whether it came as flags, a URL,
// SQL or calls from Go: a tree of operators, any of which can read any other.
//
// Rows pass between operators as slots of the tables that they came from, and a column's
// values are copied only when an expression or the result reads them. An operator hands
// its work over as tasks, which run on all cores and whose rows keep the tasks' order, so a
// result is the same on every run.
//
// Every join gives matching pairs alone. The other kinds are made of a [Hold], which
// gives each of its rows a key, and an operator that looks for those keys among the pairs.
package plan

import (
	"iter"
	"slices"

	"cartouche/internal/parallel"
	"cartouche/sdo"
)

// Operator is one step of a plan. It does not change, and keeps nothing of a run. Only a
// Hold may be the input of more than one.
type Operator interface {
	// Columns are those that its rows have.
	Columns() Columns
	Inputs() []Operator
	// Reads returns the columns of its inputs that it computes with, if those of its own
	// that are among needed are read. Columns that only pass through it may be left out.
	Reads(needed Columns) Columns
	// Size is about how many rows it gives.
	Size() float64
	// Open does what must precede its first row. Call it through Run.Open.
	Open(r *Run, h Hints) (Tasks, error)
	// String is its line in an explanation.
	String() string
}

// Hints say how an operator's rows will be used. An operator may ignore any, and passes on
// only those that still hold for its input.
type Hints struct {
	// AnyOrder lets the rows come in another order, which must be the same on every run.
	AnyOrder bool
	// Costly says that a row is much work, so that tasks should be small.
	Costly bool
	// Limit, unless nil, is how many of the first rows are read, of those that meet Conditions.
	Limit *int64
	// Conditions are met by every row that matters.
	Conditions []Condition
	// Boxes, unless nil, says that only rows whose geometry Bounded meets one of them matter.
	Boxes   []sdo.Box
	Bounded *Column
	// Once, unless nil, says that one row for each value of this column is enough. Only a SpatialJoin is told.
	Once *Column
}

// Condition compares a column with constants.
type Condition struct {
	Column *Column
	sdo.Condition
}

// Task makes some of an operator's rows, and passes them to yield. No two tasks of one
// operator have the same worker at a time, so it can pick scratch memory: see Local.
type Task func(worker int, yield Yield) error

// Yield takes rows, which it must not change, and which last only until it returns.
type Yield func(*Rows) error

// Tasks are all of an operator's work, in the order of its rows. Range over them once.
type Tasks = iter.Seq2[Task, error]

const (
	// BatchRows is the usual number of rows that travel together.
	BatchRows = 4096
	// costlyRows is the most rows in a task that works on their geometry.
	costlyRows = 256
)

// Local returns what gives each worker a value of its own, which start makes on first use.
func Local[T any](start func() *T) func(worker int) *T {
	all := make([]*T, parallel.Workers())
	return func(worker int) *T {
		if all[worker] == nil {
			all[worker] = start()
		}
		return all[worker]
	}
}

// Step makes rows of other rows, for one goroutine.
type Step func(rows *Rows, yield Yield) error

// Map returns tasks that put the rows of others through a step, of which each worker starts its own.
func Map(tasks Tasks, start func() Step) Tasks {
	steps := Local(func() *Step { return new(start()) })
	return MapByWorker(tasks, func(worker int, rows *Rows, yield Yield) error { return (*steps(worker))(rows, yield) })
}

// MapByWorker is Map for a step that picks its own memory.
func MapByWorker(tasks Tasks, step func(worker int, rows *Rows, yield Yield) error) Tasks {
	return func(yield func(Task, error) bool) {
		for task, err := range tasks {
			mapped := func(worker int, emit Yield) error {
				return task(worker, func(rows *Rows) error {
					if rows.N == 0 {
						return nil
					}
					return step(worker, rows, emit)
				})
			}
			if !yield(mapped, err) {
				return
			}
		}
	}
}

// TasksOf returns a task for each item.
func TasksOf[Item any](items iter.Seq[Item], do func(worker int, item Item, yield Yield) error) Tasks {
	return func(yield func(Task, error) bool) {
		for item := range items {
			if !yield(func(worker int, emit Yield) error { return do(worker, item, emit) }, nil) {
				return
			}
		}
	}
}

// Consume does the tasks on all cores, and passes their rows to work there. What work
// yields goes to emit on the caller's goroutine, in the order of the rows.
func Consume[Result any](r *Run, tasks Tasks, work parallel.Work[*Rows, Result], emit func(Result) error) error {
	return parallel.Ordered(r.Context, tasks, func(worker int, task Task, yield func(Result) error) error {
		return task(worker, func(rows *Rows) error {
			if rows.N == 0 {
				return nil
			}
			return work(worker, rows, yield)
		})
	}, emit)
}

// Visit does the tasks, and passes their rows to visit on all cores, in no set order.
func Visit(r *Run, tasks Tasks, visit func(worker int, rows *Rows) error) error {
	return Consume(r, tasks, func(worker int, rows *Rows, _ func(struct{}) error) error { return visit(worker, rows) }, nil)
}

// Sources returns the sources that a plan reads, once each.
func Sources(op Operator) (sources []sdo.Source) {
	walk(op, func(op Operator) {
		if scan, ok := op.(*Scan); ok && !slices.Contains(sources, scan.Source) {
			sources = append(sources, scan.Source)
		}
	})
	return sources
}

// walk visits each operator once, before its inputs.
func walk(root Operator, visit func(Operator)) {
	var seen []Operator
	var descend func(Operator)
	descend = func(op Operator) {
		if slices.Contains(seen, op) {
			return
		}
		seen = append(seen, op)
		visit(op)
		for _, input := range op.Inputs() {
			descend(input)
		}
	}
	descend(root)
}
