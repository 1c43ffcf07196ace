package layer

import (
	"context"

	"cartouche/crs"
	"cartouche/internal/intake"
	"cartouche/sdo"
)

// Description tells users about a layer.
type Description struct {
	Name string `json:"name"`
	sdo.Summary
	// CRS is "EPSG:n" or a definition, or nil.
	CRS     *string `json:"crs"`
	CRSName string  `json:"crs_name,omitempty"`
	// LonLatExtent is a box around Extent on WGS 84, if the CRS can be converted.
	LonLatExtent *[4]float64 `json:"lonlat_extent,omitempty"`
	// Fields are the attributes.
	Fields []sdo.Field `json:"fields"`
	// Table is the attribute table of a stored layer, and Columns has the names
	// of the fields there that are not their own.
	Table   string            `json:"table,omitempty"`
	Columns map[string]string `json:"columns,omitempty"`
}

// Describe puts a description together.
func Describe(name string, schema sdo.Schema, summary sdo.Summary) Description {
	d := Description{Name: name, Summary: summary, Fields: append([]sdo.Field{}, intake.Attributes(schema)...)}
	d.Types = append([]string{}, d.Types...)
	if schema.CRS == "" {
		return d
	}
	d.CRS = &schema.CRS
	system, err := crs.Parse(schema.CRS)
	if err != nil {
		return d
	}
	d.CRSName = system.Name()
	lonLat, _ := crs.Parse("EPSG:4326")
	if transform, err := crs.NewTransform(system, lonLat); err == nil && d.Extent != nil {
		b := transform.Box(sdo.Box{MinX: d.Extent[0], MinY: d.Extent[1], MaxX: d.Extent[2], MaxY: d.Extent[3]})
		d.LonLatExtent = &[4]float64{b.MinX, b.MinY, b.MaxX, b.MaxY}
	}
	return d
}

// Describe tells what the layer holds.
func (l *Layer) Describe(ctx context.Context) (Description, error) {
	summary, err := l.Summary(ctx)
	return l.storage().describe(l.Info(), summary), err
}

// storage is what plain SQL calls a layer and its attributes.
type storage struct {
	table   string
	columns []column
}

func (l *Layer) storage() storage { return storage{l.table, l.definition.Columns} }

func (s storage) describe(info sdo.Info, summary sdo.Summary) Description {
	d := Describe(info.Name, info.Schema, summary)
	d.Table, d.Columns = s.table, map[string]string{}
	for _, c := range s.columns {
		if c.Column != c.Name {
			d.Columns[c.Name] = c.Column
		}
	}
	return d
}

// DescribeSource is Layer.Describe for any source. Only a stored one has a table.
func DescribeSource(ctx context.Context, source sdo.Source) (Description, error) {
	type stored interface {
		Describe(context.Context) (Description, error)
	}
	if l, ok := source.(stored); ok {
		return l.Describe(ctx)
	}
	summary, err := source.Summary(ctx)
	return Describe(source.Info().Name, source.Info().Schema, summary), err
}
