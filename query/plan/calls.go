package plan

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"cartouche/expr"
	"cartouche/internal/rowkey"
	"cartouche/query/aggregate"
	"cartouche/sdo"
)

// Call is a compiled call of an aggregate.
type Call struct {
	*aggregate.Function
	node *expr.Node
	// args are the function's, and then the values of its order, which has those directions.
	args       []*Expr
	directions []rowkey.Part
	filter     *Expr
	distinct   *distinctCall // or nil
}

// distinctCall is a call with DISTINCT in two steps: a grouping by its arguments, and a call on that's groups.
type distinctCall struct {
	args []groupKey
	// table has a column for each argument, which call reads.
	table Table
	call  *Call
}

// Aggregate compiles a call of an aggregate, with its DISTINCT, ORDER BY and FILTER. It ignores OVER.
func (s Scope) Aggregate(n *expr.Node) (*Call, error) {
	c, err := s.call(n)
	if err == nil && n.Distinct && n.Name != "first" {
		c.distinct, err = s.distinctCall(n)
	}
	return c, err
}

func (s Scope) call(n *expr.Node) (_ *Call, err error) {
	c := &Call{node: n}
	if c.Function, err = aggregate.Resolve(n, s.Dialect, s.Names().Compile); err != nil {
		return nil, s.Blame(err)
	}
	if c.args, err = s.compileAll(c.Args); err != nil {
		return nil, err
	}
	order, err := s.Order(c.Order)
	if err != nil {
		return nil, err
	}
	if order != nil {
		c.args, c.directions = append(c.args, order.values...), order.parts
	}
	c.filter, err = s.Condition(n.Filter)
	return c, err
}

// distinctCall returns nil if the result could show which of some equal arguments came first.
func (s Scope) distinctCall(n *expr.Node) (_ *distinctCall, err error) {
	d, second := new(distinctCall), *n
	second.Args, second.OrderBy, second.Filter, second.Distinct = nil, slices.Clone(n.OrderBy), nil, false
	for _, arg := range n.Args {
		identity, spelt, err := s.identity(arg)
		if err != nil || spelt && n.Name != "count" {
			return nil, err
		}
		d.args = append(d.args, groupKey{Expr: identity})
		second.Args = append(second.Args, reference(d.table.Add("value", identity.Type().Settled())))
	}
	for i, item := range n.OrderBy {
		second.OrderBy[i].Node = second.Args[slices.IndexFunc(n.Args, item.Node.Equal)]
	}
	s.Lookup, s.Bound = nil, byReference.Bound
	if d.call, err = s.call(&second); err == nil && !d.call.Folds() {
		second.Distinct = true // which puts the rows in order
		d.call, err = s.call(&second)
	}
	if err != nil { // a literal has lost its freedom to take any type
		return nil, nil
	}
	return d, nil
}

// after returns the call with those of its arguments that a Project can compute for all rows added to that.
func (c *Call) after(early *Project) *Call {
	if c.filter != nil {
		return c
	}
	late := *c
	late.args = slices.Clone(c.args)
	for i, arg := range c.args {
		if _, isConstant := arg.Constant(); !isConstant {
			late.args[i] = Ref(early.Add("argument", arg))
		}
	}
	return &late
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
		h.AnyOrder = h.AnyOrder && (!c.Ordered || c.distinct != nil)
		h.Costly = h.Costly || slices.ContainsFunc(c.args, isCostly)
	}
	return h
}

// isCostly passes over a mere conversion between Shape and WKB.
func isCostly(e *Expr) bool {
	return e.MakesShapes() && !(len(e.Inputs) == 1 && e.Inputs[0].Type.Type == sdo.WKB && e.Type().Type == sdo.Shape)
}

// fold reports whether every call has a small state for each group.
func (cs calls) fold() bool {
	return !slices.ContainsFunc(cs, func(c boundCall) bool { return !c.Folds() })
}

// accumulators has one for each of some calls.
type accumulators []aggregate.Accumulator

func (cs calls) newAccumulators() (all accumulators) {
	for _, c := range cs {
		all = append(all, c.New())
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
func (cs calls) finish(r *Run, values []sdo.Column, all accumulators, n int) error {
	for i, c := range cs {
		dst := &values[c.column.Place]
		dst.Reset()
		if err := all[i].Finish(r.Context, dst, 0, uint32(n)); err != nil {
			return fmt.Errorf("%s: %w", c.column.Name, err)
		}
	}
	return nil
}

// feeder computes the arguments of some calls and gives them to accumulators, for one goroutine.
type feeder struct {
	run          *Run
	calls        calls
	accumulators accumulators
	feeds        []feed

	in        aggregate.Input
	groups    []uint32
	positions []int64
	picked    Assembly
	noNaN     sdo.Column
}

// feed is calls whose arguments are computed together.
type feed struct {
	members   []int
	filter    *Selector
	evaluator *Evaluator
	// stored finds the one argument of a lone call that can take its slots, if its Column is set.
	stored Cursor
}

func (r *Run) newFeeder(cs calls) *feeder {
	f := &feeder{run: r, calls: cs, accumulators: cs.newAccumulators()}
	var common feed
	var args []*Expr
	for i, c := range cs {
		own := feed{members: []int{i}}
		if c.filter != nil {
			own.filter = r.NewSelector(c.filter)
		}
		if c.TakesSlots && len(c.args) == 1 {
			own.stored.Column = c.args[0].Column()
		}
		if own.filter == nil && own.stored.Column == nil {
			common.members, args = append(common.members, i), append(args, c.args...)
			continue
		}
		own.evaluator = r.NewEvaluator(c.args...)
		f.feeds = append(f.feeds, own)
	}
	if common.members != nil {
		common.evaluator = r.NewEvaluator(args...)
		f.feeds = append(f.feeds, common)
	}
	return f
}

// add gives each row to a group, which the accumulators must have. The positions may be nil.
func (f *feeder) add(rows *Rows, groups []uint32, positions []int64) error {
	for i := range f.feeds {
		if err := f.addTo(&f.feeds[i], rows, groups, positions); err != nil {
			return err
		}
	}
	return f.run.Context.Err()
}

func (f *feeder) addTo(to *feed, rows *Rows, groups []uint32, positions []int64) error {
	if to.filter != nil {
		passed, err := to.filter.Select(rows)
		if err != nil || len(passed) == 0 {
			return err
		}
		f.groups = pick(f.groups[:0], groups, passed)
		rows, groups = f.picked.Pick(rows, passed), f.groups
		if positions != nil {
			f.positions = pick(f.positions[:0], positions, passed)
			positions = f.positions
		}
	}
	if to.stored.Column != nil {
		if values, slots, lasting := to.stored.Locate(rows); lasting {
			f.accumulators[to.members[0]].Add(groups, aggregate.Input{Stored: values, Slots: slots, Positions: positions})
			return nil
		}
	}
	return to.evaluator.Each(rows, func(piece *Rows, values []sdo.Column) error {
		in := &f.in
		in.Positions = cutFirst(&positions, piece.N)
		for _, i := range to.members {
			c := f.calls[i]
			in.Args, in.Keys = pointers(in.Args[:0], values[:len(c.Args)]), bindParts(in.Keys[:0], c.directions, values[len(c.Args):])
			if c.SkipsNaN {
				in.Args[0] = nullsForNaN(&f.noNaN, in.Args[0])
			}
			f.accumulators[i].Add(groups[:piece.N], *in)
			values = values[len(c.args):]
		}
		groups = groups[piece.N:]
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
