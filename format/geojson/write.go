package geojson

import (
	"io"
	"strings"

	"cartouche/format"
	"cartouche/format/internal/jsonfeature"
	"cartouche/format/internal/stream"
	"cartouche/internal/option"
	"cartouche/sdo"
)

// encoder spells features. It is safe for concurrent use.
type encoder struct {
	*jsonfeature.Encoder
	opening, closing string
}

func newWriter(w io.Writer, schema sdo.Schema, asLines bool, options format.WriteOptions) (format.Writer, error) {
	if name := strings.ToLower(options.Encoding); name != "" &&
		!strings.HasSuffix(strings.ReplaceAll(name, "-", ""), "utf8") {
		return nil, option.Errorf("GeoJSON is always UTF-8: leave out --output-encoding %s", options.Encoding)
	}
	e := &encoder{Encoder: jsonfeature.NewFileEncoder(schema, "GeoJSON", options.Notices)}
	crs, layout := jsonfeature.CRSMember(schema), stream.Layout{Rows: e.appendRows}
	if !asLines {
		e.opening, e.closing = ",\n"+`{"type":"Feature",`, "}"
		layout.Head, layout.Joint, layout.Tail = []byte(`{"type":"FeatureCollection",`+crs+`"features":[`), 1,
			[]byte("\n]}\n")
		return stream.NewWriter(w, layout, "")
	}
	switch {
	case crs == "" || schema.CRS == "":
	case jsonfeature.HasCode(schema.CRS):
		options.Notify("each line names " + schema.CRS +
			", but other programs take line-delimited GeoJSON for longitude and latitude")
	default:
		crs = `"crs":null,`
		options.Notify("a line of GeoJSON can name a system only by a code, so these coordinates are written with none; " +
			"other programs will take them for longitude and latitude")
	}
	e.opening, e.closing = `{"type":"Feature",`+crs, "}\n"
	return stream.NewWriter(w, layout, "")
}

func (e *encoder) appendRows(dst []byte, rows *sdo.Batch) ([]byte, error) {
	for row := range rows.Len() {
		if e.Geometry >= 0 {
			g := rows.Columns[e.Geometry].Shapes.At(row)
			if err := e.Check(&g); err != nil {
				return dst, err
			}
		}
		dst = e.appendRow(dst, rows, row)
	}
	return dst, nil
}

func (e *encoder) appendRow(dst []byte, rows *sdo.Batch, row int) []byte {
	dst = e.AppendMembers(append(dst, e.opening...), rows, row)
	dst = append(dst, `,"geometry":`...)
	if e.Geometry < 0 || rows.Columns[e.Geometry].IsNull(row) {
		dst = append(dst, "null"...)
	} else {
		w := e.Writer(rows.Columns[e.Geometry].Shapes.At(row))
		dst = w.Append(dst)
	}
	return append(dst, e.closing...)
}
