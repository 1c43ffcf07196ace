package expr

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"cartouche/internal/decimal"
	"cartouche/internal/numeric"
	"cartouche/sdo"
)

var errInt4Range = errors.New("the result does not fit in an integer of 32 bits: cast to bigint")

// castInSQL converts a term by PostgreSQL's rules, to any type but a geometry.
func (c *compiler) castInSQL(t *term, to Type) *term {
	from := t.fullType()
	switch {
	case t.untyped:
		return null(to.Type).as(to)
	case from.Settled().Equal(to):
		return t.as(to)
	case to.Type == sdo.Text:
		if t.typ == sdo.Boolean {
			return c.plainCast(t, sdo.Text)
		}
		return c.printed(t).as(to)
	case t.typ == sdo.Text:
		return c.parsed(t, to)
	case from.numberRank() > 0 && to.numberRank() > 0:
		return c.numberCast(t, to)
	case t.typ == sdo.JSON && to.Class == ClassJSONB:
		return c.normalJSON(t)
	case t.typ == sdo.JSON && to.Type == sdo.JSON:
		return t.as(to)
	case t.typ == sdo.JSON && to.numberRank() > 0:
		return c.convert(c.parsed(c.memberText(t), Type{Type: sdo.Decimal}), to)
	case t.typ == sdo.JSON && to.Type == sdo.Boolean:
		return c.parsed(c.memberText(t), to)
	case isGeometry(t) && to.Type == sdo.JSON:
		return c.convert(c.geometryAsJSON(t), to)
	case isGeometry(t) && to.Equal(Type{Type: sdo.Binary}):
		return c.call("st_asewkb", t)
	case from.Class == ClassArray && to.Class == ClassArray:
		if t.known() && t.text() == "" { // no item needs a cast, so there need be none
			return t.as(to)
		}
		return c.mapItems(t, func(item *term) *term { return c.convert(item, to.Item()) })
	case from.Class == ClassRecord && to.Class == ClassRecord && len(from.Members()) == len(to.Members()):
		members := c.members(t)
		for k, member := range to.Members() {
			members[k] = c.convert(members[k], member.Type)
		}
		return c.unlessNull(t, c.packed(members).as(to))
	case t.typ == sdo.Boolean && to.numberRank() > 0:
		return c.numberCast(c.plainCast(t, sdo.Integer), to)
	case t.typ == sdo.Integer && from.Class != ClassTime && to.Type == sdo.Boolean:
		return c.plainCast(t, sdo.Boolean)
	}
	return c.temporalCast(t, to)
}

func (c *compiler) temporalCast(t *term, to Type) *term {
	switch {
	case t.typ.IsTime() && to.IsTime():
		return c.plainCast(t, to.Type)
	case t.typ.IsTime() && to.Class == ClassTime:
		return c.rowwise(sdo.Integer, orEndless(func(s *step) error {
			_, micros := splitTime(t.typ, s.int(0))
			return s.giveInt(micros)
		}), t).as(to)
	case t.class == ClassTime && to.Class == ClassInterval:
		return c.makingInterval(func(s *step) (Interval, error) { return Interval{Micros: s.int(0)}, nil }, t)
	case t.class == ClassInterval && to.Class == ClassTime:
		return c.temporalSum(constantInt(sdo.Integer, 0).as(to), 1, t)
	}
	fail(c.at, "cannot convert %s to %s", t.describe(), to)
	return nil
}

func (s *step) giveInteger(v int64) error {
	if s.class == ClassInt4 && v != int64(int32(v)) {
		return errInt4Range
	}
	return s.giveInt(v)
}

func (c *compiler) numberCast(t *term, to Type) *term {
	switch {
	case t.asInteger != nil && to.Type != sdo.Decimal:
		return c.numberCast(t.asInteger, to)
	case t.asReal != nil && to.Type == sdo.Real:
		return c.numberCast(t.asReal, to)
	case to.Class == ClassFloat4:
		return c.rowwise(sdo.Real, func(s *step) error {
			v := s.in[0].Float(s.row(0))
			if narrow := float64(float32(v)); finite(narrow) == finite(v) && (narrow == 0) == (v == 0) {
				s.out.AppendReal(narrow)
				return nil
			}
			return errors.New("the number does not fit in a real of 32 bits: use double precision")
		}, t).as(to)
	case t.typ == sdo.Real && to.Type == sdo.Decimal:
		return c.realToNumeric(t)
	case t.typ == sdo.Real && to.Type == sdo.Integer:
		return c.typedRowwise(to, func(s *step) error {
			if v := math.RoundToEven(s.real(0)); v >= -(1<<63) && v < 1<<63 {
				return s.giveInteger(int64(v))
			}
			return errOverflow
		}, t).withColumns(realsToIntegers(true))
	case to.Class == ClassInt4 && t.class != ClassInt4:
		whole := c.plainCast(t, sdo.Integer)
		return c.typedRowwise(to, func(s *step) error { return s.giveInteger(s.int(0)) }, whole).withColumns(sameIntegers)
	}
	return c.plainCast(t, to.Type).as(to)
}

// realToNumeric keeps the 15 digits that every real has right, or 6 of one of 32 bits.
func (c *compiler) realToNumeric(t *term) *term {
	digits := 15 - 9*int(truth(t.class == ClassFloat4))
	return c.rowwise(sdo.Decimal, func(s *step) error {
		var room [32]byte
		text := decimal.Append(room[:0], s.real(0))
		if len(text) > digits {
			text = strconv.AppendFloat(room[:0], s.real(0), 'g', digits, 64)
		}
		s.out.AppendDecimal(text)
		return nil
	}, t)
}

// sizedNumbers check what a cast to smallint or numeric(p, s) has given.
func sizedNumbers() []function {
	return []function{
		{"as smallint", "i", plain(sdo.Integer, func(s *step) error {
			if v := s.int(0); v != int64(int16(v)) {
				return fmt.Errorf("%d does not fit in a smallint", v)
			}
			return s.giveInt(s.int(0))
		})},
		{"as numeric", "nii", func(c *compiler, args []*term) *term {
			precision, scale := args[1].value.Ints[0], args[2].value.Ints[0]
			limit, ok := sdo.AppendDecimal(nil, fmt.Append(nil, "1e", precision-scale))
			if !ok || precision < 1 || precision > 1000 || max(scale, -scale) > 1000 {
				fail(c.at, "a numeric has from 1 to 1000 digits")
			}
			return c.rowwise(sdo.Decimal, func(s *step) error {
				if size := bytes.TrimPrefix(s.text(0), []byte("-")); size[0] != 'N' && sdo.CompareDecimals(size, limit) >= 0 {
					return fmt.Errorf("%.40s does not fit in numeric(%d, %d)", s.text(0), precision, scale)
				}
				return s.giveText(s.text(0))
			}, c.onDecimals(roundingExactly(numeric.Nearest), args[0], args[2]))
		}},
	}
}

// parsed reads text as a value of a type.
func (c *compiler) parsed(t *term, to Type) *term {
	if t.known() { // a literal is blamed, not what it meets
		defer func(at position) { c.at = at }(c.at)
		c.at = cmp.Or(t.at, c.at)
	}
	switch to.Class {
	case ClassJSONB:
		return c.normalJSON(c.parsed(t, Type{Type: sdo.JSON}))
	case ClassFloat4:
		return c.numberCast(c.parsed(t, Type{Type: sdo.Real}), to)
	case ClassArray:
		return c.convert(c.rowwise(sdo.Binary, parseArray, t).as(ArrayOf(Type{Type: sdo.Text})), to)
	case ClassRecord:
		fail(c.at, "text cannot be read as a record: write ROW(a, b)")
	}
	now := c.Now
	return c.typedRowwise(to, func(s *step) error {
		text := strings.TrimSpace(view(s.text(0)))
		var v int64
		var err error
		switch {
		case to.Class == ClassInterval:
			return s.giveInterval(ParseInterval(text))
		case to.Class == ClassTime:
			v, err = parseTimeOfDay(text)
		case to.IsTime():
			v, err = parseTime(text, to.Type, now)
		case to.Type == sdo.Boolean:
			v, err = parseTruth(text)
		case to.Type == sdo.Real && strings.EqualFold(text, "nan"):
			s.out.AppendReal(math.NaN())
			return nil
		case to.Type == sdo.Binary:
			return s.giveAppended(appendBytea(s.out.Bytes, view(s.text(0))))
		case to.Type == sdo.Integer:
			if v, err = strconv.ParseInt(text, 10, 64); err != nil {
				err = fmt.Errorf("%.40q is not an integer", text)
			}
		default:
			return s.out.AppendParsed(text)
		}
		return s.giveOperated(v, err)
	}, t)
}

// parseTruth takes any start of a word that can mean only one thing.
func parseTruth(text string) (int64, error) {
	lower := strings.ToLower(text)
	for i, word := range [...]string{"false", "true", "no", "yes", "off", "on", "0", "1"} {
		if lower != "" && lower != "o" && strings.HasPrefix(word, lower) {
			return int64(i % 2), nil
		}
	}
	return 0, fmt.Errorf("%.40q is neither true nor false", text)
}

// appendBytea reads \x and hexadecimal digits, or else text in which \\ and \101 are escapes.
func appendBytea(dst []byte, text string) ([]byte, error) {
	if digits, isHex := strings.CutPrefix(text, `\x`); isHex {
		return hex.AppendDecode(dst, []byte(digits))
	}
	for {
		before, after, found := strings.Cut(text, `\`)
		dst = append(dst, before...)
		code, notOctal := strconv.ParseUint(after[:min(3, len(after))], 8, 8)
		switch {
		case !found:
			return dst, nil
		case strings.HasPrefix(after, `\`):
			dst, text = append(dst, '\\'), after[1:]
		case notOctal == nil && len(after) >= 3:
			dst, text = append(dst, byte(code)), after[3:]
		default:
			return nil, errors.New(`a backslash in bytea is written \\`)
		}
	}
}

// geometryInSQL reads a geometry from WKT, GeoJSON, or WKB in bytes or hexadecimal digits.
func (c *compiler) geometryInSQL(t *term) *term {
	first := ""
	if t.isText() {
		first = strings.TrimSpace(t.text() + ".")[:1]
	}
	switch {
	case t.fullType().Equal(Type{Type: sdo.Binary}):
		return c.call("st_geomfromewkb", t)
	case first == "0":
		return c.call("st_geomfromewkb", c.call("decode", t, constantText("hex")))
	case first == "B":
		return reading(form{read: readBox})(c, []*term{t})
	case first == "{" || t.typ == sdo.JSON:
		return c.call("st_geomfromgeojson", c.cast(t, sdo.Text))
	}
	return c.plainCast(t, sdo.Shape)
}

// printed spells a value as PostgreSQL's output does. That is its cast to text, but for t and f.
func (c *compiler) printed(t *term) *term {
	var spell func(dst []byte, c *sdo.Column, row int) []byte
	switch {
	case t.typ == sdo.Text || t.untyped:
		return t
	case t.class == ClassArray:
		return c.printedItems(c.mapItems(t, c.printed), "{}")
	case t.class == ClassRecord:
		members := c.members(t)
		for k, member := range members {
			members[k] = c.printed(member)
		}
		return c.printedItems(c.unlessNull(t, c.packed(members)), "()")
	case t.class == ClassBox:
		t, spell = c.cast(t, sdo.Shape), appendBox
	case isGeometry(t):
		return c.call("upper", c.call("encode", c.call("st_asewkb", t), constantText("hex")))
	case t.class == ClassInterval:
		spell = func(dst []byte, c *sdo.Column, row int) []byte {
			dst, _ = IntervalAt(c, row).AppendText(dst)
			return dst
		}
	case t.class == ClassTime:
		spell = func(dst []byte, c *sdo.Column, row int) []byte { return appendClock(dst, uint64(c.Ints[row])) }
	case t.typ.IsTime():
		spell = func(dst []byte, c *sdo.Column, row int) []byte { return appendTime(dst, c.Type, c.Ints[row], ' ') }
	case t.typ == sdo.Boolean:
		spell = func(dst []byte, c *sdo.Column, row int) []byte { return append(dst, "ft"[c.Ints[row]]) }
	case t.typ == sdo.Real:
		bits := 64 >> truth(t.class == ClassFloat4)
		spell = func(dst []byte, c *sdo.Column, row int) []byte { return appendFloat(dst, c.Reals[row], bits) }
	default:
		return c.plainCast(t, sdo.Text)
	}
	return c.rowwise(sdo.Text, func(s *step) error { return s.giveAppended(spell(s.out.Bytes, s.in[0].Column, s.row(0)), nil) }, t)
}

// appendFloat gives the shortest digits, with an exponent for a number that is very small or large.
func appendFloat(dst []byte, v float64, bits int) []byte {
	limit := 1e15
	if bits == 32 {
		limit = 1e6
	}
	switch size := math.Abs(v); {
	case math.IsInf(v, 0):
		return append(dst, "-Infinity"[truth(v > 0):]...)
	case size >= limit || size < 1e-4 && size != 0 && (bits == 64 || float32(size) < 1e-4):
		return strconv.AppendFloat(dst, v, 'e', -1, bits)
	}
	return strconv.AppendFloat(dst, v, 'f', -1, bits)
}

// Spelled returns the expression as a plain type, for a file or a layer. An interval, a time of day,
// an array, a record and a box become text, as PostgreSQL prints them.
func (e *Expr) Spelled() (*Expr, error) {
	return e.derive(func(c *compiler, t *term) *term {
		switch c.Dialect = PostgreSQL; t.class {
		case ClassInterval, ClassTime, ClassArray, ClassRecord, ClassBox:
			return c.printed(t)
		case ClassFloat4: // the real that has its digits
			return c.parsed(c.printed(t), Type{Type: sdo.Real})
		}
		return t.as(Type{Type: t.typ, CRS: t.crs, Unit: t.unit})
	})
}
