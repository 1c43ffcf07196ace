package linework

import (
	"slices"

	"cartouche/filter/internal/edges"
	"cartouche/sdo"
)

// network is lines that are linked only by their ends. A half is a line in one direction:
// twice its number, plus one if it runs backwards.
type network struct {
	watch   *edges.Watch
	g       *sdo.Geometry
	lines   []line
	nodes   []node
	numbers map[sdo.Point]int
}

type line struct {
	from, to int    // its vertices
	ends     [2]int // its nodes
	used     bool
}

type node struct {
	at      sdo.Point
	leaving []int // halves
	stop    bool  // no line is joined through it
}

// network leaves out points, and lines of no length.
func (w *Graph) network(g *sdo.Geometry) *network {
	n := &network{watch: &w.watch, g: g, numbers: map[sdo.Point]int{}}
	from := 0
	for _, xy := range g.Paths() {
		w.watch.Spend(1)
		if slices.ContainsFunc(xy, func(p sdo.Point) bool { return p != xy[0] }) {
			half := 2 * len(n.lines)
			ends := [2]int{n.leave(xy[0], half), n.leave(xy[len(xy)-1], half+1)}
			n.lines = append(n.lines, line{from: from, to: from + len(xy), ends: ends})
		}
		from += len(xy)
	}
	return n
}

// leave notes that a half leaves a point, and returns the node there.
func (n *network) leave(p sdo.Point, half int) int {
	number, found := n.numbers[p]
	if !found {
		number = len(n.nodes)
		n.numbers[p], n.nodes = number, append(n.nodes, node{at: p})
	}
	n.nodes[number].leaving = append(n.nodes[number].leaving, half)
	return number
}

// merge adds the joined lines to dst, as loose paths: those with ends by the place of the
// lesser, and then the loops.
func (n *network) merge(dst *sdo.Geometry, directed bool) {
	order := make([]*node, len(n.nodes))
	for i := range n.nodes {
		at := &n.nodes[i]
		at.stop = at.stop || len(at.leaving) != 2 || directed && at.leaving[0]&1 == at.leaving[1]&1
		order[i] = at
	}
	slices.SortFunc(order, func(a, b *node) int { return edges.Compare(a.at, b.at) })
	for _, stops := range [2]bool{true, false} {
		for _, at := range order {
			for _, half := range at.leaving {
				if at.stop == stops && !n.lines[half/2].used && (!directed || half&1 == 0) {
					n.addChain(dst, n.follow(half))
				}
			}
		}
	}
}

// follow returns the halves from one on, as far as a stop or a line that is used.
func (n *network) follow(half int) (chain []int) {
	for !n.lines[half/2].used {
		n.watch.Spend(1)
		n.lines[half/2].used, chain = true, append(chain, half)
		end := &n.nodes[n.lines[half/2].ends[1-half&1]]
		if end.stop {
			break
		}
		half = end.leaving[0] + end.leaving[1] - (half ^ 1)
	}
	return chain
}

func (n *network) addChain(dst *sdo.Geometry, chain []int) {
	backwards := 0
	for _, half := range chain {
		backwards += half & 1
	}
	turned := 0
	if 2*backwards > len(chain) {
		turned = 1
		slices.Reverse(chain)
	}
	first := len(dst.XY)
	dst.AddPath(sdo.KindLineString)
	for _, half := range chain {
		l := &n.lines[half/2]
		for k := range l.to - l.from {
			i := l.from + k
			if half&1 != turned {
				i = l.to - 1 - k
			}
			if p := n.g.XY[i]; len(dst.XY) == first || dst.XY[len(dst.XY)-1] != p {
				edges.AddVertex(dst, n.g, p, i, 0)
			}
		}
	}
}

// dropRepeats marks as used each line that has the vertices of an earlier one.
func (n *network) dropRepeats() {
	seen := map[string]bool{}
	var xy []sdo.Point
	for i := range n.lines {
		l := &n.lines[i]
		n.watch.Spend(l.to - l.from)
		xy = slices.Compact(append(xy[:0], n.g.XY[l.from:l.to]...))
		forwards := string(sdo.AppendPairs(nil, xy))
		slices.Reverse(xy)
		key := min(forwards, string(sdo.AppendPairs(nil, xy)))
		l.used, seen[key] = seen[key], true
	}
}

// dropDangles marks as used each line that has a loose end, until there is none.
func (n *network) dropDangles() {
	degrees := make([]int, len(n.nodes))
	for _, l := range n.lines {
		if !l.used {
			degrees[l.ends[0]]++
			degrees[l.ends[1]]++
		}
	}
	for at := range n.nodes {
		for degrees[at] == 1 {
			leaving := n.nodes[at].leaving
			n.watch.Spend(len(leaving))
			half := leaving[slices.IndexFunc(leaving, func(half int) bool { return !n.lines[half/2].used })]
			n.lines[half/2].used, degrees[at] = true, 0
			at = n.lines[half/2].ends[1-half&1]
			degrees[at]--
		}
	}
}

// cycles returns the lines that are not used, and how many faces they enclose if they meet
// only at their ends.
func (n *network) cycles() (lines sdo.Geometry, faces int) {
	var linked edges.Sets
	linked.Reset(len(n.nodes))
	for _, l := range n.lines {
		if l.used {
			continue
		}
		lines.AddPath(sdo.KindLineString, n.g.XY[l.from:l.to]...)
		if !linked.Join(int32(l.ends[0]), int32(l.ends[1])) {
			faces++
		}
	}
	return lines, faces
}
