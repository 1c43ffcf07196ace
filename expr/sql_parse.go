package expr

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"cartouche/sdo"
)

// How tightly PostgreSQL's operators bind, from NOT up.
const (
	bindsIs = iota + 1
	bindsComparison
	bindsLike // and BETWEEN, IN and SIMILAR TO
	bindsOther
	bindsSum
	bindsProduct
	bindsPower
	bindsZone // and COLLATE
	bindsSign
)

var comparisonSigns = []string{"=", "<>", "!=", "<", "<=", ">", ">="}

// binding returns how tightly the next token binds, or 0 if it is no operator.
func (p *Parser) binding() int {
	if p.Token.Kind == TokenWord {
		return p.wordBinding()
	}
	switch sign := p.Token.Text; {
	case p.Token.Kind != TokenSymbol || sign == "=>" || !strings.Contains(operatorSigns, sign[:1]):
		return 0
	case slices.Contains(comparisonSigns, sign):
		return bindsComparison
	case sign == "+" || sign == "-":
		return bindsSum
	case sign == "*" || sign == "/" || sign == "%":
		return bindsProduct
	case sign == "^":
		return bindsPower
	}
	return bindsOther
}

func (p *Parser) wordBinding() int {
	switch p.Token.Text {
	case "is", "isnull", "notnull":
		return bindsIs
	case "between", "in", "like", "ilike", "similar", "overlaps":
		return bindsLike
	case "not":
		ahead := *p
		if ahead.Advance(); ahead.IsOne("between", "in", "like", "ilike", "similar") {
			return bindsLike
		}
	case "collate":
		return bindsZone
	case "at":
		if p.Is("at", "time", "zone") {
			return bindsZone
		}
	}
	return 0
}

// sqlOperators reads an expression whose operators bind at least so tightly.
func (p *Parser) sqlOperators(least int) *Node {
	left := p.prefixed()
	for binding := p.binding(); binding >= least; binding = p.binding() {
		switch at := p.Token.At; binding {
		case bindsIs:
			left = p.sqlIdentity(at, left)
		case bindsLike:
			left = p.sqlTest(at, left)
		case bindsZone:
			left = p.zoneOrCollation(at, left)
		default:
			sign := p.take("an operator", TokenSymbol)
			if sign == "!=" {
				sign = "<>"
			}
			left = p.operator(at, sign, left, binding)
			if binding == bindsComparison && p.binding() == bindsComparison && !left.IsCall("in", "any", "all") {
				p.Fail(p.Token.At, "comparisons do not chain: join them with AND")
			}
		}
	}
	return left
}

// operator reads the right side of an operator, which may be ANY or ALL of several values.
func (p *Parser) operator(at int, sign string, left *Node, binding int) *Node {
	if !p.Is("any", "(") && !p.Is("some", "(") && !p.Is("all", "(") {
		return p.compared(at, sign, left, p.sqlOperators(binding+1))
	}
	quantifier := strings.Replace(p.AcceptOne("any", "some", "all"), "some", "any", 1)
	p.Expect("(")
	if p.AtQuery() {
		return p.subquery(at, &Node{Name: quantifier, Operator: sign, Args: []*Node{left}})
	}
	array := p.Expression()
	p.Expect(")")
	if sign == "=" && quantifier == "any" && array.IsCall("array") && len(array.Args) > 0 {
		return p.call(at, "in", append([]*Node{left}, array.Args...)...)
	}
	return p.call(at, quantifier, left, p.textNode(at, sign), array)
}

// compared is a call of an operator. It compares two rows member by member, where a planner can see it.
func (p *Parser) compared(at int, sign string, left, right *Node) *Node {
	if !left.IsCall("row") || !right.IsCall("row") || sign != "is" && !slices.Contains(comparisonSigns, sign) {
		return p.call(at, sign, left, right)
	}
	if len(left.Args) != len(right.Args) || len(left.Args) == 0 {
		p.Fail(at, "the rows have %d and %d values", len(left.Args), len(right.Args))
	}
	last := len(left.Args) - 1
	whole := p.compared(at, sign, left.Args[last], right.Args[last])
	for k := last - 1; k >= 0; k-- {
		pair := func(sign string) *Node { return p.compared(at, sign, left.Args[k], right.Args[k]) }
		switch sign {
		case "=", "is":
			whole = p.call(at, "and", pair(sign), whole)
		case "<>":
			whole = p.call(at, "or", pair(sign), whole)
		default:
			whole = p.call(at, "or", pair(sign[:1]), p.call(at, "and", pair("="), whole))
		}
	}
	return whole
}

func (p *Parser) negatedIf(negated bool, at int, test *Node) *Node {
	if negated {
		return p.call(at, "not", test)
	}
	return test
}

// sqlIdentity reads the tests that are never null.
func (p *Parser) sqlIdentity(at int, left *Node) *Node {
	word := p.AcceptOne("is", "isnull", "notnull")
	negated := word == "notnull" || word == "is" && p.Accept("not")
	switch {
	case word != "is" || p.AcceptOne("null", "unknown") != "":
		if !left.IsCall("row") || len(left.Args) == 0 {
			return p.negatedIf(negated, at, p.call(at, "is null", left))
		}
		var tests []*Node // neither holds of a row that is partly null
		for _, member := range left.Args {
			tests = append(tests, p.negatedIf(negated, at, p.call(at, "is null", member)))
		}
		return p.call(at, "and", tests...)
	case p.IsOne("true", "false"):
		return p.negatedIf(negated, at, p.call(at, "is", left, p.sqlPrimary()))
	case !p.Accept("distinct", "from"):
		p.Unexpected("NULL, TRUE, FALSE or DISTINCT FROM")
	}
	return p.negatedIf(!negated, at, p.compared(at, "is", left, p.sqlOperators(bindsIs+1)))
}

// sqlTest reads IN, BETWEEN, LIKE and their kin.
func (p *Parser) sqlTest(at int, left *Node) *Node {
	negated := p.Accept("not")
	word := p.take("IN, BETWEEN or LIKE", TokenWord)
	switch word {
	case "in":
		return p.negatedIf(negated, at, p.sqlIn(at, left))
	case "between":
		return p.negatedIf(negated, at, p.sqlBetween(at, left))
	case "overlaps":
		right := p.sqlOperators(bindsOther)
		if !left.IsCall("row") || !right.IsCall("row") || len(left.Args) != 2 || len(right.Args) != 2 {
			p.Fail(at, "OVERLAPS compares two pairs: write (start1, end1) OVERLAPS (start2, end2)")
		}
		return p.call(at, "periods overlap", slices.Concat(left.Args, right.Args)...)
	case "similar":
		p.Expect("to")
	}
	if p.IsOne("any", "some", "all") && negated {
		return p.operator(at, "not "+word, left, bindsLike)
	}
	test := p.operator(at, word, left, bindsLike)
	if test.IsCall(word) && p.Accept("escape") {
		test = p.call(at, word, append(test.Args, p.sqlOperators(bindsOther))...)
	}
	return p.negatedIf(negated, at, test)
}

func (p *Parser) sqlIn(at int, left *Node) *Node {
	p.Expect("(")
	if p.AtQuery() {
		return p.subquery(at, &Node{Name: "any", Operator: "=", Args: []*Node{left}})
	}
	values := p.Expressions()
	p.Expect(")")
	if !left.IsCall("row") {
		return p.call(at, "in", append([]*Node{left}, values...)...)
	}
	for k, value := range values {
		values[k] = p.compared(at, "=", left, value)
	}
	return p.call(at, "or", values...)
}

func (p *Parser) sqlBetween(at int, left *Node) *Node {
	symmetric := p.AcceptOne("symmetric", "asymmetric") == "symmetric"
	low := p.sqlOperators(bindsOther)
	p.Expect("and")
	high := p.sqlOperators(bindsOther)
	between := func(low, high *Node) *Node {
		if left.IsCall("row") {
			return p.call(at, "and", p.compared(at, ">=", left, low), p.compared(at, "<=", left, high))
		}
		return p.call(at, "between", left, low, high)
	}
	if symmetric {
		return p.call(at, "or", between(low, high), between(high, low))
	}
	return between(low, high)
}

func (p *Parser) zoneOrCollation(at int, left *Node) *Node {
	if p.Accept("at", "time", "zone") {
		return p.named(at, "timezone", p.sqlOperators(bindsSign), left)
	}
	p.Expect("collate")
	if name := p.take("a collation", TokenWord, TokenName); !slices.Contains([]string{"C", "POSIX", "default", "ucs_basic"}, name) {
		p.Fail(at, "COLLATE %.40q is not supported: set NLS_SORT, or sort by nlssort(text, 'NLS_SORT=GERMAN')", name)
	}
	return left
}

// prefixed reads an operand with the operators before it.
func (p *Parser) prefixed() *Node {
	at, sign := p.Token.At, p.Token.Text
	switch {
	case p.Is("not"):
		return p.negation()
	case p.Is("-") || p.Is("+"):
		p.Advance()
		isNumber := p.Token.Kind == TokenNumber
		operand := p.nested(p.prefixed)
		if isNumber && operand.Kind == KindLiteral { // the least integers can only be read with their sign
			return p.literal(at, p.sqlNumber(at, sign+operand.Text()))
		}
		return p.call(at, "unary "+sign, operand)
	case p.binding() == bindsOther:
		p.Advance()
		return p.call(at, "unary "+sign, p.nested(func() *Node { return p.sqlOperators(bindsSum) }))
	}
	return p.suffixed(p.sqlPrimary())
}

// suffixed reads the casts, subscripts and members after a value.
func (p *Parser) suffixed(value *Node) *Node {
	for {
		switch at := p.Token.At; {
		case p.Accept("::"):
			value = p.sqlCast(at, value, p.typeName())
		case p.Accept("["):
			value = p.subscript(at, value)
		case p.Accept(".", "*"):
			return p.placed(at, &Node{Kind: KindStar, Args: []*Node{value}})
		case p.Accept("."):
			name := p.take("the name of a member", TokenWord, TokenName)
			value = p.call(at, "field", value, p.textNode(at, name))
			value.label = name
		default:
			return value
		}
	}
}

// subscript reads [i] or [from:to], after the first bracket.
func (p *Parser) subscript(at int, array *Node) *Node {
	name, args := "index", []*Node{array, p.literal(at, constantInt(sdo.Integer, 1))}
	if !p.Is(":") {
		args[1] = p.Expression()
	}
	if p.Accept(":") {
		name, args = "slice", append(args, p.literal(at, constantInt(sdo.Integer, math.MaxInt32)))
		if !p.Is("]") {
			args[2] = p.Expression()
		}
	}
	p.Expect("]")
	n := p.call(at, name, args...)
	n.label = array.ColumnName()
	return n
}

// sqlNumber gives the narrowest of an int4, a bigint and a decimal.
func (p *Parser) sqlNumber(at int, text string) *term {
	if v, err := strconv.ParseInt(text, 10, 64); err == nil {
		t := constantInt(sdo.Integer, v)
		if v == int64(int32(v)) {
			t.class = ClassInt4
		}
		return t
	}
	value := &sdo.Column{Type: sdo.Decimal}
	if !value.AppendDecimal([]byte(text)) {
		p.Fail(at, "the number %.40s has too many digits", text)
	}
	return constant(value)
}

func (p *Parser) sqlPrimary() *Node {
	t := p.Token
	switch t.Kind {
	case TokenText:
		p.Advance()
		return p.textNode(t.At, t.Text)
	case TokenNumber:
		p.Advance()
		return p.literal(t.At, p.sqlNumber(t.At, t.Text))
	case TokenParameter:
		p.Advance()
		return p.placed(t.At, &Node{Kind: KindParameter, Name: t.Text})
	case TokenWord:
		if n := p.sqlSpecial(); n != nil {
			n.Start, n.End = t.At, p.last
			return n
		}
	}
	switch {
	case p.Accept("("):
		return p.bracketed(t.At)
	case p.Is(":") && wordLength(p.source[t.End:]) > 0:
		name := p.source[t.End:][:wordLength(p.source[t.End:])]
		p.skipTo(t.End + len(name))
		return p.placed(t.At, &Node{Kind: KindParameter, Name: name})
	case !p.AtIdentifier() && !p.Is("left", "(") && !p.Is("right", "("):
		p.Unexpected("a value")
	}
	return p.nameOrCall()
}

// bracketed reads a subquery, a row or an expression, after its opening bracket.
func (p *Parser) bracketed(at int) *Node {
	if p.AtQuery() {
		return p.subquery(at, &Node{Name: "scalar"})
	}
	values := p.Expressions()
	p.Expect(")")
	if len(values) > 1 {
		return p.named(at, "row", values...)
	}
	values[0].Start, values[0].End = at, p.last
	return values[0]
}

// subquery completes a node with the query that comes next, and reads the closing bracket.
func (p *Parser) subquery(at int, n *Node) *Node {
	if p.Subquery == nil {
		p.Fail(at, "a subquery cannot stand here")
	}
	p.Nested(func() { n.Query = p.Subquery(p) })
	p.Expect(")")
	n.Kind = KindSubquery
	if n.Name == "exists" || n.Name == "array" {
		n.label = n.Name
	}
	return p.placed(at, n)
}

// AtQuery reports, after an opening bracket, whether a query fills the brackets.
// So it is true of "(SELECT 1) UNION SELECT 2)", and false of "(SELECT 1) + 2)".
func (p *Parser) AtQuery() bool {
	ahead, open := *p, 0
	for open <= maxNesting && ahead.Accept("(") {
		open++
	}
	if !ahead.IsOne("select", "with", "table") && !ahead.Is("values", "(") {
		return false
	}
	for depth := open; open > 0 && ahead.Token.Kind != TokenEnd; {
		closes := ahead.Is(")")
		depth += int(truth(ahead.Is("(")) - truth(closes))
		ahead.Advance()
		if closes && depth < open {
			open = depth
			if !ahead.IsOne(")", "union", "intersect", "except", "order", "limit", "offset", "fetch") {
				return false
			}
		}
	}
	return true
}

// nameOrCall reads names joined by dots, and what makes them a star or a call.
func (p *Parser) nameOrCall() *Node {
	at, quoted := p.Token.At, p.Token.Kind == TokenName
	path := []string{p.take("a name", TokenWord, TokenName)}
	for p.Accept(".") {
		if p.Accept("*") {
			return p.placed(at, &Node{Kind: KindStar, Path: path})
		}
		quoted = p.Token.Kind == TokenName
		path = append(path, p.take("a name", TokenWord, TokenName))
	}
	if !p.Accept("(") {
		return p.placed(at, &Node{Kind: KindName, Name: strings.Join(path, "."), Path: path, Quoted: quoted})
	}
	if len(path) == 2 && (path[0] == "public" || path[0] == "pg_catalog") {
		path = path[1:]
	}
	return p.sqlCall(at, strings.Join(path, "."))
}

// Expressions reads one or more, with commas between them.
func (p *Parser) Expressions() (list []*Node) {
	for more := true; more; more = p.Accept(",") {
		list = append(list, p.Expression())
	}
	return list
}

// AtIdentifier reports whether the next token can name a column, table or alias in SQL.
func (p *Parser) AtIdentifier() bool {
	return p.Token.Kind == TokenName || p.Token.Kind == TokenWord && !IsReserved(p.Token.Text)
}

// Identifier reads a name that is quoted or is no reserved word. An error says that wanted is missing.
func (p *Parser) Identifier(wanted string) string {
	if !p.AtIdentifier() {
		p.Unexpected(wanted)
	}
	return p.take(wanted, TokenWord, TokenName)
}

// IsReserved reports whether a word in lower case must be quoted to be a name in SQL.
func IsReserved(word string) bool { return strings.Contains(reservedWords, " "+word+" ") }

const reservedWords = " all analyse analyze and any array as asc asymmetric both case cast check collate column constraint" +
	" create cross current_date current_time current_timestamp default deferrable desc distinct do else end except false" +
	" fetch for foreign from full grant group having ilike in initially inner intersect into is isnull join lateral leading" +
	" left like limit localtime localtimestamp natural not notnull null offset on only or order outer overlaps placing" +
	" primary references returning right select similar some symmetric table tablesample then to trailing true union" +
	" unique using variadic verbose when where window with "
