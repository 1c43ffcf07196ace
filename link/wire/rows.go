// Package wire is how features travel over a link: as the rows of PostgreSQL's
// binary COPY, with geometries in WKB. That loses no bit, and serves both PostGIS
// and the service's own stream.
package wire

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync/atomic"

	"cartouche/format"
	"cartouche/internal/parallel"
	"cartouche/layer/postgres"
	"cartouche/sdo"
)

// hasSRID marks the type code of PostGIS's extended WKB.
const hasSRID = 0x20000000

// AppendRows encodes a batch. Unless srid is 0, geometries carry it.
func AppendRows(dst []byte, rows *sdo.Batch, srid uint32) []byte {
	flat, places := sdo.Batch{Columns: slices.Clone(rows.Columns)}, make([]int, len(rows.Columns))
	for i := range places {
		places[i] = i
		if rows.Columns[i].Type == sdo.Shape {
			flat.Columns[i] = ExtendedWKB(&rows.Columns[i].Shapes, srid)
		}
	}
	n := rows.Len()
	dst = slices.Grow(dst, flat.Size()+n*(2+4*len(places)))
	for row := range n {
		dst = postgres.AppendRow(dst, &flat, places, row)
	}
	return dst
}

// ExtendedWKB returns geometries as binary values, which carry the SRID unless it is 0.
func ExtendedWKB(shapes *sdo.Shapes, srid uint32) sdo.Column {
	c := sdo.Column{Type: sdo.Binary, Bytes: make([]byte, 0, 16*len(shapes.XY)+20*shapes.Len()),
		Ends: make([]uint32, 0, shapes.Len())}
	for row := range shapes.Len() {
		g, start := shapes.At(row), len(c.Bytes)
		switch le := binary.LittleEndian; {
		case g.IsNull():
			c.AppendNull()
			continue
		case srid == 0:
			c.Bytes = g.AppendWKB(c.Bytes)
		default: // the byte order and the type move up, to make room for the SRID
			c.Bytes = g.AppendWKB(append(c.Bytes, 0, 0, 0, 0))
			head := c.Bytes[start:]
			head[0] = head[4]
			le.PutUint32(head[1:], le.Uint32(head[5:])|hasSRID)
			le.PutUint32(head[5:], srid)
		}
		c.EndValue()
	}
	return c
}

// SRID returns the SRID of well-formed extended WKB, or 0.
func SRID(wkb []byte) uint32 {
	var order binary.ByteOrder = binary.BigEndian
	if wkb[0] == 1 {
		order = binary.LittleEndian
	}
	if order.Uint32(wkb[1:])&hasSRID == 0 {
		return 0
	}
	return order.Uint32(wkb[5:])
}

// Reader adds a value that is not null to a column, with g as scratch memory.
// On an error it adds nothing, and the row is rejected.
type Reader func(c *sdo.Column, value []byte, g *sdo.Geometry) error

// Decoder turns rows into batches.
type Decoder struct {
	Fields []sdo.Field
	// Readers, unless empty, has for each field nil or what reads its values.
	Readers []Reader
	// Blanked is set to a field of which a real that was NaN became null.
	Blanked atomic.Pointer[sdo.Field]
}

// ErrMalformed means that bytes are no rows of the expected fields.
var ErrMalformed = errors.New("the rows are malformed")

// Decode decodes on all cores the runs of whole rows that read passes on and gives
// up, and passes them to emit in order. Places count the rows from 1.
func (d *Decoder) Decode(
	ctx context.Context, read func(run func([]byte) error) error, emit func(*format.Chunk) error,
) error {
	runs := func(yield func([]byte, error) bool) {
		stopped := false
		err := read(func(data []byte) error {
			stopped = stopped || !yield(data, nil)
			if stopped {
				return context.Canceled
			}
			return nil
		})
		if err != nil && !stopped {
			yield(nil, err)
		}
	}
	var seen int64
	spares := make([]sdo.Geometry, parallel.Workers())
	return parallel.Ordered(ctx, runs, func(worker int, data []byte, yield func(*format.Chunk) error) error {
		chunk, err := d.decode(data, &spares[worker])
		if err != nil {
			return err
		}
		return yield(chunk)
	}, func(chunk *format.Chunk) error {
		for row := range chunk.Places {
			seen++
			chunk.Places[row] = seen
		}
		return emit(chunk)
	})
}

func (d *Decoder) decode(data []byte, g *sdo.Geometry) (*format.Chunk, error) {
	chunk, be := &format.Chunk{Batch: sdo.NewBatch(d.Fields), Unit: "row"}, binary.BigEndian
	row := 0
	for size := len(data); len(data) > 0; row++ {
		if len(data) < 2 || int(be.Uint16(data)) != len(d.Fields) {
			return nil, ErrMalformed
		}
		data = data[2:]
		for i := range chunk.Columns {
			if len(data) < 4 {
				return nil, ErrMalformed
			}
			c, n := &chunk.Columns[i], int(int32(be.Uint32(data)))
			data = data[4:]
			if n == -1 {
				c.AppendNull()
				continue
			} else if n < 0 || n > len(data) {
				return nil, ErrMalformed
			}
			if err := d.read(i, c, row, data[:n], g); err == ErrMalformed {
				return nil, err
			} else if err != nil {
				c.AppendNull()
				if len(chunk.Rejects) == 0 || chunk.Rejects[len(chunk.Rejects)-1].Row != row {
					chunk.Rejects = append(chunk.Rejects,
						format.Reject{Row: row, Err: fmt.Errorf("column %s: %w", d.Fields[i].Name, err)})
				}
			}
			data = data[n:]
		}
		for i := 0; row == 0 && i < len(chunk.Columns); i++ { // as if all rows were like the first
			chunk.Columns[i].Grow(min(size/(size-len(data)), runRows))
		}
	}
	chunk.Places = make([]int64, row)
	return chunk, nil
}

// runRows is about the most rows that travel together.
const runRows = 4096

// widths are the sizes of the types that have one.
var widths = [sdo.NumTypes]int{sdo.Integer: 8, sdo.Real: 8, sdo.Boolean: 1, sdo.Date: 4, sdo.Timestamp: 8, sdo.Instant: 8}

func (d *Decoder) read(i int, c *sdo.Column, row int, value []byte, g *sdo.Geometry) error {
	switch width := widths[c.Type]; {
	case i < len(d.Readers) && d.Readers[i] != nil:
		if err := d.Readers[i](c, value, g); err != nil {
			return err
		}
	case c.Type == sdo.Shape:
		if err := g.RestoreWKB(value); err != nil {
			return err
		}
		c.Shapes.Append(g)
	case width != 0 && width != len(value), c.Type == sdo.Boolean && value[0] > 1:
		return ErrMalformed
	case c.Type == sdo.Real && math.IsNaN(math.Float64frombits(binary.BigEndian.Uint64(value))):
		c.AppendNull()
	case !postgres.ReadValue(c, value):
		return ErrMalformed
	}
	if len(c.Nulls) > row && c.Nulls[row] {
		d.Blanked.Store(&d.Fields[i])
	}
	return nil
}

// CopyRuns returns what Decoder.Decode takes, for a binary COPY that writes each
// row by one call.
func CopyRuns(copyTo func(io.Writer) error) func(run func([]byte) error) error {
	return func(run func([]byte) error) error {
		w := &runWriter{run: run}
		if err := copyTo(w); err != nil || w.rows == 0 {
			return err
		}
		return run(w.data)
	}
}

// runWriter gathers the rows of a binary COPY.
type runWriter struct {
	run     func([]byte) error
	data    []byte
	rows    int
	started bool
}

func (w *runWriter) Write(message []byte) (n int, err error) {
	n = len(message)
	if !w.started {
		if n < len(postgres.CopyHeader) || string(message[:len(postgres.CopyHeader)]) != postgres.CopyHeader {
			return 0, ErrMalformed
		}
		message, w.started = message[len(postgres.CopyHeader):], true
	}
	if len(message) == 0 || string(message) == "\xff\xff" { // the trailer
		return n, nil
	}
	w.data, w.rows = append(w.data, message...), w.rows+1
	if w.rows == runRows || len(w.data) > 1<<20 {
		err = w.run(w.data)
		w.data, w.rows = make([]byte, 0, min(len(w.data)*9/8, 2<<20)), 0
	}
	return n, err
}
