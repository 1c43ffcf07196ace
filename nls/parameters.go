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

type parameter uint8

// The parameters. One that supplies defaults comes before those that take them.
const (
	nlsLanguage parameter = iota
	nlsTerritory
	nlsCharacterSet
	nlsDateLanguage
	nlsSort
	nlsCalendar
	nlsDateFormat
	nlsTimestampFormat
	nlsTimestampTZFormat
	nlsNumericCharacters
	nlsListSeparator
	nlsCurrency
	nlsISOCurrency
	nlsDualCurrency
	parameterCount
)

var parameterNames = [parameterCount]string{
	"NLS_LANGUAGE", "NLS_TERRITORY", "NLS_CHARACTERSET", "NLS_DATE_LANGUAGE", "NLS_SORT", "NLS_CALENDAR",
	"NLS_DATE_FORMAT", "NLS_TIMESTAMP_FORMAT", "NLS_TIMESTAMP_TZ_FORMAT", "NLS_NUMERIC_CHARACTERS",
	"NLS_LIST_SEPARATOR", "NLS_CURRENCY", "NLS_ISO_CURRENCY", "NLS_DUAL_CURRENCY",
}

// nlsLang sets language, territory and character set at once.
const nlsLang = "NLS_LANG"

// currencyWidth is the most characters that a currency symbol may have.
const currencyWidth = 10

// Parameters returns the names that can be set.
func Parameters() []string { return append([]string{nlsLang}, parameterNames[:]...) }

// An assignment gives a parameter a value that was checked.
type assignment struct {
	parameter parameter
	value     string
	source    Source
	via       string
}

// compareStrength orders assignments as they are applied. Within one source,
// a parameter that is named beats one that is implied.
func compareStrength(a, b assignment) int {
	return cmp.Or(cmp.Compare(a.source, b.source), cmp.Compare(a.parameter, b.parameter),
		cmp.Compare(min(len(b.via), 1), min(len(a.via), 1)))
}

func fullName(name string) string {
	return "NLS_" + strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(name)), "NLS_")
}

// SplitSetting splits NAME=VALUE. It gives the name in full, and takes single quotes off the value.
func SplitSetting(setting string) (name, value string, err error) {
	given, value, ok := strings.Cut(setting, "=")
	if name = fullName(given); !slices.Contains(Parameters(), name) {
		return "", "", fmt.Errorf("unknown NLS parameter %q: use one of %s", given, strings.Join(Parameters(), ", "))
	}
	if !ok {
		return "", "", fmt.Errorf("%s has no value: write %[1]s=VALUE", name)
	}
	if len(value) > 2 && value[0] == '\'' && value[len(value)-1] == '\'' {
		value = value[1 : len(value)-1]
	}
	return name, value, nil
}

// splitArgument turns a function's NLS argument into settings.
func splitArgument(argument string) (settings []string, err error) {
	allowed := []string{"NLS_DATE_LANGUAGE", "NLS_CALENDAR", "NLS_NUMERIC_CHARACTERS", "NLS_CURRENCY", "NLS_ISO_CURRENCY", "NLS_DUAL_CURRENCY", "NLS_SORT"}
	for rest := strings.TrimSpace(argument); rest != ""; rest = strings.TrimSpace(rest) {
		name, value, ok := strings.Cut(rest, "=")
		if !ok || !slices.Contains(allowed, fullName(name)) {
			return nil, fmt.Errorf("in the NLS argument %q, write NAME=VALUE with one of %s", argument, strings.Join(allowed, ", "))
		}
		if value = strings.TrimSpace(value); value != "" && (value[0] == '\'' || value[0] == '"') {
			if value, rest, ok = strings.Cut(value[1:], value[:1]); !ok {
				return nil, fmt.Errorf("the NLS argument %q has a quote that is not closed", argument)
			}
		} else {
			// A bare value may hold blanks, and ends before the next name.
			end := len(value)
			if before, _, more := strings.Cut(value, "="); more {
				end = strings.LastIndexFunc(strings.TrimSpace(before), unicode.IsSpace) + 1
			}
			value, rest = strings.TrimSpace(value[:end]), value[end:]
		}
		settings = append(settings, name+"="+value)
	}
	return settings, nil
}

// assignments checks one setting, and returns all that it stands for.
func assignments(name, value string, source Source) ([]assignment, error) {
	if name == nlsLang {
		return langAssignments(strings.TrimSpace(value), source)
	}
	p := parameter(slices.Index(parameterNames[:], name))
	checked, err := p.check(value)
	all := []assignment{{p, checked, source, ""}}
	if p == nlsLanguage && err == nil {
		if _, region, _ := findLanguage(value); region != "" {
			checked, err = nlsTerritory.check(region)
			all = append(all, assignment{nlsTerritory, checked, source, name})
		}
	}
	return all, err
}

// langAssignments reads language_territory.charset, where each part is optional.
func langAssignments(value string, source Source) ([]assignment, error) {
	locale, charset, _ := strings.Cut(value, ".")
	name, territory, _ := strings.Cut(locale, "_")
	found, region, err := findLanguage(cmp.Or(name, languages[0].name))
	if err != nil {
		return nil, err
	}
	if regional, _, err := findLanguage(locale); err == nil { // pt_PT is not just pt
		found = regional
	}
	if territory, err = nlsTerritory.check(cmp.Or(territory, region, found.region)); err != nil {
		return nil, err
	}
	all := []assignment{{nlsLanguage, found.name, source, nlsLang}, {nlsTerritory, territory, source, nlsLang}}
	if charset != "" {
		charset, err = nlsCharacterSet.check(charset)
		all = append(all, assignment{nlsCharacterSet, charset, source, nlsLang})
	}
	return all, err
}

// check returns the usual spelling of a value, or what is wrong with it.
func (p parameter) check(value string) (string, error) {
	switch p {
	case nlsLanguage, nlsDateLanguage:
		found, _, err := findLanguage(value)
		if err != nil {
			return "", err
		}
		return found.name, nil
	case nlsTerritory, nlsISOCurrency:
		found, err := findTerritory(value)
		if err != nil {
			return "", err
		}
		return found.name, nil
	case nlsCharacterSet:
		_, err := Charset(value)
		return strings.ToUpper(value), err
	case nlsSort:
		rule, err := findSort(value)
		if err != nil {
			return "", err
		}
		return rule.name, nil
	case nlsCalendar:
		found, err := findCalendar(value)
		if err != nil {
			return "", err
		}
		return found.name, nil
	case nlsDateFormat, nlsTimestampFormat, nlsTimestampTZFormat:
		if value == "" {
			return "", errors.New("give a date format model, such as YYYY-MM-DD")
		}
		// This calendar knows every element; the one in force may be set later.
		return value, (&DateFormat{locale: resolve(nil), calendar: &calendars[imperial]}).compile(value, false)
	case nlsNumericCharacters:
		if len(value) != 2 || value[0] == value[1] || !isMark(value[0]) || !isMark(value[1]) {
			return "", fmt.Errorf(`%q is not a decimal mark and then a group mark, such as ",." or ". ": `+
				"they must be different ASCII characters, and neither a digit nor one of + - < >", value)
		}
	case nlsListSeparator:
		if value != "\t" && (len(value) != 1 || !isMark(value[0]) || isAlphanumeric(rune(value[0])) || value == `"`) {
			return "", fmt.Errorf("%q cannot separate fields: use one ASCII mark, such as , ; | or a tab", value)
		}
	default:
		if n := utf8.RuneCountInString(value); n == 0 || n > currencyWidth {
			return "", fmt.Errorf("%q is not a currency symbol of 1 to %d characters", value, currencyWidth)
		}
	}
	return value, nil
}

func isMark(c byte) bool {
	return c >= ' ' && c <= '~' && strings.IndexByte("0123456789+-<>", c) < 0
}

// resolve applies assignments in order. Setting the language or the territory
// resets all that it decides, also where a weaker source had set it.
func resolve(given []assignment) *Locale {
	l := &Locale{language: &languages[0]}
	for _, a := range given {
		if a.parameter == nlsLanguage {
			l.language, _, _ = findLanguage(a.value)
		}
	}
	defaults := []assignment{
		{parameter: nlsLanguage, value: languages[0].name}, {parameter: nlsTerritory, value: territories[0].name},
		{parameter: nlsCharacterSet, value: "AL32UTF8"}, {parameter: nlsCalendar, value: calendars[gregorian].name},
	}
	for _, a := range append(defaults, given...) {
		l.apply(a)
	}
	if model := &l.settings[nlsDateFormat]; l.calendar.model != "" && !l.isSet(nlsDateFormat) {
		*model = Setting{model.Name, l.calendar.model, l.settings[nlsCalendar].Source, parameterNames[nlsCalendar]}
	}
	l.dateLanguage, _, _ = findLanguage(l.settings[nlsDateLanguage].Value)
	l.sort, _ = findSort(l.settings[nlsSort].Value)
	return l
}

func (l *Locale) apply(a assignment) {
	name := parameterNames[a.parameter]
	l.settings[a.parameter] = Setting{name, a.value, a.source, a.via}
	derive := func(p parameter, value string) { l.settings[p] = Setting{parameterNames[p], value, a.source, name} }
	switch a.parameter {
	case nlsLanguage:
		found, _, _ := findLanguage(a.value)
		derive(nlsDateLanguage, found.name)
		derive(nlsSort, found.sort)
	case nlsTerritory:
		t, _ := findTerritory(a.value)
		t = t.spokenIn(l.language)
		l.territory = t
		derive(nlsDateFormat, t.date)
		derive(nlsTimestampFormat, t.timestamp())
		derive(nlsTimestampTZFormat, t.timestamp()+" TZR")
		derive(nlsNumericCharacters, t.marks)
		derive(nlsListSeparator, t.listSeparator(t.marks[0]))
		derive(nlsCurrency, t.currency)
		derive(nlsISOCurrency, t.name)
		derive(nlsDualCurrency, t.currency)
	case nlsCalendar:
		l.calendar, _ = findCalendar(a.value)
	case nlsNumericCharacters:
		if !l.isSet(nlsListSeparator) || l.ListSeparator() == a.value[0] {
			derive(nlsListSeparator, l.territory.listSeparator(a.value[0]))
		}
	}
}
