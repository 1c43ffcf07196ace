package crs

import (
	"cmp"
	"math"
	"slices"

	"cartouche/sdo"
)

// turnOf returns the multiple of 2π nearest to a longitude.
func turnOf(lon float64) float64 { return 2 * math.Pi * math.Round(lon/(2*math.Pi)) }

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
	closed := path[0].source == path[len(path)-1].source
	if west-turn < -math.Pi-slack || east-turn > math.Pi+slack || closed && math.Abs(path[0].lon-path[len(path)-1].lon) > math.Pi {
		return true
	}
	for i := range path {
		if lon := path[i].lon - turn; math.Abs(lon) >= math.Pi-slack {
			path[i].target = d.target.draw(lon, path[i].lat)
		}
	}
	return false
}

// pieces cuts a path at the seam, and brings each piece's longitudes into [-π, π].
func (d *densifier) pieces(path []vertex) (pieces [][]vertex) {
	var piece []vertex
	var turn float64
	if i := slices.IndexFunc(path, func(v vertex) bool { return math.Abs(wrap(v.lon)) < math.Pi-slack }); i >= 0 {
		turn = turnOf(path[i].lon)
	}
	add := func(v vertex) {
		if v.lon -= turn; math.Abs(v.lon) >= math.Pi-slack {
			v.lon = math.Copysign(math.Pi, v.lon)
			v.target = d.target.draw(v.lon, v.lat)
		}
		piece = append(piece, v)
	}
	for i, b := range path {
		if i > 0 && math.Abs(b.lon-turn) > math.Pi+slack {
			a, side := path[i-1], math.Copysign(math.Pi, b.lon-turn)
			cut := a
			if math.Abs(a.lon-turn-side) > slack {
				cut = d.crossing(a, b, turn+side)
				add(cut)
			}
			pieces, piece, turn = append(pieces, piece), nil, turn+2*side
			add(cut)
		}
		add(b)
	}
	return append(pieces, piece)
}

// crossing finds where an edge meets a meridian.
func (d *densifier) crossing(a, b vertex, lon float64) vertex {
	for range 48 {
		if middle := d.part(&a, &b, 0.5); (middle.lon < lon) == (a.lon < lon) {
			a = middle
		} else {
			b = middle
		}
	}
	a.lon = lon
	return a
}

// split cuts the current line or polygon at the seam, and returns the paths of each part.
func (d *densifier) split(kind sdo.Kind) (members [][][]vertex) {
	if kind != sdo.KindPolygon {
		for _, piece := range d.pieces(d.paths[0]) {
			members = append(members, [][]vertex{piece})
		}
		return members
	}
	var open, holes [][]vertex
	for i, ring := range d.paths {
		if len(ring) == 0 {
			continue
		}
		if d.anticlockwise(ring) != (i == 0) { // put the inside on the left
			slices.Reverse(ring)
		}
		pieces := d.pieces(ring)
		first, last := pieces[0], pieces[len(pieces)-1]
		switch joined := math.Abs(first[0].lon-last[len(last)-1].lon) < math.Pi; {
		case !joined: // the ring starts on the seam
			open = append(open, pieces...)
		case len(pieces) > 1:
			open = append(append(open, pieces[1:len(pieces)-1]...), append(last, first[1:]...))
		case seamEdge(first) > 0:
			at := seamEdge(first)
			open = append(open, slices.Concat(first[at:], first[1:at+1]))
		case i == 0:
			members = append(members, pieces)
		default:
			holes = append(holes, first)
		}
	}
	for open = withoutSeamEdges(open); len(open) > 0; {
		var ring []vertex
		ring, open = d.join(open)
		if len(ring) > 3 {
			members = append(members, [][]vertex{ring})
		}
	}
	globe := func(v *vertex) sdo.Point { return sdo.Point{X: v.lon, Y: v.lat} }
	for _, hole := range holes {
		inner := between(globe(&hole[0]), globe(&hole[min(1, len(hole)-1)]), 0.5) // a vertex may touch the outer ring
		if i := slices.IndexFunc(members, func(rings [][]vertex) bool { return encloses(rings[0], inner, globe) }); len(members) > 0 {
			members[max(i, 0)] = append(members[max(i, 0)], hole)
		}
	}
	return members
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

// anticlockwise reports how a ring runs as seen from above the ground.
func (d *densifier) anticlockwise(ring []vertex) bool {
	var area float64
	for i := 1; i < len(ring); i++ {
		a, b := ring[i-1].source, ring[i].source
		area += (a.X - b.X) * (a.Y + b.Y - 2*ring[0].source.Y)
	}
	return (area*d.source.east*d.source.north > 0) != d.source.swapped
}

func encloses(ring []vertex, p sdo.Point, at func(*vertex) sdo.Point) (inside bool) {
	for i := 1; i < len(ring); i++ {
		a, b := at(&ring[i-1]), at(&ring[i])
		if (a.Y > p.Y) != (b.Y > p.Y) && p.X < a.X+(b.X-a.X)*(p.Y-a.Y)/(b.Y-a.Y) {
			inside = !inside
		}
	}
	return inside
}

// rim measures the way anticlockwise round the map's edge: north along the east
// side, west along the north pole, and so on.
const rim = 6 * math.Pi

func alongRim(v vertex) float64 {
	if v.lon > 0 {
		return math.Pi/2 + v.lat
	}
	return 3.5*math.Pi - v.lat
}

func onRim(along float64) (lon, lat float64) {
	if along = math.Mod(along, rim); along > rim/2 {
		lon, lat = onRim(along - rim/2)
		return -lon, -lat
	}
	return min(math.Pi, 2*math.Pi-along), min(along-math.Pi/2, math.Pi/2)
}

// join closes the first open piece into a ring. From the end of each piece it
// follows the map's edge to the nearest start. It returns the pieces left over.
func (d *densifier) join(open [][]vertex) (ring []vertex, rest [][]vertex) {
	ring = slices.Clone(open[0])
	for {
		end := ring[len(ring)-1]
		from, next, way := alongRim(end), 0, math.Inf(1)
		for i, piece := range open {
			if w := math.Mod(alongRim(piece[0])-from+rim, rim); w < way {
				next, way = i, w
			}
		}
		at := from
		for corner := 1.0; corner*math.Pi < from+way; corner++ {
			if along := corner * math.Pi; along > from {
				ring = d.follow(ring, at, along)
				at = along
			}
		}
		ring = d.follow(ring, at, from+way)
		if ring = ring[:len(ring)-1]; next == 0 {
			return append(ring, ring[0]), open[1:]
		}
		ring = append(ring, open[next]...)
		open = slices.Delete(open, next, next+1)
	}
}

// follow extends a ring along the map's edge, which some projections draw curved.
func (d *densifier) follow(ring []vertex, from, to float64) []vertex {
	a := ring[len(ring)-1]
	at := func(along float64) vertex {
		v := a
		v.lon, v.lat = onRim(along)
		if v.target = d.target.draw(v.lon, v.lat); math.IsNaN(v.target.X) && d.err == nil {
			d.err = d.outside(d.source.fromGlobe(v.lon+d.target.meridian, v.lat))
		}
		return v
	}
	b, middle := at(to), (from+to)/2
	if to-from > surelyFlat && d.strays(a, at(middle), b) {
		return d.follow(d.follow(ring, from, middle), middle, to)
	}
	return append(ring, b)
}
