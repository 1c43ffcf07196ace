package expr

import (
	"bytes"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"cartouche/sdo"
)

func init() { inSQL.register(sqlTextFunctions, binaryFunctions) }

func sqlTextFunctions() []function {
	return []function{
		{"||", "aa", sqlConcatenation},
		{"concat", "a*", func(c *compiler, args []*term) *term { return c.lenient(sdo.Text, concatenate, c.allPrinted(args)...) }},
		{"concat_ws", "ta*", func(c *compiler, args []*term) *term {
			return c.call("array_to_string", newArray(c, c.allPrinted(args[1:])), args[0])
		}},
		{"format", "t|a*", func(c *compiler, args []*term) *term { return c.lenient(sdo.Text, formatText, c.allPrinted(args)...) }},
		{"upper", "t", inLetterCase("upper", func(b, _ byte) byte { return upperASCII(b) })},
		{"lower", "t", inLetterCase("lower", func(b, _ byte) byte { return lowerASCII(b) })},
		{"initcap", "t", inLetterCase("initcap", func(b, before byte) byte {
			if before = lowerASCII(before); before-'a' < 26 || before-'0' < 10 {
				return lowerASCII(b)
			}
			return upperASCII(b)
		})},
		{"unaccent", "t", func(c *compiler, args []*term) *term {
			// PostgreSQL's rules also spell out the letters that have no accent to drop.
			letters := strings.NewReplacer(strings.Fields("ß ss æ ae Æ AE œ oe Œ OE ø o Ø O ł l Ł L đ d Đ D ð d Ð D þ th Þ TH ı i ħ h Ħ H ’ ' ‘ ' – -")...)
			return c.rowwise(sdo.Text, func(s *step) error { return s.giveText([]byte(letters.Replace(view(s.text(0))))) }, c.common("unaccent", args...))
		}},
		{"~~", "tt", like},
		{"~~*", "tt", func(c *compiler, args []*term) *term { return c.call("ilike", args...) }},
		{"!~~", "tt", negation("like")},
		{"!~~*", "tt", negation("ilike")},
		{"substr", "ti|i", plain(sdo.Text, sqlSubstring)},
		{"substring", "ta|i", func(c *compiler, args []*term) *term {
			if args[1].typ == sdo.Text && !args[1].untyped && len(args) == 2 {
				return c.firstGroup(args)
			}
			return c.call("substr", args...)
		}},
		{"overlay", "tti|i", func(c *compiler, args []*term) *term {
			one := constantInt(sdo.Integer, 1)
			length := append(args, c.call("length", args[1]))[3]
			return c.rowwise(sdo.Text, concatenate, c.call("substr", args[0], one, c.call("-", args[2], one)), args[1],
				c.call("substr", args[0], c.call("+", args[2], length)))
		}},
		{"position,strpos", "tt", plain(sdo.Integer, func(s *step) error {
			before, _, found := bytes.Cut(s.text(0), s.text(1))
			return s.giveInt((count(before) + 1) * truth(found))
		})},
		{"starts_with,^@", "tt", plain(sdo.Boolean, func(s *step) error { return s.giveBool(bytes.HasPrefix(s.text(0), s.text(1))) })},
		{"replace", "ttt", plain(sdo.Text, replace)},
		{"split_part", "tti", plain(sdo.Text, func(s *step) error {
			if n := s.int(2); len(s.text(1)) == 0 && n != 0 {
				return s.giveText(s.text(0)[:len(s.text(0))*int(truth(n == 1 || n == -1))])
			}
			return splitPart(s)
		})},
		{"repeat", "ti", plain(sdo.Text, func(s *step) error {
			text, n := s.text(0), int(max(0, min(s.int(1), maxBatchText+1)))
			if err := s.fits(len(s.out.Bytes) + n*len(text)); err != nil {
				return err
			}
			return s.giveText(bytes.Repeat(text, n))
		})},
		{"reverse", "t", plain(sdo.Text, func(s *step) error {
			all := s.out.Bytes
			for rest := s.text(0); len(rest) > 0; {
				_, size := utf8.DecodeLastRune(rest)
				all, rest = append(all, rest[len(rest)-size:]...), rest[:len(rest)-size]
			}
			return s.giveAppended(all, nil)
		})},
		{"ascii", "t", plain(sdo.Integer, func(s *step) error {
			first, size := utf8.DecodeRune(s.text(0))
			return s.giveInt(int64(first) * truth(size > 0))
		})},
		{"length,char_length,character_length", "a", func(c *compiler, args []*term) *term {
			switch {
			case isBytea(args[0]):
				return c.call("octet_length", args...)
			case isGeometry(args[0]):
				return c.common("length", args...)
			}
			return c.common("length", c.argument(args[0], 't'))
		}},
		{"quote_literal", "t", plain(sdo.Text, func(s *step) error { return s.giveText([]byte(quoteLiteral(view(s.text(0))))) })},
		{"quote_nullable", "t", func(c *compiler, args []*term) *term {
			return c.call("coalesce", c.call("quote_literal", args...), constantText("NULL"))
		}},
		{"quote_ident", "t", plain(sdo.Text, func(s *step) error { return s.giveText([]byte(QuoteName(view(s.text(0))))) })},
		{"to_hex", "i", func(c *compiler, args []*term) *term {
			unused := 32 * truth(args[0].class == ClassInt4)
			return c.rowwise(sdo.Text, func(s *step) error {
				return s.giveAppended(strconv.AppendUint(s.out.Bytes, uint64(s.int(0))<<unused>>unused, 16), nil)
			}, args...)
		}},
		{"num_nulls", "a*", countingNulls(true)},
		{"num_nonnulls", "a*", countingNulls(false)},
		{"pg_typeof", "a", func(_ *compiler, args []*term) *term { return constantText(args[0].fullType().SQLName()) }},
	}
}

func negation(name string) builder {
	return func(c *compiler, args []*term) *term { return c.call("not", c.call(name, args...)) }
}

func (c *compiler) allPrinted(args []*term) []*term {
	for k, t := range args {
		args[k] = c.printed(t)
	}
	return args
}

func isBytea(t *term) bool { return t.typ == sdo.Binary && t.class == ClassPlain }

// sqlConcatenation is ||, which joins arrays, jsonb, bytes or text.
func sqlConcatenation(c *compiler, args []*term) *term {
	both := func(is func(*term) bool) bool {
		return slices.ContainsFunc(args, is) && !slices.ContainsFunc(args, func(t *term) bool { return !is(t) && !c.adapts(t) })
	}
	switch {
	case both(isArray):
		return joinArrays(c, args)
	case isArray(args[0]):
		return c.call("array_append", args...)
	case isArray(args[1]):
		return c.call("array_prepend", args...)
	case both(func(t *term) bool { return t.typ == sdo.JSON }):
		return c.joinedJSON(args)
	case both(isBytea):
		c.unifyInSQL(args)
		return c.rowwise(sdo.Binary, concatenate, args...)
	}
	return c.rowwise(sdo.Text, concatenate, c.cast(args[0], sdo.Text), c.cast(args[1], sdo.Text))
}

func upperASCII(b byte) byte { return b - 32*byte(truth(b-'a' < 26)) }
func lowerASCII(b byte) byte { return b + 32*byte(truth(b-'A' < 26)) }

// inLetterCase follows the collation, as in PostgreSQL. Where text sorts by its bytes, which is
// the locale C, only the letters of ASCII change.
func inLetterCase(name string, change func(b, before byte) byte) builder {
	return func(c *compiler, args []*term) *term {
		if !c.NLS.SortsByBytes() {
			return c.common(name, args...)
		}
		return c.rowwise(sdo.Text, func(s *step) error {
			all, before := s.out.Bytes, byte(0)
			for _, b := range s.text(0) {
				all, before = append(all, change(b, before)), b
			}
			return s.giveAppended(all, nil)
		}, args...)
	}
}

// sqlSubstring counts a length from its start even where that lies before the text.
func sqlSubstring(s *step) error {
	text, from := s.text(0), max(s.int(1), -1<<40)
	text = text[offset(text, max(from, 1)-1):]
	if !s.has(2) {
		return s.giveText(text)
	}
	if s.int(2) < 0 {
		return errors.New("a substring cannot have a negative length")
	}
	return s.giveText(text[:offset(text, max(s.int(2)+min(from, 1)-1, 0))])
}

func countingNulls(nulls bool) builder {
	return func(c *compiler, args []*term) *term {
		return c.lenient(sdo.Integer, func(s *step) error {
			var n int64
			for _, in := range s.in {
				n += truth(in.null(s.i) == nulls)
			}
			return s.giveInt(n)
		}, args...)
	}
}

// QuoteName puts a name in double quotes, unless SQL reads it rightly without.
func QuoteName(name string) string {
	if name == "" || isDigit(name, 0) || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" || IsReserved(name) {
		return quote(name, `"`)
	}
	return name
}

func quoteLiteral(text string) string {
	if strings.Contains(text, `\`) {
		return "E" + quote(strings.ReplaceAll(text, `\`, `\\`), "'")
	}
	return quote(text, "'")
}

// formatText fills %s, %I and %L, each perhaps with an argument's number and a width, as in %2$-10s.
func formatText(s *step) error {
	if s.in[0].null(s.i) {
		return s.giveNull()
	}
	all, rest, k := s.out.Bytes, view(s.text(0)), 0
	for {
		before, after, found := strings.Cut(rest, "%")
		if all = append(all, before...); !found {
			return s.giveAppended(all, nil)
		}
		end := strings.IndexFunc(after, func(r rune) bool { return !strings.ContainsRune("0123456789$-", r) })
		if end == 0 && after[0] == '%' {
			all, rest = append(all, '%'), after[1:]
			continue
		}
		if end < 0 || !strings.Contains("sIL", after[end:end+1]) {
			return errors.New("FORMAT takes %s, %I, %L and %%")
		}
		width := after[:end]
		if k++; strings.Contains(width, "$") {
			place, rest, _ := strings.Cut(width, "$")
			k, width = int(min(atoi(place), maxTerms)), rest
		}
		if k < 1 || !s.has(k) {
			return errors.New("FORMAT has too few arguments")
		}
		value, isNull := view(s.text(k)), s.in[k].null(s.i)
		switch kind := after[end]; {
		case kind == 'I' && isNull:
			return errors.New("null is no name")
		case kind == 'I':
			value = QuoteName(value)
		case kind == 'L' && isNull:
			value = "NULL"
		case kind == 'L':
			value = quoteLiteral(value)
		}
		all, rest = fmt.Appendf(all, "%*s", int(max(-maxPadding, min(atoi(width), maxPadding))), value), after[end+1:]
		if err := s.fits(len(all)); err != nil {
			return err
		}
	}
}

func binaryFunctions() []function {
	ofBytes := func(result sdo.Type, compute func(dst, data []byte) ([]byte, error)) builder {
		return func(c *compiler, args []*term) *term {
			return c.rowwise(result, func(s *step) error { return s.giveAppended(compute(s.out.Bytes, s.text(0))) }, c.bytes(args[0]))
		}
	}
	digest := func(start func() hash.Hash) builder {
		return ofBytes(sdo.Binary, func(dst, data []byte) ([]byte, error) {
			h := start()
			h.Write(data)
			return h.Sum(dst), nil
		})
	}
	coding := func(result sdo.Type, inHex, inBase64 func(dst, data []byte) ([]byte, error)) builder {
		return func(c *compiler, args []*term) *term {
			name := strings.ToLower(c.literal(args[1], "the encoding"))
			if name != "hex" && name != "base64" {
				fail(args[1].at, "the encoding is 'hex' or 'base64'")
			}
			if result == sdo.Text {
				args[0] = c.convert(args[0], Type{Type: sdo.Binary})
			}
			if name == "hex" {
				return ofBytes(result, inHex)(c, args)
			}
			return ofBytes(result, inBase64)(c, args)
		}
	}
	return []function{
		{"octet_length", "a", func(c *compiler, args []*term) *term {
			return c.rowwise(sdo.Integer, func(s *step) error { return s.giveInt(int64(len(s.text(0)))) }, c.bytes(args[0]))
		}},
		{"bit_length", "a", func(c *compiler, args []*term) *term {
			return c.rowwise(sdo.Integer, func(s *step) error { return s.giveInteger(8 * int64(len(s.text(0)))) }, c.bytes(args[0]))
		}},
		{"md5", "a", ofBytes(sdo.Text, func(dst, data []byte) ([]byte, error) {
			sum := md5.Sum(data)
			return hex.AppendEncode(dst, sum[:]), nil
		})},
		{"sha224", "a", digest(sha256.New224)},
		{"sha256", "a", digest(sha256.New)},
		{"sha384", "a", digest(sha512.New384)},
		{"sha512", "a", digest(sha512.New)},
		{"convert_to", "tt", func(c *compiler, args []*term) *term {
			c.needUTF8(args[1])
			return c.rowwise(sdo.Binary, concatenate, args[0])
		}},
		{"convert_from", "at", func(c *compiler, args []*term) *term {
			c.needUTF8(args[1])
			return c.rowwise(sdo.Text, func(s *step) error {
				if !utf8.Valid(s.text(0)) || bytes.IndexByte(s.text(0), 0) >= 0 {
					return errors.New("the bytes are not text in UTF-8")
				}
				return s.giveText(s.text(0))
			}, c.convert(args[0], Type{Type: sdo.Binary}))
		}},
		{"encode", "at", coding(sdo.Text, func(dst, data []byte) ([]byte, error) { return hex.AppendEncode(dst, data), nil }, appendBase64)},
		{"decode", "tt", coding(sdo.Binary, hex.AppendDecode, base64.StdEncoding.AppendDecode)},
		{"gen_random_uuid", "", func(c *compiler, _ []*term) *term {
			return c.volatile(sdo.Text, func(s *step) error {
				var b [16]byte
				rand.Read(b[:])
				b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
				return s.giveAppended(fmt.Appendf(s.out.Bytes, "%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]), nil)
			})
		}},
	}
}

func (c *compiler) needUTF8(encoding *term) {
	if name := strings.ToLower(c.literal(encoding, "the encoding")); name != "utf8" && name != "utf-8" {
		fail(encoding.at, "the only encoding here is 'UTF8'")
	}
}

// bytes returns a term as bytea or text.
func (c *compiler) bytes(t *term) *term {
	if isBytea(t) {
		return t
	}
	return c.argument(t, 't')
}

// appendBase64 ends each line of 76 characters, as MIME does.
func appendBase64(dst, data []byte) ([]byte, error) {
	const perLine = 57
	for line := range slices.Chunk(data, perLine) {
		if dst = base64.StdEncoding.AppendEncode(dst, line); len(line) == perLine {
			dst = append(dst, '\n')
		}
	}
	return dst, nil
}
