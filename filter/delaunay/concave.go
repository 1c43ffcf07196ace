package delaunay

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"cartouche/filter/internal/edges"
	"cartouche/filter/overlay"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

// ConcaveHull sets dst to a polygon around the vertices of g. It takes Delaunay triangles off the
// convex hull, the longest edge first, while the rest stays one polygon (Duckham and others,
// 2008). The ratio says which edges are short enough to stay: from 0 for none, to 1 for all.
func ConcaveHull(ctx context.Context, dst, g *sdo.Geometry, ratio float64, holes bool) (err error) {
	defer edges.Catch(&err)
	if !(ratio >= 0 && ratio <= 1) {
		return errors.New("the ratio of a concave hull is from 0 to 1")
	}
	m := triangulate(ctx, g, 0)
	e := erosion{mesh: m, inside: make([]bool, len(m.halves)), exposed: make([]bool, len(m.sites))}
	e.queue = edges.NewQueue(largestFirst)
	shortest, longest := math.Inf(1), 0.0
	for h := range int32(len(m.halves)) {
		if e.inside[h] = m.inner(h); e.inside[h] {
			shortest, longest = min(shortest, e.length(h)), max(longest, e.length(h))
		}
	}
	if longest == 0 {
		return (&overlay.Overlay{Context: ctx}).ConvexHull(dst, g)
	}
	e.longest = shortest + ratio*(longest-shortest)
	if ratio == 1 {
		e.longest = math.Inf(1)
	}
	for h := range int32(len(m.halves)) {
		e.expose(h)
	}
	e.erode()
	if holes {
		e.dig()
	}
	e.trace(dst, g)
	return nil
}

type erosion struct {
	*mesh
	inside  []bool  // for each half: the triangle on its left is still there
	exposed []bool  // for each site: it is on the border
	longest float64 // edges from this length on go
	queue   *edges.Queue[candidate]
}

// candidate is the triangle on the left of a half.
type candidate struct {
	half         int32
	length, area float64
}

func largestFirst(a, b candidate) int {
	return cmp.Or(cmp.Compare(b.length, a.length), cmp.Compare(b.area, a.area))
}

func (e *erosion) length(h int32) float64 { return edges.Length(e.from(h), e.to(h)) }

func (e *erosion) candidate(h int32) candidate {
	area, _ := planar.Estimate(e.from(h), e.to(h), e.from(h), e.to(e.onward(h)))
	return candidate{h, e.length(h), area}
}

func (e *erosion) apex(h int32) int32 { return e.halves[e.onward(h)^1].site }

// expose takes note of a half, if it is on the border.
func (e *erosion) expose(h int32) {
	e.watch.Spend(1)
	if e.inside[h] && !e.inside[h^1] {
		e.exposed[e.halves[h].site] = true
		if c := e.candidate(h); c.length >= e.longest {
			e.queue.Push(c)
		}
	}
}

func (e *erosion) take(h int32) {
	sides := [3]int32{h, e.onward(h), e.onward(e.onward(h))}
	for _, side := range sides {
		e.inside[side] = false
	}
	for _, side := range sides {
		e.expose(side ^ 1)
	}
}

func (e *erosion) erode() {
	for e.queue.Len() > 0 {
		if h := e.queue.Pop().half; e.inside[h] && !e.exposed[e.apex(h)] {
			e.take(h)
		}
	}
}

// dig starts a hole at each triangle that has a long edge and does not touch the border.
func (e *erosion) dig() {
	var seeds []candidate
	for h := range int32(len(e.halves)) {
		if e.inside[h] && e.length(h) >= e.longest {
			seeds = append(seeds, e.candidate(h))
		}
	}
	slices.SortFunc(seeds, largestFirst)
	for _, seed := range seeds {
		h := seed.half
		if e.inside[h] && !e.exposed[e.halves[h].site] && !e.exposed[e.halves[h^1].site] && !e.exposed[e.apex(h)] {
			e.take(h)
			e.erode()
		}
	}
}

// trace sets dst to the polygon that is left. No site is on its border twice, and the first
// is on its shell.
func (e *erosion) trace(dst, g *sdo.Geometry) {
	leaving := slices.Repeat([]int32{gone}, len(e.sites)) // with the polygon on its right
	for h := range int32(len(e.halves)) {
		if !e.inside[h] && e.inside[h^1] {
			leaving[e.halves[h].site] = h
		}
	}
	kind := sdo.KindPolygon
	for _, h := range leaving {
		var ring []int32
		for ; h != gone; h = leaving[e.halves[h^1].site] {
			ring, leaving[e.halves[h].site] = append(ring, h), gone
		}
		if len(ring) > 0 {
			e.addPath(dst, g, kind, append(ring, ring[0])...)
			kind = sdo.KindHole
		}
	}
	edges.Finish(dst, sdo.KindPolygon, false)
}
