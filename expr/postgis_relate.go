package expr

import (
	"errors"
	"strings"

	"cartouche/filter"
	"cartouche/filter/linework"
	"cartouche/sdo"
)

// postGISRelations are those that the other dialects lack.
func postGISRelations() []function {
	return []function{
		{"containsproperly", "aa", func(c *compiler, args []*term) *term { return c.relate("T**FF*FF*", c.geometries(args)) }},
		{"dfullywithin", "ggr", func(c *compiler, args []*term) *term {
			return c.call("st_covers", c.postGIS("buffer", args[0], args[2]), args[1])
		}},
		{"relatematch", "tt", plain(sdo.Boolean, func(s *step) error {
			matrix, pattern := s.text(0), s.text(1)
			if len(matrix) != 9 || len(pattern) != 9 {
				return errors.New("a matrix and a pattern have nine cells each")
			}
			matches := true
			for i, wanted := range pattern {
				matches = matches && (wanted == '*' || wanted == matrix[i] || wanted == 'T' && strings.ContainsRune("012", rune(matrix[i])))
			}
			return s.giveBool(matches)
		})},
		{"linecrossingdirection", "gg", computingWith(sdo.Integer, func(s *step, w *linework.Graph) error {
			w.Context = s.Context
			direction, err := w.CrossingDirection(s.geometry(0), s.geometry(1))
			return s.giveOperated(int64(direction), err)
		})},
	}
}

// equality holds of two empty geometries too, unlike the predicate of the other dialects.
func equality(c *compiler, args []*term) *term {
	return c.orBothEmpty(c.common("equals", args...), []*term{c.argument(args[0], 'g'), c.argument(args[1], 'g')})
}

// orBothEmpty widens a test of two geometries. One of a constant with vertices is left as it is, for an index to answer.
func (c *compiler) orBothEmpty(test *term, pair []*term) *term {
	for _, t := range pair {
		if t.known() && len(t.value.Shapes.XY) > 0 {
			return test
		}
	}
	return c.rowwise(sdo.Boolean, func(s *step) error {
		return s.giveBool(s.int(2) != 0 || s.geometry(0).IsEmpty() && s.geometry(1).IsEmpty())
	}, pair[0], pair[1], test)
}

// matrix is a builder for the DE-9IM of two geometries.
func matrix(c *compiler, args []*term) *term {
	return c.stateful(sdo.Text, func() rowFunc {
		var tester filter.Tester
		a, b := shapeOf[filter.Shape](args, 0), shapeOf[filter.Shape](args, 1)
		return func(s *step) error {
			tester.Context = s.Context
			return s.giveAppended(append(s.out.Bytes, tester.Relate(a(s), b(s)).String()...), nil)
		}
	}, args...)
}
