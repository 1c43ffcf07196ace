package overlay

import (
	"slices"

	"cartouche/filter/internal/edges"
	"cartouche/filter/internal/segments"
	"cartouche/sdo"
)

// Borders returns the segments of the shape's rings, or nil if it has none.
func (s *Shape) Borders() *segments.Tree {
	if !s.has(areas) {
		return nil
	}
	return s.parts[areas].exact().Tree()
}

// Lines returns the shape's lines.
func (s *Shape) Lines() *sdo.Geometry { return &s.parts[lines].Geometry }

// Geometry returns what the shape was made of.
func (s *Shape) Geometry() *sdo.Geometry { return &s.whole }

// Contacts sets dst to the points and the segments at which the lines and rings of two shapes
// touch or run together, and the points at which two lines cross. These are all that the shapes
// can share beyond their Intersection. If there are none, dst is null.
func (o *Overlay) Contacts(dst *sdo.Geometry, a, b *Shape) (err error) {
	defer edges.Catch(&err)
	o.begin(dst)
	for i := lines; i <= areas; i++ {
		for j := lines; j <= areas; j++ {
			if a.has(i) && b.has(j) {
				o.addTouches(dst, &a.parts[i], &b.parts[j], i+j == 2*lines)
			}
		}
	}
	if !dst.IsNull() {
		edges.Finish(dst, sdo.KindCollection, true)
	}
	return nil
}

func (o *Overlay) addTouches(dst *sdo.Geometry, p, other *part, crossings bool) {
	o.meet(p, other.exact().Tree(), func(i int, how edges.Contact, from, to sdo.Point) {
		if how == edges.Cross && !crossings {
			return
		}
		ends := slices.Compact([]sdo.Point{from, to})
		dst.AddPath(kindOf(len(ends) - 1))
		for _, at := range ends {
			edges.AddVertex(dst, &p.Geometry, at, i, edges.Along(p.XY[i], p.XY[i+1], at))
		}
	})
}
