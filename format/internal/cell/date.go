package cell

import (
	"bytes"
	"time"

	"cartouche/sdo"
)

// date is a date and time as written, with day and month as if the day came first.
type date struct {
	rest                          []byte
	year, month, day              int
	hour, minute, second, microns int
	offset                        int // seconds east of Greenwich
}

// parse reads 2024-01-31, 31/01/2024, 1/31/2024, 31.01.2024, 31 Jan 2024 or
// January 31, 2024, with a time and an offset or without.
func (d *date) parse(text []byte, shortYears bool) Readings {
	if len(text) < 6 || len(text) > 48 {
		return 0
	}
	d.rest = text
	r := d.calendar(shortYears)
	if r == 0 {
		return 0
	}
	if !isDay(d.year, d.month, d.day) {
		r &^= DayFirst
	}
	if r.Has(SameDay) && !r.Has(DayFirst) || !r.Has(SameDay) && !isDay(d.year, d.day, d.month) {
		r &^= MonthFirst
	}
	switch {
	case !r.Has(Dates):
		return 0
	case len(d.rest) == 0:
		return r | NoClock | NoZone
	case !d.clock():
		return 0
	case len(d.rest) == 0:
		return r | NoZone
	case d.zone() && len(d.rest) == 0:
		return r | Zoned
	}
	return 0
}

// ParseYearFirst reads a date or time that starts with its year, and returns the
// type that its spelling shows. That is Text for anything else.
func ParseYearFirst(text []byte) (time.Time, sdo.Type) {
	var d date
	if countDigits(text) == 4 {
		r := d.parse(text, false)
		if at, ok := d.time(r, false); ok {
			return at, r.TimeType()
		}
	}
	return time.Time{}, sdo.Text
}

func (d *date) calendar(shortYears bool) Readings {
	r := Dates | SameDay
	first, size := d.number()
	if size == 0 {
		if d.month = d.monthName(); d.month == 0 || !d.accept(" ") {
			return 0
		}
		if d.day, size = d.number(); size > 2 || !d.accept(", ") && !d.accept(" ") {
			return 0
		}
		return d.lastYear(r, shortYears)
	}
	if size == 3 || size > 4 || len(d.rest) == 0 || bytes.IndexByte([]byte("-/. "), d.rest[0]) < 0 {
		return 0
	}
	separator := d.rest[0]
	d.rest = d.rest[1:]
	var monthSize int
	if d.month, monthSize = d.number(); monthSize == 0 {
		d.month = d.monthName()
	} else if monthSize > 2 || separator == ' ' {
		return 0
	}
	if len(d.rest) == 0 || d.rest[0] != separator {
		return 0
	}
	d.rest = d.rest[1:]
	if size == 4 {
		d.year = first
		// 2024.1.5 is a version number.
		if d.day, size = d.number(); size > 2 || separator == '.' && size+monthSize < 4 {
			return 0
		}
		if separator == '-' && size == 2 && monthSize == 2 {
			r |= ISO
		}
		return r
	}
	d.day = first
	if monthSize > 0 && d.day != d.month {
		r = Dates
		if separator == '.' && !shortYears {
			r = DayFirst // as everywhere that writes points
		}
	}
	return d.lastYear(r, shortYears)
}

// lastYear takes a year of two digits to lie from 1969 to 2068, as POSIX does.
func (d *date) lastYear(r Readings, shortYears bool) Readings {
	var size int
	if d.year, size = d.number(); size == 2 && shortYears {
		d.year = 1969 + (d.year+31)%100
	} else if size != 4 {
		return 0
	}
	return r
}

func isDay(year, month, day int) bool {
	return month >= 1 && month <= 12 && day >= 1 &&
		(day <= 28 || time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Day() == day)
}

func (d *date) clock() bool {
	if !d.accept("T") && !d.accept(" ") && !d.accept(", ") {
		return false
	}
	var size int
	if d.hour, size = d.number(); size == 0 || size > 2 || !d.accept(":") {
		return false
	}
	if d.minute, size = d.number(); size != 2 {
		return false
	}
	if d.accept(":") {
		if d.second, size = d.number(); size != 2 || d.accept(".") && !d.fraction() {
			return false
		}
	}
	if afternoon := d.accept(" PM") || d.accept("PM"); afternoon || d.accept(" AM") || d.accept("AM") {
		if d.hour > 12 {
			return false
		}
		d.hour %= 12
		if afternoon {
			d.hour += 12
		}
	}
	return d.hour < 24 && d.minute < 60 && d.second < 60
}

// fraction refuses digits that microseconds cannot hold.
func (d *date) fraction() bool {
	digits := d.rest[:countDigits(d.rest)]
	d.rest = d.rest[len(digits):]
	for i := range 6 {
		d.microns *= 10
		if i < len(digits) {
			d.microns += int(digits[i] - '0')
		}
	}
	return len(digits) > 0 && len(bytes.TrimRight(digits, "0")) <= 6
}

func (d *date) zone() bool {
	d.accept(" ")
	if d.accept("Z") || d.accept("UTC") || d.accept("GMT") {
		return true
	}
	sign := 1
	if d.accept("-") {
		sign = -1
	} else if !d.accept("+") {
		return false
	}
	hours, size := d.number()
	minutes := 0
	if size == 4 {
		hours, minutes, size = hours/100, hours%100, 2
	} else if size == 2 && d.accept(":") {
		minutes, size = d.number()
	}
	d.offset = sign * (hours*3600 + minutes*60)
	return size == 2 && hours < 24 && minutes < 60
}

func (d *date) number() (v, digits int) {
	digits = countDigits(d.rest)
	for _, c := range d.rest[:digits] {
		v = v*10 + int(c-'0')
	}
	d.rest = d.rest[digits:]
	return v, digits
}

func (d *date) accept(word string) bool {
	if len(d.rest) < len(word) || !isWord(d.rest[:len(word)], word) {
		return false
	}
	d.rest = d.rest[len(word):]
	return true
}

// monthName reads an English month, whole or in three letters, or returns 0.
func (d *date) monthName() int {
	const secondLetters = 1<<('a'&31) | 1<<('c'&31) | 1<<('e'&31) | 1<<('o'&31) | 1<<('p'&31) | 1<<('u'&31)
	if len(d.rest) < 3 || uint32(secondLetters)>>(d.rest[1]&31)&1 == 0 {
		return 0
	}
	const initials = "janfebmaraprmayjunjulaugsepoctnovdec"
	i := 0
	for a, b, c := d.rest[0]|0x20, d.rest[1]|0x20, d.rest[2]|0x20; i < len(initials) &&
		(initials[i]^a)|(initials[i+1]^b)|(initials[i+2]^c) != 0; {
		i += 3
	}
	if i == len(initials) || !d.accept(initials[i:i+3]) {
		return 0
	}
	d.accept(time.Month(i/3 + 1).String()[3:])
	return i/3 + 1
}

// time returns what parse read, given its result.
func (d *date) time(r Readings, monthFirst bool) (time.Time, bool) {
	month, day, order := d.month, d.day, DayFirst
	if monthFirst && !r.Has(SameDay) {
		month, day, order = day, month, MonthFirst
	}
	if !r.Has(order) {
		return time.Time{}, false
	}
	return time.Date(d.year, time.Month(month), day, d.hour, d.minute, d.second-d.offset, d.microns*1000, time.UTC), true
}
