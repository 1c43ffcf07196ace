// Package cell reads the numbers, dates and truth values that people type into
// tables, and tells in which ways a text can be read.
package cell

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"

	"github.com/go-json-experiment/json/jsontext"

	"cartouche/sdo"
)

// Readings is a set of ways to read a text. A column can be read in the ways
// that all its cells can.
type Readings uint32

// The readings. Point and Comma name the decimal mark.
const (
	IntegerPoint Readings = 1 << iota
	RealPoint
	IntegerComma
	RealComma
	Boolean
	DayFirst
	MonthFirst
	Nested // a JSON object or array

	// The rest describe a value that has one of the readings above.

	NoPoint   // a number without a point
	NoComma   // a number without a comma
	SameDay   // a date that is the same day in either order
	NoClock   // a date without a time
	NoZone    // a date or time without an offset
	Zoned     // a time with an offset
	ISO       // a date in the spelling of ISO 8601
	lastTrait // not a reading

	Any     = lastTrait - 1
	Point   = IntegerPoint | RealPoint
	Comma   = IntegerComma | RealComma
	Numbers = Point | Comma
	Dates   = DayFirst | MonthFirst
	Typed   = Numbers | Boolean | Dates | Nested
)

// Has reports whether r includes any of the readings.
func (r Readings) Has(some Readings) bool { return r&some != 0 }

// TimeType returns the type of a column of dates, which is Text if only some of
// them have an offset.
func (r Readings) TimeType() sdo.Type {
	switch {
	case r.Has(NoClock):
		return sdo.Date
	case r.Has(NoZone):
		return sdo.Timestamp
	case r.Has(Zoned):
		return sdo.Instant
	}
	return sdo.Text
}

// Classify returns the readings of a text that lose nothing of it. A loose
// reading, for a column whose type is known, also takes leading zeros, a plus
// sign and more digits than a real number holds.
func Classify(text []byte, loose bool) Readings {
	if len(text) == 0 {
		return 0
	}
	switch c := text[0]; {
	case c-'0' <= 9 || c == '-' || c == '+' || c == '.' || c == ',' || c == minusSign[0] || c|0x20 == 'i':
		if r := classifyNumber(text, loose); r != 0 {
			return r
		}
	case c == '{' || c == '[':
		if jsontext.Value(text).IsValid() {
			return Nested
		}
		return 0
	case isWord(text, "true") || isWord(text, "false"):
		return Boolean
	}
	return ClassifyDate(text, false)
}

// ClassifyDate returns the readings of a text as a date. shortYears admits
// years of two digits.
func ClassifyDate(text []byte, shortYears bool) Readings {
	var d date
	return d.parse(text, shortYears)
}

func isWord(text []byte, word string) bool {
	return len(text) == len(word) && bytes.EqualFold(text, []byte(word))
}

// IsMissing reports whether the text is what statistics programs, databases and
// spreadsheets write for a missing value.
func IsMissing(text []byte) bool {
	for _, word := range [...]string{"na", "n/a", "nan", "null", `\N`, "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!",
		"#NAME?", "#NULL!"} {
		if isWord(text, word) {
			return true
		}
	}
	return false
}

// IsNoValue is IsMissing with the dash that people type for want of a number.
func IsNoValue(text []byte) bool {
	return IsMissing(text) || string(text) == "-" || string(text) == "–" || string(text) == "—"
}

// Style says how a column spells its values.
type Style struct {
	DecimalComma bool
	MonthFirst   bool
}

// Append adds the value that text spells to a column. On an error it adds nothing.
func (s Style) Append(c *sdo.Column, text []byte) error {
	switch c.Type {
	case sdo.Text:
		c.AppendBytes(text)
		return nil
	case sdo.Integer:
		if v, ok := s.integer(text); ok {
			c.AppendInt(v)
			return nil
		}
	case sdo.Real:
		if v, ok := s.Real(text); ok && !math.IsNaN(v) {
			c.AppendReal(v)
			return nil
		}
	case sdo.Decimal:
		if out, ok := s.Decimal(c.Bytes, text); ok {
			c.Bytes = out
			c.EndValue()
			return nil
		}
	case sdo.WKB:
		return c.AppendParsed(string(text))
	case sdo.Boolean:
		for i, word := range [...]string{"false", "true", "0", "1", "f", "t", "no", "yes", "n", "y"} {
			if isWord(text, word) {
				c.AppendInt(int64(i % 2))
				return nil
			}
		}
	case sdo.Date, sdo.Timestamp, sdo.Instant:
		var d date
		if at, ok := d.time(d.parse(text, true), s.MonthFirst); ok {
			c.AppendInt(c.Type.FromTime(at))
			return nil
		} else if bytes.HasSuffix(text, []byte("infinity")) {
			return c.AppendParsed(string(text))
		}
	case sdo.JSON:
		if out, err := jsontext.AppendFormat(c.Bytes, text, jsontext.AllowDuplicateNames(true),
			jsontext.PreserveRawStrings(true)); err == nil {
			c.Bytes = out
			c.EndValue()
			return nil
		}
	case sdo.Binary:
		if out, err := hex.AppendDecode(c.Bytes, bytes.TrimPrefix(text, []byte(`\x`))); err == nil {
			c.Bytes = out
			c.EndValue()
			return nil
		}
	}
	return fmt.Errorf("%.40q is not of type %s", string(text), c.Type)
}
