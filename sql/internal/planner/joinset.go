package planner

import (
	"cmp"
	"slices"

	"cartouche/expr"
	"cartouche/sql/internal/logical"
)

// joinSet is inputs that inner joins bring together, and all their conditions, wherever those were written.
type joinSet struct {
	*Planner
	request
	// streams are the inputs that have been planned, and what has been made of them so far.
	streams []stream
	// inputs wait to be planned. One that reads variables waits for a stream that has them.
	inputs []input
	// conditions wait to be tested, and last are those that only the final rows may be tested by.
	conditions, last []*expr.Node
	// constants are variables that no input or condition reads, and that the final rows get.
	constants []logical.Binding
}

type input struct {
	relation logical.Relation
	reads    []*logical.Variable
	defines  map[*logical.Variable]bool
	// optional marks the right side of a left join, with its condition.
	optional bool
}

func inputOf(r logical.Relation) input {
	return input{relation: r, reads: logical.Free(r), defines: logical.Defined(r)}
}

func (p *Planner) newJoinSet(r logical.Relation, q request) *joinSet {
	j := &joinSet{Planner: p, request: q}
	j.addCondition(expr.And(q.where...))
	j.add(r)
	for !j.isOneOperator() && slices.ContainsFunc(j.inputs, j.canSplit) {
		j.split(slices.IndexFunc(j.inputs, j.canSplit))
	}
	j.conditions = append(j.conditions, carried(j.conditions)...)
	j.rankBySDONN()
	return j
}

// isOneOperator reports whether there is nothing to join.
func (j *joinSet) isOneOperator() bool {
	return len(j.inputs) == 1 && !j.inputs[0].optional && (j.outer == nil || len(j.inputs[0].reads) > 0)
}

// canSplit reports whether the tables within an input can join the others first: those on
// the left of a left join, and those to which only constants are added.
func (j *joinSet) canSplit(in input) bool {
	switch r := in.relation.(type) {
	case *logical.Join:
		return !in.optional && len(in.reads) == 0 && len(j.inputs) > 1 && !logical.IsVolatile(r)
	case *logical.Project:
		values, variables := logical.Split(r.Bindings)
		readers := slices.Concat(j.conditions, j.last)
		for _, other := range j.inputs {
			readers = append(readers, logical.Nodes(other.reads)...)
		}
		if j.nearest != nil {
			readers = append(append(readers, j.nearest.key), j.nearest.groups...)
		}
		return !in.optional && every(values, func(n *expr.Node) bool { return n.Kind == expr.KindLiteral }) &&
			!slices.ContainsFunc(readers, func(n *expr.Node) bool { return readsAny(n, variables) })
	}
	return false
}

func (j *joinSet) split(place int) {
	r := j.inputs[place].relation
	later := slices.Clone(j.inputs[place+1:])
	j.inputs = j.inputs[:place]
	switch r := r.(type) {
	case *logical.Join:
		j.add(r.Left)
		right := inputOf(logical.Filtered(r.Right, r.On))
		right.optional = true
		j.inputs = append(j.inputs, right)
	case *logical.Project:
		j.add(r.Input)
		j.constants = append(j.constants, r.Bindings...)
	}
	j.inputs = append(j.inputs, later...)
}

func (j *joinSet) addCondition(condition *expr.Node) {
	volatile, others := partition(conjuncts(j.fold(condition)), (*expr.Node).IsVolatile)
	j.conditions, j.last = append(others, j.conditions...), append(j.last, volatile...)
}

// add takes a relation apart. An outer join is an inner one where a condition drops its added rows.
func (j *joinSet) add(r logical.Relation) {
	switch r := r.(type) {
	case *logical.Filter:
		if !r.Condition.IsVolatile() {
			j.addCondition(r.Condition)
			j.add(r.Input)
			return
		}
	case *logical.Join:
		if !r.Outer || j.rejectsNullsOf(r.Right) {
			j.addCondition(r.On)
			j.add(r.Left)
			j.add(r.Right)
			return
		}
	case *logical.Values:
		if r.Rows == 1 && r.Variables == nil {
			return
		}
	}
	j.inputs = append(j.inputs, inputOf(r))
}

func (j *joinSet) rejectsNullsOf(r logical.Relation) bool {
	null := logical.Defined(r)
	return slices.ContainsFunc(j.conditions, func(n *expr.Node) bool { return rejectsNulls(n, null) })
}

// take returns the conditions that read only variables that pass a test, which no longer wait.
func (j *joinSet) take(has func(*logical.Variable) bool) (taken []*expr.Node) {
	taken, j.conditions = partition(j.conditions, func(n *expr.Node) bool { return every(logical.Reads(n), has) })
	return taken
}

// solve makes one stream of all. At each step it takes the join that promises the fewest rows.
func (j *joinSet) solve() stream {
	if j.isOneOperator() && j.last == nil {
		if _, isScan := j.inputs[0].relation.(*logical.Scan); !isScan {
			j.where = j.conditions
			return j.project(j.operator(j.inputs[0].relation, j.request), j.constants)
		}
	}
	j.start()
	for len(j.streams) > 1 || len(j.inputs) > 0 {
		_ = j.joinNearest() || j.joinBest() || j.applyLateral(func(int) bool { return true }) || j.joinSmallest()
	}
	s := j.streams[0]
	if j.outer == nil && j.last == nil {
		s = j.nearestToConstant(s)
	}
	return j.project(j.filter(s, slices.Concat(j.conditions, j.last)), j.constants)
}

// start plans the inputs that read no variables, each with its own conditions.
func (j *joinSet) start() {
	if j.last != nil {
		j.nearest, j.anyMatch = nil, false
	}
	if j.outer != nil {
		j.streams = []stream{j.filter(*j.outer, j.take(func(v *logical.Variable) bool { return j.outer.columns[v] != nil }))}
	}
	var independent []input
	independent, j.inputs = partition(j.inputs, func(in input) bool { return len(in.reads) == 0 && !in.optional })
	for _, in := range independent {
		where := j.take(func(v *logical.Variable) bool { return in.defines[v] })
		j.streams = append(j.streams, j.operator(in.relation, request{where: where}))
	}
	if j.streams == nil {
		j.streams = []stream{oneRow()}
	}
}

// pair is two of the streams, and the conditions that need both.
type pair struct {
	left, right stream
	places      [2]int
	conditions  []*expr.Node
}

func (p pair) has(v *logical.Variable) bool {
	return p.left.columns[v] != nil || p.right.columns[v] != nil
}

// pairs returns all of them, but for one that must wait to be ranked by distance, unless it is the only one.
func (j *joinSet) pairs() (all []pair) {
	reads := make([][]*logical.Variable, len(j.conditions))
	for i, n := range j.conditions {
		reads[i] = logical.Reads(n)
	}
	for a, left := range j.streams {
		for b := a + 1; b < len(j.streams); b++ {
			p := pair{left: left, right: j.streams[b], places: [2]int{a, b}}
			for i, n := range j.conditions {
				if every(reads[i], p.has) {
					p.conditions = append(p.conditions, n)
				}
			}
			if !j.awaitsRanking(p) {
				all = append(all, p)
			}
		}
	}
	return all
}

// replace puts a stream in the place of a pair, whose conditions it meets.
func (j *joinSet) replace(p pair, joined stream) {
	j.take(p.has)
	j.streams[p.places[0]] = joined
	j.streams = slices.Delete(j.streams, p.places[1], p.places[1]+1)
}

// joinBest makes a join that can look its pairs up, by a hash table or by an index.
func (j *joinSet) joinBest() bool {
	var best *method
	var chosen pair
	for _, p := range j.pairs() {
		m := j.methodOf(p, len(j.streams) > 2)
		if m != nil && (best == nil || m.cost < best.cost) {
			best, chosen = m, p
		}
	}
	if best == nil {
		return false
	}
	// What is computed for each row of a side comes before a join that makes no fewer rows of it.
	if j.applyLateral(func(place int) bool {
		return slices.Contains(chosen.places[:], place) && best.rows >= j.streams[place].rows
	}) {
		return true
	}
	if j.anyMatch && len(j.streams) == 2 && len(j.inputs) == 0 && best.keys != nil {
		chosen.right = j.withoutRepeats(chosen, best.keys)
	}
	j.replace(chosen, j.join(chosen, best))
	return true
}

// applyLateral plans an input whose variables one stream has, for each row of that, if it is ready.
func (j *joinSet) applyLateral(ready func(place int) bool) bool {
	for i, in := range j.inputs {
		place := slices.IndexFunc(j.streams, func(s stream) bool { return s.has(in.reads) })
		if place < 0 || !ready(place) {
			continue
		}
		outer := j.streams[place]
		where := j.take(func(v *logical.Variable) bool { return in.defines[v] || outer.columns[v] != nil })
		if in.optional {
			j.streams[place] = j.filter(j.outerJoin(outer, in.relation, nil), where)
		} else {
			j.streams[place] = j.operator(in.relation, request{outer: &outer, where: where})
		}
		j.inputs = slices.Delete(j.inputs, i, i+1)
		return true
	}
	return false
}

// joinSmallest tests every pair of rows of two streams, and prefers those that something waits for.
func (j *joinSet) joinSmallest() bool {
	all := j.pairs()
	if all == nil {
		if j.nearest == nil {
			check(errLostInput)
		}
		j.nearest = nil
		return true
	}
	idle := func(p pair) int {
		if p.conditions != nil || slices.ContainsFunc(j.inputs, func(in input) bool { return every(in.reads, p.has) }) {
			return 0
		}
		return 1
	}
	chosen := slices.MinFunc(all, func(a, b pair) int {
		return cmp.Or(cmp.Compare(idle(a), idle(b)), cmp.Compare(a.left.rows*a.right.rows, b.left.rows*b.right.rows))
	})
	j.replace(chosen, j.join(chosen, nil))
	return true
}

// rankBySDONN turns an input that Oracle's SDO_NN ranks into its first rows by distance.
func (j *joinSet) rankBySDONN() {
	var operators []*expr.Node
	operators, j.conditions = partition(j.conditions, func(n *expr.Node) bool { return n.IsCall(logical.AmongNearest) })
	for _, n := range operators {
		shape, probe, count := n.Args[0], n.Args[1], n.Args[2]
		i := slices.IndexFunc(j.inputs, func(in input) bool { return !in.optional && in.defines[logical.VariableOf(shape)] })
		if i < 0 {
			check(n.Errorf("SDO_NN must start with a geometry column of a table in its own FROM"))
		}
		distance := &logical.Variable{Name: "distance", Type: j.typeOf(expr.Call("distance", shape, probe))}
		measured := logical.Projected(j.inputs[i].relation, []logical.Binding{{Variable: distance, Value: expr.Call("distance", shape, probe)}})
		first := &logical.Limit{Input: measured, Order: []expr.Item{{Node: distance.Node()}}, Count: count}
		j.inputs[i] = inputOf(first)
		j.conditions = append(j.conditions, expr.Call("not", expr.Call("is null", distance.Node())))
	}
}
