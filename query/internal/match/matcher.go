// Package match finds the features of two views that belong together by place: those
// that have a relation, lie within a distance, or are each other's nearest.
//
// It deals in slots, and both views must be in one coordinate system.
package match

import (
	"context"
	"iter"
	"slices"
	"sync"

	"cartouche/filter"
	"cartouche/index"
	"cartouche/internal/parallel"
	"cartouche/internal/progress"
)

// Matcher finds the pairs of a probe and a target that have a relation. It takes the
// probes block by block, looks the block up in the targets' R-tree, and narrows what
// it finds on the way down the block's own tree.
type Matcher struct {
	// Probes is nil for Streams.
	Probes, Targets *index.View
	// Keep, unless nil, has the probes that take part.
	Keep index.Set
	// Relation reads "probe Relation target".
	Relation filter.Relation
	// Within, unless nil, takes the place of Relation.
	Within *Distance
	// PrimaryOnly gives the primary filter's candidates, untested.
	PrimaryOnly bool
	// OnceByProbe says that one pair of each probe is enough, and OnceByTarget the same of targets.
	// There may still be more.
	OnceByProbe, OnceByTarget bool
	// Timed has Counts time the two filters.
	Timed bool

	// everyPair says that the relation can hold far apart, so no index helps.
	everyPair bool
	// meetsItself says that the views are one, and that a feature with a vertex matches itself.
	meetsItself bool
	// What the relation is for a probe within a target's interior tiles.
	insideHolds, insideKnown bool
	// The targets that the probers share, for relations and for distances.
	prepared, measured sync.Map
	probers            []*prober
	recent             recentTests // nil unless each pair comes up in both orders
}

// Emit takes pairs of slots, which it may change and must not keep. A probe's pairs
// come together, in the targets' gid order.
type Emit func(probes, targets []uint32) error

// Task finds some of the pairs. See parallel.Work for worker.
type Task func(worker int, emit Emit) error

// batchPairs is about half of the pairs that travel together.
const batchPairs = 4096

// Tasks shares out the probes, in their Hilbert order. Call it once.
func (m *Matcher) Tasks(ctx context.Context) iter.Seq2[Task, error] {
	m.start()
	return func(yield func(Task, error) bool) {
		blocks := m.nearBlocks()
		// A small layer's blocks are cut up, since its features may be huge.
		leaves := min(index.BlockRows, m.Probes.Len()+index.Fanout-1) / index.Fanout
		parts := min(max(1, 128/max(1, m.Probes.Blocks())), leaves)
		done := 0
		for some := range slices.Chunk(blocks, min(max(1, len(blocks)/40), 16)) {
			for part := range parts {
				task := func(worker int, emit Emit) error { return m.prober(worker).run(ctx, some, part, parts, emit) }
				if !yield(task, nil) {
					return
				}
			}
			done += len(some)
			progress.Report(ctx, "matching", float64(done)/float64(len(blocks)))
		}
	}
}

func (m *Matcher) start() {
	if m.Within != nil {
		m.Relation = filter.Intersects()
	}
	m.everyPair = !m.PrimaryOnly && m.Relation.AllowsDisjoint()
	m.insideHolds, m.insideKnown = m.Relation.WhenInside()
	m.probers = make([]*prober, parallel.Workers())
	m.meetsItself = m.Probes == m.Targets && m.Within == nil && m.Relation.IsIntersects()
	symmetric := m.Probes == m.Targets && m.Relation.String() == m.Relation.Converse().String()
	if symmetric && !m.PrimaryOnly && !m.everyPair && m.Within == nil {
		m.recent = newRecentTests(m.Probes.Len())
	}
}

func (m *Matcher) prober(worker int) *prober {
	if m.probers[worker] == nil {
		m.probers[worker] = m.newProber()
	}
	return m.probers[worker]
}

// nearBlocks returns the blocks of the probes that are near any target.
func (m *Matcher) nearBlocks() (blocks []int) {
	near := []index.Entry{{Rect: m.Targets.Extent()}}
	if m.Targets.Len() <= index.Fanout {
		near = m.Targets.NewReader().Search(near[0].Rect, nil)
	}
	var widener *measurer
	if m.Within != nil {
		widener = m.Within.newMeasurer(m.Targets)
	}
	for block := range m.Probes.Blocks() {
		rect := m.Probes.BlockRect(block)
		if widener != nil {
			rect = widener.around(rect.Box())
		}
		if m.everyPair || slices.ContainsFunc(near, func(e index.Entry) bool { return e.Rect.Meets(&rect) != 0 }) {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

// Counts adds up the work of the tasks, once they have all stopped.
func (m *Matcher) Counts() Counts {
	sum := Counts{Untested: m.PrimaryOnly}
	for _, p := range m.probers {
		if p != nil {
			sum.Add(p.counts)
		}
	}
	return sum
}
