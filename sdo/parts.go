package sdo

import (
	"iter"
	"slices"
)

// Parts yields each point, line string and polygon of g that has vertices, as a geometry
// that shares the memory of g.
func (g *Geometry) Parts() iter.Seq[Geometry] {
	return func(yield func(Geometry) bool) {
		from := 0
		for i := 0; i < len(g.Elements); {
			first, to := i, from
			if e := g.Elements[i]; !e.Kind.IsGroup() {
				to += int(e.N)
			}
			for i++; i < len(g.Elements) && g.Elements[i].Kind == KindHole; i++ {
				to += int(g.Elements[i].N)
			}
			if to == from {
				continue
			}
			part := Geometry{Elements: g.Elements[first:i:i], XY: g.XY[from:to:to],
				Z: g.Z[min(from, len(g.Z)):min(to, len(g.Z))], M: g.M[min(from, len(g.M)):min(to, len(g.M))]}
			if part.Dims() != g.Dims() {
				part.Elements = slices.Clone(part.Elements)
				part.Elements[0].Dims = g.Dims()
			}
			if !yield(part) {
				return
			}
			from = to
		}
	}
}
