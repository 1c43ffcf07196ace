package expr

import (
	"strings"

	"cartouche/sdo"
)

// special reads a form with a syntax of its own, after its first word. It
// returns nil if the word is only the name of a column or a function here.
func (p *Parser) special(at int, word string) *Node {
	switch word {
	case "null":
		return p.literal(at, untypedNull())
	case "true", "false":
		return p.literal(at, constantInt(sdo.Boolean, truth(word == "true")))
	case "case":
		return p.cases(at)
	case "date", "timestamp":
		if p.Token.Kind == TokenText {
			return p.call(at, word, p.primary())
		}
	case "interval":
		if p.Token.Kind == TokenText {
			return p.period(at)
		}
	case "cast":
		if p.Accept("(") {
			value := p.Expression()
			p.Expect("as")
			value = p.cast(value)
			p.Expect(")")
			return value
		}
	case "extract":
		if p.Accept("(") {
			part := p.take("YEAR, MONTH, DAY, HOUR, MINUTE or SECOND", TokenWord)
			p.Expect("from")
			return p.call(at, strings.ToLower(part), p.arguments()...)
		}
	case "trim":
		if p.Accept("(") {
			return p.trim(at)
		}
	case "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon", "geometrycollection":
		return p.wkt(at, word)
	}
	return nil
}

// cases gives conditions and results by turns, and then the result of ELSE.
func (p *Parser) cases(at int) *Node {
	var subject *Node
	if !p.Is("when") {
		subject = p.Expression()
	}
	p.Expect("when")
	var args []*Node
	for more := true; more; more = p.Accept("when") {
		args = append(args, p.Expression())
		p.Expect("then")
		args = append(args, p.Expression())
	}
	if p.Accept("else") {
		args = append(args, p.Expression())
	}
	p.Expect("end")
	if subject != nil {
		return p.call(at, "case of", append([]*Node{subject}, args...)...)
	}
	return p.call(at, "case", args...)
}

func (p *Parser) cast(value *Node) *Node {
	at := p.Token.At
	name := p.take("a type", TokenWord)
	p.Accept("precision")
	cast := p.call(at, "cast", value, p.textNode(at, name))
	if (strings.EqualFold(name, "numeric") || strings.EqualFold(name, "decimal")) && p.Accept("(") {
		sizes := p.arguments() // a decimal has no limit, so only the scale matters
		return p.call(at, "round", append([]*Node{cast}, sizes[min(1, len(sizes)):]...)...)
	}
	return cast
}

// period reads SQL's INTERVAL '3' DAY and PostgreSQL's INTERVAL '3 days'.
func (p *Parser) period(at int) *Node {
	count, unit, whole := strings.Cut(strings.TrimSpace(p.take("text", TokenText)), " ")
	if !whole {
		unit = p.take("a unit such as DAY", TokenWord)
	}
	unit = strings.TrimSuffix(strings.ToLower(strings.TrimSpace(unit)), "s")
	return p.call(at, "period", p.literal(at, p.number(at, count)), p.textNode(at, unit))
}

// trim reads TRIM(text, set) and TRIM(LEADING set FROM text).
func (p *Parser) trim(at int) *Node {
	name := "trim"
	switch p.AcceptOne("leading", "trailing", "both") {
	case "leading":
		name = "ltrim"
	case "trailing":
		name = "rtrim"
	}
	if p.Accept("from") {
		return p.call(at, name, p.arguments()...)
	}
	first := p.Expression()
	if p.Accept("from") {
		return p.call(at, name, append(p.arguments(), first)...)
	}
	p.Accept(",")
	return p.call(at, name, p.arguments(first)...)
}

// wkt finds where a geometry literal ends, and leaves the reading to package sdo.
func (p *Parser) wkt(at int, word string) *Node {
	ahead := *p
	ahead.AcceptOne("z", "m", "zm")
	if !ahead.Accept("empty") {
		if !ahead.Accept("(") {
			return nil
		}
		for open := 1; open > 0; ahead.Advance() {
			switch {
			case ahead.Token.Kind == TokenEnd:
				ahead.Unexpected(")")
			case ahead.Is(",") && word == "point":
				return nil // the function point(x, y)
			case ahead.Is("("):
				open++
			case ahead.Is(")"):
				open--
			}
		}
	}
	*p = ahead
	return p.call(at, "geomfromtext", p.textNode(at, p.source[at:p.last]))
}
