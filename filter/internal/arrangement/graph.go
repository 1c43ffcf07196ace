package arrangement

import (
	"math"
	"math/bits"
	"slices"

	"cartouche/filter/internal/edges"
	"cartouche/filter/internal/segments"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

// graph is the rounded rings, cut into chains that meet only at nodes.
type graph struct {
	noded  []sdo.Point
	chains []chain
	halves []half
	// around has the halves node by node, counter-clockwise, and nodeEnds says where
	// those of each node end.
	around, nodeEnds []int32
	nodes            []sdo.Point
	table            []int32 // a hash table of the nodes
}

// chain is the vertices noded[from:to+1]. Where several run along one segment, the
// first stands for all.
type chain struct {
	from, to int32
	ring     int32
	// same is the half of the standing chain that runs as this one does.
	same int32
	// weight is how much the winding number on its left exceeds that on its right.
	weight int64
}

// half is one direction of a chain. Its number is twice the chain's, plus one if it
// runs backwards.
type half struct {
	node      int32 // where it starts
	clockwise int32 // the next half that leaves that node
	face      int32 // on its left
}

// stands reports whether a half belongs to a chain that no other stands for.
func (g *graph) stands(h int32) bool { return g.chains[h/2].same == h&^1 }

// towards returns the second vertex of a half.
func (g *graph) towards(h int32) sdo.Point {
	c := &g.chains[h/2]
	if h&1 == 0 {
		return g.noded[c.from+1]
	}
	return g.noded[c.to-1]
}

// cutChains writes the rings with their stops, and cuts them at each junction.
func (r *Arrangement) cutChains() {
	junctions := len(r.rings) + len(r.ordered)
	for _, junction := range r.junction {
		junctions += int(segments.Bit(junction))
	}
	r.noded, r.chains = resized(r.noded, len(r.xy)+len(r.ordered))[:0], resized(r.chains, junctions)[:0]
	next := int32(0) // the next stop
	for i := range r.rings {
		ring := &r.rings[i]
		first, start := int32(len(r.noded)), int32(len(r.noded))
		cut := func(at int32) {
			if at > start {
				r.chains = append(r.chains, chain{start, at, int32(i), 2 * int32(len(r.chains)), ring.weight})
				start = at
			}
		}
		add := func(p sdo.Point, junction bool) {
			at := int32(len(r.noded))
			if at-first >= 2 && r.noded[at-2] == p { // the tip of a spike
				cut(at - 1)
			}
			r.noded = append(r.noded, p)
			if junction {
				cut(at)
			}
		}
		for v := ring.from; v < ring.to; v++ {
			add(r.xy[v], r.junction[v] || v == ring.to-1)
			for ; next < r.ends[v]; next++ {
				add(r.ordered[next].at, true)
			}
			r.watch.Spend(1)
		}
		ring.from, ring.to = first, int32(len(r.noded))
	}
}

// nodeAt returns the number of the node at a point, which it makes if need be.
func (g *graph) nodeAt(p sdo.Point) int32 {
	const golden = 0x9e3779b97f4a7c15
	high, low := bits.Mul64(math.Float64bits(p.X+0)^golden, math.Float64bits(p.Y+0)*golden^0x5851f42d4c957f2d)
	mask := uint64(len(g.table) - 1)
	for slot := ((high ^ low) * golden >> 32) & mask; ; slot = (slot + 1) & mask {
		switch node := g.table[slot] - 1; {
		case node < 0:
			g.nodes = append(g.nodes, p)
			g.table[slot] = int32(len(g.nodes))
			return int32(len(g.nodes) - 1)
		case g.nodes[node] == p:
			return node
		}
	}
}

// link orders the halves around each node.
func (r *Arrangement) link() {
	r.table = resized(r.table, 2<<bits.Len(uint(len(r.chains)+len(r.loose))))
	clear(r.table)
	r.nodes, r.halves = resized(r.nodes, len(r.chains))[:0], resized(r.halves, 2*len(r.chains))
	for i, c := range r.chains {
		r.watch.Spend(1)
		if i > 0 && r.chains[i-1].to == c.from {
			r.halves[2*i].node = r.halves[2*i-1].node
		} else {
			r.halves[2*i].node = r.nodeAt(r.noded[c.from])
		}
		r.halves[2*i+1].node = r.nodeAt(r.noded[c.to])
	}
	r.nodeEnds = resized(r.nodeEnds, len(r.nodes)+1)
	clear(r.nodeEnds)
	for _, h := range r.halves {
		r.watch.Spend(1)
		r.nodeEnds[h.node+1]++
	}
	for i := 1; i < len(r.nodeEnds); i++ {
		r.nodeEnds[i] += r.nodeEnds[i-1]
	}
	r.around = resized(r.around, len(r.halves))
	for i, h := range r.halves {
		r.watch.Spend(1)
		r.around[r.nodeEnds[h.node]] = int32(i)
		r.nodeEnds[h.node]++
	}
	from := int32(0)
	for node, to := range r.nodeEnds[:len(r.nodes)] {
		r.watch.Spend(int(to - from))
		r.linkNode(r.nodes[node], r.around[from:to])
		from = to
	}
}

// linkNode orders the halves that leave a point, from just past south. Those that
// leave it the same way are one segment, and their weights go to the first.
func (g *graph) linkNode(at sdo.Point, around []int32) {
	compare := func(h, k int32) int {
		p, q := g.towards(h), g.towards(k)
		if p == q {
			return int(h - k)
		}
		if sideP, sideQ := edges.Compare(p, at), edges.Compare(q, at); sideP != sideQ {
			return sideQ
		}
		return planar.Orient(at, q, p)
	}
	slices.SortFunc(around, compare)
	first, last := around[0], around[0]
	for _, h := range around[1:] {
		switch {
		case g.towards(h) != g.towards(last):
			g.halves[h].clockwise, last = last, h
		case h&1 == 0:
			c := &g.chains[h/2]
			c.same = last
			g.chains[last/2].weight += c.weight * (1 - 2*int64(segments.Bit(last&1 != 0)))
		}
	}
	g.halves[first].clockwise = last
}
