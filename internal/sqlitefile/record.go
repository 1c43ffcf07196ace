package sqlitefile

import (
	"encoding/binary"
	"math"
	"math/bits"

	"cartouche/sdo"
)

// Record is a row being encoded, a value at a time.
type Record struct {
	// Types has the serial type of each value.
	Types, Values []byte
}

// intTypes gives the serial type and the size of an integer by the bytes it needs.
var intTypes = [9]struct{ serial, size byte }{1: {1, 1}, {2, 2}, {3, 3}, {4, 4}, {5, 6}, {5, 6}, {6, 8}, {6, 8}}

// Reset empties the record and keeps its memory.
func (r *Record) Reset() { r.Types, r.Values = r.Types[:0], r.Values[:0] }

// Null adds a null, which also stands for a column that is the row id.
func (r *Record) Null() { r.Types = append(r.Types, 0) }

// Int adds an integer.
func (r *Record) Int(v int64) {
	if v == 0 || v == 1 {
		r.Types = append(r.Types, byte(8+v))
		return
	}
	t := intTypes[bits.Len64(uint64(v^v>>63))/8+1]
	r.Types, r.Values = append(r.Types, t.serial),
		binary.BigEndian.AppendUint64(r.Values, uint64(v)<<(64-8*t.size))[:len(r.Values)+int(t.size)]
}

// Text adds a text.
func (r *Record) Text(v string) { r.AppendedText(append(r.Values, v...)) }

// AppendedText adds a text, given the result of appending it to Values.
func (r *Record) AppendedText(values []byte) { r.appended(13, values) }

// AppendedBlob adds a blob, given the result of appending it to Values.
func (r *Record) AppendedBlob(values []byte) { r.appended(12, values) }

func (r *Record) appended(emptyType int, values []byte) {
	r.Types, r.Values = appendVarint(r.Types, uint64(emptyType+2*(len(values)-len(r.Values)))), values
}

// Value adds a row of a column, or a null if the column is shorter. What is
// neither a number nor binary becomes text.
func (r *Record) Value(c *sdo.Column, row int) {
	switch {
	case row < len(c.Nulls) && c.Nulls[row]:
		r.Null()
	case row < len(c.Reals): // SQLite reads NaN as null
		r.Types, r.Values = append(r.Types, 7), binary.BigEndian.AppendUint64(r.Values, math.Float64bits(c.Reals[row]))
	case row < len(c.Ints) && (c.Type == sdo.Integer || c.Type == sdo.Boolean):
		r.Int(c.Ints[row])
	case row >= c.Len() || c.IsNull(row):
		r.Null()
	case c.Type == sdo.Binary:
		r.AppendedBlob(append(r.Values, c.BytesAt(row)...))
	default:
		r.AppendedText(c.AppendText(r.Values, row))
	}
}

// headerSize counts the types and its own result, which comes before them.
func (r *Record) headerSize() int {
	size := len(r.Types) + 1
	for len(r.Types)+varintSize(uint64(size)) != size {
		size++
	}
	return size
}

func varintSize(v uint64) int { return (bits.Len64(v|1) + 6) / 7 }

// appendVarint appends a number seven bits at a time from the top. A ninth byte has eight.
func appendVarint(dst []byte, v uint64) []byte {
	if v < 1<<7 {
		return append(dst, byte(v))
	}
	shift, last := 7*(varintSize(v)-1), byte(v)&0x7f
	if v >= 1<<56 {
		shift, last = 57, byte(v)
	}
	for ; shift >= 7; shift -= 7 {
		dst = append(dst, byte(v>>shift)|0x80)
	}
	return append(dst, last)
}
