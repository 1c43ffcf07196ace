package chunks

import (
	"encoding/json"
	"math"
	"time"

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
	ok := true
	number := func(digits, most int) (v int) {
		if ok = ok && len(text) >= digits; !ok {
			return 0
		}
		for _, c := range text[:digits] {
			v, ok = 10*v+int(c-'0'), ok && c-'0' <= 9
		}
		text, ok = text[digits:], ok && v <= most
		return v
	}
	skip := func(a, b byte) bool {
		found := len(text) > 0 && (text[0] == a || text[0] == b)
		if found {
			text = text[1:]
		}
		return found
	}
	var month, day, clock int
	year := number(4, 9999)
	if skip('-', '/') {
		month = number(2, 12)
	}
	if skip('-', '/') {
		day = number(2, 31)
	}
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	ok, kind = ok && int(date.Month()) == month, sdo.Date
	if skip('T', ' ') {
		kind, clock = sdo.Timestamp, 3600*number(2, 23)
		ok = ok && skip(':', ':')
		if clock += 60 * number(2, 59); skip(':', ':') {
			clock += number(2, 59)
		}
		if skip('.', '.') {
			for unit := int64(100_000); len(text) > 0 && text[0]-'0' <= 9; unit /= 10 {
				ok = ok && (unit > 0 || text[0] == '0')
				microseconds, text = microseconds+unit*int64(text[0]-'0'), text[1:]
			}
		}
		if west := len(text) > 0 && text[0] == '-'; skip('+', '-') {
			offset := 3600 * number(2, 23)
			if skip(':', ':'); len(text) > 0 {
				offset += 60 * number(2, 59)
			}
			if west {
				offset = -offset
			}
			kind, clock = sdo.Instant, clock-offset
		} else if skip('Z', 'z') {
			kind = sdo.Instant
		}
	}
	if !ok || len(text) > 0 {
		return 0, sdo.Text
	}
	return date.UnixMicro() + 1e6*int64(clock) + microseconds, kind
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
	case a == b, high == Unknown:
		return low
	case low == sdo.Integer && high == sdo.Real, low == sdo.Date && high == sdo.Timestamp, high == sdo.Binary:
		return high
	}
	return sdo.Text
}
