package expr

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"cartouche/crs"
	"cartouche/filter"
	"cartouche/filter/ground"
	"cartouche/filter/window"
	"cartouche/sdo"
)

// A geometry that is compared with a constant one is a feature tested against a window, so the
// answers are those of every other search by place. Hence these functions convert their own arguments.

var predicates = [...]string{
	"intersects", "disjoint", "equals", "touches", "crosses", "overlaps", "within", "contains", "covers", "coveredby",
}

// ComparesPlaces reports whether the node is a call whose expression may have a Window.
func (n *Node) ComparesPlaces() bool {
	name := strings.TrimPrefix(strings.TrimPrefix(n.Name, "st_"), "s_")
	return n.Kind == KindCall && (name == "relate" && len(n.Args) == 3 || name == "relate by mask" || name == "dwithin" || slices.Contains(predicates[:], name))
}

func relations() []function {
	functions := []function{
		{"relate", "aa|t", func(c *compiler, args []*term) *term {
			if len(args) == 2 {
				return matrix(c, c.geometriesInOneSystem(args))
			}
			return c.relate(c.literal(args[2], "the pattern"), c.geometries(args))
		}},
		{"distance", "aa", func(c *compiler, args []*term) *term { return c.distanceBetween(c.geometries(args)) }},
		{"dwithin,s_dwithin", "aaa", func(c *compiler, args []*term) *term { return c.within(c.geometries(args), args[2]) }},
		// These are for planners: no text can name them.
		{"relate by mask", "aat", func(c *compiler, args []*term) *term {
			relation, err := filter.ParseMask(c.literal(args[2], "the mask"))
			check(c.at, err)
			return c.related(relation, c.geometries(args))
		}},
		{"great circles", "g", func(c *compiler, args []*term) *term {
			t := c.straightened(args[0])
			t.class = ClassPlain
			return t
		}},
		{"ground reach", "gr", (*compiler).surrounding},
	}
	for _, name := range predicates {
		functions = append(functions, function{name + ",s_" + name, "aa", func(c *compiler, args []*term) *term {
			return c.relate(name, c.geometries(args))
		}})
	}
	return functions
}

// geometryPair is the two geometries of a call. They are in one system, unless one is a window.
type geometryPair struct {
	terms []*term
	// feature is nil unless just one of them is a constant, which is then fixed.
	feature, fixed *term
}

// geometries takes the first two arguments of a call.
func (c *compiler) geometries(args []*term) geometryPair {
	a, b := c.argument(args[0], 'g'), c.argument(args[1], 'g')
	isWindow := a.known() && b.value == nil || b.known() && a.value == nil
	geography := a.class == ClassGeography || b.class == ClassGeography
	if !isWindow || geography || a.crs == nil || b.crs == nil || a.systemless || b.systemless {
		c.inOneSystem([]**term{&a, &b})
	}
	p := geometryPair{terms: []*term{a, b}}
	for k, t := range p.terms {
		if geography && (!isWindow || t.value != nil) {
			p.terms[k] = c.straightened(t)
		}
	}
	for k, t := range p.terms {
		if isWindow && t.known() {
			p.feature, p.fixed = p.terms[1-k], t
			c.refuseDegrees(p.fixed, p.feature)
		}
	}
	return p
}

// straightened gives a geography's edges the vertices that make them follow great circles.
func (c *compiler) straightened(t *term) *term {
	return c.shaping([]*term{t}, func() shapeFunc {
		return func(s *step, g *sdo.Geometry) error { return new(crs.GreatCircles).Straighten(g, s.geometry(0)) }
	})
}

// surrounding is a box that holds all within some metres of a geometry. If that crosses the edge
// of the map, it has the map's whole width.
func (c *compiler) surrounding(args []*term) *term {
	system := args[0].crs
	space, err := ground.NewSpace(system)
	check(c.at, err)
	world := sdo.Box{MinX: -math.MaxFloat64, MinY: -math.MaxFloat64, MaxX: math.MaxFloat64, MaxY: math.MaxFloat64}
	if system != nil {
		transform, err := crs.NewTransform(system.LonLat(), system)
		check(c.at, err)
		drawn := transform.Box(sdo.Box{MinX: -180, MinY: -89, MaxX: 180, MaxY: 89})
		world.MinX, world.MaxX = drawn.MinX, drawn.MaxX
	}
	return c.shaping(args, func() shapeFunc {
		measurer := space.Measurer()
		var boxes []sdo.Box
		return func(s *step, g *sdo.Geometry) error {
			all := sdo.EmptyBox()
			boxes = measurer.Expand(boxes[:0], s.geometry(0).Box(), max(s.real(1), 0), world)
			for _, box := range boxes {
				all = all.Union(box)
			}
			*g = all.Geometry()
			return nil
		}
	})
}

// measuredIn returns the geometry in whose system the pair is measured.
func (p geometryPair) measuredIn() *term { return cmp.Or(p.feature, p.terms[0]) }

func (c *compiler) windowOf(p geometryPair) window.Window {
	w := window.Of(p.fixed.value.Shapes.At(0), p.fixed.crs)
	w.Planar, w.GreatCircles = c.ground(p.feature) == nil, p.feature.class == ClassGeography
	return w
}

func (c *compiler) prepare(w window.Window, feature *term) *window.Prepared {
	prepared, err := w.Prepare(context.Background(), window.Layer{CRS: feature.crs}) // one shape takes no union
	check(c.at, err)
	return prepared
}

// columnWindow is what Expr.Window returns.
type columnWindow struct {
	column int
	window.Window
}

// Window reports whether the expression is a condition that only compares a column's geometry
// with a constant one. It is then true of just the geometries that match the window.
func (e *Expr) Window() (column int, w window.Window, ok bool) {
	if e.root.window == nil {
		return 0, w, false
	}
	return e.root.window.column, e.root.window.Window, true
}

// matching returns the condition that a feature matches a window.
func (c *compiler) matching(feature *term, w window.Window) *term {
	prepared := c.prepare(w, feature)
	t := c.stateful(sdo.Boolean, func() rowFunc {
		var tester window.Tester
		return func(s *step) error {
			holds, err := tester.Holds(prepared, s.shape(0))
			if err != nil {
				return err
			}
			return s.giveBool(holds)
		}
	}, feature)
	if feature.isColumn {
		t.window = &columnWindow{feature.column, w}
	}
	return t
}

func (c *compiler) relate(predicate string, p geometryPair) *term {
	relation, err := filter.ParsePredicate(predicate)
	check(c.at, err)
	return c.related(relation, p)
}

func (c *compiler) related(relation filter.Relation, p geometryPair) *term {
	if p.feature != nil {
		w := c.windowOf(p)
		w.Relation = relation
		if p.feature != p.terms[0] {
			w.Relation = relation.Converse()
		}
		return c.matching(p.feature, w)
	}
	wraps := c.ground(p.terms[0]).InDegrees()
	return c.stateful(sdo.Boolean, func() rowFunc {
		tester := window.PairTester{Wraps: wraps}
		a, b := shapeOf[window.Shape](p.terms, 0), shapeOf[window.Shape](p.terms, 1)
		return func(s *step) error { return s.giveBool(tester.Holds(relation, a(s), b(s))) }
	}, p.terms...)
}

func (c *compiler) within(p geometryPair, distance *term) *term {
	distance = c.distance(distance, p.measuredIn())
	switch {
	case p.feature == nil:
		return c.measuring(sdo.Boolean, append(p.terms, distance), func(s *step, m *ground.Measurer, a, b *ground.Shape) error {
			return s.giveBool(m.Within(a, b, s.real(2)))
		})
	case distance.known() && distance.value.Reals[0] >= 0 && finite(distance.value.Reals[0]):
		w := c.windowOf(p)
		w.Within = &distance.value.Reals[0]
		return c.matching(p.feature, w)
	}
	return c.measuringTo(sdo.Boolean, p, func(s *step, apart float64) error {
		return s.giveBool(finite(apart) && apart <= s.real(1))
	}, distance)
}

func (c *compiler) distanceBetween(p geometryPair) *term {
	var t *term
	if p.feature == nil {
		t = c.measuring(sdo.Real, p.terms, func(s *step, m *ground.Measurer, a, b *ground.Shape) error {
			if a.Box().IsEmpty() || b.Box().IsEmpty() {
				return s.giveNull()
			}
			return s.giveMeasure(m.Distance(a, b))
		})
	} else {
		empty := len(p.fixed.value.Shapes.XY) == 0
		t = c.measuringTo(sdo.Real, p, func(s *step, apart float64) error {
			if empty || len(s.shape(0).XY) == 0 {
				return s.giveNull()
			}
			return s.giveMeasure(apart)
		})
	}
	return c.measured(c.withPointDistances(t, p), p.measuredIn(), Metres)
}

// measuringTo passes give the distance from each feature to the pair's window. More arguments follow the feature.
func (c *compiler) measuringTo(result sdo.Type, p geometryPair, give func(s *step, apart float64) error, more ...*term) *term {
	w := c.windowOf(p)
	w.Within = new(math.Inf(1))
	prepared := c.prepare(w, p.feature)
	return c.stateful(result, func() rowFunc {
		var tester window.Tester
		return func(s *step) error {
			apart, err := tester.Distance(prepared, s.shape(0))
			if err != nil {
				return err
			}
			return give(s, apart)
		}
	}, append([]*term{p.feature}, more...)...)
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
