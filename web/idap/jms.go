package idap

import (
	"slices"
	"strconv"
	"strings"
)

// A JMS message is stored as the object that its elements make, except that its
// lists of properties are objects too, so that a rule can name one.

func isJMS(name string) bool {
	return slices.Contains([]string{"jms_text_message", "jms_map_message", "jms_bytes_message", "jms_object_message"}, name)
}

// pairName is what the entries of a list are called, or nothing for another element.
func pairName(list string) string {
	switch list {
	case "user_properties":
		return "property"
	case "map_data":
		return "item"
	}
	return ""
}

func readJMS(e *element) (*value, error) {
	v := &value{kind: asObject}
	v.add(typeMember, stringValue(e.Local))
	for _, c := range e.children {
		read := func(c *element) (*value, error) { return toValue(c, shape{}) }
		if pairName(c.Local) != "" {
			read = readPairs
		}
		item, err := read(c)
		if err != nil {
			return nil, err
		}
		v.add(c.Local, item)
	}
	return v, nil
}

func readPairs(list *element) (*value, error) {
	v := &value{kind: asObject}
	for _, pair := range list.children {
		name, item := pair.value("name"), new(value)
		for _, c := range pair.children {
			switch c.Local {
			case "string_value":
				item = stringValue(string(c.text))
			case "boolean_value":
				item = &value{kind: asBoolean, text: asJSONBoolean(c.trimmed())}
			case "int_value", "long_value", "short_value", "byte_value", "double_value", "float_value":
				item = &value{kind: asNumber, text: asJSONNumber(c.trimmed())}
				if (c.Local == "double_value" || c.Local == "float_value") && valueName(item) != "double_value" {
					item.text += ".0"
				}
			}
		}
		if pair.Local != pairName(list.Local) || name == "" || len(pair.children) != 2 || item.kind != asString &&
			item.text == "" {
			return nil, fail(codePayloadType, "each <%s> of <%s> has a <name> and one value, such as <int_value>",
				pairName(list.Local), list.Local)
		}
		v.add(name, item)
	}
	return v, nil
}

// writeJMS writes a message without its type member, if JMS can hold it.
func writeJMS(w *writer, name string, v *value) bool {
	for i, key := range v.keys {
		list := v.items[i]
		if escapeName(key, false) != key || pairName(key) != "" && (list.kind != asObject ||
			slices.ContainsFunc(list.keys, func(name string) bool {
				return name == "" || name != strings.TrimSpace(name) || strings.ContainsFunc(name, outsideXML)
			}) ||
			slices.ContainsFunc(list.items, func(item *value) bool { return valueName(item) == "" })) {
			return false
		}
	}
	w.within(name, func() {
		for i, key := range v.keys {
			if pairName(key) == "" {
				v.items[i].write(w, key, shape{})
				continue
			}
			w.within(key, func() {
				for j, item := range v.items[i].items {
					w.within(pairName(key), func() {
						w.leaf("name", v.items[i].keys[j])
						w.within(valueName(item), func() { w.text(item.text) })
					})
				}
			})
		}
	})
	return true
}

func valueName(v *value) string {
	n, err := strconv.ParseInt(v.text, 10, 64)
	switch {
	case v.kind == asString && !strings.ContainsFunc(v.text, outsideXML), v.kind == asBoolean:
		return v.kind + "_value"
	case v.kind != asNumber:
		return ""
	case err != nil:
		return "double_value"
	case n != int64(int32(n)):
		return "long_value"
	}
	return "int_value"
}
