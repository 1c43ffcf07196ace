package nls

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// ToChar is TO_CHAR of one value, given as a decimal number or an ISO 8601 date
// or time. With no model, a time with a zone takes NLS_TIMESTAMP_TZ_FORMAT, one
// with a fraction NLS_TIMESTAMP_FORMAT, and any other NLS_DATE_FORMAT. For many
// values, compile a NumberFormat or DateFormat once.
func (l *Locale) ToChar(value, model string) (string, error) {
	if parseNumber(new(number), value, '.') {
		f, err := l.NumberFormat(model)
		if err != nil {
			return "", err
		}
		text, err := f.AppendDecimal(nil, value)
		return string(text), err
	}
	for _, layout := range [...]string{time.DateOnly, "2006-01-02T15:04:05", "2006-01-02T15:04", time.RFC3339, "2006-01-02T15:04Z07:00"} {
		if at, err := time.ParseInLocation(layout, strings.Replace(value, " ", "T", 1), time.UTC); err == nil {
			_, fraction, _ := strings.Cut(value, ".")
			precision := len(fraction) - len(strings.TrimLeft(fraction, "0123456789"))
			return l.timeToChar(at, model, layout, min(precision, 9))
		}
	}
	return "", fmt.Errorf("%.80q is neither a number such as -1234.5 nor a date such as 2015-01-31 or 2015-01-31T17:45:00", value)
}

func (l *Locale) timeToChar(at time.Time, model, layout string, precision int) (string, error) {
	zoned := strings.Contains(layout, "Z")
	if zoned {
		model = cmp.Or(model, l.settings[nlsTimestampTZFormat].Value)
	} else if precision > 0 {
		model = cmp.Or(model, l.settings[nlsTimestampFormat].Value)
	}
	f, err := l.DateFormat(model)
	if err != nil {
		return "", err
	}
	if f.HasZone() && !zoned {
		return "", fmt.Errorf("date format %q needs a time with a zone, such as 2015-01-31T17:45:00+01:00", f.model)
	}
	if f.has(fractionField, fractionField) && layout == time.DateOnly {
		return "", fmt.Errorf("date format %q needs a time, such as 2015-01-31T17:45:00.25", f.model)
	}
	f.precision = cmp.Or(precision, f.precision)
	text, err := f.Append(nil, at)
	return string(text), err
}

// ToNumber is TO_NUMBER of one text. It returns an exact decimal, such as "-0.45".
func (l *Locale) ToNumber(text, model string) (string, error) {
	f, err := l.NumberFormat(model)
	if err != nil {
		return "", err
	}
	return f.Parse(text)
}

// ToDate is TO_DATE of one text.
func (l *Locale) ToDate(text, model string) (time.Time, error) {
	f, err := l.DateFormat(model)
	if err != nil {
		return time.Time{}, err
	}
	return f.Parse(text)
}
