package query

import (
	"cmp"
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
	matches []extsort.Item
	rights  []uint32
	taken   []*overlay.Shape
	// copies keep the shapes of the matches whose figures do not last.
	copies []*figure
	rest   sdo.Geometry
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

func (e *eraser) erase(left uint32) (rest sdo.Geometry, gone bool, err error) {
	first, _ := slices.BinarySearchFunc(e.matches, uint64(left), func(match extsort.Item, left uint64) int {
		return cmp.Compare(match.Key, left)
	})
	e.rights, e.taken = e.rights[:0], e.taken[:0]
	for i := first; i < len(e.matches) && e.matches[i].Key == uint64(left); i++ {
		e.rights = append(e.rights, e.matches[i].Row)
	}
	if len(e.rights) == 0 {
		return e.sides.readers[0].Geometry(left), false, nil
	}
	e.sides.readers[1].SortByGID(e.rights)
	for i, right := range e.rights {
		f, err := e.figure(1, right)
		if err != nil {
			return rest, false, err
		}
		if f == &e.passing[1] {
			f = e.copyOf(f, i)
		}
		e.taken = append(e.taken, &f.overlay)
	}
	whole, err := e.figure(0, left)
	if err == nil {
		err = e.overlay.Difference(&e.rest, &whole.overlay, e.taken...)
	}
	if err == nil {
		rest, err = e.restore(&e.rest, left)
	}
	return rest, rest.IsEmpty(), err
}

// copyOf returns a figure as the i-th copy.
func (e *eraser) copyOf(f *figure, i int) *figure {
	for len(e.copies) <= i {
		e.copies = append(e.copies, new(figure))
	}
	c := e.copies[i]
	c.Set(&f.Geometry)
	c.overlay.Reset(c.Geometry)
	return c
}
