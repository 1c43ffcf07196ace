// Package filter is the secondary filter: it decides, exactly, how two
// geometries relate.
//
// A [Relation] is an OGC predicate, a DE-9IM pattern or an Oracle mask. A
// [Shape] is a geometry made ready for testing, and a [Tester] decides whether
// a relation holds between two shapes. No coordinate is rounded, there is no
// tolerance, and every geometry has an answer, valid or not: a geometry is the
// union of its parts, and each polygon is filled by the even-odd rule.
package filter

import (
	"math/bits"

	"cartouche/internal/planar"
)

// Location says in which part of a shape a point lies.
type Location = planar.Location

// The three parts into which a shape divides the plane.
const (
	Exterior = planar.Exterior
	Boundary = planar.Boundary
	Interior = planar.Interior
)

// facts is a set of statements "this cell of the matrix has at least this
// dimension". Each cell has three bits, for dimensions 0, 1 and 2, so what is
// learnt about a pair is simply ORed together.
type facts uint32

// The bit that says that a cell is not empty. The first letter is the part of
// the first shape.
const (
	ii facts = 1 << (3 * iota)
	ib
	ie
	bi
	bb
	be
	ei
	eb
	ee

	// Multiplying such a bit raises the cell to a dimension.
	dim1 = 3
	dim2 = 7

	allFacts = 1<<27 - 1
	meeting  = (ii | ib | bi | bb) * dim2 // the cells that are empty for disjoint shapes
)

// fact states that part a of the first shape meets part b of the second in
// the given dimension. Dimension -1 states nothing.
func fact(a, b Location, dimension int) facts {
	return (1<<uint(dimension+1) - 1) << (24 - 9*a - 3*b)
}

// transpose swaps the roles of the two shapes.
func (f facts) transpose() facts {
	const diagonal, near, far = (ii | bb | ee) * dim2, (ib | be) * dim2, ie * dim2
	return f&diagonal | f&near<<6 | f>>6&near | f&far<<12 | f>>12&far
}

// Matrix is a DE-9IM: the dimensions in which the interior, boundary and
// exterior of one geometry meet those of another.
type Matrix struct{ cells facts }

// String returns the nine cells by rows, such as "212101212".
func (m Matrix) String() string {
	var text [9]byte
	for i := range text {
		text[i] = "F012"[bits.Len32(uint32(m.cells>>(3*i)&7))]
	}
	return string(text[:])
}

// WithExteriorRow returns the matrix with the last row of another: what the first geometry's exterior meets.
func (m Matrix) WithExteriorRow(other Matrix) Matrix {
	const row = (ei | eb | ee) * dim2
	return Matrix{m.cells&^row | other.cells&row}
}

// Name returns Oracle's name for the relation, as the mask DETERMINE does.
func (m Matrix) Name() string {
	for _, mask := range masks {
		if compile(nil, mask.patterns).hold(m.cells) {
			return mask.name
		}
	}
	panic("filter: the masks leave out " + m.String())
}
