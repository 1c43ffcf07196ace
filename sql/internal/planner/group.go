package planner

import (
	"slices"

	"cartouche/expr"
	"cartouche/query/plan"
	"cartouche/sql/internal/logical"
)

// groupRows is a guess at the rows of a group.
const groupRows = 10

// grouped returns the operator that groups a stream by some variables, and its stream so far.
func (p *Planner) grouped(input stream, keys []*logical.Variable) (*plan.Aggregate, stream) {
	groups := &plan.Aggregate{Input: input.op}
	columns := make(plan.Columns, len(keys))
	for i, v := range keys {
		columns[i] = must(groups.Key(v.Name, p.scope(input), v.Node()))
	}
	s := newStream(groups, input.rows/groupRows).with(keys, columns...)
	if len(keys) == 0 {
		s.rows = 1
	}
	return groups, s
}

// distinct returns the values that some variables have, once each.
func (p *Planner) distinct(input stream, keys []*logical.Variable) stream {
	_, s := p.grouped(input, keys)
	return s
}

func (p *Planner) aggregate(r *logical.Aggregate, q request) stream {
	calls := slices.Clone(r.Calls)
	for _, d := range r.Dependents {
		p.checkUnique(d)
		for _, v := range d.Variables {
			calls = append(calls, logical.Binding{Variable: v, Value: expr.Call("any_value", v.Node())})
		}
	}
	below := request{nearest: leastOf(r)}
	var above []*expr.Node
	below.where, above = partition(q.where, func(n *expr.Node) bool {
		return len(r.Keys) > 0 && every(logical.Reads(n), func(v *logical.Variable) bool { return slices.Contains(r.Keys, v) })
	})
	var outer stream
	if q.outer != nil {
		outer, _ = q.outer.held()
		below.outer = &outer
	}
	input, variables, nodes := p.prepareBindings(p.build(r.Input, below), calls)
	var operands []*expr.Node
	for _, n := range nodes {
		if n.Filter == nil {
			operands = append(operands, n.Args...)
		}
	}
	input = p.rememberRepeated(input, operands)
	var s stream
	var add func(name string, c *plan.Call) *plan.Column
	switch {
	case q.outer == nil:
		var groups *plan.Aggregate
		groups, s = p.grouped(input, r.Keys)
		add = groups.Add
	case len(r.Keys) == 0:
		summary := &plan.Summarize{Matches: plan.Matches{Of: outer.subsetOf, Pairs: input.op}}
		s, add = outer, summary.Add
		s.op, s.indexed, s.known = summary, nil, nil
	default:
		keyed, key := input.withNew(outer.subsetOf.Key)
		groups, own := p.grouped(keyed, append(logical.Reads(key), r.Keys...))
		s, add = own.lookingUp(outer, own.columns[logical.VariableOf(key)]), groups.Add
	}
	columns := make(plan.Columns, len(nodes))
	for i, n := range nodes {
		columns[i] = add(variables[i].Name, must(p.scope(input).Aggregate(n)))
	}
	return p.filter(s.with(variables, columns...), above)
}

// leastOf returns the ranking of an aggregate that only takes the minimum of one value, or nil.
func leastOf(r *logical.Aggregate) *ranking {
	if len(r.Calls) != 1 || !r.Calls[0].Value.IsCall("min") || r.Calls[0].Value.Filter != nil {
		return nil
	}
	return &ranking{key: r.Calls[0].Value.Args[0], count: 1, groups: logical.Nodes(r.Keys)}
}

// checkUnique fails unless the keys tell the rows of their table apart.
func (p *Planner) checkUnique(d logical.Dependents) {
	if slices.Contains(d.Keys, d.Table.Variables[0]) { // the gid
		return
	}
	table := p.scan(d.Table)
	groups, s := p.grouped(table, d.Keys)
	s, count := s.withNew(groups.Add("count", must(p.scope(table).Aggregate(expr.Call("count")))))
	s = p.test(s, []*expr.Node{expr.Call(">", count, logical.Constant(1))})
	if p.collect(s, nil, 1).Rows > 0 {
		check(d.Err)
	}
}

func (p *Planner) window(r *logical.Window, q request) stream {
	partitions := func(v *logical.Variable) bool {
		return every(r.Calls, func(call logical.Binding) bool {
			return slices.ContainsFunc(call.Value.Over.PartitionBy, v.Node().Equal)
		})
	}
	below, above := partition(q.where, func(n *expr.Node) bool { return every(logical.Reads(n), partitions) })
	var outer stream
	if q.outer != nil {
		outer, _ = q.outer.held()
		q.outer = &outer
	}
	call, last := r.Calls[0].Value, p.lastRank(r, above)
	nearest := rankingOf(call.Over.OrderBy, last, call.Over.PartitionBy)
	if nearest != nil {
		nearest.ties = nearest.ties || call.IsCall("rank")
	}
	s := p.build(r.Input, request{outer: q.outer, where: below, nearest: nearest})
	if last > 0 && call.IsCall("row_number") && !logical.HasSubquery(call) && !call.IsVolatile() {
		s = p.top(s, outer.subsetOf, call.Over.PartitionBy, call.Over.OrderBy, 0, last)
	}
	return p.filter(p.windowFunctions(s, r.Calls, outer.subsetOf), above)
}

// lastRank returns the bound that conditions put on a lone row_number() or rank(), or 0.
func (p *Planner) lastRank(r *logical.Window, conditions []*expr.Node) int64 {
	if len(r.Calls) > 1 || !r.Calls[0].Value.IsCall("row_number", "rank") {
		return 0
	}
	for _, n := range conditions {
		for _, c := range inequalities(n) {
			if last, ok := p.constantReal(c.high); ok && last <= maxRanked && logical.VariableOf(c.low) == r.Calls[0].Variable {
				return int64(max(last, 0))
			}
		}
	}
	return 0
}

// windowFunctions computes calls. If a hold is given, the rows of each of its keys are apart from the others.
func (p *Planner) windowFunctions(s stream, calls []logical.Binding, hold *plan.Hold) stream {
	s, variables, nodes := p.prepareBindings(s, calls)
	s, key := s.keyOf(hold)
	var windows []*plan.Window
	var overs []*expr.Node // a call for each, with just its partitions and order
	for i, n := range nodes {
		over := &expr.Node{Kind: expr.KindCall, Over: &expr.Window{PartitionBy: n.Over.PartitionBy, OrderBy: n.Over.OrderBy}}
		place := slices.IndexFunc(overs, over.Equal)
		if place < 0 {
			by := must(p.scope(s).Partitions(slices.Concat(key, n.Over.PartitionBy), n.Over.OrderBy))
			place, overs, windows = len(overs), append(overs, over), append(windows, &plan.Window{Input: s.op, By: by})
			s.op, s.indexed = windows[place], nil
		}
		s = s.with(variables[i:i+1], must(windows[place].Add(variables[i].Name, p.scope(s), n)))
	}
	return s
}

// keyOf returns the stream with a variable for the key of a hold, and that as a list. For nil, the list is empty.
func (s stream) keyOf(hold *plan.Hold) (stream, []*expr.Node) {
	if hold == nil {
		return s, nil
	}
	s, key := s.withNew(hold.Key)
	return s, []*expr.Node{key}
}
