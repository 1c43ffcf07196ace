package geojson

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"

	"cartouche/format"
	"cartouche/format/internal/cell"
	"cartouche/format/internal/chunks"
	"cartouche/format/internal/stream"
	"cartouche/internal/parallel"
	"cartouche/sdo"
)

type source struct {
	text stream.Text
	framing
	columns
	schema  sdo.Schema
	style   cell.Style // of strings that --type converts
	crs     []byte
	recoded bool
	// byRecord counts places in records, since lines do not tell them apart.
	byRecord bool
}

func open(ctx context.Context, path string, namedLines bool, options format.ReadOptions) (format.Source, error) {
	s := &source{style: cell.Style{DecimalComma: options.Decimal == ",", MonthFirst: options.DateOrder == "mdy"}}
	s.text.Open = func() (*stream.Reader, error) { return stream.Open(path, options.Encoding) }
	r, err := s.text.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if err := r.More(); err != nil {
		return nil, err
	}
	if r.AtEnd && skipBetween(r.Data, 0) == len(r.Data) && !namedLines {
		return nil, errors.New("the file is empty")
	}
	s.framing, s.recoded = framingOf(r.Data, namedLines), options.Encoding != ""
	d := document{Reader: r}
	blocks := d.blocks
	if s.framing != brackets {
		blocks = r.Blocks(s.whole)
	}
	var all survey
	if err := stream.Survey(ctx, &s.text, blocks, s.survey, all.merge); err != nil {
		return nil, err
	}
	for _, crs := range d.crs {
		if crs == nil && len(d.crs) > 1 {
			crs = []byte(`"` + wgs84 + `"`)
		}
		if err := all.declare(crs); err != nil {
			return nil, err
		}
	}
	s.crs, s.byRecord = all.crs, all.records > all.lastLine
	if s.schema, s.columns, err = all.settle(options); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *source) survey(b stream.Block) (*survey, error) {
	if err := stream.CheckUTF8(b.Data, b.Line); err != nil {
		return nil, err
	}
	found, p := new(survey), parser{skipCoordinates: true}
	for record, line := range s.records(b) {
		found.records++
		if found.lastLine = line; p.parse(record) == nil {
			if err := found.add(&p); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

func (s *source) Schema() sdo.Schema { return s.schema }

// converter turns records into rows, for one goroutine.
type converter struct {
	*chunks.Builder
	parser
	record int64
	used   []int64
}

func (s *source) Read(ctx context.Context, emit func(*format.Chunk) error) error {
	converters := make([]*converter, parallel.Workers())
	for i := range converters {
		converters[i] = &converter{Builder: chunks.NewBuilder(s.schema.Fields, "line"), used: make([]int64, len(s.keys))}
	}
	var count int64
	return s.text.Read(ctx, func(worker int, b stream.Block, yield func(*format.Chunk) error) error {
		c := converters[worker]
		for record, line := range s.records(b) {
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
		return emit(chunk)
	})
}

func (s *source) convert(c *converter, record []byte) error {
	c.record++
	i := -1
	if err := c.parse(record); err != nil {
		c.Reject(err)
		c.properties = c.properties[:0]
	} else if len(s.keys) > 0 && s.keys[0] == idKey {
		i = 0
		s.set(c, i, &c.id)
	}
	for n := range c.properties {
		if i, _ = s.find(c.properties[n].name, i+1, c.used, c.record); i < 0 {
			return stream.ErrChanged
		}
		s.set(c, i, &c.properties[n])
	}
	for i, record := range c.used {
		if record != c.record {
			c.Columns[i].AppendNull()
		}
	}
	c.Columns[len(s.keys)].Shapes.Append(&c.geometry)
	return nil
}

// set adds a value to its column, or null and a rejection.
func (s *source) set(c *converter, i int, p *property) {
	out, text, style := &c.Columns[i], p.text, cell.Style{}
	c.used[i] = c.record
	var err error
	switch {
	case p.isNull() || len(text) == 0 && !out.Type.InBytes():
		out.AppendNull()
		return
	case out.Type == sdo.JSON:
		text = p.raw
	case p.raw[0] == '"':
		style = s.style
	case out.Type == sdo.Text && !json.Valid(p.raw):
		err = fmt.Errorf("%.40q is not a JSON value", p.raw)
	}
	if err == nil {
		err = style.Append(out, text)
	}
	if err != nil {
		out.AppendNull()
		c.Reject(fmt.Errorf("property %q: %w", s.schema.Fields[i].Name, err))
	}
}

func (s *source) Close() error { return nil }

// Excerpt writes UTF-8. Its byte-order mark overrides the --encoding that the
// source needed.
func (s *source) Excerpt(ctx context.Context, w io.Writer, records []int64) error {
	var head, before, joint, tail string
	switch s.framing {
	case lines:
		joint, tail = "\n", "\n"
	case sequence:
		before, joint, tail = "\x1e", "\n", "\n"
	default:
		if head = `{"type":"FeatureCollection",`; s.crs != nil {
			head += `"crs":` + string(s.crs) + ","
		}
		head, before, joint, tail = head+`"features":[`, "\n", ",", "\n]}\n"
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

func (s *source) rawRecords(b stream.Block) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		s.records(b)(func(record []byte, _ int64) bool { return yield(record) })
	}
}

func (s *source) ExcerptExtension() string {
	if s.framing == brackets {
		return Format.Extensions[0]
	}
	return Lines.Extensions[0]
}
