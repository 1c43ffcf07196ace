package segments

import (
	"math/bits"

	"cartouche/sdo"
)

// Visitor takes the pairs of a tree's segments that may meet.
type Visitor interface {
	// Pair reports whether the search is to go on.
	Pair(s, t Segment) bool
	// Spend hears of the steps that the search takes.
	Spend(steps int)
}

// Pairs gives v, once and in either order, each pair of segments whose boxes meet.
// It may leave out pairs that share no point, or only the vertex between two
// consecutive segments. It reports whether v took them all. Spans must be lines or
// rings, with no vertex twice in a row.
func (t *Tree) Pairs(v Visitor) bool {
	s := selfJoin{Tree: t, visitor: v}
	return s.within(0, len(t.Nodes))
}

type selfJoin struct {
	*Tree
	visitor Visitor
}

// within finds the pairs among the trees in Nodes[from:to].
func (s *selfJoin) within(from, to int) bool {
	var room Siblings
	s.visitor.Spend(FanOut)
	for i := from; i < to; {
		n := &s.Nodes[i]
		if n.Vertices == 0 && !s.within(i+1, int(n.Next)) || n.Vertices > 2 && !s.withinRun(n) {
			return false
		}
		for _, j := range s.Meeting(int(n.Next), to, &n.Box, &room) {
			if !s.between(i, int(j)) {
				return false
			}
		}
		i = int(n.Next)
	}
	return true
}

// between splits the larger of two nodes whose boxes meet.
func (s *selfJoin) between(i, j int) bool {
	m, n := &s.Nodes[i], &s.Nodes[j]
	if m.Vertices > 0 && n.Vertices > 0 {
		return s.betweenRuns(m, n)
	}
	if m.Vertices > 0 || n.Vertices == 0 && girth(&m.Box) < girth(&n.Box) {
		i, j, m, n = j, i, n, m
	}
	var room Siblings
	s.visitor.Spend(FanOut)
	for _, child := range s.Meeting(i+1, int(m.Next), &n.Box, &room) {
		if !s.between(int(child), j) {
			return false
		}
	}
	return true
}

func girth(b *sdo.Box) float64 { return b.MaxX - b.MinX + b.MaxY - b.MinY }

// heading has a bit for each of the four ways along the axes that pq advances.
func heading(p, q sdo.Point) uint8 {
	return Bit(q.X > p.X) | Bit(q.X < p.X)<<1 | Bit(q.Y > p.Y)<<2 | Bit(q.Y < p.Y)<<3
}

// withinRun passes over the segments that follow one while they all advance in
// one way, since a path that does so cannot meet itself.
func (s *selfJoin) withinRun(n *Node) bool {
	run := s.Run(n)
	var headings [RunLength]uint8
	common := uint8(15)
	for k, q := range run[1:] {
		headings[k%RunLength] = heading(run[k], q)
		common &= headings[k%RunLength]
	}
	if common != 0 {
		return true
	}
	for k := range len(run) - 2 {
		common = headings[k]
		box := Box(run[k], run[k+1])
		for l := k + 1; l < len(run)-1; l++ {
			common &= headings[l]
			if common != 0 || Beside(run[l], run[l+1], &box) || l == k+1 && !mayFold(headings[k], headings[l]) {
				continue
			}
			if !s.visitor.Pair(Segment{n.From + int32(k), n.Owner}, Segment{n.From + int32(l), n.Owner}) {
				return false
			}
		}
	}
	return true
}

// mayFold reports whether one heading is the reverse of another.
func mayFold(a, b uint8) bool { return a&5<<1|a&10>>1 == b }

func (s *selfJoin) betweenRuns(m, n *Node) bool {
	if m.From > n.From {
		m, n = n, m
	}
	first, second := s.Run(m), s.Run(n)
	firsts := Near(first, &n.Box)
	if firsts == 0 {
		return true
	}
	seconds := Near(second, &m.Box)
	for ; firsts != 0; firsts &= firsts - 1 {
		k := bits.TrailingZeros32(firsts)
		box := Box(first[k], first[k+1])
		for rest := seconds; rest != 0; rest &= rest - 1 {
			l := bits.TrailingZeros32(rest)
			a, b := Segment{m.From + int32(k), m.Owner}, Segment{n.From + int32(l), n.Owner}
			if Beside(second[l], second[l+1], &box) ||
				b.At == a.At+1 && heading(first[k], first[k+1]) != heading(second[l+1], second[l]) {
				continue
			}
			if !s.visitor.Pair(a, b) {
				return false
			}
		}
	}
	return true
}
