package expr

import (
	"errors"
	"math"

	"cartouche/crs"
	"cartouche/crs/geodesic"
	"cartouche/filter"
	"cartouche/filter/geography"
	"cartouche/filter/grid"
	"cartouche/filter/ground"
	"cartouche/filter/linear"
	"cartouche/filter/noded"
	"cartouche/filter/overlay"
	"cartouche/filter/proximity"
	"cartouche/filter/vertices"
	"cartouche/sdo"
)

// measures are the functions that a geography has too, in metres.
func measures() []function {
	return []function{
		{"area", "g|b", area},
		{"length,length2d", "g|b", pathLength(func(kind sdo.Kind) bool { return kind == sdo.KindLineString })},
		{"perimeter,perimeter2d", "g|b", pathLength(sdo.Kind.IsRing)},
		{"azimuth", "gg", azimuth},
		{"project", "grr", inUnits(project)},
		{"segmentize", "gr", inUnits(segmentize)},
		{"buffer", "gr|a", inUnits(planarBuffer)},
		{"distancesphere", "gg", func(c *compiler, args []*term) *term {
			return c.call("st_distance", c.onSphere(args[0]), c.onSphere(args[1]))
		}},
		{"distancespheroid", "gg", func(c *compiler, args []*term) *term {
			return c.call("st_distance", c.toGeography(args[0]), c.toGeography(args[1]))
		}},
	}
}

// onSphere returns longitudes and latitudes as a geography on the sphere of WGS 84's mean radius.
func (c *compiler) onSphere(t *term) *term {
	sphere, err := crs.Parse("+proj=longlat +R=6371008.771415059")
	check(c.at, err)
	return c.toGeography(t).in(sphere)
}

// earthOf returns the ellipsoid of a geography or, if a second argument is false, its sphere. It is
// nil for a geometry.
func (c *compiler) earthOf(args ...*term) *geodesic.Ellipsoid {
	switch {
	case !isGeography(args[0]) && len(args) == 1:
		return nil
	case len(args) == 1:
	case !args[1].known():
		fail(args[1].at, "whether to use the spheroid is written out: true or false")
	case args[1].value.Ints[0] == 0:
		return geography.Sphere(c.toGeography(args[0]).crs.Ellipsoid())
	}
	return c.toGeography(args[0]).crs.Ellipsoid()
}

// onEarth is a measure of a geography, in a unit.
func (c *compiler) onEarth(t *term, unit Unit, measure func(g *sdo.Geometry) float64) *term {
	result := c.rowwise(sdo.Real, func(s *step) error {
		g := s.geometry(0)
		return s.giveComputed(measure(g), geography.Check(g))
	}, t)
	result.unit = unit
	return result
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
		a, b := from.XY[0], to.XY[0]
		angle := math.Atan2(b.X-a.X, b.Y-a.Y)
		if earth != nil {
			_, degrees, _ := earth.Inverse(a.X, a.Y, b.X, b.Y)
			angle = degrees * math.Pi / 180
		}
		return s.giveReal(math.Mod(angle+2*math.Pi, 2*math.Pi))
	}, args...)
}

// project goes a distance from a point, at an azimuth.
func project(c *compiler, args []*term) *term {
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

func segmentize(c *compiler, args []*term) *term {
	earth := c.earthOf(args[0])
	if earth == nil {
		return making(func(s *step, dst, g *sdo.Geometry) error { return vertices.Segmentize(dst, g, s.real(1)) })(c, args)
	}
	sphere := geography.Sphere(earth)
	return making(func(s *step, dst, g *sdo.Geometry) error {
		return errors.Join(geography.Check(g), geography.Segmentize(sphere, dst, g, s.real(1)))
	})(c, args)
}

func planarBuffer(c *compiler, args []*term) *term {
	style := noded.Coarse(styleOf(args))
	if !isGeography(args[0]) {
		return makingWith(func(s *step, o *noded.Overlay, dst *sdo.Geometry) error {
			o.Context = s.Context
			return o.Buffer(dst, s.geometry(0), s.real(1), style)
		})(c, args[:2])
	}
	on, err := overlay.NewGround(args[0].crs)
	check(c.at, err)
	return c.shaping(args[:2], func() shapeFunc {
		buffers := geography.Buffers{Ground: on.Clone()}
		return func(s *step, dst *sdo.Geometry) error {
			buffers.Context = s.Context
			return buffers.Buffer(dst, s.geometry(0), s.real(1), style)
		}
	})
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
		{"box &&", "gg", comparing(sdo.Box.Intersects)},
		{"box ~", "gg", comparing(sdo.Box.Covers)},
		{"box @", "gg", comparing(func(a, b sdo.Box) bool { return b.Covers(a) })},
		{"~=", "gg", comparing(func(a, b sdo.Box) bool { return a == b })},
		{"<#>", "gg", func(c *compiler, args []*term) *term {
			return c.call("<->", c.call("st_envelope", args[0]), c.call("st_envelope", args[1]))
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
