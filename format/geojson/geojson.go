// Package geojson reads and writes GeoJSON (RFC 7946): a FeatureCollection, a
// lone Feature or geometry, one feature a line, or an RFC 8142 sequence.
//
// The reader tells these apart by their content, and takes each property's type
// from the whole file.
package geojson

import (
	"context"
	"io"

	"cartouche/format"
	"cartouche/sdo"
)

// Format writes a FeatureCollection.
var Format = format.Format{
	Name: "geojson", Extensions: []string{".geojson", ".json"}, LonLat: true,
	Open: func(ctx context.Context, path string, options format.ReadOptions) (format.Source, error) {
		return open(ctx, path, false, options)
	},
	NewWriter: func(w io.Writer, schema sdo.Schema, options format.WriteOptions) (format.Writer, error) {
		return newWriter(w, schema, false, options)
	},
}

// Lines writes one feature a line.
var Lines = format.Format{
	Name: "geojsonl", Extensions: []string{".geojsonl", ".geojsons", ".geojsonseq", ".ndjson", ".jsonl"}, LonLat: true,
	Open: func(ctx context.Context, path string, options format.ReadOptions) (format.Source, error) {
		return open(ctx, path, true, options)
	},
	NewWriter: func(w io.Writer, schema sdo.Schema, options format.WriteOptions) (format.Writer, error) {
		return newWriter(w, schema, true, options)
	},
}
