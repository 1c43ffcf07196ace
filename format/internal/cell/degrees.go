package cell

import (
	"bytes"
	"slices"

	"cartouche/internal/decimal"
)

// Degrees reads an angle as people type it: 52°31′12.5″N, N 52 31.2, 52.52° S,
// 13d24m30s or -13:24:30. hemispheres are the two letters that it may have, the
// positive one first. Numbers with no letter and no degree sign could be anything,
// and count only if bare is set.
func Degrees(text []byte, hemispheres string, bare bool) (float64, bool) {
	a := angle{rest: bytes.TrimSpace(text)}
	side := a.hemisphere(hemispheres)
	negative := side < 0 && a.accept("-", minusSign)
	digits := countDigits(a.rest)
	signed := negative || side < 0 && a.accept("+")
	var seconds float64
	parts, marked, lettered := 0, false, false
	for scale, whole := 3600.0, true; parts < 3; parts, scale = parts+1, scale/60 {
		v, isWhole, ok := a.number()
		if !ok {
			break
		} else if !whole || parts > 0 && v >= 60 {
			return 0, false
		}
		seconds, whole = seconds+v*scale, isWhole
		switch parts {
		case 0:
			a.first, marked = v, a.accept("°", "º", "˚", "deg", "d")
		case 1:
			lettered = a.accept("m")
			a.accept("'", "′", "’", "´")
		case 2:
			_ = a.accept(`"`, "″", "”", "''", "′′", "’’") || lettered && a.accept("s")
		}
		a.accept(":")
	}
	if side < 0 && !signed {
		side = a.hemisphere(hemispheres)
	}
	if parts == 0 || len(a.rest) > 0 || seconds > 360*3600 || side < 0 && !marked && !bare {
		return 0, false
	} else if digits > 3 { // they are packed, or metres
		return 0, false
	}
	v := seconds / 3600
	if parts == 1 {
		v = a.first // to the last bit
	}
	if negative || side == 1 {
		v = -v
	}
	return v, true
}

// PackedDegrees reads an angle that has its hemisphere and no separators: DDMM or
// DDMMSS for a latitude, DDDMM, DDMMSS or DDDMMSS for a longitude, with any
// fraction. parts is 2 with minutes, 3 with seconds, and 0 for any other text.
func PackedDegrees(text []byte, hemispheres string) (v float64, parts int) {
	a := angle{rest: bytes.TrimSpace(text)}
	side := a.hemisphere(hemispheres)
	digits := a.rest[:countDigits(a.rest)]
	isLongitude := hemispheres[0] == 'E'
	switch n := len(digits); {
	case n == 4 && !isLongitude, n == 5 && isLongitude:
		parts = 2
	case n == 6, n == 7 && isLongitude:
		parts = 3
	default:
		return 0, 0
	}
	a.rest = a.rest[len(digits)-2:]
	last, _, _ := a.number()
	if side < 0 {
		side = a.hemisphere(hemispheres)
	}
	rest, _ := parseInteger(digits[:len(digits)-2])
	degrees, minutes, seconds := float64(rest), last, 0.0
	if parts == 3 {
		degrees, minutes, seconds = float64(rest/100), float64(rest%100), last
	}
	v = (3600*degrees + 60*minutes + seconds) / 3600
	if side < 0 || len(a.rest) > 0 || minutes >= 60 || seconds >= 60 || v > 180 {
		return 0, 0
	} else if side == 1 {
		v = -v
	}
	return v, parts
}

// MayBePacked reports whether a number has so many leading zeros that it is likelier
// to be degrees, minutes and seconds than degrees: 0000130.
func MayBePacked(text []byte) bool {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		text = text[1:]
	}
	if len(text) < 5 || text[0] != '0' {
		return false
	}
	digits := countDigits(text)
	return (digits > 5 || digits == len(text)) && len(bytes.Trim(text, "0.")) > 0
}

type angle struct {
	rest  []byte
	first float64
}

// accept takes one of the words, and the spaces after it.
func (a *angle) accept(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool {
		rest, ok := bytes.CutPrefix(a.rest, []byte(word))
		if ok {
			a.rest = bytes.TrimSpace(rest)
		}
		return ok
	})
}

// hemisphere takes one of the letters and returns its place, or -1.
func (a *angle) hemisphere(letters string) int {
	for i := range len(letters) {
		if len(a.rest) > 0 && a.rest[0]&^0x20 == letters[i] {
			a.rest = bytes.TrimSpace(a.rest[1:])
			return i
		}
	}
	return -1
}

func (a *angle) number() (v float64, whole, ok bool) {
	var buffer [32]byte
	size := countDigits(a.rest)
	plain := append(buffer[:0], a.rest[:size]...)
	whole = size == 0 || size == len(a.rest) || a.rest[size] != '.' && a.rest[size] != ','
	if !whole {
		fraction := a.rest[size+1:][:countDigits(a.rest[size+1:])]
		plain, size = append(append(plain, '.'), fraction...), size+1+len(fraction)
	}
	a.rest = bytes.TrimSpace(a.rest[size:])
	v, ok = decimal.Parse(plain)
	return v, whole, ok && size > 0
}
