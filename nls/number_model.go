package nls

import (
	"errors"
	"fmt"
	"strings"
)

// maxNumberModel is the most characters in a number format model.
const maxNumberModel = 64

type numberStyle uint8

const (
	fixed numberStyle = iota
	scientific
	hexadecimal
	roman
	shortest
	shortestScientific
)

type signStyle uint8

const (
	minusFirst signStyle = iota
	signFirst            // S999
	signLast             // 999S
	minusLast            // MI
	brackets             // PR
)

// NumberFormat is a compiled number format model, for TO_CHAR and TO_NUMBER.
type NumberFormat struct {
	model          string
	style          numberStyle
	sign           signStyle
	fill           bool // no FM
	blankZero      bool // B
	lower          bool // rn or x
	prefix, suffix string
	decimal        string // the decimal mark, if the model has one
	group          byte
	groupsAfter    uint64 // bit i: a group mark has i integer digits to its right
	integers       int    // digits before the decimal mark
	leadingZeros   int    // how many of them always print
	decimals       int
	trailingZeros  int // how many decimals print under FM
	scale          int // digits after V
	width          int
}

// NumberFormat compiles a number format model. The empty model gives the shortest text.
func (l *Locale) NumberFormat(model string) (*NumberFormat, error) {
	f := &NumberFormat{model: model, group: l.GroupMark()}
	if err := f.compile(l, strings.ToUpper(model)); err != nil {
		return nil, fmt.Errorf("number format %.80q: %w", model, err)
	}
	return f, nil
}

func (f *NumberFormat) compile(l *Locale, model string) error {
	if len(model) > maxNumberModel {
		return fmt.Errorf("it is longer than %d characters", maxNumberModel)
	}
	if strings.HasPrefix(model, "SFM") {
		model = "FMS" + model[3:]
	}
	model, bare := strings.CutPrefix(model, "FM")
	f.fill = !bare
	switch afterZeros := strings.TrimLeft(model, "0"); {
	case model == "" || model == "TM" || model == "TM9":
		f.style, f.decimal = shortest, string(l.DecimalMark())
	case model == "TME":
		f.style, f.decimal = shortestScientific, string(l.DecimalMark())
	case model == "RN":
		f.style, f.width, f.lower = roman, len("MMMDCCCLXXXVIII"), strings.Contains(f.model, "r")
	case afterZeros != "" && strings.Trim(afterZeros, "X") == "":
		f.style, f.integers, f.width = hexadecimal, len(model), len(model)+1
		f.lower = f.model[len(f.model)-len(afterZeros)] == 'x'
		if afterZeros != model {
			f.leadingZeros = f.integers
		}
	default:
		return f.compileDigits(l, f.cutSign(model))
	}
	return nil
}

func (f *NumberFormat) cutSign(model string) string {
	f.width = 1
	if rest, ok := strings.CutPrefix(model, "S"); ok {
		f.sign = signFirst
		return rest
	}
	for i, ending := range [...]string{"S", "MI", "PR"} {
		if rest, ok := strings.CutSuffix(model, ending); ok {
			if f.sign = signLast + signStyle(i); f.sign == brackets {
				f.width = 2
			}
			return rest
		}
	}
	return model
}

func (f *NumberFormat) compileDigits(l *Locale, model string) error {
	if strings.ContainsAny(model, ",.") && strings.ContainsAny(model, "GD") {
		return errors.New("use either G and D, or comma and full stop")
	}
	scaled, priced := false, false
	for i := 0; i < len(model); i++ {
		switch c := model[i]; {
		case f.style == scientific && !strings.ContainsRune("LCU", rune(c)):
			return errors.New("only a currency or a sign can follow EEEE")
		case c == '9' || c == '0':
			f.addDigit(c == '0', scaled)
		case c == ',' || c == 'G':
			if f.integers == 0 || f.decimal != "" || scaled || f.groupsAfter&1 != 0 {
				return errors.New("a group mark must follow a digit before the decimal mark")
			}
			f.groupsAfter |= 1
			f.width++
			if c == ',' {
				f.group = ','
			}
		case c == '.' || c == 'D' || c == 'V':
			if f.decimal != "" || scaled {
				return errors.New("only one decimal mark or V is allowed")
			}
			if scaled = c == 'V'; !scaled {
				f.width++
				f.decimal = "."
				if c == 'D' {
					f.decimal = string(l.DecimalMark())
				}
			}
		case c == 'B' && !f.blankZero:
			f.blankZero = true
		case c == '$' || c == 'L' || c == 'C' || c == 'U':
			if priced {
				return errors.New("only one of $, L, C and U is allowed")
			}
			priced = true
			if err := f.addCurrency(l, c, strings.ContainsAny(model[i:], "09.DV"), scaled); err != nil {
				return err
			}
		case strings.HasPrefix(model[i:], "EEEE"):
			if f.integers == 0 || f.groupsAfter != 0 {
				return errors.New("EEEE needs a digit before the decimal mark, and no group mark")
			}
			f.style, i = scientific, i+3
			f.width += len("E+123") - (f.integers - f.scale - 1)
			f.integers = f.scale + 1
			f.leadingZeros = min(f.leadingZeros, f.integers)
		default:
			return fmt.Errorf("%q is unknown or out of place: the elements are FM (first), 9 0 , . G D $ L C U B V EEEE, "+
				"S (first or last), MI or PR (last), and RN, X or TM (alone)", model[i:])
		}
	}
	if f.integers+f.decimals == 0 {
		return errors.New("it has no 9 or 0")
	}
	return nil
}

func (f *NumberFormat) addDigit(zero, scaled bool) {
	f.width++
	if f.decimal != "" {
		f.decimals++
		if zero {
			f.trailingZeros = f.decimals
		}
		return
	}
	f.integers++
	f.groupsAfter <<= 1
	if zero || f.leadingZeros > 0 {
		f.leadingZeros++
	}
	if scaled {
		f.scale++
	}
}

// addCurrency places a symbol. A dollar always goes first; another symbol
// between digits serves as the decimal mark.
func (f *NumberFormat) addCurrency(l *Locale, element byte, digitsFollow, scaled bool) error {
	symbol, width := l.settings[nlsCurrency].Value, currencyWidth
	switch element {
	case '$':
		symbol, width = "$", 1
	case 'U':
		symbol = l.settings[nlsDualCurrency].Value
	case 'C':
		t, _ := findTerritory(l.settings[nlsISOCurrency].Value)
		symbol, width = t.isoCurrency, 7
	}
	f.width += width
	switch {
	case element == '$' || f.integers == 0 && f.decimal == "":
		f.prefix = symbol
	case !digitsFollow:
		f.suffix = symbol
	case f.decimal == "" && !scaled:
		f.decimal = symbol
	default:
		return fmt.Errorf("%c must go before or after the digits", element)
	}
	return nil
}
