package geojson

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// cursor reads JSON in place. It keeps its first error and then reads nothing.
type cursor struct {
	data    []byte
	at      int
	err     error
	escaped []byte // the strings that had escapes, since reset
}

func (c *cursor) reset(data []byte) { c.data, c.at, c.err, c.escaped = data, 0, nil, c.escaped[:0] }

func (c *cursor) fail(message string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf(message, args...)
	}
	c.at = len(c.data)
}

func (c *cursor) want(what string) {
	if c.at >= len(c.data) {
		c.fail("expected %s, but the JSON ends", what)
	} else {
		c.fail("expected %s at %.20q", what, c.data[c.at:])
	}
}

// peek returns the next byte that is not white space, or 0 at the end.
func (c *cursor) peek() byte {
	for ; c.at < len(c.data); c.at++ {
		if b := c.data[c.at]; b > ' ' {
			return b
		}
	}
	return 0
}

func (c *cursor) accept(b byte) bool {
	if c.peek() != b {
		return false
	}
	c.at++
	return true
}

// enter reads an opening bracket, and reports whether an item follows it.
func (c *cursor) enter(opening byte) bool {
	if !c.accept(opening) {
		c.want(string(opening))
		return false
	}
	return !c.accept(opening + 2) // ] and } are two after [ and {
}

// more reads what follows an item, and reports whether another does.
func (c *cursor) more(closing byte) bool {
	if c.accept(',') {
		return true
	}
	if !c.accept(closing) {
		c.want("a comma or " + string(closing))
	}
	return false
}

func (c *cursor) key() []byte {
	key := c.text()
	if !c.accept(':') {
		c.want("a colon")
	}
	return key
}

// text reads a string.
func (c *cursor) text() []byte {
	if c.peek() != '"' {
		c.want("a string")
		return nil
	}
	start := c.at
	for i, b := range c.data[start+1:] {
		if b == '"' {
			c.at = start + i + 2
			return c.data[start+1 : c.at-1]
		} else if b == '\\' || b < ' ' {
			break
		}
	}
	from := len(c.escaped)
	var err error
	if c.escaped, err = jsontext.AppendUnquote(c.escaped, c.raw()); err != nil {
		c.fail("the string %.30q has a bad escape, a control character or no end", c.data[start:])
	}
	return c.escaped[from:]
}

// raw passes over a value without checking what is in it.
func (c *cursor) raw() []byte {
	c.peek()
	start := c.at
	if c.at = valueEnd(c.data, start); c.at < 0 {
		c.at = len(c.data)
		if start == c.at || c.data[start] == '"' || c.data[start]|0x20 == '{' {
			c.want("the end of a value")
		}
	} else if c.at == start {
		c.want("a value")
	}
	return c.data[start:c.at]
}

func (c *cursor) null() bool {
	if c.peek() != 'n' || !bytes.HasPrefix(c.data[c.at:], []byte("null")) {
		return false
	}
	c.at += len("null")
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
			if i = stringEnd(data, i) - 1; i < 0 {
				return -1
			}
		case '[':
			depth++
		case ']':
			if depth--; depth == 0 {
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
			if i = stringEnd(data, i) - 1; i < 0 {
				return -1
			}
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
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
