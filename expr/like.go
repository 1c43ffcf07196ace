package expr

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"cartouche/sdo"
)

// like escapes with a backslash, as CQL2 does. Oracle has no escape unless asked.
func like(c *compiler, args []*term) *term {
	escape := `\`
	if len(args) > 2 {
		if escape = c.literal(args[2], "ESCAPE"); utf8.RuneCountInString(escape) > 1 {
			fail(args[2].at, "ESCAPE takes one character")
		}
	} else if c.oracle() {
		escape = ""
	}
	if args[1].known() {
		pattern := args[1].text()
		inner := strings.Trim(pattern, "%")
		if len(pattern) == len(inner)+2 && pattern[0] == '%' && pattern[len(pattern)-1] == '%' && !strings.ContainsAny(inner, "%_"+escape) && escape != "%" {
			sought := []byte(inner)
			return c.rowwise(sdo.Boolean, func(s *step) error { return s.giveBool(bytes.Contains(s.text(0), sought)) }, args[0])
		}
	}
	return c.rowwise(sdo.Boolean, func(s *step) error {
		if err := s.affords(len(s.text(0)), len(s.text(1))); err != nil {
			return err
		}
		return s.giveBool(matches(view(s.text(0)), view(s.text(1)), escape))
	}, args[:2]...)
}

// matches goes back only to the last %, so its time is at most the product of
// the two lengths.
func matches(text, pattern, escape string) bool {
	var retryText, retryPattern string
	retry := false
	for {
		rest, escaped := pattern, false
		if escape != "" && len(pattern) > len(escape) {
			rest, escaped = strings.CutPrefix(pattern, escape)
		}
		want, wantSize := utf8.DecodeRuneInString(rest)
		got, gotSize := utf8.DecodeRuneInString(text)
		switch {
		case want == '%' && !escaped:
			if pattern = rest[1:]; pattern == "" {
				return true
			}
			retry, retryText, retryPattern = true, text, pattern
		case text == "":
			return pattern == ""
		case pattern != "" && (want == got || want == '_' && !escaped):
			text, pattern = text[gotSize:], rest[wantSize:]
		case !retry:
			return false
		default:
			_, size := utf8.DecodeRuneInString(retryText)
			retryText = retryText[size:]
			text, pattern = retryText, retryPattern
		}
	}
}
