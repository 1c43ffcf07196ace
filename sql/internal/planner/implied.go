package planner

import (
	"math"
	"slices"
	"strings"

	"cartouche/expr"
	"cartouche/sdo"
	"cartouche/sql/internal/logical"
)

var (
	realType  = expr.Type{Type: sdo.Real}
	geography = expr.Type{Type: sdo.Shape, Class: expr.ClassGeography}
)

const (
	// roundingError bounds the share by which two ways to compute one distance differ.
	roundingError = 1e-9
	// sphereError bounds how much two distances on the ellipsoid differ that are equal on the sphere.
	sphereError = 0.012
)

// implied returns a condition that an index can serve, and that holds wherever another one does, or nil.
func (p *Planner) implied(n *expr.Node) *expr.Node {
	switch {
	case n.IsCall("not") && n.Args[0].IsCall("st_disjoint", "disjoint"):
		return expr.Call(n.Args[0].Name[:len(n.Args[0].Name)-len("disjoint")]+"intersects", n.Args[0].Args...)
	case n.IsCall("not") && n.Args[0].IsCall("st_isempty"):
		return p.meetingOf(n.Args[0].Args[0])
	case n.IsCall("st_equals", "st_orderingequals", "~="):
		return p.coincidence(n)
	case n.IsCall("st_dfullywithin"):
		return expr.Call("st_dwithin", n.Args...)
	case n.IsCall("st_dwithin") && len(n.Args) == 4:
		return expr.Call("st_dwithin", n.Args[0], n.Args[1], times(n.Args[2], 1+sphereError))
	case n.IsCall("=", "st_relatematch") && n.Args[0].IsCall("st_relate") && len(n.Args[0].Args) == 2:
		return expr.Call("st_relate", n.Args[0].Args[0], n.Args[0].Args[1], n.Args[1])
	}
	if test := p.oracleAnswer(n); test != nil {
		return test
	}
	for _, c := range inequalities(n) {
		if near := p.nearness(c.low, c.high); near != nil {
			return near
		}
		if low, ok := p.constantReal(c.low); ok && (low > 0 || low == 0 && c.strict) {
			if meeting := p.meetingOfMeasured(c.high); meeting != nil {
				return meeting
			}
		}
	}
	return nil
}

// coincidence returns the test that follows from two geometries being alike, or nil. Empty ones are alike
// too, and are in no index, so a point stands in for them. A constant is searched for as it is.
func (p *Planner) coincidence(alike *expr.Node) *expr.Node {
	t, ok := p.geometriesOf(alike)
	if !ok || !t.planar {
		return nil
	}
	for _, side := range alike.Args {
		if vertices, _ := p.constantReal(expr.Call("st_npoints", side)); vertices > 0 {
			return expr.Call("&&", t.a, t.b)
		}
	}
	shared := expr.Type{Type: sdo.Shape, CRS: p.typeOf(expr.Call("st_collect", t.a, t.b)).CRS}
	orPoint := func(shape *expr.Node) *expr.Node {
		origin := expr.Call("st_point", logical.Constant(0), logical.Constant(0))
		return expr.Call("case", expr.Call("st_isempty", shape), origin, expr.Cast(shape, shared))
	}
	return expr.Call("&&", orPoint(t.a), orPoint(t.b))
}

// oracleAnswer returns the test that follows from what one of SDO_GEOM's relations has answered, or nil.
func (p *Planner) oracleAnswer(n *expr.Node) *expr.Node {
	if !n.IsCall("=", "<>") || n.Args[1].Kind != expr.KindLiteral {
		return nil
	}
	call, answer := n.Args[0], n.Args[1].String()
	if !call.IsCall("sdo_geom.relate", "sdo_geom.within_distance") {
		return nil
	}
	a, middle, b := call.Args[0], call.Args[1], call.Args[2]
	denial := "'FALSE'"
	if strings.Contains(strings.ToUpper(middle.String()), "DETERMINE") {
		denial = "'DISJOINT'"
	}
	switch {
	case n.IsCall("=") == (answer == denial):
		return nil
	case call.IsCall("sdo_geom.within_distance"):
		return p.nearness(expr.Call("sdo_geom.sdo_distance", a, b), middle)
	case denial != "'FALSE'":
		return expr.Call("st_intersects", a, b)
	}
	return expr.Call(logical.RelateByMask, a, b, middle)
}

// inequality says that low <= high, or low < high if it is strict.
type inequality struct {
	low, high *expr.Node
	strict    bool
}

// inequalities returns those that a comparison states.
func inequalities(n *expr.Node) []inequality {
	switch {
	case n.IsCall("<", "<="):
		return []inequality{{n.Args[0], n.Args[1], n.Name == "<"}}
	case n.IsCall(">", ">="):
		return []inequality{{n.Args[1], n.Args[0], n.Name == ">"}}
	case n.IsCall("="):
		return []inequality{{n.Args[0], n.Args[1], false}, {n.Args[1], n.Args[0], false}}
	case n.IsCall("between"):
		return []inequality{{n.Args[1], n.Args[0], false}, {n.Args[0], n.Args[2], false}}
	case n.IsCall("not") && n.Args[0].IsCall("<", "<=", ">", ">="):
		c := inequalities(n.Args[0])[0]
		return []inequality{{c.high, c.low, !c.strict}}
	}
	return nil
}

func times(n *expr.Node, factor float64) *expr.Node {
	return expr.Call("*", expr.Cast(n, realType), logical.Constant(factor))
}

// constantReal returns the value of a number that is the same for every row, and is not null.
func (p *Planner) constantReal(n *expr.Node) (float64, bool) {
	if logical.Reads(n) != nil || logical.HasSubquery(n) {
		return 0, false
	}
	e, err := logical.Typed(p.Scope).Compile(expr.Cast(n, realType))
	if err != nil {
		return 0, false
	}
	value, constant := e.Constant()
	if !constant || value.IsNull(0) {
		return 0, false
	}
	return value.Reals[0], true
}

// scaling returns what an expression is a multiple of, and the factor, which is above 0. It returns nil if there is none.
func (p *Planner) scaling(n *expr.Node) (*expr.Node, float64) {
	if !n.IsCall("*", "/", "cast") {
		return nil, 0
	}
	switch t := p.typeOf(n); {
	case t.Type != sdo.Real && t.Type != sdo.Decimal || t.Class != expr.ClassPlain:
		return nil, 0
	case n.IsCall("cast"):
		return n.Args[0], 1
	}
	for i, arg := range n.Args {
		switch factor, ok := p.constantReal(arg); {
		case !ok || !(factor > 0) || math.IsInf(factor, 1):
		case n.IsCall("*"):
			return n.Args[1-i], factor
		case i == 1:
			return n.Args[0], 1 / factor
		}
	}
	return nil, 0
}

// distance is one that a search can measure.
type distance struct {
	// call is of st_distance or distance.
	call *expr.Node
	// slack is the share by which it may differ from the one that was written.
	slack float64
}

// distanceOf recognises a distance between two geometries.
func (p *Planner) distanceOf(n *expr.Node) (distance, bool) {
	switch {
	case n.Kind != expr.KindCall || len(n.Args) < 2:
		return distance{}, false
	case n.IsCall("st_distance", "distance") && len(n.Args) == 2:
		return distance{call: n}, true
	case n.IsCall("st_distancesphere", "st_distancespheroid") && len(n.Args) == 2:
		return distance{expr.Call("st_distance", expr.Cast(n.Args[0], geography), expr.Cast(n.Args[1], geography)), sphereError}, true
	case n.IsCall("sdo_geom.sdo_distance"):
		if system := p.typeOf(n.Args[0]).CRS; system != nil && system.Geographic() {
			return distance{call: expr.Call("distance", n.Args[:2]...)}, true
		}
		return distance{call: expr.Call("st_distance", n.Args[:2]...)}, true
	case n.IsCall("<#>"):
		return distance{call: expr.Call("st_distance", expr.Call("st_envelope", n.Args[0]), expr.Call("st_envelope", n.Args[1]))}, true
	case !n.IsCall("<->", "st_distance"):
		return distance{}, false
	}
	d := distance{call: expr.Call("st_distance", n.Args[:2]...)}
	if t, _ := p.geometriesOf(n); !t.planar {
		d.slack = sphereError
	}
	return d, true
}

// nearness returns the test of a distance that follows from value <= bound, or nil.
func (p *Planner) nearness(value, bound *expr.Node) *expr.Node {
	if d, ok := p.distanceOf(value); ok {
		name := "st_dwithin"
		if d.call.IsCall("distance") {
			name = "dwithin"
		}
		return expr.Call(name, d.call.Args[0], d.call.Args[1], times(bound, 1+d.slack+roundingError))
	}
	if scaled, factor := p.scaling(value); scaled != nil {
		return p.nearness(scaled, times(bound, 1/factor))
	}
	switch {
	case value.IsCall("st_hausdorffdistance", "st_frechetdistance", "st_maxdistance"):
		return p.nearness(expr.Call("st_distance", value.Args[:2]...), bound)
	case value.IsCall("round", "trunc", "floor", "ceil", "ceiling"):
		digits, ok := 0.0, true
		if len(value.Args) > 1 {
			digits, ok = p.constantReal(value.Args[1])
		}
		if ok {
			return p.nearness(value.Args[0], expr.Call("+", expr.Cast(bound, realType), logical.Constant(math.Pow(10, -digits))))
		}
	}
	return nil
}

// meetingOfMeasured returns the test that follows from a measure of an intersection not being 0, or nil.
func (p *Planner) meetingOfMeasured(n *expr.Node) *expr.Node {
	switch {
	case n.IsCall("st_area", "st_length", "st_perimeter", "area", "length"):
		return p.meetingOf(n.Args[0])
	case n.IsCall("/", "round") || n.IsCall("cast") && p.typeOf(n).IsNumber():
		return p.meetingOfMeasured(n.Args[0])
	case n.IsCall("*"):
		if meeting := p.meetingOfMeasured(n.Args[0]); meeting != nil {
			return meeting
		}
		return p.meetingOfMeasured(n.Args[1])
	}
	return nil
}

// meetingOf returns the test that follows from an intersection not being empty, or nil.
func (p *Planner) meetingOf(shape *expr.Node) *expr.Node {
	if shape.IsCall("cast", "st_transform") {
		return p.meetingOf(shape.Args[0])
	}
	if !shape.IsCall("st_intersection") || len(shape.Args) != 2 {
		return nil
	}
	// In two systems, a box is not where its converted geometry is.
	a, b := p.typeOf(shape.Args[0]), p.typeOf(shape.Args[1])
	if !a.CRS.Equal(b.CRS) || slices.Contains([]expr.Class{a.Class, b.Class}, expr.ClassGeography) {
		return nil
	}
	return expr.Call("&&", shape.Args...)
}
