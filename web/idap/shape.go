package idap

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// The kinds of JSON value, by the names that JSON Schema and the attribute "json" use.
const (
	asString, asNumber, asBoolean, asArray, asObject = "string", "number", "boolean", "array", "object"
	// asEscaped is a string with characters that XML cannot hold, written as in JSON.
	asEscaped = "escaped"
)

// shape is what a JSON Schema says of one value: all the schemas that may apply to
// it. The zero value says nothing.
type shape struct {
	root    any
	schemas []map[string]any
}

// geometrySchema lets a feature's coordinates be written with no attributes.
const geometrySchema = `{"title": "Feature", "properties": {"type": {}, "id": {}, "properties": {"type": "object"}, "geometry": {"$ref": "#/$defs/geometry"}},
	"$defs": {"numbers": {"type": ["number", "array"], "items": {"$ref": "#/$defs/numbers"}}, "geometry": {"properties": {"type": {},
		"coordinates": {"type": "array", "items": {"$ref": "#/$defs/numbers"}}, "geometries": {"type": "array", "items": {"$ref": "#/$defs/geometry"}}}}}}`

func shapeOf(schema []byte) shape {
	var s shape
	if json.Unmarshal(schema, &s.root) == nil {
		s.add(s.root, new(int))
	}
	return s
}

// add takes in a schema and those that it refers to or combines, up to a number.
func (s *shape) add(schema any, steps *int) {
	object, ok := schema.(map[string]any)
	*steps++
	if !ok || *steps > 64 {
		return
	}
	s.schemas = append(s.schemas, object)
	if reference, ok := object["$ref"].(string); ok && strings.HasPrefix(reference, "#") {
		target := s.root
		for token := range jsontext.Pointer(reference[1:]).Tokens() {
			members, _ := target.(map[string]any)
			target = members[token]
		}
		s.add(target, steps)
	}
	for _, keyword := range [...]string{"allOf", "anyOf", "oneOf"} {
		choices, _ := object[keyword].([]any)
		for _, choice := range choices {
			s.add(choice, steps)
		}
	}
}

func (s shape) below(pick func(schema map[string]any) any) shape {
	inner, steps := shape{root: s.root}, 0
	for _, schema := range s.schemas {
		inner.add(pick(schema), &steps)
	}
	return inner
}

func (s shape) item(i int) shape {
	return s.below(func(schema map[string]any) any {
		if first, _ := schema["prefixItems"].([]any); i < len(first) {
			return first[i]
		}
		return schema["items"]
	})
}

// member returns the name of the member that an element stands for, which may
// differ in letter case, and whether the schema lists it.
func (s shape) member(name string) (key string, listed bool) {
	key, alike := name, 0
	for _, schema := range s.schemas {
		properties, _ := schema["properties"].(map[string]any)
		if _, listed := properties[name]; listed {
			return name, true
		}
		for property := range properties {
			if property != key && strings.EqualFold(property, name) {
				key, alike = property, alike+1
			}
		}
	}
	if alike != 1 {
		return name, false
	}
	return key, true
}

func (s shape) of(key string) shape {
	return s.below(func(schema map[string]any) any {
		if properties, _ := schema["properties"].(map[string]any); properties[key] != nil {
			return properties[key]
		}
		return schema["additionalProperties"]
	})
}

func (s shape) title() string {
	for _, schema := range s.schemas {
		if title, ok := schema["title"].(string); ok {
			return title
		}
	}
	return ""
}

// allows reports whether the schema speaks of a kind.
func (s shape) allows(kind string) bool {
	return slices.ContainsFunc(s.schemas, func(schema map[string]any) bool {
		types, _ := schema["type"].([]any)
		values, _ := schema["enum"].([]any)
		return slices.ContainsFunc(append(slices.Clip(types), schema["type"]), func(t any) bool {
			return t == kind || t == "integer" && kind == asNumber
		}) ||
			slices.ContainsFunc(append(slices.Clip(values), schema["const"]), func(v any) bool { return kindOf(v) == kind })
	})
}

func kindOf(value any) string {
	switch value.(type) {
	case string:
		return asString
	case float64:
		return asNumber
	case bool:
		return asBoolean
	}
	return ""
}

// ofLeaf returns the kind that an element of text is read as. Text stays text
// unless the schema has no room for it.
func (s shape) ofLeaf(text string) string {
	text = strings.TrimSpace(text)
	switch {
	case s.allows(asString):
	case text == "" && s.allows(asArray):
		return asArray
	case text == "" && s.allows(asObject):
		return asObject
	case s.allows(asNumber) && asJSONNumber(text) != "":
		return asNumber
	case s.allows(asBoolean) && asJSONBoolean(text) != "":
		return asBoolean
	}
	return asString
}

// ofBranch returns the kind that an element with children is read as.
func (s shape) ofBranch(allItems bool) string {
	if array, object := s.allows(asArray), s.allows(asObject); array && !object || array == object && allItems {
		return asArray
	}
	return asObject
}

// asJSONNumber keeps every digit of a number, which may be written as Oracle and
// XML Schema allow: .5, +1, 007. It returns nothing for other text.
func asJSONNumber(text string) string {
	sign, rest := "", text
	if strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+") {
		sign, rest = strings.TrimPrefix(text[:1], "+"), text[1:]
	}
	if !strings.ContainsAny(rest[:min(2, len(rest))], "0123456789") || !strings.ContainsAny(rest[:1], ".0123456789") {
		return ""
	}
	if rest = strings.TrimSuffix(strings.TrimLeft(rest, "0"), "."); rest == "" || rest[0] < '1' || rest[0] > '9' {
		rest = "0" + rest
	}
	if !json.Valid([]byte(rest)) {
		return ""
	}
	return sign + rest
}

func asJSONBoolean(text string) string {
	switch strings.ToLower(text) {
	case "true", "1":
		return "true"
	case "false", "0":
		return "false"
	}
	return ""
}
