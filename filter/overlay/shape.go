package overlay

import (
	"sync"

	"cartouche/filter"
	"cartouche/filter/internal/edges"
	"cartouche/filter/valid"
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
	parts, own [3]sdo.Geometry

	treesOnce, exactOnce, soundOnce sync.Once

	trees [3]edges.Tree
	exact filter.Shape
	sound sdo.Geometry // the areas, repaired
}

// Prepare returns the shape of g.
func Prepare(g sdo.Geometry) *Shape {
	s := &Shape{}
	s.Reset(g)
	return s
}

// Reset makes s the shape of g, in the memory that s already has.
func (s *Shape) Reset(g sdo.Geometry) {
	s.whole, s.box, s.parts = g, g.Box(), [3]sdo.Geometry{}
	s.treesOnce, s.exactOnce, s.soundOnce = sync.Once{}, sync.Once{}, sync.Once{}
	if g.IsEmpty() {
		return
	}
	tidy, highest := g.Kind() != sdo.KindCollection, g.Dimension()
	for kind, xy := range g.Paths() {
		tidy = tidy && dimension(kind, xy) == highest && (!kind.IsRing() || xy[0] == xy[len(xy)-1])
	}
	if tidy {
		s.parts[highest] = g
		return
	}
	for d := range s.own {
		s.own[d].Reset()
	}
	from := 0
	for kind, xy := range g.Paths() {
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
	}
	s.parts = s.own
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
	s.treesOnce.Do(func() {
		s.trees[1].Reset(&s.parts[1])
		s.trees[2].Reset(&s.parts[2])
	})
	return cutter{&s.trees[dimension], dimension}
}

func (s *Shape) filter() *filter.Shape {
	s.exactOnce.Do(func() { s.exact.Reset(s.whole) })
	return &s.exact
}

// areas returns the polygons, valid.
func (s *Shape) areas() *sdo.Geometry {
	if !s.has(2) {
		return &s.parts[2]
	}
	s.soundOnce.Do(func() {
		if s.sound = valid.Repair(&s.parts[2]); s.sound.Kind() == sdo.KindCollection || s.sound.Dimension() < 2 {
			var polygons sdo.Geometry
			edges.Polygons(&s.sound, func(polygon sdo.Geometry) { edges.AddAll(&polygons, &polygon) })
			edges.Finish(&polygons, sdo.KindPolygon, false)
			s.sound = polygons
		}
	})
	return &s.sound
}
