package planner

import (
	"errors"
	"math"
	"slices"

	"cartouche/expr"
	"cartouche/query/plan"
	"cartouche/sdo"
	"cartouche/sql/internal/logical"
)

var integer = expr.Type{Type: sdo.Integer}

// constantCount returns a LIMIT or an OFFSET if it is the same for every row, and absent if there is none.
func (p *Planner) constantCount(n *expr.Node, absent int64) (count int64, constant bool) {
	if n == nil {
		return absent, true
	}
	value, constant := must(logical.Typed(p.Scope).Compile(expr.Cast(p.fold(n), integer))).Constant()
	if !constant || value.IsNull(0) {
		return absent, constant
	}
	return value.Ints[0], true
}

func (p *Planner) limit(r *logical.Limit, q request) stream {
	count, constantCount := p.constantCount(r.Count, math.MaxInt64)
	offset, constantOffset := p.constantCount(r.Offset, 0)
	if count < 0 || offset < 0 {
		check(errors.New("LIMIT and OFFSET cannot be below 0"))
	}
	constant := constantCount && constantOffset
	var below request
	var above []*expr.Node
	below.where, above = partition(q.where, func(n *expr.Node) bool {
		return r.Partition != nil && every(logical.Reads(n), func(v *logical.Variable) bool { return slices.ContainsFunc(r.Partition, v.Node().Equal) })
	})
	met := false
	if constant && count <= maxRanked && offset <= maxRanked {
		below.nearest = rankingOf(r.Order, count+offset, r.Partition)
	}
	if below.nearest != nil {
		below.nearest.ties = below.nearest.ties || r.WithTies
		if offset == 0 {
			below.nearest.met = &met
		}
	}
	var outer stream
	if q.outer != nil {
		outer, _ = q.outer.held()
		below.outer = &outer
	}
	s := p.build(r.Input, below)
	switch {
	case met:
	case constant && q.outer == nil && r.Partition == nil && !r.WithTies:
		s = p.sort(s, r.Order)
		limit := &plan.Limit{Input: s.op, Offset: offset}
		if count < math.MaxInt64 {
			limit.Count = &count
		}
		s = s.thinned(min(float64(count)/s.rows, 1))
		s.op, s.indexed = limit, nil
	case constant && !r.WithTies:
		s = p.top(s, outer.subsetOf, r.Partition, r.Order, offset, count)
	default:
		s = p.limitEachGroup(s, r, outer.subsetOf)
	}
	return p.filter(s, above)
}

// top keeps a run of the rows of each partition, and of each held row unless hold is nil.
func (p *Planner) top(s stream, hold *plan.Hold, partition []*expr.Node, order []expr.Item, offset, count int64) stream {
	keyed, key := s.keyOf(hold)
	by := must(p.scope(keyed).Partitions(slices.Concat(key, partition), order))
	s = s.thinned(min(float64(count)/groupRows, 1))
	s.op, s.indexed = &plan.Top{Input: s.op, By: by, Offset: offset, Count: count}, nil
	return s
}

// limitEachGroup numbers the rows of each partition and of each held row, and keeps those within the limit.
func (p *Planner) limitEachGroup(s stream, r *logical.Limit, hold *plan.Hold) stream {
	number, rank := &logical.Variable{Name: "row_number", Type: integer}, &logical.Variable{Name: "rank", Type: integer}
	place, variables := number, []*logical.Variable{number}
	if r.WithTies {
		place, variables = rank, append(variables, rank)
	}
	var calls []logical.Binding
	for _, v := range variables {
		call := expr.Call(v.Name)
		call.Over = &expr.Window{PartitionBy: r.Partition, OrderBy: r.Order}
		calls = append(calls, logical.Binding{Variable: v, Value: call})
	}
	var conditions []*expr.Node
	last := place.Node()
	if r.Offset != nil {
		offset := expr.Call("coalesce", r.Offset, logical.Constant(0))
		conditions, last = append(conditions, expr.Call(">", number.Node(), offset)), expr.Call("-", last, offset)
	}
	if r.Count != nil {
		conditions = append(conditions, expr.Call("<=", last, expr.Call("coalesce", r.Count, logical.Constant(math.MaxInt64))))
	}
	return p.filter(p.windowFunctions(s, calls, hold), conditions)
}
