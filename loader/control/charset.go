package control

import (
	"strings"
	"unicode/utf8"

	"cartouche/nls"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// charset is the character set of a data file. Records are cut as UTF-8, and
// positions still count the bytes of the file.
type charset struct {
	name string
	// encoding is nil for UTF-8.
	encoding encoding.Encoding
	// unit is the size of a code unit: 2 for UTF-16, and else 1.
	unit int
}

func newCharset(name string, bigEndian bool) (charset, error) {
	found, err := nls.Charset(name)
	c := charset{name, found, 1}
	if err != nil || found == unicode.UTF8 {
		c.encoding = nil
		return c, err
	}
	if letter, _ := found.NewEncoder().String("a"); len(letter) > 1 {
		c.setByteOrder(letter == "\x00a" || len(letter) > 2 && bigEndian)
	}
	return c, nil
}

func (c *charset) setByteOrder(bigEndian bool) {
	c.encoding, c.unit = unicode.UTF16(unicode.Endianness(!bigEndian), unicode.IgnoreBOM), 2
}

// readMark returns the byte-order mark that a file starts with, and follows it.
func (c *charset) readMark(head string) string {
	switch {
	case c.encoding == nil && strings.HasPrefix(head, byteOrderMark):
		return byteOrderMark
	case c.unit == 2 && (strings.HasPrefix(head, "\xfe\xff") || strings.HasPrefix(head, "\xff\xfe")):
		c.setByteOrder(head[0] == 0xfe)
		return head[:2]
	}
	return ""
}

func (c charset) decoder() *encoding.Decoder {
	if c.encoding == nil {
		return nil
	}
	return c.encoding.NewDecoder()
}

// stored returns a literal as the file would hold it.
func (c charset) stored(l literal) (string, error) {
	if c.encoding == nil || l.isHex && c.unit == 1 {
		return l.text, nil
	}
	return c.encoding.NewEncoder().String(c.decoded(l).text)
}

// decoded returns a literal as a decoded record would hold it. Hexadecimal UTF-16
// is big-endian, whatever the file is.
func (c charset) decoded(l literal) literal {
	if c.unit == 2 {
		c.setByteOrder(true)
	}
	if c.encoding != nil && l.isHex && len(l.text)%c.unit == 0 {
		l.text, _ = c.decoder().String(l.text) // a decoder replaces what it cannot read
	}
	return l
}

// byteCounter measures decoded text in the bytes of its file, for one goroutine.
type byteCounter struct {
	unit int // 0 for UTF-8
	// encoder is nil if a character is one code unit, or two for a surrogate pair.
	encoder *encoding.Encoder
	spare   [8]byte
}

func (c charset) byteCounter() *byteCounter {
	if c.encoding == nil {
		return &byteCounter{}
	}
	if _, single := c.encoding.(*charmap.Charmap); single || c.unit == 2 {
		return &byteCounter{unit: c.unit}
	}
	return &byteCounter{unit: 1, encoder: c.encoding.NewEncoder()}
}

// span returns how much of text takes n bytes of the file, and how many of
// those bytes the text falls short by.
func (r *byteCounter) span(text []byte, n int) (size, short int) {
	if r.unit == 0 {
		return min(n, len(text)), max(0, n-len(text))
	}
	for n > 0 && size < len(text) {
		c, width := utf8.DecodeRune(text[size:])
		stored := r.unit
		if r.encoder != nil && width > 1 {
			stored, _, _ = r.encoder.Transform(r.spare[:], text[size:size+width], true)
		} else if c > 0xffff {
			stored *= 2
		}
		size, n = size+width, n-max(stored, 1)
	}
	return size, max(n, 0)
}

// part returns the bounds in text of a position. With no end, it is as long as
// the literal that it is compared with.
func (r *byteCounter) part(text []byte, t *test) (from, to int) {
	from, _ = r.span(text, t.span.start-1)
	if t.span.end == 0 {
		return from, min(from+max(len(t.value.text), 1), len(text))
	}
	to, _ = r.span(text, t.span.end)
	return from, to
}

// characterSpan is byteCounter.span for n characters.
func characterSpan(text []byte, n int) (size, short int) {
	for ; n > 0 && size < len(text); n-- {
		_, width := utf8.DecodeRune(text[size:])
		size += width
	}
	return size, n
}
