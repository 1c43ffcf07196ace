package match

import (
	"math/bits"
	"slices"

	"cartouche/index"
	"cartouche/sdo"
)

// selection is the points of a leaf that match a target, with a bit for each.
type selection struct{ points, slot uint32 }

// testPoints matches the plain points of a leaf, a target at a time.
func (p *prober) testPoints(from, to int, list []candidate) {
	if len(list) > batchPairs/index.Fanout && to-from > 1 { // or their pairs could be far more than a batch
		for row := from; row < to && p.err == nil; row++ {
			p.testPoints(row, row+1, list)
		}
		return
	}
	points := p.block.Shapes().XY[from:to]
	var rects [index.Fanout]index.Rect
	var open uint32
	for i, point := range points {
		rects[i] = nearestRect(point)
		if p.takesPart(from + i) {
			open |= 1 << i
		}
	}
	p.selections = p.selections[:0]
	for j := 0; j < len(list) && open != 0; j++ {
		selected := p.selectPoints(points, list[j].rect.Meeting(rects[:len(points)])&open, &list[j])
		if selected == 0 {
			continue
		}
		t := &p.near[list[j].target]
		p.selections, t.matched = append(p.selections, selection{selected, t.slot}), true
		if p.OnceByProbe {
			open &^= selected
		}
	}
	p.addSelections(from, to)
}

// selectPoints returns those of some points in a candidate's rectangle that match it.
func (p *prober) selectPoints(points []sdo.Point, among uint32, c *candidate) uint32 {
	count := int64(bits.OnesCount32(among))
	p.counts.Candidates += count
	if c.inside || among == 0 {
		p.counts.Accepted += count
		return among
	}
	t := &p.near[c.target]
	shape := p.shapeOf(t)
	if !t.located {
		t.atPoint, t.located = p.Relation.AtPoint(shape), true
	}
	selected := shape.Select(points, among, t.atPoint)
	p.counts.Tested += count
	p.counts.Passed += int64(bits.OnesCount32(selected))
	return selected
}

// addSelections turns the selections into pairs, row by row.
func (p *prober) addSelections(from, to int) {
	n, room := len(p.matched), (to-from)*len(p.selections)
	probed, matched := slices.Grow(p.probed, room)[:n+room], slices.Grow(p.matched, room)[:n+room]
	for i := range to - from {
		first, slot := n, p.block.Slot(from+i)
		for _, s := range p.selections {
			probed[n], matched[n] = slot, s.slot
			n += int(s.points >> i & 1)
		}
		if !p.byGID && n-first > 1 {
			p.reader.SortByGID(matched[first:n])
		}
	}
	p.probed, p.matched = probed[:n], matched[:n]
	p.flushIfFull()
}

// nearestRect rounds a point to 32 bits. That keeps order, so a point in a rectangle stays in it.
func nearestRect(p sdo.Point) index.Rect {
	return index.Rect{MinX: float32(p.X), MinY: float32(p.Y), MaxX: float32(p.X), MaxY: float32(p.Y)}
}
