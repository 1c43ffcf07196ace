package expr

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// TokenKind says what a Token is.
type TokenKind uint8

// The kinds of token.
const (
	TokenEnd       TokenKind = iota
	TokenWord                // a keyword, a function or a column; in lower case in SQL
	TokenName                // quoted, so certainly no keyword
	TokenText                // 'text'
	TokenNumber              // digits
	TokenSymbol              // an operator or punctuation
	TokenParameter           // $1, $name or :name
)

// Token is the bytes from At to End of the source.
type Token struct {
	Kind TokenKind
	// Text is without quotes, or a parameter's sign.
	Text    string
	At, End int
}

// Advance goes to the next token. The parser reads no further than that, since the rest of a list
// may be a column's name that no rule of ours allows.
func (p *Parser) Advance() {
	p.last = p.Token.End
	if p.dialect == PostgreSQL {
		p.advanceInSQL()
		return
	}
	at := skipSpace(p.source, p.last)
	p.Token = Token{At: at, End: at}
	rest := p.source[at:]
	first, size := utf8.DecodeRuneInString(rest)
	switch {
	case rest == "":
	case first == '\'':
		p.Token.Kind, p.Token.Text = TokenText, p.quoted()
	case isDigit(rest, 0) || first == '.' && isDigit(rest, 1):
		p.digits()
	case startsName(rest):
		p.name()
	case (first == ':' || first == '$') && (startsName(rest[1:]) || isDigit(rest, 1)):
		p.Token.End++
		p.name()
		p.Token.Kind = TokenParameter
	default:
		switch rest[:min(2, len(rest))] {
		case "<=", ">=", "<>", "!=", "^=", "==", "||", "::", "->":
			size = 2
		}
		if strings.HasPrefix(rest, "->>") {
			size = 3
		}
		p.Token.Kind, p.Token.Text = TokenSymbol, rest[:size]
		p.Token.End += size
	}
}

// skipTo goes to the first token from an offset on.
func (p *Parser) skipTo(offset int) {
	p.Token.End = offset
	p.Advance()
}

func isDigit(s string, i int) bool { return i < len(s) && '0' <= s[i] && s[i] <= '9' }

func startsName(s string) bool {
	r, _ := utf8.DecodeRuneInString(s)
	return r == '"' || r == '_' || unicode.IsLetter(r)
}

func (p *Parser) sees(set string) bool {
	return p.Token.End < len(p.source) && strings.IndexByte(set, p.source[p.Token.End]) >= 0
}

// quoted reads up to the closing quote. A doubled quote stands for itself.
func (p *Parser) quoted() string {
	start, quote := p.Token.End, p.source[p.Token.End:p.Token.End+1]
	for p.sees(quote) {
		length := strings.Index(p.source[p.Token.End+1:], quote)
		if length < 0 {
			p.Fail(start, "the quote %s is never closed", quote)
		}
		p.Token.End += length + 2
	}
	return strings.ReplaceAll(p.source[start+1:p.Token.End-1], quote+quote, quote)
}

func (p *Parser) digits() {
	digits := func() {
		for isDigit(p.source, p.Token.End) {
			p.Token.End++
		}
	}
	digits()
	if p.sees(".") {
		p.Token.End++
		digits()
	}
	if mark := p.Token.End; p.sees("eE") {
		p.Token.End++
		if p.sees("+-") {
			p.Token.End++
		}
		if !isDigit(p.source, p.Token.End) {
			p.Token.End = mark
		}
		digits()
	}
	p.Token.Kind, p.Token.Text = TokenNumber, p.source[p.Token.At:p.Token.End]
}

// name reads parts joined by dots. As in CQL2, a bare part may hold a colon.
func (p *Parser) name() {
	p.Token.Kind = TokenWord
	var name strings.Builder
	for p.Token.End < len(p.source) {
		rest := p.source[p.Token.End:]
		r, size := utf8.DecodeRuneInString(rest)
		if r == '"' && (name.Len() == 0 || p.source[p.Token.End-1] == '.') {
			p.Token.Kind = TokenName
			name.WriteString(p.quoted())
			if !p.sees(".") {
				break
			}
			continue
		}
		if !inName(r) || strings.HasPrefix(rest, "::") {
			break
		}
		name.WriteRune(r)
		p.Token.End += size
	}
	p.Token.Text = name.String()
}

func inName(r rune) bool {
	return unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) || strings.ContainsRune("_.:$#", r)
}
