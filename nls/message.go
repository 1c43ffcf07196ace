package nls

import (
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"cartouche/internal/option"

	"golang.org/x/text/feature/plural"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"golang.org/x/text/message/catalog"
)

// Message is a text that the catalogue has in several languages.
type Message uint8

// messageLanguages gives the order of the translations in the catalogue.
var messageLanguages = [...]string{"en", "de", "fr", "es", "ja"}

// catalog returns a catalogue of one translation of the message, with its options spelt.
func (m Message) catalog(base string, spelling option.Spelling) catalog.Catalog {
	text := spelling.Format(translations[m][slices.Index(messageLanguages[:], base)])
	var compiled catalog.Message = catalog.String(text)
	if one, other, varies := strings.Cut(text, "|"); varies {
		compiled = plural.Selectf(1, "", plural.One, one, plural.Other, other)
	}
	builder := catalog.NewBuilder()
	if err := builder.Set(language.Make(base), m.key(), compiled); err != nil {
		panic(err) // a fault in translations, which the tests would show
	}
	return builder
}

func (m Message) key() string { return strconv.Itoa(int(m)) }

// Sprintf returns a message in the user's language, or else in English. An int or
// int64 is a count, and is grouped; an error is translated as by ErrorText.
func (l *Locale) Sprintf(m Message, args ...any) string {
	return l.sprintf(l.printer(option.Flag), m, args)
}

func (l *Locale) sprintf(p option.Printer, m Message, args []any) string {
	base := l.ForPeople().language.base()
	if !slices.Contains(messageLanguages[:], base) {
		base = messageLanguages[0]
	}
	args = p.Args(args)
	for i, arg := range args {
		switch v := arg.(type) {
		case int:
			args[i] = count{int64(v), l}
		case int64:
			args[i] = count{v, l}
		case error:
			args[i] = v.Error()
		}
	}
	return message.NewPrinter(language.Make(base), message.Catalog(m.catalog(base, p.Spelling))).Sprintf(m.key(), args...)
}

// A count chooses a plural form, and prints with the locale's marks.
type count struct {
	n      int64
	locale *Locale
}

func (c count) String() string { return string(c.locale.AppendCount(nil, c.n)) }

func (c count) PluralForm(tag language.Tag, _ int) (plural.Form, int) {
	n := int(min(max(c.n, -c.n), 1000)) // in these languages, all large numbers are alike
	return plural.Cardinal.MatchPlural(tag, n, 0, 0, 0, 0), n
}

// Error is an error that can be told in the user's language.
type Error struct {
	Message Message
	Args    []any
}

// Errorf returns an *Error. Arguments that are errors are wrapped.
func Errorf(m Message, args ...any) error { return &Error{m, args} }

// Error returns the English text.
func (e *Error) Error() string { return Default().Sprintf(e.Message, e.Args...) }

// TextFor returns the English text for a reader who spells options in another way.
func (e *Error) TextFor(p option.Printer) string { return Default().sprintf(p, e.Message, e.Args) }

// Unwrap returns the arguments that are errors.
func (e *Error) Unwrap() (wrapped []error) {
	for _, arg := range e.Args {
		if err, ok := arg.(error); ok {
			wrapped = append(wrapped, err)
		}
	}
	return wrapped
}

// Is makes FileNotFound an fs.ErrNotExist.
func (e *Error) Is(target error) bool { return e.Message == FileNotFound && target == fs.ErrNotExist }

// HasMessage reports whether err is, or wraps, an *Error with that message.
func HasMessage(err error, m Message) bool {
	if e, ok := err.(*Error); ok && e.Message == m {
		return true
	}
	return slices.ContainsFunc(causes(err), func(cause error) bool { return HasMessage(cause, m) })
}

// ErrorText returns an error's text with every *Error in it translated, however
// deeply wrapped. The operating system's error for a missing file becomes
// FileNotFound. Other text stays as it is.
func (l *Locale) ErrorText(err error) string { return l.SpeltText(err, option.Flag) }

// SpeltText is ErrorText for a reader who does not spell options as flags.
func (l *Locale) SpeltText(err error, spelling option.Spelling) string {
	return l.printer(spelling).Text(err)
}

func (l *Locale) printer(spelling option.Spelling) option.Printer {
	return option.Printer{Spelling: spelling, Translate: func(err error, p option.Printer) (string, bool) {
		if e, ok := err.(*Error); ok {
			return l.sprintf(p, e.Message, e.Args), true
		}
		if e, ok := err.(*fs.PathError); ok && errors.Is(e, fs.ErrNotExist) {
			return l.sprintf(p, FileNotFound, []any{e.Path}), true
		}
		return "", false
	}}
}

func causes(err error) []error {
	if many, ok := err.(interface{ Unwrap() []error }); ok {
		return many.Unwrap()
	}
	if one := errors.Unwrap(err); one != nil {
		return []error{one}
	}
	return nil
}
