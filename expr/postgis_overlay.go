package expr

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"

	"cartouche/filter/cluster"
	"cartouche/filter/delaunay"
	"cartouche/filter/enclose"
	"cartouche/filter/linework"
	"cartouche/filter/noded"
	"cartouche/filter/overlay"
	"cartouche/filter/parts"
	"cartouche/sdo"
)

func overlays() []function {
	return []function{
		{"intersection", "gg|r", overlaying((*noded.Overlay).Intersection)},
		{"difference", "gg|r", overlaying((*noded.Overlay).Difference)},
		{"symdifference,symmetricdifference", "gg|r", overlaying((*noded.Overlay).SymDifference)},
		{"union", "a|aa", func(c *compiler, args []*term) *term {
			if len(args) == 2 && args[1].typ.IsNumber() {
				fail(c.at, "the union of many rows takes no grid size: give each geometry to ST_ReducePrecision first")
			}
			if len(args) > 1 {
				return c.apply(function{params: "gg|r", build: overlaying((*noded.Overlay).UnionOfTwo)}, c.callee, args)
			}
			return gathering(func(s *step, dst *sdo.Geometry, all []sdo.Geometry) error {
				return (&noded.Overlay{Context: s.Context}).Union(dst, all)
			})(c, args)
		}},
		{"unaryunion", "g", makingWith(func(s *step, o *noded.Overlay, dst *sdo.Geometry) error {
			o.Context = s.Context
			return o.Union(dst, []sdo.Geometry{s.shape(0)})
		})},
		{"reduceprecision", "gr", makingWith(func(s *step, o *noded.Overlay, dst *sdo.Geometry) error {
			o.Context = s.Context
			return o.ReducePrecision(dst, s.geometry(0), s.real(1))
		})},
		{"buffer", "gr|a", inUnits(func(c *compiler, args []*term) *term {
			style := styleOf(args)
			return makingWith(func(s *step, o *noded.Overlay, dst *sdo.Geometry) error {
				o.Context = s.Context
				return o.Buffer(dst, s.geometry(0), s.real(1), style)
			})(c, args[:2])
		})},
		{"offsetcurve", "gr|a", inUnits(func(c *compiler, args []*term) *term {
			style := noded.Coarse(styleOf(args))
			style.QuadrantSegments = max(style.QuadrantSegments, 8)
			return makingWith(func(s *step, o *overlay.Overlay, dst *sdo.Geometry) error {
				o.Context = s.Context
				return o.OffsetCurve(dst, s.geometry(0), s.real(1), style)
			})(c, args[:2])
		})},
	}
}

// overlaying is a builder for an operation on two geometries, which the size of a grid may follow.
func overlaying(build noded.Operation) builder {
	return func(c *compiler, args []*term) *term {
		return c.shaping(args, func() shapeFunc {
			var o noded.Overlay
			a, b := shapeOf[overlay.Shape](args, 0), shapeOf[overlay.Shape](args, 1)
			return func(s *step, dst *sdo.Geometry) error {
				o.Context = s.Context
				if size := s.realOr(2, 0); size > 0 {
					return o.OnGrid(dst, s.geometry(0), s.geometry(1), size, build)
				}
				return build(&o, dst, a(s), b(s))
			}
		})
	}
}

func lineworkFunctions() []function {
	onGraph := func(build func(s *step, w *linework.Graph, dst, g *sdo.Geometry) error) builder {
		return makingWith(func(s *step, w *linework.Graph, dst *sdo.Geometry) error {
			w.Context = s.Context
			return build(s, w, dst, s.geometry(0))
		})
	}
	return []function{
		{"node", "g", onGraph(func(_ *step, w *linework.Graph, dst, g *sdo.Geometry) error { return w.Node(dst, g) })},
		{"buildarea", "g", onGraph(func(_ *step, w *linework.Graph, dst, g *sdo.Geometry) error { return w.BuildArea(dst, g) })},
		{"linemerge", "g|b", onGraph(func(s *step, w *linework.Graph, dst, g *sdo.Geometry) error {
			return w.Merge(dst, g, s.flag(1))
		})},
		{"split", "gg", onGraph(func(s *step, w *linework.Graph, dst, g *sdo.Geometry) error {
			return w.Split(dst, g, s.geometry(1))
		})},
		{"makevalid", "g|t", onGraph(func(s *step, w *linework.Graph, dst, g *sdo.Geometry) error {
			if method := s.textOr(1, "method=linework"); !strings.EqualFold(method, "method=linework") {
				return errors.New("the only setting is method=linework: make_valid, with no ST_, unites parts and drops spikes")
			}
			return w.MakeValid(dst, g)
		})},
		{"polygonize", "a", gathering(func(s *step, dst *sdo.Geometry, all []sdo.Geometry) error {
			return (&linework.Graph{Context: s.Context}).Polygonize(dst, all)
		})},
	}
}

func enclosures() []function {
	return []function{
		{"envelope", "g", rearranging(func(dst, g *sdo.Geometry) {
			if g.IsEmpty() {
				dst.Set(g)
			} else {
				parts.Envelope(dst, g.Box())
			}
		})},
		{"expand", "gr|r", inUnits(expand)},
		{"convexhull", "g", makingWith(func(s *step, o *noded.Overlay, dst *sdo.Geometry) error {
			o.Context = s.Context
			return o.ConvexHull(dst, s.geometry(0))
		})},
		{"centroid", "g", ofOne((*overlay.Overlay).Centroid)},
		{"concavehull", "gr|b", making(func(s *step, dst, g *sdo.Geometry) error {
			if g.Kind() == sdo.KindPolygon || g.Kind() == sdo.KindMultiPolygon {
				return errors.New("a concave hull is that of points or lines: for the vertices of a polygon, use ST_Points")
			}
			return delaunay.ConcaveHull(s.Context, dst, g, s.real(1), s.flag(2))
		})},
		{"geometricmedian", "g", making(geometricMedian)},
		{"generatepoints", "gi|i", generatePoints},
		{"orientedenvelope", "g", makingWith(func(s *step, f *enclose.Fitter, dst *sdo.Geometry) error {
			return f.OrientedEnvelope(s.Context, dst, s.geometry(0))
		})},
		{"minimumboundingcircle", "g|i", makingWith(boundingCircle)},
		{"minimumboundingradius", "g", inUnits(boundingRadius)},
		{"maximuminscribedcircle", "g", inUnits(inscribedCircle)},
		{"delaunaytriangles", "g|ri", making(func(s *step, dst, g *sdo.Geometry) error {
			switch s.intOr(2, 0) {
			case 0:
				return delaunay.Triangles(s.Context, dst, g, s.realOr(1, 0))
			case 1:
				return delaunay.Edges(s.Context, dst, g, s.real(1))
			}
			return errors.New("the flags are 0 for triangles or 1 for their edges")
		})},
		{"voronoipolygons", "g|rg", voronoi(delaunay.VoronoiPolygons)},
		{"voronoilines", "g|rg", voronoi(delaunay.VoronoiLines)},
	}
}

func expand(c *compiler, args []*term) *term {
	isBox := args[0].class == ClassBox
	return making(func(s *step, dst, g *sdo.Geometry) error {
		x, y, b := s.real(1), s.real(len(args)-1), g.Box()
		switch b = (sdo.Box{MinX: b.MinX - x, MinY: b.MinY - y, MaxX: b.MaxX + x, MaxY: b.MaxY + y}); {
		case g.IsEmpty():
			dst.Set(g)
		case isBox:
			parts.Envelope(dst, b)
		default:
			parts.Rectangle(dst, b)
		}
		return nil
	})(c, args).keepingClass(args[0])
}

func geometricMedian(s *step, dst, g *sdo.Geometry) error {
	if g.Kind() != sdo.KindPoint && g.Kind() != sdo.KindMultiPoint || g.Dims() != sdo.XY {
		return errors.New("a median is that of points with no Z or M: use ST_Points and ST_Force2D")
	}
	if g.IsEmpty() {
		dst.AddPath(sdo.KindPoint)
		return nil
	}
	median, err := cluster.Median(s.Context, g.XY)
	dst.AddPath(sdo.KindPoint, median)
	return err
}

// generatePoints gives other points for each row, unless it has a seed.
func generatePoints(c *compiler, args []*term) *term {
	if len(args) == 2 {
		args = append(args, c.volatile(sdo.Integer, func(s *step) error { return s.giveInt(rand.Int64()) }))
	}
	return making(func(s *step, dst, g *sdo.Geometry) error {
		if err := s.makes(1.5 * float64(s.int(1))); err != nil || g.IsEmpty() || s.int(1) <= 0 {
			return err
		}
		return enclose.Scatter(s.Context, dst, g, int(s.int(1)), rand.New(rand.NewPCG(uint64(s.int(2)), 0)))
	})(c, args)
}

func boundingCircle(s *step, f *enclose.Fitter, dst *sdo.Geometry) error {
	g, quarter := s.geometry(0), s.intOr(1, 48)
	if quarter < 1 {
		return errors.New("a quarter circle has one edge at least")
	}
	if g.IsEmpty() {
		dst.AddPath(sdo.KindPoint)
		return nil
	}
	if err := s.makes(4 * float64(quarter)); err != nil {
		return err
	}
	circle, err := f.BoundingCircle(s.Context, g)
	if err != nil {
		return err
	}
	return circle.Around(dst, int(quarter))
}

var emptyPoint = sdo.Geometry{Elements: []sdo.Element{{Kind: sdo.KindPoint}}}

func boundingRadius(c *compiler, args []*term) *term {
	members := []Member{{"center", Type{Type: sdo.Shape, CRS: args[0].crs}}, {"radius", Type{Type: sdo.Real}}}
	return recording(c, args, members, func(s *step, f *enclose.Fitter, values []sdo.Column) (err error) {
		var circle enclose.Circle
		if g := s.geometry(0); g.IsEmpty() {
			values[0].Shapes.Append(&emptyPoint)
		} else {
			circle, err = f.BoundingCircle(s.Context, g)
			values[0].Shapes.AppendPoint(circle.Centre)
		}
		values[1].AppendReal(circle.Radius)
		return err
	})
}

func inscribedCircle(c *compiler, args []*term) *term {
	point := Type{Type: sdo.Shape, CRS: args[0].crs}
	members := []Member{{"center", point}, {"nearest", point}, {"radius", Type{Type: sdo.Real}}}
	return recording(c, args, members, func(s *step, _ *struct{}, values []sdo.Column) error {
		g := s.geometry(0)
		if g.IsEmpty() {
			values[0].Shapes.Append(&emptyPoint)
			values[1].Shapes.Append(&emptyPoint)
			values[2].AppendReal(0)
			return nil
		}
		circle, touch, err := enclose.InscribedCircle(s.Context, g)
		values[0].Shapes.AppendPoint(circle.Centre)
		values[1].Shapes.AppendPoint(touch)
		values[2].AppendReal(circle.Radius)
		return err
	})
}

func voronoi(draw func(ctx context.Context, dst, g *sdo.Geometry, tolerance float64, extent sdo.Box) error) builder {
	return func(c *compiler, args []*term) *term {
		if len(args) == 3 && args[2].value != nil && !args[2].known() { // NULL is the default
			args = args[:2]
		}
		return making(func(s *step, dst, g *sdo.Geometry) error {
			extent := sdo.EmptyBox()
			if s.has(2) {
				extent = new(s.shape(2)).Box()
			}
			return draw(s.Context, dst, g, s.realOr(1, 0), extent)
		})(c, args)
	}
}
