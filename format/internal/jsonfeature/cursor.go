package jsonfeature

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"cartouche/internal/decimal"
)

// Cursor reads JSON in place. It keeps its first error and then reads nothing.
type Cursor struct {
	Data    []byte
	At      int
	Err     error
	escaped []byte // the strings that had escapes, since reset
}

// Reset starts on new data.
func (c *Cursor) Reset(data []byte) { c.Data, c.At, c.Err, c.escaped = data, 0, nil, c.escaped[:0] }

// Fail stops the cursor, unless it has stopped already.
func (c *Cursor) Fail(message string, args ...any) {
	if c.Err == nil {
		c.Err = fmt.Errorf(message, args...)
	}
	c.At = len(c.Data)
}

// Want fails, and says what should have come next.
func (c *Cursor) Want(what string) {
	if c.At >= len(c.Data) {
		c.Fail("expected %s, but the JSON ends", what)
	} else {
		c.Fail("expected %s at %.20q", what, c.Data[c.At:])
	}
}

// Peek returns the next byte that is not white space, or 0 at the end.
func (c *Cursor) Peek() byte {
	for ; c.At < len(c.Data); c.At++ {
		if b := c.Data[c.At]; b > ' ' {
			return b
		}
	}
	return 0
}

// Accept reads the next byte if it is b.
func (c *Cursor) Accept(b byte) bool {
	if c.Peek() != b {
		return false
	}
	c.At++
	return true
}

// Enter reads an opening bracket, and reports whether an item follows it.
func (c *Cursor) Enter(opening byte) bool {
	if !c.Accept(opening) {
		c.Want(string(opening))
		return false
	}
	return !c.Accept(opening + 2) // ] and } are two after [ and {
}

// More reads what follows an item, and reports whether another does. A comma
// after the last, which editing by hand leaves, does no harm.
func (c *Cursor) More(closing byte) bool {
	if c.Accept(',') {
		return !c.Accept(closing)
	}
	if !c.Accept(closing) {
		c.Want("a comma or " + string(closing))
	}
	return false
}

// Key reads a member's name and its colon.
func (c *Cursor) Key() []byte {
	key := c.Text()
	if !c.Accept(':') {
		c.Want("a colon")
	}
	return key
}

// Text reads a string.
func (c *Cursor) Text() []byte {
	if c.Peek() != '"' {
		c.Want("a string")
		return nil
	}
	start := c.At
	for i, b := range c.Data[start+1:] {
		if b == '"' {
			c.At = start + i + 2
			return c.Data[start+1 : c.At-1]
		} else if b == '\\' || b < ' ' {
			break
		}
	}
	from := len(c.escaped)
	var err error
	if c.escaped, err = jsontext.AppendUnquote(c.escaped, c.Raw()); err != nil {
		c.Fail("the string %.30q has a bad escape, a control character or no end", c.Data[start:])
	}
	return c.escaped[from:]
}

// Raw passes over a value without checking what is in it.
func (c *Cursor) Raw() []byte {
	c.Peek()
	start := c.At
	if c.At = valueEnd(c.Data, start); c.At < 0 {
		c.At = len(c.Data)
		if start == c.At || c.Data[start] == '"' || c.Data[start]|0x20 == '{' {
			c.Want("the end of a value")
		}
	} else if c.At == start {
		c.Want("a value")
	}
	return c.Data[start:c.At]
}

// Null reads null if that comes next.
func (c *Cursor) Null() bool {
	if c.Peek() != 'n' || !bytes.HasPrefix(c.Data[c.At:], []byte("null")) {
		return false
	}
	c.At += len("null")
	return true
}

// valueEnd returns where the value that starts at i ends, or -1 if data ends first.
func valueEnd(data []byte, i int) int {
	if i >= len(data) {
		return -1
	}
	switch data[i] {
	case '"':
		return stringEnd(data, i)
	case '{':
		return objectEnd(data, i)
	case '[':
		return arrayEnd(data, i)
	}
	for ; i < len(data); i++ {
		if b := data[i]; b == ',' || b|0x20 == '}' || b <= ' ' {
			return i
		}
	}
	return -1
}

func stringEnd(data []byte, i int) int {
	for i++; i < len(data); i++ {
		if b := data[i]; b == '"' {
			return i + 1
		} else if b == '\\' {
			i++
		}
	}
	return -1
}

func arrayEnd(data []byte, i int) int {
	for depth := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			i = stringEnd(data, i) - 1
			if i < 0 {
				return -1
			}
		case '[':
			depth++
		case ']':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}

// objectEnd counts only braces, so it can leap over coordinates.
func objectEnd(data []byte, i int) int {
	for depth := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			i = stringEnd(data, i) - 1
			if i < 0 {
				return -1
			}
		case '{':
			depth++
		case '}':
			depth--
			if depth == 0 {
				return i + 1
			}
		case '[':
			i += len(numberRun(data[i:])) - 1
		}
	}
	return -1
}

// numberRun returns a start of data that has no quote or brace.
func numberRun(data []byte) []byte {
	run := data[:min(len(data), 4096)]
	for _, stop := range [...]byte{'}', '"', '{'} {
		if n := bytes.IndexByte(run, stop); n >= 0 {
			run = run[:n]
		}
	}
	return run
}

// Number reads a coordinate.
func (c *Cursor) Number() float64 {
	if c.Peek() == '"' { // as scripts write what they got from a database
		text := c.Text()
		v, ok := decimal.Parse(text)
		if !ok {
			c.Fail("%.20q is not a coordinate", text)
		}
		return v
	}
	data, end := c.Data, c.At
	for end < len(data) && (data[end]-'-' <= '9'-'-' || data[end]|0x20 == 'e' || data[end] == '+') {
		end++
	}
	v, ok := decimal.Parse(data[c.At:end])
	if !ok {
		c.Want("a coordinate")
		return 0
	}
	c.At = end
	return v
}

// SkipNumbers leaps over a value, fastest if that is an array of numbers and the last member of its object.
func (c *Cursor) SkipNumbers() {
	c.Peek()
	rest := c.Data[c.At:]
	if n := bytes.IndexByte(rest, '}'); n > 0 && rest[0] == '[' && bytes.IndexByte(rest[:n], '"') < 0 &&
		bytes.IndexByte(rest[:n], '{') < 0 {
		c.At += n
	} else {
		c.Raw()
	}
}

// End checks that nothing is left.
func (c *Cursor) End() {
	if c.Peek() != 0 {
		c.Want("the end of the record")
	}
}
