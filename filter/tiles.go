package filter

import (
	"math"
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
	if !s.tree.Box.Intersects(box) {
		return Outside
	}
	if s.rectangle {
		if strictlyCovers(s.tree.Box, box) {
			return Inside
		}
		return Unsure
	}
	if s.dimension < 2 && len(s.tree.Nodes) > 1 && len(s.tree.Nodes) < fewLineNodes {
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
	s.noteMisses(g, 1)
	return Unsure
}

// fewLineNodes is the size below which a line's own boxes rule things out as quickly
// as tiles would. A line of one run has only the box that was already tried.
const fewLineNodes = 64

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

// noteMisses counts some misses of the tiles g, which may be nil.
func (s *Shape) noteMisses(g *tiles, misses int) {
	generation, due := 0, int64(24+len(s.tree.Nodes)/6)
	switch {
	case g != nil:
		generation, due = g.generation+1, g.due
	case s.dimension < 2:
		due += 48 // lines are quick to test without tiles
	}
	t := &s.tiling
	if due == 0 || t.misses.Add(int64(misses)) < due || !t.building.TryLock() {
		return
	}
	defer t.building.Unlock()
	if t.current.Load() != g {
		return
	}
	finest := min(1536, 64+16*int(math.Sqrt(float64(len(s.tree.XY)))))
	side := min(4*int(math.Sqrt(float64(due)))+int(due)/4, finest)
	if !canTile(s.tree.Box) {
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
	rowStarts                  []int32     // row r has spans[rowStarts[r]:rowStarts[r+1]]
	stripes                    []stripeRun // empty for a shape that is small or has no area
	stripeStarts               []int32     // likewise, by row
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

// stripeRun is a run whose box meets the tiles from..to of a row.
type stripeRun struct {
	from, to int16
	node     int32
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

// nextKnown returns the first span to the right of a tile at which a ray can
// stop, or nil.
func (g *tiles) nextKnown(col int16, row int) *span {
	spans := g.spans[g.rowStarts[row]:g.rowStarts[row+1]]
	for i := sort.Search(len(spans), func(i int) bool { return spans[i].from > col }); i < len(spans); i++ {
		if spans[i].filling != fillSome {
			return &spans[i]
		}
	}
	return nil
}
