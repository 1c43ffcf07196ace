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
	// marker is a variable of just the stream that has the outer rows.
	marker *logical.Variable
}

type input struct {
	relation logical.Relation
	reads    []*logical.Variable
	defines  map[*logical.Variable]bool
}

func (p *Planner) newJoinSet(r logical.Relation, q request) *joinSet {
	j := &joinSet{Planner: p, request: q}
	j.addCondition(expr.And(q.where...))
	j.add(r)
	j.rankBySDONN()
	return j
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
	j.inputs = append(j.inputs, input{r, logical.Free(r), logical.Defined(r)})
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
	if len(j.inputs) == 1 && j.last == nil && (j.outer == nil || j.inputs[0].reads != nil) {
		if _, isScan := j.inputs[0].relation.(*logical.Scan); !isScan {
			j.where = j.conditions
			return j.operator(j.inputs[0].relation, j.request)
		}
	}
	j.start()
	for len(j.streams) > 1 || len(j.inputs) > 0 {
		_ = j.joinNearest() || j.joinBest() || j.applyLateral() || j.joinSmallest()
	}
	s := j.streams[0]
	if j.outer == nil && j.last == nil {
		s = j.nearestToConstant(s)
	}
	return j.filter(s, slices.Concat(j.conditions, j.last))
}

// start plans the inputs that read no variables, each with its own conditions.
func (j *joinSet) start() {
	if j.last != nil {
		j.nearest, j.anyMatch = nil, false
	}
	if j.outer != nil {
		j.marker = &logical.Variable{}
		outer := j.filter(*j.outer, j.take(func(v *logical.Variable) bool { return j.outer.columns[v] != nil }))
		j.streams = append(j.streams, outer.with([]*logical.Variable{j.marker}, nil))
	}
	var independent []input
	independent, j.inputs = partition(j.inputs, func(in input) bool { return len(in.reads) == 0 })
	for _, in := range independent {
		where := j.take(func(v *logical.Variable) bool { return in.defines[v] })
		j.streams = append(j.streams, j.operator(in.relation, request{where: where}))
	}
	if j.streams == nil {
		j.streams = []stream{oneRow()}
	}
}

func (j *joinSet) isOuter(s stream) bool {
	_, found := s.columns[j.marker]
	return found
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
	if j.anyMatch && len(j.streams) == 2 && j.inputs == nil && best.keys != nil {
		chosen.right = j.withoutRepeats(chosen, best.keys)
	}
	j.replace(chosen, j.join(chosen, best))
	return true
}

// applyLateral plans an input whose variables one stream has, for each row of that.
func (j *joinSet) applyLateral() bool {
	for i, in := range j.inputs {
		place := slices.IndexFunc(j.streams, func(s stream) bool { return s.has(in.reads) })
		if place < 0 {
			continue
		}
		outer := j.streams[place]
		where := j.take(func(v *logical.Variable) bool { return in.defines[v] || outer.columns[v] != nil })
		j.streams[place] = j.operator(in.relation, request{outer: &outer, where: where})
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
		i := slices.IndexFunc(j.inputs, func(in input) bool { return in.defines[logical.VariableOf(shape)] })
		if i < 0 {
			check(n.Errorf("SDO_NN must start with a geometry column of a table in its own FROM"))
		}
		distance := &logical.Variable{Name: "distance", Type: j.typeOf(expr.Call("distance", shape, probe))}
		measured := logical.Projected(j.inputs[i].relation, []logical.Binding{{Variable: distance, Value: expr.Call("distance", shape, probe)}})
		first := &logical.Limit{Input: measured, Order: []expr.Item{{Node: distance.Node()}}, Count: count}
		j.inputs[i] = input{first, logical.Free(first), logical.Defined(first)}
		j.conditions = append(j.conditions, expr.Call("not", expr.Call("is null", distance.Node())))
	}
}
