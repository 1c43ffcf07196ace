package linework

import (
	"slices"

	"cartouche/filter/internal/edges"
	"cartouche/filter/internal/segments"
	"cartouche/filter/parts"
	"cartouche/sdo"
)

// IsSimple reports whether g is simple by the OGC's rules: no point is there twice, no ring meets
// itself, and lines meet only at the ends of open ones.
func (w *Graph) IsSimple(g *sdo.Geometry) (simple bool, err error) {
	defer edges.Catch(&err)
	w.begin()
	return w.isSimple(g), nil
}

func (w *Graph) isSimple(g *sdo.Geometry) bool {
	switch g.Kind() {
	case sdo.KindPoint, sdo.KindMultiPoint:
		return len(slices.Compact(slices.SortedFunc(slices.Values(g.XY), edges.Compare))) == len(g.XY)
	case sdo.KindLineString, sdo.KindMultiLineString:
		return w.linesAreSimple(g)
	case sdo.KindCollection:
		return !slices.ContainsFunc(slices.Collect(parts.Members(g)), func(member sdo.Geometry) bool { return !w.isSimple(&member) })
	}
	for _, ring := range parts.Paths(g) {
		if !w.linesAreSimple(&ring) {
			return false
		}
	}
	return true
}

func (w *Graph) linesAreSimple(g *sdo.Geometry) bool {
	s := &w.simplicity
	s.Watch, s.tree.XY, s.spans = &w.watch, s.tree.XY[:0], s.spans[:0]
	for _, xy := range g.Paths() {
		from := len(s.tree.XY)
		s.tree.XY = append(s.tree.XY, xy...)
		s.tree.XY = s.tree.XY[:from+len(slices.Compact(s.tree.XY[from:]))]
		if len(s.tree.XY) > from+1 {
			s.spans = append(s.spans, segments.Span{From: int32(from), To: int32(len(s.tree.XY)), Owner: int32(len(s.spans))})
		}
	}
	s.tree.Spans = append(s.tree.Spans[:0], s.spans...)
	s.tree.Build()
	return s.tree.Pairs(s)
}

// simplicity is a visitor that stops at two segments which may not meet as they do.
type simplicity struct {
	*edges.Watch
	tree  segments.Tree
	spans []segments.Span // by owner
}

func (s *simplicity) Pair(e, f segments.Segment) bool {
	p, q := s.tree.Ends(e)
	a, b := s.tree.Ends(f)
	how, at, _ := edges.Meet(p, q, a, b)
	if how != edges.Touch {
		return how == edges.Apart
	}
	if e.Owner == f.Owner && (e.At == f.At+1 || f.At == e.At+1) {
		return true
	}
	endsThere := func(segment segments.Segment) bool {
		span := s.spans[segment.Owner]
		first, last := s.tree.XY[span.From], s.tree.XY[span.To-1]
		return (segment.At == span.From && at == first || segment.At == span.To-2 && at == last) && (first != last || e.Owner == f.Owner)
	}
	return endsThere(e) && endsThere(f)
}
