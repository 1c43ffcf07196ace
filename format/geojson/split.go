package geojson

import (
	"bytes"
	"errors"
	"fmt"
	"iter"

	"cartouche/format/internal/stream"
)

// framing is what parts one record from the next.
type framing byte

const (
	brackets framing = 0 // of a collection, an array or indented features
	lines    framing = '\n'
	sequence framing = 0x1e // RFC 8142
)

// framingOf looks at the start of a file.
func framingOf(head []byte, namedLines bool) framing {
	head = bytes.TrimLeft(head, " \t\r\n")
	first, _, _ := bytes.Cut(head, []byte("\n"))
	first = bytes.TrimSpace(first)
	switch {
	case len(head) > 0 && head[0] == byte(sequence):
		return sequence
	case len(first) < 2 || first[0] == '[' || bytes.IndexByte(first, '\r') >= 0 || featuresAt(head) > 0:
		return brackets
	case len(first) < len(head) && valueEnd(first, 0) == len(first):
		return lines
	case namedLines && (first[0] != '{' || bytes.HasPrefix(head[len(first):], []byte("\n{"))): // the first line is damaged
		return lines
	}
	return brackets
}

// featuresAt returns the place after the bracket that opens the features of the
// object at the start of data. It is 0 if there are none, and -1 if data ends
// before that is known.
func featuresAt(data []byte) int {
	c := cursor{data: data}
	for more := c.enter('{'); more; more = c.more('}') {
		if string(c.key()) == "features" && c.accept('[') {
			return c.at
		}
		c.raw()
	}
	if c.err != nil && valueEnd(data, 0) < 0 {
		return -1
	}
	return 0
}

func (f framing) whole(data []byte) int {
	if f == lines {
		return bytes.LastIndexByte(data, '\n') + 1
	}
	return bytes.LastIndexByte(data, byte(sequence)) + 1
}

// records yields each record of a block with its line.
func (f framing) records(b stream.Block) iter.Seq2[[]byte, int64] {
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
			if f == brackets {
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
			if data = data[len(record):]; f != lines {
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

// document walks a file whose records only their brackets tell apart.
type document struct {
	*stream.Reader
	yield func(stream.Block, error) bool
	// crs has the legacy member of each collection, or nil.
	crs [][]byte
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
			return fmt.Errorf("line %d is not GeoJSON: expected { at %.20q", d.Line, d.Data)
		}
		if err != nil {
			return err
		}
	}
}

// next moves to the next value or closing bracket, and returns its first byte.
func (d *document) next() (byte, error) {
	for {
		if d.Skip(skipBetween(d.Data, 0)); len(d.Data) > 0 {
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
	return fmt.Errorf("the JSON that starts on line %d is never closed: the file is cut short, or a bracket or quote is missing", line)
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
	c := cursor{data: append(append(members, ']'), d.Data[:n]...)}
	var crs []byte
	for more := c.enter('{'); more; more = c.more('}') {
		switch key, value := string(c.key()), c.raw(); {
		case key == "crs":
			crs = value
		case key == "spatialReference" || key == "geometryType":
			return errors.New("this is Esri JSON, not GeoJSON: ask the service for f=geojson")
		case key == "features" && string(value) != "[]":
			c.fail("it has two lists of features")
		}
	}
	if c.err != nil {
		return fmt.Errorf("the collection from line %d to %d is damaged: %w", line, d.Line, c.err)
	}
	d.crs = append(d.crs, crs)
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
