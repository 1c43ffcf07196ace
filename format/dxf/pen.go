package dxf

import (
	"fmt"
	"math"
	"slices"

	"cartouche/sdo"
)

// pen draws entities into the geometry of one feature.
type pen struct {
	sdo.Geometry
	to      affine
	start   int // of the path in hand
	members int
	problem error
	curved  bool
	inPlace bool // to is known to change nothing
	arc     []sdo.Point
	corners []corner
}

// corner is a vertex of a polyline. Its bulge bends the segment that leaves it.
type corner struct {
	vector
	bulge float64
}

// isText takes the definition of an attribute that is constant, since no insert repeats it.
func isText(e entity) bool {
	const constant = 2
	return e.is("TEXT") || e.is("MTEXT") || e.is("ATTDEF") && e.flags()&constant != 0
}

func isDrawn(e entity) bool {
	switch string(e[0].text) {
	case "POINT", "TEXT", "MTEXT", "LINE", "LWPOLYLINE", "LEADER", "ARC", "CIRCLE", "ELLIPSE", "SPLINE", "SOLID",
		"TRACE", "3DFACE", "HATCH",
		"MULTILEADER", "MLEADER":
		return true
	}
	const mesh = 16 | 64
	return isText(e) || e.is("POLYLINE") && e.flags()&mesh == 0
}

func (p *pen) begin() {
	p.Reset()
	p.start, p.members, p.problem = 0, 0, nil
}

// end groups several members, and keeps heights unless all are 0.
func (p *pen) end() {
	if p.members > 1 {
		group := sdo.Element{Kind: p.Kind().Multi(), N: uint32(p.members)}
		if slices.ContainsFunc(p.Elements,
			func(e sdo.Element) bool { return e.Kind != p.Kind() && e.Kind != sdo.KindHole }) {
			group.Kind = sdo.KindCollection
		}
		p.Elements = slices.Insert(p.Elements, 0, group)
	}
	dims := sdo.XY
	if slices.ContainsFunc(p.Z, func(z float64) bool { return z != 0 }) {
		dims = sdo.XYZ
	}
	p.SetDims(dims)
}

func (p *pen) reject(message string, args ...any) {
	if p.problem == nil {
		p.problem = fmt.Errorf(message, args...)
	}
}

// add extends the path in hand, unless it already ends at v.
func (p *pen) add(v vector) {
	if !p.inPlace {
		v = p.to.apply(v)
	}
	at := sdo.Point{X: v.x, Y: v.y}
	if n := len(p.XY); n >= sdo.MaxVertices {
		p.reject("the entity has more than %d vertices", sdo.MaxVertices)
	} else if n == p.start || p.XY[n-1] != at || p.Z[n-1] != v.z {
		p.XY, p.Z = append(p.XY, at), append(p.Z, v.z)
	}
}

// finish makes a member of the path in hand. A line of no length is a point.
func (p *pen) finish(kind sdo.Kind) {
	if len(p.XY) == p.start+1 {
		kind = sdo.KindPoint
	}
	p.EndPath(kind, p.start)
	p.start, p.members = len(p.XY), p.members+1
}

func (p *pen) point(v vector) {
	p.add(v)
	p.finish(sdo.KindPoint)
}

// label adds the point of a text, or of what a multileader points out.
func (p *pen) label(e entity, to affine) {
	if isMultileader(e) {
		p.to = to
		p.point(contentPoint(e))
	} else {
		p.draw(e, to)
	}
}

// draw adds an entity that isDrawn accepts.
func (p *pen) draw(e entity, to affine) {
	kind, flat := sdo.KindLineString, to.after(e.plane())
	p.to = to
	switch string(e[0].text) {
	case "TEXT", "ATTDEF":
		code := 10
		if across := e.number(72, 0); e.find(11) != nil && across != 3 && across != 5 &&
			(across != 0 || e.number(73, 0) != 0) {
			code = 11 // the point that it is centred on or aligned with
		}
		p.to = flat
		p.add(e.point(code))
	case "POINT", "MTEXT":
		p.add(e.point(10))
	case "LINE":
		p.add(e.point(10))
		p.add(e.point(11))
	case "LEADER":
		p.polyline(p.gather(e, 0), false)
	case "LWPOLYLINE":
		p.to = flat
		p.polyline(p.gather(e, e.number(38, 0)), e.flags()&1 != 0)
	case "POLYLINE":
		p.oldPolyline(e, flat)
	case "ARC", "CIRCLE":
		p.to = flat
		radius := e.number(40, 0)
		p.ellipse(e.point(10), vector{x: radius}, vector{y: radius}, e.number(50, 0), e.number(51, 360))
	case "ELLIPSE":
		major := e.point(11)
		minor := e.plane().z.cross(major).times(e.number(40, 1))
		p.ellipse(e.point(10), major, minor, e.number(41, 0)*180/math.Pi, e.number(42, 2*math.Pi)*180/math.Pi)
	case "SPLINE":
		p.spline(e, int(e.number(71, 3)), 41, e.flags()&1 != 0)
	case "MULTILEADER", "MLEADER":
		p.multileader(e)
		return
	case "HATCH":
		p.to = flat
		p.hatch(e)
		return
	default:
		order := [...]int{10, 11, 12, 13}
		kind = sdo.KindPolygon
		if !e.is("3DFACE") {
			p.to, order = flat, [...]int{10, 11, 13, 12} // a solid's corners zigzag
		}
		for _, code := range order {
			if e.find(code) != nil {
				p.add(e.point(code))
			}
		}
	}
	p.finish(kind)
}

// gather collects the vertices that repeat within one entity.
func (p *pen) gather(tags []tag, height float64) []corner {
	p.corners = p.corners[:0]
	for i := range tags {
		switch t, n := &tags[i], len(p.corners); {
		case t.code == 10:
			p.corners = append(p.corners, corner{vector: vector{x: t.number, z: height}})
		case t.code == 20 && n > 0:
			p.corners[n-1].y = t.number
		case t.code == 30 && n > 0:
			p.corners[n-1].z = t.number
		case t.code == 42 && n > 0:
			p.corners[n-1].bulge = t.number
		}
	}
	return p.corners
}

func (p *pen) oldPolyline(e entity, flat affine) {
	const closed, inSpace, splineFrame = 1, 8, 16
	p.corners = p.corners[:0]
	for _, vertex := range e.children("VERTEX") {
		c := corner{vertex.point(10), vertex.number(42, 0)}
		if height := e.number(30, 0); e.flags()&inSpace == 0 && height != 0 {
			c.z = height
		}
		if vertex.flags()&splineFrame == 0 {
			p.corners = append(p.corners, c)
		}
	}
	if e.flags()&inSpace == 0 {
		p.to = flat
	}
	p.polyline(p.corners, e.flags()&closed != 0)
}

func (p *pen) polyline(corners []corner, closed bool) {
	p.inPlace = p.to == identity
	for i, c := range corners {
		if i == 0 {
			p.add(c.vector)
		}
		if i+1 == len(corners) && !closed {
			break
		}
		next := &corners[0]
		if i+1 < len(corners) {
			next = &corners[i+1]
		}
		if math.Abs(c.bulge) > 1e-9 { // the tangent of a quarter of the arc's angle
			offset := (1/c.bulge - c.bulge) / 4
			centre := sdo.Point{X: (c.x+next.x)/2 - offset*(next.y-c.y), Y: (c.y+next.y)/2 + offset*(next.x-c.x)}
			p.arc, p.curved = sdo.AppendSweep(p.arc[:0], centre, sdo.Point{X: c.x, Y: c.y}, 4*math.Atan(c.bulge)), true
			for _, v := range p.arc {
				p.add(vector{v.X, v.Y, c.z})
			}
		}
		p.add(next.vector)
	}
	p.inPlace = false
}

// ellipse draws from the major axis towards the minor, between two angles in
// degrees. Equal angles give the whole, exactly closed.
func (p *pen) ellipse(centre, major, minor vector, from, to float64) {
	sweep := math.Mod(math.Mod(to-from, 360)+360, 360)
	if sweep < 1e-6 || sweep > 360-1e-6 {
		sweep, to = 360, from
	}
	steps := sdo.ArcSteps(sweep * math.Pi / 180)
	for i := range steps + 1 {
		angle := from + sweep*float64(i)/float64(steps)
		if i == steps {
			angle = to
		}
		sin, cos := sincos(angle)
		p.add(centre.plus(major.times(cos)).plus(minor.times(sin)))
	}
	p.curved = true
}

// hatch draws the area within a hatch's boundaries, by the even-odd rule.
func (p *pen) hatch(e entity) {
	const isPolyline = 2
	rings, height := pen{to: p.to}, e.number(30, 0)
	for _, boundary := range split(upTo(e, 75), 92) {
		if int(boundary[0].number)&isPolyline != 0 {
			rings.polyline(rings.gather(boundary, height), true)
		} else {
			rings.to.origin = p.to.apply(vector{z: height})
			for _, edge := range split(boundary, 72) {
				rings.edge(edge)
			}
			rings.to = p.to
		}
		if n := len(rings.XY); n-rings.start < 3 {
			rings.XY, rings.Z = rings.XY[:rings.start], rings.Z[:rings.start]
		} else {
			rings.finish(sdo.KindPolygon)
		}
	}
	p.curved = p.curved || rings.curved
	if rings.problem != nil {
		p.reject("%v", rings.problem)
	}
	if rings.members == 0 {
		p.finish(sdo.KindPolygon)
		return
	}
	rings.SetDims(sdo.XYZ)
	rings.NestRings()
	for _, element := range rings.Elements {
		element.Dims = sdo.XY
		if element.Kind == sdo.KindPolygon {
			p.members++
		}
		if element.Kind.IsRing() {
			p.Elements = append(p.Elements, element)
		}
	}
	p.XY, p.Z = append(p.XY, rings.XY...), append(p.Z, rings.Z...)
	p.start = len(p.XY)
}

func upTo(e entity, code int) entity {
	if end := slices.IndexFunc(e, func(t tag) bool { return t.code == code }); end >= 0 {
		return e[:end]
	}
	return e
}

// split returns the runs of tags that each begin with a code.
func split(e entity, code int) (runs []entity) {
	for start := len(upTo(e, code)); start < len(e); {
		end := start + 1 + len(upTo(e[start+1:], code))
		runs, start = append(runs, e[start:end]), end
	}
	return runs
}

// edge draws one edge of a hatch's boundary.
func (p *pen) edge(e entity) {
	const line, arc, ellipse, spline = 1, 2, 3, 4
	joint := len(p.XY)
	from, to := e.number(50, 0), e.number(51, 360)
	major, ratio := vector{x: e.number(40, 0)}, 1.0
	switch e[0].number {
	case line:
		p.add(e.point(10))
		p.add(e.point(11))
	case ellipse:
		major, ratio = e.point(11), e.number(40, 1)
		parameter := func(degrees float64) float64 { // here the angles are true ones
			sin, cos := sincos(degrees)
			return math.Atan2(sin, ratio*cos) * 180 / math.Pi
		}
		from, to = parameter(from), parameter(to)
		fallthrough
	case arc:
		if e.number(73, 1) == 0 { // clockwise, with the angles measured that way too
			ratio = -ratio
		}
		p.ellipse(e.point(10), major, identity.z.cross(major).times(ratio), from, to)
	case spline:
		p.spline(e, int(e.number(94, 3)), 42, false)
	default:
		p.reject("a hatch has an edge of the unknown type %v", e[0].number)
	}
	p.weld(joint-1, joint)
	p.weld(p.start, len(p.XY)-1)
}

// weld makes two vertices of the path in hand the same if only rounding parts
// them, since the hair of a gap could make a ring cross itself.
func (p *pen) weld(kept, moved int) {
	if kept < p.start || moved <= kept || moved >= len(p.XY) {
		return
	}
	a, b := p.XY[kept], p.XY[moved]
	if math.Hypot(a.X-b.X, a.Y-b.Y) <= 1e-9+1e-12*math.Hypot(a.X, a.Y) {
		p.XY[moved] = a
		if moved == kept+1 {
			p.Splice(p.start, moved)
		}
	}
}
