package xlsx

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"cartouche/format"
	"cartouche/format/internal/markup"
	"cartouche/format/internal/sheet"
	"cartouche/format/internal/stream"
)

// rowsText is the XML of some whole rows.
type rowsText struct {
	stream.Block
	after int64 // the place of the row before them
}

// cutter parts a sheet's XML between rows, so that all cores can parse it.
type cutter struct {
	*stream.Reader
	prefix string // of the sheet's elements, with its colon
	place  int64
}

// cut yields a sheet's rows. It reads on to the end, where the archive checks its
// sum, and sets merges unless that is nil.
func (w *workbook) cut(part string, merges *[]sheet.Merge) iter.Seq2[rowsText, error] {
	return func(yield func(rowsText, error) bool) {
		in, err := w.part(part, format.MaxUnzippedBytes)
		if err != nil {
			yield(rowsText{}, err)
			return
		}
		defer in.Close()
		c := cutter{Reader: stream.NewReader(io.NopCloser(asUTF8(in)))}
		more, err := c.enterRows()
		for more && err == nil {
			var text rowsText
			if text, more, err = c.next(); err == nil && !yield(text, nil) {
				return
			}
		}
		for err == nil && !c.AtEnd {
			err = c.More()
		}
		if err == nil && merges != nil && len(c.Data) > 0 {
			s := markup.NewScanner(io.MultiReader(strings.NewReader("<"+c.prefix+"worksheet>"), bytes.NewReader(c.Data)),
				"")
			s.Child()
			*merges, err = readMerges(s), s.Err
		}
		if err != nil {
			yield(rowsText{}, damaged(c.place, err))
		}
	}
}

func damaged(place int64, err error) error {
	return fmt.Errorf("the sheet is damaged near row %d: %w", place, err)
}

// asUTF8 decodes a part that has a byte-order mark. No other may be UTF-16.
func asUTF8(part io.Reader) io.Reader {
	in := bufio.NewReader(part)
	if first, _ := in.Peek(1); len(first) > 0 && first[0] > stream.BOM[0] {
		return transform.NewReader(in, unicode.BOMOverride(encoding.Nop.NewDecoder()))
	}
	return in
}

// enterRows passes the tag that opens the rows, and reports whether any may follow.
func (c *cutter) enterRows() (bool, error) {
	for from := 0; ; {
		name := bytes.Index(c.Data[from:], []byte("sheetData")) + from
		size := bytes.IndexByte(c.Data[max(name, from):], '>')
		switch {
		case name >= from && size >= 0:
			prefix := c.Data[bytes.LastIndexByte(c.Data[:name], '<')+1 : name]
			if len(prefix) > 0 && (prefix[len(prefix)-1] != ':' || bytes.ContainsAny(prefix, " \"'>")) {
				from = name + 1
				continue
			}
			c.prefix = string(prefix)
			isEmpty := c.Data[name+size-1] == '/'
			c.Skip(name + size + 1)
			return !isEmpty, nil
		case c.AtEnd:
			return false, errors.New("it has no sheetData element")
		}
		if err := c.More(); err != nil {
			return false, err
		}
	}
}

// next returns some rows, and whether others follow.
func (c *cutter) next() (_ rowsText, more bool, _ error) {
	for {
		if err := c.More(); err != nil {
			return rowsText{}, false, err
		}
		if end := bytes.Index(c.Data, []byte("</"+c.prefix+"sheetData")); end >= 0 {
			if size := bytes.IndexByte(c.Data[end:], '>'); size >= 0 {
				text := c.take(end)
				c.Skip(size + 1)
				return text, false, nil
			}
		}
		if c.AtEnd {
			return rowsText{}, false, errors.New("it ends among its rows")
		} else if start := c.lastRow(c.Data); start > 0 {
			return c.take(start), true, nil
		}
	}
}

// lastRow returns where the last row in data starts, or -1.
func (c *cutter) lastRow(data []byte) int {
	tag := []byte("<" + c.prefix + "row")
	for end := len(data); ; {
		start := bytes.LastIndex(data[:end], tag)
		if next := start + len(tag); start < 0 || next < len(data) && data[next] <= '>' {
			return start
		}
		end = start
	}
}

// take hands over n bytes, and finds the place of their last row. A row that does not
// give its place follows the one before.
func (c *cutter) take(n int) rowsText {
	text := rowsText{c.Take(n), c.place}
	unnumbered := int64(0)
	for rest := text.Data; ; unnumbered++ {
		start := c.lastRow(rest)
		if start < 0 {
			break
		}
		tag, _, _ := bytes.Cut(rest[start:], []byte(">"))
		if place := placeIn(tag); place > 0 {
			c.place = place
			break
		}
		rest = rest[:start]
	}
	c.place += unnumbered
	return text
}

// placeIn returns the number in a row's attribute r, or less than 1.
func placeIn(tag []byte) int64 {
	words := bytes.FieldsFunc(tag, func(r rune) bool { return r <= ' ' || r == '=' || r == '"' || r == '\'' })
	for i := 1; i+1 < len(words); i++ {
		if string(words[i]) == "r" {
			return int64(number(words[i+1]))
		}
	}
	return 0
}
