package coverage

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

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
	vertices := 0
	for i := range all {
		vertices += len(all[i].XY)
	}
	m := &borders{watch: edges.Watch{Context: ctx}, numbers: make(map[sdo.Point]int32, vertices), links: map[[2]int32]bool{}}
	m.corners, m.order = make([]corner, 0, vertices), make([]int32, 0, vertices)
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
	order   []int32           // the corner of each vertex that is yet to be redrawn
	links   map[[2]int32]bool // those that neither corner has beside it, the lesser first
	tree    segments.Tree
}

type corner struct {
	at             sdo.Point
	beside         [2]int32 // the first two, or -1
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
			m.numbers[p], m.corners = v, append(m.corners, corner{at: p, beside: [2]int32{-1, -1}})
		}
		m.order = append(m.order, v)
		if last >= 0 && last != v {
			m.corners[v].passes++
			m.join(last, v)
		}
		last = v
	}
}

func (m *borders) areBeside(a, b int32) bool {
	return slices.Contains(m.corners[a].beside[:], b) || slices.Contains(m.corners[b].beside[:], a)
}

func (m *borders) areLinked(a, b int32) bool {
	return m.areBeside(a, b) || min(m.corners[a].degree, m.corners[b].degree) > 2 && m.links[link(a, b)]
}

// note remembers a link, unless its corners do.
func (m *borders) note(a, b int32) {
	if !m.areBeside(a, b) {
		m.links[link(a, b)] = true
	}
}

func (m *borders) join(a, b int32) {
	if m.areLinked(a, b) {
		return
	}
	for _, pair := range [2][2]int32{{a, b}, {b, a}} {
		c := &m.corners[pair[0]]
		if c.degree < 2 {
			c.beside[c.degree] = pair[1]
		}
		c.degree++
	}
	m.note(a, b)
}

func (m *borders) triangle(v int32) [3]sdo.Point {
	c := &m.corners[v]
	return [3]sdo.Point{c.at, m.corners[c.beside[0]].at, m.corners[c.beside[1]].at}
}

func (m *borders) thin(limit float64, outer bool) {
	type candidate struct {
		area   float64
		corner int32
		beside [2]int32
	}
	queue := edges.NewQueue(func(a, b candidate) int {
		if a.area != b.area {
			return cmp.Compare(a.area, b.area)
		}
		return edges.Compare(m.corners[a.corner].at, m.corners[b.corner].at)
	})
	offer := func(v int32) {
		m.watch.Spend(1)
		if c := &m.corners[v]; c.degree == 2 && (outer || c.passes > 1) {
			triangle := m.triangle(v)
			if area := math.Abs(planar.RingArea(triangle[:])); area <= limit {
				queue.Push(candidate{area, v, c.beside})
			}
		}
	}
	for v := range m.corners {
		offer(int32(v))
	}
	m.buildTree()
	for queue.Len() > 0 {
		next := queue.Pop()
		c, ends := &m.corners[next.corner], next.beside
		if c.gone || c.beside != ends || m.areLinked(ends[0], ends[1]) || m.holdsAnother(next.corner) {
			continue
		}
		c.gone = true
		for k, end := range ends {
			beside := m.corners[end].beside[:]
			if i := slices.Index(beside, next.corner); i >= 0 {
				beside[i] = ends[1-k]
			}
			offer(end)
		}
		m.note(ends[0], ends[1])
	}
}

// buildTree takes the corners in runs, as the rings first passed them.
func (m *borders) buildTree() {
	t := &m.tree
	t.XY = make([]sdo.Point, len(m.corners))
	for i := range m.corners {
		v := int32(i)
		t.XY[v] = m.corners[v].at
		if v == 0 || !m.areBeside(v-1, v) {
			t.Spans = append(t.Spans, segments.Span{From: v, Owner: v})
		}
		t.Spans[len(t.Spans)-1].To = v + 1
	}
	t.Build()
}

func (m *borders) holdsAnother(v int32) bool {
	triangle, beside := m.triangle(v), m.corners[v].beside
	box := sdo.BoxOf(triangle[:])
	for k := 0; k < len(m.tree.Nodes); k++ {
		n := &m.tree.Nodes[k]
		if !n.Box.Intersects(box) {
			k = int(n.Next) - 1
			continue
		}
		m.watch.Spend(1)
		for i, p := range m.tree.Run(n) {
			other := n.From + int32(i)
			if box.Holds(p) && !m.corners[other].gone && other != v && other != beside[0] && other != beside[1] &&
				planar.Locate(p, triangle[:]) != planar.Exterior {
				return true
			}
		}
	}
	return false
}

// addKept extends the last path of dst by what is left of a ring, and reports whether anything is.
func (m *borders) addKept(dst, ring *sdo.Geometry) bool {
	first, own := -1, m.order[:len(ring.XY)]
	m.order = m.order[len(own):]
	for i, p := range ring.XY {
		if m.corners[own[i]].gone || first >= 0 && p == dst.XY[len(dst.XY)-1] {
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
