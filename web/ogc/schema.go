package ogc

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html"
	"math"
	"net/http"
	"slices"
	"strings"

	"cartouche/index"
	"cartouche/sdo"
	"cartouche/web/internal/httpx"
)

// Clients want three schemas. QGIS reads the flat one of Part 5. GDAL reads one
// of a whole feature, in which every integer has 32 bits, or better XML Schema.

const dialect = "https://json-schema.org/draft/2020-12/schema"

// property is the JSON Schema of a column.
type property struct {
	Name     string `json:"-"`
	Title    string `json:"title,omitempty"`
	Type     string `json:"type,omitempty"`
	Format   string `json:"format,omitempty"`
	ReadOnly bool   `json:"readOnly,omitempty"`
	Role     string `json:"x-ogc-role,omitempty"`
	Sequence int    `json:"x-ogc-propertySeq,omitempty"`
}

// properties are an object whose members keep their order.
type properties []property

func (list properties) MarshalJSON() ([]byte, error) {
	var members [][]byte
	for _, p := range list {
		member, err := json.Marshal(map[string]property{p.Name: p})
		if err != nil {
			return nil, err
		}
		members = append(members, member[1:len(member)-1])
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(","))), nil
}

// typeNames has each type's JSON type and format, and its name in XML Schema.
var typeNames = [...]struct{ json, format, xml string }{
	sdo.Text:      {"string", "", "string"},
	sdo.Integer:   {"integer", "int64", "long"},
	sdo.Real:      {"number", "double", "double"},
	sdo.Boolean:   {"boolean", "", "boolean"},
	sdo.Date:      {"string", "date", "date"},
	sdo.Timestamp: {"string", "date-time", "dateTime"},
	sdo.Instant:   {"string", "date-time", "dateTime"},
	sdo.JSON:      {"", "", "string"},
	sdo.Binary:    {"string", "", "string"},
	sdo.Shape:     {},
	sdo.Decimal:   {"number", "decimal", "decimal"},
	sdo.WKB:       {"string", "", "string"},
}

func propertyOf(field sdo.Field) property {
	return property{Name: field.Name, Type: typeNames[field.Type].json, Format: typeNames[field.Type].format}
}

// geometryFormat returns the narrowest format of Part 5 that holds the types.
func geometryFormat(types []string) string {
	var kinds []string
	for _, name := range types {
		kind, _, _ := strings.Cut(strings.ToLower(name), " ")
		kinds = append(kinds, kind)
	}
	slices.SortFunc(kinds, func(a, b string) int { return len(a) - len(b) })
	kinds = slices.Compact(kinds)
	if len(kinds) == 1 || len(kinds) == 2 && kinds[1] == "multi"+kinds[0] {
		return "geometry-" + strings.Join(kinds, "-or-")
	}
	return "geometry-any"
}

// schema serves the flat schema, and the queryables, which are the same.
func (a *api) schema(w http.ResponseWriter, r *http.Request) error {
	var list properties
	err := a.peek(r, func(c *collection) error {
		facts, err := c.facts(r.Context())
		if err != nil {
			return err
		}
		types := facts.Types
		if kind, err := kindOf(r.URL.Query().Get(kindParameter)); err == nil {
			types = []string{kind.String(), kind.Multi().String()}
		}
		times := slices.DeleteFunc(slices.Clone(c.Schema.Fields), func(f sdo.Field) bool { return !isTemporal(f.Type) })
		for i, field := range c.Schema.Fields {
			p := propertyOf(field)
			switch p.Title, p.Sequence = field.Name, i+1; {
			case i == 0:
				p.Role, p.ReadOnly = "id", true
			case field.Type == sdo.Shape:
				p.Role, p.Format = "primary-geometry", geometryFormat(types)
			case len(times) == 1 && times[0] == field:
				p.Role = "primary-instant"
			}
			list = append(list, p)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return send(w, r, schemaType, "schema", "Columns of "+r.PathValue("layer"), map[string]any{"$schema": dialect, "$id": httpx.BaseURL(r) + r.URL.EscapedPath(),
		"title": r.PathValue("layer"), "type": "object", "properties": list, "additionalProperties": false})
}

func (a *api) featureSchema(w http.ResponseWriter, r *http.Request) error {
	return a.reading(func(w http.ResponseWriter, r *http.Request, c *collection) error {
		view, _, err := c.Layer.View(r.Context(), sdo.Need{})
		if err != nil {
			return err
		}
		var list properties
		for i, field := range c.Schema.Fields {
			p := propertyOf(field)
			if field.Type == sdo.Integer {
				p.Type = integerType(view, i)
			}
			if p.Type != "" {
				list = append(list, p)
			}
		}
		return httpx.SendJSON(w, schemaType, object{"$schema": dialect, "title": c.Name, "type": "object", "required": []string{"type", "geometry", "properties"},
			"properties": object{"type": object{"const": "Feature"}, "id": object{"type": "integer"}, "geometry": object{"type": []string{"object", "null"}},
				"properties": object{"type": "object", "properties": list}}})
	})(w, r)
}

func isWide(v int64) bool { return v < math.MinInt32 || v > math.MaxInt32 }

// integerType returns the type that keeps GDAL from cutting a column to 32 bits:
// none if its sample of the first features will show 64, and else a number.
func integerType(view *index.View, field int) string {
	const sample = 10
	column := view.NewReader().Column(field)
	for first := range view.ByGID(math.MinInt64, nil, sample) {
		values := sdo.Column{Type: sdo.Integer}
		values.Gather(column, first)
		if slices.ContainsFunc(values.Ints, isWide) {
			return ""
		}
		break
	}
	for block := range column.Chunks {
		if values, _ := column.At(uint32(block * index.BlockRows)); slices.ContainsFunc(values.Ints, isWide) {
			return "number"
		}
	}
	return "integer"
}

func (a *api) xmlSchema(w http.ResponseWriter, r *http.Request) error {
	text := []byte(`<?xml version="1.0" encoding="UTF-8"?>
<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:gml="http://www.opengis.net/gml/3.2" xmlns:c="urn:cartouche" targetNamespace="urn:cartouche" elementFormDefault="qualified">
<xs:element name="feature" type="c:featureType" substitutionGroup="gml:AbstractFeature"/>
<xs:complexType name="featureType"><xs:complexContent><xs:extension base="gml:AbstractFeatureType"><xs:sequence>
`)
	err := a.peek(r, func(c *collection) error {
		for _, field := range c.Schema.Fields {
			if field.Type != sdo.Shape {
				text = fmt.Appendf(text, `<xs:element name="%s" type="xs:%s" minOccurs="0" nillable="true"/>`+"\n", html.EscapeString(field.Name), typeNames[field.Type].xml)
			}
		}
		return nil
	})
	if err == nil {
		httpx.Send(w, "application/xml", append(text, "</xs:sequence></xs:extension></xs:complexContent></xs:complexType>\n</xs:schema>\n"...))
	}
	return err
}
