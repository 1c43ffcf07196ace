package query

import (
	"context"
	"iter"
	"slices"
	"sync"

	"cartouche/filter/overlay"
	"cartouche/internal/extsort"
	"cartouche/internal/parallel"
	"cartouche/sdo"
)

// remainders gives each left feature without its matches, unless nothing is left.
func (j *joinRun) remainders(ctx context.Context) (iter.Seq2[task, error], error) {
	var mu sync.Mutex
	var matches []extsort.Item // a left slot, and a right one
	err := j.eachMatch(ctx, func(_ *joinWorker, pairs *rows) error {
		mu.Lock()
		defer mu.Unlock()
		for row, left := range pairs.slots[0] {
			matches = append(matches, extsort.Item{Key: uint64(left), Row: pairs.slots[1][row]})
		}
		return nil
	})
	extsort.Radix(matches)
	erasers := make([]eraser, parallel.Workers())
	size := min(max(1, j.result.views[0].Len()/256), figureRows)
	return mapTasks(j.lefts(size), func(worker int, lefts *rows, yield func(*rows) error) error {
		e := &erasers[worker]
		e.gauge, e.matches = &j.worker(worker).gauge, matches
		return e.eraseAll(ctx, lefts.slots[0], yield)
	}), err
}

// eraser subtracts matches, for one goroutine.
type eraser struct {
	*gauge
	matches     []extsort.Item
	rights      []uint32
	small       []sdo.Geometry
	united      sdo.Geometry
	rest        [2]sdo.Geometry
	from, taken overlay.Shape
}

func (e *eraser) eraseAll(ctx context.Context, lefts []uint32, yield func(*rows) error) error {
	kept := rows{computed: []sdo.Column{{Type: sdo.Shape}}}
	for _, left := range lefts {
		if err := ctx.Err(); err != nil {
			return err
		}
		rest, gone, err := e.erase(left)
		if err != nil {
			return err
		}
		if !gone {
			kept.slots[0] = append(kept.slots[0], left)
			kept.computed[0].Shapes.Append(&rest)
		}
	}
	return yield(&kept)
}

// erase subtracts a feature's large matches one by one, since they are prepared,
// and the small ones together, since there may be thousands.
func (e *eraser) erase(left uint32) (rest sdo.Geometry, gone bool, err error) {
	first, _ := slices.BinarySearchFunc(e.matches, left, func(match extsort.Item, left uint32) int { return int(int64(match.Key) - int64(left)) })
	e.rights, e.small = e.rights[:0], e.small[:0]
	for i := first; i < len(e.matches) && e.matches[i].Key == uint64(left); i++ {
		e.rights = append(e.rights, e.matches[i].Row)
	}
	if len(e.rights) == 0 {
		return e.sides.readers[0].Geometry(left), false, nil
	}
	e.sides.readers[1].SortByGID(e.rights)
	whole, err := e.figure(0, left)
	if err != nil {
		return rest, false, err
	}
	rest = whole.Geometry
	subtract := func(taken *overlay.Shape) {
		e.from.Reset(rest)
		e.rest[0], e.rest[1] = e.rest[1], e.rest[0]
		e.overlay.Difference(&e.rest[0], &e.from, taken)
		rest = e.rest[0]
	}
	const few, large = 8, 1024
	for _, right := range e.rights {
		f, err := e.figure(1, right)
		switch {
		case err != nil:
			return rest, false, err
		case len(e.rights) <= few || len(f.XY) >= large:
			subtract(&f.overlay)
		default:
			e.small = append(e.small, f.Clone())
		}
	}
	if len(e.small) > 0 {
		e.overlay.Union(&e.united, e.small)
		e.taken.Reset(e.united)
		subtract(&e.taken)
	}
	rest, err = e.restore(&rest, left)
	return rest, rest.IsEmpty(), err
}
