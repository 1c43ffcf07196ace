package plan

import (
	"slices"
	"strings"

	"cartouche/sdo"
)

// Project is the rows of its input with further columns, which are computed only if they are read.
type Project struct {
	Input Operator

	table Table
	exprs []*Expr
}

// Add returns the column that has the values of an expression on the input's columns. If the
// expression is just one of those, it returns that.
func (p *Project) Add(name string, e *Expr) *Column {
	if c := e.Column(); c != nil && c.Type == e.Type() {
		return c
	}
	p.exprs = append(p.exprs, e)
	return p.table.Add(name, e.Type())
}

// Operator returns p, or its input if it adds nothing.
func (p *Project) Operator() Operator {
	if len(p.exprs) == 0 {
		return p.Input
	}
	return p
}

func (p *Project) Columns() Columns   { return slices.Concat(p.Input.Columns(), p.table.Columns) }
func (p *Project) Inputs() []Operator { return []Operator{p.Input} }
func (p *Project) Size() float64      { return p.Input.Size() }

func (p *Project) String() string {
	texts := make([]string, len(p.exprs))
	for i, e := range p.exprs {
		texts[i] = e.String()
	}
	return "compute " + strings.Join(texts, ", ")
}

func (p *Project) Reads(needed Columns) (read Columns) {
	for _, c := range p.table.Columns.Among(needed) {
		read = read.With(p.exprs[c.Place].Inputs...)
	}
	return read
}

func (p *Project) Open(r *Run, h Hints) (Tasks, error) {
	computed := p.table.Columns.Among(r.needed[p])
	exprs := make([]*Expr, len(computed))
	for i, c := range computed {
		exprs[i] = p.exprs[c.Place]
		h.Costly = h.Costly || exprs[i].MakesShapes()
	}
	tasks, err := r.Open(p.Input, h)
	if err != nil || len(exprs) == 0 {
		return tasks, err
	}
	return Map(tasks, func() Step {
		evaluator, values := r.NewEvaluator(exprs...), p.table.NewValues()
		return func(rows *Rows, yield Yield) error {
			return evaluator.Each(rows, func(piece *Rows, results []sdo.Column) error {
				for i, c := range computed {
					values[c.Place] = results[i]
				}
				return yield(piece.With(&p.table, values))
			})
		}
	}), nil
}
