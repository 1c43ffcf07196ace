package files

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"

	"cartouche/format"
	"cartouche/format/shapefile"
	"cartouche/format/table"
	"cartouche/internal/option"
	"cartouche/internal/scratch"
	"cartouche/nls"
	"cartouche/sdo"
)

func canWrite(f *format.Format) bool { return f.NewWriter != nil || f.Create != nil }

// Lookup returns the format to write: formatName, else that of the extension.
// A plain .zip is a zipped Shapefile.
func Lookup(path, formatName string) (f *format.Format, err error) {
	if formatName != "" {
		if f, err = byName(formatName); err != nil {
			return nil, err
		}
	} else if f = byExtension(path); f == nil && extension(path) == ".zip" {
		f = &shapefile.Format
	} else if f == nil {
		return nil, unknownFormat(path, canWrite)
	}
	if !canWrite(f) {
		return nil, fmt.Errorf("the format %s can be read but not written", f.Name)
	}
	return f, nil
}

// Create writes to path or, if that is empty, to stdout. A file is replaced only
// by Close, and packed if its name ends in .gz or .zip. A format of several files
// goes to a stream as a zip archive. The result is a format.Encoder if the
// format's writer is one.
func Create(
	f *format.Format, path string, stdout io.Writer, schema sdo.Schema, options format.WriteOptions,
) (format.Writer, error) {
	if err := checkOptions(f, options); err != nil {
		return nil, err
	}
	w, err := create(f, path, stdout, schema, options)
	if err != nil || options.Precision == nil {
		return w, err
	}
	return rounding(w, *options.Precision, options.Notices), nil
}

func create(
	f *format.Format, path string, stdout io.Writer, schema sdo.Schema, options format.WriteOptions,
) (format.Writer, error) {
	packing := extension(path)
	if f.NoCRS && path != "" && schema.CRS != "" && schema.Geometry() >= 0 {
		code := schema.CRS
		if !strings.HasPrefix(code, "EPSG:") && !strings.HasPrefix(code, "ESRI:") {
			code = "and the system's definition"
		}
		options.Notifyf("%s has no place for the coordinate system: to load it back, give --crs %s",
			filepath.Base(path), code)
	}
	switch {
	case path == "" && f.NewWriter != nil:
		return f.NewWriter(stdout, schema, options)
	case path != "" && f.Create != nil && packing != ".gz" && packing != ".zip":
		return f.Create(path, schema, options)
	}
	o := &output{stream: stdout, zipped: packing == ".zip"}
	name := cmp.Or(options.Layer, "layer")
	var err error
	if path != "" {
		if o.file, err = scratch.Replace(path, 0o666); err != nil {
			return nil, err
		}
		o.stream, name = o.file, Stem(path)
	}
	if packing == ".gz" {
		o.gzip = gzip.NewWriter(o.stream)
		o.stream = o.gzip
	}
	if o.Writer, err = o.start(f, name, schema, options); err != nil {
		o.discard()
		return nil, err
	}
	if encoder, ok := o.Writer.(format.Encoder); ok {
		return encodingOutput{o, encoder}, nil
	}
	return o, nil
}

// checkOptions refuses an option that a format has no use for.
func checkOptions(f *format.Format, options format.WriteOptions) error {
	if places := options.Precision; places != nil && (*places < 0 || *places > maxPrecision) {
		return option.Errorf("--precision takes 0 to %d decimal places, not %d", maxPrecision, *places)
	}
	if options.Unguarded && !f.Delimited {
		return option.Errorf("--no-formula-guard is for CSV, and the format is %s", f.Name)
	}
	if options.Encoding == "" || f.Delimited || f == &shapefile.Format || f == &table.Format {
		return nil
	}
	if charset, _ := nls.Charset(options.Encoding); charset != unicode.UTF8 {
		return option.Errorf("the format %s is always written in UTF-8: leave out --output-encoding %s",
			f.Name, options.Encoding)
	}
	return nil
}

// output is a writer with what has to be finished after it.
type output struct {
	format.Writer
	stream io.Writer
	file   *scratch.Replacement // under stream
	gzip   *gzip.Writer
	zip    *zip.Writer
	zipped bool
	folder string // where a format that cannot stream writes first
	done   bool
}

func (o *output) start(
	f *format.Format, name string, schema sdo.Schema, options format.WriteOptions,
) (_ format.Writer, err error) {
	name = strings.NewReplacer("/", "_", `\`, "_").Replace(name)
	if len(f.Extensions) > 0 {
		name += f.Extensions[0]
	}
	if f.NewWriter == nil {
		if o.folder, err = scratch.Dir(""); err != nil {
			return nil, err
		}
		return f.Create(filepath.Join(o.folder, name), schema, options)
	}
	w := o.stream
	if o.zipped {
		o.zip = zip.NewWriter(w)
		if w, err = o.zip.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Now()}); err != nil {
			return nil, err
		}
	}
	return f.NewWriter(w, schema, options)
}

func (o *output) Close() error {
	if o.done {
		return nil
	}
	defer o.discard()
	err := o.Writer.Close()
	if err == nil && o.folder != "" {
		err = o.sendFolder()
	}
	if err == nil && o.zip != nil {
		err = o.zip.Close()
	}
	if err == nil && o.gzip != nil {
		err = o.gzip.Close()
	}
	if err == nil && o.file != nil {
		err = o.file.Commit()
	}
	return err
}

func (o *output) sendFolder() error {
	entries, err := os.ReadDir(o.folder)
	if err != nil {
		return err
	}
	if len(entries) != 1 || o.zipped {
		o.zip = zip.NewWriter(o.stream)
		return o.zip.AddFS(os.DirFS(o.folder))
	}
	file, err := os.Open(filepath.Join(o.folder, entries[0].Name()))
	if err != nil {
		return err
	}
	_, err = io.Copy(o.stream, file)
	return errors.Join(err, file.Close())
}

func (o *output) Abort() {
	o.Writer.Abort()
	o.discard()
}

func (o *output) discard() {
	o.done = true
	if o.file != nil {
		o.file.Abort()
	}
	if o.folder != "" {
		scratch.Remove(o.folder)
	}
}

type encodingOutput struct {
	*output
	encoder format.Encoder
}

func (o encodingOutput) Encode(dst []byte, rows *sdo.Batch) ([]byte, error) {
	return o.encoder.Encode(dst, rows)
}

func (o encodingOutput) WriteEncoded(encoded []byte) error { return o.encoder.WriteEncoded(encoded) }
