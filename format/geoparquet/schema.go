package geoparquet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	parquet "github.com/parquet-go/parquet-go/format"

	"cartouche/crs"
	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/sdo"
)

// node is an element of Parquet's schema tree.
type node struct {
	*parquet.SchemaElement
	children []*node
	// A value is there if its definition level is at least defined. A repetition
	// level of repeats starts another of this node.
	defined, repeats uint8
	first, leaves    int      // the columns below
	value            sdo.Type // of a leaf
}

func (n *node) isRepeated() bool { return n.RepetitionType.V == parquet.Repeated }

// field is a column of ours and where it comes from.
type field struct {
	*node
	kind     sdo.Type
	encoding string            // of a geometry: "wkb", or one of GeoArrow's
	arcs     *crs.GreatCircles // nil if its edges are straight
}

// isFlat reports whether a field has one value for each row in one column.
func (f *field) isFlat() bool { return f.children == nil && !f.isRepeated() }

type source struct {
	file    *chunks.File
	meta    parquet.FileMetaData
	leaves  []*node
	fields  []field
	schema  sdo.Schema
	notices format.Notices

	curves, nanoseconds chunks.Once
}

func open(_ context.Context, path string, options format.ReadOptions) (format.Source, error) {
	file, err := chunks.Open(path)
	if err != nil {
		return nil, err
	}
	s := &source{file: file, notices: options.Notices}
	if err := s.describe(); err != nil {
		file.Close()
		return nil, err
	}
	return s, nil
}

func (s *source) Schema() sdo.Schema { return s.schema }
func (s *source) Close() error       { return s.file.Close() }

func (s *source) describe() error {
	footer, err := s.file.Bytes(nil, s.file.Size-8, 8)
	if err != nil || string(footer[4:]) != magic {
		return errors.New("the file does not end as Parquet does: it is something else, cut short or encrypted")
	}
	size := int64(le.Uint32(footer))
	if footer, err = s.file.Bytes(nil, s.file.Size-8-size, size); err != nil {
		return err
	}
	if _, err := unmarshal(footer, &s.meta); err != nil {
		return fmt.Errorf("the file's metadata is damaged: %w", err)
	}
	elements := []parquet.SchemaElement(s.meta.Schema)
	root, err := s.tree(&elements, nil, 0)
	if err != nil {
		return err
	}
	for _, group := range s.meta.RowGroups {
		if len(group.Columns) != len(s.leaves) || group.NumRows < 0 {
			return errors.New("the file's metadata is damaged: a row group does not match the schema")
		}
	}
	geo, err := s.geoMetadata(root)
	if err != nil {
		return err
	}
	primary := geo.Columns[geo.Primary]
	var fields []sdo.Field
	var geometry *field
	for _, n := range root.children {
		f := field{node: n, kind: sdo.JSON, encoding: strings.ToLower(geo.Columns[n.Name].Encoding)}
		if path := primary.Covering["bbox"]["xmin"]; len(path) > 1 && path[0] == n.Name {
			continue // an index, which the geometry gives again
		}
		system := ""
		switch {
		case f.encoding != "":
			if err := f.checkGeometry(); err != nil {
				return err
			}
			if f.arcs, err = geo.Columns[n.Name].arcs(); err != nil {
				return fmt.Errorf("column %q: %w", n.Name, err)
			} else if f.arcs != nil {
				s.notices.Notifyf("column %q has edges that follow the curve of the Earth; vertices are added along them",
					n.Name)
			}
			if n.Name == geo.Primary && geometry == nil {
				f.kind, geometry = sdo.Shape, &f
				continue
			}
			f.kind, system = sdo.WKB, geo.Columns[n.Name].crs()
		case f.isFlat():
			n.value = s.leafType(n)
			f.kind = n.value
		}
		s.fields = append(s.fields, f)
		fields = append(fields, sdo.Field{Name: strings.ToValidUTF8(n.Name, "\ufffd"), Type: f.kind, CRS: system})
	}
	if geometry != nil {
		s.fields = append(s.fields, *geometry)
	} else if geo.Primary != "" {
		s.notices.Notifyf("the file names %q as its geometry, but has no such column", geo.Primary)
	}
	if len(s.fields) == 0 {
		return errors.New("the file has no columns")
	}
	s.schema, err = chunks.Schema(fields, geometry != nil, primary.crs(), s.notices)
	return err
}

// tree takes a node and all below it from the front of elements.
func (s *source) tree(elements *[]parquet.SchemaElement, parent *node, depth int) (*node, error) {
	if len(*elements) == 0 || depth > 3*sdo.MaxNesting {
		return nil, fmt.Errorf("the file's schema is damaged, or nests more than %d deep", sdo.MaxNesting)
	}
	n := &node{SchemaElement: &(*elements)[0], first: len(s.leaves)}
	*elements = (*elements)[1:]
	if parent != nil {
		n.defined, n.repeats = parent.defined, parent.repeats
		if n.RepetitionType.V != parquet.Required {
			n.defined++
		}
		if n.isRepeated() {
			n.repeats++
		}
	}
	for range n.NumChildren.V {
		child, err := s.tree(elements, n, depth+1)
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, child)
	}
	if n.children == nil && parent != nil {
		if !n.Type.Valid || n.Type.V < 0 || n.Type.V > parquet.FixedLenByteArray ||
			n.Type.V == parquet.FixedLenByteArray && n.TypeLength.V <= 0 {
			return nil, fmt.Errorf("column %q has no known type", n.Name)
		}
		n.modernise()
		n.value, s.leaves = n.valueType(), append(s.leaves, n)
	}
	n.leaves = len(s.leaves) - n.first
	return n, nil
}

// modernise gives a leaf the logical type that its older annotation stands for.
func (n *node) modernise() {
	if n.LogicalType.Value != nil || !n.ConvertedType.Valid {
		return
	}
	unit := parquet.TimeUnit{Value: &parquet.MicroSeconds{}}
	if old := n.ConvertedType.V; old == deprecated.TimeMillis || old == deprecated.TimestampMillis {
		unit.Value = &parquet.MilliSeconds{}
	}
	switch n.ConvertedType.V {
	case deprecated.UTF8, deprecated.Enum:
		n.LogicalType.Value = &parquet.StringType{}
	case deprecated.Json:
		n.LogicalType.Value = &parquet.JsonType{}
	case deprecated.Date:
		n.LogicalType.Value = &parquet.DateType{}
	case deprecated.Decimal:
		n.LogicalType.Value = &parquet.DecimalType{Scale: n.Scale.V, Precision: n.Precision.V}
	case deprecated.TimeMillis, deprecated.TimeMicros:
		n.LogicalType.Value = &parquet.TimeType{Unit: unit}
	case deprecated.TimestampMillis, deprecated.TimestampMicros:
		n.LogicalType.Value = &parquet.TimestampType{IsAdjustedToUTC: true, Unit: unit}
	case deprecated.Uint32, deprecated.Uint64:
		n.LogicalType.Value = &parquet.IntType{}
	}
}

// valueType returns the type that holds every value that a leaf could have. It
// drops an annotation that does not suit the physical type.
func (n *node) valueType() sdo.Type {
	physical := [...]sdo.Type{sdo.Boolean, sdo.Integer, sdo.Integer, sdo.Timestamp, sdo.Real, sdo.Real, sdo.Binary,
		sdo.Binary}[n.Type.V]
	kind, suits := sdo.Text, physical == sdo.Integer
	switch logical := n.LogicalType.Value.(type) {
	case *parquet.StringType, *parquet.EnumType:
		suits = physical == sdo.Binary
	case *parquet.JsonType:
		kind, suits = sdo.JSON, physical == sdo.Binary
	case *parquet.UUIDType:
		suits = n.Type.V == parquet.FixedLenByteArray && n.TypeLength.V == 16
	case *parquet.Float16Type:
		kind, suits = sdo.Real, n.Type.V == parquet.FixedLenByteArray && n.TypeLength.V == 2
	case *parquet.DateType:
		kind = sdo.Date
	case *parquet.TimeType:
		suits = suits && logical.Unit.Value != nil
	case *parquet.TimestampType:
		kind, suits = sdo.Timestamp, suits && logical.Unit.Value != nil
		if logical.IsAdjustedToUTC {
			kind = sdo.Instant
		}
	case *parquet.IntType:
		kind = sdo.Decimal
		if logical.IsSigned || n.Type.V == parquet.Int32 {
			kind = sdo.Integer
		}
	case *parquet.DecimalType:
		suits = (suits || physical == sdo.Binary) && logical.Scale >= 0 && logical.Scale <= 100
		kind = sdo.Decimal
		if logical.Scale == 0 && logical.Precision <= 18 {
			kind = sdo.Integer
		}
	default:
		return physical
	}
	if !suits {
		n.LogicalType.Value = nil
		return physical
	}
	return kind
}

// leafType makes an unsigned 64-bit column an integer if its statistics allow.
func (s *source) leafType(n *node) sdo.Type {
	if _, isInt := n.LogicalType.Value.(*parquet.IntType); !isInt || n.value != sdo.Decimal {
		return n.value
	}
	for _, group := range s.meta.RowGroups {
		stats := &group.Columns[n.first].MetaData.Statistics
		if stats.NullCount < group.NumRows && (len(stats.MaxValue) != 8 || stats.MaxValue[7] >= 0x80) {
			return sdo.Decimal
		}
	}
	return sdo.Integer
}

func (s *source) key(name string) string {
	for _, pair := range s.meta.KeyValueMetadata {
		if pair.Key == name {
			return pair.Value
		}
	}
	return ""
}

// geoMetadata returns what the "geo" key says. Without one, the geometry is a
// column of Parquet's own geometry types, or else bytes with the usual name.
func (s *source) geoMetadata(root *node) (geo geoMetadata, err error) {
	if text := s.key("geo"); text != "" {
		// GDAL and Python write these, which are not JSON, in the box of a column with no vertices.
		if !json.Valid([]byte(text)) {
			text = strings.NewReplacer("Infinity", "0", "NaN", "0").Replace(text)
		}
		if err := json.Unmarshal([]byte(text), &geo); err != nil {
			return geo, fmt.Errorf("the file's GeoParquet metadata is damaged: %w", err)
		}
		return geo, nil
	}
	geo.Columns = map[string]geoColumn{}
	for _, n := range root.children {
		column, system := geoColumn{Encoding: "WKB"}, ""
		switch logical := n.LogicalType.Value.(type) {
		case *parquet.GeometryType:
			system = logical.CRS
		case *parquet.GeographyType:
			system, column.Edges = logical.CRS, "spherical"
			if logical.Algorithm != parquet.Spherical {
				column.Edges = "karney"
			}
		default:
			if n.value != sdo.Binary || n.isRepeated() ||
				!slices.Contains([]string{"geometry", "geom", "wkb_geometry"}, strings.ToLower(n.Name)) {
				continue
			}
			system = "srid:0"
		}
		if key, ok := strings.CutPrefix(system, "projjson:"); ok {
			system = s.key(key)
		}
		if system == "srid:0" {
			column.CRS = []byte("null")
		} else if system != "" {
			column.CRS, _ = json.Marshal(strings.Replace(system, "srid:", "EPSG:", 1)) // a string always marshals
		}
		geo.Columns[n.Name], geo.Primary = column, cmp.Or(geo.Primary, n.Name)
	}
	return geo, nil
}

// crs reads PROJJSON, or the text that early versions have.
func (c geoColumn) crs() string {
	var text string
	if json.Unmarshal(c.CRS, &text) != nil {
		text = string(c.CRS)
	}
	var named struct{ ID struct{ Code any } }
	_ = json.Unmarshal([]byte(text), &named) // anything else has no id
	if c.CRS == nil || text == "OGC:CRS84" || named.ID.Code == "CRS84" {
		return "EPSG:4326"
	}
	return text
}

// arcs returns how the edges curve, or nil if they are straight in the coordinates.
func (c geoColumn) arcs() (*crs.GreatCircles, error) {
	if c.Edges == "" || c.Edges == "planar" {
		return nil, nil
	}
	arcs := &crs.GreatCircles{Oriented: c.Orientation == "counterclockwise"}
	system, err := crs.Parse(cmp.Or(c.crs(), "EPSG:4326"))
	switch {
	case err != nil:
		return nil, err
	case !system.Geographic():
		return nil, fmt.Errorf("its edges are %.20q, which needs longitude and latitude, but it is in %s",
			c.Edges, system.Name())
	case c.Edges != "spherical": // the other names are ways to compute the same geodesics
		arcs.Ellipsoid = system.Ellipsoid()
	}
	return arcs, nil
}
