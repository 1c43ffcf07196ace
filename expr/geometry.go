package expr

import (
	"errors"
	"fmt"
	"slices"

	"cartouche/crs"
	"cartouche/sdo"
)

func geometryFunctions() []function {
	side := func(of func(sdo.Box) float64) builder {
		return plain(sdo.Real, func(s *step) error {
			if g := s.shape(0); !g.IsEmpty() {
				return s.giveReal(of(g.Box()))
			}
			return s.giveNull()
		})
	}
	return []function{
		{"geomfromtext,geom_from_text", "t", fromWKT},
		{"bbox,makeenvelope", "rrrr|rr", fromBounds},
		{"point,makepoint,make_point", "rr", func(c *compiler, args []*term) *term {
			return c.written(args, func(s *step, g *sdo.Geometry) error {
				g.AddPath(sdo.KindPoint, sdo.Point{X: s.real(0), Y: s.real(1)})
				return nil
			})
		}},
		{"astext,wkt", "g", func(c *compiler, args []*term) *term { return c.cast(args[0], sdo.Text) }},
		{"area", "g", func(c *compiler, args []*term) *term {
			return c.measure(args[0], c.space().Area)
		}},
		{"perimeter", "g", func(c *compiler, args []*term) *term { return c.length(args[0]) }},
		{"x", "g", ordinate(func(g sdo.Geometry) (float64, bool) { return g.XY[0].X, true })},
		{"y", "g", ordinate(func(g sdo.Geometry) (float64, bool) { return g.XY[0].Y, true })},
		{"z", "g", ordinate(func(g sdo.Geometry) (float64, bool) {
			if len(g.Z) == 0 {
				return 0, false
			}
			return g.Z[0], finite(g.Z[0])
		})},
		{"xmin", "g", side(func(b sdo.Box) float64 { return b.MinX })},
		{"ymin", "g", side(func(b sdo.Box) float64 { return b.MinY })},
		{"xmax", "g", side(func(b sdo.Box) float64 { return b.MaxX })},
		{"ymax", "g", side(func(b sdo.Box) float64 { return b.MaxY })},
		{"num_points,npoints,numpoints", "g", plain(sdo.Integer, func(s *step) error { return s.giveInt(int64(len(s.shape(0).XY))) })},
		{"is_empty,isempty", "g", plain(sdo.Boolean, func(s *step) error { return s.giveBool(len(s.shape(0).XY) == 0) })},
		{"geometry_type,geometrytype", "g", plain(sdo.Text, func(s *step) error {
			return s.giveAppended(append(s.out.Bytes, s.shape(0).Elements[0].Kind.String()...), nil)
		})},
	}
}

func (c *compiler) length(geometry *term) *term { return c.measure(geometry, c.space().Length) }

func (c *compiler) measure(geometry *term, of func(*sdo.Geometry) float64) *term {
	return c.rowwise(sdo.Real, func(s *step) error { return s.giveMeasure(of(s.geometry(0))) }, geometry)
}

func ordinate(of func(sdo.Geometry) (float64, bool)) builder {
	return plain(sdo.Real, func(s *step) error {
		g := s.geometry(0)
		if g.IsEmpty() {
			return s.giveNull()
		}
		if len(g.XY) > 1 {
			return fmt.Errorf("a %s has no single position: take its centroid first", g.Kind())
		}
		if v, ok := of(*g); ok {
			return s.giveReal(v)
		}
		return s.giveNull()
	})
}

// A shapeFunc builds the geometry for one row in g, which starts null.
type shapeFunc func(s *step, g *sdo.Geometry) error

func (c *compiler) shaping(args []*term, start func() shapeFunc) *term {
	return c.stateful(sdo.Shape, func() rowFunc {
		var g sdo.Geometry
		build := start()
		return func(s *step) error {
			g.Reset()
			err := build(s, &g)
			if err == nil {
				err = g.CheckFinite()
			}
			if err == nil {
				s.out.Shapes.Append(&g)
			}
			return err
		}
	}, args...)
}

// written makes a geometry from its coordinates. If they stand in the
// expression itself, they are in the LiteralCRS.
func (c *compiler) written(args []*term, build shapeFunc) *term {
	t := c.shaping(args, func() shapeFunc { return build })
	if c.CRS == nil || c.LiteralCRS == nil || c.LiteralCRS.Equal(c.CRS) || !t.known() {
		return t
	}
	transform, err := crs.NewTransform(c.LiteralCRS, c.CRS)
	check(c.at, err)
	return c.shaping([]*term{t}, func() shapeFunc {
		return func(s *step, g *sdo.Geometry) error { return transform.Densified(g, s.geometry(0)) }
	})
}

func fromWKT(c *compiler, args []*term) *term {
	return c.written(args, func(s *step, g *sdo.Geometry) error { return g.UnmarshalText(s.text(0)) })
}

// fromBounds is BBOX, which crosses 180° if west exceeds east. Heights are ignored.
func fromBounds(c *compiler, args []*term) *term {
	if len(args) == 5 {
		fail(c.at, "BBOX takes four or six numbers")
	} else if len(args) == 6 {
		args = slices.Concat(args[:2], args[3:5])
	}
	system := c.CRS
	if c.LiteralCRS != nil {
		system = c.LiteralCRS
	}
	return c.written(args, func(s *step, g *sdo.Geometry) error {
		box := sdo.Box{MinX: s.real(0), MinY: s.real(1), MaxX: s.real(2), MaxY: s.real(3)}
		wraps := box.IsEmpty() && system != nil && system.Geographic() && box.MinX <= 180 && box.MaxX >= -180
		if box.MinY > box.MaxY || box.IsEmpty() && !wraps {
			return errors.New("BBOX takes west, south, east and north, in that order")
		}
		if !wraps {
			*g = box.Geometry()
			return nil
		}
		west, east := box, box
		west.MaxX, east.MinX = 180, -180
		g.AddGroup(sdo.KindCollection, 2)
		for _, half := range []sdo.Geometry{west.Geometry(), east.Geometry()} {
			g.AddPath(half.Kind(), half.XY...)
		}
		return nil
	})
}
