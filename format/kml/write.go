package kml

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"cartouche/format"
	"cartouche/format/internal/cell"
	"cartouche/format/internal/chunks"
	"cartouche/format/internal/markup"
	"cartouche/format/internal/output"
	"cartouche/internal/decimal"
	"cartouche/sdo"
)

// idPrefix makes an XML id of a feature's.
const idPrefix = sdo.GIDField + "."

// writer spools the placemarks, since the type that the schema before them gives
// an integer depends on its values.
type writer struct {
	out     io.Writer
	zipped  bool
	schema  sdo.Schema
	options format.WriteOptions
	spool   *output.Spool
	columns []column
	id      int // the place of the feature's id, or -1
	name    int // the place of the field for <name>, or -1
	buffer  []byte

	replaced, measures chunks.Once
}

type column struct {
	place int
	name  []byte // escaped
	wide  atomic.Bool
}

func newPlainWriter(out io.Writer, schema sdo.Schema, options format.WriteOptions) (format.Writer, error) {
	return newWriter(&writer{out: out, schema: schema, options: options})
}

func newZippedWriter(out io.Writer, schema sdo.Schema, options format.WriteOptions) (format.Writer, error) {
	return newWriter(&writer{out: out, schema: schema, options: options, zipped: true})
}

func newWriter(w *writer) (_ format.Writer, err error) {
	fields := w.schema.Fields
	w.id = slices.Index(fields, sdo.Field{Name: sdo.GIDField, Type: sdo.Integer})
	exact := slices.Index(fields, sdo.Field{Name: "name", Type: sdo.Text})
	w.name = slices.IndexFunc(fields, func(f sdo.Field) bool {
		return f.Type == sdo.Text && strings.EqualFold(f.Name, "name")
	})
	if slices.ContainsFunc(fields,
		func(f sdo.Field) bool { return f.Name != "name" && strings.EqualFold(f.Name, "name") }) {
		exact = -1 // a reader could not tell whose <name> is
	}
	for _, place := range output.Attributes(w.schema) {
		if place != exact {
			w.columns = append(w.columns, column{place: place, name: w.escape(nil, []byte(fields[place].Name))})
		}
	}
	if w.spool, err = output.NewSpool(""); err != nil {
		return nil, err
	}
	return w, nil
}

func (w *writer) escape(dst, text []byte) []byte {
	dst, replaced := markup.Escape(dst, text)
	w.replaced.Raise(replaced)
	return dst
}

func (w *writer) Write(rows *sdo.Batch) (err error) {
	if w.buffer, err = w.Encode(w.buffer[:0], rows); err != nil {
		return err
	}
	return w.WriteEncoded(w.buffer)
}

func (w *writer) WriteEncoded(encoded []byte) error {
	_, err := w.spool.Write(encoded)
	return err
}

func (w *writer) Encode(dst []byte, rows *sdo.Batch) ([]byte, error) {
	shapes := w.schema.Geometry()
	for row := range rows.Len() {
		dst = append(dst, "<Placemark"...)
		if w.id >= 0 && !rows.Columns[w.id].IsNull(row) {
			dst = append(rows.Columns[w.id].AppendText(append(dst, ` id="`+idPrefix...), row), '"')
		}
		dst = append(dst, '>')
		if w.name >= 0 && !rows.Columns[w.name].IsNull(row) {
			dst = append(w.escape(append(dst, "<name>"...), rows.Columns[w.name].BytesAt(row)), "</name>"...)
		}
		if len(w.columns) > 0 {
			dst = append(w.appendData(append(dst, `<ExtendedData><SchemaData schemaUrl="#fields">`...), rows, row),
				"</SchemaData></ExtendedData>"...)
		}
		if shapes >= 0 {
			if g := rows.Columns[shapes].Shapes.At(row); !g.IsNull() {
				if err := output.CheckLonLat("KML", g.XY); err != nil {
					return dst, err
				}
				w.measures.Raise(g.Dims().HasM())
				dst = appendGeometry(dst, &g)
			}
		}
		dst = append(dst, "</Placemark>\n"...)
	}
	return dst, nil
}

func (w *writer) appendData(dst []byte, rows *sdo.Batch, row int) []byte {
	for i := range w.columns {
		c := &w.columns[i]
		values := &rows.Columns[c.place]
		if values.IsNull(row) {
			continue
		}
		dst = append(append(append(dst, `<SimpleData name="`...), c.name...), `">`...)
		switch values.Type {
		case sdo.Text, sdo.JSON:
			dst = w.escape(dst, values.BytesAt(row))
		case sdo.Boolean:
			dst = decimal.AppendInt(dst, values.Ints[row])
		default:
			dst = values.AppendText(dst, row)
			if values.Type == sdo.Integer && int64(int32(values.Ints[row])) != values.Ints[row] {
				c.wide.Store(true)
			} else if values.Type == sdo.Decimal && !cell.FitsReal(values.BytesAt(row)) {
				c.wide.Store(true)
			}
		}
		dst = append(dst, "</SimpleData>"...)
	}
	return dst
}

// appendGeometry takes the first geometry off g, which is a view of its own.
func appendGeometry(dst []byte, g *sdo.Geometry) []byte {
	switch head := g.Elements[0]; head.Kind {
	case sdo.KindPoint:
		return append(appendCoordinates(append(dst, "<Point>"...), g), "</Point>"...)
	case sdo.KindLineString:
		return append(appendCoordinates(append(dst, "<LineString>"...), g), "</LineString>"...)
	case sdo.KindPolygon:
		holes := g.Holes(0)
		if head.N == 0 && holes == 0 {
			g.Elements = g.Elements[1:]
			return append(dst, "<Polygon/>"...)
		}
		dst = append(appendCoordinates(append(dst, "<Polygon><outerBoundaryIs><LinearRing>"...), g),
			"</LinearRing></outerBoundaryIs>"...)
		for range holes {
			dst = append(appendCoordinates(append(dst, "<innerBoundaryIs><LinearRing>"...), g),
				"</LinearRing></innerBoundaryIs>"...)
		}
		return append(dst, "</Polygon>"...)
	default:
		dst, g.Elements = append(dst, "<MultiGeometry>"...), g.Elements[1:]
		for range head.N {
			dst = appendGeometry(dst, g)
		}
		return append(dst, "</MultiGeometry>"...)
	}
}

func appendCoordinates(dst []byte, g *sdo.Geometry) []byte {
	n := int(g.Elements[0].N)
	dst = append(dst, "<coordinates>"...)
	for i, p := range g.XY[:n] {
		if i > 0 {
			dst = append(dst, ' ')
		}
		dst = decimal.Append(append(decimal.Append(dst, p.X), ','), p.Y)
		if i < len(g.Z) && !math.IsNaN(g.Z[i]) {
			dst = decimal.Append(append(dst, ','), g.Z[i])
		}
	}
	g.Elements, g.XY, g.Z = g.Elements[1:], g.XY[n:], g.Z[min(n, len(g.Z)):]
	return append(dst, "</coordinates>"...)
}

func (w *writer) Abort() { w.spool.Discard() }

func (w *writer) Close() error {
	defer w.Abort()
	if !w.zipped {
		return w.document(w.out)
	}
	archive := output.NewZip(w.out)
	member, err := archive.Add("doc.kml")
	if err == nil {
		err = w.document(member)
	}
	if err != nil {
		return err
	}
	return archive.Close()
}

func (w *writer) document(out io.Writer) error {
	name := w.escape(nil, []byte(cmp.Or(w.options.Layer, "layer")))
	head := []byte(
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<kml xmlns=\"http://www.opengis.net/kml/2.2\">\n<Document>\n")
	head = fmt.Appendf(head, "<name>%[1]s</name>\n<Schema name=\"%[1]s\" id=\"fields\">\n", name)
	var asText []string
	for i := range w.columns {
		c := &w.columns[i]
		f := w.schema.Fields[c.place]
		kind := [...]string{sdo.Text: "string", sdo.Integer: "int", sdo.Real: "double", sdo.Boolean: "bool",
			sdo.Date:      "xsd:date",
			sdo.Timestamp: "xsd:dateTime", sdo.Instant: "xsd:dateTime", sdo.JSON: "json", sdo.Binary: "string",
			sdo.Shape:   "string",
			sdo.Decimal: "double", sdo.WKB: "string"}[f.Type]
		if c.wide.Load() {
			kind = map[sdo.Type]string{sdo.Integer: "xsd:long", sdo.Decimal: "xsd:decimal"}[f.Type]
		}
		if c.wide.Load() || f.Type > sdo.Boolean && f.Type != sdo.Decimal {
			asText = append(asText, f.Name)
		}
		head = fmt.Appendf(head, "<SimpleField name=\"%s\" type=\"%s\"/>\n", c.name, kind)
	}
	output.Name(w.options.Notices,
		"KML has types only for text, truth values, reals and 32-bit integers, so other programs read these as text",
		asText)
	w.replaced.Give(w.options.Notices, markup.Replaced)
	w.measures.Give(w.options.Notices, "KML has no measures: M is left out")
	if _, err := out.Write(append(head, "</Schema>\n"...)); err != nil {
		return err
	}
	if err := w.spool.CopyTo(out); err != nil {
		return err
	}
	_, err := io.WriteString(out, "</Document>\n</kml>\n")
	return err
}
