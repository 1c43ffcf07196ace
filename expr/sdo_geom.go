package expr

import (
	"slices"
	"strings"

	"cartouche/filter"
	"cartouche/filter/valid"
	"cartouche/sdo"
)

// Oracle's SDO_GEOM package measures longitudes and latitudes in metres, and anything else in the units of
// its coordinates. Its tolerance is read and not used, since the operators here are exact.

func oracleGeometryFunctions() []function {
	return []function{
		oracleNamed("sdo_area", "g", "area"),
		oracleNamed("sdo_length", "g", "perimeter"),
		oracleNamed("sdo_distance", "gg", "distance"),
		oracleNamed("sdo_buffer", "gr", "buffer"),
		oracleNamed("sdo_centroid", "g", "centroid"),
		oracleNamed("sdo_pointonsurface", "g", "point_on_surface"),
		oracleNamed("sdo_convexhull", "g", "convex_hull"),
		oracleNamed("sdo_mbr", "g", "envelope"),
		oracleNamed("sdo_intersection", "gg", "st_intersection"),
		oracleNamed("sdo_union", "gg", "st_union"),
		oracleNamed("sdo_difference", "gg", "st_difference"),
		oracleNamed("sdo_xor", "gg", "st_symdifference"),
		inSDOGeom("within_distance", "grg", func(c *compiler, args []*term) *term {
			return c.call("upper", c.cast(c.call("dwithin", args[0], args[2], args[1]), sdo.Text))
		}),
		inSDOGeom("relate", "gtg", oracleRelate),
		inSDOGeom("validate_geometry,sdo_geom.validate_geometry_with_context", "g", checking(sdo.Text, func(s *step, problem valid.Problem) error {
			if problem.Reason == "" {
				return s.giveText([]byte("TRUE"))
			}
			return s.giveText([]byte(problem.String()))
		})),
	}
}

// inSDOGeom adds the tolerance to the parameters of a function.
func inSDOGeom(name, params string, build builder) function {
	return function{"sdo_geom." + name, params + "|ra", func(c *compiler, args []*term) *term {
		if len(args) > len(params)+1 {
			fail(c.at, "%s takes no unit: it works in metres for longitudes and latitudes, and else in those of the coordinates", c.callee)
		}
		c.planar = args[0].crs == nil || !args[0].crs.Geographic()
		return build(c, args[:len(params)])
	}}
}

func oracleNamed(name, params, own string) function {
	return inSDOGeom(name, params, func(c *compiler, args []*term) *term { return c.call(own, args...) })
}

// oracleRelate gives the mask if it holds, and else FALSE. ANYINTERACT gives TRUE, and DETERMINE the relation's name.
func oracleRelate(c *compiler, args []*term) *term {
	mask := strings.ToUpper(strings.TrimSpace(c.literal(args[1], "the mask")))
	var relation filter.Relation
	if mask != "DETERMINE" {
		var err error
		relation, err = filter.ParseMask(mask)
		check(args[1].at, err)
	}
	args = slices.Delete(args, 1, 2)
	return c.stateful(sdo.Text, func() rowFunc {
		var tester filter.Tester
		a, b := shapeOf[filter.Shape](args, 0), shapeOf[filter.Shape](args, 1)
		return func(s *step) error {
			switch {
			case mask == "DETERMINE":
				return s.giveText([]byte(tester.Relate(a(s), b(s)).Name()))
			case !tester.Holds(relation, a(s), b(s)):
				return s.giveText([]byte("FALSE"))
			case mask == "ANYINTERACT":
				return s.giveText([]byte("TRUE"))
			}
			return s.giveText([]byte(mask))
		}
	}, args...)
}
