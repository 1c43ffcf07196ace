package xlsx

import (
	"bytes"
	"html"
	"unicode/utf8"
)

// readPlain reads rows as spreadsheet programs spell them, several times as fast as
// readAny, which is the reference. It reports false at anything else: prefixes,
// comments, rich text, single quotes, or space between tags.
func (p *parser) readPlain(data []byte) bool {
	s := plainScanner{data: data, ok: utf8.Valid(data)}
	for s.skipSpace(); s.ok && p.err == nil && s.at < len(data); s.skipSpace() {
		var c cellXML
		s.expect("<row")
		reference, isEmpty := s.attributes(&c)
		p.startRow(number(reference))
		for !isEmpty && s.ok && !s.accept("</row>") {
			s.cell(&c)
			p.add(&c)
		}
		p.endRow()
	}
	return s.ok
}

type plainScanner struct {
	data   []byte
	at     int
	ok     bool
	inline []byte
}

func (s *plainScanner) skipSpace() {
	for s.at < len(s.data) && s.data[s.at] <= ' ' {
		s.at++
	}
}

func (s *plainScanner) accept(text string) bool {
	if end := s.at + len(text); end <= len(s.data) && string(s.data[s.at:end]) == text {
		s.at = end
		return true
	}
	return false
}

func (s *plainScanner) expect(text string) {
	if !s.accept(text) {
		s.ok = false
	}
}

// attributes reads to the end of a start tag. It returns r, and puts s and t in c.
func (s *plainScanner) attributes(c *cellXML) (reference []byte, isEmpty bool) {
	data, i := s.data, s.at
	for i < len(data) && data[i] == ' ' {
		name := i + 1
		for i = name; i < len(data) && data[i] >= '0' && data[i] != '=' && data[i] != '>'; i++ {
		}
		if i == name {
			continue
		} else if i+1 >= len(data) || data[i] != '=' || data[i+1] != '"' {
			s.ok = false
			return nil, true
		}
		from := i + 2
		for i = from; i < len(data) && data[i] != '"' && data[i] != '&'; i++ {
		}
		if i == len(data) || data[i] == '&' {
			s.ok = false
			return nil, true
		}
		if from == name+3 {
			switch data[name] {
			case 'r':
				reference = data[from:i]
			case 's':
				c.style = number(data[from:i])
			case 't':
				c.kind = data[from:i]
			}
		}
		i++
	}
	s.at = i
	if s.accept(">") {
		return reference, false
	}
	s.expect("/>")
	return reference, true
}

// text reads up to the next tag.
func (s *plainScanner) text() []byte {
	rest, isEscaped := s.data[s.at:], false
	for i, c := range rest {
		switch {
		case c > '&' && c != '<':
		case c == '<' && isEscaped:
			s.at += i
			return []byte(html.UnescapeString(string(rest[:i])))
		case c == '<':
			s.at += i
			return rest[:i]
		case c == '&':
			isEscaped = true
			s.ok = s.ok && isReference(rest[i:])
		case c == '\r':
			s.ok = false
		}
	}
	s.ok = false
	return nil
}

// isReference reports whether text starts with one of the references that programs write.
func isReference(text []byte) bool {
	name, _, _ := bytes.Cut(text[:min(len(text), 8)], []byte(";"))
	switch string(name) {
	case "&amp", "&lt", "&gt", "&quot", "&apos", "&#10", "&#xA":
		return true
	}
	return false
}

func (s *plainScanner) cell(c *cellXML) {
	*c = cellXML{style: -1}
	s.expect("<c")
	reference, isEmpty := s.attributes(c)
	c.column = columnOf(reference)
	if isEmpty {
		return
	}
	if c.hasFormula = s.accept("<f"); c.hasFormula {
		if _, isEmpty := s.attributes(new(cellXML)); !isEmpty {
			s.text()
			s.expect("</f>")
		}
	}
	switch {
	case s.accept("<v>"):
		c.value = s.text()
		s.expect("</v>")
	case s.accept("<is><t"):
		if _, isEmpty := s.attributes(new(cellXML)); isEmpty {
			s.ok = false
		}
		s.inline = appendUnescaped(s.inline[:0], s.text())
		c.value, c.isInline = s.inline, true
		s.expect("</t></is>")
	default:
		s.accept("<v/>")
	}
	s.expect("</c>")
}
