package gpx

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/format/internal/markup"
	"cartouche/format/internal/output"
	"cartouche/internal/decimal"
	"cartouche/sdo"
)

// element is one of the standard's, and whether points and tracks can have it.
type element struct {
	Name         string
	Type         sdo.Type
	point, track bool
}

// standard is in the order that the elements must have.
var standard = [...]element{
	{"ele", sdo.Real, true, false}, {"time", sdo.Instant, true, false}, {"magvar", sdo.Real, true, false},
	{"geoidheight", sdo.Real, true, false}, {"name", sdo.Text, true, true}, {"cmt", sdo.Text, true, true},
	{"desc", sdo.Text, true, true}, {"src", sdo.Text, true, true}, {"sym", sdo.Text, true, false},
	{"number", sdo.Integer, false, true}, {"type", sdo.Text, true, true}, {"fix", sdo.Text, true, false},
	{"sat", sdo.Integer, true, false}, {"hdop", sdo.Real, true, false}, {"vdop", sdo.Real, true, false},
	{"pdop", sdo.Real, true, false}, {"ageofdgpsdata", sdo.Real, true, false}, {"dgpsid", sdo.Integer, true, false},
}

// The extensions are in GDAL's namespace, whose elements it reads as columns.
const header = `<?xml version="1.0" encoding="UTF-8"?>
<gpx version="1.1" creator="Cartouche" xmlns="http://www.topografix.com/GPX/1/1" xmlns:ogr="http://osgeo.org/gdal">
`

// column is how a field is written.
type column struct {
	place      int
	start, end string
}

// layout is the columns of a waypoint or a track.
type layout struct{ standard, extensions []column }

// writer spools the tracks, which must follow all waypoints.
type writer struct {
	out          *bufio.Writer
	tracks       *output.Spool
	geometry     int
	height       int // the place of the field "ele", or -1
	point, track layout
	notices      format.Notices
	rows         int64
	buffer       []byte

	replaced, measures, split, placeless, heights, wide chunks.Once
}

func newWriter(out io.Writer, schema sdo.Schema, options format.WriteOptions) (_ format.Writer, err error) {
	w := &writer{out: bufio.NewWriterSize(out, 1<<16), geometry: schema.Geometry(), notices: options.Notices}
	if w.geometry < 0 {
		return nil, fmt.Errorf("GPX holds points and lines, and these rows have no geometry: write CSV instead")
	}
	w.height = slices.Index(schema.Fields, sdo.Field{Name: "ele", Type: sdo.Real})
	w.point = w.lay(schema, func(e element) bool { return e.point })
	w.track = w.lay(schema, func(e element) bool { return e.track })
	w.point.standard = slices.DeleteFunc(w.point.standard, func(c column) bool { return c.place == w.height })
	if w.tracks, err = output.NewSpool(""); err != nil {
		return nil, err
	}
	w.out.WriteString(header) // errors stay in the buffer until Flush
	return w, nil
}

// lay gives a field a standard element if it has that name and type. An
// extension says its type and, if XML cannot spell it, its column's name.
func (w *writer) lay(schema sdo.Schema, allows func(element) bool) (l layout) {
	for _, e := range standard {
		if place := slices.Index(schema.Fields, sdo.Field{Name: e.Name, Type: e.Type}); place >= 0 && allows(e) {
			l.standard = append(l.standard, column{place, "<" + e.Name + ">", "</" + e.Name + ">"})
		}
	}
	var tags []string
	for _, place := range output.Attributes(schema) {
		if slices.ContainsFunc(l.standard, func(c column) bool { return c.place == place }) {
			continue
		}
		f := schema.Fields[place]
		tag := sdo.UniqueName(xmlName(f.Name), func(tag string) bool { return slices.Contains(tags, tag) })
		attributes := fmt.Sprintf(` type="%s"`, f.Type)
		if tag != f.Name {
			attributes += fmt.Sprintf(` column="%s"`, w.escape(nil, []byte(f.Name)))
		}
		tags = append(tags, tag)
		l.extensions = append(l.extensions, column{place, "<ogr:" + tag + attributes + ">", "</ogr:" + tag + ">"})
	}
	return l
}

func xmlName(name string) string {
	name = strings.Map(func(r rune) rune {
		if r >= '0' && r <= '9' || r|0x20 >= 'a' && r|0x20 <= 'z' {
			return r
		}
		return '_'
	}, name)
	if name == "" || name[0] <= '9' {
		return "_" + name
	}
	return name
}

func (w *writer) escape(dst, text []byte) []byte {
	dst, replaced := markup.Escape(dst, text)
	w.replaced.Raise(replaced)
	return dst
}

func (w *writer) Write(rows *sdo.Batch) error {
	for row := range rows.Len() {
		w.rows++
		g := rows.Columns[w.geometry].Shapes.At(row)
		if err := output.CheckLonLat("GPX", g.XY); err != nil {
			return err
		}
		w.measures.Raise(g.Dims().HasM())
		w.placeless.Raise(g.IsEmpty())
		dst, vertex, records := w.buffer[:0], 0, 0
		for kind, path := range g.Paths() {
			switch kind {
			case sdo.KindPoint:
				if err := w.waypoint(&g, vertex, rows, row); err != nil {
					return err
				}
				records++
			case sdo.KindLineString:
				if len(dst) == 0 {
					dst, records = w.appendValues(append(dst, "<trk>"...), &w.track, rows, row), records+1
				}
				dst = append(dst, "\n<trkseg>\n"...)
				for i := range path {
					dst = append(appendPosition(append(dst, "<trkpt"...), path[i], heightAt(&g, vertex+i)), "</trkpt>\n"...)
				}
				dst = append(dst, "</trkseg>"...)
			default:
				return fmt.Errorf(
					"row %d: GPX holds points and lines, but no polygons: write KML, GeoJSON or a GeoPackage instead",
					w.rows)
			}
			vertex += len(path)
		}
		w.split.Raise(records > 1)
		if records == 0 {
			dst = w.appendValues(append(dst, "<trk>"...), &w.track, rows, row)
		}
		if len(dst) > 0 {
			w.buffer = append(dst, "</trk>\n"...)
			if _, err := w.tracks.Write(w.buffer); err != nil {
				return err
			}
		}
	}
	return nil
}

func heightAt(g *sdo.Geometry, vertex int) float64 {
	if len(g.Z) == 0 {
		return math.NaN()
	}
	return g.Z[vertex]
}

func (w *writer) waypoint(g *sdo.Geometry, vertex int, rows *sdo.Batch, row int) error {
	height := heightAt(g, vertex)
	if w.height >= 0 && !rows.Columns[w.height].IsNull(row) {
		given := rows.Columns[w.height].Reals[row]
		w.heights.Raise(!math.IsNaN(height) && height != given)
		height = given
	}
	dst := appendPosition(append(w.out.AvailableBuffer(), "<wpt"...), g.XY[vertex], height)
	_, err := w.out.Write(append(w.appendValues(dst, &w.point, rows, row), "</wpt>\n"...))
	return err
}

// appendPosition ends a point's start tag, and gives its height.
func appendPosition(dst []byte, p sdo.Point, height float64) []byte {
	if p.X > 180 { // the standard's longitudes stop there
		p.X -= 360
	}
	dst = append(appendDecimal(append(appendDecimal(append(dst, ` lat="`...), p.Y), `" lon="`...), p.X), `">`...)
	if math.IsNaN(height) {
		return dst
	}
	return append(appendDecimal(append(dst, "<ele>"...), height), "</ele>"...)
}

// appendDecimal never writes an exponent, which xsd:decimal lacks.
func appendDecimal(dst []byte, v float64) []byte {
	if math.Abs(v) < 1e-6 {
		return strconv.AppendFloat(dst, v, 'f', -1, 64)
	}
	return decimal.Append(dst, v)
}

func (w *writer) appendValues(dst []byte, l *layout, rows *sdo.Batch, row int) []byte {
	each := func(columns []column) {
		for _, c := range columns {
			switch values := &rows.Columns[c.place]; {
			case values.IsNull(row):
			case values.Type == sdo.Text, values.Type == sdo.JSON:
				dst = append(w.escape(append(dst, c.start...), values.BytesAt(row)), c.end...)
			default:
				w.wide.Raise(values.Type == sdo.Integer && int64(int32(values.Ints[row])) != values.Ints[row])
				dst = append(values.AppendText(append(dst, c.start...), row), c.end...)
			}
		}
	}
	each(l.standard)
	if len(l.extensions) > 0 {
		dst = append(dst, "<extensions>"...)
		each(l.extensions)
		dst = append(dst, "</extensions>"...)
	}
	return dst
}

func (w *writer) Abort() { w.tracks.Discard() }

func (w *writer) Close() error {
	defer w.Abort()
	w.replaced.Give(w.notices, markup.Replaced)
	w.measures.Give(w.notices, "GPX has no measures: M is left out")
	w.split.Give(w.notices,
		"GPX has no multi-points or collections: each point is a waypoint of its own, with the row's values")
	w.placeless.Give(w.notices, "rows with a null or empty geometry are written as tracks with no points")
	w.heights.Give(w.notices, `a waypoint has one height: where the column "ele" and Z differ, Z is left out`)
	w.wide.Give(w.notices,
		"some integers need more than 32 bits: they are written whole, but GDAL does not read them so from GPX")
	if err := w.tracks.CopyTo(w.out); err != nil {
		return err
	}
	w.out.WriteString("</gpx>\n")
	return w.out.Flush()
}
