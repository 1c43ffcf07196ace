package cartouche

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"cartouche/layer"
	"cartouche/query"
	"cartouche/sdo"
	"cartouche/sql"
	"cartouche/sql/syntax"
)

// script is one run of some SQL.
type script struct {
	*session
	SQL
	// pull gives the statements, of which so many are taken.
	pull      func() (syntax.Statement, error, bool)
	taken     int
	temporary temporaryTables
	started   time.Time
	// changed counts the rows that its statements have stored, changed or removed.
	changed int64
	// counted is the subject of the last report, and count its number of rows.
	counted string
	count   int64
}

// newScript checks what can be checked before any statement runs.
func (c *session) newScript(ctx context.Context, q SQL) (*script, error) {
	if _, err := q.Parse(); err != nil {
		return nil, err
	}
	for _, name := range q.parsed.Changes {
		if err := c.checkTarget(name); err != nil {
			return nil, err
		}
	}
	pull, stop := iter.Pull2(q.parsed.Statements())
	s := &script{session: c, SQL: q, pull: pull, started: time.Now()}
	c.cleanups = append(c.cleanups, stop, s.temporary.close)
	var others []input
	for _, name := range slices.DeleteFunc(slices.Clone(q.parsed.Reads), isOwn) {
		in, err := s.resolveTable(ctx, name)
		if err != nil {
			return nil, err
		}
		others = append(others, in)
	}
	s.Reading.PlainTables = true
	s.Reading = c.reading(s.Reading, others)
	return s, nil
}

// checkTarget refuses a change to anything but the store's own tables.
func (c *session) checkTarget(name syntax.TableName) error {
	switch {
	case c.catalog != nil:
		return name.Errorf("%w", errReadOnly)
	case name.File:
		return name.Errorf("a script cannot change a file: copy it with CREATE TABLE AS, or write a query's result to one")
	case !isOwn(name):
		return name.Errorf("%w", errOtherStore(name.String()))
	case sql.IsBuiltIn(name):
		return name.Errorf("%s is kept by the store", name)
	}
	return nil
}

var errReadOnly = errors.New("SQL is read-only here, and can change no table")

func (s *script) next() syntax.Statement {
	statement, _, _ := s.pull() // the syntax has been checked
	s.taken++
	return statement
}

// run runs the statements before a place, whose rows nobody reads.
func (s *script) run(ctx context.Context, end int) error {
	for s.taken < end {
		statement := s.next()
		err := s.execute(ctx, statement)
		s.release()
		if err != nil {
			return s.spoil(syntax.Blame(statement, err))
		}
	}
	return nil
}

// finish runs the last statements.
func (s *script) finish(ctx context.Context) error {
	s.release()
	if err := s.run(ctx, s.parsed.Len); err != nil {
		return err
	}
	return s.spoil(asInQuery(s.Reading.Unused()))
}

func (s *script) execute(ctx context.Context, statement syntax.Statement) error {
	switch statement := statement.(type) {
	case *syntax.CreateTable:
		return s.create(ctx, statement)
	case *syntax.DropTable:
		return s.drop(ctx, statement)
	case *syntax.AddColumn:
		return s.addColumn(ctx, statement)
	case *syntax.Insert, *syntax.Update, *syntax.Delete:
		return s.changeRows(ctx, statement)
	}
	return s.discard(ctx, statement)
}

// discard runs a query for any error that it has.
func (s *script) discard(ctx context.Context, statement syntax.Statement) error {
	p, err := s.prepareQuery(ctx, statement)
	if err != nil {
		return err
	}
	a, err := s.planPart(ctx, p)
	if err != nil {
		return err
	}
	if err := a.plan.Each(ctx, func(*sdo.Batch) error { return nil }); err != nil {
		return err
	}
	rows, err := a.finish()
	s.Notify(syntax.Blame(statement, fmt.Errorf("rows not shown, since only the last query has a result: %d", rows)).Error())
	return err
}

// planPart plans a query of the script's own.
func (s *script) planPart(ctx context.Context, p *prepared) (*answer, error) {
	p.Options, p.isPart = s.completed(ctx, p.Options), true
	p.Options.Explain = p.Explain != nil
	return s.plan(ctx, p)
}

// prepareQuery prepares a query or an EXPLAIN.
func (s *script) prepareQuery(ctx context.Context, statement syntax.Statement) (*prepared, error) {
	return s.prepareStatement(ctx, statement, func(q sql.Query) query.Query {
		if explain, ok := statement.(*syntax.Explain); ok {
			return sql.Explain{Query: q, Analyze: explain.Analyze}
		}
		return q
	})
}

// prepareStatement resolves the names of the query behind a statement, of which ask makes what is planned.
func (s *script) prepareStatement(ctx context.Context, statement syntax.Statement, ask func(sql.Query) query.Query) (*prepared, error) {
	tree := sql.Reads(statement)
	p := &prepared{tables: sql.Tables(tree)}
	for _, name := range p.tables {
		in, err := s.resolveTable(ctx, name)
		if err != nil {
			return nil, err
		}
		p.inputs = append(p.inputs, in)
	}
	p.Reading, p.Explain, p.Options.Params = s.Reading, s.Explain, s.Params
	p.Ask = func(sources []sdo.Source, o query.Options) query.Query {
		catalog := &openTables{s.session, o.Context, p.tables, sources}
		return ask(sql.Query{Tree: tree, Catalog: catalog, Options: o, Now: s.started})
	}
	return p, nil
}

// isOwn reports whether a name is of the store itself, and not of a file or a link.
func isOwn(name syntax.TableName) bool {
	return !name.File && (name.Schema == "" || name.Schema == "public")
}

// resolveTable finds what a name in FROM stands for. A temporary table hides a layer of its name,
// but not public.name.
func (s *script) resolveTable(ctx context.Context, name syntax.TableName) (in input, err error) {
	switch {
	case isOwn(name):
		if name.IsBare() {
			in.source, err = s.temporary.find(ctx, name.Name)
		}
		if in.source == nil && err == nil {
			in.site, in.layer = s.links.Home(), name.Name
		}
		if s.catalog != nil { // a store finds a name in any case itself
			in.layer, err = s.spelling(ctx, name.Name)
		}
	case s.catalog != nil:
		err = errConfined
	case name.File:
		var inputs []input
		if inputs, err = s.resolve(ctx, []string{name.Name}); err == nil {
			in = inputs[0]
		}
	default:
		in.layer = name.Name
		in.site, err = s.links.Site(ctx, name.Schema)
	}
	if err != nil {
		return in, name.Errorf("%w", err)
	}
	return in, nil
}

// spelling returns a layer's name in the letter case that it has.
func (c *session) spelling(ctx context.Context, name string) (string, error) {
	names, err := c.layerNames(ctx)
	alike := slices.DeleteFunc(slices.Clone(names), func(other string) bool { return !strings.EqualFold(other, name) })
	if len(alike) == 1 {
		return alike[0], nil
	}
	return name, err
}

// blameTable points the error of a missing layer at the place where a query names it.
func (c *session) blameTable(ctx context.Context, p *prepared, err error) error {
	if p.tables == nil || !layer.IsNotFound(err) {
		return err
	}
	names, _ := c.layerNames(ctx) // without them the first is blamed
	for i, in := range p.inputs {
		if in.site == c.links.Home() && !containsFold(names, in.layer) {
			return p.tables[i].Errorf("%w", err)
		}
	}
	return err
}

// openTables is the sql.Catalog of one query.
type openTables struct {
	*session
	ctx     context.Context
	names   []syntax.TableName
	sources []sdo.Source
}

func (t *openTables) Table(name syntax.TableName) (sdo.Source, error) {
	return t.sources[slices.Index(t.names, name)], nil
}

func (t *openTables) Layers() ([]sdo.Source, error) {
	names, err := t.layerNames(t.ctx)
	if err != nil && !layer.IsNoStore(err) {
		return nil, err
	}
	inputs := make([]input, len(names))
	for i, name := range names {
		inputs[i] = input{site: t.links.Home(), layer: name}
	}
	return t.open(t.ctx, inputs, Reading{}, false)
}
