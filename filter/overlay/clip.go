package overlay

import (
	"cmp"
	"iter"
	"slices"

	"cartouche/filter/internal/edges"
	"cartouche/filter/internal/segments"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

// A line is followed by two others, infinitely near on its left and right.
// Overlay.sides lists the polygons that each is in. The line is in an area, or
// on its border, if either is. So no rounded point is ever tested.
const (
	left = iota
	right
)

// event is a place on a segment where one side enters or leaves a polygon, or
// where a stretch shared with another segment begins or ends.
type event struct {
	at    sdo.Point
	along float64
	owner int32
	side  uint8
}

func (o *Overlay) toggle(side uint8, owner int32) {
	if i := slices.Index(o.sides[side], owner); i >= 0 {
		o.sides[side] = slices.Delete(o.sides[side], i, i+1)
	} else {
		o.sides[side] = append(o.sides[side], owner)
	}
}

func (o *Overlay) covered() bool { return len(o.sides[left])+len(o.sides[right]) > 0 }

// locate sets the sides for the start of the segment pq.
func (o *Overlay) locate(area *segments.Tree, p, q sdo.Point, onBorder bool) {
	o.sides[left], o.sides[right] = o.sides[left][:0], o.sides[right][:0]
	for side := uint8(left); side == left || side == right && onBorder; side++ {
		o.found = edges.Crossed(area, o.found, edges.Probe{From: p, Towards: q, Right: side == right})
		o.watch.Spend(len(o.found))
		for _, s := range o.found {
			o.toggle(side, s.Owner)
		}
	}
	if !onBorder {
		o.sides[right] = append(o.sides[right], o.sides[left]...)
	}
}

// cutter is what lines are clipped by. The owner of a segment of an area is its polygon.
type cutter struct {
	*segments.Tree
	holds int
}

// What the tree of a cutter holds. The first two are their dimensions.
const (
	lines = iota + 1
	areas
	earlierLines // the very lines that are clipped, of which only earlier segments count
)

// clip adds the stretches of the paths of g that are, or are not, within other.
// They keep their direction.
func (o *Overlay) clip(dst, g *sdo.Geometry, other cutter, within bool) {
	from := 0
	for _, xy := range g.Paths() {
		o.sides[left], o.sides[right] = o.sides[left][:0], o.sides[right][:0]
		if other.Meets(sdo.BoxOf(xy)) {
			o.clipPath(dst, g, from, from+len(xy), other, within)
		} else {
			if other.holds == areas {
				o.locate(other.Tree, xy[0], xy[0], false)
			}
			if o.covered() == within {
				edges.AddRange(dst, g, sdo.KindLineString, from, from+len(xy))
			}
		}
		from += len(xy)
	}
}

// clipWithin is clip for the stretches within other. Of a large part it looks only
// at what is near.
func (o *Overlay) clipWithin(dst *sdo.Geometry, p *part, other cutter) {
	if len(p.XY) < largePart {
		o.clip(dst, &p.Geometry, other, true)
		return
	}
	for from, to := range o.stretchesNear(p, other.Box) {
		o.sides[left], o.sides[right] = o.sides[left][:0], o.sides[right][:0]
		o.clipPath(dst, &p.Geometry, from, to, other, true)
	}
}

// stretchesNear yields, in order, ranges of a part's vertices that hold all its
// segments in a box.
func (o *Overlay) stretchesNear(p *part, box sdo.Box) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		o.near = p.exact().Tree().Search(o.near, box)
		slices.SortFunc(o.near, func(s, t segments.Segment) int { return cmp.Compare(s.At, t.At) })
		for rest := o.near; len(rest) > 0; {
			n := 1
			for n < len(rest) && rest[n].At == rest[n-1].At+1 {
				n++
			}
			if !yield(int(rest[0].At), int(rest[n-1].At)+2) {
				return
			}
			rest = rest[n:]
		}
	}
}

// meet calls visit for each segment of a part, by its first vertex, that meets one of a tree's.
func (o *Overlay) meet(p *part, tree *segments.Tree, visit func(i int, how edges.Contact, from, to sdo.Point)) {
	for from, to := range o.stretchesNear(p, tree.Box) {
		for i := from; i < to-1; i++ {
			start, end := p.XY[i], p.XY[i+1]
			o.found = tree.Search(o.found, segments.Box(start, end))
			o.watch.Spend(1 + len(o.found))
			for _, s := range o.found {
				a, b := tree.Ends(s)
				if how, first, last := edges.Meet(start, end, a, b); how != edges.Apart {
					visit(i, how, first, last)
				}
			}
		}
	}
}

// addContacts adds each point where the paths of a part meet a tree's.
func (o *Overlay) addContacts(dst *sdo.Geometry, p *part, tree *segments.Tree) {
	o.events = o.events[:0]
	o.meet(p, tree, func(i int, _ edges.Contact, at, _ sdo.Point) {
		o.events = append(o.events, event{at: at, along: edges.Along(p.XY[i], p.XY[i+1], at), owner: int32(i)})
	})
	slices.SortStableFunc(o.events, func(e, f event) int { return edges.Compare(e.at, f.at) })
	for _, e := range slices.CompactFunc(o.events, func(e, f event) bool { return e.at == f.at }) {
		dst.AddPath(sdo.KindPoint)
		edges.AddVertex(dst, &p.Geometry, e.at, int(e.owner), e.along)
	}
}

func (o *Overlay) clipPath(dst, g *sdo.Geometry, from, to int, other cutter, within bool) {
	located, drawing := false, false
	for i := from; i < to-1; i++ {
		if (i-from)%segments.RunLength == 0 { // one search serves a run of segments
			o.beside = other.Search(o.beside, sdo.BoxOf(g.XY[i:min(i+segments.RunLength+1, to)]))
		}
		p, q := g.XY[i], g.XY[i+1]
		if p == q {
			if drawing {
				edges.AddVertex(dst, g, q, i, 1)
			}
			continue
		}
		o.found, o.events = o.found[:0], o.events[:0]
		box := segments.Box(p, q)
		for _, s := range o.beside {
			if segments.Box(other.Ends(s)).Intersects(box) {
				o.found = append(o.found, s)
			}
		}
		o.watch.Spend(1 + len(o.beside))
		if other.holds != areas {
			o.findOverlaps(other, i, p, q)
		} else if onBorder := o.findCrossings(other.Tree, p, q); onBorder || !located {
			o.locate(other.Tree, p, q, onBorder)
			located = true
		}
		// Rounding keeps the order of each ordinate, so the longer one orders the events.
		wide := max(q.X-p.X, p.X-q.X) >= max(q.Y-p.Y, p.Y-q.Y)
		for k := range o.events {
			e := &o.events[k]
			e.along = (e.at.Y - p.Y) / (q.Y - p.Y)
			if wide {
				e.along = (e.at.X - p.X) / (q.X - p.X)
			}
		}
		slices.SortFunc(o.events, func(e, f event) int { return cmp.Compare(e.along, f.along) })
		last := event{at: p}
		stretchTo := func(next event) {
			if next.at == last.at {
				return
			}
			wanted := o.covered() == within
			if wanted && !drawing {
				dst.AddPath(sdo.KindLineString)
				edges.AddVertex(dst, g, last.at, i, last.along)
			}
			drawing, last = wanted, next
			if wanted {
				edges.AddVertex(dst, g, next.at, i, next.along)
			}
		}
		for _, e := range o.events {
			stretchTo(e)
			o.toggle(e.side, e.owner)
		}
		stretchTo(event{at: q, along: 1})
	}
}

// findCrossings makes events of the segments found, and reports whether p is on one.
func (o *Overlay) findCrossings(area *segments.Tree, p, q sdo.Point) (onBorder bool) {
	for _, s := range o.found {
		a, b := area.Ends(s)
		how, at, _ := edges.Meet(p, q, a, b)
		if how == edges.Apart {
			continue
		}
		if how != edges.Cross && (at == p || at == q) || how == edges.Overlap {
			onBorder = onBorder || at == p
			continue
		}
		sideA, sideB, polygon := planar.Orient(p, q, a), planar.Orient(p, q, b), s.Owner
		if sideA > 0 != (sideB > 0) {
			o.events = append(o.events, event{at: at, owner: polygon, side: left})
		}
		if sideA < 0 != (sideB < 0) {
			o.events = append(o.events, event{at: at, owner: polygon, side: right})
		}
	}
	return onBorder
}

func (o *Overlay) findOverlaps(other cutter, at int, p, q sdo.Point) {
	for _, s := range o.found {
		if other.holds == earlierLines && int(s.At) >= at {
			continue
		}
		a, b := other.Ends(s)
		if how, from, to := edges.Meet(p, q, a, b); how == edges.Overlap {
			o.events = append(o.events, event{at: from, owner: s.At}, event{at: to, owner: s.At})
		}
	}
}
