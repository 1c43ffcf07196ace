package aggregate

import (
	"context"
	"slices"

	"cartouche/expr"
	"cartouche/filter/noded"
	"cartouche/filter/overlay"
	"cartouche/filter/parts"
	"cartouche/sdo"
)

// combine makes one geometry of those of a group, of which there is at least one and none is null.
type combine func(ctx context.Context, dst *sdo.Geometry, all []sdo.Geometry) error

// combiners starts each aggregate of geometries, for one goroutine.
var combiners = map[string]func() combine{
	Dissolve: func() combine {
		o := new(overlay.Overlay)
		return func(ctx context.Context, dst *sdo.Geometry, all []sdo.Geometry) error {
			o.Context = ctx
			return o.Union(dst, all)
		}
	},
	"st_union":         newNodedUnion,
	"st_memunion":      newNodedUnion,
	"st_coverageunion": newNodedUnion,
	"st_polygonize":    newPolygonizer,
	"st_collect": func() combine {
		return func(_ context.Context, dst *sdo.Geometry, all []sdo.Geometry) error { return parts.Collect(dst, all) }
	},
	"st_makeline": func() combine {
		return func(_ context.Context, dst *sdo.Geometry, all []sdo.Geometry) error {
			parts.MakeLine(dst, all)
			return nil
		}
	},
}

func newNodedUnion() combine {
	o := new(noded.Overlay)
	return func(ctx context.Context, dst *sdo.Geometry, all []sdo.Geometry) error {
		o.Context = ctx
		return o.Union(dst, all)
	}
}

// needGeometry makes a Shape of the first argument, and returns its type.
func (c *call) needGeometry() (expr.Type, error) {
	t := c.of[0]
	if !t.IsGeometry() && t == t.Settled() {
		return t, c.refuse(0, "geometries")
	}
	shape := expr.Type{Type: sdo.Shape, CRS: t.CRS}
	c.cast(0, shape)
	return shape, nil
}

func settleCombiner(c *call) error {
	result, err := c.needGeometry()
	if err != nil {
		return err
	}
	c.TakesSlots = true
	return c.collects(result, func() Whole {
		var all []sdo.Geometry
		var combined sdo.Geometry
		combine := combiners[c.node.Name]()
		return func(ctx context.Context, dst *sdo.Column, args []*sdo.Column) (err error) {
			shapes := &args[0].Shapes
			combined.Reset()
			switch {
			case shapes.Len() == 0:
			case shapes.OnlyPoints() && c.node.Name == "st_collect":
				parts.Points(&combined, &sdo.Geometry{XY: shapes.XY})
			case shapes.OnlyPoints() && c.node.Name == "st_makeline":
				combined.AddPath(sdo.KindLineString, shapes.XY...)
			default:
				all = slices.Grow(all[:0], shapes.Len())
				for row := range shapes.Len() {
					all = append(all, shapes.At(row))
				}
				err = combine(ctx, &combined, all)
			}
			dst.AppendGeometry(&combined)
			return err
		}
	})
}

type extent struct {
	box  sdo.Box
	seen bool
}

func (e *extent) merge(other *extent) {
	if !e.seen {
		*e = *other
	} else if other.seen {
		e.box = e.box.Union(other.box)
	}
}

func settleExtent(c *call) error {
	result, err := c.needGeometry()
	if err != nil {
		return err
	}
	result.Class = expr.ClassBox
	return c.folds(result, func() Accumulator {
		return &fold[extent]{
			add: func(states []extent, groups []uint32, in Input) {
				for i, group := range groups {
					box := sdo.BoxOf(in.Args[0].Shapes.Vertices(in.First + i))
					states[group].merge(&extent{box, !box.IsEmpty()})
				}
			},
			merge: (*extent).merge,
			finish: func(dst *sdo.Column, e *extent) error {
				if e.seen {
					var envelope sdo.Geometry
					parts.Envelope(&envelope, e.box)
					dst.AppendGeometry(&envelope)
				} else {
					dst.AppendNull()
				}
				return nil
			},
		}
	})
}
