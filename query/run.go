package query

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"cartouche/format"
	"cartouche/index"
	"cartouche/internal/parallel"
	"cartouche/sdo"
)

// run is one attempt at a plan.
type run struct {
	*Plan
	// ctx is that of the attempt, for work on one row that can take long.
	ctx      context.Context
	counting bool
	views    [2]*index.View
	// opened has the views to close when the attempt ends.
	opened *[]*index.View
	// fetched is the schema of a layer that streams past, with no view.
	fetched  sdo.Schema
	matchers []*matcher
	// formatting sums the time of all workers, in nanoseconds.
	formatting atomic.Int64
	// closing, unless nil, words a notice once all rows have been given.
	closing func() string
}

// enter returns the run of one of the plan's stages, once the views are open.
func (r *run) enter(stage *Plan) *run {
	return &run{Plan: stage, ctx: r.ctx, views: r.views, opened: r.opened}
}

// read returns the columns that the run reads.
func (r *run) read() inputs {
	if r.counting {
		return r.tested
	}
	return slices.Concat(r.tested, r.selected)
}

// uses reports whether the run reads a computed column.
func (r *run) uses(computed string) bool {
	return slices.ContainsFunc(r.read(), func(s source) bool { return s.side == computedSide && s.Name == computed })
}

// open makes the view of one side, with the columns that the plan reads. If
// boxes is not nil, only features that meet them matter.
func (r *run) open(ctx context.Context, side int, boxes []sdo.Box) error {
	l := r.layers[side]
	if other := 1 - side; r.views[other] != nil && r.layers[other] == l {
		r.views[side] = r.views[other]
		return nil
	}
	need, read := sdo.Need{Boxes: boxes}, r.read()
	if r.wholeLeft && l == r.layers[0] {
		need.Boxes = nil
	}
	for _, stage := range r.stages {
		read = slices.Concat(read, stage.tested, stage.selected)
	}
	for _, s := range read {
		if s.side != computedSide && r.layers[s.side] == l {
			need.Fields = append(need.Fields, s.Name)
		}
	}
	start := time.Now()
	view, origin, err := index.ViewOfSource(ctx, l, need)
	if err != nil {
		return err
	}
	r.views[side] = view
	*r.opened = append(*r.opened, view)
	r.Report.Layers = append(r.Report.Layers, LayerReport{l.Info().Name, origin, view.Len(), view.Edits(), time.Since(start)})
	return nil
}

// errEnough stops a run that has reached its limit.
var errEnough = errors.New("enough rows")

// attempt runs the plan, and again if a pack proves damaged.
func (p *Plan) attempt(ctx context.Context, counting bool, consume func(*run, iter.Seq2[task, error]) error) error {
	start := time.Now()
	err := index.Retry(p.layers, func() error {
		p.Report = Report{Rows: p.Report.Rows}
		r := &run{Plan: p, ctx: ctx, counting: counting, opened: new([]*index.View)}
		defer func() {
			for _, view := range *r.opened {
				view.Close()
			}
		}()
		defer r.report()
		tasks, err := p.find(ctx, r)
		if err != nil {
			return err
		}
		if err = consume(r, tasks); err == nil && r.closing != nil {
			p.notify("%s", r.closing())
		}
		return err
	})
	p.Report.Total = time.Since(start)
	if p.transform != nil && p.transform.Note() != "" {
		p.notify("%s", p.transform.Note())
	}
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

func (p *Plan) limit() int64 {
	if p.Limit == nil {
		return math.MaxInt64
	}
	return *p.Limit
}

// filtered does the tasks, and passes the rows that meet the condition to work.
func filtered[Result any](ctx context.Context, r *run, tasks iter.Seq2[task, error], work func(p *projector, kept *rows, yield func(Result) error) error, emit func(Result) error) error {
	projectors := make([]*projector, parallel.Workers())
	return parallel.Ordered(ctx, tasks, func(worker int, t task, yield func(Result) error) error {
		return t(worker, func(found *rows) error {
			defer func(start time.Time) { r.formatting.Add(int64(time.Since(start))) }(time.Now())
			if projectors[worker] == nil {
				projectors[worker] = r.newProjector()
			}
			p := projectors[worker]
			return p.filter(found, func(kept *rows) error { return work(p, kept, yield) })
		})
	}, emit)
}

// Count returns the number of rows.
func (p *Plan) Count(ctx context.Context) (int64, error) {
	err := p.attempt(ctx, true, func(r *run, tasks iter.Seq2[task, error]) error {
		p.Report.Rows = 0
		return filtered(ctx, r, tasks, func(_ *projector, kept *rows, yield func(int) error) error { return yield(kept.len()) }, func(n int) error {
			if p.Report.Rows = min(p.Report.Rows+int64(n), p.limit()); p.Report.Rows == p.limit() {
				return errEnough
			}
			return nil
		})
	})
	return p.Report.Rows, err
}

// results makes the result's batches and passes them on as parallel.Ordered does.
func results[Result any](ctx context.Context, r *run, tasks iter.Seq2[task, error], work func(rows *sdo.Batch, yield func(Result) error) error, emit func(Result) error) error {
	if r.Sort == "" {
		return filtered(ctx, r, tasks, func(p *projector, kept *rows, yield func(Result) error) error {
			return p.project(kept, func(result *sdo.Batch) error { return work(result, yield) })
		}, emit)
	}
	return sorted(ctx, r, tasks, work, emit)
}

// Each passes the result to emit, which owns each batch, in order.
func (p *Plan) Each(ctx context.Context, emit func(*sdo.Batch) error) error {
	p.Report.Rows = 0
	return p.attempt(ctx, false, func(r *run, tasks iter.Seq2[task, error]) error { return r.each(ctx, tasks, emit) })
}

// each passes over the rows that an earlier attempt gave.
func (r *run) each(ctx context.Context, tasks iter.Seq2[task, error], emit func(*sdo.Batch) error) error {
	var seen int64
	given := &r.Report.Rows
	return results(ctx, r, tasks, func(result *sdo.Batch, yield func(*sdo.Batch) error) error { return yield(result.Clone()) }, func(result *sdo.Batch) error {
		first := seen
		if seen += int64(result.Len()); first < *given || seen > r.limit() {
			result = result.Select(func(row int) bool { return first+int64(row) >= *given && first+int64(row) < r.limit() })
		}
		if n := result.Len(); n > 0 {
			if err := emit(result); err != nil {
				return err
			}
			*given += int64(n)
		}
		if *given == r.limit() {
			return errEnough
		}
		return nil
	})
}

// encoded is a batch as a format wrote it.
type encoded struct {
	data []byte
	rows int
	// source is kept while a limit may cut it short.
	source *sdo.Batch
}

var encodedPool = sync.Pool{New: func() any { return new(encoded) }}

// Write passes the result to a writer, which it leaves open.
func (p *Plan) Write(ctx context.Context, w format.Writer) error {
	p.Report.Rows = 0
	return p.attempt(ctx, false, func(r *run, tasks iter.Seq2[task, error]) error {
		encoder, ok := w.(format.Encoder)
		if !ok || p.limit() < batchRows || p.Report.Rows > 0 {
			return r.each(ctx, tasks, w.Write)
		}
		return results(ctx, r, tasks, func(result *sdo.Batch, yield func(*encoded) error) (err error) {
			e := encodedPool.Get().(*encoded)
			if size := result.Size()*3/2 + 16*result.Len(); size > cap(e.data) {
				e.data = make([]byte, 0, 2*size) // pages that are never touched cost nothing
			}
			if e.data, err = encoder.Encode(e.data[:0], result); err != nil {
				return err
			}
			if e.rows, e.source = result.Len(), nil; p.Limit != nil {
				e.source = result.Clone()
			}
			return yield(e)
		}, func(e *encoded) error {
			defer encodedPool.Put(e)
			if room := p.limit() - p.Report.Rows; int64(e.rows) >= room {
				p.Report.Rows += room
				return cmp.Or(w.Write(e.source.Select(func(row int) bool { return int64(row) < room })), errEnough)
			}
			p.Report.Rows += int64(e.rows)
			return encoder.WriteEncoded(e.data)
		})
	})
}
