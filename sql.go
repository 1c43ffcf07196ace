package cartouche

import (
	"context"
	"errors"
	"io"

	"cartouche/sql"
)

// SQL is a query, or a script of statements, that means what it does in PostgreSQL with PostGIS.
// FROM takes a layer, a file in single quotes, or LINK.LAYER.
//
// A script is one transaction, and its result is that of its last query. One that has no query is for Exec.
type SQL struct {
	Text   string
	Params Params
	// CRS, such as "EPSG:27700", is the system of the result. The default is that of its first geometry.
	CRS string
	// Reading says how to read the files that the text names.
	Reading Reading
	// Explain, unless nil, gets a report of each step once a statement has run.
	Explain io.Writer

	// parsed, unless nil, is some text that has been checked.
	parsed *sql.Script
}

// Parse checks the syntax, and reports whether the text has a query. Calls on q then need not check it again.
func (q *SQL) Parse() (hasQuery bool, err error) {
	if q.parsed == nil || q.parsed.Text != q.Text {
		q.parsed, err = sql.ParseScript(q.Text)
	}
	return err == nil && q.parsed.LastQuery >= 0, err
}

// Exec runs a script, all of it or none, and returns how many rows its statements have stored, changed or removed.
func (s *Store) Exec(ctx context.Context, q SQL) (rows int64, err error) {
	err = s.call(ctx, func(c *session) error {
		script, err := c.newScript(ctx, q)
		if err != nil {
			return err
		}
		if err := script.finish(ctx); err != nil {
			return err
		}
		rows = script.changed
		return nil
	})
	return rows, err
}

// prepare runs the statements before the last query, and leaves those after it to the session.
func (q SQL) prepare(ctx context.Context, c *session) (*prepared, error) {
	system, err := parseCRS(q.CRS)
	if err != nil {
		return nil, err
	}
	s, err := c.newScript(ctx, q)
	if err != nil {
		return nil, err
	}
	if s.parsed.LastQuery < 0 {
		return nil, errors.New("the SQL has no query, and so no result")
	}
	if err := s.run(ctx, s.parsed.LastQuery); err != nil {
		return nil, err
	}
	p, err := s.prepareQuery(ctx, s.next())
	if err != nil {
		return nil, err
	}
	p.Options.CRS, p.isPart = system, s.parsed.Len > 1
	if p.isPart {
		c.rest = func() error { return s.finish(ctx) }
	}
	return p, nil
}
