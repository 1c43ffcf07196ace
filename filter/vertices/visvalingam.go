package vertices

import (
	"cmp"
	"context"
	"math"

	"cartouche/filter/internal/edges"
	"cartouche/filter/parts"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

// Visvalingam sets dst to g without the vertices whose triangle with their neighbours is smaller
// than an area, the smallest first. A shell keeps a triangle, and a hole may be dropped.
func Visvalingam(ctx context.Context, dst, g *sdo.Geometry, area float64) (err error) {
	defer edges.Catch(&err)
	watch := edges.Watch{Context: ctx}
	parts.Redraw(dst, g, func(kind sdo.Kind, path *sdo.Geometry) bool {
		least := 2
		if kind == sdo.KindPolygon {
			least = 4
		}
		next := thin(&watch, path, area, least)
		for i := 0; i < len(path.XY); i = next[i] {
			keep(dst, path, i)
		}
		return lastPath(dst) >= parts.Fewest(kind)
	})
	return nil
}

// triangleArea is in space, if the path has Z.
func triangleArea(path *sdo.Geometry, i, j, k int) float64 {
	a, b, c := path.XY[i], path.XY[j], path.XY[k]
	flat, _ := planar.Estimate(b, a, b, c)
	if len(path.Z) == 0 {
		return math.Abs(flat) / 2
	}
	up, on := path.Z[i]-path.Z[j], path.Z[k]-path.Z[j]
	return math.Hypot(flat, math.Hypot((a.X-b.X)*on-(c.X-b.X)*up, (a.Y-b.Y)*on-(c.Y-b.Y)*up)) / 2
}

// thin returns, for each vertex that stays, the next one.
func thin(watch *edges.Watch, path *sdo.Geometry, area float64, least int) (next []int) {
	xy := path.XY
	type corner struct {
		area   float64
		vertex int
	}
	queue := edges.NewQueue(func(a, b corner) int { return cmp.Or(cmp.Compare(a.area, b.area), a.vertex-b.vertex) })
	before, next, areas := make([]int, len(xy)), make([]int, len(xy)), make([]float64, len(xy))
	measure := func(i int) {
		watch.Spend(1)
		if i > 0 && i < len(xy)-1 {
			areas[i] = triangleArea(path, before[i], i, next[i])
			queue.Push(corner{areas[i], i})
		}
	}
	for i := range xy {
		before[i], next[i] = i-1, i+1
		measure(i)
	}
	for left := len(xy); left > least && queue.Len() > 0; {
		c := queue.Pop()
		if c.area != areas[c.vertex] { // it has been measured again, or dropped
			continue
		}
		if c.area >= area {
			break
		}
		a, b := before[c.vertex], next[c.vertex]
		next[a], before[b], areas[c.vertex] = b, a, -1
		measure(a)
		measure(b)
		left--
	}
	return next
}
