package sdo

import (
	"cmp"
	"math"
	"slices"

	"github.com/tidwall/rtree"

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
	asked  int // how many points were located in it
	pieces *rtree.RTreeG[[]Point]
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

// findHoles takes the rings from the largest down, so that a tree of those so far
// has every ring that could be around the next.
func findHoles(rings []*ring) {
	bySize := slices.Clone(rings)
	slices.SortStableFunc(bySize, func(a, b *ring) int { return cmp.Compare(b.area, a.area) })
	var larger rtree.RTreeG[int]
	var around []int
	for i, inner := range bySize {
		var outer *ring
		if i > 0 && bySize[i-1].surrounds(inner) { // concentric rings would all be candidates
			outer = bySize[i-1]
		} else {
			around = around[:0]
			corner := [2]float64{inner.box.MinX, inner.box.MinY}
			larger.Search(corner, corner, func(_, _ [2]float64, j int) bool {
				around = append(around, j)
				return true
			})
			slices.Sort(around)
			for _, j := range slices.Backward(around) {
				if bySize[j].surrounds(inner) {
					outer = bySize[j]
					break
				}
			}
		}
		if outer != nil && !outer.isHole {
			inner.isHole, outer.holes = true, append(outer.holes, inner)
		}
		if box := inner.box; inner.area > 0 && inner.area <= math.MaxFloat64 {
			larger.Insert([2]float64{box.MinX, box.MinY}, [2]float64{box.MaxX, box.MaxY}, i)
		}
	}
}

// surrounds judges by the first vertex that is off r, since rings may touch.
func (r *ring) surrounds(inner *ring) bool {
	if !r.box.Covers(inner.box) {
		return false
	}
	for _, p := range inner.xy {
		if where := r.locate(p); where != planar.Boundary {
			return where == planar.Interior
		}
	}
	return inner.area < r.area
}

// locate is planar.Locate. A long ring that is asked often looks only at the
// pieces that the point's ray meets.
func (r *ring) locate(p Point) planar.Location {
	const piece, often = 32, 8
	r.asked++
	if r.asked < often || len(r.xy) < 8*piece {
		return planar.Locate(p, r.xy)
	}
	if r.pieces == nil {
		r.pieces = new(rtree.RTreeG[[]Point])
		add := func(path []Point) {
			box := BoxOf(path)
			r.pieces.Insert([2]float64{box.MinX, box.MinY}, [2]float64{box.MaxX, box.MaxY}, path)
		}
		for from := 0; from < len(r.xy); from += piece {
			add(r.xy[from:min(from+piece+1, len(r.xy))])
		}
		add([]Point{r.xy[len(r.xy)-1], r.xy[0]})
	}
	inside, onEdge := false, false
	r.pieces.Search([2]float64{p.X, p.Y}, [2]float64{r.box.MaxX, p.Y}, func(_, _ [2]float64, path []Point) bool {
		var odd bool
		odd, onEdge = planar.Ray(p, path)
		inside = inside != odd
		return !onEdge
	})
	switch {
	case onEdge:
		return planar.Boundary
	case inside:
		return planar.Interior
	}
	return planar.Exterior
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
