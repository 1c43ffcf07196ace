package arcs

import (
	"math/rand/v2"
	"slices"
	"testing"

	"cartouche/sdo"
)

func TestArcsGiveThePathsBackAndHoldEachSegmentOnce(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		var xy []sdo.Point
		var paths []Range
		for range 1 + r.IntN(4) {
			from, p := len(xy), sdo.Point{X: float64(r.IntN(3))}
			for range 2 + r.IntN(8) {
				xy = append(xy, p)
				p.X, p.Y = p.X+float64(r.IntN(3)-1), p.Y+float64(r.IntN(2))
			}
			paths = append(paths, Range{from, len(xy)})
		}
		arcs, uses := Cut(xy, paths, nil)
		rebuilt := make([][]sdo.Point, len(paths))
		for _, use := range uses {
			stretch := slices.Clone(xy[arcs[use.Arc].From:arcs[use.Arc].To])
			if use.Reversed {
				slices.Reverse(stretch)
			}
			rebuilt[use.Path] = append(rebuilt[use.Path], stretch[min(1, len(rebuilt[use.Path])):]...)
		}
		for i, p := range paths {
			if !slices.Equal(rebuilt[i], xy[p.From:p.To]) {
				t.Fatalf("%v became %v", xy[p.From:p.To], rebuilt[i])
			}
		}
		seen := map[[2]sdo.Point]bool{}
		for _, arc := range arcs {
			for i := arc.From + 1; i < arc.To; i++ {
				if seen[[2]sdo.Point{xy[i-1], xy[i]}] {
					t.Fatalf("%v: a segment is in two arcs", xy)
				}
				seen[[2]sdo.Point{xy[i-1], xy[i]}], seen[[2]sdo.Point{xy[i], xy[i-1]}] = true, true
			}
		}
	}
}
