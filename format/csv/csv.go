// Package csv reads and writes delimited text, as spreadsheets, databases and
// people save it.
//
// The reader finds the separator, the header and the geometry columns, and takes
// each column's type from the whole file. The writer gives the geometry as WKT,
// and marks text so that the reader gets back what was written.
package csv

import (
	"context"
	"io"

	"cartouche/format"
	"cartouche/sdo"
)

// Format writes commas, and reads whichever separator a file has.
var Format = format.Format{
	Name: "csv", Extensions: []string{".csv"}, NoCRS: true, Sheet: true, Delimited: true,
	Open: func(ctx context.Context, path string, options format.ReadOptions) (format.Source, error) {
		return open(ctx, path, ',', options)
	},
	NewWriter: func(w io.Writer, schema sdo.Schema, options format.WriteOptions) (format.Writer, error) {
		return newWriter(w, schema, ',', options)
	},
}

// TSV is Format with tabs.
var TSV = format.Format{
	Name: "tsv", Extensions: []string{".tsv", ".tab"}, NoCRS: true, Sheet: true, Delimited: true,
	Open: func(ctx context.Context, path string, options format.ReadOptions) (format.Source, error) {
		return open(ctx, path, '\t', options)
	},
	NewWriter: func(w io.Writer, schema sdo.Schema, options format.WriteOptions) (format.Writer, error) {
		return newWriter(w, schema, '\t', options)
	},
}

// guard goes before text that a spreadsheet would run as a formula.
const guard = '\''

// needsGuard also holds for text that is already guarded, so that taking one
// guard off always restores the text.
func needsGuard(text []byte) bool {
	for _, c := range text {
		if c != guard {
			return c == '=' || c == '+' || c == '-' || c == '@' || c == '\t' || c == '\r'
		}
	}
	return false
}
