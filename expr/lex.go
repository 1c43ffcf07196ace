package expr

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	tokenEnd    tokenKind = iota
	tokenWord             // a keyword, a function or a column
	tokenName             // quoted or bound, so certainly a column
	tokenText             // 'text'
	tokenNumber           // digits
	tokenSymbol           // an operator or punctuation
)

type token struct {
	kind tokenKind
	text string // without its quotes
	at   int
}

// lexer reads one token ahead. It reads no further, since the rest of a list
// may be a column's name that no rule of ours allows.
type lexer struct {
	source string
	token  token
	pos    int // where the token ends
	last   int // where the one before it ended
}

func (l *lexer) advance() {
	l.last = l.pos
	rest := strings.TrimLeftFunc(l.source[l.pos:], unicode.IsSpace)
	l.pos = len(l.source) - len(rest)
	l.token = token{at: l.pos}
	first, size := utf8.DecodeRuneInString(rest)
	switch {
	case rest == "":
	case first == '\'':
		l.token.kind, l.token.text = tokenText, l.quoted()
	case isDigit(rest, 0) || first == '.' && isDigit(rest, 1):
		l.number()
	case startsName(rest):
		l.name()
	case first == ':' && (startsName(rest[1:]) || isDigit(rest, 1)):
		l.pos++
		l.name()
		l.token.kind = tokenName
	default:
		switch rest[:min(2, len(rest))] {
		case "<=", ">=", "<>", "!=", "^=", "==", "||", "::", "->":
			size = 2
		}
		if strings.HasPrefix(rest, "->>") {
			size = 3
		}
		l.token.kind, l.token.text = tokenSymbol, rest[:size]
		l.pos += size
	}
}

func isDigit(s string, i int) bool { return i < len(s) && '0' <= s[i] && s[i] <= '9' }

func startsName(s string) bool {
	r, _ := utf8.DecodeRuneInString(s)
	return r == '"' || r == '_' || unicode.IsLetter(r)
}

func (l *lexer) sees(set string) bool {
	return l.pos < len(l.source) && strings.IndexByte(set, l.source[l.pos]) >= 0
}

// quoted reads up to the closing quote. A doubled quote stands for itself.
func (l *lexer) quoted() string {
	start, quote := l.pos, l.source[l.pos:l.pos+1]
	for l.sees(quote) {
		length := strings.Index(l.source[l.pos+1:], quote)
		if length < 0 {
			fail(start, "the quote %s is never closed", quote)
		}
		l.pos += length + 2
	}
	return strings.ReplaceAll(l.source[start+1:l.pos-1], quote+quote, quote)
}

func (l *lexer) number() {
	digits := func() {
		for isDigit(l.source, l.pos) {
			l.pos++
		}
	}
	if digits(); l.sees(".") {
		l.pos++
		digits()
	}
	if mark := l.pos; l.sees("eE") {
		if l.pos++; l.sees("+-") {
			l.pos++
		}
		if !isDigit(l.source, l.pos) {
			l.pos = mark
		}
		digits()
	}
	l.token.kind, l.token.text = tokenNumber, l.source[l.token.at:l.pos]
}

// name reads parts joined by dots. As in CQL2, a bare part may hold a colon.
func (l *lexer) name() {
	l.token.kind = tokenWord
	var name strings.Builder
	for l.pos < len(l.source) {
		rest := l.source[l.pos:]
		r, size := utf8.DecodeRuneInString(rest)
		if r == '"' && (name.Len() == 0 || l.source[l.pos-1] == '.') {
			l.token.kind = tokenName
			name.WriteString(l.quoted())
			if !l.sees(".") {
				break
			}
			continue
		}
		inName := unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) || strings.ContainsRune("_.:$#", r)
		if !inName || strings.HasPrefix(rest, "::") {
			break
		}
		name.WriteRune(r)
		l.pos += size
	}
	l.token.text = name.String()
}

// is reports whether the token is a keyword, in any letter case, or a symbol.
func (l *lexer) is(word string) bool {
	return (l.token.kind == tokenWord || l.token.kind == tokenSymbol) && strings.EqualFold(l.token.text, word)
}

func (l *lexer) accept(word string) bool {
	found := l.is(word)
	if found {
		l.advance()
	}
	return found
}

// acceptOne returns the word that it accepted, or "".
func (l *lexer) acceptOne(words ...string) string {
	for _, word := range words {
		if l.accept(word) {
			return word
		}
	}
	return ""
}

func (l *lexer) expect(word string) {
	if !l.accept(word) {
		l.unexpected(strings.ToUpper(word))
	}
}

// take returns the text of the token, which must be of one of the kinds.
func (l *lexer) take(wanted string, kinds ...tokenKind) string {
	t := l.token
	for _, kind := range kinds {
		if t.kind == kind {
			l.advance()
			return t.text
		}
	}
	l.unexpected(wanted)
	return ""
}

func (l *lexer) unexpected(wanted string) {
	if l.token.kind == tokenEnd {
		fail(l.token.at, "expected %s, but the expression ends", wanted)
	}
	fail(l.token.at, "expected %s, not %.40q", wanted, l.source[l.token.at:l.pos])
}
