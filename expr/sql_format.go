package expr

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"cartouche/internal/numeric"
	"cartouche/sdo"
)

// PostgreSQL's format templates. They look like the Oracle models of package nls, but differ in
// their elements, their padding, and what they make of a part that is left out.

func init() { inSQL.register(templateFunctions) }

func templateFunctions() []function {
	return []function{
		{"to_char", "at", func(c *compiler, args []*term) *term {
			if isTemporal(args[0]) {
				return c.formattedTime(args[0], c.timeTemplate(args[1]))
			}
			return c.formattedNumber(c.argument(args[0], 'n'), args[1])
		}},
		{"to_date", "tt", func(c *compiler, args []*term) *term { return c.scannedTime(sdo.Date, args) }},
		{"to_timestamp", "a|t", func(c *compiler, args []*term) *term {
			if len(args) == 2 {
				return c.scannedTime(sdo.Instant, []*term{c.argument(args[0], 't'), args[1]})
			}
			return c.rowwise(sdo.Instant, func(s *step) error {
				seconds, fraction := math.Modf(s.real(0))
				if !(math.Abs(seconds) < 9e12) {
					return errSQLTimeRange
				}
				return s.giveDay(0, int64(seconds)*microsPerSecond+int64(math.RoundToEven(fraction*1e6)))
			}, c.argument(args[0], 'r'))
		}},
		{"to_number", "tt", func(c *compiler, args []*term) *term { return c.readNumber(args, sdo.Decimal) }},
	}
}

// timeElement is a keyword of a template, or else text.
type timeElement struct {
	// keyword is in upper case, and written is it or the text as it stands.
	keyword, written string
	unpadded         bool
	ordinal          string // TH or th
}

// timeKeywords has each before any that it starts with.
const timeKeywords = "HH24 HH12 HH MI SSSSS SSSS SS MS US FF1 FF2 FF3 FF4 FF5 FF6 A.M. P.M. AM PM A.D. B.C. AD BC " +
	"Y,YYY YYYY YYY YY Y IYYY IYY IY IDDD ID IW I MONTH MON MM DAY DY DDD DD D WW W CC J Q RM TZH TZM TZ OF FX"

func (c *compiler) timeTemplate(t *term) (elements []timeElement) {
	for rest := c.literal(t, "the format"); rest != ""; {
		var e timeElement
		if len(rest) > 2 && (strings.EqualFold(rest[:2], "FM") || strings.EqualFold(rest[:2], "TM")) {
			e.unpadded, rest = true, rest[2:]
		}
		for keyword := range strings.SplitSeq(timeKeywords, " ") {
			word := rest[:min(len(keyword), len(rest))]
			isName := slices.Contains([]string{"Month", "Mon", "Day", "Dy"}, word) && len(word) == len(keyword)
			if word == keyword || word == strings.ToLower(keyword) || isName && strings.EqualFold(word, keyword) {
				e.keyword, e.written, rest = keyword, word, rest[len(word):]
				break
			}
		}
		switch {
		case e.keyword == "" && rest[0] == '"':
			e.written, rest, _ = strings.Cut(rest[1:], `"`)
		case e.keyword == "":
			e.written, rest = rest[:offset([]byte(rest), 1)], rest[offset([]byte(rest), 1):]
		case strings.HasPrefix(rest, "TH") || strings.HasPrefix(rest, "th"):
			e.ordinal, rest = rest[:2], rest[2:]
		}
		elements = append(elements, e)
	}
	return elements
}

// timeNumber returns the value and width of an element that is a number. The clock may pass 24 hours.
func timeNumber(keyword string, days, micros int64) (v int64, width int) {
	part := func(part timeUnit) int64 { return partOf(sdo.Date, days, part) }
	switch keyword {
	case "HH24":
		return micros / microsPerHour, 2
	case "HH", "HH12":
		return (micros/microsPerHour+11)%12 + 1, 2
	case "MI":
		return micros / microsPerMinute % 60, 2
	case "SS":
		return micros / microsPerSecond % 60, 2
	case "SSSS", "SSSSS":
		return micros / microsPerSecond, 1
	case "MS", "US", "FF1", "FF2", "FF3", "FF4", "FF5", "FF6":
		width = fractionDigits(keyword)
		return micros % microsPerSecond / int64(math.Pow10(6-width)), width
	case "YYYY", "YYY", "YY", "Y", "IYYY", "IYY", "IY", "I":
		if v = part(unitYear); keyword[0] == 'I' {
			v = part(partISOYear)
		}
		if v = max(v, -v); len(keyword) < 4 {
			v %= int64(math.Pow10(len(keyword)))
		}
		return v, len(keyword)
	case "MM":
		return part(unitMonth), 2
	case "DD":
		return part(unitDay), 2
	case "DDD":
		return part(partDayOfYear), 3
	case "IDDD":
		return 7*part(unitWeek) - 7 + part(partISODayOfWeek), 3
	case "D":
		return part(partDayOfWeek) + 1, 1
	case "ID":
		return part(partISODayOfWeek), 1
	case "W":
		return (part(unitDay) + 6) / 7, 1
	case "WW":
		return (part(partDayOfYear) + 6) / 7, 2
	case "IW":
		return part(unitWeek), 2
	case "CC":
		return part(unitCentury), 2
	case "J":
		return part(partJulian), 1
	case "Q":
		return part(unitQuarter), 1
	}
	return 0, 0
}

// fractionDigits returns how many decimals of a second an element has, or 0.
func fractionDigits(keyword string) int {
	switch {
	case keyword == "MS":
		return 3
	case keyword == "US":
		return 6
	case strings.HasPrefix(keyword, "FF"):
		return int(keyword[2] - '0')
	}
	return 0
}

// timeWord returns an element that is no number, and the width that it is padded to.
func timeWord(keyword string, days, micros int64, zoned bool) (word string, width int) {
	year, month, _ := civil(days)
	weekday := time.Weekday(partOf(sdo.Date, days, partDayOfWeek))
	switch keyword {
	case "MONTH":
		return time.Month(month).String(), 9
	case "MON":
		return time.Month(month).String()[:3], 0
	case "DAY":
		return weekday.String(), 9
	case "DY":
		return weekday.String()[:3], 0
	case "RM":
		return strings.Fields("I II III IV V VI VII VIII IX X XI XII")[month-1], 4
	case "AM", "PM", "A.M.", "P.M.":
		return string("AP"[micros/microsPerHour%24/12]) + keyword[1:], 0
	case "AD", "BC", "A.D.", "B.C.":
		return [...]string{"AD", "BC", "A.D.", "B.C."}[truth(year <= 0)+2*truth(len(keyword) > 2)], 0
	case "Y,YYY":
		return fmt.Sprintf("%d,%03d", year/1000, year%1000), 0
	case "TZ":
		return "UTC"[:3*truth(zoned)], 0
	case "TZH", "OF":
		return "+00", 0
	case "TZM":
		return "00", 0
	}
	return "", 0
}

// inCaseOf gives a word the letter case of another: upper, lower, or as it is.
func inCaseOf(written, word string) string {
	switch written {
	case strings.ToUpper(written):
		return strings.ToUpper(word)
	case strings.ToLower(written):
		return strings.ToLower(word)
	}
	return word
}

func (e timeElement) appendNumber(dst []byte, v int64, width int) []byte {
	if e.unpadded && fractionDigits(e.keyword) == 0 {
		width = 1
	}
	if dst = appendPadded(dst, v, width); e.ordinal == "" {
		return dst
	}
	suffix := "th"
	if last := v % 10; last >= 1 && last <= 3 && v%100/10 != 1 {
		suffix = [...]string{"st", "nd", "rd"}[last-1]
	}
	return append(dst, inCaseOf(e.ordinal, suffix)...)
}

func (c *compiler) formattedTime(t *term, elements []timeElement) *term {
	if !t.typ.IsTime() {
		t = c.convert(t, IntervalType)
		for _, e := range elements {
			if fractionDigits(e.keyword) == 0 && !strings.Contains("  HH24 HH12 HH MI SS SSSS SSSSS AM PM DD MM YYYY ", " "+e.keyword+" ") {
				fail(c.at, "an interval or a time of day has no %s", e.written)
			}
		}
	}
	return c.rowwise(sdo.Text, func(s *step) error {
		var v Interval
		var days, micros int64
		switch {
		case len(elements) == 0 || t.typ.IsTime() && sdo.IsEndless(s.int(0)):
			return s.giveNull()
		case t.typ.IsTime():
			days, micros = splitTime(t.typ, s.int(0))
		default:
			v = s.interval(0)
			if micros = v.Micros; min(micros, int64(v.Days), int64(v.Months)) < 0 {
				return errors.New("TO_CHAR of a negative interval is not supported")
			}
		}
		all := s.out.Bytes
		for _, e := range elements {
			number, width := timeNumber(e.keyword, days, micros)
			if i := slices.Index([]string{"DD", "MM", "YYYY"}, e.keyword); i >= 0 && !t.typ.IsTime() {
				number = int64([...]int32{v.Days, v.Months % 12, v.Months / 12}[i])
			}
			switch {
			case e.keyword == "":
				all = append(all, e.written...)
			case width > 0:
				all = e.appendNumber(all, number, width)
			default:
				word, width := timeWord(e.keyword, days, micros, t.typ != sdo.Timestamp)
				all = fmt.Appendf(all, "%-*s", width*int(truth(!e.unpadded)), inCaseOf(e.written, word))
			}
		}
		return s.giveAppended(all, nil)
	}, t)
}

// timeScan has the parts of a time that a template has read so far.
type timeScan struct {
	rest                          string
	year, month, day, dayOfYear   int64
	hour, minute, second, micros  int64
	zoneMinutes, zoneSign         int64
	skipped                       byte // the last separator, which may have been the sign of a zone
	twelveHours, afternoon, isBad bool
}

func (c *compiler) scannedTime(result sdo.Type, args []*term) *term {
	elements := c.timeTemplate(args[1])
	for _, e := range elements {
		const readable = "  YYYY YY MM MON MONTH DD DDD DY DAY HH HH12 HH24 MI SS AM PM TZH TZM "
		if fractionDigits(e.keyword) == 0 && !strings.Contains(readable, " "+e.keyword+" ") {
			fail(args[1].at, "reading %s is not supported", e.written)
		}
	}
	return c.rowwise(result, func(s *step) error {
		r := timeScan{rest: view(s.text(0)), month: 1, day: 1}
		for i, e := range elements {
			if r.rest != "" {
				r.read(e, i+1 < len(elements) && elements[i+1].keyword != "")
			}
		}
		if r.twelveHours {
			r.isBad = r.isBad || r.hour < 1 || r.hour > 12
			r.hour = r.hour%12 + 12*truth(r.afternoon)
		}
		days, isDate := dayOf(r.year, r.month, r.day)
		if r.dayOfYear > 0 {
			days = firstOfMonth(r.year, 1) + r.dayOfYear - 1
			isDate = isDate && days < firstOfMonth(r.year+1, 1)
		}
		if r.isBad || !isDate || r.hour > 23 || r.minute > 59 || r.second > 59 {
			return fmt.Errorf("%.40q is not a date of the form %s", s.text(0), args[1].text())
		}
		clock := r.hour*microsPerHour + (r.minute-r.zoneSign*r.zoneMinutes)*microsPerMinute + r.second*microsPerSecond + r.micros
		return s.giveDay(days, clock*truth(result != sdo.Date))
	}, args[0])
}

// cutRun takes up to some bytes that are all letters, or else all digits.
func (r *timeScan) cutRun(letters bool, most int) string {
	r.rest = strings.TrimLeft(r.rest, " ")
	n := 0
	for n < min(most, len(r.rest)) && (letters && lowerASCII(r.rest[n])-'a' < 26 || !letters && isDigit(r.rest, n)) {
		n++
	}
	run := r.rest[:n]
	r.rest, r.isBad = r.rest[n:], r.isBad || n == 0
	return run
}

// read takes one element. A number has its own width only where another element touches it.
func (r *timeScan) read(e timeElement, touched bool) {
	switch e.keyword {
	case "":
		if first := r.rest[0]; e.written != "" && (lowerASCII(e.written[0])-'a' < 26 || len(e.written) > 1) {
			r.rest = r.rest[min(len(e.written), len(r.rest)):]
		} else if !isDigit(r.rest, 0) && lowerASCII(first)-'a' >= 26 {
			r.skipped, r.rest = first, r.rest[1:]
		}
	case "MON":
		r.month = monthNamed(r.cutRun(true, 3))
	case "MONTH":
		r.month = monthNamed(r.cutRun(true, 9))
	case "DY", "DAY":
		r.cutRun(true, 9)
	case "AM", "PM":
		word := strings.ToLower(r.cutRun(true, 2))
		r.afternoon, r.twelveHours, r.isBad = word == "pm", true, r.isBad || word != "am" && word != "pm"
	default:
		r.readNumber(e, touched)
	}
}

func (r *timeScan) readNumber(e timeElement, touched bool) {
	_, width := timeNumber(e.keyword, 0, 0)
	if e.keyword == "TZH" {
		if strings.ContainsAny(r.rest[:1], "+-") {
			r.skipped, r.rest = r.rest[0], r.rest[1:]
		}
		r.zoneSign = 1 - 2*truth(r.skipped == '-')
	}
	if !touched || e.unpadded {
		width = 9
	}
	digits := r.cutRun(false, max(width, 2))
	r.rest = r.rest[min(len(e.ordinal), len(r.rest)):]
	switch v := atoi(digits); e.keyword {
	case "YYYY":
		r.year = v
	case "YY": // the nearest to 2020
		if r.year = v; len(digits) < 4 {
			r.year += 2000 - 100*truth(v >= 70)
			r.isBad = r.isBad || v > 99
		}
	case "MM":
		r.month = v
	case "DD":
		r.day = v
	case "DDD":
		r.dayOfYear = v
	case "HH", "HH12", "HH24":
		r.hour, r.twelveHours = v, r.twelveHours || e.keyword != "HH24"
	case "MI":
		r.minute = v
	case "SS":
		r.second = v
	case "TZH":
		r.zoneMinutes, r.isBad = r.zoneMinutes+60*v, r.isBad || v > 15
	case "TZM":
		r.zoneMinutes, r.isBad = r.zoneMinutes+v, r.isBad || v > 59
	default:
		r.micros, r.isBad = atoi((digits + "000000")[:6]), r.isBad || len(digits) > fractionDigits(e.keyword)
	}
}

// numberTemplate is text, digit places with their marks, a sign, and more text.
type numberTemplate struct {
	before, whole, fraction, after string
	hasPoint, unpadded             bool
	// showsPlus is for S, and signLast for S or MI at the end.
	showsPlus, signLast bool
}

func (c *compiler) numberTemplate(t *term) (f numberTemplate) {
	text := c.literal(t, "the format")
	if i := strings.Index(strings.ToUpper(text), "FM"); i >= 0 && i+2 <= len(text) {
		text, f.unpadded = text[:i]+text[i+2:], true
	}
	start := max(strings.IndexAny(text, "90.Dd"), 0)
	end := len(text) - len(strings.TrimLeft(text[start:], "90.,DGdg"))
	f.before, f.after = text[:start], text[end:]
	f.whole, f.fraction, f.hasPoint = strings.Cut(strings.NewReplacer("D", ".", "d", ".", "G", ",", "g", ",").Replace(text[start:end]), ".")
	f.before, f.showsPlus = strings.CutSuffix(f.before, "S")
	for _, sign := range []string{"S", "MI"} {
		if after, found := strings.CutPrefix(f.after, sign); found {
			f.after, f.showsPlus, f.signLast = after, sign == "S", true
		}
	}
	for _, outer := range []*string{&f.before, &f.after} {
		parts := strings.Split(*outer, `"`)
		for i := 0; i < len(parts); i += 2 {
			if strings.ContainsAny(strings.ToUpper(parts[i]), "BCDEGLMPRSTV09.,") || strings.Trim(f.fraction, "90") != "" || start == end {
				fail(t.at, "this format is not supported: use FM, 9, 0, the point and comma or D and G, S or MI, and text in double quotes")
			}
		}
		*outer = strings.Join(parts, "")
	}
	return f
}

func (c *compiler) formattedNumber(t, template *term) *term {
	f := c.numberTemplate(template)
	if t.typ == sdo.Real { // C rounds the binary value, and shows no more than 15 digits
		t = c.rowwise(sdo.Decimal, func(s *step) error {
			whole := len(strconv.FormatFloat(math.Abs(s.real(0)), 'f', 0, 64))
			s.out.AppendDecimal(strconv.AppendFloat(nil, s.real(0), 'f', max(0, min(len(f.fraction), 15-whole)), 64))
			return nil
		}, t)
	}
	rounded := c.onDecimals(roundingExactly(numeric.Nearest), c.cast(t, sdo.Decimal), constantInt(sdo.Integer, int64(len(f.fraction))))
	return c.rowwise(sdo.Text, func(s *step) error {
		if !sdo.IsFiniteDecimal(s.text(0)) {
			return s.giveText(s.text(0))
		}
		return s.giveAppended(f.appendTo(s.out.Bytes, s.text(0)), nil)
	}, rounded)
}

func (f numberTemplate) appendTo(dst, decimal []byte) []byte {
	negative, whole, fraction := sdo.SplitDecimal(decimal)
	if string(whole) == "0" && f.fraction != "" && f.whole != "" {
		whole = nil
	}
	if places := len(f.whole) - strings.Count(f.whole, ","); len(whole) > places {
		whole, fraction = bytes.Repeat([]byte("#"), places), bytes.Repeat([]byte("#"), len(fraction))
	}
	digits, firstZero := []byte(f.whole), strings.IndexByte(f.whole+"0", '0')
	first := len(digits)
	for i := len(digits) - 1; i >= 0 && (len(whole) > 0 || i >= firstZero); i-- {
		if first = i; digits[i] != ',' && len(whole) > 0 {
			digits[i], whole = whole[len(whole)-1], whole[:len(whole)-1]
		} else if digits[i] != ',' {
			digits[i] = '0'
		}
	}
	sign := " -"[truth(negative):][:1]
	if f.showsPlus && !negative {
		sign = "+"
	}
	dst = append(dst, f.before...)
	if f.unpadded {
		sign = strings.TrimSpace(sign)
		kept := max(len(bytes.TrimRight(fraction, "0")), strings.LastIndexByte(f.fraction, '0')+1)
		if fraction = fraction[:kept]; kept == 0 && first == len(digits) && first > 0 {
			digits = append(digits, '0')
		}
	} else {
		dst = append(dst, strings.Repeat(" ", first)...)
	}
	if !f.signLast {
		dst, sign = append(dst, sign...), ""
	}
	dst = append(dst, digits[first:]...)
	if f.hasPoint && f.fraction != "" {
		dst = append(append(dst, '.'), fraction...)
	}
	return append(append(dst, sign...), f.after...)
}
