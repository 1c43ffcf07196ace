package plan

import (
	"iter"
	"math"
	"slices"
	"time"

	"cartouche/crs"
	"cartouche/expr"
	"cartouche/index"
	"cartouche/sdo"
)

// Scan is the features of a source, in gid order. It asks the source only for the columns
// that the plan reads, and passes on what the hints say of the rows.
type Scan struct {
	Source sdo.Source
	// Table has a column for each of the source's fields.
	Table *Table
	// GID is the first column. Geometry is the last, or nil for a plain table.
	GID, Geometry *Column

	info sdo.Info
}

// NewScan returns a scan with columns of its own.
func NewScan(source sdo.Source) (*Scan, error) {
	s := &Scan{Source: source, info: source.Info()}
	s.Table = &Table{Name: s.info.Name}
	system, err := crs.Of(source)
	if err != nil {
		return nil, err
	}
	for _, field := range s.info.Schema.Fields {
		t := expr.Type{Type: field.Type}
		if field.Type == sdo.Shape {
			t.CRS = system
		} else if field.CRS != "" {
			if t.CRS, err = crs.Parse(field.CRS); err != nil {
				return nil, err
			}
		}
		if c := s.Table.Add(field.Name, t); field.Type == sdo.Shape {
			s.Geometry = c
		}
	}
	s.GID = s.Table.Columns[0]
	return s, nil
}

func (s *Scan) Columns() Columns      { return s.Table.Columns }
func (s *Scan) Inputs() []Operator    { return nil }
func (s *Scan) Reads(Columns) Columns { return nil }
func (s *Scan) Size() float64         { return float64(s.info.Size) }
func (s *Scan) String() string        { return "scan " + s.info.Name }

// Open gives slots of the source's view, or else its batches as they arrive.
func (s *Scan) Open(r *Run, h Hints) (Tasks, error) {
	if _, indexed := s.Source.(index.Source); !indexed && !r.mustPack(s) {
		return s.stream(r, h)
	}
	view, err := r.View(s, h)
	if err != nil {
		return nil, err
	}
	return (&Held{Scan: s, View: view, keyed: []Part{s.Part(view)}}).Tasks(h), nil
}

// slots yields the features of a view, or those in keep unless that is nil, for a task at a time.
func (s *Scan) slots(view *index.View, keep index.Set, h Hints) iter.Seq[[]uint32] {
	size := BatchRows
	if h.Costly {
		size = min(max(view.Len()/64, 1), costlyRows) // so that a few huge features use every core
	}
	if s.goesByBlocks(h) {
		if blocks := s.wholeBlocks(view, keep, h); blocks > 0 {
			size = blocks * index.BlockRows
		}
		return byBlocks(view, keep, size)
	}
	if h.Limit != nil && len(h.Conditions) == 0 {
		size = int(min(max(*h.Limit, 1), int64(size)))
	}
	first, last := h.GIDs(s)
	return func(yield func([]uint32) bool) {
		reader := view.NewReader()
		for slots := range view.ByGID(first, keep, size) {
			if !yield(slots) || last < math.MaxInt64 && reader.GID(slots[len(slots)-1]) >= last {
				return
			}
		}
	}
}

// goesByBlocks reports whether the features may come in Hilbert order, which is that of the values in a pack.
func (s *Scan) goesByBlocks(h Hints) bool {
	first, last := h.GIDs(s)
	return h.AnyOrder && s.Geometry != nil && first == math.MinInt64 && last == math.MaxInt64
}

// blocksPerTask is as many results as a worker may be ahead by.
const blocksPerTask = 4

// wholeBlocks returns how many blocks make a task, or 0 if tasks are not made of whole ones.
func (s *Scan) wholeBlocks(view *index.View, keep index.Set, h Hints) int {
	const manyBlocks = 128 // each of which is then small enough a task
	switch {
	case !s.goesByBlocks(h):
		return 0
	case !h.Costly:
		return blocksPerTask
	case view.Blocks() >= manyBlocks && keep == nil:
		return 1
	}
	return 0
}

// byBlocks yields at most so many slots at a time, in Hilbert order.
func byBlocks(view *index.View, keep index.Set, size int) iter.Seq[[]uint32] {
	return func(yield func([]uint32) bool) {
		for blocks := range spans(view.Blocks(), blocksPerTask) {
			for some := range slices.Chunk(slotsOfBlocks(nil, view, keep, blocks), size) {
				if !yield(some) {
					return
				}
			}
		}
	}
}

// slotsOfBlocks returns, in some room, the slots of some blocks: those in keep, unless that is nil.
func slotsOfBlocks(room []uint32, view *index.View, keep index.Set, blocks span) []uint32 {
	slots := slices.Grow(room[:0], min((blocks.to-blocks.from)*index.BlockRows, view.Slots()))
	for block := blocks.from; block < blocks.to; block++ {
		slots = view.BlockSlots(slots, block)
	}
	if keep == nil {
		return slots
	}
	return slices.DeleteFunc(slots, func(slot uint32) bool { return !keep.Has(slot) })
}

// GIDs returns the range to which the conditions confine a scan's gids.
func (h Hints) GIDs(s *Scan) (first, last int64) {
	first, last = math.MinInt64, math.MaxInt64
	for _, c := range h.Conditions {
		if c.Column != s.GID || len(c.Values.Ints) == 0 {
			continue
		}
		low, high := slices.Min(c.Values.Ints), slices.Max(c.Values.Ints)
		if c.Test == sdo.Equal || c.Test == sdo.Greater || c.Test == sdo.GreaterOrEqual {
			first = max(first, low)
		}
		if c.Test == sdo.Equal || c.Test == sdo.Less || c.Test == sdo.LessOrEqual {
			last = min(last, high)
		}
	}
	return first, last
}

// sourceNeed returns what the run reads of a scan's source. If it has other scans, that is all
// the features, and the fields of them all.
func (r *Run) sourceNeed(s *Scan, h Hints) (need sdo.Need) {
	shared := false
	for _, other := range r.scans {
		if other.Source != s.Source {
			continue
		}
		shared = shared || other != s
		for _, c := range r.Needed(other) {
			need.Fields = append(need.Fields, c.Name)
		}
	}
	if shared {
		return need
	}
	if h.Bounded == s.Geometry {
		need.Boxes = h.Boxes
	}
	for _, c := range h.Conditions {
		if c.Column.Table == s.Table {
			need.Conditions = append(need.Conditions, c.Condition)
		}
	}
	if h.Boxes == nil && len(need.Conditions) == len(h.Conditions) {
		need.Limit = h.Limit
	}
	return need
}

func (r *Run) mustPack(s *Scan) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	others := slices.ContainsFunc(r.scans, func(other *Scan) bool { return other != s && other.Source == s.Source })
	return others || slices.Contains(r.packed, s)
}

// View returns the view of a scan's source, with at least the rows that matter by the
// hints. A run opens each source once, so the hints of the first call count.
func (r *Run) View(s *Scan, h Hints) (*index.View, error) {
	need := r.sourceNeed(s, h)
	r.mu.Lock()
	defer r.mu.Unlock()
	if view := r.views[s.Source]; view != nil {
		return view, nil
	}
	start := time.Now()
	view, origin, err := index.ViewOfSource(r.Context, s.Source, need)
	if err != nil {
		return nil, err
	}
	if r.views == nil {
		r.views = map[sdo.Source]*index.View{}
	}
	r.views[s.Source] = view
	r.deferred = append(r.deferred, view.Close)
	report := &r.plan.Report
	report.Layers = append(report.Layers, LayerReport{s.info.Name, origin, view.Len(), view.Edits(), time.Since(start)})
	return view, nil
}

// Part returns the part, still with no slots, of rows that are features of the scan's view.
func (s *Scan) Part(view *index.View) Part { return Part{Table: s.Table, Store: viewStore{s, view}} }

type viewStore struct {
	scan *Scan
	view *index.View
}

func (v viewStore) Column(place int) *sdo.Chunked {
	return v.view.NewReader().Column(slices.Index(v.view.Fields(), v.scan.info.Schema.Fields[place]))
}

// stream works on a source's features as they arrive, which spares indexing them, and lets
// a limit end the reading.
func (s *Scan) stream(r *Run, h Hints) (Tasks, error) {
	start, need := time.Now(), r.sourceNeed(s, h)
	scan, err := s.Source.Scan(r.Context, need)
	if err != nil {
		return nil, err
	}
	report := LayerReport{Name: s.info.Name, From: index.FromLink}
	r.Defer(func() { r.plan.Report.Layers = append(r.plan.Report.Layers, report) })
	fields := need.Of(s.info.Schema).Fields
	return func(yield func(Task, error) bool) {
		for features, err := range scan.Batches {
			if err != nil {
				yield(nil, err)
				return
			}
			report.Features, report.Time = report.Features+features.Len(), time.Since(start)
			values := make([]sdo.Column, len(s.Table.Columns))
			for i, field := range fields {
				values[s.info.Schema.Index(field.Name)] = features.Columns[i]
			}
			if !yield(func(_ int, emit Yield) error { return emit(RowsOf(s.Table, values, features.Len())) }, nil) {
				return
			}
		}
	}, nil
}
