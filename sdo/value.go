package sdo

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"cartouche/internal/decimal"
)

const secondsPerDay = 24 * 60 * 60

// Forever is the Date, Timestamp or Instant after all others, PostgreSQL's
// infinity, and -Forever the one before them.
const Forever = math.MaxInt64

// IsEndless reports whether a time is Forever or -Forever.
func IsEndless(v int64) bool { return v == Forever || v == -Forever }

// Time returns the time that a Date, Timestamp or Instant value stands for, in UTC.
// The value must not be endless.
func (t Type) Time(v int64) time.Time {
	if t == Date {
		return time.Unix(v*secondsPerDay, 0).UTC()
	}
	return time.UnixMicro(v).UTC()
}

// FromTime is the inverse of Time. A Date or Timestamp takes the clock as it
// reads in the time's own zone.
func (t Type) FromTime(at time.Time) int64 {
	if t == Instant {
		return at.UnixMicro()
	}
	year, month, day := at.Date()
	if t == Date {
		return time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
	}
	return time.Date(year, month, day, at.Hour(), at.Minute(), at.Second(), at.Nanosecond(), time.UTC).UnixMicro()
}

var isoLayouts = [...]string{Date: time.DateOnly, Timestamp: "2006-01-02T15:04:05.999999", Instant: "2006-01-02T15:04:05.999999Z07:00"}

// appendISO spells a time as isoLayouts says. It cuts down RFC 3339, which package time writes much the quickest.
func (t Type) appendISO(dst []byte, v int64) []byte {
	whole := t.Time(v).AppendFormat(dst, time.RFC3339Nano)
	switch t {
	case Date:
		return whole[:len(whole)-len("T00:00:00Z")]
	case Timestamp:
		return whole[:len(whole)-len("Z")]
	}
	return whole
}

// AppendText appends a row in the spelling that no locale changes: ISO 8601,
// true and false, WKT, and \x before hexadecimal bytes. A null adds nothing.
func (c *Column) AppendText(dst []byte, row int) []byte {
	if c.IsNull(row) {
		return dst
	}
	switch c.Type {
	case Integer:
		return decimal.AppendInt(dst, c.Ints[row])
	case Real:
		return decimal.Append(dst, c.Reals[row])
	case Boolean:
		return strconv.AppendBool(dst, c.Ints[row] != 0)
	case Date, Timestamp, Instant:
		switch c.Ints[row] {
		case Forever:
			return append(dst, "infinity"...)
		case -Forever:
			return append(dst, "-infinity"...)
		}
		return c.Type.appendISO(dst, c.Ints[row])
	case WKB:
		var g Geometry
		if g.RestoreWKB(c.BytesAt(row)) == nil {
			return g.AppendWKT(dst)
		}
		fallthrough // plain SQL stored something else
	case Binary:
		return hex.AppendEncode(append(dst, `\x`...), c.BytesAt(row))
	case Shape:
		g := c.Shapes.At(row)
		return g.AppendWKT(dst)
	}
	return append(dst, c.BytesAt(row)...)
}

// AppendParsed adds the value that AppendText would spell as text. On an error
// it adds nothing.
func (c *Column) AppendParsed(text string) error {
	var v int64
	var err error
	switch c.Type {
	case Text:
		c.AppendString(text)
		return nil
	case Shape, WKB:
		g, err := ParseWKT(text)
		if err == nil {
			c.AppendGeometry(&g)
		}
		return err
	case Decimal:
		if c.AppendDecimal([]byte(text)) {
			return nil
		}
	case JSON:
		if json.Valid([]byte(text)) {
			c.AppendString(text)
			return nil
		}
	case Binary:
		if raw, err := hex.DecodeString(strings.TrimPrefix(text, `\x`)); err == nil {
			c.AppendBytes(raw)
			return nil
		}
	case Real:
		if f, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(f) {
			c.AppendReal(f)
			return nil
		}
	default:
		if v, err = c.Type.parseInt(text); err == nil {
			c.AppendInt(v)
			return nil
		}
	}
	return fmt.Errorf("%.40q is not of type %s", text, c.Type)
}

func (t Type) parseInt(text string) (int64, error) {
	switch t {
	case Integer:
		return strconv.ParseInt(text, 10, 64)
	case Boolean:
		truth, err := strconv.ParseBool(text)
		if truth {
			return 1, nil
		}
		return 0, err
	}
	switch text {
	case "infinity":
		return Forever, nil
	case "-infinity":
		return -Forever, nil
	}
	text, shift := nearYear(text)
	var err error
	for _, layout := range []string{isoLayouts[t], isoLayouts[Instant], isoLayouts[Timestamp], isoLayouts[Date]} {
		var at time.Time
		if at, err = time.Parse(layout, strings.Replace(text, " ", "T", 1)); err != nil {
			continue
		}
		if shift == 0 {
			return t.FromTime(at), nil
		}
		at = at.AddDate(shift, 0, 0)
		if v := t.FromTime(at); t.Time(v).Sub(at).Abs() < 48*time.Hour { // or it has overflowed
			return v, nil
		}
	}
	return 0, cmp.Or(err, strconv.ErrRange)
}

// nearYear respells an ISO 8601 time whose year is negative, is past 9999 or is
// marked BC, as PostgreSQL does, with a year of four digits that has the same
// calendar. It returns how many years to add.
func nearYear(text string) (_ string, shift int) {
	bare, isBC := strings.CutSuffix(text, " BC")
	end := strings.IndexByte(bare[min(1, len(bare)):], '-') + 1
	if end < 4 || end > 8 || end == 4 && (!isBC || bare[0] == '-') {
		return text, 0
	}
	year, err := strconv.Atoi(bare[:end])
	if err != nil {
		return text, 0
	}
	if isBC {
		year = 1 - year
	}
	near := 2400 + year%400
	return strconv.Itoa(near) + bare[end:], year - near
}
