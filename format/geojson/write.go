package geojson

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"cartouche/format"
	"cartouche/format/internal/cell"
	"cartouche/format/internal/stream"
	"cartouche/internal/decimal"
	"cartouche/sdo"
)

// encoder spells features. It is safe for concurrent use.
type encoder struct {
	opening, closing string
	keys             [][]byte // for each field, what goes before its value
	id, geometry     int

	// Without these it drops nothing: see Codec.
	droppedM, droppedNumber func()
}

func newEncoder(schema sdo.Schema) *encoder {
	e := &encoder{id: schema.Index(sdo.GIDField), geometry: schema.Geometry(), keys: make([][]byte, len(schema.Fields))}
	var comma []byte
	for i, field := range schema.Fields {
		if i != e.geometry {
			e.keys[i], comma = append(appendString(comma, []byte(field.Name)), ':'), []byte(",")
		}
	}
	return e
}

func newWriter(w io.Writer, schema sdo.Schema, asLines bool, options format.WriteOptions) (format.Writer, error) {
	if name := strings.ToLower(options.Encoding); name != "" && !strings.HasSuffix(strings.ReplaceAll(name, "-", ""), "utf8") {
		return nil, fmt.Errorf("GeoJSON is always UTF-8: leave out --output-encoding %s", options.Encoding)
	}
	var turn sync.Mutex
	once := func(message string) func() {
		return sync.OnceFunc(func() { turn.Lock(); defer turn.Unlock(); options.Notify(message) })
	}
	e := newEncoder(schema)
	e.droppedM = once("GeoJSON has no measures, so M values are left out")
	e.droppedNumber = once("JSON has no NaN or infinity, so they are written as null")

	var crs string
	authority, code, _ := strings.Cut(schema.CRS, ":")
	_, err := strconv.Atoi(code)
	switch {
	case schema.CRS == wgs84 || err != nil && e.geometry < 0:
	case err == nil:
		crs = crsMember("urn:ogc:def:crs:" + authority + "::" + code)
	case schema.CRS == "":
		crs = `"crs":null,`
	case asLines:
		crs = `"crs":null,`
		options.Notify("a line of GeoJSON can name a system only by a code, so these coordinates are written with none; other programs will take them for longitude and latitude")
	default:
		crs = crsMember(schema.CRS)
	}
	layout := stream.Layout{Rows: e.appendRows}
	if asLines {
		e.opening, e.closing = `{"type":"Feature",`+crs, "}\n"
		if err == nil && crs != "" {
			options.Notify("each line names " + schema.CRS + ", but other programs take line-delimited GeoJSON for longitude and latitude")
		}
	} else {
		e.opening, e.closing = ",\n"+`{"type":"Feature",`, "}"
		layout.Head, layout.Joint, layout.Tail = []byte(`{"type":"FeatureCollection",`+crs+`"features":[`), 1, []byte("\n]}\n")
	}
	return stream.NewWriter(w, layout, "")
}

// crsMember names a system as GeoJSON did before RFC 7946. GDAL takes a whole definition for a name.
func crsMember(name string) string {
	return `"crs":{"type":"name","properties":{"name":` + string(appendString(nil, []byte(name))) + "}},"
}

func (e *encoder) appendRows(dst []byte, rows *sdo.Batch) ([]byte, error) {
	for row := range rows.Len() {
		if e.geometry >= 0 {
			g := rows.Columns[e.geometry].Shapes.At(row)
			if err := g.CheckFinite(); err != nil {
				return dst, fmt.Errorf("GeoJSON cannot hold a geometry whose %w", err)
			} else if len(g.M) > 0 {
				e.droppedM()
			}
		}
		dst = e.appendRow(dst, rows, row)
	}
	return dst, nil
}

func (e *encoder) appendRow(dst []byte, rows *sdo.Batch, row int) []byte {
	dst = append(dst, e.opening...)
	if e.id >= 0 && !rows.Columns[e.id].IsNull(row) {
		dst = append(e.appendValue(append(dst, `"id":`...), &rows.Columns[e.id], row), ',')
	}
	dst = e.appendProperties(append(dst, `"properties":`...), rows, row)
	if dst = append(dst, `,"geometry":`...); e.geometry < 0 || rows.Columns[e.geometry].IsNull(row) {
		dst = append(dst, "null"...)
	} else {
		w := geometryWriter{Geometry: rows.Columns[e.geometry].Shapes.At(row), measures: e.droppedM == nil}
		dst = w.object(dst)
	}
	return append(dst, e.closing...)
}

func (e *encoder) appendProperties(dst []byte, rows *sdo.Batch, row int) []byte {
	dst = append(dst, '{')
	for i, key := range e.keys {
		if i != e.geometry {
			dst = e.appendValue(append(dst, key...), &rows.Columns[i], row)
		}
	}
	return append(dst, '}')
}

func (e *encoder) appendValue(dst []byte, c *sdo.Column, row int) []byte {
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
		if out, err := jsontext.AppendFormat(dst, c.BytesAt(row), jsontext.AllowDuplicateNames(e.droppedM != nil)); err == nil {
			return out
		}
		fallthrough
	case sdo.Text:
		return appendString(dst, c.BytesAt(row))
	case sdo.Binary:
		return append(c.AppendText(append(dst, `"\`...), row), '"') // the text starts with a backslash
	}
	return append(c.AppendText(append(dst, '"'), row), '"')
}

func isFinite(v float64) bool { return v-v == 0 }

func appendString(dst, text []byte) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // bytes that are not UTF-8 become U+FFFD
	return dst
}

type geometryWriter struct {
	sdo.Geometry
	element, vertex int
	measures        bool
}

func (w *geometryWriter) object(dst []byte) []byte {
	kind := w.Elements[w.element].Kind
	if dst = append(append(dst, `{"type":"`...), kind.String()...); kind == sdo.KindCollection {
		dst = append(dst, `","geometries":`...)
	} else {
		dst = append(dst, `","coordinates":`...)
	}
	return append(w.body(dst), '}')
}

func (w *geometryWriter) body(dst []byte) []byte {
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
		if dst = append(dst, "[,"[min(i, 1)]); e.Kind == sdo.KindCollection {
			dst = w.object(dst)
		} else {
			dst = w.body(dst)
		}
	}
	return append(dst, ']')
}

func (w *geometryWriter) isHole(element int) bool {
	return element < len(w.Elements) && w.Elements[element].Kind == sdo.KindHole
}

func (w *geometryWriter) path(dst []byte) []byte {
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

func (w *geometryWriter) position(dst []byte) []byte {
	i := w.vertex
	w.vertex++
	dst = decimal.Append(append(dst, '['), w.XY[i].X)
	dst = decimal.Append(append(dst, ','), w.XY[i].Y)
	measured := w.measures && len(w.M) > 0 && isFinite(w.M[i])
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
