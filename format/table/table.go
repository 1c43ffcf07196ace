// Package table writes rows as aligned columns for a terminal.
package table

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"cartouche/format"
	"cartouche/format/internal/stream"
	"cartouche/sdo"
)

// Format can only be written.
var Format = format.Format{Name: "table", NewWriter: newWriter}

const (
	// sampleRows is how many rows are held back to choose the widths. A wider
	// value that comes later is written whole, and pushes its row out of line.
	sampleRows = 1000
	// maxWidth keeps one long value from widening its column for all rows.
	maxWidth      = 80
	geometryWidth = 60
	gap           = 2
)

type writer struct {
	out    *stream.Writer
	fields []sdo.Field
	held   *sdo.Batch // nil once the widths are chosen
	widths []int
	rows   int64
	done   bool

	plain, text, line []byte
}

func newWriter(w io.Writer, schema sdo.Schema, options format.WriteOptions) (format.Writer, error) {
	out, err := stream.NewWriter(w, stream.Layout{}, options.Encoding)
	if err != nil {
		return nil, err
	}
	return &writer{out: out, fields: schema.Fields, held: sdo.NewBatch(schema.Fields)}, nil
}

func (w *writer) Write(rows *sdo.Batch) error {
	w.rows += int64(rows.Len())
	row := 0
	if w.held != nil {
		for ; row < rows.Len() && w.held.Len() < sampleRows; row++ {
			w.held.AppendRow(rows, row)
		}
		if w.held.Len() < sampleRows {
			return nil
		}
		w.start()
	}
	w.appendRows(rows, row)
	return w.flush()
}

func (w *writer) flush() error {
	err := w.out.WriteEncoded(w.line)
	w.line = w.line[:0]
	return err
}

// start chooses the widths, and adds the header and the rows held back.
func (w *writer) start() {
	names := make([][]byte, len(w.fields))
	for i, field := range w.fields {
		names[i] = appendHarmless(nil, []byte(field.Name))
		width := widthOf(names[i])
		for row := range w.held.Len() {
			width = max(width, min(widthOf(w.cell(&w.held.Columns[i], row)), maxWidth))
		}
		w.widths = append(w.widths, width)
	}
	w.appendLine(func(i int) []byte { return names[i] })
	w.appendLine(func(i int) []byte { return bytes.Repeat([]byte("-"), w.widths[i]) })
	w.appendRows(w.held, 0)
	w.held = nil
}

func (w *writer) appendRows(rows *sdo.Batch, from int) {
	for row := from; row < rows.Len(); row++ {
		w.appendLine(func(i int) []byte { return w.cell(&rows.Columns[i], row) })
	}
}

// appendLine puts numbers to the right, and leaves no spaces at the end.
func (w *writer) appendLine(cell func(column int) []byte) {
	owed := 0
	for i, field := range w.fields {
		text := cell(i)
		after := max(0, w.widths[i]-widthOf(text))
		if field.Type == sdo.Integer || field.Type == sdo.Real {
			owed, after = owed+after, 0
		}
		for ; owed > 0 && len(text) > 0; owed-- {
			w.line = append(w.line, ' ')
		}
		w.line = append(w.line, text...)
		owed += after + gap
	}
	w.line = append(w.line, '\n')
}

// cell is the one place where a value becomes text. The result is valid until
// the next call.
func (w *writer) cell(c *sdo.Column, row int) []byte {
	w.plain = c.AppendText(w.plain[:0], row)
	if (c.Type == sdo.Shape || c.Type == sdo.Binary) && len(w.plain) > geometryWidth {
		return append(w.plain[:geometryWidth-3], "..."...)
	}
	w.text = appendHarmless(w.text[:0], w.plain)
	return w.text
}

// appendHarmless spells out what would move the cursor, start an escape
// sequence or turn the rest of the line around.
func appendHarmless(dst, text []byte) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if unicode.IsControl(r) || r >= '\u2028' && r <= '\u202e' || r >= '\u2066' && r <= '\u2069' {
			quoted := strconv.QuoteRuneToASCII(r)
			dst = append(dst, quoted[1:len(quoted)-1]...)
		} else {
			dst = utf8.AppendRune(dst, r)
		}
		text = text[size:]
	}
	return dst
}

func widthOf(text []byte) int {
	for _, c := range text {
		if c >= utf8.RuneSelf {
			return uniseg.StringWidth(string(text))
		}
	}
	return len(text)
}

func (w *writer) Close() error {
	if w.done {
		return nil
	}
	if w.done = true; w.held != nil {
		w.start()
	}
	if w.rows == 1 {
		w.line = append(w.line, "(1 row)\n"...)
	} else {
		w.line = fmt.Appendf(w.line, "(%d rows)\n", w.rows)
	}
	if err := w.flush(); err != nil {
		return err
	}
	return w.out.Close()
}

func (w *writer) Abort() { w.done = true }
