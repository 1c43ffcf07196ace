package expr

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// operatorSigns are what PostgreSQL makes operators of.
const operatorSigns = "+-*/<>=~!@#%^&|`?"

// advanceInSQL reads a token by PostgreSQL's rules.
func (p *Parser) advanceInSQL() {
	at := p.skipComments(p.last)
	p.Token = Token{At: at, End: at}
	rest := p.source[at:]
	switch {
	case rest == "":
	case rest[0] == '\'':
		p.Token.Kind, p.Token.Text = TokenText, p.continued(p.quoted)
	case strings.HasPrefix(rest, "E'") || strings.HasPrefix(rest, "e'"):
		p.Token.End++
		p.Token.Kind, p.Token.Text = TokenText, p.continued(p.escaped)
	case rest[0] == '"':
		p.Token.Kind, p.Token.Text = TokenName, p.quoted()
		if p.Token.Text == "" {
			p.Fail(at, "a name cannot be empty: text goes in single quotes")
		}
	case isDigit(rest, 0) || rest[0] == '.' && isDigit(rest, 1):
		p.digits()
		if wordLength(p.source[p.Token.End:]) > 0 {
			p.Fail(at, "a letter follows the number %s with no space", p.Token.Text)
		}
	case wordLength(rest) > 0:
		p.word(rest)
	case rest[0] == '$':
		p.dollar(rest)
	default:
		p.Token.Kind, p.Token.Text = TokenSymbol, rest[:symbolLength(rest)]
		p.Token.End += len(p.Token.Text)
	}
}

func (p *Parser) skipComments(at int) int {
	for {
		at = skipSpace(p.source, at)
		switch rest := p.source[at:]; {
		case strings.HasPrefix(rest, "\ufeff"):
			at += len("\ufeff")
		case strings.HasPrefix(rest, "--"):
			length := strings.IndexAny(rest, "\r\n")
			if length < 0 {
				return len(p.source)
			}
			at += length
		case strings.HasPrefix(rest, "/*"):
			at = p.commentEnd(at)
		default:
			return at
		}
	}
}

// commentEnd finds the end of a comment, in which others may nest.
func (p *Parser) commentEnd(start int) int {
	for at, open := start, 0; at+1 < len(p.source); at++ {
		switch p.source[at : at+2] {
		case "/*":
			open++
			at++
		case "*/":
			open--
			at++
		}
		if open == 0 {
			return at + 1
		}
	}
	p.Fail(start, "the comment is never closed")
	return 0
}

// wordLength measures the letters, digits and underscores at the start of text, if no digit is first.
func wordLength(text string) int {
	for at, r := range text {
		if r != '_' && !unicode.IsLetter(r) && (at == 0 || !unicode.In(r, unicode.Digit, unicode.Mark)) {
			return at
		}
	}
	return len(text)
}

// word folds only the letters of ASCII, as PostgreSQL does.
func (p *Parser) word(rest string) {
	length := wordLength(rest)
	for length < len(rest) && (rest[length] == '$' || isDigit(rest, length)) {
		length += 1 + wordLength(rest[length+1:])
	}
	if after := rest[length:]; length == 1 &&
		(strings.Contains("bBxX", rest[:1]) && strings.HasPrefix(after, "'") || strings.Contains("uU", rest[:1]) && strings.HasPrefix(after, "&'")) {
		p.Fail(p.Token.At, "bit strings and U& strings are not supported")
	}
	p.Token.Kind, p.Token.End = TokenWord, p.Token.At+length
	p.Token.Text = strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf {
			return unicode.ToLower(r)
		}
		return r
	}, rest[:length])
}

// dollar reads a parameter, or text between two marks such as $$ or $tag$.
func (p *Parser) dollar(rest string) {
	length := 1 + wordLength(rest[1:])
	if strings.HasPrefix(rest[length:], "$") {
		mark := rest[:length+1]
		text, _, closed := strings.Cut(rest[len(mark):], mark)
		if !closed {
			p.Fail(p.Token.At, "the quote %s is never closed", mark)
		}
		p.Token.Kind, p.Token.Text = TokenText, text
		p.Token.End += len(text) + 2*len(mark)
		return
	}
	for isDigit(rest, length) {
		length++
	}
	if length == 1 {
		p.Fail(p.Token.At, "a parameter is written $1 or $name")
	}
	p.Token.Kind, p.Token.Text = TokenParameter, rest[1:length]
	p.Token.End += length
}

// symbolLength measures an operator or a mark. An operator ends before a comment, and ends in + or -
// only if it has a sign that standard SQL lacks: so a<-1 is a < -1.
func symbolLength(text string) int {
	length := 0
	for length < len(text) && strings.IndexByte(operatorSigns, text[length]) >= 0 &&
		!strings.HasPrefix(text[length:], "--") && !strings.HasPrefix(text[length:], "/*") {
		if length++; length > maxNesting {
			break
		}
	}
	switch {
	case strings.HasPrefix(text, "::") || strings.HasPrefix(text, ":="):
		return 2
	case length == 0:
		_, length = utf8.DecodeRuneInString(text)
	case !strings.ContainsAny(text[:length], "~!@#%^&|`?"):
		length = max(len(strings.TrimRight(text[:length], "+-")), 1)
	}
	return length
}

// continued joins pieces of quoted text that only a line break parts.
func (p *Parser) continued(piece func() string) string {
	var text strings.Builder
	for {
		text.WriteString(piece())
		next := skipSpace(p.source, p.Token.End)
		if !strings.HasPrefix(p.source[next:], "'") || !strings.Contains(p.source[p.Token.End:next], "\n") {
			return text.String()
		}
		p.Token.End = next
	}
}

// escaped reads the quoted part of E'…', in which a backslash escapes.
func (p *Parser) escaped() string {
	var text []byte
	for at := p.Token.End + 1; at < len(p.source); {
		switch rest := p.source[at:]; {
		case strings.HasPrefix(rest, "''"):
			text, at = append(text, '\''), at+2
		case rest[0] == '\'':
			if !utf8.Valid(text) || strings.Contains(view(text), "\x00") {
				p.Fail(p.Token.At, "the escapes do not make UTF-8 text")
			}
			p.Token.End = at + 1
			return string(text)
		case rest[0] == '\\' && len(rest) > 1:
			var length int
			text, length = p.appendEscape(text, rest[1:])
			at += 1 + length
		default:
			text, at = append(text, rest[0]), at+1
		}
	}
	p.Fail(p.Token.At, "the quote ' is never closed")
	return ""
}

// appendEscape appends what the text after a backslash starts with, and returns how long that is.
func (p *Parser) appendEscape(dst []byte, text string) ([]byte, int) {
	digits := func(text string, most, base int) (value uint64, n int) {
		for ; n < min(most, len(text)); n++ {
			longer, err := strconv.ParseUint(text[:n+1], base, 32)
			if err != nil {
				break
			}
			value = longer
		}
		return value, n
	}
	if i := strings.IndexByte("bfnrt", text[0]); i >= 0 {
		return append(dst, "\b\f\n\r\t"[i]), 1
	}
	if value, n := digits(text, 3, 8); n > 0 {
		return append(dst, byte(value)), n
	}
	if value, n := digits(text[1:], 2, 16); text[0] == 'x' && n > 0 {
		return append(dst, byte(value)), 1 + n
	}
	if i := strings.IndexByte("uU", text[0]); i >= 0 {
		value, n := digits(text[1:], 4<<i, 16)
		if n < 4<<i || !utf8.ValidRune(rune(value)) {
			p.Fail(p.Token.At, `a character is escaped as \u00e9 or \U0001f30d`)
		}
		return utf8.AppendRune(dst, rune(value)), 1 + n
	}
	return append(dst, text[0]), 1
}
