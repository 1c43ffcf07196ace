package expr

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"cartouche/crs"
	"cartouche/filter/reproject"
	"cartouche/filter/window"
	"cartouche/sdo"
)

// Each geometry has its own coordinate system. A call works in that of its first argument that is
// not a constant, and converts the others to it.

func systemFunctions() []function {
	return []function{
		{"transform", "aa|a", func(c *compiler, args []*term) *term {
			g, target := c.argument(args[0], 'g'), c.systemNamed(args[len(args)-1])
			if len(args) == 3 {
				g = g.in(c.systemNamed(args[1]))
			}
			if !g.untyped && (g.crs == nil || target == nil) {
				fail(c.at, "TRANSFORM needs two coordinate systems, and %s has none: name its own with ST_SetSRID", g.describe())
			}
			return c.converted(g, target, reproject.Geometry)
		}},
		{"in system", "ga", func(c *compiler, args []*term) *term {
			return c.converted(args[0], args[1].crs, reproject.Densified)
		}},
		{"setsrid,set_srid", "aa", func(c *compiler, args []*term) *term {
			return c.argument(args[0], 'g').in(c.systemNamed(args[1]))
		}},
		{"srid", "g", func(c *compiler, args []*term) *term {
			code := int64(sridOf(args[0].crs))
			t := c.rowwise(sdo.Integer, func(s *step) error { return s.giveInt(code) }, args[0])
			t.sridOf = args[0]
			return t
		}},
	}
}

// InSystem returns a geometry converted to a system, with further vertices so that its edges keep their course.
func InSystem(geometry *Node, system *crs.CRS) *Node {
	converted := *Cast(geometry, Type{Type: sdo.Shape, CRS: system})
	converted.Name = "in system"
	return &converted
}

func sridOf(system *crs.CRS) int {
	if system == nil {
		return 0
	}
	_, code := system.Code()
	return code
}

// systemNamed returns the system that an argument names by its SRID, or as package crs reads text.
func (c *compiler) systemNamed(t *term) (system *crs.CRS) {
	var err error
	switch {
	case t.sridOf != nil:
		return t.sridOf.crs
	case t.known() && t.typ == sdo.Integer:
		system, err = SystemOfSRID(t.value.Ints[0])
	case t.isText():
		system, err = crs.Parse(t.text())
	default:
		fail(t.at, "a coordinate system is the same for every row: write it out, like 4326 or 'EPSG:4326'")
	}
	check(t.at, err)
	return system
}

// SystemOfSRID returns the system that PostGIS knows by a number. For 0 that is nil.
func SystemOfSRID(srid int64) (*crs.CRS, error) {
	if srid <= 0 {
		return nil, nil
	}
	if known, found := systemsBySRID.Load(srid); found {
		return known.(*crs.CRS), nil
	}
	system, err := crs.Parse(fmt.Sprint("EPSG:", srid))
	if err != nil {
		esri, notESRI := crs.Parse(fmt.Sprint("ESRI:", srid))
		if notESRI != nil {
			return nil, err
		}
		system = esri
	}
	systemsBySRID.Store(srid, system)
	return system, nil
}

// systemsBySRID spares a parse for each row of EWKB.
var systemsBySRID sync.Map

// in returns the same coordinates, said to be in a system.
func (t *term) in(system *crs.CRS) *term {
	labelled := *t
	labelled.crs, labelled.systemless, labelled.inLiteralCRS, labelled.assumedCRS = system, system == nil, false, false
	return &labelled
}

// ground returns the system in which the call being built measures a geometry in metres. It is nil
// if the call works in the plane of the coordinates: where they have no system, and for an ST_
// function in SQL, unless the geometry is a geography.
func (c *compiler) ground(t *term) *crs.CRS {
	if c.planar && t.class != ClassGeography {
		return nil
	}
	return t.crs
}

// measured gives a length or area of a geometry its unit, or else warns if it is in degrees.
func (c *compiler) measured(result, geometry *term, unit Unit) *term {
	if c.ground(geometry) != nil {
		result.unit = unit
	} else {
		c.warnOfDegrees(geometry)
	}
	return result
}

// warnOfDegrees gives notice if the call takes longitudes and latitudes for a plane.
func (c *compiler) warnOfDegrees(geometry *term) {
	if c.Notify != nil && c.ground(geometry) == nil && geometry.crs != nil && geometry.crs.Geographic() {
		c.Notify("ST_ functions measure longitudes and latitudes in degrees, as in PostGIS: for metres, cast to geography, " +
			"use ST_Transform, or drop the ST_ of area, length, distance and buffer")
	}
}

// inOneSystem converts terms of type Shape to the system that a call on them works in.
func (c *compiler) inOneSystem(geometries []**term) {
	if len(geometries) == 0 {
		return
	}
	rank := func(t **term) int64 {
		return 2*truth((*t).systemless || (*t).untyped) + truth((*t).value != nil)
	}
	lead := *slices.MinFunc(geometries, func(a, b **term) int { return int(rank(a) - rank(b)) })
	if lead.inLiteralCRS {
		lead = &term{crs: c.CRS}
	}
	geography := slices.ContainsFunc(geometries, func(t **term) bool { return (*t).class == ClassGeography })
	for _, t := range geometries {
		*t = c.beside(*t, lead)
		if geography {
			*t = c.toGeography(*t)
		}
	}
}

// beside converts a geometry to the system of another.
func (c *compiler) beside(t, other *term) *term {
	switch {
	case t.crs.Equal(other.crs):
		return t
	case t.systemless, t.value != nil && (!t.known() || other.crs == nil && c.CRS == nil):
		return t.in(other.crs)
	case t.crs == nil:
		c.lacksSystem(t)
	case other.crs == nil:
		c.lacksSystem(other)
	}
	c.refuseDegrees(t, other)
	return c.converted(t, other.crs, reproject.Densified)
}

// refuseDegrees fails if a literal that would be taken for a projection's coordinates is plainly in the degrees of what it meets.
func (c *compiler) refuseDegrees(t, other *term) {
	if !t.assumedCRS || t.crs.Geographic() || other.crs == nil || !other.crs.Geographic() || !t.known() {
		return
	}
	if window.FitsDegrees(sdo.BoxOf(t.value.Shapes.XY)) {
		fail(cmp.Or(t.at, c.at), "this looks like longitude and latitude, but a literal with no SRID is in the layer's system, %.80q: "+
			"name its own, as in 'SRID=4326;POINT (4.9 52.4)' or setsrid(BBOX(…), 4326)", t.crs.Name())
	}
}

func (c *compiler) lacksSystem(t *term) {
	if t.name == sdo.GeometryField {
		fail(c.at, "the layer has no coordinate system, and what it meets has one: give the layer one with `cartouche alter --set-crs`")
	}
	fail(c.at, "%s has no coordinate system, and what it meets has one: give it one with `cartouche alter --set-crs COLUMN=EPSG:n`", t.describe())
}

// converted moves a term of type Shape to another system.
func (c *compiler) converted(t *term, to *crs.CRS, mover func(*crs.Transform) reproject.Move) *term {
	if t.crs.Equal(to) || t.value != nil && !t.known() {
		return t.in(to)
	}
	transform, err := crs.NewTransform(t.crs, to)
	check(c.at, err)
	return c.shaping([]*term{t}, func() shapeFunc {
		move := mover(transform)
		return func(s *step, g *sdo.Geometry) error { return move(g, s.geometry(0)) }
	}).in(to)
}

// toGeography marks a term of type Shape as a geography. With no system it is in WGS 84.
func (c *compiler) toGeography(t *term) *term {
	system := t.crs
	if system == nil {
		system = c.systemNamed(constantInt(sdo.Integer, 4326))
	} else if !system.Geographic() {
		fail(c.at, "a geography has longitudes and latitudes, and %s is in %s: use ST_Transform(…, 4326) first", t.describe(), system.Name())
	}
	t = t.in(system)
	t.class = ClassGeography
	return t
}

// encoded makes WKB of a term of type Shape.
func (c *compiler) encoded(t *term) *term {
	return c.rowwise(sdo.WKB, func(s *step) error {
		s.out.AppendGeometry(s.geometry(0))
		return nil
	}, t).keepingClass(t)
}

// decoded reads a term of type WKB.
func (c *compiler) decoded(t *term) *term {
	shape := c.shaping([]*term{t}, func() shapeFunc {
		return func(s *step, g *sdo.Geometry) error { return g.RestoreWKB(s.text(0)) }
	}).withColumns(decodePoints)
	shape.name = t.name
	return shape.keepingClass(t)
}

func (t *term) keepingClass(of *term) *term {
	t.class = of.class
	return t
}
