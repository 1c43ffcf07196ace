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
		{"geomfromtext,geom_from_text,geomfromewkt,geometryfromtext", "t|a", reading(wktForm)},
		{"bbox,makeenvelope", "rrrr|rr", fromBounds},
		{"point,makepoint,make_point", "rr", func(c *compiler, args []*term) *term { return c.point(args, sdo.XY) }},
		{"astext,wkt", "g", func(c *compiler, args []*term) *term { return c.cast(args[0], sdo.Text) }},
		{"area", "g", func(c *compiler, args []*term) *term {
			return c.measure(args[0], c.space(args[0]).Area, SquareMetres)
		}},
		{"perimeter", "g", func(c *compiler, args []*term) *term { return c.length(args[0]) }},
		{"x", "g", withOrdinates('x', ordinate(func(g sdo.Geometry) (float64, bool) { return g.XY[0].X, true }))},
		{"y", "g", withOrdinates('y', ordinate(func(g sdo.Geometry) (float64, bool) { return g.XY[0].Y, true }))},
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

func (c *compiler) length(geometry *term) *term {
	return c.measure(geometry, c.space(geometry).Length, Metres)
}

func (c *compiler) measure(geometry *term, of func(*sdo.Geometry) float64, unit Unit) *term {
	t := c.rowwise(sdo.Real, func(s *step) error { return s.giveMeasure(of(s.geometry(0))) }, geometry)
	return c.measured(t, geometry, unit)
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

// inLiteralSystem gives its system to a geometry whose coordinates stand in the expression itself.
func (c *compiler) inLiteralSystem(t *term) *term {
	if c.CRS == nil || c.LiteralCRS == nil {
		t = t.in(c.CRS)
		t.assumedCRS = c.CRS != nil
		return t
	}
	t = t.in(c.LiteralCRS)
	t.inLiteralCRS = true
	return t
}

// written makes a geometry from its coordinates.
func (c *compiler) written(args []*term, build shapeFunc) *term {
	t := c.shaping(args, func() shapeFunc { return build })
	if t.value != nil {
		return c.inLiteralSystem(t)
	}
	return t.in(c.CRS)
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
		box, err := crs.BoxShape(sdo.Box{MinX: s.real(0), MinY: s.real(1), MaxX: s.real(2), MaxY: s.real(3)}, system)
		if err != nil {
			return errors.New("BBOX takes west, south, east and north, in that order")
		}
		*g = box
		return nil
	})
}
