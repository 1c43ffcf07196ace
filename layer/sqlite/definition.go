package sqlite

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// tokenPattern matches a comment, a name, a string or a mark of punctuation.
var tokenPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)/\*.*?\*/|--[^\n]*|(?:"[^"]*")+|(?:'[^']*')+|` + "(?:`[^`]*`)+" +
		`|\[[^\]]*\]|[\w$[:^ascii:]]+|\S`)
})

// token is a word of a statement, and where it ends there.
type token struct {
	text string
	end  int
}

func (t token) isComment() bool {
	return strings.HasPrefix(t.text, "/*") || strings.HasPrefix(t.text, "--")
}

func (t token) is(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(t.text, word) })
}

// name returns the token without its quotes.
func (t token) name() string {
	if quote := t.text[:1]; strings.Contains("\"'`[", quote) && len(t.text) > 1 {
		return strings.ReplaceAll(t.text[1:len(t.text)-1], quote+quote, quote)
	}
	return t.text
}

// listOf splits the first list in parentheses of a CREATE TABLE or CREATE INDEX
// statement at its commas. No item starts with a comment.
func listOf(sql string) (items [][]token, rest []token) {
	depth := 0
	for _, span := range tokenPattern().FindAllStringIndex(sql, -1) {
		t := token{sql[span[0]:span[1]], span[1]}
		switch last := len(items) - 1; {
		case depth == 0 && items != nil:
			rest = append(rest, t)
		case depth == 0 && t.text == "(" || depth == 1 && t.text == ",":
			items = append(items, nil)
		case depth == 0 || depth == 1 && t.text == ")" || len(items[last]) == 0 && t.isComment():
		default:
			items[last] = append(items[last], t)
		}
		if t.text == "(" && rest == nil {
			depth++
		} else if t.text == ")" && rest == nil {
			depth--
		}
	}
	return items, rest
}

// spell returns the SQL of some tokens of a statement, with spaces for the comments.
func spell(tokens []token) string {
	var text strings.Builder
	for i, t := range tokens {
		if start := t.end - len(t.text); i > 0 && start > tokens[i-1].end || t.isComment() {
			text.WriteByte(' ')
		}
		if !t.isComment() {
			text.WriteString(t.text)
		}
	}
	return text.String()
}
