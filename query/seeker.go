package query

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"cartouche/filter/ground"
	"cartouche/index"
	"cartouche/internal/parallel"
	"cartouche/sdo"
)

// neighbour is a target near a probe.
type neighbour struct {
	distance float64
	gid      int64
	slot     uint32
}

func (n neighbour) compare(o neighbour) int {
	return cmp.Or(cmp.Compare(n.distance, o.distance), cmp.Compare(n.gid, o.gid))
}

// seeker finds the k targets nearest to one probe after another, for one goroutine.
type seeker struct {
	*ruler
	k      int
	reader *index.Reader
	walk   *index.Walk
	shapes shelf[ground.Shape, *ground.Shape]
	// admit and accept, unless nil, say which targets count: before they are
	// measured, and after.
	admit  func(slots []uint32) []uint32
	accept func(n neighbour) bool

	box   sdo.Box // of the probe
	limit float64
	// found is in order, and no longer than k, after each trim.
	found  []neighbour
	seeds  []uint32 // sorted; they are measured before the walk
	counts Counts
}

// seekers returns the seeker of each worker.
func (r *reach) seekers(targets *index.View, k int) func(worker int) *seeker {
	all, shared := make([]*seeker, parallel.Workers()), new(sync.Map)
	return func(worker int) *seeker {
		if all[worker] == nil {
			s := &seeker{ruler: r.newRuler(targets), k: k, reader: targets.NewReader()}
			s.walk, all[worker] = s.reader.NewWalk(), s
			s.shapes.open(targets, s.reader, shared)
		}
		return all[worker]
	}
}

// nearest returns a probe's neighbours, by distance and then gid, which last
// until the next call. The last probe's are tried first: if it lay nearby, they
// leave little of the tree to search.
func (s *seeker) nearest(probe sdo.Geometry) []neighbour {
	if s.own.Reset(probe); s.own.Box().IsEmpty() {
		return nil
	}
	s.seeds = s.seeds[:0]
	for _, n := range s.found {
		s.seeds = append(s.seeds, n.slot)
	}
	slices.Sort(s.seeds)
	s.box, s.limit, s.found = s.own.Box(), min(s.distance, math.MaxFloat64), s.found[:0]
	s.seeds = s.Admit(s.seeds)
	for _, slot := range s.seeds {
		s.measure(slot, s.shape(slot))
	}
	s.walk.Nearest(s)
	s.trim()
	return s.found
}

// margin covers the rounding of a distance, and what it may gain when measured again.
func (s *seeker) margin() float64 {
	if s.Planar() {
		return 0
	}
	return 0.001
}

func (s *seeker) Limit() float64 { return s.limit + s.margin() }

func (s *seeker) Bound(box sdo.Box) float64 { return s.Measurer.Bound(s.box, box, s.Limit()) }

func (s *seeker) Admit(slots []uint32) []uint32 {
	if s.admit == nil || len(slots) == 0 {
		return slots
	}
	return s.admit(slots)
}

func (s *seeker) Visit(slot uint32) bool {
	if _, seeded := slices.BinarySearch(s.seeds, slot); seeded {
		return true
	}
	if shape := s.shape(slot); len(s.found) < s.k || s.DistanceUpTo(&s.own, shape, s.Limit()) <= s.Limit() {
		s.measure(slot, shape)
	} else {
		s.counts.Candidates++
	}
	return true
}

func (s *seeker) shape(slot uint32) (shape *ground.Shape) {
	s.shapes.clear()
	return s.shapes.take(slot, &shape)
}

func (s *seeker) measure(slot uint32, shape *ground.Shape) {
	s.counts.Candidates++
	n := neighbour{distanceBetween(s.Measurer, &s.own, shape), s.reader.GID(slot), slot}
	if !(n.distance <= s.limit) || s.accept != nil && !s.accept(n) {
		return
	}
	// A large k is sorted less often, at the price of a limit that lags.
	if s.found = append(s.found, n); len(s.found) == s.k || len(s.found)-s.k > s.k/16 {
		s.trim()
	}
}

func (s *seeker) trim() {
	if slices.SortFunc(s.found, neighbour.compare); len(s.found) >= s.k {
		s.found, s.limit = s.found[:s.k], s.found[s.k-1].distance
	}
}

// distanceBetween is a distance as results give it. On the ground it is rounded
// to a micrometre, so that what is equally far is a tie.
func distanceBetween(m *ground.Measurer, a, b *ground.Shape) float64 {
	if m.Planar() {
		return m.Distance(a, b)
	}
	return math.Round(m.Distance(a, b)*1e6) / 1e6
}

// distancesTo returns what gives rows of features their distance to the nearest target.
func distancesTo(targets, features *index.View, within *reach) func(worker int, found *rows) error {
	seekerOf := (&reach{within.space, math.Inf(1)}).seekers(targets, 1)
	return func(worker int, found *rows) error {
		s, reader := seekerOf(worker), features.NewReader()
		distances := sdo.Column{Type: sdo.Real, Reals: make([]float64, 0, found.len())}
		for _, slot := range found.slots[0] {
			if nearest := s.nearest(reader.Geometry(slot)); len(nearest) > 0 {
				distances.AppendReal(nearest[0].distance)
			} else {
				distances.AppendNull()
			}
		}
		found.computed = []sdo.Column{distances}
		return nil
	}
}
