package syntax

import "cartouche/expr"

// Type is a column's type as it was written.
type Type struct {
	expr.Type
	Text  string
	round func(*expr.Node) *expr.Node
}

// Rounds reports whether the type has a precision, as numeric(8,2) and timestamp(0) have.
func (t Type) Rounds() bool { return t.round != nil }

// ParseType reads a type, such as "numeric(8,2)".
func ParseType(text string) (t Type, err error) {
	err = expr.Read(text, expr.PostgreSQL, func(tokens *expr.Parser) { t = parser{tokens}.columnType() })
	return t, err
}

func (p parser) columnType() (t Type) {
	if p.IsOne("serial", "bigserial", "smallserial", "serial4", "serial8") {
		p.Fail(p.Token.At, "SERIAL is not supported: every row has the id sdo_gid, and row_number() numbers those of a query")
	}
	at := p.Token.At
	t.Type, t.round = p.TypeName()
	t.Text = p.Mark(at).Text()
	return t
}

// Assign returns a value as a column of the type holds it. Text is never cut to a length.
func (t Type) Assign(value *expr.Node) *expr.Node {
	if t.Rounds() {
		return t.round(value)
	}
	return expr.Cast(value, t.Type)
}
