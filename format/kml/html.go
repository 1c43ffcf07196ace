package kml

import (
	"bytes"
	"html"
	"slices"
)

// htmlTables finds the names and values in the tables of a description, which is
// where ArcGIS and others put attributes. It is not a parser of all HTML: it knows
// rows and cells, whose end tags may be missing, and drops every other tag.
type htmlTables struct {
	text   []byte // of all cells
	cells  []htmlCell
	header []htmlCell // the row before, if it was all headings
	open   bool       // the last cell has not ended
}

type htmlCell struct {
	from, to  int
	isHeading bool
}

// read passes on each row of two cells, and each cell of a wider row that comes right under its heading.
func (t *htmlTables) read(description []byte, each func(name, value []byte)) {
	t.text, t.cells, t.header, t.open = t.text[:0], t.cells[:0], t.header[:0], false
	for rest := description; ; {
		text, name, isEnd, after := nextTag(rest)
		if t.open {
			t.text = append(t.text, text...)
			t.cells[len(t.cells)-1].to = len(t.text)
		}
		is := func(tag string) bool { return len(name) == len(tag) && bytes.EqualFold(name, []byte(tag)) }
		rest = after
		switch {
		case name == nil:
			t.endRow(each)
			return
		case is("td"), is("th"):
			t.open = !isEnd
			if t.open {
				t.cells = append(t.cells, htmlCell{len(t.text), len(t.text), is("th")})
			}
		case is("table") && !isEnd: // the row around it is only layout
			t.cells, t.header, t.open = t.cells[:0], t.header[:0], false
		case is("tr"), is("table"):
			t.endRow(each)
		case is("br") && t.open:
			t.text = append(t.text, '\n')
		}
	}
}

// nextTag returns the text before a tag, the tag's name, and what follows it. At the end, the name is nil.
func nextTag(data []byte) (text, name []byte, isEnd bool, rest []byte) {
	for at := 0; ; at++ {
		n := bytes.IndexByte(data[at:], '<')
		if n < 0 {
			return data, nil, false, nil
		}
		at += n
		tag, isEnd := bytes.CutPrefix(data[at+1:], []byte("/"))
		if comment, ok := bytes.CutPrefix(tag, []byte("!--")); ok {
			_, rest, _ = bytes.Cut(comment, []byte("-->"))
			return data[:at], tag[:1], false, rest
		}
		size := 0
		for size < len(tag) && tag[size]|0x20-'a' < 26 {
			size++
		}
		if size > 0 { // else it is a sign for "less than"
			_, rest, _ = bytes.Cut(tag, []byte(">"))
			return data[:at], tag[:size], isEnd, rest
		}
	}
}

func (t *htmlTables) endRow(each func(name, value []byte)) {
	pair := func(name, value htmlCell) {
		if key := bytes.TrimSpace(bytes.TrimSuffix(t.plain(name), []byte(":"))); len(key) > 0 {
			each(key, t.plain(value))
		}
	}
	switch cells := t.cells; {
	case len(cells) == 0:
		return
	case !slices.ContainsFunc(cells, func(c htmlCell) bool { return !c.isHeading }):
		t.header, t.cells, t.open = append(t.header[:0], cells...), cells[:0], false
		return
	case len(cells) == 2:
		pair(cells[0], cells[1])
	case len(cells) > 2 && len(cells) == len(t.header):
		for i := range cells {
			pair(t.header[i], cells[i])
		}
	}
	t.cells, t.header, t.open = t.cells[:0], t.header[:0], false
}

// plain returns a cell's text, which is empty for ArcGIS's null.
func (t *htmlTables) plain(c htmlCell) []byte {
	text := t.text[c.from:c.to]
	if bytes.IndexByte(text, '&') >= 0 {
		text = []byte(html.UnescapeString(string(text)))
	}
	if text = bytes.TrimSpace(text); bytes.EqualFold(text, []byte("<Null>")) {
		return nil
	}
	return text
}
