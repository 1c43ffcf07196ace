package crs

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"cartouche/internal/planar"
	"cartouche/sdo"
)

// Lengths on the ground, in radians of the Earth.
const (
	metre      = 1 / 6.371e6
	bendLimit  = 0.01 * metre
	shortest   = 0.001 * metre // halving stops here, at a pole or a jump between shifts
	oneBend    = 20_000 * metre
	surelyFlat = 100 * metre // an edge this short bends by under a millimetre, away from the poles
)

// Geometry gives an edge vertices if it bends by more than visibleBend of its
// length, until it is within outputBend of it. An edge that is shorter than
// gentle, and spans fewer radians of longitude, bends by less than half as much.
const (
	visibleBend = 0.01
	outputBend  = 1e-5
	gentle      = 0.02
)

// maxAdded bounds the vertices added to one geometry. An edge around the world takes about 60,000.
const maxAdded = 4_000_000

// Geometry sets dst to src with its vertices converted, for output. An edge gains
// vertices only if it would bend by more than a hundredth of its length. A shape
// that comes to cross 180°, or the edge of the target's map, is cut there into a
// multi-geometry; one around a pole is closed along the pole. Src and dst may be
// one geometry. Package filter/reproject also keeps a polygon valid.
func (t *Transform) Geometry(dst, src *sdo.Geometry) error {
	if t.identity || src.Dimension() < 1 {
		return t.vertices(dst, src)
	}
	if dst != src && t.gently(dst, src) {
		return nil
	}
	return t.redraw(dst, src, tracing{extend: (*densifier).reachSparingly, rimBend: outputBend, mapBend: metre})
}

// Densified is Geometry for a shape that is to be compared with others: it adds
// vertices wherever an edge bends by more than about a centimetre on the ground.
func (t *Transform) Densified(dst, src *sdo.Geometry) error { return t.DensifiedWithin(dst, src, 0) }

// DensifiedWithin is Densified, but lets an edge bend by some metres if that is more.
func (t *Transform) DensifiedWithin(dst, src *sdo.Geometry, metres float64) error {
	if t.identity || src.Dimension() < 1 {
		return t.vertices(dst, src)
	}
	return t.redraw(dst, src, tracing{extend: (*densifier).reach, groundBend: metres * metre})
}

// vertices converts each vertex by itself.
func (t *Transform) vertices(dst, src *sdo.Geometry) error {
	if dst != src {
		dst.Set(src)
	}
	for i, p := range dst.XY {
		dst.XY[i] = t.Point(p)
		if math.IsNaN(dst.XY[i].X) {
			return t.outside(p)
		}
	}
	return nil
}

// gently converts a shape that needs no new vertex and no cut, or else reports false.
func (t *Transform) gently(dst, src *sdo.Geometry) bool {
	if len(t.torn)+len(t.poles) > 0 {
		if box := src.Box(); slices.ContainsFunc(t.torn, box.Holds) || slices.ContainsFunc(t.poles, box.Holds) {
			return false
		}
	}
	dst.Set(src)
	for _, path := range dst.Paths() {
		var last vertex
		for i := range path {
			v := vertex{source: path[i]}
			t.locate(&v)
			if math.IsNaN(v.target.X) || math.Abs(v.lon) >= math.Pi-slack || i > 0 && !t.isGentle(&last, &v) {
				return false
			}
			path[i], last.source, last.lon = v.target, v.source, v.lon
		}
	}
	return true
}

func (t *Transform) isGentle(a, b *vertex) bool {
	dx, dy, most := b.source.X-a.source.X, b.source.Y-a.source.Y, gentle*t.source.size
	return dx*dx+dy*dy < most*most && math.Abs(b.lon-a.lon) < gentle
}

// vertex is a point on its way from the source to the target.
type vertex struct {
	source, target sdo.Point
	lon, lat       float64 // on the target's datum, from its meridian; lon runs on without wrapping
	z, m           float64
}

// locate converts a vertex's source, to a longitude within half a turn of the target's meridian.
func (t *Transform) locate(v *vertex) {
	if t.identity { // only those of cutAt come here
		t.locateInDegrees(v)
		return
	}
	lon0, lat0 := t.source.toGlobe(v.source)
	// Both sides of 180° get the very same image, so that parts which were cut there meet again.
	west := math.Abs(lon0+math.Pi) < 1e-12
	if math.Abs(math.Abs(lon0)-math.Pi) < 1e-12 {
		lon0 = math.Pi
	}
	lon, lat := t.shifted(lon0, lat0)
	v.lon, v.lat = wrap(lon-t.target.meridian), lat
	if west && t.seamed && v.lon >= math.Pi-slack {
		v.lon = -math.Pi
	}
	if t.sameFrame && lon == lon0 && lat == lat0 && math.Abs(lon-t.target.meridian) <= math.Pi {
		v.target = v.source
	} else {
		v.target = t.target.draw(v.lon, lat)
	}
}

// tracing says how edges are followed.
type tracing struct {
	extend  func(*densifier, vertex) // adds an edge to the traced path
	rimBend float64                  // how far the map's edge may bend, as a part of its length
	mapBend float64                  // what is too little to follow on the map, whatever ground it stands for
	arcs    *GreatCircles            // nil if edges are straight in the source
	// groundBend is how far an edge may bend, if that is more than bendLimit.
	groundBend float64
}

// densifier holds the memory for redrawing one geometry.
type densifier struct {
	*Transform
	tracing
	limit  float64 // how far the current edge may bend
	dims   sdo.Dims
	out    sdo.Geometry
	traced []vertex
	paths  [][]vertex // of the current line, or polygon with its holes
	added  int
	err    error
}

var densifiers = sync.Pool{New: func() any { return new(densifier) }}

func (t *Transform) redraw(dst, src *sdo.Geometry, how tracing) error {
	d := densifiers.Get().(*densifier)
	defer densifiers.Put(d)
	d.Transform, d.tracing = t, how
	d.dims, d.added, d.err = src.Dims(), 0, nil
	d.out.Reset()
	d.member(&cursor{Geometry: src}, false)
	if d.err != nil {
		return d.err
	}
	d.out.SetDims(d.dims)
	dst.Set(&d.out)
	return nil
}

// cursor is a position in a geometry.
type cursor struct {
	*sdo.Geometry
	element, vertex int
}

// member converts the next member of a geometry, and returns how many members
// it became: several only inside a multi-geometry.
func (d *densifier) member(c *cursor, inMulti bool) int {
	e, head := c.Elements[c.element], len(d.out.Elements)
	if e.Kind.IsGroup() {
		c.element++
		d.out.AddGroup(e.Kind, 0)
		for range e.N {
			n := d.member(c, e.Kind != sdo.KindCollection)
			d.out.Elements[head].N += uint32(n)
		}
		return 1
	}
	d.traced, d.paths = d.traced[:0], d.paths[:0]
	whole, inside := true, make([]poles, 0, 4)
	torn := false
	for more := true; more; more = c.element < len(c.Elements) && c.Elements[c.element].Kind == sdo.KindHole {
		first := c.vertex
		path := d.trace(c)
		if d.err != nil {
			continue
		}
		var held poles
		if e.Kind == sdo.KindPolygon && len(path) > 0 {
			held = d.polesIn(path, c.XY[first:c.vertex], len(d.paths) > 0)
			torn = torn != d.surroundsTear(c.XY[first:c.vertex])
		}
		d.paths, inside = append(d.paths, path), append(inside, held)
		whole = !d.crossesSeam(path) && whole && held == poles{}
	}
	if torn && d.err == nil { // its outline would enclose the wrong side
		p := d.paths[0][0].source
		d.err = fmt.Errorf("the polygon at (%.6g %.6g) in %s covers more of the Earth than %s can show",
			p.X, p.Y, d.from.title(), d.to.title())
	}
	if d.err != nil {
		return 1
	}
	if whole {
		d.addMember(e.Kind, d.paths)
		return 1
	}
	var members [][][]vertex
	if e.Kind == sdo.KindPolygon {
		members = d.splitPolygon(inside)
	} else {
		members = d.splitLine()
	}
	if !inMulti && len(members) != 1 {
		d.out.AddGroup(e.Kind.Multi(), len(members))
	}
	for _, paths := range members {
		d.addMember(e.Kind, paths)
	}
	if inMulti {
		return len(members)
	}
	return 1
}

func (d *densifier) addMember(kind sdo.Kind, paths [][]vertex) {
	for _, path := range paths {
		d.out.Elements = append(d.out.Elements, sdo.Element{Kind: kind, N: uint32(len(path))})
		for i := range path {
			v := &path[i]
			if kind.IsRing() && i == len(path)-1 && v.source == path[0].source {
				v.target = path[0].target
			}
			d.out.XY = append(d.out.XY, v.target)
			if d.dims != sdo.XY {
				d.out.Z, d.out.M = append(d.out.Z, v.z), append(d.out.M, v.m)
			}
		}
		kind = sdo.KindHole
	}
}

// surroundsTear reports whether a ring of the source holds a point where the target is torn.
func (d *densifier) surroundsTear(ring []sdo.Point) bool {
	return slices.ContainsFunc(d.torn, func(p sdo.Point) bool { return surrounds(ring, p) })
}

func surrounds(ring []sdo.Point, p sdo.Point) bool { return planar.Locate(p, ring) == planar.Interior }

// trace converts the next path, with the vertices that it needs.
func (d *densifier) trace(c *cursor) []vertex {
	e := c.Elements[c.element]
	start, end := len(d.traced), c.vertex+int(e.N)
	d.limit = max(bendLimit, d.groundBend)
	for c.element++; c.vertex < end; c.vertex++ {
		v := vertex{source: c.XY[c.vertex]}
		if d.dims.HasZ() {
			v.z = c.Z[c.vertex]
		}
		if d.dims.HasM() {
			v.m = c.M[c.vertex]
		}
		if len(d.traced) > start {
			d.place(&v, d.traced[len(d.traced)-1].lon)
			d.extend(d, v)
			continue
		}
		if d.arcs != nil {
			v.source.X = firstMeridian(c.XY[c.vertex:end])
		}
		d.place(&v, 0)
		d.traced = append(d.traced, v)
	}
	if d.arcs != nil && e.Kind.IsRing() && e.N > 0 {
		d.closeAtPole(d.traced[start])
	}
	return d.traced[start:len(d.traced):len(d.traced)]
}

// place converts a vertex, and takes its longitude in the turn nearest to another.
func (d *densifier) place(v *vertex, near float64) {
	d.locate(v)
	if math.Abs(v.lon-near) > math.Pi+slack {
		v.lon += turnOf(near - v.lon)
	}
	if math.IsNaN(v.target.X) && d.err == nil {
		d.err = d.outside(v.source)
	}
}

// part returns the vertex that lies a part of the way along an edge, near a longitude.
func (d *densifier) part(a, b *vertex, part, near float64) vertex {
	v := vertex{z: a.z + (b.z-a.z)*part, m: a.m + (b.m-a.m)*part}
	if d.arcs != nil {
		v.source = d.arcs.between(a.source, b.source, part)
	} else {
		v.source = between(a.source, b.source, part)
	}
	d.place(&v, near)
	return v
}

// between gives the same point from either end, so that neighbours keep their border.
func between(a, b sdo.Point, part float64) sdo.Point {
	if b.X < a.X || b.X == a.X && b.Y < a.Y {
		a, b, part = b, a, 1-part
	}
	return sdo.Point{X: a.X + (b.X-a.X)*part, Y: a.Y + (b.Y-a.Y)*part}
}

// reachSparingly extends the traced path to b, by one edge unless that bends visibly.
func (d *densifier) reachSparingly(b vertex) {
	a := d.traced[len(d.traced)-1]
	if d.err != nil || d.isGentle(&a, &b) {
		d.traced = append(d.traced, b)
		return
	}
	// Samples tell how far round the Earth the edge goes.
	const steps = 8
	samples, length := [steps + 1]vertex{a}, 0.0
	for i := 1; i <= steps; i++ {
		last := &samples[i-1]
		samples[i] = d.part(&a, &b, float64(i)/steps, last.lon)
		length += groundLength(last, &samples[i])
	}
	b.lon += turnOf(samples[steps].lon - b.lon)
	d.limit = max(bendLimit, visibleBend*length)
	if !d.identity && slices.ContainsFunc(samples[1:steps], func(v vertex) bool { return d.strays(a, v, b) }) {
		d.limit = max(bendLimit, outputBend*length)
		d.reach(b)
		return
	}
	d.traced = append(d.traced, b)
}

// groundLength is the distance between two vertices on a sphere.
func groundLength(a, b *vertex) float64 {
	north, east := math.Sin((b.lat-a.lat)/2), math.Sin((b.lon-a.lon)/2)
	return 2 * math.Asin(min(1, math.Sqrt(north*north+east*east*math.Cos(a.lat)*math.Cos(b.lat))))
}

// reach extends the traced path to b, halving the edge until its parts are straight.
func (d *densifier) reach(b vertex) {
	a := d.traced[len(d.traced)-1]
	if d.added > maxAdded && d.err == nil {
		d.err = fmt.Errorf("a shape in %s needs too many vertices to be drawn in %s", d.from.title(), d.to.title())
	}
	b.lon = a.lon + wrap(b.lon-a.lon)
	dx, dy := (b.source.X-a.source.X)/d.source.size, (b.source.Y-a.source.Y)/d.source.size
	if d.arcs != nil {
		dx = (b.lon - a.lon) * math.Cos(min(math.Abs(a.lat), math.Abs(b.lat)))
	}
	// Any map's straight lines curve on the ground by about 1/cos(lat) at most.
	length2, toPole := dx*dx+dy*dy, math.Pi/2-max(math.Abs(a.lat), math.Abs(b.lat))
	if d.err == nil && length2 > shortest*shortest && length2 > surelyFlat*surelyFlat*toPole {
		middle := d.part(&a, &b, 0.5, a.lon)
		bends := d.arcs == nil && length2 > 1 || math.Abs(b.lon-a.lon) > 1 || d.strays(a, middle, b)
		if !bends && length2 > oneBend*oneBend { // an S passes through its middle
			bends = d.strays(a, d.part(&a, &b, 0.25, a.lon), b) || d.strays(a, d.part(&a, &b, 0.75, a.lon), b)
		}
		if bends {
			d.added++
			d.reach(middle)
			d.reach(b)
			return
		}
	}
	d.traced = append(d.traced, b)
}

// strays reports whether v is too far from the target's straight line from a to b.
func (d *densifier) strays(a, v, b vertex) bool {
	cos := math.Cos(v.lat)
	east, north := (b.lon-a.lon)*cos, b.lat-a.lat
	ground2 := east*east + north*north
	if d.to.kind == geographic {
		cross := east*(v.lat-a.lat) - north*(v.lon-a.lon)*cos
		return cross*cross > d.limit*d.limit*ground2
	}
	if d.seamed && max(math.Abs(a.lon), math.Abs(b.lon)) >= math.Pi-slack { // draw all three on one side of the seam
		turn := turnOf((a.lon + b.lon) / 2)
		for _, p := range [...]*vertex{&a, &v, &b} {
			p.target = d.target.draw(p.lon-turn, p.lat)
		}
	}
	x, y := b.target.X-a.target.X, b.target.Y-a.target.Y
	offX, offY := v.target.X-a.target.X, v.target.Y-a.target.Y
	cross, drawn2 := x*offY-y*offX, x*x+y*y
	if math.Abs(b.lon-a.lon) > math.Pi && offX*offX+offY*offY > drawn2+d.limit*d.limit*d.target.size*d.target.size {
		return true // a parallel that is drawn as a circle comes back to its start
	}
	// The offset is cross/√drawn2, at the map's own scale unless it enlarges.
	size2 := d.target.size * d.target.size
	if cross*cross*min(ground2/drawn2, 1/size2) > d.limit*d.limit*drawn2 {
		return true
	}
	// A map that stretches the edge may squeeze the ground across it, as those do that draw
	// a pole as a line. So near the pole, what cannot be seen on the map is let pass.
	unseen := max(bendLimit, d.mapBend)
	if drawn2 <= 4*ground2*size2 || cross*cross <= unseen*unseen*size2*drawn2 {
		return false
	}
	return math.Abs(v.lat) >= math.Pi/2 || math.Abs(cross) > d.limit*math.Sqrt(ground2)*d.target.areaScale(wrap(v.lon), v.lat)
}
