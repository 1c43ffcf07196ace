package geojson

import (
	"bytes"

	"cartouche/format/internal/jsonfeature"
	"cartouche/sdo"
)

// parser takes one record apart. What it holds is valid until the next record.
type parser struct{ jsonfeature.Record }

// Parse reads a Feature or a bare geometry.
func (p *parser) Parse(record []byte) error {
	p.Start(record)
	var kind []byte
	isFeature := false
	for more := p.Enter('{'); more; more = p.More('}') {
		switch key := p.Key(); string(key) {
		case "type":
			kind = p.Text()
		case "properties":
			isFeature = true
			p.ReadProperties()
		case "geometry":
			isFeature = true
			p.Geometry.Reset()
			if !p.Null() {
				p.readGeometry(0)
			}
		case "id":
			p.ID = p.Value(nil)
		case "crs":
			p.CRS = p.Raw()
		case "bbox", "coordinates", "geometries":
			p.Raw()
		default:
			p.Foreign = key
			p.Raw()
		}
	}
	p.End()
	switch {
	case p.Err != nil:
	case jsonfeature.KindOf(kind) != sdo.KindNull && p.Geometry.IsNull():
		p.At = 0
		p.readGeometry(0)
	case kind == nil && !isFeature || kind != nil && !bytes.EqualFold(kind, []byte("Feature")):
		p.Fail("expected a Feature or a geometry, but its type is %.40q", kind)
	}
	return p.Finish()
}

func (p *parser) readGeometry(depth int) {
	if depth > sdo.MaxNesting {
		p.Fail("its collections are nested deeper than the limit of %d", sdo.MaxNesting)
	}
	kind, body, done := sdo.KindNull, -1, p.Surveying
	for more := p.Enter('{'); more; more = p.More('}') {
		switch key := p.Key(); string(key) {
		case "type":
			name := p.Text()
			if kind = jsonfeature.KindOf(name); kind == sdo.KindNull {
				p.Fail("%.40q is not a type of GeoJSON geometry", name)
			}
		case "coordinates", "geometries":
			if !done && kind != sdo.KindNull {
				p.readBody(kind, depth)
				done = true
			} else {
				body = p.At
				if p.Surveying {
					p.SkipNumbers()
				} else {
					p.Raw()
				}
			}
		case "crs":
			p.CRS = p.Raw()
		default:
			p.Raw()
		}
	}
	switch end := p.At; {
	case done || p.Err != nil:
	case kind == sdo.KindNull:
		p.Fail("its geometry has no type")
	case body < 0:
		p.Fail("its %s has no coordinates", kind)
	default: // the type came last
		p.At = body
		p.readBody(kind, depth)
		if p.Err == nil {
			p.At = end
		}
	}
}

func (p *parser) readBody(kind sdo.Kind, depth int) {
	g := &p.Geometry
	p.ReadBody(kind, func() { p.ReadOrdinates(g) }, func() {
		for more := p.Enter('['); more; more = p.More(']') {
			p.ReadPosition(g)
		}
	}, func() bool {
		p.readGeometry(depth + 1)
		return true
	})
}
