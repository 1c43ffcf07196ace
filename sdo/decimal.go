package sdo

import (
	"bytes"
	"cmp"
	"strconv"
)

// The most digits that a decimal has before and after its point, as in PostgreSQL.
const (
	MaxWholeDigits = 131072
	MaxScale       = 16383
)

// AppendDecimal appends a number in the one spelling of a Decimal, which is
// PostgreSQL's: a minus if it is below zero, the whole digits, and then the point
// and as many digits as were given after it, zeros too. The others are NaN, Infinity
// and -Infinity. The text may have a plus, leading zeros and an exponent. If it is
// no number, or has too many digits, AppendDecimal reports false and adds nothing.
func AppendDecimal(dst, text []byte) (_ []byte, ok bool) {
	rest, negative := bytes.CutPrefix(text, []byte("-"))
	if !negative {
		rest = bytes.TrimPrefix(rest, []byte("+"))
	}
	whole, rest := leadingDigits(rest)
	var fraction []byte
	if len(rest) > 0 && rest[0] == '.' {
		fraction, rest = leadingDigits(rest[1:])
	}
	if len(whole)+len(fraction) == 0 {
		return appendNonFinite(dst, text)
	}
	if len(rest) > 0 {
		exponent, err := strconv.Atoi(string(rest[1:]))
		if rest[0]|0x20 != 'e' || err != nil || exponent > MaxWholeDigits+MaxScale || exponent < -MaxScale {
			return dst, false
		}
		whole, fraction = movePoint(whole, fraction, exponent)
	}
	for len(whole) > 0 && whole[0] == '0' {
		whole = whole[1:]
	}
	if len(whole) > MaxWholeDigits || len(fraction) > MaxScale {
		return dst, false
	}
	if negative && (len(whole) > 0 || len(bytes.TrimLeft(fraction, "0")) > 0) {
		dst = append(dst, '-')
	}
	dst = append(dst, whole...)
	if len(whole) == 0 {
		dst = append(dst, '0')
	}
	if len(fraction) > 0 {
		dst = append(append(dst, '.'), fraction...)
	}
	return dst, true
}

func leadingDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return text[:n], text[n:]
}

// movePoint multiplies by a power of ten.
func movePoint(whole, fraction []byte, exponent int) (_, _ []byte) {
	point := len(whole) + exponent
	digits := bytes.Repeat([]byte("0"), max(0, -point))
	digits = append(append(digits, whole...), fraction...)
	point = max(point, 0)
	digits = append(digits, bytes.Repeat([]byte("0"), max(0, point-len(digits)))...)
	return digits[:point], digits[point:]
}

func appendNonFinite(dst, text []byte) ([]byte, bool) {
	switch string(bytes.ToLower(text[:min(len(text), 10)])) {
	case "nan":
		return append(dst, "NaN"...), true
	case "inf", "+inf", "infinity", "+infinity":
		return append(dst, "Infinity"...), true
	case "-inf", "-infinity":
		return append(dst, "-Infinity"...), true
	}
	return dst, false
}

// AppendDecimal adds a number to a Decimal column, or reports that it is none.
func (c *Column) AppendDecimal(text []byte) (ok bool) {
	if c.Bytes, ok = AppendDecimal(c.Bytes, text); ok {
		c.EndValue()
	}
	return ok
}

// IsFiniteDecimal reports whether a decimal is digits, and so a number in JSON too.
func IsFiniteDecimal(d []byte) bool { return len(d) > 0 && d[len(d)-1] <= '9' }

// SplitDecimal returns the sign of a finite decimal, and its digits before and after the point.
func SplitDecimal(d []byte) (negative bool, whole, fraction []byte) {
	if negative = len(d) > 0 && d[0] == '-'; negative {
		d = d[1:]
	}
	if point := bytes.IndexByte(d, '.'); point >= 0 {
		return negative, d[:point], d[point+1:]
	}
	return negative, d, nil
}

// TrimDecimal drops the zeros that end a fraction. Equal decimals then have equal bytes.
func TrimDecimal(d []byte) []byte {
	if len(d) == 0 || d[len(d)-1] != '0' || bytes.IndexByte(d, '.') < 0 {
		return d
	}
	return bytes.TrimSuffix(bytes.TrimRight(d, "0"), []byte("."))
}

// CompareDecimals orders decimals by value. NaN equals itself and follows Infinity.
func CompareDecimals(a, b []byte) int {
	rank := decimalRank(a)
	if order := cmp.Compare(rank, decimalRank(b)); order != 0 || !IsFiniteDecimal(a) {
		return order
	}
	_, wholeA, _ := SplitDecimal(a)
	_, wholeB, _ := SplitDecimal(b)
	if len(wholeA) != len(wholeB) {
		return rank * cmp.Compare(len(wholeA), len(wholeB))
	}
	return rank * bytes.Compare(TrimDecimal(a), TrimDecimal(b))
}

// decimalRank is -1 below zero and 1 from zero up, with the infinities and NaN beyond those.
func decimalRank(d []byte) int {
	rank := 1
	if len(d) > 0 && d[0] == '-' {
		rank = -1
	}
	switch {
	case IsFiniteDecimal(d):
		return rank
	case string(d) == "NaN":
		return 3
	}
	return 2 * rank
}
