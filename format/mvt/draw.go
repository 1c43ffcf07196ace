package mvt

import (
	"math"

	"cartouche/crs"
	"cartouche/sdo"
	"github.com/paulmach/orb"
	"github.com/paulmach/orb/simplify"
)

// Below exactZoom, a path with more than shortPath vertices on the grid loses
// those within tolerance units of what remains: a quarter of a pixel, at 512
// pixels to the tile.
const (
	exactZoom = 14
	shortPath = 32
	tolerance = 2
)

// drawing takes geometries to a tile's grid. It clips in longitude and latitude,
// where edges are straight, and so never projects what is far off or at a pole.
type drawing struct {
	tile Tile
	box  sdo.Box
	projection
	// parts are the points, lines and polygons of the last geometry drawn.
	parts [3]sdo.Geometry
	// visible is a vertex in the tile of the lines and of the polygons, if seen.
	visible [3]sdo.Point
	seen    [3]bool

	moved, piece []sdo.Point
	forOrb       []orb.Point
}

func (d *drawing) reset(tile Tile) { d.tile, d.box, d.projection = tile, tile.Box(), tile.projection() }

// draw sets the parts, and reports whether any has a vertex.
func (d *drawing) draw(g *sdo.Geometry) bool {
	for i := range d.parts {
		d.parts[i].Reset()
	}
	d.seen = [3]bool{}
	areas := &d.parts[2]
	areas.AddGroup(sdo.KindMultiPolygon, 0)
	for i, rest := 0, g.XY; i < len(g.Elements); i++ {
		e := g.Elements[i]
		if e.Kind.IsGroup() || e.N == 0 {
			continue
		}
		path := rest[:e.N]
		rest = rest[e.N:]
		if e.Kind == sdo.KindPoint {
			d.addPoint(path[0])
		} else if e.Kind != sdo.KindHole {
			d.addCopies(e.Kind, path, g.Elements[i+1:][:g.Holes(i)], rest)
		}
	}
	if len(areas.XY) > 0 {
		d.mend(areas)
	}
	d.addSpecks()
	return len(d.parts[0].XY)+len(d.parts[1].XY)+len(areas.XY) > 0
}

// addPoint adds a point once, in the turn of the Earth nearest the tile.
func (d *drawing) addPoint(p sdo.Point) {
	if centre := (d.box.MinX + d.box.MaxX) / 2; math.Abs(p.X-centre) > 180 {
		p.X = centre + math.Remainder(p.X-centre, 360)
	}
	if d.box.Holds(p) {
		p = snap(d.place(p))
		if d.tile.Z == 0 { // renderers leave the east edge to the next tile, and there is none
			p.X = min(p.X, Extent-1)
		}
		d.parts[0].XY = append(d.parts[0].XY, p)
	}
}

// addCopies adds a line, or a polygon whose holes' vertices come first in rest,
// in each turn of the Earth that meets the tile.
func (d *drawing) addCopies(kind sdo.Kind, path []sdo.Point, holes []sdo.Element, rest []sdo.Point) {
	box := sdo.BoxOf(path)
	if !isEarthly(box) {
		return
	}
	for turns, moved := range crs.Copies(box, d.box) {
		turn, whole := 360*float64(turns), d.box.Covers(moved)
		if kind == sdo.KindLineString {
			d.addLine(d.turned(path, turn), whole)
		} else if d.addRing(kind, d.turned(path, turn), whole) {
			d.parts[2].Elements[0].N++
			from := 0
			for _, hole := range holes {
				ring := d.turned(rest[from:from+int(hole.N)], turn)
				if box := sdo.BoxOf(ring); d.box.Intersects(box) && isEarthly(box) {
					d.addRing(sdo.KindHole, ring, d.box.Covers(box))
				}
				from += len(ring)
			}
		}
	}
}

// isEarthly rules out numbers that cannot be degrees, on which clipping would overflow.
func isEarthly(b sdo.Box) bool { return max(-b.MinX, -b.MinY, b.MaxX, b.MaxY) <= 1000 }

func (d *drawing) turned(path []sdo.Point, turn float64) []sdo.Point {
	if turn == 0 {
		return path
	}
	d.moved = d.moved[:0]
	for _, p := range path {
		d.moved = append(d.moved, sdo.Point{X: p.X + turn, Y: p.Y})
	}
	return d.moved
}

// addLine adds the stretches of a line that are in the tile. So many lines cross
// an edge that orb's clip, which allocates, would be most of the work.
func (d *drawing) addLine(line []sdo.Point, whole bool) {
	if whole {
		d.addPath(sdo.KindLineString, line)
		return
	}
	piece := d.piece[:0]
	for i := 1; i < len(line); i++ {
		a, b, meets := line[i-1], line[i], true
		if !d.box.Holds(a) || !d.box.Holds(b) {
			a, b, meets = clipSegment(a, b, d.box)
		}
		if !meets {
			continue
		}
		if len(piece) == 0 {
			piece = append(piece, a)
		}
		piece = append(piece, b)
		if b != line[i] || i == len(line)-1 {
			d.addPath(sdo.KindLineString, piece)
			piece = piece[:0]
		}
	}
	d.piece = piece
}

// clipSegment returns the part of ab in the box, by Liang and Barsky's method.
func clipSegment(a, b sdo.Point, box sdo.Box) (from, to sdo.Point, meets bool) {
	if a.X < box.MinX && b.X < box.MinX || a.X > box.MaxX && b.X > box.MaxX ||
		a.Y < box.MinY && b.Y < box.MinY || a.Y > box.MaxY && b.Y > box.MaxY {
		return a, b, false
	}
	enter, leave := 0.0, 1.0
	for _, axis := range [...][4]float64{{a.X, b.X - a.X, box.MinX, box.MaxX}, {a.Y, b.Y - a.Y, box.MinY, box.MaxY}} {
		if start, step := axis[0], axis[1]; step != 0 {
			low, high := (axis[2]-start)/step, (axis[3]-start)/step
			enter, leave = max(enter, min(low, high)), min(leave, max(low, high))
		}
	}
	from, to = between(a, b, enter), b
	if leave < 1 {
		to = between(a, b, leave)
	}
	return from, to, enter <= leave
}

func between(a, b sdo.Point, share float64) sdo.Point {
	return sdo.Point{X: a.X + (b.X-a.X)*share, Y: a.Y + (b.Y-a.Y)*share}
}

// addPath puts a path that is in the tile on its grid, unless too little is left of it.
func (d *drawing) addPath(kind sdo.Kind, path []sdo.Point) bool {
	dimension, least := 1, 2
	if kind.IsRing() {
		dimension, least = 2, 4
	}
	part := &d.parts[dimension]
	start, last := len(part.XY), d.place(path[0])
	xy := append(part.XY, snap(last))
	for i := 1; i < len(path); i++ {
		next := d.place(path[i])
		if climb := math.Abs(next.Y - last.Y); climb > d.straight && next.X != last.X {
			xy = d.appendBow(xy, path[i-1], path[i])
		}
		last = next
		if snap(next) != xy[len(xy)-1] {
			xy = append(xy, snap(next))
		}
	}
	if dimension == 1 {
		d.visible[1], d.seen[1] = xy[start], true
	}
	if len(xy)-start > shortPath && d.tile.Z < exactZoom {
		xy = xy[:start+d.simplify(xy[start:])]
	}
	part.XY = xy
	if len(xy)-start < least {
		part.XY = xy[:start]
		return false
	}
	part.Elements = append(part.Elements, sdo.Element{Kind: kind, N: uint32(len(xy) - start)})
	return true
}

// appendBow appends the vertices between a and b that their edge needs on the map.
func (d *drawing) appendBow(xy []sdo.Point, a, b sdo.Point) []sdo.Point {
	if math.Abs(d.place(a).Y-d.place(b).Y) <= d.straight {
		return xy
	}
	middle := between(a, b, 0.5)
	return d.appendBow(append(d.appendBow(xy, a, middle), snap(d.place(middle))), middle, b)
}

// simplify moves the vertices that stay to the front, and counts them.
func (d *drawing) simplify(path []sdo.Point) int {
	kept := simplify.DouglasPeucker(tolerance).LineString(d.toOrb(path))
	return len(fromOrb(path, kept))
}

func (d *drawing) toOrb(path []sdo.Point) []orb.Point {
	d.forOrb = d.forOrb[:0]
	for _, p := range path {
		d.forOrb = append(d.forOrb, orb.Point{p.X, p.Y})
	}
	return d.forOrb
}

func fromOrb(buffer []sdo.Point, path []orb.Point) []sdo.Point {
	buffer = buffer[:0]
	for _, p := range path {
		buffer = append(buffer, sdo.Point{X: p[0], Y: p[1]})
	}
	return buffer
}

// addSpecks gives lines or polygons that rounded to nothing the smallest shape
// of their kind, so that no feature vanishes from a map.
func (d *drawing) addSpecks() {
	for i, p := range d.visible {
		d.visible[i] = sdo.Point{X: min(p.X, Extent+Buffer-1), Y: min(p.Y, Extent+Buffer-1)}
	}
	if p := d.visible[1]; d.seen[1] && len(d.parts[1].XY) == 0 {
		d.parts[1].AddPath(sdo.KindLineString, p, sdo.Point{X: p.X + 1, Y: p.Y})
	}
	if p := d.visible[2]; d.seen[2] && len(d.parts[2].XY) == 0 {
		d.parts[2].AddPath(sdo.KindPolygon, p, sdo.Point{X: p.X + 1, Y: p.Y}, sdo.Point{X: p.X + 1, Y: p.Y + 1},
			sdo.Point{X: p.X, Y: p.Y + 1}, p)
	}
}
