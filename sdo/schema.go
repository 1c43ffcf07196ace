package sdo

import (
	"fmt"
	"slices"
	"strings"
)

// Type is the type of a field.
type Type uint8

// The field types, with the slice of a Column that holds each.
const (
	Text      Type = iota // Bytes: UTF-8
	Integer               // Ints
	Real                  // Reals
	Boolean               // Ints: 0 or 1
	Date                  // Ints: days since 1970-01-01
	Timestamp             // Ints: microseconds since 1970-01-01T00:00, in no time zone
	Instant               // Ints: microseconds since 1970-01-01T00:00Z
	JSON                  // Bytes: one JSON value
	Binary                // Bytes
	Shape                 // Shapes: the feature's geometry, which is indexed, in the Schema's system
	Decimal               // Bytes: an exact number, as AppendDecimal spells it
	WKB                   // Bytes: a further geometry as ISO WKB, in the Field's own system

	// NumTypes is the length of a table that has an entry for each type.
	NumTypes = iota
)

var typeNames = []string{"text", "integer", "real", "boolean", "date", "timestamp", "timestamptz", "json", "binary",
	"geometry", "decimal", "wkb"}

func (t Type) String() string { return typeNames[t] }

// InInts reports whether a Column keeps values of this type in Ints.
func (t Type) InInts() bool { return t == Integer || t >= Boolean && t <= Instant }

// InBytes reports whether a Column keeps values of this type in Bytes.
func (t Type) InBytes() bool { return 1<<(t&31)&(1<<Text|1<<JSON|1<<Binary|1<<Decimal|1<<WKB) != 0 }

// IsNumber reports whether the type is Integer, Real or Decimal.
func (t Type) IsNumber() bool { return t == Integer || t == Real || t == Decimal }

// IsTime reports whether the type is Date, Timestamp or Instant.
func (t Type) IsTime() bool { return t >= Date && t <= Instant }

// IsGeometry reports whether the type is Shape or WKB.
func (t Type) IsGeometry() bool { return t == Shape || t == WKB }

// MarshalText returns the type's name.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads a type's name, in any letter case.
func (t *Type) UnmarshalText(name []byte) error {
	i := slices.Index(typeNames, strings.ToLower(string(name)))
	if i < 0 {
		attributes := slices.Concat(typeNames[:Shape], typeNames[Shape+1:])
		return fmt.Errorf("unknown type %q: use one of %s", name, strings.Join(attributes, ", "))
	}
	*t = Type(i)
	return nil
}

// The names of a feature's id and geometry in queries and results.
const (
	GIDField      = "sdo_gid"
	GeometryField = "geometry"
)

// Field is a named, typed column.
type Field struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
	// CRS is the coordinate system of a WKB field, spelt as a Schema's.
	CRS string `json:"crs,omitempty"`
}

// Schema describes the columns of a run of batches: a file, a layer or a
// result. The geometry is a field like the others, and so is the id.
type Schema struct {
	Fields []Field
	// CRS is the coordinate system of the Shape fields: "EPSG:n", WKT or
	// PROJJSON. It is empty for plain planar coordinates.
	CRS string
}

// Index returns the place of the field with exactly this name, or -1.
func (s Schema) Index(name string) int {
	return slices.IndexFunc(s.Fields, func(f Field) bool { return f.Name == name })
}

// IndexFold is Index, but failing an exact match takes one in any letter case.
func (s Schema) IndexFold(name string) int {
	if i := s.Index(name); i >= 0 {
		return i
	}
	return slices.IndexFunc(s.Fields, func(f Field) bool { return strings.EqualFold(f.Name, name) })
}

// Equal reports whether two schemas have the same fields and coordinate system.
func (s *Schema) Equal(other *Schema) bool {
	return s == other || s.CRS == other.CRS && slices.Equal(s.Fields, other.Fields)
}

// HasFieldsOf is Equal, whatever the order of the fields.
func (s *Schema) HasFieldsOf(other *Schema) bool {
	lacked := func(f Field) bool { return !slices.Contains(s.Fields, f) }
	return s.CRS == other.CRS && len(s.Fields) == len(other.Fields) && !slices.ContainsFunc(other.Fields, lacked)
}

// CRSOf returns the coordinate system of the geometry field at a place.
func (s Schema) CRSOf(place int) string {
	if s.Fields[place].Type == Shape {
		return s.CRS
	}
	return s.Fields[place].CRS
}

// Geometry returns the place of the first Shape field, or -1.
func (s Schema) Geometry() int {
	return slices.IndexFunc(s.Fields, func(f Field) bool { return f.Type == Shape })
}

// UniqueName returns name or, if that is taken, name_2, name_3 and so on.
func UniqueName(name string, taken func(string) bool) string {
	unique := name
	for n := 2; taken(unique); n++ {
		unique = fmt.Sprintf("%s_%d", name, n)
	}
	return unique
}
