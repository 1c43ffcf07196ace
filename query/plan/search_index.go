package plan

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"sort"
	"time"

	"cartouche/filter/window"
	"cartouche/index"
	"cartouche/internal/parallel"
	"cartouche/query/internal/match"
	"cartouche/sdo"
)

// A search is small if it stays within these. Sharing it out among cores would cost more than it saves.
const (
	smallBoxes    = 16
	smallBlocks   = 16
	smallTests    = 2048
	smallVertices = 100_000
)

// Searcher does small searches of one view on the caller's goroutine, in memory that it
// keeps. A Search starts with one, and a server can use one with no plan at all.
type Searcher struct {
	View   *index.View
	Reader *index.Reader

	tester         window.Tester
	found, pending []uint32
	counts         Counts
}

// NewSearcher returns a searcher of a view.
func NewSearcher(view *index.View) *Searcher { return &Searcher{View: view, Reader: view.NewReader()} }

// Find returns the slots of the features that match, in gid order. They last until the next call. If the
// search proves not to be small, or meets a feature that it cannot test, Find leaves it to a Search.
func (s *Searcher) Find(p *window.Prepared, boxes []sdo.Box) (slots []uint32, done bool) {
	if boxes == nil || len(boxes) > smallBoxes || s.View.BlocksNear(boxes) > smallBlocks {
		return nil, false
	}
	s.found, s.pending = s.found[:0], s.pending[:0]
	vertices := 0
	for entries := range s.Reader.Near(boxes) {
		for _, entry := range entries {
			vertices += s.Reader.Vertices(entry.Slot)
			if p.Covers(entry.Rect.Box()) {
				s.found = append(s.found, entry.Slot)
			} else {
				s.pending = append(s.pending, entry.Slot)
			}
		}
	}
	if len(s.pending) > smallTests || vertices > smallVertices {
		return nil, false
	}
	accepted := len(s.found)
	for _, slot := range s.pending {
		holds, err := s.tester.Holds(p, s.Reader.Geometry(slot))
		if err != nil {
			return nil, false
		}
		if holds {
			s.found = append(s.found, slot)
		}
	}
	s.counts = tested(len(s.pending), len(s.found)-accepted)
	s.counts.Add(Counts{Candidates: int64(accepted), Accepted: int64(accepted)})
	s.Reader.SortByGID(s.found)
	return s.found, true
}

// Past manyFeatures a search may come in spatial order, and past maxSorted it is put in gid
// order by a set in place of a sort.
const manyFeatures, maxSorted = 10_000, 250_000

// slotTask finds the slots of some matches, in Hilbert order.
type slotTask func(worker int) ([]uint32, error)

// openIndexed finds all the matches in a scan's view, and then gives them.
func (s *Search) openIndexed(r *Run, scan *Scan, p *window.Prepared, boxes []sdo.Box, h Hints) (Tasks, error) {
	held, err := r.Hold(scan, h)
	if err != nil {
		return nil, err
	}
	first, _ := h.GIDs(scan)
	order := slotOrder{Searcher: NewSearcher(held.View), first: first, costly: h.Costly}
	order.spatial = (s.SpatialOrder || h.AnyOrder) && first == math.MinInt64
	if !s.findFew(r, &order, p, boxes) {
		if err := s.findMany(r, scan, &order, p, boxes); err != nil {
			return nil, err
		}
	}
	assemblies := Local(func() *Assembly { return new(Assembly) })
	return TasksOf(order.lists(), func(worker int, slots []uint32, yield Yield) error {
		rows := assemblies(worker)
		rows.Start(len(slots))
		held.Attach(rows, slots)
		return yield(&rows.Rows)
	}), nil
}

func (s *Search) findFew(r *Run, order *slotOrder, p *window.Prepared, boxes []sdo.Box) bool {
	if s.PrimaryOnly {
		return false
	}
	start := time.Now()
	slots, done := order.Find(p, boxes)
	// Whether a search is small depends on the state of the pack, and its order must not.
	if !done || order.spatial && len(slots) > manyFeatures {
		return false
	}
	order.few, order.count, order.sorted = slots, len(slots), true
	order.counts.Secondary = time.Since(start)
	r.Count(func() Counts { return order.counts })
	return true
}

func (s *Search) findMany(r *Run, scan *Scan, order *slotOrder, p *window.Prepared, boxes []sdo.Box) (err error) {
	var tasks iter.Seq2[slotTask, error]
	if parts := p.Plain(order.View.Extent().Box()); parts == nil {
		tasks = s.testCandidates(r, scan, order.Searcher, p, boxes)
	} else if tasks, err = s.matchParts(r, order.View, p, parts); err != nil {
		return err
	}
	return parallel.Ordered(r.Context, tasks, func(worker int, task slotTask, yield func([]uint32) error) error {
		slots, err := task(worker)
		if err != nil || len(slots) == 0 {
			return err
		}
		return yield(slots)
	}, func(slots []uint32) error {
		order.add(slots)
		return nil
	})
}

// matchParts joins a view with the window's parts.
func (s *Search) matchParts(r *Run, view *index.View, p *window.Prepared,
	parts *sdo.Shapes) (iter.Seq2[slotTask, error], error) {
	targets, err := r.viewOfShapes(parts)
	if err != nil {
		return nil, err
	}
	m := &match.Matcher{Probes: view, Targets: targets, Relation: p.Relation(), PrimaryOnly: s.PrimaryOnly, Timed: r.Timed()}
	if space, distance := p.Within(); space != nil {
		m.Within = &match.Distance{Space: space, Max: distance}
	}
	r.Count(m.Counts)
	return func(yield func(slotTask, error) bool) {
		for task, err := range m.Tasks(r.Context) {
			find := func(worker int) (slots []uint32, err error) {
				err = task(worker, func(features, _ []uint32) error {
					if parts.Len() > 1 {
						features = slices.Compact(features)
					}
					slots = append(slots, features...)
					return nil
				})
				return slots, err
			}
			if !yield(find, err) {
				return
			}
		}
	}, nil
}

// viewOfShapes is index.ViewOf for any number of shapes.
func (r *Run) viewOfShapes(shapes *sdo.Shapes) (*index.View, error) {
	if shapes.Len() <= index.BlockRows {
		return index.ViewOf(shapes), nil
	}
	var o Operand
	err := r.buildIndex(&o, TasksOf(spans(1, 1), func(_ int, _ span, yield Yield) error {
		return yield(keyedShapes(Sequence(shapes.Len()), sdo.Column{Type: sdo.Shape, Shapes: *shapes}))
	}))
	return o.Index, err
}

// testCandidates tests each feature near the boxes, for a window that must turn or convert them.
func (s *Search) testCandidates(r *Run, scan *Scan, all *Searcher, p *window.Prepared,
	boxes []sdo.Box) iter.Seq2[slotTask, error] {
	view, counts := all.View, s.count(r)
	searchers := Local(func() *Searcher { return NewSearcher(view) })
	test := func(worker int, slots []uint32) (found []uint32, err error) {
		own := searchers(worker)
		for _, slot := range slots {
			g := own.Reader.Geometry(slot)
			holds := !g.IsEmpty()
			if !s.PrimaryOnly {
				holds, err = own.tester.Holds(p, g)
			}
			if err != nil {
				return nil, fmt.Errorf("feature %d of %s: %w", own.Reader.GID(slot), scan.Table.Name, err)
			}
			if holds {
				found = append(found, slot)
			}
		}
		counts(worker).Add(tested(len(slots), len(found)))
		return found, nil
	}
	return func(yield func(slotTask, error) bool) {
		for slots := range byBlocks(view, all.Reader.NearSet(r.Context, boxes), min(max(view.Len()/64, 1), BatchRows)) {
			if !yield(func(worker int) ([]uint32, error) { return test(worker, slots) }, nil) {
				return
			}
		}
	}
}

// slotOrder takes the matches in Hilbert order, and gives them in gid order from a gid on or,
// if they are many and may be, as they came.
type slotOrder struct {
	*Searcher
	first           int64
	spatial, costly bool

	// found has count matches, as they were added. They become few, unless many has taken their place.
	found  [][]uint32
	count  int
	few    []uint32
	sorted bool
	many   index.Set
}

// add takes over some slots.
func (o *slotOrder) add(slots []uint32) {
	o.found, o.count = append(o.found, slots), o.count+len(slots)
	if o.spatial || o.count <= min(o.View.Len()/4, maxSorted) {
		return
	}
	if o.many == nil {
		o.many = o.View.NewSet()
	}
	for _, some := range o.found {
		for _, slot := range some {
			o.many.Add(slot)
		}
	}
	o.found = o.found[:0]
}

// lists yields the slots, for a task at a time.
func (o *slotOrder) lists() iter.Seq[[]uint32] {
	if len(o.found) > 0 {
		o.few = slices.Concat(o.found...)
	}
	size := func(least int) int {
		if o.costly {
			return min(max(o.count/64, 1), costlyRows)
		}
		return min(max(o.count/128, least), BatchRows)
	}
	switch {
	case o.spatial && len(o.few) > manyFeatures:
		return slices.Chunk(o.few, size(1024))
	case o.many != nil: // a walk through the layer's own order beats a sort
		return o.View.ByGID(o.first, o.many, size(BatchRows))
	case !o.sorted:
		o.Reader.SortByGID(o.few)
	}
	from := sort.Search(len(o.few), func(i int) bool { return o.Reader.GID(o.few[i]) >= o.first })
	return slices.Chunk(o.few[from:], size(256))
}
