package window

import (
	"cartouche/crs"
	"cartouche/filter"
	"cartouche/sdo"
)

// Shape is a filter.Shape that keeps its geometry, so that it can be turned.
type Shape struct {
	filter.Shape
	geometry sdo.Geometry
}

// Reset makes s the shape of g, whose vertices it shares.
func (s *Shape) Reset(g sdo.Geometry) {
	s.geometry = g
	s.Shape.Reset(g)
}

// PairTester decides relations between shapes in one system. The zero value is
// ready for a plain plane. Give each goroutine its own.
type PairTester struct {
	// Wraps says that the shapes are in degrees, and follow the rule of package crs.
	Wraps bool

	tester filter.Tester
	copies sdo.Geometry
	turned filter.Shape
}

// Holds reports whether "a r b" is true.
func (t *PairTester) Holds(r filter.Relation, a, b *Shape) bool {
	first, last := 0, 0
	if t.Wraps {
		first, last = crs.Turns(a.Box(), b.Box())
	}
	if first == 0 && last == 0 {
		return t.tester.Holds(r, &a.Shape, &b.Shape)
	}
	// The smaller shape is the one that turns, whatever their order, since a turn rounds.
	if sizeA, sizeB := len(a.geometry.XY), len(b.geometry.XY); sizeA < sizeB || sizeA == sizeB && a.Box().MinX > b.Box().MinX {
		r, a, b, first, last = r.Converse(), b, a, -last, -first
	}
	t.turned.Reset(*setCopies(&t.copies, &b.geometry, first, last))
	if first == last || r.IsIntersects() {
		return t.tester.Holds(r, &a.Shape, &t.turned)
	}
	// The copies of b tell where each part of a lies, and those of a what of b is left outside it.
	matrix := t.tester.Relate(&a.Shape, &t.turned)
	t.turned.Reset(*setCopies(&t.copies, &a.geometry, -last, -first))
	return r.Holds(matrix.WithExteriorRow(t.tester.Relate(&t.turned, &b.Shape)))
}

// setCopies sets dst to a collection of a geometry in a range of turns, and returns it.
func setCopies(dst, g *sdo.Geometry, first, last int) *sdo.Geometry {
	dst.Reset()
	dst.AddGroup(sdo.KindCollection, last-first+1)
	for turns := first; turns <= last; turns++ {
		start := len(dst.XY)
		dst.Elements, dst.XY = append(dst.Elements, g.Elements...), append(dst.XY, g.XY...)
		if turns != 0 {
			crs.Turn(&sdo.Geometry{XY: dst.XY[start:]}, 360*float64(turns))
		}
	}
	return dst
}
