package expr

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"cartouche/filter/grid"
	"cartouche/filter/parts"
	"cartouche/sdo"
)

func constructors() []function {
	return []function{
		{"makepoint", "rr|rr", func(c *compiler, args []*term) *term {
			return c.point(args, [...]sdo.Dims{sdo.XY, sdo.XYZ, sdo.XYZM}[len(args)-2])
		}},
		{"makepointm,pointm", "rrr|a", func(c *compiler, args []*term) *term { return c.labelled(c.point(args[:3], sdo.XYM), args[3:]) }},
		{"pointz", "rrr|a", func(c *compiler, args []*term) *term { return c.labelled(c.point(args[:3], sdo.XYZ), args[3:]) }},
		{"pointzm", "rrrr|a", func(c *compiler, args []*term) *term { return c.labelled(c.point(args[:4], sdo.XYZM), args[4:]) }},
		{"point", "rr|a", func(c *compiler, args []*term) *term { return c.labelled(c.point(args[:2], sdo.XY), args[2:]) }},
		{"makeenvelope", "rrrr|a", func(c *compiler, args []*term) *term {
			return c.labelled(c.written(args[:4], func(s *step, g *sdo.Geometry) error {
				parts.Rectangle(g, sdo.Box{MinX: s.real(0), MinY: s.real(1), MaxX: s.real(2), MaxY: s.real(3)})
				return nil
			}), args[4:])
		}},
		{"makebox2d", "gg", func(c *compiler, args []*term) *term {
			return asBox(making(func(s *step, dst, g *sdo.Geometry) error {
				if other := s.geometry(1); g.Kind() != sdo.KindPoint || other.Kind() != sdo.KindPoint || len(g.XY)+len(other.XY) < 2 {
					return errors.New("a box is made of two points")
				}
				parts.Envelope(dst, g.Box().Union(s.geometry(1).Box()))
				return nil
			})(c, args))
		}},
		{"square", "rii|g", gridCell(false)},
		{"hexagon", "rii|g", gridCell(true)},
		{"tileenvelope", "iii", tileEnvelope},
		{"collect", "a|a", gathering(func(s *step, dst *sdo.Geometry, all []sdo.Geometry) error {
			if len(all) < len(s.in) { // one of two is null
				dst.Set(&all[0])
				return nil
			}
			return parts.Collect(dst, all)
		})},
		{"makeline", "a|a", makeLine},
		{"linefrommultipoint", "g", making(func(_ *step, dst, g *sdo.Geometry) error {
			if g.Kind() != sdo.KindMultiPoint {
				return fmt.Errorf("this needs a MultiPoint, not a %s", g.Kind())
			}
			parts.MakeLine(dst, []sdo.Geometry{*g})
			return nil
		})},
		{"makepolygon", "a|a", gathering(func(s *step, dst *sdo.Geometry, rings []sdo.Geometry) error {
			if s.anyNull(s.i) {
				return nil
			}
			return parts.MakePolygon(dst, rings)
		})},
		{"polygon", "ga", func(c *compiler, args []*term) *term { return c.labelled(c.postGIS("makepolygon", args[0]), args[1:]) }},
	}
}

// labelled gives a geometry the system that an argument names, if there is one.
func (c *compiler) labelled(t *term, srid []*term) *term {
	if len(srid) == 0 {
		return t
	}
	return t.in(c.systemNamed(srid[0]))
}

func asBox(t *term) *term {
	t.class = ClassBox
	return t
}

func (c *compiler) point(args []*term, dims sdo.Dims) *term {
	return c.written(args, func(s *step, g *sdo.Geometry) error {
		g.AddPath(sdo.KindPoint, sdo.Point{X: s.real(0), Y: s.real(1)})
		if dims != sdo.XY {
			g.Z, g.M = append(g.Z, s.real(2)), append(g.M, s.real(len(args)-1))
			g.SetDims(dims)
		}
		return nil
	}).withColumns(makePoints)
}

func makeLine(c *compiler, args []*term) *term {
	if len(args) == 1 {
		return gathering(func(_ *step, dst *sdo.Geometry, all []sdo.Geometry) error {
			parts.MakeLine(dst, all)
			return nil
		})(c, args)
	}
	return c.apply(function{params: "gg", build: making(func(s *step, dst, _ *sdo.Geometry) error {
		ends := [2]sdo.Geometry{s.shape(0), s.shape(1)}
		if slices.ContainsFunc(ends[:], func(g sdo.Geometry) bool { return g.Kind() > sdo.KindLineString }) {
			return errors.New("a line is made of points and LineStrings")
		}
		parts.MakeLine(dst, ends[:])
		return nil
	})}, c.callee, args).withColumns(joinPoints)
}

// gridCell is one cell of a grid, by its size, column and row. The grid may have an origin.
func gridCell(hexagons bool) builder {
	return makingWith(func(s *step, _ *struct{}, dst *sdo.Geometry) error {
		tiling := grid.Tiling{Hexagons: hexagons, Size: s.real(0)}
		if s.has(3) {
			origin := s.shape(3)
			if origin.Kind() != sdo.KindPoint || origin.IsEmpty() {
				return errors.New("the origin of a grid is a point")
			}
			tiling.Origin = origin.XY[0]
		}
		tiling.Cell(dst, s.int(1), s.int(2))
		return nil
	})
}

// tileEnvelope is the square of a tile of Web Mercator, by zoom, column and row.
func tileEnvelope(c *compiler, args []*term) *term {
	const half = 20037508.342789244
	return c.labelled(c.written(args, func(s *step, g *sdo.Geometry) error {
		zoom, x, y := s.int(0), float64(s.int(1)), float64(s.int(2))
		tiles := math.Exp2(float64(zoom))
		if zoom < 0 || zoom > 31 || min(x, y) < 0 || max(x, y) >= tiles {
			return fmt.Errorf("there is no tile %d/%.0f/%.0f", zoom, x, y)
		}
		size := 2 * half / tiles
		parts.Rectangle(g, sdo.Box{MinX: size*x - half, MinY: half - size*(y+1), MaxX: size*(x+1) - half, MaxY: half - size*y})
		return nil
	}), []*term{constantInt(sdo.Integer, 3857)})
}
