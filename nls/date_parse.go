package nls

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// claims returns the fields that an element settles, as bits.
func (e *element) claims() uint64 {
	switch e.field {
	case punctuation, quoted, radix:
		return 0
	case yearField, roundedYear, commaYear:
		if e.signed {
			return 1<<yearField | 1<<epochField
		}
		return 1 << yearField
	case julianField:
		return 1<<yearField | 1<<epochField | 1<<monthField | 1<<dayField
	case yearDay:
		return 1<<monthField | 1<<dayField
	case hour24:
		return 1<<hour12 | 1<<meridian
	case daySecond:
		return 1<<hour12 | 1<<meridian | 1<<minuteField | 1<<secondField
	case zoneRegion:
		return 1<<zoneHour | 1<<zoneMinute
	}
	return 1 << e.field
}

func (f *DateFormat) checkParsable() error {
	var claimed uint64
	for i := range f.elements {
		e := &f.elements[i]
		if e.field >= spelledYear || e.spelled || e.ordinal {
			return fmt.Errorf("date format %q: %s, as it stands there, can be written but not read", f.model, e.text)
		}
		if claimed&e.claims() != 0 {
			return fmt.Errorf("date format %q: %s says again what an earlier element says", f.model, e.text)
		}
		claimed |= e.claims()
	}
	return nil
}

// Parse is TO_DATE. The result is in UTC unless the text gives a zone. What the
// model leaves out is the clock's year and month, the first day, and midnight.
func (f *DateFormat) Parse(text string) (time.Time, error) {
	if f.unparsable != nil {
		return time.Time{}, f.unparsable
	}
	r := dateReader{format: f, rest: text}
	at, err := r.read()
	if err != nil {
		return time.Time{}, fmt.Errorf("%.80q is not a date in the format %q: %w", text, f.model, err)
	}
	return at, nil
}

// A dateReader gathers the fields of one text.
type dateReader struct {
	format     *DateFormat
	rest       string
	values     [spelledYear]int
	seen       uint64 // a bit for each field
	yearDigits int    // how many were given, if the clock supplies the others
	west       bool
	zone       *time.Location
	zoneName   string
}

func (r *dateReader) has(f field) bool { return r.seen>>f&1 != 0 }

func (r *dateReader) set(f field, v int) { r.values[f], r.seen = v, r.seen|1<<f }

func (r *dateReader) skipBlanks() { r.rest = strings.TrimLeftFunc(r.rest, unicode.IsSpace) }

func (r *dateReader) read() (time.Time, error) {
	if strings.TrimSpace(r.rest) == "" {
		return time.Time{}, errors.New("it is empty")
	}
	elements := r.format.elements
	for i := range elements {
		e := &elements[i]
		if !e.exact {
			r.skipBlanks()
			if r.rest == "" && (e.field <= quoted || e.field >= hour12) {
				continue
			}
		}
		if before := r.rest; !r.readElement(e, elements[i+1:]) {
			if before == "" {
				return time.Time{}, fmt.Errorf("it ends before %s", e.text)
			}
			return time.Time{}, fmt.Errorf("expected %s at %.20q", e.text, before)
		}
	}
	if !r.format.exact {
		r.skipBlanks()
	}
	if r.rest != "" {
		return time.Time{}, fmt.Errorf("%.20q is left over", r.rest)
	}
	return r.assemble()
}

func (r *dateReader) readElement(e *element, later []element) bool {
	switch e.field {
	case punctuation, quoted:
		return r.readText(e, later)
	case radix:
		return r.cut(string(rune(r.format.locale.DecimalMark()))) || !e.exact
	case yearField, roundedYear, commaYear:
		return r.readYear(e, later)
	case fractionField:
		most := e.width
		if most == 0 {
			most = 9
		}
		v, digits := r.digits(most)
		r.set(e.field, v*powersOfTen[9-digits])
		return digits > 0 || !e.exact
	case zoneHour, zoneMinute, zoneRegion, zoneAbbreviation:
		return r.readZone(e.field)
	}
	if e.width > 0 {
		if v, digits := r.digits(e.width); digits > 0 {
			if e.field == weekday {
				if v < 1 || v > 7 {
					return false
				}
				v = (v - 1 + int(r.format.locale.territory.firstDay)) % 7
			}
			r.set(e.field, v)
			return digits == e.width || !e.exact || !e.fill
		}
	}
	return r.readName(e)
}

// cut takes a prefix, in any letter case, off the text.
func (r *dateReader) cut(prefix string) bool {
	n := matchFold(r.rest, prefix)
	r.rest = r.rest[max(n, 0):]
	return n >= 0
}

// matchFold returns how many bytes of text match the prefix, or -1.
func matchFold(text, prefix string) int {
	at := 0
	for _, want := range prefix {
		got, size := utf8.DecodeRuneInString(text[at:])
		if size == 0 || got != want && unicode.ToUpper(got) != unicode.ToUpper(want) {
			return -1
		}
		at += size
	}
	return at
}

// digits reads a number of at most so many digits.
func (r *dateReader) digits(most int) (v, count int) {
	for ; count < min(most, len(r.rest)) && isDigit(r.rest[count]); count++ {
		v = v*10 + int(r.rest[count]-'0')
	}
	r.rest = r.rest[count:]
	return v, count
}

func (r *dateReader) readText(e *element, later []element) bool {
	if e.exact {
		return r.cut(e.text)
	}
	if e.field == quoted {
		return r.cut(strings.TrimSpace(e.text))
	}
	// Any mark matches any other, or none. A blank matches a mark too, unless
	// that is the next element's sign.
	marks := utf8.RuneCountInString(e.text) - strings.Count(e.text, " ")
	if marks == 0 && (len(later) == 0 || !later[0].signed && later[0].field != quoted) {
		marks = 1
	}
	for ; marks > 0; marks-- {
		if next, size := utf8.DecodeRuneInString(r.rest); !isWordRune(next) {
			r.rest = r.rest[size:]
			r.skipBlanks()
		}
	}
	return true
}

func (r *dateReader) readName(e *element) bool {
	longest, value := 0, 0
	for _, s := range e.spellings {
		if n := matchFold(r.rest, s.text); n > longest {
			longest, value = n, s.value
		}
	}
	if e.field == monthField {
		value++
	}
	r.set(e.field, value)
	r.rest = r.rest[longest:]
	return longest > 0
}

func (r *dateReader) readYear(e *element, later []element) bool {
	if e.signed {
		if r.cut("-") {
			r.set(epochField, 0)
		} else if !r.cut("+") {
			r.cut(" ")
		}
	}
	most := e.width
	if most == 2 && !e.exact && r.hasFullYear(later) {
		most = 4
	}
	v, digits := r.digits(most)
	if e.field == commaYear && digits == 1 && r.cut(",") {
		low, more := r.digits(3)
		v, digits = v*1000+low, 1+more
		if more != 3 {
			return false
		}
	}
	r.set(yearField, v)
	if e.field == roundedYear && digits <= 2 {
		r.set(roundedYear, v)
		r.yearDigits = 2
	} else if e.width < 4 && digits <= e.width {
		r.yearDigits = e.width
	}
	return digits == e.width || digits > 0 && !(e.exact && e.fill)
}

// hasFullYear reports whether the digits at YY or RR are all the year's.
func (r *dateReader) hasFullYear(later []element) bool {
	after := strings.TrimLeft(r.rest, "0123456789")
	if len(r.rest)-len(after) > 4 || len(later) > 0 && later[0].width > 0 {
		return false
	}
	for i := range later {
		if later[i].width > 0 && later[i].field < hour12 {
			return after != ""
		}
	}
	return true
}

func (r *dateReader) readZone(part field) bool {
	if name := r.rest[:len(r.rest)-len(strings.TrimLeftFunc(r.rest, isZoneRune))]; part == zoneAbbreviation {
		r.zoneName, r.rest = name, r.rest[len(name):]
		return true
	} else if part != zoneMinute && name != "" && unicode.IsLetter(rune(name[0])) {
		r.rest = r.rest[len(name):]
		if name = strings.TrimSuffix(name, "Z"); name == "" || strings.EqualFold(name, "UTC") {
			return true
		}
		var err error
		r.zone, err = time.LoadLocation(name)
		return part == zoneRegion && err == nil && name != "Local"
	}
	if part != zoneMinute {
		if r.west = r.cut("-"); !r.west {
			r.cut("+")
		}
		hours, digits := r.digits(2)
		r.set(zoneHour, hours)
		if part == zoneHour || digits == 0 || !r.cut(":") {
			return digits > 0
		}
	}
	minutes, digits := r.digits(2)
	r.set(zoneMinute, minutes)
	return digits > 0
}

func isZoneRune(r rune) bool { return isAlphanumeric(r) || strings.ContainsRune("/_+-", r) }
