package plan

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"cartouche/expr"
	"cartouche/query/aggregate"
	"cartouche/sdo"
)

// Call is a compiled call of an aggregate.
type Call struct {
	*aggregate.Function
	node *expr.Node
	// args are the function's, and then its sort key if it has one.
	args   []*Expr
	filter *Expr
}

// Aggregate compiles a call of an aggregate, with its DISTINCT, ORDER BY and FILTER. It ignores OVER.
func (s Scope) Aggregate(n *expr.Node) (_ *Call, err error) {
	c := &Call{node: n}
	if c.Function, err = aggregate.Resolve(n, s.Dialect, s.Names().Compile); err != nil {
		return nil, s.Blame(err)
	}
	if c.args, err = s.compileAll(c.Args); err != nil {
		return nil, err
	}
	if c.Order != nil {
		key, err := s.SortKey(c.Order)
		if err != nil {
			return nil, err
		}
		c.args = append(c.args, key)
	}
	c.filter, err = s.Condition(n.Filter)
	return c, err
}

func (s Scope) compileAll(nodes []*expr.Node) (exprs []*Expr, err error) {
	exprs = make([]*Expr, len(nodes))
	for i := 0; i < len(nodes) && err == nil; i++ {
		exprs[i], err = s.Compile(nodes[i])
	}
	return exprs, err
}

func (c *Call) String() string { return c.node.String() }

// Inputs returns the columns that the call reads.
func (c *Call) Inputs() Columns { return InputsOf(c.args...).With(InputsOf(c.filter)...) }

// listed joins the texts of some things for an explanation.
func listed[T fmt.Stringer](things []T) string {
	texts := make([]string, len(things))
	for i, thing := range things {
		texts[i] = thing.String()
	}
	return strings.Join(texts, ", ")
}

// boundCall is a call with the column of its results.
type boundCall struct {
	*Call
	column *Column
}

// calls are the aggregates of one operator.
type calls []boundCall

func (cs calls) among(needed Columns) calls {
	return slices.DeleteFunc(slices.Clone(cs), func(c boundCall) bool { return !needed.Has(c.column) })
}

func (cs calls) inputs() (inputs Columns) {
	for _, c := range cs {
		inputs = inputs.With(c.Inputs()...)
	}
	return inputs
}

// hints returns those for the input of the calls.
func (cs calls) hints() Hints {
	h := Hints{AnyOrder: true}
	for _, c := range cs {
		h.AnyOrder = h.AnyOrder && !c.Ordered
		h.Costly = h.Costly || slices.ContainsFunc(c.args, isCostly)
	}
	return h
}

// isCostly passes over a mere conversion between Shape and WKB.
func isCostly(e *Expr) bool {
	return e.MakesShapes() && !(len(e.Inputs) == 1 && e.Inputs[0].Type.Type == sdo.WKB && e.Type().Type == sdo.Shape)
}

// aggregation is some calls in one run.
type aggregation struct {
	run   *Run
	calls calls
	// stores has, for each call that has been given slots, where their values are.
	stores []atomic.Pointer[Store]
}

func (r *Run) newAggregation(cs calls) *aggregation {
	return &aggregation{run: r, calls: cs, stores: make([]atomic.Pointer[Store], len(cs))}
}

// accumulators has one for each call of an aggregation.
type accumulators []aggregate.Accumulator

func (a *aggregation) newAccumulators() (all accumulators) {
	for i, c := range a.calls {
		all = append(all, c.New(func() *sdo.Chunked { return (*a.stores[i].Load()).Column(c.args[0].Column().Place) }))
	}
	return all
}

// restart leaves so many groups, with no rows.
func (all accumulators) restart(groups int) {
	for _, one := range all {
		one.Reset()
		one.Grow(groups)
	}
}

func (all accumulators) size() (size int) {
	for _, one := range all {
		size += one.Size()
	}
	return size
}

// finish puts the results of the first n groups in the values of the calls' table.
func (a *aggregation) finish(values []sdo.Column, all accumulators, n int) error {
	for i, c := range a.calls {
		dst := &values[c.column.Place]
		dst.Reset()
		if err := all[i].Finish(a.run.Context, dst, 0, uint32(n)); err != nil {
			return fmt.Errorf("%s: %w", c.column.Name, err)
		}
	}
	return nil
}

// feeder computes the arguments of the calls and gives them to accumulators, for one goroutine.
type feeder struct {
	*aggregation
	accumulators accumulators
	feeds        []feed
	// position is that of the next row.
	position uint64

	args   []*sdo.Column
	groups []uint32
	picked Assembly
	noNaN  sdo.Column
}

// feed is calls whose arguments are computed together.
type feed struct {
	members   []int
	filter    *Selector
	evaluator *Evaluator
	// stored is the one argument of a lone call that can take its slots.
	stored *Column
}

func (a *aggregation) newFeeder() *feeder {
	f := &feeder{aggregation: a, accumulators: a.newAccumulators()}
	var common feed
	var args []*Expr
	for i, c := range a.calls {
		own := feed{members: []int{i}}
		if c.filter != nil {
			own.filter = a.run.NewSelector(c.filter)
		}
		if c.TakesSlots && len(c.args) == 1 {
			own.stored = c.args[0].Column()
		}
		if own.filter == nil && own.stored == nil {
			common.members, args = append(common.members, i), append(args, c.args...)
			continue
		}
		own.evaluator = a.run.NewEvaluator(c.args...)
		f.feeds = append(f.feeds, own)
	}
	if common.members != nil {
		common.evaluator = a.run.NewEvaluator(args...)
		f.feeds = append(f.feeds, common)
	}
	return f
}

// add gives each row to a group, which the accumulators must have.
func (f *feeder) add(rows *Rows, groups []uint32) error {
	for i := range f.feeds {
		if err := f.addTo(&f.feeds[i], rows, groups); err != nil {
			return err
		}
	}
	f.position += uint64(rows.N)
	return f.run.Context.Err()
}

func (f *feeder) addTo(to *feed, rows *Rows, groups []uint32) error {
	if to.filter != nil {
		passed, err := to.filter.Select(rows)
		if err != nil {
			return err
		}
		f.groups = pick(f.groups[:0], groups, passed)
		rows, groups = f.picked.Pick(rows, passed), f.groups
	}
	in := aggregate.Input{Position: f.position}
	if to.stored != nil {
		if part := rows.Part(to.stored.Table); part != nil && part.Store != nil {
			f.stores[to.members[0]].CompareAndSwap(nil, new(part.Store))
			in.Args, in.Slots = append(f.args[:0], nil), part.Slots
			f.accumulators[to.members[0]].Add(groups, in)
			return nil
		}
	}
	return to.evaluator.Each(rows, func(piece *Rows, values []sdo.Column) error {
		for _, i := range to.members {
			c := f.calls[i]
			f.args = pointers(f.args[:0], values[:len(c.args)])
			if c.SkipsNaN {
				f.args[0] = nullsForNaN(&f.noNaN, f.args[0])
			}
			in.Args, values = f.args, values[len(c.args):]
			f.accumulators[i].Add(groups[:piece.N], in)
		}
		groups = groups[piece.N:]
		in.Position += uint64(piece.N)
		// States spill only between batches, and one batch of large values could take all memory.
		if budget := f.run.plan.Memory; budget > 0 && int64(f.accumulators.size()) > budget {
			return f.run.outOfMemory()
		}
		return nil
	})
}

// pick appends the values at some places.
func pick[T any](dst, values []T, places []uint32) []T {
	dst = slices.Grow(dst, len(places))
	for _, place := range places {
		dst = append(dst, values[place])
	}
	return dst
}

func pointers(dst []*sdo.Column, columns []sdo.Column) []*sdo.Column {
	for i := range columns {
		dst = append(dst, &columns[i])
	}
	return dst
}

// nullsForNaN returns a column of reals with no NaN, which may be made in scratch.
func nullsForNaN(scratch, values *sdo.Column) *sdo.Column {
	if !slices.ContainsFunc(values.Reals, math.IsNaN) {
		return values
	}
	*scratch = sdo.Column{Type: sdo.Real, Reals: values.Reals, Nulls: scratch.Nulls[:0]}
	for row, v := range values.Reals {
		scratch.Nulls = append(scratch.Nulls, values.IsNull(row) || math.IsNaN(v))
	}
	return scratch
}

// visitPlaced is Visit, but first tells each worker where its task's rows start in the order of all rows.
func visitPlaced(r *Run, tasks Tasks, start func(worker int, position uint64), visit func(worker int, rows *Rows) error) error {
	const taskShift = 36
	return Visit(r, func(yield func(Task, error) bool) {
		var number uint64
		for task, err := range tasks {
			position := number << taskShift
			number++
			placed := func(worker int, emit Yield) error {
				start(worker, position)
				return task(worker, emit)
			}
			if !yield(placed, err) {
				return
			}
		}
	}, visit)
}
