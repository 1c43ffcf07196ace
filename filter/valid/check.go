// Package valid checks geometries by the OGC's rules, exactly, and repairs
// those that break them.
package valid

import (
	"fmt"
	"math"
	"sync"

	"cartouche/filter/internal/edges"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

// Reason names the rule that a geometry breaks.
type Reason string

// The reasons, in the words that GEOS and PostGIS use.
const (
	InvalidCoordinate    Reason = "invalid coordinate"
	TooFewPoints         Reason = "too few points"
	RingNotClosed        Reason = "ring is not closed"
	SelfIntersection     Reason = "self-intersection"
	RingSelfIntersection Reason = "ring self-intersection"
	HoleOutsideShell     Reason = "hole lies outside shell"
	NestedHoles          Reason = "holes are nested"
	NestedShells         Reason = "nested shells"
	DisconnectedInterior Reason = "interior is disconnected"
)

// Problem is one fault of a geometry, and a place at which it shows.
type Problem struct {
	Reason Reason
	At     sdo.Point
}

func (p Problem) String() string { return fmt.Sprintf("%s at %v %v", p.Reason, p.At.X, p.At.Y) }

// Check reports whether g is valid and, if not, one of its problems. Null and
// empty geometries are valid, and so are repeated vertices. The members of a
// collection are checked each by itself.
func Check(g *sdo.Geometry) (problem Problem, ok bool) {
	for kind, xy := range g.Paths() {
		if problem = checkPath(kind, xy); problem.Reason != "" {
			return problem, false
		}
	}
	c := checkers.Get().(*checker)
	defer checkers.Put(c)
	problem = c.checkAreas(g)
	return problem, problem.Reason == ""
}

func finite(p sdo.Point) bool { return !math.IsNaN(p.X*0 + p.Y*0) }

func checkPath(kind sdo.Kind, xy []sdo.Point) Problem {
	distinct := 1
	for i, p := range xy {
		if !finite(p) {
			return Problem{InvalidCoordinate, p}
		}
		if i > 0 && p != xy[i-1] {
			distinct++
		}
	}
	switch {
	case kind.IsRing() && xy[0] != xy[len(xy)-1]:
		return Problem{RingNotClosed, xy[0]}
	case kind.IsRing() && distinct < 4, kind == sdo.KindLineString && distinct < 2:
		return Problem{TooFewPoints, xy[0]}
	}
	return Problem{}
}

// checker is the memory for checking one polygon or multi-polygon.
type checker struct {
	rings sdo.Geometry // without repeated vertices
	tree  edges.Tree
	found []edges.Segment
	// Rings, and the points where those of one polygon touch, make a graph. A
	// cycle in it cuts the interior in two. leader is its union-find forest.
	leader  []int32
	touches map[touch]int32
}

// touch is a point of one ring or, if ring is negative, of polygon ^ring.
type touch struct {
	at   sdo.Point
	ring int32
}

var checkers = sync.Pool{New: func() any { return &checker{touches: map[touch]int32{}} }}

func (c *checker) checkAreas(g *sdo.Geometry) Problem {
	c.rings.Reset()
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
			c.rings.AddPath(e.Kind, rest[0])
			for i := 1; i < int(e.N); i++ {
				if rest[i] != rest[i-1] {
					edges.AddVertex(&c.rings, &sdo.Geometry{}, rest[i], 0, 0)
				}
			}
		}
		rest = rest[e.N:]
	}
	return c.checkRings()
}

// checkRings checks the rings gathered so far, and forgets them.
func (c *checker) checkRings() Problem {
	if c.rings.IsEmpty() {
		return Problem{}
	}
	defer c.rings.Reset()
	c.tree.Reset(&c.rings)
	clear(c.touches)
	c.leader = c.leader[:0]
	for ring := range int32(len(c.tree.Paths)) {
		c.leader = append(c.leader, ring)
	}
	var disconnected Problem
	for ring, path := range c.tree.Paths {
		for at := path.From; at < path.To-1; at++ {
			s := edges.Segment{At: at, Path: int32(ring)}
			c.found = c.tree.Search(c.found, edges.Box(c.tree.Ends(s)))
			for _, other := range c.found {
				if other.At <= at {
					continue
				}
				if problem := c.checkPair(s, other); problem.Reason == DisconnectedInterior {
					disconnected = problem // which is so only if nothing else is wrong
				} else if problem.Reason != "" {
					return problem
				}
			}
		}
	}
	for ring := 0; ring < len(c.tree.Paths) && len(c.tree.Paths) > 1; ring++ {
		if reason := c.checkNesting(int32(ring)); reason != "" {
			return Problem{reason, c.tree.Beside(ring).From}
		}
	}
	return disconnected
}

func (c *checker) checkPair(s, t edges.Segment) Problem {
	p, q := c.tree.Ends(s)
	a, b := c.tree.Ends(t)
	how, at, _ := edges.Meet(p, q, a, b)
	switch {
	case how == edges.Cross || how == edges.Overlap:
		return Problem{SelfIntersection, at}
	case how == edges.Apart || at == q || at == b: // a touch is met again at the start of the next segment
		return Problem{}
	}
	p, a = c.before(s, at), c.before(t, at)
	shell := c.tree.Paths[s.Path].Shell
	switch {
	case s.Path == t.Path:
		return Problem{RingSelfIntersection, at}
	case inCorner(p, at, q, a) != inCorner(p, at, q, b):
		return Problem{SelfIntersection, at}
	case shell == c.tree.Paths[t.Path].Shell && !(c.join(s.Path, shell, at) && c.join(t.Path, shell, at)):
		return Problem{DisconnectedInterior, at}
	}
	return Problem{}
}

// before returns the vertex from which a ring comes to a point of a segment.
func (c *checker) before(s edges.Segment, at sdo.Point) sdo.Point {
	if c.tree.XY[s.At] != at {
		return c.tree.XY[s.At]
	}
	if path := c.tree.Paths[s.Path]; s.At == path.From {
		return c.tree.XY[path.To-2]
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
func (c *checker) join(ring, shell int32, at sdo.Point) bool {
	if _, linked := c.touches[touch{at, ring}]; linked {
		return true
	}
	point, known := c.touches[touch{at, ^shell}]
	if !known {
		point = int32(len(c.leader))
		c.leader, c.touches[touch{at, ^shell}] = append(c.leader, point), point
	}
	c.touches[touch{at, ring}] = point
	a, b := c.find(point), c.find(ring)
	c.leader[a] = b
	return a != b
}

func (c *checker) find(i int32) int32 {
	for c.leader[i] != i {
		c.leader[i] = c.leader[c.leader[i]]
		i = c.leader[i]
	}
	return i
}

// checkNesting relies on no rings crossing, so that one probe places a whole ring.
func (c *checker) checkNesting(ring int32) Reason {
	shell := c.tree.Paths[ring].Shell
	c.found = c.tree.Around(c.found, c.tree.Beside(int(ring)))
	inShell, inHole, inOthers := false, false, false
	for _, s := range c.found {
		switch {
		case s.Path == ring:
		case s.Path == shell:
			inShell = true
		case c.tree.Paths[s.Path].Shell == shell:
			inHole = true
		default:
			inOthers = !inOthers
		}
	}
	switch {
	case ring == shell && inOthers:
		return NestedShells
	case ring != shell && !inShell:
		return HoleOutsideShell
	case ring != shell && inHole:
		return NestedHoles
	}
	return ""
}
