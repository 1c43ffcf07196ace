package filter

import (
	"math"
	"math/bits"

	"cartouche/internal/planar"
	"cartouche/sdo"
)

// mostRuns is the most nodes of a ring that is quicker to go all round than to search.
const mostRuns = 32

// Select returns those of some points whose Location is one that is wanted. Both sets
// have a bit for each point, the first one's lowest.
func (s *Shape) Select(points []sdo.Point, among uint32, wanted [3]bool) (selected uint32) {
	isSmallRing := s.dimension == 2 && len(s.tree.Spans) == 1 && len(s.tree.Nodes) <= mostRuns && !s.rectangle
	if !isSmallRing || s.tiling.current.Load() != nil {
		for ; among != 0; among &= among - 1 {
			i := bits.TrailingZeros32(among)
			selected |= bit(wanted[s.Locate(points[i])]) << i
		}
		return selected
	}
	// Together they cost about one ray through the tree. The fewer runs, the more lie in a run's box and cost more.
	s.noteMisses(nil, 1+bits.OnesCount32(among)/(2*len(s.tree.Nodes)))
	return s.selectInRing(points, among, wanted)
}

// selectInRing is Select for a lone ring of up to mostRuns nodes. It tries each point with every run
// that any of their rays could meet, which takes no branch that depends on the point.
func (s *Shape) selectInRing(points []sdo.Point, among uint32, wanted [3]bool) (selected uint32) {
	west, south, north := math.Inf(1), math.Inf(1), math.Inf(-1)
	for rest := among; rest != 0; rest &= rest - 1 {
		p := points[bits.TrailingZeros32(rest)]
		west, south, north = min(west, p.X), min(south, p.Y), max(north, p.Y)
	}
	var runs, odd uint32
	nodes, xy := s.tree.Nodes, s.tree.XY
	for i := range nodes {
		n := &nodes[i]
		met := bit(n.Box.MaxX >= west) & bit(n.Box.MaxY >= south) & bit(n.Box.MinY <= north)
		runs |= (met & bit(n.Vertices > 0)) << (i & 31)
	}
	var on uint32
	for ; runs != 0; runs &= runs - 1 {
		n := &nodes[bits.TrailingZeros32(runs)]
		run, box := xy[n.From:][:n.Vertices], n.Box
		from, to := run[0].Y, run[len(run)-1].Y
		var held uint32
		for rest := among; rest != 0; rest &= rest - 1 {
			p, own := points[bits.TrailingZeros32(rest)], rest&-rest
			east := bit(box.MinX > p.X)
			odd ^= own & -((bit(from > p.Y) ^ bit(to > p.Y)) & east)
			held |= own & -(bit(box.MaxX >= p.X) & bit(box.MinY <= p.Y) & bit(box.MaxY >= p.Y) &^ east)
		}
		for ; held != 0; held &= held - 1 {
			i := bits.TrailingZeros32(held)
			crossed, touched := planar.Ray(points[i], run)
			odd ^= bit(crossed) << i
			on |= bit(touched) << i
		}
	}
	selected = (odd&-bit(wanted[Interior]) | among&^odd&-bit(wanted[Exterior])) &^ on
	for ; on != 0; on &= on - 1 {
		i := bits.TrailingZeros32(on)
		selected |= bit(wanted[s.locateContact(points[i])]) << i
	}
	return selected
}

func bit(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}
