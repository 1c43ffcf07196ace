package binder

import (
	"cmp"
	"strconv"
	"strings"

	"cartouche/crs"
	"cartouche/expr"
	"cartouche/sdo"
	"cartouche/sql/internal/logical"
	"cartouche/sql/syntax"
)

// builtInTable is one of PostGIS's that the binder makes itself. Fill gives add the text of each row.
type builtInTable struct {
	fields []sdo.Field
	fill   func(catalog Catalog, add func(row ...string))
}

var builtIn = map[string]builtInTable{
	"geometry_columns": {
		[]sdo.Field{
			{Name: "f_table_catalog"}, {Name: "f_table_schema"}, {Name: "f_table_name"}, {Name: "f_geometry_column"},
			{Name: "coord_dimension", Type: sdo.Integer}, {Name: "srid", Type: sdo.Integer}, {Name: "type"},
		},
		func(catalog Catalog, add func(...string)) {
			for _, c := range geometryColumns(catalog) { // a layer may hold any type of geometry
				add("cartouche", "public", c.table, c.name, "2", strconv.Itoa(c.srid), "GEOMETRY")
			}
		},
	},
	"spatial_ref_sys": {
		[]sdo.Field{{Name: "srid", Type: sdo.Integer}, {Name: "auth_name"}, {Name: "auth_srid", Type: sdo.Integer}, {Name: "srtext"}},
		func(_ Catalog, add func(...string)) {
			for code, system := range crs.EPSGSystems() {
				add(strconv.Itoa(code), "EPSG", strconv.Itoa(code), system.WKT())
			}
		},
	},
}

// IsBuiltIn reports whether a name is that of such a table.
func IsBuiltIn(name syntax.TableName) bool {
	return !name.File && (name.Schema == "" || name.Schema == "public") && builtIn[name.Name].fill != nil
}

// builtInRows makes a table once for all its mentions in a query.
func (b *binder) builtInRows(name string) rows {
	table := builtIn[name]
	if b.made[name] == nil {
		batch := sdo.NewBatch(table.fields)
		table.fill(b.catalog, func(row ...string) {
			for i, text := range row {
				check(batch.Columns[i].AppendParsed(text))
			}
		})
		b.made[name] = batch
	}
	values := &logical.Values{Data: b.made[name].Columns, Rows: b.made[name].Len()}
	result := rows{relation: values}
	for _, field := range table.fields {
		v := &logical.Variable{Name: field.Name, Type: expr.Type{Type: field.Type}}
		values.Variables = append(values.Variables, v)
		result.columns = append(result.columns, column{name: field.Name, value: v.Node()})
	}
	return result
}

// geometryColumn is a row of geometry_columns. Its SRID is 0 if its system has no EPSG code.
type geometryColumn struct {
	table, name string
	srid        int
}

func geometryColumns(catalog Catalog) (all []geometryColumn) {
	for _, source := range must(catalog.Layers()) {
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
			srid, _ := strconv.Atoi(strings.TrimPrefix(info.Schema.CRSOf(i), "EPSG:"))
			all = append(all, geometryColumn{info.Name, cmp.Or(d.Name, name), srid})
		}
	}
	return all
}

// findSRID answers Find_SRID(schema, table, column) at once, so that it can stand wherever an SRID is written out.
func (b *binder) findSRID(n *expr.Node, s *scope) *expr.Node {
	var names []string
	for _, arg := range n.Args {
		if value, ok := b.compile(b.resolve(arg, s)).Constant(); ok && value.Type == sdo.Text {
			names = append(names, string(value.BytesAt(0)))
		}
	}
	if len(names) != 3 || len(n.Args) != 3 {
		fail(n.Errorf("Find_SRID needs a schema, a table and a column, each in quotes"))
	}
	for _, c := range geometryColumns(b.catalog) {
		if (names[0] == "" || names[0] == "public") && c.table == names[1] && c.name == names[2] {
			return logical.Constant(c.srid)
		}
	}
	fail(n.Errorf("geometry_columns has no column %.80q of a table %.80q", names[2], names[1]))
	return nil
}
