package stream

import (
	"context"
	"iter"

	"cartouche/format"
	"cartouche/internal/parallel"
)

// Text is a file that is read twice on all cores: once to find its schema, and
// once for its rows.
type Text struct {
	// Open starts at the beginning of the text.
	Open  func() (*Reader, error)
	spans []Span
}

// Survey is the first pass. It runs look on the blocks in parallel, and merge
// on the results in file order.
func Survey[Result any](ctx context.Context, t *Text, blocks iter.Seq2[Block, error],
	look func(Block) (Result, error), merge func(Result) error) error {
	return parallel.Ordered(ctx, func(yield func(Block, error) bool) {
		for b, err := range blocks {
			t.spans = append(t.spans, b.Span)
			if !yield(b, err) {
				return
			}
		}
	}, func(_ int, b Block, yield func(Result) error) error {
		defer b.Release()
		result, err := look(b)
		if err != nil {
			return err
		}
		return yield(result)
	}, merge)
}

// Read is the second pass. parse passes the chunks of one block to yield.
func (t *Text) Read(ctx context.Context, parse parallel.Work[Block, *format.Chunk], emit func(*format.Chunk) error) error {
	r, err := t.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	return parallel.Ordered(ctx, r.Replay(t.spans), func(worker int, b Block, yield func(*format.Chunk) error) error {
		defer b.Release()
		last := t.spans[len(t.spans)-1]
		return parse(worker, b, func(chunk *format.Chunk) error {
			chunk.Done = float64(b.Offset+int64(b.Size)) / float64(last.Offset+int64(last.Size))
			return yield(chunk)
		})
	}, emit)
}

// Excerpt passes the wanted records, counted from 0 and ascending, to write.
// split yields the records of a block as they are in the file.
func (t *Text) Excerpt(
	ctx context.Context, wanted []int64, split func(Block) iter.Seq[[]byte], write func(record []byte),
) error {
	r, err := t.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	var n int64
	for b, err := range r.Replay(t.spans) {
		if err != nil || len(wanted) == 0 {
			return err
		}
		for record := range split(b) {
			if len(wanted) > 0 && wanted[0] == n {
				write(record)
				wanted = wanted[1:]
			}
			n++
		}
		b.Release()
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}
