package nls

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// assemble checks the fields and makes a time of them.
func (r *dateReader) assemble() (time.Time, error) {
	v := &r.values
	for _, limit := range [...]struct {
		field     field
		name      string
		low, high int
	}{
		{monthField, "month", 1, 12}, {dayField, "day", 1, 31}, {yearDay, "day of the year", 1, 366}, {julianField, "Julian day", 1, 5373484},
		{hour12, "hour", 1, 12}, {hour24, "hour", 0, 23}, {minuteField, "minute", 0, 59}, {secondField, "second", 0, 59},
		{daySecond, "second of the day", 0, secondsPerDay - 1}, {zoneHour, "zone's hour", 0, 15}, {zoneMinute, "zone's minute", 0, 59},
	} {
		if got := v[limit.field]; r.has(limit.field) && (got < limit.low || got > limit.high) {
			return time.Time{}, fmt.Errorf("the %s must be from %d to %d", limit.name, limit.low, limit.high)
		}
	}
	julian, err := r.julianDay()
	if err != nil {
		return time.Time{}, err
	}
	hour := v[hour24] + v[hour12]
	if r.has(meridian) {
		hour = hour%12 + 12*v[meridian]
	}
	zone := time.UTC
	if offset := v[zoneHour]*3600 + v[zoneMinute]*60; r.west {
		zone = time.FixedZone("", -offset)
	} else if offset != 0 {
		zone = time.FixedZone("", offset)
	} else if r.zone != nil {
		zone = r.zone
	}
	year, month, day := gregorianDate(julian)
	at := time.Date(year, month, day, hour, v[minuteField], v[secondField]+v[daySecond], v[fractionField], zone)
	if r.has(weekday) && int(at.Weekday()) != v[weekday] {
		return time.Time{}, fmt.Errorf("%s is a %s", at.Format(time.DateOnly), at.Weekday())
	}
	return r.checkZoneName(at)
}

// checkZoneName uses TZD to settle the hour that is repeated when summer time ends.
func (r *dateReader) checkZoneName(at time.Time) (time.Time, error) {
	if r.zoneName == "" || r.has(zoneHour) {
		return at, nil
	}
	for _, shift := range [...]time.Duration{0, time.Hour, -time.Hour} {
		other := at.Add(shift)
		if name, _ := other.Zone(); strings.EqualFold(name, r.zoneName) && other.Hour() == at.Hour() {
			return other, nil
		}
	}
	return time.Time{}, fmt.Errorf("%s is not the time of %s on that day: give the zone with TZR or TZH", r.zoneName, at.Location())
}

func (r *dateReader) julianDay() (int, error) {
	v, c := &r.values, r.format.calendar
	if r.has(julianField) {
		return v[julianField], nil
	}
	d := date{v[eraField], v[yearField], v[monthField], max(v[dayField], 1)}
	if !r.has(yearField) || !r.has(monthField) || r.yearDigits > 0 || len(c.firstDays) > 0 {
		r.complete(&d)
	}
	if d.year == 0 {
		return 0, errors.New("there is no year 0")
	}
	if r.has(epochField) && v[epochField] == 0 {
		d.year = 1 - d.year
	}
	if r.has(yearDay) {
		julian := c.julianDay(date{d.era, d.year, 1, 1}) + v[yearDay] - 1
		if got, ok := c.date(julian); !ok || got.year != d.year {
			return 0, fmt.Errorf("that year has no day %d", v[yearDay])
		}
		return julian, nil
	}
	julian := c.julianDay(d)
	if got, ok := c.date(julian); !ok || got != d {
		return 0, fmt.Errorf("month %d of the year %d has no day %d", d.month, d.year, d.day)
	}
	return julian, nil
}

// complete takes from the clock what the text left out.
func (r *dateReader) complete(d *date) {
	c := r.format.calendar
	today, _ := c.date(julianDay(r.format.locale.clock().Date()))
	if !r.has(eraField) {
		d.era = today.era
	}
	if !r.has(monthField) {
		d.month = today.month
	}
	if !r.has(yearField) {
		d.year = today.year
	}
	if r.yearDigits == 0 || len(c.firstDays) > 0 { // reigns have no centuries
		return
	}
	d.year += today.year - today.year%powersOfTen[r.yearDigits]
	if r.has(roundedYear) {
		d.year += 100 * (today.year%100/50 - d.year%100/50)
	}
}
