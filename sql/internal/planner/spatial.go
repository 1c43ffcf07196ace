package planner

import (
	"math"
	"slices"
	"strings"

	"cartouche/expr"
	"cartouche/filter"
	"cartouche/filter/ground"
	"cartouche/query/plan"
	"cartouche/sdo"
	"cartouche/sql/internal/logical"
)

// spatialTest is what a condition says of two geometries, in the terms of an index.
type spatialTest struct {
	a, b *expr.Node
	// relation reads "a relation b". It does not count if there is a distance, or if only boxes must meet.
	relation filter.Relation
	within   *expr.Node
	boxes    bool
	// planar is set for PostGIS's functions, and not for those that work on the ground.
	planar bool
	// exact says that the condition is just this. Otherwise it only implies this.
	exact bool
}

// predicateOf returns the relation that a call such as ST_Within(a, b) tests.
func predicateOf(n *expr.Node) (filter.Relation, bool) {
	name := strings.TrimPrefix(strings.TrimPrefix(n.Name, "st_"), "s_")
	parse := filter.ParsePredicate
	switch {
	case n.Kind != expr.KindCall || len(n.Args) < 2:
		return filter.Relation{}, false
	case name == "containsproperly":
		name = "T**FF*FF*"
	case len(n.Args) == 3 && n.Args[2].Kind == expr.KindLiteral && (name == "relate" || name == logical.RelateByMask):
		if name == logical.RelateByMask {
			parse = filter.ParseMask
		}
		name = string(n.Args[2].Literal().AppendText(nil, 0))
	case len(n.Args) > 2:
		return filter.Relation{}, false
	}
	relation, err := parse(name)
	return relation, err == nil
}

func isDistance(n *expr.Node) bool {
	return n.IsCall("st_distance", "distance", "<->") && len(n.Args) == 2
}

// geometriesOf starts a test of the first two arguments of a call, if they are geometries.
func (p *Planner) geometriesOf(call *expr.Node) (t spatialTest, ok bool) {
	t = spatialTest{a: call.Args[0], b: call.Args[1], planar: strings.HasPrefix(call.Name, "st_") || call.IsCall("<->", "&&", "~", "@", "~=")}
	for _, side := range []*expr.Node{t.a, t.b} {
		of := p.typeOf(side)
		if !of.IsGeometry() && of.Class != expr.ClassUnknown {
			return t, false
		}
		ok, t.planar = ok || of.IsGeometry(), t.planar && of.Class != expr.ClassGeography
	}
	return t, ok
}

// spatialTest recognises a condition that only geometries near each other can meet.
func (p *Planner) spatialTest(n *expr.Node) (t spatialTest, ok bool) {
	if relation, isPredicate := predicateOf(n); isPredicate {
		t, ok = p.geometriesOf(n)
		t.relation, t.exact = relation, true
		return t, ok && !relation.AllowsDisjoint()
	}
	switch {
	case n.IsCall("&&", "~", "@", "~="):
		t, ok = p.geometriesOf(n)
		t.boxes = true
		return t, ok && t.planar
	case n.IsCall("st_dwithin", "dwithin", "s_dwithin", "st_dfullywithin") && len(n.Args) == 3:
		t, ok = p.geometriesOf(n)
		t.within, t.exact = n.Args[2], !n.IsCall("st_dfullywithin")
		return t, ok
	case n.IsCall("<", "<=", "=", "between") && isDistance(n.Args[0]):
		return p.distanceBelow(n.Args[0], n.Args[len(n.Args)-1])
	case n.IsCall(">", ">=", "=") && isDistance(n.Args[1]):
		return p.distanceBelow(n.Args[1], n.Args[0])
	case n.IsCall("not") && n.Args[0].IsCall("st_disjoint") && len(n.Args[0].Args) == 2:
		t, ok = p.geometriesOf(n.Args[0])
		return t, ok
	}
	return t, false
}

// distanceBelow is the test for a distance that is at most a bound.
func (p *Planner) distanceBelow(distance, bound *expr.Node) (spatialTest, bool) {
	t, ok := p.geometriesOf(distance)
	margin := 1 + 1e-9
	if !t.planar && distance.IsCall("<->") {
		margin = 1 + sphereError
	}
	t.within = expr.Call("*", expr.Cast(bound, expr.Type{Type: sdo.Real}), logical.Constant(margin))
	return t, ok
}

// sphereError bounds how much two distances on the ellipsoid differ that are equal on the sphere, by which <-> measures a geography.
const sphereError = 0.012

// call returns that of a function with the same meaning of distances as the test's.
func (t spatialTest) call(name string, args ...*expr.Node) *expr.Node {
	if t.planar {
		name = "st_" + name
	}
	return expr.Call(name, args...)
}

// between turns a test so that a is of the left stream and b of the right, if they are of one each.
func (t spatialTest) between(left, right stream) (spatialTest, bool) {
	if right.gives(t.a) {
		t.a, t.b, t.relation = t.b, t.a, t.relation.Converse()
	}
	ownDistance := t.within == nil || left.has(logical.Reads(t.within)) || right.has(logical.Reads(t.within))
	return t, left.gives(t.a) && right.gives(t.b) && ownDistance
}

// unindexedCost is that of putting a row in a new index, where finding a pair costs 1.
const unindexedCost = 3

// placeOf returns the best of a pair's conditions for a join by place, or nil.
func (p *Planner) placeOf(pr pair) (best *method) {
	for _, n := range pr.conditions {
		t, ok := p.spatialTest(n)
		if ok {
			t, ok = t.between(pr.left, pr.right)
		}
		if !ok {
			continue
		}
		m := &method{place: &t, rows: matched(pr.left, pr.right)}
		m.cost = 2*m.rows + pr.left.indexingCost(t.a) + pr.right.indexingCost(t.b)
		if t.within != nil || t.boxes { // which find more than an exact predicate does
			m.cost *= 1.5
		}
		if _, constant := p.constantDistance(t); t.exact && (t.within == nil || constant) {
			m.met = []*expr.Node{n}
		}
		if best == nil || m.cost < best.cost {
			best = m
		}
	}
	return best
}

func (s stream) isIndexedBy(shape *expr.Node) bool {
	for shape.IsCall("cast") && logical.VariableOf(shape.Args[0]) != nil {
		shape = shape.Args[0]
	}
	return s.indexed != nil && s.columns[logical.VariableOf(shape)] == s.indexed
}

func (s stream) indexingCost(shape *expr.Node) float64 {
	if s.isIndexedBy(shape) {
		return 0
	}
	return unindexedCost * s.rows
}

// constantDistance returns the test's distance, if it has one that is the same for every row and is not negative.
func (p *Planner) constantDistance(t spatialTest) (float64, bool) {
	if t.within == nil || logical.Reads(t.within) != nil || logical.HasSubquery(t.within) {
		return 0, false
	}
	if text, ok := must(logical.Typed(p.Scope).Compile(t.within)).Constant(); ok && text.Type == sdo.Text && !t.planar {
		space := must(ground.NewSpace(p.typeOf(t.a).CRS))
		metres, err := space.ParseDistance(string(text.BytesAt(0))) // which may have a unit
		return metres, err == nil
	}
	distance := expr.Cast(t.within, expr.Type{Type: sdo.Real})
	value, ok := must(logical.Typed(p.Scope).Compile(distance)).Constant()
	if !ok || value.IsNull(0) {
		return 0, false
	}
	return value.Reals[0], value.Reals[0] >= 0 && value.Reals[0] <= math.MaxFloat64
}

// sides compiles the geometries of a test as the function that it came from compares them.
func (p *Planner) sides(left, right stream, t spatialTest) (_, _ stream, sides [2]plan.Side) {
	streams, nodes := [2]stream{left, right}, [2]*expr.Node{t.a, t.b}
	geography := p.typeOf(t.a).Class == expr.ClassGeography || p.typeOf(t.b).Class == expr.ClassGeography
	for i, n := range nodes {
		if geography {
			n = expr.Call(greatCircles, expr.Cast(n, expr.Type{Type: sdo.Shape, Class: expr.ClassGeography}))
		}
		s, prepared := p.prepare(streams[i], n)
		streams[i], sides[i] = s, plan.Side{Input: s.op, Shape: p.compile(s, prepared[0])}
	}
	systems := [2]expr.Type{sides[0].Shape.Type(), sides[1].Shape.Type()}
	if lacking := slices.IndexFunc(systems[:], func(t expr.Type) bool { return t.CRS == nil }); !systems[0].CRS.Equal(systems[1].CRS) {
		// The operator would pick the system by itself, and a planar distance would have that one's units.
		moved := max(lacking, 0)
		if lacking < 0 && !t.planar {
			return streams[0], streams[1], sides
		} else if lacking < 0 && !p.typeOf(expr.Call("st_collect", t.a, t.b)).CRS.Equal(systems[1].CRS) {
			moved = 1
		}
		shape := sides[moved].Shape
		sides[moved].Shape = must(shape.Derive(shape.AsDensified(expr.Type{Type: sdo.Shape, CRS: systems[1-moved].CRS})))
	}
	return streams[0], streams[1], sides
}

// The functions of package expr that only a planner calls.
const (
	greatCircles = "great circles"
	groundReach  = "ground reach"
)

// spatialJoin has the larger side probe the other. A distance that differs from row to row
// widens that row's box, and is then tested for the pairs.
func (p *Planner) spatialJoin(left, right stream, t spatialTest) stream {
	join := &plan.SpatialJoin{Relation: t.relation, PrimaryOnly: t.boxes, Planar: t.planar, RightProbes: right.rows > left.rows}
	if distance, constant := p.constantDistance(t); constant {
		join.Within = &distance
	} else if t.within != nil {
		widened, name := &t.a, "st_expand"
		if read := logical.Reads(t.within); !left.has(read) || read == nil && right.rows < left.rows {
			widened = &t.b
		}
		if !t.planar {
			name = groundReach
		}
		*widened = expr.Call(name, *widened, expr.Call("greatest", t.within, logical.Constant(0)))
		join.PrimaryOnly = true
	}
	left, right, sides := p.sides(left, right, t)
	join.Left, join.Right = sides[0], sides[1]
	return joined(join, left, right)
}
