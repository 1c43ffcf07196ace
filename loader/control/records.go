package control

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"
)

// records is a run of logical records: as the file has them, and as text to cut.
type records struct {
	raw, text []byte
	// plain says that text is raw, as it is for UTF-8 with nothing joined.
	plain bool
	spans []recordSpan
}

type recordSpan struct {
	rawEnd, start, end int
	// line is the number of its first physical record.
	line int64
	// fault rejects the record.
	fault error
}

func (r *records) rawAt(i int) []byte {
	if i == 0 {
		return r.raw[:r.spans[0].rawEnd]
	}
	return r.raw[r.spans[i-1].rawEnd:r.spans[i].rawEnd]
}

func (r *records) textAt(i int) []byte {
	if r.plain {
		return r.raw[r.spans[i].start:r.spans[i].end]
	}
	return r.text[r.spans[i].start:r.spans[i].end]
}

// maxRecordBytes is low enough to be refused in little memory, though buffers grow by doubling.
const maxRecordBytes = 256 << 20

var (
	errPartial = errors.New("the file ends in the middle of this record")
	errTooLong = errors.New("a record is longer than " + strconv.Itoa(maxRecordBytes) +
		" bytes: check the record terminator")
	replacement = []byte(string(utf8.RuneError))
)

// reader makes logical records of one data file.
type reader struct {
	framing
	joining
	charset
	// quoting is set if a quoted field may hold the record terminator.
	quoting *delimiters
	mark    string // that the file starts with

	scanner     *bufio.Scanner
	decoder     *encoding.Decoder
	byteCounter *byteCounter
	ending, cr  []byte // as stored; cr is dropped before the ending
	searched    int    // bytes known to hold no ending
	start, end  int    // of the data within the physical record
	line, spare []byte // the physical record's text, and memory for it
	fault       error  // of the physical record
	held        bool   // the physical record belongs to the next logical one
	lines       int64
}

func newReader(data io.Reader, f framing, s *script, c charset) (*reader, error) {
	buffered := bufio.NewReader(data)
	r := &reader{framing: f, joining: s.joining, charset: c, scanner: bufio.NewScanner(buffered)}
	if head, _ := buffered.Peek(len(byteOrderMark)); !s.keepMark { // Scan meets any error again
		r.mark = r.readMark(string(head))
		_, _ = buffered.Discard(len(r.mark))
	}
	r.decoder, r.byteCounter, r.test.value = r.charset.decoder(), r.charset.byteCounter(), r.decoded(r.test.value)
	if r.terminator == (literal{}) || r.terminator == (literal{text: "\n"}) {
		cr, _ := r.stored(literal{text: "\r"})
		r.terminator.text, r.cr = "\n", []byte(cr)
	}
	ending, err := r.stored(r.terminator)
	if err != nil {
		return nil, fmt.Errorf("the record terminator is not in the character set %s", r.name)
	}
	r.ending = []byte(ending)
	for _, t := range s.tables {
		if t.embedded {
			r.quoting = &t.delimiters
		}
	}
	r.scanner.Buffer(make([]byte, 64<<10), maxRecordBytes)
	r.scanner.Split(r.split)
	return r, nil
}

// split finds the next physical record, with its length or its terminator.
func (r *reader) split(data []byte, atEOF bool) (int, []byte, error) {
	size := r.fixed
	r.start, r.fault = 0, nil
	switch {
	case len(data) == 0:
		return 0, nil, nil
	case r.fixed+r.digits == 0:
		return r.splitTerminated(data, atEOF)
	case atEOF && len(data) != r.fixed && len(bytes.Trim(data, "\r\n")) == 0:
		return len(data), nil, nil
	case r.digits > 0:
		first := len(data) - len(bytes.TrimLeft(data, "\r\n")) // a line break that the last length left out
		r.start = first + r.digits*r.unit
		size = r.start
		if size <= len(data) {
			digits := r.decode(data[first:size])
			n, err := strconv.Atoi(string(bytes.TrimSpace(digits)))
			if err != nil || n < 0 || n > maxRecordBytes {
				return 0, nil, fmt.Errorf(`physical record %d starts with %q, and "var %d" needs its length there`,
					r.lines+1, digits, r.digits)
			}
			size += n
		}
	}
	if size > len(data) {
		if !atEOF {
			return 0, nil, nil
		}
		size, r.start, r.fault = len(data), min(r.start, len(data)), errPartial
	}
	r.end = size
	return size, data[:size], nil
}

func (r *reader) splitTerminated(data []byte, atEOF bool) (int, []byte, error) {
	for {
		i := bytes.Index(data[r.searched:], r.ending)
		if i < 0 {
			break
		}
		r.end, r.searched = r.searched+i, r.searched+i+1
		if r.unit == 1 || r.end%r.unit == 0 {
			size := r.end + len(r.ending)
			r.end, r.searched = len(bytes.TrimSuffix(data[:r.end], r.cr)), 0
			return size, data[:size], nil
		}
	}
	if !atEOF {
		r.searched = max(0, len(data)-len(r.ending))
		return 0, nil, nil
	}
	// An editor ends a file with a line break, whatever ends its records.
	r.end, r.searched = len(data), 0
	if r.unit == 1 {
		if r.end = len(bytes.TrimRight(data, "\r\n\x1a")); r.end == 0 {
			return len(data), nil, nil
		}
	}
	return len(data), data, nil
}

func (r *reader) decode(stored []byte) []byte {
	if r.decoder == nil {
		return stored
	}
	r.spare, _, _ = transform.Append(r.decoder, r.spare[:0], stored) // a decoder replaces what it cannot read
	return r.spare
}

// scan moves to the next physical record.
func (r *reader) scan() bool {
	if r.held {
		r.held = false
		return true
	}
	if !r.scanner.Scan() {
		return false
	}
	r.lines++
	r.line = r.decode(r.scanner.Bytes()[r.start:r.end])
	if r.decoder != nil && r.fault == nil && r.unit == 1 && bytes.Contains(r.line, replacement) {
		r.fault = fmt.Errorf(
			"the record has bytes that are not in the character set %s: name the right one with CHARACTERSET", r.name)
	}
	return true
}

// read appends one logical record, and reports whether there was one.
func (r *reader) read(into *records) (bool, error) {
	if !r.scan() {
		return false, r.err()
	}
	into.plain = r.decoder == nil && r.rule == "" && r.count < 2 && r.quoting == nil
	if into.plain {
		at := len(into.raw)
		into.raw = append(into.raw, r.scanner.Bytes()...)
		into.spans = append(into.spans, recordSpan{len(into.raw), at + r.start, at + r.end, r.lines, r.fault})
		return true, nil
	}
	span, rawStart, quoted := recordSpan{start: len(into.text), line: r.lines}, len(into.raw), false
	for n := 1; ; n++ {
		more := r.continues(n)
		if r.fault != nil {
			span.fault = r.fault
		}
		into.raw, into.text = append(into.raw, r.scanner.Bytes()...), r.appendLine(into.text)
		if r.quoting != nil {
			if quoted = r.endsQuoted(quoted); quoted {
				more, into.text = true, append(into.text, r.decode(r.scanner.Bytes()[r.end:])...)
			}
		}
		if len(into.raw)-rawStart > maxRecordBytes {
			return false, errTooLong
		}
		if !more || !r.scan() {
			break
		}
		r.held = r.rule == "next" && !quoted && !r.marked()
		if r.held {
			break
		}
	}
	span.rawEnd, span.end = len(into.raw), len(into.text)
	into.spans = append(into.spans, span)
	return true, r.err()
}

func (r *reader) err() error {
	if errors.Is(r.scanner.Err(), bufio.ErrTooLong) {
		return errTooLong
	}
	return r.scanner.Err()
}

// continues reports whether the nth line of a record may have another after it.
func (r *reader) continues(n int) bool {
	switch r.rule {
	case "this":
		return r.marked()
	case "last":
		return bytes.HasSuffix(bytes.TrimRight(r.line, " \t"), []byte(r.test.value.text)) != r.test.negated
	}
	return r.rule == "next" || n < r.count
}

func (r *reader) marked() bool {
	from, to := r.byteCounter.part(r.line, &r.test)
	return r.test.matches(r.line[from:to])
}

// appendLine appends the line without the columns that CONTINUEIF tests.
func (r *reader) appendLine(text []byte) []byte {
	if r.rule == "" || r.rule == "last" || r.preserve {
		return append(text, r.line...)
	}
	from, to := r.byteCounter.part(r.line, &r.test)
	return append(append(text, r.line[:from]...), r.line[to:]...)
}

// endsQuoted reports whether the line ends within a quoted field. A quote opens
// one only at the start of a field.
func (r *reader) endsQuoted(quoted bool) bool {
	d, rest := r.quoting, r.line
	for found := true; found; {
		if !quoted {
			rest, quoted = bytes.CutPrefix(bytes.TrimLeft(rest, " "), []byte(d.opening.text))
		}
		for quoted {
			if _, rest, found = bytes.Cut(rest, []byte(d.closing.text)); !found {
				return true
			}
			rest, quoted = bytes.CutPrefix(rest, []byte(d.closing.text))
		}
		if d.whitespace {
			_, rest, found = bytes.Cut(rest, []byte(" "))
		} else {
			_, rest, found = bytes.Cut(rest, []byte(d.terminator.text))
		}
	}
	return false
}

// matches compares text with the test's literal, the shorter padded with blanks.
func (t *test) matches(text []byte) bool {
	value, padding := t.value.text, byte(' ')
	if t.value.isHex {
		padding = 0
	}
	for len(text) > len(value) && text[len(text)-1] == padding {
		text = text[:len(text)-1]
	}
	for len(value) > len(text) && value[len(value)-1] == ' ' {
		value = value[:len(value)-1]
	}
	return (string(text) == value) != t.negated
}
