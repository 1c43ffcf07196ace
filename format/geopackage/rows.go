package geopackage

import (
	"encoding/binary"
	"fmt"
	"math"

	reading "cartouche/format/internal/cell"
	"cartouche/format/internal/chunks"
	"cartouche/format/internal/output"
	"cartouche/internal/sqlitefile"
	"cartouche/sdo"
)

// Encode gives these for each row, then its record's values and types. The tally
// of the geometries follows the last row.
const (
	atFlags, atID, atBox, atValuesSize, atTypesSize, rowHeader = 0, 1, 9, 25, 29, 33

	hasID, hasBox = 1, 2
)

const (
	// maxID leaves room for the ids that follow.
	maxID = math.MaxInt64 / 2
	// maxRow is the most that SQLite reads, with room for a record's header.
	maxRow = 999_000_000
)

// Encode does all that does not depend on the rows before.
func (w *writer) Encode(dst []byte, rows *sdo.Batch) ([]byte, error) {
	le, tally, shapes := binary.LittleEndian, output.NewTally(), w.schema.Geometry()
	r := sqlitefile.Record{Values: dst}
	for row := range rows.Len() {
		var header [rowHeader]byte
		if w.id >= 0 && !rows.Columns[w.id].IsNull(row) {
			header[atFlags] |= hasID
			le.PutUint64(header[atID:], uint64(rows.Columns[w.id].Ints[row]))
		}
		start := len(r.Values)
		r.Types, r.Values = r.Types[:0], append(r.Values, header[:]...)
		r.Null() // the key
		if shapes >= 0 {
			if g := rows.Columns[shapes].Shapes.At(row); g.IsNull() {
				r.Null()
			} else {
				box := tally.Add(&g)
				r.AppendedBlob(appendGeometry(r.Values, &g, box, w.srsID))
				if !g.IsEmpty() {
					header[atFlags] |= hasBox
					outward(box).put(header[atBox:])
				}
			}
		}
		for i := range w.columns {
			w.columns[i].add(&r, &rows.Columns[w.columns[i].place], row)
		}
		size := len(r.Values) - start - rowHeader
		if size > maxRow {
			return nil,
				fmt.Errorf(
					"a feature takes %d bytes, and a GeoPackage's may take %d: simplify it, or choose another format",
					size, maxRow)
		}
		le.PutUint32(header[atValuesSize:], uint32(size))
		le.PutUint32(header[atTypesSize:], uint32(len(r.Types)))
		copy(r.Values[start:], header[:])
		r.Values = append(r.Values, r.Types...)
	}
	return binary.Append(r.Values, le, tally)
}

// appendGeometry appends the standard's blob for a geometry that is not null.
func appendGeometry(dst []byte, g *sdo.Geometry, box sdo.Box, srsID int64) []byte {
	flags := len(dst) + 3
	dst = binary.LittleEndian.AppendUint32(append(dst, 'G', 'P', 0, littleEndian), uint32(srsID))
	if g.IsEmpty() {
		dst[flags] |= emptyShape
	} else if g.Kind() != sdo.KindPoint {
		dst[flags] |= envelopeXY
		dst = chunks.AppendDouble(dst, box.MinX, box.MaxX, box.MinY, box.MaxY)
	}
	return g.AppendWKB(dst)
}

func (c *column) add(r *sqlitefile.Record, values *sdo.Column, row int) {
	switch t := values.Type; {
	case values.IsNull(row):
		r.Null()
	case t == sdo.Decimal && reading.FitsReal(values.BytesAt(row)):
		r.Value(&sdo.Column{Type: sdo.Real, Reals: []float64{values.Float(row)}}, 0)
	case t == sdo.Decimal || t == sdo.WKB:
		r.AppendedText(values.AppendText(r.Values, row))
		c.long.Store(t == sdo.Decimal)
	case t != sdo.Instant && t != sdo.Timestamp || values.Ints[row]%1000 != 0:
		r.Value(values, row)
	case t == sdo.Instant: // the standard's spelling has three decimals
		r.AppendedText(t.Time(values.Ints[row]).AppendFormat(r.Values, "2006-01-02T15:04:05.000Z"))
	default:
		r.AppendedText(t.Time(values.Ints[row]).AppendFormat(r.Values, "2006-01-02T15:04:05.000"))
	}
}

// WriteEncoded numbers the rows and lays them out in pages. A row keeps its own id
// for as long as ids rise, so that rows keep their order. From then on, a field
// that served as the key has a column of its own.
func (w *writer) WriteEncoded(encoded []byte) error {
	le, tally := binary.LittleEndian, output.Tally{}
	end := len(encoded) - binary.Size(tally)
	if _, err := binary.Decode(encoded[end:], le, &tally); err != nil {
		return err
	}
	w.tally.Merge(&tally)
	for rest := encoded[:end]; len(rest) > 0; w.rows++ {
		flags, id := rest[atFlags], int64(le.Uint64(rest[atID:]))
		types := rowHeader + int(le.Uint32(rest[atValuesSize:]))
		next := types + int(le.Uint32(rest[atTypesSize:]))
		r := sqlitefile.Record{Types: rest[types:next], Values: rest[rowHeader:types]}
		if w.risen == w.rows && flags&hasID != 0 && (id > w.lastID || w.rows == 0 && id == 0) && id < maxID {
			w.lastID, w.risen = id, w.risen+1
		} else {
			w.lastID++
			if w.idIsKey {
				w.longer = sqlitefile.Record{Types: append(w.longer.Types[:0], r.Types...),
					Values: append(w.longer.Values[:0], r.Values...)}
				if flags&hasID != 0 {
					w.longer.Int(id)
				}
				r = w.longer
			}
		}
		w.table.Add(w.lastID, &r)
		if flags&hasBox != 0 && !w.unindexed {
			w.cells.add(cell{w.lastID, boundsAt(rest[atBox:])})
		}
		rest = rest[next:]
	}
	if !w.options.Fits(int64(w.cells.n) * cellSize) {
		w.cells, w.unindexed = cells{}, true
		w.options.Notifyf("the GeoPackage has no spatial index, which would need more memory than the query's budget")
	}
	return w.pages.Err()
}

func (w *writer) hasIndex() bool { return w.geometry != "" && !w.unindexed }

func (w *writer) Write(rows *sdo.Batch) (err error) {
	if w.buffer, err = w.Encode(w.buffer[:0], rows); err != nil {
		return err
	}
	return w.WriteEncoded(w.buffer)
}
