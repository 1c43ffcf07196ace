package jsonfeature

import (
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"cartouche/format"
	"cartouche/format/internal/cell"
	"cartouche/internal/decimal"
	"cartouche/sdo"
)

// Encoder spells the parts of features. It is safe for concurrent use.
type Encoder struct {
	// ID and Geometry are the places of those fields, or -1.
	ID, Geometry int
	keys         [][]byte // for each field, what goes before its value

	// These are for a file. Without them nothing is dropped: see geojson.Codec.
	name                    string
	droppedM, droppedNumber func()
}

// NewEncoder returns an encoder that keeps measures, and numbers that JSON lacks.
func NewEncoder(schema sdo.Schema) *Encoder {
	e := &Encoder{ID: schema.Index(sdo.GIDField), Geometry: schema.Geometry(), keys: make([][]byte, len(schema.Fields))}
	var comma []byte
	for i, field := range schema.Fields {
		if i != e.Geometry {
			e.keys[i], comma = append(AppendString(comma, []byte(field.Name)), ':'), []byte(",")
		}
	}
	return e
}

// NewFileEncoder returns an encoder that writes only what the named format allows, and says what it drops.
func NewFileEncoder(schema sdo.Schema, name string, notices format.Notices) *Encoder {
	var turn sync.Mutex
	once := func(message string) func() {
		return sync.OnceFunc(func() {
			turn.Lock()
			defer turn.Unlock()
			notices.Notify(message)
		})
	}
	e := NewEncoder(schema)
	e.name = name
	e.droppedM = once(name + " has no measures, so M values are left out")
	e.droppedNumber = once("JSON has no NaN or infinity, so they are written as null")
	return e
}

// Check refuses a geometry that a file cannot hold, and gives notice of measures.
func (e *Encoder) Check(g *sdo.Geometry) error {
	if err := g.CheckFinite(); err != nil {
		return fmt.Errorf("%s cannot hold a geometry whose %w", e.name, err)
	} else if len(g.M) > 0 {
		e.droppedM()
	}
	return nil
}

// AppendMembers appends a row's id, if it has one, and its properties.
func (e *Encoder) AppendMembers(dst []byte, rows *sdo.Batch, row int) []byte {
	if e.ID >= 0 && !rows.Columns[e.ID].IsNull(row) {
		dst = append(e.appendValue(append(dst, `"id":`...), &rows.Columns[e.ID], row), ',')
	}
	return e.AppendProperties(append(dst, `"properties":`...), rows, row)
}

// AppendProperties appends the object that holds a row's properties.
func (e *Encoder) AppendProperties(dst []byte, rows *sdo.Batch, row int) []byte {
	dst = append(dst, '{')
	for i, key := range e.keys {
		if i != e.Geometry {
			dst = e.appendValue(append(dst, key...), &rows.Columns[i], row)
		}
	}
	return append(dst, '}')
}

func (e *Encoder) appendValue(dst []byte, c *sdo.Column, row int) []byte {
	if c.IsNull(row) {
		return append(dst, "null"...)
	}
	switch c.Type {
	case sdo.Integer, sdo.Boolean:
		return c.AppendText(dst, row)
	case sdo.Real:
		if v := c.Reals[row]; !isFinite(v) && e.droppedNumber == nil {
			return strconv.AppendQuote(dst, strings.NewReplacer("+", "", "Inf", "Infinity").Replace(fmt.Sprint(v)))
		} else if !isFinite(v) {
			e.droppedNumber()
			return append(dst, "null"...)
		}
		return cell.AppendReal(dst, c.Reals[row])
	case sdo.Decimal:
		if sdo.IsFiniteDecimal(c.BytesAt(row)) {
			return append(dst, c.BytesAt(row)...)
		}
	case sdo.JSON: // on one line; plain SQL can have stored what is not JSON
		if out, err := jsontext.AppendFormat(dst, c.BytesAt(row),
			jsontext.AllowDuplicateNames(e.droppedM != nil)); err == nil {
			return out
		}
		fallthrough
	case sdo.Text:
		return AppendString(dst, c.BytesAt(row))
	case sdo.Binary:
		return append(c.AppendText(append(dst, `"\`...), row), '"') // the text starts with a backslash
	}
	return append(c.AppendText(append(dst, '"'), row), '"')
}

func isFinite(v float64) bool { return v-v == 0 }

// AppendString appends text in quotes.
func AppendString(dst, text []byte) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // bytes that are not UTF-8 become U+FFFD
	return dst
}

// GeometryWriter spells one geometry.
type GeometryWriter struct {
	sdo.Geometry
	// Measures says to write M as a fourth number.
	Measures bool
	// Arcs, if it is set, appends what stands for the line string or ring of these vertices.
	Arcs func(dst []byte, from, to int) []byte

	element, vertex int
}

// Writer returns a writer of one geometry.
func (e *Encoder) Writer(g sdo.Geometry) GeometryWriter {
	return GeometryWriter{Geometry: g, Measures: e.droppedM == nil}
}

// Append appends the geometry's object.
func (w *GeometryWriter) Append(dst []byte) []byte {
	return append(w.AppendMembers(append(dst, '{')), '}')
}

// AppendMembers is Append without the braces.
func (w *GeometryWriter) AppendMembers(dst []byte) []byte {
	kind := w.Elements[w.element].Kind
	dst = append(append(dst, `"type":"`...), kind.String()...)
	switch {
	case kind == sdo.KindCollection:
		dst = append(dst, `","geometries":`...)
	case w.Arcs != nil && kind != sdo.KindPoint && kind != sdo.KindMultiPoint:
		dst = append(dst, `","arcs":`...)
	default:
		dst = append(dst, `","coordinates":`...)
	}
	return w.body(dst)
}

func (w *GeometryWriter) body(dst []byte) []byte {
	e := w.Elements[w.element]
	switch {
	case e.Kind == sdo.KindPoint && e.N > 0:
		w.element++
		return w.position(dst)
	case e.Kind == sdo.KindPolygon && (e.N > 0 || w.isHole(w.element+1)):
		for dst = w.path(append(dst, '[')); w.isHole(w.element); {
			dst = w.path(append(dst, ','))
		}
		return append(dst, ']')
	case !e.Kind.IsGroup() || e.N == 0:
		return w.path(dst)
	}
	w.element++
	for i := range e.N {
		dst = append(dst, "[,"[min(i, 1)])
		if e.Kind == sdo.KindCollection {
			dst = w.Append(dst)
		} else {
			dst = w.body(dst)
		}
	}
	return append(dst, ']')
}

func (w *GeometryWriter) isHole(element int) bool {
	return element < len(w.Elements) && w.Elements[element].Kind == sdo.KindHole
}

func (w *GeometryWriter) path(dst []byte) []byte {
	if n := int(w.Elements[w.element].N); w.Arcs != nil && n > 0 {
		w.element, w.vertex = w.element+1, w.vertex+n
		return w.Arcs(dst, w.vertex-n, w.vertex)
	}
	dst = append(dst, '[')
	for i := range w.Elements[w.element].N {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = w.position(dst)
	}
	w.element++
	return append(dst, ']')
}

func (w *GeometryWriter) position(dst []byte) []byte {
	i := w.vertex
	w.vertex++
	dst = decimal.Append(append(dst, '['), w.XY[i].X)
	dst = decimal.Append(append(dst, ','), w.XY[i].Y)
	measured := w.Measures && len(w.M) > 0 && isFinite(w.M[i])
	if len(w.Z) > 0 && isFinite(w.Z[i]) {
		dst = decimal.Append(append(dst, ','), w.Z[i])
	} else if measured {
		dst = append(dst, ",null"...)
	}
	if measured {
		dst = decimal.Append(append(dst, ','), w.M[i])
	}
	return append(dst, ']')
}
