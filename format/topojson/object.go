package topojson

import (
	"math"
	"sync/atomic"

	"cartouche/format/internal/jsonfeature"
	"cartouche/sdo"
)

// parser takes one geometry object apart, as a feature.
type parser struct {
	jsonfeature.Record
	arcs   *arcs
	beyond *atomic.Bool // some coordinate is not a longitude or latitude
}

func (p *parser) Parse(text []byte) error {
	p.Start(text)
	p.object(0)
	p.End()
	return p.Finish()
}

// object reads a geometry, and reports whether there was one. Only the outermost has properties.
func (p *parser) object(depth int) bool {
	if depth > sdo.MaxNesting {
		p.Fail("its collections are nested deeper than the limit of %d", sdo.MaxNesting)
	}
	kind, typed := sdo.KindNull, false
	var arcs, coordinates, geometries int // where each begins
	for more := p.Enter('{'); more; more = p.More('}') {
		switch key := p.Key(); {
		case string(key) == "type":
			kind, typed = p.kind(), true
			continue
		case string(key) == "properties" && depth == 0:
			p.ReadProperties()
			continue
		case string(key) == "id" && depth == 0:
			p.ID = p.Value(nil)
			continue
		case string(key) == "arcs":
			arcs = p.At
		case string(key) == "coordinates":
			coordinates = p.At
		case string(key) == "geometries":
			geometries = p.At
		case string(key) != "bbox":
			p.Foreign = key
		}
		p.Raw()
	}
	body, name := arcs, "arcs"
	switch kind {
	case sdo.KindPoint, sdo.KindMultiPoint:
		body, name = coordinates, "coordinates"
	case sdo.KindCollection:
		body, name = geometries, "geometries"
	}
	switch end := p.At; {
	case p.Err != nil:
	case !typed && arcs+coordinates+geometries > 0:
		p.Fail("its geometry has no type")
	case kind == sdo.KindNull, p.Surveying && name == "arcs":
		return false
	case body == 0:
		p.Fail("its %s has no %s", kind, name)
	default:
		p.At = body
		p.body(kind, depth)
		if p.Err == nil {
			p.At = end
		}
	}
	return true
}

// kind reads a type, which is null for a feature with no geometry.
func (p *parser) kind() sdo.Kind {
	if p.Null() {
		return sdo.KindNull
	}
	name := p.Text()
	kind := jsonfeature.KindOf(name)
	if kind == sdo.KindNull {
		p.Fail("%.40q is not a type of TopoJSON geometry", name)
	}
	return kind
}

func (p *parser) body(kind sdo.Kind, depth int) {
	p.ReadBody(kind, p.point, p.path, func() bool { return p.object(depth + 1) })
}

// point reads a position after its opening bracket.
func (p *parser) point() {
	g := &p.Geometry
	p.ReadOrdinates(g)
	at := &g.XY[len(g.XY)-1]
	if p.arcs.transform != nil {
		*at = p.arcs.transform.apply(*at)
	}
	if p.Surveying && isNoLonLat(*at) {
		p.beyond.Store(true)
	}
}

// path reads the indexes of the arcs that make a line string or a ring.
func (p *parser) path() {
	g := &p.Geometry
	start, count := len(g.XY), float64(len(p.arcs.ends))
	for more := p.Enter('['); more; more = p.More(']') {
		switch index := p.Number(); {
		case p.Err != nil:
		case index != math.Trunc(index) || index >= count || index < -count:
			p.Fail("it names arc %v, and the topology has %v arcs", index, count)
		case len(g.XY) > sdo.MaxVertices:
			p.Fail("its geometry has more than the limit of %d vertices", sdo.MaxVertices)
		default:
			p.arcs.appendTo(g, start, int(index))
		}
	}
}
