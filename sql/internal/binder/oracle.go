package binder

import (
	"slices"
	"strconv"
	"strings"

	"cartouche/expr"
	"cartouche/sdo"
	"cartouche/sql/internal/logical"
)

// oracleMasks are the operators that are SDO_RELATE with the mask of their name.
var oracleMasks = strings.Fields("sdo_anyinteract sdo_contains sdo_coveredby sdo_covers sdo_equal sdo_inside sdo_on " +
	"sdo_overlapbdydisjoint sdo_overlapbdyintersect sdo_overlaps sdo_touch")

func isOracleOperator(n *expr.Node) bool {
	return n.IsCall("sdo_filter", "sdo_relate", "sdo_within_distance", "sdo_nn") || n.IsCall(oracleMasks...)
}

// isOracleTest reports whether a node is one of Oracle's spatial operators, by itself or with = 'TRUE'.
func isOracleTest(n *expr.Node) bool {
	return isOracleOperator(n) || n.IsCall("=") && isOracleOperator(n.Args[0]) && n.Args[1].String() == "'TRUE'"
}

// oracleTest resolves such a test to one that the planner knows. As in Oracle, distances are on the ground.
func (b *binder) oracleTest(n *expr.Node, s *scope) *expr.Node {
	if n.IsCall("=") {
		n = n.Args[0]
	}
	if len(n.Args) < 2 {
		fail(n.Errorf("%s needs two geometries", strings.ToUpper(n.Name)))
	}
	call := *n // for its position
	call.Args = []*expr.Node{b.resolve(n.Args[0], s), b.resolve(n.Args[1], s)}
	with := func(name string, last any) {
		call.Name, call.Args = name, append(call.Args, logical.Constant(last))
	}
	switch n.Name {
	case "sdo_filter":
		b.oracleOptions(n, "")
		call.Name = "&&"
	case "sdo_relate":
		with(logical.RelateByMask, b.oracleOptions(n, "mask")["mask"])
	case "sdo_within_distance":
		with("dwithin", oracleDistance(b.oracleOptions(n, "distance", "unit"), n))
	case "sdo_nn":
		if !slices.ContainsFunc(s.required, func(part *expr.Node) bool { return part == n || slices.Contains(part.Args, n) && isOracleTest(part) }) {
			fail(n.Errorf("SDO_NN must be a condition of WHERE or ON by itself, with only AND around it"))
		}
		with(logical.AmongNearest, b.nearestCount(n))
		s.noteNearest(n, expr.Call("distance", call.Args[:2]...))
	case "sdo_overlaps":
		with(logical.RelateByMask, "OVERLAPBDYDISJOINT+OVERLAPBDYINTERSECT")
	default:
		with(logical.RelateByMask, strings.TrimPrefix(n.Name, "sdo_"))
	}
	return &call
}

// oracleOptions reads an operator's third argument, such as 'distance=10 unit=km'. Only the first of the names is needed.
func (b *binder) oracleOptions(n *expr.Node, names ...string) map[string]string {
	options, text := map[string]string{}, ""
	if len(n.Args) > 2 {
		value, ok := b.compile(n.Args[2]).Constant()
		if !ok || value.Type != sdo.Text {
			fail(n.Args[2].Errorf("the options of %s must be text in quotes", strings.ToUpper(n.Name)))
		}
		text = strings.NewReplacer(",", " ", " = ", "=").Replace(strings.ToLower(string(value.BytesAt(0))))
	}
	for option := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(option, "=")
		if !slices.Contains(names, name) && name != "querytype" {
			fail(n.Args[2].Errorf("the option %s of %s is not supported", name, strings.ToUpper(n.Name)))
		}
		options[name] = value
	}
	if names[0] != "" && options[names[0]] == "" {
		fail(n.Errorf("%s needs '%s=…' as its third argument", strings.ToUpper(n.Name), names[0]))
	}
	return options
}

// oracleDistance returns a number, or text such as '10km'.
func oracleDistance(options map[string]string, at place) any {
	number, err := strconv.ParseFloat(options["distance"], 64)
	if err != nil {
		fail(at.Errorf("the distance %.40q is not a number", options["distance"]))
	}
	if options["unit"] == "" {
		return number
	}
	unit := map[string]string{"m": "m", "meter": "m", "km": "km", "kilometer": "km", "mile": "mi", "foot": "ft"}[options["unit"]]
	if unit == "" {
		fail(at.Errorf("the unit %.40q is not supported: use meter, km, mile or foot", options["unit"]))
	}
	return options["distance"] + unit
}

func (b *binder) nearestCount(n *expr.Node) int {
	count, err := strconv.Atoi(b.oracleOptions(n, "sdo_num_res")["sdo_num_res"])
	if err != nil || count < 1 {
		fail(n.Args[2].Errorf("sdo_num_res must be a whole number above 0"))
	}
	return count
}

// noteNearest keeps the distance of an SDO_NN that has a label, for SDO_NN_DISTANCE.
func (s *scope) noteNearest(n, distance *expr.Node) {
	if len(n.Args) < 4 {
		return
	}
	if s.nearest == nil {
		s.nearest = map[string]*expr.Node{}
	}
	s.nearest[n.Args[3].String()] = distance
}

func (s *scope) nearestDistance(n *expr.Node) *expr.Node {
	if len(n.Args) != 1 || s.nearest[n.Args[0].String()] == nil {
		fail(n.Errorf("SDO_NN_DISTANCE needs the number that ends an SDO_NN in WHERE"))
	}
	return s.nearest[n.Args[0].String()]
}
