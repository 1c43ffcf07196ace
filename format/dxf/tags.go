package dxf

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"strconv"

	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/internal/decimal"
)

// Group codes that mean the same in every entity.
const (
	codeName        = 2
	codeLayer       = 8
	codePaperSpace  = 67
	codeComment     = 999
	codeApplication = 1001
)

const (
	maxTags = 1 << 24 // of one entity
	maxLine = 1 << 24
)

// tag is a group code and its value, which is a text or a number.
type tag struct {
	code   int
	line   int64 // unless it is a coordinate
	text   []byte
	number float64
}

// entity is tags, the first of which has code 0 and says the type. The vertices
// of a polyline and the attributes of an insert follow, each after a code 0.
type entity []tag

func (e entity) is(kind string) bool { return string(e[0].text) == kind }

// find returns the entity's own first tag with this code, or nil.
func (e entity) find(code int) *tag {
	for i := 1; i < len(e) && e[i].code != 0; i++ {
		if e[i].code == code {
			return &e[i]
		}
	}
	return nil
}

func (e entity) text(code int) []byte {
	if t := e.find(code); t != nil {
		return t.text
	}
	return nil
}

func (e entity) number(code int, otherwise float64) float64 {
	if t := e.find(code); t != nil {
		return t.number
	}
	return otherwise
}

func (e entity) flags() int { return int(e.number(70, 0)) }

func (e entity) point(code int) vector {
	return vector{e.number(code, 0), e.number(code+10, 0), e.number(code+20, 0)}
}

var layerZero, endOfFile = []byte("0"), []byte("EOF")

// layer returns the entity's layer. Within a block, layer 0 is the insert's.
func (e entity) layer(insert []byte) []byte {
	own := bytes.TrimSpace(e.text(codeLayer))
	switch {
	case len(own) > 0 && string(own) != "0":
		return own
	case insert != nil:
		return insert
	}
	return layerZero
}

func (e entity) children(kind string) (children []entity) {
	for i := 1; i < len(e); i++ {
		if e[i].code == 0 && e[i:].is(kind) {
			children = append(children, e[i:])
		}
	}
	return children
}

func (e entity) clone() entity {
	e = slices.Clone(e)
	for i := range e {
		e[i].text = append([]byte{}, e[i].text...)
	}
	return e
}

// tagReader keeps its first error, and then reads nothing more.
type tagReader struct {
	file              *chunks.File
	buffer, rest      []byte // a block of the file, and what is unread of it
	filled, end       int64  // where the block ends, and the span
	line              int64
	ahead             tag   // the next; its text is in the block
	aheadAt, entityAt int64 // where that tag begins, and the entity
	entity            entity
	brief             entity // the same without most coordinates, for quick searches
	texts             []byte
	err               error
	// skimming leaves out all coordinates, which are most of a file.
	skimming bool
}

func (r *tagReader) fail(message string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("line %d: %s", r.line, fmt.Sprintf(message, args...))
	}
}

// seek starts on a span. One that stops short of the file's end ends as a file does.
func (r *tagReader) seek(s span) {
	r.rest, r.filled, r.end, r.line = nil, s.from, s.to, s.line-1
	r.advance(false)
}

func (r *tagReader) offset() int64 { return r.filled - int64(len(r.rest)) }

// lastLine returns the line that the block in hand does not finish.
func (r *tagReader) lastLine() (line []byte) {
	for r.filled < r.end && r.err == nil {
		if len(r.rest) >= maxLine {
			r.fail("the line is longer than %d bytes, which is the limit", maxLine)
			break
		}
		from := r.offset()
		size := min(r.end-from, int64(max(1<<16, 2*len(r.rest))))
		if r.buffer, r.err = r.file.Bytes(r.buffer, from, size); r.err != nil {
			break
		}
		r.rest, r.filled = r.buffer, from+size
		if end := bytes.IndexByte(r.rest, '\n'); end >= 0 {
			line, r.rest = r.rest[:end], r.rest[end+1:]
			return line
		}
	}
	line, r.rest = r.rest, nil
	if len(line) == 0 {
		r.fail("the file is cut short: it has no EOF")
	}
	return line
}

func (r *tagReader) readLine() (line []byte) {
	r.line++
	if end := bytes.IndexByte(r.rest, '\n'); end >= 0 {
		line, r.rest = r.rest[:end], r.rest[end+1:]
	} else {
		line = r.lastLine()
	}
	if n := len(line); n > 0 && line[n-1] == '\r' {
		return line[:n-1]
	}
	return line
}

func (r *tagReader) groupCode(line []byte) (code int) {
	for _, c := range line { // as nearly all are written; a space counts 0
		if len(line) > 4 || c-'0' > 9 && (c != ' ' || code > 0) {
			return r.oddCode(line)
		}
		code = 10*code + int(c&15)
	}
	if len(line) == 0 || line[len(line)-1] == ' ' {
		return r.oddCode(line)
	}
	return code
}

func (r *tagReader) oddCode(line []byte) int {
	text := bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
	code, err := strconv.Atoi(string(text))
	if string(text) == "AutoCAD Binary DXF" {
		r.fail("binary DXF is not supported: save the drawing as ASCII DXF")
	} else if err != nil {
		r.fail("expected a DXF group code, found %.40q", text)
	}
	return code
}

func (r *tagReader) advance(skimming bool) {
	t := &r.ahead
	for passed := true; passed && r.err == nil; passed = t.code == codeComment || skimming && t.code >= 10 && t.code < 40 {
		if r.aheadAt = r.offset(); r.aheadAt == r.end && r.end < r.file.Size {
			*t = tag{text: endOfFile}
			return
		}
		t.code = r.groupCode(r.readLine())
		t.line, t.number = r.line, 0
		t.text = r.readLine()
	}
	switch {
	case t.code == 0:
		t.text = bytes.TrimSpace(t.text)
	case t.code >= 10 && t.code < 100 || t.code >= 210 && t.code < 240:
		var ok bool
		if t.number, ok = decimal.Parse(bytes.TrimSpace(t.text)); !ok {
			r.fail("%.40q is not a number", t.text)
		}
		t.text = nil
	}
}

// coordinates reads the tags 10 to 39 that come next, which are most of a file. It
// stops at any that is not written in the usual way, and leaves that to advance.
func (r *tagReader) coordinates() {
	const longest = 32 // of the two lines
	rest, line := r.rest, r.line
	for len(rest) >= longest {
		text := (*[longest]byte)(rest)
		head, start := binary.LittleEndian.Uint64(text[:]), 3
		if byte(head) == ' ' {
			head, start = head>>8, 4
		}
		tens, ones := byte(head)-'0', byte(head>>8)-'0'
		if byte(head>>16) == '\r' {
			head, start = head>>8, start+1
		}
		if tens-1 > 2 || ones > 9 || byte(head>>16) != '\n' {
			break
		}
		// Numbers differ in length at random, so a branch on that would often be guessed wrong.
		end := start + firstNewline(binary.LittleEndian.Uint64(text[start:]))
		end += firstNewline(binary.LittleEndian.Uint64(text[start+8:])) & -((end - start) >> 3)
		if end == start+16 {
			end += firstNewline(binary.LittleEndian.Uint64(text[end:]))
		}
		if text[end] != '\n' {
			break
		}
		if !r.skimming {
			value := text[start:end]
			if text[end-1] == '\r' && end > start {
				value = value[:len(value)-1]
			}
			number, ok := decimal.Parse(value)
			if !ok || len(r.entity) > maxTags {
				break
			}
			r.entity = append(r.entity, tag{code: int(10*tens + ones), number: number})
		}
		rest, line = rest[end+1:], line+2
	}
	r.rest, r.line = rest, line
}

// firstNewline returns the place of the first among eight little-endian bytes, or 8.
func firstNewline(word uint64) int {
	const ones = 0x0101010101010101
	word ^= '\n' * ones
	return bits.TrailingZeros64((word-ones)&^word&(0x80*ones)) >> 3
}

// next returns the next entity, or nil at the end. It is valid until the next call.
func (r *tagReader) next() entity {
	r.entity, r.brief, r.texts, r.entityAt = r.entity[:0], r.brief[:0], r.texts[:0], r.aheadAt
	for t := &r.ahead; r.err == nil; r.advance(r.skimming) {
		if t.code == 0 {
			if kind := string(t.text); len(r.entity) == 0 && kind == "EOF" {
				return nil
			} else if len(r.entity) > 0 && kind != "VERTEX" && kind != "ATTRIB" && kind != "SEQEND" {
				return r.entity
			}
		}
		if start := len(r.texts); t.text != nil {
			r.texts = append(r.texts, t.text...) // if this moves, the earlier tags keep the old memory
			t.text = r.texts[start:len(r.texts):len(r.texts)]
		}
		r.entity = append(r.entity, *t)
		if len(r.entity) > maxTags || len(r.texts) > format.MaxRecordBytes {
			r.fail("an entity has more than %d values or %d bytes, which is the limit", maxTags, format.MaxRecordBytes)
		}
		r.brief = append(r.brief, *t)
		r.coordinates()
	}
	return nil
}
