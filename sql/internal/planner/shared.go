package planner

import (
	"slices"

	"cartouche/expr"
	"cartouche/query/plan"
	"cartouche/sql/internal/logical"
)

// collectedRows is the most rows that a shared relation is expected to have, for it to be kept
// from an early run until the main one.
const collectedRows = 100_000

// reference plans a shared relation in place if it has one use, differs for each outer row, or
// is only some features of a source. Otherwise its rows are held, and read under new columns.
func (p *Planner) reference(r *logical.Reference, q request) stream {
	shared := r.Shared
	if shared.Uses == 1 || len(shared.Free) > 0 || isSubset(shared.Relation) {
		var above []*expr.Node
		if shared.Materialized && slices.ContainsFunc(q.where, p.mayFail) {
			q, above = request{outer: q.outer}, q.where
		}
		return p.filter(p.output(shared.Output, r.Variables, q), above)
	}
	s, planned := p.shared[shared]
	if !planned {
		s = p.build(shared.Relation, request{})
		early := p.early > 0 && s.rows <= collectedRows || logical.IsVolatile(shared.Relation)
		if early && len(p.rounds) == 0 && len(shared.Variables) > 0 {
			s = values(p.collect(s, shared.Variables, 0))
		}
		s, _ = s.held()
		p.shared[shared] = s
	}
	columns := s.columnsOf(shared.Variables)
	alias := plan.NewAlias(s.subsetOf, columns)
	for i, c := range columns {
		columns[i], p.origins[r.Variables[i]] = alias.Of(c), p.origins[shared.Variables[i]]
	}
	own := newStream(alias, s.rows).with(r.Variables, columns...)
	own.share = s.share
	return p.filter(own, q.where)
}

// isSubset reports whether a relation is rows of a source that are as quickly found again as kept.
func isSubset(r logical.Relation) bool {
	switch r := r.(type) {
	case *logical.Filter:
		return isSubset(r.Input) && !logical.HasSubquery(r.Condition) && !r.Condition.IsVolatile()
	case *logical.Scan, *logical.Values:
		return true
	}
	return false
}

// roundRows is a guess at those of a round, which makes it the smaller side of most joins.
const roundRows = 10

// recursive plans all outer rows' recursions as one, in which each row has the key of its own. Outer may be nil.
func (p *Planner) recursive(r *logical.Recursive, outer *stream) stream {
	var key []*logical.Variable
	if outer != nil {
		held, hold := outer.held()
		key = []*logical.Variable{{Name: hold.Key.Name, Type: hold.Key.Type}}
		outer = new(held.with(key, hold.Key))
	}
	// read returns the stream of an operator whose columns are some variables, and then the key.
	read := func(op plan.Operator, rows float64, variables []*logical.Variable) stream {
		s := newStream(op, rows)
		if outer != nil {
			s = s.lookingUp(*outer, op.Columns()[len(variables)])
		}
		return s.with(variables, op.Columns()...)
	}
	start := p.build(r.Start.Relation, request{outer: outer})
	first := branchOf(start, start.columnsOf(slices.Concat(r.Start.Variables, key)))
	op := plan.NewRecursive(namesOf(first), first, r.Distinct)
	p.rounds[r.Last] = read(op.Previous, roundRows, r.Last.Variables)
	defer delete(p.rounds, r.Last)
	var step stream
	if outer == nil {
		step = p.build(r.Step.Relation, request{})
	} else { // the last round's rows take the place of the outer ones
		step = p.build(logical.Without(r.Step.Relation, r.Last), request{outer: new(p.rounds[r.Last])})
	}
	op.Step = branchOf(step, step.columnsOf(slices.Concat(r.Step.Variables, key)))
	return read(op, max(op.Size(), start.rows), r.Variables)
}
