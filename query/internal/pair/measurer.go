package pair

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"cartouche/filter/ground"
	"cartouche/filter/overlay"
	"cartouche/index"
	"cartouche/query/internal/match"
	"cartouche/sdo"
)

// Measurer works on pairs of slots, for one goroutine. A geometry that it returns lasts
// until its next call, and is in the left layer's system.
type Measurer struct {
	layers   *Layers
	readers  [2]*index.Reader
	overlay  overlay.Overlay
	measurer *ground.Measurer
	// last is the latest shape of each side.
	last      [2]*shape
	lastSlots [2]uint32
	// uncached has memory for shapes that are not in the cache: a side's only one, and those of Erase.
	uncached         [2]scratchShape
	erased           []*scratchShape
	taken            []*overlay.Shape
	result, restored sdo.Geometry
}

// scratchShape is a shape with the memory of its moved geometry.
type scratchShape struct {
	shape
	moved sdo.Geometry
}

// NewMeasurer returns a measurer whose work ends with the context.
func (l *Layers) NewMeasurer(ctx context.Context) *Measurer {
	m := &Measurer{layers: l, readers: [2]*index.Reader{l.sides[0].View.NewReader(), l.sides[1].View.NewReader()}}
	m.overlay.Context = ctx
	if l.byDistance {
		m.measurer = l.space.Measurer()
	}
	return m
}

func (m *Measurer) failed(side int, slot uint32, err error) error {
	return fmt.Errorf("feature %d of %s: %w", m.readers[side].GID(slot), m.layers.sides[side].Name, err)
}

// prepare returns a feature's shape from the cache, or else makes it in spare.
func (m *Measurer) prepare(side int, slot uint32, spare *scratchShape) (*shape, error) {
	geometry := m.readers[side].Geometry(slot)
	cached := len(geometry.XY) >= m.layers.cacheFrom[side]
	if cached {
		if s, ok := m.layers.cache[side].Load(slot); ok {
			return s.(*shape), nil
		}
		spare = new(scratchShape)
	}
	if move := m.layers.moves[side]; move != nil {
		if err := move(&spare.moved, new(geometry)); err != nil {
			return nil, m.failed(side, slot, err)
		}
		geometry = spare.moved
	}
	s := &spare.shape
	s.Geometry, s.sizeOnce = geometry, sync.Once{}
	if m.layers.byDistance {
		s.ground.Reset(geometry)
	} else {
		s.overlay.Reset(geometry)
	}
	if cached {
		m.layers.remember(side, slot, s)
	}
	return s, nil
}

// shape returns a feature's shape, which lasts until the next one of its side.
func (m *Measurer) shape(side int, slot uint32) (_ *shape, err error) {
	if m.last[side] == nil || m.lastSlots[side] != slot {
		m.last[side], err = m.prepare(side, slot, &m.uncached[side])
		m.lastSlots[side] = slot
	}
	return m.last[side], err
}

func (m *Measurer) shapes(left, right uint32) (a, b *shape, err error) {
	if a, err = m.shape(0, left); err == nil {
		b, err = m.shape(1, right)
	}
	return a, b, err
}

// Distance is that of a pair, if the layers were prepared for distances.
func (m *Measurer) Distance(left, right uint32) (float64, error) {
	a, b, err := m.shapes(left, right)
	if err != nil {
		return 0, err
	}
	return match.Between(m.measurer, &a.ground, &b.ground), nil
}

// Score says how good a match is: the nearer, or else the larger the overlap, the higher.
func (m *Measurer) Score(left, right uint32) (float64, error) {
	if m.layers.byDistance {
		distance, err := m.Distance(left, right)
		return -distance, err
	}
	for side, slot := range [2]uint32{left, right} {
		if geometry := m.readers[side].Geometry(slot); geometry.Dimension() < 2 {
			return 0, nil
		}
	}
	if err := m.Intersect(left, right); err != nil {
		return 0, err
	}
	return m.layers.space.Area(&m.result), nil
}

// Intersect finds what a pair shares, of which Shared, SharedSize and Share then tell.
func (m *Measurer) Intersect(left, right uint32) error {
	a, b, err := m.shapes(left, right)
	if err != nil {
		return err
	}
	return m.overlay.Intersection(&m.result, &a.overlay, &b.overlay)
}

// Shared returns the last intersection.
func (m *Measurer) Shared() (sdo.Geometry, error) {
	left := m.lastSlots[0]
	switch {
	case m.layers.moves[0] != nil && slices.Equal(m.result.XY, m.last[0].XY):
		return m.readers[0].Geometry(left), nil
	case m.layers.back == nil:
		return m.result, nil
	}
	if err := m.layers.back(&m.restored, &m.result); err != nil {
		return m.restored, m.failed(0, left, err)
	}
	return m.restored, nil
}

// SharedSize measures the last intersection in its own dimension.
func (m *Measurer) SharedSize() (size float64, dimension int) {
	return m.sizeOf(&m.result), max(m.result.Dimension(), 0)
}

// sizeOf measures a geometry in its own dimension: points are counted.
func (m *Measurer) sizeOf(geometry *sdo.Geometry) float64 {
	switch geometry.Dimension() {
	case 2:
		return m.layers.space.Area(geometry)
	case 1:
		return m.layers.space.Length(geometry)
	}
	return float64(len(geometry.XY))
}

// Share returns how much of one side's feature the last intersection is, given its size.
func (m *Measurer) Share(side int, size float64) float64 {
	whole := m.last[side]
	switch {
	case m.result.IsEmpty() || m.result.Dimension() < whole.Dimension():
		return 0
	case slices.Equal(m.result.XY, whole.XY):
		return 1
	}
	whole.sizeOnce.Do(func() { whole.size = m.sizeOf(&whole.Geometry) })
	if size >= whole.size {
		return 1
	}
	return size / whole.size
}

// Erase returns a left feature without some right ones, which it sorts.
func (m *Measurer) Erase(left uint32, rights []uint32) (rest sdo.Geometry, err error) {
	if len(rights) == 0 {
		return m.readers[0].Geometry(left), nil
	}
	m.readers[1].SortByGID(rights)
	m.taken = m.taken[:0]
	for i, right := range rights {
		if i == len(m.erased) {
			m.erased = append(m.erased, new(scratchShape))
		}
		s, err := m.prepare(1, right, m.erased[i])
		if err != nil {
			return rest, err
		}
		m.taken = append(m.taken, &s.overlay)
	}
	whole, err := m.shape(0, left)
	if err == nil {
		err = m.overlay.Difference(&m.result, &whole.overlay, m.taken...)
	}
	if err != nil {
		return rest, err
	}
	return m.Shared()
}
