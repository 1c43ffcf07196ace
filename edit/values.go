package edit

import (
	"cmp"
	"fmt"
	"slices"

	"cartouche/crs"
	"cartouche/expr"
	"cartouche/filter/reproject"
	"cartouche/format/recast"
	"cartouche/internal/option"
	"cartouche/layer"
	"cartouche/loader"
	"cartouche/sdo"
)

// fieldOf finds a field as an expression would.
func fieldOf(l *layer.Layer, name string) (sdo.Field, error) {
	place, _, err := expr.SchemaScope(l.Schema).Resolve(name)
	if err != nil {
		return sdo.Field{}, err
	}
	return l.Schema.Fields[place], nil
}

// appendTarget adds a field to those that an edit assigns.
func appendTarget(fields []sdo.Field, l *layer.Layer, name string) ([]sdo.Field, error) {
	field, err := fieldOf(l, name)
	switch {
	case err != nil:
		return nil, err
	case field.Name == sdo.GIDField:
		return nil, fmt.Errorf("%s is given by the store, and never changes", sdo.GIDField)
	case slices.Contains(fields, field):
		return nil, fmt.Errorf("column %s is given two values", field.Name)
	}
	return append(fields, field), nil
}

// constants returns the values that are the same for every feature, as one row.
func (e Edit) constants(l *layer.Layer) (fields []sdo.Field, row *sdo.Batch, err error) {
	row = &sdo.Batch{}
	for _, a := range e.Set {
		if fields, err = appendTarget(fields, l, a.Column); err != nil {
			return nil, nil, option.Errorf("--set %s: %w", a.Column, err)
		}
		c := sdo.Column{Type: fields[len(fields)-1].Type}
		if a.Text == "" && c.Type != sdo.Text {
			c.AppendNull()
		} else if c.Type == sdo.WKB {
			err = e.parseFurther(&c, fields[len(fields)-1], a.Text)
		} else {
			err = c.AppendParsed(a.Text)
		}
		if err != nil {
			return nil, nil, option.Errorf("--set %s: %w", a.Column, err)
		}
		row.Columns = append(row.Columns, c)
	}
	if e.Geometry != nil {
		if err := l.Info().NeedGeometry(); err != nil {
			return nil, nil, err
		}
		if fields, err = appendTarget(fields, l, l.Schema.Fields[l.Schema.Geometry()].Name); err != nil {
			return nil, nil, err
		}
		row.Columns = append(row.Columns, sdo.Column{Type: sdo.Shape})
		row.Columns[len(fields)-1].Shapes.Append(e.Geometry)
	}
	system, err := l.System()
	if err != nil {
		return nil, nil, err
	}
	if place := (sdo.Schema{Fields: fields}).Geometry(); place >= 0 && e.CRS != nil && !e.CRS.Equal(system) {
		if system == nil {
			return nil, nil, option.Errorf("layer %s has no coordinate system: leave out --crs, or give it one with `cartouche alter --set-crs`", l.Name)
		}
		if err := e.project(&row.Columns[place].Shapes, system); err != nil {
			return nil, nil, err
		}
	}
	return fields, row, vet(fields, system, row)
}

// project takes one geometry from the edit's system to another.
func (e Edit) project(shapes *sdo.Shapes, to *crs.CRS) error {
	given := shapes.At(0)
	if err := vetGeometry(&given, e.CRS); err != nil {
		return err
	}
	transform, err := crs.NewTransform(e.CRS, to)
	if err != nil {
		return err
	}
	if _, err := reproject.Geometry(transform).Replace(shapes); err != nil {
		return err
	}
	if note := transform.Note(); note != "" && e.Notify != nil {
		e.Notify(note)
	}
	return nil
}

// parseFurther reads a further geometry in the edit's system, and adds it in its column's.
func (e Edit) parseFurther(c *sdo.Column, field sdo.Field, text string) error {
	own := field
	if e.CRS != nil {
		own.CRS = e.CRS.String()
	}
	transform, err := recast.Transform(own.CRS, field.CRS)
	if err != nil {
		return err
	}
	given := sdo.NewBatch([]sdo.Field{own})
	if err := recast.ParseOne(&given.Columns[0], text, own.CRS); err != nil {
		return err
	}
	err = vet([]sdo.Field{own}, nil, given)
	recast.Column(c, &given.Columns[0], transform, func(_ int, failure error) { err = cmp.Or(err, failure) })
	return err
}

// vet returns the first reason that a load would have to reject a row.
func vet(fields []sdo.Field, system *crs.CRS, rows *sdo.Batch) (failure error) {
	loader.Vet(fields, system, rows, func(_ int, err error) { failure = cmp.Or(failure, err) })
	return failure
}

func vetGeometry(g *sdo.Geometry, system *crs.CRS) error {
	fields := []sdo.Field{{Name: sdo.GeometryField, Type: sdo.Shape}}
	row := sdo.NewBatch(fields)
	row.Columns[0].Shapes.Append(g)
	return vet(fields, system, row)
}

// computed is how an expression's values reach their column.
type computed struct {
	// text is the expression, with a cast if the column's type asks for one.
	text      string
	transform *crs.Transform
}

// compute compiles an expression by itself, so that an error's position is one in
// the user's own text.
func (e Edit) compute(l *layer.Layer, target sdo.Field, text string) (c computed, err error) {
	if target.Type.IsGeometry() && e.CRS != nil {
		return c, option.Errorf("a geometry is computed in the layer's own coordinates: leave out --crs")
	}
	scope := expr.SchemaScope(l.Schema)
	if scope.CRS, err = l.System(); err != nil {
		return c, err
	}
	compiled, err := expr.Compile(text, scope)
	if err != nil {
		return c, err
	}
	t := compiled.Type()
	result := sdo.Schema{CRS: l.Schema.CRS, Fields: []sdo.Field{expr.Type{Type: sdo.WKB, CRS: t.CRS}.Field(""), target}}
	switch c.text = "(" + text + ")"; {
	case t.IsGeometry() && target.Type.IsGeometry():
		c.transform, err = recast.Transform(result.CRSOf(0), result.CRSOf(1))
	case t.IsNumber() && (target.Type == sdo.Real || target.Type == sdo.Decimal), t.IsTime() && target.Type.IsTime():
		c.text = fmt.Sprintf("cast(%s as %s)", c.text, target.Type)
	}
	return c, err
}
