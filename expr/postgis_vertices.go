package expr

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"cartouche/filter/linear"
	"cartouche/filter/overlay"
	"cartouche/filter/parts"
	"cartouche/filter/vertices"
	"cartouche/sdo"
)

func vertexEditors() []function {
	forcing := func(dims sdo.Dims) builder {
		return changing(func(s *step, g *sdo.Geometry) { parts.Force(g, dims, s.realOr(1, 0), s.realOr(int(max(dims-1, 1)), 0)) })
	}
	return []function{
		{"force2d", "g", forcing(sdo.XY)},
		{"force3d,force3dz", "g|r", forcing(sdo.XYZ)},
		{"force3dm", "g|r", forcing(sdo.XYM)},
		{"force4d", "g|rr", forcing(sdo.XYZM)},
		{"reverse", "g", changing(func(_ *step, g *sdo.Geometry) { parts.Reverse(g) })},
		{"forcepolygoncw,forcerhr", "g", changing(func(_ *step, g *sdo.Geometry) { parts.Wind(g, true) })},
		{"forcepolygonccw", "g", changing(func(_ *step, g *sdo.Geometry) { parts.Wind(g, false) })},
		{"shiftlongitude", "g", changing(func(_ *step, g *sdo.Geometry) {
			for i, p := range g.XY {
				g.XY[i].X += 360 * float64(truth(p.X < 0)-truth(p.X > 180))
			}
		})},
		{"addpoint", "gg|i", making(func(s *step, dst, line *sdo.Geometry) error {
			at := s.intOr(2, -1)
			if at == -1 {
				at = int64(len(line.XY))
			}
			return splice(dst, line, at, at, s.geometry(1))
		})},
		{"setpoint", "gig", making(func(s *step, dst, line *sdo.Geometry) error {
			at := s.int(1)
			if at < 0 {
				at += int64(len(line.XY))
			}
			return splice(dst, line, at, at+1, new(s.shape(2)))
		})},
		{"removepoint", "gi", making(func(s *step, dst, line *sdo.Geometry) error {
			if len(line.XY) < 3 {
				return errors.New("a line keeps two vertices at least")
			}
			return splice(dst, line, s.int(1), s.int(1)+1, &sdo.Geometry{})
		})},
		{"scroll", "gg", making(func(s *step, dst, line *sdo.Geometry) error {
			point, start := s.geometry(1), -1
			if line.Kind() == sdo.KindLineString && point.Kind() == sdo.KindPoint && !point.IsEmpty() && parts.IsClosed(line) {
				start = slices.Index(line.XY, point.XY[0])
			}
			if start < 0 {
				return errors.New("this needs a closed LineString, and one of its vertices")
			}
			dst.Set(line)
			parts.StartAt(dst, 0, len(dst.XY), start)
			return nil
		})},
		{"lineextend", "gr|r", inUnits(making(func(s *step, dst, line *sdo.Geometry) error {
			return vertices.Extend(dst, line, s.real(1), s.realOr(2, 0))
		}))},
		{"curvetoline", "g", changing(func(*step, *sdo.Geometry) {})}, // a geometry here has no curves
		{"segmentize", "gr", inUnits(making(func(s *step, dst, g *sdo.Geometry) error {
			return vertices.Segmentize(dst, g, s.real(1), s.makes)
		}))},
		{"removerepeatedpoints", "g|r", making(func(s *step, dst, g *sdo.Geometry) error {
			vertices.RemoveRepeated(dst, g, s.realOr(1, 0))
			return nil
		})},
		{"snaptogrid", "gr|rrr", snapToGrid},
		{"snap", "ggr", makingWith(func(s *step, snapper *vertices.Snapper, dst *sdo.Geometry) error {
			return snapper.Snap(s.Context, dst, s.geometry(0), s.geometry(1), s.real(2))
		})},
		{"simplify", "gr|b", inUnits(makingWith(func(s *step, o *overlay.Overlay, dst *sdo.Geometry) error {
			o.Context = s.Context
			g := s.geometry(0)
			err := o.DouglasPeucker(dst, g, s.real(1), s.flag(2))
			if len(dst.XY) == len(g.XY) {
				dst.Set(g)
			} else if dst.IsEmpty() {
				dst.Reset()
			}
			return err
		}))},
		{"simplifypreservetopology", "gr", inUnits(makingWith(func(s *step, o *overlay.Overlay, dst *sdo.Geometry) error {
			o.Context, o.GuardLines = s.Context, true
			err := o.Simplify(dst, s.geometry(0), s.real(1))
			if dst.Kind() != sdo.KindCollection && !dst.IsEmpty() {
				parts.Unwrap(dst)
			}
			return err
		}))},
		{"simplifyvw", "gr", inUnits(makingWith(func(s *step, thinner *vertices.Thinner, dst *sdo.Geometry) error {
			return thinner.Visvalingam(s.Context, dst, s.geometry(0), s.real(1))
		}))},
		{"chaikinsmoothing", "g|ib", making(func(s *step, dst, g *sdo.Geometry) error {
			rounds := s.intOr(1, 1)
			if err := s.makes(float64(len(g.XY) << min(max(rounds, 0), 5))); err != nil {
				return err
			}
			return vertices.Smooth(dst, g, int(rounds), s.flag(2))
		})},
	}
}

// splice puts a point, unless that is null, in the place of the vertices from:to of a line.
func splice(dst, line *sdo.Geometry, from, to int64, point *sdo.Geometry) error {
	switch {
	case line.Kind() != sdo.KindLineString || point.Kind() > sdo.KindPoint:
		return errors.New("this needs a LineString, and a point for a vertex")
	case from < 0 || from > to || to > int64(len(line.XY)):
		return fmt.Errorf("a line of %d vertices has no place %d: they count from 0", len(line.XY), from)
	}
	vertices.Splice(dst, line, int(from), int(to), point)
	return nil
}

// snapToGrid takes one size, or one for each axis, or an origin and those.
func snapToGrid(c *compiler, args []*term) *term {
	if len(args) == 4 {
		fail(c.at, "a grid is one size, two sizes, or the X and Y of an origin and two sizes")
	}
	return making(func(s *step, dst, g *sdo.Geometry) error {
		var origin sdo.Point
		last := len(args) - 1
		if last == 4 {
			origin = sdo.Point{X: s.real(1), Y: s.real(2)}
		}
		vertices.SnapToGrid(dst, g, origin, sdo.Point{X: s.real(max(last-1, 1)), Y: s.real(last)})
		return nil
	})(c, args)
}

func affineMaps() []function {
	mapping := func(of func(s *step) vertices.Affine) builder {
		return changing(func(s *step, g *sdo.Geometry) { of(s).Apply(g) })
	}
	return []function{
		{"translate", "grr|r", mapping(func(s *step) vertices.Affine {
			return vertices.Affine{{1, 0, 0, s.real(1)}, {0, 1, 0, s.real(2)}, {0, 0, 1, s.realOr(3, 0)}}
		})},
		{"scale", "ga|aa", func(c *compiler, args []*term) *term {
			if !isGeometry(args[1]) && args[1].class != ClassUnknown {
				return c.apply(function{params: "grr|r", build: mapping(func(s *step) vertices.Affine {
					return vertices.Affine{{s.real(1)}, {0, s.real(2)}, {0, 0, s.realOr(3, 1)}}
				})}, c.callee, args)
			}
			args[1] = c.argument(args[1], 'g').in(nil) // its ordinates are factors
			return c.apply(function{params: "gg|g", build: making(scaleByPoint)}, c.callee, args)
		}},
		{"transscale", "grrrr", mapping(func(s *step) vertices.Affine {
			x, y := s.real(3), s.real(4)
			return vertices.Affine{{x, 0, 0, s.real(1) * x}, {0, y, 0, s.real(2) * y}, {0, 0, 1}}
		})},
		{"flipcoordinates", "g", mapping(func(*step) vertices.Affine { return vertices.Flip() })},
		{"rotate", "gr|aa", func(c *compiler, args []*term) *term {
			if len(args) == 3 {
				origin := c.geometriesInOneSystem([]*term{args[0], args[2]})[1]
				args = append(args[:2], c.postGIS("x", origin), c.postGIS("y", origin))
			}
			return c.apply(function{params: "gr|rr", build: mapping(func(s *step) vertices.Affine {
				sin, cos := math.Sincos(s.real(1))
				x, y := s.realOr(2, 0), s.realOr(3, 0)
				return vertices.Affine{{cos, -sin, 0, x - cos*x + sin*y}, {sin, cos, 0, y - sin*x - cos*y}, {0, 0, 1}}
			})}, c.callee, args)
		}},
		{"affine", "grrrrrr|rrrrrr", func(c *compiler, args []*term) *term {
			if !slices.Contains([]int{7, 13}, len(args)) {
				fail(c.at, "an affine map has 6 numbers, or 12 with Z")
			}
			return mapping(func(s *step) vertices.Affine {
				r := s.real
				if !s.has(7) {
					return vertices.Affine{{r(1), r(2), 0, r(5)}, {r(3), r(4), 0, r(6)}, {0, 0, 1}}
				}
				return vertices.Affine{{r(1), r(2), r(3), r(10)}, {r(4), r(5), r(6), r(11)}, {r(7), r(8), r(9), r(12)}}
			})(c, args)
		}},
	}
}

// scaleByPoint takes its factors from a point, and may have another for an origin.
func scaleByPoint(s *step, dst, g *sdo.Geometry) error {
	factors, origin := s.shape(1), sdo.NewPoint(0, 0)
	if s.has(2) {
		origin = s.shape(2)
	}
	if len(factors.XY) != 1 || len(origin.XY) != 1 || factors.Dims() != sdo.XY {
		return errors.New("the factors are a point with no Z or M, and the origin is a point")
	}
	f, o := factors.XY[0], origin.XY[0]
	dst.Set(g)
	for i, p := range dst.XY {
		dst.XY[i] = sdo.Point{X: float64((p.X-o.X)*f.X) + o.X, Y: float64((p.Y-o.Y)*f.Y) + o.Y}
	}
	return nil
}

func (s *step) interpolate(dst, line *sdo.Geometry, repeat bool) error {
	if fraction := s.real(1); repeat && fraction > 0 {
		if err := s.makes(1.5 / fraction); err != nil {
			return err
		}
	}
	return linear.Interpolate(dst, line, s.real(1), repeat)
}

func linearReferencing() []function {
	locating := func(locate func(line, point *sdo.Geometry) (float64, error)) builder {
		return plain(sdo.Real, func(s *step) error { return s.giveComputed(locate(s.geometry(0), s.geometry(1))) })
	}
	return []function{
		{"lineinterpolatepoint", "gr", making(func(s *step, dst, g *sdo.Geometry) error {
			return s.interpolate(dst, g, false)
		})},
		{"lineinterpolatepoints", "gr|b", making(func(s *step, dst, g *sdo.Geometry) error {
			return s.interpolate(dst, g, s.intOr(2, 1) != 0)
		})},
		{"linesubstring", "grr", making(func(s *step, dst, g *sdo.Geometry) error {
			return linear.Substring(dst, g, s.real(1), s.real(2))
		})},
		{"linelocatepoint", "gg", locating(linear.Locate)},
		{"interpolatepoint", "gg", locating(linear.MeasureAt)},
		{"addmeasure", "grr", making(func(s *step, dst, g *sdo.Geometry) error {
			return linear.AddMeasure(dst, g, s.real(1), s.real(2))
		})},
		{"locatealong", "gr|r", making(func(s *step, dst, g *sdo.Geometry) error {
			return linear.LocateAlong(dst, g, s.real(1), s.realOr(2, 0))
		})},
		{"locatebetween", "grr", making(func(s *step, dst, g *sdo.Geometry) error {
			return linear.LocateBetween(dst, g, s.real(1), s.real(2))
		})},
	}
}

func (s *step) giveComputed(v float64, err error) error {
	if err != nil {
		return err
	}
	return s.giveReal(v)
}
