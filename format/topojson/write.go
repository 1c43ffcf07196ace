package topojson

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"math"

	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/format/internal/jsonfeature"
	"cartouche/format/internal/output"
	shared "cartouche/internal/arcs"
	"cartouche/internal/decimal"
	"cartouche/sdo"
)

const (
	// gap stands in the spool for a path's list of arcs. JSON never has this byte.
	gap = 0
	// maxQuantized is the most decimal places whose steps a float still counts exactly, all over the Earth.
	maxQuantized = 8
	maxVertices  = 200_000_000
	// vertexBytes is about what a vertex takes, with the search for arcs.
	vertexBytes = 48
)

// writer holds the vertices of all lines and rings, since no arc is known before
// the last of them. The rest of each feature waits in a spool.
type writer struct {
	out     io.Writer
	encoder *jsonfeature.Encoder
	head    []byte
	layer   string
	scale   float64 // steps in a unit, or 0 if positions are not quantized

	maxVertices int

	spool    *output.Spool
	features int
	box      sdo.Box
	vertices sdo.Geometry // Z may be short
	paths    []shared.Range
	g        sdo.Geometry
	buffer   []byte
	done     bool
}

func newWriter(out io.Writer, schema sdo.Schema, options format.WriteOptions) (_ format.Writer, err error) {
	w := &writer{out: out, encoder: jsonfeature.NewFileEncoder(schema, "TopoJSON", options.Notices),
		layer: cmp.Or(options.Layer, "layer"), box: sdo.EmptyBox()}
	w.maxVertices = maxVertices
	if !options.Fits(maxVertices * vertexBytes) {
		w.maxVertices = int(options.Memory / vertexBytes)
	}
	w.head = []byte(`{"type":"Topology",` + jsonfeature.CRSMember(schema))
	if options.Precision != nil && *options.Precision <= maxQuantized {
		w.scale = math.Pow10(*options.Precision)
		w.head = fmt.Appendf(w.head, `"transform":{"scale":[%v,%[1]v],"translate":[0,0]},`, 1/w.scale)
	}
	if w.spool, err = output.NewSpool(""); err != nil {
		return nil, err
	}
	return w, nil
}

func (w *writer) Write(rows *sdo.Batch) error {
	text := append(w.buffer[:0], 0, 0, 0, 0) // for its size
	for row := range rows.Len() {
		w.features++
		if w.features > 1 {
			text = append(text, ',')
		}
		text = append(text, "\n{"...)
		if at := w.encoder.Geometry; at < 0 || rows.Columns[at].IsNull(row) {
			text = append(text, `"type":null`...)
		} else {
			g := rows.Columns[at].Shapes.At(row)
			if err := w.encoder.Check(&g); err != nil {
				return err
			}
			text = w.appendGeometry(text, g)
		}
		text = append(w.encoder.AppendMembers(append(text, ','), rows, row), '}')
	}
	if len(w.vertices.XY) > w.maxVertices {
		return fmt.Errorf("a topology is built in memory, and this one passes the limit of %d vertices: write GeoJSON",
			w.maxVertices)
	}
	binary.LittleEndian.PutUint32(text, uint32(len(text)-4))
	w.buffer = text
	_, err := w.spool.Write(text)
	return err
}

func (w *writer) appendGeometry(dst []byte, g sdo.Geometry) []byte {
	w.box = w.box.Union(g.Box())
	if w.scale != 0 {
		w.g.Set(&g)
		g = w.g
		for i, p := range g.XY {
			g.XY[i] = sdo.Point{X: math.Round(p.X * w.scale), Y: math.Round(p.Y * w.scale)}
		}
	}
	spelling := w.encoder.Writer(g)
	spelling.Arcs = func(dst []byte, from, to int) []byte {
		start := len(w.vertices.XY)
		for i := from; i < max(to, from+2); i++ { // an arc has two positions at least
			at := min(i, to-1)
			if len(g.Z) > 0 && g.Z[at]-g.Z[at] == 0 {
				w.vertices.Z = jsonfeature.AppendAt(w.vertices.Z, len(w.vertices.XY), g.Z[at])
			}
			w.vertices.XY = append(w.vertices.XY, g.XY[at])
		}
		w.paths = append(w.paths, shared.Range{From: start, To: len(w.vertices.XY)})
		return append(dst, '[', gap, ']')
	}
	return spelling.AppendMembers(dst)
}

// height returns that of a vertex, or NaN.
func (w *writer) height(vertex int) float64 {
	if vertex < len(w.vertices.Z) {
		return w.vertices.Z[vertex]
	}
	return math.NaN()
}

// places returns points that are equal where the vertices are, in height too.
func (w *writer) places() []sdo.Point {
	if len(w.vertices.Z) == 0 {
		return w.vertices.XY
	}
	type place struct {
		sdo.Point
		height uint64
	}
	numbers, places := map[place]int{}, make([]sdo.Point, len(w.vertices.XY))
	for i, p := range w.vertices.XY {
		key := place{p, math.Float64bits(w.height(i))}
		if numbers[key] == 0 {
			numbers[key] = i + 1
		}
		places[i].X = float64(numbers[key])
	}
	return places
}

func (w *writer) Close() error {
	if w.done {
		return nil
	}
	defer w.Abort()
	arcs, uses := shared.Cut(w.places(), w.paths, nil)
	out := bufio.NewWriterSize(w.out, 1<<18) // it keeps its first error for Flush
	text := w.head
	if b := w.box; b.MinX <= b.MaxX {
		text = fmt.Appendf(text, `"bbox":[%v,%v,%v,%v],`, b.MinX, b.MinY, b.MaxX, b.MaxY)
	}
	text = jsonfeature.AppendString(append(text, `"objects":{`...), []byte(w.layer))
	_, _ = out.Write(append(text, `:{"type":"GeometryCollection","geometries":[`...))
	if err := w.copyFeatures(out, uses); err != nil {
		return err
	}
	_, _ = out.WriteString("\n]}},\"arcs\":[")
	for i, arc := range arcs {
		text = out.AvailableBuffer()
		if i > 0 {
			text = append(text, ',')
		}
		_, _ = out.Write(w.appendArc(append(text, '\n'), arc))
	}
	_, _ = out.WriteString("\n]}\n")
	return out.Flush()
}

// copyFeatures fills each gap in the spool with the arcs of the next path.
func (w *writer) copyFeatures(out *bufio.Writer, uses []shared.Use) error {
	in, err := w.spool.Rewind()
	for path := 0; err == nil; {
		w.buffer, err = chunks.ReadSized(in, w.buffer[:0])
		for rest, more := w.buffer, err == nil; more; {
			var text []byte
			text, rest, more = bytes.Cut(rest, []byte{gap})
			_, _ = out.Write(text)
			if more {
				text, uses = appendUses(out.AvailableBuffer(), uses, path)
				_, _ = out.Write(text)
				path++
			}
		}
	}
	if err == io.EOF {
		return nil
	}
	return err
}

// appendUses appends the indexes of one path's arcs, and returns the uses that follow.
func appendUses(dst []byte, uses []shared.Use, path int) ([]byte, []shared.Use) {
	for ; len(uses) > 0 && uses[0].Path == path; uses = uses[1:] {
		index := uses[0].Arc
		if uses[0].Reversed {
			index = ^index
		}
		dst = append(decimal.AppendInt(dst, int64(index)), ',')
	}
	return dst[:len(dst)-1], uses
}

func (w *writer) appendArc(dst []byte, arc shared.Range) []byte {
	var last sdo.Point // which a quantized position is a step from
	for i := arc.From; i < arc.To; i++ {
		p := w.vertices.XY[i]
		dst = append(dst, "[,"[min(i-arc.From, 1)], '[')
		dst = decimal.Append(append(decimal.Append(dst, p.X-last.X), ','), p.Y-last.Y)
		if z := w.height(i); !math.IsNaN(z) {
			dst = decimal.Append(append(dst, ','), z)
		}
		dst = append(dst, ']')
		if w.scale != 0 {
			last = p
		}
	}
	return append(dst, ']')
}

func (w *writer) Abort() {
	w.done = true
	w.spool.Discard()
}
