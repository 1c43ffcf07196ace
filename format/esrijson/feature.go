package esrijson

import (
	"math"

	"cartouche/format/internal/esri"
	"cartouche/format/internal/jsonfeature"
	"cartouche/sdo"
)

// ordinates says what a position has after x and y.
type ordinates struct{ HasZ, HasM bool }

// parser takes one feature apart.
type parser struct {
	jsonfeature.Record
	usual ordinates // of the feature set
	shape esri.Shape
}

func (p *parser) Parse(text []byte) error {
	p.Start(text)
	isFeature := false
	for more := p.Enter('{'); more; more = p.More('}') {
		switch key := p.Key(); string(key) {
		case "attributes":
			isFeature = true
			p.ReadProperties()
		case "geometry":
			isFeature = true
			if !p.Null() {
				p.readGeometry()
			}
		default:
			p.Foreign = key
			p.Raw()
		}
	}
	p.End()
	if !isFeature {
		p.Fail("expected a feature, with attributes or a geometry")
	}
	if p.Err != nil {
		p.Geometry.Reset()
	}
	return p.Err
}

// The members of a point and of an envelope.
const (
	x = iota
	y
	z
	m
	xMin
	yMin
	xMax
	yMax
)

var numberNames = [...]string{"x", "y", "z", "m", "xmin", "ymin", "xmax", "ymax"}

func (p *parser) readGeometry() {
	var (
		kind    sdo.Kind
		numbers [len(numberNames)]float64
		given   [len(numberNames)]bool
		unknown []byte
	)
	has, s := p.usual, &p.shape
	s.Reset()
	for more := p.Enter('{'); more; more = p.More('}') {
		switch key := p.Key(); string(key) {
		case "points", "paths", "curvePaths", "rings", "curveRings":
			kind = p.readParts(key)
		case "hasZ":
			has.HasZ = string(p.Raw()) == "true"
		case "hasM":
			has.HasM = string(p.Raw()) == "true"
		case "spatialReference":
			if !p.Null() {
				p.CRS = p.Raw()
			}
		case "x", "y", "z", "m", "xmin", "ymin", "xmax", "ymax":
			i := 0
			for numberNames[i] != string(key) {
				i++
			}
			numbers[i], given[i] = p.numberOrNone(), true
		default:
			unknown = key
			p.Raw()
		}
	}
	switch {
	case kind != sdo.KindNull:
		p.padOrdinates()
		if has.HasM && !has.HasZ && len(s.M) == 0 {
			s.Z, s.M = s.M, s.Z
		}
	case given[x]:
		kind = sdo.KindPoint
		p.point(numbers, given)
	case given[xMin]:
		kind = sdo.KindPolygon
		p.envelope(numbers, given)
	case unknown != nil:
		p.Fail("its geometry has %.40q, and no x, points, paths or rings", unknown)
	}
	if kind != sdo.KindNull && p.Err == nil {
		if err := s.Build(&p.Geometry, kind); err != nil {
			p.Fail("%w", err)
		}
		p.Curved = len(s.Curves) > 0
	}
}

// numberOrNone gives NaN for null, as it does for "NaN".
func (p *parser) numberOrNone() float64 {
	if p.Null() {
		return math.NaN()
	}
	return p.Number()
}

func (p *parser) point(numbers [8]float64, given [8]bool) {
	s := &p.shape
	if math.IsNaN(numbers[x]) {
		return
	} else if !given[y] {
		p.Fail("its point has no y")
	}
	s.XY = append(s.XY, sdo.Point{X: numbers[x], Y: numbers[y]})
	if given[z] {
		s.Z = append(s.Z, numbers[z])
	}
	if given[m] {
		s.M = append(s.M, numbers[m])
	}
}

func (p *parser) envelope(numbers [8]float64, given [8]bool) {
	s := &p.shape
	if math.IsNaN(numbers[xMin]) {
		return
	} else if !given[yMin] || !given[xMax] || !given[yMax] {
		p.Fail("its envelope lacks one of xmin, ymin, xmax and ymax")
	}
	for _, corner := range [...][2]int{{xMin, yMin}, {xMin, yMax}, {xMax, yMax}, {xMax, yMin}} {
		s.XY = append(s.XY, sdo.Point{X: numbers[corner[0]], Y: numbers[corner[1]]})
	}
	s.Ends = append(s.Ends, len(s.XY))
}

// readParts reads the member of this name that lists vertices, and returns what they make.
func (p *parser) readParts(name []byte) sdo.Kind {
	kind, s := sdo.KindPolygon, &p.shape
	switch string(name) {
	case "points":
		kind = sdo.KindMultiPoint
	case "paths", "curvePaths":
		kind = sdo.KindLineString
	}
	s.Reset()
	switch {
	case p.Null():
	case p.Surveying:
		p.SkipNumbers()
	case kind == sdo.KindMultiPoint:
		for more := p.Enter('['); more; more = p.More(']') {
			p.vertex()
		}
	default:
		for more := p.Enter('['); more; more = p.More(']') {
			p.path()
		}
	}
	return kind
}

func (p *parser) path() {
	s := &p.shape
	start := len(s.XY)
	for more := p.Enter('['); more; more = p.More(']') {
		if p.Peek() == '{' && len(s.XY) > start {
			p.curve()
		} else {
			p.vertex()
		}
	}
	s.Ends = append(s.Ends, len(s.XY))
	if len(s.Ends) > sdo.MaxVertices {
		p.Fail("its geometry has more than the limit of %d parts", sdo.MaxVertices)
	}
}

func (p *parser) vertex() { p.ReadPosition(&p.shape.Geometry) }

func (p *parser) padOrdinates() {
	for _, values := range [...]*[]float64{&p.shape.Z, &p.shape.M} {
		for len(*values) > 0 && len(*values) < len(p.shape.XY) {
			*values = append(*values, math.NaN())
		}
	}
}

// curve reads a segment's end, and how the segment bends.
func (p *parser) curve() {
	c := esri.Curve{From: len(p.shape.XY) - 1, Ratio: 1, Clockwise: true}
	p.Accept('{')
	name := p.Key()
	if !p.Enter('[') {
		p.Want("the end of a curve")
	}
	p.vertex()
	c.A = p.controlPoint()
	switch string(name) {
	case "c":
		c.Kind = esri.Through
	case "b":
		c.Kind, c.B = esri.Bezier, p.controlPoint()
	case "a":
		c.Kind, c.Minor, c.Clockwise = esri.Around, p.parameter() != 0, p.parameter() != 0
		if p.Peek() == ',' {
			c.Rotation, _, c.Ratio = p.parameter(), p.parameter(), p.parameter()
		}
	default:
		p.Fail("its geometry has a curve %.20q; a, b and c are read", name)
	}
	if !p.Accept(']') || !p.Accept('}') {
		p.Want("the end of a curve")
	}
	p.shape.Curves = append(p.shape.Curves, c)
}

// controlPoint reads a comma and a position, of which only x and y count.
func (p *parser) controlPoint() (at sdo.Point) {
	if !p.Accept(',') || !p.Accept('[') {
		p.Want("a curve's next point")
	}
	at.X, at.Y = p.Number(), p.parameter()
	for p.More(']') {
		p.numberOrNone()
	}
	return at
}

// parameter reads a comma and a number.
func (p *parser) parameter() float64 {
	if !p.Accept(',') {
		p.Want("a further number")
	}
	return p.Number()
}
