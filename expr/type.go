package expr

import (
	"fmt"
	"slices"

	"cartouche/crs"
	"cartouche/sdo"
)

// Type is the type of a value.
type Type struct {
	// Type is how a Column holds the value.
	sdo.Type
	// CRS is the coordinate system of a geometry, or nil for plain planar coordinates.
	CRS   *crs.CRS
	Unit  Unit
	Class Class
	// parts are the members of a record, or the one type of an array's items.
	parts *[]Member
}

// Unit is what a number measures, where Cartouche itself measured it on the ground.
type Unit uint8

// The units.
const (
	NoUnit Unit = iota
	Metres
	SquareMetres
)

// Class tells apart the types that a Column holds in the same way.
type Class uint8

// The classes, with the sdo.Type that holds each. All but the first two arise only in SQL.
const (
	ClassPlain     Class = iota
	ClassNull            // Text: the literal NULL, which takes any type
	ClassUnknown         // Text: a quoted literal, which takes its type from its surroundings
	ClassInt4            // Integer: of 32 bits, so that its sum is an integer and not a decimal
	ClassFloat4          // Real: of 32 bits
	ClassInterval        // Binary: see Interval
	ClassTime            // Integer: microseconds since midnight
	ClassArray           // Binary: see AppendItem
	ClassRecord          // Binary: as an array, with an item for each member
	ClassJSONB           // JSON: with its keys in order and its blanks as PostgreSQL has them
	ClassGeography       // Shape or WKB: measured in metres, with edges that are great circles
	ClassBox             // Shape or WKB: PostGIS's box2d, as parts.Envelope gives it
)

// Member is a named part of a record.
type Member struct {
	Name string
	Type Type
}

// IntervalType is the type of an Interval.
var IntervalType = Type{Type: sdo.Binary, Class: ClassInterval}

// ArrayOf returns the type of an array, which has one dimension and counts from 1.
func ArrayOf(item Type) Type {
	return Type{Type: sdo.Binary, Class: ClassArray, parts: &[]Member{{Type: item.Settled()}}}
}

// RecordOf returns the type of a record.
func RecordOf(members ...Member) Type {
	return Type{Type: sdo.Binary, Class: ClassRecord, parts: &members}
}

// Item returns the type of an array's items.
func (t Type) Item() Type { return (*t.parts)[0].Type }

// Members returns the members of a record.
func (t Type) Members() []Member {
	if t.parts == nil {
		return nil
	}
	return *t.parts
}

// Settled returns the type, or text for a literal that nothing has given one.
func (t Type) Settled() Type {
	if t.Class == ClassNull || t.Class == ClassUnknown {
		t.Class = ClassPlain
	}
	return t
}

// Equal reports whether two types hold and mean the same, whatever their units.
func (t Type) Equal(o Type) bool {
	sameType := func(a, b Member) bool { return a.Type.Equal(b.Type) }
	return t.Type == o.Type && t.Class == o.Class && t.CRS.Equal(o.CRS) && slices.EqualFunc(t.Members(), o.Members(), sameType)
}

func (t Type) String() string {
	switch t.Class {
	case ClassInterval:
		return "interval"
	case ClassTime:
		return "time"
	case ClassArray:
		return t.Item().String() + "[]"
	case ClassRecord:
		return "record"
	case ClassJSONB:
		return "jsonb"
	case ClassGeography:
		return "geography"
	case ClassBox:
		return "box2d"
	}
	return t.Type.String()
}

// SQLName returns the name that PostgreSQL has for the type.
func (t Type) SQLName() string {
	switch t.Class {
	case ClassNull, ClassUnknown:
		return "unknown"
	case ClassInt4:
		return "integer"
	case ClassFloat4:
		return "real"
	case ClassTime:
		return "time without time zone"
	case ClassArray:
		return t.Item().SQLName() + "[]"
	case ClassPlain:
		return [...]string{"text", "bigint", "double precision", "boolean", "date", "timestamp without time zone",
			"timestamp with time zone", "json", "bytea", "geometry", "numeric", "geometry"}[t.Type]
	}
	return t.String()
}

// Field returns the field that holds values of the type under a name. The system of a
// Shape is not the field's but its schema's.
func (t Type) Field(name string) sdo.Field {
	field := sdo.Field{Name: name, Type: t.Type}
	if t.Type == sdo.WKB && t.CRS != nil {
		field.CRS = t.CRS.String()
	}
	return field
}

// TypeOf returns the type of the field at a place of a schema.
func TypeOf(schema sdo.Schema, place int) (t Type, err error) {
	t.Type = schema.Fields[place].Type
	if system := schema.CRSOf(place); t.IsGeometry() && system != "" {
		if t.CRS, err = crs.Parse(system); err != nil {
			return t, fmt.Errorf("the coordinate system of %s: %w", schema.Fields[place].Name, err)
		}
	}
	return t, nil
}
