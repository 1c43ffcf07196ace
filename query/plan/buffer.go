package plan

import (
	"errors"
	"math"
	"os"
	"slices"

	"cartouche/internal/flat"
	"cartouche/internal/scratch"
	"cartouche/sdo"

	"github.com/edsrzf/mmap-go"
)

// Buffer keeps rows until the run ends, numbered from 0. Of a stored table it keeps only the
// slots. Other values go to a temporary file once the run holds too many.
//
// Add the rows on one goroutine and call Finish. Any number may then read it.
type Buffer struct {
	// Rows are all of them, and every part has a Store.
	Rows

	run     *Run
	columns Columns
	stores  []*chunkStore
	file    *os.File
	written int
}

// NewBuffer returns an empty buffer of the columns.
func (r *Run) NewBuffer(columns Columns) *Buffer { return &Buffer{run: r, columns: columns} }

// Collect returns a finished buffer of an operator's needed columns.
func (r *Run) Collect(op Operator, h Hints) (*Buffer, error) {
	tasks, err := r.Open(op, h)
	if err != nil {
		return nil, err
	}
	b := r.NewBuffer(r.Needed(op))
	err = Consume(r, tasks, func(_ int, rows *Rows, yield func(*Rows) error) error { return yield(rows.Detach(b.columns)) }, b.Add)
	if err != nil {
		return nil, err
	}
	return b, b.Finish()
}

var errTooManyRows = errors.New("the query would hold too many rows at once: filter or group them first")

// Add takes over rows that were detached with the buffer's columns.
func (b *Buffer) Add(rows *Rows) error {
	if b.N+rows.N >= math.MaxInt32 {
		return errTooManyRows
	}
	for _, part := range rows.Parts {
		own := b.Part(part.Table)
		if own == nil {
			b.Parts = append(b.Parts, Part{Table: part.Table, Store: part.Store})
			own = &b.Parts[len(b.Parts)-1]
		}
		if own.Store == nil {
			store := &chunkStore{buffer: b, table: part.Table}
			own.Store, b.stores = store, append(b.stores, store)
		}
		own.padTo(b.N)
		if part.Store != nil {
			own.Slots = append(own.Slots, part.Slots...)
			continue
		}
		var err error
		if own.Slots, err = own.Store.(*chunkStore).add(own.Slots, part.Values, rows.N); err != nil {
			return err
		}
	}
	b.N += rows.N
	return b.run.Reserve(4 * rows.N * len(rows.Parts))
}

func (p *Part) padTo(n int) {
	for len(p.Slots) < n {
		p.Slots = append(p.Slots, sdo.NoRow)
	}
}

// Finish makes the rows ready for reading.
func (b *Buffer) Finish() error {
	for i := range b.Parts {
		b.Parts[i].padTo(b.N)
	}
	if b.file == nil {
		return nil
	}
	mapped, err := mmap.Map(b.file, mmap.RDONLY, 0)
	if err != nil {
		return err
	}
	b.run.Defer(func() { _ = mapped.Unmap() })
	for _, store := range b.stores {
		for chunk, at := range store.spilled {
			data := mapped[at:]
			for place, c := range store.table.Columns {
				if store.chunks[chunk][place], data, err = flat.Column(data, c.Type.Type); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// spill writes a chunk to the file, and returns where.
func (b *Buffer) spill(chunk []sdo.Column) (at int, err error) {
	if b.file == nil {
		if b.file, err = scratch.File(""); err != nil {
			return 0, err
		}
		b.run.Defer(func() {
			b.file.Close()
			scratch.Remove(b.file.Name())
		})
	}
	var data []byte
	for i := range chunk {
		data = flat.AppendColumn(data, &chunk[i])
	}
	at = b.written
	b.written += len(data)
	_, err = b.file.Write(data)
	return at, err
}

// A chunk of a chunkStore has up to 2^chunkShift rows. It takes in further ones while it is small.
const (
	chunkShift     = 13
	smallChunkRows = 512
)

// chunkStore has the values that a buffer keeps of one table.
type chunkStore struct {
	buffer *Buffer
	table  *Table
	chunks [][]sdo.Column
	// open counts the rows of the last chunk, if it can take more.
	open int
	// spilled has the place in the buffer's file of each chunk that is there.
	spilled map[int]int
}

// add takes over n rows of values, and appends their slots.
func (s *chunkStore) add(slots []uint32, values []sdo.Column, n int) ([]uint32, error) {
	for some := range spans(n, 1<<chunkShift-smallChunkRows) {
		count := some.to - some.from
		if s.open == 0 && len(s.chunks) == 1<<(32-chunkShift)-1 {
			return nil, errTooManyRows
		}
		if s.open == 0 && count == n {
			s.chunks = append(s.chunks, values)
		} else {
			s.copy(values, Sequence(n)[some.from:some.to])
		}
		first := (len(s.chunks)-1)<<chunkShift + s.open
		slots = slices.Grow(slots, count)
		for row := range count {
			slots = append(slots, uint32(first+row))
		}
		s.open += count
		if err := s.closeIfFull(); err != nil {
			return nil, err
		}
	}
	return slots, nil
}

func (s *chunkStore) copy(values []sdo.Column, rows []uint32) {
	if s.open == 0 {
		s.chunks = append(s.chunks, s.table.NewValues())
	}
	for place := range values {
		if values[place].Len() > 0 {
			s.chunks[len(s.chunks)-1][place].Gather(whole(&values[place]), rows)
		}
	}
}

func (s *chunkStore) closeIfFull() (err error) {
	last := len(s.chunks) - 1
	size := (&sdo.Batch{Columns: s.chunks[last]}).Size()
	if s.open < smallChunkRows && size < 2*batchBytes {
		return nil
	}
	s.open = 0
	if s.buffer.run.TryReserve(size) {
		return nil
	}
	if s.spilled == nil {
		s.spilled = map[int]int{}
	}
	s.spilled[last], err = s.buffer.spill(s.chunks[last])
	s.chunks[last] = s.table.NewValues()
	return err
}

func (s *chunkStore) Column(place int) *sdo.Chunked {
	column := &sdo.Chunked{Shift: chunkShift, Chunks: make([]*sdo.Column, len(s.chunks))}
	for i, chunk := range s.chunks {
		column.Chunks[i] = &chunk[place]
	}
	return column
}
