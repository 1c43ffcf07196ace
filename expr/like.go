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
	if args[1].known() && !strings.ContainsAny(args[1].text(), "_"+escape) {
		parts := bytes.Split(args[1].value.BytesAt(0), []byte("%"))
		return c.testingText(args[0], func(text []byte) bool { return hasInOrder(text, parts) })
	}
	return c.rowwise(sdo.Boolean, func(s *step) error {
		if err := s.affords(len(s.text(0)), len(s.text(1))); err != nil {
			return err
		}
		return s.giveBool(matches(view(s.text(0)), view(s.text(1)), escape))
	}, args[:2]...)
}

// testingText is a condition on one value that is kept in Bytes.
func (c *compiler) testingText(t *term, test func([]byte) bool) *term {
	return c.rowwise(sdo.Boolean, func(s *step) error { return s.giveBool(test(s.text(0))) }, t).
		withColumns(func(s *step, n int) bool {
			in, out := s.in[0], s.outInts(n)
			for i := range out {
				out[i] = truth(test(in.bytes(i)))
			}
			return true
		})
}

// hasInOrder reports whether text is some parts, with anything between them.
func hasInOrder(text []byte, parts [][]byte) bool {
	last := len(parts) - 1
	text, found := bytes.CutPrefix(text, parts[0])
	if last == 0 {
		return found && len(text) == 0
	}
	for i := 1; i < last && found; i++ {
		_, text, found = bytes.Cut(text, parts[i])
	}
	return found && bytes.HasSuffix(text, parts[last])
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
