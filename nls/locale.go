// Package nls is Oracle's National Language Support: parameters in layers, number
// and date format models, letter case, linguistic sorts, calendars, character
// sets and translated messages.
//
// Start from Default, add layers of settings, and compile the formats that you
// need. A Locale and everything compiled from it is safe for concurrent use.
package nls

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/language"
)

// Source says where a setting came from. A later one is stronger.
type Source uint8

// The sources, from the weakest.
const (
	FromDefault     Source = iota
	FromAmbient            // LC_ALL, LANG or Accept-Language; counts only in ForPeople
	FromStore              // the store's defaults
	FromEnvironment        // NLS_ variables
	FromFlag               // the command line
	FromRequest            // a request's parameters
	FromArgument           // a function's own argument
)

func (s Source) String() string {
	return [...]string{"default", "system locale", "store", "environment", "--nls", "request", "argument"}[s]
}

// MarshalText returns the source's name.
func (s Source) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// Setting is the value of one parameter, and where it came from.
type Setting struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Source Source `json:"source"`
	// Via names the parameter that supplied the value, if it was another.
	Via string `json:"via,omitempty"`
}

// Locale is a full set of parameters. It never changes: the With methods return
// a new one, and may be called in any order.
type Locale struct {
	given    []assignment // weakest first
	settings [parameterCount]Setting
	clock    func() time.Time

	language, dateLanguage *languageData
	territory              *territoryData
	calendar               *calendar
	sort                   *sortRule
	people                 func() *Locale
}

// Default returns AMERICAN_AMERICA with nothing set.
func Default() *Locale { return defaultLocale() }

var defaultLocale = sync.OnceValue(func() *Locale { return newLocale(nil, time.Now) })

func newLocale(given []assignment, clock func() time.Time) *Locale {
	slices.SortStableFunc(given, compareStrength)
	isAmbient := func(a assignment) bool { return a.source == FromAmbient }
	l := resolve(slices.DeleteFunc(slices.Clone(given), isAmbient))
	l.given, l.clock, l.people = given, clock, func() *Locale { return l }
	if slices.ContainsFunc(given, isAmbient) {
		l.people = sync.OnceValue(func() *Locale {
			p := resolve(given)
			p.given, p.clock, p.people = given, clock, l.people
			return p
		})
	}
	return l
}

// With adds settings of the form NAME=VALUE. A name may be in any letter case,
// with or without NLS_. A wrong name or value is refused with the valid ones.
func (l *Locale) With(source Source, settings ...string) (*Locale, error) {
	if len(settings) == 0 {
		return l, nil
	}
	given := slices.Clone(l.given)
	for _, setting := range settings {
		name, value, err := SplitSetting(setting)
		if err != nil {
			return nil, err
		}
		added, err := assignments(name, value, source)
		if err != nil {
			return nil, fmt.Errorf("%s (%s): %w", name, source, err)
		}
		given = append(given, added...)
	}
	next := newLocale(given, l.clock)
	if separator := next.ListSeparator(); separator == next.DecimalMark() {
		return nil, fmt.Errorf("NLS_LIST_SEPARATOR %q is also the decimal mark: choose another, such as ; or |", separator)
	}
	return next, nil
}

// WithEnvironment adds the NLS_ variables and, as the ambient locale, LC_ALL or
// else LANG. Pass os.Getenv. An ambient locale that is unknown is ignored.
func (l *Locale) WithEnvironment(getenv func(string) string) (*Locale, error) {
	for _, variable := range [...]string{"LC_ALL", "LANG"} {
		if value := getenv(variable); value != "" {
			if end := strings.IndexAny(value, ".@"); end >= 0 {
				value = value[:end]
			}
			if value != "C" && value != "POSIX" {
				l = l.withAmbient(variable, value)
			}
			break
		}
	}
	var settings []string
	for _, name := range Parameters() {
		if value := getenv(name); value != "" {
			settings = append(settings, name+"="+value)
		}
	}
	return l.With(FromEnvironment, settings...)
}

// WithAcceptLanguage takes as the ambient locale the most wanted language of an
// HTTP Accept-Language header that is known. A faulty header is ignored.
func (l *Locale) WithAcceptLanguage(header string) *Locale {
	const longest = 256 // parsing takes more than linear time
	tags, _, _ := language.ParseAcceptLanguage(header[:min(len(header), longest)])
	for _, tag := range tags {
		if next := l.withAmbient("Accept-Language", tag.String()); next != l {
			return next
		}
	}
	return l
}

func (l *Locale) withAmbient(via, tag string) *Locale {
	found, region, err := findLanguage(tag)
	if err != nil {
		return l
	}
	territory, err := findTerritory(region)
	if err != nil {
		territory, _ = findTerritory(found.region)
	}
	return newLocale(append(slices.Clone(l.given),
		assignment{nlsLanguage, found.name, FromAmbient, via},
		assignment{nlsTerritory, territory.name, FromAmbient, via},
		assignment{nlsSort, found.tag, FromAmbient, via}), l.clock)
}

// WithArgument adds the NLS argument of a function, such as
// "NLS_NUMERIC_CHARACTERS = ',.' NLS_CURRENCY = Kr". As in Oracle it can set the
// date language, calendar, numeric characters, currencies and sort.
func (l *Locale) WithArgument(argument string) (*Locale, error) {
	settings, err := splitArgument(argument)
	if err != nil {
		return nil, err
	}
	return l.With(FromArgument, settings...)
}

// WithClock sets the clock from which TO_DATE takes the century, year and month
// that a text leaves out.
func (l *Locale) WithClock(now func() time.Time) *Locale {
	return newLocale(slices.Clone(l.given), now)
}

// ForPeople returns the locale in which the ambient one counts, beneath every
// explicit setting. Messages, units and DisplayFormatter use it by themselves.
// Nothing else does, so that a script gives the same result on every machine.
func (l *Locale) ForPeople() *Locale { return l.people() }

// SortingForPeople returns l with the sort of ForPeople, and nothing else of it.
func (l *Locale) SortingForPeople() *Locale {
	sorting, people := *l, l.ForPeople()
	sorting.sort, sorting.settings[nlsSort] = people.sort, people.settings[nlsSort]
	return &sorting
}

// IsExplicit reports whether any parameter was set by a source above the ambient.
func (l *Locale) IsExplicit() bool {
	return len(l.given) > 0 && l.given[len(l.given)-1].source > FromAmbient
}

// Settings returns every parameter.
func (l *Locale) Settings() []Setting { return slices.Clone(l.settings[:]) }

// Get returns a parameter's value, or "" if there is no such parameter.
func (l *Locale) Get(name string) string {
	if p := slices.Index(parameterNames[:], fullName(name)); p >= 0 {
		return l.settings[p].Value
	}
	return ""
}

// DecimalMark returns the character before a fraction.
func (l *Locale) DecimalMark() byte { return l.settings[nlsNumericCharacters].Value[0] }

// GroupMark returns the character between groups of digits.
func (l *Locale) GroupMark() byte { return l.settings[nlsNumericCharacters].Value[1] }

// ListSeparator returns the character between the fields of a CSV file.
func (l *Locale) ListSeparator() byte { return l.settings[nlsListSeparator].Value[0] }

// isSet reports whether the parameter was given itself, and not derived.
func (l *Locale) isSet(p parameter) bool {
	return l.settings[p].Source > FromAmbient && l.settings[p].Via == ""
}
