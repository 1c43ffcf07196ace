package queue

import (
	"bytes"
	"strconv"
	"strings"
	"sync"
	"time"

	"cartouche/format/geojson"
	"cartouche/internal/numeric"
	"cartouche/sdo"

	"github.com/go-json-experiment/json/jsontext"
)

// node is a JSON value, which is taken apart only as far as names reach into it.
type node struct {
	name, text []byte // text is nil for a value that is absent
	members    []node
	opened     bool
	shape      *sdo.Geometry
}

// absent is never changed, since nothing opens a null.
var absent node

func (n *node) isNull() bool { return len(n.text) == 0 || n.text[0] == 'n' }

var decoders sync.Pool

// open finds the members of an object or, with no names, of an array.
func (n *node) open() []node {
	if n.isNull() || n.opened || n.text[0] != '{' && n.text[0] != '[' {
		return n.members
	}
	n.opened = true
	d, _ := decoders.Get().(*jsontext.Decoder)
	if d == nil {
		d = new(jsontext.Decoder)
	}
	defer decoders.Put(d)
	d.Reset(bytes.NewBuffer(n.text), jsontext.AllowDuplicateNames(true))
	next := func() []byte {
		value, err := d.ReadValue()
		if err != nil {
			return nil
		}
		end := int(d.InputOffset())
		return n.text[end-len(value) : end]
	}
	n.members = make([]node, 0, 8)
	for _, err := d.ReadToken(); err == nil && d.PeekKind() != '}' && d.PeekKind() != ']'; {
		var m node
		if n.text[0] == '{' {
			m.name = unquote(next())
		}
		m.text = next()
		if m.text == nil {
			break
		}
		n.members = append(n.members, m)
	}
	return n.members
}

func unquote(text []byte) []byte {
	if len(text) >= 2 && bytes.IndexByte(text, '\\') < 0 {
		return text[1 : len(text)-1]
	}
	plain, _ := jsontext.AppendUnquote(nil, text)
	return plain
}

// member returns the member with exactly this name.
func (n *node) member(name string) *node {
	members := n.open()
	for i := range members {
		if members[i].name != nil && string(members[i].name) == name {
			return &members[i]
		}
	}
	return &absent
}

// find follows a name that may have dots. Letter case matters only between members that differ by it alone.
func (n *node) find(path string) *node {
	if m := n.member(path); m.text != nil {
		return m
	}
	for i := range n.members {
		if m := &n.members[i]; m.name != nil && strings.EqualFold(string(m.name), path) {
			return m
		}
	}
	if first, rest, dotted := strings.Cut(path, "."); dotted {
		return n.find(first).find(rest)
	}
	if i, err := strconv.Atoi(path); len(n.members) > 0 && n.text[0] == '[' && err == nil && i >= 0 && i < len(n.members) {
		return &n.members[i]
	}
	return &absent
}

// inFeature finds a name among a feature's geometry, properties and members.
func (n *node) inFeature(path string) *node {
	if strings.EqualFold(path, sdo.GeometryField) {
		return n.member("geometry")
	}
	if m := n.member("properties").find(path); m.text != nil {
		return m
	}
	if strings.EqualFold(path, sdo.GIDField) {
		return n.member("id")
	}
	if strings.EqualFold(path, "type") { // the word Feature is no property
		return &absent
	}
	return n.find(path)
}

// geometry returns the GeoJSON geometry that the value is, or nil.
func (n *node) geometry() *sdo.Geometry {
	if n.shape == nil && n.text[0] == '{' && (n.member("coordinates").text != nil || n.member("geometries").text != nil) {
		if g, err := geojson.ParseGeometry(n.text); err == nil {
			n.shape = &g
		}
	}
	return n.shape
}

// noType is the type of a null, which suits anything.
const noType = sdo.Type(sdo.NumTypes)

func (n *node) typeOf() sdo.Type {
	if n.isNull() {
		return noType
	}
	switch n.text[0] {
	case '"':
		return sdo.Text
	case 't', 'f':
		return sdo.Boolean
	case '{', '[':
		if n.geometry() != nil {
			return sdo.Shape
		}
		return sdo.JSON
	}
	return numeric.TypeOf(n.text)
}

// appendTo adds the value to a column of its type or, if it is text, of one that it may spell.
func (n *node) appendTo(c *sdo.Column) {
	text := n.text
	if text[0] == '"' {
		text = unquote(text)
	}
	switch {
	case c.Type == sdo.Shape && n.shape != nil:
		c.Shapes.Append(n.shape)
	case c.Type == sdo.Text || c.Type == sdo.JSON:
		c.AppendBytes(text)
	case c.AppendParsed(string(text)) != nil:
		c.AppendNull()
	}
}

// document is a message as rules see it.
type document struct {
	*Message
	root node
}

func (d *document) payload() *node {
	if d.root.text == nil && d.Kind != Raw {
		d.root.text = bytes.TrimSpace(d.Payload)
	}
	return &d.root
}

func cutPrefixFold(name, prefix string) (string, bool) {
	if len(name) > len(prefix) && strings.EqualFold(name[:len(prefix)], prefix) {
		return name[len(prefix):], true
	}
	return name, false
}

// lookup finds a name in the payload, or else among the headers. A prefix says which.
func (d *document) lookup(name string) *node {
	for _, prefix := range [...]string{"payload.", "tab.user_data."} {
		if rest, found := cutPrefixFold(name, prefix); found {
			return d.field(rest)
		}
	}
	for _, prefix := range [...]string{"header.", "tab."} {
		if rest, found := cutPrefixFold(name, prefix); found {
			return d.header(rest)
		}
	}
	if n := d.field(name); n.text != nil {
		return n
	}
	return d.header(name)
}

func (d *document) field(name string) *node {
	root := d.payload()
	switch d.Kind {
	case Feature:
		return root.inFeature(name)
	case Change:
		for _, side := range [...]string{"old.", "new."} {
			if rest, found := cutPrefixFold(name, side); found {
				return root.member(side[:3]).inFeature(rest)
			}
		}
		if n := root.find(name); n.text != nil {
			return n
		}
		if feature := root.member("new"); !feature.isNull() {
			return feature.inFeature(name)
		}
		return root.member("old").inFeature(name)
	}
	n := root.find(name)
	if n.text == nil && string(root.member("type").text) == `"Feature"` {
		return root.inFeature(name)
	}
	return n
}

func (d *document) header(name string) *node {
	var text string
	switch strings.ToLower(name) {
	case "priority":
		return &node{text: strconv.AppendInt(nil, int64(d.Priority), 10)}
	case "attempts":
		return &node{text: strconv.AppendInt(nil, int64(d.Attempts), 10)}
	case "message_id":
		text = d.ID.String()
	case "correlation", "corrid":
		text = d.Correlation
	case "sender":
		text = d.Sender
	case "enqueued":
		text = d.Enqueued.UTC().Format(time.RFC3339Nano)
	case "consumer":
		text = d.Consumer
	case "original_queue":
		text = d.OriginalQueue
	case "reason":
		text = d.Reason
	}
	if text == "" {
		return &absent
	}
	quoted, _ := jsontext.AppendQuote(nil, text)
	return &node{text: quoted}
}
