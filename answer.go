package cartouche

import (
	"context"
	"io"

	"cartouche/query"
	"cartouche/sdo"
	"cartouche/sql/syntax"
)

// prepared is a query whose names are resolved.
type prepared struct {
	Question
	inputs []input
	// stream has a file read only as the query runs, for a result that is kept whole or not at all.
	stream bool
	// isPart says that the query is a script's, whose later statements may read other files.
	isPart bool
	// tables has, for SQL, the name of each input. SQL may read an input more than once.
	tables []syntax.TableName
}

// answer is a planned query whose layers are open.
type answer struct {
	*prepared
	sources []sdo.Source
	query   query.Query
	plan    *query.Plan
}

// prepare resolves a query's names, and completes its options. The caller may change them before it plans.
func (c *session) prepare(ctx context.Context, q Query) (*prepared, error) {
	p, err := q.prepare(ctx, c)
	if err != nil {
		return nil, err
	}
	p.Options = c.completed(ctx, p.Options)
	p.Options.Explain = p.Options.Explain || p.Explain != nil
	p.Options.SpatialOrder = true
	return p, nil
}

// completed returns a query's options with what the store gives them.
func (c *session) completed(ctx context.Context, o query.Options) query.Options {
	o.Context, o.NLS, o.Memory, o.Notify = ctx, c.config.NLS, c.config.Memory, c.Notices
	return o
}

// plan opens a query's layers, until release, and plans it. It refuses a reading option that the call has no use for.
func (c *session) plan(ctx context.Context, p *prepared) (*answer, error) {
	sources, err := c.open(ctx, p.inputs, p.Reading, p.stream)
	if err != nil {
		return nil, c.blameTable(ctx, p, err)
	}
	if !p.isPart {
		if err := p.Reading.Unused(); err != nil {
			return nil, asInQuery(err)
		}
	}
	a := &answer{prepared: p, sources: sources}
	return a, a.replan()
}

// replan plans the query by its present options.
func (a *answer) replan() (err error) {
	a.query = a.Ask(a.sources, a.Options)
	a.plan, err = a.query.Plan()
	return err
}

// finish explains a query that has run, if that was asked for, and returns how many rows it gave.
func (a *answer) finish() (rows int64, err error) {
	if a.Explain != nil {
		_, err = io.WriteString(a.Explain, a.plan.Report.String())
	}
	return a.plan.Report.Rows, err
}

// run plans a query, has consume run the plan, and returns how many rows that gave.
func (s *Store) run(ctx context.Context, q Query, consume func(*session, *query.Plan) error) (rows int64, err error) {
	err = s.call(ctx, func(c *session) error {
		p, err := c.prepare(ctx, q)
		if err != nil {
			return err
		}
		a, err := c.plan(ctx, p)
		if err != nil {
			return err
		}
		if err := consume(c, a.plan); err != nil {
			return err
		}
		rows, err = a.finish()
		return err
	})
	return rows, err
}

// Count returns the number of a query's rows, and computes no column that it need not.
func (s *Store) Count(ctx context.Context, q Query) (int64, error) {
	return s.run(ctx, q, func(_ *session, plan *query.Plan) error {
		_, err := plan.Count(ctx)
		return err
	})
}

// Batches passes a query's rows to emit by column, a few thousand at a time, which is the quickest way to read them.
// Each batch is emit's to keep. It returns the number of rows.
func (s *Store) Batches(ctx context.Context, q Query, emit func(sdo.Schema, *sdo.Batch) error) (int64, error) {
	return s.run(ctx, q, func(_ *session, plan *query.Plan) error {
		return plan.Each(ctx, func(rows *sdo.Batch) error { return emit(plan.Schema, rows) })
	})
}
