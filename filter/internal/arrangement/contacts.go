package arrangement

import (
	"cartouche/filter/internal/segments"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

// noder is what is known of where the rings meet. A segment has the number of its
// first vertex.
type noder struct {
	limit     int
	touched   bool   // a vertex lies on a segment other than its own two
	junction  []bool // for each vertex: whether the rings pass that point more than once
	crossings [][2]int32
	stops     []stop
	ordered   []stop
	ends      []int32 // for each segment: where its stops end in ordered
	found     []segments.Segment
	exact     planar.Scratch
}

// stop is a point that a segment must go through, or must keep to one side of.
type stop struct {
	at      sdo.Point
	segment int32
	vertex  int32 // the one at that point, or -1 for a crossing
	side    int8  // 1 if the point is to be left of the segment or on it, -1 for right, 0 for on
	rounded bool  // it stands for a crossing
}

// findContacts finds, exactly, the segments that cross and the vertices that lie on others.
func (r *Arrangement) findContacts(limit int) bool {
	r.buildTree(r.xy)
	r.junction = resized(r.junction, len(r.xy))
	clear(r.junction)
	r.limit, r.touched, r.crossings, r.stops = limit, false, r.crossings[:0], r.stops[:0]
	if !r.tree.Pairs((*contacts)(r)) {
		return false
	}
	for _, end := range r.loose {
		r.findEnd(end)
	}
	return true
}

// findEnd looks for the last vertex of a line on the other segments. It starts none, so Pair
// has not done that.
func (r *Arrangement) findEnd(end int32) {
	v := r.xy[end]
	r.found = r.tree.Passing(r.found, v)
	r.watch.Spend(1 + len(r.found))
	for _, s := range r.found {
		if r.xy[s.At] == v {
			r.junction[s.At] = true
		} else {
			(*contacts)(r).touch(s.At, end)
		}
	}
}

func (r *Arrangement) buildTree(xy []sdo.Point) {
	r.tree.XY, r.tree.Spans = xy, r.tree.Spans[:0]
	for i, ring := range r.rings {
		r.tree.Spans = append(r.tree.Spans, segments.Span{From: ring.from, To: ring.to, Owner: int32(i)})
	}
	r.tree.Build()
	r.watch.Spend(len(xy))
}

// contacts is the arrangement as a visitor of pairs.
type contacts Arrangement

func (r *contacts) Spend(steps int) { r.watch.Spend(steps) }

// Pair looks for crossings, and for each segment's first vertex on the other. Its last
// vertex is the first of the next.
func (r *contacts) Pair(s, t segments.Segment) bool {
	p, q, a, b := r.xy[s.At], r.xy[s.At+1], r.xy[t.At], r.xy[t.At+1]
	if p == a || p == b && q == a {
		r.junction[s.At], r.junction[t.At], r.touched = true, true, true
		return true
	}
	if p != b && q != a && q != b {
		sideA, sideB := planar.Orient(p, q, a), planar.Orient(p, q, b)
		if sideA*sideB > 0 {
			return true
		}
		sideP, sideQ := planar.Orient(a, b, p), planar.Orient(a, b, q)
		if sideP*sideQ > 0 {
			return true
		}
		if sideA*sideB*sideP*sideQ != 0 {
			r.crossings = append(r.crossings, [2]int32{s.At, t.At})
			return len(r.crossings) <= r.limit
		}
	}
	r.touch(s.At, t.At)
	r.touch(t.At, s.At)
	return len(r.stops)/4 <= r.limit
}

// touch makes a stop of a vertex that lies inside a segment.
func (r *contacts) touch(segment, vertex int32) {
	p, q, v := r.xy[segment], r.xy[segment+1], r.xy[vertex]
	if v != q && segments.Box(p, q).Holds(v) && planar.Orient(p, q, v) == 0 {
		r.stops, r.touched = append(r.stops, stop{at: v, segment: segment, vertex: vertex}), true
	}
}
