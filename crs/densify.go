package crs

import (
	"fmt"
	"math"
	"sync"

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

// maxAdded bounds the vertices added to one geometry. An edge around the world takes about 60,000.
const maxAdded = 4_000_000

// vertex is a point on its way from the source to the target.
type vertex struct {
	source, target sdo.Point
	lon, lat       float64 // on the target's datum, from its meridian; lon runs on without wrapping
	z, m           float64
}

// densifier holds the memory for one call of Densified.
type densifier struct {
	*Transform
	dims   sdo.Dims
	out    sdo.Geometry
	traced []vertex
	paths  [][]vertex // of the current line, or polygon with its holes
	added  int
	err    error
}

var densifiers = sync.Pool{New: func() any { return new(densifier) }}

// Densified sets dst to the image of src, whose edges are straight in the
// source. It adds vertices where an edge bends by more than about a centimetre
// on the ground. A shape that comes to cross 180°, or the edge of the target's
// map, is cut there into a multi-geometry; one around a pole is closed along
// the pole. Src and dst may be one geometry.
func (t *Transform) Densified(dst, src *sdo.Geometry) error {
	if t.identity || src.Dimension() < 1 {
		return t.Geometry(dst, src)
	}
	d := densifiers.Get().(*densifier)
	defer densifiers.Put(d)
	d.Transform, d.dims, d.added, d.err = t, src.Dims(), 0, nil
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
	whole, first := true, c.vertex
	for more := true; more; more = c.element < len(c.Elements) && c.Elements[c.element].Kind == sdo.KindHole {
		path := d.trace(c)
		d.paths, whole = append(d.paths, path), whole && !d.crossesSeam(path)
	}
	if e.Kind == sdo.KindPolygon && d.err == nil {
		d.checkTears(c.XY[first:c.vertex])
	}
	if d.err != nil {
		return 1
	}
	if whole {
		d.addMember(e.Kind, d.paths)
		return 1
	}
	members := d.split(e.Kind)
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
			if kind.IsRing() && i == len(path)-1 {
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

// checkTears refuses a polygon around a point where the target is torn, since
// its outline would enclose the wrong side.
func (d *densifier) checkTears(xy []sdo.Point) {
	if len(d.torn) == 0 {
		return
	}
	box := sdo.BoxOf(xy)
	for _, p := range d.torn {
		if !box.Holds(p) {
			continue
		}
		inside := false
		for _, ring := range d.paths {
			inside = inside != encloses(ring, p, func(v *vertex) sdo.Point { return v.source })
		}
		if inside {
			d.err = fmt.Errorf("a polygon around (%.6g %.6g) in %s covers more of the Earth than %s can show", p.X, p.Y, d.from.title(), d.to.title())
		}
	}
}

// trace converts the next path, with the vertices that it needs.
func (d *densifier) trace(c *cursor) []vertex {
	start, end := len(d.traced), c.vertex+int(c.Elements[c.element].N)
	for c.element++; c.vertex < end; c.vertex++ {
		v := vertex{source: c.XY[c.vertex]}
		if d.dims.HasZ() {
			v.z = c.Z[c.vertex]
		}
		if d.dims.HasM() {
			v.m = c.M[c.vertex]
		}
		if len(d.traced) == start {
			d.place(&v, 0)
			d.traced = append(d.traced, v)
			continue
		}
		d.place(&v, d.traced[len(d.traced)-1].lon)
		d.reach(v)
	}
	return d.traced[start:len(d.traced):len(d.traced)]
}

// place converts a vertex, and takes its longitude in the turn nearest to another.
func (d *densifier) place(v *vertex, near float64) {
	lon0, lat0 := d.source.toGlobe(v.source)
	lon, lat := d.shifted(lon0, lat0)
	v.lon, v.lat, v.target = near+wrap(lon-d.target.meridian-near), lat, d.target.fromGlobe(lon, lat)
	if d.sameFrame && lon == lon0 && lat == lat0 && math.Abs(lon) <= math.Pi {
		v.target = v.source
	}
	if math.IsNaN(v.target.X) && d.err == nil {
		d.err = d.outside(v.source)
	}
}

func (d *densifier) part(a, b *vertex, part float64) vertex {
	v := vertex{source: between(a.source, b.source, part), z: a.z + (b.z-a.z)*part, m: a.m + (b.m-a.m)*part}
	d.place(&v, a.lon)
	return v
}

// reach extends the traced path to b, halving the edge until its parts are straight.
func (d *densifier) reach(b vertex) {
	a := d.traced[len(d.traced)-1]
	if d.added > maxAdded && d.err == nil {
		d.err = fmt.Errorf("a shape in %s needs too many vertices to be drawn in %s", d.from.title(), d.to.title())
	}
	b.lon = a.lon + wrap(b.lon-a.lon)
	dx, dy := (b.source.X-a.source.X)/d.source.size, (b.source.Y-a.source.Y)/d.source.size
	// Any map's straight lines curve on the ground by about 1/cos(lat) at most.
	if length2 := dx*dx + dy*dy; d.err == nil && length2 > shortest*shortest && length2 > surelyFlat*surelyFlat*(math.Pi/2-math.Abs(a.lat)) {
		middle := d.part(&a, &b, 0.5)
		bends := length2 > 1 || math.Abs(b.lon-a.lon) > 1 || d.strays(a, middle, b)
		if !bends && length2 > oneBend*oneBend { // an S passes through its middle
			bends = d.strays(a, d.part(&a, &b, 0.25), b) || d.strays(a, d.part(&a, &b, 0.75), b)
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
		return cross*cross > bendLimit*bendLimit*ground2
	}
	if d.seamed && max(math.Abs(a.lon), math.Abs(b.lon)) >= math.Pi-slack { // draw all three on one side of the seam
		turn := turnOf(v.lon)
		for _, p := range [...]*vertex{&a, &v, &b} {
			p.target = d.target.draw(p.lon-turn, p.lat)
		}
	}
	x, y := b.target.X-a.target.X, b.target.Y-a.target.Y
	cross, drawn2 := x*(v.target.Y-a.target.Y)-y*(v.target.X-a.target.X), x*x+y*y
	// The offset is cross/√drawn2, at the map's own scale unless it enlarges.
	return cross*cross*min(ground2/drawn2, 1/(d.target.size*d.target.size)) > bendLimit*bendLimit*drawn2
}
