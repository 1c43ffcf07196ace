package csv

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"cartouche/format"
	"cartouche/format/internal/cell"
	"cartouche/format/internal/stream"
	"cartouche/internal/decimal"
	"cartouche/nls"
	"cartouche/sdo"
)

// encoder spells rows. It is safe for concurrent use.
type encoder struct {
	separator byte
	special   [256]bool // bytes that put a field in quotes
	// local has a formatter for each column that explicit NLS settings can change.
	local []*nls.Formatter
	// guarded is set once a guard is written. It is nil if none is to be.
	guarded *atomic.Bool
}

// writer says at its end if it has guarded any text.
type writer struct {
	*stream.Writer
	guarded *atomic.Bool
	notices format.Notices
}

func (w writer) Close() error {
	err := w.Writer.Close()
	if err == nil && w.guarded != nil && w.guarded.Swap(false) {
		w.notices.Notifyf("text that starts with =, +, - or @ is written after an apostrophe, so that no spreadsheet runs it; " +
			"--no-formula-guard writes it as it is")
	}
	return err
}

// newWriter takes the separator of the locale in place of a comma.
func newWriter(w io.Writer, schema sdo.Schema, separator byte, options format.WriteOptions) (format.Writer, error) {
	local := options.NLS.Conventions()
	if separator == ',' {
		separator = cmp.Or(local.Separator, separator)
	}
	if local.Decimal != 0 && local.Decimal != '.' && local.Decimal != ',' {
		return nil,
			fmt.Errorf(`no program reads a CSV file with the decimal mark %q: set NLS_NUMERIC_CHARACTERS to ".," or ",."`,
				local.Decimal)
	}
	if strings.IndexByte(separators, separator) < 0 {
		return nil, fmt.Errorf("%q cannot separate the fields of a CSV file: set NLS_LIST_SEPARATOR to , ; | or a tab",
			separator)
	}
	e := &encoder{separator: separator, local: make([]*nls.Formatter, len(schema.Fields))}
	if !options.Unguarded {
		e.guarded = new(atomic.Bool)
	}
	// Any byte that a reader might take for the separator is quoted.
	for _, c := range []byte{separator, '"', '\n', '\r', '\t', ';', '|'} {
		e.special[c] = true
	}
	for i, field := range schema.Fields {
		if options.NLS != nil && options.NLS.IsExplicit() &&
			(field.Type == sdo.Real || field.Type == sdo.Decimal || field.Type.IsTime()) {
			e.local[i] = options.NLS.CSVFormatter(field)
		}
	}
	names := *e
	names.special[','] = true
	var head []byte
	for i, field := range schema.Fields {
		if i > 0 {
			head = append(head, separator)
		}
		head = names.appendText(head, []byte(field.Name), false)
	}
	text, err := stream.NewWriter(w, stream.Layout{Head: append(head, '\n'), Rows: e.appendRows},
		cmp.Or(options.Encoding, local.Charset))
	if err != nil {
		return nil, err
	}
	return writer{text, e.guarded, options.Notices}, nil
}

func (e *encoder) appendRows(dst []byte, rows *sdo.Batch) ([]byte, error) {
	columns, n := rows.Columns, rows.Len()
	if len(columns) == 2 && isPlainInteger(&columns[0]) && isPlainInteger(&columns[1]) {
		return e.appendPairs(dst, columns[0].Ints, columns[1].Ints), nil
	}
	for row := range n {
		start := len(dst)
		for i := range columns {
			dst = append(e.appendCell(dst, &columns[i], row, e.local[i]), e.separator)
		}
		if len(dst)-start <= len(columns)+2 {
			dst = keepRow(dst, start, len(columns))
		}
		dst[len(dst)-1] = '\n'
	}
	return dst, nil
}

func isPlainInteger(c *sdo.Column) bool { return c.Type == sdo.Integer && len(c.Nulls) == 0 }

// appendPairs writes the commonest large result, the ids of a join.
func (e *encoder) appendPairs(dst []byte, left, right []int64) []byte {
	dst = slices.Grow(dst, 16*len(left))
	for i, id := range left {
		dst = append(decimal.AppendInt(dst, id), e.separator)
		dst = append(decimal.AppendInt(dst, right[i]), '\n')
	}
	return dst
}

// keepRow respells a row that a reader would skip as blank. A row of nulls gets
// "" in its first field, as other programs write it; the row that this would
// stand for, empty text and then nulls, gets a lone guard.
func keepRow(dst []byte, start, columns int) []byte {
	switch size := len(dst) - start - columns; {
	case size == 0:
		return slices.Insert(dst, start, '"', '"')
	case size == 2 && dst[start] == '"':
		return slices.Replace(dst, start, start+2, guard)
	}
	return dst
}

// appendCell is the one place where a value becomes a field.
func (e *encoder) appendCell(dst []byte, c *sdo.Column, row int, local *nls.Formatter) []byte {
	if c.IsNull(row) {
		return dst
	}
	start := len(dst)
	switch c.Type {
	case sdo.Integer:
		return decimal.AppendInt(dst, c.Ints[row])
	case sdo.Text:
		return e.appendText(dst, c.BytesAt(row), true)
	case sdo.JSON:
		return e.appendText(dst, c.BytesAt(row), false)
	case sdo.Shape:
		g := c.Shapes.At(row)
		if !e.special[','] || g.Kind() == sdo.KindPoint {
			return g.AppendWKT(dst)
		}
		return append(g.AppendWKT(append(dst, '"')), '"')
	case sdo.WKB:
		return e.appendText(dst, c.AppendText(nil, row), false)
	case sdo.Decimal:
		dst = append(dst, c.BytesAt(row)...)
		if local != nil {
			local.ChangeDecimal(dst[start:])
		}
		return dst
	case sdo.Real:
		dst = cell.AppendReal(dst, c.Reals[row])
		if local != nil {
			local.ChangeDecimal(dst[start:])
		}
		return dst
	default:
		if local != nil {
			dst = local.Append(dst, c, row)
		} else {
			dst = c.AppendText(dst, row)
		}
	}
	if local != nil && slices.ContainsFunc(dst[start:], func(c byte) bool { return e.special[c] }) {
		dst = append(slices.Insert(dst, start, '"'), '"')
	}
	return dst
}

// appendText quotes text that needs it and, if it must stay text, also text
// that would read as a number, a date or a truth value.
func (e *encoder) appendText(dst, text []byte, staysText bool) []byte {
	if len(text) == 0 {
		return append(dst, '"', '"')
	}
	guarded := needsGuard(text) && e.guarded != nil
	if guarded && !e.guarded.Load() {
		e.guarded.Store(true)
	}
	quoted := guarded || text[0] <= ' ' || text[len(text)-1] <= ' ' || len(text) == 1 && text[0] == guard
	for _, c := range text {
		if e.special[c] {
			quoted = true
			break
		}
	}
	if !quoted && (!staysText || cell.Classify(text, true) == 0) {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	if guarded {
		dst = append(dst, guard)
	}
	for {
		i := bytes.IndexByte(text, '"')
		if i < 0 {
			return append(append(dst, text...), '"')
		}
		dst, text = append(append(dst, text[:i+1]...), '"'), text[i+1:]
	}
}
