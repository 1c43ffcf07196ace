package edit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cartouche/crs"
	"cartouche/expr"
	"cartouche/format/recast"
	"cartouche/internal/geomtext"
	"cartouche/internal/option"
	"cartouche/layer"
	"cartouche/loader"
	"cartouche/sdo"
)

// fieldOf finds a field as an expression would.
func fieldOf(schema sdo.Schema, name string) (sdo.Field, error) {
	names := make([]string, len(schema.Fields))
	for i, field := range schema.Fields {
		names[i] = field.Name
	}
	place, err := expr.Lookup(name, names)
	if err != nil {
		return sdo.Field{}, err
	}
	return schema.Fields[place], nil
}

// Column returns the column of a layer that an edit means by a name.
func Column(l *layer.Layer, name string) (sdo.Field, error) { return fieldOf(l.Schema, name) }

// appendTarget adds a field to those that an edit assigns.
func appendTarget(fields []sdo.Field, schema sdo.Schema, name string) ([]sdo.Field, error) {
	field, err := fieldOf(schema, name)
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

// constants is the values that are the same for every feature: one row, in the layer's types and systems.
type constants struct {
	fields []sdo.Field
	row    sdo.Batch
}

func (e Edit) constants(l *layer.Layer) (*constants, error) {
	all := &constants{}
	for _, a := range e.Set {
		value, system, err := e.parse(l, a)
		if err == nil {
			err = all.add(e, l, a.Column, value, system)
		}
		if err != nil {
			return nil, option.Errorf("--set %s: %w", a.Column, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.Values)) {
		value, err := columnOf(e.Values[name])
		if err == nil {
			err = all.add(e, l, name, value, systemText(e.CRS))
		}
		if err != nil {
			return nil, option.Errorf("--set %s: %w", name, err)
		}
	}
	if e.Geometry == nil {
		return all, nil
	}
	if err := l.Info().NeedGeometry(); err != nil {
		return nil, err
	}
	value := &sdo.Column{Type: sdo.Shape}
	value.AppendGeometry(e.Geometry)
	return all, all.add(e, l, l.Schema.Fields[l.Schema.Geometry()].Name, value, systemText(cmp.Or(e.GeometryCRS, e.CRS)))
}

// add takes the value of one column. A geometry is in a system, or else in its column's.
func (all *constants) add(e Edit, l *layer.Layer, name string, value *sdo.Column, system string) (err error) {
	if all.fields, err = appendTarget(all.fields, l.Schema, name); err != nil {
		return err
	}
	given := sdo.Schema{Fields: []sdo.Field{{Name: name, Type: value.Type}}}
	switch value.Type {
	case sdo.Shape:
		given.CRS = system
	case sdo.WKB:
		given.Fields[0].CRS = system
	}
	a, err := Rows{Schema: given, NLS: e.NLS}.assignerFor(l)
	if err != nil {
		return err
	}
	row, _, err := a.convert(&sdo.Batch{Columns: []sdo.Column{*value}})
	if err != nil {
		return err
	}
	a.notify(e.Notify)
	all.row.Columns = append(all.row.Columns, row.Columns[0])
	return nil
}

// labelGeometry makes the feature's own geometry a further one with a system, so that it can
// share a row with computed geometries in another.
func (all *constants) labelGeometry(system string) {
	for i, field := range all.fields {
		if field.Type != sdo.Shape {
			continue
		}
		g := all.row.Columns[i].Shapes.At(0)
		all.fields[i] = sdo.Field{Name: field.Name, Type: sdo.WKB, CRS: system}
		all.row.Columns[i] = sdo.Column{Type: sdo.WKB}
		all.row.Columns[i].AppendGeometry(&g)
	}
}

// repeated returns the row so many times.
func (all *constants) repeated(times int) []sdo.Column {
	rows := sdo.NewBatch(all.fields)
	for range times {
		rows.AppendRow(&all.row, 0)
	}
	return rows.Columns
}

// parse reads a value as CSV spells it. It also returns the system of a geometry: its SRID's, or else the edit's.
func (e Edit) parse(l *layer.Layer, a Assignment) (value *sdo.Column, system string, err error) {
	field, err := fieldOf(l.Schema, a.Column)
	if err != nil {
		return nil, "", err
	}
	value = &sdo.Column{Type: field.Type}
	switch {
	case a.Text == "" && field.Type != sdo.Text:
		value.AppendNull()
		return value, "", nil
	case !field.Type.IsGeometry():
		return value, "", value.AppendParsed(a.Text)
	}
	value.Type, system = sdo.WKB, systemText(e.CRS)
	if srid := geomtext.AppendSRID(nil, []byte(strings.TrimSpace(a.Text))); srid != nil {
		system = "EPSG:" + string(srid)
	}
	return value, system, recast.ParseOne(value, a.Text, system)
}

// columnOf returns a value of Go as a column of one row.
func columnOf(v any) (*sdo.Column, error) {
	switch v := v.(type) { // as the root package gives decimals and JSON
	case json.Number:
		value := &sdo.Column{Type: sdo.Decimal}
		return value, value.AppendParsed(string(v))
	case json.RawMessage:
		value := &sdo.Column{Type: sdo.JSON}
		return value, value.AppendParsed(string(v))
	}
	node, err := expr.Value(v)
	if err != nil {
		return nil, err
	}
	if node.Literal() == nil {
		return nil, fmt.Errorf("no column holds a value of type %T", v)
	}
	return node.Literal(), nil
}

func systemText(system *crs.CRS) string {
	if system == nil {
		return ""
	}
	return system.String()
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
