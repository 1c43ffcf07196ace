package csv

import (
	"bytes"
	"fmt"

	"cartouche/format/internal/sheet"
	"cartouche/format/internal/stream"
)

// scanner splits text into rows. A quote is special only at the start of a
// field, and white space around a field is not part of it.
type scanner struct {
	separator byte
	// quotedBlanks says that a row of empty quoted fields is blank too.
	quotedBlanks bool

	data     []byte
	start    int // of the row
	at       int
	line     int64
	row      sheet.Row // valid until the next call of next
	unquoted []byte    // the fields of the row that had doubled quotes
	err      error
}

func (s *scanner) reset(data []byte, line int64) { s.data, s.at, s.line, s.err = data, 0, line, nil }

// next moves to the next row that is not blank.
func (s *scanner) next() bool {
	for s.at < len(s.data) && s.err == nil {
		filled, quoted := s.split()
		if s.err == nil && (filled > 0 || quoted > 0 && !s.quotedBlanks) {
			if filled+quoted == 1 || filled == 0 {
				s.readLoneField(filled, quoted)
			}
			return true
		}
	}
	return false
}

// readLoneField undoes keepRow.
func (s *scanner) readLoneField(filled, quoted int) {
	switch first := &s.row.Cells[0]; {
	case filled == 0 && quoted == 1 && first.Mark == sheet.Quoted:
		first.Mark = sheet.Bare
	case quoted == 0 && len(first.Text) == 1 && first.Text[0] == guard:
		*first = sheet.Cell{Mark: sheet.Quoted}
	}
}

// split reads one row, and counts its fields with text and with quotes.
func (s *scanner) split() (filled, quoted int) {
	data, i, separator := s.data, s.at, s.separator
	cells := s.row.Cells[:0]
	s.start, s.row.Place, s.unquoted = i, s.line, s.unquoted[:0]
	for {
		for i < len(data) && isPadding(data[i], separator) {
			i++
		}
		var c sheet.Cell
		if i < len(data) && data[i] == '"' {
			c, i = s.quotedField(i)
			quoted++
		} else {
			from := i
			i = fieldEnd(data, i, separator)
			c.Text = trimEnd(data[from:i])
		}
		if len(c.Text) > 0 {
			filled++
			if c.Text[0] == guard && needsGuard(c.Text) {
				c.Text, c.Mark = c.Text[1:], sheet.Quoted
			}
		}
		if len(cells) <= maxSplit {
			cells = append(cells, c)
		} else if len(c.Text) > 0 {
			cells[maxSplit] = c
		}
		if i >= len(data) || data[i] != separator {
			break
		}
		i++
	}
	if i+1 < len(data) && data[i] == '\r' && data[i+1] == '\n' {
		i++
	}
	s.at, s.row.Cells = min(i+1, len(data)), cells
	s.line++
	return filled, quoted
}

// maxSplit is how many fields of a row are kept: more than any header may have.
const maxSplit = 1 << 16

func isPadding(c, separator byte) bool { return (c == ' ' || c == '\t') && c != separator }

func fieldEnd(data []byte, i int, separator byte) int {
	for ; i < len(data); i++ {
		if c := data[i]; c == separator || c <= '\r' && (c == '\n' || c == '\r') {
			break
		}
	}
	return i
}

// trimEnd drops spaces, and the NULs and Ctrl-Z of old exports.
func trimEnd(text []byte) []byte {
	for len(text) > 0 && text[len(text)-1] <= ' ' {
		text = text[:len(text)-1]
	}
	return text
}

// closingQuote returns the place of the quote that ends the field opened at
// open, or -1, and whether there are doubled quotes before it.
func closingQuote(data []byte, open int) (at int, doubled bool) {
	for at = open + 1; ; at, doubled = at+2, true {
		n := bytes.IndexByte(data[at:], '"')
		if n < 0 {
			return -1, doubled
		}
		at += n
		if at+1 == len(data) || data[at+1] != '"' {
			return at, doubled
		}
	}
}

// quotedField returns the field that opens at open, and where it ends.
func (s *scanner) quotedField(open int) (sheet.Cell, int) {
	data := s.data
	closing, doubled := closingQuote(data, open)
	if closing < 0 {
		return s.unclosed()
	}
	text, end := data[open+1:closing], fieldEnd(data, closing+1, s.separator)
	lines := stream.CountLines(text)
	if len(trimEnd(data[closing+1:end])) > 0 {
		if lines > 0 { // the quote that seems to close it opens a later field
			return s.unclosed()
		}
		return sheet.Cell{Text: trimEnd(data[open:end])}, end // as in: "Big" Joe
	}
	s.line += lines
	mark := sheet.Quoted
	if doubled || lines > 0 || bytes.IndexByte(text, s.separator) >= 0 {
		mark = sheet.Enclosed
	}
	if doubled {
		from := len(s.unquoted)
		for i := 0; i < len(text); i++ {
			s.unquoted = append(s.unquoted, text[i])
			if text[i] == '"' {
				i++
			}
		}
		text = s.unquoted[from:]
	}
	return sheet.Cell{Text: text, Mark: mark}, end
}

func (s *scanner) unclosed() (sheet.Cell, int) {
	s.err = fmt.Errorf(
		`the quote that opens a field on line %d is never closed: close it, and write "" for a quote within the field`,
		s.line)
	return sheet.Cell{}, len(s.data)
}

// wholeRows returns how many bytes at the start of data are whole rows. It hops
// from quote to quote, so text without any costs next to nothing.
func wholeRows(data []byte, separator byte) (whole int) {
	for at := 0; ; {
		n := bytes.IndexByte(data[at:], '"')
		plain := data[at:]
		if n >= 0 {
			plain = plain[:n+1]
		}
		if lines := stream.WholeLines(plain); lines > 0 {
			whole = at + lines
		}
		if n < 0 {
			return whole
		}
		quote := at + n
		before := quote - 1
		for before >= 0 && isPadding(data[before], separator) {
			before--
		}
		if before < 0 || data[before] == separator || data[before] == '\n' || data[before] == '\r' {
			quote, _ = closingQuote(data, quote)
			if quote < 0 {
				return whole
			}
		}
		at = quote + 1
	}
}
