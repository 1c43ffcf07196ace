package segments

import (
	"math/bits"
	"slices"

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
// rings, each with its own owner and no vertex twice in a row. Pairs needs the tree alone.
func (t *Tree) Pairs(v Visitor) bool {
	t.headings = slices.Grow(t.headings[:0], len(t.Nodes))[:len(t.Nodes)]
	s := selfJoin{Tree: t, visitor: v}
	_, done := s.within(0, len(t.Nodes))
	return done
}

type selfJoin struct {
	*Tree
	visitor Visitor
	met     int // pairs of nodes and of segments
}

// within finds the pairs among the trees in Nodes[from:to]. It returns the heading that
// all their segments share, if they are one stretch of a span.
func (s *selfJoin) within(from, to int) (common uint8, done bool) {
	s.visitor.Spend(FanOut)
	common = everyHeading
	for i := from; i < to; i = int(s.Nodes[i].Next) {
		n := &s.Nodes[i]
		if n.Vertices == 0 {
			s.headings[i], done = s.within(i+1, int(n.Next))
		} else {
			s.headings[i], done = s.withinRun(n)
		}
		if !done {
			return 0, false
		}
		common &= s.headings[i]
		if n.Owner != s.Nodes[from].Owner {
			common = 0
		}
	}
	for i := from; i < to && common == 0; i = int(s.Nodes[i].Next) {
		n, heading := &s.Nodes[i], s.headings[i]
		for j := int(n.Next); j < to; j = int(s.Nodes[j].Next) {
			heading &= s.headings[j]
			if s.Nodes[j].Owner != n.Owner {
				heading = 0
			}
			if heading == 0 && n.Box.Intersects(s.Nodes[j].Box) && !s.between(i, j) {
				return 0, false
			}
		}
	}
	return common, true
}

// between splits the larger of two nodes whose boxes meet.
func (s *selfJoin) between(i, j int) bool {
	if s.apart(i, j) {
		return true
	}
	m, n := &s.Nodes[i], &s.Nodes[j]
	if m.Vertices > 0 && n.Vertices > 0 {
		return s.betweenRuns(i, j)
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

// heading has a bit for each of the four ways along the axes that pq advances. A path
// whose segments share one cannot meet itself.
func heading(p, q sdo.Point) uint8 {
	return Bit(q.X > p.X) | Bit(q.X < p.X)<<1 | Bit(q.Y > p.Y)<<2 | Bit(q.Y < p.Y)<<3
}

const everyHeading = 15

// withinRun is within for a leaf.
func (s *selfJoin) withinRun(n *Node) (shared uint8, done bool) {
	run := s.Run(n)
	var headings [RunLength]uint8
	shared = everyHeading
	for k, q := range run[1:] {
		headings[k%RunLength] = heading(run[k], q)
		shared &= headings[k%RunLength]
	}
	if shared != 0 {
		return shared, true
	}
	for k := range len(run) - 2 {
		common := headings[k]
		box := Box(run[k], run[k+1])
		for l := k + 1; l < len(run)-1; l++ {
			common &= headings[l]
			if common != 0 || Beside(run[l], run[l+1], &box) || l == k+1 && !mayFold(headings[k], headings[l]) {
				continue
			}
			if !s.visitor.Pair(Segment{n.From + int32(k), n.Owner}, Segment{n.From + int32(l), n.Owner}) {
				return 0, false
			}
		}
	}
	return 0, true
}

// mayFold reports whether one heading is the reverse of another.
func mayFold(a, b uint8) bool { return a&5<<1|a&10>>1 == b }

func (s *selfJoin) betweenRuns(i, j int) bool {
	if s.Nodes[i].From > s.Nodes[j].From {
		i, j = j, i
	}
	m, n := &s.Nodes[i], &s.Nodes[j]
	first, second := s.Run(m), s.Run(n)
	firsts := Near(first, &n.Box)
	if firsts == 0 {
		return true
	}
	seconds := Near(second, &m.Box)
	s.met += bits.OnesCount32(firsts) * bits.OnesCount32(seconds)
	for ; firsts != 0; firsts &= firsts - 1 {
		k := bits.TrailingZeros32(firsts)
		if s.Away(j, first[k], first[k+1]) {
			continue
		}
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
