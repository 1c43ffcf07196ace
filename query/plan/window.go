package plan

import (
	"fmt"
	"slices"

	"cartouche/expr"
	"cartouche/query/analytic"
	"cartouche/sdo"
)

// Window is the rows of its input, in the order of some partitions, with the results of window functions.
type Window struct {
	Input Operator
	By    *Partitions

	table Table
	calls []windowCall
}

type windowCall struct {
	*analytic.Function
	node   *expr.Node
	values []*Expr
	column *Column
}

func (c windowCall) String() string { return c.node.Name + "(" + listed(c.node.Args) + ")" }

// Add adds a call of a window function or an aggregate, and returns the column of its results.
// Of the call's OVER it reads only the frame.
func (w *Window) Add(name string, s Scope, n *expr.Node) (*Column, error) {
	var order []expr.Item
	if w.By.order != nil {
		order = w.By.order.items
	}
	function, err := analytic.Resolve(n, order, s.Names().Compile)
	if err != nil {
		return nil, s.Blame(err)
	}
	c := windowCall{Function: function, node: n, values: make([]*Expr, len(function.Values))}
	for i, value := range function.Values {
		if value.Node != nil {
			c.values[i], err = s.Compile(value.Node)
		} else {
			c.values[i], err = s.SortKey(value.Order)
		}
		if err != nil {
			return nil, err
		}
	}
	c.column = w.table.Add(name, function.Type)
	w.calls = append(w.calls, c)
	return c.column, nil
}

func (w *Window) Columns() Columns   { return slices.Concat(w.Input.Columns(), w.table.Columns) }
func (w *Window) Inputs() []Operator { return []Operator{w.Input} }
func (w *Window) Size() float64      { return w.Input.Size() }
func (w *Window) String() string     { return fmt.Sprint("window ", listed(w.calls), w.By) }

func (w *Window) among(needed Columns) []windowCall {
	return slices.DeleteFunc(slices.Clone(w.calls), func(c windowCall) bool { return !needed.Has(c.column) })
}

func (w *Window) Reads(needed Columns) Columns {
	return w.By.inputs(w.Input).With(inputsOfCalls(w.among(needed))...)
}

func inputsOfCalls(calls []windowCall) (inputs Columns) {
	for _, c := range calls {
		inputs = inputs.With(InputsOf(c.values...)...)
	}
	return inputs
}

func (w *Window) Open(r *Run, h Hints) (Tasks, error) {
	calls := w.among(r.needed[w])
	wantsPeers := slices.ContainsFunc(calls, func(c windowCall) bool { return c.NeedsPeers })
	return w.By.open(r, w, inputsOfCalls(calls), h, wantsPeers, func() partitionStep {
		results := w.table.NewValues()
		computers := make([]windowComputer, len(calls))
		for i, c := range calls {
			computers[i] = windowComputer{windowCall: c, evaluator: r.NewEvaluator(c.values...), compute: c.New()}
		}
		return func(p *partitioned, yield Yield) error {
			for i, c := range calls {
				if err := computers[i].fill(r, &results[c.column.Place], p); err != nil {
					return err
				}
			}
			size := (&sdo.Batch{Columns: results}).Size()
			return r.holding(size, func() error { return inBatches(p.With(&w.table, results), yield) })
		}
	})
}

// windowComputer computes one call, for one goroutine.
type windowComputer struct {
	windowCall
	evaluator *Evaluator
	compute   analytic.Compute
	columns   []sdo.Column
	partition analytic.Partition
}

// fill makes the results of some partitions the values of a column.
func (c *windowComputer) fill(r *Run, dst *sdo.Column, p *partitioned) (err error) {
	if c.columns, err = c.evaluator.All(c.columns, p.Rows); err != nil {
		return err
	}
	dst.Reset()
	dst.Grow(p.N)
	one, peers := &c.partition, p.peers
	one.Values = pointers(one.Values[:0], c.columns)
	for i, end := range p.starts[1:] {
		one.From, one.To = p.starts[i], end
		if c.NeedsPeers {
			last := slices.Index(peers, end)
			one.Peers, peers = peers[:last+1], peers[last:]
		}
		if err := c.compute(r.Context, dst, one); err != nil {
			return fmt.Errorf("%s: %w", c.node.Name, err)
		}
	}
	return r.Context.Err()
}
