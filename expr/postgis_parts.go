package expr

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"cartouche/filter/linework"
	"cartouche/filter/parts"
	"cartouche/filter/valid"
	"cartouche/sdo"
)

func accessors() []function {
	ordinates := func(g *sdo.Geometry) int { return 2 + int(g.Dims()+1)/2 }
	return []function{
		{"x", "g", withOrdinates('x', ofPoint(func(g *sdo.Geometry) float64 { return g.XY[0].X }))},
		{"y", "g", withOrdinates('y', ofPoint(func(g *sdo.Geometry) float64 { return g.XY[0].Y }))},
		{"z", "g", ofPoint(func(g *sdo.Geometry) float64 { return firstOf(g.Z) })},
		{"m", "g", ofPoint(func(g *sdo.Geometry) float64 { return firstOf(g.M) })},
		{"zmin", "g", extremeHeight(slices.Min)},
		{"zmax", "g", extremeHeight(slices.Max)},
		{"hasz", "g", asking(func(g *sdo.Geometry) bool { return g.Dims().HasZ() })},
		{"hasm", "g", asking(func(g *sdo.Geometry) bool { return g.Dims().HasM() })},
		{"zmflag", "g", counting(func(g *sdo.Geometry) int { return int(2*truth(g.Dims().HasZ()) + truth(g.Dims().HasM())) })},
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
		{"issimple", "g", computingWith(sdo.Boolean, giveSimple)},
		{"isring", "g", computingWith(sdo.Boolean, func(s *step, w *linework.Graph) error {
			g := s.geometry(0)
			if g.Kind() != sdo.KindLineString && !g.IsEmpty() {
				return fmt.Errorf("only a LineString can be a ring, not a %s", g.Kind())
			}
			if g.IsEmpty() || g.XY[0] != g.XY[len(g.XY)-1] {
				return s.giveBool(false)
			}
			return giveSimple(s, w)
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

// extremeHeight is 0 for a geometry with no Z.
func extremeHeight(of func([]float64) float64) builder {
	return plain(sdo.Real, func(s *step) error {
		switch g := s.geometry(0); {
		case g.IsEmpty():
			return s.giveNull()
		case len(g.Z) > 0:
			return s.giveReal(of(g.Z))
		}
		return s.giveReal(0)
	})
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

func giveSimple(s *step, w *linework.Graph) error {
	w.Context = s.Context
	simple, err := w.IsSimple(s.geometry(0))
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
	return recording(c, args, members, func(s *step, checker *valid.Checker, values []sdo.Column) error {
		checker.Context = s.Context
		problem, err := checker.Check(s.geometry(0))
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
