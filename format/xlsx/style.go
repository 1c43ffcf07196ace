package xlsx

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"cartouche/format/internal/sheet"
	"cartouche/internal/decimal"
)

// style is what a cell's number format says about its meaning.
type style struct {
	day, clock bool
	digits     int  // of a code that is shown with leading zeros
	decimals   bool // shown even for a whole number
}

func (w *workbook) readStyles() error {
	if w.stylesPart == "" {
		return nil
	}
	type numberFormat struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var list struct {
		Custom []numberFormat `xml:"numFmts>numFmt"`
		Cells  []numberFormat `xml:"cellXfs>xf"`
	}
	err := w.decode(w.stylesPart, &list)
	custom := map[int]style{}
	for _, f := range list.Custom {
		custom[f.ID] = styleOf(f.Code)
	}
	for _, f := range list.Cells {
		s, ok := custom[f.ID]
		if !ok {
			s = builtInStyle(f.ID)
		}
		w.styles = append(w.styles, s)
	}
	return err
}

func builtInStyle(id int) style {
	switch {
	case id >= 18 && id <= 21 || id == 32 || id == 33 || id >= 45 && id <= 47:
		return style{clock: true}
	case id >= 14 && id <= 22 || id >= 27 && id <= 36 || id >= 50 && id <= 58:
		return style{day: true, clock: id == 22}
	}
	return style{decimals: id == 2 || id == 4}
}

func styleOf(code string) style {
	if len(code) > 1 && len(code) < 32 && strings.Trim(code, "0") == "" {
		return style{digits: len(code)}
	}
	var letters []byte // outside quotes, brackets and escapes
	for i := 0; i < len(code) && code[i] != ';'; i++ {
		switch code[i] {
		case '\\', '_', '*':
			i++
		case '"':
			i += strings.IndexByte(code[i+1:], '"') + 1
		case '[':
			i += strings.IndexByte(code[i+1:], ']') + 1
		default:
			letters = append(letters, code[i]|0x20)
		}
	}
	clock := bytes.ContainsAny(letters, "hs") || bytes.Contains(letters, []byte(":mm"))
	if bytes.Contains(letters, []byte("0.0")) && !clock {
		return style{decimals: true}
	}
	return style{day: bytes.ContainsAny(letters, "dy") || !clock && bytes.ContainsAny(letters, "m"), clock: clock}
}

// appendNumber spells a stored number as what its style makes it.
func (s style) appendNumber(dst, stored []byte, epoch int64) ([]byte, sheet.Mark) {
	if s == (style{}) { // a workbook has one type of number, however it is spelled
		return append(dst, bytes.TrimSuffix(stored, []byte(".0"))...), sheet.Number
	}
	if s.decimals {
		dst = append(dst, stored...)
		if !bytes.ContainsAny(stored, ".eE") {
			dst = append(dst, ".0"...)
		}
		return dst, sheet.Number
	}
	v, ok := decimal.Parse(stored)
	switch {
	case ok && s.digits > 0 && v >= 0 && v < 1e15 && v == math.Trunc(v):
		return fmt.Appendf(dst, "%0*d", s.digits, int64(v)), sheet.Bare
	case !ok || s.digits > 0 || !(v >= 0 && v < lastDay+1):
		return append(dst, stored...), sheet.Number
	}
	if s.day && epoch == epoch1900 && v < firstSteadyDay-1 {
		epoch++
	}
	milliseconds := int64(math.Round(v * float64(millisecondsDay)))
	at := time.UnixMilli(milliseconds + epoch*millisecondsDay).UTC()
	switch {
	case !s.day: // a time of day or a duration
		return at.AppendFormat(fmt.Appendf(dst, "%02d", milliseconds/3600_000), ":04:05.999"), sheet.Bare
	case s.clock || milliseconds%millisecondsDay != 0:
		return at.AppendFormat(dst, "2006-01-02T15:04:05.999"), sheet.Bare
	}
	return at.AppendFormat(dst, time.DateOnly), sheet.Bare
}

// escapeAt reads _x000D_, which is how a workbook spells what XML cannot.
func escapeAt(text []byte) (rune, bool) {
	var unit [2]byte
	if len(text) < 7 || text[0] != '_' || text[1] != 'x' || text[6] != '_' {
		return 0, false
	}
	_, err := hex.Decode(unit[:], text[2:6])
	return rune(unit[0])<<8 | rune(unit[1]), err == nil
}

func appendUnescaped(dst, text []byte) []byte {
	for {
		i := bytes.IndexByte(text, '_')
		if i < 0 {
			return append(dst, text...)
		}
		if r, ok := escapeAt(text[i:]); ok && utf8.ValidRune(r) {
			dst, text = utf8.AppendRune(append(dst, text[:i]...), r), text[i+7:]
		} else {
			dst, text = append(dst, text[:i+1]...), text[i+1:]
		}
	}
}
