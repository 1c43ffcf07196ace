package cell

import (
	"bytes"
	"math"
	"strconv"
	"unicode/utf8"

	"cartouche/internal/decimal"
	"cartouche/internal/numeric"
	"cartouche/sdo"
)

const (
	minusSign = "−"
	// exactDigits is how many digits a float64 always holds.
	exactDigits = 15
)

func classifyNumber(text []byte, loose bool) Readings {
	if r := classifyPlain(text); r != 0 {
		return r
	}
	r := classifyMarked(text, '.', loose) | classifyMarked(text, ',', loose)<<2
	if r != 0 && bytes.IndexByte(text, '.') < 0 {
		r |= NoPoint
	}
	if r != 0 && bytes.IndexByte(text, ',') < 0 {
		r |= NoComma
	}
	return r
}

// classifyPlain settles the commonest numbers in one look, and returns 0 for
// all else.
func classifyPlain(text []byte) Readings {
	if text[0] == '-' {
		text = text[1:]
	}
	whole := countDigits(text)
	switch {
	case whole == 0 || whole > exactDigits || text[0] == '0' && whole > 1:
		return 0
	case whole == len(text):
		return Numbers | NoPoint | NoComma
	case text[whole] != '.':
		return 0
	}
	if fraction := len(text) - whole - 1; fraction == 0 || countDigits(text[whole+1:]) != fraction {
		return 0
	} else if fraction == 3 && whole <= 3 && text[0] != '0' {
		return RealPoint | Comma | NoComma
	}
	return RealPoint | NoComma
}

func countDigits(text []byte) int {
	for i, c := range text {
		if c-'0' > 9 {
			return i
		}
	}
	return len(text)
}

// classifyMarked returns IntegerPoint and RealPoint, as they apply with this
// decimal mark.
func classifyMarked(text []byte, mark byte, loose bool) Readings {
	var buffer [64]byte
	plain, ok := normalize(buffer[:0], text, mark, loose)
	if !ok {
		return 0
	}
	unsigned := bytes.TrimPrefix(plain, []byte("-"))
	if countDigits(unsigned) < len(unsigned) {
		if _, ok := decimal.Parse(plain); ok {
			return RealPoint
		}
		return 0
	}
	var r Readings
	v, ok := parseInteger(plain)
	if ok {
		r = IntegerPoint
	}
	if loose || ok && -1<<53 <= v && v <= 1<<53 {
		r |= RealPoint
	}
	return r
}

// normalize appends a number as Go spells it: without its thousands marks, and
// with a decimal point. Unless loose, it refuses what is likelier to be a code
// or a telephone number: 007, +4420, 123 456.
func normalize(dst, text []byte, mark byte, loose bool) ([]byte, bool) {
	codeLike := false
	if rest, ok := bytes.CutPrefix(text, []byte(minusSign)); ok {
		dst, text = append(dst, '-'), rest
	} else if len(text) > 0 && text[0] == '-' {
		dst, text = append(dst, '-'), text[1:]
	} else if len(text) > 0 && text[0] == '+' {
		codeLike, text = true, text[1:]
	}
	if isWord(text, "inf") || isWord(text, "infinity") {
		return append(dst, "Inf"...), true
	}
	digits := countDigits(text)
	zero := digits > 0 && text[0] == '0'
	if zero && digits > 1 && !loose {
		return dst, false
	}
	dst, text = append(dst, text[:digits]...), text[digits:]
	if group, size := utf8.DecodeRune(text); digits >= 1 && digits <= 3 && !zero && isGroupMark(group, mark) {
		for sign := text[:size]; bytes.HasPrefix(text, sign); text = text[size+3:] {
			if countDigits(text[size:]) != 3 {
				return dst, false
			}
			dst = append(dst, text[size:size+3]...)
		}
		codeLike = codeLike || group == ' '
	}
	if len(text) > 0 && text[0] == mark {
		fraction := countDigits(text[1:])
		if fraction == 0 && !loose {
			return dst, false
		}
		dst, text = append(append(dst, '.'), text[1:1+fraction]...), text[1+fraction:]
		digits, codeLike = digits+fraction, false
	}
	if len(text) > 1 && text[0]|0x20 == 'e' {
		power := text[1:]
		if power[0] == '-' || power[0] == '+' {
			power = power[1:]
		}
		if len(power) > 0 && countDigits(power) == len(power) {
			dst, text = append(dst, text...), nil
		}
	}
	return dst, digits > 0 && len(text) == 0 && (loose || !codeLike)
}

func isGroupMark(r rune, decimalMark byte) bool {
	switch r {
	case '.', ',', ' ', '\u00a0', '\u202f', '\u2009', '\'', '’':
		return r != rune(decimalMark)
	}
	return false
}

func (s Style) mark() byte {
	if s.DecimalComma {
		return ','
	}
	return '.'
}

// Real reads a number, loosely.
func (s Style) Real(text []byte) (float64, bool) {
	if !s.DecimalComma {
		if v, ok := decimal.Parse(text); ok {
			return v, true
		}
	}
	var buffer [64]byte
	plain, ok := normalize(buffer[:0], text, s.mark(), true)
	if !ok {
		return 0, false
	}
	return decimal.Parse(plain)
}

// Decimal appends a number as an sdo.Decimal is spelled.
func (s Style) Decimal(dst, text []byte) ([]byte, bool) {
	var buffer [64]byte
	plain, ok := normalize(buffer[:0], text, s.mark(), true)
	if !ok {
		return dst, false
	}
	return sdo.AppendDecimal(dst, plain)
}

// Rounds reports whether a number has digits that a real would lose. A float that a
// program printed with many digits has none.
func (s Style) Rounds(text []byte) bool {
	const shortFraction = 4
	isShort := len(text) <= exactDigits || len(text) == exactDigits+1 && bytes.ContainsAny(text, ".,")
	if isShort || bytes.ContainsAny(text, "eE") {
		return false
	}
	var exactBuffer, buffer [64]byte
	exact, ok := s.Decimal(exactBuffer[:0], text)
	_, whole, fraction := sdo.SplitDecimal(exact)
	digits := len(whole) + len(bytes.TrimRight(fraction, "0"))
	if string(whole) == "0" {
		digits = len(bytes.Trim(fraction, "0"))
	}
	if !ok || digits <= exactDigits || digits <= exactDigits+2 && len(fraction) > shortFraction {
		return false
	}
	v, _ := decimal.Parse(exact)
	exact = sdo.TrimDecimal(exact)
	_, _, fraction = sdo.SplitDecimal(exact)
	return !bytes.Equal(strconv.AppendFloat(buffer[:0], v, 'f', len(fraction), 64), exact) && !numeric.IsFloat(exact, v)
}

// FitsReal reports whether a decimal comes back from a float with the same value.
func FitsReal(d []byte) bool {
	_, whole, fraction := sdo.SplitDecimal(sdo.TrimDecimal(d))
	return sdo.IsFiniteDecimal(d) && len(bytes.TrimLeft(whole, "0"))+len(fraction) <= exactDigits
}

// integer also takes a whole number that is spelled as a real one.
func (s Style) integer(text []byte) (int64, bool) {
	if v, ok := parseInteger(text); ok {
		return v, true
	}
	var buffer [64]byte
	plain, ok := normalize(buffer[:0], text, s.mark(), true)
	if !ok {
		return 0, false
	}
	if v, ok := parseInteger(plain); ok {
		return v, true
	}
	v, ok := decimal.Parse(plain)
	return int64(v), ok && v == math.Trunc(v) && math.Abs(v) < 1<<53
}

func parseInteger(text []byte) (int64, bool) {
	digits, sign := text, int64(1)
	if len(digits) > 0 && digits[0] == '-' {
		digits, sign = digits[1:], -1
	}
	var v int64
	for _, c := range digits {
		if c-'0' > 9 {
			return 0, false
		}
		v = v*10 + int64(c-'0')
	}
	if len(digits) > 18 {
		v, err := strconv.ParseInt(string(text), 10, 64)
		return v, err == nil
	}
	return sign * v, len(digits) > 0
}

// AppendReal spells a number so that it reads back as a real one: 2.0, not 2.
func AppendReal(dst []byte, v float64) []byte {
	start := len(dst)
	if dst = decimal.Append(dst, v); v == math.Trunc(v) && !math.IsInf(v, 0) && bytes.IndexByte(dst[start:], 'e') < 0 {
		dst = append(dst, ".0"...)
	}
	return dst
}
