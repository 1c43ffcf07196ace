package chunks

import (
	"encoding/json"
	"math"
	"strconv"

	"cartouche/format/internal/cell"
	"cartouche/internal/decimal"
	"cartouche/sdo"
)

// AppendReal adds a real number. NaN is null, as it is to SQLite and pandas.
func AppendReal(column *sdo.Column, v float64) {
	if math.IsNaN(v) {
		column.AppendNull()
	} else {
		column.AppendReal(v)
	}
}

// Single returns the number that a 32-bit float's shortest digits spell, so that a
// stored 0.1 is 0.1 and not 0.10000000149.
func Single(v float32) float64 {
	if wide := float64(v); wide == math.Trunc(wide) && math.Abs(wide) < 1<<24 || math.IsInf(wide, 0) || math.IsNaN(wide) {
		return wide
	}
	var buffer [32]byte
	short, _ := decimal.Parse(strconv.AppendFloat(buffer[:0], float64(v), 'g', -1, 32))
	return short
}

// AppendJSON adds text to a JSON column: as it is if it is JSON, and else as a string.
func AppendJSON(column *sdo.Column, text []byte) {
	if !json.Valid(text) {
		text, _ = json.Marshal(string(text)) // a string always marshals
	}
	column.AppendBytes(text)
}

// ParseTime reads an ISO 8601 date or time, and returns the type that its
// spelling shows. That is Text if it is neither, or is finer than a microsecond.
func ParseTime(text []byte) (microseconds int64, kind sdo.Type) {
	at, kind := cell.ParseYearFirst(text)
	if kind == sdo.Text {
		return 0, kind
	}
	return at.UnixMicro(), kind
}

// AppendTime adds a date or time to a column of a type that Widen chose for it.
func AppendTime(column *sdo.Column, text []byte) bool {
	v, kind := ParseTime(text)
	if kind == sdo.Text || Widen(column.Type, kind) != column.Type {
		return false
	}
	if column.Type == sdo.Date {
		v /= 24 * 60 * 60 * 1e6
	}
	column.AppendInt(v)
	return true
}

// Unknown is the type of a column before its first value.
const Unknown = sdo.Shape

// Widen returns a type that holds values of both types.
func Widen(a, b sdo.Type) sdo.Type {
	switch low, high := min(a, b), max(a, b); {
	case a == b, b == Unknown:
		return a
	case a == Unknown:
		return b
	case low.IsNumber() && high.IsNumber(), low == sdo.Date && high == sdo.Timestamp, high == sdo.Binary:
		return high
	}
	return sdo.Text
}

// WidenInto returns a function that merges into all the types that one part of a file showed.
func WidenInto(all []sdo.Type) func([]sdo.Type) error {
	return func(types []sdo.Type) error {
		for i := range all {
			all[i] = Widen(all[i], types[i])
		}
		return nil
	}
}
