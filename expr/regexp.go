package expr

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"regexp/syntax"
	"strings"

	"cartouche/sdo"
)

// Oracle's REGEXP_ functions. Go's engine takes time in proportion to the text,
// and so has no back references within a pattern.
func regexpFunctions() []function {
	return []function{
		{"regexp_like", "tt|t", func(c *compiler, args []*term) *term {
			pattern := c.regexp(args, 2)
			return c.rowwise(sdo.Boolean, func(s *step) error {
				if err := s.affords(len(s.text(0)), pattern.size); err != nil {
					return err
				}
				return s.giveBool(pattern.Match(s.text(0)))
			}, args[0])
		}},
		{"regexp_count", "tt|it", func(c *compiler, args []*term) *term {
			pattern := c.regexp(args, 3)
			return c.rowwise(sdo.Integer, func(s *step) error {
				_, matches, err := s.findFrom(pattern, s.text(0), s.intOr(2, 1), 0)
				if err != nil {
					return err
				}
				return s.giveInt(int64(len(matches)))
			}, args...)
		}},
		{"regexp_substr", "tt|iiti", regexpSubstring},
		{"regexp_replace", "tt|tiit", regexpReplace},
	}
}

// pattern is a regular expression, with the number of steps that it may take for each byte.
type pattern struct {
	*regexp.Regexp
	size int
}

func compilePattern(text string) (*pattern, error) {
	re, err := regexp.Compile(text)
	if err != nil {
		return nil, err
	}
	tree, _ := syntax.Parse(text, syntax.Perl) // as Compile has just done
	program, err := syntax.Compile(tree.Simplify())
	return &pattern{re, len(program.Inst)}, err
}

// regexp compiles the second argument, with the match parameter if there is one.
func (c *compiler) regexp(args []*term, parameter int) *pattern {
	flags := ""
	if parameter < len(args) && (args[parameter].value == nil || args[parameter].known()) {
		for _, letter := range c.literal(args[parameter], "the match parameter") {
			i := strings.IndexRune("icnm", letter)
			if i < 0 {
				fail(args[parameter].at, "the match parameter takes the letters i, c, n and m")
			}
			flags += [...]string{"(?i)", "(?-i)", "(?s)", "(?m)"}[i]
		}
	}
	pattern, err := compilePattern(flags + c.literal(args[1], "the pattern"))
	check(args[1].at, err)
	return pattern
}

// findMatches returns the first n matches or, for 0, all.
func (s *step) findMatches(re *pattern, text []byte, n int64) ([][]int, error) {
	if err := s.affords(len(text), re.size); err != nil {
		return nil, err
	}
	each := 40 + 16*re.NumSubexp() // bytes
	most := int64(s.room/each + 1)
	matches := re.FindAllSubmatchIndex(text, int(min(cmp.Or(n, most), most, math.MaxInt32)))
	if int64(len(matches)) == most {
		return nil, s.fits(math.MaxInt)
	}
	return matches, nil
}

// findFrom returns the text from a position on, and its nth match or, for 0, all.
func (s *step) findFrom(re *pattern, text []byte, position, n int64) (rest []byte, matches [][]int, err error) {
	if position < 1 || n < 0 {
		return nil, nil, errors.New("the position must be at least 1, and the occurrence cannot be negative")
	}
	rest = text[offset(text, position-1):]
	matches, err = s.findMatches(re, rest, n)
	if int64(len(matches)) < n {
		return rest, nil, err
	}
	return rest, matches[max(n-1, 0):], err
}

// findNth returns where a group of a match lies in the first argument, or else -1. The third and
// fourth arguments say where to start, and which match is meant.
func (s *step) findNth(re *pattern, group int64) (from, to int, err error) {
	rest, matches, err := s.findFrom(re, s.text(0), s.intOr(2, 1), s.intOr(3, 1))
	if len(matches) == 0 || group < 0 || group > int64(re.NumSubexp()) || matches[0][2*group] < 0 {
		return -1, -1, err
	}
	skipped := len(s.text(0)) - len(rest)
	return skipped + matches[0][2*group], skipped + matches[0][2*group+1], err
}

func regexpSubstring(c *compiler, args []*term) *term {
	pattern := c.regexp(args, 4)
	if len(args) > 4 {
		args[4] = args[1] // a null parameter is no null result
	}
	return c.rowwise(sdo.Text, func(s *step) error {
		from, to, err := s.findNth(pattern, s.intOr(5, 0))
		if err != nil {
			return err
		}
		return s.giveGroup([]int{from, to}, 0)
	}, args...)
}

func regexpReplace(c *compiler, args []*term) *term {
	pattern := c.regexp(args, 5)
	return c.lenient(sdo.Text, func(s *step) error {
		for _, k := range [...]int{0, 3, 4} {
			if s.has(k) && s.in[k].null(s.i) {
				return s.giveNull()
			}
		}
		text, with := s.text(0), s.textOr(2, "")
		rest, matches, err := s.findFrom(pattern, text, s.intOr(3, 1), s.intOr(4, 0))
		if err != nil {
			return err
		}
		return s.giveReplaced(append(s.out.Bytes, text[:len(text)-len(rest)]...), rest, matches, with, false)
	}, args...)
}

// giveReplaced appends text to all, with a replacement for each match. In that, \1 to \9 are the
// groups, \\ is a backslash and, in SQL, \& is the whole match.
func (s *step) giveReplaced(all, text []byte, matches [][]int, with string, inSQL bool) error {
	done, limit := 0, len(all)+len(text)+maxGrowth
	for _, match := range matches {
		all, done = append(all, text[done:match[0]]...), match[1]
		for i := 0; i < len(with); i++ {
			next := with[min(i+1, len(with)-1)]
			isWhole := inSQL && next == '&'
			switch {
			case with[i] != '\\' || i+1 == len(with) || next != '\\' && next-'1' > 8 && !isWhole:
				all = append(all, with[i])
			case next == '\\':
				all, i = append(all, next), i+1
			default:
				if group := 2 * int(next-'0') * int(truth(!isWhole)); group < len(match) && match[group] >= 0 {
					all = append(all, text[match[group]:match[group+1]]...)
				}
				i++
			}
			if len(all) > limit {
				return ErrTooLong
			}
		}
	}
	return s.giveAppended(append(all, text[done:]...), nil)
}
