package sdo

import (
	"fmt"
	"slices"
)

// These build a geometry a path at a time: append to XY, and to Z and M where
// the path has them, then call EndPath. SetDims comes last.

// EndPath makes a point, line string or ring of the vertices from start on. It
// closes a ring that is open.
func (g *Geometry) EndPath(kind Kind, start int) {
	if n := len(g.XY); kind.IsRing() && n > start && g.XY[start] != g.XY[n-1] {
		g.XY = append(g.XY, g.XY[start])
		if len(g.Z) == n {
			g.Z = append(g.Z, g.Z[start])
		}
		if len(g.M) == n {
			g.M = append(g.M, g.M[start])
		}
	}
	g.Elements = append(g.Elements, Element{Kind: kind, N: uint32(len(g.XY) - start)})
}

// Splice joins the vertices from joint on to the path that began at start, by
// dropping the first of them if the path already ends there.
func (g *Geometry) Splice(start, joint int) {
	if joint == start || joint == len(g.XY) || g.XY[joint] != g.XY[joint-1] {
		return
	}
	g.XY = slices.Delete(g.XY, joint, joint+1)
	if len(g.Z) > joint {
		g.Z = slices.Delete(g.Z, joint, joint+1)
	}
	if len(g.M) > joint {
		g.M = slices.Delete(g.M, joint, joint+1)
	}
}

// Stroke takes the vertices from start on as a string of circular arcs, and
// replaces them with segments. Z and M change evenly between the given vertices.
func (g *Geometry) Stroke(start int) error {
	end := len(g.XY)
	if n := end - start; n == 0 {
		return nil
	} else if n < 3 || n%2 == 0 {
		return fmt.Errorf("a string of arcs has %d points; it needs an odd number, at least 3", n)
	}
	hasZ, hasM := len(g.Z) == end, len(g.M) == end
	for i := start; i+2 < end; i += 2 { // the segments go after the given vertices, which are then dropped
		centre, first, second := arcThrough(g.XY[i], g.XY[i+1], g.XY[i+2])
		for half, sweep := range [2]float64{first, second} {
			from := i + half
			g.XY = append(AppendSweep(g.XY, centre, g.XY[from], sweep), g.XY[from+1])
			if hasZ {
				g.Z = appendRamp(g.Z, len(g.XY), g.Z[from], g.Z[from+1])
			}
			if hasM {
				g.M = appendRamp(g.M, len(g.XY), g.M[from], g.M[from+1])
			}
		}
		if len(g.XY) > MaxVertices {
			return fmt.Errorf("the arcs need more than %d vertices", MaxVertices)
		}
	}
	g.XY = slices.Delete(g.XY, start+1, end)
	if hasZ {
		g.Z = slices.Delete(g.Z, start+1, end)
	}
	if hasM {
		g.M = slices.Delete(g.M, start+1, end)
	}
	return nil
}

// appendRamp grows values to length n, in even steps that leave from and reach to.
func appendRamp(values []float64, n int, from, to float64) []float64 {
	steps := n - len(values)
	for i := 1; i < steps; i++ {
		values = append(values, from+(to-from)*float64(i)/float64(steps))
	}
	return append(values, to)
}

// truncate keeps the first n vertices.
func (g *Geometry) truncate(n int) {
	g.XY, g.Z, g.M = g.XY[:n], g.Z[:min(n, len(g.Z))], g.M[:min(n, len(g.M))]
}
