package match

import (
	"sync"

	"cartouche/index"
	"cartouche/sdo"
)

// Targets are shared and kept if there are few of them, or if they are large.
const (
	fewTargets   = 20_000
	manyVertices = 256
	maxPooled    = 1 << 15
)

// shapeCache prepares the features of a view as shapes, for one goroutine.
type shapeCache[S any, Shape interface {
	*S
	Reset(sdo.Geometry)
}] struct {
	reader *index.Reader
	few    bool
	// shared keeps, by slot, the shapes that are worth keeping for all goroutines.
	shared *sync.Map
	pool   []Shape // for the others
	pooled int
}

func (s *shapeCache[S, Shape]) open(v *index.View, reader *index.Reader, shared *sync.Map) {
	s.reader, s.few, s.shared = reader, v.Len() <= fewTargets, shared
}

// clear takes back the shapes that are not shared.
func (s *shapeCache[S, Shape]) clear() { s.pooled = 0 }

// take returns a feature's shape, and sets kept to it if it lasts until clear.
// Otherwise it lasts until the next call.
func (s *shapeCache[S, Shape]) take(slot uint32, kept *Shape) Shape {
	if s.pooled == len(s.pool) {
		s.pool = append(s.pool, new(S))
	}
	shape := s.prepare(slot, s.pool[s.pooled])
	if shape != s.pool[s.pooled] {
		*kept = shape
	} else if s.pooled < maxPooled {
		*kept = shape
		s.pooled++
	}
	return shape
}

// prepare returns a feature's shape: a shared one, or else spare.
func (s *shapeCache[S, Shape]) prepare(slot uint32, spare Shape) Shape {
	g := s.reader.Geometry(slot)
	if len(g.XY) < manyVertices && (!s.few || len(g.XY) <= 1) {
		spare.Reset(g)
		return spare
	}
	shape, ok := s.shared.Load(slot)
	if !ok {
		fresh := Shape(new(S))
		fresh.Reset(g)
		shape, _ = s.shared.LoadOrStore(slot, fresh)
	}
	return shape.(Shape)
}
