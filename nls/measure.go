package nls

import (
	"math"
	"strconv"

	"cartouche/internal/decimal"
)

// Unit is a unit of distance or area.
type Unit struct {
	Symbol string
	Size   float64 // in metres or square metres
}

const (
	foot = 0.3048
	yard = 3 * foot
	mile = 5280 * foot
	acre = mile * mile / 640
)

// units are metric unless something says what the territory is.
func (l *Locale) units() string {
	if l = l.ForPeople(); l.settings[nlsTerritory].Source == FromDefault {
		return "metric"
	}
	return l.territory.units
}

// DistanceUnit returns the territory's unit for a distance of about so many metres.
func (l *Locale) DistanceUnit(metres float64) Unit {
	switch l.units() {
	case "US":
		return largestUnit(metres, Unit{"ft", foot}, Unit{"mi", mile})
	case "UK":
		return largestUnit(metres, Unit{"yd", yard}, Unit{"mi", mile})
	}
	return largestUnit(metres, Unit{"m", 1}, Unit{"km", 1e3})
}

// AreaUnit returns the territory's unit for an area of about so many square metres.
func (l *Locale) AreaUnit(squareMetres float64) Unit {
	if l.units() == "metric" {
		return largestUnit(squareMetres, Unit{"m²", 1}, Unit{"ha", 1e4}, Unit{"km²", 1e6})
	}
	return largestUnit(squareMetres, Unit{"ft²", foot * foot}, Unit{"ac", acre}, Unit{"mi²", mile * mile})
}

// largestUnit returns the last unit that v fills, or else the first.
func largestUnit(v float64, units ...Unit) Unit {
	for len(units) > 1 && math.Abs(v) >= units[1].Size {
		units = units[1:]
	}
	return units[0]
}

// AppendMeasure appends metres or square metres for people, in a unit and with
// its symbol: 1.234,50 km.
func (l *Locale) AppendMeasure(dst []byte, v float64, unit Unit, decimals int) []byte {
	dst = l.ForPeople().numberMarks().localize(strconv.AppendFloat(dst, v/unit.Size, 'f', decimals, 64), len(dst))
	return append(append(dst, ' '), unit.Symbol...)
}

// Axis names the hemispheres of a coordinate, the positive one first.
type Axis string

// The axes.
const (
	Longitude Axis = "EW"
	Latitude  Axis = "NS"
)

// AppendDMS appends degrees for people as 13°24′34.5″E, with 0 to 9 decimals of
// a second. What cannot be an angle is written as a plain number.
func (l *Locale) AppendDMS(dst []byte, degrees float64, axis Axis, decimals int) []byte {
	if !(math.Abs(degrees) <= 360) {
		return decimal.Append(dst, degrees)
	}
	decimals = min(max(decimals, 0), 9)
	perSecond := int64(powersOfTen[decimals])
	ticks := int64(math.Round(math.Abs(degrees) * 3600 * float64(perSecond))) // rounded once, so 60″ carries
	seconds := int(ticks / perSecond)
	dst = append(appendPadded(dst, seconds/3600, 1), "°"...)
	dst = append(appendPadded(dst, seconds/60%60, 2), "′"...)
	dst = appendPadded(dst, seconds%60, 2)
	if decimals > 0 {
		dst = appendPadded(append(dst, l.ForPeople().DecimalMark()), int(ticks%perSecond), decimals)
	}
	if degrees < 0 && ticks > 0 {
		axis = axis[1:]
	}
	return append(append(dst, "″"...), axis[0])
}
