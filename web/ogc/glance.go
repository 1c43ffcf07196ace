package ogc

import (
	"context"

	"cartouche/filter"
	"cartouche/index"
	"cartouche/sdo"
)

// A plain small box is the commonest request, and planning a query for it and
// sharing it out among cores would cost more than the answer. A glancer puts it
// to the same two filters on one goroutine, in memory that it keeps.
type glancer struct {
	view   *index.View
	reader *index.Reader
	// blocks has the rectangles of the view's blocks, and groups those of runs of them.
	blocks, groups []index.Rect
	// wraps says that features lie past 180°, which package query sees to.
	wraps bool

	entries         []index.Entry
	slots           []uint32
	window, feature filter.Shape
	tester          filter.Tester
	features        *sdo.Batch
}

const (
	groupBlocks = 32
	// A box is small if it meets no more blocks, and finds no more vertices, than these.
	glanceBlocks   = 16
	glanceVertices = 100_000
)

// glancer returns one for the caller alone, to be put back in c.glancers.
func (c *collection) glancer(ctx context.Context) (*glancer, error) {
	view, _, err := c.Layer.View(ctx, sdo.Need{})
	if err != nil {
		return nil, err
	}
	if g, ok := c.glancers.Get().(*glancer); ok && g.view == view {
		return g, nil
	}
	g := &glancer{view: view, reader: view.NewReader(), features: sdo.NewBatch(c.Schema.Fields)}
	if !c.HasGeometry() {
		return g, nil
	}
	g.wraps = c.own != nil && c.own.Geographic() && view.Extent().MaxX > 180
	for block := range view.Blocks() {
		if g.blocks = append(g.blocks, view.BlockRect(block)); (block+1)%groupBlocks == 0 || block+1 == view.Blocks() {
			g.groups = append(g.groups, index.UnionOf(g.blocks[block/groupBlocks*groupBlocks:]))
		}
	}
	return g, nil
}

func (g *glancer) isSmall(window index.Rect) bool {
	met := 0
	for group := range g.groups {
		if g.groups[group].Meets(&window) != 0 {
			for block := group * groupBlocks; block < min((group+1)*groupBlocks, len(g.blocks)); block++ {
				met += g.blocks[block].Meets(&window)
			}
		}
	}
	return met <= glanceBlocks
}

// glance returns the first page, which lasts until the glancer's next use, if
// the selection is a plain small box.
func (g *glancer) glance(c *collection, s *selection) (p page, ok bool) {
	if s.box == nil || s.conditions != nil || s.sort != "" || s.after != nil || s.offset > 0 || !s.boxIn.isStored() || !c.HasGeometry() {
		return p, false
	}
	box, rect := *s.box, index.RectOf(*s.box)
	if !isUpright(box) || g.wraps || box.MaxX > 180 && c.own != nil && c.own.Geographic() || !g.isSmall(rect) {
		return p, false
	}
	g.entries, g.slots = g.reader.Search(rect, g.entries[:0]), g.slots[:0]
	vertices, prepared := 0, false
	for _, entry := range g.entries {
		shape := g.reader.Geometry(entry.Slot)
		if vertices += len(shape.XY); vertices > glanceVertices {
			return p, false
		}
		if !box.Covers(entry.Rect.Box()) {
			if !prepared {
				g.window.Reset(box.Geometry())
				prepared = true
			}
			if g.feature.Reset(shape); !g.tester.Holds(filter.Intersects(), &g.feature, &g.window) {
				continue
			}
		}
		g.slots = append(g.slots, entry.Slot)
	}
	g.reader.SortByGID(g.slots)
	matched := int64(len(g.slots))
	return page{g.gather(g.slots[:min(matched, s.limit)]), c.own, matched, matched > s.limit}, true
}

// isUpright reports whether a box runs from its south-west to its north-east.
func isUpright(b sdo.Box) bool { return b.MinX <= b.MaxX && b.MinY <= b.MaxY }

func (g *glancer) gather(slots []uint32) *sdo.Batch {
	g.features.Reset()
	for i := range g.features.Columns {
		g.features.Columns[i].Gather(g.reader.Column(i), slots)
	}
	return g.features
}
