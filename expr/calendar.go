package expr

import (
	"slices"
	"strings"
	"time"

	"cartouche/sdo"
)

// The calendar here is the Gregorian, in UTC, with a year 0. Days count from 1970-01-01.

const (
	microsPerSecond = 1e6
	microsPerMinute = 60 * microsPerSecond
	microsPerHour   = 60 * microsPerMinute
	microsPerDay    = 24 * microsPerHour
	daysPer400Years = 146097
	// daysFromYear0 is from the first of March of the year 0 to 1970.
	daysFromYear0 = 719468
	julianOf1970  = 2440588
)

// timeUnit is a length to truncate a time to, or a part to take from one.
type timeUnit uint8

const (
	unitMicrosecond timeUnit = iota
	unitMillisecond
	unitSecond
	unitMinute
	unitHour
	unitDay
	unitWeek
	unitMonth
	unitQuarter
	unitYear
	unitDecade
	unitCentury
	unitMillennium
	// The rest are only parts.
	partEpoch
	partDayOfWeek
	partISODayOfWeek
	partDayOfYear
	partISOYear
	partJulian
	partZone
)

// unitNames has PostgreSQL's spellings of each timeUnit.
var unitNames = []string{
	"microsecond microseconds us usec usecs usecond useconds", "millisecond milliseconds ms msec msecs msecond mseconds",
	"second seconds s sec secs", "minute minutes m min mins", "hour hours h hr hrs", "day days d", "week weeks w",
	"month months mon mons", "quarter qtr", "year years y yr yrs", "decade decades dec decs", "century centuries c cent",
	"millennium millennia mil mils", "epoch", "dow", "isodow", "doy", "isoyear", "julian", "timezone timezone_hour timezone_minute",
}

func unitNamed(name string) (timeUnit, bool) {
	i := slices.IndexFunc(unitNames, func(names string) bool {
		for known := range strings.SplitSeq(names, " ") {
			if strings.EqualFold(known, name) {
				return true
			}
		}
		return false
	})
	return timeUnit(i), i >= 0
}

// unitMicros and unitMonths are the lengths of the units that have one.
var (
	unitMicros = [...]int64{1, 1000, microsPerSecond, microsPerMinute, microsPerHour, microsPerDay, 7 * microsPerDay}
	unitMonths = [...]int64{unitMonth: 1, 3, 12, 120, 1200, 12000}
)

// civil returns the date of a day. Years are counted from March, so that a leap day is the last.
// The arithmetic is Neri and Schneider's, which needs no branch.
func civil(days int64) (year, month, day int64) {
	const eras = 1 << 32 // that are added, so that no day is negative
	quarters := 4*uint64(days+daysFromYear0+eras*daysPer400Years) + 3
	inYears := 2939745 * (quarters%daysPer400Years | 3)
	dayOfYear := uint32(inYears) / 2939745 / 4
	inMonths, nextYear := 2141*dayOfYear+197913, truth(dayOfYear >= 306)
	year = int64(100*(quarters/daysPer400Years)+inYears>>32) - 400*eras + nextYear
	return year, int64(inMonths>>16) - 12*nextYear, int64(inMonths&0xffff/2141) + 1
}

// firstOfMonth returns the first day of a month, which may lie outside 1 to 12.
func firstOfMonth(year, month int64) int64 {
	year, months := floorDivide(12*year+month-3, 12)
	era, years := floorDivide(year, 400)
	return era*daysPer400Years + 365*years + years/4 - years/100 + (153*months+2)/5 - daysFromYear0
}

func monthLength(year, month int64) int64 {
	return firstOfMonth(year, month+1) - firstOfMonth(year, month)
}

// monthsLater stops at the end of a shorter month.
func monthsLater(days, months int64) int64 {
	year, month, day := civil(days)
	return firstOfMonth(year, month+months) + min(day, monthLength(year, month+months)) - 1
}

// sinceMonday counts from 0.
func sinceMonday(days int64) int64 {
	_, n := floorDivide(days+3, 7)
	return n
}

// splitTime returns the day and the time of day of a date or time that is not endless.
func splitTime(t sdo.Type, v int64) (days, micros int64) {
	if t == sdo.Date {
		return v, 0
	}
	return floorDivide(v, microsPerDay)
}

// truncated returns the start of the unit that holds a date or time.
func truncated(t sdo.Type, v int64, unit timeUnit) int64 {
	if sdo.IsEndless(v) {
		return v
	}
	days, micros := splitTime(t, v)
	switch {
	case unit < unitDay:
		return v - micros%unitMicros[unit]
	case unit == unitWeek:
		days -= sinceMonday(days)
	case unit == unitMonth:
		_, _, day := civil(days)
		days -= day - 1
	case unit > unitMonth:
		year, month, _ := civil(days)
		if unit >= unitCentury { // which starts with its year 1
			month -= 12
		}
		_, past := floorDivide(12*year+month-1, unitMonths[unit])
		days = firstOfMonth(year, month-past+12*truth(unit >= unitCentury))
	}
	if t == sdo.Date {
		return days
	}
	return days * microsPerDay
}

// truncating is the start of the unit that holds a date or time.
func (c *compiler) truncating(at *term, unit timeUnit) *term {
	return c.rowwise(at.typ, func(s *step) error { return s.giveInt(truncated(s.typ, s.int(0), unit)) }, at).
		withColumns(func(s *step, n int) bool {
			out := s.outInts(n)
			for i, v := range s.ints(0) {
				out[i] = truncated(s.typ, v, unit)
			}
			return true
		})
}

// partOf returns a part of a date or time that is not endless. Seconds and less, and the epoch,
// are in microseconds. Years have no 0, as in PostgreSQL.
func partOf(t sdo.Type, v int64, part timeUnit) int64 {
	days, micros := splitTime(t, v)
	switch part {
	case unitMicrosecond, unitMillisecond, unitSecond:
		return micros % microsPerMinute
	case unitMinute:
		return micros / microsPerMinute % 60
	case unitHour:
		return micros / microsPerHour
	case partEpoch:
		return days*microsPerDay + micros
	case partDayOfWeek:
		return (sinceMonday(days) + 1) % 7
	case partISODayOfWeek:
		return sinceMonday(days) + 1
	case partJulian:
		return days + julianOf1970
	case partZone:
		return 0
	case unitWeek, partISOYear: // a week belongs to the year of its Thursday
		days += 3 - sinceMonday(days)
	}
	year, month, day := civil(days)
	switch part {
	case unitDay:
		return day
	case unitWeek:
		return (days-firstOfMonth(year, 1))/7 + 1
	case partDayOfYear:
		return days - firstOfMonth(year, 1) + 1
	case unitMonth:
		return month
	case unitQuarter:
		return (month + 2) / 3
	case unitDecade:
		year, _ = floorDivide(year, 10)
		return year
	case unitCentury, unitMillennium:
		year, _ = floorDivide(year-1, unitMonths[part]/12)
		year++
	}
	return year - truth(year <= 0)
}

// timePart is partOf as an integer, which is null for an endless time.
func (c *compiler) timePart(at *term, part timeUnit) *term {
	return c.rowwise(sdo.Integer, orEndless(func(s *step) error { return s.giveInt(partOf(at.typ, s.int(0), part)) }), at).
		withColumns(func(s *step, n int) bool {
			out := s.outInts(n)
			for i, v := range s.ints(0) {
				if sdo.IsEndless(v) {
					return false
				}
				out[i] = partOf(at.typ, v, part)
			}
			return true
		})
}

// wallClock returns what the clocks of a zone show at an instant.
func wallClock(instant int64, zone *time.Location) int64 {
	_, offset := time.UnixMicro(instant).In(zone).Zone()
	return instant + int64(offset)*microsPerSecond
}

// instantOf is the inverse of wallClock. As in PostgreSQL, a time that a change of the clocks skips
// goes by the offset before the change, and one that it repeats by the offset after.
func instantOf(clock int64, zone *time.Location) int64 {
	offsetAt := func(instant int64) int64 { return wallClock(instant, zone) - instant }
	if after := offsetAt(clock + microsPerDay); offsetAt(clock-after) == after {
		return clock - after
	}
	return clock - offsetAt(clock-microsPerDay)
}
