package valid

import (
	"slices"

	"cartouche/filter/internal/edges"
	"cartouche/filter/internal/segments"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

// areaChecker is the memory for checking one polygon or multi-polygon.
type areaChecker struct {
	watch *edges.Watch
	tree  segments.Tree // its vertices are the rings, without repeats
	rings []ring
	found []segments.Segment
	// Rings, and the points where those of one polygon touch, make a graph. A
	// cycle in it cuts the interior in two.
	linked  edges.Sets
	touches map[touch]int32

	problem, disconnected Problem
}

type ring struct {
	from, to int32
	shell    int32 // the ring that begins its polygon
	sense    int64 // as edges.Sense gives it
}

// touch is a point of one ring, or of polygon ^ring if that is negative, or of any.
type touch struct {
	at   sdo.Point
	ring int32
}

const anyRing = -1 << 31

func (c *areaChecker) check(g *sdo.Geometry) Problem {
	c.tree.XY, c.rings = c.tree.XY[:0], c.rings[:0]
	rest, members, hollow := g.XY, 0, false
	for _, e := range g.Elements {
		if e.Kind != sdo.KindHole {
			if members == 0 { // the area before this element is whole
				if problem := c.checkRings(); problem.Reason != "" {
					return problem
				}
			}
			members, hollow = max(members-1, 0), e.N == 0
		}
		if e.Kind == sdo.KindMultiPolygon {
			members = int(e.N)
		}
		if e.Kind.IsGroup() || e.N == 0 {
			continue
		}
		if hollow {
			return Problem{HoleOutsideShell, rest[0]}
		}
		if e.Kind.IsRing() {
			c.addRing(e.Kind, rest[:e.N])
		}
		rest = rest[e.N:]
	}
	return c.checkRings()
}

func (c *areaChecker) addRing(kind sdo.Kind, xy []sdo.Point) {
	from, shell := len(c.tree.XY), int32(len(c.rings))
	if kind == sdo.KindHole && shell > 0 {
		shell = c.rings[shell-1].shell
	}
	c.tree.XY = append(c.tree.XY, xy...)
	c.tree.XY = c.tree.XY[:from+len(slices.Compact(c.tree.XY[from:]))]
	c.rings = append(c.rings, ring{from: int32(from), to: int32(len(c.tree.XY)), shell: shell})
}

// checkRings checks the rings gathered so far, and forgets them.
func (c *areaChecker) checkRings() Problem {
	c.problem, c.disconnected = Problem{}, Problem{}
	if len(c.rings) > 1 || len(c.rings) == 1 && !isStar(c.tree.XY) {
		c.tree.Spans = c.tree.Spans[:0]
		for i, r := range c.rings {
			c.tree.Spans = append(c.tree.Spans, segments.Span{From: r.from, To: r.to, Owner: int32(i)})
		}
		c.tree.Build()
		if len(c.touches) > 0 || c.touches == nil {
			c.touches = map[touch]int32{}
		}
		c.linked.Reset(len(c.rings))
		if c.tree.Pairs(c) && len(c.rings) > 1 {
			c.checkNesting()
		}
	}
	c.tree.XY, c.rings = c.tree.XY[:0], c.rings[:0]
	if c.problem.Reason == "" {
		return c.disconnected // which is so only if nothing else is wrong
	}
	return c.problem
}

// isStar reports whether a ring goes once around the mean of its vertices, and never turns
// back as seen from there. Such a ring is valid, and most small ones are so.
func isStar(ring []sdo.Point) bool {
	var middle sdo.Point
	for _, p := range ring[1:] {
		middle.X += p.X
		middle.Y += p.Y
	}
	middle.X /= float64(len(ring) - 1)
	middle.Y /= float64(len(ring) - 1)
	side, crossings := planar.Orient(middle, ring[0], ring[1]), 0
	for i, b := range ring[1:] {
		if planar.Orient(middle, ring[i], b) != side {
			return false
		}
		if ring[i].Y > middle.Y != (b.Y > middle.Y) {
			crossings++
		}
	}
	return side != 0 && crossings == 2 && finite(middle)
}

func (c *areaChecker) Spend(steps int) { c.watch.Spend(steps) }

// Pair checks two segments, and reports whether the check is to go on.
func (c *areaChecker) Pair(s, t segments.Segment) bool {
	if s.At > t.At {
		s, t = t, s
	}
	p, q := c.tree.Ends(s)
	a, b := c.tree.Ends(t)
	how, at, _ := edges.Meet(p, q, a, b)
	switch {
	case how == edges.Cross || how == edges.Overlap:
		c.problem = Problem{SelfIntersection, at}
		return false
	case how == edges.Apart || at == q || at == b: // a touch is met again at the start of the next segment
		return true
	}
	c.touches[touch{at, anyRing}] = 0
	p, a = c.before(s, at), c.before(t, at)
	shell := c.rings[s.Owner].shell
	switch {
	case s.Owner == t.Owner:
		c.problem = Problem{RingSelfIntersection, at}
	case inCorner(p, at, q, a) != inCorner(p, at, q, b):
		c.problem = Problem{SelfIntersection, at}
	case shell == c.rings[t.Owner].shell && !(c.join(s.Owner, shell, at) && c.join(t.Owner, shell, at)):
		c.disconnected = Problem{DisconnectedInterior, at}
	}
	return c.problem.Reason == ""
}

// before returns the vertex from which a ring comes to a point of a segment.
func (c *areaChecker) before(s segments.Segment, at sdo.Point) sdo.Point {
	if c.tree.XY[s.At] != at {
		return c.tree.XY[s.At]
	}
	if r := c.rings[s.Owner]; s.At == r.from {
		return c.tree.XY[r.to-2]
	}
	return c.tree.XY[s.At-1]
}

// inCorner reports whether p lies left of the path through a, corner and b.
func inCorner(a, corner, b, p sdo.Point) bool {
	first, second := planar.Orient(a, corner, p) > 0, planar.Orient(corner, b, p) > 0
	if planar.Orient(a, corner, b) > 0 {
		return first && second
	}
	return first || second
}

// join links a ring to a point of its polygon, and reports whether the graph is
// still free of cycles.
func (c *areaChecker) join(ring, shell int32, at sdo.Point) bool {
	if _, linked := c.touches[touch{at, ring}]; linked {
		return true
	}
	point, known := c.touches[touch{at, ^shell}]
	if !known {
		point = c.linked.Add()
		c.touches[touch{at, ^shell}] = point
	}
	c.touches[touch{at, ring}] = point
	return c.linked.Join(point, ring)
}

// checkNesting relies on no rings crossing, so that one point places a whole ring.
func (c *areaChecker) checkNesting() {
	for i := range c.rings {
		r, kind := &c.rings[i], sdo.KindHole
		if r.shell == int32(i) {
			kind = sdo.KindPolygon
		}
		r.sense = edges.Sense(kind, c.tree.XY[r.from:r.to])
	}
	for i, r := range c.rings {
		c.watch.Spend(int(r.to - r.from))
		if c.fitsNeighbour(int32(i)) {
			continue
		}
		if reason := c.nesting(int32(i)); reason != "" {
			c.problem = Problem{reason, c.tree.XY[r.from]}
			return
		}
	}
}

// fitsNeighbour reports whether a ring is rightly placed if the first ring to its east
// is: a hole must face the inside of its own polygon, and a shell no inside.
func (c *areaChecker) fitsNeighbour(i int32) bool {
	r := &c.rings[i]
	east := slices.MaxFunc(c.tree.XY[r.from:r.to], edges.Compare)
	if _, touched := c.touches[touch{east, anyRing}]; touched {
		return false
	}
	s, found := c.tree.East(east)
	if !found {
		return r.shell == i
	}
	a, b := c.tree.Ends(s)
	other := &c.rings[s.Owner]
	if inside := a.Y < b.Y == (other.sense > 0); !inside {
		return r.shell == i
	}
	return r.shell != i && other.shell == r.shell
}

// nesting places a ring among all those around it.
func (c *areaChecker) nesting(i int32) Reason {
	r := &c.rings[i]
	c.found = edges.Crossed(&c.tree, c.found, edges.Probe{From: c.tree.XY[r.from], Towards: c.tree.XY[r.from+1]})
	c.watch.Spend(len(c.found))
	inShell, inHole, inOthers := false, false, false
	for rest := c.found; len(rest) > 0; {
		other, crossings := rest[0].Owner, 0
		for ; len(rest) > 0 && rest[0].Owner == other; rest = rest[1:] {
			crossings++
		}
		switch {
		case other == i || crossings%2 == 0:
		case other == r.shell:
			inShell = true
		case c.rings[other].shell == r.shell:
			inHole = true
		default:
			inOthers = !inOthers
		}
	}
	switch {
	case i == r.shell && inOthers:
		return NestedShells
	case i != r.shell && !inShell:
		return HoleOutsideShell
	case i != r.shell && inHole:
		return NestedHoles
	}
	return ""
}
