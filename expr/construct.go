package expr

import (
	"strconv"
	"strings"

	"cartouche/filter/overlay"
	"cartouche/filter/valid"
	"cartouche/sdo"
)

func constructions() []function {
	return []function{
		{"buffer", "ga|a", buffer},
		{"simplify,simplifypreservetopology", "ga", byDistance((*overlay.Ground).Simplify)},
		{"centroid", "g", centroid},
		{"point_on_surface,pointonsurface", "g", ofOne((*overlay.Overlay).PointOnSurface)},
		{"convex_hull,convexhull", "g", ofOne((*overlay.Overlay).ConvexHull)},
		{"envelope", "g", ofOne(func(_ *overlay.Overlay, dst, g *sdo.Geometry) error {
			*dst = g.Box().Geometry()
			return nil
		})},
		{"make_valid,makevalid", "g", makeValid},
		{"intersection", "gg", ofTwo((*overlay.Overlay).Intersection)},
		{"difference", "gg", ofTwo(func(o *overlay.Overlay, dst *sdo.Geometry, a, b *overlay.Shape) error {
			return o.Difference(dst, a, b)
		})},
		{"union", "gg", func(c *compiler, args []*term) *term {
			return c.shaping(args, func() shapeFunc {
				var o overlay.Overlay
				return func(s *step, g *sdo.Geometry) error {
					o.Context = s.Context
					return o.Union(g, []sdo.Geometry{s.shape(0), s.shape(1)})
				}
			})
		}},
		{"is_valid,isvalid", "g", checking(sdo.Boolean, func(s *step, problem valid.Problem) error {
			return s.giveBool(problem.Reason == "")
		})},
		{"invalid_reason", "g", checking(sdo.Text, func(s *step, problem valid.Problem) error {
			if problem.Reason != "" {
				return s.giveText([]byte(problem.String()))
			}
			return s.giveNull()
		})},
	}
}

func ofOne(build func(o *overlay.Overlay, dst, g *sdo.Geometry) error) builder {
	return func(c *compiler, args []*term) *term {
		return c.shaping(args, func() shapeFunc {
			var o overlay.Overlay
			return func(s *step, g *sdo.Geometry) error {
				o.Context = s.Context
				return build(&o, g, s.geometry(0))
			}
		})
	}
}

func ofTwo(build func(o *overlay.Overlay, dst *sdo.Geometry, a, b *overlay.Shape) error) builder {
	return func(c *compiler, args []*term) *term {
		return c.shaping(args, func() shapeFunc {
			var o overlay.Overlay
			a, b := shapeOf[overlay.Shape](args, 0), shapeOf[overlay.Shape](args, 1)
			return func(s *step, g *sdo.Geometry) error {
				o.Context = s.Context
				return build(&o, g, a(s), b(s))
			}
		})
	}
}

func byDistance(build func(on *overlay.Ground, dst, g *sdo.Geometry, distance float64) error) builder {
	return func(c *compiler, args []*term) *term {
		ground, err := overlay.NewGround(c.ground(args[0]))
		check(c.at, err)
		return c.shaping([]*term{args[0], c.distance(args[1], args[0])}, func() shapeFunc {
			own := ground.Clone()
			return func(s *step, g *sdo.Geometry) error {
				own.Context = s.Context
				return build(own, g, s.geometry(0), s.real(1))
			}
		})
	}
}

// styleOf reads a third argument as PostGIS does: the settings of a buffer, or the edges in a quarter circle.
func styleOf(args []*term) overlay.Style {
	if len(args) < 3 {
		return overlay.Style{}
	}
	var settings string
	switch t := args[2]; {
	case t.isText():
		settings = t.text()
	case t.known() && t.typ == sdo.Integer:
		settings = "quad_segs=" + strconv.FormatInt(t.value.Ints[0], 10)
	default:
		fail(t.at, "the style of a buffer is written out, like 'endcap=flat join=mitre'")
	}
	style, err := overlay.ParseStyle(settings)
	check(args[2].at, err)
	return style
}

func buffer(c *compiler, args []*term) *term {
	style := styleOf(args)
	return byDistance(func(on *overlay.Ground, dst, g *sdo.Geometry, distance float64) error {
		return on.Buffer(dst, g, distance, style)
	})(c, []*term{args[0], c.signedDistance(args[1], args[0])})
}

// signedDistance is distance, but also takes text such as '-2km'.
func (c *compiler) signedDistance(t, geometry *term) *term {
	if t.isText() {
		if size, negative := strings.CutPrefix(strings.TrimSpace(t.text()), "-"); negative {
			metres, err := c.space(geometry).ParseDistance(size)
			check(t.at, err)
			return constantReal(-metres)
		}
	}
	return c.distance(t, geometry)
}

func centroid(c *compiler, args []*term) *term {
	ground, err := overlay.NewGround(c.ground(args[0]))
	if err != nil { // a system that is not on the Earth has no edge at which a shape is cut
		ground = new(overlay.Ground)
	}
	return c.shaping(args, func() shapeFunc {
		own := ground.Clone()
		return func(s *step, g *sdo.Geometry) error {
			own.Context = s.Context
			return own.Centroid(g, s.geometry(0))
		}
	})
}

func makeValid(c *compiler, args []*term) *term {
	return c.shaping(args, func() shapeFunc {
		var checker valid.Checker
		return func(s *step, g *sdo.Geometry) error {
			checker.Context = s.Context
			repaired, err := checker.Repair(g, s.geometry(0))
			if err == nil && repaired != g {
				g.Set(repaired)
			}
			return err
		}
	})
}

func checking(result sdo.Type, give func(*step, valid.Problem) error) builder {
	return func(c *compiler, args []*term) *term {
		return c.stateful(result, func() rowFunc {
			var checker valid.Checker
			return func(s *step) error {
				checker.Context = s.Context
				problem, err := checker.Check(s.geometry(0))
				if err != nil {
					return err
				}
				return give(s, problem)
			}
		}, args...)
	}
}
