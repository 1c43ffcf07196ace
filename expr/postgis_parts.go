package expr

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"cartouche/filter/grid"
	"cartouche/filter/linework"
	"cartouche/filter/parts"
	"cartouche/filter/valid"
	"cartouche/sdo"
)

func accessors() []function {
	ordinates := func(g *sdo.Geometry) int { return 2 + int(g.Dims()+1)/2 }
	return []function{
		{"x", "g", ofPoint(func(g *sdo.Geometry) float64 { return g.XY[0].X })},
		{"y", "g", ofPoint(func(g *sdo.Geometry) float64 { return g.XY[0].Y })},
		{"z", "g", ofPoint(func(g *sdo.Geometry) float64 { return firstOf(g.Z) })},
		{"m", "g", ofPoint(func(g *sdo.Geometry) float64 { return firstOf(g.M) })},
		{"ndims,coorddim", "g", counting(ordinates)},
		{"dimension", "g", counting(declaredDimension)},
		{"npoints", "g", counting(func(g *sdo.Geometry) int { return len(g.XY) })},
		{"numpoints", "g", counting(ofKind(sdo.KindLineString, func(g *sdo.Geometry) int { return len(g.XY) }))},
		{"numinteriorrings,numinteriorring", "g", counting(ofKind(sdo.KindPolygon, func(g *sdo.Geometry) int { return g.Holes(0) }))},
		{"nrings", "g", counting(func(g *sdo.Geometry) (n int) {
			for kind := range g.Paths() {
				n += int(truth(kind.IsRing()))
			}
			return n
		})},
		{"numgeometries", "g", counting(func(g *sdo.Geometry) int {
			if g.Kind().IsGroup() {
				return int(g.Elements[0].N)
			}
			return min(len(g.XY), 1)
		})},
		{"iscollection", "g", asking(func(g *sdo.Geometry) bool { return g.Kind().IsGroup() })},
		{"isclosed", "g", asking(parts.IsClosed)},
		{"ispolygoncw", "g", asking(func(g *sdo.Geometry) bool { return parts.IsWound(g, true) })},
		{"ispolygonccw", "g", asking(func(g *sdo.Geometry) bool { return parts.IsWound(g, false) })},
		{"issimple", "g", plain(sdo.Boolean, giveSimple)},
		{"isring", "g", plain(sdo.Boolean, func(s *step) error {
			g := s.geometry(0)
			if g.Kind() != sdo.KindLineString && !g.IsEmpty() {
				return fmt.Errorf("only a LineString can be a ring, not a %s", g.Kind())
			}
			if g.IsEmpty() || g.XY[0] != g.XY[len(g.XY)-1] {
				return s.giveBool(false)
			}
			return giveSimple(s)
		})},
		{"orderingequals", "gg", plain(sdo.Boolean, func(s *step) error {
			return s.giveBool(s.in[0].Same(s.row(0), s.in[1].Column, s.row(1)))
		})},
		{"isvalidreason", "g", checking(sdo.Text, func(s *step, problem valid.Problem) error {
			if problem.Reason == "" {
				return s.giveText([]byte("Valid Geometry"))
			}
			return s.giveText(fmt.Appendf(nil, "%s[%.15g %.15g]", reasonInGEOS(problem.Reason), problem.At.X, problem.At.Y))
		})},
		{"isvaliddetail", "g", validityDetail},
	}
}

func firstOf(values []float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	return values[0]
}

// ofPoint gives null for NaN.
func ofPoint(ordinate func(*sdo.Geometry) float64) builder {
	return plain(sdo.Real, func(s *step) error {
		g := s.geometry(0)
		if g.Kind() != sdo.KindPoint {
			return fmt.Errorf("a %s has no single position: take its centroid first", g.Kind())
		}
		if g.IsEmpty() || math.IsNaN(ordinate(g)) {
			return s.giveNull()
		}
		return s.giveReal(ordinate(g))
	})
}

func ofKind(kind sdo.Kind, count func(*sdo.Geometry) int) func(*sdo.Geometry) int {
	return func(g *sdo.Geometry) int {
		if g.Kind() != kind {
			return -1
		}
		return count(g)
	}
}

// declaredDimension is the highest dimension of the kinds in g, whether or not they are empty.
func declaredDimension(g *sdo.Geometry) (highest int) {
	for _, e := range g.Elements {
		if e.Kind < sdo.KindCollection {
			highest = max(highest, int(e.Kind-1)%3)
		}
	}
	return highest
}

func giveSimple(s *step) error {
	simple, err := (&linework.Graph{Context: s.Context}).IsSimple(s.geometry(0))
	if err != nil {
		return err
	}
	return s.giveBool(simple)
}

func reasonInGEOS(reason valid.Reason) string {
	switch reason {
	case valid.InvalidCoordinate:
		return "Invalid Coordinate"
	case valid.TooFewPoints:
		return "Too few points in geometry component"
	case valid.RingSelfIntersection:
		return "Ring Self-intersection"
	}
	return string(reason[0]-'a'+'A') + string(reason[1:])
}

func validityDetail(c *compiler, args []*term) *term {
	members := []Member{{"valid", Type{Type: sdo.Boolean}}, {"reason", Type{}}, {"location", args[0].fullType()}}
	return c.recording(args, members, func(s *step, values []sdo.Column) error {
		problem, err := (&valid.Checker{Context: s.Context}).Check(s.geometry(0))
		values[0].AppendInt(truth(problem.Reason == ""))
		if problem.Reason != "" {
			values[1].AppendString(reasonInGEOS(problem.Reason))
			values[2].Shapes.AppendPoint(problem.At)
		}
		return err
	})
}

func partFunctions() []function {
	return []function{
		{"geometryn", "gi", making(func(s *step, dst, g *sdo.Geometry) error {
			if g.Elements[0].N > 0 {
				setNth(dst, parts.Members(g), s.int(1))
			}
			return nil
		})},
		{"exteriorring", "g", ring(func(*step) int64 { return 1 })},
		{"interiorringn", "gi", ring(func(s *step) int64 { return truth(s.int(1) > 0) * (s.int(1) + 1) })},
		{"startpoint", "g", rearranging(func(dst, g *sdo.Geometry) {
			if !g.IsEmpty() {
				dst.Set(new(parts.Stretch(g, sdo.KindPoint, 0, 1)))
			}
		})},
		{"endpoint", "g", vertex(func(*step) int64 { return -1 })},
		{"pointn", "gi", vertex(func(s *step) int64 { return s.int(1) })},
		{"points", "g", rearranging(parts.Points)},
		{"boundary", "g", rearranging(parts.Boundary)},
		{"multi", "g", rearranging(parts.Multi)},
		{"collectionhomogenize", "g", rearranging(parts.Homogenize)},
		{"normalize", "g", rearranging(parts.Normalize)},
		{"collectionextract", "g|i", making(func(s *step, dst, g *sdo.Geometry) error {
			kind := s.intOr(1, 0)
			if kind < 0 || kind > 3 {
				return errors.New("the type to extract is 1 for points, 2 for lines or 3 for polygons")
			}
			parts.Extract(dst, g, sdo.Kind(kind))
			return nil
		})},
		{"forcecollection", "g", rearranging(func(dst, g *sdo.Geometry) {
			parts.Empty(dst, sdo.KindCollection, g.Dims())
			for member := range parts.Members(g) {
				parts.Add(dst, &member)
			}
		})},
	}
}

// setNth sets dst to a geometry by its number from 1, if there is such a one.
func setNth(dst *sdo.Geometry, all iter.Seq[sdo.Geometry], n int64) {
	for g := range all {
		if n--; n == 0 {
			dst.Set(&g)
			return
		}
	}
}

// ring gives a ring of a polygon, by its number from 1.
func ring(number func(*step) int64) builder {
	return making(func(s *step, dst, g *sdo.Geometry) error {
		n := number(s)
		for _, ring := range parts.Paths(g) {
			if n--; n == 0 && g.Kind() == sdo.KindPolygon {
				dst.Set(&ring)
				break
			}
		}
		return nil
	})
}

// vertex gives a vertex of a line, by its number from 1, or from -1 backwards.
func vertex(number func(*step) int64) builder {
	return making(func(s *step, dst, g *sdo.Geometry) error {
		n := number(s)
		if n < 0 {
			n += int64(len(g.XY)) + 1
		}
		if g.Kind() == sdo.KindLineString && n >= 1 && n <= int64(len(g.XY)) {
			dst.Set(new(parts.Stretch(g, sdo.KindPoint, int(n)-1, int(n))))
		}
		return nil
	})
}

func constructors() []function {
	return []function{
		{"makepoint", "rr|rr", func(c *compiler, args []*term) *term {
			return c.point(args, [...]sdo.Dims{sdo.XY, sdo.XYZ, sdo.XYZM}[len(args)-2])
		}},
		{"makepointm,pointm", "rrr|a", func(c *compiler, args []*term) *term { return c.labelled(c.point(args[:3], sdo.XYM), args[3:]) }},
		{"pointz", "rrr|a", func(c *compiler, args []*term) *term { return c.labelled(c.point(args[:3], sdo.XYZ), args[3:]) }},
		{"point", "rr|a", func(c *compiler, args []*term) *term { return c.labelled(c.point(args[:2], sdo.XY), args[2:]) }},
		{"makeenvelope", "rrrr|a", func(c *compiler, args []*term) *term {
			return c.labelled(c.written(args[:4], func(s *step, g *sdo.Geometry) error {
				parts.Rectangle(g, sdo.Box{MinX: s.real(0), MinY: s.real(1), MaxX: s.real(2), MaxY: s.real(3)})
				return nil
			}), args[4:])
		}},
		{"makebox2d", "gg", func(c *compiler, args []*term) *term {
			return asBox(making(func(s *step, dst, g *sdo.Geometry) error {
				if other := s.geometry(1); g.Kind() != sdo.KindPoint || other.Kind() != sdo.KindPoint || len(g.XY)+len(other.XY) < 2 {
					return errors.New("a box is made of two points")
				}
				*dst = g.Box().Union(s.geometry(1).Box()).Geometry()
				return nil
			})(c, args))
		}},
		{"square", "rii|g", gridCell(false)},
		{"hexagon", "rii|g", gridCell(true)},
		{"tileenvelope", "iii", tileEnvelope},
		{"collect", "a|a", gathering(func(s *step, dst *sdo.Geometry, all []sdo.Geometry) error {
			if len(all) < len(s.in) { // one of two is null
				dst.Set(&all[0])
				return nil
			}
			return parts.Collect(dst, all)
		})},
		{"makeline", "a|a", makeLine},
		{"linefrommultipoint", "g", making(func(_ *step, dst, g *sdo.Geometry) error {
			if g.Kind() != sdo.KindMultiPoint {
				return fmt.Errorf("this needs a MultiPoint, not a %s", g.Kind())
			}
			parts.MakeLine(dst, []sdo.Geometry{*g})
			return nil
		})},
		{"makepolygon", "a|a", gathering(func(s *step, dst *sdo.Geometry, rings []sdo.Geometry) error {
			if s.anyNull(s.i) {
				return nil
			}
			return parts.MakePolygon(dst, rings)
		})},
		{"polygon", "ga", func(c *compiler, args []*term) *term { return c.labelled(c.call("st_makepolygon", args[0]), args[1:]) }},
	}
}

// labelled gives a geometry the system that an argument names, if there is one.
func (c *compiler) labelled(t *term, srid []*term) *term {
	if len(srid) == 0 {
		return t
	}
	return t.in(c.systemNamed(srid[0]))
}

func asBox(t *term) *term {
	t.class = ClassBox
	return t
}

func (c *compiler) point(args []*term, dims sdo.Dims) *term {
	return c.written(args, func(s *step, g *sdo.Geometry) error {
		g.AddPath(sdo.KindPoint, sdo.Point{X: s.real(0), Y: s.real(1)})
		if dims != sdo.XY {
			g.Z, g.M = append(g.Z, s.real(2)), append(g.M, s.real(len(args)-1))
			g.SetDims(dims)
		}
		return nil
	})
}

func makeLine(c *compiler, args []*term) *term {
	if len(args) == 1 {
		return gathering(func(_ *step, dst *sdo.Geometry, all []sdo.Geometry) error {
			parts.MakeLine(dst, all)
			return nil
		})(c, args)
	}
	return c.apply(function{params: "gg", build: making(func(s *step, dst, _ *sdo.Geometry) error {
		ends := [2]sdo.Geometry{s.shape(0), s.shape(1)}
		if slices.ContainsFunc(ends[:], func(g sdo.Geometry) bool { return g.Kind() > sdo.KindLineString }) {
			return errors.New("a line is made of points and LineStrings")
		}
		parts.MakeLine(dst, ends[:])
		return nil
	})}, c.callee, args)
}

// gridCell is one cell of a grid, by its size, column and row. The grid may have an origin.
func gridCell(hexagons bool) builder {
	return makingWith(func(s *step, _ *struct{}, dst *sdo.Geometry) error {
		tiling := grid.Tiling{Hexagons: hexagons, Size: s.real(0)}
		if s.has(3) {
			origin := s.shape(3)
			if origin.Kind() != sdo.KindPoint || origin.IsEmpty() {
				return errors.New("the origin of a grid is a point")
			}
			tiling.Origin = origin.XY[0]
		}
		tiling.Cell(dst, s.int(1), s.int(2))
		return nil
	})
}

// tileEnvelope is the square of a tile of Web Mercator, by zoom, column and row.
func tileEnvelope(c *compiler, args []*term) *term {
	const half = 20037508.342789
	return c.labelled(c.written(args, func(s *step, g *sdo.Geometry) error {
		zoom, x, y := s.int(0), float64(s.int(1)), float64(s.int(2))
		tiles := math.Exp2(float64(zoom))
		if zoom < 0 || zoom > 31 || min(x, y) < 0 || max(x, y) >= tiles {
			return fmt.Errorf("there is no tile %d/%.0f/%.0f", zoom, x, y)
		}
		size := 2 * half / tiles
		parts.Rectangle(g, sdo.Box{MinX: size*x - half, MinY: half - size*(y+1), MaxX: size*(x+1) - half, MaxY: half - size*y})
		return nil
	}), []*term{constantInt(sdo.Integer, 3857)})
}
