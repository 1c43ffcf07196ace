package expr

import (
	"strconv"
	"strings"

	"cartouche/sdo"
)

// maxNesting bounds the height of a tree, and so every recursion over it.
const maxNesting = 200

// node is a literal, a column or a call. An operator is a call by its sign.
type node struct {
	at      int
	literal *term
	name    string
	call    bool
	quoted  bool
	args    []*node
	height  int
}

func newCall(at int, name string, args ...*node) *node {
	n := &node{at: at, name: name, call: true, args: args}
	for _, arg := range args {
		n.height = max(n.height, arg.height+1)
	}
	checkNesting(at, n.height)
	return n
}

func checkNesting(at, depth int) {
	if depth > maxNesting {
		fail(at, "the expression is nested more than %d deep", maxNesting)
	}
}

func textNode(at int, text string) *node { return &node{at: at, literal: constantText(text)} }

// parser descends from the loosest operator to the tightest.
type parser struct {
	lexer
	depth int
}

func newParser(source string, from int) *parser {
	p := &parser{lexer: lexer{source: source, pos: from}}
	p.advance()
	return p
}

func (p *parser) nested(parse func() *node) *node {
	p.depth++
	checkNesting(p.token.at, p.depth)
	n := parse()
	p.depth--
	return n
}

func (p *parser) expression() *node {
	return p.nested(func() *node {
		return p.series("or", func() *node { return p.series("and", p.negation) })
	})
}

// series makes one call of all the operands, so that a long run is not deep.
func (p *parser) series(operator string, operand func() *node) *node {
	args := []*node{operand()}
	for p.accept(operator) {
		args = append(args, operand())
	}
	if len(args) == 1 {
		return args[0]
	}
	return newCall(args[0].at, operator, args...)
}

func (p *parser) negation() *node {
	if at := p.token.at; p.accept("not") {
		return newCall(at, "not", p.nested(p.negation))
	}
	return p.predicate()
}

func (p *parser) predicate() *node {
	left, at := p.concatenation(), p.token.at
	if sign := p.acceptOne("=", "==", "<>", "!=", "^=", "<", "<=", ">", ">="); sign != "" {
		return newCall(at, sign, left, p.concatenation())
	}
	var test *node
	is := p.accept("is")
	negated := p.accept("not")
	switch {
	case is:
		test = p.identity(at, left)
	case p.accept("in"):
		p.expect("(")
		test = newCall(at, "in", p.arguments(left)...)
	case p.accept("between"):
		low := p.concatenation()
		p.expect("and")
		test = newCall(at, "between", left, low, p.concatenation())
	case p.is("like") || p.is("ilike"):
		name := p.acceptOne("like", "ilike")
		args := []*node{left, p.concatenation()}
		if p.accept("escape") {
			args = append(args, p.primary())
		}
		test = newCall(at, name, args...)
	case negated:
		p.unexpected("IN, BETWEEN or LIKE")
	default:
		return left
	}
	if negated {
		return newCall(at, "not", test)
	}
	return test
}

// identity reads what follows IS or IS NOT.
func (p *parser) identity(at int, left *node) *node {
	switch {
	case p.is("true") || p.is("false"):
		return newCall(at, "is", left, p.primary())
	case p.accept("distinct"):
		p.expect("from")
		return newCall(at, "not", newCall(at, "is", left, p.concatenation()))
	}
	p.expect("null")
	return newCall(at, "is null", left)
}

func (p *parser) concatenation() *node { return p.series("||", p.sum) }
func (p *parser) sum() *node           { return p.chain(p.product, "+", "-") }
func (p *parser) product() *node       { return p.chain(p.signed, "*", "/", "%", "div") }

func (p *parser) chain(operand func() *node, signs ...string) *node {
	left := operand()
	for {
		at, sign := p.token.at, ""
		if sign = p.acceptOne(signs...); sign == "" {
			return left
		}
		left = newCall(at, sign, left, operand())
	}
}

func (p *parser) signed() *node {
	at := p.token.at
	if sign := p.acceptOne("-", "+"); sign != "" {
		// The least integer can only be read with its sign.
		if sign == "-" && p.token.kind == tokenNumber && p.token.text == "9223372036854775808" {
			p.token.text = sign + p.token.text
			return p.primary()
		}
		return newCall(at, "unary "+sign, p.nested(p.signed))
	}
	base := p.primary()
	for p.is("::") || p.is("->") || p.is("->>") {
		at := p.token.at
		if sign := p.acceptOne("::", "->", "->>"); sign == "::" {
			base = p.cast(base)
		} else if p.accept("-") {
			base = newCall(at, sign, base, newCall(at, "unary -", p.primary()))
		} else {
			base = newCall(at, sign, base, p.primary())
		}
	}
	if at := p.token.at; p.accept("^") {
		return newCall(at, "power", base, p.nested(p.signed))
	}
	return base
}

func (p *parser) primary() *node {
	if p.accept("(") {
		inner := p.expression()
		p.expect(")")
		return inner
	}
	t := p.token
	p.take("a value", tokenText, tokenNumber, tokenName, tokenWord)
	switch t.kind {
	case tokenText:
		return textNode(t.at, t.text)
	case tokenNumber:
		return &node{at: t.at, literal: parseNumber(t.at, t.text)}
	case tokenName:
		return &node{at: t.at, name: t.text, quoted: true}
	}
	word := strings.ToLower(t.text)
	if n := p.special(t.at, word); n != nil {
		return n
	}
	if p.accept("(") {
		return newCall(t.at, word, p.arguments()...)
	}
	return &node{at: t.at, name: t.text}
}

func parseNumber(at int, text string) *term {
	if v, err := strconv.ParseInt(text, 10, 64); err == nil {
		return constantInt(sdo.Integer, v)
	}
	v, err := strconv.ParseFloat(text, 64)
	if err != nil || !finite(v) {
		fail(at, "%.40q is not a number", text)
	}
	return writtenReal(v, text)
}

// arguments reads up to the closing bracket, and appends to args.
func (p *parser) arguments(args ...*node) []*node {
	for more := !p.is(")"); more; more = p.accept(",") {
		args = append(args, p.expression())
	}
	p.expect(")")
	return args
}
