package overlay

import (
	"math"
	"math/bits"
	"slices"

	"cartouche/filter/ground"
	"cartouche/filter/internal/edges"
	"cartouche/filter/internal/segments"
	"cartouche/filter/parts"
	"cartouche/internal/arcs"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

// Simplify sets dst to g without the vertices that the method of Douglas and Peucker
// finds within a tolerance of what remains. A ring keeps a triangle at least, and as many
// vertices as it takes to stay on its side of the others. So the result is valid, and has
// the same parts and holes. Neighbours may keep different vertices of a shared border.
func (o *Overlay) Simplify(dst, g *sdo.Geometry, tolerance float64) (err error) {
	defer edges.Catch(&err)
	o.begin(dst)
	o.simplify(dst, g, tolerance, &Ground{})
	return nil
}

// level is a plane, which measuring does not change.
var level Ground

// DouglasPeucker sets dst to g with each path simplified by itself, which may make it invalid.
// Lines and rings that collapse are dropped, but for lines and shells if keepCollapsed is set.
func (o *Overlay) DouglasPeucker(dst, g *sdo.Geometry, tolerance float64, keepCollapsed bool) (err error) {
	defer edges.Catch(&err)
	o.begin(dst)
	s, plane := &o.simplifier, &level
	parts.Redraw(dst, g, func(kind sdo.Kind, path *sdo.Geometry) bool {
		xy, last := path.XY, len(path.XY)-1
		if last < 0 {
			return false
		}
		s.reset(xy, tolerance, plane, &o.watch)
		plane.measure(xy, s.scales, s.keep)
		s.keep[0], s.keep[last] = true, true
		if kind == sdo.KindPolygon && keepCollapsed && last > 2 {
			from, to := 0, last
			for range 2 {
				at, _ := s.farthest(from+1, to, xy[from], xy[to])
				if s.keep[at] = true; at > 1 {
					to = at
				} else {
					from = at
				}
			}
		}
		s.divideKept(0, last)
		first := len(dst.XY)
		for i, p := range xy {
			if s.keep[i] {
				edges.AddVertex(dst, path, p, i, 0)
			}
		}
		kept := len(dst.XY) - first
		return kept > 3 || !kind.IsRing() && (kept != 2 || keepCollapsed || xy[0] != xy[last])
	})
	return nil
}

func (o *Overlay) simplify(dst, g *sdo.Geometry, tolerance float64, on *Ground) {
	g = o.repair(g)
	s := &o.simplifier
	s.reset(g.XY, tolerance, on, &o.watch)
	from := 0
	for kind, xy := range g.Paths() {
		s.addChain(arcs.Range{From: from, To: from + len(xy)}, kind.IsRing() || o.GuardLines)
		from += len(xy)
	}
	s.untangle()
	addKept(dst, g, s.keep)
}

// SimplifyShared simplifies geometries together, in place. Stretches that have the same
// vertices keep the same ones, and no vertex comes to lie on the other side of any path.
// So a coverage stays one, and a network keeps its junctions.
func (g *Ground) SimplifyShared(all []sdo.Geometry, tolerance float64) (err error) {
	defer edges.Catch(&err)
	o := g.begin(&g.local)
	var xy []sdo.Point
	var paths []arcs.Range
	for i := range all {
		if valid := o.repair(&all[i]); valid != &all[i] {
			all[i] = valid.Clone()
		}
		for _, path := range all[i].Paths() {
			paths, xy = append(paths, arcs.Range{From: len(xy), To: len(xy) + len(path)}), append(xy, path...)
		}
	}
	s := &o.simplifier
	s.reset(xy, tolerance, g, &o.watch)
	shared, uses := arcs.Cut(xy, paths, o.watch.Spend)
	for _, p := range paths {
		s.keep[p.From] = true // a point has no arc
	}
	for _, arc := range shared {
		s.addChain(arc, true)
	}
	s.untangle()
	for _, use := range uses {
		arc := shared[use.Arc]
		copy(s.keep[use.From:use.To], s.keep[arc.From:arc.To])
		if use.Reversed {
			slices.Reverse(s.keep[use.From:use.To])
		}
	}
	keep := s.keep
	for i := range all {
		var simple sdo.Geometry
		o.watch.Spend(len(all[i].XY))
		addKept(&simple, &all[i], keep)
		all[i], keep = simple, keep[len(all[i].XY):]
	}
	return nil
}

// addKept sets dst, which is null, to g with only the marked vertices.
func addKept(dst, g *sdo.Geometry, keep []bool) {
	dst.Elements = append(dst.Elements, g.Elements...)
	from := 0
	for k, e := range g.Elements {
		if e.Kind.IsGroup() {
			continue
		}
		first := len(dst.XY)
		for i := from; i < from+int(e.N); i++ {
			if !keep[i] {
				continue
			}
			dst.XY = append(dst.XY, g.XY[i])
			dst.Z = append(dst.Z, g.Z[min(i, len(g.Z)):min(i+1, len(g.Z))]...)
			dst.M = append(dst.M, g.M[min(i, len(g.M)):min(i+1, len(g.M))]...)
		}
		dst.Elements[k].N, from = uint32(len(dst.XY)-first), from+int(e.N)
	}
}

// simplifier chooses the vertices of chains that stay.
type simplifier struct {
	watch     *edges.Watch
	ground    *Ground
	xy        []sdo.Point
	scales    []ground.Scales // at each vertex
	tolerance float64
	keep      []bool
	// guarded are the chains that may not pass a vertex of one another.
	guarded []arcs.Range

	// The guarded chains as they stand: their tree, and where its vertices are in xy.
	tree    segments.Tree
	origins []int32
	fresh   []bool // for each vertex: it came to be kept in the last round
	found   []segments.Segment
}

func (s *simplifier) reset(xy []sdo.Point, tolerance float64, on *Ground, watch *edges.Watch) {
	s.watch, s.ground, s.xy, s.tolerance, s.guarded = watch, on, xy, max(tolerance, 0), s.guarded[:0]
	s.keep = append(s.keep[:0], make([]bool, len(xy))...)
	s.scales = slices.Grow(s.scales[:0], len(xy))[:len(xy)]
}

func (s *simplifier) addChain(chain arcs.Range, guarded bool) {
	first, last := chain.From, chain.To-1
	s.keep[first], s.keep[last] = true, true
	s.ground.measure(s.xy[first:last+1], s.scales[first:last+1], s.keep[first:last+1])
	if s.xy[first] == s.xy[last] && last-first > 1 {
		i, _ := s.farthest(first+1, last, s.xy[first], s.xy[first])
		j, _ := s.farthest(first+1, last, s.xy[first], s.xy[i])
		s.keep[i], s.keep[j] = true, true
	}
	s.divideKept(first, last)
	if guarded {
		s.guarded = append(s.guarded, chain)
	}
}

// divideKept divides the stretch between each kept vertex and the next.
func (s *simplifier) divideKept(first, last int) {
	for from, to := first, first+1; to <= last; to++ {
		if s.keep[to] {
			s.divide(from, to, s.tolerance, depthFor(to-from))
			from = to
		}
	}
}

// depthFor returns how often a stretch may be divided before that shows a zigzag, which
// would lose one tooth at a time.
func depthFor(vertices int) int { return 16 + 2*bits.Len(uint(vertices)) }

// divide keeps the farthest vertex between two if that is beyond a distance, and goes on
// with both parts.
func (s *simplifier) divide(from, to int, beyond float64, depth int) {
	for ; to-from > 1; depth-- {
		at, distance := s.farthest(from+1, to, s.xy[from], s.xy[to])
		if !(distance > beyond) {
			return
		}
		if quarter := (to - from) / 4; depth < 0 && quarter > 0 {
			at, _ = s.farthest(from+quarter, to-quarter, s.xy[from], s.xy[to])
		}
		s.keep[at] = true
		s.divide(from, at, s.tolerance, depth-1)
		from, beyond = at, s.tolerance
	}
}

// farthest returns the vertex of xy[from:to] that is farthest from a segment.
func (s *simplifier) farthest(from, to int, a, b sdo.Point) (at int, distance float64) {
	s.watch.Spend(to - from)
	at = (from + to) / 2
	var scale ground.Scales
	var way sdo.Point
	var inverse, most float64
	for i := from; i < to; i++ {
		if s.scales[i] != scale {
			scale = s.scales[i]
			way = scale.Metres(sdo.Point{X: b.X - a.X, Y: b.Y - a.Y})
			inverse = 1 / (way.X*way.X + way.Y*way.Y)
		}
		v := scale.Metres(sdo.Point{X: s.xy[i].X - a.X, Y: s.xy[i].Y - a.Y})
		square := v.X*v.X + v.Y*v.Y
		if along := (v.X*way.X + v.Y*way.Y) * inverse; along >= 1 {
			square = edges.Square(v, way)
		} else if along > 0 {
			cross := v.X*way.Y - v.Y*way.X // which keeps ties, so that the first vertex wins them
			square = cross * inverse * cross
		}
		if !(square <= most) {
			at, most = i, square
		}
	}
	if math.IsNaN(most) { // the numbers are too large to say
		return at, math.Inf(1)
	}
	return at, math.Sqrt(most)
}

// untangle divides each shortcut that has moved past a kept vertex, until there is none.
// Then no two chains cross that did not before (Saalfeld, 1999).
func (s *simplifier) untangle() {
	if len(s.guarded) == 0 {
		return
	}
	s.fresh = append(s.fresh[:0], s.keep...)
	for again := true; again; {
		s.buildTree()
		var passing []arcs.Range
		for _, span := range s.tree.Spans {
			for k := span.From; k < span.To-1; k++ {
				if s.passesVertex(k) {
					passing = append(passing, arcs.Range{From: int(s.origins[k]), To: int(s.origins[k+1])})
				}
			}
		}
		for _, i := range s.origins {
			s.fresh[i] = false
		}
		for _, shortcut := range passing {
			s.divide(shortcut.From, shortcut.To, -1, depthFor(shortcut.To-shortcut.From))
			copy(s.fresh[shortcut.From+1:shortcut.To], s.keep[shortcut.From+1:])
		}
		again = len(passing) > 0
	}
}

func (s *simplifier) buildTree() {
	t := &s.tree
	t.XY, t.Spans, s.origins = t.XY[:0], t.Spans[:0], s.origins[:0]
	for number, chain := range s.guarded {
		s.watch.Spend(chain.To - chain.From)
		from := int32(len(t.XY))
		for i := chain.From; i < chain.To; i++ {
			if s.keep[i] {
				t.XY, s.origins = append(t.XY, s.xy[i]), append(s.origins, int32(i))
			}
		}
		t.Spans = append(t.Spans, segments.Span{From: from, To: int32(len(t.XY)), Owner: int32(number)})
	}
	t.Build()
}

// passesVertex reports whether a kept vertex lies between segment k of the tree and the
// stretch that it stands for, or on either, or whether another segment has its two ends.
func (s *simplifier) passesVertex(k int32) bool {
	from, to := s.origins[k], s.origins[k+1]
	if to-from < 2 {
		return false
	}
	a, b, stretch := s.xy[from], s.xy[to], s.xy[from:to+1]
	box, fresh := sdo.BoxOf(stretch), s.fresh[from] || s.fresh[to]
	s.found = s.tree.Search(s.found, box)
	s.watch.Spend(len(stretch) + len(s.found))
	for _, other := range s.found {
		c, d := s.tree.Ends(other)
		if other.At != k && (a == c && b == d || a == d && b == c) {
			return true
		}
		for _, end := range [2]int32{other.At, other.At + 1} {
			v := s.tree.XY[end]
			if v == a || v == b || !box.Holds(v) || !fresh && !s.fresh[s.origins[end]] {
				continue
			}
			s.watch.Spend(len(stretch) / 16)
			if planar.Locate(v, stretch) != planar.Exterior {
				return true
			}
		}
	}
	return false
}
