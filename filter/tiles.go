package filter

import (
	"math"
	"math/bits"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"cartouche/sdo"
)

// Cover is what the tiles of a shape can tell about a box.
type Cover uint8

// The answers of Classify.
const (
	Unsure  Cover = iota
	Outside       // the box shares no point with the shape
	Inside        // the box lies in the interior of an area
)

// Classify settles a box from the shape's interior and exterior tiles, without
// looking at an edge. It is never wrong, and becomes Unsure less often the more
// the shape is used.
func (s *Shape) Classify(box sdo.Box) Cover {
	if !s.box.Intersects(box) {
		return Outside
	}
	if s.rectangle {
		if strictlyCovers(s.box, box) {
			return Inside
		}
		return Unsure
	}
	g := s.tiling.current.Load()
	if g != nil {
		// A box that reaches past the shape's own cannot be found Inside: the
		// outermost tiles are crossed by an edge or are exterior.
		if cover := g.classify(s.clip(box)); cover != Unsure {
			return cover
		}
	}
	s.noteMiss(g)
	return Unsure
}

// tiling holds the tiles of a shape. A miss is a question that they could not
// answer. Finer tiles are built whenever the misses so far have cost about as
// much as building them does, so a shape never pays much more than it must.
type tiling struct {
	current     atomic.Pointer[tiles]
	generations [4]*tiles // kept for reuse after Reset; a reader may still be in an older one
	building    sync.Mutex
	_           [64]byte // keeps writes to misses off the cache line that every lookup reads
	misses      atomic.Int64
}

func (t *tiling) reset() {
	if t.misses.Load() != 0 {
		t.misses.Store(0)
		t.current.Store(nil)
	}
}

// noteMiss counts a miss of the tiles g, which may be nil.
func (s *Shape) noteMiss(g *tiles) {
	generation, due := 0, int64(16+len(s.nodes)/8)
	switch {
	case g != nil:
		generation, due = g.generation+1, g.due
	case s.dimension < 2:
		due += 48 // lines are quick to test without tiles
	}
	t := &s.tiling
	if due == 0 || t.misses.Add(1) < due || !t.building.TryLock() {
		return
	}
	defer t.building.Unlock()
	if t.current.Load() != g {
		return
	}
	finest := min(2048, 64+16*int(math.Sqrt(float64(len(s.xy)))))
	side := min(2*int(due), finest)
	if !canTile(s.box) {
		t.misses.Store(math.MinInt64)
		return
	}
	if t.generations[generation] == nil {
		t.generations[generation] = &tiles{generation: generation}
	}
	next := t.generations[generation]
	next.due = 8 * due
	if side == finest || generation == len(t.generations)-1 {
		next.due = 0
	}
	next.build(s, side)
	t.current.Store(next)
}

// canTile reports whether every tile of a box is many floats wide and high,
// and the arithmetic on them cannot overflow.
func canTile(b sdo.Box) bool {
	reach := max(-b.MinX, b.MaxX, -b.MinY, b.MaxY)
	return reach < 1e150 && min(b.MaxX-b.MinX, b.MaxY-b.MinY) > max(reach*0x1p-34, 1e-150)
}

// tiles is a raster over a shape's box. A tile is marked as an edge tile if a
// segment or point may touch it. Each of the others is wholly inside or wholly
// outside, and so are all its neighbours that are not edge tiles.
type tiles struct {
	minX, minY, scaleX, scaleY float64
	words                      []tileWord // by rows, from the south-west
	stride                     int        // words in a row
	spans                      []span
	rowStarts                  []int32 // row r has spans[rowStarts[r]:rowStarts[r+1]]
	generation                 int
	due                        int64 // the number of misses that calls for finer tiles; 0 for never
}

// tileWord holds 64 tiles of a row.
type tileWord struct{ edge, inside uint64 }

// span is the tiles from..to of a row, between two edge tiles.
type span struct {
	from, to int16
	filling  int32
}

// margin, in tiles, is drawn around every segment. Rounding in u, v and
// markSegment moves a position by less than 1e-11 tiles.
const margin = 1e-6

// u and v turn coordinates into tile numbers with fractions.
func (g *tiles) u(x float64) float64 { return (x - g.minX) * g.scaleX }
func (g *tiles) v(y float64) float64 { return (y - g.minY) * g.scaleY }

func (g *tiles) middleX(col int) float64 { return g.minX + (float64(col)+0.5)/g.scaleX }

// columnMask returns the bits of word w that stand for the tiles from..to.
func columnMask(w, from, to int) uint64 {
	mask := ^uint64(0)
	if w == from>>6 {
		mask <<= uint(from & 63)
	}
	if w == to>>6 {
		mask &= ^uint64(0) >> uint(63-to&63)
	}
	return mask
}

// classify takes a box within the shape's.
func (g *tiles) classify(b sdo.Box) Cover {
	from, to := int(g.u(b.MinX)), int(g.u(b.MaxX))
	low, high := int(g.v(b.MinY)), int(g.v(b.MaxY))
	for w := from >> 6; w <= to>>6; w++ {
		mask := columnMask(w, from, to)
		for r := low; r <= high; r++ {
			if g.words[r*g.stride+w].edge&mask != 0 {
				return Unsure
			}
		}
	}
	return Outside + Cover(g.words[low*g.stride+from>>6].inside>>uint(from&63)&1)
}

// tile returns the two bits for a point in the shape's box.
func (g *tiles) tile(p sdo.Point) (edge, inside uint64) {
	col := int(g.u(p.X))
	w := g.words[int(g.v(p.Y))*g.stride+col>>6]
	return w.edge >> (col & 63) & 1, w.inside >> (col & 63) & 1
}

// nextKnown returns an X to the right of p's edge tile at which a ray can stop,
// and the filling there.
func (g *tiles) nextKnown(p sdo.Point) (stop float64, filling int32) {
	col, row := int(g.u(p.X)), int(g.v(p.Y))
	spans := g.spans[g.rowStarts[row]:g.rowStarts[row+1]]
	return g.firstKnown(spans[sort.Search(len(spans), func(i int) bool { return int(spans[i].from) > col }):])
}

func (g *tiles) firstKnown(spans []span) (stop float64, filling int32) {
	for _, sp := range spans {
		if sp.filling != fillSome {
			return g.middleX(int(sp.from)), sp.filling
		}
	}
	return math.Inf(1), fillNone
}

// build makes about side² tiles, as near to square as is cheap.
func (g *tiles) build(s *Shape, side int) {
	width, height := s.box.MaxX-s.box.MinX, s.box.MaxY-s.box.MinY
	stretch := min(max(math.Sqrt(width/height), 0.5), 2)
	g.stride = int(float64(side)*stretch)/64 + 1
	rows := int(float64(side) / stretch)
	g.minX, g.minY = s.box.MinX, s.box.MinY
	g.scaleX, g.scaleY = (float64(64*g.stride)-0.25)/width, (float64(rows)-0.25)/height
	g.words = slices.Grow(g.words[:0], rows*g.stride)[:rows*g.stride]
	clear(g.words)
	g.markEdges(s)
	g.spans, g.rowStarts = slices.Grow(g.spans[:0], 2*rows), append(slices.Grow(g.rowStarts[:0], rows+1), 0)
	if s.dimension < 2 {
		g.rowStarts = g.rowStarts[:rows+1]
		clear(g.rowStarts)
		return
	}
	for r := range rows {
		g.findSpans(r)
		g.fillSpans(s, r)
	}
}

func (g *tiles) markEdges(s *Shape) {
	for i := 0; i < len(s.nodes); {
		n := &s.nodes[i]
		u0, u1, v0, v1 := g.u(n.box.MinX), g.u(n.box.MaxX), g.v(n.box.MinY), g.v(n.box.MaxY)
		if math.Abs(u1-u0) < 1 && math.Abs(v1-v0) < 1 {
			for r := int(v0 - margin); r <= int(v1+margin); r++ {
				g.mark(r, u0, u1)
			}
			i = int(n.next)
			continue
		}
		i++
		for k, run := 1, s.xy[n.from:]; k < int(n.vertices); k++ {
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
			stop, beyond := g.firstKnown(spans[i+1:])
			sp.filling = s.cast(sdo.Point{X: g.middleX(from), Y: g.minY + (float64(r)+0.5)/g.scaleY}, stop, beyond)
		}
		for w := from >> 6; w <= to>>6 && sp.filling != fillNone; w++ {
			g.words[r*g.stride+w].inside |= columnMask(w, from, to)
		}
	}
}
