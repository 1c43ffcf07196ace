package planner

import (
	"errors"
	"slices"

	"cartouche/expr"
	"cartouche/query/plan"
	"cartouche/sql/internal/logical"
)

var errLostInput = errors.New("the planner has lost the table that a lateral subquery reads")

// method is how to find the pairs of two streams without testing all. It has keys, or a place, or alternatives.
type method struct {
	keys  []joinKey
	place *spatialTest
	// alternatives are the parts of an OR, each of which has a method of its own.
	alternatives []*expr.Node
	// met are the conditions that it sees to.
	met []*expr.Node
	// rows is about how many pairs it finds, and cost adds the work of finding them.
	rows, cost float64
}

// joinKey is a value of each side, which must be equal.
type joinKey struct {
	left, right *expr.Node
	nullsEqual  bool
}

// keysOf returns the pair's equalities, or nil.
func (p *Planner) keysOf(pr pair) *method {
	m := &method{rows: matched(pr.left, pr.right)}
	for _, n := range pr.conditions {
		if !n.IsCall("=", "is") {
			continue
		}
		left, right := n.Args[0], n.Args[1]
		if pr.right.gives(left) {
			left, right = right, left
		}
		if !pr.left.gives(left) || !pr.right.gives(right) {
			continue
		}
		if a, b := p.typeOf(left), p.typeOf(right); a.Class == expr.ClassRecord || a.IsGeometry() && !a.CRS.Equal(b.CRS) {
			continue
		}
		m.keys, m.met = append(m.keys, joinKey{left, right, n.IsCall("is")}), append(m.met, n)
	}
	if m.keys == nil {
		return nil
	}
	m.cost = m.rows
	return m
}

// keyValues guesses how many values the keys have together, and whether it could tell for each.
func (p *Planner) keyValues(keys []joinKey) (values float64, sure bool) {
	values, sure = 1, true
	for _, key := range keys {
		own := max(p.distinctValues(key.left), p.distinctValues(key.right))
		values, sure = values*max(own, 1), sure && own > 0
	}
	return values, sure
}

// methodOf returns the cheapest method for a pair, or nil if it has none. It samples the
// values of keys only where there is a choice, of a method or of another pair.
func (p *Planner) methodOf(pr pair, hasRivals bool) *method {
	byKeys := p.keysOf(pr)
	byPlace := p.placeOf(pr, hasRivals || byKeys != nil)
	if byKeys != nil && (hasRivals || byPlace != nil) {
		// Keys with few values pair nearly all rows, so a join by place is the safer one where that is in doubt.
		if values, sure := p.keyValues(byKeys.keys); sure || byPlace != nil {
			byKeys.rows = max(pr.left.rows*pr.right.rows/values, min(byKeys.rows, pr.left.rows, pr.right.rows))
			byKeys.cost = byKeys.rows
		}
	}
	switch {
	case byKeys != nil && (byPlace == nil || byKeys.cost <= byPlace.cost):
		return byKeys
	case byPlace != nil:
		return byPlace
	}
	if byAlternatives := p.alternativesOf(pr); byAlternatives != nil {
		return byAlternatives
	}
	return p.rangesOf(pr)
}

// maxAlternatives bounds the joins that one OR becomes.
const maxAlternatives = 16

func (p *Planner) alternativesOf(pr pair) *method {
	for _, n := range pr.conditions {
		m := &method{alternatives: disjuncts(n), met: []*expr.Node{n}}
		if !n.IsCall("or") || len(m.alternatives) > maxAlternatives || logical.HasSubquery(n) {
			continue
		}
		served := every(m.alternatives, func(part *expr.Node) bool {
			own := p.methodOf(pair{left: pr.left, right: pr.right, conditions: conjuncts(part)}, false)
			if own != nil {
				m.rows, m.cost = m.rows+own.rows, m.cost+own.cost
			}
			return own != nil
		})
		if served {
			return m
		}
	}
	return nil
}

// join returns the pairs that meet all of a pair's conditions. With no method it tests every one.
func (p *Planner) join(pr pair, m *method) (s stream) {
	switch {
	case m == nil:
		m = &method{rows: pr.left.rows * pr.right.rows}
		s = p.hashJoin(pr.left, pr.right, nil)
	case m.keys != nil:
		s = p.hashJoin(pr.left, pr.right, m.keys)
	case m.place != nil:
		s = p.spatialJoin(pr.left, pr.right, *m.place)
	default:
		s = p.joinAlternatives(pr, m.alternatives)
	}
	s.rows = max(m.rows, 1)
	_, rest := partition(pr.conditions, func(n *expr.Node) bool { return slices.Contains(m.met, n) })
	return p.filter(s, rest)
}

// joined returns the stream of an operator that pairs the rows of two.
func joined(op plan.Operator, left, right stream) stream {
	s := newStream(op, matched(left, right)).withVariablesOf(left, right)
	s.share = left.share * right.share
	return s
}

// hashJoin makes its table of the smaller side.
func (p *Planner) hashJoin(left, right stream, keys []joinKey) stream {
	keys = slices.Clone(keys)
	if left.rows < right.rows {
		left, right = right, left
		for i, key := range keys {
			keys[i].left, keys[i].right = key.right, key.left
		}
	}
	join := &plan.HashJoin{}
	for _, key := range keys {
		var lefts, rights []*expr.Node
		left, lefts = p.prepare(left, key.left)
		right, rights = p.prepare(right, key.right)
		compiled := must(plan.NewJoinKey(p.compile(left, lefts[0]), p.compile(right, rights[0])))
		compiled.NullsEqual = key.nullsEqual
		join.Keys = append(join.Keys, compiled)
	}
	join.Left, join.Right = left.op, right.op
	return joined(join, left, right)
}

// joinAlternatives joins by each part of an OR in turn, and drops the pairs that an earlier part has given.
func (p *Planner) joinAlternatives(pr pair, alternatives []*expr.Node) stream {
	left, leftHold := pr.left.held()
	right, rightHold := pr.right.held()
	var branches []plan.Branch
	var notEarlier []*expr.Node
	for _, part := range alternatives {
		own := pair{left: left, right: right, conditions: conjuncts(part)}
		m := p.methodOf(own, false)
		own.conditions = append(own.conditions, notEarlier...)
		branches = append(branches, branchOf(p.join(own, m), plan.Columns{leftHold.Key, rightHold.Key}))
		notEarlier = append(notEarlier, expr.Call("not", expr.Call("is", part, logical.Constant(true))))
	}
	op, keys := combined("union", true, branches)
	return joined(op, left, right).lookingUp(left, keys[0]).lookingUp(right, keys[1])
}

// withoutRepeats returns the right side with one row for each value of the keys, if no other condition reads it.
func (p *Planner) withoutRepeats(pr pair, keys []joinKey) stream {
	var read []*expr.Node
	for _, key := range keys {
		read = append(read, key.right)
	}
	if len(keys) < len(pr.conditions) {
		return pr.right
	}
	return p.distinct(pr.right, logical.Reads(read...))
}

func (p *Planner) leftJoin(r *logical.Join, q request) stream {
	right := logical.Defined(r.Right)
	above, below := partition(q.where, func(n *expr.Node) bool {
		return slices.ContainsFunc(logical.Reads(n), func(v *logical.Variable) bool { return right[v] })
	})
	left := p.build(r.Left, request{outer: q.outer, where: below})
	// The first of a group of whole left rows are among the first of each row.
	var nearest *ranking
	if q.nearest != nil && above == nil && left.has(logical.Reads(q.nearest.groups...)) {
		nearest = new(*q.nearest)
		nearest.groups, nearest.met = nil, nil
	}
	return p.filter(p.outerJoin(left, logical.Filtered(r.Right, r.On), nearest), above)
}

// outerJoin returns the rows of a relation for each left row, or else nulls. The ranking may be nil.
func (p *Planner) outerJoin(left stream, right logical.Relation, nearest *ranking) stream {
	left, hold := left.held()
	pairs := p.build(right, request{outer: &left, nearest: nearest})
	// A variable of the right side may be just a column of the left, and must still be null where there is no pair.
	found := &logical.Variable{Name: "found", Type: p.typeOf(logical.Constant(true))}
	var copies []logical.Binding
	own := hold.Columns()
	for _, v := range logical.DefinedInOrder(right) {
		if left.columns[v] == nil && own.Has(pairs.columns[v]) {
			copies = append(copies, logical.Binding{Variable: v, Value: expr.Call("case", found.Node(), v.Node())})
		}
	}
	if copies != nil {
		pairs = p.project(pairs, []logical.Binding{{Variable: found, Value: logical.Constant(true)}})
	}
	s := newStream(&plan.Outer{Matches: plan.Matches{Of: hold, Pairs: pairs.op}}, max(left.rows, pairs.rows)).withVariablesOf(pairs)
	s.share = left.share
	return p.project(s, copies)
}
