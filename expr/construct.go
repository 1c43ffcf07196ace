package expr

import (
	"cartouche/filter/overlay"
	"cartouche/filter/valid"
	"cartouche/sdo"
)

func constructions() []function {
	return []function{
		{"buffer", "ga", byDistance((*overlay.Ground).Buffer)},
		{"simplify,simplifypreservetopology", "ga", byDistance((*overlay.Ground).Simplify)},
		{"centroid", "g", ofOne((*overlay.Overlay).Centroid)},
		{"point_on_surface,pointonsurface", "g", ofOne((*overlay.Overlay).PointOnSurface)},
		{"convex_hull,convexhull", "g", ofOne((*overlay.Overlay).ConvexHull)},
		{"envelope", "g", ofOne(func(_ *overlay.Overlay, dst, g *sdo.Geometry) { *dst = g.Box().Geometry() })},
		{"make_valid,makevalid", "g", ofOne(func(_ *overlay.Overlay, dst, g *sdo.Geometry) { dst.Set(new(valid.Repair(g))) })},
		{"intersection", "gg", ofTwo((*overlay.Overlay).Intersection)},
		{"difference", "gg", ofTwo((*overlay.Overlay).Difference)},
		{"union", "gg", func(c *compiler, args []*term) *term {
			return c.shaping(args, func() shapeFunc {
				var o overlay.Overlay
				return func(s *step, g *sdo.Geometry) error {
					o.Union(g, []sdo.Geometry{s.shape(0), s.shape(1)})
					return nil
				}
			})
		}},
		{"is_valid,isvalid", "g", plain(sdo.Boolean, func(s *step) error {
			_, ok := valid.Check(s.geometry(0))
			return s.giveBool(ok)
		})},
		{"invalid_reason", "g", plain(sdo.Text, func(s *step) error {
			if problem, ok := valid.Check(s.geometry(0)); !ok {
				return s.giveText([]byte(problem.String()))
			}
			return s.giveNull()
		})},
	}
}

func ofOne(build func(o *overlay.Overlay, dst, g *sdo.Geometry)) builder {
	return func(c *compiler, args []*term) *term {
		return c.shaping(args, func() shapeFunc {
			var o overlay.Overlay
			return func(s *step, g *sdo.Geometry) error {
				build(&o, g, s.geometry(0))
				return nil
			}
		})
	}
}

func ofTwo(build func(o *overlay.Overlay, dst *sdo.Geometry, a, b *overlay.Shape)) builder {
	return func(c *compiler, args []*term) *term {
		return c.shaping(args, func() shapeFunc {
			var o overlay.Overlay
			a, b := shapeOf[overlay.Shape](args, 0), shapeOf[overlay.Shape](args, 1)
			return func(s *step, g *sdo.Geometry) error {
				build(&o, g, a(s), b(s))
				return nil
			}
		})
	}
}

func byDistance(build func(on *overlay.Ground, dst, g *sdo.Geometry, distance float64) error) builder {
	return func(c *compiler, args []*term) *term {
		ground, err := overlay.NewGround(c.CRS)
		check(c.at, err)
		return c.shaping([]*term{args[0], c.distance(args[1])}, func() shapeFunc {
			own := ground.Clone()
			return func(s *step, g *sdo.Geometry) error { return build(own, g, s.geometry(0), s.real(1)) }
		})
	}
}
