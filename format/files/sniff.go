package files

import (
	"bytes"
	"io"
	"os"

	"cartouche/format"
	"cartouche/format/csv"
	"cartouche/format/dxf"
	"cartouche/format/esrijson"
	"cartouche/format/flatgeobuf"
	"cartouche/format/geojson"
	"cartouche/format/geopackage"
	"cartouche/format/geoparquet"
	"cartouche/format/gpx"
	"cartouche/format/internal/stream"
	"cartouche/format/kml"
	"cartouche/format/topojson"
	"cartouche/format/xlsx"
)

func readHead(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, 512))
}

func isGzip(head []byte) bool { return bytes.HasPrefix(head, []byte("\x1f\x8b\x08")) }
func isZip(head []byte) bool  { return bytes.HasPrefix(head, []byte("PK\x03\x04")) }

// isZipped reports whether the files of a format are zip archives themselves.
func isZipped(f *format.Format) bool { return f == &kml.KMZ || f == &xlsx.Format }

// dialectOf tells the formats that share the extension .json, and returns any other as it is.
func dialectOf(f *format.Format, path string) *format.Format {
	if f != &geojson.Format && f != &geojson.Lines {
		return f
	}
	text, err := stream.Open(path, "")
	if err != nil {
		return f // its reader meets the same error
	}
	defer text.Close()
	switch {
	case text.More() != nil:
	case topojson.Recognize(text.Data):
		return &topojson.Format
	case esrijson.Recognize(text.Data):
		return &esrijson.Format
	}
	return f
}

// sniff tells the format of a file that has no known extension, or returns nil.
func sniff(head []byte) *format.Format {
	text := bytes.TrimSpace(bytes.TrimPrefix(head, []byte(stream.BOM)))
	starts := func(s string) bool { return bytes.HasPrefix(text, []byte(s)) }
	has := func(s string) bool { return bytes.Contains(text, []byte(s)) }
	switch {
	case starts("SQLite format 3\x00"):
		return &geopackage.Format
	case starts("fgb\x03"):
		return &flatgeobuf.Format
	case starts("PAR1\x15"):
		return &geoparquet.Format
	case starts("{") && has(`"FeatureCollection"`):
		return &geojson.Format
	case starts("{") || starts("[") || starts("\x1e"):
		return &geojson.Lines
	case starts("<") && has("<kml"):
		return &kml.Format
	case starts("<") && has("<gpx"):
		return &gpx.Format
	case (starts("0") || starts("999")) && has("\nSECTION"):
		return &dxf.Format
	case starts("\xff\xfe") || starts("\xfe\xff") || !starts("<") && !has("\x00"):
		return &csv.Format
	}
	return nil
}
