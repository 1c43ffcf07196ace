package expr

import (
	"time"

	"cartouche/nls"
	"cartouche/sdo"
)

// Format models and NLS arguments are literals, so that each is compiled once.
func localeFunctions() []function {
	return []function{
		{"to_char", "a|tt", toChar},
		{"to_number", "a|tt", toNumber},
		{"to_date", "a|tt", toTime(false)},
		{"to_timestamp,to_timestamp_tz", "a|tt", toTime(true)},
		{"nls_upper", "t|t", localText(sdo.Text, (*nls.Locale).AppendUpper)},
		{"nls_lower", "t|t", localText(sdo.Text, (*nls.Locale).AppendLower)},
		{"nls_initcap", "t|t", localText(sdo.Text, (*nls.Locale).AppendInitcap)},
		{"nlssort", "t|t", localText(sdo.Binary, (*nls.Locale).AppendSortKey)},
	}
}

// locale returns the scope's locale, changed by argument k if there is one.
func (c *compiler) locale(args []*term, k int) *nls.Locale {
	if k >= len(args) {
		return c.NLS
	}
	locale, err := c.NLS.WithArgument(c.literal(args[k], "the NLS argument"))
	check(args[k].at, err)
	return locale
}

// format compiles the model in the second argument, or else the default one.
func format[F any](c *compiler, args []*term, model string, compile func(*nls.Locale, string) (F, error)) F {
	at := c.at
	if len(args) > 1 {
		at, model = args[1].at, c.literal(args[1], "the format")
	}
	f, err := compile(c.locale(args, 2), model)
	check(at, err)
	return f
}

func toChar(c *compiler, args []*term) *term {
	value := args[0]
	if value.typ.IsTime() {
		model := ""
		if value.typ == sdo.Instant {
			model = c.NLS.Get("NLS_TIMESTAMP_TZ_FORMAT")
		}
		f := format(c, args, model, (*nls.Locale).DateFormat)
		return c.rowwise(sdo.Text, orEndless(func(s *step) error { return s.giveAppended(f.Append(s.out.Bytes, s.time(0))) }), value)
	}
	if len(args) == 1 && !value.typ.IsNumber() {
		return c.cast(value, sdo.Text)
	}
	value, f := c.argument(value, 'n'), format(c, args, "", (*nls.Locale).NumberFormat)
	if value.typ == sdo.Integer {
		return c.rowwise(sdo.Text, func(s *step) error { return s.giveAppended(f.AppendInt(s.out.Bytes, s.int(0))) }, value)
	}
	if isDecimal(value) {
		return c.rowwise(sdo.Text, func(s *step) error {
			if !sdo.IsFiniteDecimal(s.text(0)) {
				return s.giveAppended(f.AppendFloat(s.out.Bytes, s.in[0].Float(s.row(0))))
			}
			return s.giveAppended(f.AppendDecimal(s.out.Bytes, string(s.text(0))))
		}, value)
	}
	return c.rowwise(sdo.Text, func(s *step) error { return s.giveAppended(f.AppendFloat(s.out.Bytes, s.real(0))) }, value)
}

func toNumber(c *compiler, args []*term) *term {
	if args[0].typ.IsNumber() {
		return args[0]
	}
	return c.readNumber(args, c.fractional(sdo.Real))
}

// readNumber is TO_NUMBER of text, as a real or a decimal.
func (c *compiler) readNumber(args []*term, result sdo.Type) *term {
	f := format(c, args, "", (*nls.Locale).NumberFormat)
	if result == sdo.Decimal {
		return c.rowwise(result, func(s *step) error { return s.giveAppended(f.AppendParsed(s.out.Bytes, string(s.text(0)))) }, c.argument(args[0], 't'))
	}
	return c.rowwise(sdo.Real, func(s *step) error {
		v, err := f.ParseFloat(view(s.text(0)))
		if err != nil {
			_, err = f.ParseFloat(string(s.text(0))) // the error may keep its text
			return err
		}
		return s.giveReal(v)
	}, c.argument(args[0], 't'))
}

// toTime gives a date unless the model has a time of day or a zone.
func toTime(timestamp bool) builder {
	return func(c *compiler, args []*term) *term {
		result, model := sdo.Date, ""
		if timestamp {
			result, model = sdo.Timestamp, c.NLS.Get("NLS_TIMESTAMP_FORMAT")
		}
		f := format(c, args, model, (*nls.Locale).DateFormat)
		if f.HasZone() {
			result = sdo.Instant
		} else if f.HasTime() {
			result = sdo.Timestamp
		}
		if args[0].typ.IsTime() || len(args) == 1 && !timestamp {
			return c.cast(args[0], result)
		}
		return c.rowwise(result, func(s *step) error {
			at, err := f.Parse(view(s.text(0)))
			if err != nil {
				_, err = f.Parse(string(s.text(0))) // the error may keep its text
				return err
			}
			return s.giveTime(at)
		}, c.argument(args[0], 't'))
	}
}

func (c *compiler) localDateReader() func(text []byte) (time.Time, error) {
	f := format(c, nil, "", (*nls.Locale).DateFormat)
	return func(text []byte) (time.Time, error) { return f.Parse(view(text)) }
}

func localText(result sdo.Type, change func(l *nls.Locale, dst, text []byte) []byte) builder {
	return func(c *compiler, args []*term) *term {
		locale := c.locale(args, 1)
		return c.rowwise(result, func(s *step) error { return s.giveAppended(change(locale, s.out.Bytes, s.text(0)), nil) }, args[0])
	}
}

// collated returns a term whose bytes are in the order of the locale's sort.
func (c *compiler) collated(text *term) *term {
	if c.NLS.SortsByBytes() {
		return text
	}
	return c.call("nlssort", text)
}
