package cartouche

import (
	"context"
	"errors"
	"io"
	"slices"

	"cartouche/layer"
	"cartouche/query"
	"cartouche/query/named"
	"cartouche/sdo"
	"cartouche/sql"
	"cartouche/sql/syntax"
)

// SQL is a query, or a script of statements, that means what it does in PostgreSQL with PostGIS.
// FROM takes a layer, a file in single quotes, or LINK.LAYER.
//
// A script is one transaction, and its result is that of its last query. One that has no query goes to Exec.
type SQL struct {
	Text   string
	Params Params
	// CRS, such as "EPSG:27700", is the system of the result. The default is that of its first geometry.
	CRS string
	// Reading says how to read the files that the text names.
	Reading Reading
	// Explain, unless nil, gets a report of each step once a statement has run.
	Explain io.Writer
}

// ErrNoQuery is for a script that was asked for rows, and has no query. None of it has run.
var ErrNoQuery = errors.New("the script has no query, and so no result")

func (q SQL) prepare(ctx context.Context, c *session) (*prepared, error) {
	system, err := parseCRS(q.CRS)
	if err != nil {
		return nil, err
	}
	s, err := c.newScript(ctx, q)
	if err != nil {
		return nil, err
	}
	last := len(s.statements) - 1
	for last >= 0 && !isQuery(s.statements[last]) {
		last--
	}
	if last < 0 {
		return nil, ErrNoQuery
	}
	if len(s.statements) > 1 {
		return nil, errors.New("a script of several statements is not supported")
	}
	p, err := s.prepare(ctx, s.statements[last])
	if err != nil {
		return nil, err
	}
	p.Options.CRS = system
	return p, nil
}

func isQuery(statement syntax.Statement) bool {
	switch statement.(type) {
	case *syntax.Query, *syntax.Explain:
		return true
	}
	return false
}

type script struct {
	*session
	SQL
	statements []syntax.Statement
}

func (c *session) newScript(_ context.Context, q SQL) (*script, error) {
	statements, err := syntax.Parse(q.Text)
	return &script{c, q, statements}, err
}

// prepare resolves the names of a query or an EXPLAIN.
func (s *script) prepare(ctx context.Context, statement syntax.Statement) (*prepared, error) {
	explain, isExplain := statement.(*syntax.Explain)
	tree, _ := statement.(*syntax.Query)
	if isExplain {
		tree = explain.Query
	}
	names := sql.Tables(tree)
	p := &prepared{}
	for _, name := range names {
		in, err := s.resolveTable(ctx, name)
		if err != nil {
			return nil, name.Errorf("%w", err)
		}
		p.inputs = append(p.inputs, in)
	}
	s.Reading.PlainTables = true
	p.Reading, p.Explain, p.Options.Params = s.reading(s.Reading, p.inputs), s.Explain, s.Params
	p.Question.Question = named.Question{Ask: func(sources []sdo.Source, o query.Options) query.Query {
		q := sql.Query{Tree: tree, Catalog: &tables{s.session, o.Context, names, sources}, Options: o}
		if isExplain {
			return sql.Explain{Query: q, Analyze: explain.Analyze}
		}
		return q
	}}
	return p, nil
}

func isOwn(name syntax.TableName) bool {
	return !name.File && (name.Schema == "" || name.Schema == "public")
}

// resolveTable finds what a name in FROM stands for.
func (s *script) resolveTable(ctx context.Context, name syntax.TableName) (input, error) {
	switch {
	case isOwn(name):
		return input{site: s.links.Home(), layer: name.Name}, nil
	case s.catalog != nil:
		return input{}, errConfined
	case name.File:
		inputs, err := s.resolve(ctx, []string{name.Name})
		if err != nil {
			return input{}, err
		}
		return inputs[0], nil
	}
	site, err := s.links.Site(ctx, name.Schema)
	return input{site: site, layer: name.Name}, err
}

// tables is the sql.Catalog of one query, whose tables are open.
type tables struct {
	*session
	ctx     context.Context
	names   []syntax.TableName
	sources []sdo.Source
}

func (t *tables) Table(name syntax.TableName) (sdo.Source, error) {
	return t.sources[slices.Index(t.names, name)], nil
}

func (t *tables) Layers() ([]sdo.Source, error) {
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
