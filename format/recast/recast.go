// Package recast fits the values of one field to another field, whose type or
// coordinate system may differ. A value that would not stay the same is rejected.
package recast

import (
	"bytes"
	"fmt"

	"cartouche/crs"
	"cartouche/filter/reproject"
	"cartouche/internal/numeric"
	"cartouche/sdo"
)

// Transform returns what takes the values of a further geometry from one coordinate
// system to another, or nil if there is nothing to do. Coordinates with no system
// are taken to be in the other, as WKT text is.
func Transform(from, to string) (*crs.Transform, error) {
	if from == to || from == "" {
		return nil, nil
	}
	source, err := crs.Parse(from)
	if err != nil {
		return nil, err
	}
	if to == "" {
		return nil, fmt.Errorf("the values are in %.60s, and the column has no coordinate system: "+
			"give it one with `cartouche alter --set-crs COLUMN=EPSG:n`", source.Name())
	}
	target, err := crs.Parse(to)
	if err != nil || source.Equal(target) {
		return nil, err
	}
	return crs.NewTransform(source, target)
}

// Column fills an empty column from one of any type, whose memory it may share.
// Geometries go through the transform, unless that is nil. A rejected row holds any value.
func Column(dst, src *sdo.Column, transform *crs.Transform, reject func(row int, err error)) {
	geometries := src.Type.IsGeometry() && dst.Type.IsGeometry()
	if dst.Type == src.Type && (!geometries || transform == nil) {
		*dst = *src
		return
	}
	if dst.Type == sdo.WKB && (src.Type == sdo.Text || src.Type == sdo.Binary) {
		Parse(dst, src, "", reject)
		return
	}
	c := newConverter(transform)
	for row := range src.Len() {
		var err error
		switch {
		case src.IsNull(row):
		case geometries:
			err = c.geometry(dst, src, row)
		default:
			err = c.value(dst, src, row)
		}
		if err != nil {
			reject(row, err)
		}
		dst.PadTo(row + 1)
	}
}

// converter is the memory that Column uses for each row.
type converter struct {
	text, back         []byte
	read, given, moved sdo.Geometry
	move               reproject.Move
}

func newConverter(transform *crs.Transform) *converter {
	if transform == nil {
		return &converter{}
	}
	return &converter{move: reproject.Geometry(transform)}
}

func (c *converter) geometry(dst, src *sdo.Column, row int) (err error) {
	if c.given, err = src.GeometryAt(row, &c.read); err != nil {
		return err
	}
	return c.append(dst, &c.given)
}

func (c *converter) append(dst *sdo.Column, g *sdo.Geometry) error {
	if c.move != nil {
		if err := c.move(&c.moved, g); err != nil {
			return err
		}
		g = &c.moved
	}
	dst.AppendGeometry(g)
	return nil
}

// value goes by way of the text, and holds the result's text against it.
func (c *converter) value(dst, src *sdo.Column, row int) error {
	c.text = src.AppendText(c.text[:0], row)
	if src.Type.IsNumber() && dst.Type.IsNumber() {
		return c.number(dst)
	}
	if err := dst.AppendParsed(string(c.text)); err != nil {
		return err
	}
	if src.Type == sdo.Text || dst.Type == sdo.Timestamp || dst.Type == sdo.Boolean {
		return nil
	}
	c.back = dst.AppendText(c.back[:0], row)
	if !bytes.Equal(c.back, bytes.TrimSuffix(c.text, []byte("T00:00:00"))) && !bytes.Equal(c.back, c.text) {
		return c.changed(dst.Type)
	}
	return nil
}

// number takes a real by its shortest digits, so that 0.1 stays 0.1, and 5.0 is an integer.
func (c *converter) number(dst *sdo.Column) error {
	exact, _ := sdo.AppendDecimal(c.back[:0], c.text)
	c.back = exact
	if dst.Type == sdo.Decimal {
		dst.AppendBytes(exact)
		return nil
	}
	if err := dst.AppendParsed(string(sdo.TrimDecimal(exact))); err != nil || dst.Type == sdo.Integer {
		return err
	}
	if sdo.IsFiniteDecimal(exact) && !numeric.IsFloat(exact, dst.Reals[len(dst.Reals)-1]) {
		return c.changed(dst.Type)
	}
	return nil
}

func (c *converter) changed(to sdo.Type) error {
	return fmt.Errorf("%.40q would not stay the same as type %s", c.text, to)
}
