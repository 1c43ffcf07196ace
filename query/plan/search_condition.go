package plan

import (
	"strings"

	"cartouche/expr"
	"cartouche/filter/window"
	"cartouche/sdo"
)

// searches are the parts of a condition that an index can answer.
type searches struct {
	// all lack only their inputs.
	all []Search
	// rest is what is left of the condition, or nil.
	rest *Expr
}

// Set gives a filter that has none its condition, which may be nil. The parts that compare a geometry
// with a constant one become searches below it.
func (f *Filter) Set(condition *Expr) {
	f.Condition = condition
	if condition == nil || condition.searches == nil {
		return
	}
	for _, search := range condition.searches.all {
		search.Input = f.Input
		f.Input = &search
	}
	f.Condition = condition.searches.rest
}

// searchesIn returns the searches in the conjuncts of a compiled condition, or nil if it has none.
func (s Scope) searchesIn(condition *Expr, parts []*expr.Node) (_ *searches, err error) {
	var found searches
	var rest []*expr.Node
	for _, part := range parts {
		compiled := condition
		if len(parts) > 1 && part.ComparesPlaces() {
			if compiled, err = s.Compile(part); err != nil {
				return nil, err
			}
		}
		if search, ok := searchFor(compiled); ok {
			found.all = append(found.all, search)
			continue
		}
		if search, ok := s.searchAround(part); ok {
			found.all = append(found.all, search)
		}
		rest = append(rest, part)
	}
	if found.all == nil {
		return nil, nil
	}
	found.rest, err = s.plainCondition(expr.And(rest...))
	return &found, err
}

// searchFor returns the search that stands for a condition, if an index would help it.
func searchFor(condition *Expr) (Search, bool) {
	place, w, ok := condition.Window()
	if !ok || w.Within == nil && w.Relation.AllowsDisjoint() {
		return Search{}, false
	}
	return Search{Shape: Ref(condition.Inputs[place]), Window: w}, true
}

// searchAround returns a search whose rows include those with a distance below a constant, or with bounds that meet one.
func (s Scope) searchAround(n *expr.Node) (Search, bool) {
	if n.IsCall(">", ">=") {
		n = expr.Call("<=", n.Args[1], n.Args[0])
	}
	var wider *expr.Node
	switch {
	case n.IsCall("<", "<=") && n.Args[0].IsCall("distance", "st_distance") && len(n.Args[0].Args) == 2:
		distance := n.Args[0]
		wider = expr.Call(strings.Replace(distance.Name, "distance", "dwithin", 1), distance.Args[0], distance.Args[1], n.Args[1])
	case n.IsCall("&&") && s.Dialect == expr.PostgreSQL:
		wider = expr.Call("st_intersects", n.Args...)
	default:
		return Search{}, false
	}
	s.Scope.Notify = nil
	compiled, err := s.Compile(wider)
	if err != nil {
		return Search{}, false
	}
	search, ok := searchFor(compiled)
	w := &search.Window
	switch {
	case !ok:
	case w.Within != nil: // the two ways to measure may round differently
		w.Within = new(*w.Within * (1 + 1e-9))
		if !w.Planar {
			*w.Within += 0.01
		}
	case w.Planar && !w.GreatCircles && w.CRS.Equal(search.Shape.Type().CRS):
		search.PrimaryOnly = true
		*w = window.Of(sdo.BoxOf(w.Shapes.XY).Geometry(), nil)
		w.Planar = true
	default:
		ok = false
	}
	return search, ok
}
