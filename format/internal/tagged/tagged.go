// Package tagged makes a source of a file whose records name their own values
// as text. Its parser runs once to find the columns and their types, and again
// for each Read.
package tagged

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"strconv"

	"cartouche/format"
	"cartouche/format/internal/cell"
	"cartouche/format/internal/chunks"
	"cartouche/internal/decimal"
	"cartouche/internal/parallel"
	"cartouche/sdo"
)

// Guess is the declared type of a value that is a number if it is spelled as
// numbers are, and else text.
const Guess = chunks.Unknown

// Origin tells apart values of one name, such as the format's own and a user's.
type Origin byte

// The origins. A user's column keeps its name where the two clash.
const (
	Standard Origin = iota
	User
)

// Source is a format.Source.
type Source struct {
	parse   func(*Table) error
	schema  sdo.Schema
	index   map[string]int // by origin and name
	columns []column
}

type column struct {
	origin          Origin
	name            string
	declared, found sdo.Type
	again           int   // the column for a further value of this name in a record, or 0
	record          int64 // the last that set it, from 1
	long            bool  // a real would round one of its guessed numbers
}

// Table receives the records of one run of a parser.
type Table struct {
	// Notices is set in the first run only.
	format.Notices
	ctx        context.Context
	source     *Source
	emit       func(*format.Chunk) error // nil in the first run
	chunk      *format.Chunk
	unread     map[string]int
	records    int64
	size       int
	key        []byte
	attributes []attribute
	done       float64
	err        error
}

// Open runs the parser for the first time.
func Open(ctx context.Context, crs string, options format.ReadOptions, parse func(*Table) error) (format.Source, error) {
	s := &Source{parse: parse, index: map[string]int{}}
	t := &Table{Notices: options.Notices, ctx: ctx, source: s, unread: map[string]int{}}
	if err := parse(t); err != nil {
		return nil, err
	} else if t.err != nil {
		return nil, t.err
	}
	for _, what := range slices.Sorted(maps.Keys(t.unread)) {
		options.Notifyf("not read: %d %s", t.unread[what], what)
	}
	fields := make([]sdo.Field, len(s.columns))
	for i, c := range s.columns {
		if c.found == chunks.Unknown {
			c.found = c.declared
		}
		if c.found == chunks.Unknown {
			c.found = sdo.Text
		}
		if _, clash := s.index[string(rune(User))+c.name]; clash && c.origin == Standard {
			c.name = "_" + c.name
		}
		fields[i] = sdo.Field{Name: c.name, Type: c.found}
	}
	var err error
	if s.schema, err = chunks.Schema(fields, true, crs, nil); err != nil {
		return nil, err
	}
	for i, c := range s.columns {
		switch f := &s.schema.Fields[i]; {
		case f.Type.IsNumber() && chunks.WantsText(options, f.Name): // 1.10 is not 1.1
			f.Type = sdo.Text
		case f.Type == sdo.Real && c.long:
			f.Type = sdo.Decimal
		}
	}
	return s, nil
}

// Schema has the columns in the order that the file first gives them.
func (s *Source) Schema() sdo.Schema { return s.schema }

// Close does nothing: each run opens the file for itself.
func (s *Source) Close() error { return nil }

// Read runs the parser again.
func (s *Source) Read(ctx context.Context, emit func(*format.Chunk) error) error {
	t := &Table{ctx: ctx, source: s, emit: emit, chunk: chunks.New(s.schema.Fields, "line", 0)}
	if err := s.parse(t); err != nil {
		return err
	}
	return t.flush(1)
}

// InParts has a parser read the parts of a file on all cores, each into a table of
// its own, and keeps the records in order. The first run reads them one by one.
// worker is as in parallel.Work.
func InParts[Part any](t *Table, parts iter.Seq[Part], read func(worker int, part Part, into *Table) error) error {
	if t.Surveying() {
		for part := range parts {
			if err := read(0, part, t); err != nil {
				return err
			}
		}
		return nil
	}
	tasks := func(yield func(Part, error) bool) { parts(func(part Part) bool { return yield(part, nil) }) }
	tables := make([]Table, parallel.Workers())
	return parallel.Ordered(t.ctx, tasks, func(worker int, part Part, yield func(*format.Chunk) error) error {
		own := &tables[worker]
		own.emit = yield
		if own.chunk == nil {
			own.ctx, own.source, own.chunk = t.ctx, t.source, chunks.New(t.source.schema.Fields, "line", 0)
		}
		if err := read(worker, part, own); err != nil {
			return err
		}
		return own.flush(own.done)
	}, t.emit)
}

// Unread counts something that the file has and the layer lacks, for a notice.
// what is in the plural.
func (t *Table) Unread(what string, count int) {
	const mostKinds = 20
	if !t.Surveying() || count == 0 {
		return
	}
	if t.unread[what] == 0 && len(t.unread) >= mostKinds {
		what = "things of other kinds"
	}
	t.unread[what] += count
}

// Surveying reports whether this is the first run, which needs no geometries.
func (t *Table) Surveying() bool { return t.emit == nil }

// Declare adds a column, whether or not any record has a value for it.
func (t *Table) Declare(origin Origin, name []byte, declared sdo.Type) {
	if i := t.find(origin, name, declared); i >= 0 && t.Surveying() {
		t.source.columns[i].declared = declared
	}
}

// find returns the place of a column, or -1 after an error.
func (t *Table) find(origin Origin, name []byte, declared sdo.Type) int {
	t.key = append(append(t.key[:0], byte(origin)), name...)
	i, ok := t.source.index[string(t.key)]
	if !ok {
		if i = t.add(origin, string(name), declared); i >= 0 {
			t.source.index[string(t.key)] = i
		}
	}
	return i
}

func (t *Table) add(origin Origin, name string, declared sdo.Type) int {
	switch s := t.source; {
	case !t.Surveying():
		t.err = errChanged
	case len(s.columns) == format.MaxFields:
		t.err = chunks.TooManyFields()
	default:
		s.columns = append(s.columns, column{origin: origin, name: name, declared: declared, found: chunks.Unknown})
		return len(s.columns) - 1
	}
	return -1
}

var errChanged = errors.New("the file changed while it was read")

// Set gives the record in hand a value. The type counts if the column is new.
// If some value is not of that type, the column gets a wider one.
func (t *Table) Set(origin Origin, name, value []byte, declared sdo.Type) {
	s, i := t.source, t.find(origin, name, declared)
	for i >= 0 && t.isSet(i) {
		if s.columns[i].again == 0 {
			next := t.add(origin, string(name), s.columns[i].declared)
			if next < 0 {
				return
			}
			s.columns[i].again = next
		}
		i = s.columns[i].again
	}
	if i < 0 {
		return
	}
	c := &s.columns[i]
	if c.declared != sdo.Text {
		if trimmed := bytes.TrimSpace(value); c.declared != Guess || len(trimmed) == 0 {
			value = trimmed
		}
	}
	if t.Surveying() {
		c.record, c.found = t.records+1, chunks.Widen(c.found, typeOf(value, c.declared))
		if c.declared == Guess && c.found.IsNumber() && (cell.Style{}).Rounds(value) {
			if _, c.long = sdo.AppendDecimal(nil, value); !c.long {
				c.found = sdo.Text
			}
		}
	} else if len(value) == 0 && c.found.IsNumber() { // even if it is read as text
		t.chunk.Columns[i].AppendNull()
	} else {
		t.size += len(value)
		if !appendValue(&t.chunk.Columns[i], value) {
			t.err = errChanged
		}
	}
}

func (t *Table) isSet(i int) bool {
	if t.Surveying() {
		return t.source.columns[i].record > t.records
	}
	return t.chunk.Columns[i].Len() > len(t.chunk.Places)
}

func typeOf(value []byte, declared sdo.Type) sdo.Type {
	switch {
	case declared == sdo.Text:
		return sdo.Text
	case len(value) == 0:
		return chunks.Unknown
	case declared == sdo.JSON:
		return sdo.JSON
	case declared == sdo.Decimal:
		if _, ok := sdo.AppendDecimal(nil, value); ok {
			return sdo.Decimal
		}
	case declared == sdo.Boolean:
		if _, err := strconv.ParseBool(string(value)); err == nil {
			return sdo.Boolean
		}
	case declared == sdo.Date, declared == sdo.Timestamp, declared == sdo.Instant:
		_, kind := chunks.ParseTime(value)
		return kind
	default:
		digits := bytes.TrimPrefix(value, []byte{'-'})
		if declared == Guess && (len(digits) == 0 || digits[0]-'0' > 9 || len(digits) > 1 && digits[0] == '0' &&
			digits[1] != '.' || bytes.ContainsAny(digits, "eExX_")) {
			break // perhaps a code
		}
		if len(bytes.TrimLeft(digits, "0123456789")) == 0 && declared != sdo.Real {
			if _, err := strconv.ParseInt(string(value), 10, 64); err == nil {
				return sdo.Integer
			}
		} else if _, ok := decimal.Parse(value); ok {
			return sdo.Real
		}
	}
	return sdo.Text
}

func appendValue(column *sdo.Column, value []byte) (ok bool) {
	switch {
	case column.Type == sdo.Text:
		column.AppendBytes(value)
	case len(value) == 0:
		column.AppendNull()
	case column.Type == sdo.JSON:
		chunks.AppendJSON(column, value)
	case column.Type == sdo.Real:
		v, ok := decimal.Parse(value)
		chunks.AppendReal(column, v)
		return ok
	case column.Type == sdo.Decimal:
		return column.AppendDecimal(value)
	case column.Type == sdo.Integer:
		v, err := strconv.ParseInt(string(value), 10, 64)
		column.AppendInt(v)
		return err == nil
	case column.Type == sdo.Boolean:
		column.AppendInt(0)
		if value[0] == '1' || value[0]|0x20 == 't' {
			column.Ints[len(column.Ints)-1] = 1
		}
	default:
		return chunks.AppendTime(column, value)
	}
	return true
}

// End finishes the record that began at a line. If problem is not nil, the record
// is rejected. done is the share of the file read. After an error, the parser stops.
func (t *Table) End(g *sdo.Geometry, problem error, line int64, done float64) error {
	t.setAttributes()
	t.records++
	if t.err == nil && t.records%256 == 0 {
		t.err = t.ctx.Err()
	}
	if t.err != nil || t.Surveying() {
		return t.err
	}
	chunk, last := t.chunk, len(t.chunk.Columns)-1
	for i := range last {
		if !t.isSet(i) {
			chunk.Columns[i].AppendNull()
		}
	}
	if problem != nil {
		chunks.Fail(chunk, last, problem)
	} else {
		chunk.Columns[last].Shapes.Append(g)
	}
	chunk.Places, t.size = append(chunk.Places, line), t.size+16*len(g.XY)
	t.done = min(done, 1)
	if len(chunk.Places) == chunks.Rows || t.size >= chunks.Bytes {
		t.err = t.flush(t.done)
	}
	return t.err
}

// flush passes on the records so far, if there are any.
func (t *Table) flush(done float64) error {
	chunk := t.chunk
	if len(chunk.Places) == 0 {
		return nil
	}
	chunk.Done = done
	t.chunk, t.size = chunks.New(t.source.schema.Fields, "line", len(chunk.Places)), 0
	chunks.Reserve(t.chunk, min(len(chunk.Columns[len(chunk.Columns)-1].Shapes.XY)*9/8, chunks.Bytes/8))
	return t.emit(chunk)
}
