package coverage

import (
	"context"
	"slices"

	"cartouche/filter"
	"cartouche/filter/internal/edges"
	"cartouche/filter/internal/segments"
	"cartouche/filter/linework"
	"cartouche/filter/parts"
	"cartouche/sdo"
)

// InvalidEdges replaces each polygon by the lines of its border that keep the polygons from being a
// coverage vertex for vertex, or by null if there are none. An edge is sound if a neighbour on its other
// side has the same one, or else if it meets the others only with its ends, at vertices of theirs.
func InvalidEdges(ctx context.Context, all []sdo.Geometry) (err error) {
	defer edges.Catch(&err)
	m := &matcher{watch: edges.Watch{Context: ctx}, shapes: make([]*filter.Shape, len(all)), uses: map[[2]sdo.Point]int{}}
	for i := range all {
		needAreas(&all[i])
		wound := all[i].Clone()
		parts.Wind(&wound, true)
		all[i], m.shapes[i] = wound, filter.Prepare(wound)
		m.eachEdge(&wound, func(p, q sdo.Point) { m.uses[[2]sdo.Point{p, q}]++ })
	}
	edges.BuildBoxTree(&m.tree, len(all), func(i int) sdo.Box { return m.shapes[i].Box() })
	graph := linework.Graph{Context: ctx}
	for i := range all {
		var invalid, lines sdo.Geometry
		m.eachEdge(&all[i], func(p, q sdo.Point) {
			if m.uses[[2]sdo.Point{p, q}] > 1 || m.uses[[2]sdo.Point{q, p}] == 0 && m.clashes(i, p, q) {
				invalid.AddPath(sdo.KindLineString, p, q)
			}
		})
		if !invalid.IsNull() {
			edges.Stop(graph.Merge(&lines, &invalid, true))
		}
		all[i] = lines
	}
	return nil
}

type matcher struct {
	watch       edges.Watch
	shapes      []*filter.Shape
	uses        map[[2]sdo.Point]int
	tree        segments.Tree // of the shapes' boxes
	near, found []segments.Segment
}

func (m *matcher) eachEdge(g *sdo.Geometry, visit func(p, q sdo.Point)) {
	for _, ring := range g.Paths() {
		for i, q := range ring[1:] {
			m.watch.Spend(1)
			if ring[i] != q {
				visit(ring[i], q)
			}
		}
	}
}

// clashes reports whether an edge that no neighbour has meets one wrongly.
func (m *matcher) clashes(own int, p, q sdo.Point) bool {
	m.near = m.tree.Search(m.near, segments.Box(p, q))
	return slices.ContainsFunc(m.near, func(near segments.Segment) bool {
		if int(near.Owner) == own {
			return false
		}
		other := m.shapes[near.Owner]
		m.found = other.Tree().Search(m.found, segments.Box(p, q))
		m.watch.Spend(1 + len(m.found))
		for _, s := range m.found {
			a, b := other.Tree().Ends(s)
			how, at, _ := edges.Meet(p, q, a, b)
			if how != edges.Apart && (how != edges.Touch || at != p && at != q || at != a && at != b) {
				return true
			}
		}
		return other.Locate(edges.Between(p, q, 0.5)) == filter.Interior
	})
}
