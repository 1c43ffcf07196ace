package plan

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"cartouche/format"
	"cartouche/index"
	"cartouche/sdo"
)

// Plan is a query that has been checked. It can be run any number of times, one run at a
// time, while its sources are open.
type Plan struct {
	Root Operator
	// Columns are those of Root that make the result, and Schema describes them.
	Columns Columns
	Schema  sdo.Schema
	// Ascending, unless nil, is a gid that rises from each row to the next.
	Ascending *Column
	// Memory, unless 0, is the budget in bytes. Past half of it a run spills what it can,
	// and past all of it, it fails with ErrMemory.
	Memory int64
	// Analyze has a run count the rows of each operator, and time it.
	Analyze bool
	// Notify hears what a user should know but that stops nothing.
	Notify format.Notices
	// Report tells of the last run.
	Report Report
}

// KeepsGIDs reports whether the result's column sdo_gid has the features' own gids, once each and in order.
func (p *Plan) KeepsGIDs() bool {
	place := p.Schema.Index(sdo.GIDField)
	return place >= 0 && p.Columns[place] == p.Ascending
}

// attempt runs the plan for some of its columns, and again if a pack proves damaged.
func (p *Plan) attempt(ctx context.Context, read Columns, h Hints, consume func(*Run, Tasks) error) error {
	start := time.Now()
	p.Report = Report{}
	err := index.Retry(Sources(p.Root), func() error {
		p.Report = Report{Rows: p.Report.Rows}
		r := p.newRun(ctx, read)
		defer r.close()
		tasks, err := r.Open(p.Root, h)
		if err == nil {
			err = consume(r, tasks)
		}
		for i := 0; i < len(r.closing) && err == nil && !r.cut.Load(); i++ {
			r.closing[i]()
		}
		p.Report.statistics = r.statistics
		return err
	})
	p.Report.Total = time.Since(start)
	return err
}

// Count returns the number of rows.
func (p *Plan) Count(ctx context.Context) (int64, error) {
	err := p.attempt(ctx, nil, Hints{AnyOrder: true}, func(r *Run, tasks Tasks) error {
		var n atomic.Int64
		defer func() { p.Report.Rows = n.Load() }()
		return Visit(r, tasks, func(_ int, rows *Rows) error {
			n.Add(int64(rows.N))
			return r.Context.Err()
		})
	})
	return p.Report.Rows, err
}

// results passes the result's batches to work on all cores, and what that yields to emit in order.
func results[Result any](r *Run, tasks Tasks, work func(*sdo.Batch, func(Result) error) error, emit func(Result) error) error {
	gatherers := Local(func() *Gatherer { return NewGatherer(r.plan.Columns) })
	var took atomic.Int64
	defer func() { r.plan.Report.Formatting = time.Duration(took.Load()) }()
	return Consume(r, tasks, func(worker int, rows *Rows, yield func(Result) error) error {
		defer func(start time.Time) { took.Add(int64(time.Since(start))) }(time.Now())
		return gatherers(worker).Each(rows, func(_ *Rows, batch *sdo.Batch) error { return work(batch, yield) })
	}, emit)
}

// Each passes the result to emit, which owns each batch, in order.
func (p *Plan) Each(ctx context.Context, emit func(*sdo.Batch) error) error {
	return p.attempt(ctx, p.Columns, Hints{}, func(r *Run, tasks Tasks) error { return p.each(r, tasks, emit) })
}

// each passes over the rows that an earlier attempt gave.
func (p *Plan) each(r *Run, tasks Tasks, emit func(*sdo.Batch) error) error {
	given := p.Report.Rows
	clone := func(batch *sdo.Batch, yield func(*sdo.Batch) error) error { return yield(batch.Clone()) }
	return results(r, tasks, clone, func(batch *sdo.Batch) error {
		if skip := min(given, int64(batch.Len())); skip > 0 {
			given -= skip
			batch = batch.Select(func(row int) bool { return int64(row) >= skip })
		}
		n := batch.Len()
		if n == 0 {
			return nil
		}
		if err := emit(batch); err != nil {
			return err
		}
		p.Report.Rows += int64(n)
		return nil
	})
}

// encoded is a batch as a format wrote it.
type encoded struct {
	data []byte
	rows int
}

var encodedPool = sync.Pool{New: func() any { return new(encoded) }}

// Write passes the result to a writer, which it leaves open.
func (p *Plan) Write(ctx context.Context, w format.Writer) error {
	return p.attempt(ctx, p.Columns, Hints{}, func(r *Run, tasks Tasks) error {
		encoder, ok := w.(format.Encoder)
		if !ok || p.Report.Rows > 0 {
			return p.each(r, tasks, w.Write)
		}
		return results(r, tasks, func(batch *sdo.Batch, yield func(*encoded) error) (err error) {
			e := encodedPool.Get().(*encoded)
			if size := batch.Size()*3/2 + 16*batch.Len(); size > cap(e.data) {
				e.data = make([]byte, 0, 2*size) // pages that are never touched cost nothing
			}
			e.rows = batch.Len()
			if e.data, err = encoder.Encode(e.data[:0], batch); err != nil {
				return err
			}
			return yield(e)
		}, func(e *encoded) error {
			defer encodedPool.Put(e)
			p.Report.Rows += int64(e.rows)
			return encoder.WriteEncoded(e.data)
		})
	})
}
