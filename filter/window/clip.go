package window

import (
	"context"
	"sync"

	"cartouche/crs"
	"cartouche/filter"
	"cartouche/filter/overlay"
	"cartouche/filter/reproject"
	"cartouche/sdo"
)

// Mask is a window made ready for cutting features. It is safe for concurrent use.
type Mask struct {
	ctx       context.Context
	window    *Prepared
	union     Shape
	coveredBy filter.Relation
	// back is nil unless features are converted for the cut.
	back reproject.Move
	// copies has an *overlay.Shape of the union for each range of turns that a feature has needed.
	copies sync.Map
}

// Mask returns the window as a mask, whose work ends with the context.
func (p *Prepared) Mask(ctx context.Context) (*Mask, error) {
	coveredBy, err := filter.ParsePredicate("coveredby")
	if err != nil {
		return nil, err
	}
	union, err := unite(ctx, &p.shapes)
	if err != nil {
		return nil, err
	}
	m := &Mask{ctx: ctx, window: p, coveredBy: coveredBy}
	m.union.Reset(union.At(0))
	if p.toSystem != nil {
		transform, err := crs.NewTransform(p.system, p.layer)
		if err != nil {
			return nil, err
		}
		m.back = reproject.Densified(transform)
	}
	return m, nil
}

// around returns the mask in all turns in which it may meet a feature with a box.
func (m *Mask) around(box sdo.Box) *overlay.Shape {
	var turns [2]int
	if m.window.wraps {
		turns[0], turns[1] = crs.Turns(box, m.union.Box())
	}
	shape, ok := m.copies.Load(turns)
	if !ok {
		g := &m.union.geometry
		if turns != [2]int{} {
			g = setCopies(new(sdo.Geometry), g, turns[0], turns[1])
		}
		shape, _ = m.copies.LoadOrStore(turns, overlay.Prepare(*g))
	}
	return shape.(*overlay.Shape)
}

// Clipper cuts features, and holds all the memory needed for that. The zero value
// is ready. Give each goroutine its own.
type Clipper struct {
	tester    Tester
	overlay   overlay.Overlay
	whole     overlay.Shape
	cut, back sdo.Geometry
}

// Clip returns the part of a geometry that lies in a mask, in the geometry's own system
// and turn. It lasts until the next call. One that the mask covers is returned as it is.
func (c *Clipper) Clip(m *Mask, g sdo.Geometry) (sdo.Geometry, error) {
	t := &c.tester
	compared, err := t.convert(m.window, g)
	if err != nil {
		return g, err
	}
	box := compared.Box()
	if !box.IsEmpty() && m.union.Classify(box) == filter.Inside {
		return g, nil
	}
	t.feature.Reset(compared)
	t.pair.Wraps = m.window.wraps
	if t.pair.Holds(m.coveredBy, &t.feature, &m.union) {
		return g, nil
	}
	c.whole.Reset(compared)
	c.overlay.Context = m.ctx
	if err := c.overlay.Intersection(&c.cut, &c.whole, m.around(box)); err != nil || m.back == nil {
		return c.cut, err
	}
	err = m.back(&c.back, &c.cut)
	return c.back, err
}
