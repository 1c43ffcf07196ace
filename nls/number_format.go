package nls

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"cartouche/internal/decimal"
)

// AppendFloat is TO_CHAR of the shortest decimal that reads back as v, so that
// 2.675 rounds to 2.68. A value too large for the model gives # signs. The only
// error is a negative number in hexadecimal.
func (f *NumberFormat) AppendFloat(dst []byte, v float64) ([]byte, error) {
	var room [40]byte
	if math.IsNaN(v) || math.IsInf(v, 0) {
		if f.style < shortest {
			return f.overflow(dst), nil
		}
		if v > 0 {
			return append(dst, "Inf"...), nil
		}
		return append(dst, decimal.Append(room[:0], v)...), nil
	}
	var n number
	parseNumber(&n, decimal.Append(room[:0], v), '.')
	return f.append(dst, &n)
}

// AppendInt is AppendFloat for an integer.
func (f *NumberFormat) AppendInt(dst []byte, v int64) ([]byte, error) {
	var room [24]byte
	var n number
	parseNumber(&n, decimal.AppendInt(room[:0], v), '.')
	return f.append(dst, &n)
}

// AppendDecimal is AppendFloat for an exact decimal, such as "-12.5" or "1e30".
func (f *NumberFormat) AppendDecimal(dst []byte, text string) ([]byte, error) {
	var n number
	if !parseNumber(&n, text, '.') {
		return dst, fmt.Errorf("%.80q is not a decimal number", text)
	}
	return f.append(dst, &n)
}

func (f *NumberFormat) append(dst []byte, n *number) ([]byte, error) {
	start, fits := len(dst), true
	switch f.style {
	case shortest, shortestScientific:
		return f.appendShortest(dst, n), nil
	case hexadecimal:
		if n.negative {
			return dst, errors.New("the format X cannot show a negative number")
		}
		dst, fits = f.appendHexadecimal(dst, n)
	case roman:
		dst, fits = f.appendRoman(dst, n)
	default:
		dst, fits = f.appendDigits(dst, n)
	}
	if !fits {
		return f.overflow(dst[:start]), nil
	}
	if !f.fill {
		return dst, nil
	}
	blanks := max(f.width-utf8.RuneCount(dst[start:]), 0)
	dst = appendRepeated(dst, ' ', blanks)
	copy(dst[start+blanks:], dst[start:])
	appendRepeated(dst[:start], ' ', blanks)
	return dst, nil
}

func (f *NumberFormat) overflow(dst []byte) []byte { return appendRepeated(dst, '#', f.width) }

func (f *NumberFormat) appendShortest(dst []byte, n *number) []byte {
	if f.style == shortest {
		start := len(dst)
		if dst = n.appendPlain(dst, f.decimal[0], false); len(dst)-start <= maxNumberModel {
			return dst
		}
		dst = dst[:start]
	}
	exponent := n.normalize()
	return appendExponent(n.appendPlain(dst, f.decimal[0], false), exponent)
}

func (f *NumberFormat) appendDigits(dst []byte, n *number) (_ []byte, fits bool) {
	exponent := 0
	if f.style == scientific {
		n.round(1 + f.scale + f.decimals - n.point)
		exponent = n.normalize()
	}
	n.shift(f.scale)
	n.round(f.decimals)
	if n.point > f.integers {
		return dst, false
	}
	if f.blankZero && n.count == 0 {
		return dst, true
	}
	integers, decimals := max(n.point, f.leadingZeros), f.decimals
	if !f.fill {
		decimals = max(n.count-n.point, f.trailingZeros)
	}
	if f.blankZero && n.point <= 0 {
		integers = 0
	} else if integers+decimals == 0 {
		integers = 1
	}
	before, after := f.signs(n.negative)
	dst = append(append(dst, before...), f.prefix...)
	for left := integers - 1; left >= 0; left-- {
		dst = append(dst, n.digit(n.point-1-left))
		if f.groupsAfter>>left&1 != 0 {
			dst = append(dst, f.group)
		}
	}
	dst = append(dst, f.decimal...)
	for i := range decimals {
		dst = append(dst, n.digit(n.point+i))
	}
	if f.style == scientific {
		dst = appendExponent(dst, exponent)
	}
	dst = append(dst, f.suffix...)
	if f.fill || after != " " {
		dst = append(dst, after...)
	}
	return dst, true
}

// signs returns what goes before and after a number.
func (f *NumberFormat) signs(negative bool) (before, after string) {
	if negative {
		return [...]string{"-", "-", "", "", "<"}[f.sign], [...]string{"", "", "-", "-", ">"}[f.sign]
	}
	return [...]string{"", "+", "", "", ""}[f.sign], [...]string{"", "", "+", " ", " "}[f.sign]
}

func (f *NumberFormat) appendHexadecimal(dst []byte, n *number) (_ []byte, fits bool) {
	n.round(0)
	var room [maxNumberModel]byte
	nibbles := room[:f.integers] // the lowest first
	for i := range n.point {
		carry := n.digit(i) - '0'
		for j := range nibbles {
			sum := nibbles[j]*10 + carry
			nibbles[j], carry = sum%16, sum/16
		}
		if carry != 0 {
			return dst, false
		}
	}
	for len(nibbles) > max(f.leadingZeros, 1) && nibbles[len(nibbles)-1] == 0 {
		nibbles = nibbles[:len(nibbles)-1]
	}
	alphabet := "0123456789ABCDEF"
	if f.lower {
		alphabet = "0123456789abcdef"
	}
	for _, nibble := range slices.Backward(nibbles) {
		dst = append(dst, alphabet[nibble])
	}
	return dst, true
}

// romanDigits spells each digit by places in romanLetters, from the place's unit.
var romanDigits = [...]string{"", "0", "00", "000", "01", "1", "10", "100", "1000", "02"}

const romanLetters = "IVXLCDM"

func (f *NumberFormat) appendRoman(dst []byte, n *number) (_ []byte, fits bool) {
	n.round(0)
	if n.negative || n.count == 0 || n.point > 4 || n.point == 4 && n.digit(0) > '3' {
		return dst, false
	}
	for i := range n.point {
		for _, step := range romanDigits[n.digit(i)-'0'] {
			letter := romanLetters[2*(n.point-1-i)+int(step-'0')]
			if f.lower {
				letter |= 0x20
			}
			dst = append(dst, letter)
		}
	}
	return dst, true
}
