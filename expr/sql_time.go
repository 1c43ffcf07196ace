package expr

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"cartouche/sdo"
)

// A SQL session is in the zone UTC.

func init() { inSQL.register(sqlTimeFunctions, intervalFunctions) }

func sqlTimeFunctions() []function {
	now := func(to Type) builder {
		return func(c *compiler, _ []*term) *term { return c.convert(constantInt(sdo.Instant, c.Now.UnixMicro()), to) }
	}
	return []function{
		{"now,current_timestamp,transaction_timestamp,statement_timestamp,clock_timestamp", "", now(Type{Type: sdo.Instant})},
		{"localtimestamp", "", now(Type{Type: sdo.Timestamp})},
		{"current_date", "", now(Type{Type: sdo.Date})},
		{"localtime,current_time", "", now(timeType)},
		{"extract", "ta", func(c *compiler, args []*term) *term { return c.extract(args, sdo.Decimal) }},
		{"date_part", "ta", func(c *compiler, args []*term) *term { return c.extract(args, sdo.Real) }},
		{"date_trunc", "ta|t", dateTrunc},
		{"date_bin", "add", dateBin},
		{"timezone", "ad", atTimeZone},
		{"age", "d|d", age},
		{"isfinite", "d", plain(sdo.Boolean, func(s *step) error { return s.giveBool(!sdo.IsEndless(s.int(0))) })},
		{"make_date", "iii", plain(sdo.Date, makeTime)},
		{"make_timestamp", "iiiiir", plain(sdo.Timestamp, makeTime)},
		{"make_timestamptz", "iiiiir|t", func(c *compiler, args []*term) *term {
			zone := append(args, constantText("UTC"))[6]
			return c.call("timezone", zone, c.rowwise(sdo.Timestamp, makeTime, args[:6]...))
		}},
		{"make_time", "iir", func(c *compiler, args []*term) *term {
			return c.typedRowwise(timeType, func(s *step) error { return s.giveOperated(s.clock(0)) }, args...)
		}},
		{"periods overlap", "aaaa", periodsOverlap},
		{"as rounded time", "ai", roundedTime},
	}
}

func (s *step) interval(k int) Interval { return IntervalAt(s.in[k].Column, s.row(k)) }

func (s *step) giveInterval(v Interval, err error) error {
	if err == nil {
		v.AppendTo(&s.out)
	}
	return err
}

func (c *compiler) makingInterval(compute func(s *step) (Interval, error), args ...*term) *term {
	return c.rowwise(sdo.Binary, func(s *step) error { return s.giveInterval(compute(s)) }, args...).as(IntervalType)
}

// The range of times, in days. It is PostgreSQL's, as far as 64 bits from 1970 reach.
const (
	firstDay = -julianOf1970
	lastDay  = 100_000_000
)

var errSQLTimeRange = errors.New("the date is out of range")

// giveDay takes a day and, unless the result is a date, any length of time from its start.
func (s *step) giveDay(days, micros int64) error {
	more, micros := floorDivide(micros, microsPerDay)
	switch days += more; {
	case days < firstDay || days > lastDay:
		return errSQLTimeRange
	case s.typ == sdo.Date:
		return s.giveInt(days)
	}
	return s.giveInt(days*microsPerDay + micros)
}

// clock reads hours, minutes and seconds from argument k on.
func (s *step) clock(k int) (int64, error) {
	hours, minutes, seconds := s.int(k), s.int(k+1), s.real(k+2)
	micros := hours*microsPerHour + minutes*microsPerMinute + int64(math.RoundToEven(seconds*1e6))
	if uint64(hours) > 24 || uint64(minutes) > 59 || !(seconds >= 0 && seconds <= 60) || micros > microsPerDay {
		return 0, fmt.Errorf("%d:%02d:%02g is no time of day", hours, minutes, seconds)
	}
	return micros, nil
}

func makeTime(s *step) (err error) {
	year := s.int(0)
	days, ok := dayOf(year+truth(year < 0), s.int(1), s.int(2))
	if !ok || year == 0 {
		return fmt.Errorf("%d-%02d-%02d is no date", year, s.int(1), s.int(2))
	}
	var micros int64
	if s.has(3) {
		if micros, err = s.clock(3); err != nil {
			return err
		}
	}
	return s.giveDay(days, micros)
}

func isTemporal(t *term) bool {
	return t.typ.IsTime() || t.class == ClassInterval || t.class == ClassTime
}

// temporalSum is + or -, where a side is a date, a time or an interval.
func (c *compiler) temporalSum(a *term, sign int64, b *term) *term {
	if sign > 0 && (b.typ.IsTime() || b.class == ClassTime && !a.typ.IsTime() || c.adapts(a)) {
		a, b = b, a
	}
	if c.adapts(a) {
		a = c.convert(a, b.fullType())
	} else if c.adapts(b) {
		b = c.convert(b, c.guessAddend(a, sign, b))
	}
	isCount := b.typ == sdo.Integer && b.class != ClassTime
	switch {
	case a.typ == sdo.Date && isCount:
		return c.rowwise(sdo.Date, orEndless(func(s *step) error {
			return s.giveDay(s.int(0)+sign*max(-1<<40, min(s.int(1), 1<<40)), 0)
		}), a, b)
	case a.typ == sdo.Date && b.typ == sdo.Date && sign < 0:
		return c.timeArithmetic(a, sign, b)
	case a.typ.IsTime() && b.typ.IsTime() && sign < 0:
		return c.elapsed(c.cast(a, sdo.Timestamp), c.cast(b, sdo.Timestamp))
	case b.class == ClassTime && a.class == ClassTime && sign < 0:
		return c.makingInterval(func(s *step) (Interval, error) { return Interval{Micros: s.int(0) - s.int(1)}, nil }, a, b)
	case b.class == ClassTime && a.typ.IsTime():
		return c.temporalSum(a, sign, c.convert(b, IntervalType))
	case b.class != ClassInterval:
	case a.typ.IsTime():
		return c.rowwise(max(a.typ, sdo.Timestamp), orEndless(func(s *step) error {
			days, micros := splitTime(a.typ, s.int(0))
			v := s.interval(1)
			if v.Months != 0 {
				days = monthsLater(days, sign*int64(v.Months))
			}
			return s.giveDay(days+sign*(int64(v.Days)+v.Micros/microsPerDay), micros+sign*(v.Micros%microsPerDay))
		}), a, b)
	case a.class == ClassTime:
		return c.rowwise(sdo.Integer, func(s *step) error {
			_, micros := floorDivide(s.int(0)+sign*(s.interval(1).Micros%microsPerDay), microsPerDay)
			return s.giveInt(micros)
		}, a, b).as(timeType)
	case a.class == ClassInterval:
		if sign < 0 {
			b = c.negatedInterval(b)
		}
		return c.makingInterval(func(s *step) (Interval, error) { return s.interval(0).Add(s.interval(1)) }, a, b)
	}
	fail(c.at, "%s and %s cannot be added or subtracted: for a number of days, use n * interval '1 day'", a.describe(), b.describe())
	return nil
}

// guessAddend returns the type of quoted text that is added to or taken from a time.
func (c *compiler) guessAddend(a *term, sign int64, text *term) Type {
	if sign < 0 && a.class == ClassTime {
		return timeType
	}
	if sign < 0 && a.typ.IsTime() {
		if _, err := parseTime(text.text(), a.typ, c.Now); err == nil || !text.known() {
			return a.fullType()
		}
	}
	if _, err := strconv.Atoi(text.text()); err == nil && a.typ == sdo.Date {
		return int4Type
	}
	return IntervalType
}

// elapsed is one timestamp less another, in days and a rest of the same sign.
func (c *compiler) elapsed(a, b *term) *term {
	between := func(a, b int64) Interval {
		return Interval{Days: int32((a - b) / microsPerDay), Micros: (a - b) % microsPerDay}
	}
	return c.makingInterval(func(s *step) (Interval, error) {
		if sdo.IsEndless(s.int(0)) || sdo.IsEndless(s.int(1)) {
			return Interval{}, errors.New("an infinite time cannot be subtracted")
		}
		return between(s.int(0), s.int(1)), nil
	}, a, b).withColumns(func(s *step, n int) bool {
		a, b, nulls := s.ints(0)[:n], s.ints(1)[:n], s.in[0].mayBeNull() || s.in[1].mayBeNull()
		for i := range n {
			switch {
			case sdo.IsEndless(a[i]) || sdo.IsEndless(b[i]):
				return false
			case nulls && s.anyNull(i):
				s.out.AppendNull()
			default:
				between(a[i], b[i]).AppendTo(&s.out)
			}
		}
		return true
	})
}

func (c *compiler) negatedInterval(t *term) *term {
	return c.makingInterval(func(s *step) (Interval, error) {
		v := s.interval(0)
		if v.Micros == math.MinInt64 {
			return v, errIntervalRange
		}
		return newInterval(-int64(v.Months), -int64(v.Days), -v.Micros)
	}, t)
}

// scaledInterval is an interval times or divided by a number.
func (c *compiler) scaledInterval(interval *term, sign byte, by *term) *term {
	return c.makingInterval(func(s *step) (Interval, error) {
		v, by := s.interval(0), s.real(1)
		switch {
		case sign == '*':
			return v.scaled(func(part float64) float64 { return part * by })
		case by == 0:
			return v, errZeroDivide
		}
		return v.Divide(by)
	}, c.convert(interval, IntervalType), c.argument(by, 'r'))
}

func (c *compiler) unit(t *term, last timeUnit) timeUnit {
	name := c.literal(t, "the unit")
	unit, found := unitNamed(name)
	if !found || unit > last {
		var known []string
		for _, names := range unitNames[:last+1] {
			known = append(known, strings.Fields(names)[0])
		}
		fail(t.at, "no unit %.40q: use one of %s", name, strings.Join(known, ", "))
	}
	return unit
}

// extract gives a part of a time or interval as a decimal or a real.
func (c *compiler) extract(args []*term, result sdo.Type) *term {
	part, from := c.unit(args[0], partZone), args[1]
	var whole *term
	switch {
	case from.class == ClassInterval && part <= partEpoch, from.class == ClassTime && (part < unitDay || part == partEpoch):
		whole = c.intervalPart(c.convert(from, IntervalType), part)
	case from.class == ClassInterval || from.class == ClassTime, part == partJulian && from.typ != sdo.Date:
		fail(args[0].at, "%s has no %s", from.describe(), args[0].text())
	default:
		whole = c.timePart(c.argument(from, 'd'), part)
	}
	whole = whole.as(Type{Type: sdo.Integer})
	decimals := map[timeUnit]int{unitMillisecond: 3, unitSecond: 6, partEpoch: 6}[part]
	if part == partEpoch && from.typ == sdo.Date {
		whole, decimals = c.call("/", whole, constantInt(sdo.Integer, microsPerSecond)), 0
	}
	real := c.cast(whole, sdo.Real)
	if decimals > 0 {
		real = c.call("/", real, constantReal(math.Pow10(decimals)))
	}
	if result == sdo.Real {
		return real
	}
	t := c.scaledDown(whole, decimals)
	t.asReal = real
	if decimals == 0 {
		t.asInteger = whole
	}
	return t
}

// scaledDown makes a decimal of an integer, and moves its point to the left.
func (c *compiler) scaledDown(whole *term, decimals int) *term {
	unit := int64(math.Pow10(decimals))
	spell := func(dst []byte, v int64) []byte {
		if v < 0 && v > -unit {
			dst = append(dst, '-')
		}
		dst = strconv.AppendInt(dst, v/unit, 10)
		if decimals > 0 {
			point := len(dst)
			dst = strconv.AppendInt(dst, unit+max(v%unit, -(v%unit)), 10)
			dst[point] = '.'
		}
		return dst
	}
	return c.rowwise(sdo.Decimal, func(s *step) error { return s.giveAppended(spell(s.out.Bytes, s.int(0)), nil) }, whole)
}

// intervalPart is partOf for an interval. In its epoch, a year has 365.25 days.
func (c *compiler) intervalPart(from *term, part timeUnit) *term {
	of := func(v Interval) (int64, bool) {
		switch months := int64(v.Months); {
		case part <= unitSecond:
			return v.Micros % microsPerMinute, true
		case part == unitMinute:
			return v.Micros / microsPerMinute % 60, true
		case part == unitHour:
			return v.Micros / microsPerHour, true
		case part <= unitWeek:
			return int64(v.Days) / (unitMicros[part] / microsPerDay), true
		case part == unitMonth:
			return months % 12, true
		case part == unitQuarter:
			return months%12/3 + 1, true
		case part < partEpoch:
			return months / unitMonths[part], true
		default:
			quarterDays := 1461*(months/12) + 4*(daysPerMonth*(months%12)+int64(v.Days))
			return quarterDays*(microsPerDay/4) + v.Micros, max(quarterDays, -quarterDays) < 2*lastDay && max(v.Micros, -v.Micros) < 1<<62
		}
	}
	return c.rowwise(sdo.Integer, func(s *step) error {
		if v, fits := of(s.interval(0)); fits {
			return s.giveInt(v)
		}
		return errIntervalRange
	}, from)
}

func dateTrunc(c *compiler, args []*term) *term {
	unit, at := c.unit(args[0], unitMillennium), args[1]
	if at.class == ClassInterval || at.class == ClassTime {
		return c.truncatedInterval(c.convert(at, IntervalType), unit)
	}
	if at = c.argument(at, 'd'); at.typ == sdo.Date || len(args) > 2 {
		at = c.cast(at, sdo.Instant)
	}
	if len(args) > 2 {
		return c.call("timezone", args[2], c.truncating(c.call("timezone", args[2], at), unit))
	}
	return c.truncating(at, unit)
}

func (c *compiler) truncatedInterval(t *term, unit timeUnit) *term {
	if unit == unitWeek {
		fail(c.at, "an interval cannot be truncated to weeks")
	}
	return c.makingInterval(func(s *step) (Interval, error) {
		v := s.interval(0)
		switch {
		case unit < unitDay:
			v.Micros -= v.Micros % unitMicros[unit]
		case unit == unitDay:
			v.Micros = 0
		default:
			v = Interval{Months: v.Months - v.Months%int32(unitMonths[unit])}
		}
		return v, nil
	}, t)
}

func dateBin(c *compiler, args []*term) *term {
	result := max(args[1].typ, args[2].typ, sdo.Timestamp)
	return c.rowwise(result, orEndless(func(s *step) error {
		v := s.interval(0)
		days, micros := v.Span()
		if v.Months != 0 || days < 0 || days+micros == 0 || days > lastDay {
			return errors.New("the stride of DATE_BIN must be above zero, and have no months or years")
		}
		_, past := floorDivide(s.int(1)-s.int(2), days*microsPerDay+micros)
		return s.giveInt(s.int(1) - past)
	}), c.convert(args[0], IntervalType), c.cast(args[1], result), c.cast(args[2], result))
}

// atTimeZone turns an instant into what the zone's clocks show, and the reverse.
func atTimeZone(c *compiler, args []*term) *term {
	zone, at := args[0], args[1]
	result, convert := sdo.Instant, instantOf
	if at.typ != sdo.Timestamp {
		at, result, convert = c.cast(at, sdo.Instant), sdo.Timestamp, wallClock
	}
	if zone.class == ClassInterval {
		return c.cast(c.temporalSum(at, 2*truth(result == sdo.Timestamp)-1, zone), result)
	}
	return c.stateful(result, func() rowFunc {
		var name string
		var location *time.Location
		return orEndless(func(s *step) (err error) {
			if location == nil || name != view(s.text(0)) {
				name = string(s.text(0))
				if location, err = zoneOfSetting(name); err != nil {
					return err
				}
			}
			return s.giveInt(convert(s.int(1), location))
		})
	}, c.argument(zone, 't'), at)
}

// zoneOfSetting reads a zone that stands by itself. As in POSIX, UTC+2 and +2 are west of Greenwich.
func zoneOfSetting(name string) (*time.Location, error) {
	offset := strings.TrimPrefix(strings.TrimPrefix(strings.ToUpper(name), "UTC"), "GMT")
	if seconds, isOffset := offsetSeconds(offset); isOffset && (len(offset) <= 3 || strings.Contains(offset, ":")) {
		return time.FixedZone("", -seconds), nil
	}
	return zoneNamed(name)
}

// age subtracts part from part, and borrows from the months by the length of the earlier one.
func age(c *compiler, args []*term) *term {
	if len(args) == 1 {
		args = []*term{c.call("current_date"), args[0]}
	}
	return c.makingInterval(func(s *step) (Interval, error) {
		late, early := max(s.int(0), s.int(1)), min(s.int(0), s.int(1))
		if sdo.IsEndless(late) || sdo.IsEndless(early) {
			return Interval{}, errIntervalRange
		}
		lateDays, lateMicros := floorDivide(late, microsPerDay)
		earlyDays, earlyMicros := floorDivide(early, microsPerDay)
		lateYear, lateMonth, lateDay := civil(lateDays)
		year, month, day := civil(earlyDays)
		borrowed, micros := floorDivide(lateMicros-earlyMicros, microsPerDay)
		months, days := 12*(lateYear-year)+lateMonth-month, lateDay-day+borrowed
		for ; days < 0; months-- {
			days += monthLength(year, month)
		}
		sign := int64(cmp.Compare(s.int(0), s.int(1)))
		return newInterval(sign*months, sign*days, sign*micros)
	}, c.cast(args[0], sdo.Timestamp), c.cast(args[1], sdo.Timestamp))
}

// periodsOverlap is OVERLAPS. A period has its ends in either order, or a start and a length. It
// holds its start, even if it is empty, but not its end.
func periodsOverlap(c *compiler, args []*term) *term {
	var starts, ends [2]*term
	for i := range starts {
		a, b := args[2*i], args[2*i+1]
		if b.class == ClassInterval {
			b = c.call("+", a, b)
		}
		starts[i], ends[i] = c.call("least", a, b), c.call("case", c.call("<", a, b), b, c.call(">=", a, b), a)
	}
	return c.call("case",
		c.call("<", starts[0], starts[1]), c.call("or", c.call("<", starts[1], ends[0]), c.unknownIfNull(ends[1])),
		c.call(">", starts[0], starts[1]), c.call("or", c.call("<", starts[0], ends[1]), c.unknownIfNull(ends[0])),
		c.call("not", c.call("or", c.unknownIfNull(ends[0]), c.unknownIfNull(ends[1]))))
}

// unknownIfNull is false, or null where a value is.
func (c *compiler) unknownIfNull(t *term) *term { return c.unlessNull(t, constantInt(sdo.Boolean, 0)) }

// roundedTime keeps some decimals of the seconds, as timestamp(0) does.
func roundedTime(c *compiler, args []*term) *term {
	t, unit := args[0], int64(math.Pow10(6-int(max(0, min(args[1].value.Ints[0], 6)))))
	round := func(v int64) int64 { return v - v%unit + 2*(v%unit)/unit*unit }
	if t.class == ClassInterval {
		return c.makingInterval(func(s *step) (Interval, error) {
			v := s.interval(0)
			return Interval{v.Months, v.Days, round(v.Micros)}, nil
		}, t)
	}
	origin := firstOfMonth(2000, 1) * microsPerDay * truth(t.class != ClassTime) // PostgreSQL rounds away from it
	return c.rowwise(t.typ, orEndless(func(s *step) error { return s.giveInt(origin + round(s.int(0)-origin)) }), t).as(t.fullType())
}

func intervalFunctions() []function {
	justifying := func(hours, days bool) builder {
		return func(c *compiler, args []*term) *term {
			return c.makingInterval(func(s *step) (Interval, error) { return s.interval(0).justified(hours, days) },
				c.convert(args[0], IntervalType))
		}
	}
	return []function{
		{"justify_hours", "a", justifying(true, false)},
		{"justify_days", "a", justifying(false, true)},
		{"justify_interval", "a", justifying(true, true)},
		{"make_interval", "|iiiiiir", func(c *compiler, args []*term) *term {
			return c.makingInterval(func(s *step) (Interval, error) {
				var sum intervalSum
				for k, unit := range []timeUnit{unitYear, unitMonth, unitWeek, unitDay, unitHour, unitMinute, unitSecond}[:len(args)] {
					count, negative := strings.CutPrefix(strconv.FormatFloat(s.in[k].Float(s.row(k)), 'f', -1, 64), "-")
					sum.add("-"[:truth(negative)], count, unit)
				}
				if sum.overflowed || s.has(6) && !finite(s.real(6)) {
					return Interval{}, errIntervalRange
				}
				return newInterval(sum.months, sum.days, sum.micros)
			}, args...)
		}},
	}
}

// justified carries 24 hours into a day, or 30 days into a month, and gives those parts one sign.
func (v Interval) justified(hours, days bool) (Interval, error) {
	m, d, micros := int64(v.Months), int64(v.Days), v.Micros
	carry := func(large, small *int64, each, tieBreak int64) {
		*large, *small = *large+*small/each, *small%each
		if sign := int64(cmp.Compare(*large, 0)); sign*int64(cmp.Compare(cmp.Or(*small, tieBreak), 0)) < 0 {
			*large, *small = *large-sign, *small+sign*each
		}
	}
	if hours {
		carry(&d, &micros, microsPerDay, 0)
	}
	if days {
		carry(&m, &d, daysPerMonth, micros*truth(hours))
	}
	if hours {
		carry(&d, &micros, microsPerDay, 0)
	}
	return newInterval(m, d, micros)
}
