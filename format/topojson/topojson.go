// Package topojson reads and writes TopoJSON 1.0, in which shapes list the arcs
// that they share. Each object of a topology is a layer.
package topojson

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"sync/atomic"

	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/format/internal/jsonfeature"
	"cartouche/format/internal/stream"
	"cartouche/sdo"
)

// Format is TopoJSON. Its files are often named .json: see Recognize.
var Format = format.Format{Name: "topojson", Extensions: []string{".topojson"}, NamesLayer: true, LonLat: true,
	Layers: layers, Open: open, Index: indexed, NewWriter: newWriter}

// Recognize reports whether JSON that begins so is a topology.
func Recognize(head []byte) bool {
	c := jsonfeature.Cursor{Data: head}
	for more := c.Enter('{'); more; more = c.More('}') {
		switch string(c.Key()) {
		case "type":
			return string(c.Text()) == "Topology"
		case "arcs", "objects":
			return true
		}
		c.Raw()
	}
	return false
}

// topology is a whole file, held in memory.
type topology struct {
	data         []byte
	names        []string
	objects      []span
	crs          []byte
	arcsAt       span
	transformRaw []byte
	arcs         *arcs // read when the first layer is opened
}

// span is a part of the data.
type span struct{ from, to int }

func layers(path string) ([]string, error) {
	names, _, err := indexed(path)
	return names, err
}

func open(ctx context.Context, path string, options format.ReadOptions) (format.Source, error) {
	t, err := readTopology(path, options.Encoding)
	if err != nil {
		return nil, err
	}
	i, err := chunks.Pick(t.names, options.Layer)
	if err != nil {
		return nil, err
	}
	return t.layer(ctx, i, options)
}

func indexed(path string) ([]string, format.Opener, error) {
	t, err := readTopology(path, "")
	if err != nil {
		return nil, nil, err
	}
	names, encoding := t.names, ""
	return names, func(ctx context.Context, path string, options format.ReadOptions) (format.Source, error) {
		i, err := chunks.Pick(names, options.Layer)
		if err != nil {
			return nil, err
		}
		if options.Encoding != encoding {
			recoded, err := readTopology(path, options.Encoding)
			if err != nil {
				return nil, err
			} else if len(recoded.names) != len(names) {
				return nil, stream.ErrChanged
			}
			t, encoding = recoded, options.Encoding
		}
		return t.layer(ctx, i, options)
	}, nil
}

func readAll(path, encoding string) ([]byte, error) {
	r, err := stream.Open(path, encoding)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	for !r.AtEnd {
		if len(r.Data) >= format.MaxRecordBytes {
			return nil, fmt.Errorf("a topology is held in memory, and this one passes the limit of %d MiB",
				format.MaxRecordBytes>>20)
		}
		if err := r.More(); err != nil {
			return nil, err
		}
	}
	return r.Data, nil
}

func readTopology(path, encoding string) (_ *topology, err error) {
	t := new(topology)
	if t.data, err = readAll(path, encoding); err != nil {
		return nil, err
	}
	c := &jsonfeature.Cursor{Data: t.data}
	var kind string
	member := 0 // where the one in hand begins
	for more := c.Enter('{'); more; more = c.More('}') {
		key := string(c.Key())
		member = c.At
		switch key {
		case "type":
			kind = string(c.Text())
		case "objects":
			t.readObjects(c)
		case "arcs":
			t.arcsAt = spanOf(c)
		case "transform":
			t.transformRaw = c.Raw()
		case "crs":
			t.crs = c.Raw()
		default:
			c.Raw()
		}
		if c.Err != nil {
			return nil, fmt.Errorf("the topology's %.40q from line %d on is damaged or cut short: %w",
				key, t.line(member), c.Err)
		}
	}
	c.End()
	switch {
	case c.Err != nil:
		return nil, fmt.Errorf("the file is not one whole topology: %w", c.Err)
	case kind != "Topology":
		return nil, fmt.Errorf("expected a Topology, but the file's type is %.40q", kind)
	case len(t.names) == 0:
		return nil, errors.New("the topology has no objects")
	}
	return t, nil
}

func (t *topology) readObjects(c *jsonfeature.Cursor) {
	taken := map[string]bool{}
	for more := c.Enter('{'); more; more = c.More('}') {
		name := sdo.UniqueName(strings.ToValidUTF8(string(c.Key()), "_"), func(name string) bool { return taken[name] })
		t.names, t.objects, taken[name] = append(t.names, name), append(t.objects, spanOf(c)), true
	}
}

func spanOf(c *jsonfeature.Cursor) span {
	size := len(c.Raw())
	return span{c.At - size, c.At}
}

func (t *topology) line(offset int) int64 { return 1 + stream.CountLines(t.data[:offset]) }

// features returns the array of a collection's members, or else the object itself.
func (t *topology) features(object span, notices format.Notices) (span, error) {
	c := &jsonfeature.Cursor{Data: t.data[:object.to], At: object.from}
	var members span
	var isCollection, hasOwn bool
	for more := c.Enter('{'); more; more = c.More('}') {
		switch key, value := string(c.Key()), spanOf(c); key {
		case "type":
			isCollection = strings.EqualFold(string(t.data[value.from:value.to]), `"GeometryCollection"`)
		case "geometries":
			members = value
		case "properties":
			hasOwn = bytes.IndexByte(t.data[value.from:value.to], ':') >= 0
		}
	}
	switch {
	case c.Err != nil:
		return span{}, fmt.Errorf("the object on line %d is damaged: %w", t.line(object.from), c.Err)
	case !isCollection:
		return object, nil
	case members == span{} || t.data[members.from] != '[':
		return span{}, fmt.Errorf("the collection on line %d has no array of geometries", t.line(object.from))
	case hasOwn:
		notices.Notify("the properties of the whole collection are not read; those of its geometries are")
	}
	return members, nil
}

func (t *topology) layer(ctx context.Context, i int, options format.ReadOptions) (_ format.Source, err error) {
	if t.arcs == nil {
		if t.arcs, err = t.readArcs(ctx); err != nil {
			return nil, err
		}
	}
	features, err := t.features(t.objects[i], options.Notices)
	if err != nil {
		return nil, err
	}
	line := t.line(features.from)
	text := func() (*stream.Reader, error) {
		r := stream.NewReader(io.NopCloser(bytes.NewReader(t.data[features.from:features.to])))
		r.Line = line
		return r, nil
	}
	var beyond atomic.Bool
	beyond.Store(t.arcs.beyond)
	s, err := jsonfeature.Survey(ctx, text, jsonfeature.Dialect{
		NewParser: func() jsonfeature.Parser { return &parser{arcs: t.arcs, beyond: &beyond} },
		CRS: func(member []byte) string {
			if member == nil && beyond.Load() {
				return ""
			}
			return jsonfeature.LegacyCRS(member)
		},
	})
	if err != nil {
		return nil, err
	}
	if err := errors.Join(s.DeclareCRS(t.crs), s.Settle(nil, true, options)); err != nil {
		return nil, err
	}
	if t.crs == nil && beyond.Load() {
		options.Notify("the topology names no coordinate system, and its coordinates are not longitude and latitude")
	}
	return s, nil
}

// isNoLonLat allows for what quantizing adds.
func isNoLonLat(p sdo.Point) bool { return math.Abs(p.X) > 360.1 || math.Abs(p.Y) > 90.1 }
