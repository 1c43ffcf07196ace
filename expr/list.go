package expr

import (
	"strings"
	"unicode"
)

// Field is a named expression.
type Field struct {
	Name string
	Expr *Expr
}

// CompileFields reads a list such as "name, round(area / 1e6, 1) as km2". An
// item that is exactly a column's name is that column, however odd the name.
// A field without AS is named by its text.
func CompileFields(list string, scope Scope) (fields []Field, err error) {
	c := newCompiler(scope)
	err = eachItem(list, func(from int) (end int) {
		text, end := rawItem(list, from)
		if t := c.exactly(text, from); t != nil {
			fields = append(fields, Field{text, &Expr{t}})
			return end
		}
		if prefix, star := strings.CutSuffix(text, "*"); star && c.Expand != nil && (prefix == "" || strings.HasSuffix(prefix, ".")) {
			names, err := c.Expand(prefix)
			check(from, err)
			for _, name := range names {
				t, err := c.resolve(name)
				check(from, err)
				fields = append(fields, Field{name, &Expr{t}})
			}
			return end
		}
		nameEnd := end
		if as := lastWord(text, "as"); as > 0 {
			nameEnd = from + as
		}
		t, name, p := c.item(list, from, nameEnd)
		if p.accept("as") {
			name = p.take("a name", tokenWord, tokenName)
		}
		fields = append(fields, Field{name, &Expr{t}})
		return p.endItem()
	})
	return fields, err
}

// eachItem gives read the start of each item, and is told where the item ends.
func eachItem(list string, read func(from int) (end int)) error {
	return attempt(list, func() {
		for from := 0; from <= len(list); {
			from = read(len(list)-len(strings.TrimLeftFunc(list[from:], unicode.IsSpace))) + 1
		}
	})
}

// rawItem returns the text up to the next comma, and where that is.
func rawItem(list string, from int) (text string, end int) {
	text, _, _ = strings.Cut(list[from:], ",")
	return strings.TrimRightFunc(text, unicode.IsSpace), from + len(text)
}

// lastWord returns where a keyword last stands after a space in text, or -1.
func lastWord(text, word string) int {
	for at := len(text) - len(word); at > 0; at-- {
		end := at + len(word)
		if text[at-1] == ' ' && strings.EqualFold(text[at:end], word) && (end == len(text) || text[end] == ' ') {
			return at
		}
	}
	return -1
}

// exactly returns the column that has this very name, or nil.
func (c *compiler) exactly(name string, at int) *term {
	c.at = at
	t, _ := c.resolve(name)
	return t
}

// item reads the column that list[from:nameEnd] names or else an expression, and
// returns it with its default name and a parser at what follows.
func (c *compiler) item(list string, from, nameEnd int) (*term, string, *parser) {
	name := strings.TrimSpace(list[from:nameEnd])
	if t := c.exactly(name, from); t != nil {
		return t, name, newParser(list, nameEnd)
	}
	p := newParser(list, from)
	tree := p.expression()
	if !tree.call && tree.literal == nil {
		if p.token.at < nameEnd && p.token.kind != tokenSymbol && !tree.quoted {
			_, err := c.resolve(name) // words with no operator between them: a misspelt name
			check(from, err)
		}
		return c.value(tree), tree.name, p
	}
	return c.value(tree), list[from:p.last], p
}

func (p *parser) endItem() int {
	if p.token.kind != tokenEnd && !p.is(",") {
		p.unexpected("a comma")
	}
	return p.token.at
}
