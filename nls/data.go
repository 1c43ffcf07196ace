package nls

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"
)

//go:generate go run ./internal/gen

// languageData is what a language decides. Lists are joined by bars.
type languageData struct {
	name, tag, region, sort string
	months, shortMonths     string
	inflectedMonths         string // as they stand in a whole date
	days, shortDays         string // from Sunday
	meridians               string // AM, PM
	epochs                  string // BC, AD
}

// territoryData is what a territory decides. A territory's first row is its
// usual one, and any other is for the speakers of that row's language.
type territoryData struct {
	name, region, language         string
	marks, currency, isoCurrency   string
	date                           string
	shortDate, longDate, shortTime string // the models that DS, DL and TS stand for
	firstDay                       time.Weekday
	units                          string // "metric", "US" or "UK"
	lakhs                          bool   // digits above the thousands are grouped in twos
}

func (d *languageData) base() string {
	base, _, _ := strings.Cut(d.tag, "-")
	return base
}

// Languages returns the names that NLS_LANGUAGE takes.
func Languages() []string {
	names := make([]string, len(languages))
	for i := range languages {
		names[i] = languages[i].name
	}
	slices.Sort(names)
	return names
}

// Territories returns the names that NLS_TERRITORY takes.
func Territories() []string {
	names := make([]string, len(territories))
	for i := range territories {
		names[i] = territories[i].name
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// oracleName spells a name as the tables do.
func oracleName(name string) string {
	return strings.Join(strings.Fields(strings.ToUpper(strings.ReplaceAll(name, "_", " "))), " ")
}

// findLanguage takes Oracle's name or a BCP 47 tag. It also returns the region
// that a tag spells out, if it is a country.
func findLanguage(name string) (found *languageData, region string, err error) {
	oracle := oracleName(name)
	for i := range languages {
		if languages[i].name == oracle {
			return &languages[i], "", nil
		}
	}
	if tag, err := language.Parse(name); err == nil {
		if found = closestLanguage(tag); found != nil {
			if _, _, r := tag.Raw(); r.IsCountry() {
				region = r.String()
			}
			return found, region, nil
		}
	}
	return nil, "", fmt.Errorf("unknown language %q: use a tag such as de-CH, or one of %s", name, strings.Join(Languages(), ", "))
}

func closestLanguage(tag language.Tag) *languageData {
	b, _, _ := tag.Raw()
	script, _ := tag.Script()
	r, _ := tag.Region()
	base, region := b.String(), r.String()
	nearest := ""
	switch {
	case base == "no" || base == "nn":
		base = "nb"
	case base == "en" && region != "US" && region != "CA" && region != "PH":
		nearest = "en-GB"
	case base == "pt" && region != "BR":
		nearest = "pt-PT"
	case base == "es" && region != "ES":
		nearest = "es-419"
	}
	for _, wanted := range [...]string{base + "-" + script.String(), base + "-" + region, nearest, base} {
		for i := range languages {
			if languages[i].tag == wanted {
				return &languages[i]
			}
		}
	}
	return nil
}

// findTerritory takes Oracle's name, a country's code or a BCP 47 tag with one.
func findTerritory(name string) (*territoryData, error) {
	oracle := oracleName(name)
	switch oracle {
	case "CIS":
		oracle = "RU"
	case "NETHERLANDS":
		oracle = "NL"
	case "UNITED STATES":
		oracle = "US"
	}
	for i := range territories {
		if t := &territories[i]; t.name == oracle || t.region == oracle {
			return t, nil
		}
	}
	if tag, err := language.Parse(name); err == nil {
		if _, _, region := tag.Raw(); region.IsCountry() {
			return findTerritory(region.String())
		}
	}
	return nil, fmt.Errorf("unknown territory %q: use a code such as CH, or one of %s", name, strings.Join(Territories(), ", "))
}

// spokenIn returns the territory's row for the speakers of a language.
func (t *territoryData) spokenIn(d *languageData) *territoryData {
	for i := range territories {
		if row := &territories[i]; row.region == t.region && row.language == d.base() {
			return row
		}
	}
	return t
}

func (t *territoryData) timestamp() string {
	switch t.region {
	case "US":
		return t.date + " HH.MI.SSXFF AM"
	case "GB":
		return t.date + " HH24.MI.SSXFF"
	}
	return t.date + " HH24:MI:SSXFF"
}

// listSeparator returns what spreadsheets expect between fields beside a decimal mark.
func (t *territoryData) listSeparator(decimal byte) string {
	if decimal == ',' || t.region == "CH" {
		return ";"
	}
	return ","
}
