// Package format is the contract between file formats and the rest of
// Cartouche. Each subpackage implements one format, and format/files picks the
// one that a path needs.
package format

import (
	"context"
	"io"

	"cartouche/internal/option"
	"cartouche/nls"
	"cartouche/sdo"
)

// Limits on input, far above real data. Readers refuse what passes them.
const (
	MaxRecordBytes   = 1 << 30
	MaxFields        = 1500
	MaxUnzippedBytes = 256 << 30
)

// Format is one file format. What it cannot do is nil.
type Format struct {
	Name       string   // as --format takes it
	Extensions []string // lower case, with the dot; the first is the usual one
	// LonLat says that the format holds only longitude and latitude on WGS 84.
	LonLat bool
	// NoCRS says that the format has no place for a coordinate system.
	NoCRS bool
	// MoreLayers says that Open takes names that Layers does not list.
	MoreLayers bool
	// NamesLayer says that a written file holds the name of its layer.
	NamesLayer bool
	// Unicode says that the format fixes the encoding of its text.
	Unicode bool
	// Sheet says that a file is rows of cells under a header, so that Open itself
	// finds the geometry, the decimal mark and the order of dates. A Delimited
	// one is text.
	Sheet, Delimited bool

	// Layers names the layers of a file, for a format that can hold several. An
	// empty name stands for the file's own.
	Layers func(path string) ([]string, error)
	// Open reads enough of a plain file on disk to know its whole schema.
	Open Opener
	// Index is Layers for a format that must read the whole file to name them. Its
	// Opener takes the same path, and spares each layer that reading.
	Index func(path string) ([]string, Opener, error)

	// NewWriter writes to a stream.
	NewWriter func(w io.Writer, schema sdo.Schema, options WriteOptions) (Writer, error)
	// Create writes to a path, for a format that cannot go to a stream. Nothing
	// at the path changes until Close succeeds.
	Create func(path string, schema sdo.Schema, options WriteOptions) (Writer, error)
}

// Opener opens a layer of a file.
type Opener = func(ctx context.Context, path string, options ReadOptions) (Source, error)

// ReadOptions say what a file does not say itself.
type ReadOptions struct {
	Layer     string // which layer of several
	Encoding  string // of text, overriding what the file declares
	X, Y, WKT string // the columns of a table that hold the geometry
	// LatLon or LonLat is one column that has both coordinates, in that order.
	LatLon, LonLat string
	Degrees        bool                // the user says that the coordinates are longitude and latitude
	Skip           int                 // how many of a table's first rows, besides its header, are not records
	NoGeometry     bool                // read a table as attributes only
	Types          map[string]sdo.Type // column types, overriding inference
	DateOrder      string              // "dmy" or "mdy", for dates that could be either
	Decimal        string              // "." or ",", for numbers that could be either
	Separator      string              // between the fields of a text table
	// NLS, where it is explicit, settles what the options above leave open: the
	// character set, the decimal mark and the order of day and month.
	NLS *nls.Locale
	Notices
}

// NamesGeometry reports whether the options say which columns hold the geometry.
func (o ReadOptions) NamesGeometry() bool { return o.X+o.Y+o.WKT+o.LatLon+o.LonLat != "" }

// WriteOptions adjust a writer.
type WriteOptions struct {
	Layer    string // the name of the layer, where the format has one
	Encoding string // of text, where the format has a choice; UTF-8 by default
	// NLS is the user's locale, or nil. A table for people follows it, CSV follows
	// its explicit settings only, and no other format's values change.
	NLS *nls.Locale
	// Measures names the columns that a table for people shows with units.
	Measures map[string]Measure
	// DMS makes such a table show longitude and latitude in degrees, minutes and seconds.
	DMS bool
	// Precision, unless it is nil, is how many decimal places X, Y and Z keep.
	// files.Create rounds them, so a writer need not.
	Precision *int
	// Unguarded leaves text in CSV as it is, even if a spreadsheet would run it.
	Unguarded bool
	// Memory, unless 0, is the most bytes that a writer may hold of what grows with the result.
	Memory int64
	Notices
}

// Fits reports whether a writer may hold so many bytes.
func (o WriteOptions) Fits(bytes int64) bool { return o.Memory == 0 || bytes <= o.Memory }

// Measure is the unit of a column's values.
type Measure uint8

// The measures.
const (
	Metres Measure = iota + 1
	SquareMetres
)

// Notices receives what a user should know but that stops nothing. A notice has the
// type of an error so that, like one, it can be translated and have its options spelt.
type Notices func(notice error)

// Notify passes on a message, if anyone listens.
func (n Notices) Notify(message string) { n.Notifyf("%s", message) }

// Notifyf is Notify for a message that option.Errorf makes.
func (n Notices) Notifyf(format string, args ...any) {
	if n != nil {
		n(option.Errorf(format, args...))
	}
}

// Source is one layer of an open file.
type Source interface {
	// Schema holds for the whole file. Field names are distinct and as the file
	// has them. At most one field is a geometry; it comes last, and is named
	// sdo.GeometryField unless an attribute has that name.
	Schema() sdo.Schema
	// Read passes every record to emit, in file order, from one goroutine. It
	// can be called again to start over. It fails only if the file's structure
	// is broken; a fault within one record is a Reject.
	Read(ctx context.Context, emit func(*Chunk) error) error
	Close() error
}

// Chunk is a few thousand records, or a few megabytes. Its receiver owns it.
type Chunk struct {
	// Batch has a row for every record, rejected ones too; those hold null for
	// what could not be read.
	*sdo.Batch
	// Places says where each row starts in the file, counted from 1.
	Places []int64
	// Unit is what Places counts: "line", "row" or "record".
	Unit string
	// Rejects are in row order, at most one for a row.
	Rejects []Reject
	// Done is the share of the file read so far, from 0 to 1.
	Done float64
}

// Reject is a record that cannot be loaded, and why.
type Reject struct {
	Row int
	Err error
}

// Excerpter is a Source that can copy records as they are, to make a bad file.
type Excerpter interface {
	// Excerpt writes a file that loads as the source does, and has only the given
	// records. They are counted from 0 in the order of Read, and ascend.
	Excerpt(ctx context.Context, w io.Writer, records []int64) error
	// ExcerptExtension is the extension that such a file needs.
	ExcerptExtension() string
}

// Writer writes one layer or result. The schema's first geometry field, if it
// has one, is each feature's geometry; others are written as WKT. A field named
// sdo.GIDField is the feature's id as well as a column.
type Writer interface {
	// Write adds rows. It keeps nothing of the batch after it returns.
	Write(*sdo.Batch) error
	// Close finishes the file. It leaves a stream open.
	Close() error
	// Abort gives up, without making the output look complete. After Close it
	// does nothing.
	Abort()
}

// Encoder is a Writer whose batches can be encoded on many cores. Write is then
// Encode followed by WriteEncoded.
type Encoder interface {
	Writer
	// Encode appends the rows to dst. It is safe for concurrent use.
	Encode(dst []byte, rows *sdo.Batch) ([]byte, error)
	// WriteEncoded adds what one call of Encode gave.
	WriteEncoded(encoded []byte) error
}
