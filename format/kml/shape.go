package kml

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"cartouche/format/internal/markup"
	"cartouche/internal/decimal"
	"cartouche/sdo"
)

// shapeReader reads a placemark's geometry.
type shapeReader struct {
	*markup.Scanner
	sdo.Geometry
	problem error               // rejects the placemark
	members int                 // geometries at the top
	series  map[string][]string // a track's times and other values for each vertex
	run     run
	joined  bool // some positions of the file had commas between them
	// What the file's altitude modes say that heights count from.
	aboveGround, aboveSea bool
}

func (r *shapeReader) begin() {
	r.Reset()
	r.problem, r.members, r.series = nil, 0, nil
}

// add reads a geometry of a placemark, unless it is to be skipped.
func (r *shapeReader) add(skip bool) {
	if skip {
		r.Skip()
	} else if r.geometry(0) {
		r.members++
	}
}

func (r *shapeReader) end() {
	if r.members > 1 {
		r.Elements = slices.Insert(r.Elements, 0, sdo.Element{Kind: sdo.KindCollection, N: uint32(r.members)})
	}
	if len(r.M) > 0 {
		r.SetDims(sdo.XYZM)
	} else if len(r.Z) > 0 {
		r.SetDims(sdo.XYZ)
	}
}

func (r *shapeReader) reject(message string, args ...any) {
	if r.problem == nil {
		r.problem = fmt.Errorf(message, args...)
	}
}

// other passes over an element that has no positions, and notes an altitude mode.
func (r *shapeReader) other() {
	if string(r.Name()) == "altitudeMode" {
		r.noteMode(r.Text())
	} else {
		r.Skip()
	}
}

func (r *shapeReader) noteMode(mode []byte) {
	mode = bytes.TrimSpace(mode)
	r.aboveGround = r.aboveGround || bytes.HasPrefix(mode, []byte("relativeTo"))
	r.aboveSea = r.aboveSea || string(mode) == "absolute"
}

// geometry reads the current element, and reports whether it was a geometry.
func (r *shapeReader) geometry(depth int) bool {
	switch start := len(r.XY); string(r.Name()) {
	case "Point":
		r.path(sdo.KindPoint)
		if len(r.XY) > start+1 {
			r.reject("a point has %d positions", len(r.XY)-start)
		}
	case "LineString", "LinearRing":
		r.path(sdo.KindLineString)
	case "Polygon":
		r.polygon()
	case "Track":
		r.track()
		r.EndPath(sdo.KindLineString, start)
	case "Model":
		r.model()
	case "MultiGeometry", "MultiTrack", "MultiPoint", "MultiLineString", "MultiPolygon", "GeometryCollection":
		r.group(depth)
	default:
		r.other()
		return false
	}
	return true
}

// group reads a multi-geometry if its members are alike, and else a collection.
func (r *shapeReader) group(depth int) {
	if depth >= sdo.MaxNesting {
		r.reject("geometries nest more than %d deep", sdo.MaxNesting)
	}
	head := len(r.Elements)
	r.AddGroup(sdo.KindCollection, 0)
	for first := len(r.Elements); r.Child(); first = len(r.Elements) {
		if r.geometry(depth + 1) {
			group, member := &r.Elements[head], r.Elements[first].Kind
			group.N++
			if !member.IsGroup() && (group.N == 1 || group.Kind == member.Multi()) {
				group.Kind = member.Multi()
			} else {
				group.Kind = sdo.KindCollection
			}
		}
	}
}

func (r *shapeReader) polygon() {
	head, start, shell := len(r.Elements), len(r.XY), -1
	for r.Child() {
		isOuter := string(r.Name()) == "outerBoundaryIs"
		if !isOuter && string(r.Name()) != "innerBoundaryIs" {
			if string(r.Name()) == "LinearRing" || string(r.Name()) == "coordinates" {
				r.reject("a polygon has <%s> outside any <outerBoundaryIs>", r.Name())
			}
			r.other()
			continue
		}
		for r.Child() {
			if name := r.Name(); string(name) != "LinearRing" && string(name) != "LineString" {
				r.reject("a polygon's boundary has <%.40s> in place of <LinearRing>", name)
			} else if isOuter && shell >= 0 {
				r.reject("a polygon has two outer boundaries")
			} else if isOuter {
				shell = len(r.Elements)
			}
			r.path(sdo.KindHole)
		}
	}
	switch {
	case len(r.Elements) == head:
		r.AddPath(sdo.KindPolygon)
	case shell < 0:
		r.reject("a polygon has no outer boundary")
	default:
		if shell > head { // holes came first
			from := start
			for _, hole := range r.Elements[head:shell] {
				from += int(hole.N)
			}
			to := from + int(r.Elements[shell].N)
			for _, values := range [...]*[]float64{&r.Z, &r.M} {
				if len(*values) > 0 {
					*values = padded(*values, len(r.XY))
					toFront((*values)[start:to], to-from)
				}
			}
			toFront(r.XY[start:to], to-from)
			toFront(r.Elements[head:shell+1], 1)
		}
		r.Elements[head].Kind = sdo.KindPolygon
	}
}

// toFront moves the last n items to the front.
func toFront[T any](items []T, n int) {
	slices.Reverse(items)
	slices.Reverse(items[:n])
	slices.Reverse(items[n:])
}

// padded gives NaN to the first n vertices that have no value.
func padded(values []float64, n int) []float64 {
	for len(values) < n {
		values = append(values, math.NaN())
	}
	return values
}

func (r *shapeReader) path(kind sdo.Kind) {
	start := len(r.XY)
	for r.Child() {
		if string(r.Name()) == "coordinates" {
			r.coordinates(r.Text(), kind)
		} else {
			r.other()
		}
	}
	r.EndPath(kind, start)
}

// vertex takes a third number for Z and a fourth for M.
func (r *shapeReader) vertex(numbers []float64) {
	if len(r.XY) == sdo.MaxVertices {
		r.reject("the geometry has more than %d vertices", sdo.MaxVertices)
		return
	}
	if len(numbers) > 2 {
		r.Z = append(padded(r.Z, len(r.XY)), numbers[2])
	}
	if len(numbers) > 3 {
		r.M = append(padded(r.M, len(r.XY)), numbers[3])
	}
	r.XY = append(r.XY, sdo.Point{X: numbers[0], Y: numbers[1]})
}

// track reads a gx:Track, or the data within one.
func (r *shapeReader) track() {
	note := func(name string, value []byte) {
		if r.series == nil {
			r.series = map[string][]string{}
		}
		r.series[name] = append(r.series[name], string(bytes.TrimSpace(value)))
	}
	for r.Child() {
		switch string(r.Name()) {
		case "when":
			note("when", r.Text())
		case "angles":
			note("angles", r.Text())
		case "coord":
			text := bytes.TrimSpace(r.Text())
			for i := 1; i < len(text); i++ {
				if text[i] == ' ' && text[i-1] > ' ' && text[i-1] != ',' {
					text[i] = ','
				}
			}
			r.coordinates(text, sdo.KindPoint)
		case "ExtendedData", "SchemaData":
			r.track()
		case "SimpleArrayData":
			for name := string(r.Attribute("name")); r.Child(); {
				note(name, r.Text())
			}
		default:
			r.other()
		}
	}
}

func (r *shapeReader) seriesJSON() []byte {
	text, _ := json.Marshal(r.series) // strings always marshal
	return text
}

// model reads a 3-D model as the point where it stands.
func (r *shapeReader) model() {
	var tuple [3]float64
	n, start := 0, len(r.XY)
	r.Leaves(func(name, text []byte) {
		if i := slices.Index([]string{"longitude", "latitude", "altitude"}, string(name)); i >= 0 {
			v, ok := decimal.Parse(bytes.TrimSpace(text))
			tuple[i], n = v, max(n, i+1)
			if !ok {
				r.reject("a model's %s is %.40q", name, text)
			}
		} else if string(name) == "altitudeMode" {
			r.noteMode(text)
		}
	})
	if n >= 2 {
		r.vertex(tuple[:n])
	}
	r.EndPath(sdo.KindPoint, start)
}
