package sheet

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"cartouche/format/internal/cell"
	"cartouche/internal/option"
	"cartouche/nls"
	"cartouche/sdo"
)

// position returns the cells of a row's x and y, which may be the halves of one.
func (t *Table) position(cells []Cell) (x, y Cell) {
	if t.x != t.y {
		return *at(cells, t.x), *at(cells, t.y)
	}
	whole := *at(cells, t.x)
	lon, lat, ok := splitPosition(whole.Text, t.lonFirst)
	if !ok {
		return whole, Cell{}
	}
	return Cell{Text: lon}, Cell{Text: lat}
}

func (t *Table) addPoint(out *sdo.Column, cells []Cell) error {
	xCell, yCell := t.position(cells)
	x, xOK := t.ordinate(t.x, nls.Longitude, &xCell)
	y, yOK := t.ordinate(t.y, nls.Latitude, &yCell)
	switch {
	case t.x == t.y && yCell.Text == nil && !isAbsent(xCell.Text):
		return fmt.Errorf("column %q: %.40q is not a latitude and a longitude", t.columns[t.x].name, xCell.Text)
	case xOK && yOK && x.packed != y.packed:
		return fmt.Errorf("%.40q and %.40q do not both have the digits of packed degrees, as 523112N and 0132418E do",
			yCell.Text, xCell.Text)
	case xOK && yOK:
		out.Shapes.AppendPoint(sdo.Point{X: x.value, Y: y.value})
	case isAbsent(xCell.Text) && isAbsent(yCell.Text):
		out.AppendNull()
	case xOK:
		return t.notOrdinate(t.y, yCell.Text)
	default:
		return t.notOrdinate(t.x, xCell.Text)
	}
	return nil
}

func (t *Table) notOrdinate(column int, text []byte) error {
	hint := ""
	if t.lonLat && cell.MayBePacked(text) {
		hint = ": packed degrees, minutes and seconds need their hemisphere, as in 0000130W"
	}
	return fmt.Errorf("column %q: %.40q is not a coordinate%s", t.columns[column].name, text, hint)
}

type ordinate struct {
	value  float64
	packed int // how many of degrees, minutes and seconds were written without separators
}

func (t *Table) ordinate(column int, axis nls.Axis, in *Cell) (ordinate, bool) {
	style, text := t.columns[column].styleOf(in), bytes.TrimSpace(in.Text)
	if t.lonLat { // degrees have no thousands, so each value shows its own mark
		style.DecimalComma = bytes.IndexByte(text, ',') >= 0
	}
	v, ok := style.Real(text)
	if !ok {
		return t.angle(axis, text)
	}
	return ordinate{value: v}, !math.IsNaN(v) && !(t.lonLat && cell.MayBePacked(text))
}

func (t *Table) angle(axis nls.Axis, text []byte) (ordinate, bool) {
	if v, parts := cell.PackedDegrees(text, string(axis)); parts > 0 && t.lonLat {
		return ordinate{v, parts}, true
	}
	v, ok := cell.Degrees(text, string(axis), t.lonLat)
	return ordinate{value: v}, ok
}

// splitPosition parts a text such as (41.88, -87.63) or 52°31'N 13°24'E. The
// letters of the hemispheres count for more than lonFirst.
func splitPosition(text []byte, lonFirst bool) (lon, lat []byte, ok bool) {
	text = bytes.TrimSpace(text)
	if n := len(text); n > 2 && (text[0] == '(' && text[n-1] == ')' || text[0] == '[' && text[n-1] == ']') {
		text = bytes.TrimSpace(text[1 : n-1])
	}
	first, second := halves(text)
	first, second = bytes.TrimSpace(first), bytes.TrimSpace(second)
	if len(first) == 0 || len(second) == 0 {
		return nil, nil, false
	}
	if bytes.ContainsAny(first, string(nls.Longitude)) || lonFirst && !bytes.ContainsAny(first, string(nls.Latitude)) {
		return first, second, true
	}
	return second, first, true
}

func halves(text []byte) (first, second []byte) {
	const letters = string(nls.Latitude + nls.Longitude)
	for _, separator := range [...]string{";", "/", ", ", ","} {
		if bytes.Count(text, []byte(separator)) == 1 {
			first, second, _ = bytes.Cut(text, []byte(separator))
			return first, second
		}
	}
	switch i, j := bytes.IndexAny(text, letters), bytes.LastIndexAny(text, letters); {
	case i < j && i == 0:
		return text[:j], text[j:]
	case i < j:
		return text[:i+1], text[i+1:]
	}
	if fields := bytes.Fields(text); len(fields) == 2 {
		return fields[0], fields[1]
	}
	return nil, nil
}

// positionWords name a column that has both coordinates, and do not give their order.
const positionWords = "location position coordinates coordinate coords gps geo geopoint geolocation point " +
	"koordinaten standort coordonnées coordonnees coordenadas ubicación ubicacion"

// findPosition looks for one column with both latitude and longitude.
func findPosition(names []string, rows []Row) (found geometryColumns, err error) {
	found = geometryColumns{x: -1, y: -1, wkt: -1, lonLat: true}
	for i, name := range names {
		lower := strings.ToLower(name)
		lat, lon := strings.Index(lower, "lat"), max(strings.Index(lower, "lon"), strings.Index(lower, "lng"))
		isOrdered := lat >= 0 && lon >= 0
		isNamed := slices.ContainsFunc(strings.FieldsFunc(lower, func(r rune) bool { return !unicode.IsLetter(r) }),
			func(word string) bool { return slices.Contains(strings.Fields(positionWords), word) })
		if !isOrdered && !isNamed {
			continue
		}
		seen := lookAtPositions(rows, i)
		switch {
		case 2*seen.positions <= seen.filled:
			continue
		case found.x >= 0:
			return found, option.Errorf("the position could be in %s: choose with --lat-lon or --lon-lat",
				quoteNames(names, []int{found.x, i}))
		case isOrdered:
			found.lonFirst = lon < lat
		case seen.wideFirst != seen.wideSecond:
			found.lonFirst = seen.wideFirst
		case seen.bracketed: // GeoJSON's order is not that of people
			return found, option.Errorf("column %q could have the latitude or the longitude first: "+
				"say which with --lat-lon %[1]s or --lon-lat %[1]s", name)
		default:
			found.orderAssumed = !seen.lettered
		}
		found.x, found.y = i, i
	}
	return found, nil
}

// positionsSeen is what the first rows have in a column.
type positionsSeen struct {
	filled, positions     int
	wideFirst, wideSecond bool // that half is too large for a latitude
	bracketed, lettered   bool
}

func lookAtPositions(rows []Row, place int) (seen positionsSeen) {
	t := Table{columns: make([]column, 1), geometryColumns: geometryColumns{lonLat: true}}
	for _, row := range rows {
		text := at(row.Cells, place).Text
		if isAbsent(text) {
			continue
		}
		seen.filled++
		lon, lat, ok := splitPosition(text, false)
		x, xOK := t.ordinate(0, nls.Longitude, &Cell{Text: lon})
		y, yOK := t.ordinate(0, nls.Latitude, &Cell{Text: lat})
		lettered := bytes.ContainsAny(text, string(nls.Latitude))
		isWhole := !lettered && (!bytes.ContainsAny(lon, ".,°") || !bytes.ContainsAny(lat, ".,°")) // 52,5 is one number
		if !ok || !xOK || !yOK || isWhole || math.Abs(x.value) > 180 || math.Abs(y.value) > 180 {
			continue
		}
		seen.positions++
		seen.wideFirst, seen.wideSecond = seen.wideFirst || math.Abs(y.value) > 90, seen.wideSecond ||
			math.Abs(x.value) > 90
		seen.bracketed, seen.lettered = seen.bracketed || text[0] == '[', seen.lettered || lettered
	}
	return seen
}
