package plan

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// statistics are an operator's rows, and the nanoseconds that it and its inputs took. For
// tasks they add up the time of all cores.
type statistics struct{ rows, took atomic.Int64 }

func (r *Run) statisticsOf(op Operator) *statistics {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.statistics == nil {
		r.statistics = map[Operator]*statistics{}
	}
	if r.statistics[op] == nil {
		r.statistics[op] = new(statistics)
	}
	return r.statistics[op]
}

// record notes the rows of an operator that gave them all at once, with no tasks.
func (r *Run) record(op Operator, rows int, start time.Time) {
	if r.plan.Analyze {
		s := r.statisticsOf(op)
		s.rows.CompareAndSwap(0, int64(rows))
		s.took.Add(int64(time.Since(start)))
	}
}

func (r *Run) openTimed(op Operator, h Hints) (Tasks, error) {
	start := time.Now()
	tasks, err := op.Open(r, h)
	if _, recorded := op.(*Hold); recorded || err != nil {
		return tasks, err
	}
	s := r.statisticsOf(op)
	s.took.Add(int64(time.Since(start)))
	return func(yield func(Task, error) bool) {
		for task, err := range tasks {
			if !yield(s.timed(task), err) {
				return
			}
		}
	}, nil
}

func (s *statistics) timed(task Task) Task {
	return func(worker int, yield Yield) error {
		start := time.Now()
		defer func() { s.took.Add(int64(time.Since(start))) }()
		return task(worker, func(rows *Rows) error {
			s.rows.Add(int64(rows.N))
			s.took.Add(int64(time.Since(start)))
			defer func() { start = time.Now() }()
			return yield(rows)
		})
	}
}

// Explain returns a line for each operator, above those of its inputs. Each has the rows that
// were expected and, after a run with Analyze, those that came and the time so far.
func (p *Plan) Explain() (lines []string) {
	var seen []Operator
	var describe func(op Operator, depth int)
	describe = func(op Operator, depth int) {
		op = effective(op)
		line := strings.Repeat("  ", depth) + op.String()
		if slices.Contains(seen, op) {
			lines = append(lines, line+" (as above)")
			return
		}
		seen = append(seen, op)
		line += fmt.Sprintf("  (about %.0f rows)", op.Size())
		if s := p.Report.statistics[op]; s != nil {
			line += fmt.Sprintf(" (%d rows, %.2f ms)", s.rows.Load(), float64(s.took.Load())/1e6)
		}
		lines = append(lines, line)
		for _, input := range op.Inputs() {
			describe(input, depth+1)
		}
	}
	describe(p.Root, 0)
	return lines
}
