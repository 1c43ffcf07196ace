package plan

import (
	"errors"
)

// spread returns tasks that have the rows of others, with some of their columns, in small
// shares. So the operators above use every core even where one task makes very many rows.
func (r *Run) spread(tasks Tasks, columns Columns, h Hints) Tasks {
	columns = columns.With(r.gidsOf(columns)...)
	size := BatchRows
	if h.Costly {
		size = costlyRows
	}
	return func(yield func(Task, error) bool) {
		detach := func(_ int, rows *Rows, pass func(*Rows) error) error { return pass(rows.Detach(columns)) }
		err := Consume(r, tasks, detach, func(rows *Rows) error {
			for some := range spans(rows.N, size) {
				if !yield(func(_ int, emit Yield) error { return emit(rows.Slice(some.from, some.to)) }, nil) {
					return errEnough
				}
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnough) {
			yield(nil, err)
		}
	}
}

// concatenate returns some lists of tasks, one after another.
func concatenate(lists ...Tasks) Tasks {
	return func(yield func(Task, error) bool) {
		for _, tasks := range lists {
			for task, err := range tasks {
				if !yield(task, err) || err != nil {
					return
				}
			}
		}
	}
}
