package kml

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"cartouche/format"
	"cartouche/format/internal/markup"
	"cartouche/format/internal/tagged"
	"cartouche/sdo"
)

// What a file may hold that is not read.
const (
	overlays = iota
	links
	otherDocuments
)

// parser is one run over a file.
type parser struct {
	*markup.Scanner
	table   *tagged.Table
	options format.ReadOptions
	size    int64
	follow  func(link string) bool

	path         []string // the names of the open documents and folders
	folder       []byte   // those below the top, joined
	namesFolders bool
	folders      []string // the first two that hold placemarks
	passed       []string // those whose placemarks were not wanted
	unread       [3]int

	shape            shapeReader
	key, id, name    []byte
	hasName, isNamed bool // the placemark has a <name>; its data repeats that
}

func (p *parser) document(in io.Reader, size int64, follow func(string) bool) error {
	p.Scanner, p.size, p.follow = markup.NewScanner(in, p.options.Encoding), size, follow
	p.shape.Scanner = p.Scanner
	if p.Child() {
		if name := string(p.Name()); name != "kml" && name != "Document" && name != "Folder" && name != "Placemark" {
			p.Fail("the file is XML, but it begins with <%.40s> and not <kml>", name)
		}
		p.element()
	}
	return p.Err
}

// element reads one of the things that a document or folder can hold.
func (p *parser) element() {
	switch string(p.Name()) {
	case "kml":
		for p.Child() {
			p.element()
		}
	case "Document", "Folder":
		p.setPath(append(p.path, ""))
		for p.Child() {
			if string(p.Name()) == "name" {
				p.setPath(append(p.path[:len(p.path)-1], string(bytes.TrimSpace(p.Text()))))
			} else {
				p.element()
			}
		}
		p.setPath(p.path[:len(p.path)-1])
	case "Schema":
		for p.Child() {
			if string(p.Name()) == "SimpleField" {
				declared := declaredType(string(p.Attribute("type")))
				p.table.Declare(tagged.User, p.Attribute("name"), declared)
			}
			p.Skip()
		}
	case "Placemark":
		if p.isWanted() {
			p.placemark()
		} else {
			p.Skip()
		}
	case "NetworkLink":
		p.Leaves(func(name, text []byte) {
			if string(name) == "href" && !p.follow(string(bytes.TrimSpace(text))) {
				p.unread[links]++
			}
		})
	case "GroundOverlay", "PhotoOverlay":
		p.unread[overlays]++
		fallthrough
	default:
		p.Skip()
	}
}

func (p *parser) setPath(path []string) {
	p.path, p.folder = path, []byte(strings.Join(path[min(1, max(len(path)-1, 0)):], "/"))
}

// isWanted reports whether the placemarks here are read. A layer is the name of
// the folder that holds them.
func (p *parser) isWanted() bool {
	if n := len(p.path); p.options.Layer != "" && n > 0 && p.path[n-1] != "" && !strings.EqualFold(p.path[n-1], p.options.Layer) {
		if len(p.passed) < 100 && !slices.Contains(p.passed, p.path[n-1]) {
			p.passed = append(p.passed, p.path[n-1])
		}
		return false
	}
	if len(p.folders) == 0 || len(p.folders) == 1 && p.folders[0] != string(p.folder) {
		p.folders = append(p.folders, string(p.folder))
	}
	return true
}

func declaredType(name string) sdo.Type {
	switch strings.TrimPrefix(name, "xsd:") {
	case "int", "uint", "short", "ushort", "long", "integer", "unsignedInt", "unsignedShort":
		return sdo.Integer
	case "float", "double":
		return sdo.Real
	case "decimal":
		return sdo.Decimal
	case "bool", "boolean":
		return sdo.Boolean
	case "date":
		return sdo.Date
	case "dateTime":
		return sdo.Instant
	case "json":
		return sdo.JSON
	}
	return sdo.Text
}

func (p *parser) set(name string, value []byte, declared sdo.Type) {
	p.key = append(p.key[:0], name...)
	p.table.Set(tagged.Standard, p.key, value, declared)
}

func (p *parser) placemark() {
	line := p.Line
	p.id, p.hasName, p.isNamed = append(p.id[:0], p.Attribute("id")...), false, false
	p.shape.begin()
	for p.Child() {
		switch name := p.Name(); string(name) {
		case "name":
			p.name, p.hasName = append(p.name[:0], p.Text()...), true
		case "description", "address", "phoneNumber", "Snippet", "snippet":
			p.key = append(p.key[:0], name...)
			p.table.Set(tagged.Standard, p.key, bytes.TrimSpace(p.Text()), sdo.Text)
		case "TimeStamp", "TimeSpan":
			p.Leaves(func(name, text []byte) {
				if string(name) == "when" {
					name = append(p.key[:0], "timestamp"...)
				}
				p.table.Set(tagged.Standard, name, text, sdo.Instant)
			})
		case "ExtendedData":
			p.data()
		default:
			p.shape.add(p.table.Surveying() && !bytes.HasSuffix(name, []byte("Track")) && string(name) != "MultiGeometry")
		}
	}
	if p.hasName && !p.isNamed {
		p.set("name", p.name, sdo.Text)
	}
	if len(p.id) > 0 && !bytes.HasPrefix(p.id, []byte(idPrefix)) {
		p.set("id", p.id, sdo.Text)
	}
	if p.namesFolders {
		p.set("folder", p.folder, sdo.Text)
	}
	if p.shape.end(); len(p.shape.series) > 0 {
		p.set("track", p.shape.seriesJSON(), sdo.JSON)
	}
	if p.Err == nil {
		p.Err = p.table.End(&p.shape.Geometry, p.shape.problem, line, float64(p.Bytes)/float64(p.size))
	}
}

// data reads ExtendedData, in all three of its forms.
func (p *parser) data() {
	for p.Child() {
		switch string(p.Name()) {
		case "SchemaData":
			p.data()
		case "SimpleData":
			p.key = append(p.key[:0], p.Attribute("name")...)
			p.setData(p.key, p.Text())
		case "Data":
			p.key = append(p.key[:0], p.Attribute("name")...)
			for p.Child() {
				if string(p.Name()) == "value" {
					p.setData(p.key, p.Text())
				} else {
					p.Skip()
				}
			}
		default:
			p.Leaves(p.setData)
		}
	}
}

func (p *parser) setData(name, value []byte) {
	p.isNamed = p.isNamed || p.hasName && bytes.EqualFold(name, []byte("name")) && bytes.Equal(value, p.name)
	p.table.Set(tagged.User, name, value, sdo.Text)
}
