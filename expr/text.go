package expr

import (
	"bytes"
	"fmt"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"cartouche/sdo"
)

// maxPadding is Oracle's longest string. maxGrowth bounds what REPLACE adds.
const (
	maxPadding = 32767
	maxGrowth  = 1 << 20
)

// Text is counted in characters, from 1.
func textFunctions() []function {
	return []function{
		{"||", "t*", func(c *compiler, args []*term) *term {
			if c.oracle() {
				return c.lenient(sdo.Text, concatenate, args...)
			}
			return c.rowwise(sdo.Text, concatenate, args...)
		}},
		{"concat", "t*", func(c *compiler, args []*term) *term { return c.lenient(sdo.Text, concatenate, args...) }},
		{"like", "tt|t", like},
		{"ilike", "tt|t", func(c *compiler, args []*term) *term {
			args[0], args[1] = c.call("casei", args[0]), c.call("casei", args[1])
			return like(c, args)
		}},
		{"upper", "t", plain(sdo.Text, mapping(unicode.ToUpper))},
		{"lower", "t", plain(sdo.Text, mapping(unicode.ToLower))},
		{"initcap", "t", plain(sdo.Text, initcap)},
		{"casei", "t", plain(sdo.Text, foldCase)},
		{"accenti,unaccent", "t", removeAccents},
		{"trim,btrim", "t|t", plain(sdo.Text, trimming(bytes.Trim))},
		{"ltrim", "t|t", plain(sdo.Text, trimming(bytes.TrimLeft))},
		{"rtrim", "t|t", plain(sdo.Text, trimming(bytes.TrimRight))},
		{"substr,substring", "ti|i", plain(sdo.Text, substring)},
		{"left", "ti", plain(sdo.Text, func(s *step) error { return s.giveText(s.text(0)[:offset(s.text(0), s.int(1))]) })},
		{"right", "ti", plain(sdo.Text, func(s *step) error {
			if s.int(1) == 0 {
				return s.giveText(nil)
			}
			return s.giveText(s.text(0)[offset(s.text(0), -s.int(1)):])
		})},
		{"instr,strpos", "tt|ii", plain(sdo.Integer, instr)},
		{"split_part", "tti", plain(sdo.Text, splitPart)},
		{"replace", "tt|t", func(c *compiler, args []*term) *term { return c.lenient(sdo.Text, replace, args...) }},
		{"translate", "ttt", plain(sdo.Text, translate)},
		{"lpad", "ti|t", plain(sdo.Text, padding(true))},
		{"rpad", "ti|t", plain(sdo.Text, padding(false))},
		{"length,char_length", "a", func(c *compiler, args []*term) *term {
			if args[0].typ.IsGeometry() {
				return c.call("perimeter", args[0])
			}
			return c.rowwise(sdo.Integer, func(s *step) error { return s.giveInt(count(s.text(0))) }, c.argument(args[0], 't'))
		}},
		{"lengthb,octet_length", "t", plain(sdo.Integer, func(s *step) error { return s.giveInt(int64(len(s.text(0)))) })},
		{"ascii", "t", plain(sdo.Integer, func(s *step) error {
			for _, first := range view(s.text(0)) {
				return s.giveInt(int64(first))
			}
			return s.giveNull()
		})},
		{"chr", "i", plain(sdo.Text, func(s *step) error {
			if code := s.int(0); code <= 0 || code > unicode.MaxRune || !utf8.ValidRune(rune(code)) {
				return fmt.Errorf("no character has the code %d", code)
			}
			return s.giveAppended(utf8.AppendRune(s.out.Bytes, rune(s.int(0))), nil)
		})},
	}
}

func count(text []byte) int64 { return int64(utf8.RuneCount(text)) }

// offset returns where the first n characters end or, if n is negative, where
// the last -n begin.
func offset(text []byte, n int64) int {
	if n < 0 {
		n += count(text)
	}
	at := 0
	for ; n > 0 && at < len(text); n-- {
		size := 1
		if text[at] >= utf8.RuneSelf {
			_, size = utf8.DecodeRune(text[at:])
		}
		at += size
	}
	return at
}

// textOr returns an argument that may be left out. A null is empty.
func (s *step) textOr(k int, absent string) string {
	if s.has(k) {
		return view(s.text(k))
	}
	return absent
}

func concatenate(s *step) error {
	all := s.out.Bytes
	for k := 0; k < len(s.in) && s.fits(len(all)) == nil; k++ {
		all = append(all, s.text(k)...)
	}
	return s.giveAppended(all, nil)
}

func mapping(change func(rune) rune) rowFunc {
	return func(s *step) error {
		all := s.out.Bytes
		for _, r := range view(s.text(0)) {
			all = utf8.AppendRune(all, change(r))
		}
		return s.giveAppended(all, nil)
	}
}

func initcap(s *step) error {
	all, inWord := s.out.Bytes, false
	for _, r := range view(s.text(0)) {
		changed := unicode.ToTitle(r)
		if inWord {
			changed = unicode.ToLower(r)
		}
		all, inWord = utf8.AppendRune(all, changed), unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
	}
	return s.giveAppended(all, nil)
}

// foldCase goes by way of upper case, which joins letters such as σ and ς.
func foldCase(s *step) error {
	all := s.out.Bytes
	for _, r := range view(s.text(0)) {
		if r < utf8.RuneSelf {
			all = append(all, lowerASCII(byte(r)))
			continue
		}
		if r = unicode.ToLower(unicode.ToUpper(r)); r == 'ß' {
			all, r = append(all, 's'), 's'
		}
		all = utf8.AppendRune(all, r)
	}
	return s.giveAppended(all, nil)
}

// removeAccents drops the combining diacritical marks. Other scripts' marks,
// such as Japanese voicing and Indic vowels, are not accents.
func removeAccents(c *compiler, args []*term) *term {
	return c.stateful(sdo.Text, func() rowFunc {
		var letters norm.Iter
		return func(s *step) error {
			all := s.out.Bytes
			for letters.Init(norm.NFD, s.text(0)); !letters.Done(); {
				for _, r := range view(letters.Next()) {
					if r < 0x300 || r > 0x36f {
						all = utf8.AppendRune(all, r)
					}
				}
			}
			return s.giveAppended(all, nil)
		}
	}, args...)
}

func trimming(trim func([]byte, string) []byte) rowFunc {
	return func(s *step) error {
		set := s.textOr(1, " ")
		if err := s.affords(len(s.text(0)), len(set)); err != nil {
			return err
		}
		return s.giveText(trim(s.text(0), set))
	}
}

// substring starts from the end if the position is negative. Position 0 is 1.
func substring(s *step) error {
	text, from := s.text(0), s.int(1)
	if from > 0 {
		from--
	} else if from < -count(text) {
		return s.giveText(nil)
	}
	text = text[offset(text, from):]
	if s.has(2) {
		text = text[:offset(text, max(s.int(2), 0))]
	}
	return s.giveText(text)
}

// instr finds the n-th match from a position, backwards if that is negative.
func instr(s *step) error {
	text, sought, from, nth := s.text(0), s.text(1), s.intOr(2, 1), s.intOr(3, 1)
	if nth < 1 {
		return fmt.Errorf("INSTR counts matches from 1, not %d", nth)
	}
	if err := s.affords(len(text), len(sought)); err != nil {
		return err
	}
	if from == 0 || from < -count(text) {
		return s.giveInt(0)
	}
	at, stride := offset(text, from), -1
	if from > 0 {
		at, stride = offset(text, from-1), 1
	}
	for ; at >= 0 && at < len(text); at += stride {
		if utf8.RuneStart(text[at]) && bytes.HasPrefix(text[at:], sought) {
			nth--
			if nth == 0 {
				return s.giveInt(count(text[:at]) + 1)
			}
		}
	}
	return s.giveInt(0)
}

func splitPart(s *step) error {
	rest, separator, n := s.text(0), s.text(1), s.int(2)
	if len(separator) == 0 || n == 0 {
		return fmt.Errorf("SPLIT_PART needs a separator, and counts parts from 1 or from -1")
	}
	if n < 0 {
		n += int64(bytes.Count(rest, separator)) + 2
	}
	for ; n > 1 && len(rest) > 0; n-- {
		_, rest, _ = bytes.Cut(rest, separator)
	}
	if n < 1 {
		rest = nil
	}
	part, _, _ := bytes.Cut(rest, separator)
	return s.giveText(part)
}

// replace takes a null second or third argument as empty, as Oracle does.
func replace(s *step) error {
	if s.in[0].null(s.i) {
		return s.giveNull()
	}
	all, rest, old, with := s.out.Bytes, s.text(0), s.text(1), s.textOr(2, "")
	for limit := len(all) + len(rest) + maxGrowth; len(old) > 0; {
		before, after, found := bytes.Cut(rest, old)
		if !found {
			break
		}
		all, rest = append(append(all, before...), with...), after
		if len(all) > limit {
			return ErrTooLong
		}
	}
	return s.giveAppended(append(all, rest...), nil)
}

func translate(s *step) error {
	all, from, to := s.out.Bytes, s.text(1), s.text(2)
	if err := s.affords(len(s.text(0)), len(from)+len(to)); err != nil {
		return err
	}
	for _, r := range view(s.text(0)) {
		if at := bytes.IndexRune(from, r); at < 0 {
			all = utf8.AppendRune(all, r)
		} else {
			rest := to[offset(to, count(from[:at])):]
			all = append(all, rest[:offset(rest, 1)]...)
		}
	}
	return s.giveAppended(all, nil)
}

// padding also cuts text that is longer than the width.
func padding(left bool) rowFunc {
	return func(s *step) error {
		width, fill := max(s.int(1), 0), s.textOr(2, " ")
		if width > maxPadding {
			return fmt.Errorf("cannot pad to more than %d characters", maxPadding)
		}
		all, text := s.out.Bytes, s.text(0)
		text = text[:offset(text, width)]
		if !left {
			all = append(all, text...)
		}
		for missing := width - count(text); missing > 0 && fill != ""; {
			for _, r := range fill {
				missing--
				if missing >= 0 {
					all = utf8.AppendRune(all, r)
				}
			}
		}
		if left {
			all = append(all, text...)
		}
		return s.giveAppended(all, nil)
	}
}
