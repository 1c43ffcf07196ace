package cluster

import (
	"context"

	"cartouche/filter/internal/edges"
	"cartouche/sdo"
)

// Median returns the point whose distances from some others have the least sum, by Weiszfeld's method
// as Vardi and Zhang mend it for a step that lands on one of them.
func Median(ctx context.Context, xy []sdo.Point) (at sdo.Point, err error) {
	defer edges.Catch(&err)
	const mostRounds = 10_000
	watch, box := edges.Watch{Context: ctx}, sdo.BoxOf(xy)
	tolerance := max(1e-11*max(box.MaxX-box.MinX, box.MaxY-box.MinY), edges.Resolution(box))
	for i, p := range xy {
		at = edges.Between(at, p, 1/float64(i+1))
	}
	for range mostRounds {
		watch.Spend(1 + len(xy)/64)
		var pull sdo.Point
		weight, here := 0.0, 0.0
		for _, p := range xy {
			if distance := edges.Length(at, p); distance > tolerance {
				pull = sdo.Point{X: pull.X + (p.X-at.X)/distance, Y: pull.Y + (p.Y-at.Y)/distance}
				weight += 1 / distance
			} else {
				here++
			}
		}
		force := edges.Length(sdo.Point{}, pull)
		step := (force - here) / weight
		if !(step > tolerance) {
			break
		}
		at = sdo.Point{X: at.X + pull.X/force*step, Y: at.Y + pull.Y/force*step}
	}
	return at, nil
}
