package vertices

import (
	"context"
	"math"

	"cartouche/filter/internal/edges"
	"cartouche/filter/parts"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

// Thinner holds the memory for Visvalingam. The zero value is ready. Give each goroutine its own.
type Thinner struct {
	watch   edges.Watch
	queue   *edges.Queue[corner]
	corners []link
}

type corner struct {
	area   float64
	vertex int
}

// link is a vertex among those that are left, with the area of its triangle.
type link struct {
	before, next int
	area         float64
}

func smallestFirst(a, b corner) int {
	if a.area < b.area || a.area == b.area && a.vertex < b.vertex {
		return -1
	}
	return 1
}

// Visvalingam sets dst to g without the vertices whose triangle with their neighbours is smaller
// than an area, the smallest first. A shell keeps a triangle, and a hole may be dropped.
func (t *Thinner) Visvalingam(ctx context.Context, dst, g *sdo.Geometry, area float64) (err error) {
	defer edges.Catch(&err)
	t.watch.Context = ctx
	if t.queue == nil {
		t.queue = edges.NewQueue(smallestFirst)
	}
	parts.Redraw(dst, g, func(kind sdo.Kind, path *sdo.Geometry) bool {
		least := 2
		if kind == sdo.KindPolygon {
			least = 4
		}
		t.thin(path, area, least)
		for i := 0; i < len(path.XY); i = t.corners[i].next {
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

// thin links each vertex that stays to the next one.
func (t *Thinner) thin(path *sdo.Geometry, area float64, least int) {
	t.corners = t.corners[:0]
	t.queue.Reset()
	measure := func(i int) {
		t.watch.Spend(1)
		if c := &t.corners[i]; i > 0 && i < len(path.XY)-1 {
			c.area = triangleArea(path, c.before, i, c.next)
			if c.area < area {
				t.queue.Push(corner{c.area, i})
			}
		}
	}
	for i := range path.XY {
		t.corners = append(t.corners, link{before: i - 1, next: i + 1})
		measure(i)
	}
	for left := len(path.XY); left > least && t.queue.Len() > 0; {
		smallest := t.queue.Pop()
		c := &t.corners[smallest.vertex]
		if smallest.area != c.area { // it has been measured again, or dropped
			continue
		}
		t.corners[c.before].next, t.corners[c.next].before, c.area = c.next, c.before, -1
		measure(c.before)
		measure(c.next)
		left--
	}
}
