package enclose

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"cartouche/filter"
	"cartouche/filter/internal/edges"
	"cartouche/sdo"
)

// Scatter sets dst, which is null, to a multi-point of so many random points, spread evenly over some polygons.
func Scatter(ctx context.Context, dst, g *sdo.Geometry, count int, random *rand.Rand) (err error) {
	defer edges.Catch(&err)
	if g.Kind() != sdo.KindPolygon && g.Kind() != sdo.KindMultiPolygon {
		return fmt.Errorf("points are scattered over polygons, not over a %s", g.Kind())
	}
	edges.Stop(edges.CheckMade(float64(count)))
	// A point is drawn in the box of a polygon, and kept if it lies in that polygon.
	var polygons []*filter.Shape
	var sums []float64
	total := 0.0
	for polygon := range g.Parts() {
		b := polygon.Box()
		total += (b.MaxX - b.MinX) * (b.MaxY - b.MinY)
		polygons, sums = append(polygons, filter.Prepare(polygon)), append(sums, total)
	}
	const mostMisses = 10_000_000
	watch := edges.Watch{Context: ctx}
	dst.AddGroup(sdo.KindMultiPoint, count)
	for misses := 0; len(dst.XY) < count; misses++ {
		if misses > mostMisses || !(total > 0) {
			return errors.New("the polygons have next to no area")
		}
		watch.Spend(1)
		i, _ := slices.BinarySearch(sums, total*random.Float64())
		polygon := polygons[min(i, len(polygons)-1)]
		b := polygon.Box()
		p := sdo.Point{X: b.MinX + random.Float64()*(b.MaxX-b.MinX), Y: b.MinY + random.Float64()*(b.MaxY-b.MinY)}
		if polygon.Locate(p) == filter.Interior {
			dst.AddPath(sdo.KindPoint, p)
			misses = 0
		}
	}
	return nil
}
