package expr

import (
	"strconv"
	"strings"

	"cartouche/sdo"
)

// The grammar of CQL2 and of Oracle's SQL strings descends from the loosest operator to the tightest.

// Expression reads one expression.
func (p *Parser) Expression() *Node {
	return p.nested(func() *Node {
		return p.series("or", func() *Node { return p.series("and", p.negation) })
	})
}

// series makes one call of all the operands, so that a long run is not deep.
func (p *Parser) series(operator string, operand func() *Node) *Node {
	args := []*Node{operand()}
	for p.Accept(operator) {
		args = append(args, operand())
	}
	if len(args) == 1 {
		return args[0]
	}
	return p.call(args[0].At, operator, args...)
}

func (p *Parser) negation() *Node {
	if at := p.Token.At; p.Accept("not") {
		return p.call(at, "not", p.nested(p.negation))
	}
	if p.dialect == PostgreSQL {
		return p.sqlOperators(bindsIs)
	}
	return p.predicate()
}

func (p *Parser) predicate() *Node {
	left, at := p.concatenation(), p.Token.At
	if sign := p.AcceptOne("=", "==", "<>", "!=", "^=", "<", "<=", ">", ">="); sign != "" {
		return p.call(at, sign, left, p.concatenation())
	}
	var test *Node
	is := p.Accept("is")
	negated := p.Accept("not")
	switch {
	case is:
		test = p.identity(at, left)
	case p.Accept("in"):
		p.Expect("(")
		test = p.call(at, "in", p.arguments(left)...)
	case p.Accept("between"):
		low := p.concatenation()
		p.Expect("and")
		test = p.call(at, "between", left, low, p.concatenation())
	case p.Is("like") || p.Is("ilike"):
		name := p.AcceptOne("like", "ilike")
		args := []*Node{left, p.concatenation()}
		if p.Accept("escape") {
			args = append(args, p.primary())
		}
		test = p.call(at, name, args...)
	case negated:
		p.Unexpected("IN, BETWEEN or LIKE")
	default:
		return left
	}
	if negated {
		return p.call(at, "not", test)
	}
	return test
}

// identity reads what follows IS or IS NOT.
func (p *Parser) identity(at int, left *Node) *Node {
	switch {
	case p.Is("true") || p.Is("false"):
		return p.call(at, "is", left, p.primary())
	case p.Accept("distinct"):
		p.Expect("from")
		return p.call(at, "not", p.call(at, "is", left, p.concatenation()))
	}
	p.Expect("null")
	return p.call(at, "is null", left)
}

func (p *Parser) concatenation() *Node { return p.series("||", p.sum) }
func (p *Parser) sum() *Node           { return p.chain(p.product, "+", "-") }
func (p *Parser) product() *Node       { return p.chain(p.signed, "*", "/", "%", "div") }

func (p *Parser) chain(operand func() *Node, signs ...string) *Node {
	left := operand()
	for {
		at, sign := p.Token.At, ""
		if sign = p.AcceptOne(signs...); sign == "" {
			return left
		}
		left = p.call(at, sign, left, operand())
	}
}

func (p *Parser) signed() *Node {
	at := p.Token.At
	if sign := p.AcceptOne("-", "+"); sign != "" {
		// The least integer can only be read with its sign.
		if sign == "-" && p.Token.Kind == TokenNumber && p.Token.Text == "9223372036854775808" {
			p.Token.Text = sign + p.Token.Text
			return p.primary()
		}
		return p.call(at, "unary "+sign, p.nested(p.signed))
	}
	base := p.primary()
	for p.Is("::") || p.Is("->") || p.Is("->>") {
		at := p.Token.At
		if sign := p.AcceptOne("::", "->", "->>"); sign == "::" {
			base = p.cast(base)
		} else if p.Accept("-") {
			base = p.call(at, sign, base, p.call(at, "unary -", p.primary()))
		} else {
			base = p.call(at, sign, base, p.primary())
		}
	}
	if at := p.Token.At; p.Accept("^") {
		return p.call(at, "power", base, p.nested(p.signed))
	}
	return base
}

func (p *Parser) primary() *Node {
	t := p.Token
	if p.Accept("(") {
		inner := p.Expression()
		p.Expect(")")
		inner.Start, inner.End = t.At, p.last
		return inner
	}
	p.take("a value", TokenText, TokenNumber, TokenName, TokenWord, TokenParameter)
	switch t.Kind {
	case TokenText:
		return p.textNode(t.At, t.Text)
	case TokenNumber:
		return p.literal(t.At, p.number(t.At, t.Text))
	case TokenName:
		return p.placed(t.At, &Node{Kind: KindName, Name: t.Text, Quoted: true})
	case TokenParameter:
		if p.source[t.At] == ':' { // a field of a control file
			return p.placed(t.At, &Node{Kind: KindName, Name: t.Text, Quoted: true})
		}
		return p.placed(t.At, &Node{Kind: KindParameter, Name: t.Text})
	}
	word := strings.ToLower(t.Text)
	if n := p.special(t.At, word); n != nil {
		n.Start, n.End = t.At, p.last
		return n
	}
	if p.Accept("(") {
		return p.call(t.At, word, p.arguments()...)
	}
	return p.placed(t.At, &Node{Kind: KindName, Name: t.Text})
}

func (p *Parser) number(at int, text string) *term {
	if v, err := strconv.ParseInt(text, 10, 64); err == nil {
		return constantInt(sdo.Integer, v)
	}
	v, err := strconv.ParseFloat(text, 64)
	if err != nil || !finite(v) {
		p.Fail(at, "%.40q is not a number", text)
	}
	return writtenReal(v, text)
}

// arguments reads up to the closing bracket, and appends to args.
func (p *Parser) arguments(args ...*Node) []*Node {
	for more := !p.Is(")"); more; more = p.Accept(",") {
		args = append(args, p.Expression())
	}
	p.Expect(")")
	return args
}
