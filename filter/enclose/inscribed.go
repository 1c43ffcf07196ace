package enclose

import (
	"cmp"
	"context"
	"math"

	"cartouche/filter"
	"cartouche/filter/internal/edges"
	"cartouche/filter/overlay"
	"cartouche/sdo"
)

// InscribedCircle returns the largest circle in the polygons of g or, if it has none, the largest
// that has its centre in the convex hull and crosses nothing of g. It also returns a point where
// the circle touches. The radius is true to a thousandth of the size of g.
func InscribedCircle(ctx context.Context, g *sdo.Geometry) (c Circle, touch sdo.Point, err error) {
	defer edges.Catch(&err)
	o, watch := overlay.Overlay{Context: ctx}, edges.Watch{Context: ctx}
	obstacles := filter.Prepare(*g)
	room, inside := obstacles, *g
	if g.Dimension() < 2 {
		inside = sdo.Geometry{}
		edges.Stop(o.ConvexHull(&inside, g))
		room = filter.Prepare(inside)
	}
	var start sdo.Geometry
	edges.Stop(o.PointOnSurface(&start, &inside))
	// A cell is a square, with the most that a radius about any point of it can be.
	type cell struct {
		centre     sdo.Point
		half, most float64
	}
	queue := edges.NewQueue(func(a, b cell) int { return cmp.Compare(b.most, a.most) })
	c.Radius = -1
	try := func(p sdo.Point, half float64) {
		watch.Spend(8)
		foot := edges.FootOf(obstacles.Tree(), p, 0)
		radius, reach := math.Sqrt(foot.Square), half*math.Sqrt2
		if room.Locate(p) == filter.Exterior {
			if edges.FootOf(room.Tree(), p, 0).Square > reach*reach {
				return
			}
			if room == obstacles {
				radius = -radius
			}
		} else if radius > c.Radius {
			c, touch = Circle{p, radius}, foot.At
		}
		queue.Push(cell{p, half, radius + reach})
	}
	box := g.Box()
	size := max(box.MaxX-box.MinX, box.MaxY-box.MinY)
	tolerance := max(size/1000, edges.Resolution(box))
	try(start.XY[0], 0)
	try(sdo.Point{X: box.MinX/2 + box.MaxX/2, Y: box.MinY/2 + box.MaxY/2}, size/2)
	for queue.Len() > 0 {
		next := queue.Pop()
		if !(next.most > c.Radius+tolerance) || next.half < tolerance/4 {
			continue
		}
		for _, way := range [4]sdo.Point{{X: -1, Y: -1}, {X: 1, Y: -1}, {X: -1, Y: 1}, {X: 1, Y: 1}} {
			try(sdo.Point{X: next.centre.X + way.X*next.half/2, Y: next.centre.Y + way.Y*next.half/2}, next.half/2)
		}
	}
	if c.Radius < 0 {
		return Circle{Centre: g.XY[0]}, g.XY[0], nil
	}
	return c, touch, nil
}
