package plan

import (
	"errors"
	"fmt"
	"math"
)

// Limit is a run of its input's rows.
type Limit struct {
	Input  Operator
	Offset int64
	// Count, unless nil, is the most rows to give.
	Count *int64
}

func (l *Limit) Columns() Columns      { return l.Input.Columns() }
func (l *Limit) Inputs() []Operator    { return []Operator{l.Input} }
func (l *Limit) Reads(Columns) Columns { return nil }
func (l *Limit) Size() float64         { return min(l.Input.Size(), float64(l.end()-l.Offset)) }

func (l *Limit) String() string {
	if l.Count == nil {
		return fmt.Sprintf("offset %d", l.Offset)
	}
	return fmt.Sprintf("limit %d offset %d", *l.Count, l.Offset)
}

// end returns the place of the first row after the run.
func (l *Limit) end() int64 {
	if l.Count == nil {
		return math.MaxInt64
	}
	return l.Offset + min(*l.Count, math.MaxInt64-l.Offset)
}

// errEnough stops the tasks of an input whose further rows are not wanted.
var errEnough = errors.New("enough rows")

// Open does the input's tasks while its own are drawn, since rows can only be counted in order.
func (l *Limit) Open(r *Run, h Hints) (Tasks, error) {
	end, needed := l.end(), r.Needed(l)
	below := Hints{Costly: h.Costly}
	if end < math.MaxInt64 {
		below.Limit = &end
	}
	tasks, err := r.Open(l.Input, below)
	if err != nil {
		return nil, err
	}
	needed = needed.With(r.gidsOf(needed)...) // so that an error can name its feature
	return func(yield func(Task, error) bool) {
		if end == l.Offset {
			r.cut.Store(true)
			return
		}
		var seen int64
		err := Consume(r, tasks, func(_ int, rows *Rows, pass func(*Rows) error) error {
			return pass(rows.Slice(0, int(min(int64(rows.N), end))).Detach(needed))
		}, func(rows *Rows) error {
			from, to := max(l.Offset-seen, 0), min(end-seen, int64(rows.N))
			seen += int64(rows.N)
			if from < to && !yield(func(_ int, emit Yield) error { return emit(rows.Slice(int(from), int(to))) }, nil) {
				return errEnough
			}
			if seen >= end {
				r.cut.Store(true)
				return errEnough
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnough) {
			yield(nil, err)
		}
	}, nil
}
