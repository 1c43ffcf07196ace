package geojson

import (
	"fmt"
	"math"
	"slices"

	"cartouche/format/internal/jsonfeature"
	"cartouche/sdo"
)

// Codec writes and reads single Features of one schema, for documents that embed
// them. It keeps what a file would drop: a measure is a position's fourth number,
// after a height or null, and "NaN", "Infinity" and "-Infinity" are strings. So is
// JSON that has a name twice in one object, which strict readers refuse.
type Codec struct {
	schema  sdo.Schema
	encoder *encoder
}

// NewCodec returns a codec, which goroutines may share.
func NewCodec(schema sdo.Schema) *Codec {
	return &Codec{schema, &encoder{jsonfeature.NewEncoder(schema), `{"type":"Feature",`, "}"}}
}

// Append appends one row as a Feature, on one line.
func (c *Codec) Append(dst []byte, rows *sdo.Batch, row int) []byte {
	return c.encoder.appendRow(dst, rows, row)
}

// AppendProperties appends only the object that holds a row's properties.
func (c *Codec) AppendProperties(dst []byte, rows *sdo.Batch, row int) []byte {
	return c.encoder.AppendProperties(dst, rows, row)
}

// Read adds a Feature to rows. A field that it lacks is null, and a property that
// the schema lacks is an error. After an error, rows must not be used.
func (c *Codec) Read(rows *sdo.Batch, feature []byte) error {
	var p parser
	if err := p.Parse(feature); err != nil {
		return err
	}
	n := rows.Len()
	if at := c.encoder.Geometry; at >= 0 {
		rows.Columns[at].Shapes.Append(&p.Geometry)
	} else if !p.Geometry.IsNull() {
		return fmt.Errorf("it has a geometry, but there is no column for one")
	}
	p.ID.Name = []byte(sdo.GIDField)
	if c.encoder.ID >= 0 &&
		!slices.ContainsFunc(p.Properties, func(o jsonfeature.Property) bool { return string(o.Name) == sdo.GIDField }) {
		p.Properties = append(p.Properties, p.ID)
	}
	for _, property := range p.Properties {
		at := c.schema.Index(string(property.Name))
		if at < 0 || rows.Columns[at].Len() > n {
			return fmt.Errorf("the property %.80q is not a column, or comes twice", property.Name)
		}
		var err error
		switch column := &rows.Columns[at]; {
		case property.IsNull():
			column.AppendNull()
		case column.Type == sdo.JSON:
			err = column.AppendParsed(string(property.Raw))
		case column.Type == sdo.Real && string(property.Text) == "NaN":
			column.AppendReal(math.NaN())
		default:
			err = column.AppendParsed(string(property.Text))
		}
		if err != nil {
			return fmt.Errorf("property %s: %w", property.Name, err)
		}
	}
	for i := range rows.Columns {
		rows.Columns[i].PadTo(n + 1)
	}
	return nil
}
