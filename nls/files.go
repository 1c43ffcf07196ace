package nls

import (
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// Conventions are what explicit settings say about text files. What they leave
// open is zero.
type Conventions struct {
	Charset   string // empty for UTF-8 too
	Decimal   byte
	Separator byte
	DateOrder string // "dmy" or "mdy"
}

// Conventions returns those of l, which may be nil.
func (l *Locale) Conventions() (c Conventions) {
	if l == nil || !l.IsExplicit() {
		return c
	}
	explicit := func(p parameter) bool { return l.settings[p].Source > FromAmbient }
	if charset, _ := Charset(l.settings[nlsCharacterSet].Value); charset != unicode.UTF8 {
		c.Charset = l.settings[nlsCharacterSet].Value
	}
	if explicit(nlsNumericCharacters) {
		c.Decimal = l.DecimalMark()
	}
	if explicit(nlsListSeparator) {
		c.Separator = l.ListSeparator()
	}
	model := l.territory.shortDate
	if l.isSet(nlsDateFormat) {
		model = strings.ReplaceAll(strings.ToUpper(l.settings[nlsDateFormat].Value), "DS", model)
	} else if !explicit(nlsTerritory) {
		return c
	}
	first := func(elements ...string) int {
		at := len(model)
		for _, element := range elements {
			if i := strings.Index(model, element); i >= 0 {
				at = min(at, i)
			}
		}
		return at
	}
	switch day, month, year := first("DD"), first("MM", "MON"), first("YY", "RR"); {
	case day < month && month < year:
		c.DateOrder = "dmy"
	case month < day && day < year:
		c.DateOrder = "mdy"
	}
	return c
}
