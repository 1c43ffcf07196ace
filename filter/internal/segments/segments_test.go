package segments

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"cartouche/internal/planar"
	"cartouche/sdo"
)

type collector map[[2]int32]int

func (c collector) Spend(int) {}

func (c collector) Pair(s, t Segment) bool {
	c[[2]int32{min(s.At, t.At), max(s.At, t.At)}]++
	return true
}

func meet(p, q, a, b sdo.Point) bool {
	return Box(p, q).Intersects(Box(a, b)) && planar.Orient(p, q, a)*planar.Orient(p, q, b) <= 0 && planar.Orient(a, b, p)*planar.Orient(a, b, q) <= 0
}

// drawing has walks on a grid or, if spiky, long slanting teeth that need strips.
func drawing(r *rand.Rand, spiky bool) *Tree {
	t := &Tree{}
	for owner := range int32(1 + r.IntN(40)) {
		from, p := int32(len(t.XY)), sdo.Point{X: float64(r.IntN(20)), Y: float64(r.IntN(20))}
		for i := range 2 + r.IntN(90) {
			step := []sdo.Point{{X: 1}, {X: 1, Y: 1}, {X: 1, Y: -1}, {Y: 1}, {X: -1}, {Y: -1}}[r.IntN(1+int(owner)%6)]
			if spiky {
				reach := math.Pow(-1, float64(i)) * 4000
				step = sdo.Point{X: reach + step.X, Y: reach}
			}
			t.XY, p = append(t.XY, p), sdo.Point{X: p.X + step.X, Y: p.Y + step.Y}
		}
		t.Spans = append(t.Spans, Span{From: from, To: int32(len(t.XY)), Owner: owner})
	}
	t.Build()
	return t
}

func TestPairsHasEachContactOnce(t *testing.T) {
	stripped := 0
	for seed := range uint64(30) {
		tree, found := drawing(rand.New(rand.NewPCG(1, seed)), seed%5 == 0), collector{}
		tree.Pairs(found)
		if tree.strips != nil {
			stripped++
		}
		all := tree.Search(nil, tree.Box)
		for _, s := range all {
			p, q := tree.Ends(s)
			passing := tree.Passing(nil, p)
			for _, other := range all {
				a, b := tree.Ends(other)
				contact := other.At > s.At+1 && meet(p, q, a, b) || other.At == s.At+1 && (meet(p, p, a, b) || meet(p, q, b, b))
				if contact && found[[2]int32{s.At, other.At}] != 1 || meet(p, p, a, b) && !slices.Contains(passing, other) {
					t.Fatalf("seed %d: missed %v %v and %v %v", seed, p, q, a, b)
				}
			}
		}
	}
	if stripped == 0 {
		t.Error("no drawing needed strips")
	}
}
