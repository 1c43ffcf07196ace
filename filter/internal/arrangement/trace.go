package arrangement

import (
	"slices"

	"cartouche/filter/internal/edges"
	"cartouche/sdo"
)

// tracer is the memory for making polygons of faces.
type tracer struct {
	labels  []int32
	regions edges.Sets
	traced  []bool
	onWalk  []int32 // for each node: its place in walk, plus one
	walk    []int32
	loopXY  []sdo.Point
	loops   []loop
	first   []int32 // for each region: its first loop
}

// loop is a ring of the result: the vertices loopXY[from:to].
type loop struct {
	from, to     int32
	region, next int32 // next is another loop of that region
}

// Trace makes a polygon of each region: a set of faces of one label that are connected
// across edges. It adds it, as loose paths, to the geometry that into gives for the
// label. Faces with a negative label, as face 0 must have, are left out.
func (r *Arrangement) Trace(labels []int32, into func(label int32) *sdo.Geometry) {
	r.labels = labels
	r.regions.Reset(len(r.Faces))
	for h := int32(0); int(h) < len(r.halves); h += 2 {
		r.watch.Spend(1)
		left, right := r.halves[h].face, r.halves[h+1].face
		if r.stands(h) && labels[left] >= 0 && labels[left] == labels[right] {
			r.regions.Join(left, right)
		}
	}
	r.traced, r.onWalk = filled(r.traced, len(r.halves), false), filled(r.onWalk, len(r.nodes), 0)
	r.loopXY, r.loops = resized(r.loopXY, len(r.noded))[:0], r.loops[:0]
	for h := range int32(len(r.halves)) {
		r.watch.Spend(1)
		if !r.traced[h] && r.stands(h) && r.bounds(h) {
			r.follow(h)
		}
	}
	r.first = filled(r.first, len(r.Faces), unknown)
	for i := int32(len(r.loops)) - 1; i >= 0; i-- {
		l := &r.loops[i]
		l.next, r.first[l.region] = r.first[l.region], i
	}
	for i, l := range r.loops {
		if r.first[l.region] == int32(i) {
			r.addPolygon(into(labels[l.region]), int32(i))
		}
	}
}

// bounds reports whether a half has a region on its left that is not on its right.
func (r *Arrangement) bounds(h int32) bool {
	label := r.labels[r.halves[h].face]
	return label >= 0 && label != r.labels[r.halves[h^1].face]
}

// follow walks the border of a region. Wherever it returns to a node it closes a
// loop, so that no ring touches itself.
func (r *Arrangement) follow(h int32) {
	region := r.regions.Find(r.halves[h].face)
	for r.walk = r.walk[:0]; !r.traced[h]; {
		r.watch.Spend(1)
		r.traced[h], r.walk = true, append(r.walk, h)
		r.onWalk[r.halves[h].node] = int32(len(r.walk))
		h = r.halves[h^1].clockwise
		for !r.bounds(h) {
			h = r.halves[h].clockwise
		}
		if start := r.onWalk[r.halves[h].node] - 1; start >= 0 {
			r.addLoop(r.walk[start:], region)
			r.walk = r.walk[:start]
		}
	}
}

func (r *Arrangement) addLoop(halves []int32, region int32) {
	from := len(r.loopXY)
	for _, h := range halves {
		r.onWalk[r.halves[h].node] = 0
		c, at := &r.chains[h/2], len(r.loopXY)
		r.watch.Spend(int(c.to - c.from))
		r.loopXY = append(r.loopXY, r.noded[c.from+h&1:c.to+h&1]...)
		if h&1 != 0 {
			slices.Reverse(r.loopXY[at:])
		}
	}
	r.loopXY = append(r.loopXY, r.loopXY[from])
	r.loops = append(r.loops, loop{from: int32(from), to: int32(len(r.loopXY)), region: region})
}

// addPolygon adds the loops of a region. Just one goes round it, and the others are holes.
func (r *Arrangement) addPolygon(dst *sdo.Geometry, first int32) {
	vertices := func(i int32) []sdo.Point { return r.loopXY[r.loops[i].from:r.loops[i].to] }
	shell := first
	for r.loops[shell].next != unknown && !edges.CounterClockwise(vertices(shell)) {
		shell = r.loops[shell].next
	}
	addRing(dst, sdo.KindPolygon, vertices(shell), false)
	for i := first; i != unknown; i = r.loops[i].next {
		r.watch.Spend(len(vertices(i)))
		if i != shell {
			addRing(dst, sdo.KindHole, vertices(i), false)
		}
	}
}

// addRing adds a closed ring, from its least vertex on.
func addRing(dst *sdo.Geometry, kind sdo.Kind, ring []sdo.Point, reversed bool) {
	least, first := edges.Least(ring), len(dst.XY)
	if cap(dst.XY)-first < len(ring) {
		dst.XY = append(make([]sdo.Point, 0, 2*first+len(ring)), dst.XY...)
	}
	dst.Elements = append(dst.Elements, sdo.Element{Kind: kind, N: uint32(len(ring))})
	dst.XY = append(append(dst.XY, ring[least:]...), ring[1:least+1]...)
	if reversed {
		slices.Reverse(dst.XY[first:])
	}
}
