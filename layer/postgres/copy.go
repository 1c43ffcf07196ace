package postgres

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"

	"cartouche/layer/driver"
	"cartouche/sdo"
)

// CopyHeader starts the data of a binary COPY.
const CopyHeader = "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00"

// Copier is what this package's transactions can do beyond a driver.Tx.
type Copier interface {
	driver.Tx
	// CopyTo runs COPY TO STDOUT, and writes each row by one call.
	CopyTo(ctx context.Context, w io.Writer, sql string) error
	// CopyFrom runs COPY FROM STDIN.
	CopyFrom(ctx context.Context, r io.Reader, sql string) error
}

func (t *tx) CopyTo(ctx context.Context, w io.Writer, sql string) error {
	_, err := t.conn.CopyTo(ctx, w, sql)
	return translate(err)
}

func (t *tx) CopyFrom(ctx context.Context, r io.Reader, sql string) error {
	_, err := t.conn.CopyFrom(ctx, r, sql)
	return translate(err)
}

func (t *tx) Insert(ctx context.Context, table driver.Table, batches ...*sdo.Batch) error {
	if len(batches) == 0 {
		return nil
	}
	places := driver.Filled(batches...)
	if len(places) == 0 {
		return nil
	}
	switch staged := t.staged[table.Name]; {
	case staged != "" && t.distributed:
		return t.copyIn(ctx, staged, table, batches, places, "")
	case staged != "": // frozen, so that the first reader need not rewrite every page
		return t.copyIn(ctx, staged, table, batches, places, ", freeze")
	case len(t.foreign[table.Name]) > 0:
		return t.insertForeign(ctx, table, batches, places)
	}
	return t.copyIn(ctx, table.Name, table, batches, places, "")
}

// copyIn sends the columns at some places to the named table, which has the fields' own types.
func (t *tx) copyIn(
	ctx context.Context, name string, table driver.Table, batches []*sdo.Batch, places []int, options string,
) error {
	stream := &copyStream{batches: batches, places: places, pending: []byte(CopyHeader)}
	return t.CopyFrom(ctx, stream,
		fmt.Sprintf("copy %s (%s) from stdin (format binary%s)", driver.Quote(name), table.Columns(places), options))
}

// copyStream encodes rows as they are read, while the server stores the last.
type copyStream struct {
	batches []*sdo.Batch
	places  []int
	row     int
	pending []byte
	sent    int
}

func (s *copyStream) Read(p []byte) (int, error) {
	if s.sent == len(s.pending) {
		s.pending, s.sent = s.pending[:0], 0
		for len(s.batches) > 0 && len(s.pending) <= len(p)*15/16 {
			if s.row == s.batches[0].Len() {
				s.batches, s.row = s.batches[1:], 0
				continue
			}
			s.pending = AppendRow(s.pending, s.batches[0], s.places, s.row)
			s.row++
		}
		if len(s.pending) == 0 {
			return 0, io.EOF
		}
	}
	n := copy(p, s.pending[s.sent:])
	s.sent += n
	return n, nil
}

// AppendRow appends the columns at some places of a row, as binary COPY has them.
func AppendRow(dst []byte, b *sdo.Batch, places []int, row int) []byte {
	be := binary.BigEndian
	dst = be.AppendUint16(slices.Grow(dst, 2+12*len(places)), uint16(len(places)))
	for _, place := range places {
		switch c := &b.Columns[place]; {
		case row >= len(c.Ints)+len(c.Reals)+len(c.Ends) || row < len(c.Nulls) && c.Nulls[row]:
			dst = be.AppendUint32(dst, math.MaxUint32)
		case c.Type == sdo.Real:
			dst = be.AppendUint64(be.AppendUint32(dst, 8), math.Float64bits(c.Reals[row]))
		case c.Type == sdo.Integer:
			dst = be.AppendUint64(be.AppendUint32(dst, 8), uint64(c.Ints[row]))
		case c.Type == sdo.Decimal:
			start := len(dst) + 4
			dst = appendNumeric(be.AppendUint32(dst, 0), c.BytesAt(row))
			be.PutUint32(dst[start-4:], uint32(len(dst)-start))
		case c.Type.InBytes():
			value := c.BytesAt(row)
			dst = append(be.AppendUint32(dst, uint32(len(value))), value...)
		case c.Type == sdo.Boolean:
			dst = append(be.AppendUint32(dst, 1), byte(c.Ints[row]))
		case c.Type == sdo.Date:
			dst = be.AppendUint32(be.AppendUint32(dst, 4), uint32(fromEpoch(c.Ints[row], epochDays, math.MaxInt32)))
		default:
			dst = be.AppendUint64(be.AppendUint32(dst, 8), uint64(fromEpoch(c.Ints[row], epochMicros, math.MaxInt64)))
		}
	}
	return dst
}
