package planner

import (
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
		return p.output(shared.Output, r.Variables, q)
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
	alias := plan.NewAlias(s.subsetOf)
	columns := s.columnsOf(shared.Variables)
	for i, c := range columns {
		columns[i] = alias.Of(c)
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

func (p *Planner) recursive(r *logical.Recursive) stream {
	start := p.build(r.Start.Relation, request{})
	first := branchOf(start, start.columnsOf(r.Start.Variables))
	op := plan.NewRecursive(namesOf(first), first, r.Distinct)
	p.rounds[r.Last] = newStream(op.Previous, roundRows).with(r.Last.Variables, op.Previous.Columns()...)
	defer delete(p.rounds, r.Last)
	step := p.build(r.Step.Relation, request{})
	op.Step = branchOf(step, step.columnsOf(r.Step.Variables))
	return newStream(op, max(op.Size(), start.rows)).with(r.Variables, op.Columns()...)
}
