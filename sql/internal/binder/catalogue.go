package binder

import (
	"cmp"
	"strconv"
	"strings"

	"cartouche/expr"
	"cartouche/sdo"
	"cartouche/sql/internal/logical"
	"cartouche/sql/syntax"
)

// IsBuiltIn reports whether a name is that of a table which the binder makes itself.
func IsBuiltIn(name syntax.TableName) bool {
	return !name.File && (name.Schema == "" || name.Schema == "public") && name.Name == "geometry_columns"
}

// geometryColumns is PostGIS's view of that name. A layer may hold any type of geometry.
func (b *binder) geometryColumns() rows {
	fields := []sdo.Field{
		{Name: "f_table_catalog"}, {Name: "f_table_schema"}, {Name: "f_table_name"}, {Name: "f_geometry_column"},
		{Name: "coord_dimension", Type: sdo.Integer}, {Name: "srid", Type: sdo.Integer}, {Name: "type"},
	}
	values := &logical.Values{Data: sdo.NewBatch(fields).Columns}
	for _, source := range must(b.catalog.Layers()) {
		info := source.Info()
		for _, d := range info.Declarations() {
			i := info.Schema.Index(d.Field)
			field := info.Schema.Fields[i]
			if !field.Type.IsGeometry() {
				continue
			}
			name := field.Name
			if field.Type == sdo.Shape && info.Schema.IndexFold(geom) < 0 {
				name = geom
			}
			name = cmp.Or(d.Name, name)
			srid, _ := strconv.Atoi(strings.TrimPrefix(info.Schema.CRSOf(i), "EPSG:")) // 0 if it has no code
			for place, text := range []string{"cartouche", "public", info.Name, name, "2", strconv.Itoa(srid), "GEOMETRY"} {
				check(values.Data[place].AppendParsed(text))
			}
			values.Rows++
		}
	}
	result := rows{relation: values}
	for _, field := range fields {
		v := &logical.Variable{Name: field.Name, Type: expr.Type{Type: field.Type}}
		values.Variables = append(values.Variables, v)
		result.columns = append(result.columns, column{name: field.Name, value: v.Node()})
	}
	return result
}
