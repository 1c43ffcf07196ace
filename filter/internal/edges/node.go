package edges

import (
	"cmp"
	"math"
	"slices"

	"cartouche/sdo"
)

// edge runs from the lesser point to the greater. The winding number on its
// left exceeds that on its right by its weight.
type edge struct {
	a, b   sdo.Point
	weight int64
	fresh  bool // not yet tested against the others
}

type cut struct {
	edge  int32
	along float64
	at    sdo.Point
}

// Arrangement finds the area that weighted rings enclose. The zero value is
// empty, and its memory serves again after each Fill.
type Arrangement struct {
	edges []edge
	cuts  []cut
	lines sdo.Geometry // the edges, as the tree wants them
	tree  Tree
	found []Segment
	faces
}

// AddRing adds weight to the winding number of what a ring goes round
// counter-clockwise. The ring need not repeat its first vertex.
func (r *Arrangement) AddRing(ring []sdo.Point, weight int64) {
	for i, p := range ring {
		r.add(p, ring[(i+1)%len(ring)], weight)
	}
}

func (r *Arrangement) add(a, b sdo.Point, weight int64) {
	switch Compare(a, b) {
	case -1:
		r.edges = append(r.edges, edge{a, b, weight, true})
	case 1:
		r.edges = append(r.edges, edge{b, a, -weight, true})
	}
}

// Rounding a crossing bends two edges, which may then cross others. That
// nearly always ends at once. From one round on, a crossing goes to a vertex
// within a reach that doubles; from another, all vertices go to a grid of that
// size, so that an end is certain.
const (
	snapRound = 2
	gridRound = 16
)

// node splits the edges until they meet only at their ends, and leaves their tree.
func (r *Arrangement) node() {
	reach := 0.0
	for round := 0; ; round++ {
		r.merge()
		r.lines.Reset()
		for _, e := range r.edges {
			r.lines.AddPath(sdo.KindLineString, e.a, e.b)
		}
		r.tree.Reset(&r.lines)
		if round >= snapRound {
			reach = 2 * max(reach, resolution(r.lines.Box()))
		}
		if r.findCuts(reach); len(r.cuts) == 0 {
			return
		}
		if r.split(); round >= gridRound {
			r.snap(reach)
		}
	}
}

// merge makes one of equal edges, and drops those that cancel out.
func (r *Arrangement) merge() {
	slices.SortFunc(r.edges, func(e, f edge) int {
		if e.a != f.a {
			return Compare(e.a, f.a)
		}
		return Compare(e.b, f.b)
	})
	merged := r.edges[:0]
	for _, e := range r.edges {
		if last := len(merged) - 1; last >= 0 && merged[last].a == e.a && merged[last].b == e.b {
			merged[last].weight += e.weight
		} else {
			merged = append(merged, e)
		}
	}
	r.edges = slices.DeleteFunc(merged, func(e edge) bool { return e.weight == 0 })
}

func (r *Arrangement) findCuts(reach float64) {
	r.cuts = r.cuts[:0]
	for i, e := range r.edges {
		if !e.fresh {
			continue
		}
		r.found = r.tree.Search(r.found, Box(e.a, e.b))
		for _, s := range r.found {
			f := &r.edges[s.Path]
			if f.fresh && int(s.Path) <= i || e.a == f.b || e.b == f.a {
				continue
			}
			how, from, to := Meet(e.a, e.b, f.a, f.b)
			if how == Apart {
				continue
			}
			if how == Cross && reach > 0 {
				least := reach
				for _, end := range [4]sdo.Point{e.a, e.b, f.a, f.b} {
					if d := math.Hypot(end.X-to.X, end.Y-to.Y); d <= least {
						from, least = end, d
					}
				}
			}
			r.cutBoth(int32(i), s.Path, from)
			if how == Overlap {
				r.cutBoth(int32(i), s.Path, to)
			}
		}
	}
}

func (r *Arrangement) cutBoth(i, j int32, at sdo.Point) {
	for _, k := range [2]int32{i, j} {
		if e := &r.edges[k]; at != e.a && at != e.b {
			r.cuts = append(r.cuts, cut{k, Along(e.a, e.b, at), at})
		}
	}
}

func (r *Arrangement) split() {
	for i := range r.edges {
		r.edges[i].fresh = false
	}
	slices.SortFunc(r.cuts, func(c, d cut) int {
		return cmp.Or(cmp.Compare(c.edge, d.edge), cmp.Compare(c.along, d.along), Compare(c.at, d.at))
	})
	for cuts := r.cuts; len(cuts) > 0; {
		i := cuts[0].edge
		e := r.edges[i]
		r.edges[i].weight, r.edges[i].fresh = 0, true // merge may join it with an edge that is fresh
		for ; len(cuts) > 0 && cuts[0].edge == i; cuts = cuts[1:] {
			r.add(e.a, cuts[0].at, e.weight)
			e.a = cuts[0].at
		}
		r.add(e.a, e.b, e.weight)
	}
}

func (r *Arrangement) snap(cell float64) {
	onGrid := func(p sdo.Point) sdo.Point {
		return sdo.Point{X: p.X - math.Mod(p.X, cell), Y: p.Y - math.Mod(p.Y, cell)}
	}
	old := r.edges
	r.edges = r.edges[:0]
	for _, e := range old {
		r.add(onGrid(e.a), onGrid(e.b), e.weight)
	}
}
