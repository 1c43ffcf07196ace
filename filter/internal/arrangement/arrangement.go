// Package arrangement divides the plane by weighted rings into faces, and makes valid
// polygons of any choice of faces.
//
// No input vertex ever moves. Each point where two segments cross is rounded to the
// nearest floats, and each segment becomes the shortest path that leaves every vertex
// and crossing on its own side, or on it (Milenkovic's shortest path rounding). So
// rounding makes no new crossing, there is one pass, and no point of a segment moves
// by more than half the spacing of the floats at its ends, along either axis.
package arrangement

import (
	"math"
	"slices"

	"cartouche/filter/internal/edges"
	"cartouche/filter/internal/segments"
	"cartouche/sdo"
)

// Arrangement holds rings and, after Build, their faces. The zero value is ready for
// Reset, and its memory serves again after each.
type Arrangement struct {
	watch *edges.Watch
	// xy has the rings: closed, and with no vertex twice in a row.
	xy    []sdo.Point
	rings []ring
	loose []int32 // the last vertex of each line, which may stand among the rings
	tree  segments.Tree
	noder
	graph
	faces
	tracer
}

type ring struct {
	from, to int32
	weight   int64
}

// Reset empties the arrangement.
func (r *Arrangement) Reset(watch *edges.Watch) {
	r.watch, r.xy, r.rings, r.loose = watch, r.xy[:0], r.rings[:0], r.loose[:0]
}

// AddRing adds weight to the winding number of what a ring goes round counter-clockwise.
// The ring need not repeat its first vertex, and its coordinates must be finite. It
// returns the ring's number, or -1 if that is a single point.
func (r *Arrangement) AddRing(vertices []sdo.Point, weight int64) int {
	r.watch.Spend(len(vertices))
	if len(vertices) < 2 {
		return -1
	}
	from := len(r.xy)
	if cap(r.xy) <= from+len(vertices) { // doubling, where append adds a quarter
		r.xy = append(make([]sdo.Point, 0, 2*from+len(vertices)+1), r.xy...)
	}
	r.xy = append(append(r.xy, vertices...), vertices[0])
	distinct := slices.Compact(r.xy[from:])
	if len(distinct) < 3 {
		r.xy = r.xy[:from]
		return -1
	}
	r.xy = r.xy[:from+len(distinct)]
	r.rings = append(r.rings, ring{int32(from), int32(len(r.xy)), weight})
	return len(r.rings) - 1
}

// AddLine adds a path that divides faces, and changes no winding number. Both its ends are
// nodes. It reports false for a single point, which it leaves out.
func (r *Arrangement) AddLine(vertices []sdo.Point) bool {
	r.watch.Spend(len(vertices))
	from := len(r.xy)
	r.xy = append(r.xy, vertices...)
	distinct := len(slices.Compact(r.xy[from:]))
	if distinct < 2 {
		r.xy = r.xy[:from]
		return false
	}
	r.xy = r.xy[:from+distinct]
	r.rings, r.loose = append(r.rings, ring{int32(from), int32(len(r.xy)), 0}), append(r.loose, int32(len(r.xy)-1))
	return true
}

// AddAreas adds weight to the winding number inside valid polygons.
func (r *Arrangement) AddAreas(g *sdo.Geometry, weight int64) {
	for kind, xy := range g.Paths() {
		r.AddRing(xy, weight*edges.Sense(kind, xy))
	}
}

// Vertices returns how many vertices the rings have.
func (r *Arrangement) Vertices() int { return len(r.xy) }

// Unlimited is the limit that Build always meets.
const Unlimited = math.MaxInt

// Build finds the faces. It gives up, and reports false, if the rings cross more often
// than limit, so that the caller can divide the work.
func (r *Arrangement) Build(limit int) bool {
	if !r.findContacts(limit) {
		return false
	}
	r.buildFaces()
	return true
}

func (r *Arrangement) buildFaces() {
	r.round()
	r.cutChains()
	r.link()
	r.findFaces()
}

// Odd is the even-odd rule, for Fill.
func Odd(winding int64) bool { return winding&1 != 0 }

// Positive is the rule that unites rings whose interior is on their left.
func Positive(winding int64) bool { return winding > 0 }

// Fill adds to dst, as loose paths, the polygons that make up the area whose winding
// numbers inside accepts, which 0 is not. Together they are valid, and each ring has
// the interior on its left.
func (r *Arrangement) Fill(dst *sdo.Geometry, inside func(winding int64) bool) {
	r.FillWithin(dst, inside, Unlimited)
}

// FillWithin is Fill, but gives up as Build does.
func (r *Arrangement) FillWithin(dst *sdo.Geometry, inside func(winding int64) bool, limit int) bool {
	if !r.findContacts(limit) {
		return false
	}
	if len(r.rings) == 1 && !r.touched && len(r.crossings) == 0 {
		sense := edges.Sense(sdo.KindPolygon, r.xy)
		if inside(sense * r.rings[0].weight) {
			addRing(dst, sdo.KindPolygon, r.xy, sense < 0)
		}
		return true
	}
	r.buildFaces()
	r.labels = r.labels[:0]
	for _, f := range r.Faces {
		r.labels = append(r.labels, int32(segments.Bit(inside(f.Winding)))-1)
	}
	r.Trace(r.labels, func(int32) *sdo.Geometry { return dst })
	return true
}

// filled returns n copies of a value, in the memory of s.
func filled[T any](s []T, n int, value T) []T {
	s = resized(s, n)
	for i := range s {
		s[i] = value
	}
	return s
}

// resized returns n values of any content, in the memory of s.
func resized[T any](s []T, n int) []T {
	if n > cap(s) {
		return make([]T, n, n+n/4)
	}
	return s[:n]
}
