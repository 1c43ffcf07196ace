// Package edges is what validity and overlay share: exact tests on segments, the
// building of results, and the watch that ends long work.
package edges

import (
	"math"
	"slices"

	"cartouche/filter/internal/segments"
	"cartouche/sdo"
)

// BuildTree makes t the tree of g. Each segment's owner is the number of its path.
func BuildTree(t *segments.Tree, g *sdo.Geometry) {
	t.XY, t.Spans = g.XY, t.Spans[:0]
	from := int32(0)
	for _, xy := range g.Paths() {
		t.Spans = append(t.Spans, segments.Span{From: from, To: from + int32(len(xy)), Owner: int32(len(t.Spans))})
		from += int32(len(xy))
	}
	t.Build()
}

// Crossed returns, in the memory of found, the segments that cross the ray from
// a probe towards +X.
func Crossed(t *segments.Tree, found []segments.Segment, p Probe) []segments.Segment {
	found = t.Search(found, sdo.Box{MinX: p.From.X, MinY: p.From.Y, MaxX: math.Inf(1), MaxY: p.From.Y})
	return slices.DeleteFunc(found, func(s segments.Segment) bool { return !p.crosses(t.Ends(s)) })
}

// Around returns the square that reaches some way from p.
func Around(p sdo.Point, reach float64) sdo.Box {
	return sdo.Box{MinX: p.X - reach, MinY: p.Y - reach, MaxX: p.X + reach, MaxY: p.Y + reach}
}

// Resolution returns the widest gap between floats in a box, a power of two.
func Resolution(b sdo.Box) float64 {
	size := max(-b.MinX, -b.MinY, b.MaxX, b.MaxY)
	return max(math.Float64frombits(math.Float64bits(size)&(0x7ff<<52))*0x1p-52, math.SmallestNonzeroFloat64)
}
