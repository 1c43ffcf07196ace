package syntax

import (
	"fmt"
	"iter"
	"strings"

	"cartouche/expr"
	"cartouche/internal/suggest"
)

// Position is a place in a script. The zero value is none.
type Position struct{ mark *expr.Node }

// Errorf returns an error that points to the place.
func (p Position) Errorf(format string, args ...any) error {
	if p.mark == nil {
		return fmt.Errorf(format, args...)
	}
	return p.mark.Errorf(format, args...)
}

// Column returns a reference to a column, whose errors point to the place.
func (p Position) Column(name string) *expr.Node {
	n := *p.mark
	n.Name, n.Path = name, []string{name}
	return &n
}

// Statements reads statements that semicolons part, up to the first error, which is an *expr.Error.
// It leaves out those that have nothing to do here, such as BEGIN, ANALYZE and CREATE INDEX.
func Statements(text string) iter.Seq2[Statement, error] {
	return func(yield func(Statement, error) bool) {
		err := expr.Read(text, expr.PostgreSQL, func(tokens *expr.Parser) {
			tokens.Subquery = func(tokens *expr.Parser) any { return parser{tokens}.query() }
			parser{tokens}.statements(yield)
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

// Parse returns all the Statements of a text.
func Parse(text string) (statements []Statement, _ error) {
	for statement, err := range Statements(text) {
		if err != nil {
			return nil, err
		}
		statements = append(statements, statement)
	}
	return statements, nil
}

func (p parser) statements(yield func(Statement, error) bool) {
	for p.Token.Kind != expr.TokenEnd {
		if p.Accept(";") {
			continue
		}
		if p.Is(`\`) {
			p.Fail(p.Token.At, "psql's own commands are not supported")
		}
		statements := p.statement()
		if !p.atEnd() {
			p.refuseMisspelt(p.Token)
			p.Unexpected("the end of the statement")
		}
		for _, statement := range statements {
			if !yield(statement, nil) {
				return
			}
		}
	}
}

// parser has a method for each rule of the grammar. One that meets a fault does not return.
type parser struct{ *expr.Parser }

func (p parser) atEnd() bool { return p.Token.Kind == expr.TokenEnd || p.Is(";") }

func (p parser) position() Position { return Position{p.Mark(p.Token.At)} }

// refuse fails if the next words are those of a feature that is not supported.
func (p parser) refuse(words ...string) {
	if p.Is(words...) {
		p.Fail(p.Token.At, "%s is not supported", strings.ToUpper(strings.Join(words, " ")))
	}
}

// list reads one or more items that commas part.
func list[T any](p parser, item func() T) []T {
	items := []T{item()}
	for p.Accept(",") {
		items = append(items, item())
	}
	return items
}

// bracketed is list, within brackets.
func bracketed[T any](p parser, item func() T) []T {
	p.Expect("(")
	items := list(p, item)
	p.Expect(")")
	return items
}

func (p parser) identifier() Identifier {
	if p.Token.Kind == expr.TokenWord && !p.AtIdentifier() {
		p.Fail(p.Token.At, "expected a name, not the keyword %s: as a name, it goes in double quotes", strings.ToUpper(p.Token.Text))
	}
	return p.label()
}

// label is identifier where even a keyword is a name, as after AS.
func (p parser) label() Identifier {
	if p.Token.Kind != expr.TokenWord && p.Token.Kind != expr.TokenName {
		p.Unexpected("a name")
	}
	name := Identifier{p.Token.Text, p.position()}
	p.Advance()
	return name
}

// bareAlias reads one with no AS. If what follows cannot, it may be a keyword that is misspelt.
func (p parser) bareAlias() Identifier {
	token := p.Token
	alias := p.label()
	if p.AtIdentifier() && !p.IsOne("set", "qualify") || p.Token.Kind == expr.TokenNumber || p.Token.Kind == expr.TokenText {
		p.refuseMisspelt(token)
	}
	return alias
}

// refuseMisspelt fails if a token is nearly a keyword that starts a clause.
func (p parser) refuseMisspelt(token expr.Token) {
	clauses := strings.Fields("from where group having order limit offset union except intersect join inner left right cross")
	nearest := suggest.Nearest(token.Text, clauses)
	if token.Kind == expr.TokenWord && nearest != "" && nearest != token.Text {
		p.Fail(token.At, "%.80q is not a keyword; did you mean %s?", token.Text, strings.ToUpper(nearest))
	}
}

// columnNames reads names in brackets, if there are any.
func (p parser) columnNames() []Identifier {
	if !p.Is("(") {
		return nil
	}
	return bracketed(p, p.identifier)
}

// after returns the expression that follows a keyword, or nil if that is not next.
func (p parser) after(keyword string) *expr.Node {
	if !p.Accept(keyword) {
		return nil
	}
	return p.Expression()
}

// skipBrackets goes past an opening bracket, and all up to its closing one.
func (p parser) skipBrackets() {
	p.Expect("(")
	for open := 1; open > 0; p.Advance() {
		switch {
		case p.atEnd():
			p.Unexpected(")")
		case p.Is("("):
			open++
		case p.Is(")"):
			open--
		}
	}
}

// atQuery reports whether a query in brackets is next.
func (p parser) atQuery() bool {
	ahead := *p.Parser
	return ahead.Accept("(") && ahead.AtQuery()
}
