package rules

import (
	"fmt"
	"math"
	"strings"

	"cartouche/crs"
	"cartouche/lcr"
	"cartouche/sdo"
)

// A command that finds a few changes would spend most of its time reading and
// indexing fences that they come nowhere near. So each stored rule and fence has a
// box, in the watched layer's system, outside which no feature concerns it, and a
// runner's first page, if it is short, reads only those that it meets.

const (
	boxColumns = "min_y, max_y, min_x, max_x"
	fewRecords = 32
)

func everywhere() sdo.Box {
	return sdo.Box{MinX: -math.MaxFloat64, MinY: -math.MaxFloat64, MaxX: math.MaxFloat64, MaxY: math.MaxFloat64}
}

// unwrapped widens a box that goes past 180°, since that ground has other longitudes too.
func unwrapped(b sdo.Box, system *crs.CRS) sdo.Box {
	if system.InDegrees() && !crs.OnMap(b) {
		b.MinX, b.MaxX = -math.MaxFloat64, math.MaxFloat64
	}
	return b
}

// bounds returns the box of a fence.
func (s *space) bounds(f *fence) sdo.Box {
	b := sdo.EmptyBox()
	s.cover(f, func(low, high [2]float64, _ *fence) {
		b = b.Union(sdo.Box{MinX: low[0], MinY: low[1], MaxX: high[0], MaxY: high[1]})
	})
	if b.IsEmpty() || !everywhere().Covers(b) {
		return everywhere()
	}
	return unwrapped(b, s.watched)
}

// boxFences sets the boxes of a rule's fences, some of which may be nil.
func (t *track) boxFences(definition *Fence, fences map[int64]*fence) {
	of := &rule{}
	s, err := newSpace(t.FenceCRS, t.BoxCRS)
	if err == nil {
		of.test, err = s.testOf(definition)
	}
	for _, f := range fences {
		if f != nil && err == nil {
			f.box = s.bounds(&fence{rule: of, shape: f.shape})
		} else if f != nil { // the rule says what is wrong when it comes to use them
			f.box = everywhere()
		}
	}
}

// near returns an SQL condition that the rules and fences for some records meet,
// with its arguments from $2 on, or "true" if it takes them all.
func (t *track) near(records []lcr.Record) (condition string, args []any) {
	system, err := systemOf(t.BoxCRS)
	if t.Unboxed || len(records) > fewRecords || err != nil {
		return "true", nil
	}
	terms := []string{"min_y < -1e308"} // for records with no geometry
	for i := range records {
		r := &records[i]
		if !r.Operation.OnFeature() || r.Layer == t.Layer && r.Schema.CRS != t.BoxCRS {
			return "true", nil
		}
		for _, g := range [...]sdo.Geometry{r.Old.Geometry(), r.New.Geometry()} {
			if b, n := unwrapped(g.Box(), system), len(args); r.Layer == t.Layer && !g.IsEmpty() {
				terms = append(terms,
					fmt.Sprintf("min_y <= $%d and max_y >= $%d and min_x <= $%d and max_x >= $%d", n+2, n+3, n+4, n+5))
				args = append(args, b.MaxY, b.MinY, b.MaxX, b.MinX)
			}
		}
	}
	return "(" + strings.Join(terms, " or ") + ")", args
}
