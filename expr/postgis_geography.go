package expr

import (
	"errors"
	"fmt"
	"math"
	"regexp"

	"cartouche/crs"
	"cartouche/crs/geodesic"
	"cartouche/filter/geography"
	"cartouche/filter/linear"
	"cartouche/filter/noded"
	"cartouche/filter/overlay"
	"cartouche/sdo"
)

// geographyForms are what some functions of the plane are for a geography.
func geographyForms() map[string]function {
	interpolate := func(repeat bool) builder {
		return along(2, func(s *step, dst, line *sdo.Geometry) error {
			return s.interpolate(dst, line, repeat && s.intOr(3, 1) != 0)
		})
	}
	return map[string]function{
		"buffer": {params: "gr|a", build: func(c *compiler, args []*term) *term {
			style := noded.Coarse(styleOf(args))
			return c.onMaps(args[:2], func(s *step, m *geography.Maps, dst *sdo.Geometry) error {
				return m.Buffer(dst, s.geometry(0), s.real(1), style)
			})
		}},
		"intersection": {params: "gg", build: func(c *compiler, args []*term) *term {
			return c.onMaps(args, func(s *step, m *geography.Maps, dst *sdo.Geometry) error {
				return m.Intersection(dst, s.geometry(0), s.geometry(1))
			})
		}},
		"centroid": {params: "g", build: func(c *compiler, args []*term) *term {
			earth := c.earthOf(args[0])
			return making(func(_ *step, dst, g *sdo.Geometry) error { return geography.Centroid(earth, dst, g) })(c, args)
		}},
		"segmentize": {params: "gr", build: func(c *compiler, args []*term) *term {
			sphere := geography.Sphere(c.earthOf(args[0]))
			return making(func(s *step, dst, g *sdo.Geometry) error {
				return errors.Join(geography.Check(g), geography.Segmentize(sphere, dst, g, s.real(1), s.makes))
			})(c, args)
		}},
		"lineinterpolatepoint":  {params: "gr|b", build: interpolate(false)},
		"lineinterpolatepoints": {params: "gr|bb", build: interpolate(true)},
		"linesubstring": {params: "grr", build: along(3, func(s *step, dst, line *sdo.Geometry) error {
			return linear.Substring(dst, line, s.real(1), s.real(2))
		})},
		"linelocatepoint": {params: "gg|b", build: func(c *compiler, args []*term) *term {
			earth := c.earthOf(append(args[:1:1], args[2:]...)...)
			return c.rowwise(sdo.Real, func(s *step) error {
				line, point := s.geometry(0), s.geometry(1)
				if line.IsEmpty() || point.IsEmpty() {
					return s.giveNull()
				}
				if line.Kind() != sdo.KindLineString || point.Kind() != sdo.KindPoint {
					return errors.New("this needs a LineString and a point")
				}
				return s.giveReal(geography.Locate(earth, line, point.XY[0]))
			}, args...)
		}},
		"closestpoint": {params: "gg|b", build: nearestOnEarth(sdo.KindPoint)},
		"shortestline": {params: "gg|b", build: nearestOnEarth(sdo.KindLineString)},
	}
}

func (c *compiler) onMaps(args []*term, draw func(s *step, m *geography.Maps, dst *sdo.Geometry) error) *term {
	on, err := overlay.NewGround(args[0].crs)
	check(c.at, err)
	return c.shaping(args, func() shapeFunc {
		maps := geography.Maps{Ground: on.Clone()}
		return func(s *step, dst *sdo.Geometry) error {
			maps.Context = s.Context
			return draw(s, &maps, dst)
		}
	})
}

// along is a builder for linear referencing on the Earth. Argument k, if there is one, says whether to use the spheroid.
func along(k int, pick func(s *step, dst, line *sdo.Geometry) error) builder {
	return func(c *compiler, args []*term) *term {
		earth := c.earthOf(append(args[:1:1], args[k:min(k+1, len(args))]...)...)
		return making(func(s *step, dst, g *sdo.Geometry) error {
			if g.IsEmpty() {
				return nil
			}
			return geography.Along(earth, dst, g, func(straight *sdo.Geometry) error { return pick(s, dst, straight) })
		})(c, args)
	}
}

// nearestOnEarth gives the place where a geography is nearest to another, or the line between them.
func nearestOnEarth(kind sdo.Kind) builder {
	return making(func(s *step, dst, a *sdo.Geometry) error {
		b := s.geometry(1)
		var ends [2]sdo.Point
		switch {
		case a.IsEmpty() || b.IsEmpty():
			return nil
		case max(a.Dimension(), b.Dimension()) == 2 || min(len(a.XY), len(b.XY)) > 1:
			return errors.New("of two geographies, one must be a point and the other points or lines: for others, use ST_Transform")
		case len(b.XY) == 1:
			ends[0], _ = geography.Nearest(a, b.XY[0])
			ends[1] = b.XY[0]
		default:
			ends[0] = a.XY[0]
			ends[1], _ = geography.Nearest(b, a.XY[0])
		}
		dst.AddPath(kind, ends[:kind]...)
		return errors.Join(geography.Check(a), geography.Check(b))
	})
}

// earthOf returns the ellipsoid of a geography or, if a second argument is false, its sphere. It is
// nil for a geometry.
func (c *compiler) earthOf(args ...*term) *geodesic.Ellipsoid {
	if !isGeography(args[0]) && len(args) == 1 {
		return nil
	}
	earth := c.toGeography(args[0]).crs.Ellipsoid()
	if len(args) > 1 && !usesSpheroid(args[1]) {
		return geography.Sphere(earth)
	}
	return earth
}

func usesSpheroid(flag *term) bool {
	if !flag.known() {
		fail(flag.at, "whether to use the spheroid is written out: true or false")
	}
	return flag.value.Ints[0] != 0
}

// meanSphere is the sphere of WGS 84's mean radius.
const meanSphere = "+R=6371008.771415059"

// onFigure makes geographies of some longitudes and latitudes, on the sphere or the ellipsoid that PROJ's settings give.
func (c *compiler) onFigure(figure string, args ...*term) []*term {
	system, err := crs.Parse("+proj=longlat " + figure)
	check(c.at, err)
	placed := make([]*term, len(args))
	for k, t := range args {
		placed[k] = c.toGeography(c.argument(t, 'g')).in(system)
	}
	return placed
}

// spheroidOf returns PROJ's settings for PostGIS's spheroid.
func (c *compiler) spheroidOf(t *term) string {
	found := regexp.MustCompile(`^\s*SPHEROID\s*[\[(]\s*"[^"]*"\s*,\s*([\d.]+)\s*,\s*([\d.]+)\s*[\])]`).FindStringSubmatch(c.literal(t, "the spheroid"))
	if found == nil {
		fail(t.at, `a spheroid is written like SPHEROID["WGS 84",6378137,298.257223563]`)
	}
	return fmt.Sprintf("+a=%s +rf=%s", found[1], found[2])
}

// distances may be told on what figure of the Earth to measure.
func distances() []function {
	// flagged is a function of all dialects, with one more argument that says whether to use the spheroid.
	flagged := func(name string, arguments int) builder {
		return func(c *compiler, args []*term) *term {
			if len(args) > arguments {
				pair := c.geometriesInOneSystem(args[:2])
				args[0], args[1] = c.toGeography(pair[0]), c.toGeography(pair[1])
				if !usesSpheroid(args[arguments]) {
					copy(args, c.onFigure(meanSphere, pair...))
				}
			}
			return c.common(name, args[:arguments]...)
		}
	}
	return []function{
		{"distance", "aa|b", flagged("distance", 2)},
		{"dwithin", "aaa|b", flagged("dwithin", 3)},
		{"distancesphere", "gg|r", func(c *compiler, args []*term) *term {
			figure := meanSphere
			if len(args) > 2 && !args[2].known() {
				fail(args[2].at, "the radius is written out")
			} else if len(args) > 2 {
				figure = fmt.Sprintf("+R=%f", args[2].value.Reals[0])
			}
			return c.common("distance", c.onFigure(figure, args[:2]...)...)
		}},
		{"distancespheroid", "gg|t", func(c *compiler, args []*term) *term {
			if len(args) > 2 {
				return c.common("distance", c.onFigure(c.spheroidOf(args[2]), args[:2]...)...)
			}
			return c.common("distance", c.toGeography(args[0]), c.toGeography(args[1]))
		}},
		{"lengthspheroid", "gt", func(c *compiler, args []*term) *term {
			earth := c.earthOf(c.onFigure(c.spheroidOf(args[1]), args[0])...)
			return c.onEarth(args[0], Metres, func(g *sdo.Geometry) float64 {
				return lengthWithHeights(g, func(sdo.Kind) bool { return true }, func(xy []sdo.Point) float64 { return geography.Length(earth, xy) })
			})
		}},
	}
}

func (c *compiler) geometriesInOneSystem(args []*term) []*term {
	a, b := c.argument(args[0], 'g'), c.argument(args[1], 'g')
	c.inOneSystem([]**term{&a, &b})
	return []*term{a, b}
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

// bearing is the azimuth from one point to another, on the plane if there is no earth.
func bearing(earth *geodesic.Ellipsoid, a, b sdo.Point) float64 {
	if earth == nil {
		return math.Atan2(b.X-a.X, b.Y-a.Y)
	}
	_, degrees, _ := earth.Inverse(a.X, a.Y, b.X, b.Y)
	return degrees * math.Pi / 180
}
