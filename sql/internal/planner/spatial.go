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
	// slack is, for a ranking, the share by which its key may differ from a multiple of the distance.
	slack float64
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

// geometriesOf starts a test of the first two arguments of a call, if they are geometries.
func (p *Planner) geometriesOf(call *expr.Node) (t spatialTest, ok bool) {
	t = spatialTest{a: call.Args[0], b: call.Args[1], planar: strings.HasPrefix(call.Name, "st_") || call.IsCall("<->", "&&", "~", "@", "~=")}
	onEarth := false
	for _, side := range []*expr.Node{t.a, t.b} {
		of := p.typeOf(side)
		if !of.IsGeometry() && of.Class != expr.ClassUnknown {
			return t, false
		}
		ok, onEarth = ok || of.IsGeometry(), onEarth || of.Class == expr.ClassGeography
	}
	for _, side := range []**expr.Node{&t.a, &t.b} {
		if onEarth && p.typeOf(*side).Class != expr.ClassGeography {
			*side = expr.Cast(*side, geography)
		}
	}
	t.planar = t.planar && !onEarth
	return t, ok
}

// spatialTest recognises a condition that only geometries near each other can meet.
func (p *Planner) spatialTest(n *expr.Node) (t spatialTest, ok bool) {
	if relation, isPredicate := predicateOf(n); isPredicate && !n.IsCall("st_equals") {
		t, ok = p.geometriesOf(n)
		t.relation, t.exact = relation, true
		return t, ok && !relation.AllowsDisjoint()
	}
	switch {
	case n.IsCall("&&", "~", "@"):
		t, ok = p.geometriesOf(n)
		t.boxes = true
		return t, ok && t.planar
	case n.IsCall("st_dwithin", "dwithin", "s_dwithin") && len(n.Args) == 3:
		t, ok = p.geometriesOf(n)
		t.within, t.exact = n.Args[2], true
		return t, ok
	}
	if implied := p.implied(n); implied != nil {
		t, ok = p.spatialTest(implied)
		t.exact = false
	}
	return t, ok
}

// between turns a test so that a is of the left stream and b of the right, if they are of one each.
func (t spatialTest) between(left, right stream) (spatialTest, bool) {
	if right.gives(t.a) {
		t.a, t.b, t.relation = t.b, t.a, t.relation.Converse()
	}
	_, parted := reaches(t.within, left, right)
	return t, left.gives(t.a) && right.gives(t.b) && parted
}

// reaches parts a distance into one of each side's rows, which together are no less. Either may be nil.
func reaches(distance *expr.Node, left, right stream) (parts [2]*expr.Node, ok bool) {
	if distance == nil {
		return parts, true
	}
	read := logical.Reads(distance)
	whole := expr.Call("greatest", expr.Cast(distance, realType), logical.Constant(0))
	switch {
	case left.has(read) && (read != nil || left.rows <= right.rows):
		return [2]*expr.Node{whole, nil}, true
	case right.has(read):
		return [2]*expr.Node{nil, whole}, true
	case distance.IsCall("cast") && distance.Equal(expr.Cast(distance.Args[0], realType)):
		return reaches(distance.Args[0], left, right)
	case distance.IsCall("*") && distance.Args[1].Kind == expr.KindLiteral:
		parts, ok = reaches(distance.Args[0], left, right)
		for i, part := range parts {
			if part != nil {
				parts[i] = expr.Call("*", part, distance.Args[1])
			}
		}
		return parts, ok && !strings.HasPrefix(distance.Args[1].String(), "-")
	case !distance.IsCall("+", "greatest", "least"):
		return parts, false
	}
	for _, term := range distance.Args {
		own, ok := reaches(term, left, right)
		if !ok {
			return parts, false
		}
		for i, part := range own {
			if parts[i] == nil {
				parts[i] = part
			} else if part != nil {
				parts[i] = expr.Call("+", parts[i], part)
			}
		}
	}
	return parts, true
}

// unindexedCost is that of putting a row in a new index, where finding a pair costs 1.
const unindexedCost = 3

// placeOf returns the best of a pair's conditions for a join by place, or nil. It asks for the extents
// of sources only if there are rivals.
func (p *Planner) placeOf(pr pair, hasRivals bool) (best *method) {
	for _, n := range pr.conditions {
		t, ok := p.spatialTest(n)
		if ok {
			t, ok = t.between(pr.left, pr.right)
		}
		if !ok {
			continue
		}
		m := &method{place: &t, rows: matched(pr.left, pr.right)}
		if hasRivals {
			m.rows = max(m.rows, pr.left.rows*pr.right.rows*p.shareWithin(t))
		}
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

func withoutCasts(n *expr.Node) *expr.Node {
	for n.IsCall("cast", "geography") {
		n = n.Args[0]
	}
	return n
}

func (s stream) isIndexedBy(shape *expr.Node) bool {
	return s.indexed != nil && s.columns[logical.VariableOf(withoutCasts(shape))] == s.indexed
}

// indexedPoints returns the column of which a geography is a cast, if its index can serve because it has no edges, or nil.
func (p *Planner) indexedPoints(s stream, shape *expr.Node) *expr.Node {
	column := withoutCasts(shape)
	v := logical.VariableOf(column)
	if t := p.typeOf(shape); !s.isIndexedBy(shape) || t.Class != expr.ClassGeography || !t.CRS.Equal(v.Type.CRS) {
		return nil
	}
	summary := p.summaryOf(column)
	if summary == nil || !every(summary.Types, func(name string) bool { return strings.Contains(name, "Point") }) {
		return nil
	}
	return column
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
	distance, ok := p.constantReal(t.within)
	return distance, ok && distance >= 0 && distance <= math.MaxFloat64
}

// sides compiles the geometries of a test as the function that it came from compares them.
func (p *Planner) sides(left, right stream, t spatialTest) (_, _ stream, sides [2]plan.Side) {
	streams, nodes := [2]stream{left, right}, [2]*expr.Node{t.a, t.b}
	for i, n := range nodes {
		if points := p.indexedPoints(streams[i], n); points != nil {
			n = points
		} else if p.typeOf(n).Class == expr.ClassGeography {
			n = expr.Call(greatCircles, n)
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

// widened returns a box around all that is within a distance of one of a test's geometries.
func (p *Planner) widened(shape, distance *expr.Node, t spatialTest) *expr.Node {
	const farthest = 1e300 // a box has no infinite side
	distance = expr.Call("least", distance, logical.Constant(farthest))
	if t.planar {
		return expr.Call("st_expand", shape, distance)
	}
	if p.typeOf(shape).Class == expr.ClassGeography {
		shape = expr.Call(greatCircles, shape)
	}
	return expr.Call(groundReach, shape, distance)
}

// spatialJoin has the larger side probe the other. A distance that differs from row to row
// widens that row's box, and is then tested for the pairs.
func (p *Planner) spatialJoin(left, right stream, t spatialTest) stream {
	join := &plan.SpatialJoin{Relation: t.relation, PrimaryOnly: t.boxes, Planar: t.planar, RightProbes: right.rows > left.rows}
	if distance, constant := p.constantDistance(t); constant {
		join.Within = &distance
	} else if t.within != nil {
		parts, _ := reaches(t.within, left, right)
		for i, shape := range [2]**expr.Node{&t.a, &t.b} {
			if parts[i] != nil {
				*shape = p.widened(*shape, parts[i], t)
			}
		}
		join.PrimaryOnly = true
	}
	left, right, sides := p.sides(left, right, t)
	join.Left, join.Right = sides[0], sides[1]
	return joined(join, left, right)
}
