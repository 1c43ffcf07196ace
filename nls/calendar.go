package nls

import (
	"fmt"
	"strings"
	"time"
)

// A calendar names days. It changes how a date is written, never which day it is.
type calendar struct {
	name, model         string // the model is its default date format
	months, shortMonths string // if they are not the date language's
	eras, shortEras     string
	// firstYears holds the Gregorian year that is year 1 of each era.
	firstYears []int
	// firstDays holds the Julian day on which each era began, if not at a new year.
	firstDays []int
	// start returns the Julian day on which a month begins, in a calendar whose
	// months are not the Gregorian.
	start func(year, month int) int
}

const (
	gregorian = iota
	imperial
)

var calendars = [...]calendar{
	{name: "GREGORIAN", firstYears: []int{1}},
	{name: "JAPANESE IMPERIAL", model: "EEYYMMDD", eras: japaneseEras, shortEras: japaneseShortEras,
		firstYears: []int{1868, 1912, 1926, 1989, 2019},
		firstDays:  []int{2403333, 2419614, 2424875, 2447535, 2458605}},
	{name: "THAI BUDDHA", model: "dd month EE yyyy", eras: thaiEra, shortEras: thaiShortEra, firstYears: []int{-542}},
	{name: "ROC OFFICIAL", model: "EEyymmdd", eras: rocEra, shortEras: rocEra, firstYears: []int{1912}},
	{name: "PERSIAN", model: "DD Month YYYY", months: persianMonths, shortMonths: persianMonths, start: persianStart},
	{name: "ARABIC HIJRAH", model: "DD Month YYYY", months: arabicHijrahMonths, shortMonths: arabicHijrahMonths, start: hijrahStart},
	{name: "ENGLISH HIJRAH", model: "DD Month YYYY", months: englishHijrahMonths, shortMonths: englishHijrahShortMonths, start: hijrahStart},
}

func findCalendar(name string) (*calendar, error) {
	var names []string
	for i := range calendars {
		if calendars[i].name == oracleName(name) {
			return &calendars[i], nil
		}
		names = append(names, calendars[i].name)
	}
	return nil, fmt.Errorf("unknown calendar %q: use one of %s", name, strings.Join(names, ", "))
}

// persianStart follows the cycle of 8 leap years in 33.
func persianStart(year, month int) int {
	return 1948320 + 365*(year-1) + (8*year+21)/33 + 30*(month-1) + min(month-1, 6)
}

// hijrahStart follows the civil table of 11 leap years in 30.
func hijrahStart(year, month int) int {
	return 1948440 + 354*(year-1) + (11*year+3)/30 + 29*(month-1) + month/2
}

const (
	unixJulianDay = 2440588 // 1 January 1970
	secondsPerDay = 24 * 60 * 60
)

// julianDay numbers a day of the Gregorian calendar, which is extended backwards.
func julianDay(year int, month time.Month, day int) int {
	return int(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix()/secondsPerDay) + unixJulianDay
}

func gregorianDate(julian int) (year int, month time.Month, day int) {
	return time.Unix(int64(julian-unixJulianDay)*secondsPerDay, 0).UTC().Date()
}

// A date is a day as one calendar names it. Gregorian year 0 is 1 BC.
type date struct{ era, year, month, day int }

// date names a Julian day. It reports false for one before the calendar began.
func (c *calendar) date(julian int) (d date, ok bool) {
	if c.start != nil {
		if julian < c.start(1, 1) {
			return d, false
		}
		d = date{year: (julian-c.start(1, 1))/366 + 1, month: 12}
		for c.start(d.year+1, 1) <= julian {
			d.year++
		}
		for c.start(d.year, d.month) > julian {
			d.month--
		}
		d.day = julian - c.start(d.year, d.month) + 1
		return d, true
	}
	year, month, day := gregorianDate(julian)
	for era, first := range c.firstDays {
		if julian >= first {
			d.era = era
		}
	}
	d.year, d.month, d.day = year-c.firstYears[d.era]+1, int(month), day
	return d, d.year >= 1 || c.isGregorian()
}

// julianDay is the inverse of date. It does not check that the date exists.
func (c *calendar) julianDay(d date) int {
	if c.start != nil {
		return c.start(d.year, d.month) + d.day - 1
	}
	return julianDay(d.year+c.firstYears[d.era]-1, time.Month(d.month), d.day)
}

func (c *calendar) isGregorian() bool { return c == &calendars[gregorian] }
