package table

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
	"golang.org/x/text/unicode/bidi"

	"cartouche/format"
	"cartouche/nls"
	"cartouche/sdo"
)

// secondDecimals places a point to about 30 cm.
const secondDecimals = 2

// speller appends a value that is not null.
type speller func(dst []byte, c *sdo.Column, row int) []byte

func (w *writer) spellerFor(field sdo.Field, sample *sdo.Column) speller {
	l, plain := w.locale, w.locale.DisplayFormatter(field, sample).Append
	switch measure := w.options.Measures[field.Name]; {
	case field.Type == sdo.Real && measure == format.Metres:
		return measured(l, l.DistanceUnit, 2)
	case field.Type == sdo.Real && measure == format.SquareMetres:
		return measured(l, l.AreaUnit, 3)
	case field.Type == sdo.Shape && w.dms:
		return func(dst []byte, c *sdo.Column, row int) []byte {
			g := c.Shapes.At(row)
			if g.Kind() != sdo.KindPoint || g.IsEmpty() {
				return plain(dst, c, row)
			}
			dst = append(l.AppendDMS(dst, g.XY[0].X, nls.Longitude, secondDecimals), ' ')
			return l.AppendDMS(dst, g.XY[0].Y, nls.Latitude, secondDecimals)
		}
	case (field.Type == sdo.Real || field.Type == sdo.Decimal) && w.options.DMS && axisOf(field.Name) != "":
		axis := axisOf(field.Name)
		return func(dst []byte, c *sdo.Column, row int) []byte {
			return l.AppendDMS(dst, c.Float(row), axis, secondDecimals)
		}
	}
	return plain
}

func axisOf(name string) nls.Axis {
	switch strings.ToLower(name) {
	case "lon", "long", "lng", "longitude":
		return nls.Longitude
	case "lat", "latitude":
		return nls.Latitude
	}
	return ""
}

// measured gives each value the unit that suits it, and pads the symbol so that
// the digits line up.
func measured(l *nls.Locale, unitFor func(float64) nls.Unit, symbolWidth int) speller {
	return func(dst []byte, c *sdo.Column, row int) []byte {
		v := c.Reals[row]
		unit, decimals := unitFor(v), 2
		if size := math.Abs(v / unit.Size); size > 0 && size < 0.005 { // near is not touching
			decimals = min(1-int(math.Floor(math.Log10(size))), 12)
		}
		return append(l.AppendMeasure(dst, v, unit, decimals), "   "[:symbolWidth-utf8.RuneCountInString(unit.Symbol)]...)
	}
}

// cell is the one place where a value becomes text. The result is valid until
// the next call.
func (w *writer) cell(column int, rows *sdo.Batch, row int) []byte {
	c := &rows.Columns[column]
	if c.IsNull(row) {
		return nil
	}
	w.plain = w.spellers[column](w.plain[:0], c, row)
	if (c.Type.IsGeometry() || c.Type == sdo.Binary) && len(w.plain) > geometryWidth {
		return append(w.plain[:geometryWidth-3], "..."...)
	}
	w.text = w.appendShown(w.text[:0], w.plain)
	return w.text
}

// appendShown spells out what would move the cursor, start an escape sequence or
// turn the rest of the line around. It isolates right-to-left text, which would
// otherwise change places with the cells beside it.
func (w *writer) appendShown(dst, text []byte) []byte {
	start, leftward := len(dst), false
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if unicode.IsControl(r) || r >= '\u2028' && r <= '\u202e' || r >= '\u2066' && r <= '\u2069' {
			quoted := strconv.QuoteRuneToASCII(r)
			dst = append(dst, quoted[1:len(quoted)-1]...)
		} else {
			dst = utf8.AppendRune(dst, r)
		}
		leftward, text = leftward || r >= '\u0590' && isLeftward(r), text[size:]
	}
	if leftward && w.options.Encoding == "" { // other character sets lack the marks
		dst = append(slices.Insert(dst, start, []byte("\u2068")...), "\u2069"...)
	}
	return dst
}

func isLeftward(r rune) bool {
	properties, _ := bidi.LookupRune(r)
	return properties.Class() == bidi.R || properties.Class() == bidi.AL
}

func widthOf(text []byte) int {
	if bytes.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return uniseg.StringWidth(string(text))
	}
	return len(text)
}
