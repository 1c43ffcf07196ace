package filter

import (
	"math"
	"math/bits"
	"slices"

	"cartouche/filter/internal/segments"
	"cartouche/sdo"
)

// build makes about side² tiles, as near to square as is cheap.
func (g *tiles) build(s *Shape, side int) {
	width, height := s.tree.Box.MaxX-s.tree.Box.MinX, s.tree.Box.MaxY-s.tree.Box.MinY
	stretch := min(max(math.Sqrt(width/height), 0.5), 2)
	g.stride = int(float64(side)*stretch)/64 + 1
	rows := int(float64(side) / stretch)
	g.minX, g.minY = s.tree.Box.MinX, s.tree.Box.MinY
	g.scaleX, g.scaleY = (float64(64*g.stride)-0.25)/width, (float64(rows)-0.25)/height
	g.words, g.stripes = zeroed(g.words, rows*g.stride), g.stripes[:0]
	g.markEdges(s)
	if s.dimension < 2 {
		return
	}
	if len(s.tree.Nodes) > 2*segments.FanOut {
		g.listRuns(s, rows)
	}
	g.spans, g.rowStarts = slices.Grow(g.spans[:0], 2*rows), append(slices.Grow(g.rowStarts[:0], rows+1), 0)
	for r := range rows {
		g.findSpans(r)
		g.fillSpans(s, r)
	}
}

func zeroed[T any](old []T, n int) []T {
	if cap(old) < n {
		return make([]T, n)
	}
	clear(old[:n])
	return old[:n]
}

// listRuns makes the stripes, unless so many runs are so tall that the lists
// would take several times the memory of the shape and its tiles.
func (g *tiles) listRuns(s *Shape, rows int) {
	starts, total := zeroed(g.stripeStarts, rows+2), 0
	g.stripeStarts = starts
	for i := range s.tree.Nodes {
		if n := &s.tree.Nodes[i]; n.Vertices > 0 && n.Box.MinY <= n.Box.MaxY {
			low, high := int(g.v(n.Box.MinY)), int(g.v(n.Box.MaxY))
			if total += high - low + 1; total > 8*(len(s.tree.XY)+len(g.words)) {
				return
			}
			for r := low; r <= high; r++ {
				starts[r+2]++
			}
		}
	}
	for r := range rows {
		starts[r+2] += starts[r+1]
	}
	g.stripes = zeroed(g.stripes, total)
	for i := range s.tree.Nodes {
		if n := &s.tree.Nodes[i]; n.Vertices > 0 && n.Box.MinY <= n.Box.MaxY {
			e := stripeRun{int16(g.u(n.Box.MinX)), int16(g.u(n.Box.MaxX)), int32(i)}
			for r, high := int(g.v(n.Box.MinY)), int(g.v(n.Box.MaxY)); r <= high; r++ {
				g.stripes[starts[r+1]] = e
				starts[r+1]++ // ends as the start of the next row
			}
		}
	}
}

func (g *tiles) markEdges(s *Shape) {
	for i := 0; i < len(s.tree.Nodes); {
		n := &s.tree.Nodes[i]
		u0, u1, v0, v1 := g.u(n.Box.MinX), g.u(n.Box.MaxX), g.v(n.Box.MinY), g.v(n.Box.MaxY)
		if math.Abs(u1-u0) < 1 && math.Abs(v1-v0) < 1 {
			for r := int(v0 - margin); r <= int(v1+margin); r++ {
				g.mark(r, u0, u1)
			}
			i = int(n.Next)
			continue
		}
		i++
		for k, run := 1, s.tree.XY[n.From:]; k < int(n.Vertices); k++ {
			g.markSegment(g.u(run[k-1].X), g.v(run[k-1].Y), g.u(run[k].X), g.v(run[k].Y))
		}
	}
}

func (g *tiles) markSegment(u0, v0, u1, v1 float64) {
	if math.IsNaN(u0 + v0 + u1 + v1) {
		return
	}
	if v0 > v1 {
		u0, v0, u1, v1 = u1, v1, u0, v0
	}
	low, high := int(v0-margin), int(v1+margin)
	if low == high {
		g.mark(low, u0, u1)
		return
	}
	slope := (u1 - u0) / (v1 - v0)
	for r := low; r <= high; r++ {
		enter, leave := u0, u1
		if v := float64(r) - 2*margin; v > v0 {
			enter = u0 + (v-v0)*slope
		}
		if v := float64(r+1) + 2*margin; v < v1 {
			leave = u0 + (v-v0)*slope
		}
		g.mark(r, enter, leave)
	}
}

// mark makes edge tiles of those between two positions in a row.
func (g *tiles) mark(r int, u0, u1 float64) {
	if u0 > u1 {
		u0, u1 = u1, u0
	}
	from, to := int(u0-margin), int(u1+margin)
	for w := from >> 6; w <= to>>6; w++ {
		g.words[r*g.stride+w].edge |= columnMask(w, from, to)
	}
}

func (g *tiles) findSpans(r int) {
	before, open := uint64(1), false // the row begins as if after an edge tile
	for w, word := range g.words[r*g.stride:][:g.stride] {
		for changes := word.edge ^ (word.edge<<1 | before); changes != 0; changes &= changes - 1 {
			col := int16(64*w + bits.TrailingZeros64(changes))
			if open = !open; open {
				g.spans = append(g.spans, span{from: col, to: int16(64*g.stride - 1)})
			} else {
				g.spans[len(g.spans)-1].to = col - 1
			}
		}
		before = word.edge >> 63
	}
	g.rowStarts = append(g.rowStarts, int32(len(g.spans)))
}

// fillSpans gives each span of a row the filling of one that it touches in the
// row below. Only a span that touches none needs a ray.
func (g *tiles) fillSpans(s *Shape, r int) {
	spans, below := g.spans[g.rowStarts[r]:], g.spans[g.rowStarts[max(r-1, 0)]:g.rowStarts[r]]
	for i := len(spans) - 1; i >= 0; i-- {
		sp := &spans[i]
		for len(below) > 0 && below[len(below)-1].from > sp.to {
			below = below[:len(below)-1]
		}
		from, to := int(sp.from), int(sp.to)
		if len(below) > 0 && below[len(below)-1].to >= sp.from {
			sp.filling = below[len(below)-1].filling
		} else {
			sp.filling = s.cast(sdo.Point{X: g.middleX(from), Y: g.minY + (float64(r)+0.5)/g.scaleY}, g)
		}
		for w := from >> 6; w <= to>>6 && sp.filling != fillNone; w++ {
			g.words[r*g.stride+w].inside |= columnMask(w, from, to)
		}
	}
}
