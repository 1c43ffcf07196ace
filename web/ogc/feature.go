package ogc

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"

	"cartouche/format/geojson"
	"cartouche/format/recast"
	"cartouche/loader"
	"cartouche/sdo"
)

// feature is a GeoJSON feature, or a merge patch of one.
type feature struct {
	Type       string                     `json:"type"`
	Properties map[string]json.RawMessage `json:"properties"`
	Geometry   json.RawMessage            `json:"geometry"`
}

func isNull(value json.RawMessage) bool { return len(value) == 0 || string(value) == "null" }

// decode returns a feature as a row of the layer's fields, with no gid. What it
// does not mention is null or, if it patches a feature, as it was.
func (c *collection) decode(f *feature, in *system, patched *sdo.Batch) (*sdo.Batch, error) {
	if f == nil || f.Type != "Feature" && (patched == nil || f.Type != "") {
		return nil, errors.New(`expected a GeoJSON object whose type is "Feature"`)
	}
	for name := range f.Properties {
		if i := c.Schema.Index(name); i < 0 || i == c.Schema.Geometry() {
			return nil, fmt.Errorf("layer %s has no column %.80q", c.Name, name)
		}
	}
	if !c.HasGeometry() && !isNull(f.Geometry) {
		return nil, fmt.Errorf("%s is a plain table, and takes no geometry", c.Name)
	}
	row := sdo.NewBatch(c.Schema.Fields)
	for i, field := range c.Schema.Fields {
		column, value := &row.Columns[i], f.Properties[field.Name]
		if field.Type == sdo.Shape {
			value = f.Geometry
		}
		var err error
		switch {
		case i == 0:
			column.AppendInt(0)
		case value == nil && patched != nil:
			column.AppendFrom(&patched.Columns[i], 0)
		case isNull(value):
			column.AppendNull()
		case field.Type == sdo.Shape:
			err = c.appendGeometry(&column.Shapes, value, in)
		case field.Type == sdo.JSON && patched != nil:
			column.AppendBytes(mergePatch(patched.Columns[i].BytesAt(0), value))
		case field.Type == sdo.WKB:
			err = appendFurther(column, value, field.CRS)
		default:
			err = appendValue(column, value)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", field.Name, err)
		}
	}
	var fault error
	loader.Vet(c.Schema.Fields, c.own, row, func(_ int, err error) { fault = err })
	return row, fault
}

func (c *collection) appendGeometry(shapes *sdo.Shapes, text []byte, in *system) error {
	g, err := geojson.ParseGeometry(text)
	if err != nil {
		return err
	}
	in.swap(g.XY)
	shapes.Append(&g)
	return convertShapes(shapes, in.definition(), c.own)
}

// appendFurther takes WKT or a GeoJSON geometry, in the column's own system.
func appendFurther(column *sdo.Column, value json.RawMessage, system string) error {
	var text string
	if json.Unmarshal(value, &text) == nil {
		return recast.ParseOne(column, text, system)
	}
	g, err := geojson.ParseGeometry(value)
	if err == nil {
		column.AppendGeometry(&g)
	}
	return err
}

// appendValue takes a value of the column's type, or text that spells one.
func appendValue(column *sdo.Column, value json.RawMessage) error {
	text := string(value)
	switch {
	case column.Type == sdo.JSON:
		column.AppendBytes(value)
		return nil
	case value[0] == '"':
		if err := json.Unmarshal(value, &text); err != nil {
			return err
		}
	case !column.Type.IsNumber() && column.Type != sdo.Boolean:
		return fmt.Errorf("a value of type %s goes in quotes, unlike %.40s", column.Type, value)
	case column.Type == sdo.Integer:
		if v, err := strconv.ParseFloat(text, 64); err == nil && v == math.Trunc(v) && math.Abs(v) < 1<<53 {
			text = strconv.FormatInt(int64(v), 10) // as 2.0 is
		}
	}
	return column.AppendParsed(text)
}

// mergePatch applies RFC 7396.
func mergePatch(target, patch json.RawMessage) json.RawMessage {
	var changes, members map[string]json.RawMessage
	if json.Unmarshal(patch, &changes) != nil {
		return patch
	}
	if json.Unmarshal(target, &members) != nil || members == nil {
		members = map[string]json.RawMessage{}
	}
	for name, change := range changes {
		if isNull(change) {
			delete(members, name)
		} else {
			members[name] = mergePatch(members[name], change)
		}
	}
	merged, _ := json.Marshal(members) // every member has been parsed
	return merged
}
