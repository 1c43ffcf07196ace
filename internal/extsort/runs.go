package extsort

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"os"

	"cartouche/internal/flat"
	"cartouche/internal/scratch"
	"cartouche/sdo"
)

// run is the sorted pages of one spill.
type run []page

type page struct {
	offset int64
	size   int
}

// spill sorts what is held and appends it to the file.
func (s *Sorter) spill(ctx context.Context) (err error) {
	if len(s.held) == 0 {
		return nil
	}
	if s.file == nil {
		if s.file, err = scratch.File(""); err != nil {
			return fmt.Errorf("sorting needs a temporary file: %w", err)
		}
		_ = os.Remove(s.file.Name()) // where an open file can be, even a kill leaves nothing
	}
	rows := 0
	for _, b := range s.held {
		rows += b.Len()
	}
	// A merge holds a page of every run, so pages are a small part of the budget.
	pageRows := min(max(1, rows/1024), 1<<rowBits)
	var pages run
	err = gather(ctx, s.types, s.sortHeld(ctx, pageRows), func(_ int, b *sdo.Batch, yield func([]byte) error) error {
		data := make([]byte, 0, b.Size()+192*len(b.Columns))
		for c := range b.Columns {
			data = flat.AppendColumn(data, &b.Columns[c])
		}
		return yield(data)
	}, func(data []byte) error {
		pages = append(pages, page{s.end, len(data)})
		s.end += int64(len(data))
		if _, err := s.file.Write(data); err != nil {
			return fmt.Errorf("sorting: %w", err)
		}
		return nil
	})
	s.runs = append(s.runs, pages)
	return err
}

// cursor is the next row of one run.
type cursor struct {
	order  int // of the run, which breaks ties
	rest   run
	page   *sdo.Batch
	key    *sdo.Column
	row, n int
	prefix uint64
	slot   int // of the page in the piece being made, or -1
}

func (c *cursor) before(o *cursor) bool {
	if c.prefix != o.prefix {
		return c.prefix < o.prefix
	}
	if c.key.Type != sdo.Integer {
		if order := bytes.Compare(c.key.BytesAt(c.row), o.key.BytesAt(o.row)); order != 0 {
			return order < 0
		}
	}
	return c.order < o.order
}

// advance moves to the next row, and reports whether there is one.
func (s *Sorter) advance(c *cursor) (bool, error) {
	c.row++
	if c.row >= c.n {
		if len(c.rest) == 0 {
			return false, nil
		}
		data := make([]byte, c.rest[0].size)
		_, err := s.file.ReadAt(data, c.rest[0].offset)
		c.page = sdo.NewBatch(s.types)
		for i := 0; i < len(s.types) && err == nil; i++ {
			c.page.Columns[i], data, err = flat.Column(data, s.types[i].Type)
		}
		if err != nil {
			return false, err
		}
		c.rest, c.key, c.row, c.n, c.slot = c.rest[1:], &c.page.Columns[len(s.types)-1], 0, c.page.Len(), -1
	}
	c.prefix = prefix(c.key, c.row)
	return true, nil
}

// merge yields the rows of all runs in order.
func (s *Sorter) merge(size int) iter.Seq2[piece, error] {
	return func(yield func(piece, error) bool) {
		heap := make([]*cursor, len(s.runs))
		for i, pages := range s.runs {
			heap[i] = &cursor{order: i, rest: pages}
			if _, err := s.advance(heap[i]); err != nil {
				yield(piece{}, err)
				return
			}
		}
		for i := len(heap)/2 - 1; i >= 0; i-- {
			siftDown(heap, i)
		}
		for len(heap) > 0 {
			var pages []*sdo.Batch
			rows := make([]uint32, 0, size)
			for _, c := range heap {
				c.slot = -1
			}
			for len(heap) > 0 && len(rows) < size {
				c := heap[0]
				if c.slot < 0 {
					c.slot, pages = len(pages), append(pages, c.page)
				}
				rows = append(rows, uint32(c.slot<<rowBits|c.row))
				if more, err := s.advance(c); err != nil {
					yield(piece{}, err)
					return
				} else if !more {
					heap[0], heap = heap[len(heap)-1], heap[:len(heap)-1]
				}
				siftDown(heap, 0)
			}
			if !yield(piece{byColumn(pages, len(s.types)), rows}, nil) {
				return
			}
		}
	}
}

func siftDown(heap []*cursor, i int) {
	for child := 2*i + 1; child < len(heap); i, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child+1].before(heap[child]) {
			child++
		}
		if !heap[child].before(heap[i]) {
			return
		}
		heap[i], heap[child] = heap[child], heap[i]
	}
}
