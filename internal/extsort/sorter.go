// Package extsort sorts batches of rows of any total size in bounded memory:
// sorted runs go to a temporary file and are merged on the way out.
package extsort

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"iter"
	"os"
	"slices"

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
		if err := s.Add(ctx, rows.Select(func(row int) bool { return row < n/2 })); err != nil {
			return err
		}
		return s.Add(ctx, rows.Select(func(row int) bool { return row >= n/2 }))
	}
	s.held, s.count = append(s.held, rows), s.count+n
	if s.size += rows.Size() + n*itemBytes; s.size > s.Budget || len(s.held) == maxBatches {
		return s.spill(ctx)
	}
	return nil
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

// Drain passes the sorted rows to work in batches of size rows, the last one
// perhaps shorter, as parallel.Ordered does. A batch is valid until work returns.
func Drain[Result any](ctx context.Context, s *Sorter, size int, work parallel.Work[*sdo.Batch, Result], emit func(Result) error) error {
	if len(s.runs) == 0 {
		return gather(ctx, s.types, s.sortHeld(size), work, emit)
	}
	if err := s.spill(ctx); err != nil {
		return err
	}
	return gather(ctx, s.types, s.merge(size), work, emit)
}

// pick is some rows of some batches, in order.
type pick struct {
	columns [][]*sdo.Column // by column, then by batch
	rows    []uint32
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

func gather[Result any](ctx context.Context, types []sdo.Field, picks iter.Seq2[pick, error], work parallel.Work[*sdo.Batch, Result], emit func(Result) error) error {
	batches := make([]*sdo.Batch, parallel.Workers())
	for i := range batches {
		batches[i] = sdo.NewBatch(types)
	}
	return parallel.Ordered(ctx, picks, func(worker int, p pick, yield func(Result) error) error {
		b := batches[worker]
		b.Reset()
		for c := range b.Columns {
			b.Columns[c].Gather(&sdo.Chunked{Shift: rowBits, Chunks: p.columns[c]}, p.rows)
		}
		return work(worker, b, yield)
	}, emit)
}

// prefix returns a number that orders as the start of the row's key does.
func prefix(key *sdo.Column, row int) uint64 {
	if key.Type == sdo.Integer {
		return uint64(key.Ints[row]) ^ 1<<63
	}
	var head [8]byte
	copy(head[:], key.BytesAt(row))
	return binary.BigEndian.Uint64(head[:])
}

// sortHeld sorts what is in memory, and lets go of it.
func (s *Sorter) sortHeld(size int) iter.Seq2[pick, error] {
	if len(s.held) == 0 {
		return func(func(pick, error) bool) {}
	}
	columns, total := byColumn(s.held, len(s.types)), 0
	keys := columns[len(columns)-1]
	for _, key := range keys {
		total += key.Len()
	}
	items := make([]Item, 0, total)
	for batch, key := range keys {
		for row := range key.Len() {
			items = append(items, Item{prefix(key, row), uint32(batch<<rowBits | row)})
		}
	}
	Radix(items)
	if keys[0].Type != sdo.Integer {
		sortTies(items, &sdo.Chunked{Shift: rowBits, Chunks: keys})
	}
	s.held, s.size = nil, 0
	return func(yield func(pick, error) bool) {
		for some := range slices.Chunk(items, size) {
			rows := make([]uint32, len(some))
			for i, item := range some {
				rows[i] = item.Row
			}
			if !yield(pick{columns, rows}, nil) {
				return
			}
		}
	}
}

// sortTies orders the items whose prefixes are equal by their whole keys.
func sortTies(items []Item, keys *sdo.Chunked) {
	whole := func(item Item) []byte {
		key, row := keys.At(item.Row)
		return key.BytesAt(row)
	}
	for from, to := 0, 0; from < len(items); from = to {
		for to < len(items) && items[to].Key == items[from].Key {
			to++
		}
		slices.SortFunc(items[from:to], func(a, b Item) int {
			return cmp.Or(bytes.Compare(whole(a), whole(b)), cmp.Compare(a.Row, b.Row))
		})
	}
}
