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

// erase subtracts areas last, since where they cut a line it is rounded, and may no
// longer lie along another.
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
	if err = cmp.Or(e.subtractAll(&rest, false), e.subtractAll(&rest, true)); err == nil {
		rest, err = e.restore(&rest, left)
	}
	return rest, rest.IsEmpty(), err
}

// subtractAll subtracts the matches that are areas, or those that are not: large
// ones one by one, since they are prepared, and the others together.
func (e *eraser) subtractAll(rest *sdo.Geometry, areas bool) error {
	const large = 1024
	e.small = e.small[:0]
	for _, right := range e.rights {
		if g := e.sides.readers[1].Geometry(right); (g.Dimension() == 2) != areas {
			continue
		}
		f, err := e.figure(1, right)
		switch {
		case err != nil:
			return err
		case len(e.rights) == 1 || len(f.XY) >= large:
			e.subtract(rest, &f.overlay)
		default:
			e.small = append(e.small, f.Clone())
		}
	}
	if len(e.small) == 0 || rest.IsEmpty() {
		return nil
	}
	if areas && rest.Dimension() == 2 {
		e.overlay.Union(&e.united, e.small)
	} else {
		collect(&e.united, e.small)
	}
	e.taken.Reset(e.united)
	e.subtract(rest, &e.taken)
	return nil
}

func (e *eraser) subtract(rest *sdo.Geometry, taken *overlay.Shape) {
	e.from.Reset(*rest)
	e.rest[0], e.rest[1] = e.rest[1], e.rest[0]
	e.overlay.Difference(&e.rest[0], &e.from, taken)
	*rest = e.rest[0]
}

// collect sets dst to a 2-D collection of the parts of the geometries, unrounded.
func collect(dst *sdo.Geometry, all []sdo.Geometry) {
	dst.Reset()
	dst.AddGroup(sdo.KindCollection, 0)
	for _, g := range all {
		for kind, path := range g.Paths() {
			if dst.AddPath(kind, path...); kind != sdo.KindHole {
				dst.Elements[0].N++
			}
		}
	}
}
