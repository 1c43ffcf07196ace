package index

import (
	"cmp"
	"math/bits"
	"slices"

	"cartouche/filter"
	"cartouche/sdo"
)

// Tiling is how a layer is cut into tiles. The root tile spans the axes, and
// each level halves a tile both ways.
type Tiling struct {
	X, Y Axis
	// Level is that of the smallest tiles. Larger features get larger tiles.
	Level int
}

// Tile is a range of Z-order codes. Two tiles overlap only if one holds the other.
type Tile struct{ Code, MaxCode int64 }

// spread moves the bits of v to the even places.
func spread(v uint32) uint64 {
	w := uint64(v)
	w = (w | w<<16) & 0x0000ffff0000ffff
	w = (w | w<<8) & 0x00ff00ff00ff00ff
	w = (w | w<<4) & 0x0f0f0f0f0f0f0f0f
	w = (w | w<<2) & 0x3333333333333333
	return (w | w<<1) & 0x5555555555555555
}

// square is a tile by its column and row among those 2^size cells wide.
type square struct {
	x, y uint32
	size int
}

func (s square) tile() Tile {
	code := int64(spread(s.x)|spread(s.y)<<1) << (2 * s.size)
	return Tile{code, code + 1<<(2*s.size) - 1}
}

// cellBox is a box in cells.
type cellBox struct{ minX, minY, maxX, maxY uint32 }

func (t Tiling) cellBox(b sdo.Box) cellBox {
	return cellBox{t.X.cell(b.MinX), t.Y.cell(b.MinY), t.X.cell(b.MaxX), t.Y.cell(b.MaxY)}
}

// size returns that of the smallest squares of which two by two always cover b.
func (b cellBox) size() int { return bits.Len32(max(b.maxX-b.minX, b.maxY-b.minY)) }

func (b cellBox) eachSquare(size int, visit func(square)) {
	for y := b.minY >> size; y <= b.maxY>>size; y++ {
		for x := b.minX >> size; x <= b.maxX>>size; x++ {
			visit(square{x, y, size})
		}
	}
}

// ChooseLevel returns a level for a layer like the sample: one whose tiles are
// several times wider than nine features in ten, so that most need one tile,
// but with 2^7 to 2^20 of them across the data.
func (t Tiling) ChooseLevel(sample []sdo.Box) int {
	var sizes []int
	extent := sdo.EmptyBox()
	for _, box := range sample {
		if !box.IsEmpty() {
			sizes, extent = append(sizes, t.cellBox(box).size()), extent.Union(box)
		}
	}
	size := Depth / 2
	if len(sizes) > 0 {
		slices.Sort(sizes)
		whole := t.cellBox(extent).size()
		size = max(min(sizes[len(sizes)*9/10]+2, whole-7), whole-20)
	}
	return max(0, min(Depth-size, t.X.deepest(), t.Y.deepest()))
}

// Tiler covers geometries with tiles, for one goroutine.
type Tiler struct {
	Tiling
	shape filter.Shape
}

// refinement is how many levels below its box's tiles a large feature's go.
const refinement = 2

// Cover appends tiles that do not overlap and that hold every point of g. A
// small feature gets the tiles of its box, and a large one those it meets.
func (t *Tiler) Cover(tiles []Tile, g *sdo.Geometry) []Tile {
	box := g.Box()
	if box.IsEmpty() {
		return tiles
	}
	b, smallest := t.cellBox(box), Depth-t.Level
	if b.size() <= smallest {
		b.eachSquare(smallest, func(s square) { tiles = append(tiles, s.tile()) })
		return tiles
	}
	t.shape.Reset(*g)
	b.eachSquare(b.size(), func(s square) { tiles = t.refine(tiles, s, max(smallest, b.size()-refinement)) })
	return tiles
}

func (t *Tiler) refine(tiles []Tile, s square, smallest int) []Tile {
	box, last := t.shape.Box(), uint32(1)<<s.size-1
	lowX, highX := t.X.span(s.x<<s.size, s.x<<s.size+last)
	lowY, highY := t.Y.span(s.y<<s.size, s.y<<s.size+last)
	box = sdo.Box{MinX: max(lowX, box.MinX), MinY: max(lowY, box.MinY), MaxX: min(highX, box.MaxX), MaxY: min(highY, box.MaxY)}
	if box.MinX > box.MaxX || box.MinY > box.MaxY || !t.shape.MeetsBox(box) {
		return tiles
	}
	if s.size > smallest {
		start, whole := len(tiles), 0
		for quarter := range uint32(4) {
			child, n := square{s.x<<1 | quarter&1, s.y<<1 | quarter>>1, s.size - 1}, len(tiles)
			if tiles = t.refine(tiles, child, smallest); len(tiles) > n && tiles[n] == child.tile() {
				whole++
			}
		}
		if whole < 4 {
			return tiles
		}
		tiles = tiles[:start]
	}
	return append(tiles, s.tile())
}

// Probe asks for the stored tiles whose code is from First to Last and whose
// maximum code is at least Reach.
type Probe struct{ First, Last, Reach int64 }

// Probes returns what finds every stored tile that meets the box: ranges for
// the tiles inside a cover of the box, and single codes for those around it.
// The cover is at most 2^detail tiles wide, plus one.
func (t Tiling) Probes(box sdo.Box, detail int) []Probe {
	if box.IsEmpty() {
		return nil
	}
	b := t.cellBox(box)
	size := max(b.size()-detail, Depth-t.Level)
	var probes []Probe
	for s := size; s <= Depth; s++ {
		b.eachSquare(s, func(sq square) {
			if tile := sq.tile(); s == size {
				probes = append(probes, Probe{tile.Code, tile.MaxCode, tile.Code})
			} else {
				probes = append(probes, Probe{tile.Code, tile.Code, tile.MaxCode})
			}
		})
	}
	slices.SortFunc(probes, func(a, b Probe) int { return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(a.Reach, b.Reach)) })
	merged := probes[:1]
	for _, p := range probes[1:] {
		switch last := &merged[len(merged)-1]; {
		case p.First <= last.Last: // the last one finds it too
		case p.First == last.Last+1 && p.Reach == p.First && last.Reach == last.First:
			last.Last = p.Last
		default:
			merged = append(merged, p)
		}
	}
	return merged
}
