package expr

import (
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"cartouche/sdo"
)

var errTimeRange = errors.New("the date is outside the years -4712 to 9999")

// A timestamp in no zone counts as UTC where it meets one that has a zone.
func timeFunctions() []function {
	now := func(t sdo.Type) builder {
		return func(c *compiler, _ []*term) *term { return constantInt(t, t.FromTime(c.Now.Truncate(time.Second))) }
	}
	part := func(of func(time.Time) int) builder {
		return plain(sdo.Integer, orEndless(func(s *step) error { return s.giveInt(int64(of(s.time(0)))) }))
	}
	unit := func(unit timeUnit) builder {
		return func(c *compiler, args []*term) *term { return c.timePart(args[0], unit) }
	}
	return append(temporalRelations(), []function{
		{"date", "a", func(c *compiler, args []*term) *term { return c.cast(args[0], sdo.Date) }},
		{"timestamp", "a", func(c *compiler, args []*term) *term {
			if t := args[0]; t.typ == sdo.Instant || t.isText() && hasZone(t.text()) {
				return c.cast(t, sdo.Instant)
			}
			return c.cast(args[0], sdo.Timestamp)
		}},
		{"interval", "aa", func(c *compiler, args []*term) *term {
			return &term{form: "interval", args: []*term{c.limit(args[0], -sdo.Forever), c.limit(args[1], sdo.Forever)}}
		}},
		{"period", "nt", func(_ *compiler, args []*term) *term { return &term{form: "period", args: args} }},
		{"sysdate", "", now(sdo.Timestamp)},
		{"current_date", "", now(sdo.Date)},
		{"now,systimestamp,current_timestamp", "", now(sdo.Instant)},
		{"year", "d", part(time.Time.Year)},
		{"month", "d", unit(unitMonth)},
		{"day", "d", unit(unitDay)},
		{"hour", "d", unit(unitHour)},
		{"minute", "d", unit(unitMinute)},
		{"second", "d", part(time.Time.Second)},
		{"add_months", "di", addMonths(true)},
		{"last_day", "d", func(c *compiler, args []*term) *term {
			return c.rowwise(args[0].typ, orEndless(func(s *step) error {
				at := s.time(0)
				return s.giveTime(at.AddDate(0, 0, daysInMonth(at)-at.Day()))
			}), args...)
		}},
		{"date_trunc", "td", func(c *compiler, args []*term) *term { return truncateTime(c, []*term{args[1], args[0]}) }},
	}...)
}

func hasZone(text string) bool {
	return len(text) > len(time.DateOnly) && strings.ContainsAny(text[len(time.DateOnly):], "Z+-")
}

func (s *step) time(k int) time.Time { return s.in[k].Type.Time(s.int(k)) }

// orEndless keeps infinite times from a function. What is computed from one is the
// same time, or its spelling, or else null.
func orEndless(compute rowFunc) rowFunc {
	return func(s *step) error {
		for k, in := range s.in {
			switch {
			case !in.Type.IsTime() || !sdo.IsEndless(s.int(k)):
			case s.typ.IsTime():
				return s.giveInt(s.int(k))
			case s.typ == sdo.Text:
				return s.giveAppended(in.AppendText(s.out.Bytes, s.row(k)), nil)
			default:
				return s.giveNull()
			}
		}
		return compute(s)
	}
}

func (s *step) giveTime(at time.Time) error {
	if year := at.Year(); year < -4712 || year > 9999 {
		return errTimeRange
	}
	return s.giveInt(s.typ.FromTime(at))
}

// timeArithmetic adds days or a period to a time, or subtracts another time.
func (c *compiler) timeArithmetic(at *term, sign int64, other *term) *term {
	if other.form == "period" {
		return c.addPeriod(at, c.call("*", other.args[0], constantInt(sdo.Integer, sign)), other.args[1])
	}
	if sign < 0 && other.isText() && strings.Count(other.text(), "-") > 1 {
		other = c.argument(other, 'd')
	}
	if sign < 0 && other.typ.IsTime() {
		if at.typ == sdo.Date && other.typ == sdo.Date {
			return c.rowwise(sdo.Integer, orEndless(func(s *step) error { return s.giveInt(s.int(0) - s.int(1)) }), at, other)
		}
		return c.rowwise(sdo.Real, orEndless(func(s *step) error {
			return s.giveReal(float64(micros(at.typ, s.int(0))-micros(other.typ, s.int(1))) / microsPerDay)
		}), at, other)
	}
	return c.shift(at, c.argument(other, 'n'), float64(sign)*microsPerDay)
}

// shift adds a count of a unit in microseconds. A date stays one under whole days.
func (c *compiler) shift(at, count *term, unit float64) *term {
	result := at.typ
	if result == sdo.Date && (count.typ != sdo.Integer || math.Mod(unit, microsPerDay) != 0) {
		result = sdo.Timestamp
	}
	return c.rowwise(result, orEndless(func(s *step) error {
		by := math.Round(s.real(1) * unit)
		if !(math.Abs(by) < 1e18) {
			return errTimeRange
		}
		return s.giveTime(time.UnixMicro(micros(at.typ, s.int(0)) + int64(by)).UTC())
	}), at, c.cast(count, sdo.Real))
}

func (c *compiler) addPeriod(at, count, unit *term) *term {
	name := c.literal(unit, "the unit")
	if i := slices.Index([]string{"second", "minute", "hour", "day", "week"}, name); i >= 0 {
		return c.shift(at, count, [...]float64{1e6, 60e6, 3600e6, microsPerDay, 7 * microsPerDay}[i])
	}
	if name == "year" {
		count = c.call("*", count, constantInt(sdo.Integer, 12))
	} else if name != "month" {
		fail(unit.at, "no unit %.40q: use YEAR, MONTH, WEEK, DAY, HOUR, MINUTE or SECOND", name)
	}
	if count.typ != sdo.Integer {
		fail(unit.at, "months and years must be whole")
	}
	return addMonths(false)(c, []*term{at, count})
}

func daysInMonth(at time.Time) int { return at.AddDate(0, 1, 1-at.Day()).AddDate(0, 0, -1).Day() }

// addMonths stops at the end of a shorter month. With keepLast, which is
// Oracle's ADD_MONTHS, the last day of a month gives the last of the other.
func addMonths(keepLast bool) builder {
	return func(c *compiler, args []*term) *term {
		return c.rowwise(args[0].typ, orEndless(func(s *step) error {
			at, months := s.time(0), s.int(1)
			if months < -1e6 || months > 1e6 {
				return errTimeRange
			}
			day := at.Day()
			first := at.AddDate(0, int(months), 1-day)
			if last := daysInMonth(first); day > last || keepLast && day == daysInMonth(at) {
				day = last
			}
			return s.giveTime(first.AddDate(0, 0, day-1))
		}), args...)
	}
}

// truncateTime takes Oracle's and PostgreSQL's names for the unit. Oracle's
// DAY is a week, so only PostgreSQL's meaning has that name here.
func truncateTime(c *compiler, args []*term) *term {
	unit := "dd"
	if len(args) > 1 {
		unit = strings.ToLower(c.literal(args[1], "the unit"))
	}
	to, found := map[string]timeUnit{
		"year": unitYear, "yyyy": unitYear, "yy": unitYear, "y": unitYear, "quarter": unitQuarter, "q": unitQuarter,
		"month": unitMonth, "mon": unitMonth, "mm": unitMonth, "week": unitWeek, "iw": unitWeek,
		"day": unitDay, "dd": unitDay, "ddd": unitDay, "j": unitDay,
		"hour": unitHour, "hh": unitHour, "hh12": unitHour, "hh24": unitHour, "minute": unitMinute, "mi": unitMinute,
	}[unit]
	if !found {
		fail(args[1].at, "no unit %.40q: use year, quarter, month, week, day, hour or minute", unit)
	}
	if unit == "day" && c.oracle() {
		fail(args[1].at, "use 'DD' for the start of the day, or 'IW' for the week's Monday")
	}
	return c.truncating(args[0], to)
}

// limit compiles one end of an interval, where '..' is open.
func (c *compiler) limit(t *term, open int64) *term {
	if t.isText() && t.text() == ".." {
		return constantInt(sdo.Instant, open)
	}
	if t.isText() && hasZone(t.text()) {
		return c.cast(t, sdo.Instant)
	}
	return c.argument(t, 'd')
}

// span is a closed interval in microseconds. An instant has no length.
type span struct{ start, end int64 }

// temporalRelations are CQL2's: Allen's thirteen, and two that join them.
func temporalRelations() []function {
	var functions []function
	add := func(name, converse string, holds func(a, b span) bool) {
		functions = append(functions, function{name, "ff", temporal(holds)})
		if converse != "" {
			functions = append(functions, function{converse, "ff", temporal(func(a, b span) bool { return holds(b, a) })})
		}
	}
	add("t_before", "t_after", func(a, b span) bool { return a.end < b.start })
	add("t_meets", "t_metby", func(a, b span) bool { return a.end == b.start })
	add("t_overlaps", "t_overlappedby", func(a, b span) bool { return a.start < b.start && b.start < a.end && a.end < b.end })
	add("t_starts", "t_startedby", func(a, b span) bool { return a.start == b.start && a.end < b.end })
	add("t_during", "t_contains", func(a, b span) bool { return a.start > b.start && a.end < b.end })
	add("t_finishes", "t_finishedby", func(a, b span) bool { return a.start > b.start && a.end == b.end })
	add("t_equals", "", func(a, b span) bool { return a == b })
	add("t_intersects", "", func(a, b span) bool { return a.start <= b.end && b.start <= a.end })
	add("t_disjoint", "", func(a, b span) bool { return a.start > b.end || b.start > a.end })
	return functions
}

func temporal(holds func(a, b span) bool) builder {
	return func(c *compiler, args []*term) *term {
		var ends []*term
		for _, t := range args {
			if t.form == "interval" {
				ends = append(ends, t.args...)
			} else {
				t = c.argument(t, 'd')
				ends = append(ends, t, t)
			}
		}
		return c.rowwise(sdo.Boolean, func(s *step) error {
			end := func(k int) int64 { return micros(s.in[k].Type, s.int(k)) }
			return s.giveBool(holds(span{end(0), end(1)}, span{end(2), end(3)}))
		}, ends...)
	}
}
