package match

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"cartouche/filter/ground"
	"cartouche/index"
	"cartouche/sdo"
)

// Neighbour is a target near a probe.
type Neighbour struct {
	Distance float64
	Slot     uint32
	gid      int64
}

func (n Neighbour) compare(o Neighbour) int {
	switch {
	case n.Distance < o.Distance:
		return -1
	case n.Distance > o.Distance:
		return 1
	}
	return cmp.Compare(n.gid, o.gid)
}

// Nearest is a search for the K targets that are nearest to each probe.
type Nearest struct {
	Targets *index.View
	Within  Distance
	K       int
	// Ties adds the targets that are as near as the K-th, or farther by at most Slack of its distance.
	Ties  bool
	Slack float64

	prepared sync.Map // the targets that the seekers share
}

// Seeker serves a Nearest for one goroutine, and one probe after another.
type Seeker struct {
	// Admit and Accept, unless nil, say which targets count: before they are
	// measured, and after. Admit keeps their order, and may use their memory.
	Admit  func(slots []uint32) []uint32
	Accept func(n Neighbour) bool
	// Measured counts the distances that were taken.
	Measured int64

	*measurer
	k      int
	ties   bool
	slack  float64
	reader *index.Reader
	walk   *index.Walk
	shapes shapeCache[ground.Shape, *ground.Shape]
	// recent keeps the targets of the last few probes, which the next ones mostly share.
	recent [256]struct {
		slot  uint32
		shape *ground.Shape
		own   ground.Shape
	}

	box      sdo.Box // of the probe
	farthest float64 // that can still be among the k
	// window holds all that is within the distance windowed, which is at least farthest.
	window   index.Rect
	windowed float64
	// found is in order after each trim, which leaves kept of them: k, and any ties.
	found []Neighbour
	kept  int
	seeds []uint32 // sorted; they are measured before the walk
}

// NewSeeker returns a seeker.
func (n *Nearest) NewSeeker() *Seeker {
	s := &Seeker{measurer: n.Within.newMeasurer(n.Targets), k: n.K, ties: n.Ties, slack: n.Slack, reader: n.Targets.NewReader()}
	s.walk = s.reader.NewWalk()
	s.shapes.open(n.Targets, s.reader, &n.prepared)
	return s
}

// Seek returns a probe's neighbours, by distance and then gid, which last until the
// next call. The last probe's are tried first: if it lay nearby, they leave little of
// the tree to search.
func (s *Seeker) Seek(probe sdo.Geometry) []Neighbour {
	s.own.Reset(probe)
	if s.own.Box().IsEmpty() {
		return nil
	}
	s.seeds = s.seeds[:0]
	for _, n := range s.found {
		s.seeds = append(s.seeds, n.Slot)
	}
	slices.Sort(s.seeds)
	s.box, s.farthest, s.found, s.kept = s.own.Box(), min(s.limit, math.MaxFloat64), s.found[:0], s.k
	s.windowed = math.Inf(1)
	s.seeds = visitor{s}.Admit(s.seeds)
	for _, slot := range s.seeds {
		s.measure(slot, s.shape(slot))
	}
	s.walk.Nearest(visitor{s})
	s.trim()
	return s.found
}

// visitor is a Seeker as the index sees it.
type visitor struct{ *Seeker }

// Limit has a margin for the rounding of a distance, and for what it may gain when measured again.
func (v visitor) Limit() float64 {
	if v.Planar() {
		return v.farthest
	}
	return v.farthest + 0.001
}

func (v visitor) Bound(box sdo.Box) float64 {
	if v.Planar() {
		if square := squareGap(&v.box, box); square < 1e200 && (square > 1e-200 || v.box.Intersects(box)) {
			return math.Sqrt(square) * (1 - 1e-15)
		}
	}
	return v.Measurer.Bound(v.box, box, v.Limit())
}

// Near asks in a plane whether a rectangle meets a circle, and on the ground whether it meets a box.
func (v visitor) Near(rects []index.Rect) (near uint32) {
	if square := v.farthest * v.farthest * (1 + 1e-9); v.Planar() && square > 1e-200 {
		box := v.box
		for i := range rects {
			r := &rects[i]
			x, y := gap(box.MinX-float64(r.MaxX), float64(r.MinX)-box.MaxX), gap(box.MinY-float64(r.MaxY), float64(r.MinY)-box.MaxY)
			if !(x*x+y*y > square) {
				near |= 1 << i
			}
		}
		return near
	}
	if v.farthest == math.MaxFloat64 {
		return 1<<len(rects) - 1
	}
	if v.farthest < v.windowed*0.75 {
		v.window, v.windowed = v.within(v.box, v.Limit()), v.farthest
	}
	return v.window.Meeting(rects)
}

func squareGap(a *sdo.Box, b sdo.Box) float64 {
	x, y := gap(a.MinX-b.MaxX, b.MinX-a.MaxX), gap(a.MinY-b.MaxY, b.MinY-a.MaxY)
	return x*x + y*y
}

// gap returns the one of two differences that is positive, or 0, with no branch.
func gap(a, b float64) float64 { return (a + math.Abs(a) + (b + math.Abs(b))) / 2 }

func (v visitor) Admit(slots []uint32) []uint32 {
	if v.Seeker.Admit == nil || len(slots) == 0 {
		return slots
	}
	return v.Seeker.Admit(slots)
}

func (v visitor) Visit(slot uint32) bool {
	if _, seeded := slices.BinarySearch(v.seeds, slot); seeded {
		return true
	}
	shape := v.shape(slot)
	if len(v.found) < v.k || v.Planar() && v.own.IsOneRun() && shape.IsOneRun() || v.DistanceUpTo(&v.own, shape, v.Limit()) <= v.Limit() {
		return v.measure(slot, shape)
	}
	v.Measured++
	return false
}

// shape returns a target's shape, which lasts until the next call.
func (s *Seeker) shape(slot uint32) *ground.Shape {
	recent := &s.recent[slot%uint32(len(s.recent))]
	if recent.shape == nil || recent.slot != slot {
		recent.slot, recent.shape = slot, s.shapes.prepare(slot, &recent.own)
	}
	return recent.shape
}

// measure considers a target, and reports whether it is near enough to be among the k.
func (s *Seeker) measure(slot uint32, shape *ground.Shape) bool {
	s.Measured++
	n := Neighbour{Between(s.Measurer, &s.own, shape), slot, s.reader.GID(slot)}
	if !(n.Distance <= s.farthest) || !s.ties && len(s.found) >= s.k && n.compare(s.found[s.k-1]) > 0 {
		return false
	}
	if s.Accept != nil && !s.Accept(n) {
		return true
	}
	s.found = append(s.found, n)
	// A large k is sorted less often, at the price of a limit that lags.
	if len(s.found) == s.k || len(s.found)-s.kept > s.kept/16 {
		s.trim()
	}
	return true
}

func (s *Seeker) trim() {
	slices.SortFunc(s.found, Neighbour.compare)
	if len(s.found) < s.k {
		return
	}
	s.kept, s.farthest = s.k, min(s.farthest, s.found[s.k-1].Distance*(1+s.slack))
	for s.ties && s.kept < len(s.found) && s.found[s.kept].Distance <= s.farthest {
		s.kept++
	}
	s.found = s.found[:s.kept]
}
