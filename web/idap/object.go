package idap

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
)

// An object payload is an element tree, and is stored as JSON. An element says
// what it is with the attribute "json" only where it would be read otherwise.

const (
	instanceNamespace = "http://www.w3.org/2001/XMLSchema-instance"
	// itemSuffix ends the names of an array's elements, as in Oracle's XML for a collection.
	itemSuffix = "_ITEM"
	// typeMember keeps the name of a payload's root where the queue does not imply it.
	typeMember = "@type"
)

// value is JSON with its members in order and its numbers as written. Null has no kind.
type value struct {
	kind, text string
	keys       []string
	items      []*value
}

func stringValue(text string) *value { return &value{kind: asString, text: text} }

func (v *value) add(key string, item *value) {
	v.keys, v.items = append(v.keys, key), append(v.items, item)
}

// get returns an object's member, or null.
func (v *value) get(key string) *value {
	if i := slices.Index(v.keys, key); i >= 0 {
		return v.items[i]
	}
	return new(value)
}

var errDeep = errors.New("nested too deeply for XML")

func parseJSON(text []byte) (*value, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text))
	var read func() (*value, error)
	read = func() (*value, error) {
		token, err := decoder.ReadToken()
		if err != nil {
			return nil, err
		}
		v := new(value)
		switch token.Kind() {
		case '"':
			return stringValue(token.String()), nil
		case '0':
			return &value{kind: asNumber, text: token.String()}, nil
		case 't', 'f':
			return &value{kind: asBoolean, text: token.String()}, nil
		case 'n':
			return v, nil
		case '[':
			v.kind = asArray
		default:
			v.kind = asObject
		}
		if decoder.StackDepth() > maxDepth-8 { // room for the envelope
			return nil, errDeep
		}
		for decoder.PeekKind() != ']' && decoder.PeekKind() != '}' {
			if v.kind == asObject {
				if token, err = decoder.ReadToken(); err != nil {
					return nil, err
				}
				v.keys = append(v.keys, token.String())
			}
			item, err := read()
			if err != nil {
				return nil, err
			}
			v.items = append(v.items, item)
		}
		_, err = decoder.ReadToken()
		return v, err
	}
	return read()
}

func (v *value) appendJSON(dst []byte) []byte {
	switch v.kind {
	case "":
		return append(dst, "null"...)
	case asString:
		dst, _ = jsontext.AppendQuote(dst, v.text) // XML has only valid characters
		return dst
	case asNumber, asBoolean:
		return append(dst, v.text...)
	}
	brackets := "[]"
	if v.kind == asObject {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for i, item := range v.items {
		if i > 0 {
			dst = append(dst, ',')
		}
		if v.kind == asObject {
			dst = append(stringValue(v.keys[i]).appendJSON(dst), ':')
		}
		dst = item.appendJSON(dst)
	}
	return append(dst, brackets[1])
}

func isItem(name string) bool { return strings.HasSuffix(name, itemSuffix) }

// toValue reads an element.
func toValue(e *element, s shape) (*value, error) {
	if asJSONBoolean(cmp.Or(e.attribute("nil"), e.attribute("NULL"))) == "true" {
		return new(value), nil
	}
	for _, a := range e.attributes {
		if name := a.Name; name.Space == "" &&
			!slices.Contains([]string{"xmlns", "json", "nil", "NULL", "num"}, name.Local) {
			return nil, fail(codePayloadType,
				"<%.60s> has the attribute %.60s, which a payload cannot keep: make it an element", e.Local, name.Local)
		}
	}
	v := &value{kind: e.attribute("json")}
	if v.kind == "" && len(e.children) == 0 {
		v.kind = s.ofLeaf(string(e.text))
	} else if v.kind == "" {
		v.kind = s.ofBranch(!slices.ContainsFunc(e.children, func(c *element) bool { return !isItem(c.Local) }))
	}
	branch, good := v.kind == asArray || v.kind == asObject, true
	if branch && e.trimmed() != "" || !branch && len(e.children) > 0 {
		return nil, fail(codePayloadType, "<%.60s> must hold either text or elements", e.Local)
	}
	switch v.kind {
	case asString:
		v.text = string(e.text)
	case asEscaped:
		text, err := jsontext.AppendUnquote(nil, `"`+string(e.text)+`"`)
		v, good = stringValue(string(text)), err == nil
	case asNumber:
		v.text = asJSONNumber(e.trimmed())
		good = v.text != ""
	case asBoolean:
		v.text = asJSONBoolean(e.trimmed())
		good = v.text != ""
	case asArray:
		for i, c := range e.children {
			item, err := toValue(c, s.item(i))
			if err != nil {
				return nil, err
			}
			v.items = append(v.items, item)
		}
	case asObject:
		return v, v.readMembers(e, s)
	default:
		good = false
	}
	if !good {
		return nil, fail(codePayloadType,
			"<%.60s> is not what its attribute json says: string, escaped, number, boolean, array or object", e.Local)
	}
	return v, nil
}

// readMembers reads an element's children. Those with one name make an array.
func (v *value) readMembers(e *element, s shape) error {
	named := map[string][]*element{}
	for _, c := range e.children {
		key, escaped := unescapeName(c.Local)
		if !escaped {
			key, _ = s.member(key)
		}
		if named[key] == nil {
			v.keys = append(v.keys, key)
		}
		named[key] = append(named[key], c)
	}
	for _, key := range v.keys {
		inner, c := s.of(key), named[key][0]
		lone := len(c.children) == 0 && c.trimmed() != "" && len(c.attributes) == 0 && inner.allows(asArray) &&
			inner.ofLeaf(c.trimmed()) == asString && !inner.allows(asString)
		if len(named[key]) > 1 || lone {
			c = &element{Name: c.Name, children: named[key],
				attributes: []xml.Attr{{Name: xml.Name{Local: "json"}, Value: asArray}}}
		}
		item, err := toValue(c, inner)
		if err != nil {
			return err
		}
		v.items = append(v.items, item)
	}
	return nil
}

// write writes the value as an element, which toValue reads back the same.
func (v *value) write(w *writer, name string, s shape) {
	kind, text, names := v.kind, v.text, make([]string, len(v.items))
	for i := range names {
		if kind == asArray {
			names[i] = strings.TrimSuffix(name, itemSuffix) + itemSuffix
		} else {
			names[i] = s.elementFor(v.keys[i])
		}
	}
	if strings.ContainsFunc(text, outsideXML) {
		kind, text = asEscaped, escapeText(text)
	}
	implied := s.ofLeaf(text)
	if len(names) > 0 {
		implied = s.ofBranch(!slices.ContainsFunc(names, func(name string) bool { return !isItem(name) }))
	}
	switch {
	case kind == "":
		w.open(name, "xmlns:xsi", instanceNamespace, "xsi:nil", "true")
	case kind != implied || kind == asString && s.allows(asArray):
		w.open(name, "json", kind)
	default:
		w.open(name)
	}
	w.text(text)
	for i, item := range v.items {
		if kind == asArray {
			item.write(w, names[i], s.item(i))
		} else {
			item.write(w, names[i], s.of(v.keys[i]))
		}
	}
	w.close(name)
}

// elementFor names a member's element: in upper case, as Oracle does, where the
// schema can undo that.
func (s shape) elementFor(key string) string {
	for _, name := range [...]string{strings.ToUpper(key), key} {
		if back, listed := s.member(name); back == key && (listed || name == key) {
			if escaped := escapeName(name, false); escaped == name {
				return name
			}
			return escapeName(key, false)
		}
	}
	return escapeName(key, true)
}

func outsideXML(r rune) bool {
	return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xFFFE || r == 0xFFFF
}

func escapeText(text string) string {
	quoted := stringValue(text).appendJSON(nil)
	return strings.NewReplacer("\ufffe", `\ufffe`, "\uffff", `\uffff`).Replace(string(quoted[1 : len(quoted)-1]))
}

// nameLetter reports whether a letter may be in a name by every edition of XML.
func nameLetter(r rune) bool {
	return unicode.IsLetter(r) && (r <= 'z' || r >= 0xC0 && r <= 0x131 || r >= 0x141 && r <= 0x148 ||
		r >= 0x14A && r <= 0x17E || r >= 0x391 && r <= 0x3CE ||
		r >= 0x410 && r <= 0x44F || r >= 0x3041 && r <= 0x3094 || r >= 0x30A1 && r <= 0x30FA ||
		r >= 0x4E00 && r <= 0x9FA5 || r >= 0xAC00 && r <= 0xD7A3)
}

// escapeName makes an XML name of any text, with _xHHHH_ for a character as SQL/XML
// has it. With first, the first is escaped in any case.
func escapeName(text string, first bool) string {
	if text == "" {
		return "_x_"
	}
	var name strings.Builder
	for i, r := range text {
		plain := nameLetter(r) || r == '_' && !strings.HasPrefix(text[i:], "_x") ||
			i > 0 && (r == '-' || r == '.' || r >= '0' && r <= '9')
		if plain && (i > 0 || !first && text != "xmlns") {
			name.WriteRune(r)
		} else {
			fmt.Fprintf(&name, "_x%04X_", r)
		}
	}
	return name.String()
}

func unescapeName(name string) (text string, escaped bool) {
	if name == "_x_" {
		return "", true
	}
	var plain strings.Builder
	for {
		before, after, found := strings.Cut(name, "_x")
		plain.WriteString(before)
		if !found {
			return plain.String(), escaped
		}
		digits, rest, closed := strings.Cut(after, "_")
		if code, err := strconv.ParseUint(digits, 16, 21); closed && err == nil && len(digits) >= 4 {
			plain.WriteRune(rune(code))
			name, escaped = rest, true
		} else {
			plain.WriteString("_x")
			name = after
		}
	}
}
