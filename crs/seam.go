package crs

import (
	"cmp"
	"math"
	"slices"

	"cartouche/internal/planar"
	"cartouche/sdo"
)

// The seam is the meridian along which the target's map is cut open: its east
// and west edges. With the poles, they make the map's rim.

// turnOf returns the multiple of 2π nearest to a longitude.
func turnOf(lon float64) float64 { return 2 * math.Pi * math.Round(lon/(2*math.Pi)) }

// winding returns how far east a ring goes in all: nothing, or a turn around one pole.
func winding(ring []vertex) float64 { return turnOf(ring[len(ring)-1].lon - ring[0].lon) }

// poles says which of them a ring holds.
type poles struct{ south, north bool }

// polesIn takes a ring as traced, and as it is in the source.
func (d *densifier) polesIn(ring []vertex, source []sdo.Point, hole bool) poles {
	switch {
	case d.arcs != nil:
		return d.arcs.polesIn(ring, hole)
	case !d.seamed:
		return poles{}
	case winding(ring) != 0:
		// Going east, the north is on the left.
		anticlockwise := (planar.RingArea(source)*d.source.east*d.source.north > 0) != d.source.swapped
		north := anticlockwise == (winding(ring) > 0)
		return poles{!north, north}
	}
	both := len(d.poles) == 2 && surrounds(source, d.poles[0]) && surrounds(source, d.poles[1])
	return poles{both, both}
}

// crossesSeam reports whether a path leaves the map by its east or west edge.
// If it only touches one, the vertices there are drawn on the path's side.
func (d *densifier) crossesSeam(path []vertex) bool {
	if !d.seamed || len(path) == 0 {
		return false
	}
	west, east := path[0].lon, path[0].lon
	for i := range path {
		west, east = min(west, path[i].lon), max(east, path[i].lon)
	}
	if west > -math.Pi+slack && east < math.Pi-slack {
		return false
	}
	turn := turnOf((west + east) / 2)
	if east-west <= 2*slack { // all of it is on the seam, and keeps its side
		turn = 0
	}
	if west-turn < -math.Pi-slack || east-turn > math.Pi+slack {
		return true
	}
	for i := range path {
		if lon := path[i].lon - turn; math.Abs(lon) >= math.Pi-slack {
			path[i].target = d.onSeam(&path[i], lon)
		}
	}
	return false
}

// onSeam draws a vertex on the east or west edge, by the sign of side.
func (d *densifier) onSeam(v *vertex, side float64) sdo.Point {
	p := d.target.draw(math.Copysign(math.Pi, side), v.lat)
	if d.to.kind == geographic && math.Abs(p.Y-v.target.Y) < 1e-12 { // radians would round a latitude that was kept
		p.Y = v.target.Y
	}
	return p
}

// pieces cuts a path at the seam, and brings each piece's longitudes into [-π, π].
// A piece may be a single vertex.
func (d *densifier) pieces(path []vertex) (pieces [][]vertex) {
	var piece []vertex
	turn := turnOf(path[0].lon)
	add := func(v vertex) {
		v.lon -= turn
		if math.Abs(v.lon) >= math.Pi-slack {
			v.lon, v.target = math.Copysign(math.Pi, v.lon), d.onSeam(&v, v.lon)
		}
		piece = append(piece, v)
	}
	for i, b := range path {
		for i > 0 && math.Abs(b.lon-turn) > math.Pi+slack {
			cut, side := path[i-1], math.Copysign(math.Pi, b.lon-turn)
			if math.Abs(cut.lon-turn-side) > slack {
				cut = d.crossing(cut, b, turn+side)
				add(cut)
			}
			pieces, piece, turn = append(pieces, piece), nil, turn+2*side
			add(cut)
		}
		add(b)
	}
	return append(pieces, piece)
}

// crossing finds where an edge meets a meridian: the same point from either end.
func (d *densifier) crossing(a, b vertex, lon float64) vertex {
	if b.lon < a.lon {
		a, b = b, a
	}
	if d.identity { // what is traced is straight in degrees
		part := tidy((lon-a.lon)/degree) / tidy((b.lon-a.lon)/degree)
		a.z, a.m = a.z+(b.z-a.z)*part, a.m+(b.m-a.m)*part
		if a.target.Y != b.target.Y {
			a.target.Y = tidy(a.target.Y + (b.target.Y-a.target.Y)*part)
		}
		a.lon, a.lat = lon, a.target.Y*degree
		return a
	}
	for range 56 {
		if middle := d.part(&a, &b, 0.5, (a.lon+b.lon)/2); middle.lon < lon {
			a = middle
		} else {
			b = middle
		}
	}
	a.lon = lon
	return a
}

// splitLine cuts the current line at the seam, and returns the one path of each part.
func (d *densifier) splitLine() (members [][][]vertex) {
	for _, piece := range d.pieces(d.paths[0]) {
		if len(piece) > 1 {
			members = append(members, [][]vertex{piece})
		}
	}
	return members
}

// splitPolygon cuts the current polygon at the seam, and returns the rings of each
// part. It fills by the even-odd rule, so a ring may run either way or cross itself.
func (d *densifier) splitPolygon(inside []poles) (members [][][]vertex) {
	var open, holes [][]vertex
	south := false
	for i, ring := range d.paths {
		if len(ring) == 0 {
			continue
		}
		if end := ring[0]; ring[len(ring)-1].source != end.source { // it was left open
			end.lon += winding(ring)
			ring = append(ring, end)
		}
		south = south != inside[i].south
		pieces := d.pieces(ring)
		first, last := pieces[0], pieces[len(pieces)-1]
		switch joined := math.Abs(first[0].lon-last[len(last)-1].lon) < math.Pi; {
		case !joined: // the ring starts on the seam
			open = append(open, pieces...)
		case len(pieces) > 1:
			open = append(append(open, append(last, first[1:]...)), pieces[1:len(pieces)-1]...)
		case seamEdge(first) > 0:
			at := seamEdge(first)
			open = append(open, slices.Concat(first[at:], first[1:at+1]))
		case (i == 0) != inside[i].south: // a ring around both poles has its inside outside
			members = append(members, pieces)
		default:
			holes = append(holes, first)
		}
	}
	for _, ring := range d.join(withoutSeamEdges(open), south) {
		members = append(members, [][]vertex{ring})
	}
	placeHoles(members, holes)
	return members
}

// placeHoles gives each hole to the polygon around it.
func placeHoles(members [][][]vertex, holes [][]vertex) {
	if len(members) == 0 || len(holes) == 0 {
		return
	}
	globe := func(v vertex) sdo.Point { return sdo.Point{X: v.lon, Y: v.lat} }
	shells, boxes := make([][]sdo.Point, len(members)), make([]sdo.Box, len(members))
	for i, rings := range members {
		for _, v := range rings[0] {
			shells[i] = append(shells[i], globe(v))
		}
		boxes[i] = sdo.BoxOf(shells[i])
	}
	for _, hole := range holes {
		inner := between(globe(hole[0]), globe(hole[min(1, len(hole)-1)]), 0.5) // a vertex may touch the outer ring
		var candidates []int
		for i, box := range boxes {
			if box.Holds(inner) {
				candidates = append(candidates, i)
			}
		}
		owner := 0
		for n, i := range candidates {
			if n == len(candidates)-1 || surrounds(shells[i], inner) {
				owner = i
				break
			}
		}
		members[owner] = append(members[owner], hole)
	}
}

// seamEdge returns the end of a piece's first edge along the seam, or 0.
func seamEdge(piece []vertex) int {
	for i := 1; i < len(piece); i++ {
		if a, b := &piece[i-1], &piece[i]; math.Abs(a.lon) == math.Pi && a.lon == b.lon && a.lat != b.lat {
			return i
		}
	}
	return 0
}

// withoutSeamEdges breaks pieces where they run along the seam. Such an edge
// belongs to the side of the map that has the inside, and join puts it back there.
func withoutSeamEdges(pieces [][]vertex) (broken [][]vertex) {
	for _, piece := range pieces {
		for len(piece) > 1 {
			end := cmp.Or(seamEdge(piece), len(piece))
			if part := piece[:end]; slices.ContainsFunc(part, func(v vertex) bool { return v.lon != part[0].lon }) {
				broken = append(broken, part)
			}
			piece = piece[end:]
		}
	}
	return broken
}

// rim measures the way anticlockwise round the map's edge: north along the east
// side, west along the north pole, and so on.
const rim = 6 * math.Pi

func alongRim(v *vertex) float64 {
	if v.lon > 0 {
		return math.Pi/2 + v.lat
	}
	return 3.5*math.Pi - v.lat
}

// onRim takes the way in half turns, of which the corners are whole numbers.
func onRim(halves float64) (lon, lat float64) {
	halves = math.Mod(halves, 6)
	if halves > 3 {
		lon, lat = onRim(halves - 3)
		return -lon, -lat
	}
	return min(1, 2-halves) * math.Pi, min(halves-0.5, 0.5) * math.Pi
}

// join closes pieces that start and end on the seam into rings. Along the rim,
// each end leads into the polygon or out of it; south says that the south pole is in.
func (d *densifier) join(open [][]vertex, south bool) (rings [][]vertex) {
	if len(open) == 0 && south { // the whole rim
		corner := d.rimVertex(d.paths[0][0], 0)
		ring := d.followRim([]vertex{corner}, 0, rim)
		return [][]vertex{append(ring, corner)}
	}
	// Piece i starts at end 2i, and stops at end 2i+1.
	along, order := make([]float64, 2*len(open)), make([]int, 2*len(open))
	for end := range order {
		piece := open[end/2]
		along[end], order[end] = alongRim(&piece[end%2*(len(piece)-1)]), end
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(along[a], along[b]) })
	if south {
		along[order[0]] += rim
		order = append(order[1:], order[0])
	}
	partner := make([]int, len(order))
	for pair := range slices.Chunk(order, 2) {
		partner[pair[0]], partner[pair[1]] = pair[1], pair[0]
	}
	for first := range open {
		var ring []vertex
		for end := 2 * first; open[end/2] != nil; end = partner[end^1] {
			piece := open[end/2]
			if end%2 == 1 {
				slices.Reverse(piece)
			}
			open[end/2] = nil
			ring = d.followRim(append(ring, piece...), along[end^1], along[partner[end^1]])
		}
		if len(ring) > 2 {
			ring = slices.CompactFunc(append(ring, ring[0]), func(a, b vertex) bool { return a.target == b.target })
		}
		if len(ring) > 3 {
			rings = append(rings, ring)
		}
	}
	return rings
}

// followRim extends a ring along the map's edge, either way, up to but without the last point.
func (d *densifier) followRim(ring []vertex, from, to float64) []vertex {
	from, to = from/math.Pi, to/math.Pi
	stops := []float64{from}
	for corner := math.Floor(min(from, to)) + 1; corner < max(from, to); corner++ {
		if int(corner)%3 != 2 { // the middle of a pole is no corner
			stops = append(stops, corner)
		}
	}
	if to < from {
		slices.Reverse(stops[1:])
	}
	stops = append(stops, to)
	for i := 1; i < len(stops); i++ {
		d.limit = max(bendLimit, d.rimBend*math.Abs(stops[i]-stops[i-1])*math.Pi)
		ring = d.follow(ring, stops[i-1], stops[i])
	}
	return ring[:len(ring)-1]
}

// follow extends a ring along one side of the map, which some projections draw curved.
func (d *densifier) follow(ring []vertex, from, to float64) []vertex {
	a := ring[len(ring)-1]
	b, middle := d.rimVertex(a, to), (from+to)/2
	if math.Abs(to-from)*math.Pi > surelyFlat && d.to.kind != geographic && d.strays(a, d.rimVertex(a, middle), b) {
		return d.follow(d.follow(ring, from, middle), middle, to)
	}
	return append(ring, b)
}

// rimVertex returns a point of the rim, with the height and measure of v.
func (d *densifier) rimVertex(v vertex, halves float64) vertex {
	v.lon, v.lat = onRim(halves)
	v.target = d.target.draw(v.lon, v.lat)
	if math.IsNaN(v.target.X) && d.err == nil {
		d.err = d.outside(d.source.fromGlobe(v.lon+d.target.meridian, v.lat))
	}
	return v
}
