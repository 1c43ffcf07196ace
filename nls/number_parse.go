package nls

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
)

// Parse is TO_NUMBER. It returns an exact decimal with no exponent, such as "-0.45".
func (f *NumberFormat) Parse(text string) (string, error) {
	var n number
	if err := f.parse(&n, text); err != nil {
		return "", err
	}
	return string(n.appendPlain(nil, '.', true)), nil
}

// AppendParsed is TO_NUMBER as a value of sdo.Decimal, with the zeros that end its fraction.
func (f *NumberFormat) AppendParsed(dst []byte, text string) ([]byte, error) {
	var n number
	if err := f.parse(&n, text); err != nil {
		return dst, err
	}
	if n.lost {
		return dst, fmt.Errorf("%.80q has more than %d digits", text, maxDigits)
	}
	dst = n.appendPlain(dst, '.', true)
	written, places := max(n.count-n.point, 0), min(n.places, maxExponent)
	if written == 0 && places > 0 {
		dst = append(dst, '.')
	}
	return appendRepeated(dst, '0', places-written), nil
}

// ParseFloat is TO_NUMBER, to the nearest float.
func (f *NumberFormat) ParseFloat(text string) (float64, error) {
	var n number
	if err := f.parse(&n, text); err != nil {
		return 0, err
	}
	var room [32]byte
	v, err := strconv.ParseFloat(string(n.appendPlain(room[:0], '.', true)), 64)
	if err != nil {
		return 0, fmt.Errorf("%.80q is too large a number", text)
	}
	return v, nil
}

func (f *NumberFormat) parse(n *number, text string) error {
	trimmed, ok := strings.TrimSpace(text), false
	switch f.style {
	case shortest, shortestScientific:
		if !parseNumber(n, trimmed, f.decimal[0]) {
			return fmt.Errorf("%.80q is not a number such as -1234%s5: give a format model if it has group marks or a currency", text, f.decimal)
		}
		return nil
	case hexadecimal:
		if len(trimmed) <= f.integers && !strings.ContainsAny(trimmed, "+-") {
			v, valid := new(big.Int).SetString(trimmed, 16)
			ok = valid && parseNumber(n, v.String(), '.')
		}
	case roman:
		ok = f.parseRoman(n, trimmed)
	default:
		ok = f.parseDigits(n, trimmed)
	}
	if !ok {
		return fmt.Errorf("%.80q is not a number in the format %q%s", text, f.model, f.example())
	}
	return nil
}

// example shows, in an error, how the format writes a number.
func (f *NumberFormat) example() string {
	sample, _ := f.AppendDecimal(nil, "1234567"[:min(max(f.integers-f.scale, 0), 7)]+".5")
	if len(sample) == 0 || sample[0] == '#' {
		return ""
	}
	return fmt.Sprintf(", such as %q", strings.TrimSpace(string(sample)))
}

// parseRoman accepts only the spelling that the format would write.
func (f *NumberFormat) parseRoman(n *number, text string) bool {
	values := [...]int{1, 5, 10, 50, 100, 500, 1000}
	sum, last := 0, 0
	for _, letter := range strings.ToUpper(text) {
		i := strings.IndexRune(romanLetters, letter)
		if i < 0 {
			return false
		}
		if values[i] > last {
			sum -= 2 * last
		}
		sum, last = sum+values[i], values[i]
	}
	parseNumber(n, strconv.Itoa(sum), '.')
	spelt, fits := f.appendRoman(nil, n)
	return fits && strings.EqualFold(string(spelt), text)
}

func (f *NumberFormat) parseDigits(n *number, text string) bool {
	if text == "" {
		return f.blankZero
	}
	text, negative, ok := f.cutSigns(text)
	if !ok {
		return false
	}
	if text, ok = cutAround(text, strings.TrimSpace(f.prefix), strings.TrimSpace(f.suffix)); !ok {
		return false
	}
	exponent := int64(0)
	if f.style == scientific {
		at := strings.LastIndexAny(text, "Ee")
		var err error
		if exponent, err = strconv.ParseInt(text[at+1:], 10, 16); at < 0 || err != nil || max(exponent, -exponent) >= maxExponent {
			return false
		}
		text = text[:at]
	}
	whole, fraction := strings.TrimSpace(text), ""
	if f.decimal != "" {
		whole, fraction, _ = strings.Cut(whole, f.decimal)
	}
	if len(fraction) > f.decimals || whole+fraction == "" || !f.parseWhole(n, whole) {
		return false
	}
	for _, c := range []byte(fraction) {
		if !isDigit(c) {
			return false
		}
		n.push(c, true)
	}
	n.shift(int(exponent) - f.scale)
	n.negative = negative && n.count > 0
	return true
}

func (f *NumberFormat) cutSigns(text string) (rest string, negative, ok bool) {
	for _, negative := range [...]bool{true, false} {
		before, after := f.signs(negative)
		if rest, ok := cutAround(text, before, strings.TrimSpace(after)); ok {
			if !negative && f.sign == minusFirst {
				rest = strings.TrimPrefix(rest, "+")
			}
			return rest, negative, true
		}
	}
	return "", false, false
}

func cutAround(text, prefix, suffix string) (string, bool) {
	text, first := strings.CutPrefix(text, prefix)
	text, last := strings.CutSuffix(text, suffix)
	return text, first && last
}

// parseWhole reads the digits before the decimal mark. A group mark may be
// absent, but may not stand where the model has none.
func (f *NumberFormat) parseWhole(n *number, text string) bool {
	left := 0
	for _, c := range []byte(text) {
		if isDigit(c) {
			left++
		}
	}
	if left > f.integers && (text != "0" || f.integers > 0) {
		return false
	}
	afterDigit := false
	for _, r := range text {
		switch {
		case r >= '0' && r <= '9':
			n.push(byte(r), false)
			left, afterDigit = left-1, true
		case f.isGroup(r) && afterDigit && f.groupsAfter>>left&1 != 0:
			afterDigit = false
		default:
			return false
		}
	}
	return true
}

// isGroup also accepts the typographer's forms of the blank and the apostrophe.
func (f *NumberFormat) isGroup(r rune) bool {
	return r == rune(f.group) || f.group == ' ' && (r == '\u00a0' || r == '\u202f') || f.group == '\'' && r == '’'
}
