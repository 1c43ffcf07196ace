package expr

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"cartouche/sdo"
)

// PostgreSQL's spellings of times and intervals, for a session with DateStyle ISO in the zone UTC.

func appendPadded(dst []byte, v int64, width int) []byte {
	if v < 0 {
		dst, v = append(dst, '-'), -v
	}
	for limit := int64(10); width > 1; width, limit = width-1, 10*limit {
		if v < limit {
			dst = append(dst, '0')
		}
	}
	return strconv.AppendInt(dst, v, 10)
}

// appendClock spells a length of time that is not negative as 04:05:06.5.
func appendClock(dst []byte, micros uint64) []byte {
	dst = append(appendPadded(dst, int64(micros/microsPerHour), 2), ':')
	dst = append(appendPadded(dst, int64(micros/microsPerMinute%60), 2), ':')
	dst = appendPadded(dst, int64(micros/microsPerSecond%60), 2)
	if fraction := micros % microsPerSecond; fraction != 0 {
		dst = appendPadded(append(dst, '.'), int64(fraction), 6)
		for dst[len(dst)-1] == '0' {
			dst = dst[:len(dst)-1]
		}
	}
	return dst
}

// appendTime spells a date or time, with a T as in JSON or else a blank.
func appendTime(dst []byte, t sdo.Type, v int64, separator byte) []byte {
	if sdo.IsEndless(v) {
		return append(dst, "-infinity"[truth(v > 0):]...)
	}
	days, micros := splitTime(t, v)
	year, month, day := civil(days)
	dst = append(appendPadded(dst, max(year, 1-year), 4), '-')
	dst = appendPadded(append(appendPadded(dst, month, 2), '-'), day, 2)
	if t != sdo.Date {
		dst = appendClock(append(dst, separator), uint64(micros))
	}
	if t == sdo.Instant {
		dst = append(dst, "+00:00"[:3+3*truth(separator == 'T')]...)
	}
	if year <= 0 {
		dst = append(dst, " BC"...)
	}
	return dst
}

// AppendText spells the interval as PostgreSQL does: 1 year 2 mons 3 days 04:05:06.
func (v Interval) AppendText(dst []byte) ([]byte, error) {
	start, afterMinus := len(dst), false
	begin := func(positive bool) {
		if len(dst) > start {
			dst = append(dst, ' ')
		}
		if afterMinus && positive {
			dst = append(dst, '+')
		}
		afterMinus = !positive
	}
	for i, n := range [...]int32{v.Months / 12, v.Months % 12, v.Days} {
		if n == 0 {
			continue
		}
		begin(n > 0)
		unit := [...]string{" years", " mons", " days"}[i]
		dst = append(strconv.AppendInt(dst, int64(n), 10), unit[:len(unit)-int(truth(n == 1))]...)
	}
	if v.Micros == 0 && len(dst) > start {
		return dst, nil
	}
	begin(v.Micros >= 0)
	if v.Micros < 0 {
		return appendClock(append(dst, '-'), -uint64(v.Micros)), nil
	}
	return appendClock(dst, uint64(v.Micros)), nil
}

const clockPattern = `(\d+):(\d\d?)(?::(\d\d?)(\.\d*)?)?`

var timePatterns = sync.OnceValue(func() (p struct{ date, clock, intervalPart, isoPart *regexp.Regexp }) {
	p.date = regexp.MustCompile(`^(?:(\d{4,6})[-/.](\d\d?)[-/.](\d\d?)|(\d{4})(\d\d)(\d\d)|(\d\d?)[-/.](\d\d?)[-/.](\d{4})|` +
		`([a-zA-Z]{3,9})\.? +(\d\d?),? +(\d{4})|(\d\d?)[- ]([a-zA-Z]{3,9})[- ](\d{4}))(?:[Tt ,] *|$)`)
	p.clock = regexp.MustCompile(`^` + clockPattern + ` *(?i:([ap])m\b)?`)
	p.intervalPart = regexp.MustCompile(`^([-+]?) *(?:` + clockPattern + `|(\d+)-(\d+)|(\d+\.?\d*|\.\d+) *([a-z]*))[ ,]*`)
	p.isoPart = regexp.MustCompile(`^(t?)(-?)(\d+\.?\d*)([ymwdhs])`)
	return p
})

func atoi(digits string) int64 {
	v, _ := strconv.ParseInt(digits, 10, 64) // none are 0, and too many are the greatest
	return v
}

// clockMicros takes what clockPattern has matched.
func clockMicros(m []string) (micros int64, ok bool) {
	hours, minutes, seconds := atoi(m[0]), atoi(m[1]), atoi(m[2])
	fraction, _ := strconv.ParseFloat("0"+m[3], 64)
	micros = hours*microsPerHour + minutes*microsPerMinute + seconds*microsPerSecond + int64(math.RoundToEven(fraction*1e6))
	return micros, hours < 1<<31 && minutes < 60 && seconds <= 60
}

// cutClock reads a time of day, if text starts with one.
func cutClock(text string) (micros int64, rest string, ok bool) {
	m := timePatterns().clock.FindStringSubmatch(text)
	if m == nil {
		return 0, text, true
	}
	micros, ok = clockMicros(m[1:])
	if m[5] != "" {
		ok = ok && micros < 13*microsPerHour
		micros = micros%(12*microsPerHour) + 12*microsPerHour*truth(strings.EqualFold(m[5], "p"))
	}
	return micros, strings.TrimSpace(text[len(m[0]):]), ok && micros <= microsPerDay
}

// monthNamed takes a name or its start, and returns 0 if it is none.
func monthNamed(name string) int64 {
	for month := time.January; month <= time.December && len(name) >= 3; month++ {
		if whole := month.String(); len(name) <= len(whole) && strings.EqualFold(name, whole[:len(name)]) {
			return int64(month)
		}
	}
	return 0
}

// dayOf returns the number of a date, if the calendar has it.
func dayOf(year, month, day int64) (days int64, ok bool) {
	ok = year > -4713 && year < 290_000 && month >= 1 && month <= 12 && day >= 1 && day <= monthLength(year, month)
	return firstOfMonth(year, month) + day - 1, ok
}

// parseTime reads a date, timestamp or instant. A date such as 1/2/2024 has its month first.
func parseTime(text string, t sdo.Type, now time.Time) (int64, error) {
	text = strings.TrimSpace(text)
	today, _ := floorDivide(now.UnixMicro(), microsPerDay)
	switch word := strings.ToLower(text); word {
	case "infinity", "+infinity":
		return sdo.Forever, nil
	case "-infinity":
		return -sdo.Forever, nil
	case "epoch":
		return 0, nil
	case "now":
		return t.FromTime(now.UTC()), nil
	case "yesterday", "today", "tomorrow":
		return t.FromTime(sdo.Date.Time(today + truth(word == "tomorrow") - truth(word == "yesterday"))), nil
	}
	bare, isBC := strings.CutSuffix(text, " BC")
	m := timePatterns().date.FindStringSubmatch(bare)
	if m == nil {
		return 0, notTime(text)
	}
	year := atoi(cmp.Or(m[1], m[4], m[9], m[12], m[15]))
	month := cmp.Or(atoi(cmp.Or(m[2], m[5], m[7])), monthNamed(cmp.Or(m[10], m[14])))
	if year == 0 {
		return 0, notTime(text)
	} else if isBC {
		year = 1 - year
	}
	days, isDate := dayOf(year, month, atoi(cmp.Or(m[3], m[6], m[8], m[11], m[13])))
	micros, rest, isClock := cutClock(bare[len(m[0]):])
	zone, err := zoneOfLiteral(rest)
	switch {
	case !isDate || !isClock || err != nil:
		return 0, notTime(text)
	case t == sdo.Date:
		return days, nil
	case t == sdo.Instant:
		return instantOf(days*microsPerDay+micros, zone), nil
	}
	return days*microsPerDay + micros, nil
}

func notTime(text string) error {
	return fmt.Errorf("%.40q is not a date: write it as 2024-12-31 or 2024-12-31 23:59:00, or use TO_DATE with a format", text)
}

func parseTimeOfDay(text string) (int64, error) {
	clock := strings.TrimSpace(text)
	clock = clock[len(timePatterns().date.FindString(clock)):]
	micros, rest, ok := cutClock(clock)
	if _, err := zoneOfLiteral(rest); err != nil || !ok || rest == clock {
		return 0, fmt.Errorf("%.40q is not a time of day: write it as 23:59:00", text)
	}
	return micros, nil
}

// zoneOfLiteral reads what follows a time: nothing, an offset east of Greenwich, or a name.
func zoneOfLiteral(text string) (*time.Location, error) {
	if seconds, isOffset := offsetSeconds(text); isOffset && !isDigit(text, 0) {
		return time.FixedZone("", seconds), nil
	}
	return zoneNamed(cmp.Or(text, "UTC"))
}

// offsetSeconds reads 2, +02, -0330 or +05:30.
func offsetSeconds(text string) (seconds int, ok bool) {
	digits := strings.TrimLeft(text, "+-")
	hours, minutes, parted := strings.Cut(digits, ":")
	if !parted && len(digits) == 4 {
		hours, minutes = digits[:2], digits[2:]
	}
	h, notHours := strconv.ParseUint(hours, 10, 4)
	m, notMinutes := strconv.ParseUint("0"+minutes, 10, 6)
	if seconds = int(3600*h + 60*m); strings.HasPrefix(text, "-") {
		seconds = -seconds
	}
	return seconds, notHours == nil && notMinutes == nil && m < 60 && len(text) <= len(digits)+1
}

// zones keeps the named zones that have been read from disk.
var zones sync.Map

// zoneNamed reads an abbreviation, which is a fixed offset, or a name such as Europe/Zurich.
func zoneNamed(name string) (*time.Location, error) {
	// Each has the zones that are one hour further east, from ten hours west.
	byHour := []string{"HST", "AKST", "PST AKDT", "MST PDT", "CST MDT", "EST CDT", "AST EDT", "ADT", "", "",
		"UTC Z GMT UT WET ZULU", "CET BST MET WAT", "CEST EET MEST SAST", "EEST MSK EAT", "", "", "", "", "AWST HKT",
		"JST KST", "AEST", "AEDT", "NZST", "NZDT"}
	upper := strings.ToUpper(name)
	if i := slices.IndexFunc(byHour, func(names string) bool { return strings.Contains(" "+names+" ", " "+upper+" ") }); i >= 0 && name != "" {
		return time.FixedZone("", 3600*(i-10)), nil
	}
	if zone, found := zones.Load(name); found {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || !strings.Contains(name, "/") || strings.Contains(name, "//") || strings.Contains(name, ".") {
		return nil, fmt.Errorf("no time zone is named %.40q: write it like Europe/Zurich", name)
	}
	zones.Store(strings.Clone(name), zone)
	return zone, nil
}

// intervalSum adds up the parts of an interval's text.
type intervalSum struct {
	months, days, micros int64
	overflowed           bool
}

// add takes a count of a unit. A fraction goes to the next smaller part.
func (v *intervalSum) add(sign, count string, unit timeUnit) {
	digits, decimals, _ := strings.Cut(count, ".")
	whole := atoi(digits)
	fraction, _ := strconv.ParseFloat("0."+decimals, 64)
	if sign == "-" {
		whole, fraction = -whole, -fraction
	}
	part, each := &v.micros, int64(1)
	switch {
	case unit < unitDay:
		each = unitMicros[unit]
		v.micros += int64(math.RoundToEven(fraction * float64(each)))
	case unit > unitMonth:
		part, each = &v.months, unitMonths[unit]
		v.months += int64(math.RoundToEven(fraction * float64(each)))
	default:
		length := [...]int64{1, 7, daysPerMonth}[unit-unitDay]
		if part, each = &v.days, length; unit == unitMonth {
			part, each = &v.months, 1
		}
		days, rest := math.Modf(fraction * float64(length))
		v.days, v.micros = v.days+int64(days), v.micros+int64(math.RoundToEven(rest*microsPerDay))
	}
	v.overflowed = v.overflowed || math.Abs(float64(whole)*float64(each)+float64(*part)) > 9e18
	*part += whole * each
}

// readISO takes the parts of P1Y2M3DT4H5M6S.
func (v *intervalSum) readISO(text string) (ok bool) {
	for inTime := false; text != ""; {
		m := timePatterns().isoPart.FindStringSubmatch(text)
		if m == nil {
			return false
		}
		inTime = inTime || m[1] != ""
		unit, _ := unitNamed(m[4])
		if unit == unitMinute && !inTime {
			unit = unitMonth
		}
		v.add(m[2], m[3], unit)
		text = text[len(m[0]):]
	}
	return true
}

// read takes counts with units, 4:05:06, and 1-2 for years and months. A bare number is days before
// a clock, and seconds at the end.
func (v *intervalSum) read(text string) (ok bool) {
	for text != "" {
		m := timePatterns().intervalPart.FindStringSubmatch(text)
		if m == nil {
			return false
		}
		text = text[len(m[0]):]
		unit, named := unitNamed(m[9])
		switch sign := m[1]; {
		case m[2] != "":
			if m[4] == "" && strings.HasPrefix(text, ".") { // 1:30.5 is minutes and seconds, and not worth the doubt
				return false
			}
			micros, ok := clockMicros(m[2:])
			if v.add(sign, strconv.FormatInt(micros, 10), unitMicrosecond); !ok {
				return false
			}
		case m[6] != "":
			v.add(sign, m[6], unitYear)
			v.add(sign, m[7], unitMonth)
		case named && unit <= unitMillennium && unit != unitQuarter:
			v.add(sign, m[8], unit)
		case m[9] == "" && text == "":
			v.add(sign, m[8], unitSecond)
		case m[9] == "" && strings.Contains(text, ":"):
			v.add(sign, m[8], unitDay)
		default:
			return false
		}
	}
	return true
}

// ParseInterval reads an interval as PostgreSQL does: "1 month 2 hours", "1 12:00" or "P1MT2H".
func ParseInterval(text string) (Interval, error) {
	parts, ago := strings.CutSuffix(strings.ToLower(strings.Trim(text, "@ \t\r\n")), " ago")
	var sum intervalSum
	read := sum.read
	if rest, isISO := strings.CutPrefix(parts, "p"); isISO {
		parts, read = rest, sum.readISO
	}
	switch {
	case parts == "" || len(parts) > 256 || !read(parts):
		return Interval{}, fmt.Errorf("%.40q is not an interval: write it like '2 days 3 hours'", text)
	case sum.overflowed:
		return Interval{}, errIntervalRange
	case ago:
		return newInterval(-sum.months, -sum.days, -sum.micros)
	}
	return newInterval(sum.months, sum.days, sum.micros)
}
