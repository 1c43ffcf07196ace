// Package table writes rows as aligned columns for a terminal, in the user's locale.
package table

import (
	"bytes"
	"cmp"
	"fmt"
	"io"

	"cartouche/crs"
	"cartouche/format"
	"cartouche/format/internal/stream"
	"cartouche/nls"
	"cartouche/sdo"
)

// Format can only be written.
var Format = format.Format{Name: "table", NewWriter: newWriter}

const (
	// So many rows, or fewer if they have sampleBytes, are held back to choose the widths.
	// A wider value that comes later is written whole, and pushes its row out of line.
	sampleRows, sampleBytes = 1000, 16 << 20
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

	options  format.WriteOptions
	locale   *nls.Locale
	dms      bool // for points
	spellers []speller

	plain, text, line []byte
}

func newWriter(w io.Writer, schema sdo.Schema, options format.WriteOptions) (format.Writer, error) {
	out, err := stream.NewWriter(w, stream.Layout{}, options.Encoding)
	if err != nil {
		return nil, err
	}
	table := &writer{out: out, fields: schema.Fields, held: sdo.NewBatch(schema.Fields), options: options,
		locale: cmp.Or(options.NLS, nls.Default())}
	if options.DMS && schema.Geometry() >= 0 {
		system, err := crs.Parse(schema.CRS)
		table.dms = err == nil && system.Geographic()
		if !table.dms {
			options.Notifyf("these coordinates are not longitude and latitude: add --crs EPSG:4326 to see degrees")
		}
	}
	return table, nil
}

func (w *writer) Write(rows *sdo.Batch) error {
	w.rows += int64(rows.Len())
	row := 0
	if w.held != nil {
		for ; row < rows.Len() && !w.hasSample(); row++ {
			w.held.AppendRow(rows, row)
		}
		if !w.hasSample() {
			return nil
		}
		w.start()
	}
	w.appendRows(rows, row)
	return w.flush()
}

func (w *writer) hasSample() bool { return w.held.Len() >= sampleRows || w.held.Size() >= sampleBytes }

func (w *writer) flush() error {
	err := w.out.WriteEncoded(w.line)
	w.line = w.line[:0]
	return err
}

// start chooses the widths, and adds the header and the rows held back.
func (w *writer) start() {
	names := make([][]byte, len(w.fields))
	for i, field := range w.fields {
		names[i], w.spellers = w.appendShown(nil, []byte(field.Name)),
			append(w.spellers, w.spellerFor(field, &w.held.Columns[i]))
		width := widthOf(names[i])
		for row := range w.held.Len() {
			width = max(width, min(widthOf(w.cell(i, w.held, row)), maxWidth))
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
		w.appendLine(func(i int) []byte { return w.cell(i, rows, row) })
	}
}

// appendLine puts numbers to the right, and leaves no spaces at the end.
func (w *writer) appendLine(cell func(column int) []byte) {
	owed := 0
	for i, field := range w.fields {
		text := cell(i)
		after := max(0, w.widths[i]-widthOf(text))
		if field.Type.IsNumber() {
			owed, after = owed+after, 0
		}
		for ; owed > 0 && len(text) > 0; owed-- {
			w.line = append(w.line, ' ')
		}
		shown := text
		if field.Type == sdo.Real { // a unit's symbol is padded
			shown = bytes.TrimRight(text, " ")
		}
		w.line = append(w.line, shown...)
		owed += len(text) - len(shown) + after + gap
	}
	w.line = append(w.line, '\n')
}

func (w *writer) Close() error {
	if w.done {
		return nil
	}
	w.done = true
	if w.held != nil {
		w.start()
	}
	w.line = fmt.Appendf(w.line, "(%s)\n", w.locale.Sprintf(nls.RowCount, w.rows))
	if err := w.flush(); err != nil {
		return err
	}
	return w.out.Close()
}

func (w *writer) Abort() { w.done = true }
