package plan

import (
	"slices"

	"cartouche/sdo"
)

// Filter is the rows of its input for which a condition is true. With no condition, it is as if it were not there.
type Filter struct {
	Input     Operator
	Condition *Expr
}

// Filtered returns the rows of an input that meet a condition, which may be nil: see Filter.Set.
func Filtered(input Operator, condition *Expr) Operator {
	f := &Filter{Input: input}
	f.Set(condition)
	return effective(f)
}

// effective passes over the filters that have no condition.
func effective(op Operator) Operator {
	if f, ok := op.(*Filter); ok && f.Condition == nil {
		return effective(f.Input)
	}
	return op
}

func (f *Filter) Columns() Columns      { return f.Input.Columns() }
func (f *Filter) Inputs() []Operator    { return []Operator{f.Input} }
func (f *Filter) Reads(Columns) Columns { return InputsOf(f.Condition) }
func (f *Filter) String() string        { return "filter " + f.Condition.String() }
func (f *Filter) subsetOf() Operator    { return f.Input }

// Size guesses that an equality leaves a twentieth of the rows, and any other condition a third.
func (f *Filter) Size() float64 {
	if f.Condition == nil {
		return f.Input.Size()
	}
	if slices.ContainsFunc(f.Condition.comparisons, func(c Condition) bool { return c.Test == sdo.Equal }) {
		return f.Input.Size() / 20
	}
	return f.Input.Size() / 3
}

// Open tells the input of the parts of the condition that compare a column with constants.
func (f *Filter) Open(r *Run, h Hints) (Tasks, error) {
	if f.Condition == nil {
		return r.Open(f.Input, h)
	}
	h.Conditions = slices.Concat(h.Conditions, f.Condition.comparisons)
	h.Costly = h.Costly || f.Condition.MakesShapes()
	if !f.Condition.onlyCompares {
		h.Limit = nil
	}
	tasks, err := r.Open(f.Input, h)
	return Map(tasks, func() Step { return r.NewSelector(f.Condition).Filter }), err
}

// Selector tests a condition, for one goroutine.
type Selector struct {
	evaluator *Evaluator
	passed    []uint32
	kept      Assembly
}

// NewSelector returns a selector.
func (r *Run) NewSelector(condition *Expr) *Selector {
	return &Selector{evaluator: r.NewEvaluator(condition)}
}

// Select returns the places of the rows for which the condition is true. They last until the next call.
func (s *Selector) Select(rows *Rows) ([]uint32, error) {
	s.passed = slices.Grow(s.passed[:0], rows.N)[:rows.N]
	first, n := 0, 0
	err := s.evaluator.Each(rows, func(piece *Rows, values []sdo.Column) error {
		nulls := values[0].Nulls
		for row, holds := range values[0].Ints {
			s.passed[n] = uint32(first + row)
			if row >= len(nulls) || !nulls[row] {
				n += int(holds & 1)
			}
		}
		first += piece.N
		return nil
	})
	return s.passed[:n], err
}

// Filter is the Step that keeps the rows for which the condition is true.
func (s *Selector) Filter(rows *Rows, yield Yield) error {
	passed, err := s.Select(rows)
	switch {
	case err != nil || len(passed) == 0:
		return err
	case len(passed) == rows.N:
		return yield(rows)
	}
	return yield(s.kept.Pick(rows, passed))
}
