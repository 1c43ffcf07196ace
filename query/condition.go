package query

import (
	"cmp"
	"slices"

	"cartouche/expr"
	"cartouche/internal/option"
	"cartouche/query/plan"
	"cartouche/sdo"
)

// conditions shares out the parts of a query's condition among the steps of its plan.
type conditions struct {
	// parts are those that AND joins.
	parts []*expr.Node
	// steps are asked about each part in turn. A new one goes before those from section on,
	// so that a name means the latest column that has it.
	steps   []*step
	section int
}

// step is a place in a plan at which a condition can be tested.
type step struct {
	names *names
	// claims says whether a part that reads these columns belongs here.
	claims func(reads plan.Columns) bool
	// set takes the parts, once they are known.
	set   func(*plan.Expr)
	parts []*expr.Node
}

func anything(plan.Columns) bool { return true }

func (b *builder) readCondition() (err error) {
	var where, after *expr.Node
	if b.Where != "" {
		if where, err = expr.Parse(b.Where, expr.CQL2); err != nil {
			return option.Errorf("--where: %w", err)
		}
	}
	if b.After != nil {
		last := expr.Literal(&sdo.Column{Type: sdo.Integer, Ints: []int64{*b.After}}, 0, b.first.GID.Type)
		after = expr.Call(">", nodeOf(b.first.GID), last)
	}
	b.parts = expr.And(after, b.Condition, where).Conjuncts()
	return nil
}

// testAt adds a step that sees the present names.
func (b *builder) testAt(set func(*plan.Expr), claims func(plan.Columns) bool) {
	b.steps = slices.Insert(b.steps, b.section, &step{names: b.names, claims: claims, set: set})
}

// filtered returns the rows of an operator that meet the parts that a new step claims.
func (b *builder) filtered(op plan.Operator, claims func(plan.Columns) bool) plan.Operator {
	if b.parts == nil {
		return op
	}
	filter := &plan.Filter{Input: op}
	b.testAt(filter.Set, claims)
	return filter
}

// filterRest has the rows so far meet the parts that no earlier step claims.
func (b *builder) filterRest() {
	section := b.section
	b.section = len(b.steps)
	b.root, b.section = b.filtered(b.root, anything), section
}

// placeConditions gives each part to the first step that claims it.
func (b *builder) placeConditions() error {
	for _, part := range b.parts {
		i := slices.IndexFunc(b.steps, func(s *step) bool {
			if len(b.steps) == 1 {
				return true
			}
			e, err := b.compile(s.names, "", part)
			return err == nil && s.claims(e.Inputs)
		})
		if i < 0 {
			return b.faultOf(part)
		}
		b.steps[i].parts = append(b.steps[i].parts, part)
	}
	for _, s := range b.steps {
		condition, err := b.scope(s.names, "where").Condition(s.names.inLeftSystem(expr.And(s.parts...)))
		if err != nil {
			return err
		}
		s.set(condition)
	}
	return nil
}

// faultOf returns why no step claims a part, as told by the step that knows the most of its names.
func (b *builder) faultOf(part *expr.Node) (fault error) {
	most := []int{-1}
	for _, s := range b.steps {
		_, err := b.compile(s.names, "where", part)
		known := []int{s.names.countKnown(part), len(s.names.scans), len(s.names.list)}
		if err != nil && slices.Compare(known, most) > 0 {
			fault, most = err, known
		}
	}
	return cmp.Or(fault, option.Errorf("--where: no step of this query can test %.80s", part.Text()))
}
