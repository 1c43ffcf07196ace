package plan

import (
	"errors"
	"math"
	"slices"

	"cartouche/internal/flat"
	"cartouche/sdo"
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
	file    spillFile
}

// NewBuffer returns an empty buffer of the columns.
func (r *Run) NewBuffer(columns Columns) *Buffer {
	return &Buffer{run: r, columns: columns, file: spillFile{run: r}}
}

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
		if err := b.addPart(part); err != nil {
			return err
		}
	}
	b.N += rows.N
	return b.run.Reserve(4 * rows.N * len(rows.Parts))
}

// addPart keeps only slots for as long as all of a table's are in one store.
func (b *Buffer) addPart(part Part) error {
	own := b.Part(part.Table)
	if own == nil {
		b.Parts = append(b.Parts, Part{Table: part.Table, Store: part.Store})
		own = &b.Parts[len(b.Parts)-1]
	}
	own.padTo(b.N)
	if part.Store != nil && part.Store == own.Store {
		own.Slots = append(own.Slots, part.Slots...)
		return nil
	}
	if store, copies := own.Store.(*chunkStore); !copies || store.buffer != b {
		earlier := *own
		own.Store = &chunkStore{buffer: b, table: part.Table}
		if earlier.Store != nil {
			own.Slots = nil
			if err := b.copyPart(own, earlier); err != nil {
				return err
			}
		}
	}
	return b.copyPart(own, part)
}

// copyPart adds the values of a part to the buffer's own.
func (b *Buffer) copyPart(own *Part, part Part) (err error) {
	store := own.Store.(*chunkStore)
	if part.Values != nil {
		own.Slots, err = store.add(own.Slots, part.Values, len(part.Slots))
		return err
	}
	columns := part.Table.Columns.Among(b.columns)
	return NewGatherer(columns).Each(&Rows{N: len(part.Slots), Parts: []Part{part}}, func(piece *Rows, batch *sdo.Batch) error {
		values := part.Table.NewValues()
		for i, c := range columns {
			values[c.Place].AppendRun(&batch.Columns[i], 0, piece.N)
		}
		own.Slots, err = store.add(own.Slots, values, piece.N)
		return err
	})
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
	return b.file.load()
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

func (s *chunkStore) closeIfFull() error {
	last := len(s.chunks) - 1
	size := (&sdo.Batch{Columns: s.chunks[last]}).Size()
	if s.open < smallChunkRows && size < 2*batchBytes {
		return nil
	}
	s.open = 0
	if s.buffer.run.TryReserve(size) {
		return nil
	}
	data := make([]byte, 0, size+256*len(s.chunks[last]))
	for i := range s.chunks[last] {
		data = flat.AppendColumn(data, &s.chunks[last][i])
	}
	s.chunks[last] = s.table.NewValues()
	return s.buffer.file.write(s.chunks[last], data)
}

func (s *chunkStore) Column(place int) *sdo.Chunked {
	column := &sdo.Chunked{Shift: chunkShift, Chunks: make([]*sdo.Column, len(s.chunks))}
	for i, chunk := range s.chunks {
		column.Chunks[i] = &chunk[place]
	}
	return column
}
