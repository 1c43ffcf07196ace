package tiles

import (
	"context"
	"math/bits"
	"slices"

	"cartouche/format/mvt"
	"cartouche/index"
	"cartouche/layer/live"
	"cartouche/sdo"
)

const (
	// Below searchZoom a tile may hold whole blocks of features, and a walk over
	// the blocks takes less time and memory than a search.
	searchZoom = 7
	// A large feature spans 1/largeShare of the tile: 16 pixels of 512.
	largeShare = 32
	// likelySize is about the fewest bytes that a feature with attributes takes.
	likelySize = 48
)

// cutter cuts tiles from one layer, for one goroutine at a time.
type cutter struct {
	name   string
	view   *index.View
	reader *index.Reader
	ground
	geometry   int
	attributes []int

	windows []index.Rect
	entries []index.Entry
	// large and small are the slots of the features near the tile, in Hilbert
	// order. kept counts those that were not thinned out.
	large, small []uint32
	kept         int

	encoder mvt.Encoder
	names   []string
	columns []*sdo.Chunked
	cells   []mvt.Cell
	lonLat  sdo.Geometry
	body    []byte
}

// aim points the cutter at a view, which costs nothing if it is the last one.
func (c *cutter) aim(l *live.Layer, view *index.View) error {
	if c.view == view {
		return nil
	}
	g, err := groundOf(l, view)
	if err == nil {
		c.name, c.view, c.reader, c.ground = l.Name, view, view.NewReader(), g
		c.geometry = sdo.Schema{Fields: view.Fields()}.Geometry()
	}
	return err
}

func (c *cutter) found() int { return len(c.large) + len(c.small) }

// find lists the features whose rectangles meet a tile.
func (c *cutter) find(tile mvt.Tile) {
	c.windows, c.large, c.small = c.appendWindows(c.windows[:0], tile.Box()), c.large[:0], c.small[:0]
	var least float32
	for _, window := range c.windows {
		least = max(least, span(&window)/largeShare)
	}
	if tile.Z < searchZoom {
		for block := range c.view.Blocks() {
			if rect := c.view.BlockRect(block); c.meets(&rect) {
				c.takeBlock(c.reader.Block(block), least)
			}
		}
		return
	}
	c.entries = c.entries[:0]
	for _, window := range c.windows {
		c.entries = c.reader.Search(window, c.entries)
	}
	for i := range c.entries {
		c.take(c.entries[i].Slot, &c.entries[i].Rect, least)
	}
	slices.Sort(c.large)
	slices.Sort(c.small)
	c.large, c.small = slices.Compact(c.large), slices.Compact(c.small)
}

func span(r *index.Rect) float32 { return max(r.MaxX-r.MinX, r.MaxY-r.MinY) }

func (c *cutter) meets(r *index.Rect) bool {
	return !r.IsEmpty() && slices.ContainsFunc(c.windows, func(window index.Rect) bool { return window.Meets(r) != 0 })
}

func (c *cutter) take(slot uint32, r *index.Rect, least float32) {
	if span(r) > least {
		c.large = append(c.large, slot)
	} else {
		c.small = append(c.small, slot)
	}
}

func (c *cutter) takeBlock(b *index.Block, least float32) {
	root := b.Tree.Root().Box()
	inside := slices.ContainsFunc(c.windows, func(window index.Rect) bool { return window.Box().Covers(root) })
	for row := range b.Len {
		if b.Tree[0] != nil {
			if rect := &b.Tree[0][row]; c.meets(rect) {
				c.take(b.Slot(row), rect, least)
			}
		} else if inside {
			c.small = append(c.small, b.Slot(row))
		} else if rect := index.PointRect(b.Shapes().XY[row]); c.meets(&rect) {
			c.small = append(c.small, b.Slot(row))
		}
	}
}

// encode encodes the features found: all, if they fit the budget, and else an
// even sample. Large ones, which would be missed most, have first call on half of it.
func (c *cutter) encode(ctx context.Context, tile mvt.Tile, budget int) error {
	c.names, c.columns = c.names[:0], c.columns[:0]
	for _, field := range c.attributes {
		c.names, c.columns = append(c.names, c.view.Fields()[field].Name), append(c.columns, c.reader.Column(field))
	}
	c.cells = slices.Grow(c.cells[:0], len(c.columns))[:len(c.columns)]
	// Reading in order is quicker, so a tile that is likely to fit tries that first.
	for inOrder := c.found()*likelySize <= budget; ; inOrder = false {
		c.encoder.Reset(tile, c.name, c.names)
		c.kept = 0
		large, small := newDealer(c.large, inOrder), newDealer(c.small, inOrder)
		c.fill(ctx, &large, budget/2)
		c.fill(ctx, &small, budget)
		c.fill(ctx, &large, budget)
		if c.kept == c.found() || !inOrder {
			return ctx.Err()
		}
	}
}

// fill adds features until the tile passes a size.
func (c *cutter) fill(ctx context.Context, d *dealer, size int) {
	gids, shapes := c.reader.Column(0), c.reader.Column(c.geometry)
	for c.encoder.Size() <= size && (c.kept%1024 != 1023 || ctx.Err() == nil) {
		slot, ok := d.next()
		if !ok {
			return
		}
		c.kept++
		column, row := shapes.At(slot)
		g := column.Shapes.At(row)
		if !c.toLonLat.Identity() {
			if c.convert(g) != nil { // it is not on the Earth, so it is on no tile
				continue
			}
			g = c.lonLat
		}
		for i, values := range c.columns {
			c.cells[i].Column, c.cells[i].Row = values.At(slot)
		}
		column, row = gids.At(slot)
		c.encoder.Add(column.Ints[row], &g, c.cells)
	}
}

func (c *cutter) convert(g sdo.Geometry) error {
	c.lonLat.Set(&g)
	return c.toLonLat.Densified(&c.lonLat, &c.lonLat)
}

// dealer deals slots in order, or else in the order of their places with the
// bits reversed: 0, ½, ¼, ¾, ⅛ and so on of the way along. Wherever that stops,
// what it has dealt is spread evenly along the Hilbert curve, and so over the map.
type dealer struct {
	slots   []uint32
	turn    uint64
	width   int
	inOrder bool
}

func newDealer(slots []uint32, inOrder bool) dealer {
	return dealer{slots: slots, width: bits.Len(uint(len(slots))), inOrder: inOrder}
}

func (d *dealer) next() (slot uint32, ok bool) {
	for d.turn < 1<<d.width {
		place := d.turn
		if d.turn++; !d.inOrder {
			place = bits.Reverse64(place) >> (64 - d.width)
		}
		if place < uint64(len(d.slots)) {
			return d.slots[place], true
		} else if d.inOrder {
			break
		}
	}
	return 0, false
}
