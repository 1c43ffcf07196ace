package expr

import (
	"slices"
	"strings"
	"unicode"
)

// Fields reads a list such as "* except (a, b), round(area / 1e6, 1) as km2". An item that is
// exactly a column's name is that column, however odd the name. A field without AS is named by
// its text. Stars are expanded, and a field that is named like a column of one replaces it,
// in the earlier of their places.
func (s Scope) Fields(list string) (items []Item, err error) {
	var starred []bool
	err = eachItem(list, func(from int) (end int) {
		if columns, end, isStar := s.star(list, from); isStar {
			items = append(items, columns...)
			starred = append(starred, slices.Repeat([]bool{true}, len(columns))...)
			return end
		}
		item, end := s.field(list, from)
		items, starred = append(items, item), append(starred, false)
		return end
	})
	if err != nil || !slices.Contains(starred, true) {
		return items, err
	}
	places := map[string]int{}
	for i, item := range slices.Backward(items) {
		if starred[i] {
			places[item.Name] = i
		}
	}
	for i, item := range slices.Clone(items) {
		if place, found := places[item.Name]; found && !starred[i] {
			items[min(place, i)], items[max(place, i)] = item, Item{}
			delete(places, item.Name)
		}
	}
	return slices.DeleteFunc(items, func(item Item) bool { return item.Node == nil }), nil
}

// star reads "*" or "left.*", with its exceptions, if that is the item at from.
func (s Scope) star(list string, from int) (items []Item, end int, isStar bool) {
	text, _ := rawItem(list, from)
	prefix, rest, found := strings.Cut(text, "*")
	rest = strings.ToLower(strings.TrimSpace(rest))
	if !found || s.Expand == nil || prefix != "" && !strings.HasSuffix(prefix, ".") ||
		rest != "" && !strings.HasPrefix(rest, "except") || s.hasColumn(text) {
		return nil, 0, false
	}
	names, err := s.Expand(prefix)
	check(position{list, from}, err)
	p := newParser(list, from+len(prefix)+1, s.Dialect)
	if p.Accept("except") {
		names = without(p, prefix, names)
	}
	for _, name := range names {
		items = append(items, Item{Node: nameAt(list, from, p.last, name), Name: name})
	}
	return items, p.endItem(), true
}

// without reads the names in brackets after EXCEPT, and returns the others.
func without(p *Parser, prefix string, names []string) []string {
	kept := slices.Clone(names)
	if !p.Is("(") {
		p.Unexpected("names in brackets, as in * except (a, b)")
	}
	for more := true; more; more = p.Is(",") {
		from := p.Token.End
		name := p.source[from:]
		if length := strings.IndexAny(name, ",)"); length >= 0 {
			name = name[:length]
		}
		if end := from + len(name); slices.Contains(names, strings.TrimSpace(name)) {
			name = strings.TrimSpace(name)
			p.skipTo(end)
		} else {
			p.Advance()
			from = p.Token.At
			name = p.take("a column", TokenWord, TokenName)
		}
		i, err := Lookup(prefix+strings.TrimPrefix(name, prefix), names)
		check(position{p.source, from}, err)
		kept = slices.DeleteFunc(kept, func(other string) bool { return other == names[i] })
	}
	p.Expect(")")
	return kept
}

// field reads "expression [AS name]".
func (s Scope) field(list string, from int) (item Item, end int) {
	text, end := rawItem(list, from)
	if s.hasColumn(text) {
		return Item{Node: nameAt(list, from, end, text), Name: text}, end
	}
	if as := lastWord(text, "as"); as > 0 {
		end = from + as
	}
	item, p := s.item(list, from, end)
	if p.Accept("as") {
		item.Name, item.Aliased = p.take("a name", TokenWord, TokenName), true
	}
	return item, p.endItem()
}

// Summaries reads a list such as "count, sum:x as y, distinct:kind", and gives the calls count(),
// sum(x) and count(DISTINCT kind). The others are count:, mean:, median:, min:, max: and first:.
// Without AS, sum:x and sum:right.x are named sum_x.
func (s Scope) Summaries(list string) (items []Item, err error) {
	err = eachItem(list, func(from int) int {
		item, end := s.summary(list, from)
		call := item.Node
		call.source, call.Start, call.At, call.End = list, from, from, end
		items = append(items, item)
		return end
	})
	return items, err
}

func (s Scope) summary(list string, from int) (item Item, end int) {
	text, end := rawItem(list, from)
	words := strings.Fields(text)
	switch {
	case strings.EqualFold(text, "count"):
		return Item{Node: Call("count"), Name: "count"}, end
	case len(words) > 2 && strings.EqualFold(words[0], "count") && strings.EqualFold(words[1], "as"):
		name := strings.Join(words[2:], " ")
		if name[0] == '"' {
			p := newParser(list, from+strings.IndexByte(text, '"'), s.Dialect)
			name = p.take("a name", TokenName)
			end = p.endItem()
		}
		return Item{Node: Call("count"), Name: name, Aliased: true}, end
	}
	written, _, hasValue := strings.Cut(text, ":")
	function := strings.ToLower(strings.TrimSpace(written))
	if !hasValue || !slices.Contains([]string{"count", "distinct", "sum", "mean", "median", "min", "max", "first"}, function) {
		fail(position{list, from},
			"write count, or one of count, distinct, sum, mean, median, min, max and first with a column, as in sum:population")
	}
	item, end = s.field(list, skipSpace(list, from+len(written)+1))
	if !item.Aliased {
		item.Name = function + "_" + strings.TrimPrefix(item.Name, "right.")
	}
	item.Node = Call(function, item.Node)
	if function == "distinct" {
		item.Node.Name, item.Node.Distinct = "count", true
	}
	return item, end
}

// Orders reads a list such as "country, population desc" or "-area". Nulls come last in either
// direction, unless an item ends in NULLS FIRST.
func (s Scope) Orders(list string) (items []Item, err error) {
	err = eachItem(list, func(from int) int {
		item, end := s.order(list, from)
		items = append(items, item)
		return end
	})
	return items, err
}

func (s Scope) order(list string, from int) (item Item, end int) {
	text, end := rawItem(list, from)
	if s.hasColumn(text) {
		return Item{Node: nameAt(list, from, end, text), Name: text}, end
	}
	for _, word := range []string{"nulls", "desc", "asc"} {
		if at := lastWord(text, word); at > 0 {
			text = text[:at]
		}
	}
	// The sign turns a name round, of any type. Before more, as in -a + b, it is arithmetic.
	nameEnd := from + len(text)
	name, signed := strings.CutPrefix(text, "-")
	reversed := signed && (s.hasColumn(strings.TrimSpace(name)) || newParser(list, from, s.Dialect).Expression().IsCall("unary -"))
	if reversed {
		from++
	}
	item, p := s.item(list, from, nameEnd)
	p.direction(&item)
	item.Descending = item.Descending != reversed
	return item, p.endItem()
}

// direction reads what follows a sort key. In SQL, nulls come first going down.
func (p *Parser) direction(item *Item) {
	item.Descending = p.AcceptOne("asc", "desc") == "desc"
	item.NullsFirst = item.Descending && p.dialect == PostgreSQL
	if p.Accept("nulls") {
		item.NullsFirst = p.Accept("first")
		if !item.NullsFirst {
			p.Expect("last")
		}
	}
}

// eachItem gives read the start of each item, and is told where the item ends.
func eachItem(list string, read func(from int) (end int)) error {
	return attempt(func() {
		for from := 0; from <= len(list); {
			from = read(skipSpace(list, from)) + 1
		}
	})
}

func skipSpace(text string, from int) int {
	return len(text) - len(strings.TrimLeftFunc(text[from:], unicode.IsSpace))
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

func (s Scope) hasColumn(name string) bool {
	_, _, err := s.find(name)
	return err == nil
}

func nameAt(source string, from, end int, name string) *Node {
	n := Name(name)
	n.source, n.Start, n.At, n.End = source, from, from, end
	return n
}

// item reads the column that list[from:nameEnd] names or else an expression, and
// returns it with its default name and a parser at what follows.
func (s Scope) item(list string, from, nameEnd int) (Item, *Parser) {
	name := strings.TrimSpace(list[from:nameEnd])
	_, _, notColumn := s.find(name)
	if notColumn == nil {
		return Item{Node: nameAt(list, from, nameEnd, name), Name: name}, newParser(list, nameEnd, s.Dialect)
	}
	p := newParser(list, from, s.Dialect)
	tree := p.Expression()
	if tree.Kind != KindName {
		return Item{Node: tree, Name: list[from:p.last]}, p
	}
	if p.Token.At < nameEnd && p.Token.Kind != TokenSymbol && !tree.Quoted {
		check(position{list, from}, notColumn) // words with no operator between them: a misspelt name
	}
	return Item{Node: tree, Name: tree.Name}, p
}

func (p *Parser) endItem() int {
	if p.Token.Kind != TokenEnd && !p.Is(",") {
		p.Unexpected("a comma")
	}
	return p.Token.At
}

// Field is a named expression.
type Field struct {
	Name string
	Expr *Expr
}

// CompileFields reads a list as Scope.Fields does, and compiles each item.
func CompileFields(list string, scope Scope) ([]Field, error) {
	items, err := scope.Fields(list)
	if err != nil {
		return nil, err
	}
	fields := make([]Field, len(items))
	for i, item := range items {
		fields[i].Name = item.Name
		if fields[i].Expr, err = scope.Compile(item.Node); err != nil {
			return nil, err
		}
	}
	return fields, nil
}
