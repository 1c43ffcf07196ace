package arrangement

import (
	"math"
	"slices"

	"cartouche/filter/internal/segments"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

// Rounding each ordinate to the nearest float keeps the order of ordinates, so it is
// the limit of deformations of the plane that tear nothing. They carry the exact
// arrangement to one whose nodes are floats and whose edges are curves that still do
// not cross. Pulling each curve taut between the nodes makes it straight pieces, and
// taut curves cross no more than slack ones. A taut curve keeps within half a unit in
// the last place of its segment, so only the nodes in that band can bend it.

// band is a strip around a segment that holds every node that could bend it.
type band struct {
	p, q  sdo.Point
	width float64 // as a cross product with the segment
}

func bandOf(p, q sdo.Point) band {
	const ulps, least = 0x1p-51, 0x1p-1070
	x, y := (math.Abs(p.X)+math.Abs(q.X))*ulps+least, (math.Abs(p.Y)+math.Abs(q.Y))*ulps+least
	return band{p, q, math.Abs(q.X-p.X)*y + math.Abs(q.Y-p.Y)*x}
}

// holds may also be true outside the band, as it is after an overflow.
func (b *band) holds(v sdo.Point) bool {
	cross, bound := planar.Estimate(b.p, b.q, b.p, v)
	return !(math.Abs(cross) > bound+b.width)
}

func (b *band) misses(box *sdo.Box) bool {
	left, right := segments.Corners(b.p, b.q, box)
	most, boundLeft := planar.Estimate(b.p, b.q, b.p, left)
	least, boundRight := planar.Estimate(b.p, b.q, b.p, right)
	return most < -boundLeft-b.width || least > boundRight+b.width
}

// round makes stops of the crossings, and groups all stops by segment.
func (r *Arrangement) round() {
	r.stops = slices.Grow(r.stops, 2*len(r.crossings))
	for _, pair := range r.crossings {
		e, f := pair[0], pair[1]
		p, q, a, b := r.xy[e], r.xy[e+1], r.xy[f], r.xy[f+1]
		at := planar.Crossing(p, q, a, b)
		r.found = r.tree.Passing(r.found, at)
		r.watch.Spend(len(r.found))
		for _, s := range r.found {
			side := 0
			if s.At != e && s.At != f {
				third := bandOf(r.tree.Ends(s))
				if !third.holds(at) {
					continue
				}
				side = planar.SideOfCrossing(&r.exact, third.p, third.q, p, q, a, b)
			}
			r.stops = append(r.stops, stop{at: at, segment: s.At, vertex: -1, side: int8(side), rounded: true})
		}
	}
	r.ends = resized(r.ends, len(r.xy)+1)
	clear(r.ends)
	for i := range r.stops {
		r.ends[r.stops[i].segment+1]++
	}
	for i := 1; i < len(r.ends); i++ {
		r.ends[i] += r.ends[i-1]
	}
	r.ordered = resized(r.ordered, len(r.stops))
	for _, s := range r.stops {
		r.watch.Spend(1)
		r.ordered[r.ends[s.segment]] = s
		r.ends[s.segment]++
	}
	r.routeAll()
}

// routeAll leaves, for each segment, only the stops that it goes through, in order.
func (r *Arrangement) routeAll() {
	routed := r.stops[:0]
	from := int32(0)
	for segment, to := range r.ends[:len(r.xy)] {
		if to > from {
			routed = r.route(routed, int32(segment), r.ordered[from:to])
		}
		from, r.ends[segment] = to, int32(len(routed))
	}
	r.stops, r.ordered = r.ordered, routed
}

// route appends the points through which a segment is to go.
func (r *Arrangement) route(routed []stop, segment int32, stops []stop) []stop {
	p, q := r.xy[segment], r.xy[segment+1]
	first := len(routed)
	routed = append(routed, stops...)
	if slices.ContainsFunc(stops, func(s stop) bool { return s.rounded }) {
		routed = r.appendVerticesNear(routed, segment)
	}
	r.watch.Spend(len(routed) - first)
	sortAlong(routed[first:], p, q)
	stops = r.merge(routed[first:], segment)
	from, last := 0, p
	for i := range stops {
		if stops[i].side == 0 {
			r.tighten(last, stops[i].at, stops[from:i])
			from, last = i+1, stops[i].at
		}
	}
	r.tighten(last, q, stops[from:])
	routed = routed[:first]
	for _, s := range stops {
		if s.side != 0 {
			continue
		}
		if s.vertex >= 0 {
			r.junction[s.vertex] = true
		}
		routed = append(routed, s)
	}
	return routed
}

// appendVerticesNear adds a stop for each vertex in a segment's band, but not on it.
func (r *Arrangement) appendVerticesNear(stops []stop, segment int32) []stop {
	band := bandOf(r.xy[segment], r.xy[segment+1])
	box, nodes := segments.Box(band.p, band.q), r.tree.Nodes
	for i := 0; i < len(nodes); {
		n := &nodes[i]
		if !n.Box.Intersects(box) || box.Covers(n.Box) && band.misses(&n.Box) || r.tree.Away(i, band.p, band.q) {
			i = int(n.Next)
			continue
		}
		i++
		r.watch.Spend(1)
		end := n.From + int32(n.Vertices) - 1 // which starts the next run, unless it ends a line
		if n.Last && len(r.loose) > 0 {
			end++
		}
		for vertex := n.From; vertex < end; vertex++ {
			v := r.xy[vertex]
			if segments.Outcode(v, &box) != 0 || v == band.p || v == band.q || !band.holds(v) {
				continue
			}
			if side := planar.Orient(band.p, band.q, v); side != 0 {
				stops = append(stops, stop{at: v, vertex: vertex, side: int8(side)})
			}
		}
	}
	return stops
}

// sortAlong orders stops by X and then by Y, each as it runs from p to q.
func sortAlong(stops []stop, p, q sdo.Point) {
	before := func(a, b *stop) bool {
		if a.at.X != b.at.X {
			return a.at.X < b.at.X == (p.X < q.X)
		}
		return a.at.Y != b.at.Y && a.at.Y < b.at.Y == (p.Y < q.Y)
	}
	if len(stops) > 12 {
		slices.SortFunc(stops, func(a, b stop) int {
			return int(segments.Bit(before(&b, &a))) - int(segments.Bit(before(&a, &b)))
		})
		return
	}
	for i := 1; i < len(stops); i++ {
		for k := i; k > 0 && before(&stops[k], &stops[k-1]); k-- {
			stops[k], stops[k-1] = stops[k-1], stops[k]
		}
	}
}

// merge makes one stop of those at one point, and leaves out those at the segment's ends.
func (r *Arrangement) merge(stops []stop, segment int32) []stop {
	merged := stops[:0]
	for _, s := range stops {
		switch last := len(merged) - 1; {
		case s.at == r.xy[segment]:
			r.junction[segment] = true
		case s.at == r.xy[segment+1]:
			r.junction[segment+1] = true
		case last < 0 || merged[last].at != s.at:
			merged = append(merged, s)
		default:
			merged[last].vertex = max(merged[last].vertex, s.vertex)
			if merged[last].side != s.side {
				merged[last].side = 0
			}
		}
	}
	return merged
}

// tighten finds the shortest path from a to b past the stops between them, and puts
// those that it touches on it. Of the stops that are on the wrong side of the straight
// way, or on it, the farthest on either side is touched.
func (r *Arrangement) tighten(a, b sdo.Point, stops []stop) {
	for len(stops) > 0 {
		r.watch.Spend(len(stops))
		worst := -1
		for i, s := range stops {
			side := int(s.side)
			switch {
			case worst < 0 && side*planar.Orient(a, b, s.at) <= 0:
				worst = i
			case worst >= 0 && s.side == stops[worst].side && side*planar.Turn(a, b, stops[worst].at, s.at) < 0:
				worst = i
			}
		}
		if worst < 0 {
			return
		}
		stops[worst].side = 0
		r.tighten(a, stops[worst].at, stops[:worst])
		a, stops = stops[worst].at, stops[worst+1:]
	}
}
