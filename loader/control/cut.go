package control

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"cartouche/internal/decimal"
	"cartouche/sdo"
)

// maxFieldBytes is the limit on a delimited field that declares no length.
const maxFieldBytes = 255

var (
	errMissing   = errors.New("column not found before end of logical record (use TRAILING NULLCOLS)")
	errUnopened  = errors.New("initial enclosure character not found")
	errUnclosed  = errors.New("second enclosure string not present")
	errUnbounded = errors.New("no terminator found after TERMINATED and ENCLOSED field")
	errPacked    = errors.New("the bytes are not a packed or zoned number")
)

// cutter takes the fields of one record in turn. An empty value is null.
type cutter struct {
	record      []byte
	pos         int
	byteCounter *byteCounter
	// characters says that lengths count characters.
	characters bool
	// afterBlank says that whitespace ended the last field.
	afterBlank bool
	// swallowed says that a terminator was once passed over as whitespace.
	swallowed bool
	// spare holds the values that differ from their bytes in the record.
	spare []byte
}

func (c *cutter) reset(record []byte) {
	c.record, c.pos, c.afterBlank, c.spare = record, 0, false, c.spare[:0]
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

func (c *cutter) sees(text string) bool {
	return len(c.record)-c.pos >= len(text) && string(c.record[c.pos:c.pos+len(text)]) == text
}

func (c *cutter) accept(text string) bool {
	found := c.sees(text)
	if found {
		c.pos += len(text)
	}
	return found
}

func (c *cutter) skipBlanks() {
	for c.pos < len(c.record) && isBlank(c.record[c.pos]) {
		c.pos++
	}
}

// find returns the distance to text, or -1.
func (c *cutter) find(text string) int {
	if len(text) == 1 {
		return bytes.IndexByte(c.record[c.pos:], text[0])
	}
	return bytes.Index(c.record[c.pos:], []byte(text))
}

func (c *cutter) span(text []byte, n int, inCharacters bool) (size, short int) {
	if inCharacters {
		return characterSpan(text, n)
	}
	return c.byteCounter.span(text, n)
}

// take returns up to n bytes or characters, and how many of them are missing.
func (c *cutter) take(n int, inCharacters bool) ([]byte, int) {
	size, short := c.span(c.record[c.pos:], n, inCharacters)
	c.pos += size
	return c.record[c.pos-size : c.pos], short
}

// seek goes to where a field starts, and reports whether the record is that long.
func (c *cutter) seek(at span) bool {
	if at.start > 0 {
		c.pos, c.afterBlank = 0, false
		c.take(at.start-1, false)
	} else if at.skip > 0 {
		c.take(at.skip, false)
	}
	return c.pos < len(c.record)
}

// value cuts a field that starts here.
func (c *cutter) value(f *field) (value []byte, err error) {
	if c.afterBlank && !f.preserve {
		c.skipBlanks()
	}
	c.afterBlank = false
	switch {
	case f.form == charForm && f.delimited():
		value, err = c.delimited(f)
	case f.form == charForm:
		return c.fixed(f), nil
	case f.form == countedForm || f.form == varyingForm:
		value, err = c.counted(f)
	default:
		return c.binary(f)
	}
	if err == nil && len(value)*max(c.byteCounter.unit, 1) > f.length {
		if size, _ := c.span(value, f.length, c.characters); size < len(value) {
			err = fmt.Errorf("field in data file exceeds maximum length (%d: declare a greater one, as in CHAR(4000))",
				f.length)
		}
	}
	return value, err
}

func (c *cutter) fixed(f *field) (value []byte) {
	if f.length > 0 {
		value, _ = c.take(f.length, c.characters)
	} else {
		end, _ := c.byteCounter.span(c.record, f.position.end)
		value = c.record[c.pos:max(end, c.pos)]
		c.pos += len(value)
	}
	for !f.preserve && len(value) > 0 && isBlank(value[len(value)-1]) {
		value = value[:len(value)-1]
	}
	return value
}

func (c *cutter) delimited(f *field) ([]byte, error) {
	if f.enclosed() {
		start := c.pos
		c.skipBlanks()
		if c.pos > start && f.terminator.text != "" && bytes.Contains(c.record[start:c.pos], []byte(f.terminator.text)) {
			c.swallowed = true
		}
		if c.accept(f.opening.text) {
			return c.enclosed(f)
		}
		if !f.optional && c.pos < len(c.record) && (f.terminator.text == "" || !c.sees(f.terminator.text)) {
			return nil, errUnopened
		}
		if f.preserve && f.optional {
			c.pos = start
		}
	}
	start := c.pos
	if f.whitespace {
		c.skipBlanks()
		if !f.preserve {
			start = c.pos
		}
		for c.pos < len(c.record) && !isBlank(c.record[c.pos]) {
			c.pos++
		}
		value := c.record[start:c.pos]
		c.passBlank(f)
		return value, nil
	}
	if n := c.find(f.terminator.text); n >= 0 && f.terminator.text != "" {
		c.pos += n + len(f.terminator.text)
		return c.record[start : start+n], nil
	}
	c.pos = len(c.record)
	return c.record[start:], nil
}

// passBlank passes the whitespace that ends a field. Under PRESERVE BLANKS, all
// but its first character belongs to the next field.
func (c *cutter) passBlank(f *field) {
	next := min(c.pos+1, len(c.record))
	c.skipBlanks()
	if c.pos < len(c.record) && f.preserve {
		c.pos = next
	}
	c.afterBlank = true
}

// enclosed cuts what follows an opening quote.
func (c *cutter) enclosed(f *field) (value []byte, err error) {
	closing, kept := f.closing.text, len(c.spare)
	for {
		n := c.find(closing)
		if n < 0 {
			c.pos = len(c.record)
			return nil, errUnclosed
		}
		value, c.pos = c.record[c.pos:c.pos+n], c.pos+n+len(closing)
		if !c.accept(closing) {
			break
		}
		c.spare = append(append(c.spare, value...), closing...)
	}
	if len(c.spare) > kept {
		c.spare = append(c.spare, value...)
		value = c.spare[kept:]
	}
	switch {
	case !f.terminated() || c.pos == len(c.record):
	case f.whitespace && isBlank(c.record[c.pos]):
		c.passBlank(f)
	case f.whitespace:
		return nil, errUnbounded
	default:
		for ; c.pos < len(c.record) && !c.accept(f.terminator.text); c.pos++ {
			if !isBlank(c.record[c.pos]) {
				return nil, errUnbounded
			}
		}
	}
	return value, nil
}

// counted cuts a length, and then so many bytes.
func (c *cutter) counted(f *field) ([]byte, error) {
	prefix, short := c.take(f.prefix, f.form == countedForm)
	var n int64
	if f.form == varyingForm {
		n = int64(unsigned(prefix, f.bigEndian))
	} else if digits := trimSpace(prefix); len(digits) > 0 {
		var ok bool
		if n, ok = parseInt(digits); !ok || n < 0 {
			return nil, fmt.Errorf("%.40q is not the length that a VARCHARC starts with", prefix)
		}
	}
	value, missing := c.take(int(min(n, math.MaxInt32)), c.characters && f.typ != sdo.Binary)
	if short+missing > 0 {
		return nil, fmt.Errorf("the record ends before the %d bytes that the field declares", n)
	}
	return value, nil
}

func unsigned(stored []byte, bigEndian bool) uint64 {
	var word [8]byte
	if bigEndian {
		copy(word[8-len(stored):], stored)
		return binary.BigEndian.Uint64(word[:])
	}
	copy(word[:], stored)
	return binary.LittleEndian.Uint64(word[:])
}

// binary cuts a field of fixed size, and spells it if it is a number.
func (c *cutter) binary(f *field) ([]byte, error) {
	stored, short := c.take(f.length, false)
	if short > 0 {
		return nil, errors.New("the record ends within a binary field")
	}
	start := len(c.spare)
	switch f.form {
	case rawForm:
		return stored, nil
	case intForm:
		if bits, shift := unsigned(stored, f.bigEndian), 64-8*len(stored); f.unsigned {
			c.spare = strconv.AppendUint(c.spare, bits, 10)
		} else {
			c.spare = strconv.AppendInt(c.spare, int64(bits<<shift)>>shift, 10)
		}
	case floatForm:
		if bits := unsigned(stored, f.bigEndian); len(stored) == 4 {
			c.spare = strconv.AppendFloat(c.spare, float64(math.Float32frombits(uint32(bits))), 'g', -1, 32)
		} else {
			c.spare = decimal.Append(c.spare, math.Float64frombits(bits))
		}
	default:
		if !c.spellDigits(f, stored) {
			return nil, errPacked
		}
	}
	return c.spare[start:], nil
}

// spellDigits appends a packed number, whose last half-byte is its sign, or a
// zoned one, whose last byte holds a digit and the sign.
func (c *cutter) spellDigits(f *field, stored []byte) (valid bool) {
	start, last := len(c.spare), stored[len(stored)-1]
	c.spare = append(c.spare, '+')
	for _, b := range stored {
		if f.form == packedForm {
			c.spare = append(c.spare, '0'+b>>4)
		}
		c.spare = append(c.spare, '0'+b&15)
	}
	sign := last >> 4
	if f.form == packedForm {
		sign, c.spare = last&15, c.spare[:len(c.spare)-1]
		valid = sign > 9
	} else if digit := bytes.IndexByte([]byte("{ABCDEFGHI}JKLMNOPQR"), last); digit >= 0 { // overpunched
		sign, c.spare[len(c.spare)-1], valid = 0xc+byte(digit/10), '0'+byte(digit%10), true
	} else {
		valid = sign == 3 || sign == 7 || sign > 9
	}
	for _, digit := range c.spare[start+1:] {
		valid = valid && digit <= '9'
	}
	if sign == 7 || sign == 0xb || sign == 0xd {
		c.spare[start] = '-'
	}
	if f.scale > 0 {
		c.spare = strconv.AppendInt(append(c.spare, 'e'), int64(-f.scale), 10)
	}
	return valid
}

// array passes the elements of a VARRAY to add. With a count below 0, they run
// to the array's terminator or else to the end of the record.
func (c *cutter) array(f *field, count int64, add func([]byte)) error {
	element, whole, end := f.members[0], c.record, f.terminator.text
	// In 1|2|/ the last | ends both an element and, with /, the array. So too in
	// 0|/, where it ends the field before an empty array.
	if shared := element.terminator.text; shared != "" && len(end) > len(shared) && c.pos >= len(shared) &&
		end[:len(shared)] == shared {
		c.pos -= len(shared)
		if c.accept(end) {
			return nil
		}
		c.pos += len(shared)
	}
	if n := c.find(end); end != "" && n >= 0 && count < 0 {
		c.record = whole[:c.pos+n]
		defer func() { c.pos, c.record = len(c.record)+len(end), whole }()
	}
	for n := int64(0); n != count; n++ {
		if len(trimSpace(c.record[c.pos:])) == 0 {
			if count < 0 {
				break
			}
			return fmt.Errorf("the record ends after %d of the array's %d elements", n, count)
		}
		start := c.pos
		value, err := c.value(element)
		if err != nil {
			return err
		}
		if !utf8.Valid(value) {
			return errEncoding
		}
		add(value)
		if c.pos == start {
			break
		}
	}
	return nil
}

func trimSpace(text []byte) []byte {
	for len(text) > 0 && text[0] <= ' ' && text[0] != 0 {
		text = text[1:]
	}
	for len(text) > 0 && text[len(text)-1] <= ' ' && text[len(text)-1] != 0 {
		text = text[:len(text)-1]
	}
	return text
}

// parseInt reads an optional sign and digits.
func parseInt(text []byte) (n int64, ok bool) {
	digits := text
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		digits = text[1:]
	}
	for _, c := range digits {
		if c-'0' > 9 {
			return 0, false
		}
		n = n*10 + int64(c-'0')
	}
	if len(digits) == 0 || len(digits) > 18 {
		n, err := strconv.ParseInt(string(text), 10, 64)
		return n, err == nil
	}
	if text[0] == '-' {
		n = -n
	}
	return n, true
}
