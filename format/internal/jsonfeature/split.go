package jsonfeature

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"

	"cartouche/format/internal/stream"
)

// Framing is what parts one record from the next.
type Framing byte

// The framings.
const (
	Brackets Framing = 0 // of a collection, an array or indented features
	Lines    Framing = '\n'
	Sequence Framing = 0x1e // RFC 8142
)

// FramingOf looks at the start of a file.
func FramingOf(head []byte, namedLines bool) Framing {
	head = bytes.TrimLeft(head, " \t\r\n")
	first, _, _ := bytes.Cut(head, []byte("\n"))
	first = bytes.TrimSpace(first)
	switch {
	case len(head) > 0 && head[0] == byte(Sequence):
		return Sequence
	case len(head) == 0 && namedLines:
		return Lines
	case len(first) < 2 || first[0] == '[' || bytes.IndexByte(first, '\r') >= 0 || featuresAt(head) > 0:
		return Brackets
	case len(first) < len(head) && valueEnd(first, 0) == len(first):
		return Lines
	case namedLines && (first[0] != '{' || bytes.HasPrefix(head[len(first):], []byte("\n{"))): // the first line is damaged
		return Lines
	}
	return Brackets
}

// featuresAt returns the place after the bracket that opens the features of the
// object at the start of data. It is 0 if there are none, and -1 if data ends
// before that is known.
func featuresAt(data []byte) int {
	c := Cursor{Data: data}
	for more := c.Enter('{'); more; more = c.More('}') {
		if string(c.Key()) == "features" && c.Accept('[') {
			return c.At
		}
		c.Raw()
	}
	if c.Err != nil && valueEnd(data, 0) < 0 {
		return -1
	}
	return 0
}

func (f Framing) whole(data []byte) int {
	if f == Lines {
		return bytes.LastIndexByte(data, '\n') + 1
	}
	return bytes.LastIndexByte(data, byte(Sequence)) + 1
}

// records yields each record of a block with its line.
func (f Framing) records(b stream.Block) iter.Seq2[[]byte, int64] {
	return func(yield func([]byte, int64) bool) {
		data, line := b.Data, b.Line
		for {
			start := skipBetween(data, 0)
			if start == len(data) {
				return
			}
			line += stream.CountLines(data[:start])
			data = data[start:]
			var end int
			if f == Brackets {
				end = valueEnd(data, 0)
			} else {
				end = bytes.IndexByte(data, byte(f))
			}
			if end <= 0 {
				end = len(data)
			}
			record := bytes.TrimRight(data[:end], " \t\r\n,")
			if !yield(record, line) {
				return
			}
			data = data[len(record):]
			if f != Lines {
				line += stream.CountLines(record)
			}
		}
	}
}

// skipBetween passes over the white space and commas between records.
func skipBetween(data []byte, i int) int {
	for i < len(data) && (data[i] <= ' ' || data[i] == ',') {
		i++
	}
	return i
}

// Collection is the members that stand beside a list of features, as JSON.
type Collection map[string][]byte

// CutOff reports whether an ArcGIS service says that it has more features than these.
func (c Collection) CutOff() bool {
	var properties struct{ ExceededTransferLimit bool }
	_ = json.Unmarshal(c["properties"], &properties) // it is in one place or the other
	return properties.ExceededTransferLimit || string(c["exceededTransferLimit"]) == "true"
}

// document walks a file whose records only their brackets tell apart.
type document struct {
	*stream.Reader
	yield       func(stream.Block, error) bool
	collections []Collection
}

var errStopped = errors.New("stopped")

func (d *document) blocks(yield func(stream.Block, error) bool) {
	d.yield = yield
	if err := d.walk(); err != nil && err != errStopped {
		yield(stream.Block{}, err)
	}
}

func (d *document) walk() error {
	for {
		next, err := d.next()
		switch {
		case err != nil || next == 0:
			return err
		case next == '[':
			d.Skip(1)
			err = d.features(true)
		case next == '{':
			err = d.object()
		default:
			return fmt.Errorf("line %d is not JSON with features: expected { at %.20q", d.Line, d.Data)
		}
		if err != nil {
			return err
		}
	}
}

// next moves to the next value or closing bracket, and returns its first byte.
func (d *document) next() (byte, error) {
	for {
		d.Skip(skipBetween(d.Data, 0))
		if len(d.Data) > 0 {
			return d.Data[0], nil
		} else if d.AtEnd {
			return 0, nil
		}
		if err := d.More(); err != nil {
			return 0, err
		}
	}
}

// until reads on until measure finds what it looks for.
func (d *document) until(measure func([]byte) int) (int, error) {
	for {
		if n := measure(d.Data); n >= 0 {
			return n, nil
		} else if d.AtEnd {
			return 0, cutShort(d.Line)
		}
		if err := d.More(); err != nil {
			return 0, err
		}
	}
}

func cutShort(line int64) error {
	return fmt.Errorf(
		"the JSON that starts on line %d is never closed: the file is cut short, or a bracket or quote is missing", line)
}

// object reads a collection or, if it is none, all the features from here on.
func (d *document) object() error {
	line := d.Line
	n, err := d.until(featuresAt)
	if err != nil {
		return err
	} else if n == 0 {
		return d.features(false)
	}
	members := bytes.Clone(d.Data[:n])
	d.Skip(n)
	if err := d.features(true); err != nil {
		return err
	}
	n, err = d.until(func(data []byte) int { return valueEnd(append([]byte("{"), data...), 0) - 1 })
	if err != nil {
		return cutShort(line)
	}
	c := Cursor{Data: append(append(members, ']'), d.Data[:n]...)}
	collection := Collection{}
	for more := c.Enter('{'); more; more = c.More('}') {
		if key, value := string(c.Key()), c.Raw(); key != "features" {
			collection[key] = value
		} else if string(value) != "[]" {
			c.Fail("it has two lists of features")
		}
	}
	if c.Err != nil {
		return fmt.Errorf("the collection from line %d to %d is damaged: %w", line, d.Line, c.Err)
	}
	d.collections = append(d.collections, collection)
	d.Skip(n)
	return nil
}

// features yields the values up to the end of an array, or else of the file.
func (d *document) features(inArray bool) error {
	for {
		whole, at := 0, skipBetween(d.Data, 0)
		for end := valueEnd(d.Data, at); end > at; end = valueEnd(d.Data, at) {
			whole, at = end, skipBetween(d.Data, end)
		}
		if whole > 0 && !d.yield(d.Take(whole), nil) {
			return errStopped
		}
		d.Skip(at - whole)
		switch {
		case len(d.Data) > 0 && d.Data[0] == ']' && inArray:
			d.Skip(1)
			return nil
		case len(d.Data) > 0 && d.Data[0]|0x20 == '}':
			return fmt.Errorf("line %d has a stray %c: a bracket or quote before it is missing or extra", d.Line, d.Data[0])
		case d.AtEnd && len(d.Data) == 0 && !inArray:
			return nil
		case d.AtEnd:
			return cutShort(d.Line)
		}
		if err := d.More(); err != nil {
			return err
		}
	}
}
