package syntax

import (
	"strings"

	"cartouche/expr"
)

// tables reads what follows FROM.
func (p parser) tables() Table {
	all := p.joins()
	for p.Is(",") {
		at := p.position()
		p.Advance()
		all = &Join{Left: all, Right: p.joins(), Position: at}
	}
	return all
}

func (p parser) atJoin() bool {
	return p.IsOne("join", "cross", "natural", "inner", "left", "right", "full")
}

func (p parser) joins() (table Table) {
	p.Nested(func() {
		table = p.table()
		for p.atJoin() {
			table = p.join(table)
		}
	})
	return table
}

func (p parser) join(left Table) *Join {
	j := &Join{Left: left, Position: p.position()}
	if p.Accept("cross") {
		p.Expect("join")
		j.Right = p.table()
		return j
	}
	j.Natural = p.Accept("natural")
	switch p.AcceptOne("inner", "left", "right", "full") {
	case "left":
		j.Kind = Left
	case "right":
		j.Kind = Right
	case "full":
		j.Kind = Full
	}
	if j.Kind != Inner {
		p.Accept("outer")
	}
	p.Expect("join")
	if j.Natural {
		j.Right = p.table()
		return j
	}
	j.Right = p.joins() // a JOIN b JOIN c ON … ON … joins b and c first
	switch {
	case p.Accept("on"):
		j.On = p.Expression()
	case p.Accept("using"):
		j.Using = bracketed(p, p.identifier)
		if p.Is("as") {
			p.Fail(p.Token.At, "an alias after USING is not supported")
		}
	default:
		p.Unexpected("ON or USING")
	}
	return j
}

func (p parser) table() Table {
	lateral := p.Accept("lateral")
	p.refuse("rows", "from")
	switch {
	case p.atQuery():
		p.Advance()
		query := p.query()
		p.Expect(")")
		return &Derived{Query: query, Lateral: lateral, Alias: p.alias()}
	case p.atCall():
		return &Function{Call: p.Expression(), Ordinality: p.Accept("with", "ordinality"), Alias: p.alias()}
	case lateral:
		p.Unexpected("a subquery or a function after LATERAL")
	case p.Accept("("):
		join, ok := p.joins().(*Join)
		if !ok {
			p.Unexpected("JOIN")
		}
		p.Expect(")")
		join.Alias = p.alias()
		return join
	}
	named := &Named{Name: p.tableName(), Alias: p.alias()}
	if p.Accept("tablesample") {
		named.Percent = p.sample()
	}
	return named
}

// sample reads what follows TABLESAMPLE. Both methods pick single rows.
func (p parser) sample() *expr.Node {
	if p.AcceptOne("bernoulli", "system") == "" {
		p.Unexpected("BERNOULLI or SYSTEM")
	}
	p.Expect("(")
	percent := p.Expression()
	p.Expect(")")
	p.refuse("repeatable")
	return percent
}

// atCall reports whether a function's name, perhaps with its schema, and a bracket are next.
func (p parser) atCall() bool {
	ahead := parser{new(*p.Parser)}
	for ahead.Token.Kind == expr.TokenWord || ahead.Token.Kind == expr.TokenName {
		ahead.Advance()
		if !ahead.Accept(".") {
			return ahead.Is("(")
		}
	}
	return false
}

func (p parser) tableName() TableName {
	p.Accept("only")
	name := TableName{Position: p.position()}
	if p.Token.Kind == expr.TokenText {
		name.Name, name.File = p.Token.Text, true
		p.Advance()
		return name
	}
	parts := []string{p.identifier().Name}
	for p.Accept(".") {
		parts = append(parts, p.label().Name)
	}
	name.Name = parts[0]
	if len(parts) > 1 {
		name.Schema, name.Name = parts[0], strings.Join(parts[1:], ".")
	}
	return name
}

func (p parser) alias() Alias {
	switch {
	case p.Accept("as"):
		return Alias{p.identifier(), p.columnNames()}
	case p.AtIdentifier() && !p.Is("set"):
		return Alias{p.bareAlias(), p.columnNames()}
	}
	return Alias{}
}
