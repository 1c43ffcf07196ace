package plan

import (
	"slices"

	"cartouche/index"
	"cartouche/internal/parallel"
	"cartouche/sdo"
)

// positions says how rows are numbered, so that their order outlasts their going to any core.
// The zero value does not number them.
type positions struct {
	// wanted numbers the rows by their tasks, unless gid is set and does it.
	wanted bool
	gid    *Column
}

// positionsIn returns the positions of an operator's rows. Where they come in the order of a
// stored layer's gids, they can be read in any order, which is many times quicker. That holds
// above a hash join too, if it does not matter in which order one row's matches come.
func positionsIn(op Operator, throughJoins bool) positions {
	switch o := op.(type) {
	case *Scan:
		if _, indexed := o.Source.(index.Source); indexed && o.Geometry != nil {
			return positions{true, o.GID}
		}
	case *Filter:
		return positionsIn(o.Input, throughJoins)
	case *Project:
		return positionsIn(o.Input, throughJoins)
	case *Search:
		if !o.SpatialOrder {
			return positionsIn(o.Input, throughJoins)
		}
	case *HashJoin:
		if throughJoins && !o.maySpread() && !recurs(o) {
			return positionsIn(o.Left, throughJoins)
		}
	}
	return positions{wanted: true}
}

// anyOrder reports whether the rows can be read in any order.
func (p positions) anyOrder() bool { return !p.wanted || p.gid != nil }

// with returns some columns and that which the positions are read from, if any.
func (p positions) with(columns Columns) Columns {
	if p.gid == nil {
		return columns
	}
	return columns.With(p.gid)
}

// A placedStep takes rows with their positions, or with nil, on one goroutine.
type placedStep interface {
	add(rows *Rows, positions []int64) error
	// flush is called after the last rows.
	flush() error
}

// visitPlaced does the tasks, and passes their rows to a step, of which each worker starts its own.
// It returns the steps.
func visitPlaced[S placedStep](r *Run, tasks Tasks, p positions, start func() S) ([]S, error) {
	type state struct {
		step    S
		next    int64
		gids    Cursor
		numbers sdo.Column
	}
	const taskShift = 35
	states := make([]*state, parallel.Workers())
	placed := func(yield func(Task, error) bool) {
		var number int64
		for task, err := range tasks {
			first := number << taskShift
			number++
			begin := func(worker int, emit Yield) error {
				if states[worker] == nil {
					states[worker] = &state{step: start(), gids: Cursor{Column: p.gid}, numbers: sdo.Column{Type: sdo.Integer}}
				}
				states[worker].next = first
				return task(worker, emit)
			}
			if !yield(begin, err) {
				return
			}
		}
	}
	err := Visit(r, placed, func(worker int, rows *Rows) error {
		s := states[worker]
		s.numbers.Reset()
		if p.gid != nil {
			gids, slots, _ := s.gids.Locate(rows)
			s.numbers.Gather(gids, slots)
		} else if p.wanted {
			for row := range int64(rows.N) {
				s.numbers.AppendInt(s.next + row)
			}
			s.next += int64(rows.N)
		}
		return s.step.add(rows, s.numbers.Ints)
	})
	if err != nil {
		return nil, err
	}
	var steps []S
	for _, s := range slices.DeleteFunc(states, func(s *state) bool { return s == nil }) {
		steps = append(steps, s.step)
	}
	return steps, parallel.Each(r.Context, len(steps), func(_, i int) error { return steps[i].flush() })
}

// cutFirst takes the first n from some positions, which may be nil.
func cutFirst(positions *[]int64, n int) (first []int64) {
	if *positions != nil {
		first, *positions = (*positions)[:n], (*positions)[n:]
	}
	return first
}
