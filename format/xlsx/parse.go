package xlsx

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"

	"cartouche/format"
	"cartouche/format/internal/markup"
	"cartouche/format/internal/sheet"
)

// block is some rows that are not blank, in little memory.
type block struct {
	rows  []storedRow
	cells []storedCell
	text  []byte
	// uncomputed is the first row with a formula whose value was not saved.
	uncomputed int64
}

type storedRow struct {
	place int64
	end   int // of its cells
}

// storedCell has a range of the block's text, or of the workbook's shared strings.
type storedCell struct {
	from, to uint32
	column   uint16
	mark     sheet.Mark
	isShared bool
}

func (b *block) size() int { return 16*cap(b.rows) + 12*cap(b.cells) + cap(b.text) }

// rowsOf yields a block's rows. Each takes over the memory of the one before.
func (w *workbook) rowsOf(b *block) iter.Seq[sheet.Row] {
	return func(yield func(sheet.Row) bool) {
		var cells []sheet.Cell
		start := 0
		for _, row := range b.rows {
			width := int(b.cells[row.end-1].column) + 1
			cells = slices.Grow(cells[:0], width)[:width]
			if row.end-start < width {
				clear(cells)
			}
			for _, c := range b.cells[start:row.end] {
				text := b.text
				if c.isShared {
					text = w.strings.Bytes
				}
				cells[c.column] = sheet.Cell{Text: text[c.from:c.to:c.to], Mark: c.mark}
			}
			start = row.end
			if !yield(sheet.Row{Cells: cells, Place: row.place}) {
				return
			}
		}
	}
}

// parser fills a block.
type parser struct {
	book *workbook
	block
	place  int64
	column int // of the last cell
	filled bool
	err    error
}

// cellXML is what a cell's element says.
type cellXML struct {
	column, style int // below 0 if not given
	kind, value   []byte
	isInline      bool // the value is a string's text, with its escapes resolved
	hasFormula    bool
}

func (w *workbook) parse(text rowsText) (*block, error) {
	n := len(text.Data)
	p := parser{book: w, place: text.after, block: block{cells: make([]storedCell, 0, n/40), text: make([]byte, 0, n/5)}}
	if !p.readPlain(text.Data) {
		p = parser{book: w, place: text.after}
		p.readAny(text.Data)
	}
	if p.err != nil {
		return nil, damaged(p.place, p.err)
	}
	return &p.block, nil
}

// readAny reads rows in any spelling that XML allows.
func (p *parser) readAny(data []byte) {
	s := markup.NewScanner(io.MultiReader(strings.NewReader("<rows>"), bytes.NewReader(data), strings.NewReader("</rows>")),
		"")
	var c cellXML
	for s.Child(); p.err == nil && s.Child(); p.endRow() {
		p.startRow(number(s.Attribute("r")))
		for s.Child() {
			c = cellXML{column: columnOf(s.Attribute("r")), style: number(s.Attribute("s")), kind: c.kind[:0],
				value: c.value[:0]}
			c.kind = append(c.kind, s.Attribute("t")...)
			for s.Child() {
				switch string(s.Name()) {
				case "is":
					c.value, c.isInline = appendRichText(c.value[:0], s, false), true
				case "v":
					c.value, c.isInline = append(c.value[:0], s.Text()...), false
				default:
					c.hasFormula = c.hasFormula || string(s.Name()) == "f"
					s.Skip()
				}
			}
			p.add(&c)
		}
	}
	p.err = cmp.Or(s.Err, p.err)
}

func (p *parser) startRow(place int) {
	p.place, p.column, p.filled = max(p.place+1, int64(place)), -1, false
}

func (p *parser) endRow() {
	switch {
	case p.filled:
		p.rows = append(p.rows, storedRow{p.place, len(p.cells)})
	case len(p.rows) > 0:
		p.cells = p.cells[:p.rows[len(p.rows)-1].end]
	default:
		p.cells = p.cells[:0]
	}
}

func (p *parser) add(c *cellXML) {
	p.column = max(p.column+1, c.column)
	if p.column >= maxColumns || len(p.text) > format.MaxRecordBytes {
		p.err = cmp.Or(p.err,
			fmt.Errorf("the row passes the limit of %d columns or %d MiB", maxColumns, format.MaxRecordBytes>>20))
		return
	}
	stored := storedCell{from: uint32(len(p.text)), column: uint16(p.column)}
	if string(c.kind) == "s" && len(c.value) > 0 && !c.isInline {
		p.share(&stored, c.value)
	} else {
		stored.mark = p.spell(c)
		stored.to = uint32(len(p.text))
	}
	if stored.to > stored.from || stored.mark == sheet.Quoted {
		p.cells, p.filled = append(p.cells, stored), p.filled || stored.to > stored.from
	}
	if c.hasFormula && stored.to == stored.from && string(c.kind) != "str" && p.uncomputed == 0 {
		p.uncomputed = p.place
	}
}

func (p *parser) share(stored *storedCell, value []byte) {
	shared, i := &p.book.strings, number(bytes.TrimSpace(value))
	if i < 0 || i >= len(shared.Ends) {
		p.err = cmp.Or(p.err, fmt.Errorf("a cell names the string %.20q, which the workbook lacks", value))
		stored.to = stored.from
		return
	}
	stored.to, stored.mark, stored.isShared = shared.Ends[i], sheet.Quoted, true
	stored.from = stored.to - uint32(len(shared.BytesAt(i)))
}

// spell appends a cell's value to the block's text.
func (p *parser) spell(c *cellXML) (mark sheet.Mark) {
	switch {
	case c.isInline:
		p.text, mark = append(p.text, c.value...), sheet.Quoted
	case len(c.value) == 0:
	case string(c.kind) == "str" || string(c.kind) == "inlineStr":
		p.text, mark = appendUnescaped(p.text, c.value), sheet.Quoted
	case string(c.kind) == "b":
		p.text = strconv.AppendBool(p.text, string(c.value) == "1" || string(c.value) == "true")
	case string(c.kind) == "e" || string(c.kind) == "d":
		p.text = append(p.text, c.value...)
	default:
		var cellStyle style
		if c.style >= 0 && c.style < len(p.book.styles) {
			cellStyle = p.book.styles[c.style]
		}
		p.text, mark = cellStyle.appendNumber(p.text, bytes.TrimSpace(c.value), p.book.epoch)
	}
	return mark
}

// number returns -1 for what is not a whole number of a usual size.
func number(text []byte) (n int) {
	if len(text) == 0 || len(text) > 9 {
		return -1
	}
	for _, c := range text {
		if c-'0' > 9 {
			return -1
		}
		n = 10*n + int(c-'0')
	}
	return n
}

// columnOf returns the column of a reference such as AB12, from 0.
func columnOf(reference []byte) (column int) {
	for _, c := range reference {
		if c-'A' >= 26 || column > maxColumns {
			break
		}
		column = column*26 + int(c-'A') + 1
	}
	return column - 1
}
