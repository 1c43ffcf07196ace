package nls

import (
	"unicode"
	"unicode/utf8"
)

type letterCase uint8

const (
	asWritten letterCase = iota
	upperCase
	lowerCase
	capitalized
)

// casing holds the exceptions to changing case one letter for one.
type casing uint8

const (
	sharpS  casing = 1 << iota // ß becomes SS
	dottedI                    // i pairs with İ, and ı with I
	dutchIJ                    // ij is capitalised whole
)

// casingOf returns the rules of a base language.
func casingOf(base string) casing {
	switch base {
	case "tr", "az":
		return dottedI
	case "nl":
		return sharpS | dutchIJ
	}
	return sharpS
}

// AppendUpper is NLS_UPPER. NLS_SORT chooses the rules: only an X sort, such as
// XGERMAN or XTURKISH, or a language tag has special cases.
func (l *Locale) AppendUpper(dst, text []byte) []byte {
	return l.sort.casing.append(dst, text, upperCase)
}

// AppendLower is NLS_LOWER.
func (l *Locale) AppendLower(dst, text []byte) []byte {
	return l.sort.casing.append(dst, text, lowerCase)
}

// AppendInitcap is NLS_INITCAP. A word is a run of letters and digits.
func (l *Locale) AppendInitcap(dst, text []byte) []byte {
	return l.sort.casing.append(dst, text, capitalized)
}

// append changes case. Bytes that are not UTF-8 pass unchanged.
func (c casing) append(dst, text []byte, to letterCase) []byte {
	if to == asWritten {
		return append(dst, text...)
	}
	var special unicode.SpecialCase
	if c&dottedI != 0 {
		special = unicode.TurkishCase
	}
	inWord, afterInitialI := false, false
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		initial := to == capitalized && (!inWord || afterInitialI && r|0x20 == 'j')
		switch {
		case r == utf8.RuneError:
			dst = append(dst, text[:size]...)
		case r == 'ß' && c&sharpS != 0 && to == upperCase:
			dst = append(dst, "SS"...)
		case to == upperCase:
			dst = utf8.AppendRune(dst, special.ToUpper(r))
		case initial:
			dst = utf8.AppendRune(dst, special.ToTitle(r))
		case r == 'Σ' && inWord && !startsWord(text[size:]):
			dst = append(dst, "ς"...)
		default:
			dst = utf8.AppendRune(dst, special.ToLower(r))
		}
		afterInitialI = c&dutchIJ != 0 && !inWord && r|0x20 == 'i'
		inWord, text = isWordRune(r), text[size:]
	}
	return dst
}

func startsWord(text []byte) bool {
	r, _ := utf8.DecodeRune(text)
	return isWordRune(r)
}
