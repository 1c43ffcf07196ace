package plan

import (
	"fmt"
	"slices"

	"cartouche/expr"
	"cartouche/query/series"
	"cartouche/sdo"
)

// Expand has, for each row of its input, a row for each that set-returning functions make of
// it. Several functions run in step, and those that end first give nulls.
type Expand struct {
	Input Operator
	// KeepEmpty gives a row, with nulls, where the functions make none.
	KeepEmpty bool

	table      Table
	calls      []seriesCall
	ordinality *Column
}

type seriesCall struct {
	*series.Function
	node *expr.Node
	args []*Expr
	// first is the place of its first column.
	first int
}

func (c seriesCall) String() string { return c.node.String() }

// Add adds a call, and returns its columns.
func (e *Expand) Add(s Scope, n *expr.Node) (columns Columns, err error) {
	c := seriesCall{node: n, first: len(e.table.Columns)}
	if c.Function, err = series.Resolve(n, s.Names().Compile); err != nil {
		return nil, s.Blame(err)
	}
	if c.args, err = s.compileAll(c.Args); err != nil {
		return nil, err
	}
	for _, field := range c.Fields {
		columns = append(columns, e.table.Add(field.Name, field.Type))
	}
	e.calls = append(e.calls, c)
	return columns, nil
}

// Ordinality adds the column that counts, from 1, the rows that are made of each.
func (e *Expand) Ordinality(name string) *Column {
	e.ordinality = e.table.Add(name, expr.Type{Type: sdo.Integer})
	return e.ordinality
}

func (e *Expand) Columns() Columns      { return slices.Concat(e.Input.Columns(), e.table.Columns) }
func (e *Expand) Inputs() []Operator    { return []Operator{e.Input} }
func (e *Expand) Reads(Columns) Columns { return InputsOf(e.args()...) }
func (e *Expand) String() string        { return "expand " + listed(e.calls) }

func (e *Expand) Size() float64 {
	each := 1.0
	for _, c := range e.calls {
		each = max(each, c.Size)
	}
	return each * e.Input.Size()
}

func (e *Expand) args() (args []*Expr) {
	for _, c := range e.calls {
		args = append(args, c.args...)
	}
	return args
}

func (e *Expand) Open(r *Run, h Hints) (Tasks, error) {
	takesShapes := slices.ContainsFunc(e.args(), func(arg *Expr) bool { return arg.Type().IsGeometry() })
	tasks, err := r.Open(e.Input, Hints{AnyOrder: h.AnyOrder, Costly: h.Costly || takesShapes})
	tasks = Map(tasks, func() Step { return e.newExpander(r).expand })
	if e.Input.Size() <= BatchRows {
		tasks = r.spread(tasks, r.Needed(e), h)
	}
	return tasks, err
}

// expander is an Expand's work on one goroutine.
type expander struct {
	*Expand
	run        *Run
	evaluator  *Evaluator
	generators []generator

	// values has the rows that are made, and origins the row of the input that each was made of.
	values  []sdo.Column
	origins []uint32
	joined  Assembly

	// The row of the input that is being expanded, how many it has made, and where they go.
	rows  *Rows
	row   int
	made  int64
	yield Yield
}

// generator runs one call. All but the first make their rows ahead, in columns of their own.
type generator struct {
	generate series.Generate
	args     []*sdo.Column
	out      series.Output
}

func (e *Expand) newExpander(r *Run) *expander {
	x := &expander{Expand: e, run: r, evaluator: r.NewEvaluator(e.args()...), values: e.table.NewValues()}
	for i, c := range e.calls {
		out := series.Output{Columns: x.values[c.first:][:len(c.Fields)], EndRow: x.endRow}
		if i > 0 {
			ahead := &sdo.Batch{Columns: e.table.NewValues()[c.first:][:len(c.Fields)]}
			out = series.Output{Columns: ahead.Columns, EndRow: func() error { return r.holding(ahead.Size(), r.Context.Err) }}
		}
		x.generators = append(x.generators, generator{generate: c.New(), out: out})
	}
	return x
}

func (x *expander) expand(rows *Rows, yield Yield) error {
	return x.evaluator.Each(rows, func(piece *Rows, args []sdo.Column) error {
		for i, c := range x.calls {
			x.generators[i].args, args = pointers(x.generators[i].args[:0], args[:len(c.args)]), args[len(c.args):]
		}
		x.rows, x.yield = piece, yield
		for x.row = range piece.N {
			if err := x.expandRow(); err != nil {
				return err
			}
		}
		return x.flush()
	})
}

func (x *expander) expandRow() error {
	x.made = 0
	longest := 0
	for i := len(x.generators) - 1; i >= 0; i-- {
		g := &x.generators[i]
		if i > 0 {
			(&sdo.Batch{Columns: g.out.Columns}).Reset()
		}
		if slices.ContainsFunc(g.args, func(arg *sdo.Column) bool { return arg.IsNull(x.row) }) {
			continue
		}
		if err := g.generate(x.run.Context, &g.out, g.args, x.row); err != nil {
			return x.explain(x.calls[i], err)
		}
		if i > 0 {
			longest = max(longest, g.out.Columns[0].Len())
		}
	}
	for x.made < int64(longest) {
		if err := x.endRow(); err != nil {
			return err
		}
	}
	if x.made > 0 || !x.KeepEmpty {
		return nil
	}
	return x.finishRow()
}

// downstream is an error of the operators above, on its way through a function.
type downstream struct{ error }

func (d downstream) Unwrap() error { return d.error }

func (x *expander) explain(c seriesCall, err error) error {
	if passing, ok := err.(downstream); ok {
		return passing.error
	}
	err = fmt.Errorf("%s: %w", c.node.Name, err)
	if named := x.run.FeatureError(x.rows, x.row, err); named != nil {
		return named
	}
	return err
}

// endRow completes a row that has the values of the first call, if that has any left.
func (x *expander) endRow() error {
	for i, c := range x.calls[1:] {
		ahead := x.generators[i+1].out.Columns
		for k := 0; k < len(ahead) && x.made < int64(ahead[0].Len()); k++ {
			x.values[c.first+k].AppendFrom(&ahead[k], int(x.made))
		}
	}
	x.made++
	if x.ordinality != nil {
		x.values[x.ordinality.Place].AppendInt(x.made)
	}
	return x.finishRow()
}

// finishRow gives nulls to the columns that have no value.
func (x *expander) finishRow() error {
	x.origins = append(x.origins, uint32(x.row))
	size := 0
	for i := range x.values {
		x.values[i].PadTo(len(x.origins))
		size += len(x.values[i].Bytes) + 16*len(x.values[i].Shapes.XY)
	}
	if len(x.origins) < BatchRows && size < batchBytes {
		return nil
	}
	if err := x.flush(); err != nil {
		return downstream{err}
	}
	return nil
}

func (x *expander) flush() error {
	err := x.run.Context.Err()
	if len(x.origins) > 0 && err == nil {
		err = x.yield(x.joined.Pick(x.rows, x.origins).With(&x.table, x.values))
	}
	x.origins = x.origins[:0]
	(&sdo.Batch{Columns: x.values}).Reset()
	return err
}
