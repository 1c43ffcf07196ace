package queue

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"cartouche/format/geojson"

	"github.com/go-json-experiment/json/jsontext"
)

// isJSON wants UTF-8, and no name twice in an object, so that rules and consumers cannot read it differently.
func isJSON(payload []byte) bool { return jsontext.Value(payload).IsValid() }

// checkPayload refuses what is not of the queue's kind, or fails its schema.
func (d *definition) checkPayload(payload []byte) error {
	if d.Payload == Raw {
		return nil
	}
	if !isJSON(payload) {
		_, err := jsontext.AppendFormat(nil, payload)
		return fault(ErrInvalid, "the payload is not JSON: %s", strings.TrimPrefix(fmt.Sprint(err), "jsontext: "))
	}
	switch root := (node{text: bytes.TrimSpace(payload)}); d.Payload {
	case Feature:
		if kind := string(root.member("type").text); kind == `"FeatureCollection"` {
			return fault(ErrInvalid, "the payload is a collection, and a message is one feature: "+
				"`cartouche export FILE --format geojsonl` gives one a line")
		} else if kind != `"Feature"` || root.member("geometry").text == nil {
			return fault(ErrInvalid, `the payload is not a GeoJSON Feature, which has "type": "Feature" and a "geometry"`)
		}
		if properties := root.member("properties"); !properties.isNull() && properties.text[0] != '{' {
			return fault(ErrInvalid, "the feature's properties are not an object")
		}
		if geometry := root.member("geometry"); !geometry.isNull() {
			if _, err := geojson.ParseGeometry(geometry.text); err != nil {
				return fault(ErrInvalid, "the feature's geometry: %w", err)
			}
		}
	case Change:
		if root.member("layer").isNull() || root.member("operation").isNull() {
			return fault(ErrInvalid, `the payload is not a change record, which has a "layer" and an "operation"`)
		}
	}
	schema, err := d.schema()
	if schema == nil || err != nil {
		return err
	}
	var value any
	if err = json.Unmarshal(payload, &value); err == nil {
		err = schema.Validate(value)
	}
	if err != nil {
		return fault(ErrInvalid, "the payload fails the schema of queue %s: %.500s", d.Name, err)
	}
	return nil
}

// checkReferences refuses a schema that leads back to itself with no step into the
// value, since checking a payload would never end. So that it can follow them,
// references must be pointers from the schema's root.
func checkReferences(schema []byte) error {
	var root any
	if err := json.Unmarshal(schema, &root); err != nil {
		return err
	}
	const open, closed = 1, 2
	seen := map[string]int{}
	var inner []string // schemas for parts of the value, still to be looked at
	var walk func(pointer string) error
	walk = func(pointer string) error {
		object, _ := follow(root, pointer).(map[string]any)
		if seen[pointer] == open {
			return fmt.Errorf("#%s refers to itself", pointer)
		} else if seen[pointer] == closed || object == nil {
			return nil
		}
		seen[pointer] = open
		var same []string // schemas for the same value
		for name, value := range object {
			switch text, _ := value.(string); name {
			case "$ref":
				target, err := url.PathUnescape(text)
				if err != nil || target != "#" && !strings.HasPrefix(target, "#/") {
					return fmt.Errorf("a $ref must point within the schema, as #/$defs/name does, and %.80q does not", text)
				}
				same = append(same, target[1:])
			case "$dynamicRef", "$recursiveRef", "$id":
				if name != "$id" || pointer != "" {
					return errors.New(name + " is not supported here: use $ref and $defs")
				}
			case "not", "if", "then", "else":
				same = append(same, pointer+"/"+name)
			case "allOf", "anyOf", "oneOf", "dependentSchemas", "dependencies":
				same = append(same, children(pointer+"/"+name, value)...)
			case "properties", "patternProperties", "prefixItems", "$defs", "definitions":
				inner = append(inner, children(pointer+"/"+name, value)...)
			case "items", "additionalItems", "additionalProperties", "contains", "propertyNames", "unevaluatedItems",
				"unevaluatedProperties", "contentSchema":
				inner = append(inner, pointer+"/"+name)
				if name == "items" && follow(value, "/0") != nil {
					inner = append(inner, children(pointer+"/"+name, value)...)
				}
			}
		}
		slices.Sort(same)
		for _, next := range same {
			if err := walk(next); err != nil {
				return err
			}
		}
		seen[pointer] = closed
		return nil
	}
	for inner = []string{""}; len(inner) > 0; inner = inner[1:] {
		if err := walk(inner[0]); err != nil {
			return err
		}
	}
	return nil
}

// children returns a JSON pointer for each member of an object or an array.
func children(pointer string, value any) (all []string) {
	object, _ := value.(map[string]any)
	for name := range object {
		all = append(all, string(jsontext.Pointer(pointer).AppendToken(name)))
	}
	array, _ := value.([]any)
	for i := range array {
		all = append(all, pointer+"/"+strconv.Itoa(i))
	}
	return all
}

// follow returns what a JSON pointer leads to, or nil.
func follow(value any, pointer string) any {
	for token := range jsontext.Pointer(pointer).Tokens() {
		object, _ := value.(map[string]any)
		array, _ := value.([]any)
		value = object[token]
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(array) {
			value = array[i]
		}
	}
	return value
}
