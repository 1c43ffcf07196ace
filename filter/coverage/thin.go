package coverage

import (
	"cmp"
	"context"
	"errors"
	"math"

	"cartouche/filter/internal/edges"
	"cartouche/filter/internal/segments"
	"cartouche/filter/parts"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

var errNotAreas = errors.New("a coverage is made of polygons alone")

// needAreas stops at a geometry that has vertices and is neither a polygon nor a multi-polygon.
func needAreas(g *sdo.Geometry) {
	if !g.IsEmpty() && g.Kind() != sdo.KindPolygon && g.Kind() != sdo.KindMultiPolygon {
		edges.Stop(errNotAreas)
	}
}

// Thin replaces each polygon of a coverage by one without the corners whose triangle has at most
// an area, the smallest first, as PostGIS does (Visvalingam and Whyatt). A corner stays if
// borders meet there, or if its triangle holds another vertex. Unless outer is set, so does one that a
// single polygon has. It works in the plane, and on the vertices as they are.
func Thin(ctx context.Context, all []sdo.Geometry, area float64, outer bool) (err error) {
	defer edges.Catch(&err)
	m := &borders{watch: edges.Watch{Context: ctx}, numbers: map[sdo.Point]int32{}, links: map[[2]int32]bool{}}
	for i := range all {
		needAreas(&all[i])
		for _, ring := range all[i].Paths() {
			m.addRing(ring)
		}
	}
	m.thin(area, outer)
	for i := range all {
		if all[i].IsEmpty() {
			continue
		}
		var thinned sdo.Geometry
		parts.Redraw(&thinned, &all[i], func(_ sdo.Kind, ring *sdo.Geometry) bool { return m.addKept(&thinned, ring) })
		all[i] = thinned
	}
	return nil
}

// borders is the graph of all the rings.
type borders struct {
	watch   edges.Watch
	corners []corner
	numbers map[sdo.Point]int32
	links   map[[2]int32]bool // the lesser corner first
	tree    segments.Tree
	found   []segments.Segment
}

type corner struct {
	at             sdo.Point
	beside         [2]int32 // if there are just two
	degree, passes int32
	gone           bool
}

func link(a, b int32) [2]int32 { return [2]int32{min(a, b), max(a, b)} }

func (m *borders) addRing(ring []sdo.Point) {
	m.watch.Spend(len(ring))
	last := int32(-1)
	for _, p := range ring {
		v, found := m.numbers[p]
		if !found {
			v = int32(len(m.corners))
			m.numbers[p], m.corners = v, append(m.corners, corner{at: p})
		}
		if last >= 0 && last != v {
			m.corners[v].passes++
			m.join(last, v)
		}
		last = v
	}
}

func (m *borders) join(a, b int32) {
	if m.links[link(a, b)] {
		return
	}
	m.links[link(a, b)] = true
	for _, pair := range [2][2]int32{{a, b}, {b, a}} {
		c := &m.corners[pair[0]]
		c.beside[c.degree&1] = pair[1]
		c.degree++
	}
}

func (m *borders) triangle(v int32) []sdo.Point {
	c := &m.corners[v]
	return []sdo.Point{c.at, m.corners[c.beside[0]].at, m.corners[c.beside[1]].at}
}

func (m *borders) thin(limit float64, outer bool) {
	type candidate struct {
		area   float64
		corner int32
		beside [2]int32
	}
	queue := edges.NewQueue(func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.area, b.area), edges.Compare(m.corners[a.corner].at, m.corners[b.corner].at))
	})
	offer := func(v int32) {
		m.watch.Spend(1)
		if c := &m.corners[v]; c.degree == 2 && (outer || c.passes > 1) {
			if area := math.Abs(planar.RingArea(m.triangle(v))); area <= limit {
				queue.Push(candidate{area, v, c.beside})
			}
		}
	}
	for v := range m.corners {
		offer(int32(v))
	}
	edges.BuildBoxTree(&m.tree, len(m.corners), func(v int) sdo.Box { return edges.Around(m.corners[v].at, 0) })
	for queue.Len() > 0 {
		next := queue.Pop()
		c, ends := &m.corners[next.corner], next.beside
		if c.gone || c.beside != ends || m.links[link(ends[0], ends[1])] || m.holdsAnother(next.corner) {
			continue
		}
		c.gone, m.links[link(ends[0], ends[1])] = true, true
		for k, end := range ends {
			beside := &m.corners[end].beside
			beside[segments.Bit(beside[1] == next.corner)] = ends[1-k]
			offer(end)
		}
	}
}

func (m *borders) holdsAnother(v int32) bool {
	triangle, beside := m.triangle(v), m.corners[v].beside
	m.found = m.tree.Search(m.found, sdo.BoxOf(triangle))
	m.watch.Spend(len(m.found))
	for _, s := range m.found {
		other := &m.corners[s.Owner]
		if !other.gone && s.Owner != v && s.Owner != beside[0] && s.Owner != beside[1] && planar.Locate(other.at, triangle) != planar.Exterior {
			return true
		}
	}
	return false
}

// addKept extends the last path of dst by what is left of a ring, and reports whether anything is.
func (m *borders) addKept(dst, ring *sdo.Geometry) bool {
	first := -1
	for i, p := range ring.XY {
		if m.corners[m.numbers[p]].gone || first >= 0 && p == dst.XY[len(dst.XY)-1] {
			continue
		}
		edges.AddVertex(dst, ring, p, i, 0)
		if first < 0 {
			first = i
		}
	}
	if first >= 0 && dst.XY[len(dst.XY)-1] != ring.XY[first] {
		edges.AddVertex(dst, ring, ring.XY[first], first, 0)
	}
	return first >= 0
}
