package expr

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"cartouche/sdo"
)

// PostgreSQL's regular expressions, on Go's engine. That has no back references and no look-around,
// and a pattern with one is an error.

func init() { inSQL.register(sqlRegexpFunctions) }

func sqlRegexpFunctions() []function {
	test := func(flags string) builder {
		return func(c *compiler, args []*term) *term {
			return c.onPattern(sdo.Boolean, args[:2], c.flags(args, 2)+flags, func(s *step, re *pattern) error {
				return s.giveBool(re.Match(s.text(0)))
			})
		}
	}
	textArray := ArrayOf(Type{Type: sdo.Text})
	return []function{
		{"~", "aa", func(c *compiler, args []*term) *term {
			if isGeometry(args[0]) || isGeometry(args[1]) {
				return c.call("box ~", args...)
			}
			return c.call("regexp_like", args...)
		}},
		{"regexp_like", "tt|t", test("")},
		{"~*", "tt", test("i")},
		{"!~", "tt", negation("~")},
		{"!~*", "tt", negation("~*")},
		{"similar", "tt|t", func(c *compiler, args []*term) *term {
			translated := c.rowwise(sdo.Text, func(s *step) error {
				return s.giveAppended(appendSimilar(s.out.Bytes, view(s.text(0)), s.textOr(1, `\`)), nil)
			}, args[1:]...)
			return c.call("regexp_like", args[0], translated)
		}},
		{"regexp_replace", "ttt|ait", replaceMatches},
		{"regexp_count", "tt|it", func(c *compiler, args []*term) *term {
			return c.onPattern(sdo.Integer, args, c.flags(args, 3), func(s *step, re *pattern) error {
				_, matches, err := s.findFrom(re, s.text(0), s.intOr(2, 1), 0)
				return s.giveOperated(int64(len(matches)), err)
			})
		}},
		{"regexp_substr", "tt|iiti", func(c *compiler, args []*term) *term {
			return c.onPattern(sdo.Text, args, c.flags(args, 4), func(s *step, re *pattern) error {
				from, to, err := s.findNth(re, s.intOr(5, 0))
				if err != nil {
					return err
				}
				return s.giveGroup([]int{from, to}, 0)
			})
		}},
		{"regexp_instr", "tt|iiiti", func(c *compiler, args []*term) *term {
			return c.onPattern(sdo.Integer, args, c.flags(args, 5), func(s *step, re *pattern) error {
				at, end, err := s.findNth(re, s.intOr(6, 0))
				if s.intOr(4, 0) != 0 {
					at = end
				}
				return s.giveOperated(count(s.text(0)[:max(at, 0)])+truth(at >= 0), err)
			})
		}},
		{"regexp matches", "tt|t", func(c *compiler, args []*term) *term { // the rows of REGEXP_MATCHES
			flags := c.flags(args, 2)
			return c.onPattern(sdo.Binary, args[:2], flags, func(s *step, re *pattern) error {
				matches, err := s.findMatches(re, s.text(0), truth(!strings.Contains(flags, "g")))
				all := s.out.Bytes
				for i := 0; i < len(matches) && s.fits(len(all)) == nil; i++ {
					all = appendBytesItem(all, s.appendGroups(nil, matches[i]))
				}
				return s.giveAppended(all, err)
			}).as(ArrayOf(textArray))
		}},
		{"regexp_match", "tt|t", func(c *compiler, args []*term) *term {
			return c.onPattern(sdo.Binary, args[:2], c.flags(args, 2), func(s *step, re *pattern) error {
				match := re.FindSubmatchIndex(s.text(0))
				if match == nil {
					return s.giveNull()
				}
				return s.giveAppended(s.appendGroups(s.out.Bytes, match), nil)
			}).as(textArray)
		}},
		{"regexp_split_to_array", "tt|t", func(c *compiler, args []*term) *term {
			return c.onPattern(sdo.Binary, args[:2], c.flags(args, 2), splitAtMatches).as(textArray)
		}},
	}
}

// replaceMatches is REGEXP_REPLACE, whose flags may follow a position and the number of a match.
func replaceMatches(c *compiler, args []*term) *term {
	last := len(args)
	if last == 4 && args[3].typ == sdo.Text || last == 6 {
		last--
	}
	flags := c.flags(args, last)
	if last > 3 {
		args[3] = c.argument(args[3], 'i')
	}
	return c.onPattern(sdo.Text, args[:last], flags, func(s *step, re *pattern) error {
		text := s.text(0)
		rest, matches, err := s.findFrom(re, text, s.intOr(3, 1), s.intOr(4, truth(!strings.Contains(flags, "g"))))
		if err != nil {
			return err
		}
		return s.giveReplaced(append(s.out.Bytes, text[:len(text)-len(rest)]...), rest, matches, view(s.text(2)), true)
	})
}

// flags returns the letters in argument k, if there is one.
func (c *compiler) flags(args []*term, k int) string {
	if k >= len(args) {
		return ""
	}
	letters := c.literal(args[k], "the flags")
	if strings.Trim(letters, "gicnms") != "" {
		fail(args[k].at, "the flags are the letters g, i, c, n, m and s")
	}
	return letters
}

// onPattern is a function of text and a pattern, which is compiled again when it differs from the last row's.
func (c *compiler) onPattern(result sdo.Type, args []*term, flags string, compute func(*step, *pattern) error) *term {
	var first *pattern
	var firstText string
	if args[1].known() {
		var err error
		firstText = args[1].text()
		first, err = compileSQLPattern(firstText, flags)
		check(args[1].at, err)
	}
	return c.stateful(result, func() rowFunc {
		re, text := first, firstText
		return func(s *step) (err error) {
			if re == nil || text != view(s.text(1)) {
				text = string(s.text(1))
				if re, err = compileSQLPattern(text, flags); err != nil {
					return err
				}
			}
			if err := s.affords(len(s.text(0)), re.size); err != nil {
				return err
			}
			return compute(s, re)
		}
	}, args...)
}

// compileSQLPattern takes the longest match, as POSIX does, unless the pattern asks for a short one.
func compileSQLPattern(text, flags string) (*pattern, error) {
	spelt := []byte("(?s)")
	for _, letter := range flags {
		spelt = append(spelt, map[rune]string{'i': "(?i)", 'c': "(?-i)", 'n': "(?m-s)", 'm': "(?m-s)", 's': "(?s-m)"}[letter]...)
	}
	lazy := false
	for i := 0; i < len(text); i++ {
		if text[i] != '\\' || i+1 == len(text) {
			lazy = lazy || text[i] == '?' && i > 0 && strings.IndexByte("*+?}", spelt[len(spelt)-1]) >= 0 && (i < 2 || text[i-2] != '\\')
			spelt = append(spelt, text[i])
			continue
		}
		i++
		switch escape := text[i]; escape {
		case 'y', 'm', 'M':
			spelt = append(spelt, `\b`...)
		case 'Y', 'Z', 'b', 'B':
			spelt = append(spelt, map[byte]string{'Y': `\B`, 'Z': `\z`, 'b': `\x08`, 'B': `\\`}[escape]...)
		case '1', '2', '3', '4', '5', '6', '7', '8', '9':
			return nil, errors.New("back references within a pattern are not supported")
		default:
			spelt = append(spelt, '\\', escape)
		}
	}
	re, err := compilePattern(string(spelt))
	if err != nil {
		return nil, fmt.Errorf("the pattern %.40q is wrong or not supported: %w", text, err)
	}
	if !lazy {
		re.Longest()
	}
	return re, nil
}

// appendSimilar turns the pattern of SIMILAR TO into a regular expression.
func appendSimilar(dst []byte, pattern, escape string) []byte {
	dst = append(dst, "^(?:"...)
	for inBrackets := false; pattern != ""; {
		rest, escaped := strings.CutPrefix(pattern, escape)
		escaped = escaped && escape != ""
		r, size := utf8.DecodeRuneInString(rest)
		switch {
		case escaped && r < utf8.RuneSelf:
			dst = append(dst, '\\', byte(r))
		case r == '\\', !inBrackets && strings.ContainsRune(".^$", r):
			dst = append(dst, regexp.QuoteMeta(string(r))...)
		case !inBrackets && r == '%':
			dst = append(dst, ".*"...)
		case !inBrackets && r == '_':
			dst = append(dst, '.')
		default:
			dst, inBrackets = append(dst, rest[:size]...), r == '[' || inBrackets && r != ']'
		}
		pattern = rest[size:]
	}
	return append(dst, ")$"...)
}

// firstGroup is SUBSTRING(text FROM pattern): the part in the first brackets, or else the whole match.
func (c *compiler) firstGroup(args []*term) *term {
	return c.onPattern(sdo.Text, args, "", func(s *step, re *pattern) error {
		return s.giveGroup(re.FindSubmatchIndex(s.text(0)), min(re.NumSubexp(), 1))
	})
}

func (s *step) giveGroup(match []int, group int) error {
	if match == nil || match[2*group] < 0 {
		return s.giveNull()
	}
	return s.giveText(s.text(0)[match[2*group]:match[2*group+1]])
}

// appendGroups appends an item for each group of a match, or for the whole if it has none.
func (s *step) appendGroups(dst []byte, match []int) []byte {
	for i := min(2, len(match)-2); i < len(match) && s.fits(len(dst)) == nil; i += 2 {
		if match[i] < 0 {
			dst = appendBytesItem(dst, nil)
		} else {
			dst = appendBytesItem(dst, notNil(s.text(0)[match[i]:match[i+1]]))
		}
	}
	return dst
}

// splitAtMatches passes over an empty match at either end of the text.
func splitAtMatches(s *step, re *pattern) error {
	all, text, done := s.out.Bytes, notNil(s.text(0)), 0
	matches, err := s.findMatches(re, text, 0)
	for _, match := range matches {
		if match[0] < len(text) && match[1] > done {
			all, done = appendBytesItem(all, text[done:match[0]]), match[1]
		}
	}
	return s.giveAppended(appendBytesItem(all, text[done:]), err)
}
