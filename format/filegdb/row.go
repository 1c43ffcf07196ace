package filegdb

import (
	"errors"
	"fmt"
	"math"
	"time"
	"unicode/utf8"

	"cartouche/format/internal/chunks"
	"cartouche/sdo"
)

var errShortRow = errors.New("the row is shorter than its values need")

// decode adds a value to every column.
func (s *source) decode(w *worker, id int64, row []byte) {
	nulls, c := row[:s.nullBytes], cursor{data: row[s.nullBytes:]}
	bit := 0
	w.shape.Reset()
	for i := range s.fields {
		f, isNull := &s.fields[i], false
		if f.nullable {
			isNull = nulls[bit/8]>>(bit%8)&1 != 0
			bit++
		}
		if f.column < 0 {
			if f.kind == typeRaster && !isNull && f.managed {
				c.uint32()
			} else if f.kind == typeRaster && !isNull {
				c.sized()
			}
			continue
		}
		out := &w.Columns[f.column]
		var err error
		switch {
		case isNull:
			out.AppendNull()
		case f.kind == typeObjectID:
			out.AppendInt(id)
		case f.kind == typeGeometry:
			if err = w.shape.read(c.sized()); err == nil {
				out.Shapes.Append(&w.shape.Geometry)
				s.curves.Raise(len(w.shape.parts.Curves) > 0)
			}
		default:
			err = s.appendValue(out, f.kind, &c)
		}
		if err != nil {
			out.AppendNull()
			w.Reject(fmt.Errorf("%s: %w", f.name, err))
		}
		if c.short {
			w.Reject(errShortRow)
		}
	}
}

// appendValue adds nothing on an error.
func (t *table) appendValue(out *sdo.Column, kind fieldType, c *cursor) error {
	switch kind {
	case typeInt16:
		out.AppendInt(int64(int16(c.uint16())))
	case typeInt32:
		out.AppendInt(int64(int32(c.uint32())))
	case typeInt64:
		out.AppendInt(int64(c.uint64()))
	case typeFloat32:
		chunks.AppendReal(out, chunks.Single(c.float32()))
	case typeFloat64:
		chunks.AppendReal(out, c.float64())
	case typeBinary:
		out.AppendBytes(c.sized())
	case typeGUID, typeGlobalID:
		id := c.fixed(16)
		out.Bytes = fmt.Appendf(out.Bytes, "{%08X-%04X-%04X-%X-%X}",
			le.Uint32(id), le.Uint16(id[4:]), le.Uint16(id[6:]), id[8:10], id[10:])
		out.EndValue()
	case typeString, typeXML:
		text := c.sized()
		if kind == typeString && t.utf16 {
			out.Bytes = appendUTF16(out.Bytes, text)
			out.EndValue()
		} else if utf8.Valid(text) {
			out.AppendBytes(text)
		} else {
			return fmt.Errorf("%.40q is not UTF-8", text)
		}
	default:
		return appendTime(out, kind, c)
	}
	return nil
}

// appendTime reads a count of days since 1899-12-30, which is good to a millisecond.
func appendTime(out *sdo.Column, kind fieldType, c *cursor) error {
	const dayOf1970, firstDay, lastDay = 25569, -693593, 2958466 // the years 1 to 9999
	const millisecondsPerDay = 24 * 60 * 60 * 1000
	days, ahead := c.float64(), time.Duration(0)
	if kind == typeDateTimeOffset {
		ahead = time.Duration(int16(c.uint16())) * time.Minute
	}
	if math.IsNaN(days) {
		out.AppendNull()
		return nil
	} else if days < firstDay || days >= lastDay {
		return fmt.Errorf("day %v is not in the years 1 to 9999", days)
	}
	at := time.UnixMilli(int64(math.Round((days - dayOf1970) * millisecondsPerDay))).UTC().Add(-ahead)
	if kind == typeTime {
		out.Bytes = at.AppendFormat(out.Bytes, "15:04:05.999")
		out.EndValue()
	} else {
		out.AppendInt(out.Type.FromTime(at))
	}
	return nil
}
