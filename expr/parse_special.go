package expr

import (
	"strings"

	"cartouche/sdo"
)

// special reads a form with a syntax of its own, after its first word. It
// returns nil if the word is only the name of a column or a function here.
func (p *parser) special(at int, word string) *node {
	switch word {
	case "null":
		return &node{at: at, literal: untypedNull()}
	case "true", "false":
		return &node{at: at, literal: constantInt(sdo.Boolean, truth(word == "true"))}
	case "case":
		return p.cases(at)
	case "date", "timestamp":
		if p.token.kind == tokenText {
			return newCall(at, word, p.primary())
		}
	case "interval":
		if p.token.kind == tokenText {
			return p.period(at)
		}
	case "cast":
		if p.accept("(") {
			value := p.expression()
			p.expect("as")
			value = p.cast(value)
			p.expect(")")
			return value
		}
	case "extract":
		if p.accept("(") {
			part := p.take("YEAR, MONTH, DAY, HOUR, MINUTE or SECOND", tokenWord)
			p.expect("from")
			return newCall(at, strings.ToLower(part), p.arguments()...)
		}
	case "trim":
		if p.accept("(") {
			return p.trim(at)
		}
	case "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon", "geometrycollection":
		return p.wkt(at, word)
	}
	return nil
}

// cases gives conditions and results by turns, and then the result of ELSE.
func (p *parser) cases(at int) *node {
	var subject *node
	if !p.is("when") {
		subject = p.expression()
	}
	p.expect("when")
	var args []*node
	for more := true; more; more = p.accept("when") {
		args = append(args, p.expression())
		p.expect("then")
		args = append(args, p.expression())
	}
	if p.accept("else") {
		args = append(args, p.expression())
	}
	p.expect("end")
	if subject != nil {
		return newCall(at, "case of", append([]*node{subject}, args...)...)
	}
	return newCall(at, "case", args...)
}

func (p *parser) cast(value *node) *node {
	at := p.token.at
	name := p.take("a type", tokenWord)
	p.accept("precision")
	cast := newCall(at, "cast", value, textNode(at, name))
	if (strings.EqualFold(name, "numeric") || strings.EqualFold(name, "decimal")) && p.accept("(") {
		sizes := p.arguments() // a decimal has no limit, so only the scale matters
		return newCall(at, "round", append([]*node{cast}, sizes[min(1, len(sizes)):]...)...)
	}
	return cast
}

// period reads SQL's INTERVAL '3' DAY and PostgreSQL's INTERVAL '3 days'.
func (p *parser) period(at int) *node {
	count, unit, whole := strings.Cut(strings.TrimSpace(p.take("text", tokenText)), " ")
	if !whole {
		unit = p.take("a unit such as DAY", tokenWord)
	}
	unit = strings.TrimSuffix(strings.ToLower(strings.TrimSpace(unit)), "s")
	return newCall(at, "period", &node{at: at, literal: parseNumber(at, count)}, textNode(at, unit))
}

// trim reads TRIM(text, set) and TRIM(LEADING set FROM text).
func (p *parser) trim(at int) *node {
	name := "trim"
	switch p.acceptOne("leading", "trailing", "both") {
	case "leading":
		name = "ltrim"
	case "trailing":
		name = "rtrim"
	}
	if p.accept("from") {
		return newCall(at, name, p.arguments()...)
	}
	first := p.expression()
	if p.accept("from") {
		return newCall(at, name, append(p.arguments(), first)...)
	}
	p.accept(",")
	return newCall(at, name, p.arguments(first)...)
}

// wkt finds where a geometry literal ends, and leaves the reading to package sdo.
func (p *parser) wkt(at int, word string) *node {
	ahead := p.lexer
	ahead.acceptOne("z", "m", "zm")
	if !ahead.accept("empty") {
		if !ahead.accept("(") {
			return nil
		}
		for open := 1; open > 0; ahead.advance() {
			switch {
			case ahead.token.kind == tokenEnd:
				ahead.unexpected(")")
			case ahead.is(",") && word == "point":
				return nil // the function point(x, y)
			case ahead.is("("):
				open++
			case ahead.is(")"):
				open--
			}
		}
	}
	p.lexer = ahead
	return newCall(at, "geomfromtext", textNode(at, p.source[at:p.last]))
}
