package sdo

import (
	"cmp"
	"math"
	"slices"

	"cartouche/internal/planar"
)

// NestRings rearranges a geometry whose elements are bare rings, of any order
// and winding, into a polygon or multi-polygon. A ring inside an odd number of
// others is a hole of the smallest of them.
func (g *Geometry) NestRings() {
	dims := g.Dims()
	rings := g.rings()
	findHoles(rings)
	var nested Geometry
	nested.AddGroup(KindMultiPolygon, 0)
	for _, shell := range rings {
		if shell.isHole {
			continue
		}
		nested.Elements[0].N++
		nested.copyPath(KindPolygon, g, shell.from, len(shell.xy))
		slices.SortFunc(shell.holes, func(a, b *ring) int { return a.from - b.from })
		for _, hole := range shell.holes {
			nested.copyPath(KindHole, g, hole.from, len(hole.xy))
		}
	}
	if nested.Elements[0].N == 1 {
		nested.Elements = nested.Elements[1:]
	}
	nested.SetDims(dims)
	g.Set(&nested)
}

type ring struct {
	xy     []Point
	from   int // of its first vertex in the geometry
	box    Box
	area   float64
	isHole bool
	holes  []*ring
}

func (g *Geometry) rings() []*ring {
	var rings []*ring
	from := 0
	for _, xy := range g.Paths() {
		rings = append(rings, &ring{xy: xy, from: from, box: BoxOf(xy), area: math.Abs(planar.RingArea(xy))})
		from += len(xy)
	}
	return rings
}

func findHoles(rings []*ring) {
	bySize := slices.Clone(rings)
	slices.SortStableFunc(bySize, func(a, b *ring) int { return cmp.Compare(b.area, a.area) })
	for i, inner := range bySize {
		for _, outer := range slices.Backward(bySize[:i]) {
			if outer.box.Covers(inner.box) && outer.surrounds(inner) {
				if inner.isHole = !outer.isHole; inner.isHole {
					outer.holes = append(outer.holes, inner)
				}
				break
			}
		}
	}
}

// surrounds judges by the first vertex that is off r, since rings may touch.
func (r *ring) surrounds(inner *ring) bool {
	for _, p := range inner.xy {
		if where := planar.Locate(p, r.xy); where != planar.Boundary {
			return where == planar.Interior
		}
	}
	return inner.area < r.area
}

// copyPath appends n vertices of src, with their heights and measures.
func (g *Geometry) copyPath(kind Kind, src *Geometry, from, n int) {
	g.AddPath(kind, src.XY[from:from+n]...)
	if len(src.Z) > 0 {
		g.Z = append(g.Z, src.Z[from:from+n]...)
	}
	if len(src.M) > 0 {
		g.M = append(g.M, src.M[from:from+n]...)
	}
}
