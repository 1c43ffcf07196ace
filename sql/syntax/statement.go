package syntax

import (
	"slices"
	"strings"

	"cartouche/expr"
	"cartouche/internal/suggest"
)

// statement reads one statement, which may stand for several or none.
func (p parser) statement() []Statement {
	start, first := p.position(), p.Token
	switch p.AcceptOne("explain", "create", "alter", "drop", "truncate", "begin", "start", "commit", "end", "analyze", "analyse",
		"vacuum", "reindex", "cluster") {
	case "explain":
		return []Statement{p.explain()}
	case "create":
		return p.create()
	case "alter":
		return p.alter()
	case "drop":
		return p.drop()
	case "truncate":
		p.Accept("table")
		deletes := list(p, func() Statement { return &Delete{Rows{Target: Named{Name: p.tableName()}}} })
		p.refuse("restart", "identity")
		p.AcceptOne("cascade", "restrict")
		return deletes
	case "begin", "start", "commit", "end":
		p.AcceptOne("work", "transaction")
		p.refuse("isolation", "level")
		return nil
	case "analyze", "analyse", "vacuum", "reindex", "cluster":
		p.skipStatement()
		return nil
	}
	if p.Accept("set") {
		p.setting()
		return nil
	}
	with := p.with()
	switch {
	case p.Accept("insert"):
		return []Statement{p.insert(with)}
	case p.Accept("update"):
		return []Statement{p.update(with)}
	case p.Accept("delete"):
		return []Statement{p.delete(with)}
	case with == nil && first.Kind == expr.TokenWord && !p.IsOne("select", "values", "table"):
		p.unknownStatement()
	}
	return []Statement{p.queryAfter(start, with)}
}

func (p parser) unknownStatement() {
	others := strings.Fields("abort call checkpoint close comment copy deallocate declare discard do execute fetch grant " +
		"import listen load lock merge move notify prepare refresh release reset revoke rollback savepoint show")
	word := p.Token.Text
	if slices.Contains(others, word) {
		p.refuse(word)
	}
	known := strings.Fields("select with values explain create insert update delete alter drop truncate")
	if nearest := suggest.Nearest(word, known); nearest != "" {
		p.Fail(p.Token.At, "no statement starts with %.40q; did you mean %s?", word, strings.ToUpper(nearest))
	}
	p.Unexpected("a statement such as SELECT")
}

// setting passes over a SET that tunes PostgreSQL, and refuses one that could change an answer.
func (p parser) setting() {
	p.AcceptOne("local", "session")
	name := p.Token.Text
	tunes := p.IsOne("work_mem", "maintenance_work_mem", "effective_cache_size", "jit", "synchronous_commit", "client_min_messages") ||
		strings.HasPrefix(name, "enable_") || strings.Contains(name, "parallel_") || strings.HasSuffix(name, "_cost")
	if !tunes {
		p.refuseNext("SET", "a setting")
	}
	p.skipStatement()
}

func (p parser) skipStatement() {
	for !p.atEnd() {
		p.Advance()
	}
}

// refuseNext fails for the feature that is named by a prefix and the next word.
func (p parser) refuseNext(prefix, wanted string) {
	if p.Token.Kind != expr.TokenWord {
		p.Unexpected(wanted)
	}
	p.Fail(p.Token.At, "%s %s is not supported", prefix, strings.ToUpper(p.Token.Text))
}

func (p parser) explain() *Explain {
	e := &Explain{}
	if p.Is("(") && !p.atQuery() {
		e.Analyze = slices.Contains(bracketed(p, p.explainOption), "analyze")
	} else {
		e.Analyze = p.AcceptOne("analyze", "analyse") != ""
		p.Accept("verbose")
	}
	if p.IsOne("insert", "update", "delete", "create") {
		p.refuseNext("EXPLAIN", "")
	}
	e.Query = p.query()
	return e
}

// explainOption returns the name of an option that is turned on.
func (p parser) explainOption() string {
	name := p.AcceptOne("analyze", "verbose", "costs", "buffers", "timing", "summary", "settings")
	if name == "" && !p.Accept("format", "text") {
		p.refuseNext("EXPLAIN's option", "an option such as ANALYZE")
	}
	if p.AcceptOne("false", "off") != "" {
		return ""
	}
	p.AcceptOne("true", "on")
	return name
}

func (p parser) create() []Statement {
	if p.Accept("index") { // any column is indexed when a query needs it
		p.skipStatement()
		return nil
	}
	if p.Accept("extension") {
		p.Accept("if", "not", "exists")
		if !p.Accept("postgis") {
			p.refuseNext("the extension", "postgis")
		}
		return nil
	}
	p.refuse("unique", "index")
	c := &CreateTable{OrReplace: p.Accept("or", "replace")}
	p.AcceptOne("global", "local")
	c.Temporary = p.AcceptOne("temp", "temporary") != ""
	p.Accept("unlogged")
	if !p.Accept("table") {
		p.refuseNext("CREATE", "TABLE")
	}
	c.IfNotExists = p.Accept("if", "not", "exists")
	c.Name = p.tableName()
	if p.Is("(") {
		beyond := parser{new(*p.Parser)}
		beyond.skipBrackets()
		beyond.onCommit()
		if !beyond.Is("as") {
			c.Definitions = bracketed(p, p.definition)
			p.onCommit()
			return []Statement{c}
		}
		c.Columns = p.columnNames()
	}
	p.onCommit()
	p.Expect("as")
	c.Query = p.query()
	if p.Accept("with", "no", "data") {
		c.Query.Limit, c.Query.WithTies = constant(0), false
	} else {
		p.Accept("with", "data")
	}
	return []Statement{c}
}

// onCommit passes over what becomes of a temporary table, since the script's one commit is its end.
func (p parser) onCommit() {
	_ = p.Accept("on", "commit", "drop") || p.Accept("on", "commit", "preserve", "rows")
}

// definition reads a column's name, type and default.
func (p parser) definition() Definition {
	p.refuseConstraint()
	p.refuse("like")
	d := Definition{Identifier: p.identifier(), Type: p.columnType()}
	p.Accept("null")
	if p.Accept("default") {
		d.Default = p.defaultValue()
	}
	p.refuseConstraint()
	return d
}

// defaultValue returns a node whose Text is whole, with any brackets.
func (p parser) defaultValue() *expr.Node {
	start := p.Token.At
	value := *p.Expression()
	value.Start, value.End = start, p.Last()
	value.Walk(func(n *expr.Node) bool {
		if n.Kind == expr.KindSubquery || n.Kind == expr.KindParameter {
			p.Fail(n.At, "a DEFAULT is kept with its table, and so can have no subquery or parameter")
		}
		return true
	})
	return &value
}

func (p parser) refuseConstraint() {
	for _, words := range []string{"primary key", "foreign key", "not null", "unique", "check", "references", "constraint",
		"generated always", "generated by"} {
		if p.Is(strings.Fields(words)...) {
			p.Fail(p.Token.At, "%s is not supported: a layer keeps no constraints, so leave it out", strings.ToUpper(words))
		}
	}
}

func (p parser) alter() []Statement {
	if !p.Accept("table") {
		p.refuseNext("ALTER", "TABLE")
	}
	p.refuse("if", "exists")
	target := p.tableName()
	return list(p, func() Statement {
		if !p.Accept("add") {
			p.refuseNext("ALTER TABLE …", "ADD COLUMN")
		}
		p.Accept("column")
		return &AddColumn{Target: target, IfNotExists: p.Accept("if", "not", "exists"), Definition: p.definition()}
	})
}

func (p parser) drop() []Statement {
	if p.Accept("index") {
		p.skipStatement()
		return nil
	}
	if !p.Accept("table") {
		p.refuseNext("DROP", "TABLE")
	}
	ifExists := p.Accept("if", "exists")
	drops := list(p, func() Statement { return &DropTable{Name: p.tableName(), IfExists: ifExists} })
	p.AcceptOne("cascade", "restrict")
	return drops
}

func (p parser) insert(with []*CommonTable) *Insert {
	p.Expect("into")
	i := &Insert{Target: p.tableName()}
	if p.Accept("as") { // which only ON CONFLICT and RETURNING could use
		p.identifier()
	}
	if !p.atQuery() {
		i.Columns = p.columnNames()
	}
	p.refuse("default", "values")
	i.Query = p.query()
	if i.Query.With == nil {
		i.Query.With = with
	} else if with != nil {
		i.Query = &Query{With: with, Body: i.Query}
	}
	p.refuse("on", "conflict")
	p.refuse("returning")
	return i
}

func (p parser) update(with []*CommonTable) *Update {
	u := &Update{Rows: Rows{With: with, Target: Named{Name: p.tableName(), Alias: p.alias()}}}
	p.Expect("set")
	u.Set = slices.Concat(list(p, p.assignments)...)
	p.chosenRows(&u.Rows, "from")
	return u
}

// assignments reads a = 1, or (a, b) = (1, 2).
func (p parser) assignments() (all []Assignment) {
	if !p.Is("(") {
		column := p.identifier()
		if p.Is(".") {
			p.Fail(p.Token.At, "a column in SET is written without its table")
		}
		p.Expect("=")
		return []Assignment{{column, p.valueOrDefault()}}
	}
	columns := p.columnNames()
	p.Expect("=")
	p.Accept("row")
	at := p.Token.At
	if p.atQuery() {
		p.Fail(at, "SET (…) = (SELECT …) is not supported: write UPDATE … FROM")
	}
	values := p.row()
	if len(values) != len(columns) {
		p.Fail(at, "SET has %d columns and %d values", len(columns), len(values))
	}
	for i, column := range columns {
		all = append(all, Assignment{column, values[i]})
	}
	return all
}

func (p parser) delete(with []*CommonTable) *Delete {
	p.Expect("from")
	d := &Delete{Rows{With: with, Target: Named{Name: p.tableName(), Alias: p.alias()}}}
	p.chosenRows(&d.Rows, "using")
	return d
}

// chosenRows reads the further tables, which follow a keyword, and the condition.
func (p parser) chosenRows(rows *Rows, keyword string) {
	if p.Accept(keyword) {
		rows.From = p.tables()
	}
	rows.Where = p.after("where")
	p.refuse("returning")
}
