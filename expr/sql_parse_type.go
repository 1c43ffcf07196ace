package expr

import (
	"fmt"
	"strconv"
	"strings"

	"cartouche/internal/suggest"
	"cartouche/nls"
	"cartouche/sdo"
)

// writtenType is a type as SQL names it.
type writtenType struct {
	Type
	// name is PostgreSQL's own for it, and sizes are the numbers in brackets after it.
	name  string
	sizes []int64
}

// sqlTypes has each type's names, of which the first is PostgreSQL's own.
var sqlTypes = []struct {
	names string
	Type
}{
	{" text name ", Type{Type: sdo.Text}},
	{" varchar ", Type{Type: sdo.Text}},
	{" bpchar char character ", Type{Type: sdo.Text}},
	{" int2 smallint ", int4Type},
	{" int4 int integer ", int4Type},
	{" int8 bigint ", Type{Type: sdo.Integer}},
	{" float4 real ", Type{Type: sdo.Real, Class: ClassFloat4}},
	{" float8 float double ", Type{Type: sdo.Real}},
	{" numeric decimal dec ", Type{Type: sdo.Decimal}},
	{" bool boolean ", Type{Type: sdo.Boolean}},
	{" date ", Type{Type: sdo.Date}},
	{" timestamp ", Type{Type: sdo.Timestamp}},
	{" timestamptz ", Type{Type: sdo.Instant}},
	{" time ", timeType},
	{" interval ", IntervalType},
	{" json ", Type{Type: sdo.JSON}},
	{" jsonb ", jsonbType},
	{" bytea ", Type{Type: sdo.Binary}},
	{" geometry ", Type{Type: sdo.Shape}},
	{" geography ", Type{Type: sdo.Shape, Class: ClassGeography}},
	{" box2d ", Type{Type: sdo.Shape, Class: ClassBox}},
}

var (
	int4Type  = Type{Type: sdo.Integer, Class: ClassInt4}
	timeType  = Type{Type: sdo.Integer, Class: ClassTime}
	jsonbType = Type{Type: sdo.JSON, Class: ClassJSONB}
)

func sqlType(name string) (writtenType, bool) {
	spaced := " " + name + " "
	for _, t := range sqlTypes {
		if strings.Contains(t.names, spaced) {
			own, _, _ := strings.Cut(t.names[1:], " ")
			return writtenType{Type: t.Type, name: own}, true
		}
	}
	return writtenType{}, false
}

// TypeName reads a type, such as "double precision", "text[]" or "geometry(Point, 4326)".
// If it has a precision, as numeric(8,2) has, round gives a value that precision. Lengths are passed over.
func (p *Parser) TypeName() (t Type, round func(*Node) *Node) {
	at := p.Token.At
	written := p.typeName()
	if t = written.Type; written.sizes == nil || t.IsGeometry() || t.Type == sdo.Text || t.Type == sdo.Real {
		return t, nil
	}
	operand := p.Mark(at)
	cast := p.sqlCast(at, operand, written)
	return t, func(value *Node) *Node {
		rounded := cast.Rewrite(func(n *Node) *Node {
			if n == operand {
				return Cast(value, t)
			}
			return nil
		})
		rounded.source, rounded.Start, rounded.At, rounded.End = value.source, value.Start, value.At, value.End
		return rounded
	}
}

func (p *Parser) typeName() writtenType {
	_ = p.Accept("public", ".") || p.Accept("pg_catalog", ".")
	at := p.Token.At
	name := p.take("a type", TokenWord, TokenName)
	if name == "double" {
		p.Expect("precision")
	} else if strings.HasPrefix(name, "char") && p.Accept("varying") {
		name = "varchar"
	}
	t, known := sqlType(name)
	if !known {
		check(position{p.source, at}, noSuchType(name))
	}
	if p.Accept("(") {
		p.typeModifiers(&t)
	} else if strings.HasPrefix(name, "char") {
		t.sizes = []int64{1}
	}
	switch {
	case name == "float" && len(t.sizes) > 0 && t.sizes[0] <= 24:
		t, _ = sqlType("float4")
	case name == "timestamp" && p.Accept("with", "time", "zone"):
		t.Type, t.name = Type{Type: sdo.Instant}, "timestamptz"
	case name == "time" && p.Is("with", "time"):
		p.Fail(at, "a time of day with a zone is not supported: use timestamptz")
	case name == "time" || name == "timestamp":
		p.Accept("without", "time", "zone")
	}
	if p.Accept("[", "]") || p.Accept("array") {
		t.Type, t.sizes = ArrayOf(t.Type), nil
	}
	return t
}

func noSuchType(name string) error {
	var names []string
	for _, t := range sqlTypes {
		names = append(names, strings.Fields(t.names)...)
	}
	err := fmt.Errorf("the type %.40q is not supported", name)
	if nearest := suggest.Nearest(name, names); nearest != "" {
		return nls.Errorf(nls.DidYouMean, err, nearest)
	}
	return err
}

// typeModifiers reads sizes, or a kind of geometry and an SRID, up to the closing bracket.
func (p *Parser) typeModifiers(t *writtenType) {
	for more := true; more; more = p.Accept(",") {
		if t.IsGeometry() && p.Token.Kind != TokenNumber {
			p.take("a kind of geometry", TokenWord, TokenName, TokenText)
			continue
		}
		at := p.Token.At
		sign := p.AcceptOne("-")
		size, err := strconv.ParseInt(sign+p.take("a number", TokenNumber), 10, 32)
		if err != nil {
			p.Fail(at, "the size of a type is a whole number")
		}
		if t.sizes = append(t.sizes, size); t.IsGeometry() && size > 0 {
			t.CRS, err = SystemOfSRID(size)
			check(position{p.source, at}, err)
		}
	}
	p.Expect(")")
}

// sqlCast converts a value, and then cuts or rounds it to the sizes of the type.
func (p *Parser) sqlCast(at int, value *Node, to writtenType) *Node {
	n := p.call(at, "cast", value, p.literal(at, null(to.Type.Type).as(to.Type)))
	size := func(k int) *Node { return p.literal(at, constantInt(sdo.Integer, append(to.sizes, 0)[k])) }
	switch {
	case to.name == "int2" && to.Class != ClassArray:
		n = p.call(at, "as smallint", n)
	case len(to.sizes) == 0:
	case to.name == "varchar":
		n = p.call(at, "left", n, size(0))
	case to.name == "bpchar": // its trailing blanks count for nothing
		n = p.call(at, "rtrim", p.call(at, "left", n, size(0)))
	case to.name == "numeric":
		n = p.call(at, "as numeric", n, size(0), size(1))
	case to.IsTime() || to.Class == ClassTime || to.Class == ClassInterval:
		n = p.call(at, "as rounded time", n, size(0))
	}
	n.label, n.weakLabel = to.name, true
	if value.hasOwnName() {
		n.label, n.weakLabel = value.ColumnName(), false
	}
	return n
}

// typedLiteral reads a form such as DATE '2024-12-31' or INTERVAL '3' DAY, if that comes next.
func (p *Parser) typedLiteral() *Node {
	at, word := p.Token.At, p.Token.Text
	if _, isType := sqlType(word); !isType {
		return nil
	}
	if p.Peek().Kind != TokenText && !p.Is("double", "precision") && !p.Is(word, "with", "time") && !p.Is(word, "without", "time") {
		return nil
	}
	to := p.typeName()
	textAt := p.Token.At
	text := p.take("quoted text", TokenText)
	if to.Class != ClassInterval {
		return p.sqlCast(at, p.textNode(textAt, text), to)
	}
	if unit := p.AcceptOne("year", "month", "day", "hour", "minute", "second"); unit != "" {
		if _, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err != nil || p.Is("to") || unit != "second" && strings.Contains(text, ".") {
			p.Fail(at, "this form of INTERVAL is not supported: put the units in the text, as in INTERVAL '1 day 2 hours'")
		}
		text += " " + unit
	}
	return p.sqlCast(at, p.textNode(textAt, text), to)
}
