package query

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"sync/atomic"

	"cartouche/expr"
	"cartouche/internal/extsort"
	"cartouche/sdo"
)

const (
	// sortBudget is the memory that a result is sorted in before turning to disk.
	sortBudget = 256 << 20
	// smallLimit is the highest limit for which rows are screened before the sort.
	smallLimit = 100_000
)

// compileSort reads Sort as naming the query's columns or else, failing that, the
// result's fields other than geometries.
func (p *Plan) compileSort(c *catalogue) (err error) {
	scope := p.selected.scope(c, p.base)
	if p.key, err = expr.CompileSort(p.Sort, p.ranked.scope(c, p.base)); err != nil {
		fields := expr.SchemaScope(p.Schema)
		p.key, p.ranked, p.sortsFields = nil, nil, true
		scope.Resolve = func(name string) (int, expr.Type, error) {
			column, t, err := fields.Resolve(name)
			if t.IsGeometry() { // it may be in another system by now
				err = errors.ErrUnsupported
			}
			return column, t, err
		}
	}
	key, errAgain := expr.CompileSort(p.Sort, scope)
	if errAgain != nil {
		return cmp.Or(err, errAgain)
	}
	p.outputs = append(p.outputs, key)
	return nil
}

// sorted makes the result's batches in the order of Sort.
func sorted[Result any](ctx context.Context, r *run, tasks iter.Seq2[task, error], work func(rows *sdo.Batch, yield func(Result) error) error, emit func(Result) error) error {
	sorter, size := &extsort.Sorter{Budget: sortBudget}, 0
	defer sorter.Close()
	front := leaders{limit: int(min(r.limit(), smallLimit+1))}
	err := filtered(ctx, r, tasks, func(p *projector, kept *rows, yield func(*sdo.Batch) error) error {
		return p.before(front.bound.Load(), kept, func(early *rows) error {
			return p.project(early, func(result *sdo.Batch) error { return yield(result.Clone()) })
		})
	}, func(keyed *sdo.Batch) error {
		if size += keyed.Size(); front.limit > 0 && front.limit <= smallLimit {
			front.add(&keyed.Columns[len(keyed.Columns)-1])
		}
		return sorter.Add(ctx, keyed)
	})
	if err != nil {
		return err
	}
	rowsPerBatch := min(max(1, 64*batchVertices*sorter.Len()/(size+1)), batchRows)
	return extsort.Drain(ctx, sorter, rowsPerBatch, func(_ int, keyed *sdo.Batch, yield func(Result) error) error {
		return work(&sdo.Batch{Columns: keyed.Columns[:len(r.Schema.Fields)]}, yield)
	}, emit)
}

// leaders follows the lowest sort keys so far, to tell which rows cannot be among
// the first.
type leaders struct {
	limit int
	keys  [][]byte
	// bound, once set, is a key that enough earlier rows are not above.
	bound atomic.Pointer[[]byte]
}

func (l *leaders) add(keys *sdo.Column) {
	for row := range keys.Len() {
		if bound := l.bound.Load(); bound != nil && bytes.Compare(keys.BytesAt(row), *bound) >= 0 {
			continue
		}
		if l.keys = append(l.keys, bytes.Clone(keys.BytesAt(row))); len(l.keys) == 2*l.limit {
			slices.SortFunc(l.keys, bytes.Compare)
			l.keys = l.keys[:l.limit]
			l.bound.Store(new(l.keys[l.limit-1]))
		}
	}
}

// before passes on the rows whose sort key is below a bound, or all if that is nil.
// It reads only the columns of the key.
func (p *projector) before(bound *[]byte, all *rows, visit func(*rows) error) error {
	if bound == nil || p.key == nil {
		return visit(all)
	}
	return p.ranked.each(all, func(r *rows, in *sdo.Batch) error {
		keys, err := p.key.EvalRows(in, r.len())
		if err != nil {
			return p.blame("--sort", r, err)
		}
		p.passed = p.passed[:0]
		for row := range r.len() {
			if bytes.Compare(keys.BytesAt(row), *bound) < 0 {
				p.passed = append(p.passed, int32(row))
			}
		}
		return visit(p.early.pick(r, p.passed))
	})
}
