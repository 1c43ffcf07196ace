package xlsx

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync/atomic"

	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/format/internal/sheet"
	"cartouche/internal/parallel"
	"cartouche/sdo"
)

type source struct {
	*workbook
	sheetPart string
	table     *sheet.Table
	lastPlace int64
	// dates has the columns that the user says are dates or timestamps.
	dates map[int]sdo.Type
	tall  tallCells
	// kept has the blocks of a sheet that is small enough to be parsed only once.
	kept []*block
}

var maxKeptBytes = 128 << 20

func open(ctx context.Context, path string, options format.ReadOptions) (format.Source, error) {
	w, err := openWorkbook(path)
	if err != nil {
		return nil, err
	}
	s := &source{workbook: w}
	if err := s.describe(ctx, options); err != nil {
		_ = w.Close()
		return nil, err
	}
	return s, nil
}

func (s *source) describe(ctx context.Context, options format.ReadOptions) error {
	if err := cmp.Or(s.readStrings(), s.readStyles()); err != nil {
		return err
	}
	i, err := s.pick(ctx, options)
	if err != nil {
		return err
	}
	s.sheetPart = s.parts[i]
	merges, err := s.skim(ctx)
	if err != nil {
		return err
	}
	sample, err := s.sample(ctx)
	if err != nil {
		return err
	}
	if s.table, err = sheet.New(sample, sheet.Dialect{Workbook: true, Merges: merges}, options); err != nil {
		return err
	}
	if s.dates, err = s.table.GivenTypes(); err != nil {
		return err
	}
	if err := s.findTallCells(ctx, merges, options.Notices); err != nil {
		return err
	}
	return s.survey(ctx, options.Notices)
}

// skim reads the sheet to its end, where the merged cells are listed, and keeps its
// rows if they fit.
func (s *source) skim(ctx context.Context) (merges []sheet.Merge, err error) {
	var size atomic.Int64
	kept := []*block{}
	err = parallel.Ordered(ctx, s.cut(s.sheetPart, &merges), func(_ int, text rowsText, yield func(*block) error) error {
		defer text.Release()
		if size.Load() > int64(maxKeptBytes) {
			return nil
		}
		b, err := s.parse(text)
		if err != nil {
			return err
		}
		size.Add(int64(b.size()))
		return yield(b)
	}, func(b *block) error {
		kept = append(kept, b)
		return nil
	})
	if size.Load() <= int64(maxKeptBytes) {
		s.kept = kept
	}
	return merges, err
}

// eachBlock works on the sheet's blocks in parallel, and passes on the results in order.
func eachBlock[Result any](
	ctx context.Context, s *source, work parallel.Work[*block, Result], emit func(Result) error,
) error {
	if s.kept != nil {
		return parallel.Ordered(ctx, parallel.Count(len(s.kept)), func(worker, i int, yield func(Result) error) error {
			return work(worker, s.kept[i], yield)
		}, emit)
	}
	return parallel.Ordered(ctx, s.cut(s.sheetPart, nil), func(worker int, text rowsText, yield func(Result) error) error {
		defer text.Release()
		b, err := s.parse(text)
		if err != nil {
			return err
		}
		return work(worker, b, yield)
	}, emit)
}

// sample returns the first rows.
func (s *source) sample(ctx context.Context) (rows []sheet.Row, err error) {
	add := func(b *block) bool {
		for row := range s.rowsOf(b) {
			rows = append(rows, row.Clone())
			if len(rows) == sheet.SampleRows {
				return false
			}
		}
		return ctx.Err() == nil
	}
	if s.kept != nil {
		for i := 0; i < len(s.kept) && add(s.kept[i]); i++ {
		}
		return rows, ctx.Err()
	}
	for text, err := range s.cut(s.sheetPart, nil) {
		if err != nil {
			return nil, err
		}
		b, err := s.parse(text)
		text.Release()
		if err != nil {
			return nil, err
		} else if !add(b) {
			break
		}
	}
	return rows, ctx.Err()
}

// records yields a block's rows below the header, as a user sees them.
func (s *source) records(b *block) iter.Seq[sheet.Row] {
	return func(yield func(sheet.Row) bool) {
		var spelled []byte
		var filled []sheet.Cell
		for row := range s.rowsOf(b) {
			if row.Place <= s.table.HeaderPlace {
				continue
			}
			if len(s.tall) > 0 {
				filled = s.tall.fill(append(filled[:0], row.Cells...), row.Place)
				row.Cells = filled
			}
			if len(s.dates) > 0 {
				spelled = s.spellDates(spelled[:0], row.Cells)
			}
			if !yield(row) {
				return
			}
		}
	}
}

// spellDates reads as dates the serial numbers that have lost their format.
func (s *source) spellDates(text []byte, cells []sheet.Cell) []byte {
	for column, as := range s.dates {
		if (as == sdo.Date || as == sdo.Timestamp) && column < len(cells) && cells[column].Mark == sheet.Number {
			c, from := &cells[column], len(text)
			text, c.Mark = style{day: true, clock: as == sdo.Timestamp}.appendNumber(text, c.Text, s.epoch)
			c.Text = text[from:]
		}
	}
	return text
}

func (s *source) survey(ctx context.Context, notices format.Notices) error {
	type finding struct {
		*sheet.Survey
		*block
	}
	all, uncomputed := s.table.NewSurvey(), int64(0)
	err := eachBlock(ctx, s, func(_ int, b *block, yield func(finding) error) error {
		survey := s.table.NewSurvey()
		for row := range s.records(b) {
			survey.Add(row)
		}
		return yield(finding{survey, b})
	}, func(found finding) error {
		uncomputed = cmp.Or(uncomputed, found.uncomputed)
		if len(found.rows) > 0 {
			s.lastPlace = found.rows[len(found.rows)-1].place
		}
		return all.Merge(found.Survey)
	})
	if uncomputed > 0 {
		notices.Notifyf("formulas such as one in row %d were saved without their values, and are read as null: "+
			"open the workbook in a spreadsheet program and save it", uncomputed)
	}
	return cmp.Or(err, s.table.Settle(all))
}

func (s *source) Schema() sdo.Schema { return s.table.Schema() }

func (s *source) Read(ctx context.Context, emit func(*format.Chunk) error) error {
	converters := s.table.NewConverters(parallel.Workers())
	return eachBlock(ctx, s, func(worker int, b *block, yield func(*format.Chunk) error) error {
		out, size := converters[worker], 0 // shared strings can make a block's rows far larger than it is
		for row := range s.records(b) {
			out.Add(row)
			for _, c := range row.Cells {
				size += len(c.Text)
			}
			end := out.EndRow
			if size > chunks.Bytes {
				end, size = out.Flush, 0
			}
			if err := end(yield); err != nil {
				return err
			}
		}
		return out.Flush(yield)
	}, func(chunk *format.Chunk) error {
		chunk.Done = min(1, float64(slices.Max(chunk.Places))/float64(s.lastPlace))
		return emit(chunk)
	})
}
