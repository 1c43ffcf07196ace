package syntax

import (
	"slices"

	"cartouche/expr"
)

func (p parser) query() (q *Query) {
	p.Nested(func() { q = p.queryAfter(p.position(), p.with()) })
	return q
}

func (p parser) with() []*CommonTable {
	if !p.Accept("with") {
		return nil
	}
	recursive := p.Accept("recursive")
	return list(p, func() *CommonTable {
		table := &CommonTable{Alias: Alias{p.identifier(), p.columnNames()}, Recursive: recursive}
		p.Expect("as")
		p.Accept("not", "materialized")
		table.Materialized = p.Accept("materialized")
		p.Expect("(")
		if p.IsOne("insert", "update", "delete") {
			p.Fail(p.Token.At, "an edit within WITH is not supported: make it a statement of its own")
		}
		table.Query = p.query()
		p.Expect(")")
		p.refuse("search")
		p.refuse("cycle")
		return table
	})
}

// queryAfter reads the rest of a query whose WITH has been read.
func (p parser) queryAfter(start Position, with []*CommonTable) *Query {
	q := &Query{With: with, Body: p.setOperations(), Position: start}
	if inner, ok := q.Body.(*Query); ok && inner.With == nil {
		*q = *inner // as in PostgreSQL, its brackets change nothing
		q.With = with
	}
	if at := p.Token.At; p.Accept("order", "by") {
		if q.OrderBy != nil {
			p.Fail(at, "the query has two ORDER BY clauses")
		}
		q.OrderBy = p.Orders()
	}
	for p.limit(q) || p.offset(q) {
	}
	if p.Is("for") {
		p.Fail(p.Token.At, "FOR UPDATE and FOR SHARE are not supported")
	}
	return q
}

func (p parser) limit(q *Query) bool {
	at, fetches := p.Token.At, p.Is("fetch")
	if p.AcceptOne("limit", "fetch") == "" {
		return false
	}
	switch {
	case q.Limit != nil:
		p.Fail(at, "the query has two LIMIT clauses")
	case fetches:
		p.fetch(q)
	case p.Accept("all"):
		q.Limit = constant(nil)
	default:
		q.Limit = p.Expression()
	}
	if p.Is(",") {
		p.Fail(at, "LIMIT m, n is not supported: write LIMIT n OFFSET m")
	}
	return true
}

// fetch reads what follows FETCH.
func (p parser) fetch(q *Query) {
	if !p.Accept("next") {
		p.Expect("first")
	}
	q.Limit = constant(1)
	if !p.IsOne("row", "rows") {
		q.Limit = p.Expression()
	}
	if !p.Accept("row") {
		p.Expect("rows")
	}
	at := p.Token.At
	q.WithTies = p.Accept("with", "ties")
	switch {
	case !q.WithTies:
		p.Expect("only")
	case q.OrderBy == nil:
		p.Fail(at, "WITH TIES needs an ORDER BY")
	}
}

func (p parser) offset(q *Query) bool {
	at := p.Token.At
	if !p.Accept("offset") {
		return false
	}
	if q.Offset != nil {
		p.Fail(at, "the query has two OFFSET clauses")
	}
	q.Offset = p.Expression()
	p.AcceptOne("row", "rows")
	return true
}

// constant returns the literal for nil or a small integer, which cannot fail.
func constant(value any) *expr.Node {
	n, _ := expr.Value(value)
	return n
}

func (p parser) setOperations() Body {
	return p.chain(func() Body { return p.chain(p.body, "intersect") }, "union", "except")
}

// chain reads operands that set operators of one precedence join, from left to right.
func (p parser) chain(operand func() Body, operators ...string) Body {
	left := operand()
	for p.IsOne(operators...) {
		operation := &SetOperation{Position: p.position(), Left: left, Operator: p.AcceptOne(operators...)}
		operation.All = p.AcceptOne("all", "distinct") == "all"
		operation.Right = operand()
		left = operation
	}
	return left
}

func (p parser) body() Body {
	switch {
	case p.Accept("("):
		inner := p.query()
		p.Expect(")")
		return inner
	case p.Accept("values"):
		return &Values{list(p, p.row)}
	case p.Accept("table"):
		return &Select{Items: []Item{{Node: &expr.Node{Kind: expr.KindStar}}}, From: &Named{Name: p.tableName()}}
	}
	p.Expect("select")
	return p.selection()
}

// row reads values in brackets.
func (p parser) row() []*expr.Node { return bracketed(p, p.valueOrDefault) }

func (p parser) valueOrDefault() *expr.Node {
	if p.Accept("default") {
		return nil
	}
	return p.Expression()
}

// selection reads what follows SELECT.
func (p parser) selection() *Select {
	s := &Select{}
	switch {
	case p.Accept("distinct", "on"):
		s.DistinctOn = bracketed(p, p.Expression)
	case p.Accept("distinct"):
		s.Distinct = true
	default:
		p.Accept("all")
	}
	if !p.Is("from") { // as in EXISTS (SELECT FROM …)
		s.Items = list(p, p.item)
	}
	if p.Is("into") {
		p.Fail(p.Token.At, "SELECT INTO is not supported: write CREATE TABLE name AS SELECT")
	}
	if p.Accept("from") {
		s.From = p.tables()
	}
	s.Where = p.after("where")
	if p.Accept("group") {
		p.Expect("by")
		s.GroupBy = p.groupBy()
	}
	s.Having = p.after("having")
	if p.Accept("window") {
		s.Windows = list(p, p.namedWindow)
	}
	p.refuse("qualify")
	return s
}

func (p parser) item() Item {
	if at := p.Token.At; p.Accept("*") {
		star := p.Mark(at)
		star.Kind = expr.KindStar
		return Item{Node: star}
	}
	item := Item{Node: p.Expression()}
	if p.Accept("as") {
		item.Alias = p.label().Name
	} else if p.AtIdentifier() {
		item.Alias = p.bareAlias().Name
	}
	return item
}

func (p parser) namedWindow() NamedWindow {
	name := p.identifier()
	p.Expect("as")
	return NamedWindow{name, p.Window()}
}

// maxGroupingSets is PostgreSQL's limit.
const maxGroupingSets = 4096

type groupingSets = [][]*expr.Node

// groupBy returns a set for each way to choose one from each item.
func (p parser) groupBy() groupingSets {
	if p.Is("distinct") {
		p.Fail(p.Token.At, "GROUP BY DISTINCT is not supported")
	}
	p.Accept("all")
	return p.product(list(p, p.groupingItem))
}

func (p parser) product(factors []groupingSets) groupingSets {
	sets := groupingSets{nil}
	for _, choices := range factors {
		if len(sets)*len(choices) > maxGroupingSets {
			p.Fail(p.Last(), "GROUP BY has more than %d grouping sets", maxGroupingSets)
		}
		var longer groupingSets
		for _, set := range sets {
			for _, choice := range choices {
				longer = append(longer, slices.Concat(set, choice))
			}
		}
		sets = longer
	}
	return sets
}

func (p parser) groupingItem() (sets groupingSets) {
	switch {
	case p.Accept("grouping", "sets"):
		p.Nested(func() { sets = slices.Concat(bracketed(p, p.groupingItem)...) })
	case p.Is("rollup", "("):
		p.Advance()
		levels := bracketed(p, p.groupingKeys)
		for n := range len(levels) + 1 {
			sets = append(sets, slices.Concat(levels[:len(levels)-n]...))
		}
	case p.Is("cube", "("):
		p.Advance()
		var factors []groupingSets
		for _, keys := range bracketed(p, p.groupingKeys) {
			factors = append(factors, groupingSets{keys, nil})
		}
		sets = p.product(factors)
	default:
		sets = groupingSets{p.groupingKeys()}
	}
	return sets
}

// groupingKeys reads one key, or any number in brackets.
func (p parser) groupingKeys() []*expr.Node {
	if p.Accept("(", ")") {
		return nil
	}
	key := p.Expression()
	if key.IsCall("row") {
		return key.Args
	}
	return []*expr.Node{key}
}
