package expr

import (
	"slices"
	"strings"
)

// maxNesting bounds the height of a tree, and so every recursion over it.
const maxNesting = 200

// Parser reads tokens and expressions. Package sql builds its statements with it.
// A method that meets a fault does not return: Read returns the error.
//
// A copy of a Parser is a bookmark, to look ahead with or to go back to.
type Parser struct {
	// Token is the one that comes next.
	Token Token
	// Subquery reads a query within an expression, after the opening bracket and up to the closing
	// one. What it returns is kept in Node.Query. If it is nil, there are no subqueries.
	Subquery func(*Parser) any

	source  string
	dialect Dialect
	last    int // where the token before ended
	depth   int
}

// Read calls read with a parser at the start of a text. Its error is an *Error.
func Read(text string, d Dialect, read func(*Parser)) error {
	return attempt(func() { read(newParser(text, 0, d)) })
}

// Parse reads a text that is one expression. Its error is an *Error.
func Parse(text string, d Dialect) (n *Node, err error) {
	err = Read(text, d, func(p *Parser) {
		whole := p.Expression()
		if p.Token.Kind != TokenEnd {
			p.Unexpected("an operator")
		}
		n = whole
	})
	return n, err
}

func newParser(source string, from int, d Dialect) *Parser {
	p := &Parser{source: source, dialect: d}
	p.skipTo(from)
	return p
}

// Is reports whether the next tokens are these keywords, in any letter case, or symbols.
func (p *Parser) Is(words ...string) bool {
	t := p.Token
	if t.Kind != TokenWord && t.Kind != TokenSymbol || !strings.EqualFold(t.Text, words[0]) {
		return false
	}
	if len(words) == 1 {
		return true
	}
	ahead := *p
	ahead.Advance()
	return ahead.Is(words[1:]...)
}

// IsOne reports whether the next token is any of these.
func (p *Parser) IsOne(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return p.Is(word) })
}

// Accept is Is, and goes past the tokens if they are there.
func (p *Parser) Accept(words ...string) bool {
	if !p.Is(words...) {
		return false
	}
	for range words {
		p.Advance()
	}
	return true
}

// AcceptOne accepts any one of the words, and returns it or else "".
func (p *Parser) AcceptOne(words ...string) string {
	for _, word := range words {
		if p.Accept(word) {
			return word
		}
	}
	return ""
}

// Expect is Accept, but fails if the tokens are not there.
func (p *Parser) Expect(words ...string) {
	for _, word := range words {
		if !p.Accept(word) {
			p.Unexpected(strings.ToUpper(word))
		}
	}
}

// Peek returns the token after the next.
func (p *Parser) Peek() Token {
	ahead := *p
	ahead.Advance()
	return ahead.Token
}

// Last returns the offset at which the last token that was passed ends.
func (p *Parser) Last() int { return p.last }

// take returns the text of the token, which must be of one of the kinds.
func (p *Parser) take(wanted string, kinds ...TokenKind) string {
	t := p.Token
	if !slices.Contains(kinds, t.Kind) {
		p.Unexpected(wanted)
	}
	p.Advance()
	return t.Text
}

// Unexpected fails at the next token, and says what should stand there.
func (p *Parser) Unexpected(wanted string) {
	switch {
	case p.Token.Kind == TokenSymbol && strings.ContainsAny(p.Token.Text, "‘’“”"):
		p.Fail(p.Token.At, `%s is a typographic quote: text goes between two ', and a name between two "`, p.Token.Text)
	case p.Token.Kind != TokenEnd:
		p.Fail(p.Token.At, "expected %s, not %.40q", wanted, p.source[p.Token.At:p.Token.End])
	case p.Subquery != nil:
		p.Fail(p.Token.At, "expected %s, but the statement ends", wanted)
	}
	p.Fail(p.Token.At, "expected %s, but the expression ends", wanted)
}

// Fail ends the reading with an error at a byte offset.
func (p *Parser) Fail(at int, format string, args ...any) {
	fail(position{p.source, at}, format, args...)
}

// Mark returns a node that stands for nothing but the text from an offset to the last token, so
// that its Errorf can point there later.
func (p *Parser) Mark(at int) *Node { return p.placed(at, &Node{Kind: KindName}) }

// Nested calls read, and fails if calls of it go too deep.
func (p *Parser) Nested(read func()) {
	p.depth++
	checkNesting(position{p.source, p.Token.At}, p.depth)
	read()
	p.depth--
}

func (p *Parser) nested(read func() *Node) (n *Node) {
	p.Nested(func() { n = read() })
	return n
}

func checkNesting(at position, depth int) {
	if depth > maxNesting {
		fail(at, "the expression is nested more than %d deep", maxNesting)
	}
}

// placed gives a node its position, once its last token has been passed.
func (p *Parser) placed(at int, n *Node) *Node {
	n.source, n.Start, n.At, n.End = p.source, at, at, max(at, p.last)
	for _, arg := range n.Args {
		n.Start, n.height = min(n.Start, arg.Start), max(n.height, arg.height+1)
		n.size += arg.size + 1
	}
	if n.size > maxTerms+10*len(p.source) { // a comparison of rows repeats their members
		p.Fail(at, "the expression is too large")
	}
	checkNesting(n.position(), n.height)
	return n
}

func (p *Parser) call(at int, name string, args ...*Node) *Node {
	return p.placed(at, Call(name, args...))
}

func (p *Parser) literal(at int, value *term) *Node { return p.placed(at, &Node{literal: value}) }

func (p *Parser) textNode(at int, text string) *Node { return p.literal(at, quotedText(text)) }
