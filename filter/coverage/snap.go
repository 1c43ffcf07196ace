package coverage

import (
	"cmp"
	"math"
	"slices"

	"cartouche/filter/internal/edges"
	"cartouche/filter/internal/segments"
	"cartouche/sdo"
)

// snapUlps is how far apart two borders may be and still be one, in spacings of the floats.
const snapUlps = 16

// insertion is a vertex that a segment gains.
type insertion struct {
	segment int32
	along   float64
	at      sdo.Point
}

// snap gives borders that differ only by rounding the same vertices, and drops repeated
// ones. It replaces each geometry that it changes by a new one, and says which those are.
func snap(watch *edges.Watch, all []sdo.Geometry) (changed []bool) {
	var joined sdo.Geometry
	for i := range all {
		watch.Spend(len(all[i].XY))
		joined.Elements, joined.XY = append(joined.Elements, all[i].Elements...), append(joined.XY, all[i].XY...)
	}
	places, insertions := findSnaps(watch, &joined)
	changed = make([]bool, len(all))
	first := 0
	for i := range all {
		g, end, n := &all[i], first+len(all[i].XY), 0
		watch.Spend(len(g.XY))
		for n < len(insertions) && int(insertions[n].segment) < end {
			n++
		}
		if n > 0 || !slices.Equal(g.XY, places[first:end]) || hasRepeats(g) {
			*g, changed[i] = snapped(g, places[first:end], insertions[:n], first), true
		}
		first, insertions = end, insertions[n:]
	}
	return changed
}

func hasRepeats(g *sdo.Geometry) bool {
	for _, xy := range g.Paths() {
		for i := 1; i < len(xy); i++ {
			if xy[i] == xy[i-1] {
				return true
			}
		}
	}
	return false
}

// spansWithLength leaves out points, which are no borders, and may lie in heaps.
func spansWithLength(g *sdo.Geometry) (spans []segments.Span) {
	from := int32(0)
	for _, xy := range g.Paths() {
		to := from + int32(len(xy))
		if slices.ContainsFunc(xy, func(p sdo.Point) bool { return p != xy[0] }) {
			spans = append(spans, segments.Span{From: from, To: to, Owner: int32(len(spans))})
		}
		from = to
	}
	return spans
}

// snapReach returns how far apart two borders may be. It goes by the greatest coordinate,
// but not by strays far beyond most paths, such as the -3.4e38 that stands for no data.
func snapReach(tree *segments.Tree) float64 {
	const stray = 1024
	if len(tree.Spans) == 0 {
		return 0
	}
	spacings := make([]float64, len(tree.Spans))
	for i, span := range tree.Spans {
		spacings[i] = edges.Resolution(sdo.BoxOf(tree.XY[span.From:span.To]))
	}
	slices.Sort(spacings)
	return snapUlps * min(spacings[len(spacings)-1], stray*spacings[(len(spacings)-1)/2])
}

// findSnaps returns where each vertex is to be, which is at the least of those beside it,
// and in order what the segments gain.
func findSnaps(watch *edges.Watch, g *sdo.Geometry) (places []sdo.Point, insertions []insertion) {
	var tree segments.Tree
	var found []segments.Segment
	tree.XY, tree.Spans = g.XY, spansWithLength(g)
	tree.Build()
	reach := snapReach(&tree)
	places = slices.Clone(g.XY)
	const crowd = 32
	hubs := map[sdo.Point]sdo.Point{} // the places of vertices among a crowd of segments, which may come as often
	for v, p := range g.XY {
		if place, known := hubs[p]; known {
			places[v] = place
			continue
		}
		around, first := edges.Around(p, reach), len(insertions)
		found = tree.Search(found, around)
		watch.Spend(len(found))
		for _, s := range found {
			a, b := tree.Ends(s)
			for _, end := range [2]sdo.Point{a, b} {
				if around.Holds(end) && edges.Compare(end, places[v]) < 0 {
					places[v] = end
				}
			}
			if !around.Holds(a) && !around.Holds(b) && edges.Distance(a, b, p) <= reach {
				insertions = append(insertions, insertion{segment: s.At})
			}
		}
		for i := first; i < len(insertions); i++ {
			s := &insertions[i]
			s.at, s.along = places[v], edges.Along(g.XY[s.segment], g.XY[s.segment+1], places[v])
		}
		if len(found) > crowd {
			hubs[p] = places[v]
		}
	}
	slices.SortFunc(insertions, func(a, b insertion) int {
		watch.Spend(1)
		return cmp.Or(cmp.Compare(a.segment, b.segment), cmp.Compare(a.along, b.along), edges.Compare(a.at, b.at))
	})
	return places, insertions
}

// snapped returns g with its vertices at their places. Insertions count its segments from first.
func snapped(g *sdo.Geometry, places []sdo.Point, insertions []insertion, first int) (result sdo.Geometry) {
	from := 0
	for _, e := range g.Elements {
		if e.Kind.IsGroup() {
			result.AddGroup(e.Kind, int(e.N))
			continue
		}
		result.AddPath(e.Kind)
		last := sdo.Point{X: math.NaN()}
		add := func(p sdo.Point, vertex int, along float64) {
			if p != last {
				edges.AddVertex(&result, g, p, vertex, along)
			}
			last = p
		}
		for end := from + int(e.N); from < end; from++ {
			add(places[from], from, 0)
			for ; len(insertions) > 0 && int(insertions[0].segment) == first+from; insertions = insertions[1:] {
				add(insertions[0].at, from, insertions[0].along)
			}
		}
	}
	result.SetDims(g.Dims())
	return result
}
