// Package noded is overlay in the form that the OGC defines and PostGIS gives. Its results are
// those of package overlay, but for three things: an intersection has every dimension in which
// the shapes meet, lines are cut wherever they meet anything, and shells run clockwise.
package noded

import (
	"context"

	"cartouche/filter/internal/edges"
	"cartouche/filter/linework"
	"cartouche/filter/overlay"
	"cartouche/filter/parts"
	"cartouche/filter/vertices"
	"cartouche/sdo"
)

// Overlay holds the memory that its methods need. The zero value is ready. Give each
// goroutine its own. A method builds its result in the memory of dst, which must not be
// one of its inputs.
type Overlay struct {
	// Context, unless nil, makes a method fail soon after it ends.
	Context context.Context

	plain    overlay.Overlay
	graph    linework.Graph
	contacts sdo.Geometry
	sides    [2]sdo.Geometry
	// whole and half are what Subdivide clips, and by what.
	whole, half overlay.Shape
}

func (o *Overlay) begin() { o.plain.Context, o.graph.Context = o.Context, o.Context }

// Intersection sets dst to all that a and b share.
func (o *Overlay) Intersection(dst *sdo.Geometry, a, b *overlay.Shape) (err error) {
	defer edges.Catch(&err)
	o.begin()
	for _, g := range [2]*sdo.Geometry{b.Geometry(), a.Geometry()} {
		if g.IsEmpty() {
			dst.Set(g)
			return nil
		}
	}
	edges.Stop(o.plain.Intersection(dst, a, b))
	if dst.Dimension() > 0 {
		edges.Stop(o.plain.Contacts(&o.contacts, a, b))
		if o.isNoded(dst, a, b) {
			return nil
		}
		o.addUncovered(dst, &o.contacts)
	}
	o.finish(dst, a, b)
	return nil
}

// isNoded reports whether g is lines that need no further cuts, as is usual: they have no vertex twice
// in a row, and come of simple lines that have no contacts.
func (o *Overlay) isNoded(g *sdo.Geometry, a, b *overlay.Shape) bool {
	if !o.contacts.IsNull() || g.Dimension() != 1 || g.Kind() == sdo.KindCollection {
		return false
	}
	for i, p := range g.XY[1:] {
		if p == g.XY[i] {
			return false
		}
	}
	for _, s := range [2]*overlay.Shape{a, b} {
		if s.Lines().IsEmpty() {
			continue
		}
		simple, err := o.graph.IsSimple(s.Lines())
		edges.Stop(err)
		if !simple {
			return false
		}
	}
	return true
}

// addUncovered adds what dst does not have of some points and lines.
func (o *Overlay) addUncovered(dst, more *sdo.Geometry) {
	if more.IsNull() {
		return
	}
	var rest, distinct sdo.Geometry
	edges.Stop(o.plain.Difference(&rest, overlay.Prepare(*more), overlay.Prepare(*dst)))
	if rest.IsEmpty() {
		return
	}
	edges.Stop(o.plain.Union(&distinct, []sdo.Geometry{rest}))
	join(dst, new(dst.Clone()), &distinct)
}

// join sets dst to the parts of two geometries.
func join(dst, a, b *sdo.Geometry) {
	dst.Reset()
	edges.AddAll(dst, a)
	edges.AddAll(dst, b)
	edges.Finish(dst, sdo.KindCollection, false)
}

// Difference sets dst to what is left of a without b.
func (o *Overlay) Difference(dst *sdo.Geometry, a, b *overlay.Shape) (err error) {
	defer edges.Catch(&err)
	o.begin()
	if a.Geometry().IsEmpty() || b.Geometry().IsEmpty() {
		dst.Set(a.Geometry())
		return nil
	}
	edges.Stop(o.plain.Difference(dst, a, b))
	if dst.Dimension() == 1 {
		edges.Stop(o.plain.Contacts(&o.contacts, a, b))
		if o.isNoded(dst, a, b) {
			return nil
		}
	}
	o.finish(dst, a, b)
	return nil
}

// SymDifference sets dst to what just one of a and b has.
func (o *Overlay) SymDifference(dst *sdo.Geometry, a, b *overlay.Shape) (err error) {
	defer edges.Catch(&err)
	o.begin()
	first, second := a.Geometry(), b.Geometry()
	if !first.Box().Intersects(second.Box()) {
		return o.UnionOfTwo(dst, a, b)
	}
	sides := o.sides[:]
	edges.Stop(o.Difference(&sides[0], a, b))
	edges.Stop(o.Difference(&sides[1], b, a))
	if first.Dimension() == 2 && second.Dimension() == 2 || first.Kind() == sdo.KindCollection || second.Kind() == sdo.KindCollection {
		edges.Stop(o.Union(dst, sides))
	} else {
		join(dst, &sides[0], &sides[1])
	}
	if dst.IsEmpty() {
		parts.Empty(dst, sdo.Kind(max(first.Dimension(), second.Dimension())+1), dst.Dims())
	}
	return nil
}

// UnionOfTwo is Union, but gives back either shape unchanged if the other is empty, and the
// parts of both if their boxes are apart.
func (o *Overlay) UnionOfTwo(dst *sdo.Geometry, a, b *overlay.Shape) error {
	switch first, second := a.Geometry(), b.Geometry(); {
	case first.IsEmpty():
		dst.Set(second)
	case second.IsEmpty():
		dst.Set(first)
	case !first.Box().Intersects(second.Box()):
		join(dst, first, second)
	default:
		return o.Union(dst, []sdo.Geometry{*first, *second})
	}
	return nil
}

// Union sets dst to all the geometries in one, with no place in it twice. Nulls are passed over,
// unless all are null.
func (o *Overlay) Union(dst *sdo.Geometry, all []sdo.Geometry) (err error) {
	defer edges.Catch(&err)
	o.begin()
	var lines, cut sdo.Geometry
	others, highest := make([]sdo.Geometry, 0, len(all)+1), sdo.KindNull
	for i := range all {
		g := &all[i]
		highest = max(highest, g.Kind())
		if g.Dimension() != 1 && g.Kind() != sdo.KindCollection {
			others = append(others, *g)
			continue
		}
		for part := range g.Parts() {
			if box := part.Box(); part.Kind() == sdo.KindLineString && (box.MinX < box.MaxX || box.MinY < box.MaxY) {
				edges.AddAll(&lines, &part)
			} else {
				others = append(others, part)
			}
		}
	}
	if !lines.IsNull() { // before any is cut short, and so rounded
		edges.Finish(&lines, sdo.KindLineString, false)
		edges.Stop(o.graph.Edges(&cut, &lines))
		edges.Finish(&cut, sdo.KindLineString, false)
		if len(others) == 0 {
			dst.Set(&cut)
			return nil
		}
		others = append(others, cut)
	}
	edges.Stop(o.plain.Union(dst, others))
	switch {
	case dst.IsEmpty() && highest != sdo.KindNull:
		parts.Empty(dst, highest, sdo.XY)
	case dst.Kind() == sdo.KindCollection || dst.Dimension() == 0:
		o.finish(dst, overlay.Prepare(edges.Areas(dst, false)))
	case len(all) > 1 || highest != sdo.KindPolygon: // a lone polygon stays as it is
		parts.Wind(dst, true)
	}
	return nil
}

// finish winds the polygons of g, sorts its points, and cuts its lines where those of some
// shapes meet, or their borders touch them.
func (o *Overlay) finish(g *sdo.Geometry, shapes ...*overlay.Shape) {
	parts.Wind(g, true)
	if len(g.XY) < 2 || g.Dimension() == 2 && g.Kind() != sdo.KindCollection {
		return
	}
	var areas, lines, points sdo.Geometry
	parts.Extract(&areas, g, sdo.KindPolygon)
	parts.Extract(&lines, g, sdo.KindLineString)
	parts.Extract(&points, g, sdo.KindPoint)
	g.Reset()
	edges.AddAll(g, &areas)
	if !lines.IsEmpty() {
		edges.Stop(o.graph.Edges(g, o.cut(&lines, shapes)))
	}
	for _, i := range vertices.Sparse(points.XY, 0) {
		edges.AddRange(g, &points, sdo.KindPoint, i, i+1)
	}
	edges.Finish(g, sdo.KindCollection, false)
}

func (o *Overlay) cut(lines *sdo.Geometry, shapes []*overlay.Shape) *sdo.Geometry {
	var whole sdo.Geometry
	for _, s := range shapes {
		edges.AddAll(&whole, s.Lines())
	}
	junctions, err := o.graph.Junctions(&whole)
	edges.Stop(err)
	for _, s := range shapes {
		pieces := new(sdo.Geometry)
		edges.Stop(o.graph.Cut(pieces, lines, s.Borders(), junctions))
		lines, junctions = pieces, nil
	}
	return lines
}
