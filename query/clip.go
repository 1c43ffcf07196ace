package query

import (
	"fmt"

	"cartouche/crs"
	"cartouche/filter"
	"cartouche/filter/overlay"
	"cartouche/filter/reproject"
	"cartouche/index"
	"cartouche/internal/parallel"
	"cartouche/sdo"
)

// clipper cuts features to a window, for one goroutine.
type clipper struct {
	searched, own *index.Reader // of the operand, and of the layer's own view
	tester        filter.Tester
	tested        filter.Shape
	cutter        overlay.Overlay
	whole         overlay.Shape
	cut           sdo.Geometry
	columns       [1]sdo.Column
}

// clipper returns what gives rows their geometry within the frame, which like the
// features is in the given system. One that the frame covers stays as it is stored.
func (f *frame) clipper(r *run, features operand, system *crs.CRS) (func(worker int, found *rows) error, error) {
	coveredBy, err := filter.ParsePredicate("coveredby")
	if err != nil {
		return nil, err
	}
	var back reproject.Move
	if features.origin != nil {
		own, err := crs.Of(r.layers[0])
		if err != nil {
			return nil, err
		}
		transform, err := crs.NewTransform(system, own)
		if err != nil {
			return nil, err
		}
		back = reproject.Densified(transform)
	}
	union, err := unionOf(r.ctx, &f.shapes)
	if err != nil {
		return nil, err
	}
	window, knife := filter.Prepare(union), overlay.Prepare(union)
	clippers := make([]*clipper, parallel.Workers())
	return func(worker int, found *rows) error {
		if clippers[worker] == nil {
			clippers[worker] = &clipper{searched: features.NewReader(), own: r.views[0].NewReader(), columns: [1]sdo.Column{{Type: sdo.Shape}}}
		}
		c := clippers[worker]
		c.cutter.Context = r.ctx
		c.columns[0].Reset()
		for _, slot := range found.slots[0] {
			g := c.searched.Geometry(slot)
			if c.tested.Reset(g); !g.IsEmpty() && window.Classify(c.tested.Box()) == filter.Inside || c.tester.Holds(coveredBy, &c.tested, window) {
				if back != nil {
					g = c.own.Geometry(features.own(slot))
				}
				c.columns[0].Shapes.Append(&g)
				continue
			}
			c.whole.Reset(g)
			if err := c.cutter.Intersection(&c.cut, &c.whole, knife); err != nil {
				return err
			}
			if back != nil {
				if err := back(&c.cut, new(c.cut.Clone())); err != nil {
					return fmt.Errorf("feature %d of %s: %w", c.searched.GID(slot), r.layers[0].Info().Name, err)
				}
			}
			c.columns[0].Shapes.Append(&c.cut)
		}
		found.computed = c.columns[:]
		return nil
	}, nil
}
