package kml

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/format/internal/markup"
	"cartouche/format/internal/tagged"
	"cartouche/sdo"
)

// maxTableColumns is how many columns the HTML tables of a file may give. Tables
// with more names than that are prose.
const maxTableColumns = 500

// isLook reports whether an element only says how to show a feature.
func isLook(name []byte) bool {
	switch string(name) {
	case "Style", "StyleMap", "CascadingStyle", "styleUrl", "LookAt", "Camera", "Region", "visibility", "open",
		"balloonVisibility", "drawOrder", "altitudeMode", "extrude", "tessellate":
		return true
	}
	return false
}

// learnt is what the runs over a file share.
type learnt struct {
	tableColumns             map[string]int64 // the last placemark that had each
	placemarks               int64
	styled, joined, measured chunks.Once
	aboveGround, aboveSea    chunks.Once
}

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
	kinds        []string // of placemarks, which a schema of KML 2.0 names
	*learnt

	shape                      shapeReader
	tables                     htmlTables
	key, id, name, description []byte
	hasData                    bool
	hasName, isNamed           bool // the placemark has a <name>; its data repeats that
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
	for p.Another() {
		before, isKML := p.placemarks, string(p.Name()) == "kml"
		if isKML {
			p.element()
		}
		if !isKML || p.Err != nil && p.placemarks == before {
			p.table.Unread("stray elements after the end of the document", 1)
			return nil
		}
	}
	return p.Err
}

// element reads one of the things that a document or folder can hold.
func (p *parser) element() {
	name := string(p.Name())
	if slices.Contains(p.kinds, name) {
		name = "Placemark"
	}
	switch name {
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
		if string(p.Attribute("parent")) == "Placemark" && len(p.kinds) < format.MaxFields {
			p.kinds = append(p.kinds, string(p.Attribute("name")))
		}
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
				p.table.Unread("links to other files", 1)
			}
		})
	case "GroundOverlay", "PhotoOverlay", "ScreenOverlay":
		p.table.Unread("image overlays", 1)
		p.Skip()
	default:
		p.skip()
	}
}

// skip passes over an element of a document or folder, and counts it if it says anything.
func (p *parser) skip() {
	if isLook(p.Name()) {
		p.styled.Raise(string(p.Name()) == "Style")
		p.Skip()
		return
	}
	what, says := fmt.Sprintf("elements <%.40s> outside any placemark", p.Name()), false
	p.Leaves(func(_, text []byte) { says = says || len(bytes.TrimSpace(text)) > 0 })
	if says {
		p.table.Unread(what, 1)
	}
}

func (p *parser) setPath(path []string) {
	p.path, p.folder = path, []byte(strings.Join(path[min(1, max(len(path)-1, 0)):], "/"))
}

// isWanted reports whether the placemarks here are read. A layer is the name of
// the folder that holds them.
func (p *parser) isWanted() bool {
	if n := len(p.path); p.options.Layer != "" && n > 0 && p.path[n-1] != "" &&
		!strings.EqualFold(p.path[n-1], p.options.Layer) {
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
	line, hasSchema := p.Line, string(p.Name()) != "Placemark"
	p.id, p.hasName, p.isNamed = append(p.id[:0], p.Attribute("id")...), false, false
	p.description, p.hasData = p.description[:0], false
	p.placemarks++
	p.shape.begin()
	for p.Child() {
		switch name := p.Name(); string(name) {
		case "name":
			p.name, p.hasName = append(p.name[:0], p.Text()...), true
		case "description":
			p.description = append(p.description[:0], bytes.TrimSpace(p.Text())...)
			p.set("description", p.description, sdo.Text)
		case "address", "phoneNumber", "Snippet", "snippet":
			p.key = append(p.key[:0], name...)
			p.table.Set(tagged.Standard, p.key, bytes.TrimSpace(p.Text()), sdo.Text)
		case "TimeStamp", "TimeSpan":
			p.Leaves(func(name, text []byte) {
				if string(name) == "when" {
					name = append(p.key[:0], "timestamp"...)
				}
				p.table.Set(tagged.Standard, name, text, sdo.Instant)
			})
		case "altitudeMode":
			p.shape.other()
		case "ExtendedData", "Metadata":
			p.data()
		case "Point", "LineString", "LinearRing", "Polygon", "Model", "MultiPoint", "MultiLineString", "MultiPolygon":
			p.shape.add(p.table.Surveying())
		case "Track", "MultiTrack", "MultiGeometry", "GeometryCollection": // a track gives a column
			p.shape.add(false)
		default:
			if isLook(name) {
				p.skip()
			} else if hasSchema && string(name) != "author" {
				p.table.ReadElement(p.Scanner, nil, p.setData)
			} else {
				p.foreign()
			}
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
	p.shape.end()
	if len(p.shape.series) > 0 {
		p.set("track", p.shape.seriesJSON(), sdo.JSON)
	}
	if !p.hasData && bytes.IndexByte(p.description, '<') >= 0 {
		p.tables.read(p.description, p.setFromTable)
	}
	p.joined.Raise(p.shape.joined)
	p.aboveGround.Raise(p.shape.aboveGround && len(p.shape.Z) > 0)
	p.aboveSea.Raise(p.shape.aboveSea && len(p.shape.Z) > 0)
	p.measured.Raise(len(p.shape.M) > 0)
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
			p.table.ReadElement(p.Scanner, nil, p.setData)
		}
	}
}

// foreign reads a child of a placemark that is neither a geometry nor a look.
func (p *parser) foreign() {
	prefix := ""
	if string(p.Name()) == "author" { // whose <name> is not the placemark's
		prefix = "author_"
	}
	p.table.ReadElement(p.Scanner, nil, func(name, text []byte) {
		p.key = append(append(p.key[:0], prefix...), name...)
		p.table.Set(tagged.Standard, p.key, text, sdo.Text)
	})
}

// setFromTable takes the first value of each name in a description's tables.
func (p *parser) setFromTable(name, value []byte) {
	last, known := p.tableColumns[string(name)]
	switch {
	case last == p.placemarks, p.hasName && string(name) == "name" && bytes.Equal(value, p.name):
	case !known && len(p.tableColumns) == maxTableColumns:
		p.table.Unread("rows of HTML tables as columns, since they have too many names; they are in the description", 1)
	default:
		p.tableColumns[string(name)] = p.placemarks
		p.table.Set(tagged.Standard, name, value, tagged.Guess)
	}
}

func (p *parser) setData(name, value []byte) {
	p.hasData = true
	p.isNamed = p.isNamed || p.hasName && bytes.EqualFold(name, []byte("name")) && bytes.Equal(value, p.name)
	p.table.Set(tagged.User, name, value, sdo.Text)
}
