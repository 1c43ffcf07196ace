package segments

import (
	"math"

	"cartouche/sdo"
)

// strip is a rectangle around a node's vertices that lies along its longest segment. Long
// slanting segments side by side have boxes that nearly all meet, and strips that do not.
type strip struct {
	centre, along sdo.Point // the latter of length 1
	length, width float64   // halved
}

// buildStrips gives each node its strip.
func (s *selfJoin) buildStrips() {
	s.strips = make([]strip, len(s.Nodes))
	slack := max(-s.Box.MinX, -s.Box.MinY, s.Box.MaxX, s.Box.MaxY)*0x1p-44 + 0x1p-1000
	for i := range s.Nodes {
		below := s.Nodes[i:s.Nodes[i].Next]
		s.visitor.Spend(len(below))
		var way sdo.Point
		for k := range below {
			run := s.Run(&below[k])
			for j := 1; j < len(run); j++ {
				if x, y := run[j].X-run[j-1].X, run[j].Y-run[j-1].Y; math.Abs(x)+math.Abs(y) > math.Abs(way.X)+math.Abs(way.Y) {
					way = sdo.Point{X: x, Y: y}
				}
			}
		}
		length, origin := math.Hypot(way.X, way.Y), s.XY[s.Nodes[i].From]
		u := sdo.Point{X: way.X / length, Y: way.Y / length}
		var turned sdo.Box // which holds the origin
		for k := range below {
			for _, p := range s.Run(&below[k]) {
				x, y := p.X-origin.X, p.Y-origin.Y
				x, y = x*u.X+y*u.Y, y*u.X-x*u.Y
				turned = turned.Union(sdo.Box{MinX: x, MinY: y, MaxX: x, MaxY: y})
			}
		}
		x, y := turned.MinX/2+turned.MaxX/2, turned.MinY/2+turned.MaxY/2
		s.strips[i] = strip{sdo.Point{X: origin.X + x*u.X - y*u.Y, Y: origin.Y + x*u.Y + y*u.X}, u,
			turned.MaxX - x + slack, turned.MaxY - y + slack}
	}
}

// beside reports whether one strip lies wholly to a side of another. It is false after an overflow.
func (a *strip) beside(b *strip) bool {
	sin, cos := math.Abs(a.along.X*b.along.Y-a.along.Y*b.along.X), math.Abs(a.along.X*b.along.X+a.along.Y*b.along.Y)
	x, y := b.centre.X-a.centre.X, b.centre.Y-a.centre.Y
	apart := math.Abs(y*a.along.X - x*a.along.Y)
	return apart > a.width+b.length*sin+b.width*cos && apart <= math.MaxFloat64
}

// apart reports whether two nodes are known to share no point. It turns to strips once the
// search has met many more pairs than there are nodes.
func (s *selfJoin) apart(i, j int) bool {
	if s.strips != nil {
		return s.strips[i].beside(&s.strips[j]) || s.strips[j].beside(&s.strips[i])
	}
	s.met++
	if s.met > 2048+64*len(s.Nodes) {
		s.buildStrips()
	}
	return false
}

// Away reports whether the segment pq, which lies in the tree's box, is known to be over a
// hundred spacings of the floats from all of a node. Only Pairs can have found that out.
func (t *Tree) Away(node int, p, q sdo.Point) bool {
	return t.strips != nil && t.strips[node].away(p, q)
}

func (a *strip) away(p, q sdo.Point) bool {
	across := func(v sdo.Point) float64 { return (v.Y-a.centre.Y)*a.along.X - (v.X-a.centre.X)*a.along.Y }
	first, second := across(p), across(q)
	return (min(first, second) > a.width || max(first, second) < -a.width) && math.Abs(first+second) <= math.MaxFloat64
}
