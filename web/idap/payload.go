package idap

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"cartouche/internal/numeric"
	"cartouche/lcr"
	"cartouche/nls"
	"cartouche/queue"
	"cartouche/sdo"
)

// codec turns one queue's payloads into XML and back.
type codec struct {
	kind   queue.Kind
	shape  shape
	typed  bool
	root   string
	locale *nls.Locale
	// schemaOf returns the schema of the store's layer, or nil.
	schemaOf func(layer string) *sdo.Schema
	records  lcr.Encoder
}

func newCodec(config queue.Config) *codec {
	c := &codec{kind: config.Payload, typed: len(config.Schema) > 0 || config.Payload != queue.JSON,
		shape: shapeOf(config.Schema)}
	if len(config.Schema) == 0 && c.kind == queue.Feature {
		c.shape = shapeOf([]byte(geometrySchema))
	}
	c.root = escapeName(strings.ToUpper(cmp.Or(c.shape.title(), config.Name)), false)
	if isLCR(c.root) {
		c.root = escapeName(c.root, true)
	}
	return c
}

func isLCR(name string) bool { return name == "ROW_LCR" || name == "DDL_LCR" }

// read returns the payload in a message_payload.
func (c *codec) read(payload *element) ([]byte, error) {
	if len(payload.all()) != 1 || payload.trimmed() != "" {
		return nil, fail(codeNoPayload, "each message has a <message_payload> with one element in it")
	}
	var v *value
	var err error
	switch e := payload.children[0]; {
	case e.Local == "raw" && len(e.children) == 0:
		raw, err := hex.DecodeString(strings.Join(strings.Fields(string(e.text)), ""))
		if err != nil {
			return nil, fail(codeValue, "<raw> holds pairs of hexadecimal digits")
		}
		return raw, nil
	case c.kind == queue.Raw:
		return nil, fail(codePayloadType, "the queue's payloads are bytes: send <raw>")
	case isLCR(e.Local):
		var alone writer
		e.encode(&alone, "")
		record, err := lcr.ParseXML(alone.Bytes(), nil, c.locale)
		if err != nil {
			return nil, fail(codePayloadType, "%v", err)
		}
		return c.records.AppendJSON(nil, &record), nil
	case isJMS(e.Local):
		v, err = readJMS(e)
	default:
		v, err = toValue(e, c.shape)
		if err == nil && !c.typed && v.kind == asObject && e.Local != c.root && !slices.Contains(v.keys, typeMember) {
			name, _ := unescapeName(e.Local)
			v.keys, v.items = slices.Insert(v.keys, 0, typeMember), slices.Insert(v.items, 0, stringValue(name))
		}
	}
	if err != nil {
		return nil, err
	}
	return v.appendJSON(nil), nil
}

// write writes what goes in a message_payload. What has no other form is raw.
func (c *codec) write(w *writer, m *queue.Message) {
	var v *value
	if m.Kind != queue.Raw {
		v, _ = parseJSON(m.Payload)
	}
	if v == nil {
		w.within("raw", func() { fmt.Fprintf(w, "%X", m.Payload) })
		return
	}
	if record, ok := c.recordOf(v, m); ok {
		w.Write(c.records.AppendXML(w.AvailableBuffer(), &record))
		return
	}
	if len(v.keys) > 0 && v.keys[0] == typeMember && v.items[0].kind == asString {
		name, rest := escapeName(v.items[0].text, false), &value{kind: asObject, keys: v.keys[1:], items: v.items[1:]}
		if isJMS(name) && writeJMS(w, name, rest) {
			return
		} else if !c.typed && !isJMS(name) && !isLCR(name) && name != "raw" && name != c.root {
			rest.write(w, name, c.shape)
			return
		}
	}
	v.write(w, c.root, c.shape)
}

// recordOf reads a change record, unless it has more than an LCR can hold, as a
// geofence event does.
func (c *codec) recordOf(v *value, m *queue.Message) (record lcr.Record, ok bool) {
	members := strings.Fields("scn transaction time origin tag layer operation crs gid changed old new column from fields")
	if v.get("scn").kind != asNumber || v.get("layer").kind != asString ||
		slices.ContainsFunc(v.keys, func(key string) bool { return !slices.Contains(members, key) }) ||
		m.Kind != queue.Change && !slices.Contains(v.keys, "origin") {
		return record, false
	}
	// JSON does not tell a date from text. The layer does, if it is here and is as it was.
	seen := seenSchema(v)
	schemas := []*sdo.Schema{seen}
	if known := c.schemaOf(v.get("layer").text); known != nil && slices.EqualFunc(known.Fields, seen.Fields, func(a, b sdo.Field) bool {
		return a.Name == b.Name || a.Type == sdo.Shape && b.Type == a.Type
	}) {
		schemas = []*sdo.Schema{{Fields: known.Fields, CRS: seen.CRS}, seen}
	}
	for _, schema := range schemas {
		if record, err := lcr.ParseJSON(m.Payload, schema); err == nil {
			return record, true
		}
	}
	return record, false
}

// seenSchema returns the fields that a record's features show.
func seenSchema(record *value) *sdo.Schema {
	schema := &sdo.Schema{CRS: record.get("crs").text, Fields: []sdo.Field{{Name: sdo.GIDField, Type: sdo.Integer}}}
	places, spatial := map[string]int{sdo.GIDField: 0}, false
	for _, feature := range [...]*value{record.get("old"), record.get("new")} {
		properties := feature.get("properties")
		for i, name := range properties.keys {
			if _, met := places[name]; !met {
				places[name], schema.Fields = len(schema.Fields), append(schema.Fields, sdo.Field{Name: name})
			}
			switch field, item := &schema.Fields[places[name]], properties.items[i]; item.kind {
			case asBoolean:
				field.Type = sdo.Boolean
			case asArray, asObject:
				field.Type = sdo.JSON
			case asNumber:
				if t := numeric.TypeOf([]byte(item.text)); !field.Type.IsNumber() || t > field.Type {
					field.Type = t
				}
			}
		}
		spatial = spatial || feature.get("geometry").kind != ""
	}
	if spatial || schema.CRS != "" {
		schema.Fields = append(schema.Fields, sdo.Field{Name: sdo.GeometryField, Type: sdo.Shape})
	}
	return schema
}
