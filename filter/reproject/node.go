package reproject

import (
	"cmp"
	"math"
	"slices"

	"cartouche/crs"
	"cartouche/filter/internal/edges"
	"cartouche/internal/planar"
	"cartouche/sdo"

	"github.com/tidwall/rtree"
)

// node returns g with a vertex on each edge beside every other vertex that the
// edge's bend could reach. There the converted edge keeps to its true course, and
// so to its side of that vertex. A vertex that touches the edge becomes one of it.
func node(t *crs.Transform, g *sdo.Geometry) (noded sdo.Geometry) {
	var vertices rtree.RTreeG[sdo.Point]
	for _, p := range g.XY {
		vertices.Insert([2]float64{p.X, p.Y}, [2]float64{p.X, p.Y}, p)
	}
	// Many long edges side by side could each take a vertex for all the others.
	room := 8*len(g.XY) + 1000
	var stops []stop
	from := 0
	for _, e := range g.Elements {
		noded.Elements = append(noded.Elements, e)
		if e.Kind.IsGroup() {
			continue
		}
		noded.Elements[len(noded.Elements)-1].N = 0
		for i := from; i < from+int(e.N); i++ {
			if i > from && e.Kind.IsRing() && len(noded.XY) < room {
				stops = stopsOn(stops[:0], g.XY[i-1], g.XY[i], bend(t, g.XY[i-1], g.XY[i]), &vertices)
				for _, s := range stops {
					edges.AddVertex(&noded, g, s.at, i-1, s.part)
				}
			}
			edges.AddVertex(&noded, g, g.XY[i], i, 0)
		}
		from += int(e.N)
	}
	return noded
}

// stop is a new vertex, a part of the way along an edge.
type stop struct {
	part float64
	at   sdo.Point
}

// stopsOn appends, in order, the feet of the vertices that are near an edge: within a part of its length.
func stopsOn(stops []stop, a, b sdo.Point, near float64, vertices *rtree.RTreeG[sdo.Point]) []stop {
	dx, dy := b.X-a.X, b.Y-a.Y
	length2 := dx*dx + dy*dy
	reach := near * math.Sqrt(length2)
	low, high := [2]float64{min(a.X, b.X) - reach, min(a.Y, b.Y) - reach}, [2]float64{max(a.X, b.X) + reach, max(a.Y, b.Y) + reach}
	vertices.Search(low, high, func(_, _ [2]float64, p sdo.Point) bool {
		part, off := ((p.X-a.X)*dx+(p.Y-a.Y)*dy)/length2, math.Abs((p.Y-a.Y)*dx-(p.X-a.X)*dy)/length2
		if p != b && part > 0 && part < 1 && off <= near {
			// A gap that rounding could close counts as a touch.
			if planar.Orient(a, b, p) != 0 && off > 1e-12 {
				p = sdo.Point{X: a.X + dx*part, Y: a.Y + dy*part}
			}
			stops = append(stops, stop{part, p})
		}
		return true
	})
	slices.SortFunc(stops, func(a, b stop) int { return cmp.Compare(a.part, b.part) })
	return slices.CompactFunc(stops, func(a, b stop) bool { return a.at == b.at })
}

// bend bounds how far the image of an edge leaves its chord, as a part of its length.
func bend(t *crs.Transform, a, b sdo.Point) float64 {
	// An edge that bends more than the most gains vertices anyway.
	const least, most, margin = 1e-7, 0.04, 4
	from, to := t.Point(a), t.Point(b)
	dx, dy := to.X-from.X, to.Y-from.Y
	widest := least
	for _, part := range [...]float64{0.25, 0.5, 0.75} {
		p := t.Point(sdo.Point{X: a.X + (b.X-a.X)*part, Y: a.Y + (b.Y-a.Y)*part})
		widest = max(widest, margin*math.Abs((p.Y-from.Y)*dx-(p.X-from.X)*dy)/(dx*dx+dy*dy))
	}
	if !(widest < most) {
		return most
	}
	return widest
}
