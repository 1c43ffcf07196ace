package csv

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"iter"

	"cartouche/format"
	"cartouche/format/internal/sheet"
	"cartouche/format/internal/stream"
	"cartouche/internal/option"
	"cartouche/internal/parallel"
	"cartouche/sdo"
)

type source struct {
	text      stream.Text
	table     *sheet.Table
	separator byte
	preamble  []byte // up to the end of the header
}

func open(ctx context.Context, path string, usual byte, options format.ReadOptions) (format.Source, error) {
	s := &source{separator: usual}
	options.Encoding = cmp.Or(options.Encoding, options.NLS.Conventions().Charset)
	s.text.Open = func() (*stream.Reader, error) { return stream.Open(path, options.Encoding) }
	r, err := s.text.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if err := s.readHeader(r, options); err != nil {
		return nil, err
	}
	survey := s.table.NewSurvey()
	blocks := r.Blocks(func(data []byte) int { return wholeRows(data, s.separator) })
	if err := stream.Survey(ctx, &s.text, blocks, s.survey, survey.Merge); err != nil {
		return nil, err
	}
	if err := s.table.Settle(survey); err != nil {
		return nil, err
	}
	return s, nil
}

// readHeader leaves r at the first record.
func (s *source) readHeader(r *stream.Reader, options format.ReadOptions) (err error) {
	for !r.AtEnd && stream.CountLines(r.Data) <= sheet.SampleRows &&
		(len(r.Data) < 16<<20 || stream.CountLines(r.Data) < 2) {
		if err := r.More(); err != nil {
			return err
		}
		if bytes.IndexByte(r.Data[:min(len(r.Data), 2)], 0) >= 0 {
			return option.Errorf(
				"the file is not UTF-8 text: if it is UTF-16, give --encoding utf-16le or --encoding utf-16be")
		}
	}
	if r.Recoded {
		s.preamble = []byte(stream.BOM)
	}
	hinted, size := separatorHint(r.Data)
	s.preamble = append(s.preamble, r.Data[:size]...)
	r.Skip(size)
	switch {
	case options.Separator != "":
		s.separator, err = parseSeparator(options.Separator)
	case size > 0:
		s.separator = hinted
	default:
		s.separator, err = findSeparator(r.Data, s.separator, options.NLS.Conventions().Separator)
	}
	if err != nil {
		return err
	}
	head, err := s.wholeHead(r)
	if err != nil {
		return err
	}
	rows, err := sample(head, r.Line, s.separator)
	if err = errors.Join(stream.CheckUTF8(head, r.Line), err); err != nil {
		return err
	}
	if s.table, err = sheet.New(rows, sheet.Dialect{Separator: s.separator}, options); err != nil {
		return err
	}
	scan := s.scan(head, r.Line)
	for scan.next() && scan.row.Place < s.table.HeaderPlace {
	}
	s.preamble = append(s.preamble, head[:scan.at]...)
	r.Skip(scan.at)
	return nil
}

// wholeHead returns the start of the text, up to the end of a row.
func (s *source) wholeHead(r *stream.Reader) ([]byte, error) {
	for !r.AtEnd {
		if head := r.Data[:wholeRows(r.Data, s.separator)]; stream.CountLines(bytes.TrimSpace(head)) > 0 {
			return head, nil
		}
		if err := r.More(); err != nil {
			return nil, err
		}
	}
	return r.Data, nil
}

func (s *source) scan(data []byte, line int64) *scanner {
	scan := &scanner{separator: s.separator, quotedBlanks: s.table.QuotedHeader}
	scan.reset(data, line)
	return scan
}

func (s *source) survey(b stream.Block) (*sheet.Survey, error) {
	if err := stream.CheckUTF8(b.Data, b.Line); err != nil {
		return nil, err
	}
	survey, scan := s.table.NewSurvey(), s.scan(b.Data, b.Line)
	for scan.next() {
		survey.Add(scan.row)
	}
	return survey, scan.err
}

func (s *source) Schema() sdo.Schema { return s.table.Schema() }

func (s *source) Read(ctx context.Context, emit func(*format.Chunk) error) error {
	converters := s.table.NewConverters(parallel.Workers())
	return s.text.Read(ctx, func(worker int, b stream.Block, yield func(*format.Chunk) error) error {
		out, scan := converters[worker], s.scan(b.Data, b.Line)
		for scan.next() {
			out.Add(scan.row)
			if err := out.EndRow(yield); err != nil {
				return err
			}
		}
		if scan.err != nil {
			return scan.err
		}
		return out.Flush(yield)
	}, emit)
}

func (s *source) Close() error { return nil }

// Excerpt writes UTF-8. Its byte-order mark overrides the --encoding that the
// source needed.
func (s *source) Excerpt(ctx context.Context, w io.Writer, records []int64) error {
	out := bufio.NewWriter(w) // it keeps its first error for Flush
	_, _ = out.Write(s.preamble)
	err := s.text.Excerpt(ctx, records, s.records, func(record []byte) { _, _ = out.Write(record) })
	return errors.Join(err, out.Flush())
}

func (s *source) records(b stream.Block) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for scan := s.scan(b.Data, b.Line); scan.next() && yield(b.Data[scan.start:scan.at]); {
		}
	}
}

func (s *source) ExcerptExtension() string {
	if s.separator == '\t' {
		return ".tsv"
	}
	return ".csv"
}
