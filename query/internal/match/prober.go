package match

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"cartouche/filter"
	"cartouche/filter/ground"
	"cartouche/index"
	"cartouche/sdo"
)

// prober is one goroutine's part of a Matcher. It allocates nothing for a pair.
type prober struct {
	*Matcher
	probes, reader *index.Reader // of the probe view and of the targets
	tester         filter.Tester
	counts         Counts
	step           *time.Duration // that is being timed
	since          time.Time

	block    *index.Block
	from, to int // the block's leaves that are this task's
	entries  []index.Entry
	near     []target
	byGID    bool // near is in that order, and so then is every list of candidates
	// levels has the candidates of the node being visited at each level.
	levels [16][]candidate
	// groups has those of the node's group of siblings.
	groups [16][]candidate
	own    filter.Shape
	shapes shapeCache[filter.Shape, *filter.Shape]
	// These serve a match by distance. Otherwise measurer is nil.
	measurer *measurer
	margins  margins // for the node of level 2 that is being visited, if any
	grounds  shapeCache[ground.Shape, *ground.Shape]

	ctx             context.Context
	probed, matched []uint32
	selections      []selection
	emit            Emit
	err             error
}

func (m *Matcher) newProber() *prober {
	p := &prober{Matcher: m, reader: m.Targets.NewReader()}
	if m.Probes != nil {
		p.probes = m.Probes.NewReader()
	}
	p.shapes.open(m.Targets, p.reader, &m.prepared)
	if m.Within != nil {
		p.measurer = m.Within.newMeasurer(m.Targets)
		p.grounds.open(m.Targets, p.reader, &m.measured)
	}
	return p
}

// target is a feature near the block.
type target struct {
	slot        uint32
	atPoint     [3]bool // by filter.Location
	located     bool    // atPoint is set
	sized, area bool    // area is set
	matched     bool
	shape       *filter.Shape
	ground      *ground.Shape
}

// candidate is a target that may match something below a node.
type candidate struct {
	rect   index.Rect
	target uint32
	inside bool // the node lies within the target's interior tiles, or all within the distance of it
}

// run matches the given part of each block.
func (p *prober) run(ctx context.Context, blocks []int, part, parts int, emit Emit) error {
	defer p.clock(&p.counts.Primary)()
	p.ctx, p.emit, p.err = ctx, emit, nil
	for _, number := range blocks {
		if parts == 1 && !p.everyPair && !p.search(p.Probes.BlockRect(number)) {
			continue // without touching the block
		}
		p.block = p.probes.Block(number)
		leaves := p.block.Tree[1]
		p.from, p.to = len(leaves)*part/parts, len(leaves)*(part+1)/parts
		if p.from == p.to {
			continue
		}
		top := len(p.block.Tree) - 1
		if p.everyPair {
			p.tryEveryPair()
		} else if parts == 1 || p.search(index.UnionOf(leaves[p.from:p.to])) {
			p.descend(top, 0, p.candidates(top))
		}
	}
	p.flush()
	return p.err
}

// clock charges the time until its result is called to a step, and not to the
// one that it interrupts.
func (p *prober) clock(step *time.Duration) func() {
	if !p.Timed {
		return func() {}
	}
	outer := p.step
	p.switchTo(step)
	return func() { p.switchTo(outer) }
}

func (p *prober) switchTo(step *time.Duration) {
	now := time.Now()
	if p.step != nil {
		*p.step += now.Sub(p.since)
	}
	p.step, p.since = step, now
}

func (p *prober) search(rect index.Rect) bool { return p.searchUpTo(rect, math.MaxInt) }

// searchUpTo finds the entries near a rectangle, but may stop once it has more than most.
func (p *prober) searchUpTo(rect index.Rect, most int) bool {
	if p.measurer != nil {
		rect = p.measurer.around(rect.Box())
	}
	p.entries = p.reader.SearchUpTo(rect, p.entries[:0], most)
	return len(p.entries) > 0
}

// candidates makes the entries the targets of the block.
func (p *prober) candidates(level int) []candidate {
	list := p.levels[level][:0]
	p.near = p.near[:0]
	p.shapes.clear()
	p.grounds.clear()
	// Where they are few, sorting them once costs less than sorting the matches of each row.
	p.byGID = len(p.entries) <= min(1<<(4*level), p.block.Len)/8
	if p.byGID && len(p.entries) > 1 {
		slices.SortFunc(p.entries, func(a, b index.Entry) int { return cmp.Compare(p.reader.GID(a.Slot), p.reader.GID(b.Slot)) })
	}
	for i, entry := range p.entries {
		list = append(list, candidate{rect: entry.Rect, target: uint32(i)})
		p.near = append(p.near, target{slot: entry.Slot})
	}
	p.levels[level] = list
	return list
}

func (p *prober) shapeOf(t *target) *filter.Shape {
	if t.shape != nil {
		return t.shape
	}
	return p.shapes.take(t.slot, &t.shape)
}

// descend visits a node, given the candidates that meet it.
func (p *prober) descend(level, node int, list []candidate) {
	if level == 1 {
		p.testRows(node*index.Fanout, min(node*index.Fanout+index.Fanout, p.block.Len), list)
		return
	}
	if p.measurer != nil && level == 2 {
		p.margins = p.measurer.marginsIn(p.block.Tree[level][node])
		defer func() { p.margins.ok = false }()
	}
	children, shift := p.block.Tree[level-1], 4*(level-2) // from a child to its first leaf
	last := min(node*index.Fanout+index.Fanout, len(children), (p.to-1)>>shift+1)
	first, near := max(node*index.Fanout, p.from>>shift), list
	for child := first; child < last && p.err == nil; child++ {
		if (child-first)%groupSize == 0 {
			near = p.nearGroup(level-1, children[child:last], list)
		}
		rect := children[child]
		if p.margins.ok {
			rect = p.margins.around(rect)
		} else if p.measurer != nil {
			rect = p.measurer.around(rect.Box())
		}
		narrowed := narrow(&p.levels[level-1], &rect, near)
		if p.measurer != nil && !p.PrimaryOnly {
			p.measurer.markWithin(children[child].Box(), narrowed)
		}
		narrowed = p.classify(&rect, narrowed)
		if len(narrowed) > 0 {
			p.descend(level-1, child, narrowed)
		}
	}
}

// groupSize siblings share one pass over a long list of candidates.
const groupSize = 4

// nearGroup returns at least the candidates that are near the first groupSize of some siblings.
func (p *prober) nearGroup(level int, siblings []index.Rect, list []candidate) []candidate {
	if len(list) < 3*groupSize || len(siblings) == 1 || p.measurer != nil && !p.margins.ok {
		return list
	}
	rect := index.UnionOf(siblings[:min(groupSize, len(siblings))])
	if p.margins.ok {
		rect = p.margins.around(rect)
	}
	return narrow(&p.groups[level], &rect, list)
}

// narrow returns the candidates that meet rect, in some room.
func narrow(room *[]candidate, rect *index.Rect, list []candidate) []candidate {
	if cap(*room) < len(list) {
		*room = make([]candidate, 2*len(list))
	}
	narrowed, n, r := (*room)[:len(list)], 0, *rect
	for i := range list {
		narrowed[n] = list[i]
		n += list[i].rect.Meets(&r)
	}
	return narrowed[:n]
}

// classify lets the tiles of each target that is larger than rect settle all
// that lies in rect at once. It returns the candidates that are left.
func (p *prober) classify(rect *index.Rect, list []candidate) []candidate {
	if p.PrimaryOnly {
		return list
	}
	width, height, kept := rect.MaxX-rect.MinX, rect.MaxY-rect.MinY, 0
	for _, c := range list {
		if p.OnceByTarget && p.near[c.target].matched {
			continue
		}
		larger := c.rect.MaxX-c.rect.MinX > 2*width && c.rect.MaxY-c.rect.MinY > 2*height
		if !c.inside && larger && (p.measurer == nil || p.isArea(&p.near[c.target])) {
			cover := p.shapeOf(&p.near[c.target]).Classify(rect.Box())
			c.inside = cover == filter.Inside && p.insideKnown
			if cover == filter.Outside || c.inside && !p.insideHolds {
				continue
			}
		}
		list[kept] = c
		kept++
	}
	return list[:kept]
}

func (p *prober) testRows(from, to int, list []candidate) {
	if p.Timed {
		defer p.clock(&p.counts.Secondary)()
	}
	switch points := p.block.Tree[0] == nil; {
	case points && len(list) == 1 && list[0].inside && p.Keep == nil:
		t := &p.near[list[0].target]
		t.matched = true
		for row := from; row < to; row++ {
			p.probed, p.matched = append(p.probed, p.block.Slot(row)), append(p.matched, t.slot)
		}
		p.counts.Candidates += int64(to - from)
		p.counts.Accepted += int64(to - from)
		p.finish(from, len(p.matched))
	case points && !p.PrimaryOnly && p.measurer == nil:
		p.testPoints(from, to, list)
	default:
		near := list
		for row := from; row < to && p.err == nil; row++ {
			if !points && (row-from)%groupSize == 0 {
				near = p.nearGroup(0, p.block.Tree[0][row:to], list)
			}
			if p.takesPart(row) {
				p.testShape(row, near)
			}
		}
	}
}

func (p *prober) takesPart(row int) bool { return p.Keep == nil || p.Keep.Has(p.block.Slot(row)) }

func (p *prober) testShape(row int, list []candidate) {
	var rect index.Rect
	if rects := p.block.Tree[0]; rects != nil {
		rect = rects[row]
	} else if point := p.block.Shapes().XY[row]; p.margins.ok {
		rect = nearestRect(point)
	} else {
		rect = index.PointRect(point)
	}
	if p.margins.ok {
		rect = p.margins.around(rect)
	} else if p.measurer != nil { // the exact box, whose chart then serves the tests too
		rect = p.measurer.around(sdo.BoxOf(p.block.Shapes().Vertices(row)))
	}
	list = narrow(&p.levels[0], &rect, list)
	if len(list) == 0 || rect.IsEmpty() {
		return
	}
	p.counts.Candidates += int64(len(list))
	first, ready, slot := len(p.matched), false, p.block.Slot(row)
	for _, c := range p.classify(&rect, list) {
		t := &p.near[c.target]
		if c.inside || p.meetsItself && t.slot == slot && !p.PrimaryOnly {
			p.counts.Accepted++
		} else if !p.PrimaryOnly {
			holds, known := p.recent.recall(slot, t.slot)
			if !known {
				if !ready {
					p.prepare(row)
					ready = true
				}
				holds = p.test(t)
				p.recent.keep(slot, t.slot, holds)
			} else {
				p.counts.recalled(holds)
			}
			if !holds {
				continue
			}
		}
		p.matched, t.matched = append(p.matched, t.slot), true
		if p.OnceByProbe {
			break
		}
	}
	if len(p.matched) > first {
		p.finish(row, first)
	}
}

// prepare makes a row the one that test takes.
func (p *prober) prepare(row int) {
	if g := p.block.Shapes().At(row); p.measurer != nil {
		p.measurer.own.Reset(g)
	} else {
		p.own.Reset(g)
	}
}

// isArea reports whether a target has an area. The tiles of any other settle less
// of a distance than they cost.
func (p *prober) isArea(t *target) bool {
	if !t.sized {
		g := p.reader.Geometry(t.slot)
		t.sized, t.area = true, g.Dimension() == 2
	}
	return t.area
}

func (p *prober) isWithin(t *target) bool {
	shape := t.ground
	if shape == nil {
		shape = p.grounds.take(t.slot, &t.ground)
	}
	return p.measurer.Within(&p.measurer.own, shape, p.measurer.limit)
}

// test runs the secondary filter on the prepared row and a target.
func (p *prober) test(t *target) bool {
	p.counts.Tested++
	if p.counts.Tested%1024 == 0 && p.err == nil {
		p.err = p.ctx.Err()
	}
	if p.measurer == nil && !p.tester.Holds(p.Relation, &p.own, p.shapeOf(t)) {
		return false
	}
	if p.measurer != nil && !p.isWithin(t) {
		return false
	}
	p.counts.Passed++
	return true
}

// tryEveryPair serves relations like disjoint. As in SQL, a null geometry has no
// relation to anything.
func (p *prober) tryEveryPair() {
	defer p.clock(&p.counts.Secondary)()
	if p.near == nil {
		for slots := range p.Targets.ByGID(math.MinInt64, nil, batchPairs) {
			for _, slot := range slots {
				if g := p.reader.Geometry(slot); !g.IsNull() {
					p.near = append(p.near, target{slot: slot})
				}
			}
		}
	}
	for row := p.from * index.Fanout; row < min(p.to*index.Fanout, p.block.Len) && p.err == nil; row++ {
		g := p.block.Shapes().At(row)
		if g.IsNull() || !p.takesPart(row) {
			continue
		}
		p.own.Reset(g)
		p.counts.Candidates += int64(len(p.near))
		for i := range p.near {
			if p.test(&p.near[i]) {
				p.matched = append(p.matched, p.near[i].slot)
				if p.OnceByProbe {
					break
				}
			}
		}
		p.finish(row, len(p.matched))
	}
}

// finish pairs a row with the targets matched for it, and sorts those from first on.
func (p *prober) finish(row, first int) {
	if len(p.matched)-first > 1 && !p.byGID {
		p.reader.SortByGID(p.matched[first:])
	}
	for slot := p.block.Slot(row); len(p.probed) < len(p.matched); {
		p.probed = append(p.probed, slot)
	}
	p.flushIfFull()
}

func (p *prober) flushIfFull() {
	if len(p.matched) >= 2*batchPairs {
		p.flush()
	}
}

// flush passes on the pairs so far. A row's pairs stay together.
func (p *prober) flush() {
	if len(p.matched) > 0 && p.err == nil {
		defer p.clock(nil)()
		p.err = p.emit(p.probed, p.matched)
	}
	p.probed, p.matched = p.probed[:0], p.matched[:0]
}
