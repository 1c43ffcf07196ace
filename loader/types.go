package loader

import (
	"cmp"
	"fmt"
	"strings"

	"cartouche/crs"
	"cartouche/sdo"
)

// ParseType reads a column's type as users write it, and returns a field with no name.
// The type geometry is a further geometry, and geometry:EPSG:27700 gives it a system.
func ParseType(text string) (field sdo.Field, err error) {
	name, definition, hasSystem := strings.Cut(strings.TrimSpace(text), ":")
	if strings.EqualFold(name, "numeric") {
		name = sdo.Decimal.String()
	}
	if field.Type.UnmarshalText([]byte(name)) != nil || hasSystem && !field.Type.IsGeometry() {
		return field, fmt.Errorf("unknown type %q: use one of text, integer, real, decimal, boolean, date, timestamp, "+
			"timestamptz, json, binary, geometry, geometry:EPSG:n", text)
	}
	if field.Type.IsGeometry() {
		field.Type = sdo.WKB
	}
	if !hasSystem {
		return field, nil
	}
	system, err := crs.Parse(definition)
	if err == nil {
		field.CRS = system.String()
	}
	return field, err
}

// chosen returns what an option has for a field, whose name it may give in any letter case.
func chosen[T any](option map[string]T, schema sdo.Schema, field string) (value T, found bool) {
	if value, found = option[field]; found {
		return value, true
	}
	for name, value := range option {
		if strings.EqualFold(name, field) && schema.Index(name) < 0 {
			return value, true
		}
	}
	return value, false
}

// typeOf returns the type that a field is to have: its own, unless the user chose one.
func (one *input) typeOf(field sdo.Field) sdo.Type {
	if t, found := chosen(one.options.Types, one.source.Schema(), field.Name); found {
		return t
	}
	return field.Type
}

// systemOf returns the coordinate system of a field that is to be a further geometry:
// the one that the user gave it, or else its own, or else that of its file.
func (one *input) systemOf(field sdo.Field) string {
	if one.typeOf(field) != sdo.WKB {
		return ""
	}
	if given, _ := chosen(one.systems, one.source.Schema(), field.Name); given != "" {
		return given
	}
	if field.CRS != "" {
		if own, err := crs.Parse(field.CRS); err == nil {
			return own.String()
		}
		return field.CRS // an error only where it is needed
	}
	if _, retyped := chosen(one.options.Types, one.source.Schema(), field.Name); one.system == nil ||
		!retyped && !one.relabelled {
		return ""
	}
	return one.system.String()
}

// merged returns a field that holds the values of both. A further geometry has the
// first system that either names.
func merged(a, b sdo.Field) sdo.Field {
	switch low, high := min(a.Type, b.Type), max(a.Type, b.Type); {
	case low == high, low.IsNumber() && high.IsNumber(), low == sdo.Date && high == sdo.Timestamp:
		return sdo.Field{Name: a.Name, Type: high, CRS: cmp.Or(a.CRS, b.CRS)}
	}
	return sdo.Field{Name: a.Name, Type: sdo.Text}
}
