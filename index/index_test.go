package index

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"cartouche/sdo"
)

// anyFloat has every size and sign, with the ordinary ones most often.
func anyFloat(rng *rand.Rand) float64 {
	if rng.IntN(4) == 0 {
		return math.Ldexp(rng.Float64()-0.5, rng.IntN(2040)-1020)
	}
	return math.Ldexp(rng.Float64()-0.5, rng.IntN(30))
}

func TestRectsHoldTheirBoxes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 100_000 {
		p := sdo.Point{X: anyFloat(rng), Y: anyFloat(rng)}
		if r := PointRect(p); !r.Box().Holds(p) || r.MaxX > math.Nextafter32(r.MinX, float32(math.Inf(1))) {
			t.Fatalf("%v has the rectangle %v", p, r)
		}
	}
}

func TestCellsKeepOrderAndSpansHoldThem(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for _, axis := range []Axis{Unbounded(0), {Low: -180, High: 180}, {Low: 1e15, High: 1e15 + 1}} {
		for range 100_000 {
			a, b := anyFloat(rng), anyFloat(rng)
			if axis.cell(min(a, b)) > axis.cell(max(a, b)) {
				t.Fatalf("%v: the cells of %v and %v are out of order", axis, a, b)
			}
			if low, high := axis.span(axis.cell(a), axis.cell(a)); a < low || a > high {
				t.Fatalf("%v: %v is outside its cell's span, %v to %v", axis, a, low, high)
			}
		}
	}
}

func TestTheCurveMovesOneStepAtATime(t *testing.T) {
	var points []sdo.Point
	for i := range 64 * 64 {
		points = append(points, sdo.Point{X: float64(i%64) + 1.0/1024, Y: float64(i/64) + 1.0/1024})
	}
	slices.SortFunc(points, func(a, b sdo.Point) int {
		return cmp.Compare(hilbertKey(sdo.BoxOf([]sdo.Point{a})), hilbertKey(sdo.BoxOf([]sdo.Point{b})))
	})
	for i, p := range points[1:] {
		if math.Abs(p.X-points[i].X)+math.Abs(p.Y-points[i].Y) != 1 {
			t.Fatalf("the curve jumps from %v to %v", points[i], p)
		}
	}
}

func TestALongDiagonalGetsOnlyTheTilesItMeets(t *testing.T) {
	tiler := Tiler{Tiling: Tiling{X: Axis{Low: 0, High: 1024}, Y: Axis{Low: 0, High: 1024}, Level: 10}}
	var line sdo.Geometry
	line.AddPath(sdo.KindLineString, sdo.Point{X: 1, Y: 20}, sdo.Point{X: 230, Y: 250})
	var covered int64
	for _, tile := range tiler.Cover(nil, &line) {
		covered += tile.MaxCode - tile.Code + 1
	}
	if box := int64(1) << (2 * (Depth - 2)); covered == 0 || covered > box/2 {
		t.Errorf("the tiles cover %.2f of the line's box", float64(covered)/float64(box))
	}
}
