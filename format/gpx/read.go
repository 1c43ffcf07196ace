// Package gpx reads and writes GPS Exchange files, versions 1.0 and 1.1.
package gpx

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/format/internal/markup"
	"cartouche/format/internal/tagged"
	"cartouche/internal/decimal"
	"cartouche/sdo"
)

// Format is GPX.
var Format = format.Format{Name: "gpx", Extensions: []string{".gpx"}, LonLat: true, MoreLayers: true, Layers: layers,
	Open: open, NewWriter: newWriter}

// The layers. The last two show the vertices of routes and tracks as points.
const (
	waypoints = iota
	routes
	tracks
	routePoints
	trackPoints
)

var (
	layerNames = [...]string{"waypoints", "routes", "tracks", "route_points", "track_points"}
	layerTags  = [...]string{"wpt", "rte", "trk", "rte", "trk"}
)

// eachTop passes the scanner to read at each child of the root.
func eachTop(path, charset string, read func(s *markup.Scanner, size int64)) error {
	file, err := chunks.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	s := markup.NewScanner(file, charset)
	if s.Child() && string(s.Name()) != "gpx" {
		s.Fail("the file is XML, but it begins with <%.40s> and not <gpx>", s.Name())
	}
	for more := true; more; more = s.Another() && string(s.Name()) == "gpx" {
		for s.Child() {
			read(s, file.Size)
		}
	}
	return s.Err
}

// layers names those of waypoints, routes and tracks that the file has.
func layers(path string) (names []string, err error) {
	var found [routePoints]bool
	err = eachTop(path, "", func(s *markup.Scanner, _ int64) {
		if i := slices.Index(layerTags[:], string(s.Name())); i >= 0 {
			found[i] = true
		}
		s.Skip()
	})
	for i, has := range found {
		if has || i == waypoints && found == [routePoints]bool{} {
			names = append(names, layerNames[i])
		}
	}
	return names, err
}

func open(ctx context.Context, path string, options format.ReadOptions) (_ format.Source, err error) {
	names := layerNames[:]
	if options.Layer == "" {
		if names, err = layers(path); err != nil {
			return nil, err
		}
	}
	picked, err := chunks.Pick(names, options.Layer)
	if err != nil {
		return nil, err
	}
	return tagged.Open(ctx, "EPSG:4326", options, func(table *tagged.Table) error {
		p := &parser{table: table, layer: slices.Index(layerNames[:], names[picked])}
		err := eachTop(path, options.Encoding, p.top)
		if p.pointsHaveMore {
			table.Notifyf("the times and other values of the vertices are in the layer %s: read it with --source-layer",
				layerNames[p.layer+2])
		}
		return err
	})
}

// parser is one run over a file.
type parser struct {
	*markup.Scanner
	table          *tagged.Table
	layer          int
	size           int64
	g              sdo.Geometry
	problem        error
	place          [3]int64 // of the route or track, the segment and the point
	links          int64    // of the record in hand
	key, number    []byte
	pointsHaveMore bool
}

func (p *parser) top(s *markup.Scanner, size int64) {
	p.Scanner, p.size = s, size
	switch {
	case string(p.Name()) != layerTags[p.layer]:
		if name := string(p.Name()); !slices.Contains(layerTags[:], name) && name != "bounds" {
			p.table.Unread(fmt.Sprintf("elements <%.40s>, about the whole file", name), 1)
		}
		p.Skip()
	case p.layer == waypoints:
		p.point()
	case p.layer >= routePoints:
		p.place[1] = 0
		p.path()
		p.place[0]++
	default:
		line := p.begin()
		if p.layer == tracks {
			p.g.AddGroup(sdo.KindMultiLineString, 0)
		}
		p.path()
		if p.layer == routes {
			p.g.EndPath(sdo.KindLineString, 0)
		}
		p.end(line)
	}
}

func (p *parser) begin() (line int64) {
	p.g.Reset()
	p.problem, p.links = nil, 0
	return p.Line
}

func (p *parser) end(line int64) {
	if len(p.g.Z) > 0 {
		p.g.SetDims(sdo.XYZ)
	}
	if p.Err == nil {
		p.Err = p.table.End(&p.g, p.problem, line, float64(p.Bytes)/float64(p.size))
	}
}

// path reads the children of a route, a track or a track's segment.
func (p *parser) path() {
	isSegment := string(p.Name()) == "trkseg"
	if p.layer < routePoints {
		p.table.ReadAttributes(p.Scanner, nil)
	}
	for p.place[2] = 0; p.Child(); {
		switch name, start := string(p.Name()), len(p.g.XY); {
		case name == "trkseg" && !isSegment && layerTags[p.layer] == "trk":
			p.path()
			if p.layer == tracks {
				p.g.EndPath(sdo.KindLineString, start)
				p.g.Elements[0].N++
			}
			p.place[1]++
		case name == "trkpt" && isSegment, name == "rtept" && layerTags[p.layer] == "rte":
			p.point()
			p.place[2]++
		case name == "trkpt":
			p.Fail("a <trkpt> is outside any <trkseg>")
		case p.layer >= routePoints:
			p.Skip()
		default:
			p.value()
		}
	}
}

// point reads a record of a layer of points, or a vertex of a line.
func (p *parser) point() {
	isRecord, line := p.layer != routes && p.layer != tracks, p.Line
	if isRecord {
		p.begin()
	}
	for i, name := range [...][3]string{routePoints: {"route_fid", "", "route_point_id"},
		trackPoints: {"track_fid", "track_seg_id", "track_seg_point_id"}}[p.layer] {
		if name != "" {
			p.key, p.number = append(p.key[:0], name...), decimal.AppendInt(p.number[:0], p.place[i])
			p.table.Set(tagged.Standard, p.key, p.number, sdo.Integer)
		}
	}
	at, height := p.position(isRecord), math.NaN()
	for p.Child() {
		switch {
		case string(p.Name()) == "ele":
			if text := bytes.TrimSpace(p.Text()); len(text) > 0 {
				height = p.ordinate("ele", text)
				if isRecord {
					p.table.Set(tagged.Standard, append(p.key[:0], "ele"...), text, sdo.Real)
				}
			}
		case isRecord:
			p.value()
		default:
			p.pointsHaveMore = true
			p.Skip()
		}
	}
	if len(p.g.XY) == sdo.MaxVertices {
		p.Fail("a line has more than %d vertices, which is the limit", sdo.MaxVertices)
	}
	if !math.IsNaN(height) {
		for len(p.g.Z) < len(p.g.XY) {
			p.g.Z = append(p.g.Z, math.NaN())
		}
		p.g.Z = append(p.g.Z, height)
	}
	p.g.XY = append(p.g.XY, at)
	if isRecord {
		p.g.EndPath(sdo.KindPoint, 0)
		p.end(line)
	}
}

// position reads the attributes of a point.
func (p *parser) position(isRecord bool) (at sdo.Point) {
	var hasLon, hasLat, hasMore bool
	p.Attributes(func(name, value []byte) {
		switch string(name) {
		case "lon":
			at.X, hasLon = p.ordinate("lon", value), true
		case "lat":
			at.Y, hasLat = p.ordinate("lat", value), true
		default:
			hasMore = true
		}
	})
	if (!hasLon || !hasLat) && p.problem == nil {
		p.problem = errors.New("a point lacks its lon or lat")
	}
	if hasMore && isRecord {
		p.table.ReadAttributes(p.Scanner, []string{"lon", "lat"})
	} else if hasMore {
		p.pointsHaveMore = true
	}
	return at
}

func (p *parser) ordinate(name string, text []byte) float64 {
	v, ok := decimal.Parse(bytes.TrimSpace(text))
	if !ok && p.problem == nil {
		p.problem = fmt.Errorf("%s is %.40q, which is not a number", name, text)
	}
	return v
}

// ownAttributes are what the writer says of an extension's column.
var ownAttributes = []string{"type", "column"}

// value reads a child that gives the record in hand one or more values.
func (p *parser) value() {
	switch name := p.Name(); string(name) {
	case "link":
		p.links++
		p.key = append(strconv.AppendInt(append(p.key[:0], "link"...), p.links, 10), '_')
		prefix := len(p.key)
		set := func(part, text []byte) {
			p.key = append(p.key[:prefix], part...)
			p.table.Set(tagged.Standard, p.key, text, sdo.Text)
		}
		set([]byte("href"), p.Attribute("href"))
		p.Leaves(func(part, text []byte) {
			if string(part) != "link" {
				set(part, text)
			}
		})
	case "extensions":
		for p.Child() {
			declared, ours := tagged.Guess, []string(nil)
			if kind := p.Attribute("type"); kind != nil && declared.UnmarshalText(kind) == nil {
				ours = ownAttributes
				if declared >= sdo.Binary && declared != sdo.Decimal {
					declared = sdo.Text
				}
			}
			p.key = p.key[:0]
			if ours != nil {
				p.key = append(p.key, p.Attribute("column")...)
			}
			p.table.ReadElement(p.Scanner, ours, func(name, text []byte) {
				if len(p.key) > 0 {
					name = p.key
				}
				p.table.Set(tagged.User, name, text, declared)
			})
		}
	default:
		i := slices.IndexFunc(standard[:], func(s element) bool { return s.Name == string(name) })
		if i < 0 {
			p.table.ReadElement(p.Scanner, nil, func(name, text []byte) {
				p.table.Set(tagged.Standard, name, text, tagged.Guess)
			})
			return
		}
		p.key = append(p.key[:0], name...)
		p.table.ReadAttributes(p.Scanner, nil)
		p.table.Set(tagged.Standard, p.key, p.Text(), standard[i].Type)
	}
}
