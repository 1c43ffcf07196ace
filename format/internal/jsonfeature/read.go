// Package jsonfeature has what GeoJSON, Esri JSON and TopoJSON share: reading JSON
// in place, cutting a text into features, and making columns of their properties.
package jsonfeature

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"time"

	"cartouche/format"
	"cartouche/format/internal/cell"
	"cartouche/format/internal/chunks"
	"cartouche/format/internal/sheet"
	"cartouche/format/internal/stream"
	"cartouche/internal/decimal"
	"cartouche/internal/parallel"
	"cartouche/sdo"
)

// Dialect is what sets one format apart.
type Dialect struct {
	NewParser func() Parser
	// CRS reads a member that names a coordinate system, or nil for the lack of one.
	CRS func(member []byte) string
	// Framing looks at the start of the text. Without it, brackets part the records.
	Framing func(head []byte) Framing
	// Milliseconds says that a number in a column of times counts them since 1970.
	Milliseconds bool
}

// Source is a format.Source, once Survey has made it and Settle has given it a schema.
type Source struct {
	Framing     Framing
	Collections []Collection // in the order of the file
	dialect     Dialect
	text        stream.Text
	found       survey
	columns
	schema  sdo.Schema
	style   cell.Style // of strings that --type converts
	recoded bool
	notices format.Notices
	curves  chunks.Once
	// byRecord counts places in records, since lines do not tell them apart.
	byRecord bool
}

// Survey is the first pass. open starts at the beginning of the text.
func Survey(ctx context.Context, open func() (*stream.Reader, error), dialect Dialect) (*Source, error) {
	s := &Source{dialect: dialect, text: stream.Text{Open: open}}
	s.found.dialect = &s.dialect
	r, err := open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if err := r.More(); err != nil {
		return nil, err
	}
	if dialect.Framing != nil {
		s.Framing = dialect.Framing(r.Data)
	}
	if r.AtEnd && skipBetween(r.Data, 0) == len(r.Data) && s.Framing == Brackets {
		return nil, errors.New("the file is empty")
	}
	d, firstLine := document{Reader: r}, r.Line
	blocks := d.blocks
	if s.Framing != Brackets {
		blocks = r.Blocks(s.Framing.whole)
	}
	if err := stream.Survey(ctx, &s.text, blocks, s.survey, s.found.merge); err != nil {
		return nil, err
	}
	s.Collections, s.byRecord = d.collections, s.found.records > s.found.lastLine-firstLine+1
	return s, nil
}

// DeclareCRS adds a collection's member to those that the records had. It is an error if they differ.
func (s *Source) DeclareCRS(member []byte) error { return s.found.declare(member) }

// CRSMember returns the first member that named a coordinate system, or nil.
func (s *Source) CRSMember() []byte { return s.found.crs }

// Settle makes the schema. A field that the file declares comes first, and has its
// type if the values suit it. Unless spatial is set, there is a geometry only if a
// parser gave one in the first pass.
func (s *Source) Settle(declared []sdo.Field, spatial bool, options format.ReadOptions) (err error) {
	s.style = cell.Style{DecimalComma: options.Decimal == ",", MonthFirst: options.DateOrder == "mdy"}
	s.recoded, s.notices = options.Encoding != "", options.Notices
	if s.schema.Fields, s.columns, err = s.found.settle(declared, options); err != nil {
		return err
	}
	if spatial || s.found.spatial || len(s.keys) == 0 {
		s.schema = sdo.Schema{Fields: sheet.WithGeometry(s.schema.Fields), CRS: s.dialect.CRS(s.found.crs)}
	}
	if n := len(s.Collections); n > 0 && s.Collections[n-1].CutOff() {
		options.Notifyf("the service cut this page off (exceededTransferLimit), so it has more than these %d features: "+
			"ask for the rest with resultOffset, and load each page with --append", s.found.records)
	}
	return nil
}

// Schema holds for the whole text.
func (s *Source) Schema() sdo.Schema { return s.schema }

func (s *Source) survey(b stream.Block) (*survey, error) {
	if err := stream.CheckUTF8(b.Data, b.Line); err != nil {
		return nil, err
	}
	found, parser := &survey{dialect: &s.dialect}, s.dialect.NewParser()
	parser.Parsed().Surveying = true
	for record, line := range s.Framing.records(b) {
		found.records++
		found.lastLine = line
		if parser.Parse(record) == nil {
			if err := found.add(parser.Parsed()); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

// converter turns records into rows, for one goroutine.
type converter struct {
	*chunks.Builder
	parser Parser
	record int64
	used   []int64
}

// Read is the second pass.
func (s *Source) Read(ctx context.Context, emit func(*format.Chunk) error) error {
	converters := make([]*converter, parallel.Workers())
	for i := range converters {
		converters[i] = &converter{Builder: chunks.NewBuilder(s.schema.Fields, "line"),
			parser: s.dialect.NewParser(), used: make([]int64, len(s.keys))}
	}
	var count int64
	return s.text.Read(ctx, func(worker int, b stream.Block, yield func(*format.Chunk) error) error {
		c := converters[worker]
		for record, line := range s.Framing.records(b) {
			c.StartRow(line)
			if err := cmp.Or(s.convert(c, record), c.EndRow(yield)); err != nil {
				return err
			}
		}
		return c.Flush(yield)
	}, func(chunk *format.Chunk) error {
		for i := 0; s.byRecord && i < len(chunk.Places); i++ {
			count++
			chunk.Unit, chunk.Places[i] = "record", count
		}
		s.curves.Give(s.notices, chunks.Curves)
		return emit(chunk)
	})
}

func (s *Source) convert(c *converter, record []byte) error {
	c.record++
	i, r := -1, c.parser.Parsed()
	if err := c.parser.Parse(record); err != nil {
		c.Reject(err)
		r.Properties = r.Properties[:0]
	} else if len(s.keys) > 0 && s.keys[0] == idKey {
		i = 0
		s.set(c, i, &r.ID)
	}
	for n := range r.Properties {
		i, _ = s.find(r.Properties[n].Name, i+1, c.used, c.record)
		if i < 0 {
			return stream.ErrChanged
		}
		s.set(c, i, &r.Properties[n])
	}
	for i, record := range c.used {
		if record != c.record {
			c.Columns[i].AppendNull()
		}
	}
	s.curves.Raise(r.Curved)
	if len(c.Columns) > len(s.keys) {
		c.Columns[len(s.keys)].Shapes.Append(&r.Geometry)
	}
	return nil
}

// set adds a value to its column, or null and a rejection.
func (s *Source) set(c *converter, i int, p *Property) {
	out, text, style := &c.Columns[i], p.Text, cell.Style{}
	c.used[i] = c.record
	var err error
	switch {
	case p.IsNull() || len(text) == 0 && (!out.Type.InBytes() || out.Type == sdo.Decimal):
		out.AppendNull()
		return
	case out.Type == sdo.JSON:
		text = p.Raw
	case p.Raw[0] == '"':
		style = s.style
	case s.dialect.Milliseconds && out.Type.IsTime():
		if at, ok := fromMilliseconds(text); ok {
			out.AppendInt(out.Type.FromTime(at))
			return
		}
		err = fmt.Errorf("%.40q is not a count of milliseconds that falls in the years 1 to 9999", text)
	case out.Type == sdo.Text && !json.Valid(p.Raw):
		err = fmt.Errorf("%.40q is not a JSON value", p.Raw)
	}
	if err == nil {
		err = style.Append(out, text)
	}
	if err != nil {
		out.AppendNull()
		c.Reject(fmt.Errorf("property %q: %w", s.schema.Fields[i].Name, err))
	}
}

func fromMilliseconds(text []byte) (time.Time, bool) {
	const yearOne, yearTenThousand = -62135596800e3, 253402300800e3
	count, ok := decimal.Parse(text)
	return time.UnixMilli(int64(count)).UTC(), ok && count >= yearOne && count < yearTenThousand &&
		count == math.Trunc(count)
}

// Close does nothing: each pass opens the text for itself.
func (s *Source) Close() error { return nil }

// CopyRecords writes some records as they are, in a collection that begins with
// members, if the file is one. It writes UTF-8, with a byte-order mark to override
// the --encoding that the source needed.
func (s *Source) CopyRecords(ctx context.Context, w io.Writer, members string, records []int64) error {
	var head, before, joint, tail string
	switch s.Framing {
	case Lines:
		joint, tail = "\n", "\n"
	case Sequence:
		before, joint, tail = "\x1e", "\n", "\n"
	default:
		head, before, joint, tail = "{"+members+`"features":[`, "\n", ",", "\n]}\n"
	}
	if s.recoded {
		head = stream.BOM + head
	}
	out := bufio.NewWriter(w) // it keeps its first error for Flush
	_, _ = out.WriteString(head)
	gap := before
	err := s.text.Excerpt(ctx, records, s.rawRecords, func(record []byte) {
		_, _ = fmt.Fprintf(out, "%s%s", gap, record)
		gap = joint + before
	})
	_, _ = out.WriteString(tail)
	return errors.Join(err, out.Flush())
}

func (s *Source) rawRecords(b stream.Block) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		s.Framing.records(b)(func(record []byte, _ int64) bool { return yield(record) })
	}
}
