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
	placement
	geometry   int
	attributes []int

	boxes []sdo.Box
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

// use points the cutter at a view, which costs nothing if it is the last one.
func (c *cutter) use(l *live.Layer, view *index.View) error {
	if c.view == view {
		return nil
	}
	placed, err := placementOf(l, view)
	if err == nil {
		c.name, c.view, c.reader, c.placement = l.Name, view, view.NewReader(), placed
		c.geometry = sdo.Schema{Fields: view.Fields()}.Geometry()
	}
	return err
}

func (c *cutter) found() int { return len(c.large) + len(c.small) }

// locate finds the boxes to look up for a tile, and returns a bound on the features in them.
func (c *cutter) locate(tile mvt.Tile) (features int) {
	c.boxes = c.lookup.AppendBoxes(c.boxes[:0], tile.Box())
	return c.view.BlocksNear(c.boxes) * index.BlockRows
}

// find lists the features whose rectangles meet the boxes.
func (c *cutter) find() {
	c.large, c.small = c.large[:0], c.small[:0]
	var least float32
	for _, box := range c.boxes {
		least = max(least, span(index.RectOf(box))/largeShare)
	}
	for entries := range c.reader.Near(c.boxes) {
		for _, entry := range entries {
			if span(entry.Rect) > least {
				c.large = append(c.large, entry.Slot)
			} else {
				c.small = append(c.small, entry.Slot)
			}
		}
	}
}

func span(r index.Rect) float32 { return max(r.MaxX-r.MinX, r.MaxY-r.MinY) }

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
		large, small := newSampler(c.large, inOrder), newSampler(c.small, inOrder)
		c.fill(ctx, &large, budget/2)
		c.fill(ctx, &small, budget)
		c.fill(ctx, &large, budget)
		if c.kept == c.found() || !inOrder {
			return ctx.Err()
		}
	}
}

// fill adds features until the tile passes a size.
func (c *cutter) fill(ctx context.Context, slots *sampler, size int) {
	gids, shapes := c.reader.Column(0), c.reader.Column(c.geometry)
	for c.encoder.Size() <= size && (c.kept%1024 != 1023 || ctx.Err() == nil) {
		slot, ok := slots.next()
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

// sampler gives slots in order, or else in the order of their places with the
// bits reversed: 0, ½, ¼, ¾, ⅛ and so on of the way along. Wherever that stops,
// what it has given is spread evenly along the Hilbert curve, and so over the map.
type sampler struct {
	slots   []uint32
	step    uint64
	width   int
	inOrder bool
}

func newSampler(slots []uint32, inOrder bool) sampler {
	return sampler{slots: slots, width: bits.Len(uint(len(slots))), inOrder: inOrder}
}

func (s *sampler) next() (slot uint32, ok bool) {
	for s.step < 1<<s.width {
		place := s.step
		s.step++
		if !s.inOrder {
			place = bits.Reverse64(place) >> (64 - s.width)
		}
		if place < uint64(len(s.slots)) {
			return s.slots[place], true
		} else if s.inOrder {
			break
		}
	}
	return 0, false
}
