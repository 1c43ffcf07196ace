package nls

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxDateModel is the most bytes in a date format model.
const maxDateModel = 512

// A field is what an element of a date model shows.
type field uint8

const (
	punctuation field = iota
	quoted
	yearField
	roundedYear // RR
	commaYear
	monthField
	dayField
	yearDay
	julianField
	weekday
	eraField
	epochField // BC or AD
	// From here to zoneAbbreviation, a text may end before the element.
	hour12
	hour24
	minuteField
	secondField
	daySecond
	fractionField
	radix
	meridian
	zoneHour
	zoneMinute
	zoneRegion
	zoneAbbreviation
	// From here on, an element cannot be parsed.
	spelledYear
	century
	isoYear
	isoWeek
	quarter
	yearWeek
	monthWeek
)

// keyword is an element as a model spells it. It has a width if it is a number.
type keyword struct {
	text  string
	field field
	width int
}

// keywords lists each before any that is its prefix.
var keywords = [...]keyword{
	{"SYYYY", yearField, 4}, {"SYEAR", spelledYear, 0}, {"SCC", century, 2}, {"SSSSS", daySecond, 5}, {"SS", secondField, 2},
	{"Y,YYY", commaYear, 4}, {"YYYY", yearField, 4}, {"YYY", yearField, 3}, {"YY", yearField, 2}, {"YEAR", spelledYear, 0},
	{"Y", yearField, 1}, {"RRRR", roundedYear, 4}, {"RR", roundedYear, 2}, {"RM", monthField, 0}, {"CC", century, 2},
	{"IYYY", isoYear, 4}, {"IYY", isoYear, 3}, {"IY", isoYear, 2}, {"IW", isoWeek, 2}, {"I", isoYear, 1},
	{"MONTH", monthField, 0}, {"MON", monthField, 0}, {"MM", monthField, 2}, {"MI", minuteField, 2}, {"Q", quarter, 1},
	{"WW", yearWeek, 2}, {"W", monthWeek, 1}, {"J", julianField, 7},
	{"DDD", yearDay, 3}, {"DD", dayField, 2}, {"DAY", weekday, 0}, {"DY", weekday, 0}, {"D", weekday, 1},
	{"HH24", hour24, 2}, {"HH12", hour12, 2}, {"HH", hour12, 2}, {"FF", fractionField, 0}, {"X", radix, 0},
	{"AM", meridian, 0}, {"PM", meridian, 0}, {"A.M.", meridian, 0}, {"P.M.", meridian, 0},
	{"AD", epochField, 0}, {"BC", epochField, 0}, {"A.D.", epochField, 0}, {"B.C.", epochField, 0},
	{"EE", eraField, 0}, {"E", eraField, 0},
	{"TZH", zoneHour, 0}, {"TZM", zoneMinute, 0}, {"TZR", zoneRegion, 0}, {"TZD", zoneAbbreviation, 0},
}

// An element is one compiled part of a date model.
type element struct {
	keyword
	letters          letterCase
	fill, exact      bool // no FM; FX
	signed           bool
	spelled, ordinal bool     // SP; TH
	names            []string // by value, cased and filled
	spellings        []spelling
}

// A spelling is a name that parsing accepts for a value.
type spelling struct {
	text  string
	value int
}

// DateFormat is a compiled date format model, for TO_CHAR and TO_DATE.
type DateFormat struct {
	model       string
	locale      *Locale
	calendar    *calendar
	elements    []element
	precision   int   // of a bare FF
	fill, exact bool  // the modes, while compiling
	unparsable  error // why TO_DATE cannot use the model
}

// DateFormat compiles a date format model. The empty model is NLS_DATE_FORMAT.
func (l *Locale) DateFormat(model string) (*DateFormat, error) {
	model = cmp.Or(model, l.settings[nlsDateFormat].Value)
	f := &DateFormat{model: model, locale: l, calendar: l.calendar, precision: 6, fill: true}
	if err := f.compile(model, false); err != nil {
		return nil, err
	}
	f.unparsable = f.checkParsable()
	return f, nil
}

// HasTime reports whether the model has a time of day or a zone.
func (f *DateFormat) HasTime() bool { return f.has(hour12, zoneAbbreviation) }

// HasZone reports whether the model has a time zone.
func (f *DateFormat) HasZone() bool { return f.has(zoneHour, zoneAbbreviation) }

func (f *DateFormat) has(first, last field) bool {
	return slices.ContainsFunc(f.elements, func(e element) bool { return e.field >= first && e.field <= last })
}

// compile adds a model's elements. In prose, as DL is, names keep their own case.
func (f *DateFormat) compile(model string, prose bool) (err error) {
	if len(model) > maxDateModel {
		return fmt.Errorf("date format %.40q is longer than %d bytes", model, maxDateModel)
	}
	for rest := model; rest != ""; {
		if rest, err = f.compileNext(rest, prose); err != nil {
			return fmt.Errorf("date format %q: %w", model, err)
		}
	}
	return nil
}

func (f *DateFormat) compileNext(model string, prose bool) (rest string, err error) {
	r, size := utf8.DecodeRuneInString(model)
	t := f.locale.territory
	switch {
	case r == '"':
		text, rest, closed := strings.Cut(model[1:], `"`)
		if !closed {
			return "", errors.New("a quote is not closed")
		}
		f.addText(quoted, text)
		return rest, nil
	case r >= utf8.RuneSelf && isWordRune(r):
		f.addText(quoted, model[:size])
		return model[size:], nil
	case !isAlphanumeric(r):
		f.addText(punctuation, model[:size])
		return model[size:], nil
	case hasPrefixFold(model, "FM"):
		f.fill = !f.fill
	case hasPrefixFold(model, "FX"):
		f.exact = !f.exact
	case hasPrefixFold(model, "DS") && !hasPrefixFold(model, "DSP"):
		err = f.expand(t.shortDate)
	case hasPrefixFold(model, "DL"):
		err = f.expand(t.longDate)
	case hasPrefixFold(model, "TS"):
		err = f.expand(t.shortTime)
	default:
		return f.addKeyword(model, prose)
	}
	return model[2:], err
}

// expand adds one of the territory's models, which has an FM mode of its own.
func (f *DateFormat) expand(model string) error {
	defer func(fill bool) { f.fill = fill }(f.fill)
	f.fill = true
	return f.compile(model, true)
}

func (f *DateFormat) addText(kind field, text string) {
	if n := len(f.elements); n > 0 && f.elements[n-1].field == kind && f.elements[n-1].exact == f.exact {
		f.elements[n-1].text += text
		return
	}
	f.elements = append(f.elements, element{keyword: keyword{text: text, field: kind}, exact: f.exact})
}

func (f *DateFormat) addKeyword(model string, prose bool) (rest string, err error) {
	i := slices.IndexFunc(keywords[:], func(k keyword) bool { return hasPrefixFold(model, k.text) })
	if i < 0 {
		return "", fmt.Errorf("%q is not an element such as YYYY, MM, MON, DD, DY, HH24, MI or SS: put plain text in double quotes", model)
	}
	e := element{keyword: keywords[i], fill: f.fill, exact: f.exact}
	e.signed = e.text[0] == 'S' && e.text[1] != 'S' || e.field == zoneHour || e.field == zoneRegion
	rest = model[len(e.text):]
	for e.width > 0 {
		if !e.spelled && hasPrefixFold(rest, "SP") {
			e.spelled = true
		} else if !e.ordinal && hasPrefixFold(rest, "TH") {
			e.ordinal = true
		} else {
			break
		}
		rest = rest[2:]
	}
	e.letters = caseOf(model[:len(model)-len(rest)])
	if prose {
		e.letters = asWritten
	}
	switch {
	case e.field == fractionField && rest != "" && isDigit(rest[0]) && rest[0] != '0':
		e.width, rest = int(rest[0]-'0'), rest[1:]
	case e.field == eraField && f.calendar.eras == "":
		return "", errors.New("the eras E and EE need the calendar JAPANESE IMPERIAL, ROC OFFICIAL or THAI BUDDHA")
	default:
		f.addNames(&e, prose)
	}
	f.elements = append(f.elements, e)
	return rest, nil
}

// caseOf returns the case that the first two letters of an element ask for.
func caseOf(written string) letterCase {
	letters := strings.NewReplacer(".", "", ",", "").Replace(written)
	switch {
	case letters[0] >= 'a':
		return lowerCase
	case len(letters) > 1 && letters[1] >= 'a':
		return capitalized
	}
	return upperCase
}

// nameLists returns the names that an element prints, and others that it reads.
func (f *DateFormat) nameLists(e *element, prose bool) (printed string, others []string) {
	d, c := f.locale.dateLanguage, f.calendar
	switch e.field {
	case monthField:
		all := []string{cmp.Or(c.months, d.months), cmp.Or(c.shortMonths, d.shortMonths), cmp.Or(c.months, d.inflectedMonths)}
		switch {
		case e.text == "RM":
			return "I|II|III|IV|V|VI|VII|VIII|IX|X|XI|XII", nil
		case e.text == "MM":
			return "", all
		case e.text == "MON":
			return all[1], all
		case prose:
			return all[2], all
		}
		return all[0], all
	case weekday:
		if e.text == "DAY" {
			return d.days, []string{d.shortDays}
		} else if e.text == "DY" {
			return d.shortDays, []string{d.days}
		}
	case eraField:
		if e.text == "E" {
			return c.shortEras, []string{c.eras}
		}
		return c.eras, []string{c.shortEras}
	case meridian:
		return dotted(e, d.meridians, "AM|PM", "A.M.|P.M.")
	case epochField:
		return dotted(e, d.epochs, "BC|AD", "B.C.|A.D.")
	}
	return "", nil
}

// dotted chooses between the two English spellings. Other languages have one.
func dotted(e *element, local, plain, withDots string) (printed string, others []string) {
	if local == plain && strings.Contains(e.text, ".") {
		local = withDots
	}
	return local, []string{plain, withDots}
}

func (f *DateFormat) addNames(e *element, prose bool) {
	printed, others := f.nameLists(e, prose)
	rules := casingOf(f.locale.dateLanguage.base()) & dottedI
	if e.text == "RM" || f.calendar.months != "" && e.field == monthField {
		rules = 0
	}
	if printed != "" {
		longest := 0
		for name := range strings.SplitSeq(printed, "|") {
			e.names = append(e.names, string(rules.append(nil, []byte(name), e.letters)))
			longest = max(longest, utf8.RuneCountInString(name))
		}
		for i, name := range e.names {
			if e.fill && (e.field == monthField || e.field == weekday) {
				e.names[i] += strings.Repeat(" ", longest-utf8.RuneCountInString(name))
			}
		}
	}
	if e.exact {
		others = nil
		for value, name := range e.names {
			e.spellings = append(e.spellings, spelling{name, value})
		}
	}
	for _, list := range append(others, printed) {
		for value, name := range strings.Split(list, "|") {
			if name != "" && !e.exact {
				e.spellings = append(e.spellings, spelling{name, value}, spelling{strings.TrimSuffix(name, "."), value},
					spelling{string(rules.append(nil, []byte(name), upperCase)), value})
			}
		}
	}
}

// hasPrefixFold is strings.HasPrefix for an ASCII prefix in any letter case.
func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}

func isWordRune(r rune) bool {
	if r < utf8.RuneSelf {
		return isAlphanumeric(r)
	}
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}
