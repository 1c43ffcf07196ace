package planner

import (
	"math"
	"slices"

	"cartouche/expr"
	"cartouche/query/plan"
	"cartouche/sql/internal/logical"
)

// ranking says that of each group of rows, only those with the least values of a key will be
// kept. If the key is a distance, a join can look for just those.
type ranking struct {
	key   *expr.Node
	count int64
	// groups are what sets the groups apart, beside the outer row.
	groups []*expr.Node
	// ties says that the rows whose key equals the last one's matter too.
	ties bool
	// met, unless nil, is set if the rows are just those to be kept, in order.
	met *bool
}

// maxRanked is the most rows of a group that a search by distance finds faster than a sort does.
const maxRanked = 100_000

// rankingOf returns the ranking for the first rows in an order, or nil.
func rankingOf(order []expr.Item, count int64, groups []*expr.Node) *ranking {
	if len(order) == 0 || order[0].Descending || order[0].NullsFirst || count < 1 || count > maxRanked {
		return nil
	}
	return &ranking{key: order[0].Node, count: count, groups: groups, ties: len(order) > 1}
}

// through returns the ranking in terms of what some bindings read, or nil.
func (r *ranking) through(bindings []logical.Binding) *ranking {
	if r == nil {
		return nil
	}
	below := *r
	below.key, below.groups = beneath(r.key, bindings), nil
	for _, group := range r.groups {
		below.groups = append(below.groups, beneath(group, bindings))
	}
	if below.key == nil || slices.Contains(below.groups, nil) {
		return nil
	}
	if slices.ContainsFunc(bindings, func(b logical.Binding) bool { return logical.HasSubquery(b.Value) }) {
		below.met = nil // a join is still to come, and may change the order
	}
	return &below
}

// rankedDistance returns the geometries whose distance the rows are ranked by.
func (j *joinSet) rankedDistance() (t spatialTest, ok bool) {
	if j.nearest == nil || j.nearest.key.IsVolatile() {
		return t, false
	}
	key, slack := j.nearest.key, 0.0
	for scaled, _ := j.scaling(key); scaled != nil; scaled, _ = j.scaling(key) {
		key, slack = scaled, roundingError
	}
	d, ok := j.distanceOf(key)
	if ok {
		t, ok = j.geometriesOf(d.call)
		t.slack = slack + d.slack
	}
	return t, ok
}

// awaitsRanking reports whether a pair has the two geometries, while other inputs are yet to join either side.
func (j *joinSet) awaitsRanking(p pair) bool {
	t, ok := j.rankedDistance()
	if ok {
		_, ok = t.between(p.left, p.right)
	}
	return ok && len(j.streams)+len(j.inputs) > 2
}

// joinNearest joins the last two streams by distance, unless their conditions promise fewer pairs.
func (j *joinSet) joinNearest() bool {
	t, ok := j.rankedDistance()
	if !ok || len(j.streams) != 2 || len(j.inputs) > 0 || slices.ContainsFunc(j.conditions, logical.HasSubquery) {
		return false
	}
	p := pair{left: j.streams[0], right: j.streams[1], places: [2]int{0, 1}, conditions: j.conditions}
	// A group must be made of whole probes.
	groups := logical.Reads(j.nearest.groups...)
	if j.outer == nil && (!p.left.has(groups) || groups == nil && p.right.rows < p.left.rows) {
		p.left, p.right = p.right, p.left
	}
	if t, ok = t.between(p.left, p.right); !ok || !p.left.has(groups) {
		return false
	}
	reach := j.reach(t, p)
	if math.IsInf(reach, 1) && (j.placeOf(p, false) != nil || j.keysLeaveFew(p)) {
		return false
	}
	j.replace(p, j.searchNearest(p, t, reach))
	if j.nearest.met != nil && j.outer != nil && groups == nil && p.left.subsetOf == j.outer.subsetOf && !j.nearest.ties && t.slack == 0 {
		*j.nearest.met = true
	}
	return true
}

// keysLeaveFew reports whether a probe has fewer targets with its own keys than a search would pass over to find them.
func (j *joinSet) keysLeaveFew(p pair) bool {
	byKeys := j.keysOf(p)
	if byKeys == nil {
		return false
	}
	values, sure := j.keyValues(byKeys.keys)
	return !sure || p.right.rows/values < values*float64(j.nearest.count)
}

// reach returns the least constant bound that the conditions put on the ranked distance, or infinity.
func (j *joinSet) reach(ranked spatialTest, p pair) float64 {
	reach := math.Inf(1)
	for _, n := range p.conditions {
		t, ok := j.spatialTest(n)
		if ok {
			t, ok = t.between(p.left, p.right)
		}
		if !ok || t.planar != ranked.planar || !t.a.Equal(ranked.a) || !t.b.Equal(ranked.b) {
			continue
		}
		if distance, constant := j.constantDistance(t); constant {
			reach = min(reach, distance*(1+roundingError))
		}
	}
	return reach
}

// searchNearest pairs each row of the left side with the nearest of the right that meet the conditions.
func (j *joinSet) searchNearest(p pair, t spatialTest, reach float64) stream {
	probes, targets, sides := j.sides(p.left, p.right, t)
	search := plan.NewNearest(sides[0], sides[1], int(j.nearest.count), t.planar)
	search.Max, search.Pad, search.Ties = reach, math.IsInf(reach, 1), j.nearest.ties
	s := joined(search, probes, targets)
	s.rows, s.share = probes.rows*min(float64(j.nearest.count), targets.rows), probes.share
	search.Condition = must(j.scope(s).Condition(expr.And(p.conditions...)))
	search.Ties, search.Slack = search.Ties || t.slack > 0, t.slack
	if t.planar {
		for _, name := range []string{"st_distance", "<->"} {
			s.known = append(s.known,
				knownValue{expr.Call(name, t.a, t.b), search.Distance}, knownValue{expr.Call(name, t.b, t.a), search.Distance})
		}
	}
	return s
}

// nearestToConstant leaves the features of a source that are nearest to a constant shape, if they are ranked by that.
func (j *joinSet) nearestToConstant(s stream) stream {
	t, ok := j.rankedDistance()
	if !ok || j.nearest.groups != nil {
		return s
	}
	if logical.Reads(t.b) == nil {
		t.a, t.b = t.b, t.a
	}
	shape := j.typeOf(t.b)
	if logical.Reads(t.a) != nil || !s.isIndexedBy(t.b) || shape.Class == expr.ClassGeography && j.indexedPoints(s, t.b) == nil {
		return s
	}
	t.a = expr.Cast(t.a, expr.Type{Type: shape.Type, Class: shape.Class, CRS: shape.CRS})
	return j.searchNearest(pair{left: oneRow(), right: s}, t, math.Inf(1))
}
