package query

import (
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"cartouche/index"
	"cartouche/internal/parallel"
	"cartouche/sdo"
)

// joinRun is one run of a joinPlan. Pairs stream through it: what it keeps is a
// few bytes for each feature.
type joinRun struct {
	*joinPlan
	result, paired *run
	candidates     iter.Seq2[task, error]
	// wanted, unless nil, has the left features that take part.
	wanted  index.Set
	figures *figures
	workers []*joinWorker
	// tally counts the matches of each left feature, by slot.
	tally []atomic.Uint32
}

// joinWorker is one goroutine's part of a joinRun.
type joinWorker struct {
	*projector // of the pairs
	gauge
	picked []int32
	kept   rows
	absent []uint32
}

func (plan *joinPlan) find(ctx context.Context, r *run) (_ iter.Seq2[task, error], err error) {
	j := &joinRun{joinPlan: plan, result: r, workers: make([]*joinWorker, parallel.Workers())}
	if j.candidates, err = plan.Join.find(ctx, r); err != nil {
		return nil, err
	}
	j.paired = r.enter(plan.pairs)
	if j.figures, err = j.newFigures(ctx); err != nil {
		return nil, err
	}
	if err := j.chooseLefts(ctx); err != nil {
		return nil, err
	}
	switch {
	case j.onlyPairs():
		return mapTasks(j.candidates, j.measuredMatches), nil
	case j.One:
		return j.bestMatches(ctx)
	case j.Erase:
		return j.remainders(ctx)
	}
	j.tally = make([]atomic.Uint32, r.views[0].Slots())
	switch {
	case j.Summarize != "":
		return j.summarized(ctx)
	case j.Unmatched:
		return mapTasks(j.lefts(batchRows), j.unmatched), j.eachMatch(ctx, func(_ *joinWorker, pairs *rows) error {
			j.count(pairs)
			return nil
		})
	}
	return j.pairsThenUnmatched(), nil
}

func (j *joinRun) worker(worker int) *joinWorker {
	if j.workers[worker] == nil {
		p := j.paired.newProjector()
		j.workers[worker] = &joinWorker{projector: p, gauge: gauge{figures: j.figures, sides: p}}
		j.workers[worker].overlay.Context = j.result.ctx
	}
	return j.workers[worker]
}

// mapTasks returns tasks that change the rows of others.
func mapTasks(tasks iter.Seq2[task, error], change func(worker int, found *rows, yield func(*rows) error) error) iter.Seq2[task, error] {
	return func(yield func(task, error) bool) {
		for t, err := range tasks {
			if !yield(func(worker int, emit func(*rows) error) error {
				return t(worker, func(found *rows) error { return change(worker, found, emit) })
			}, err) {
				return
			}
		}
	}
}

// lefts returns tasks that yield the left features that take part, in gid order.
func (j *joinRun) lefts(size int) iter.Seq2[task, error] {
	return inTurn(j.result.views[0].ByGID(math.MinInt64, j.wanted, size))
}

func (j *joinRun) chooseLefts(ctx context.Context) error {
	if j.leftCondition == nil {
		return nil
	}
	wanted := j.result.views[0].NewSet()
	err := filtered(ctx, j.result.enter(j.leftCondition), j.lefts(batchRows), func(_ *projector, kept *rows, yield func([]uint32) error) error {
		return yield(slices.Clone(kept.slots[0]))
	}, func(slots []uint32) error {
		for _, slot := range slots {
			wanted.Add(slot)
		}
		return nil
	})
	j.wanted = wanted
	return err
}

// keep passes on the rows whose left features pass a test, if there are any.
func (w *joinWorker) keep(all *rows, test func(left uint32) bool, yield func(*rows) error) error {
	w.picked = w.picked[:0]
	for row, slot := range all.slots[0] {
		if test(slot) {
			w.picked = append(w.picked, int32(row))
		}
	}
	if len(w.picked) == 0 {
		return nil
	}
	return yield(w.kept.pick(all, w.picked))
}

// matches passes on the candidates that meet the condition, with their measures
// if it reads any.
func (j *joinRun) matches(worker int, found *rows, yield func(*rows) error) error {
	w := j.worker(worker)
	test := func(pairs *rows) error {
		if j.pairs.tested.has(computedSide) {
			return w.measure(pairs, func(measured *rows) error { return w.filter(measured, yield) })
		}
		return w.filter(pairs, yield)
	}
	if j.wanted == nil {
		return test(found)
	}
	return w.keep(found, j.wanted.Has, test)
}

// measuredMatches is matches with all the measures that the run reads.
func (j *joinRun) measuredMatches(worker int, found *rows, yield func(*rows) error) error {
	if j.pairs.tested.has(computedSide) {
		return j.matches(worker, found, yield)
	}
	return j.matches(worker, found, func(pairs *rows) error { return j.worker(worker).measure(pairs, yield) })
}

// eachMatch finds all the matches, and visits them in no set order, on all cores.
func (j *joinRun) eachMatch(ctx context.Context, visit func(*joinWorker, *rows) error) error {
	return parallel.Ordered(ctx, mapTasks(j.candidates, j.matches), func(worker int, t task, _ func(struct{}) error) error {
		return t(worker, func(pairs *rows) error { return visit(j.worker(worker), pairs) })
	}, nil)
}

// count adds pairs to the tally.
func (j *joinRun) count(pairs *rows) {
	lefts := pairs.slots[0]
	for from, to := 0, 0; from < len(lefts); from = to {
		for to++; to < len(lefts) && lefts[to] == lefts[from]; to++ {
		}
		j.tally[lefts[from]].Add(uint32(to - from))
	}
}

// unmatched passes on the left features whose tally is zero.
func (j *joinRun) unmatched(worker int, lefts *rows, yield func(*rows) error) error {
	return j.worker(worker).keep(lefts, func(left uint32) bool { return j.tally[left].Load() == 0 }, yield)
}

// pairsThenUnmatched streams the pairs, and follows them with the left features
// that were in none.
func (j *joinRun) pairsThenUnmatched() iter.Seq2[task, error] {
	j.reportMatches(func(left int) uint32 { return j.tally[left].Load() })
	// Tasks start in order, so one that waits here waits only for ones under way.
	var pairing sync.WaitGroup
	rest := mapTasks(j.lefts(batchRows), func(worker int, lefts *rows, yield func(*rows) error) error {
		pairing.Wait()
		return j.unmatched(worker, lefts, func(alone *rows) error {
			w := j.worker(worker)
			for len(w.absent) < alone.len() {
				w.absent = append(w.absent, sdo.NoRow)
			}
			return w.measure(&rows{slots: [2][]uint32{alone.slots[0], w.absent[:alone.len()]}}, yield)
		})
	})
	return func(yield func(task, error) bool) {
		for t, err := range mapTasks(j.candidates, j.measuredMatches) {
			if err != nil {
				yield(nil, err)
				return
			}
			pairing.Add(1)
			if !yield(func(worker int, emit func(*rows) error) error {
				defer pairing.Done()
				return t(worker, func(pairs *rows) error {
					j.count(pairs)
					return emit(pairs)
				})
			}, nil) {
				return
			}
		}
		rest(yield)
	}
}

// reportMatches has a whole run end with a notice of how the left features fared.
func (j *joinRun) reportMatches(matches func(left int) uint32) {
	j.result.closing = func() string {
		var matched, several int
		for left := range j.result.views[0].Slots() {
			n := matches(left)
			matched, several = matched+int(min(n, 1)), several+int(min(n/2, 1))
		}
		all := j.result.views[0].Len()
		if j.wanted != nil {
			all = j.wanted.Len()
		}
		return fmt.Sprintf("%s: %d matched (%d of them more than once), %d unmatched", j.Left.Info().Name, matched, several, all-matched)
	}
}

// summarized totals the matches of each left feature, in the order of the pairs.
func (j *joinRun) summarized(ctx context.Context) (iter.Seq2[task, error], error) {
	matches := mapTasks(j.candidates, j.measuredMatches)
	if j.Once {
		best, err := j.choose(ctx, 1)
		if err != nil {
			return nil, err
		}
		matches = mapTasks(best.pairs(j.result.views[1]), func(worker int, pairs *rows, yield func(*rows) error) error {
			return j.worker(worker).measure(pairs, yield)
		})
	}
	type values struct {
		lefts []uint32
		*sdo.Batch
	}
	totals := newTotals(j.summaries, len(j.tally))
	err := parallel.Ordered(ctx, matches, func(worker int, t task, yield func(values) error) error {
		return t(worker, func(pairs *rows) error {
			if j.count(pairs); len(j.pairs.outputs) == 0 {
				return nil
			}
			lefts := slices.Clone(pairs.slots[0])
			return j.worker(worker).project(pairs, func(batch *sdo.Batch) error {
				these := lefts[:batch.Len()]
				lefts = lefts[batch.Len():]
				return yield(values{these, batch.Clone()})
			})
		})
	}, func(v values) error {
		totals.add(v.lefts, v.Batch)
		return nil
	})
	return mapTasks(j.lefts(figureRows), func(worker int, lefts *rows, yield func(*rows) error) error {
		columns := sdo.NewBatch(j.result.computed).Columns
		for _, left := range lefts.slots[0] {
			if err := totals.appendRow(columns, left, int64(j.tally[left].Load())); err != nil {
				return j.worker(worker).failed(0, left, err)
			}
		}
		return yield(&rows{slots: lefts.slots, computed: columns})
	}), err
}
