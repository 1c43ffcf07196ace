// Package extsort sorts batches of rows of any total size in bounded memory:
// sorted runs go to a temporary file and are merged on the way out.
package extsort

import (
	"bytes"
	"context"
	"iter"
	"os"
	"sort"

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
	if s.size += rows.Size() + n*itemBytes; s.size > s.Budget || len(s.held) == maxBatches {
		return s.Spill(ctx)
	}
	return nil
}

// slice returns a run of rows, which shares the memory of all but their geometries.
func slice(rows *sdo.Batch, from, to int) *sdo.Batch {
	some := &sdo.Batch{Columns: make([]sdo.Column, len(rows.Columns))}
	for i := range some.Columns {
		src, dst := &rows.Columns[i], &some.Columns[i]
		dst.Type, dst.Nulls = src.Type, src.Nulls[min(from, len(src.Nulls)):min(to, len(src.Nulls))]
		switch {
		case src.Type == sdo.Real:
			dst.Reals = src.Reals[from:to]
		case src.Type.InInts():
			dst.Ints = src.Ints[from:to]
		case src.Type.InBytes():
			start := src.Ends[from] - uint32(len(src.BytesAt(from)))
			dst.Bytes, dst.Ends = src.Bytes[start:src.Ends[to-1]], make([]uint32, to-from)
			for row, end := range src.Ends[from:to] {
				dst.Ends[row] = end - start
			}
		default:
			for row := from; row < to; row++ {
				dst.AppendFrom(src, row)
			}
		}
	}
	return some
}

// Spilled reports whether any rows are in the temporary file.
func (s *Sorter) Spilled() bool { return len(s.runs) > 0 }

// Len returns the number of rows added.
func (s *Sorter) Len() int { return s.count }

// Held returns about how many bytes the rows that are in memory take.
func (s *Sorter) Held() int { return s.size }

// Close removes the temporary file.
func (s *Sorter) Close() {
	if s.file != nil {
		_ = s.file.Close()
		scratch.Remove(s.file.Name())
	}
	*s = Sorter{Budget: s.Budget}
}

// Cut says where sorted rows are cut into pieces.
type Cut struct {
	// Rows is how many rows a piece has. The last may have fewer.
	Rows int
	// Group, unless nil, returns the start of a Binary key that the rows of one group
	// share. A piece then runs on to the end of its last group.
	Group func(key []byte) []byte
	// MaxBytes, unless 0, is how much may be read back for one piece to finish its last group.
	MaxBytes int
}

// together reports whether two keys must be in one piece.
func (c Cut) together(a, b []byte) bool { return bytes.Equal(c.Group(a), c.Group(b)) }

// Pieces yields the sorted rows, once.
func (s *Sorter) Pieces(ctx context.Context, cut Cut) iter.Seq2[Piece, error] {
	return func(yield func(Piece, error) bool) {
		if len(s.runs) == 0 {
			s.sortHeld(ctx, cut)(yield)
		} else if err := s.Spill(ctx); err != nil {
			yield(Piece{}, err)
		} else {
			s.merge(cut)(yield)
		}
	}
}

// Drain passes the sorted rows to work in batches of size rows, the last one
// perhaps shorter, as parallel.Ordered does. A batch is valid until work returns.
func Drain[Result any](ctx context.Context, s *Sorter, size int, work parallel.Work[*sdo.Batch, Result], emit func(Result) error) error {
	return gather(ctx, s.types, s.Pieces(ctx, Cut{Rows: size}), work, emit)
}

// Piece is some sorted rows that have not been copied yet. Any goroutine may read it.
type Piece struct {
	columns [][]*sdo.Column // by column, then by batch
	rows    []uint32
}

// Len returns the number of rows.
func (p Piece) Len() int { return len(p.rows) }

// Slice returns a run of the rows.
func (p Piece) Slice(from, to int) Piece { return Piece{p.columns, p.rows[from:to]} }

// Pick returns the rows at some places.
func (p Piece) Pick(places []uint32) Piece {
	rows := make([]uint32, len(places))
	for i, place := range places {
		rows[i] = p.rows[place]
	}
	return Piece{p.columns, rows}
}

// Gather appends the values of one column to dst.
func (p Piece) Gather(dst *sdo.Column, column int) {
	dst.Gather(&sdo.Chunked{Shift: rowBits, Chunks: p.columns[column]}, p.rows)
}

// Copy makes the rows the contents of a batch.
func (p Piece) Copy(dst *sdo.Batch) {
	dst.Reset()
	for c := range dst.Columns {
		p.Gather(&dst.Columns[c], c)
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

func gather[Result any](ctx context.Context, types []sdo.Field, pieces iter.Seq2[Piece, error], work parallel.Work[*sdo.Batch, Result], emit func(Result) error) error {
	batches := make([]*sdo.Batch, parallel.Workers())
	for i := range batches {
		batches[i] = sdo.NewBatch(types)
	}
	return parallel.Ordered(ctx, pieces, func(worker int, p Piece, yield func(Result) error) error {
		p.Copy(batches[worker])
		return work(worker, batches[worker], yield)
	}, emit)
}

// sortHeld sorts what is in memory, and lets go of it.
func (s *Sorter) sortHeld(ctx context.Context, cut Cut) iter.Seq2[Piece, error] {
	return func(yield func(Piece, error) bool) {
		if len(s.held) == 0 {
			return
		}
		columns := byColumn(s.held, len(s.types))
		s.held, s.size = nil, 0
		keys := heldKeys(columns[len(columns)-1])
		items, err := keys.sorted(ctx)
		if err != nil {
			yield(Piece{}, err)
			return
		}
		for len(items) > 0 {
			n := min(cut.Rows, len(items))
			if cut.Group != nil {
				last, rest := keys.of(items[n-1]), items[n:]
				n += sort.Search(len(rest), func(i int) bool { return !cut.together(last, keys.of(rest[i])) })
			}
			rows := make([]uint32, n)
			for i := range rows {
				rows[i] = items[i].Row
			}
			if !yield(Piece{columns, rows}, nil) {
				return
			}
			items = items[n:]
		}
	}
}
