package xlsx

import (
	"fmt"
	"io"
	"math"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"cartouche/format"
	"cartouche/format/internal/cell"
	"cartouche/format/internal/markup"
	"cartouche/format/internal/output"
	"cartouche/internal/decimal"
	"cartouche/internal/option"
	"cartouche/sdo"
)

const (
	prolog     = `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>` + "\n"
	mainSpace  = `xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"`
	packageURL = "http://schemas.openxmlformats.org/package/2006/"
	linkURL    = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	mediaType  = "application/vnd.openxmlformats-officedocument.spreadsheetml."

	typesPart = `<Types xmlns="` + packageURL + `content-types">` +
		`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
		`<Default Extension="xml" ContentType="application/xml"/>` +
		`<Override PartName="/xl/workbook.xml" ContentType="` + mediaType + `sheet.main+xml"/>` +
		`<Override PartName="/xl/worksheets/sheet1.xml" ContentType="` + mediaType + `worksheet+xml"/>` +
		`<Override PartName="/xl/styles.xml" ContentType="` + mediaType + `styles+xml"/></Types>`
	rootLinks = `<Relationships xmlns="` + packageURL + `relationships">` +
		`<Relationship Id="rId1" Type="` + linkURL + `/officeDocument" Target="xl/workbook.xml"/></Relationships>`
	workbookLinks = `<Relationships xmlns="` + packageURL + `relationships">` +
		`<Relationship Id="rId1" Type="` + linkURL + `/worksheet" Target="worksheets/sheet1.xml"/>` +
		`<Relationship Id="rId2" Type="` + linkURL + `/styles" Target="styles.xml"/></Relationships>`
	workbookPart = `<workbook ` + mainSpace + ` xmlns:r="` + linkURL +
		`"><sheets><sheet name="%s" sheetId="1" r:id="rId1"/></sheets></workbook>`
	// The cell styles are: plain, date, timestamp, text that stays text when edited,
	// and a real number that is whole.
	stylesPart = `<styleSheet ` + mainSpace +
		`><numFmts count="3"><numFmt numFmtId="166" formatCode="0.0##############"/><numFmt numFmtId="164" formatCode="yyyy\-mm\-dd"/>` +
		`<numFmt numFmtId="165" formatCode="yyyy\-mm\-dd\ hh:mm:ss"/></numFmts>` +
		`<fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts>` +
		`<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>` +
		`<borders count="1"><border/></borders><cellStyleXfs count="1"><xf numFmtId="0"/></cellStyleXfs>` +
		`<cellXfs count="5"><xf numFmtId="0"/><xf numFmtId="164" applyNumberFormat="1"/><xf numFmtId="165" applyNumberFormat="1"/>` +
		`<xf numFmtId="0" quotePrefix="1"/><xf numFmtId="166" applyNumberFormat="1"/></cellXfs></styleSheet>`
	sheetHead = `<worksheet ` + mainSpace + `><sheetViews><sheetView workbookViewId="0">` +
		`<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>` +
		`<sheetFormatPr defaultColWidth="19" defaultRowHeight="15"/><sheetData>`
)

type writer struct {
	zip     output.Zip
	sheet   io.Writer
	fields  []sdo.Field
	letters []string
	notices format.Notices
	rows    int64
	noticed bool
	done    bool

	xml, text []byte
}

func newWriter(out io.Writer, schema sdo.Schema, options format.WriteOptions) (format.Writer, error) {
	w := &writer{zip: output.NewZip(out), fields: schema.Fields, notices: options.Notices}
	name, _ := markup.Escape(nil, []byte(sheetName(options.Layer)))
	for _, part := range [][2]string{{"[Content_Types].xml", typesPart}, {"_rels/.rels", rootLinks},
		{"xl/workbook.xml", fmt.Sprintf(workbookPart, name)}, {"xl/_rels/workbook.xml.rels", workbookLinks},
		{"xl/styles.xml", stylesPart}, {"xl/worksheets/sheet1.xml", sheetHead}} {
		var err error
		if w.sheet, err = w.zip.Add(part[0]); err != nil {
			return nil, err
		}
		if _, err := io.WriteString(w.sheet, prolog+part[1]); err != nil {
			return nil, err
		}
	}
	header := &sdo.Batch{Columns: make([]sdo.Column, len(schema.Fields))}
	for i, field := range schema.Fields {
		header.Columns[i].AppendString(field.Name)
		w.letters = append(w.letters, lettersOf(i))
	}
	if err := w.Write(header); err != nil {
		return nil, err
	}
	return w, nil
}

// sheetName keeps to what Excel allows.
func sheetName(layer string) string {
	units := utf16.Encode([]rune(strings.Map(func(r rune) rune {
		if strings.ContainsRune(`[]:*?/\'`, r) {
			return '_'
		}
		return r
	}, layer)))
	if len(units) == 0 {
		return "Sheet1"
	}
	return string(utf16.Decode(units[:min(len(units), 31)]))
}

func lettersOf(column int) string {
	if column < 26 {
		return string(rune('A' + column))
	}
	return lettersOf(column/26-1) + lettersOf(column%26)
}

func (w *writer) Write(rows *sdo.Batch) error {
	dst := w.xml[:0]
	for row := range rows.Len() {
		w.rows++
		if w.rows > maxRows {
			return fmt.Errorf("a sheet holds at most %d rows below its header: write CSV or GeoPackage instead", maxRows-1)
		}
		dst = append(decimal.AppendInt(append(dst, `<row r="`...), w.rows), `">`...)
		for i := range rows.Columns {
			if c := &rows.Columns[i]; !c.IsNull(row) {
				dst = decimal.AppendInt(append(append(dst, `<c r="`...), w.letters[i]...), w.rows)
				var fits bool
				if dst, fits = w.appendCell(dst, c, row); !fits {
					return option.Errorf("row %d, column %q: a cell holds at most %d characters: "+
						"leave the column out with --fields, or write CSV or GeoPackage",
						w.rows, w.fields[i].Name, maxCellUnits)
				}
			}
		}
		dst = append(dst, "</row>"...)
	}
	w.xml = dst
	_, err := w.sheet.Write(dst)
	return err
}

// appendCell goes on from the cell's reference. A value that a spreadsheet
// would change is written as text.
func (w *writer) appendCell(dst []byte, c *sdo.Column, row int) ([]byte, bool) {
	const closing = "</v></c>"
	switch c.Type {
	case sdo.Boolean:
		return append(decimal.AppendInt(append(dst, `" t="b"><v>`...), c.Ints[row]), closing...), true
	case sdo.Integer, sdo.Real:
		if c.Type == sdo.Real && math.Abs(c.Reals[row]) <= math.MaxFloat64 || c.Type == sdo.Integer &&
			-1e15 < c.Ints[row] && c.Ints[row] < 1e15 {
			if c.Type == sdo.Real && c.Reals[row] == math.Trunc(c.Reals[row]) && math.Abs(c.Reals[row]) < 1e21 {
				dst = append(dst, `" s="4`...)
			}
			return append(c.AppendText(append(dst, `"><v>`...), row), closing...), true
		}
	case sdo.Decimal:
		if cell.FitsReal(c.BytesAt(row)) {
			return append(c.AppendText(append(dst, `"><v>`...), row), closing...), true
		}
	case sdo.Date, sdo.Timestamp:
		days, opening := float64(c.Ints[row]), `" s="1"><v>`
		if c.Type == sdo.Timestamp {
			days, opening = days/float64(1000*millisecondsDay), `" s="2"><v>`
		}
		days -= epoch1900
		if days >= firstSteadyDay && days < lastDay+1 && (c.Type == sdo.Date || c.Ints[row]%1000 == 0) {
			return append(decimal.Append(append(dst, opening...), days), closing...), true
		}
	}
	if !w.noticed && (c.Type.IsNumber() || c.Type.IsTime()) {
		w.noticed = true
		w.notices.Notify("what a spreadsheet would change is written as text: numbers of over 15 digits, " +
			"dates before March 1900, and times with a zone or microseconds")
	}
	w.text = c.AppendText(w.text[:0], row)
	if len(w.text) > 0 && strings.IndexByte("=+-@", w.text[0]) >= 0 {
		dst = append(dst, `" s="3`...)
	}
	dst = appendEscaped(append(dst, `" t="inlineStr"><is><t xml:space="preserve">`...), w.text)
	return append(dst, "</t></is></c>"...), len(w.text) <= maxCellUnits ||
		len(utf16.Encode([]rune(string(w.text)))) <= maxCellUnits
}

// appendEscaped is the inverse of appendUnescaped, within XML's own escapes.
func appendEscaped(dst, text []byte) []byte {
	from := 0
	for i := 0; i < len(text); i++ {
		if c := text[i]; c < ' ' && c != '\t' && c != '\n' || c == '_' || c == 0xef {
			r, size := utf8.DecodeRune(text[i:])
			if _, isEscape := escapeAt(text[i:]); isEscape || r < ' ' || r == 0xfffe || r == 0xffff {
				dst, _ = markup.Escape(dst, text[from:i])
				dst, from = fmt.Appendf(dst, "_x%04X_", r), i+size
			}
		}
	}
	dst, _ = markup.Escape(dst, text[from:])
	return dst
}

func (w *writer) Close() error {
	if w.done {
		return nil
	}
	w.done = true
	if _, err := io.WriteString(w.sheet, "</sheetData></worksheet>"); err != nil {
		return err
	}
	return w.zip.Close()
}

func (w *writer) Abort() { w.done = true }
