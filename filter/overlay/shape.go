package overlay

import (
	"sync"
	"sync/atomic"

	"cartouche/filter"
	"cartouche/filter/internal/edges"
	"cartouche/sdo"
)

// Shape is a geometry made ready for overlay. It shares the geometry's memory,
// and builds its indexes when they are first needed, so keep the Shape of a
// geometry that is used often. Any number of goroutines may use one at once,
// except that Reset needs it alone. Do not copy it.
type Shape struct {
	whole sdo.Geometry
	box   sdo.Box
	// parts are the points, the lines and the areas. They are whole itself, if
	// that is all of one kind, and else are copied to own.
	parts [3]part
	own   *[3]sdo.Geometry

	validLock sync.Mutex
	validated atomic.Bool
	valid     area
}

// part is the paths of a shape that have one dimension. Its rings are closed.
type part struct {
	sdo.Geometry
	once  sync.Once
	shape *filter.Shape
}

// largePart is the number of vertices from which a part's tree is quicker than a pass over it.
const largePart = 128

// area is a shape's polygons, valid.
type area struct {
	*part
	rings    []ring
	repaired *part
}

// ring is the vertices XY[from:to].
type ring struct {
	from, to int32
	sense    int64 // as edges.Sense gives it
}

// Prepare returns the shape of g.
func Prepare(g sdo.Geometry) *Shape {
	s := &Shape{}
	s.Reset(g)
	return s
}

// Reset makes s the shape of g, in the memory that s already has.
func (s *Shape) Reset(g sdo.Geometry) {
	s.whole, s.box = g, g.Box()
	s.validated.Store(false)
	for d := range s.parts {
		s.parts[d].reset(sdo.Geometry{})
	}
	switch {
	case g.IsEmpty():
	case isTidy(&g):
		s.parts[g.Dimension()].reset(g)
	default:
		s.separate()
	}
}

// isTidy reports whether the paths of g have one dimension, and its rings are closed.
func isTidy(g *sdo.Geometry) bool {
	highest := g.Dimension()
	for kind, xy := range g.Paths() {
		if dimension(kind, xy) != highest || kind.IsRing() && xy[0] != xy[len(xy)-1] {
			return false
		}
	}
	return g.Kind() != sdo.KindCollection
}

func (s *Shape) separate() {
	if s.own == nil {
		s.own = new([3]sdo.Geometry)
	}
	for d := range s.own {
		s.own[d].Reset()
	}
	from := 0
	for kind, xy := range s.whole.Paths() {
		d, to := dimension(kind, xy), from+len(xy)
		if d == 0 {
			kind, to = sdo.KindPoint, from+1
		}
		edges.AddRange(&s.own[d], &s.whole, kind, from, to)
		if kind.IsRing() && xy[0] != xy[len(xy)-1] {
			edges.AddVertex(&s.own[d], &s.whole, xy[0], from, 0)
		}
		from += len(xy)
	}
	for d := range s.own {
		edges.Finish(&s.own[d], kindOf(d), true)
		s.parts[d].reset(s.own[d])
	}
}

// dimension counts a line of no length as a point.
func dimension(kind sdo.Kind, xy []sdo.Point) int {
	if kind.IsRing() {
		return 2
	}
	for _, p := range xy[1:] {
		if p != xy[0] {
			return 1
		}
	}
	return 0
}

// kindOf returns the single geometry of a dimension, and a collection for -1.
func kindOf(dimension int) sdo.Kind {
	if dimension < 0 {
		return sdo.KindCollection
	}
	return sdo.Kind(dimension + 1)
}

func (s *Shape) has(dimension int) bool { return !s.parts[dimension].IsEmpty() }

func (s *Shape) cutter(dimension int) cutter {
	return cutter{s.parts[dimension].exact().Tree(), dimension}
}

// holds reports whether p is in the shape, or on its border.
func (s *Shape) holds(p sdo.Point) bool {
	for d := range s.parts {
		if s.has(d) && s.parts[d].exact().Locate(p) != filter.Exterior {
			return true
		}
	}
	return false
}

func (p *part) reset(g sdo.Geometry) { p.Geometry, p.once = g, sync.Once{} }

// exact returns the part for the predicates.
func (p *part) exact() *filter.Shape {
	p.once.Do(func() {
		if p.shape == nil {
			p.shape = new(filter.Shape)
		}
		p.shape.Reset(p.Geometry)
	})
	return p.shape
}

// areaOf returns the polygons of a shape, which it checks and repairs once.
func (o *Overlay) areaOf(s *Shape) *area {
	a := &s.valid
	if s.validated.Load() {
		return a
	}
	s.validLock.Lock()
	defer s.validLock.Unlock()
	if s.validated.Load() {
		return a
	}
	a.part, a.rings = &s.parts[2], a.rings[:0]
	if repaired := o.repair(&a.Geometry); repaired != &a.Geometry {
		if a.repaired == nil {
			a.repaired = new(part)
		}
		a.part = a.repaired
		a.reset(edges.Areas(repaired, false))
	}
	from := int32(0)
	for kind, xy := range a.Paths() {
		o.watch.Spend(len(xy))
		a.rings = append(a.rings, ring{from, from + int32(len(xy)), edges.Sense(kind, xy)})
		from += int32(len(xy))
	}
	s.validated.Store(true)
	return a
}

// repair returns g if it is valid, and else a repaired copy that lasts until the next call.
func (o *Overlay) repair(g *sdo.Geometry) *sdo.Geometry {
	g, err := o.checker.Repair(&o.repaired, g)
	edges.Stop(err)
	return g
}
