package expr

import (
	"errors"
	"slices"

	"cartouche/crs"
	"cartouche/filter/reproject"
	"cartouche/sdo"
)

// A term of type Shape is in the scope's coordinate system, and one of type WKB in
// its own. A call whose geometries are all in one system works in that one. Any
// other call works in the scope's, and converts the rest to it.

func isFurther(t *term) bool { return t.typ == sdo.WKB }

// ownSystem returns the coordinate system of a term of type WKB, or nil.
func (c *compiler) ownSystem(t *term) *crs.CRS {
	if t.system == "" {
		return nil
	}
	system, err := crs.Parse(t.system)
	check(c.at, err)
	return system
}

// shareSystem reports whether the terms are all further geometries of one system, or NULL.
func shareSystem(terms []*term) bool {
	first := slices.IndexFunc(terms, isFurther)
	return first >= 0 && !slices.ContainsFunc(terms, func(t *term) bool {
		return !t.untyped && (!isFurther(t) || t.system != terms[first].system)
	})
}

// inTheirSystem runs build, which compiles a call on geometries, in the system that suits them.
func (c *compiler) inTheirSystem(geometries []*term, build func() *term) *term {
	first := slices.IndexFunc(geometries, isFurther)
	if first < 0 {
		return build()
	}
	// Where the scope has no system, a literal is in that of the column beside it.
	hasMain := slices.ContainsFunc(geometries, func(t *term) bool { return t.typ == sdo.Shape && t.value == nil })
	own, scope := c.ownSystem(geometries[first]), c.CRS
	if own.Equal(scope) || !shareSystem(geometries) && (scope != nil || hasMain) {
		return build()
	}
	c.CRS = own
	defer func() { c.CRS = scope }()
	t := build()
	if t.typ == sdo.Shape {
		return c.toFurther(t)
	}
	return t
}

// toFurther makes a further geometry of a term of type Shape.
func (c *compiler) toFurther(t *term) *term {
	further := c.rowwise(sdo.WKB, func(s *step) error {
		s.out.AppendGeometry(s.geometry(0))
		return nil
	}, t)
	if c.CRS != nil {
		further.system = c.CRS.String()
	}
	return further
}

// decoded reads a further geometry, and leaves its coordinates as they are.
func (c *compiler) decoded(t *term) *term {
	return c.shaping([]*term{t}, func() shapeFunc {
		return func(s *step, g *sdo.Geometry) error { return g.RestoreWKB(s.text(0)) }
	})
}

// toShape reads a further geometry, and converts it to the scope's system.
func (c *compiler) toShape(t *term) *term {
	shape := c.decoded(t)
	own := c.ownSystem(t)
	switch {
	case own.Equal(c.CRS):
		return shape
	case own == nil:
		fail(c.at, "%s has no coordinate system, and what it meets has one: give it one with `cartouche alter --set-crs COLUMN=EPSG:n`", t.describe())
	case c.CRS == nil:
		fail(c.at, "%s has a coordinate system, and what it meets has none: give the layer one with `cartouche alter --set-crs`", t.describe())
	}
	transform, err := crs.NewTransform(own, c.CRS)
	check(c.at, err)
	return c.shaping([]*term{shape}, func() shapeFunc {
		move := reproject.Densified(transform)
		return func(s *step, g *sdo.Geometry) error { return move(g, s.geometry(0)) }
	})
}

// Field returns the field that holds the expression's values under a name.
func (e *Expr) Field(name string) sdo.Field {
	return sdo.Field{Name: name, Type: e.root.typ, CRS: e.root.system}
}

// In returns a further geometry converted to a system, as for output. Any
// other expression is returned as it is, and so is one with no system.
func (e *Expr) In(system *crs.CRS) (converted *Expr, err error) {
	if e.root.system == "" {
		return e, nil
	}
	err = attempt("", func() {
		c := newCompiler(Scope{})
		own := c.ownSystem(e.root)
		if converted = e; own.Equal(system) {
			return
		}
		transform, err := crs.NewTransform(own, system)
		check(0, err)
		c.CRS = system
		converted = &Expr{c.toFurther(c.shaping([]*term{c.decoded(e.root)}, func() shapeFunc {
			move := reproject.Geometry(transform)
			return func(s *step, g *sdo.Geometry) error { return move(g, s.geometry(0)) }
		}))}
	})
	if failure, ok := errors.AsType[*Error](err); ok { // which is at no place in any text
		err = failure.Err
	}
	return converted, err
}

// AsShape returns a further geometry as an expression of type Shape, still in its own system.
func (e *Expr) AsShape() *Expr {
	c := newCompiler(Scope{})
	c.guarded++
	return &Expr{c.decoded(e.root)}
}
