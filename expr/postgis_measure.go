package expr

import (
	"errors"
	"math"

	"cartouche/crs/geodesic"
	"cartouche/filter"
	"cartouche/filter/geography"
	"cartouche/filter/grid"
	"cartouche/filter/ground"
	"cartouche/filter/linear"
	"cartouche/filter/parts"
	"cartouche/filter/proximity"
	"cartouche/sdo"
)

// measures are the functions that a geography has too, in metres.
func measures() []function {
	return []function{
		{"area", "g|b", area},
		{"length,length2d", "g|b", func(c *compiler, args []*term) *term {
			length := pathLength(isLine)(c, args)
			if c.earthOf(args...) == nil {
				length.withColumns(planarLengths)
			}
			return length
		}},
		{"perimeter,perimeter2d", "g|b", pathLength(sdo.Kind.IsRing)},
		{"azimuth", "gg", azimuth},
		{"project", "gar", inUnits(project)},
	}
}

func area(c *compiler, args []*term) *term {
	if earth := c.earthOf(args...); earth != nil {
		if len(args) > 1 && earth.F == 0 { // where PostGIS measures neither the sphere nor the spheroid
			fail(args[1].at, "an area is measured on the spheroid: leave this argument out")
		}
		return c.onEarth(args[0], SquareMetres, func(g *sdo.Geometry) float64 { return geography.Area(earth, g) })
	}
	return c.measure(args[0], new(ground.Space).Area, SquareMetres)
}

func isLine(kind sdo.Kind) bool { return kind == sdo.KindLineString }

// lengthWithHeights adds up the paths of some kinds, given the length of each edge on the level.
func lengthWithHeights(g *sdo.Geometry, counts func(sdo.Kind) bool, level func(edge []sdo.Point) float64) (total float64) {
	for kind, path := range parts.Paths(g) {
		for i := 1; i < len(path.XY) && counts(kind); i++ {
			rise := 0.0
			if len(path.Z) > 0 {
				rise = path.Z[i] - path.Z[i-1]
			}
			total += math.Hypot(level(path.XY[i-1:i+1]), rise)
		}
	}
	return total
}

// pathLength adds up the paths of some kinds.
func pathLength(counts func(sdo.Kind) bool) builder {
	return func(c *compiler, args []*term) *term {
		earth := c.earthOf(args...)
		measure := func(g *sdo.Geometry) (total float64) {
			for kind, path := range g.Paths() {
				if counts(kind) && earth != nil {
					total += geography.Length(earth, path)
				} else if counts(kind) {
					total += linear.Length(path)
				}
			}
			return total
		}
		if earth != nil {
			return c.onEarth(args[0], Metres, measure)
		}
		return c.measure(args[0], measure, Metres)
	}
}

var errNotPoints = errors.New("this needs points")

// azimuth is in radians, clockwise from north. Two points at one place have none.
func azimuth(c *compiler, args []*term) *term {
	earth := c.earthOf(args[0])
	return c.rowwise(sdo.Real, func(s *step) error {
		from, to := s.geometry(0), s.geometry(1)
		if from.Kind() != sdo.KindPoint || to.Kind() != sdo.KindPoint {
			return errNotPoints
		}
		if from.IsEmpty() || to.IsEmpty() || from.XY[0] == to.XY[0] {
			return s.giveNull()
		}
		return s.giveReal(math.Mod(bearing(earth, from.XY[0], to.XY[0])+2*math.Pi, 2*math.Pi))
	}, args...)
}

// angle goes clockwise from one direction to another. They are those of two lines, of two pairs of points, or
// from the second of three points to the others.
func angle(c *compiler, args []*term) *term {
	switch len(args) {
	case 2:
		args = []*term{c.postGIS("startpoint", args[0]), c.postGIS("endpoint", args[0]), c.postGIS("startpoint", args[1]), c.postGIS("endpoint", args[1])}
	case 3:
		args = []*term{args[1], args[0], args[1], args[2]}
	}
	return c.rowwise(sdo.Real, func(s *step) error {
		turn := s.real(1) - s.real(0)
		return s.giveReal(turn + 2*math.Pi*float64(truth(turn < 0)))
	}, azimuth(c, args[:2]), azimuth(c, args[2:]))
}

// project goes a distance from a point: at an azimuth, or else on past another point.
func project(c *compiler, args []*term) *term {
	if isGeometry(args[1]) {
		pair := c.geometriesInOneSystem(args)
		args = []*term{pair[1], args[2], azimuth(c, pair)}
	}
	args[1] = c.argument(args[1], 'r')
	earth := c.earthOf(args[0])
	return making(func(s *step, dst, g *sdo.Geometry) error {
		if g.Kind() != sdo.KindPoint {
			return errNotPoints
		}
		if g.IsEmpty() {
			return nil
		}
		dst.Set(g)
		p, distance := &dst.XY[0], s.real(1)
		if earth == nil {
			sin, cos := math.Sincos(s.real(2))
			p.X, p.Y = p.X+distance*sin, p.Y+distance*cos
			return nil
		}
		p.X, p.Y, _ = earth.Direct(p.X, p.Y, s.real(2)*180/math.Pi, distance)
		p.X = geodesic.Wrap(p.X)
		return geography.Check(g)
	})(c, args)
}

// A pairFunc is given two geometries, neither of them empty.
type pairFunc func(s *step, f *proximity.Finder, a, b *filter.Shape) error

// pairing is a builder for a function of two geometries that is null if either is empty.
func pairing(result sdo.Type, give pairFunc) builder {
	return func(c *compiler, args []*term) *term {
		return c.stateful(result, func() rowFunc {
			var finder proximity.Finder
			a, b := shapeOf[filter.Shape](args, 0), shapeOf[filter.Shape](args, 1)
			return func(s *step) error {
				if s.geometry(0).IsEmpty() || s.geometry(1).IsEmpty() {
					return s.giveNull()
				}
				finder.Context = s.Context
				return give(s, &finder, a(s), b(s))
			}
		}, args...)
	}
}

func proximities() []function {
	type search = func(f *proximity.Finder, a, b *filter.Shape) ([2]sdo.Point, error)
	link := func(kind sdo.Kind, find search) builder {
		head := []sdo.Element{{Kind: kind, N: uint32(kind)}}
		return pairing(sdo.Shape, func(s *step, f *proximity.Finder, a, b *filter.Shape) error {
			ends, err := find(f, a, b)
			if err == nil {
				s.out.Shapes.Append(&sdo.Geometry{Elements: head, XY: ends[:head[0].N]})
			}
			return err
		})
	}
	return []function{
		{"angle", "gg|gg", angle},
		{"3dlength", "g", inUnits(plain(sdo.Real, func(s *step) error {
			return s.giveReal(lengthWithHeights(s.geometry(0), isLine, linear.Length))
		}))},
		{"closestpoint", "gg", link(sdo.KindPoint, (*proximity.Finder).Nearest)},
		{"shortestline", "gg", link(sdo.KindLineString, (*proximity.Finder).Nearest)},
		{"longestline", "gg", link(sdo.KindLineString, (*proximity.Finder).Farthest)},
		{"maxdistance", "gg", inUnits(pairing(sdo.Real, func(s *step, f *proximity.Finder, a, b *filter.Shape) error {
			ends, err := f.Farthest(a, b)
			return s.giveComputed(linear.Length(ends[:]), err)
		}))},
		{"hausdorffdistance", "gg|r", inUnits(pairing(sdo.Real, func(s *step, f *proximity.Finder, a, b *filter.Shape) error {
			return s.giveComputed(f.Hausdorff(a, b, s.realOr(2, 1)))
		}))},
		{"frechetdistance", "gg|r", inUnits(pairing(sdo.Real, func(s *step, f *proximity.Finder, _, _ *filter.Shape) error {
			fraction := s.realOr(2, 1)
			if fraction < 0 { // PostGIS's default
				fraction = 1
			}
			return s.giveComputed(f.Frechet(s.shape(0).XY, s.shape(1).XY, fraction))
		}))},
	}
}

// boxOperators compare boxes of 32-bit floats, as PostGIS's do.
func boxOperators() []function {
	comparing := func(holds func(a, b sdo.Box) bool) builder {
		return plain(sdo.Boolean, func(s *step) error {
			a, b := s.geometry(0), s.geometry(1)
			return s.giveBool(!a.IsEmpty() && !b.IsEmpty() && holds(grid.Widen(a.Box()), grid.Widen(b.Box())))
		})
	}
	return []function{
		{"box &&", "gg", func(c *compiler, args []*term) *term {
			if !isGeography(args[0]) && !isGeography(args[1]) {
				return comparing(sdo.Box.Intersects)(c, args)
			}
			return c.rowwise(sdo.Boolean, func(s *step) error {
				a, b := s.geometry(0), s.geometry(1)
				return s.giveBool(!a.IsEmpty() && !b.IsEmpty() && geography.BoundsOf(a).Meets(geography.BoundsOf(b)))
			}, args...)
		}},
		{"box ~", "gg", comparing(sdo.Box.Covers)},
		{"box @", "gg", comparing(func(a, b sdo.Box) bool { return b.Covers(a) })},
		{"~=", "gg", func(c *compiler, args []*term) *term {
			return c.orBothEmpty(comparing(func(a, b sdo.Box) bool { return a == b })(c, args), args)
		}},
		{"<#>", "gg", func(c *compiler, args []*term) *term {
			widened := rearranging(func(dst, g *sdo.Geometry) { *dst = grid.Widen(g.Box()).Geometry() })
			return c.call("<->", widened(c, args[:1]), widened(c, args[1:]))
		}},
		{"<->", "gg", func(c *compiler, args []*term) *term {
			if isGeography(args[0]) {
				return c.call("st_distancesphere", args...)
			}
			notify := c.Notify // it is mostly there to give an order
			defer func() { c.Notify = notify }()
			c.Notify = nil
			return c.call("st_distance", args...)
		}},
	}
}
