// Package valid checks geometries by the OGC's rules, exactly, and repairs
// those that break them.
package valid

import (
	"context"
	"fmt"
	"math"
	"sync"

	"cartouche/filter/internal/arrangement"
	"cartouche/filter/internal/edges"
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

// Checker holds the memory for checking and repairing. The zero value is ready. Give
// each goroutine its own.
type Checker struct {
	// Context, unless nil, makes the methods fail soon after it ends.
	Context context.Context

	watch edges.Watch
	areas areaChecker

	arrangement   arrangement.Arrangement
	drape         edges.Drape
	clean, filled sdo.Geometry
}

var checkers = sync.Pool{New: func() any { return new(Checker) }}

// Check reports whether g is valid and, if not, one of its problems. Null and
// empty geometries are valid, and so are repeated vertices. The members of a
// collection are checked each by itself.
func Check(g *sdo.Geometry) (problem Problem, ok bool) {
	c := checkers.Get().(*Checker)
	defer checkers.Put(c)
	problem = c.check(g)
	return problem, problem.Reason == ""
}

// Check is the function Check. The problem of a valid geometry has no reason.
func (c *Checker) Check(g *sdo.Geometry) (problem Problem, err error) {
	defer edges.Catch(&err)
	return c.check(g), nil
}

func (c *Checker) check(g *sdo.Geometry) Problem {
	c.watch.Context, c.areas.watch = c.Context, &c.watch
	for kind, xy := range g.Paths() {
		if problem := checkPath(kind, xy); problem.Reason != "" {
			return problem
		}
	}
	return c.areas.check(g)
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
