package stream

import (
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"cartouche/internal/option"
	"cartouche/nls"
	"cartouche/sdo"
)

// Layout is what a text format writes.
type Layout struct {
	Head, Tail []byte
	// Rows appends the rows, and is safe for concurrent use.
	Rows func(dst []byte, rows *sdo.Batch) ([]byte, error)
	// Joint is how many bytes at the start of each row part it from the row
	// before. The first row goes without them.
	Joint int
}

// Writer is a format.Encoder. It writes nothing before the first row or Close,
// so a query that fails early leaves no header behind.
type Writer struct {
	layout  Layout
	w       io.Writer
	name    string
	charset encoding.Encoding
	recoder *transform.Writer
	buffer  []byte
	started bool
	done    bool
}

// NewWriter writes in the named encoding, or in UTF-8 if there is no name.
// UTF-8-BOM and UTF-8-SIG start with the byte-order mark that Excel needs.
func NewWriter(w io.Writer, layout Layout, charset string) (*Writer, error) {
	out := &Writer{layout: layout, w: w, name: charset}
	if charset != "" {
		var err error
		if out.charset, err = nls.Charset(charset); err != nil {
			return nil, err
		}
		if upper := strings.ToUpper(charset); strings.HasSuffix(upper, "SIG") || strings.HasSuffix(upper, "BOM") {
			out.charset = unicode.UTF8BOM
		}
		out.recoder = transform.NewWriter(w, out.charset.NewEncoder())
		out.w = out.recoder
	}
	return out, nil
}

// Encode appends the rows to dst.
func (w *Writer) Encode(dst []byte, rows *sdo.Batch) ([]byte, error) { return w.layout.Rows(dst, rows) }

// Write adds rows.
func (w *Writer) Write(rows *sdo.Batch) (err error) {
	if w.buffer, err = w.Encode(w.buffer[:0], rows); err != nil {
		return err
	}
	return w.WriteEncoded(w.buffer)
}

// WriteEncoded adds what one call of Encode gave.
func (w *Writer) WriteEncoded(encoded []byte) error {
	if len(encoded) > 0 && !w.started {
		w.started, encoded = true, encoded[w.layout.Joint:]
		if err := w.put(w.layout.Head); err != nil {
			return err
		}
	}
	return w.put(encoded)
}

func (w *Writer) put(text []byte) error {
	if len(text) == 0 {
		return nil
	}
	_, err := w.w.Write(text)
	if err != nil && w.charset != nil {
		encoder := w.charset.NewEncoder()
		for _, r := range string(text) {
			if _, refused := encoder.String(string(r)); refused != nil {
				return option.Errorf("the encoding %s has no %q (%U): write UTF-8, with --output-encoding UTF-8",
					w.name, r, r)
			}
		}
	}
	return err
}

// Close finishes the text.
func (w *Writer) Close() error {
	if w.done {
		return nil
	}
	w.done = true
	rest := w.layout.Tail
	if !w.started {
		rest = append(w.layout.Head, rest...)
	}
	if err := w.put(rest); err != nil || w.recoder == nil {
		return err
	}
	return w.recoder.Close()
}

// Abort leaves the text without its end.
func (w *Writer) Abort() { w.done = true }
