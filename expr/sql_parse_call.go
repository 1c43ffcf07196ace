package expr

import (
	"slices"
	"strings"

	"cartouche/sdo"
)

// named is a call that gives its name to a result column.
func (p *Parser) named(at int, name string, args ...*Node) *Node {
	n := p.call(at, name, args...)
	n.label = name[strings.LastIndexByte(name, '.')+1:]
	return n
}

// sqlCall reads a call after its opening bracket, with all that an aggregate or window function may have.
func (p *Parser) sqlCall(at int, name string) *Node {
	distinct := p.AcceptOne("distinct", "all") == "distinct"
	var args []*Node
	if !p.Accept("*") && !p.Is(")") {
		args = p.sqlArguments(name)
	}
	var order []Item
	if p.Accept("order", "by") {
		order = p.Orders()
	}
	p.Expect(")")
	if to, isType := sqlType(name); isType && len(args) == 1 && !distinct && order == nil { // as in date(x) and geography(x)
		return p.sqlCast(at, args[0], to)
	}
	n := p.named(at, name, args...)
	n.Distinct, n.OrderBy = distinct, order
	if p.Accept("within", "group") {
		p.Expect("(", "order", "by")
		n.WithinGroup, n.OrderBy = true, p.Orders()
		p.Expect(")")
	}
	if p.Accept("filter", "(") {
		p.Expect("where")
		n.Filter = p.Expression()
		p.Expect(")")
	}
	if p.Is("over", "(") {
		p.Advance()
		n.Over = p.Window()
	} else if p.Accept("over") {
		n.Over = &Window{Name: p.Identifier("a window")}
	}
	n.End = p.last
	return n
}

// parameterNames returns the names by which a function's arguments may be given, as in eps => 50.
func parameterNames(function string) []string {
	return strings.Fields(map[string]string{
		"make_interval":        "years months weeks days hours mins secs",
		"st_asgeojson":         "geom maxdecimaldigits options",
		"st_clusterdbscan":     "geom eps minpoints",
		"st_clusterkmeans":     "geom k max_radius",
		"st_concavehull":       "param_geom param_pctconvex param_allow_holes",
		"st_delaunaytriangles": "g1 tolerance flags",
		"st_difference":        "geom1 geom2 gridsize",
		"st_distance":          "geog1 geog2 use_spheroid",
		"st_dwithin":           "geog1 geog2 tolerance use_spheroid",
		"st_intersection":      "geom1 geom2 gridsize",
		"st_length":            "geog use_spheroid",
		"st_point":             "x y srid",
		"st_union":             "geom1 geom2 gridsize",
		"st_geohash":           "geom maxchars",
		"st_subdivide":         "geom maxvertices gridsize",
		"st_voronoilines":      "g1 tolerance extend_to",
		"st_voronoipolygons":   "g1 tolerance extend_to",
	}[function])
}

// sqlArguments reads arguments, and puts those that are given by name in their places.
func (p *Parser) sqlArguments(function string) (args []*Node) {
	for more := true; more; more = p.Accept(",") {
		name, place := p.Token, len(args)
		if name.Kind == TokenWord && (p.Is(name.Text, "=>") || p.Is(name.Text, ":=")) {
			place = slices.Index(parameterNames(function), name.Text)
			if place < 0 || place < len(args) && args[place] != nil {
				p.Fail(name.At, "%s cannot be given %s by name here: give the arguments in their order", function, name.Text)
			}
			p.Advance()
			p.Advance()
		}
		args = append(args, make([]*Node, max(0, place+1-len(args)))...)
		args[place] = p.Expression()
	}
	for k, arg := range args {
		if arg != nil {
			continue
		}
		if name := parameterNames(function)[k]; function != "make_interval" && name != "tolerance" {
			p.Fail(p.Token.At, "%s needs its argument %s too", function, name)
		}
		args[k] = p.literal(p.Token.At, constantInt(sdo.Integer, 0))
	}
	return args
}

// Orders reads what follows ORDER BY.
func (p *Parser) Orders() (items []Item) {
	for more := true; more; more = p.Accept(",") {
		item := Item{Node: p.Expression()}
		if p.Is("using") {
			p.Fail(p.Token.At, "ORDER BY … USING is not supported: write ASC or DESC")
		}
		p.direction(&item)
		items = append(items, item)
	}
	return items
}

// Window reads the definition of a window, with its brackets.
func (p *Parser) Window() *Window {
	w := &Window{}
	p.Expect("(")
	if p.AtIdentifier() && !p.IsOne("partition", "rows", "range", "groups") {
		w.Name = p.Identifier("a window")
	}
	if p.Accept("partition", "by") {
		w.PartitionBy = p.Expressions()
	}
	if p.Accept("order", "by") {
		w.OrderBy = p.Orders()
	}
	if p.IsOne("rows", "range", "groups") {
		w.Frame = p.frame()
	}
	p.Expect(")")
	return w
}

func (p *Parser) frame() *Frame {
	at := p.Token.At
	f := &Frame{Mode: p.AcceptOne("rows", "range", "groups")}
	between := p.Accept("between")
	f.Start = p.bound()
	if between {
		p.Expect("and")
		f.End = p.bound()
	}
	if f.Start.Side > f.End.Side || f.Start == (Bound{Side: 1}) || f.End == (Bound{Side: -1}) {
		p.Fail(at, "the frame ends before it starts")
	}
	if !p.Accept("exclude") || p.Accept("no", "others") {
		return f
	}
	if f.Exclude = p.AcceptOne("group", "ties"); f.Exclude == "" {
		p.Expect("current", "row")
		f.Exclude = "current row"
	}
	return f
}

func (p *Parser) bound() (b Bound) {
	if p.Accept("current", "row") {
		return b
	}
	if !p.Accept("unbounded") {
		b.Offset = p.nested(func() *Node { return p.sqlOperators(bindsOther) })
	}
	switch {
	case p.Accept("preceding"):
		b.Side = -1
	case p.Accept("following"):
		b.Side = 1
	default:
		p.Unexpected("PRECEDING or FOLLOWING")
	}
	return b
}

// sqlSpecial reads a form with a syntax of its own. It returns nil, and has read nothing, if the
// next word is only the name of a column or function here.
func (p *Parser) sqlSpecial() *Node {
	at, word := p.Token.At, p.Token.Text
	switch word {
	case "null", "true", "false":
		p.Advance()
		return p.special(at, word)
	case "case":
		p.Advance()
		return p.sqlCase(at)
	case "current_date", "current_timestamp", "current_time", "localtimestamp", "localtime",
		"current_user", "session_user", "current_schema":
		p.Advance()
		if p.Accept("(") {
			p.arguments() // a precision, which the clock here does not exceed
		}
		return p.named(at, word)
	case "array":
		p.Advance()
		if p.Accept("(") {
			return p.subquery(at, &Node{Name: word})
		}
		return p.array(at)
	case "exists", "row", "cast", "extract", "position", "substring", "overlay", "trim":
		if p.Accept(word, "(") {
			return p.sqlForm(at, word)
		}
	}
	return p.typedLiteral()
}

// sqlCase names its column after its ELSE, as PostgreSQL does.
func (p *Parser) sqlCase(at int) *Node {
	n := p.cases(at)
	n.label, n.weakLabel = "case", true
	if last := n.Args[len(n.Args)-1]; (len(n.Args)%2 == 1) == n.IsCall("case") && last.hasOwnName() {
		n.label, n.weakLabel = last.ColumnName(), false
	}
	return n
}

func (n *Node) hasOwnName() bool { return !n.weakLabel && n.ColumnName() != unnamedColumn }

func (p *Parser) array(at int) *Node {
	p.Expect("[")
	if p.Is("[") {
		p.Fail(p.Token.At, "arrays of more than one dimension are not supported")
	}
	var items []*Node
	if !p.Is("]") {
		items = p.Expressions()
	}
	p.Expect("]")
	return p.named(at, "array", items...)
}

// sqlForm reads a call that has keywords between its arguments, after the opening bracket.
func (p *Parser) sqlForm(at int, word string) *Node {
	var args []*Node
	switch word {
	case "exists":
		return p.subquery(at, &Node{Name: word})
	case "row":
		return p.named(at, word, p.arguments()...)
	case "trim":
		n := p.trim(at)
		if n.Name == "trim" {
			return p.named(at, "btrim", n.Args...)
		}
		return p.named(at, n.Name, n.Args...)
	case "cast":
		value := p.Expression()
		p.Expect("as")
		to := p.typeName()
		p.Expect(")")
		return p.sqlCast(at, value, to)
	case "extract":
		partAt := p.Token.At
		part := p.textNode(partAt, p.take("a part such as YEAR or EPOCH", TokenWord, TokenText))
		p.Expect("from")
		args = []*Node{part, p.Expression()}
	case "position":
		sought := p.nested(func() *Node { return p.sqlOperators(bindsOther) })
		p.Expect("in")
		args = []*Node{p.Expression(), sought}
	default:
		args = p.substringArguments(at)
	}
	p.Expect(")")
	return p.named(at, word, args...)
}

// substringArguments reads those of SUBSTRING or OVERLAY, with commas or with PLACING, FROM and FOR.
func (p *Parser) substringArguments(at int) []*Node {
	args := p.Expressions()
	if p.Accept("placing") {
		args = append(args, p.Expression())
	}
	var from, length *Node
	for range 2 {
		if from == nil && p.Accept("from") {
			from = p.Expression()
		} else if length == nil && p.Accept("for") {
			length = p.Expression()
		}
	}
	if from == nil && length != nil {
		from = p.literal(at, constantInt(sdo.Integer, 1))
	}
	return slices.DeleteFunc(append(args, from, length), func(n *Node) bool { return n == nil })
}
