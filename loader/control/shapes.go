package control

import (
	"bytes"
	"fmt"
	"math"

	"cartouche/sdo"
)

// reals computes a value as numbers, with NaN for null. A nil value is null throughout.
func (s *stage) reals(v *value) numbers {
	if v == nil {
		return nil
	}
	c := s.column(v, sdo.Real, false)
	for row, null := range c.Nulls {
		if null {
			c.Reals[row] = math.NaN()
		}
	}
	return c.Reals
}

type numbers []float64

func (n numbers) at(row int) float64 {
	if n == nil {
		return math.NaN()
	}
	return n[row]
}

// array returns a function that gives one row's elements, until its next call.
func (s *stage) array(values []*value) func(row int) []float64 {
	var elements []float64
	if len(values) == 1 && values[0].isArray() {
		return func(row int) []float64 {
			elements = s.appendElements(elements[:0], values[0], row)
			return elements
		}
	}
	var columns []numbers
	for _, v := range values {
		columns = append(columns, s.reals(v))
	}
	return func(row int) []float64 {
		elements = elements[:0]
		for _, c := range columns {
			elements = append(elements, c[row])
		}
		return elements
	}
}

// shapes builds a geometry for each row.
func (s *stage) shapes(v *value) *sdo.Column {
	parts, reject := v.shape, s.rejecter(v.name)
	c := &sdo.Column{Type: sdo.Shape, Shapes: sdo.Shapes{XY: make([]sdo.Point, 0, len(s.origins))}}
	gtypes, srids, x, y, z := s.reals(parts.gtype), s.reals(parts.srid), s.reals(parts.x), s.reals(parts.y),
		s.reals(parts.z)
	info, ordinates := s.array(parts.info), s.array(parts.ordinates)
	var wkt *sdo.Column
	if parts.wkt != nil {
		wkt = s.evaluate(parts.wkt)
	}
	plain := wkt == nil && z == nil && parts.info == nil && parts.ordinates == nil
	for row := range s.origins {
		p, srid := sdo.Point{X: x.at(row), Y: y.at(row)}, srids.at(row)
		g, err := &s.worker.builder.whole, error(nil)
		switch {
		case plain && !math.IsNaN(p.X) && !math.IsNaN(p.Y):
			g = nil
		case wkt == nil:
			g, err = s.worker.builder.build(object{gtypes.at(row), p.X, p.Y, z.at(row), info(row), ordinates(row)})
		default:
			srid, err = s.readWKT(g, wkt, row, srid)
		}
		if err == nil && !math.IsNaN(srid) && srid != 0 && v.shape == s.geometry.parts() {
			err = s.checkSRID(row, srid)
		}
		switch {
		case err != nil:
			reject(row, err)
			c.AppendNull()
		case g == nil:
			c.Shapes.AppendPoint(p)
		default:
			c.Shapes.Append(g)
		}
	}
	return c
}

// parts returns what a geometry is built of. There is none of a nil value.
func (v *value) parts() *shapeParts {
	if v == nil {
		return nil
	}
	return v.shape
}

// readWKT sets g to a row of text or of geometries. It returns the SRID that the
// text starts with, or else the given one.
func (s *stage) readWKT(g *sdo.Geometry, c *sdo.Column, row int, srid float64) (float64, error) {
	g.Reset()
	if c.Type == sdo.Shape {
		g.Set(new(c.Shapes.At(row)))
		return srid, nil
	}
	s.spelled = c.AppendText(s.spelled[:0], row)
	text := trimSpace(s.spelled)
	if len(text) == 0 {
		return srid, nil
	}
	if c.Type == sdo.Binary {
		return srid, g.UnmarshalBinary(c.BytesAt(row))
	}
	if len(text) > 5 && bytes.EqualFold(text[:5], []byte("SRID=")) {
		digits, _, _ := bytes.Cut(text[5:], []byte(";"))
		if n, ok := parseInt(digits); ok {
			srid = float64(n)
		}
	}
	return srid, g.UnmarshalText(text)
}

// checkSRID holds a row's SDO_SRID against the layer's, or learns that from it.
func (s *stage) checkSRID(row int, srid float64) error {
	t, w, code := s.target, s.worker, epsgOf(int64(whole(srid)))
	switch {
	case code < 0:
		return fmt.Errorf("%v is not an SDO_SRID", srid)
	case t.srid != 0 && code != t.srid:
		return fmt.Errorf("SDO_SRID %v is not the layer's coordinate system, which is %d", srid, t.srid)
	case t.seeksSRID && w.lessons.srids[t.table] == 0 && w.rejections[s.origins[row]] == nil:
		w.lessons.srids[t.table] = code
	}
	return nil
}
