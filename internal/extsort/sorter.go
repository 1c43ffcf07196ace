// Package extsort sorts batches of rows of any total size in bounded memory:
// sorted runs go to a temporary file and are merged on the way out.
package extsort

import (
	"context"
	"iter"
	"os"

	"cartouche/internal/parallel"
	"cartouche/internal/scratch"
	"cartouche/sdo"
)

// A held row is named by its batch and its place there.
const (
	rowBits    = 16
	maxBatches = 1<<(32-rowBits) - 2
	itemBytes  = 32 // an Item and its spare
)

// Sorter sorts rows by their last column: an Integer or a Binary with no nulls.
// Equal rows stay in the order they came. The zero value holds no memory back
// and spills every batch, so set Budget.
type Sorter struct {
	// Budget is the number of bytes held before a run is spilled.
	Budget int

	types []sdo.Field
	held  []*sdo.Batch
	size  int
	count int
	file  *os.File
	end   int64
	runs  []run
}

// Add takes over a batch, which must not change afterwards.
func (s *Sorter) Add(ctx context.Context, rows *sdo.Batch) error {
	if s.types == nil {
		for _, c := range rows.Columns {
			s.types = append(s.types, sdo.Field{Type: c.Type})
		}
	}
	n := rows.Len()
	if n == 0 {
		return nil
	}
	if n > 1<<rowBits {
		for from := 0; from < n; from += 1 << rowBits {
			if err := s.Add(ctx, slice(rows, from, min(n, from+1<<rowBits))); err != nil {
				return err
			}
		}
		return nil
	}
	s.held, s.count = append(s.held, rows), s.count+n
	s.size += rows.Size() + n*itemBytes
	if s.size > s.Budget || len(s.held) == maxBatches {
		return s.spill(ctx)
	}
	return nil
}

// slice returns a copy of a run of rows.
func slice(rows *sdo.Batch, from, to int) *sdo.Batch {
	some := &sdo.Batch{Columns: make([]sdo.Column, len(rows.Columns))}
	for i := range some.Columns {
		some.Columns[i].Type = rows.Columns[i].Type
		some.Columns[i].AppendRun(&rows.Columns[i], from, to)
	}
	return some
}

// Len returns the number of rows added.
func (s *Sorter) Len() int { return s.count }

// Close removes the temporary file.
func (s *Sorter) Close() {
	if s.file != nil {
		_ = s.file.Close()
		scratch.Remove(s.file.Name())
	}
	*s = Sorter{Budget: s.Budget}
}

// pieces yields the sorted rows, once, so many at a time.
func (s *Sorter) pieces(ctx context.Context, size int) iter.Seq2[piece, error] {
	return func(yield func(piece, error) bool) {
		if len(s.runs) == 0 {
			s.sortHeld(ctx, size)(yield)
		} else if err := s.spill(ctx); err != nil {
			yield(piece{}, err)
		} else {
			s.merge(size)(yield)
		}
	}
}

// Drain passes the sorted rows to work in batches of size rows, the last one
// perhaps shorter, as parallel.Ordered does. A batch is valid until work returns.
func Drain[Result any](ctx context.Context, s *Sorter, size int, work parallel.Work[*sdo.Batch, Result], emit func(Result) error) error {
	return gather(ctx, s.types, s.pieces(ctx, size), work, emit)
}

// piece is some sorted rows that have not been copied yet. Any goroutine may read it.
type piece struct {
	columns [][]*sdo.Column // by column, then by batch
	rows    []uint32
}

// copyTo makes the rows the contents of a batch.
func (p piece) copyTo(dst *sdo.Batch) {
	dst.Reset()
	for c := range dst.Columns {
		dst.Columns[c].Gather(&sdo.Chunked{Shift: rowBits, Chunks: p.columns[c]}, p.rows)
	}
}

func byColumn(batches []*sdo.Batch, width int) [][]*sdo.Column {
	columns := make([][]*sdo.Column, width)
	for c := range columns {
		for _, b := range batches {
			columns[c] = append(columns[c], &b.Columns[c])
		}
	}
	return columns
}

func gather[Result any](ctx context.Context, types []sdo.Field, pieces iter.Seq2[piece, error], work parallel.Work[*sdo.Batch, Result], emit func(Result) error) error {
	batches := make([]*sdo.Batch, parallel.Workers())
	for i := range batches {
		batches[i] = sdo.NewBatch(types)
	}
	return parallel.Ordered(ctx, pieces, func(worker int, p piece, yield func(Result) error) error {
		p.copyTo(batches[worker])
		return work(worker, batches[worker], yield)
	}, emit)
}

// sortHeld sorts what is in memory, and lets go of it.
func (s *Sorter) sortHeld(ctx context.Context, size int) iter.Seq2[piece, error] {
	return func(yield func(piece, error) bool) {
		if len(s.held) == 0 {
			return
		}
		columns := byColumn(s.held, len(s.types))
		s.held, s.size = nil, 0
		keys := heldKeys(columns[len(columns)-1])
		items, err := keys.sorted(ctx)
		if err != nil {
			yield(piece{}, err)
			return
		}
		for len(items) > 0 {
			n := min(size, len(items))
			rows := make([]uint32, n)
			for i := range rows {
				rows[i] = items[i].Row
			}
			if !yield(piece{columns, rows}, nil) {
				return
			}
			items = items[n:]
		}
	}
}
