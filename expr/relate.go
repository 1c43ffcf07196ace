package expr

import (
	"errors"
	"math"

	"cartouche/filter"
	"cartouche/filter/ground"
	"cartouche/sdo"
)

func relations() []function {
	functions := []function{
		{"relate", "ggt", func(c *compiler, args []*term) *term { return c.relate(c.literal(args[2], "the pattern"), args[:2]) }},
		{"distance", "gg", func(c *compiler, args []*term) *term {
			t := c.measuring(sdo.Real, args, func(s *step, m *ground.Measurer, a, b *ground.Shape) error {
				if a.Box().IsEmpty() || b.Box().IsEmpty() {
					return s.giveNull()
				}
				return s.giveMeasure(m.Distance(a, b))
			})
			return c.measured(t, args[0], Metres)
		}},
		{"dwithin,s_dwithin", "gga", func(c *compiler, args []*term) *term {
			args[2] = c.distance(args[2], args[0])
			return c.measuring(sdo.Boolean, args, func(s *step, m *ground.Measurer, a, b *ground.Shape) error {
				return s.giveBool(m.Within(a, b, s.real(2)))
			})
		}},
	}
	for _, name := range []string{"intersects", "disjoint", "equals", "touches", "crosses", "overlaps", "within", "contains", "covers", "coveredby"} {
		functions = append(functions, function{name + ",s_" + name, "gg", func(c *compiler, args []*term) *term { return c.relate(name, args) }})
	}
	return functions
}

// shapeOf returns a function that prepares argument k for the row in hand, or
// only once if it is a constant.
func shapeOf[S any, P interface {
	*S
	Reset(sdo.Geometry)
}](args []*term, k int) func(*step) P {
	shape := P(new(S))
	if value := args[k].value; value != nil {
		shape.Reset(value.Shapes.At(0))
		return func(*step) P { return shape }
	}
	return func(s *step) P {
		shape.Reset(s.shape(k))
		return shape
	}
}

func (c *compiler) relate(predicate string, args []*term) *term {
	relation, err := filter.ParsePredicate(predicate)
	check(c.at, err)
	return c.stateful(sdo.Boolean, func() rowFunc {
		var tester filter.Tester
		a, b := shapeOf[filter.Shape](args, 0), shapeOf[filter.Shape](args, 1)
		return func(s *step) error { return s.giveBool(tester.Holds(relation, a(s), b(s))) }
	}, args...)
}

func (c *compiler) measuring(result sdo.Type, args []*term, measure func(s *step, m *ground.Measurer, a, b *ground.Shape) error) *term {
	space := c.space(args[0])
	return c.stateful(result, func() rowFunc {
		m, a, b := space.Measurer(), shapeOf[ground.Shape](args, 0), shapeOf[ground.Shape](args, 1)
		return func(s *step) error { return measure(s, m, a(s), b(s)) }
	}, args...)
}

// space returns where the call being built measures a geometry.
func (c *compiler) space(geometry *term) *ground.Space {
	space, err := ground.NewSpace(c.ground(geometry))
	check(c.at, err)
	return space
}

// distance takes a number, or text with a unit such as '2km', as a distance from a geometry.
func (c *compiler) distance(t, geometry *term) *term {
	c.warnOfDegrees(geometry)
	if !t.isText() {
		return c.argument(t, 'r')
	}
	metres, err := c.space(geometry).ParseDistance(t.text())
	check(t.at, err)
	return constantReal(metres)
}

func (s *step) giveMeasure(v float64) error {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return errors.New("a geometry is not on the Earth, or is too large to measure: is the coordinate system right?")
	}
	return s.giveReal(v)
}
