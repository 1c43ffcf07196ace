package nls

import (
	"fmt"
	"time"
)

var powersOfTen = [...]int{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

// A moment is a time taken apart.
type moment struct {
	date
	at     time.Time
	julian int
	second int // of the day
	offset int // of the zone, in seconds
}

// Append is TO_CHAR of a time, as its own zone reads it. The only error is a day
// before the calendar began.
func (f *DateFormat) Append(dst []byte, at time.Time) ([]byte, error) {
	m := moment{at: at}
	_, m.offset = at.Zone()
	seconds := at.Unix() + int64(m.offset)
	m.second = int((seconds%secondsPerDay + secondsPerDay) % secondsPerDay)
	m.julian = int((seconds-int64(m.second))/secondsPerDay) + unixJulianDay
	var ok bool
	if m.date, ok = f.calendar.date(m.julian); !ok {
		return dst, fmt.Errorf("%s is before the calendar %s begins", at.Format(time.DateOnly), f.calendar.name)
	}
	for i := range f.elements {
		dst = f.appendElement(dst, &f.elements[i], &m)
	}
	return dst, nil
}

func (f *DateFormat) appendElement(dst []byte, e *element, m *moment) []byte {
	switch e.field {
	case punctuation, quoted:
		return append(dst, e.text...)
	case radix:
		return append(dst, f.locale.DecimalMark())
	case fractionField:
		digits := e.width
		if digits == 0 {
			digits = f.precision
		}
		return appendPadded(dst, m.at.Nanosecond()/powersOfTen[9-digits], digits)
	case zoneHour, zoneMinute, zoneRegion, zoneAbbreviation:
		return appendZone(dst, e.field, m)
	}
	v := f.value(e, m)
	if e.names != nil {
		if e.field == monthField {
			v--
		}
		return append(dst, e.names[v]...)
	}
	if e.signed && (m.year <= 0 || e.fill) {
		dst = append(dst, signOf(m.year <= 0, ' '))
	} else if v < 0 { // a Julian day before 4713 BC
		dst, v = append(dst, '-'), -v
	}
	if e.spelled || e.field == spelledYear {
		return appendSpelled(dst, v, e)
	}
	switch {
	case e.field == commaYear && (e.fill || v >= 1000):
		dst = appendPadded(append(appendPadded(dst, v/1000, 1), ','), v%1000, 3)
	case e.fill:
		dst = appendPadded(dst, v, e.width)
	default:
		dst = appendPadded(dst, v, 1)
	}
	if e.ordinal {
		dst = append(dst, ordinalSuffix(v, e.letters == upperCase)...)
	}
	return dst
}

// value returns the number that an element shows, or the place of its name.
func (f *DateFormat) value(e *element, m *moment) int {
	switch e.field {
	case yearField, roundedYear, commaYear, spelledYear:
		return lastDigits(m.year, e.width)
	case century:
		return (lastDigits(m.year, 4) + 99) / 100
	case isoYear:
		year, _ := m.at.ISOWeek()
		return lastDigits(year, e.width)
	case isoWeek:
		_, week := m.at.ISOWeek()
		return week
	case monthField:
		return m.month
	case quarter:
		return (m.month + 2) / 3
	case dayField:
		return m.day
	case monthWeek:
		return (m.day + 6) / 7
	case yearDay:
		return f.dayOfYear(m)
	case yearWeek:
		return (f.dayOfYear(m) + 6) / 7
	case julianField:
		return m.julian
	case weekday:
		if e.names != nil {
			return int(m.at.Weekday())
		}
		return int(m.at.Weekday()+7-f.locale.territory.firstDay)%7 + 1
	case eraField:
		return m.era
	case epochField:
		return min(max(m.year, 0), 1)
	case hour12:
		return (m.second/3600+11)%12 + 1
	case hour24:
		return m.second / 3600
	case minuteField:
		return m.second / 60 % 60
	case secondField:
		return m.second % 60
	case meridian:
		return m.second / (secondsPerDay / 2)
	}
	return m.second
}

func (f *DateFormat) dayOfYear(m *moment) int {
	return m.julian - f.calendar.julianDay(date{m.era, m.year, 1, 1}) + 1
}

// lastDigits cuts a year, counted from the epoch either way, to one, two or
// three digits. Any other width keeps it whole.
func lastDigits(year, width int) int {
	if year <= 0 {
		year = 1 - year
	}
	if width >= 1 && width <= 3 {
		return year % powersOfTen[width]
	}
	return year
}

func appendZone(dst []byte, part field, m *moment) []byte {
	name := m.at.Location().String()
	if part == zoneAbbreviation {
		name, _ = m.at.Zone()
	}
	if part == zoneAbbreviation || part == zoneRegion && name != "" && name != "Local" {
		return append(dst, name...)
	}
	minutes := max(m.offset, -m.offset) / 60
	if part != zoneMinute {
		dst = appendPadded(append(dst, signOf(m.offset < 0, '+')), minutes/60, 2)
	}
	if part == zoneRegion {
		dst = append(dst, ':')
	}
	if part != zoneHour {
		dst = appendPadded(dst, minutes%60, 2)
	}
	return dst
}
