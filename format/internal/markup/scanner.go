// Package markup reads and escapes XML for KML and GPX.
//
// Its scanner stands in for encoding/xml only for speed: BenchmarkAgainstLibrary
// compares the two. It drops namespace prefixes, and expands no entity that a
// document declares.
package markup

import (
	"bufio"
	"bytes"
	"fmt"
	"html"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"cartouche/format"
	"cartouche/format/internal/stream"
	"cartouche/internal/option"
	"cartouche/nls"
)

const maxDepth = 256

// Scanner walks the elements of a document. It keeps its first error, and then
// finds no more.
type Scanner struct {
	in      *bufio.Reader
	Line    int64 // of the last tag
	Bytes   int64 // read so far
	Err     error
	tag     []byte // the last one, between its brackets
	name    []byte // its name, with any prefix
	isEmpty bool   // it was <name/>, and its end is still to be reported
	open    []byte // the names of the open elements
	starts  []int  // of each in open
	raw     []byte // memory for what is not plain
	text    []byte
	value   []byte
}

// NewScanner reads a document in the named encoding or, if that is "", in the
// one that the document declares.
func NewScanner(r io.Reader, charset string) *Scanner {
	s := &Scanner{in: bufio.NewReaderSize(r, 1<<16), Line: 1}
	head, _ := s.in.Peek(256) // an error comes again at the first read
	if declaration, _, ok := bytes.Cut(bytes.TrimSpace(head), []byte("?>")); ok && charset == "" &&
		bytes.HasPrefix(declaration, []byte("<?xml")) {
		s.tag, s.name = declaration, declaration[:5]
		// which this plainly is not
		if name := string(s.Attribute("encoding")); !strings.HasPrefix(strings.ToUpper(name), "UTF-16") {
			charset = name
		}
		s.tag = nil
	}
	if bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff")) {
		charset = "UTF-16"
	}
	if charset != "" {
		if encoding, err := nls.Charset(charset); err != nil {
			s.Err = option.Errorf("%w, with --encoding", err)
		} else if encoding != unicode.UTF8 {
			s.in = bufio.NewReaderSize(transform.NewReader(s.in, encoding.NewDecoder()), 1<<16)
		}
	}
	return s
}

// Fail stops the scanner with an error at the current line, unless it has one.
func (s *Scanner) Fail(message string, args ...any) {
	if s.Err == nil {
		s.Err = fmt.Errorf("line %d: %w", s.Line, option.Errorf(message, args...))
	}
}

// until appends the input up to and with a byte.
func (s *Scanner) until(dst []byte, end byte) []byte {
	for s.Err == nil {
		part, err := s.in.ReadSlice(end)
		if size := len(dst) + len(part); size > format.MaxRecordBytes {
			s.Fail("an element has more than %d bytes, which is the limit", format.MaxRecordBytes)
			break
		} else if size > cap(dst) {
			dst = append(make([]byte, 0, max(size, stream.Longer(cap(dst)))), dst...)
		}
		dst, s.Bytes = append(dst, part...), s.Bytes+int64(len(part))
		if len(part) > 1 {
			s.Line += int64(bytes.Count(part, []byte{'\n'}))
		}
		switch {
		case err == nil:
			return dst
		case err == io.EOF && len(s.starts) > 0:
			s.Fail("the file ends inside <%.40s>", s.innermost())
		case err == io.EOF:
			s.Fail("the file has no XML element")
		case err != bufio.ErrBufferFull:
			s.Err = err
		}
	}
	return dst
}

func (s *Scanner) innermost() []byte { return s.open[s.starts[len(s.starts)-1]:] }

func (s *Scanner) pop() {
	s.open, s.starts = s.open[:s.starts[len(s.starts)-1]], s.starts[:len(s.starts)-1]
}

// next reads to the next start or end tag, and reports whether it is a start.
// With keep, it adds the text before the tag to s.text.
func (s *Scanner) next(keep bool) bool {
	if s.isEmpty {
		s.isEmpty, s.tag = false, s.tag[:0]
		s.pop()
		return false
	}
	for !s.readPlain(keep) {
		s.raw = s.until(s.raw[:0], '<')
		if keep && s.Err == nil {
			s.text = unescape(s.text, s.raw[:len(s.raw)-1])
		}
		s.readTag()
		if s.Err != nil {
			return false
		}
		if data, ok := bytes.CutPrefix(s.tag, []byte("![CDATA[")); ok && keep {
			s.text = append(s.text, data[:len(data)-2]...)
		}
		if len(s.tag) == 0 || s.tag[0] != '!' && s.tag[0] != '?' {
			break
		}
	}
	name, isEnd := bytes.CutPrefix(s.tag, []byte{'/'})
	for i, c := range name {
		if c <= ' ' || c == '/' {
			name = name[:i]
			break
		}
	}
	s.name = name
	switch {
	case len(name) == 0:
		s.Fail("a tag has no name")
	case isEnd && (len(s.starts) == 0 || !bytes.Equal(name, s.innermost())):
		s.Fail("</%.40s> does not end the element that is open", name)
	case isEnd:
		s.pop()
	case len(s.starts) == maxDepth:
		s.Fail("elements nest more than %d deep, which is the limit", maxDepth)
	default:
		s.starts, s.open, s.isEmpty = append(s.starts, len(s.open)), append(s.open, name...), s.tag[len(s.tag)-1] == '/'
		return true
	}
	return false
}

// readPlain reads a short text and a start or end tag in place, if the buffer
// holds them whole, as it nearly always does.
func (s *Scanner) readPlain(keep bool) bool {
	data, _ := s.in.Peek(s.in.Buffered())
	start, lines := 0, int64(0)
	for ; start < len(data) && data[start] != '<'; start++ {
		if start == 64 {
			return false
		} else if data[start] == '\n' {
			lines++
		}
	}
	if s.Err != nil || start+1 >= len(data) || data[start+1] == '!' || data[start+1] == '?' {
		return false
	}
	var quote byte
	for i, c := range data[start+1:] {
		switch {
		case c > '>':
		case c == '\n':
			lines++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'':
			quote = c
		case c == '>':
			if keep {
				s.text = unescape(s.text, data[:start])
			}
			read, _ := s.in.Discard(start + i + 2)
			s.tag, s.Line, s.Bytes = data[start+1:][:i], s.Line+lines, s.Bytes+int64(read)
			return true
		}
	}
	return false
}

// readTag reads to the > that ends a tag, comment or section of character data.
func (s *Scanner) readTag() {
	var quote byte
	for s.tag = s.raw[:0]; ; {
		from := len(s.tag)
		s.tag = s.until(s.tag, '>')
		if s.Err != nil {
			return
		}
		var ended bool
		switch tag := s.tag; {
		case tag[0] != '!' && tag[0] != '?':
			for _, c := range tag[from:] {
				if c == quote {
					quote = 0
				} else if quote == 0 && (c == '"' || c == '\'') {
					quote = c
				}
			}
			ended = quote == 0
		case bytes.HasPrefix(tag, []byte("!--")):
			ended = bytes.HasSuffix(tag, []byte("-->"))
		case bytes.HasPrefix(tag, []byte("![CDATA[")):
			ended = bytes.HasSuffix(tag, []byte("]]>"))
		case bytes.Contains(tag, []byte("ENTITY")):
			s.Fail("the file declares entities, which are not supported: write their text in place")
		default:
			ended = true
		}
		if ended {
			s.tag, s.raw = s.tag[:len(s.tag)-1], s.tag
			return
		}
	}
}

// Child enters the next child of the current element. At that element's end it
// leaves it and returns false. Each child is left by Text, Skip, or calling
// Child until it is false.
func (s *Scanner) Child() bool { return s.next(false) }

// Another enters a further root element, as a file that was made by joining
// documents has. Anything else after the first is no error.
func (s *Scanner) Another() bool {
	if s.Err != nil {
		return false
	}
	found := s.Child()
	s.Err = nil
	return found
}

// Name returns the name of the element just entered, without a prefix. Like the
// other results, it is valid until the scanner moves.
func (s *Scanner) Name() []byte { return local(s.name) }

func local(name []byte) []byte { return name[bytes.IndexByte(name, ':')+1:] }

// Attribute returns an attribute of the element just entered, or nil. The next
// call takes over its memory.
func (s *Scanner) Attribute(name string) []byte {
	for key, raw, at := s.attributeAt(len(s.name)); at > 0; key, raw, at = s.attributeAt(at) {
		if string(key) == name {
			return s.resolved(raw)
		}
	}
	return nil
}

// Attributes passes on those of the element just entered, without their prefixes.
// It leaves out the ones that only declare namespaces and schemas.
func (s *Scanner) Attributes(each func(name, value []byte)) {
	for key, raw, at := s.attributeAt(len(s.name)); at > 0; key, raw, at = s.attributeAt(at) {
		if !bytes.HasPrefix(key, []byte("xmlns")) && !bytes.HasPrefix(key, []byte("xsi:")) {
			each(s.checked(local(key)), s.resolved(raw))
		}
	}
}

func (s *Scanner) resolved(raw []byte) []byte {
	s.value = unescape(s.value[:0], raw)
	return s.checked(s.value)
}

// attributeAt returns the first attribute from a place in the tag on, and the place after it, or 0.
func (s *Scanner) attributeAt(at int) (key, raw []byte, next int) {
	// These pieces are too short for package bytes to be quick with them.
	tag := s.tag
	skip := func(i int, while func(c byte) bool) int {
		for i < len(tag) && while(tag[i]) {
			i++
		}
		return i
	}
	from := skip(at, func(c byte) bool { return c <= ' ' })
	to := skip(from, func(c byte) bool { return c > ' ' && c != '=' })
	quote := skip(skip(to, func(c byte) bool { return c != '=' })+1, func(c byte) bool { return c <= ' ' })
	if quote >= len(tag) {
		return nil, nil, 0
	}
	end := skip(quote+1, func(c byte) bool { return c != tag[quote] })
	return tag[from:to], tag[quote+1 : end], end + 1
}

// Skip leaves the current element.
func (s *Scanner) Skip() {
	for depth := len(s.starts); len(s.starts) >= depth && s.Err == nil; {
		s.next(false)
	}
}

// Text leaves the current element, and returns its content. Tags within it stay
// in the text, since HTML is often written there unescaped.
func (s *Scanner) Text() []byte {
	s.text = s.text[:0]
	depth := len(s.starts)
	for s.next(true); len(s.starts) >= depth && s.Err == nil; s.next(true) {
		if len(s.tag) > 0 {
			s.text = append(append(append(s.text, '<'), s.tag...), '>')
		}
		if len(s.text) > format.MaxRecordBytes {
			s.Fail("an element has more than %d bytes, which is the limit", format.MaxRecordBytes)
		}
	}
	return s.checked(s.text)
}

// Leaves leaves the current element, and passes the name and text of each
// element within it that has no children, or its own if it has none. Text that
// stands beside children is passed too, unless it is blank.
func (s *Scanner) Leaves(each func(name, text []byte)) { s.Walk(each, func() {}) }

// Walk is Leaves, and calls entered at the start of each element within the current one.
func (s *Scanner) Walk(each func(name, text []byte), entered func()) {
	isLeaf := true
	s.text = s.text[:0]
	for depth := len(s.starts); len(s.starts) >= depth && s.Err == nil; s.text = s.text[:0] {
		isEmpty, owner := s.isEmpty, s.innermost()
		isStart := s.next(true)
		if s.Err == nil && (isLeaf && !isStart && !isEmpty || len(bytes.TrimSpace(s.text)) > 0) {
			each(s.checked(local(owner)), s.checked(s.text))
		}
		isLeaf = isStart
		if isStart {
			entered()
		}
	}
}

func (s *Scanner) checked(text []byte) []byte {
	if !utf8.Valid(text) {
		s.Fail("%.40q is not UTF-8: name the file's encoding with --encoding", text)
		return nil
	}
	return text
}

// unescape appends text with its references resolved and its line ends made
// plain. An ampersand that begins no reference stays.
func unescape(dst, text []byte) []byte {
	for i := 0; i < len(text); i++ {
		if c := text[i]; c != '&' && c != '\r' {
			continue
		}
		dst, text = append(dst, text[:i]...), text[i:]
		if text[0] == '\r' {
			dst, text, i = append(dst, '\n'), bytes.TrimPrefix(text[1:], []byte{'\n'}), -1
			continue
		}
		end := bytes.IndexByte(text[:min(len(text), 12)], ';') + 1
		switch reference := text[:end]; string(reference) {
		case "":
			dst, end = append(dst, '&'), 1
		case "&amp;":
			dst = append(dst, '&')
		case "&lt;":
			dst = append(dst, '<')
		case "&gt;":
			dst = append(dst, '>')
		case "&quot;":
			dst = append(dst, '"')
		default:
			dst = append(dst, html.UnescapeString(string(reference))...)
		}
		text, i = text[end:], -1
	}
	return append(dst, text...)
}
