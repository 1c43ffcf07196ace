package control

import (
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
)

type tokenKind uint8

const (
	endToken  tokenKind = iota
	wordToken           // a keyword, a name or digits
	singleToken
	doubleToken
	hexToken
	symbolToken
)

type token struct {
	kind tokenKind
	text string // without its quotes, but with its backslashes
	at   int
}

// lexer reads one token ahead and no further, since data may follow.
type lexer struct {
	text    string
	decoder *encoding.Decoder // nil for UTF-8
	token   token
	pos     int // where the token ends
}

const whitespace = " \t\r\n\f\v"

func inWord(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '_' || c == '$' || c == '#' || c >= utf8.RuneSelf
}

func (l *lexer) advance() {
	rest := strings.TrimLeft(l.text[l.pos:], whitespace)
	for strings.HasPrefix(rest, "--") {
		_, rest, _ = strings.Cut(rest, "\n")
		rest = strings.TrimLeft(rest, whitespace)
	}
	l.pos = len(l.text) - len(rest)
	l.token = token{at: l.pos}
	switch {
	case rest == "" || rest == "\x1a": // DOS editors end a file so
	case rest[0] == '\'':
		l.token.kind, l.token.text = singleToken, l.decode(l.quoted())
	case rest[0] == '"':
		l.token.kind, l.token.text = doubleToken, l.decode(l.quoted())
	case len(rest) > 1 && rest[0]|0x20 == 'x' && (rest[1] == '\'' || rest[1] == '"'):
		l.pos++
		digits := l.quoted()
		bytes, err := hex.DecodeString(strings.Repeat("0", len(digits)%2) + digits)
		if err != nil {
			fail(l.token.at, "%.40q is not hexadecimal", digits)
		}
		l.token.kind, l.token.text = hexToken, string(bytes)
	case inWord(rest[0]):
		for l.pos < len(l.text) && inWord(l.text[l.pos]) {
			l.pos++
		}
		l.token.kind, l.token.text = wordToken, l.decode(l.text[l.token.at:l.pos])
	default:
		size := 1
		if pair := rest[:min(2, len(rest))]; pair == "!=" || pair == "<>" || pair == "^=" {
			size = 2
		}
		l.token.kind, l.token.text, l.pos = symbolToken, rest[:size], l.pos+size
	}
}

func (l *lexer) decode(text string) string {
	if l.decoder != nil {
		decoded, err := l.decoder.String(text)
		check(l.token.at, err)
		return decoded
	}
	if !utf8.ValidString(text) {
		fail(l.token.at,
			"this is not UTF-8: name the control file's character set in NLS_LANG, as in NLS_LANG=.WE8MSWIN1252")
	}
	return text
}

// quoted reads up to the closing quote.
func (l *lexer) quoted() string {
	start, quote := l.pos+1, l.text[l.pos]
	for l.pos = start; l.pos < len(l.text); l.pos++ {
		if c := l.text[l.pos]; c == '\\' || c == '\'' && quote == c && strings.HasPrefix(l.text[l.pos:], "''") {
			l.pos++
		} else if c == quote {
			l.pos++
			return l.text[start : l.pos-1]
		}
	}
	fail(start-1, "the quote %c is never closed", quote)
	return ""
}

// unescaped returns a quoted token's text. A backslash stands for itself except
// before a quote or another backslash and, if controls is set, in \t and its kin.
func (t token) unescaped(controls bool) string {
	pairs := []string{`\\`, `\`, `\'`, `'`, `\"`, `"`}
	if t.kind == singleToken {
		pairs = append(pairs, "''", "'")
	}
	if controls {
		pairs = append(pairs, `\t`, "\t", `\n`, "\n", `\r`, "\r", `\f`, "\f", `\v`, "\v")
	}
	return strings.NewReplacer(pairs...).Replace(t.text)
}

// here returns where the token starts. Unlike a field, a call is sure to be
// evaluated before the calls to its right.
func (l *lexer) here() int { return l.token.at }

func (l *lexer) isQuoted() bool { return l.token.kind == singleToken || l.token.kind == doubleToken }

// is reports whether the token is one of the keywords, in any letter case, or symbols.
func (l *lexer) is(words ...string) bool {
	for _, word := range words {
		if (l.token.kind == wordToken || l.token.kind == symbolToken) && strings.EqualFold(l.token.text, word) {
			return true
		}
	}
	return false
}

// acceptOne returns the word that it accepted, or "".
func (l *lexer) acceptOne(words ...string) string {
	for _, word := range words {
		if l.is(word) {
			l.advance()
			return word
		}
	}
	return ""
}

func (l *lexer) accept(words ...string) bool { return l.acceptOne(words...) != "" }

func (l *lexer) expect(words ...string) string {
	word := l.acceptOne(words...)
	if word == "" {
		l.unexpected(strings.Join(strings.Fields(strings.ToUpper(strings.Join(words, " "))), " or "))
	}
	return word
}

func (l *lexer) unexpected(wanted string) {
	if l.token.kind == endToken {
		fail(l.token.at, "expected %s, but the file ends", wanted)
	}
	fail(l.token.at, "expected %s, not %.40q", wanted, l.text[l.token.at:l.pos])
}

// refuse fails at a clause that is SQL*Loader's but not supported.
func (l *lexer) refuse(advice string, words ...string) {
	if l.is(words...) {
		fail(l.token.at, "%s is not supported: %s", strings.ToUpper(l.token.text), advice)
	}
}

// number reads an integer from low to high.
func (l *lexer) number(low, high int64) int64 {
	at, sign := l.here(), l.acceptOne("-", "+")
	n, err := strconv.ParseInt(sign+l.token.text, 10, 64)
	if l.token.kind != wordToken || err != nil {
		l.unexpected("a whole number")
	}
	if n < low || n > high {
		fail(at, "%d is out of range: it must be from %d to %d", n, low, high)
	}
	l.advance()
	return n
}

// name reads a name. It is in lower case, unless it is quoted and has both cases.
func (l *lexer) name(wanted string) string {
	name := l.token.text
	switch {
	case l.isQuoted() && name != "":
		if name = l.token.unescaped(false); name == strings.ToUpper(name) {
			name = strings.ToLower(name)
		}
	case l.token.kind == wordToken:
		name = strings.ToLower(name)
	default:
		l.unexpected(wanted)
	}
	l.advance()
	return name
}

func (l *lexer) dottedName(wanted string) string {
	name := l.name(wanted)
	for l.accept(".") {
		name += "." + l.name(wanted)
	}
	return name
}

// word reads quoted text, or else all up to a blank or one of the stops.
func (l *lexer) word(wanted, stops string) string {
	text := l.token.unescaped(false)
	if !l.isQuoted() {
		rest := l.text[l.token.at:]
		if end := strings.IndexAny(rest, whitespace+stops); end >= 0 {
			rest = rest[:end]
		}
		if rest == "" {
			l.unexpected(wanted)
		}
		text, l.pos = l.decode(rest), l.token.at+len(rest)
	}
	l.advance()
	return text
}

func (l *lexer) literal() literal {
	value := literal{l.token.text, l.token.kind == hexToken}
	if l.isQuoted() {
		value.text = l.token.unescaped(true)
	} else if !value.isHex {
		l.unexpected("text in quotes, or X'hex'")
	}
	l.advance()
	return value
}

func (l *lexer) delimiter() literal {
	at, value := l.here(), l.literal()
	if value.text == "" {
		fail(at, "a delimiter cannot be empty")
	}
	return value
}
