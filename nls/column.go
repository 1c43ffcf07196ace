package nls

import (
	"bytes"
	"strings"

	"cartouche/internal/decimal"
	"cartouche/sdo"
)

// Formatter writes the values of one column. What a locale does not change, it
// writes as sdo.Column.AppendText does.
type Formatter struct {
	marks      numberMarks
	dates      *DateFormat
	timeOfDay  bool // follow the date with the time
	blankForT  bool
	zoneSuffix string
}

// DisplayFormatter returns the formatter for people: grouped numbers and local
// dates. Ids, codes and years are not grouped. They are known by the field's name,
// and years also by the values of the sample, which may be nil. Where nothing
// says what the territory is, numbers are plain and dates are in ISO 8601.
func (l *Locale) DisplayFormatter(field sdo.Field, sample *sdo.Column) *Formatter {
	l = l.ForPeople()
	f := &Formatter{marks: l.numberMarks()}
	switch field.Type {
	case sdo.Integer, sdo.Real, sdo.Decimal:
		if l.settings[nlsNumericCharacters].Source == FromDefault || namesLabel(field.Name) || sample != nil && holdsYears(sample) {
			f.marks.group = 0
		}
	case sdo.Date, sdo.Timestamp, sdo.Instant:
		if f.dates = l.chosenFormat(field.Type); f.dates != nil || l.settings[nlsDateFormat].Source == FromDefault {
			break
		}
		model := strings.ReplaceAll(l.territory.shortDate, "FM", "")
		if l.isSet(nlsDateFormat) || !l.calendar.isGregorian() {
			model = ""
		}
		if f.dates, _ = l.DateFormat(model); f.dates != nil {
			f.timeOfDay = field.Type != sdo.Date && !f.dates.HasTime()
			if field.Type == sdo.Instant && !f.dates.HasZone() {
				f.zoneSuffix = " UTC"
			}
		}
	}
	return f
}

// CSVFormatter returns the formatter for a CSV file whose fields are separated
// by ListSeparator. Only explicit settings count. Numbers take the decimal mark
// and no groups. Dates stay in ISO 8601, which every spreadsheet reads and which
// loses nothing, unless the format of their type was set by name.
func (l *Locale) CSVFormatter(field sdo.Field) *Formatter {
	f := &Formatter{marks: numberMarks{decimal: l.DecimalMark()}, dates: l.chosenFormat(field.Type)}
	f.blankForT = field.Type == sdo.Timestamp && l.settings[nlsNumericCharacters].Source > FromAmbient
	return f
}

// chosenFormat returns the format that was set by name for a type, or nil.
func (l *Locale) chosenFormat(t sdo.Type) *DateFormat {
	p := nlsDateFormat + parameter(t-sdo.Date)
	if t < sdo.Date || t > sdo.Instant || !l.isSet(p) {
		return nil
	}
	f, _ := l.DateFormat(l.settings[p].Value) // fails only for an era in a calendar without
	return f
}

// Append appends one row's value, and nothing for a null. It does not quote.
func (f *Formatter) Append(dst []byte, c *sdo.Column, row int) []byte {
	start := len(dst)
	if f.dates != nil && !c.IsNull(row) && !sdo.IsEndless(c.Ints[row]) {
		at := c.Type.Time(c.Ints[row])
		if dst, err := f.dates.Append(dst, at); err == nil {
			if f.timeOfDay {
				dst = at.AppendFormat(dst, " 15:04:05.999999")
				f.marks.changeDecimal(dst[len(dst)-min(len(dst)-start, len(".999999")):])
			}
			return append(dst, f.zoneSuffix...)
		}
	}
	dst = c.AppendText(dst, row)
	switch {
	case (c.Type == sdo.Real || c.Type == sdo.Decimal) && f.marks.group == 0:
		f.marks.changeDecimal(dst[start:])
	case c.Type.IsNumber() && f.marks.group != 0:
		dst = f.marks.localize(dst, start)
	case f.blankForT && len(dst) > start && !sdo.IsEndless(c.Ints[row]):
		dst[start+bytes.IndexByte(dst[start:], 'T')] = ' '
	}
	return dst
}

// AppendDecimal appends a number that the caller has rounded and written as
// strconv does, with the column's marks.
func (f *Formatter) AppendDecimal(dst, plain []byte) []byte {
	return f.marks.localize(append(dst, plain...), len(dst))
}

// ChangeDecimal gives the column's decimal mark to a number that has a point.
func (f *Formatter) ChangeDecimal(plain []byte) { f.marks.changeDecimal(plain) }

// AppendCount appends an integer for people, in groups.
func (l *Locale) AppendCount(dst []byte, n int64) []byte {
	return l.ForPeople().numberMarks().localize(decimal.AppendInt(dst, n), len(dst))
}

// numberMarks punctuate a number. With no group mark, it is not grouped.
type numberMarks struct {
	decimal, group byte
	lakhs          bool
}

func (l *Locale) numberMarks() numberMarks {
	return numberMarks{l.DecimalMark(), l.GroupMark(), l.territory.lakhs}
}

func (m numberMarks) changeDecimal(text []byte) {
	if m.decimal == '.' {
		return
	}
	for i, c := range text {
		if c == '.' {
			text[i] = m.decimal
			return
		}
	}
}

// localize punctuates the plain number at dst[start:].
func (m numberMarks) localize(dst []byte, start int) []byte {
	m.changeDecimal(dst[start:])
	if start < len(dst) && dst[start] == '-' {
		start++
	}
	end := start
	for end < len(dst) && isDigit(dst[end]) {
		end++
	}
	size := 3
	if m.lakhs {
		size = 2
	}
	for at := end - 3; at > start && m.group != 0; at -= size {
		dst = append(dst, 0)
		copy(dst[at+1:], dst[at:])
		dst[at] = m.group
	}
	return dst
}
