// Package reproject takes shapes, one or a column at a time, to another coordinate
// system. Package crs converts and cuts them; this one also keeps a valid polygon valid.
package reproject

import (
	"cartouche/crs"
	"cartouche/filter/internal/edges"
	"cartouche/filter/valid"
	"cartouche/sdo"
)

// Move sets dst, which must not be src, to a geometry in other coordinates.
type Move func(dst, src *sdo.Geometry) error

// Geometry returns the move of shapes that are written or stored: see crs.Transform.Geometry.
func Geometry(t *crs.Transform) Move { return keepingValid(t, t.Geometry) }

// Densified returns the move of shapes that are computed with, and then written:
// see crs.Transform.Densified. A predicate needs no valid shape, and can use that alone.
func Densified(t *crs.Transform) Move { return keepingValid(t, t.Densified) }

// Fold returns the move that brings longitudes into the 360° from west.
func Fold(west float64) Move {
	return func(dst, src *sdo.Geometry) error { return crs.Fold(dst, src, west) }
}

// Append moves the shapes of src to the end of dst. It stops at the first that
// fails, and says which.
func (move Move) Append(dst, src *sdo.Shapes) (row int, err error) {
	move.AppendOrReject(dst, src, func(failed int, reason error) bool {
		row, err = failed, reason
		return false
	})
	return row, err
}

// AppendOrReject is Append with a null in the place of a shape that fails. It goes
// on if reject returns true.
func (move Move) AppendOrReject(dst, src *sdo.Shapes, reject func(row int, err error) bool) {
	var from, to sdo.Geometry
	for row := range src.Len() {
		from = src.At(row)
		if err := move(&to, &from); err != nil {
			if !reject(row, err) {
				return
			}
			to.Reset()
		}
		dst.Append(&to)
	}
}

// Replace is Append in place.
func (move Move) Replace(shapes *sdo.Shapes) (row int, err error) {
	moved := sdo.Shapes{XY: make([]sdo.Point, 0, len(shapes.XY))}
	if row, err = move.Append(&moved, shapes); err == nil {
		*shapes = moved
	}
	return row, err
}

func keepingValid(t *crs.Transform, convert Move) Move {
	if t.Identity() {
		return convert
	}
	return func(dst, src *sdo.Geometry) error {
		if err := convert(dst, src); err != nil || src.Dimension() < 2 || isValid(dst) || !isValid(src) {
			return err
		}
		// A straight edge has passed a vertex that the true, bent one does not.
		var pinned sdo.Geometry
		noded := node(t, src)
		if convert(&pinned, &noded) == nil && isValid(&pinned) {
			dst.Set(&pinned)
			return nil
		}
		// Rounding has done it, or parts that were cut at 180° have come together.
		repaired := areasOf(valid.Repair(dst), dst.Kind())
		dst.Set(&repaired)
		return nil
	}
}

func isValid(g *sdo.Geometry) bool {
	_, ok := valid.Check(g)
	return ok
}

// areasOf drops the lines that a repair leaves of collapsed parts, so that a
// geometry of this kind stays one of polygons.
func areasOf(g sdo.Geometry, kind sdo.Kind) sdo.Geometry {
	if kind == sdo.KindCollection || g.Kind() == sdo.KindPolygon || g.Kind() == sdo.KindMultiPolygon {
		return g
	}
	return edges.Areas(&g, true)
}
