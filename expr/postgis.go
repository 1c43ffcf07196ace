package expr

import (
	"slices"
	"strings"

	"cartouche/sdo"
)

// PostGIS's functions have its meaning, and work in the plane of the coordinates. Outside SQL they are
// found too, unless the name without its ST_ is that of a function there.

func init() {
	inSQL.register(postGISFunctions, boxOperators, oracleGeometryFunctions)
}

// PostGISFunctions returns the names of the scalar functions that Cartouche has for PostGIS's and Oracle's sake.
// To those come the functions of all dialects, which may be written with ST_ too.
func PostGISFunctions() (names []string) {
	for _, f := range slices.Concat(postGISFunctions(), oracleGeometryFunctions()) {
		names = append(names, strings.Split(f.names, ",")...)
	}
	return names
}

func postGISFunctions() []function {
	plane := slices.Concat(accessors(), partFunctions(), constructors(), vertexEditors(), affineMaps(), overlays(),
		lineworkFunctions(), enclosures(), proximities(), linearReferencing(), postGISRelations(), geometryReaders())
	onEarth := geographyForms()
	for i, f := range plane {
		plane[i] = orForGeography(f, onEarth[f.names])
	}
	all := slices.Concat(plane, measures(), distances(), spellings(), []function{{"equals", "aa", equality}})
	for i, f := range all {
		all[i].names = "st_" + strings.ReplaceAll(f.names, ",", ",st_")
		all[i].build = func(c *compiler, args []*term) *term {
			c.planar = true
			return f.build(c, args)
		}
	}
	return append(all, function{"geometrytype", "g", plain(sdo.Text, func(s *step) error {
		g := s.geometry(0)
		name := strings.ToUpper(g.Kind().String())
		if g.Dims() == sdo.XYM {
			name += "M"
		}
		return s.giveText([]byte(name))
	})})
}

// orForGeography returns a function that is one of two. The second may be nothing.
func orForGeography(plane, earth function) function {
	return function{plane.names, "|a*", func(c *compiler, args []*term) *term {
		if !slices.ContainsFunc(args, isGeography) {
			return c.apply(plane, c.callee, args)
		}
		if earth.build == nil {
			fail(c.at, "%s takes a geometry, not a geography: cast it with ::geometry", c.callee)
		}
		return c.apply(earth, c.callee, args)
	}}
}

// postGIS is call for one of PostGIS's functions, in any dialect.
func (c *compiler) postGIS(name string, args ...*term) *term {
	return c.apply(inSQL.index()["st_"+name], c.callee, args)
}

// makes returns an error if so many vertices would not fit in the memory allowed.
func (s *step) makes(vertices float64) error {
	if !(vertices > 0) {
		return nil
	}
	return s.fits(int(min(16*vertices, maxBatchText)))
}

func isGeography(t *term) bool { return t.class == ClassGeography }

func (s *step) realOr(k int, absent float64) float64 {
	if s.has(k) {
		return s.real(k)
	}
	return absent
}

func (s *step) flag(k int) bool { return s.intOr(k, 0) != 0 }

// making is a builder for a function that builds a geometry out of its first argument, and needs no memory.
func making(build func(s *step, dst, g *sdo.Geometry) error) builder {
	return makingWith(func(s *step, _ *struct{}, dst *sdo.Geometry) error { return build(s, dst, s.geometry(0)) })
}

// makingWith is a builder for a function that builds a geometry. Each evaluator has a T of its own.
func makingWith[T any](build func(s *step, own *T, dst *sdo.Geometry) error) builder {
	return func(c *compiler, args []*term) *term {
		return c.shaping(args, func() shapeFunc {
			own := new(T)
			return func(s *step, dst *sdo.Geometry) error { return build(s, own, dst) }
		})
	}
}

// computingWith is plain for a function of which each evaluator has a T of its own.
func computingWith[T any](result sdo.Type, compute func(s *step, own *T) error) builder {
	return func(c *compiler, args []*term) *term {
		return c.stateful(result, func() rowFunc {
			own := new(T)
			return func(s *step) error { return compute(s, own) }
		}, args...)
	}
}

// rearranging is making for what takes no other argument, and cannot fail.
func rearranging(build func(dst, g *sdo.Geometry)) builder {
	return making(func(_ *step, dst, g *sdo.Geometry) error {
		build(dst, g)
		return nil
	})
}

// changing is making for what changes a copy of the geometry in place.
func changing(change func(s *step, g *sdo.Geometry)) builder {
	return making(func(s *step, dst, g *sdo.Geometry) error {
		dst.Set(g)
		change(s, dst)
		return nil
	})
}

// inUnits marks a function that takes or gives a length in the units of the coordinates.
func inUnits(build builder) builder {
	return func(c *compiler, args []*term) *term {
		c.warnOfDegrees(args[0])
		return build(c, args)
	}
}

// counting is a builder for a function that gives a small integer, or null if that is negative.
func counting(count func(g *sdo.Geometry) int) builder {
	return plain(sdo.Integer, func(s *step) error {
		if n := count(s.geometry(0)); n >= 0 {
			return s.giveInt(int64(n))
		}
		return s.giveNull()
	})
}

func asking(holds func(g *sdo.Geometry) bool) builder {
	return plain(sdo.Boolean, func(s *step) error { return s.giveBool(holds(s.geometry(0))) })
}

// recording compiles a function that gives a record. Fill appends a value to the column of each member.
func recording[T any](c *compiler, args []*term, members []Member, fill func(s *step, own *T, values []sdo.Column) error) *term {
	if !c.postgres() {
		fail(c.at, "%s gives a record, which only SQL has", c.callee)
	}
	return c.stateful(sdo.Binary, func() rowFunc {
		values, own := make([]sdo.Column, len(members)), new(T)
		return func(s *step) error {
			for i := range values {
				values[i].Reset()
				values[i].Type = members[i].Type.Type
			}
			if err := fill(s, own, values); err != nil {
				return err
			}
			items := s.out.Bytes
			for i := range values {
				values[i].PadTo(1)
				items = AppendItem(items, &values[i], 0)
			}
			return s.giveAppended(items, nil)
		}
	}, args...).as(RecordOf(members...))
}

// gathering is a builder for a function of several geometries, which may also come as an array in the last
// argument. It is not given those that are null.
func gathering(build func(s *step, dst *sdo.Geometry, all []sdo.Geometry) error) builder {
	return func(c *compiler, args []*term) *term {
		var geometries []**term
		last := args[len(args)-1]
		listed := last.class == ClassArray && last.fullType().Item().IsGeometry()
		for k := range args[:len(args)-int(truth(listed))] {
			args[k] = c.argument(args[k], 'g')
			geometries = append(geometries, &args[k])
		}
		c.inOneSystem(geometries)
		t := c.operation(sdo.Shape, func() kernel { return eachRow(false, gather(build)) }, args...)
		if listed && len(args) == 1 {
			return t.in(last.fullType().Item().CRS)
		}
		return t
	}
}

func gather(build func(s *step, dst *sdo.Geometry, all []sdo.Geometry) error) rowFunc {
	var dst sdo.Geometry
	var all []sdo.Geometry
	items := sdo.Column{Type: sdo.Shape}
	return func(s *step) error {
		all = all[:0]
		for k, arg := range s.in {
			if arg.Type == sdo.Shape {
				all = append(all, s.shape(k))
				continue
			}
			items.Reset()
			for row := range ReadItems(&items, s.text(k)) {
				all = append(all, items.Shapes.At(row))
			}
		}
		all = slices.DeleteFunc(all, func(g sdo.Geometry) bool { return g.IsNull() })
		if dst.Reset(); len(all) > 0 {
			if err := build(s, &dst, all); err != nil {
				return err
			}
		}
		s.out.Shapes.Append(&dst)
		return nil
	}
}
